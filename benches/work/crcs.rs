//! The ICRC and the VCRC.

use std::hint::black_box;

use crc::{Algorithm, Crc, Table};
use ibpack::checksum::{icrc, vcrc};
use ibpack::header::Framing;

use super::{Frames, Work, ud_frames};
use crate::oracle::model;

const VCRC: Algorithm<u16> = Algorithm {
    width: 16,
    poly: 0x100b,
    init: 0xffff,
    refin: true,
    refout: true,
    xorout: 0xffff,
    check: 0x0a3d,
    residue: 0,
};
static SLICE_BY_16: Crc<u16, Table<16>> = Crc::<u16, Table<16>>::new(&VCRC);

/// `len` bytes from the IP header on, of distinct RoCEv2 packets.
fn covered(len: usize) -> Frames {
    ud_frames(Framing::RoceV2Ipv4, len - 48)
        .iter()
        .map(|frame| &frame[18..18 + len])
        .collect::<Vec<_>>()
        .leak()
}

pub fn work() -> Vec<Work> {
    let framing = black_box(Framing::RoceV2Ipv4);
    let sizes = [("64 B", 64, 2.0), ("1 KiB", 1024, 1.2), ("4 KiB", 4096, 1.2)];
    let work = sizes.map(|(name, len, target)| {
        let packets = covered(len);
        for bytes in packets {
            assert_eq!(icrc(framing, bytes), Ok(model::icrc(framing, bytes)));
            assert_eq!(vcrc(bytes), SLICE_BY_16.checksum(bytes).to_le_bytes());
        }
        Work::new(format!("CRCs of {name}"))
            .reading("bare crc32fast", packets, crc32fast::hash)
            .reading("ICRC", packets, move |bytes| icrc(framing, bytes))
            .reading("crc, slice-by-16", packets, |bytes| SLICE_BY_16.checksum(bytes))
            .reading("VCRC", packets, vcrc)
            .compare("ICRC", "bare crc32fast", Some(target), None)
            .compare("VCRC", "crc, slice-by-16", Some(if len == 64 { 1.1 } else { 1.0 }), None)
            .compare("VCRC", "ICRC", None, (len == 4096).then_some(2.0))
    });
    work.into()
}
