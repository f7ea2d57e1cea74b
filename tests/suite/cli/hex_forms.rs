//! Hex as people paste it. The files in `testdata/hex` are the real tools' output.

use std::fs;

use ibpack::header::{Framing, Opcode};

use super::ibpack;
use crate::support::*;

fn frame() -> Vec<u8> {
    unhex(&fs::read_to_string(testdata("hex/packet.txt")).unwrap())
}

/// The packets that were read, as hex. None of them needs fixing.
#[track_caller]
fn read(text: impl AsRef<[u8]>) -> Vec<String> {
    ibpack("fix -o -", text).ok().split_whitespace().map(String::from).collect()
}

/// The real tools' output, and forms that only a mouse or an editor makes.
fn forms() -> Vec<String> {
    let paths = fs::read_dir(testdata("hex")).unwrap().map(|entry| entry.unwrap().path());
    let paths = paths
        .filter(|path| path.extension().unwrap() == "txt" && !path.ends_with("powershell.txt"));
    let mut forms: Vec<String> = paths.map(|path| fs::read_to_string(path).unwrap()).collect();
    assert!(forms.len() >= 18);

    let frame = frame();
    let each = |bytes: &[u8], before: &str, between: &str| {
        bytes.iter().map(|byte| format!("{before}{byte:02x}")).collect::<Vec<_>>().join(between)
    };
    let lines = |line: &dyn Fn(&[u8]) -> String| frame.chunks(8).map(line).collect::<String>();
    forms.extend([
        each(&frame, "", " "),
        each(&frame, "", "-"),
        each(&frame, "0x", " "),
        each(&frame, "\\x", ""),
        format!("0x{}", hex(&frame)),
        format!("{frame:02x?}"),
        format!("{frame:#x?}"),
        format!("frame = bytes.fromhex(\"{}\")", hex(&frame)),
        format!("frame = bytes([{}])", each(&frame, "0x", ", ")),
        format!("frame = (\n{})", lines(&|row| format!("    b\"{}\"\n", each(row, "\\x", "")))),
        format!("[]byte{{\n{}}}", lines(&|row| format!("    {},\n", each(row, "0x", ", ")))),
        lines(&|row| format!("\"{}\" \\\n", each(row, "\\x", ""))),
        format!(
            "/* Frame (190 bytes) */\nstatic const unsigned char pkt1[190] = {{\n{}}};",
            lines(&|row| format!("{}, /* cafe 00. */\n", each(row, "0x", ", ")))
        ),
    ]);
    forms
}

#[test]
fn every_form_gives_the_same_packet_through_ordinary_variations() {
    let expected = hex(&frame());
    for form in forms() {
        let utf16 = format!("\u{feff}{form}").encode_utf16().flat_map(u16::to_be_bytes).collect();
        let mut variants: Vec<Vec<u8>> = vec![
            form.clone().into(),
            format!("\u{feff}{}", form.replace('\n', "\r\n")).into(),
            format!("\n\nBad frame [DF] from Bob's NIC, 12:30\n# 00 11\n// ff\n{form}\n\n\n")
                .into(),
            utf16,
        ];
        if !form.starts_with("b'") {
            variants.push(form.to_uppercase().replace("[]BYTE", "[]byte").into());
        }
        for variant in variants {
            assert_eq!(read(&variant), [&expected[..]], "{}", String::from_utf8_lossy(&variant));
        }
        assert_eq!(read(format!("{form}\n\n{form}")), [&expected[..]; 2], "{form}");
    }
    assert_eq!(read(fs::read(testdata("hex/powershell.txt")).unwrap()), [expected]);
}

#[test]
fn dumps_with_offsets_survive_pasting() {
    let expected = hex(&frame());
    for name in ["xxd", "xxd-g1", "hexdump-C", "od", "tcpdump-XX-v", "tshark-x"] {
        let text = fs::read_to_string(testdata(&format!("hex/{name}.txt"))).unwrap();
        let squeezed: String = text
            .lines()
            .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n")
            .collect();
        for variant in [
            text.replace('\n', "\n\n"),
            text.replace('\n', "\n> "),
            text.replace(' ', "\u{a0}"),
            text.replace("00", "\x1b[1;32m00\x1b[0m"),
            squeezed,
        ] {
            assert_eq!(read(&variant), [&expected[..]], "{variant}");
        }
        assert_eq!(read(format!("{0}\n{0}", text.trim_end())), [&expected[..]; 2]);
    }
}

#[test]
fn bare_lines_are_packets_only_if_each_is_whole() {
    let lines: Vec<String> = Framing::ALL
        .iter()
        .map(|&framing| hex(&pack(&sample(framing, Opcode::RC_SEND_ONLY), b"hello")))
        .collect();
    assert_eq!(read(lines.join("\n")), lines);
    let arp = format!("ffffffffffff0200000000010806{}", "00".repeat(28));
    assert_eq!(ibpack("decode --fields frame", format!("{arp}\n{}", lines[2])).ok(), "2");
    for line in &lines {
        for width in [8, 16, 32, 60] {
            let wrapped: Vec<_> = line.as_bytes().chunks(width).collect();
            assert_eq!(read(wrapped.join(&b'\n')), [&line[..]]);
        }
    }
}

#[test]
fn damage_gets_its_line_number() {
    let xxd = fs::read_to_string(testdata("hex/xxd.txt")).unwrap();
    let without = |skipped: usize| {
        xxd.lines()
            .enumerate()
            .filter(|(index, _)| *index != skipped)
            .map(|(_, line)| format!("{line}\n"))
            .collect::<String>()
    };
    let cases = [
        ("title\n0011\n223\n".into(), "line 3: `223` has an odd number of hex digits"),
        ("00 11 2g 33".into(), "line 1: `2g` is not hex"),
        ("00:11:2:33".into(), "line 1: `00:11:2:33` has an odd"),
        ("0011\nsome words\n2233".into(), "too short to tell"),
        ("x = [0x00,\n0x100]".into(), "line 2: `0x100` is not a byte"),
        ("\nx = {0x00, 0x01".into(), "line 2: this array is not closed"),
        ("b'\\x00\\x1'".into(), "line 1: "),
        ("0000000 0002 0000 0200".into(), "use `hexdump -C`"),
        (without(2), "line 3: a gap in the offsets: found 00000030, expected 00000020"),
        (without(0), "no RDMA packet"),
        (xxd.replacen("0800 4500", "0800 450", 1), "line 1: `450` has an odd"),
        ("0000 00 00\n*\n".into(), "line 2: no offset follows"),
        ("00000000 00 00\n*\nfffffff0\n".into(), "line 3: a `*` is limited to 8 MiB"),
        ("Dear all,\nsee below.".into(), "text with no hex in it"),
    ];
    for (text, message) in cases {
        ibpack("decode", text).fails_with(message);
    }
}

#[test]
fn link_settles_what_the_bytes_leave_in_doubt() {
    // An Ethernet frame of RoCEv1 whose destination also reads as an LRH of the right length.
    let both = format!("0002000200140001 00000000 8915 {}", "00".repeat(68));
    ibpack("decode", &both).fails_with("--link");
    assert_eq!(
        ["ethernet", "infiniband"].map(|link| ibpack(
            &format!("decode --fields framing --link {link}"),
            &both
        )
        .ok()),
        ["rocev1", "ib-local"]
    );
}
