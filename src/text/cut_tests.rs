//! Where one frame ends and the next starts.

use super::tests::{frame, is_given_at_once, read, spell};
use super::*;
use crate::frame::guess::Guesser;
use crate::header::{IpProtocol, Ipv4};

#[test]
fn a_damaged_packet_is_no_trailer_of_the_one_before() {
    let (frame, mut damaged) = (frame(), frame());
    damaged[12] ^= 1;
    let lines = |frame: &[u8]| spell(frame, "", "\n");
    let records = read(&[lines(&frame), lines(&damaged), lines(&frame)].concat());
    assert_eq!(records, Ok(vec![frame.clone(), damaged, frame]));
}

#[test]
fn a_long_run_of_tables_is_cut_only_between_tables() {
    let text =
        "80000011 0102030405060708090a0b0c0d0e0f1011 0000000000000000000000\n".repeat(12_000);
    for layout in [crate::nic::mlx5::WqeInlineSeg::LAYOUT, crate::nic::mlx5::Av::LAYOUT] {
        let size = if layout.size() == 4 { 32 } else { layout.size() };
        let (mut reader, mut lens) =
            (Reader::new(text.as_bytes(), Options::default().table(layout)).unwrap(), Vec::new());
        while let Some(record) = reader.next_record().unwrap() {
            lens.push(record.bytes.len());
        }
        assert!(lens.len() > 2 && lens.iter().all(|len| len % size == 0), "{lens:?}");
        assert_eq!(lens.iter().sum::<usize>(), 32 * 12_000);
    }
}

#[test]
fn what_follows_a_packet_is_its_trailer_only_if_it_could_hide_no_other() {
    let frame = frame();
    let lens = |after: &[u8], between: &str| {
        let text = format!("{}{between}{}\n", spell(&frame, "", ""), spell(after, "", ""));
        Vec::from_iter(
            read(&text).unwrap().iter().map(|record| record.len() - record.len().min(frame.len())),
        )
    };
    assert_eq!([lens(&[9; 57], ""), lens(&[9; 58], "")], [vec![57], vec![0, 0]]);
    let after_zeros = |len| [vec![0; 60], vec![9; len]].concat();
    assert_eq!([lens(&after_zeros(20), ""), lens(&after_zeros(21), "")], [vec![80], vec![0, 15]]);

    let fcs = crc32fast::hash(&frame).to_le_bytes();
    let one = [&frame[..], &fcs, &[0; 2]].concat();
    let words: String = one.repeat(2).chunks(2).map(|word| spell(word, "", "") + "\n").collect();
    assert_eq!(read(&words), Ok(vec![one; 2]));
}

#[test]
fn a_frame_is_given_as_soon_as_its_short_last_row_has_come() {
    let is_given = |bytes: &[u8], width| {
        is_given_at_once(&String::from_iter(
            bytes.chunks(width).map(|row| spell(row, "", " ") + "\n"),
        ))
    };
    let (frame, mut damaged) = (frame(), frame());
    damaged[60] ^= 1;
    let with_fcs = |fcs: u32| [&frame[..], &fcs.to_le_bytes()].concat();
    assert!(
        is_given(&frame, 16)
            && is_given(&damaged, 16)
            && is_given(&with_fcs(crc32fast::hash(&frame)), 16)
    );
    assert!(!is_given(&frame, 22), "a full row may be followed by padding");
    assert!(!is_given(&with_fcs(0x0101_0101), 16), "those bytes may start another frame");
}

#[test]
fn other_traffic_ends_at_its_own_length_or_line() {
    let (frame, mut udp) = (frame(), frame());
    udp[36] ^= 1;
    let unknown = [&udp[..12], &[0x12, 0x34], &udp[14..]].concat();
    let arp = [&udp[..12], &[8, 6], &[1; 28][..]].concat();
    for frames in [[&udp, &udp, &frame], [&unknown, &unknown, &frame], [&arp, &unknown, &arp]] {
        let text: String = frames.iter().map(|it| spell(it, "", "") + "\n").collect();
        assert_eq!(read(&text), Ok(frames.map(Clone::clone).into()));
    }
}

#[test]
fn padding_starts_no_frame_with_the_line_after_it() {
    // After a zero, these addresses are an LRH and the start of a BTH.
    let mut second = frame();
    second[..12].copy_from_slice(&[2, 0, 1, 0, 8, 0, 1, 4, 0, 0xff, 0xff, 0]);
    let native = [&[0], &second[..]].concat();
    let guesser = Guesser { dialect: Options::default().dialect.into(), given: None };
    assert!(guesser.is_sure_start(&native, false));

    let padded = [frame(), vec![0; 96 - frame().len()]].concat();
    let words = [&padded[..], &second[..]].concat();
    let text: String = words.chunks(32).map(|word| spell(word, "", "") + "\n").collect();
    assert_eq!(read(&text), Ok(vec![padded, second]));
}

#[test]
fn zeros_before_a_frame_are_padding_only_if_it_has_the_addresses_of_the_one_before() {
    let first = frame();
    let mut other = frame();
    other[5] = 9;
    for zeros in [vec![0; 4], vec![0; 8]] {
        let text = |second: &[u8]| spell(&[&first, &zeros, second].concat(), "", " ");
        assert_eq!(read(&text(&first)), Ok(vec![[&first[..], &zeros].concat(), first.clone()]));
        // It may be a frame whose tags are damaged, and whose address starts with zeros.
        assert_eq!(read(&text(&other)), Ok(vec![first.clone(), [&zeros[..], &other].concat()]));
    }
}

#[test]
fn other_traffic_holds_a_frame_only_if_its_length_ends_with_a_line() {
    let frame = frame();
    // An IP header of another protocol, and then a frame at the start of a row.
    let header = Ipv4 { protocol: IpProtocol(253), total_length: 100, ..Ipv4::default() };
    let mut outer = [&frame[..14], &[1; 34], &frame].concat();
    header.pack(&mut outer[14..]).unwrap();
    let rows =
        |bytes: &[u8]| String::from_iter(bytes.chunks(16).map(|it| spell(it, "", " ") + "\n"));
    assert_eq!(read(&(rows(&outer) + &rows(&frame))), Ok(vec![outer.clone(), frame.clone()]));
    let full_rows = [&outer[..], &frame].concat();
    let text = String::from_iter(full_rows.chunks(6).map(|it| spell(it, "", " ") + "\n"));
    assert_eq!(read(&text), Ok(vec![outer.clone(), frame.clone()]));
    let text = rows(&outer[..44]) + &rows(&frame).repeat(2);
    assert_eq!(read(&text), Ok(vec![outer[..44].into(), frame.clone(), frame]));
}
