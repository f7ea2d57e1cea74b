//! A QP1 send on a bnxt_re adapter from end to end: the driver packs the headers, and a raw WQE
//! points at them and at the management datagram. A model of the adapter then sends it.

use ibpack::checksum::ICRC_SIZE;
use ibpack::header::{Framing, Ipv4};
use ibpack::mad::{Attribute, CmDreq, Mad, Method};
use ibpack::nic::bnxt_re::{
    self, RawFlags, SendFlags, SendQueue, SqSendRawethQp1Hdr, SqSge, Wqe, WqeType,
};
use ibpack::packet::{Envelope, Link, Packet, PacketMut};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

// Offsets into one block of memory stand in for bus addresses.
const HEADERS_AT: usize = 0;
const MAD_AT: usize = 128;

fn post_send(memory: &mut [u8], mad: &Mad) -> Result<Vec<u8>> {
    let mut envelope = Envelope::new(Framing::RoceV2Ipv4);
    let ip = envelope.header_mut::<Ipv4>()?;
    (ip.src, ip.dst) = ([192, 0, 2, 1].into(), [192, 0, 2, 2].into());
    let headers_len = mad.ud_header(&envelope)?.pack(Mad::SIZE, &mut memory[HEADERS_AT..])?;
    memory[MAD_AT..][..Mad::SIZE].copy_from_slice(mad.as_bytes());

    let buffers = [(HEADERS_AT, headers_len), (MAD_AT, Mad::SIZE)];
    let header = SqSendRawethQp1Hdr {
        wqe_type: WqeType::SEND,
        flags: SendFlags::SIGNAL_COMP,
        wqe_size: bnxt_re::wqe_size(buffers.len())?,
        lflags: RawFlags::ROCE_CRC,
        length: (headers_len + Mad::SIZE).try_into()?,
        ..Default::default()
    };
    let mut wqe = vec![0; usize::from(header.wqe_size) * SqSge::SIZE];
    let mut at = header.pack(&mut wqe)?;
    for (address, len) in buffers {
        let entry =
            SqSge { va_or_pa: address.try_into()?, size: len.try_into()?, ..Default::default() };
        at += entry.pack(&mut wqe[at..])?;
    }
    Ok(wqe)
}

/// What the adapter does: gathers the buffers, and adds the ICRC.
fn transmit(memory: &[u8], wqe: &[u8]) -> Result<Vec<u8>> {
    let Wqe::RawethQp1(header) = Wqe::unpack(wqe, SendQueue::RawethQp1)? else {
        return Err("not a raw send".into());
    };
    let mut frame = Vec::new();
    for entry in wqe[SqSendRawethQp1Hdr::SIZE..].chunks(SqSge::SIZE) {
        let entry = SqSge::unpack(entry)?;
        frame.extend(&memory[entry.va_or_pa.try_into()?..][..entry.size.try_into()?]);
    }
    if header.lflags.contains(RawFlags::ROCE_CRC) {
        frame.extend([0; ICRC_SIZE]);
        PacketMut::parse(Link::Ethernet, &mut frame)?.repair()?;
    }
    Ok(frame)
}

fn main() -> Result<()> {
    let request = CmDreq {
        local_comm_id: 1,
        remote_comm_id: 2,
        remote_qpn_or_eecn: 0x11,
        ..Default::default()
    };
    let mut memory = [0; 512];
    let wqe = post_send(&mut memory, &Mad::new(Method::SEND, 0x77, &request)?)?;
    print!("{}", SqSendRawethQp1Hdr::LAYOUT.dump(&wqe)?);

    let frame = transmit(&memory, &wqe)?;
    let packet = Packet::parse(Link::Ethernet, &frame)?;
    assert!(packet.verify().is_good());
    assert_eq!(CmDreq::from_packet(&packet)?, request);
    println!("on the wire: {} bytes, {}", frame.len(), packet.verify());
    Ok(())
}
