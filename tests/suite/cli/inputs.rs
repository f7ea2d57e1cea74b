//! What is said about the inputs in `testdata/inputs`, beyond their answers in `cases.jsonl`.

use std::fs;

use super::ibpack;
use crate::support::*;

fn input(name: &str) -> Vec<u8> {
    fs::read(testdata("inputs").join(name)).unwrap()
}

#[test]
fn each_refusal_names_its_line_and_its_cause() {
    for (command, file, message) in [
        (
            "unpack mlx5.err_cqe",
            "hex/xxd-e.txt",
            "line 4: the text column shows the bytes of each word in the other order",
        ),
        ("unpack aeth", "hex/u32-array.txt", "line 1: an array of `uint32` holds words"),
        ("unpack deth", "hex/mixed-width.txt", "line 1: these numbers differ in width"),
        ("unpack reth", "hex/od-star-without-offsets.txt", "line 2: no offset follows this `*`"),
        ("verify", "captures/one.pcap.zst", "compressed with zstd"),
    ] {
        ibpack(command, input(file)).fails_with(message);
    }
    let cqe = ibpack("unpack mlx5.err_cqe --json --lsb-first", input("hex/xxd-e.txt")).json();
    assert_eq!(cqe[0]["fields"]["qpn"], 0x82f);
}

#[test]
fn what_is_wrong_in_any_state_is_bad_only_when_strict() {
    for (file, reason) in [
        (
            "no-icrc",
            "frame 1: cut at 82 of 86 bytes: it is exactly its ICRC short, as when a sender leaves that out",
        ),
        ("rc-to-qp1", "frame 1: bth.dest_qp is 1, which takes only UD"),
        ("roce-qp0", "frame 1: bth.dest_qp is 0, which RoCE does not have"),
        ("read-4gib", "frame 1: reth.dma_length is 4294967295, but a message is at most 2 GiB"),
        (
            "send-first-5-bytes",
            "frame 1: payload is 5 bytes, but a FIRST or a MIDDLE carries exactly an MTU",
        ),
        ("send-last-empty", "frame 1: payload is empty, but a LAST carries at least a byte"),
        ("write-only-wrong-dmalen", "frame 1: reth.dma_length is 9999, but the payload is 5 bytes"),
    ] {
        let text = input(&format!("hex/{file}.hex"));
        assert!(ibpack("verify --allow-unknown", &text).ok().contains(" 0 bad"));
        let run = ibpack("verify --strict", &text);
        assert_eq!((run.status, run.text().lines().next()), (1, Some(reason)));
    }
    let build = "build rocev1 bth.opcode=RC_RDMA_WRITE_ONLY --mtu 256 --payload-file -";
    ibpack("verify --strict", ibpack(build, [7; 700]).ok()).ok();
    assert_eq!(ibpack("verify --strict --link bth", input("hex/from-the-bth.hex")).status, 1);
}

#[test]
fn a_wrong_icrc_and_an_overlong_length_are_explained() {
    for (file, reason) in [
        ("hex/icrc-byte-swapped.hex", "it is the right ICRC, byte-swapped\n"),
        ("hex/icrc-inverted.hex", "it is the right ICRC, not inverted at the end\n"),
        ("captures/overlong-ip.pcap", "ipv4.total_length is 308, expected 52: the right ICRC"),
        ("captures/overlong-grh-1bit.pcap", "grh.pay_len is 288, expected 32: the right ICRC"),
        ("captures/overlong-lrh-1bit.pcap", "lrh.pkt_len is 266, expected 10: the right ICRC"),
    ] {
        let run = ibpack("verify", input(file));
        assert!(run.text().contains(reason), "{}", run.text());
    }
}

#[test]
fn an_icrc_without_the_masks_or_the_ones_is_explained() {
    let frame = unhex(&ibpack("build rocev2-ipv4 ipv4.ttl=9 --payload 01020304", "").ok());
    let (body, crc) = (&frame[..frame.len() - 4], crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC));
    let mut masked = body[14..].to_vec();
    // The type of service, the time to live, both checksums and the BTH's reserved byte.
    [1, 8, 10, 11, 26, 27, 32].into_iter().for_each(|at| masked[at] = 0xff);
    let but_for = |places: &[usize]| {
        let mut bytes = masked.clone();
        places.iter().for_each(|&at| bytes[at] = body[14 + at]);
        [&[0xff; 8], &bytes[..]].concat()
    };
    for (covered, reason) in [
        (but_for(&[1, 8, 10, 11]), "without the masks on the GRH or the IP header"),
        (but_for(&[26, 27]), "without the mask on the UDP checksum"),
        (but_for(&[32]), "without the mask on the BTH's fifth byte"),
        ([&[0xff; 8], &body[14..]].concat(), "without the masks"),
        (body[14..].to_vec(), "without the masks"),
        (masked, "without the eight bytes of ones"),
    ] {
        let run = ibpack("verify", hex(&[body, &crc.checksum(&covered).to_le_bytes()].concat()));
        assert!(run.status == 1 && run.text().contains(reason), "{}", run.text());
    }
}

#[test]
fn a_native_icrc_without_the_mask_on_the_virtual_lane_is_explained() {
    let mut frame = unhex(&ibpack("build ib-local lrh.vl=2 --payload 01020304", "").ok());
    let end = frame.len() - 6;
    let mut covered = frame[..end].to_vec();
    covered[12] = 0xff;
    let icrc = crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC).checksum(&covered);
    frame[end..end + 4].copy_from_slice(&icrc.to_le_bytes());
    assert!(ibpack("verify", hex(&frame)).text().contains("the mask on the LRH's virtual lane"));
}

