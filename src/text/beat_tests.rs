//! The beats of a bus, by name, in columns and under a heading.

use super::tests::{frame, read, read_table, spell};
use super::*;

fn beats(frame: &[u8], lanes: usize) -> String {
    let mut text = Vec::new();
    write_beats(&mut text, frame, lanes.try_into().unwrap()).unwrap();
    String::from_utf8(text).unwrap()
}

#[test]
fn tkeep_and_tlast_decide_the_bytes_of_beats() {
    for lanes in [4, 8, 64] {
        let named = beats(&frame(), lanes);
        let columns = named.replace("tdata=", "").replace("tkeep=", "").replace("tlast=", "");
        let stalled = named.replace('\n', " tvalid=1\ntdata=x tkeep=x tlast=x tvalid=0\n");
        for text in [&named, &columns, &stalled] {
            assert_eq!(read(&text.repeat(2)), Ok(vec![frame(); 2]), "{text}");
        }
        let two_buses = named.lines().map(|line| format!("[5] rx {line}\n[5] tx {line}\n"));
        assert_eq!(read(&two_buses.collect::<String>()), Ok(vec![frame(); 2]));
    }
    assert_eq!(read("tdata=xxxx0201 tkeep=3 tlast=1"), Ok(vec![vec![1, 2]]));
    assert_eq!(read("tdata=04030201 tkeep=0101 tlast=1"), Ok(vec![vec![1, 3]]));
    for (text, cause) in [
        ("tdata=xxxx0201 tkeep=7 tlast=1", "in the place of a digit"),
        ("tdata=04030201 tkeep=f tlast=0", "no tlast ends"),
        ("tdata=04030201 tkeep=0 tlast=1", "keeps no byte"),
    ] {
        assert!(read(text).is_err_and(|error| error.contains(cause)), "{text}");
    }
}

#[test]
fn the_last_row_of_a_dump_is_no_beat() {
    for (last, expected) in [("30  0", "4142434430"), ("31  1", "4142434431")] {
        let text = format!("0000  41 42 43 44  ABCD\n0004  {last}");
        assert_eq!(read_table(&text, false).as_deref(), Ok(expected));
    }
}

/// The beats of `frame` on a bus of 8 bytes, as its data, keep and last.
fn beat_cells(frame: &[u8]) -> Vec<[String; 3]> {
    let beats = frame.chunks(8).enumerate().map(|(index, lanes)| {
        let data = spell(&Vec::from_iter(lanes.iter().rev().copied()), "", "");
        let keep = format!("{:02x}", (1 << lanes.len()) - 1);
        [format!("{data:0>16}"), keep, u8::from(8 * (index + 1) >= frame.len()).to_string()]
    });
    beats.collect()
}

fn beats_as(heading: &str, row: &str) -> String {
    let rows = beat_cells(&frame()).into_iter().map(|[data, keep, last]| {
        let word = if last == "1" { "TRUE" } else { "FALSE" };
        row.replace("<d>", &data).replace("<k>", &keep).replace("<l>", &last).replace("<L>", word)
    });
    String::from_iter([heading.into()].into_iter().chain(rows).map(|line: String| line + "\r\n"))
}

