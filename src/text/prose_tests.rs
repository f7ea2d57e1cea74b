//! Packets among the other lines of a log.

use super::tests::{frame, is_given_at_once, read, spell};
use super::waiting::MOST_ROWS;
use super::{Options, Reader};
use crate::header::{Bth, Framing, Opcode};
use crate::packet::{Builder, Envelope, Link};

#[test]
fn a_name_before_the_data_is_no_damaged_hex() {
    let (frame, hex) = (frame(), spell(&frame(), "", ""));
    for prefix in ["eth0 ", "web-1 ", "db-1 | ", "7:", "log:7:", "I1226 4177 tap.cc:88] "] {
        let text = format!("{prefix}{hex}\n{prefix}\n{prefix}{hex}\n");
        assert_eq!(read(&text), Ok(vec![frame.clone(); 2]), "{prefix}");
    }
}

#[test]
fn a_sentence_that_starts_with_a_number_is_no_row() {
    let text = format!("{}\n10 packets captured\n", spell(&frame(), "", " "));
    assert_eq!(read(&text), Ok(vec![frame()]));
}

#[test]
fn a_stray_line_does_not_split_a_dump() {
    let rows = (0..)
        .step_by(16)
        .zip(frame().chunks(16).map(|row| spell(row, " ", "")).collect::<Vec<_>>());
    let rows: Vec<_> = rows.map(|(at, row)| format!("{at:08x}:{row}\n")).collect();
    assert_eq!(read(&rows.join("@1200 reset done\n")), Ok(vec![frame()]));
    assert!(read(&rows.join("42\n")).unwrap_err().starts_with("line 2: "));
}

#[test]
fn a_prefix_may_change_within_a_frame() {
    let (frame, names) = (frame(), ["eth", "ip", "ip", "udp", "bth", "tail"]);
    let rows =
        frame.chunks(12).zip(names).map(|(row, name)| format!("{name}: {}\n", spell(row, "", " ")));
    assert_eq!(read(&rows.collect::<String>()), Ok(vec![frame.clone()]));
    let (head, rest) = (spell(&frame[..32], "", " "), spell(&frame[32..], "", " "));
    assert_eq!(read(&format!("rx: {head}\nqueue 12\nrx: {rest}")), Ok(vec![frame.clone()]));
    assert_eq!(
        read(&format!("rx: {head}\ncrc 11 22 33 44 is odd\nrx: {rest}")),
        Ok(vec![frame.clone()])
    );
    let (most, last) = (spell(&frame[..64], "", " "), spell(&frame[64..], "", " "));
    assert_eq!(read(&format!("rx: {most}\n{last}")), Ok(vec![frame]));
}

#[test]
fn the_other_lines_of_a_job_are_passed_over() {
    let hex = spell(&frame(), "", "");
    // `@` stands for two digits that differ from line to line.
    for line in [
        "request 12@4567-e89b-12d3-a456-4266141740@ done",
        " GID: 00:00:00:00:00:00:00:00:00:00:255:255:192:168:01:@",
        "mlx5_0 1 3 fe80:0000:0000:0000:0a00:27ff:fe12:34@ v2 eth0",
        " local address: LID 0000 QPN 0x01@ PSN 0x@1e3f RKey 0x1fff@ VAddr 0x007f12@567000",
        "node1:1234:1250 [0] NCCL INFO Channel @/04 :    0   1   2   3   4   5   6   7",
        "   1342177@      33554432     float     sum      -1    45.31   23.14",
        "step @ loss=0.@345678 acc=0.@765432",
        "qp 0x000000@ state 3 psn 0x@000100",
        "mr lkey=0x@123456 rkey=0x@123457",
        "wr_id 0x00007f12345678@ status 0 len 40@",
        "1700000000@3456789 poll done",
        "10.0.0.@ -> 10.0.1.@ via 10.0.0.254",
        "commit @786850e387550fdab836ed7e6dc881de23001b\nAuthor: A\nDate: today\n\n    Fix\n",
    ] {
        let job: String = (11..19).map(|it| line.replace('@', &it.to_string()) + "\n").collect();
        assert_eq!(read(&format!("{job}{hex}\n{job}{hex}\n")), Ok(vec![frame(); 2]), "{line}");
    }
}

