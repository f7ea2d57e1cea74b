//! Long inputs, and the limits of docs/reading.md at their boundaries.

use super::tests::{frame, read, spell};
use super::*;
use crate::header::Deth;

#[test]
fn memory_does_not_grow_with_the_text() {
    let text = "0000: 80 01 00 00 00 00 00 01  80 01 00 00 00 00 00 02\n".repeat(12_000);
    let mut reader = Reader::new(text.as_bytes(), Options::default().table(Deth::LAYOUT)).unwrap();
    let mut count = 0;
    let mut most_held = 0;
    while let Some(record) = reader.next_record().unwrap() {
        count += 1;
        assert_eq!((record.line, record.bytes.len()), (count, 16));
        most_held = most_held.max(reader.runs.cutter.bytes.len());
    }
    assert!(count == 12_000 && most_held < 100_000, "{count} {most_held}");
}

#[test]
fn beats_are_limited_in_buses_and_in_length() {
    let beat = |name: &str, data: &str, last| format!("{name}_tdata={data} tlast={last}\n");
    let buses = |count| {
        let names = (0..count).map(|bus| format!("bus{bus}"));
        let beats = |last| names.clone().map(move |name| beat(&name, "0123456789abcdef", last));
        read(&String::from_iter(beats(0).chain(beats(1)))).map(|frames| frames.len())
    };
    let long = |more: &str| {
        let text = beat("rx", &"00".repeat(1 << 16), 0).repeat(15)
            + &beat("rx", &("00".repeat(1 << 16) + more), 1);
        read(&text).map(|frames| frames.concat().len())
    };
    assert_eq!([buses(64), long("")], [Ok(64), Ok(1 << 20)]);
    let cause = "beats are limited to 64 buses, and frames of 1 MiB";
    assert_eq!(
        [buses(65), long("0000")],
        [65, 16].map(|line| Err(format!("line {line}: {cause}")))
    );
}

#[test]
fn a_star_stands_for_at_most_8_mib() {
    let folded = |skipped: usize| {
        let text = format!("00000000: {}\n*\n{:08x}\n", "00 ".repeat(16), skipped + 16);
        let mut reader = Reader::new(text.as_bytes(), Options::default().table(Deth::LAYOUT))?;
        reader.next_record().map(drop)
    };
    assert!(folded(8 << 20).is_ok());
    assert_eq!(folded((8 << 20) + 16).unwrap_err().kind(), ErrorKind::TooLong);
}

#[test]
fn a_golden_record_may_be_as_long_as_its_limit() {
    let read = |text: &str| {
        golden::Parser::default().read_up_to(4, &mut Lines::new(text.as_bytes()), None)
    };
    assert_eq!(read("0011\n2233\n").unwrap(), Some(1));
    for text in ["0011\n2233 44\n", "0011\n2233 4455\n"] {
        assert_eq!(
            read(text).map_err(|it| (it.kind(), it.line())),
            Err((ErrorKind::TooLong, Some(2)))
        );
    }
}

#[test]
fn a_piece_of_a_line_ends_between_words_or_between_pairs_of_bytes() {
    assert_eq!(["02 00,0x0", "02:00:0"].map(without_last_word), ["02 00,", "02:00:"]);
    let kept = |word: usize| without_last_word(&format!("rx {}", "0".repeat(word))).len() - 3;
    assert_eq!([PIECE / 2 - 1, PIECE / 2, PIECE / 2 + 7].map(kept), [0, PIECE / 2, PIECE / 2 + 4]);
}

#[test]
fn a_long_array_is_handed_on_in_parts_and_keeps_its_radix() {
    let row = String::from_iter(frame().iter().map(|byte| format!("{byte},"))) + "\n";
    let rows = row.repeat(2100);
    assert!(read(&format!("[{rows}]")) == Ok(vec![frame(); 2100]));
    let error =
        read(&format!("[{}{}]", "1,2,3,4,5,6,7,8,\n".repeat(17_000), spell(&[0xab], "", "")));
    assert_eq!(error.unwrap_err(), "line 17001: this array starts as decimal, and goes on as hex");
}
