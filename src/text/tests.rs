use super::*;
use crate::header::{Bth, Opcode};
use crate::lines::PIECE;
use crate::packet::{Builder, Envelope};

pub(super) fn frame() -> Vec<u8> {
    let bth = Bth::new(Opcode::RC_SEND_ONLY, 0x11, 7);
    let nowhere = "0.0.0.0".parse().unwrap();
    Builder::new(&Envelope::roce_v2(nowhere, nowhere).unwrap(), bth)
        .unwrap()
        .to_vec(b"hello")
        .unwrap()
}

pub(super) fn spell(bytes: &[u8], before: &str, after: &str) -> String {
    bytes.iter().map(|byte| format!("{before}{byte:02x}{after}")).collect()
}

pub(super) fn read(text: &str) -> Result<Vec<Vec<u8>>, String> {
    let mut reader = Reader::new(text.as_bytes(), Options::default()).unwrap();
    let mut records = Vec::new();
    while let Some(record) = reader.next_record().map_err(|error| error.to_string())? {
        records.push(record.bytes.to_vec());
    }
    Ok(records)
}

/// Whether a record comes from a pipe that has had this text, and stays open.
pub(super) fn is_given_at_once(text: &str) -> bool {
    struct Stalled;
    impl Read for Stalled {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::ErrorKind::WouldBlock.into())
        }
    }
    let reader = Reader::new(text.as_bytes().chain(Stalled), Options::default());
    reader.is_ok_and(|mut reader| reader.next_record().is_ok())
}

#[test]
fn a_line_longer_than_a_piece_loses_nothing() {
    let frame = frame();
    for one in [
        spell(&frame, "", ""),
        spell(&frame, "", " "),
        format!("[{}], ", spell(&frame, "0x", ", ")),
        format!("b'{}', ", spell(&frame, "\\x", "")),
        format!("\"{}\", ", spell(&frame, "", "")),
    ] {
        let count = PIECE * 5 / 4 / one.len();
        assert!(read(&one.repeat(count)) == Ok(vec![frame.clone(); count]), "{one}");
    }
}

#[test]
fn a_star_at_the_end_of_a_text_column_folds_nothing() {
    let text = "[1.0] 0000: 30 31 32 33 34 35 36 37  01234567\n[1.1] 0008: 2e 2a  .*\n";
    assert_eq!(read(text), Ok(vec![b"01234567.*".to_vec()]));
}

#[test]
fn a_remark_can_follow_a_text_column_that_looks_like_hex() {
    let text = "0000: 3031 3233 3435 3637 3839  0123456789\n\
                000a: 6465 6164 2062 6565 6620  dead beef  <- here\n0014: 21  !\n";
    assert_eq!(read(text), Ok(vec![b"0123456789dead beef !".to_vec()]));
}

#[test]
fn no_packet_is_taken_for_a_label_a_comment_or_a_remark() {
    let (frame, hex, spaced) = (frame(), spell(&frame(), "", ""), spell(&frame(), "", " "));
    for line in [
        format!("{hex}: ICRC mismatch"),
        format!("port 10 #2: {hex}"),
        format!("pkt (#12): {hex}"),
        format!("[#2] {hex}"),
        format!("pkt (#12) sent\n{spaced}"),
        format!("[{} #2nd\n{}]", spell(&frame[..2], "0x", ","), spell(&frame[2..], "0x", ",")),
        format!("10,86,{hex}"),
        format!("0 {hex}"),
        format!("*\n{hex}"),
        format!(
            "{{'rx': b'{}'\n b'{}'}}",
            spell(&frame[..2], "\\x", ""),
            spell(&frame[2..], "\\x", "")
        ),
        frame.chunks(4).map(|word| format!("data={} last=0\n", spell(word, "", ""))).collect(),
    ] {
        assert_eq!(read(&format!("{hex}\n{line}\n")), Ok(vec![frame.clone(); 2]), "{line}");
    }
    let decimal: Vec<_> = frame.iter().map(u8::to_string).collect();
    let dotted: Vec<_> = frame.chunks(2).map(|pair| spell(pair, "", "")).collect();
    for line in [
        format!("rx:{hex}:bad"),
        format!("psn 000002: {spaced} != {spaced}"),
        format!("qp 0012: deadbeef mismatch in {hex}"),
        format!("rx 86 // {hex}"),
        format!("pkt (# 3): {hex}"),
        format!("[// 3] {spaced}"),
        format!("[{}0#0]", spell(&frame, "0x", ", ")),
        format!("{hex}#012{hex}"),
        format!("rx {}", decimal.join(",")),
        format!("rx {}", dotted.join(".")),
    ] {
        match read(&format!("{hex}\n{line}\n")) {
            Ok(frames) => assert_eq!(frames.get(1), Some(&frame), "{line}"),
            Err(error) => assert!(error.starts_with("line 2: "), "{line}"),
        }
    }
}

