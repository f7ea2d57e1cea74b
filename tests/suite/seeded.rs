//! Property tests with a fixed seed. Most of the properties are shared with the fuzz targets.

use std::collections::HashSet;

use arbitrary::{Arbitrary, Unstructured};
use ibpack::header::{Bth, Framing, Opcode};
use ibpack::interop::arbitrary::{Fault, Frame, Generator, mutate};
use ibpack::packet::{Link, Packet, Verdict};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, RngSeed, TestRunner};

use crate::oracle::model;
use crate::properties::{
    captures, conversations, descriptors, dialects, differential, logs, lso, mads, packets,
    schemas, sending, tables, text, transport, tunnels,
};

fn for_any_bytes(cases: u32, max_len: usize, property: impl FnMut(&[u8])) {
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(4791),
        // Without optimisation, the default takes longer than most of the properties do.
        rng_algorithm: RngAlgorithm::XorShift,
        failure_persistence: None,
        ..Config::default()
    };
    let property = std::cell::RefCell::new(property);
    let result = TestRunner::new(config).run(&vec(any::<u8>(), 0..max_len), |bytes| {
        property.borrow_mut()(&bytes);
        Ok(())
    });
    result.unwrap();
}

fn for_any_packet(cases: u32, property: impl Fn(Link, &[u8])) {
    for_any_bytes(cases, 200, |input| {
        let frame = Generator::new().max_payload(24).frame(&mut Unstructured::new(input)).unwrap();
        property(frame.link, &frame.bytes);
    });
}

macro_rules! shared {
    ($($name:ident: $cases:literal, $max_len:literal, $property:expr;)*) => {$(
        #[test]
        fn $name() {
            for_any_bytes($cases, $max_len, $property);
        }
    )*};
}

shared! {
    any_bytes_survive_every_table: 16, 300, |bytes| tables::ROUND_TRIPS.iter().for_each(|table| table(bytes));
    run_time_layouts_agree_with_the_model: 500, 300, tables::run_time_layout;
    any_bytes_parse_or_are_refused: 500, 200, packets::raw_bytes;
    what_is_built_verifies_and_parses_back: 500, 900, packets::build_parse_build;
    conditional_dialects_round_trip: 600, 1200, dialects::round_trip;
    every_way_of_sending_agrees: 200, 1500, sending::all;
    ud_headers_round_trip: 500, 300, packets::ud_header;
    the_oracles_agree: 200, 64, differential::all_agree;
    lso_segments_have_right_checksums_and_reassemble: 200, 400, lso::segments_reassemble;
    any_text_is_read_or_refused_by_its_line: 300, 200, text::any_text;
    any_bytes_read_back_from_a_dump: 1000, 100, text::bytes_read_back;
    text_with_a_corrupt_packet_is_never_all_good: 3000, 600, text::corruption_shows;
    no_spelling_hides_a_bad_packet: 10_000, 500, text::no_spelling_hides_a_bad_packet;
    captures_read_back: 50, 200, captures::all;
    no_noise_disturbs_a_log: 100, 200, logs::all;
    a_packet_is_found_in_any_tunnels: 3000, 300, tunnels::all;
    a_c_header_reads_back: 200, 60, schemas::all;
    flows_reports_what_the_generator_planted: 1500, 600, conversations::all;
    our_ends_break_no_rule_whatever_they_are_given: 3000, 500, transport::all;
    any_wqe_is_walked: 1000, 300, descriptors::wqe_walk;
    any_mad_survives: 1500, 400, mads::any_mad;
}

#[test]
fn every_way_of_sending_agrees_for_every_opcode_on_every_framing() {
    let mut pairs = Framing::ALL
        .iter()
        .flat_map(|&framing| Opcode::defined().map(move |op| (framing, op)))
        .cycle();
    for_any_bytes(3 * 5 * 86, 1200, |input| {
        let (framing, opcode) = pairs.next().unwrap();
        let (choices, rest) = input.split_at(input.len() / 4);
        let frame = Generator::new()
            .framings(&[framing])
            .opcodes(&[opcode])
            .max_payload(700)
            .frame(&mut Unstructured::new(rest));
        sending::of_frame(&frame.unwrap(), choices);
    });
}

