//! Capture files, put together here by hand, and what `fix` does to them.

use std::fs;
use std::io::Write;
use std::time::Duration;

use ibpack::capture::{Options, Reader};
use ibpack::header::{Bth, Framing, Opcode};
use ibpack::packet::Link;

use super::{ibpack, ibpack_in, write_capture};
use crate::support::*;

#[derive(Clone, Copy)]
struct Endian(fn(u32) -> [u8; 4]);

const ENDIANS: [Endian; 2] = [Endian(u32::to_le_bytes), Endian(u32::to_be_bytes)];

impl Endian {
    fn words(self, words: &[u32]) -> Vec<u8> {
        words.iter().copied().flat_map(self.0).collect()
    }

    /// Two 16-bit numbers as one word.
    fn pair(self, first: u32, second: u32) -> u32 {
        if self.0(1)[0] == 1 { second << 16 | first } else { first << 16 | second }
    }

    fn pcap(self, magic: u32, linktype: u32, frames: &[&[u8]]) -> Vec<u8> {
        let record = |frame: &&[u8]| {
            [&self.words(&[1234, 5678, frame.len() as u32, frame.len() as u32]), *frame].concat()
        };
        self.words(&[magic, self.pair(2, 4), 0, 0, 65535, linktype])
            .into_iter()
            .chain(frames.iter().flat_map(record))
            .collect()
    }

    fn block(self, kind: u32, words: &[u32], data: &[u8]) -> Vec<u8> {
        let mut body = [&self.words(words), data].concat();
        body.resize(body.len().next_multiple_of(4), 0);
        let len = body.len() as u32 + 12;
        [self.words(&[kind, len]), body, self.words(&[len])].concat()
    }

    /// A section with an interface for each frame.
    fn pcapng(self, frames: &[(u32, &[u8])]) -> Vec<u8> {
        let mut file =
            self.block(0x0a0d_0d0a, &[0x1a2b_3c4d, self.pair(1, 0), u32::MAX, u32::MAX], &[]);
        file.extend(
            frames
                .iter()
                .flat_map(|(linktype, _)| self.block(1, &[self.pair(*linktype, 0), 0], &[])),
        );
        file.extend(self.block(0x7777, &[1], &[]));
        for (id, (_, frame)) in (0..).zip(frames) {
            file.extend(self.block(
                6,
                &[id, 12, 34, frame.len() as u32, frame.len() as u32],
                frame,
            ));
        }
        file
    }
}

