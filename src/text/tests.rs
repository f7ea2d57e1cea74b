use super::lines::PIECE;
use super::*;
use crate::header::{Framing, Opcode};
use crate::packet::{Builder, Envelope};

fn frame() -> Vec<u8> {
    let bth = Bth::new(Opcode::RC_SEND_ONLY, 0x11, 7);
    Builder::new(&Envelope::new(Framing::RoceV2Ipv4), bth).unwrap().to_vec(b"hello").unwrap()
}

fn spell(bytes: &[u8], before: &str, after: &str) -> String {
    bytes.iter().map(|byte| format!("{before}{byte:02x}{after}")).collect()
}

fn read(text: &str) -> Result<Vec<Vec<u8>>, String> {
    let mut reader = Reader::new(text.as_bytes(), Options::default()).unwrap();
    let mut records = Vec::new();
    while let Some(record) = reader.next_record().map_err(|error| error.to_string())? {
        records.push(record.bytes.to_vec());
    }
    Ok(records)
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
fn a_star_at_the_end_of_a_text_column_folds_nothing() {
    let text = "[1.0] 0000: 30 31 32 33 34 35 36 37  01234567\n[1.1] 0008: 2e 2a  .*\n";
    assert_eq!(read(text), Ok(vec![b"01234567.*".to_vec()]));
}

#[test]
fn a_damaged_packet_is_no_trailer_of_the_one_before() {
    let (frame, mut damaged) = (frame(), frame());
    damaged[12] ^= 1;
    let lines = |frame: &[u8]| spell(frame, "", "\n");
    let records = read(&[lines(&frame), lines(&damaged), lines(&frame)].concat());
    assert_eq!(records, Ok(vec![frame.clone(), damaged, frame]));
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
        format!("{hex}#012{hex}"),
        format!("rx {}", decimal.join(",")),
        format!("rx {}", dotted.join(".")),
    ] {
        assert!(read(&format!("{hex}\n{line}\n")).unwrap_err().starts_with("line 2: "), "{line}");
    }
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
fn a_transcript_can_start_with_a_line_that_has_no_mark() {
    let text = format!("Reading /opt/sim_2.1/pref.tcl\n# run\n# rx {}\n", spell(&frame(), "", ""));
    assert_eq!(read(&text), Ok(vec![frame()]));
}
