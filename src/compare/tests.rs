use super::*;
use crate::header::Bth;
use crate::header::{Framing, Opcode};
use crate::inspect::{Diff, Ignore, Sections};
use crate::packet::{Builder, Envelope};

/// Each word is a packet: a SEND, WRITE, ACK or CNP by its first letter, its queue pair,
/// a colon and its PSN. A `+` changes its payload.
fn frames(script: &str) -> Vec<Vec<u8>> {
    let frame = |word: &str| {
        let opcode = match &word[..1] {
            "s" => Opcode::RC_SEND_ONLY,
            "w" => Opcode::RC_RDMA_WRITE_ONLY,
            "a" => Opcode::RC_ACKNOWLEDGE,
            _ => Opcode::CNP_ROCEV2,
        };
        let (qp, psn) = word[1..].trim_end_matches('+').split_once(':').unwrap();
        let bth = Bth::new(opcode, qp.parse().unwrap(), psn.parse().unwrap());
        let mut envelope = Envelope::new(Framing::RoceV2Ipv4);
        if !matches!(&word[..1], "s" | "w") {
            let ip = envelope.header_mut::<crate::header::Ipv4>().unwrap();
            std::mem::swap(&mut ip.src, &mut ip.dst);
        }
        let builder = Builder::new(&envelope, bth).unwrap();
        let len = if opcode == Opcode::CNP_ROCEV2 { 16 } else { 4 };
        let payload = vec![u8::from(word.ends_with('+')); len];
        let payload = if opcode == Opcode::RC_ACKNOWLEDGE { &[] } else { &payload[..] };
        builder.with_defaults().to_vec(payload).unwrap()
    };
    script.split_whitespace().map(frame).collect()
}

fn changes(comparison: &Comparison, expected: &str, actual: &str) -> Vec<Change> {
    comparison.diff(&frames(expected), &frames(actual)).unwrap()
}

/// The indices of the changes, such as `1>-` for a second packet that is missing.
fn pairs(comparison: &Comparison, expected: &str, actual: &str) -> String {
    let index = |index: Option<usize>| index.map_or("-".into(), |index| index.to_string());
    let pair = |it: &Change| format!("{}>{}", index(it.expected), index(it.actual));
    Vec::from_iter(changes(comparison, expected, actual).iter().map(pair)).join(" ")
}

#[test]
fn a_changed_packet_is_paired_by_its_psn_then_by_its_opcode_then_by_its_place() {
    for (expected, actual, changed) in [
        ("s2:1 s2:2 s2:3 s2:4", "s2:1 s2:3 s2:4", "1>-"),
        ("s2:1 s2:2 s2:3", "s2:9 s2:1 s2:2 s2:3 s2:8", "->0 ->4"),
        ("s2:1 s2:1+ s2:2", "s2:1+ s2:3", "0>- 2>1"),
        ("s2:1 s2:2", "s2:2+", "0>- 1>0"),
        ("s2:1 s3:1", "s3:1+", "0>- 1>0"),
        ("s2:1 w2:2", "w2:7", "0>- 1>0"),
        ("s2:1 s2:2", "w2:7", "0>0 1>-"),
    ] {
        assert_eq!(pairs(&Comparison::default(), expected, actual), changed, "{actual}");
    }
}

#[test]
fn flows_are_matched_by_their_queue_pairs_and_the_rest_by_their_order() {
    let by_flow = &Comparison::default().by_flow();
    for (expected, actual, changed) in [
        ("s2:1 s3:5 s2:2 a2:5", "a2:5 s3:5 s2:1 s2:2", ""),
        ("s2:1 s3:5", "s3:5", "0>-"),
        ("s2:1", "s3:5 s2:1", "->0"),
        ("s2:1 s3:5 s4:1", "s3:5 s7:1 s8:1 s9:1", "0>1 2>2 ->3"),
    ] {
        assert_eq!(pairs(by_flow, expected, actual), changed, "{actual}");
    }
}