#[test]
fn a_comment_mark_in_a_prefix_in_brackets_hides_no_row() {
    let rows = |prefix| {
        let row = |row| format!("{prefix} {}\n", spell(row, "", " "));
        read(&frame().chunks(16).map(row).collect::<String>())
    };
    for prefix in ["rx (10#2)", "[1 #2]", "{0#0}", "[1 2 #3]", "(#)", "[# 3]", "rx [1, // 2]"] {
        assert_eq!(rows(prefix), Ok(vec![frame()]), "{prefix}");
    }
}

#[test]
fn a_comment_on_the_first_line_of_an_array_is_a_comment() {
    let (frame, elements) = (frame(), |bytes| spell(bytes, "0x", ", "));
    for text in [
        format!("pkt = [{}#1st byte\n{}]", elements(&frame[..1]), elements(&frame[1..])),
        format!("pkt = [ #1st packet\n{}]", elements(&frame)),
        format!("u8 p[] = {{ // was (once) {}\n{}}};", spell(&frame, "", ""), elements(&frame)),
    ] {
        assert_eq!(read(&text), Ok(vec![frame.clone()]), "{text}");
    }
}

#[test]
fn a_printable_start_of_a_string_is_not_dropped() {
    let rest = spell(&frame()[4..], "\\x", "");
    let joined = Ok(vec![[b"wxyz", &frame()[4..]].concat()]);
    assert_eq!(read(&format!("frame = (\n  b'wxyz'\n  b'{rest}'\n)\n")), joined);
    let whole = spell(&frame(), "\\x", "");
    assert_eq!(read(&format!("b'hello'\nb'{whole}'\n")), Ok(vec![frame()]));
    for end in [" \\", " +", " # dmac"] {
        assert_eq!(read(&format!("frame = b'wxyz'{end}\n  b'{rest}'\n")), joined);
    }
    let (start, hex) = (spell(&frame()[..4], "\\x", ""), spell(&frame(), "", ""));
    for (before, count) in [("Sending \"hello\"".into(), 1), (format!("\"{hex}\""), 2)] {
        assert_eq!(read(&format!("{before}\nb'{start}'\nb'{rest}'\n")), Ok(vec![frame(); count]));
    }
}

#[test]
fn a_string_in_brackets_is_no_array_of_verilog_numbers() {
    for start in ["hh//", "h1 #", "h2),"] {
        let bytes = [start.as_bytes(), &frame()[4..]].concat();
        let text = format!("frame = (\n  b'{}'\n)\n", bytes.escape_ascii());
        assert_eq!(read(&text), Ok(vec![bytes]), "{text}");
    }
}

#[test]
fn a_transcript_can_start_with_a_line_that_has_no_mark() {
    let text = format!("Reading /opt/sim_2.1/pref.tcl\n# run\n# rx {}\n", spell(&frame(), "", ""));
    assert_eq!(read(&text), Ok(vec![frame()]));
}

/// The records of a table of four bytes, in hex.
pub(super) fn read_table(text: &str, lsb_first: bool) -> Result<String, String> {
    let options = Options::default().table(crate::header::Aeth::LAYOUT).lsb_first(lsb_first);
    let (mut reader, mut records) = (Reader::new(text.as_bytes(), options).unwrap(), Vec::new());
    while let Some(record) = reader.next_record().map_err(|error| error.to_string())? {
        records.push(spell(record.bytes, "", ""));
    }
    Ok(records.join(" "))
}

