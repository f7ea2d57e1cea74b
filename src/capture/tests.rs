//! The corners of the formats. The files are put together here from the formats' definitions.

use std::time::Duration;

use super::*;
use crate::header::{Bth, Framing, Opcode};
use crate::packet::{Builder, Envelope};

fn packet() -> Vec<u8> {
    let bth = Bth::new(Opcode::RC_SEND_ONLY, 0x11, 7);
    Builder::new(&Envelope::new(Framing::RoceV2Ipv4), bth).unwrap().to_vec(&[1; 8]).unwrap()
}

fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// One record, of which `lost` bytes were not captured.
fn pcap(link_type: u32, frame: &[u8], lost: u32) -> Vec<u8> {
    let len = frame.len() as u32;
    [&words(&[0xa1b2_c3d4, 0x4_0002, 0, 0, 0, link_type, 5, 0, len, len + lost]), frame].concat()
}

fn block(kind: u32, parts: &[&[u8]]) -> Vec<u8> {
    let padded = |part: &&[u8]| [*part, &[0; 3][..part.len().wrapping_neg() % 4]].concat();
    let body: Vec<u8> = parts.iter().flat_map(padded).collect();
    let len = body.len() as u32 + 12;
    [words(&[kind, len]), body, words(&[len])].concat()
}

fn pcapng(snap_len: u32, interface_options: &[u8], blocks: &[u8]) -> Vec<u8> {
    let section = block(0x0a0d_0d0a, &[&words(&[0x1a2b_3c4d, 1, u32::MAX, u32::MAX])]);
    [&section, &block(1, &[&words(&[1, snap_len]), interface_options]), blocks].concat()
}

fn enhanced(frame: &[u8], lost: u32, options: &[u8]) -> Vec<u8> {
    let len = frame.len() as u32;
    block(6, &[&words(&[0, 0, 0, len, len + lost]), frame, options])
}

type Seen = (Result<Link, Unsupported>, Option<Duration>, Vec<u8>);

fn read(file: &[u8]) -> Result<Vec<Seen>, String> {
    let (mut reader, mut all) = (Reader::new(file, Options::default()).unwrap(), Vec::new());
    while let Some(frame) = reader.next_frame().map_err(|error| error.to_string())? {
        all.push((frame.link, frame.time, frame.bytes.to_vec()));
    }
    Ok(all)
}

fn with_first_byte_changed(file: &[u8]) -> Vec<u8> {
    let (reader, mut out) = (Reader::new(file, Options::default()).unwrap(), Vec::new());
    let change = |_: Frame<'_>, bytes: &mut [u8]| {
        bytes[0] ^= 4;
        Ok::<_, Error>(())
    };
    reader.rewrite(&mut out, change).map(|()| out).unwrap()
}

#[test]
fn a_record_can_be_larger_than_the_buffer() {
    let frame = vec![7; 700_000];
    assert!(read(&pcap(1, &frame, 0)).unwrap()[0].2 == frame);
}

#[test]
fn an_error_gives_the_byte_and_the_frame_that_it_follows() {
    let whole = pcap(1, &packet(), 0);
    let cut = [&whole, &whole[24..], &whole[24..50]].concat();
    assert!(read(&cut).unwrap_err().ends_with("26 bytes into the one at byte 188, after frame 2"));
}

#[test]
fn an_erf_record_has_its_own_type_and_time() {
    let erf = |stamp: u64, kind, pad: &[u8]| {
        let header = [&stamp.to_le_bytes()[..], &[kind, 4, 0, 0, 0, 0, 0, 66]].concat();
        read(&pcap(197, &[&header, pad, &packet()].concat(), 0)).unwrap().remove(0)
    };
    let time = |millis| Some(Duration::from_millis(millis));
    assert_eq!(erf(9 << 32 | 1 << 31, 2, &[0; 2]), (Ok(Link::Ethernet), time(9500), packet()));
    assert_eq!(erf(0, 1, &[]), (Err(Unsupported::ErfType(1)), time(5000), packet()));

    let mut writer = Writer::new(Vec::new(), Link::InfiniBand).unwrap();
    writer.write(&[0; 26], Duration::from_millis(9500)).unwrap();
    assert_eq!(writer.into_inner()[40..48], [0, 0, 0, 0x80, 9, 0, 0, 0]);
}

#[test]
fn a_simple_packet_ends_at_the_least_of_its_three_lengths() {
    for (snap_len, original, len) in [(0, 6, 6), (5, 6, 5), (0, 100, 8)] {
        let file =
            pcapng(snap_len, &[], &block(3, &[&words(&[original]), &[1, 2, 3, 4, 5, 6, 7, 8]]));
        assert_eq!(read(&file).unwrap()[0].2, Vec::from_iter(1..=len));
    }
}

#[test]
fn a_block_has_at_least_its_type_and_two_lengths() {
    assert_eq!(read(&pcapng(0, &[], &words(&[0x7777, 12, 12]))), Ok(Vec::new()));
    assert!(read(&pcapng(0, &[], &words(&[0x7777, 8, 8]))).unwrap_err().contains("corrupt"));
}

#[test]
fn options_stop_at_their_end_mark_or_at_the_end_of_the_block() {
    let seconds = words(&[1 << 16 | 9, 0]);
    let time = |options: &[u8]| {
        read(&pcapng(0, options, &block(6, &[&words(&[0, 0, 3, 0, 0])]))).unwrap()[0].1.unwrap()
    };
    assert_eq!(time(&seconds), Duration::from_secs(3));
    assert_eq!(time(&[words(&[0]), seconds].concat()), Duration::from_micros(3));
    assert_eq!(time(&words(&[99 << 16 | 9])), Duration::from_micros(3));
}

