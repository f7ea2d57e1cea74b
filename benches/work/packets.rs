//! Parsing, verifying and segmenting whole packets.

use std::hint::black_box;

use etherparse::{SlicedPacket, TransportSlice};
use ibpack::checksum::ICRC_SIZE;
use ibpack::header::mrc::{Bits, MRC_RDMA_WRITE_ONLY, Meth, Tseth};
use ibpack::header::{Bth, Eth, Framing, Ipv4, Mtu, Opcode, Reth, Udp};
use ibpack::packet::{Builder, Dialect, Envelope, Link, Packet};

use super::{Aligned, Frames, PACKETS, Random, Work, ud_frames};

const MESSAGE: usize = 1 << 20;
const MTU: usize = 4096;
/// Where the payload of a RoCEv2 packet over IPv4 starts, if it has no extension header.
const PAYLOAD_AT: usize = 54;

#[inline(always)]
fn qpn_psn_payload(frame: &[u8]) -> Option<(u32, u32, &[u8])> {
    let packet = Packet::parse(Link::Ethernet, frame).ok()?;
    let bth = packet.header::<Bth>().ok()?;
    Some((bth.dest_qp, bth.psn, packet.payload()))
}

#[inline(always)]
fn udp_payload(frame: &[u8]) -> Option<&[u8]> {
    match SlicedPacket::from_ethernet(frame).ok()?.transport? {
        TransportSlice::Udp(udp) => Some(udp.payload()),
        _ => None,
    }
}

fn parse() -> Work {
    let frames = ud_frames(Framing::RoceV2Ipv4, 256);
    assert!(frames.iter().all(|frame| qpn_psn_payload(frame).unwrap().2 == &udp_payload(frame).unwrap()[20..276]));
    Work::new("parse RoCEv2")
        .reading("etherparse, to UDP", frames, udp_payload)
        .reading("QPN, PSN and payload", frames, qpn_psn_payload)
        .compare("QPN, PSN and payload", "etherparse, to UDP", Some(1.0), None)
}

fn verify() -> Work {
    let (roce, native) = (ud_frames(Framing::RoceV2Ipv4, MTU), ud_frames(Framing::IbGlobal, MTU));
    let is_good =
        |link, frame| Packet::parse(link, frame).is_ok_and(|packet| packet.verify().is_good());
    assert!(roce.iter().all(|frame| is_good(Link::Ethernet, frame)));
    assert!(native.iter().all(|frame| is_good(Link::InfiniBand, frame)));
    Work::new("parse and verify 4 KiB")
        .reading("bare crc32fast", roce, crc32fast::hash)
        .reading("RoCEv2", roce, move |frame| is_good(Link::Ethernet, frame))
        .reading("InfiniBand", native, move |frame| is_good(Link::InfiniBand, frame))
        .compare("RoCEv2", "bare crc32fast", Some(1.25), Some(1.1))
        // Without carry-less multiplication for the VCRC, the target is out of reach.
        .compare("InfiniBand", "RoCEv2", cfg!(feature = "fast-vcrc").then_some(2.5), Some(2.0))
}

/// WRITEs of multipath RoCE, every other one with a timestamp, beside RC's of the same length.
fn multipath(size: &str, payload_len: usize) -> Work {
    let envelope = Envelope::new(Framing::RoceV2Ipv4);
    let data = &*Random(1).bytes(payload_len + Meth::SIZE + Tseth::SIZE).leak();
    let headers =
        Eth::SIZE + Ipv4::SIZE + Udp::SIZE + Bth::SIZE + Meth::SIZE + Tseth::SIZE + Reth::SIZE;
    let frame_len = headers + payload_len + ICRC_SIZE;
    let builders =
        [(Dialect::STANDARD, Opcode::RC_RDMA_WRITE_ONLY), (Dialect::MRC, MRC_RDMA_WRITE_ONLY)];
    let [roce, mrc] = builders.map(|(dialect, opcode)| {
        let write = dialect.builder(&envelope, Bth::new(opcode, 0x11, 0)).unwrap().with_defaults();
        let writes = (0..PACKETS).map(|psn| {
            let write = write.set(Bth::psn, psn as u32).unwrap();
            let write = write.set(Bits::ts, psn % 2 == 0 && dialect == Dialect::MRC).unwrap();
            (write, &data[..frame_len - write.packet_len(0)])
        });
        &*Vec::from_iter(writes).leak()
    });
    let frames = |writes: &[(Builder, &[u8])]| -> Frames {
        Vec::from_iter(writes.iter().map(|(write, data)| &*write.to_vec(data).unwrap().leak()))
            .leak()
    };
    let is_good = |packet: ibpack::Result<Packet<'_>>| assert!(packet.unwrap().verify().is_good());
    let pack = |writes: &'static [(Builder, &[u8])]| {
        let mut buf = vec![0; 2 * MTU];
        move || writes.iter().for_each(|(write, data)| _ = black_box(write.pack(data, &mut buf)))
    };
    Work::new(format!("WRITEs of {size} in multipath RoCE"))
        .reading("verify RoCEv2", frames(roce), move |it| {
            is_good(Packet::parse(Link::Ethernet, it))
        })
        .reading("verify MRC", frames(mrc), move |it| {
            is_good(Dialect::MRC.parse(Link::Ethernet, it))
        })
        .with("pack RoCEv2", pack(roce))
        .with("pack MRC", pack(mrc))
        .compare("verify MRC", "verify RoCEv2", Some(1.3), None)
        .compare("pack MRC", "pack RoCEv2", None, None)
}

fn segment() -> Work {
    let messages: &[u8] = Random(1).bytes(PACKETS * MTU).leak();
    let bth = Bth { opcode: Opcode::RC_RDMA_WRITE_ONLY, ..Default::default() };
    let write = Builder::new(&Envelope::new(Framing::RoceV2Ipv4), bth)
        .unwrap()
        .with(Reth::default())
        .unwrap();
    let [mut ours, mut theirs] = [(); 2].map(|()| Box::new(Aligned([0; MTU + 128])));
    for (segment, share) in
        write.segments(&messages[..MESSAGE], Mtu::MTU_4096).unwrap().zip(messages.chunks(MTU))
    {
        let len = segment.pack(&mut ours.0).unwrap();
        let packet = Packet::parse(Link::Ethernet, &ours.0[..len]).unwrap();
        assert!(packet.verify().is_good() && packet.payload() == share);
    }
    Work::new("segment 1 MiB into 4 KiB")
        .with("copy and bare CRC", move || {
            for share in black_box(messages).chunks(MTU) {
                let target = &mut black_box(&mut theirs.0)[PAYLOAD_AT..][..share.len()];
                target.copy_from_slice(share);
                black_box(crc32fast::hash(target));
            }
        })
        .with("segments", move || {
            for message in black_box(messages).chunks(MESSAGE) {
                for segment in black_box(&write).segments(message, Mtu::MTU_4096).unwrap() {
                    black_box(segment.pack(black_box(&mut ours.0[..])).is_ok());
                }
            }
        })
        .compare("segments", "copy and bare CRC", Some(1.25), None)
}

pub fn work() -> Vec<Work> {
    vec![parse(), verify(), multipath("64 B", 64), multipath("4 KiB", MTU), segment()]
}