#[test]
fn every_prefix_is_handled_and_none_is_good() {
    for_any_packet(40, |link, frame| {
        for len in 0..frame.len() {
            // This is slow, and the frames' lengths differ, so each takes other prefixes.
            if (frame.len() / 4 + len).is_multiple_of(5) {
                packets::raw_bytes(&frame[..len]);
            }
            let verdict =
                Packet::parse(link, &frame[..len]).map(|packet| packet.verify().verdict());
            assert!(verdict.map_or_else(
                |error| error.kind() == ibpack::ErrorKind::ShortBuffer,
                |verdict| verdict == Verdict::Cut
            ));
        }
    });
}

#[test]
fn a_flipped_bit_spoils_the_packet_unless_the_icrc_masks_it() {
    for_any_packet(60, |link, frame| {
        let framing = Packet::parse(link, frame).unwrap().framing().unwrap();
        let (start, vcrc) =
            if framing.is_native() { (0, 2) } else { (model::after_tags(frame), 0) };
        let mask = model::icrc_mask(framing, &frame[start..]);
        for (at, bit) in
            (0..frame.len() - start - vcrc).flat_map(|at| (0..8).map(move |bit| (at, 1 << bit)))
        {
            let mut flipped = frame.to_vec();
            flipped[start + at] ^= bit;
            let report = Packet::parse(link, &flipped).map(|packet| packet.verify());
            let is_masked = mask.iter().any(|&(byte, bits)| byte == at && bits & bit != 0);
            let is_lnh_or_length =
                framing.is_native() && matches!((at, bit), (1, 1 | 2) | (4, 1 | 2 | 4) | (5, _));
            if !is_masked {
                assert!(
                    !report.is_ok_and(
                        |report| report.is_good() || report.icrc_is_right() == Some(true)
                    )
                );
            } else if !is_lnh_or_length {
                assert_eq!(report.unwrap().icrc_is_right(), Some(true));
            }
        }
    });
}

#[test]
fn generated_packets_all_verify_and_reach_every_opcode_on_every_framing() {
    let mut seen = HashSet::new();
    for_any_bytes(10_000, 160, |input| {
        let frame = Frame::arbitrary(&mut Unstructured::new(input)).unwrap();
        let packet = Packet::parse(frame.link, &frame.bytes).unwrap();
        assert!(packet.verify().is_good());
        seen.insert((packet.framing(), packet.header::<Bth>().unwrap().opcode));
    });
    assert_eq!(seen.len(), 5 * 86);
}

#[test]
fn a_generator_keeps_to_its_lists() {
    let generator = Generator::new()
        .framings(&[Framing::RoceV1])
        .opcodes(&[Opcode::UC_SEND_LAST])
        .max_payload(9)
        .adjust(|packet| packet.set(Bth::dest_qp, 0x11));
    for_any_bytes(50, 200, |input| {
        let frame = generator.frame(&mut Unstructured::new(input)).unwrap();
        let packet = Packet::parse(frame.link, &frame.bytes).unwrap();
        assert_eq!(
            (packet.framing(), packet.header::<Bth>().unwrap().opcode),
            (Some(Framing::RoceV1), Opcode::UC_SEND_LAST)
        );
        assert!(packet.payload().len() <= 9);
        let faulty = generator.frame_with(Fault::BadIcrc, &mut Unstructured::new(input)).unwrap();
        let packet = Packet::parse(faulty.link, &faulty.bytes).unwrap();
        assert_eq!(
            (packet.header::<Bth>().unwrap().dest_qp, packet.verify().icrc_is_right()),
            (0x11, Some(false))
        );
        assert!(Generator::new().frame_with(Fault::BadVcrc, &mut Unstructured::new(input)).is_ok());
    });
    assert!(generator.opcodes(&[]).frame(&mut Unstructured::new(&[1])).is_err());
}

