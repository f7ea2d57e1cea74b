//! A pass means that everything was checked.

use ibpack::capture::{Options, Reader};
use ibpack::header::{Framing, Opcode, Vlan};
use ibpack::packet::{Link, Verdict, Vlans};

use super::{ibpack, write_capture};
use crate::support::*;

fn send(framing: Framing) -> Vec<u8> {
    pack(&sample(framing, Opcode::RC_SEND_ONLY), b"hello")
}

fn among_good(frame: &[u8]) -> Vec<Vec<u8>> {
    vec![send(Framing::RoceV2Ipv4), frame.into(), send(Framing::RoceV2Ipv4)]
}

fn capture_with(frame: &[u8]) -> Vec<u8> {
    write_capture(Link::Ethernet, &among_good(frame))
}

fn text_with(frame: &[u8]) -> String {
    among_good(frame).iter().map(|frame| hex(frame) + "\n\n").collect()
}

fn ethernet(rest: &str) -> Vec<u8> {
    unhex(&format!("020000000002 020000000001 {rest}"))
}

#[test]
fn a_cut_packet_fails_and_says_why_unless_it_is_allowed() {
    let [roce, native] = [Framing::RoceV2Ipv4, Framing::IbLocal].map(send);
    for (link, whole, missing, reason) in [
        (Link::Ethernet, &roce, 4, "frame 2: cut at 62 of 66 bytes: it is exactly its ICRC short"),
        (Link::Ethernet, &roce, 5, "frame 2: cut at 61 of 66 bytes\n"),
        (Link::Ethernet, &roce, 40, "frame 2: it is too short to tell"),
        (Link::InfiniBand, &native, 6, "it is exactly its ICRC and VCRC short"),
        (Link::InfiniBand, &native, 2, "it is exactly its VCRC short"),
    ] {
        let file = write_capture(link, &[whole.clone(), whole[..whole.len() - missing].into()]);
        let run = ibpack("verify", &file);
        assert!(run.status == 1 && run.text().contains(reason), "{}", run.text());
        assert!(run.stderr.contains("--allow-unknown"));
        assert_eq!(ibpack("verify --json", &file).status, 1);
        assert!(ibpack("verify --allow-unknown", &file).ok().ends_with("1 good, 0 bad, 1 unknown"));
    }
    let run = ibpack("verify --link bth", hex(&roce[42..]));
    assert!(run.status == 1 && run.text().contains("without the headers before the BTH"));
}

#[test]
fn no_flipped_bit_turns_a_packet_into_other_traffic() {
    let tagged = envelope(Framing::RoceV2Ipv4).with_vlans(Vlans::One(Vlan::default())).unwrap();
    let mut frames =
        Vec::from([Framing::RoceV1, Framing::RoceV2Ipv4, Framing::RoceV2Ipv6].map(send));
    frames.push(pack(&sample_in(&tagged, Opcode::RC_SEND_ONLY), b"hello"));
    for frame in frames {
        let flip = |bit: usize| {
            let mut frame = frame.clone();
            frame[bit / 8] ^= 0x80 >> (bit % 8);
            frame
        };
        let file = write_capture(Link::Ethernet, &Vec::from_iter((0..frame.len() * 8).map(flip)));
        let mut reader = Reader::new(&file[..], Options::default()).unwrap();
        while let Some(frame) = reader.next_frame().unwrap() {
            let is_judged = frame.packet().is_some() || frame.verdict() == Some(Verdict::Bad);
            assert!(is_judged, "bit {} of {}", frame.number - 1, hex(frame.bytes));
        }
    }
}

#[test]
fn a_damaged_frame_is_a_bad_packet_that_no_option_accepts() {
    for (at, reason) in [
        (12, "eth.ethertype is 0x0900, where RDMA has 0x0800"),
        (23, "ipv4.protocol is 16, where RDMA has 17"),
        (37, "udp.dst_port is 4790, where RDMA has 4791"),
    ] {
        let mut frame = send(Framing::RoceV2Ipv4);
        frame[at] ^= 1;
        for input in [capture_with(&frame), text_with(&frame).into()] {
            let run = ibpack("verify --allow-unknown", input);
            assert!(run.status == 1 && run.text().contains(reason), "{}", run.text());
            assert!(run.text().ends_with("3 RDMA packets: 2 good, 1 bad, 0 unknown\n"));
        }
    }
}

#[test]
fn other_traffic_is_no_failure() {
    let ip = |protocol: &str| format!("0800 4500003c 00000000 40{protocol}0000 c0000201 c0000202");
    let filler = hex(&distinct_bytes(1, 32));
    for rest in [
        format!("0806 0001 0800 0604 0001 {filler}"),
        format!("88cc {filler}"),
        format!("8808 0101 {filler}"),
        format!("0026 424203 {filler}"),
        format!("{} 00350035 00280000 {filler}", ip("11")),
        format!("{} 12b712b7 00280000 {filler}", ip("06")),
    ] {
        for input in [capture_with(&ethernet(&rest)), text_with(&ethernet(&rest)).into()] {
            assert!(
                ibpack("verify --strict", &input).text().starts_with("frame 2: no RDMA packet")
            );
            assert!(ibpack("verify", input).ok().contains("2 good, 0 bad, 0 unknown; skipped"));
        }
    }
}