#[test]
fn a_flow_counts_from_its_first_request_and_so_do_the_answers_to_it() {
    let relative = &Comparison::default().relative(["bth.psn"]);
    for (expected, actual, changed) in [
        ("s2:1 s3:1 s2:2 s3:2", "s2:16777215 s3:50 s2:0 s3:51", ""),
        ("s2:1 a3:1 c3:0 s2:2", "s2:11 a3:11 c3:0 s2:12", ""),
        ("s2:1 a3:1 s2:2 a3:2", "s2:11 a3:12 s2:12 a3:13", "1>1 3>3"),
        ("s2:1 a3:1", "s2:0 a3:16777215", "1>1"),
        ("s2:1 s2:2 a3:1 a3:2", "s2:11 s2:12 a3:12", "2>-"),
        // Each of two connections has its own answers, wherever their PSNs lie.
        ("s2:1 s4:900 s2:2 a5:900 a3:2", "s2:16777215 s4:70 s2:0 a5:70 a3:0", ""),
        // A capture that starts with an answer has requests to go by later.
        ("a3:4 s2:5 a3:5", "a3:5 s2:5 a3:6", "2>2"),
        // With no request to go by, there is only the first answer.
        ("a3:1 a3:2", "a3:7 a3:8", ""),
        ("s2:1 s2:2 s2:3 s2:4", "s2:11 s2:13 s2:14+", "1>- 3>2"),
        // An equal PSN is no reason to pair two packets here.
        ("s2:1 s2:2 s2:3", "s2:0 s2:2+", "1>- 2>1"),
    ] {
        assert_eq!(pairs(relative, expected, actual), changed, "{actual}");
    }
    let moved = &changes(relative, "s2:1 s2:2", "s2:11 s2:9")[0];
    assert!(moved.to_string().contains("bth.psn: +1 -> -2 from the flow's first"), "{moved}");
    assert_eq!(moved.differences[0].actual.as_deref(), Some("-2"));
}

#[test]
fn two_relative_fields_are_kept_apart() {
    let relative = &Comparison::default().relative(["ipv4.id", "bth.psn"]);
    let changes = changes(relative, "s2:1 s2:2 s2:3", "s2:11 s2:12 s2:14");
    let [Change { expected: Some(2), differences, .. }] = &changes[..] else {
        panic!("{changes:?}")
    };
    assert_eq!(Vec::from_iter(differences.iter().map(|it| &it.name)), ["bth.psn"]);
}