#[test]
fn the_mutator_leaves_right_lengths_and_crcs() {
    for link in [Link::Ethernet, Link::InfiniBand, Link::Ip, Link::Bth] {
        let (mut data, mut size) = ([0; 400], 0);
        for_any_bytes(500, 4, |edit| {
            size = mutate(link, &mut data, size, 400, |data, size, _| match *edit {
                [at, byte] => {
                    data[usize::from(at)] = byte;
                    size
                }
                [len] => usize::from(len),
                _ => size + 5,
            });
            let packet = Packet::parse(link, &data[..size]).unwrap();
            assert_eq!(packet.wire_len(), Some(size));
            let is_repairable = |name: &str| {
                name.contains("crc")
                    || name.contains("checksum")
                    || name == "length_mismatch"
                    || name == "pad"
            };
            assert!(
                !packet.verify().problems().any(|problem| is_repairable(problem.kind.name())),
                "{}",
                packet.verify()
            );
        });
    }
}

#[test]
fn every_fault_is_reached_through_an_adjusting_closure() {
    let (va, mut faults) = (0x1000, HashSet::new());
    let adjust = |packet: ibpack::packet::Builder| packet.set(ibpack::header::Reth::va, va);
    let generator = Generator::new().opcodes(&[Opcode::RC_RDMA_WRITE_ONLY]).adjust_with(&adjust);
    for_any_bytes(200, 100, |input| {
        faults.insert(generator.faulty_frame(&mut Unstructured::new(input)).unwrap().fault);
    });
    assert_eq!(faults.len(), 6);
}

#[test]
fn the_mad_property_reaches_every_table() {
    let inputs = (0..1024_u16).map(|choice| {
        let mut bytes = vec![0x80; 256];
        (bytes[0], bytes[2], bytes[3]) = (choice as u8, choice as u8, (choice >> 8) as u8);
        bytes
    });
    let reached = std::collections::BTreeSet::from_iter(
        inputs.flat_map(|bytes| mads::tables_reached(&bytes)),
    );
    let listed = crate::support::tsv(crate::support::testdata("mad-fields.tsv"));
    let missed = Vec::from_iter(
        listed.iter().map(|row| &row["layout"][..]).filter(|it| !reached.contains(it)),
    );
    assert!(missed.is_empty(), "{missed:?}");
}

#[test]
fn a_late_read_that_is_resumed_counts_once() {
    conversations::all(&crate::support::unhex(
        "00005e0093939393939393939393939393939393939393939393939393939393939393
         93939313933448070910a900f9fd0000000001800360c20013bbbbbbbb334d6581959b
         001c1b346ed5d1bfe585552fac954affffffffffffff03a37e0ab2edf0ac9552208c",
    ));
}

#[test]
fn a_request_that_the_network_repeats_ignores_no_rnr_wait() {
    conversations::all(&crate::support::unhex(
        "00000400ffffff1fffff00ac1fbd661180ffffff05d320c9195200003000b900400000000008cebaffffc7ffff0202",
    ));
}

#[test]
fn a_stray_packet_on_a_psn_that_is_resent_is_one_violation() {
    conversations::all(&crate::support::unhex(
        "45adada1edada1a1adad041b1b1b1b1b1b1b1b1b1b1b1b1b1b9a4f68866600ffffa13a",
    ));
}

#[test]
fn a_read_that_comes_before_the_first_and_is_resumed_counts_once() {
    conversations::all(&crate::support::unhex(
        "2f6000d9d9d9d9d9d9d9d9d9d9d9d9d9d9d9d9d9d9d9d9d9d9d9d9d9d9d9d9d9d9d9d9d9d9d9d9d9d9d9d9d9d9d9d9d9
         d9d9d9d9d9d9d9d9d9d9d94211002441000020000000200000000000000008feffffff010d000008000000feffffff01",
    ));
}

#[test]
fn a_cut_just_after_bytes_that_are_a_right_icrc_is_still_only_a_cut() {
    packets::build_parse_build(&crate::support::unhex(
        "434302800000ffdfffffffffffffffff7fff02ffc063db0082f2e3ffffffff30ffffffff00efefef
         efefefefefefefefefefefefefefefefefefefefefefefefefefefefef00df2296ff000000000000
         002c114020010d7a7a7a00ffffffffffffffffff7a7aec8108126595c8be3900f4a7ffffffff27ff
         ff18f4a702ffff100018230423ffff0000ff0466",
    ));
}