#[test]
fn the_first_row_of_a_damaged_frame_is_not_dropped_with_an_id_before_it() {
    // Without its first eight bytes, this is a good frame.
    for filler in [0, 9] {
        let bytes = [&[filler; 8], &frame()[..]].concat();
        let rows: String =
            bytes.chunks(8).map(|row| format!("rx {}\n", spell(row, "", ""))).collect();
        for len in 4..26 {
            let id = spell(&Vec::from_iter(0x3a..0x3a + len), "", "");
            for text in [format!("wr_id 0x{id}\n{rows}"), format!("rx commit {id}\n{rows}")] {
                assert!(read(&text).unwrap().concat().ends_with(&bytes), "{text}");
            }
        }
    }
}

#[test]
fn a_frame_in_a_payload_draws_no_id_into_the_packet() {
    let bth = Bth::new(Opcode::RC_SEND_ONLY, 0x11, 7);
    let nowhere = "0.0.0.0".parse().unwrap();
    let builder = Builder::new(&Envelope::roce_v2(nowhere, nowhere).unwrap(), bth).unwrap();
    // The second row starts with the headers of a frame that would end later.
    let inner = builder.to_vec(&[1; 200]).unwrap();
    let outer = builder.to_vec(&[&[1; 10], &inner[..58]].concat()).unwrap();
    let rows: String = outer.chunks(64).map(|row| format!("rx {}\n", spell(row, "", ""))).collect();
    let text = format!("{rows}rx wr_id 0x00007f12345678ab\n{rows}");
    assert_eq!(read(&text), Ok(vec![outer; 2]));
}

#[test]
fn headers_that_are_apart_in_a_sentence_are_refused() {
    let [eth, ip, bth] = [0..14, 14..34, 42..54].map(|range| spell(&frame()[range], "", ""));
    let error = read(&format!("got eth {eth} and ip {ip} and bth {bth} now")).unwrap_err();
    assert!(error.ends_with("is not spelt or placed so that it can be read"), "{error}");
}

#[test]
fn a_long_number_in_prose_hides_no_short_rows_after_it() {
    let ranks = String::from_iter((0..29).map(|rank| format!(" {rank}")));
    for prose in
        ["posted wr_id 0x00007f12345678ab", "key 9f8e7d6c5b4a3921 ok", &format!("ranks{ranks}")]
    {
        for (before, width) in [("eth0 0x", 4), ("rx: ", 2), ("word ", 6)] {
            let rows = String::from_iter(
                frame().chunks(width).map(|row| format!("{before}{}\n", spell(row, "", ""))),
            );
            let text = format!("{prose}\n{rows}{prose}\n{rows}");
            assert_eq!(read(&text), Ok(vec![frame(); 2]), "{text}");
        }
    }
}

#[test]
fn a_short_number_after_a_whole_packet_is_no_row_for_having_its_marks() {
    let hex = spell(&frame(), "", "");
    for text in ["- {}\n--- 02 ---\n- {}", "- {}\n\n- 02\n- {}", "│ {} │\n── 12 ──\n│ {} │"]
    {
        assert_eq!(read(&text.replace("{}", &hex)), Ok(vec![frame(); 2]), "{text}");
    }
}

fn native(payload: &[u8]) -> Vec<u8> {
    let bth = Bth::new(Opcode::RC_SEND_ONLY, 0x11, 7);
    Builder::new(&Envelope::new(Framing::IbLocal), bth).unwrap().to_vec(payload).unwrap()
}

fn bad_native(payload_len: usize) -> Vec<u8> {
    let mut bytes = native(&vec![7; payload_len]);
    bytes[20] ^= 1;
    bytes
}

/// A native packet that nothing shows to be one.
fn unrecognisable() -> Vec<u8> {
    let mut bytes = native(b"a payload of twenty");
    bytes[..12].fill(0x77);
    bytes
}

fn rows(prefix: &str, bytes: &[u8], width: usize, between: &str) -> String {
    bytes.chunks(width).map(|row| format!("{prefix} 0x{}\n{between}", spell(row, "", ""))).collect()
}