#[test]
fn a_wrong_fcs_is_made_right_only_where_the_capture_says_that_there_is_one() {
    let frame = [packet(), vec![9; 4]].concat();
    let is_repaired = |file: Vec<u8>| {
        let new = read(&with_first_byte_changed(&file)).unwrap().remove(0).2;
        assert_eq!(new[1..packet().len()], packet()[1..]);
        new.ends_with(&crc32fast::hash(&new[..new.len() - 4]).to_le_bytes())
    };
    assert!(is_repaired(pcap(0x2400_0001, &frame, 0)));
    assert!(!is_repaired(pcap(0x2400_0001, &frame, 1)), "the end was not captured");
    assert!(!is_repaired(pcap(0x2400_0001, &packet(), 0)), "that would overwrite the ICRC");
    assert!(
        !is_repaired(pcap(0x0400_0001, &frame, 0)) && !is_repaired(pcap(0x2000_0001, &frame, 0))
    );
    let fcs_option = words(&[1 << 16 | 13, 4]);
    assert!(is_repaired(pcapng(0, &fcs_option, &enhanced(&frame, 0, &[]))));
    assert!(!is_repaired(pcapng(0, &fcs_option, &enhanced(&frame, 1, &[]))));
    assert!(!is_repaired(pcapng(0, &[], &enhanced(&frame, 0, &[]))));

    let (file, mut copy) = (pcap(0x2400_0001, &frame, 0), Vec::new());
    let reader = Reader::new(&file[..], Options::default()).unwrap();
    reader.rewrite(&mut copy, |_, _| Ok::<_, Error>(())).unwrap();
    assert_eq!(copy, file, "a frame that does not change keeps its wrong FCS");
}

#[test]
fn a_packet_hash_keeps_its_byte_order_or_becomes_a_comment() {
    let (old, mut new) = (packet(), packet());
    new[0] ^= 4;
    let file = |frame: &[u8], code: u32, value: &[u8]| {
        let option = [&words(&[(value.len() as u32) << 16 | code]), value].concat();
        pcapng(0, &[], &enhanced(frame, 0, &option))
    };
    for order in [u32::to_le_bytes, u32::to_be_bytes] {
        let hashed = |frame| file(frame, 3, &[&[2][..], &order(crc32fast::hash(frame))].concat());
        assert_eq!(with_first_byte_changed(&hashed(&old)), hashed(&new));
    }
    for unusable in [&[2, 1, 1][..], &[9]] {
        let blank = file(&new, 1, &vec![b' '; unusable.len()]);
        assert_eq!(with_first_byte_changed(&file(&old, 3, unusable)), blank);
    }
}

#[test]
fn the_records_of_a_table_are_no_frames() {
    let golden = b"# ibpack golden 1\n# table: deth\n00 00 00 01 00 00 00 02\n";
    assert_eq!(read(golden).unwrap()[0].0, Err(Unsupported::Table));
}

#[test]
fn rewriting_a_golden_file_changes_only_the_lines_that_were_read() {
    let file =
        |first| format!("# ibpack golden 1\n# table: own\n\n# 11 22 33 44\n{first} 22 33 44\n");
    assert_eq!(with_first_byte_changed(file("11").as_bytes()), file("15").as_bytes());
}

#[test]
fn a_capture_that_arrives_a_byte_at_a_time_reads_the_same() {
    struct Trickle<'a>(&'a [u8]);
    impl std::io::Read for Trickle<'_> {
        fn read(&mut self, buf: &mut [u8]) -> std::io::Result<usize> {
            self.0.take(1).read(buf).inspect(|&read| self.0 = &self.0[read..])
        }
    }
    let frame = packet();
    for file in [pcap(1, &frame, 0), pcapng(0, &[], &enhanced(&frame, 0, &[]))] {
        let mut reader = Reader::new(Trickle(&file), Options::default()).unwrap();
        assert_eq!(reader.next_frame().unwrap().unwrap().bytes, frame);
        assert!(reader.next_frame().unwrap().is_none());
    }
}

#[test]
fn a_number_that_is_cut_off_asks_for_just_the_bytes_up_to_its_end() {
    use crate::pcap::parse::{Endian, Stop};
    assert!(matches!(Endian::Big.u16(&[1, 2, 3, 4], 3), Err(Stop::Needs(5))));
    assert!(matches!(Endian::Big.u16(&[1, 2, 3, 4], 2), Ok(0x304)));
}

#[test]
fn a_cut_capture_and_a_huge_record_have_their_own_kinds_of_error() {
    let kind = |file: &[u8]| {
        Reader::new(file, Options::default()).unwrap().next_frame().unwrap_err().kind()
    };
    let mut file = pcap(1, &packet(), 0);
    assert_eq!(kind(&file[..file.len() - 1]), crate::frame::ErrorKind::Incomplete);
    file[32..36].fill(0xff);
    assert_eq!(kind(&file), crate::frame::ErrorKind::TooLong);
}

#[test]
fn a_golden_record_with_a_row_in_another_spelling_is_not_rewritten() {
    let file = b"# ibpack golden 1\n# table: own\n\n11 22\n33, 44\n\n33 44\n";
    let (reader, mut out) = (Reader::new(&file[..], Options::default()).unwrap(), Vec::new());
    let error = reader.rewrite(&mut out, |_, _| Ok::<_, Error>(())).unwrap_err();
    assert!(error.to_string().contains("line 5: a golden file holds only pairs"), "{error}");
    assert!(out.is_empty());
}

#[test]
fn a_golden_record_keeps_a_comment_of_several_lines() {
    let file = |first| {
        format!("# ibpack golden 1\n# table: own\n\n{first} 22 /* the\n33\nrest */\n33 44\n")
    };
    assert_eq!(with_first_byte_changed(file("11").as_bytes()), file("15").as_bytes());
}