#[test]
fn small_texts_give_exactly_their_data() {
    for (text, expected) in [
        ("x =[1, 2]", "0102"),
        ("x= [1, 2]", "0102"),
        ("[10, 20]", "0a14"),
        ("[10, 02]", "1002"),
        ("[10, 0]", "0a00"),
        ("[10, 2a]", "102a"),
        ("x = (1, 2)\n11223344", "11223344"),
        ("ranks [1, 2]\n11223344", "11223344"),
        ("x = [1]\n11223344", "11223344"),
        ("int [1, 2, 3, 4]", "01020304"),
        ("int x[] = {16'h0102, 16'h0304}", "01020304"),
        ("0000: 11 22 33 44\n0000: 55 66 77 88", "11223344 55667788"),
        ("1a00: 11 22 33 44\n1a00: 55 66 77 88", "11223344 55667788"),
        ("1a00: 11 22 33 44\n0000: 55 66 77 88", "11223344 55667788"),
        ("1a00: 11 22 33 44\nnext\n2b00: 55 66 77 88", "11223344 55667788"),
        ("a 0000: 11 22 33 44 55 66 77 88\nz 0040: 55 66 77 88", "1122334455667788 55667788"),
        ("0000: 11 22 33 44\n000040: 55 66 77 88", "11223344 55667788"),
        ("x = b'\\x11\\x22'\n    b'\\x33\\x44'", "11223344"),
        ("got b'\\x11\\x22'\n    b'\\x33\\x44'", "11223344"),
        ("got b'\\x11\\x22'\nb'\\x33\\x44\\x55\\x66',", "112233445566"),
        ("got b'\\x11' here\n11223344", "11223344"),
        ("got b'\\x11\\x22\\x33\\x44' here", "11223344"),
        ("x = b'\\x11\\x22'", "1122"),
        ("b'\\x11\\x22'", "1122"),
        ("b'\\x11\\x22\\x33\\x44'\nand b'\\x55\\x66\\x77\\x88'", "11223344 55667788"),
        ("b'\\x11\\x22\\x33\\x44' -> ok", "11223344"),
        ("it's 11223344", "11223344"),
        ("0) 11223344\n1) 55667788", "1122334455667788"),
        ("data 11223344 55...\nrx 01020304", "01020304"),
        ("Offset 00 01 02 03 04 05 06 07\n\n0000: 11 22 33 44", "11223344"),
        ("rx 00 01 02 03 04 05 06 07\n\n00 22 33 44", "0001020304050607 00223344"),
        ("00 01 02 03 04 05 06 07\n\n0000: 11 22 33 44", "0001020304050607 11223344"),
    ] {
        assert_eq!(read_table(text, false).as_deref(), Ok(expected), "{text}");
    }
    assert_eq!(read_table("{0x1122, 0x3344}", true).as_deref(), Ok("22114433"));
    assert_eq!(read_table("{0x11, 0x2, 0x33, 0x44}", true).as_deref(), Ok("11023344"));
    assert!(read_table("{0x1122, 0x334455}", true).unwrap_err().ends_with("is not a byte"));
}

#[test]
fn small_texts_are_refused_with_their_cause() {
    for (text, cause) in [
        ("0000: 11 22 33 44\n0008: 55 66 77 88", "line 2: "),
        ("0000: 11 22 33 44\nnext\n0008: 55 66 77 88", "line 3: "),
        ("1a00: 11 22 33 44\n1a08: 55 66 77 88", "line 2: "),
        ("0000: 11 22 33 44\n0008", "line 2: "),
        ("11223344\n*", "no offset follows"),
        (
            "a 11\nb then 1122\nc now 33",
            "line 2: at least 4 bytes of hex are needed, and the longest run in this text has 2",
        ),
        ("[1, 2, 3, 4, 5555]", "`5555` is not"),
        ("[1, 2, 3, 4, zz]", "`zz` has an `x`"),
        (
            "x = '\\x11\\x22\\x33\\x44\\x55\\x66\\x77\\x88\\x99\\xaa\\xbb\\xcc\\xdd\\xee",
            "not closed",
        ),
        ("'\\x11\\x22\\x33\\x44' <repeats 2 times>", "is not hex"),
        ("11 22 33 44\n555 66 77 88", "odd number"),
    ] {
        let result = read_table(text, false);
        assert!(result.as_ref().is_err_and(|error| error.contains(cause)), "{text}: {result:?}");
    }
    assert_eq!(read("# ibpack golden 1\n# link: ethernet\n"), Ok(Vec::new()));
}

#[test]
fn a_stray_bracket_does_not_swallow_the_rows_after_it() {
    let whole = spell(&frame(), "", " ");
    for end in ["", "the end\n"] {
        let error = read(&format!("{whole}(\n11 22 33 44\n{end}")).unwrap_err();
        assert_eq!(error, "line 1: this array is not closed");
        assert_eq!(read(&format!("{whole}\ndone (\n{end}")), Ok(vec![frame()]));
    }
}