/// Lines with short numbers, of so many kinds in turn.
fn noise(count: usize, kinds: usize) -> String {
    let line = |index: usize| match index % kinds {
        0 => format!("neighbour 02:00:00:00:01:{:02x} reachable\n", index % 256),
        1 => format!("write addr 0x{:04x} value 0x{index:08x}\n", index % 64 * 4),
        _ => "link is up\n".into(),
    };
    (0..count).map(line).collect()
}

#[test]
fn short_numbers_between_the_rows_of_packets_are_no_part_of_them() {
    for packet in [frame(), native(b""), native(&[0; 80])] {
        for width in [1, 4, 8, 16] {
            for (count, kinds) in [(1, 1), (5, 1), (9, 3)] {
                let [rx, tx] =
                    ["rx", "tx"].map(|it| rows(it, &packet, width, &noise(count, kinds)));
                let text = format!("{rx}{tx}{rx}got {}\n{tx}", spell(&packet, "", ""));
                assert_eq!(read(&text), Ok(vec![packet.clone(); 5]), "{text}");
            }
        }
    }
}

#[test]
fn packets_in_short_rows_keep_their_order() {
    let mut bad = native(b"bad");
    bad[21] ^= 1;
    let packets = [native(b"one"), bad, native(b"three"), frame(), unrecognisable(), frame()];
    let prefixes = ["rx", "tx"].iter().cycle();
    let text = String::from_iter(packets.iter().zip(prefixes).map(|(it, at)| rows(at, it, 4, "")));
    assert_eq!(read(&text), Ok(packets.into()));
}

#[test]
fn rows_like_those_of_a_frame_are_data_before_it_and_after_it() {
    for (width, between) in [(4, 0), (4, 6), (8, 6)] {
        let [good, bad] =
            [frame(), unrecognisable()].map(|it| rows("rx", &it, width, &noise(between, 2)));
        let whole = spell(&frame(), "", "");
        let bytes = read(&format!("{bad}{good}got {whole}\n{bad}")).unwrap().concat();
        assert_eq!(bytes, [unrecognisable(), frame(), frame(), unrecognisable()].concat());
    }
}

#[test]
fn rows_with_one_other_word_are_data_if_they_are_close_and_as_long() {
    let after_a_frame = |text: String| read(&(rows("rx", &frame(), 4, "") + &text)).unwrap();
    let other_bus = rows("tx", &unrecognisable(), 4, "link is up\n");
    assert_eq!(after_a_frame(other_bus), [frame(), unrecognisable()]);
    let counters = String::from_iter((0..20).map(|it| format!("count 0x{:08x}\n", it * 977)));
    for text in [
        rows("tx", &unrecognisable(), 4, "link is up\nlink is up\n"),
        rows("tx", &unrecognisable(), 6, ""),
        rows("tx", &unrecognisable()[..24], 4, ""),
        rows("csr read value", &unrecognisable(), 4, ""),
        rows("tx =", &unrecognisable(), 4, ""),
        counters,
    ] {
        assert_eq!(after_a_frame(text), [frame()]);
    }
}

#[test]
fn two_buses_may_be_busy_at_once() {
    let with_fcs = [frame(), crc32fast::hash(&frame()).to_le_bytes().into()].concat();
    let tagged = [&frame()[..12], &[0x81, 0, 0, 5], &frame()[12..]].concat();
    for packet in [with_fcs, tagged, native(&[7; 40]), bad_native(40)] {
        for (width, lag) in [(1, 0), (2, 3), (4, 0), (4, 1), (4, 9)] {
            let [rx, tx] = ["rx", "tx"].map(|it| rows(it, &packet, width, "").repeat(3));
            let [mut rx, mut tx] = [&rx, &tx].map(|it| it.split_inclusive('\n'));
            let mut text = String::from_iter(rx.by_ref().take(lag));
            for row in tx.by_ref() {
                text.extend([rx.next().unwrap_or(""), row]);
            }
            assert_eq!(read(&text), Ok(vec![packet.clone(); 6]), "{text}");
        }
    }
}

#[test]
fn a_packet_on_one_line_may_come_in_the_middle_of_another() {
    for packet in [frame(), bad_native(200)] {
        for at in [4, 40, packet.len() - 2] {
            let [start, end] = [&packet[..at], &packet[at..]].map(|it| rows("rx", it, 4, ""));
            let text = format!("{start}got {}\n{end}", spell(&native(b""), "", ""));
            assert_eq!(read(&text), Ok(vec![native(b""), packet.clone()]), "{text}");
        }
    }
}

