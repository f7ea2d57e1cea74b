//! Builds one UD packet as VLAN-tagged RoCEv1, and as RoCEv2 over IPv4 and over IPv6. Prints the bytes and the
//! fields of each, and unpacks it again. Linux's soft-RoCE, which has only RoCEv2, delivers the last two.

use ibpack::header::{Eth, Grh, Ipv4, Ipv6, Mac, Udp, Vlan, iboe};
use ibpack::packet::{Envelope, Link, Packet, UdHeader, Vlans};
use ibpack::{Result, inspect};

const PAYLOAD: &[u8] = b"hello";

fn envelopes() -> Result<[Envelope; 3]> {
    let smac = Mac([2, 0, 0, 0, 0, 1]);
    let dmac = Mac([2, 0, 0, 0, 0, 2]);
    let eth = Eth { dmac, smac, ..Default::default() };
    let vid = 100;
    let vlans = Vlans::One(Vlan { pcp: iboe::sl_to_priority(3)?, vid, ..Default::default() });
    let grh = Grh {
        sgid: iboe::link_local_gid(smac, Some(vid))?,
        dgid: iboe::link_local_gid(dmac, Some(vid))?,
        ..Default::default()
    };
    let ipv4 =
        Ipv4 { src: [192, 0, 2, 1].into(), dst: [192, 0, 2, 2].into(), ..Default::default() };
    let ipv6 = Ipv6 {
        src: [0x2001, 0xdb8, 0, 0, 0, 0, 0, 1].into(),
        dst: [0x2001, 0xdb8, 0, 0, 0, 0, 0, 2].into(),
        ..Default::default()
    };
    let udp = Udp::default();
    Ok([
        Envelope::RoceV1 { eth, vlans, grh },
        Envelope::RoceV2Ipv4 { eth, vlans, ipv4, udp },
        Envelope::RoceV2Ipv6 { eth, vlans: Vlans::None, ipv6, udp },
    ])
}

fn build(envelope: Envelope) -> Result<Vec<u8>> {
    let mut header = UdHeader::new(envelope, Some(0xdead_beef), PAYLOAD.len())?;
    header.bth.dest_qp = 0x11;
    header.bth.psn = 7;
    header.deth.src_qp = 0x34;
    // A queue pair drops a datagram that does not have its Q_Key.
    header.deth.q_key = 0x1111_1111;

    let mut buf = [0; 128];
    let len = header.pack_packet(PAYLOAD, &mut buf)?;
    assert_eq!(UdHeader::unpack(Link::Ethernet, &buf[..len])?, header);
    Ok(buf[..len].into())
}

/// The three packets.
pub fn frames() -> Result<Vec<Vec<u8>>> {
    envelopes()?.into_iter().map(build).collect()
}

fn main() -> Result<()> {
    for frame in frames()? {
        for (row, bytes) in frame.chunks(16).enumerate() {
            let hex: Vec<String> = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
            println!("{:04x}  {}", row * 16, hex.join(" "));
        }
        let packet = Packet::parse(Link::Ethernet, &frame)?;
        println!();
        for field in inspect::fields(&packet).filter(|field| field.is_notable()) {
            println!("{field}");
        }
        println!("\n{} bytes, {}; it unpacks to the same header\n", frame.len(), packet.verify());
    }
    Ok(())
}