fn pcap(linktype: u32, frames: &[&[u8]]) -> Vec<u8> {
    ENDIANS[0].pcap(0xa1b2_c3d4, linktype, frames)
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn frame(framing: Framing, psn: u32) -> Vec<u8> {
    pack(&sample(framing, Opcode::RC_SEND_ONLY).set(Bth::psn, psn).unwrap(), b"hello")
}

fn arp() -> Vec<u8> {
    [unhex("ffffffffffff 020000000001 0806"), vec![0; 28]].concat()
}

/// A packet under each link type that is read.
fn on_every_link(psn: u32) -> Vec<(u32, Vec<u8>)> {
    let [v1, v4, v6, native] =
        [Framing::RoceV1, Framing::RoceV2Ipv4, Framing::RoceV2Ipv6, Framing::IbLocal]
            .map(|framing| frame(framing, psn));
    let erf = |kind: &str, extension: &str| {
        [
            unhex(&format!("0000000000000000 {kind} 04 0100 0000 0022 {extension}")),
            native.clone(),
            vec![9; 6],
        ]
        .concat()
    };
    vec![
        (1, v4.clone()),
        (113, [&[0; 14], &v1[12..]].concat()),
        (276, [&v6[12..14], &[0; 18], &v6[14..]].concat()),
        (101, v4[14..].to_vec()),
        (229, v6[14..].to_vec()),
        (197, erf("15", "")),
        (197, erf("95", "8000000000000000 0000000000000000")),
        (247, native.clone()),
    ]
}

#[test]
fn every_container_and_link_type_reads_and_fixes() {
    let files = |psn| -> Vec<(Vec<u8>, usize)> {
        let frames = on_every_link(psn);
        let frames: Vec<(u32, &[u8])> =
            frames.iter().map(|(linktype, frame)| (*linktype, &frame[..])).collect();
        let mut files =
            vec![(ENDIANS.map(|endian| endian.pcapng(&frames)).concat(), 2 * frames.len())];
        for (endian, magic) in
            ENDIANS.into_iter().flat_map(|endian| [(endian, 0xa1b2_c3d4), (endian, 0xa1b2_3c4d)])
        {
            files.extend(
                frames.iter().map(|(linktype, frame)| (endian.pcap(magic, *linktype, &[frame]), 1)),
            );
        }
        files
    };
    for ((file, count), (renumbered, _)) in files(7).into_iter().zip(files(9)) {
        assert_eq!(
            ibpack("decode --fields bth.psn,payload,icrc", gzip(&file)).text(),
            "7\t68656c6c6f\tgood\n".repeat(count)
        );
        assert_eq!(ibpack("fix -o - --set bth.psn=9", file).stdout, renumbered);
    }
}

#[test]
fn native_packets_are_written_as_erf() {
    let native = frame(Framing::IbLocal, 7);
    let file = write_capture(Link::InfiniBand, std::slice::from_ref(&native));
    assert_eq!(
        (file[20], hex(&file[48..56]), &file[56..]),
        (197, "1504003200000022".into(), &native[..])
    );
}

#[test]
fn a_capture_that_ends_early_gives_what_came_before() {
    let roce = frame(Framing::RoceV2Ipv4, 7);
    for file in [pcap(1, &[&roce, &roce]), ENDIANS[1].pcapng(&[(1, &roce), (1, &roce)])] {
        for missing in [1, roce.len() + 9] {
            let run = ibpack("decode --fields frame", &file[..file.len() - missing]);
            run.fails_with("after frame 1");
            assert_eq!(
                (run.text(), run.stderr.contains("in the middle of a record")),
                ("1\n", true)
            );
        }
        let zipped = gzip(&file);
        ibpack("verify", &zipped[..zipped.len() - 4]).fails_with("ends early");
    }
}

#[test]
fn absurd_lengths_are_refused_at_once() {
    let mut file = pcap(1, &[&arp()]);
    file[32..36].copy_from_slice(&0xffff_fff0_u32.to_le_bytes());
    ibpack("verify", file).fails_with("the limit is 4 MiB");
    let mut file = ENDIANS[0].pcapng(&[(1, &arp())]);
    let caplen = file.len() - 56;
    file[caplen + 1] = 0x10;
    ibpack("verify", file).fails_with("corrupt");
}

#[test]
fn a_file_with_no_rdma_says_what_it_holds() {
    let mut fragment = frame(Framing::RoceV2Ipv4, 7);
    fragment[21] = 9;
    fragment.truncate(40);
    ibpack("decode", pcap(1, &[&arp(), &arp(), &fragment]))
        .fails_with("it holds 2 frames with EtherType ARP, 1 IP fragment");
    ibpack("verify", pcap(105, &[&arp()])).fails_with("unsupported link type 105");
    ibpack("verify", pcap(1, &[])).fails_with("no frames");
    ibpack("verify", [0x7f, b'E', b'L', b'F', 0, 0]).fails_with("neither pcap nor pcapng");
}

#[test]
fn fix_in_place_keeps_other_traffic_and_cut_packets_and_loses_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let (path, old) = (folder.path().join("a.pcap"), frame(Framing::RoceV2Ipv4, 7));
    let fix =
        || ibpack_in(folder.path(), "fix a.pcap -o a.pcap --set bth.psn=9 --set reth.va=1", "");
    fs::write(&path, pcap(1, &[&arp(), &old, &old[..60]])).unwrap();
    assert!(fix().stderr.contains("no whole packet has reth.va"));
    let fixed = fs::read(&path).unwrap();
    assert_eq!(fixed, pcap(1, &[&arp(), &frame(Framing::RoceV2Ipv4, 9), &old[..60]]));

    fs::write(&path, &fixed[..fixed.len() - 1]).unwrap();
    fix().fails_with("a.pcap was not written");
    assert_eq!(
        (&fs::read(&path).unwrap()[..], fs::read_dir(folder.path()).unwrap().count()),
        (&fixed[..fixed.len() - 1], 1)
    );

    ibpack_in(folder.path(), "fix -o b.pcap.gz", &fixed).ok();
    let zipped = fs::read(folder.path().join("b.pcap.gz")).unwrap();
    assert_eq!((zipped[0], ibpack("fix -o -", &zipped).stdout), (0x1f, fixed));
}