#[test]
fn packets_whose_crcs_are_all_wrong_keep_their_order() {
    let packets = Vec::from_iter((1..9).map(|count| bad_native(4 * count)));
    for width in [1, 4] {
        let prefixes = ["rx", "tx"].iter().cycle();
        let texts = packets.iter().zip(prefixes).map(|(it, prefix)| rows(prefix, it, width, ""));
        assert_eq!(read(&String::from_iter(texts)), Ok(packets.clone()));
    }
}

#[test]
fn a_native_packet_shows_by_its_headers_however_it_ends() {
    let whole = native(&[7; 40]);
    for packet in
        [bad_native(40), whole[..whole.len() - 8].into(), [&whole[..24], &whole[28..]].concat()]
    {
        for before in [&[][..], &[0; 8], &[0x55, 0x55, 0x55, 0x55, 0x55, 0x55, 0x55, 0xd5]] {
            for width in [1, 4] {
                let text = rows("rx", &[before, &packet].concat(), width, "");
                assert_eq!(read(&text), Ok(vec![packet.clone()]), "{text}");
            }
        }
    }
}

#[test]
fn a_native_packet_of_another_partition_shows_by_its_length() {
    let mut packet = native(&[7; 40]);
    packet[10] = 0;
    let mut odd = packet.clone();
    odd[0] = 1;
    let mut odder = odd.clone();
    odder[9] = 1;
    let numbers = |width| rows("rx", &[9; 8], width, "");
    for (text, is_read) in [
        (rows("rx", &odder, 4, ""), true),
        (numbers(4) + &rows("rx", &odd, 4, ""), true),
        (numbers(4) + &rows("rx", &odder, 4, ""), false),
        (rows("rx", &odd, 2, ""), true),
        (rows("rx", &odder, 2, ""), false),
        (numbers(2) + &rows("rx", &odd, 2, ""), false),
        (rows("rx", &odd, 2, "") + &numbers(2), false),
        (rows("rx", &packet, 2, "").repeat(2), true),
        (rows("rx", &[&packet[..], &[0, 0]].concat(), 4, ""), true),
        (rows("rx", &[&packet[..], &[0, 1]].concat(), 4, ""), false),
        (rows("rx", &packet[..4], 2, "") + &rows("rx", &packet[4..], 4, ""), false),
    ] {
        assert_eq!(read(&text).is_ok(), is_read, "{text}");
    }
}

#[test]
fn a_frame_shows_within_a_row_in_rows_that_are_backwards_and_by_its_bth() {
    let shifted = [&[9, 9, 9][..], &frame()].concat();
    let backwards = Vec::from_iter(frame().chunks(4).flat_map(|row| row.iter().rev().copied()));
    let without_a_row = [&frame()[..16], &frame()[20..]].concat();
    for bytes in [shifted, backwards, without_a_row] {
        assert_eq!(read(&rows("rx", &bytes, 4, "")).map(|it| it.concat()), Ok(bytes));
    }
}

#[test]
fn a_frame_in_a_payload_does_not_split_short_rows() {
    let outer = native(&[&[1; 8], &frame()[..]].concat());
    assert_eq!(read(&rows("rx", &outer, 4, "").repeat(2)), Ok(vec![outer; 2]));
}

#[test]
fn small_and_random_numbers_are_no_frames() {
    let whole = spell(&frame(), "", "");
    let mut state = 1_u64;
    let mut next = || {
        state = state.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
        state >> 33
    };
    let line = |_| {
        let [len, queue, psn] = [64 << (next() % 6), next() % 8, next() % (1 << 24)];
        format!(
            "len 0x{len:04x} on cq 0x{queue:04x} with psn 0x{psn:08x} and flags 0x{:08x}\n",
            1_u32 << (next() % 32)
        )
    };
    assert_eq!(read(&((0..1000).map(line).collect::<String>() + &whole)), Ok(vec![frame()]));
}

