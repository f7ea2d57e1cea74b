//! `verify` shares a large file between two threads, and reads a pipe frame by frame.

use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use ibpack::capture::Writer;
use ibpack::header::{Bth, Framing, Opcode};
use ibpack::packet::{Builder, Envelope, Link};

use super::{ibpack, ibpack_in, write_capture};

const FRAMES: usize = 4_000;

/// About 4 MB, so that every batch is used more than once. One frame is larger than a batch.
fn frames() -> Vec<Vec<u8>> {
    let send = Bth::new(Opcode::RC_SEND_ONLY, 0x11, 0);
    let send = Builder::new(&Envelope::new(Framing::RoceV2Ipv4), send).unwrap();
    let frame = |number: usize| {
        let mut frame = send.to_vec(&vec![number as u8; 4 + number * 37 % 2000]).unwrap();
        match number {
            1500 => frame.resize(256 << 10, 0),
            _ if number.is_multiple_of(97) => frame[54] ^= 1,
            _ if number.is_multiple_of(501) => frame.truncate(56),
            // ARP
            _ if number.is_multiple_of(211) => frame[12..18].copy_from_slice(&[8, 6, 0, 1, 8, 0]),
            _ => {}
        }
        frame
    };
    (1..=FRAMES).map(frame).collect()
}

/// Runs `verify` on a file, and requires that a pipe gives the same.
#[track_caller]
fn verify(options: &str, capture: &[u8]) -> super::Run {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("file"), capture).unwrap();
    let file = ibpack_in(folder.path(), &format!("verify {options} file"), "");
    let pipe = ibpack(&format!("verify {options}"), capture);
    assert_eq!((file.status, file.text()), (pipe.status, pipe.text()));
    assert_eq!(file.stderr, pipe.stderr.replace("standard input", "file"));
    file
}

#[test]
fn the_frames_of_a_large_file_are_reported_in_order() {
    let frames = frames();
    let mut pcapng = Writer::pcapng(Vec::new(), Link::Ethernet).unwrap();
    frames.iter().for_each(|frame| pcapng.write(frame, Default::default()).unwrap());
    let pcap = write_capture(Link::Ethernet, &frames);
    let mut gzip = GzEncoder::new(Vec::new(), Compression::none());
    gzip.write_all(&pcap).unwrap();

    let wrong = |number: &usize| number.is_multiple_of(97) || number.is_multiple_of(501);
    for capture in [&pcap, &pcapng.into_inner(), &gzip.finish().unwrap()] {
        let run = verify("", capture);
        let numbers = run.text().lines().filter_map(|line| line.strip_prefix("frame "));
        let numbers = numbers.map(|line| line.split(':').next().unwrap().parse().unwrap());
        assert_eq!(Vec::<usize>::from_iter(numbers), Vec::from_iter((1..=FRAMES).filter(wrong)));
        let summary = "4000 frames, 3982 RDMA packets: 3934 good, 41 bad, 7 unknown; skipped 18";
        assert!(run.status == 1 && run.text().contains(summary), "{}", run.text());
    }
    assert_eq!(verify("--strict --json", &pcap).status, 1);
}

#[test]
fn a_large_file_that_is_cut_or_corrupt_is_reported_as_far_as_it_goes() {
    let frames = frames();
    let whole = write_capture(Link::Ethernet, &frames);
    let end = write_capture(Link::Ethernet, &frames[..3000]).len();
    let corrupt = [&whole[..end], &[0xff; 16], &whole[end..]].concat();
    for capture in [&whole[..end + 20], &corrupt] {
        let run = verify("", capture);
        run.fails_with("after frame 3000");
        assert!(run.text().contains("frame 2910: ") && run.text().contains("3000 frames, "));
    }
}
