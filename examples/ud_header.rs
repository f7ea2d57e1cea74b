//! Builds a VLAN-tagged RoCEv1 UD packet, prints its bytes and fields, and unpacks it again.

use ibpack::header::{Eth, Grh, Mac, Vlan, iboe};
use ibpack::inspect;
use ibpack::packet::{Envelope, Link, Packet, UdHeader, Vlans};

fn main() -> ibpack::Result<()> {
    let (smac, dmac) = (Mac([2, 0, 0, 0, 0, 1]), Mac([2, 0, 0, 0, 0, 2]));
    let (vid, sl, payload) = (100, 3, b"hello");
    let envelope = Envelope::RoceV1 {
        eth: Eth { dmac, smac, ..Default::default() },
        vlans: Vlans::One(Vlan { pcp: iboe::sl_to_priority(sl)?, vid, ..Default::default() }),
        grh: Grh {
            sgid: iboe::link_local_gid(smac, Some(vid))?,
            dgid: iboe::link_local_gid(dmac, Some(vid))?,
            hop_limit: 1,
            ..Default::default()
        },
    };
    let mut header = UdHeader::new(envelope, Some(0xdead_beef), payload.len())?;
    (header.bth.dest_qp, header.bth.psn) = (0x12, 7);
    (header.deth.src_qp, header.deth.q_key) = (0x34, 0x1111_1111);

    let mut buf = [0; 128];
    let len = header.pack_packet(payload, &mut buf)?;
    let frame = &buf[..len];
    for (row, bytes) in frame.chunks(16).enumerate() {
        let hex: Vec<String> = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        println!("{:04x}  {}", row * 16, hex.join(" "));
    }

    let packet = Packet::parse(Link::Ethernet, frame)?;
    println!();
    for field in inspect::fields(&packet).filter(|field| field.is_notable()) {
        println!("{field}");
    }
    assert_eq!(UdHeader::unpack(Link::Ethernet, frame)?, header);
    println!("\n{len} bytes, {}; it unpacks to the same header", packet.verify());
    Ok(())
}