#[test]
fn a_frame_with_a_damaged_link_header_shows_in_rows_that_are_far_apart() {
    let mut damaged = frame();
    damaged[12] ^= 0x40;
    for width in [4, 8] {
        let text = rows("rx", &damaged, width, &noise(6, 2));
        assert_eq!(read(&text).map(|it| it.concat()), Ok(damaged.clone()));
    }
}

#[test]
fn an_idle_bus_and_a_length_before_a_packet_are_no_frames() {
    let packet = rows("rx", &frame(), 4, "");
    assert_eq!(read(&(rows("rx", &[0; 40], 4, "") + &packet)), Ok(vec![frame()]));
    assert_eq!(read(&format!("rx 0x42\n{packet}")), Ok(vec![frame()]));
}

#[test]
fn a_damaged_frame_shows_after_like_numbers_and_a_gap() {
    let mut damaged = native(b"");
    damaged[20] ^= 1;
    let numbers = rows("rx", &[0x55; 70], 2, "");
    let text = numbers + &noise(5, 1) + &rows("rx", &damaged, 4, "");
    assert_eq!(read(&text), Ok(vec![damaged]));
}

#[test]
fn an_unknown_digit_is_refused_in_rows_that_are_far_apart() {
    let text = rows("rx", &frame(), 4, &noise(6, 2)).replacen("rx 0x02000000", "rx 0x0200xx00", 1);
    assert!(read(&text).unwrap_err().starts_with("line 1: `0x0200xx00` has an `x`"));
    let whole = spell(&frame(), "", "");
    assert_eq!(read(&format!("state 0x00xx\n{whole}")), Ok(vec![frame()]));
}

#[test]
fn short_numbers_do_not_split_a_dump() {
    let rows = frame().chunks(16).map(|row| spell(row, " ", "")).collect::<Vec<_>>();
    let rows = rows.iter().enumerate().map(|(at, row)| format!("{:04x}:{row}\n", at * 16));
    assert_eq!(read(&Vec::from_iter(rows).join(&noise(9, 1))), Ok(vec![frame()]));
}

#[test]
fn a_row_waits_for_its_frame_as_long_as_the_limit_says() {
    let packet = native(b"");
    let text = |before: usize, between: usize| {
        let [start, end] = [&packet[..4], &packet[4..]].map(|it| rows("rx", it, 4, ""));
        let queues = |count: usize| "queue 12\n".repeat(count);
        format!("{}{start}{}{end}got {}", queues(before), queues(between), spell(&frame(), "", ""))
    };
    assert_eq!(read(&text(MOST_ROWS - 2, MOST_ROWS - 6)), Ok(vec![packet.clone(), frame()]));
    assert_eq!(read(&text(MOST_ROWS - 2, MOST_ROWS + 1)), Ok(vec![frame()]));
}

#[test]
fn a_damaged_frame_is_read_before_its_rows_are_forgotten() {
    let mut damaged = native(b"");
    damaged[20] ^= 1;
    let text = rows("rx", &damaged, 4, "") + &"queue 12\n".repeat(2 * MOST_ROWS);
    assert_eq!(read(&text), Ok(vec![damaged]));
}

#[test]
fn each_of_many_sorts_of_line_gives_its_packet() {
    let names = (b'g'..=b'p').flat_map(|one| (b'g'..=b'p').map(move |next| [b'q', one, next]));
    let text = names.map(|name| rows(str::from_utf8(&name).unwrap(), &native(b""), 2, ""));
    assert_eq!(read(&String::from_iter(text)), Ok(vec![native(b""); 100]));
}

#[test]
fn packets_keep_their_order_while_old_rows_are_forgotten() {
    let packets = Vec::from_iter((0..=255).map(|byte| native(&[byte; 250])));
    let prefixes = ["rx", "tx", "tx"].iter().cycle();
    let texts = packets.iter().zip(prefixes).map(|(it, prefix)| rows(prefix, it, 2, ""));
    let text = String::from_iter(texts) + &spell(&frame(), "", "");
    assert!(text.lines().count() > 2 * MOST_ROWS);
    assert!(read(&text) == Ok([packets, vec![frame()]].concat()));
}