/// The times are worked out from the formats' definitions.
#[test]
fn a_frame_has_its_number_and_its_time() {
    let frame = frame(Framing::RoceV2Ipv4, 7);
    let times = |file: &[u8]| {
        let (mut reader, mut times) = (Reader::new(file, Options::default()).unwrap(), Vec::new());
        while let Some(frame) = reader.next_frame().unwrap() {
            times.push((frame.number, frame.time));
        }
        times
    };
    for endian in ENDIANS {
        let at = |number, seconds, nanos| (number, Some(Duration::new(seconds, nanos)));
        assert_eq!(times(&endian.pcap(0xa1b2_c3d4, 1, &[&frame])), [at(1, 1234, 5_678_000)]);
        assert_eq!(times(&endian.pcap(0xa1b2_3c4d, 1, &[&frame])), [at(1, 1234, 5678)]);

        let mut file = endian.pcapng(&[(1, &frame)]);
        // Nanoseconds, then 1/1024 of a second, each with an offset of 100 s.
        for (id, resolution) in [(1, 9), (2, 0x8a)] {
            let offset = if endian.0(1)[0] == 1 { [100, 0] } else { [0, 100] };
            let options = [
                endian.words(&[endian.pair(9, 1)]),
                vec![resolution, 0, 0, 0],
                endian.words(&[endian.pair(14, 8), offset[0], offset[1], 0]),
            ];
            file.extend(endian.block(1, &[endian.pair(1, 0), 0], &options.concat()));
            let len = frame.len() as u32;
            file.extend(endian.block(6, &[id, 0, 1536, len, len], &frame));
        }
        file.extend(endian.block(3, &[frame.len() as u32], &frame));
        assert_eq!(
            times(&file),
            [at(1, 51539, 607_586_000), at(2, 100, 1536), at(3, 101, 500_000_000), (4, None)]
        );
    }
    assert_eq!(times(hex(&frame).as_bytes()), [(1, None)]);
}

#[test]
fn an_erf_record_ends_at_its_wire_length() {
    let (_, record) = on_every_link(7).swap_remove(5);
    let file = pcap(197, &[&record]);
    let mut reader = Reader::new(&file[..], Options::default()).unwrap();
    assert_eq!(reader.next_frame().unwrap().unwrap().bytes, frame(Framing::IbLocal, 7));
}

#[test]
fn fix_heeds_an_fcs_that_a_packet_declares() {
    const FLAGS: u32 = 2;
    let send = pack(&sample(Framing::RoceV2Ipv4, Opcode::RC_SEND_ONLY), b"hello");
    // The FCS is wrong, so nothing but the flags says that it is one.
    let stored = [&send[..], &[0xee; 4]].concat();
    for (endian, fcs_length) in ENDIANS.into_iter().flat_map(|it| [(it, 4), (it, 0)]) {
        let mut body = stored.clone();
        body.resize(body.len().next_multiple_of(4), 0);
        body.extend(endian.words(&[endian.pair(FLAGS, 4), fcs_length << 5 | 1, 0]));
        let len = stored.len() as u32;
        let file = [endian.pcapng(&[(1, &send)]), endian.block(6, &[0, 0, 0, len, len], &body)];
        let fixed = ibpack("fix -o - --set bth.psn=9", file.concat()).stdout;
        let mut reader = Reader::new(&fixed[..], Options::default()).unwrap();
        reader.next_frame().unwrap();
        let (frame, fcs) = reader.next_frame().unwrap().unwrap().bytes.split_last_chunk().unwrap();
        let right = crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC).checksum(frame).to_le_bytes();
        assert_eq!(*fcs, if fcs_length == 0 { [0xee; 4] } else { right });
    }
}