#[test]
fn bytes_that_are_no_frame_are_unknown_in_text_and_other_traffic_in_a_capture() {
    let junk = distinct_bytes(3, 64);
    ibpack("verify", capture_with(&junk)).ok();
    let run = ibpack("verify", text_with(&junk));
    assert!(run.status == 1 && run.text().contains("frame 2: its bytes are no frame"));
}

#[test]
fn rdma_behind_a_header_that_is_not_read_is_unknown() {
    let wrapped = [&ethernet("8847 00001140")[..], &send(Framing::RoceV2Ipv4)[14..]].concat();
    let run = ibpack("verify", capture_with(&wrapped));
    assert!(run.status == 1 && run.text().contains("frame 2: it holds RDMA"), "{}", run.text());
}

#[test]
fn iwarp_is_named() {
    let run = ibpack("verify", std::fs::read(testdata("cases/iwarp.pcap")).unwrap());
    run.fails_with("of iWARP");
    assert!(!run.stderr.contains("no RDMA packet"));
}

#[test]
fn diff_passes_nothing_that_it_has_not_compared() {
    let folder = tempfile::tempdir().unwrap();
    let diff = |old: &[u8], new: &[u8], options: &str| {
        std::fs::write(folder.path().join("old"), capture_with(old)).unwrap();
        super::ibpack_in(folder.path(), &format!("diff old - {options}"), capture_with(new))
    };
    let whole = send(Framing::RoceV2Ipv4);
    for new in [&whole[..], &whole[..56]] {
        let run = diff(&whole[..56], new, "");
        assert_eq!(run.status, 1);
        assert!(run.text().starts_with("packet 2 (frames 2 and 2) was compared only in part: "));
        assert_eq!(diff(&whole[..56], new, "--json").status, 1);
        assert_eq!(diff(&whole[..56], new, "--allow-unknown").ok(), "");
    }

    let mut damaged = [whole.clone(), whole];
    damaged.iter_mut().for_each(|frame| frame[12] ^= 1);
    diff(&damaged[0], &damaged[1], "").ok();
    damaged[1][55] ^= 1;
    assert_eq!(diff(&damaged[0], &damaged[1], "--allow-unknown").status, 1);
    diff(&ethernet("88cc 0001"), &ethernet("88cc 0002"), "").ok();
    diff(&damaged[0], &damaged[0], "--relative bth.dest_qp")
        .fails_with("nothing would be compared");
}

#[test]
fn a_damaged_port_shows_without_a_right_icrc() {
    let mut frame = send(Framing::RoceV2Ipv4);
    frame[37] ^= 1;
    *frame.last_mut().unwrap() ^= 1;
    for len in [frame.len(), 58] {
        let run = ibpack("verify --allow-unknown", capture_with(&frame[..len]));
        assert!(run.status == 1 && run.text().contains("udp.dst_port is 4790"), "{}", run.text());
    }
}

#[test]
fn a_damaged_packet_in_short_or_distant_rows_is_not_passed_over() {
    let good = send(Framing::RoceV2Ipv4);
    let mut bad = good.clone();
    *bad.last_mut().unwrap() ^= 1;
    let rows = |bytes: &[u8], width, after: &str| {
        String::from_iter(bytes.chunks(width).map(|row| format!("rx {}\n{after}", hex(row))))
    };
    let backwards = Vec::from_iter(bad.chunks(4).flat_map(|word| word.iter().rev().copied()));
    let native = send(Framing::IbLocal);
    let pieces =
        [0..14, 14..34, 34..42, 42..54, 54..bad.len()].map(|at| format!("part={} ", hex(&bad[at])));
    for damaged in [
        rows(&good[4..], 4, ""),
        rows(&good[1..], 1, ""),
        rows(&backwards, 4, ""),
        rows(&native, 4, "") + "end of frame\n\n" + &rows(&native[4..], 4, ""),
        rows(&bad, 8, &"stall\n".repeat(9)),
        rows(&bad, 16, &"stalled for 10 cycles\n".repeat(9)),
        pieces.concat(),
        String::from_iter(
            bad.iter().enumerate().map(|(at, byte)| format!("  [{at}]  integral  8  'h{byte:x}\n")),
        ),
    ] {
        let text = format!("{0}\n\n{damaged}\n\n{0}\n", hex(&good));
        assert_ne!(ibpack("verify", &text).status, 0, "{text}");
    }
}

#[test]
fn tables_of_gids_and_distant_hashes_are_passed_over() {
    let hashes = (1..9)
        .map(|seed| format!("saved {}\n{}", hex(&distinct_bytes(seed, 8)), "training\n".repeat(9)));
    let gids = [
        "fe80:0000:0000:0000:bace:f6ff:fe12:3456",
        "fe80::bace:f6ff:fe12:3456",
        "::ffff:192.168.1.10",
        "0000:0000:0000:0000:0000:ffff:c0a8:010a",
    ]
    .repeat(3);
    for other in [
        String::from_iter(hashes),
        String::from_iter(gids.iter().map(|gid| format!("\tGID[  0]:\t\t{gid}, RoCE v1\n"))),
        String::from_iter(gids.iter().map(|gid| format!("mlx5_0\t1\t0\t{gid}\t\tv1\teth0\n"))),
    ] {
        let text = format!("{0}\n{other}{0}\n", hex(&send(Framing::RoceV2Ipv4)));
        assert_eq!(
            ibpack("verify", &text).ok(),
            "2 frames, 2 RDMA packets: 2 good, 0 bad, 0 unknown",
            "{text}"
        );
    }
}