#[test]
fn a_frame_in_short_rows_is_given_as_soon_as_its_last_row_has_come() {
    // Long numbers show that this is no transcript, which would be read ahead.
    let start = "posted wr_id 0x00007f12345678ab\n".repeat(4);
    assert!(is_given_at_once(&(start + &rows("rx", &frame(), 4, "link is up\n"))));
}

#[test]
fn the_first_packet_of_a_message_shows_by_its_headers_only_if_it_is_full() {
    let is_read = |payload_len: usize| {
        let mut packet = bad_native(payload_len);
        packet[8] = Opcode::RC_SEND_FIRST.0;
        read(&rows("rx", &packet[..100], 4, "")).is_ok()
    };
    assert_eq!([228, 256].map(is_read), [false, true]);
}

#[test]
fn bare_ip_in_short_rows_shows_only_if_it_is_rdma() {
    let mut other = frame()[14..].to_vec();
    // Another port, and another partition.
    other[23] ^= 1;
    other[30] = 0;
    let whole = spell(&frame(), "", "");
    let count = |ip: &[u8]| read(&(rows("rx", ip, 4, "") + &whole)).unwrap().len();
    assert_eq!([count(&frame()[14..]), count(&other)], [2, 1]);
}

#[test]
fn each_odd_field_of_a_bth_counts() {
    let is_read = |flips: &[(usize, u8)]| {
        let mut packet = native(&[7; 40]);
        flips.iter().for_each(|&(at, bits)| packet[at] ^= bits);
        read(&rows("rx", &packet, 2, "")).is_ok()
    };
    let [opcode, version, reserved] = [(8, 0x1b), (9, 1), (12, 1)];
    assert!([opcode, version, reserved].iter().all(|&flip| is_read(&[flip])));
    assert!(
        !is_read(&[opcode, version])
            && !is_read(&[opcode, reserved])
            && !is_read(&[version, reserved])
    );
}

#[test]
fn a_length_shows_a_native_packet_only_where_one_may_be() {
    let mut packet = bad_native(40);
    packet[10] = 0;
    let text = rows("rx", &packet, 4, "");
    let is_read = |link| {
        let mut reader = Reader::new(text.as_bytes(), Options::default().start(link)).unwrap();
        reader.next_record().is_ok()
    };
    assert_eq!([Link::InfiniBand, Link::Ethernet].map(is_read), [true, false]);
}

#[test]
fn rows_that_have_waited_start_the_data_that_goes_on_in_their_sort_of_line() {
    let [start, rest] = [&frame()[..8], &frame()[8..]].map(|it| rows("rx", it, 8, ""));
    let gap = noise(9, 2);
    assert_eq!(read(&format!("{start}{gap}{rest}")), Ok(vec![frame()]));
    let whole = rows("rx", &frame(), 8, "");
    assert_eq!(read(&format!("{start}{gap}{whole}")), Ok(vec![frame()[..8].into(), frame()]));
    assert_eq!(read(&format!("rx 0x42\n{gap}{whole}")), Ok(vec![frame()]));
}

#[test]
fn a_single_row_before_a_frame_is_data() {
    let text = rows("rx", &[&[9; 4], &native(b"")[..]].concat(), 4, "");
    assert_eq!(read(&text), Ok(vec![vec![9; 4], native(b"")]));
}

#[test]
fn the_ip_header_of_a_damaged_frame_starts_no_other() {
    let mut damaged = frame();
    damaged[12] ^= 0x40;
    assert_eq!(read(&rows("rx", &damaged, 2, "")), Ok(vec![damaged]));
}

#[test]
fn a_frame_in_long_rows_makes_no_lone_number_data() {
    let whole = spell(&frame(), "", "");
    let text =
        format!("{}got {whole}\n{}", rows("rx", &frame(), 8, ""), rows("rx", &[9; 8], 8, ""));
    assert_eq!(read(&text), Ok(vec![frame(); 2]));
}

#[test]
fn an_unknown_digit_is_forgotten_with_its_row() {
    let [early, late] = [2 * MOST_ROWS - 10, 20].map(|count| "queue 12\n".repeat(count));
    let text = format!("rx 0x00xx\n{early}rx 0x42\n{late}{}", rows("rx", &frame(), 4, ""));
    assert_eq!(read(&text), Ok(vec![frame()]));
}