#[test]
fn an_icrc_over_the_lrh_before_a_grh_is_explained() {
    let mut frame = unhex(&ibpack("build ib-global --payload 01020304", "").ok());
    let end = frame.len() - 6;
    for lane in [0, 0xf0] {
        let mut covered = frame[..end].to_vec();
        // The virtual lane, the traffic class, the flow label, the hop limit and the BTH's reserved byte.
        for (at, mask) in
            [(0, lane), (8, 0xf), (9, 0xff), (10, 0xff), (11, 0xff), (15, 0xff), (52, 0xff)]
        {
            covered[at] |= mask;
        }
        let icrc = crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC).checksum(&covered);
        frame[end..end + 4].copy_from_slice(&icrc.to_le_bytes());
        assert!(ibpack("verify", hex(&frame)).text().contains("counts as ones before a GRH"));
    }
}

#[test]
fn an_argument_is_all_data() {
    let payload = |text: &str| {
        let mut command = assert_cmd::Command::new(env!("CARGO_BIN_EXE_ibpack"));
        let built = command.args(["build", "rocev1", "--payload", text]).output().unwrap();
        built.status.success().then(|| ibpack("decode --fields payload", built.stdout).ok())
    };
    assert_eq!(payload("0x11, 0x22").as_deref(), Some("1122"));
    assert_eq!(payload("12:34:56").as_deref(), Some("123456"));
    assert_eq!(payload("0000: 11 22").as_deref(), Some("1122"));
    for unclear in ["0000 11 22", "0001 02 03 04 05 06 07 08 09", "11 22 and 33", "112"] {
        assert_eq!(payload(unclear), None, "{unclear}");
    }
}

#[test]
fn a_rewritten_source_port_is_mentioned_once() {
    let mirrored =
        ibpack("build rocev2-ipv4 udp.src_port=0xc123", "").ok().replace("c12312b7", "000012b7");
    for command in ["verify", "decode"] {
        let run = ibpack(command, format!("{mirrored}\n{mirrored}\n"));
        assert_eq!(run.stderr.lines().count(), 1);
        assert!(run.stderr.contains("frame 1 is right for UDP source port 49443: a mirror"));
    }
    assert_eq!(ibpack("verify", input("hex/icrc-inverted.hex")).stderr, "");
}

#[test]
fn fix_keeps_an_fcs_true() {
    for (file, frame) in
        [("fcs-bits.pcap", 40..110), ("fcs-erf.pcap", 58..128), ("fcs-option.pcapng", 88..158)]
    {
        let mut wrong_fcs = input(&format!("captures/{file}"));
        wrong_fcs[frame.end - 1] ^= 1;
        for capture in [input(&format!("captures/{file}")), wrong_fcs] {
            let fixed = ibpack("fix -o -", capture).stdout;
            let (covered, fcs) = fixed[frame.clone()].split_at(66);
            assert_eq!(fcs, crc32fast::hash(covered).to_le_bytes(), "{file}");
            ibpack("verify --allow-unknown", fixed).ok();
        }
    }
    // Text does not say that it has an FCS, so one counts only if it was right.
    let frame = &input("captures/fcs-bits.pcap")[40..];
    let fixed = unhex(&ibpack("fix -o -", hex(frame)).ok());
    assert_eq!(fixed[66..], crc32fast::hash(&fixed[..66]).to_le_bytes());
    let with_trailer = format!("{}deadbeef", hex(&frame[..66]));
    assert!(ibpack("fix -o -", with_trailer).ok().ends_with("08a1deadbeef"));
}

#[test]
fn fix_keeps_a_packet_hash_true() {
    let mut capture = input("captures/packet-hash.pcapng");
    let fixed = ibpack("fix -o -", &capture).stdout;
    // What md5sum gives for the repaired frame.
    assert_eq!(hex(&fixed[144..165]), "0300110003256a87ad629207562f2959d221e185e5");

    capture[148] = 5;
    let fixed = ibpack("fix -o -", &capture).stdout;
    assert_eq!(hex(&fixed[144..165]), format!("01001100{}", "20".repeat(17)));
}

#[test]
fn fix_keeps_a_golden_file_as_one() {
    let golden = String::from_utf8(input("hex/golden.hex")).unwrap();
    assert_eq!(ibpack("fix -o -", &golden).text(), golden);
    let renumbered = golden.replace("000000071f00000975fb141c", "000000001f000000c19fe8d7");
    assert_eq!(ibpack("fix -o - --set bth.psn=0 --set aeth.msn=0", &golden).text(), renumbered);

    let blessed = fs::read_to_string(testdata("format-1/packets.hex")).unwrap();
    let fixed = ibpack("fix -o - --set bth.psn=9", &blessed).ok();
    let changed: Vec<_> =
        fixed.lines().zip(blessed.lines()).filter(|(new, old)| new != old).collect();
    assert_eq!((changed.len(), changed[0].0), (2, "00 00 00 09        # bth ack_req=0 psn=9"));
    assert!(ibpack("verify --allow-unknown", fixed).ok().contains("1 good, 0 bad, 1 unknown"));
}