#[test]
fn a_heading_says_which_column_is_which_signal() {
    for (heading, row) in [
        ("tdata,tkeep,tlast", "<d>,<k>,<l>"),
        ("tlast;tdata;tkeep", "<L>;<d>;<k>"),
        ("tdata,tkeep,tlast,", "<d>,<k>,<l>,"),
        ("tdata,tkeep,tlast", "<d>,<k>,<l>.0,,\n,,"),
        (r#""tdata","tkeep","tlast""#, r#""<d>","<k>","<l>""#),
        ("time  TKEEP TLAST  TDATA", " 1200 <k> <l> <d>"),
        ("tdata\ttkeep\ttlast\tnote\ttime", "<d>\t<k>\t<l>\t\t12345678"),
        ("tdata,tkeep,tlast", "<d>,<k>,<l> # next"),
        ("tlast,keep,tdata", "<l>,<k>,<d>"),
        ("crc_valid,rx_tvalid,rx_tdata,rx_tkeep,rx_tlast,tx_tvalid", "0,1,<d>,<k>,<l>,0"),
        ("valid,last,keep,data", "1,<l>,<k>,<d>"),
        ("tdata,tstrb,tlast", "<d>,<k>,<l>"),
        ("ns,tlast,tkeep,tdata", "1798684651089642000,<l>,<k>,<d>"),
        ("note,tdata,tkeep,tlast", r#""a, b",<d>,<k>,<l>"#),
        (
            "Sample in Buffer,rx_tvalid,rx_tlast,top/rx_tdata[63:0],rx_tkeep [7:0]\nRadix,HEX,HEX,HEX,HEX",
            "7,1,<l>,<d>,<k>\n8,0,1,xxxxxxxxxxxxxxxx,00",
        ),
    ] {
        assert_eq!(read(&beats_as(heading, row)), Ok(vec![frame()]), "{heading}");
    }
}

#[test]
fn a_cell_that_a_spreadsheet_has_spoilt_is_refused() {
    let whole = beats_as("tdata,tkeep,tlast", "<d>,<k>,<l>");
    let [data, ..] = &beat_cells(&frame())[2];
    for (row, word) in [("1.14E+15,ff,0", "1.14E+15"), ("0123456789abcdef,ff,N/A", "N/A")] {
        let error = read(&whole.replace(&format!("{data},ff,0"), row)).unwrap_err();
        assert!(error.starts_with("line 4:") && error.contains(word), "{error}");
    }
}

#[test]
fn a_sentence_or_a_heading_of_two_buses_names_no_columns() {
    let rows = String::from_iter(frame().chunks(4).map(|row| spell(row, "", " ") + "\n"));
    assert_eq!(read(&format!("tdata ends with tlast\n{rows}")), Ok(vec![frame()]));
    for (heading, row) in [
        ("a_tdata,a_tkeep,a_tlast,b_tdata,b_tkeep,b_tlast", "<d>,<k>,<l>,<d>,<k>,<l>"),
        ("a_tdata,a_tkeep,a_tlast,b_tdata,b_tkeep,b_tlast", "<d>,<k>,<l>,,,"),
        ("a_tdata,a_tkeep,a_tlast,b_tdata,b_tkeep,b_tlast", "xxxx,x,x,<d>,<k>,<l>"),
        ("tdata0,tkeep0,tlast0,tdata_1,tkeep_1,tlast_1", "<d>,<k>,<l>,<d>,<k>,<l>"),
        ("a_tdata,a_tkeep,a_tlast,b_tdata", "<d>,<k>,<l>,<d>"),
    ] {
        let error = read(&beats_as(heading, row)).unwrap_err();
        assert!(
            error.starts_with("line 2: the heading has the columns of several buses"),
            "{error}"
        );
    }
    let ports = "ports: rx_tdata, rx_tlast, tx_tdata, tx_tlast";
    assert_eq!(read(&format!("{ports}\n{rows}")), Ok(vec![frame()]));
}

#[test]
fn a_heading_hides_no_other_column_and_takes_no_prose() {
    let hex = spell(&frame(), "", "");
    let error =
        read(&beats_as("tdata,tkeep,tlast,note", &format!("<d>,<k>,<l>,{hex}"))).unwrap_err();
    assert!(error.ends_with("could be data too: remove its column"), "{error}");
    let beats = beats_as("tvalid tdata tkeep tlast", "1 <d> <k> <l>");
    assert_eq!(read(&format!("{beats}0 rx {hex} 1\n")), Ok(vec![frame(); 2]));
    assert_eq!(read(&format!("{beats}no errors found: 0\n")), Ok(vec![frame()]));
    assert_eq!(read(&format!("checking tdata and tlast\npkt 12 of 1\n{hex}")), Ok(vec![frame()]));
}