#[test]
fn comparing_nothing_is_an_error() {
    let none: [&[u8]; 0] = [];
    assert_eq!(diff(&none, &none), Err(Error::Nothing));
    assert_eq!(diff(&[b""], &[b""]), Err(Error::Nothing));
    let sends = frames("s2:1 s2:2");
    for (name, cause) in [
        ("bth.dest_qp", "the same throughout a flow"),
        ("lrh.dlid", "the same throughout a flow"),
        ("ipv4.src", "no integer"),
        ("aeth.msn", "no packet has it"),
        ("bth.pns", "did you mean `bth.psn`"),
    ] {
        let error = Comparison::default().relative([name]).diff(&sends, &sends).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn a_flow_that_both_sides_have_is_not_left_over() {
    let comparison = &Comparison::default().by_flow().ignore(["bth.dest_qp"]);
    assert_eq!(pairs(comparison, "s2:1 s2:2", "s2:1 s3:2"), "1>- ->1");
    assert_eq!(pairs(comparison, "s2:1 s3:5 s3:6 s2:2", "s7:1 s8:5 s7:2 s8:6"), "");
}

#[test]
fn sides_that_are_far_out_of_step_are_still_aligned() {
    let script = |psns: &mut dyn Iterator<Item = u32>, end: &str| {
        String::from_iter(psns.map(|psn| format!("s2:{psn}{end} ")))
    };
    let is_kept = |psn: &u32| *psn >= 2500 && !psn.is_multiple_of(20);
    let all = frames(&script(&mut (0..5000), ""));
    let [same, changed] = ["", "+"].map(|end| frames(&script(&mut (0..5000).filter(is_kept), end)));
    for (kept, comparison) in [
        (&same, Comparison::default()),
        (&changed, Comparison::default()),
        (&same, Comparison::default().by_flow()),
        (&changed, Comparison::default().by_flow()),
    ] {
        let changes = comparison.diff(&all, kept).unwrap();
        let missing =
            changes.iter().filter(|it| it.actual.is_none()).map(|it| it.expected.unwrap() as u32);
        assert!(missing.eq((0..5000).filter(|psn| !is_kept(psn))));
        assert!(changes.iter().all(
            |it| it.expected.is_some() && it.differences.iter().all(|it| it.name != "bth.psn")
        ));
    }
}

#[test]
fn a_captured_packet_that_is_cut_is_compared_as_far_as_it_goes() {
    let whole = &frames("w2:1")[0];
    let captured = |bytes: &[u8]| Record {
        bytes: bytes[..60].to_vec().into(),
        link: None,
        frame: None,
        may_be_cut: true,
    };
    let allowing = Comparison::default().allow_unknown();
    for actual in [whole.records(), vec![captured(whole)]] {
        let report =
            Comparison::default().check(&captured(whole), &actual).unwrap_err().to_string();
        assert!(
            report.ends_with(
                "packet 1 was compared only in part: the expected one is cut at 60 of 78 bytes"
            ),
            "{report}"
        );
        allowing.assert_same(&captured(whole), &actual);
    }
    let changes = allowing.diff(&frames("w2:2"), &captured(whole)).unwrap();
    assert_eq!(Vec::from_iter(changes[0].differences.iter().map(|it| &it.name)), ["bth.psn"]);
    // Bytes that the code produced are all that there is.
    assert_same(&whole[..60], &whole[..60]);
    assert!(allowing.check(whole, &whole[..60]).is_err());
}

/// The quick way to see that two packets are alike must agree with the diff of their fields.
#[test]
fn blanking_passes_nothing_that_a_diff_reports() {
    for &framing in Framing::ALL {
        let link = framing.into();
        let mut recipe = crate::named::Recipe::new(framing);
        recipe.set("bth.opcode", Opcode::RC_RDMA_WRITE_ONLY).unwrap();
        let old = recipe.to_vec(b"hello").unwrap();
        let masks = [
            &["bth.psn", "ipv4.id", "lrh.sl"][..],
            &["eth", "reth", "udp.src_port"],
            &["payload", "icrc"],
        ];
        let masks = masks.map(|names| {
            let comparison = Comparison::packets(link).ignore(names.iter().copied());
            (names, Ignore::in_packets(names).unwrap(), comparison)
        });
        for (at, is_repaired) in (0..old.len()).flat_map(|at| [(at, false), (at, true)]) {
            let mut new = old.clone();
            new[at] ^= 4;
            if is_repaired && let Ok(mut packet) = crate::packet::PacketMut::parse(link, &mut new) {
                let _ = packet.repair();
            }
            let sides = [&old, &new].map(|bytes| Sections::of_frame(link, bytes));
            for (names, ignore, comparison) in &masks {
                let is_alike = Diff::new(&sides[0], &sides[1], *ignore).is_empty();
                let passes = comparison.check(&old, &new).is_ok();
                assert_eq!(passes, is_alike, "{framing} byte {at} {names:?}");
            }
        }
    }
}

#[test]
fn a_packet_on_one_side_only_says_what_it_is() {
    let shown = |old, new| changes(&Comparison::default(), old, new)[0].to_string();
    assert_eq!(shown("s17:5", ""), " is missing: RC_SEND_ONLY qp 0x11 psn 5\n");
    assert_eq!(shown("", "a2:6"), " is added: RC_ACKNOWLEDGE qp 0x2 psn 6\n");
}

#[test]
fn what_differs_only_in_ignored_fields_is_seen_to_be_alike_without_a_diff() {
    let subject = Subject::Packets(crate::packet::Dialect::STANDARD.into());
    let mut judge = judge::Judge::new(&subject, Ignore::in_packets(&["bth.psn"]).unwrap(), &[]);
    // The right ICRC of a packet that is bad for its opcode follows the PSN too.
    for opcode in ["RC_SEND_ONLY", "0x1f"] {
        let entries = [("1", false), ("2", false), ("2", true)].map(|(psn, is_spoilt)| {
            let mut recipe = crate::named::Recipe::new(Framing::RoceV2Ipv4);
            let mut bytes = recipe
                .set("bth.opcode", opcode)
                .unwrap()
                .set("bth.psn", psn)
                .unwrap()
                .to_vec(b"")
                .unwrap();
            *bytes.last_mut().unwrap() ^= u8::from(is_spoilt);
            let record = Record { bytes: bytes.into(), link: None, frame: None, may_be_cut: false };
            judge.admit(record, 0, &mut Default::default())
        });
        assert!(judge.is_alike(&entries[0], &entries[1]), "{opcode}");
        assert!(!judge.is_alike(&entries[0], &entries[2]), "{opcode}");
        assert_eq!(stream::weight(&entries[0]), 58 + size_of_val(&entries[0]));
    }
}

#[test]
fn only_the_psn_of_a_response_counts_from_the_requests() {
    let run = |id: u16| {
        let mut frames = frames("s2:1 a3:1");
        let mut ack =
            crate::packet::PacketMut::parse(Framing::RoceV2Ipv4.into(), &mut frames[1]).unwrap();
        ack.update(crate::header::Ipv4::id, id).unwrap();
        frames
    };
    assert_eq!(Comparison::default().relative(["ipv4.id"]).diff(&run(5), &run(9)), Ok(vec![]));
}

#[test]
fn a_management_table_on_one_side_only_is_present_there() {
    let mad = |field: &str| {
        let mut recipe = crate::named::Recipe::new(Framing::IbLocal);
        recipe.set(field, 1).unwrap();
        recipe.to_vec(&recipe.payload(None).unwrap()).unwrap()
    };
    let comparison = Comparison::packets(Framing::IbLocal.into());
    let changes = comparison.diff(&mad("cm_req.local_qpn"), &mad("cm_rep.local_qpn")).unwrap();
    let sides = |name: &str| {
        let found = changes[0].differences.iter().find(|it| it.name == name).unwrap();
        [found.expected.as_deref(), found.actual.as_deref()]
    };
    assert_eq!(
        [sides("cm_req"), sides("cm_rep")],
        [[Some("present"), None], [None, Some("present")]]
    );
}

#[test]
#[should_panic(expected = "bth.psn: 1 -> 2")]
fn asserting_that_different_packets_are_the_same_names_the_field() {
    assert_same(&frames("s2:1"), &frames("s2:2"));
}