#[test]
fn an_unknown_digit_is_an_error_with_its_line_in_every_form() {
    for (before, after) in
        [("", ""), ("", " "), ("0x", ", "), ("\\x", ""), ("8'h", ", "), ("", ":")]
    {
        for (open, close) in [("", ""), ("rx ", ""), ("[", "]"), ("\"", "\""), ("0000: ", "")] {
            for unknown in ["xx", "1Z", "??"] {
                let [head, tail] =
                    [&frame()[..50], &frame()[51..]].map(|it| spell(it, before, after));
                let text = format!(
                    "title\n{open}{head}{before}{unknown}{after}{}{close}\n",
                    tail.trim_end_matches(':')
                );
                let result = read(&text);
                assert!(
                    result.as_ref().is_err_and(|it| it.starts_with("line 2: ")),
                    "{text}{result:?}"
                );
            }
        }
    }
}

#[test]
fn a_glued_remark_takes_no_byte_from_a_row() {
    let row = |row| format!("rx {}-HV\n", spell(row, " ", ""));
    assert!(read(&frame().chunks(16).map(row).collect::<String>()).is_err());
    assert_eq!(read(&format!("{} 10ms", spell(&frame(), " ", ""))), Ok(vec![frame()]));
}

#[test]
fn a_text_column_of_nothing_but_pairs_is_no_data() {
    let text = "0000  31 31 20 32 32 20 33 33   11 22 33";
    assert_eq!(read_table(text, false).as_deref(), Ok("3131203232203333"));
}

#[test]
fn a_short_last_row_is_read_with_the_marks_of_the_rows_before_it() {
    let frame = frame();
    for (before, after) in [("$", ">"), ("<", ">"), ("", "/"), ("%", " ")] {
        for width in 8..=12 {
            let rows = frame.chunks(width).map(|row| spell(row, before, after) + "\n");
            let text = String::from_iter(rows) + "-- 12 --\n";
            assert_eq!(read(&text), Ok(vec![frame.clone()]), "{text}");
        }
    }
}

#[test]
fn a_prefix_that_touches_the_first_word_is_refused() {
    let words = Vec::from_iter(frame().chunks(8).map(|word| spell(word, "", ""))).join(" ");
    assert_eq!(read(&format!("rx{words}")), Err("line 1: `rx0200000000020200` is not hex".into()));
    assert!(read(&format!("from rx{words}")).unwrap_err().ends_with("is not hex"));
    assert_eq!(read(&format!("from at0x0000000000001000 {words}")), Ok(vec![frame()]));
}

#[test]
fn a_star_after_data_is_a_remark() {
    let rows = Vec::from_iter(frame().chunks(31).map(|row| spell(row, "", " "))).join("\n");
    assert_eq!(read(&format!("{rows}*\n")), Ok(vec![frame()]));
}

#[test]
fn a_comment_hides_what_it_holds_and_no_more() {
    let hex = spell(&frame(), "", "");
    for text in ["{}#decoy {}", "/*/ {} */ {}", "/**/{} // {}", "/*\n{} */ {}"] {
        assert_eq!(read(&text.replace("{}", &hex)), Ok(vec![frame()]), "{text}");
    }
}

#[test]
fn a_refusal_names_its_cause() {
    let row = "00 11 22 33 44 55 66 77 88 99 aa bb cc dd ee ff";
    for (text, cause) in [
        ("0000000 {}\n0000020 {}\n0000060 {}", "found 0000060, expected 0000040"),
        ("0000: {}\n0016: {}\n0048: {}", "found 0048, expected 0032"),
        ("0000: {}\n0010: {}\n0030: {}", "found 0030, expected 0020"),
        ("{} 123", "`123` has an odd number of hex digits"),
        ("{} 1g", "`1g` is not hex"),
        ("x = [{} {} 0x100]", "`0x100` is not a byte"),
        ("x = [{} {} 0x1z]", "`0x1z` has an `x`, a `z` or a `?` in the place of a digit"),
    ] {
        let error = read(&text.replace("{}", row)).unwrap_err();
        assert!(error.ends_with(cause), "{error}");
    }
}

#[test]
fn an_argument_that_is_cut_off_or_has_no_bytes_is_refused() {
    for text in ["1122...", "11 22 ... 33", "11\n…\n22", "[0x11, ...]", "[]", "''", "--"] {
        assert!(bytes(text).is_err(), "{text}");
    }
    assert_eq!(bytes("0000: 11 01 02 03  ....").unwrap(), [0x11, 1, 2, 3]);
}
