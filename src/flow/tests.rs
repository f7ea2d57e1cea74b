//! The rules of docs/flows.md, each at its boundary.

use std::time::Duration;

use super::*;
use crate::header::{
    Aeth, Bth, Dc, Eth, Framing, Ipv4, Mac, NakCode, Opcode, Reth, Syndrome, Vlan,
};
use crate::mad::{CmRep, CmReq};
use crate::packet::{Builder, Envelope, Link, Packet, Vlans};

fn request(opcode: Opcode, psn: u32) -> Builder {
    let envelope =
        Envelope::new(Framing::RoceV2Ipv4).with_vlans(Vlans::One(Vlan::default())).unwrap();
    Builder::new(&envelope, Bth::new(opcode, 0x11, psn)).unwrap().with_defaults()
}

fn frame(opcode: Opcode, psn: u32, len: usize) -> Vec<u8> {
    request(opcode, psn).to_vec(&vec![0; len]).unwrap()
}

fn send(psn: u32) -> Vec<u8> {
    frame(Opcode::RC_SEND_ONLY, psn, 4)
}

fn read(psn: u32, va: u64, dma_length: u32) -> Vec<u8> {
    let reth = Reth { va, dma_length, ..Default::default() };
    request(Opcode::RC_RDMA_READ_REQUEST, psn).with(reth).unwrap().to_vec(&[]).unwrap()
}

fn response(opcode: Opcode, psn: u32) -> Builder {
    let back = Packet::parse(Link::Ethernet, &send(0)).unwrap().envelope().unwrap().reply();
    Builder::new(&back, Bth::new(opcode, 0x12, psn)).unwrap().with_defaults()
}

fn answer(syndrome: Syndrome, psn: u32) -> Vec<u8> {
    response(Opcode::RC_ACKNOWLEDGE, psn)
        .set(Aeth::syndrome, syndrome)
        .unwrap()
        .to_vec(&[])
        .unwrap()
}

fn follow_at(frames: &[Vec<u8>], micros_apart: u64) -> (Vec<Flow>, Vec<Event>) {
    let mut flows = Flows::default();
    let events = (1..).zip(frames).map(|(number, frame)| {
        let time = Some(Duration::from_micros(number * micros_apart));
        flows
            .add(number, time, &Packet::parse(Link::Ethernet, frame).unwrap())
            .unwrap()
            .unwrap()
            .event
    });
    let events = events.collect();
    (flows.finish(), events)
}

fn follow(frames: &[Vec<u8>]) -> Flow {
    follow_at(frames, 100).0.remove(0)
}

fn violations(frames: &[Vec<u8>]) -> Vec<String> {
    follow(frames).violations.iter().map(ToString::to_string).collect()
}

#[test]
fn a_wrong_length_says_what_is_wrong_with_it() {
    use Opcode as Op;
    let first = |len| frame(Op::RC_SEND_FIRST, 1, len);
    assert_eq!(
        violations(&[first(256), frame(Op::RC_SEND_LAST, 2, 0)]),
        ["RC_SEND_LAST with PSN 2 is empty"]
    );
    assert_eq!(
        violations(&[first(0)]),
        ["RC_SEND_FIRST with PSN 1 has 0 bytes, which suits no MTU"]
    );
    assert_eq!(
        violations(&[first(256), frame(Op::RC_SEND_LAST, 2, 260)]),
        ["RC_SEND_LAST with PSN 2 has 260 bytes, and the MTU is 256"]
    );
    assert_eq!(follow(&[frame(Op::RC_SEND_ONLY, 1, 256)]).mtu, None, "an Only shows no MTU");
}

#[test]
fn the_mtu_is_learnt_again_only_from_two_larger_packets_in_a_row() {
    let mtu = |lens: &[usize]| {
        follow(&Vec::from_iter(
            (1..).zip(lens).map(|(psn, &len)| frame(Opcode::RC_SEND_MIDDLE, psn, len)),
        ))
        .mtu
    };
    assert_eq!([mtu(&[256, 512, 512]), mtu(&[256, 512, 1024])], [Some(512), Some(256)]);
    assert_eq!([mtu(&[512, 256, 256]), mtu(&[256, 300, 300])], [Some(512), Some(256)]);
}

#[test]
fn a_first_that_holds_the_whole_write_leaves_nothing_for_a_last() {
    let first = request(Opcode::RC_RDMA_WRITE_FIRST, 1).set(Reth::dma_length, 256).unwrap();
    assert!(violations(&[first.to_vec(&[0; 256]).unwrap()])[0].ends_with("its dma_length is 256"));
}

#[test]
fn only_the_first_violations_are_listed() {
    let flow = follow(&Vec::from_iter((0..40).map(|psn| frame(Opcode::RC_SEND_MIDDLE, psn, 4))));
    assert_eq!((flow.violations.len(), flow.violation_count), (Flow::MAX_VIOLATIONS, 40));
}

#[test]
fn a_repeat_is_a_copy_if_a_switch_has_changed_it() {
    // All ones in the other fields would hide a change if they were combined with OR.
    let start = request(Opcode::RC_SEND_ONLY, 1).set(Eth::smac, Mac([0xff; 6])).unwrap();
    let start = start.set(Eth::dmac, Mac([0xfe; 6])).unwrap().set(Ipv4::ttl, 255).unwrap();
    for (again, copies) in [
        (Ok(start), 0),
        (start.set(Ipv4::ttl, 254), 1),
        (start.set(Vlan::vid, 0x200), 1),
        (start.set(Eth::dmac, Mac([0xfe, 0xfe, 0xfe, 0xfe, 0xfa, 0xfe])), 1),
        (start.set(Eth::smac, Mac([0xfd, 0xff, 0xff, 0xff, 0xff, 0xff])), 1),
    ] {
        let flow = follow(&[start, again.unwrap()].map(|it| it.to_vec(&[]).unwrap()));
        assert_eq!((flow.mirror_copies, flow.resent), (copies, 1 - copies));
    }
}

#[test]
fn a_copy_is_among_the_last_sixteen_and_has_the_same_contents() {
    let copies = |frames: &[Vec<u8>]| follow_at(frames, 0).0[0].mirror_copies;
    let after = |others| copies(&Vec::from_iter((0..=others).chain([0]).map(send)));
    assert_eq!([after(15), after(16)], [1, 0]);
    assert_eq!(copies(&[send(1), frame(Opcode::RC_SEND_ONLY, 1, 8)]), 0);
    assert_eq!(copies(&[1, 2].map(|psn| send(psn)[..60].to_vec())), 0, "cut packets differ by PSN");
}

#[test]
fn equal_answers_are_copies_unless_requests_were_resent() {
    let ack = || answer(Syndrome::ACK, 1);
    assert_eq!(follow_at(&[send(1), ack(), ack()], 1).0[1].mirror_copies, 1);
    let resent = [send(1), frame(Opcode::RC_SEND_ONLY, 1, 8), ack(), ack()];
    assert_eq!(follow_at(&resent, 1).0[1].acks, 2);
    let (flows, events) = follow_at(&[(); 2].map(|()| frame(Opcode::CNP_ROCEV2, 0, 16)), 1);
    assert_eq!((flows[0].cnps, events), (2, vec![Event::Cnp; 2]));
}

#[test]
fn only_a_sequence_nak_can_name_the_psn_after_the_last() {
    let peer = |syndrome| follow(&[send(1), answer(syndrome, 2)]).peer_qp;
    assert_eq!([Syndrome::NAK_PSN_SEQUENCE_ERROR, Syndrome::ACK].map(peer), [Some(0x12), None]);
}

#[test]
fn packets_whose_headers_are_not_known_have_no_order_and_no_length() {
    for (opcode, requests) in
        [(Opcode::RD_SEND_ONLY, 2), (Opcode(0x1f), 2), (Opcode::RD_ACKNOWLEDGE, 0)]
    {
        let len = if requests == 0 { 0 } else { 4 };
        let flow = follow(&[1, 5].map(|psn| frame(opcode, psn, len)));
        assert_eq!((flow.requests, flow.bytes, flow.missing_psns), (requests, 0, 0), "{opcode}");
    }
}

#[test]
fn latency_runs_from_the_end_of_a_message_to_its_ack() {
    let (first, last) = (frame(Opcode::RC_SEND_FIRST, 1, 256), frame(Opcode::RC_SEND_LAST, 2, 4));
    let ack = |psn| answer(Syndrome::ACK, psn);
    let latency = follow(&[first, ack(1), last, ack(2), send(3), send(4), send(5), ack(3)])
        .ack_latency
        .unwrap();
    assert_eq!((latency.samples, latency.mean()), (2, Duration::from_micros(200)));
    let burst = Vec::from_iter((0..70).map(send).chain((0..70).map(ack)));
    assert_eq!(
        follow(&burst).ack_latency.unwrap().samples,
        32,
        "so many are kept before any answer"
    );
}

#[test]
fn a_read_is_resumed_only_within_its_own_psns() {
    let reads = |psn| follow(&[read(1, 0, 1024), read(psn, 768, 256)]).messages.read;
    assert_eq!([reads(4), reads(5)], [1, 2]);
}

#[test]
fn a_gap_in_read_data_counts_the_psns_that_are_missing() {
    let data = |opcode, psn| response(opcode, psn).to_vec(&[0; 256]).unwrap();
    let (first, last) = (Opcode::RC_RDMA_READ_RESPONSE_FIRST, Opcode::RC_RDMA_READ_RESPONSE_LAST);
    let (flows, events) = follow_at(&[read(1, 0, 1024), data(first, 1), data(last, 4)], 100);
    assert_eq!((flows[1].missing_psns, &events[1..]), (2, &[Event::Other, Event::Gap][..]));
    // Without the requests, a READ that has no Last still shows one.
    assert_eq!(follow(&[data(first, 1), data(first, 4)]).missing_psns, 1);
    let (flows, _) = follow_at(&[read(1, 0, 768), data(first, 1), data(last, 2)], 100);
    assert_eq!(flows[1].violations[0].kind, ViolationKind::WrongTotal);
}

#[test]
fn every_gap_gets_a_verdict_however_many_there_are() {
    let evens = (0..=400).step_by(2).map(send);
    let gaps = follow(&Vec::from_iter(evens.chain([answer(Syndrome::ACK, 400)]))).gaps;
    assert_eq!((gaps.unknown, gaps.capture), (200 - 128, 128));
    let filled = follow(&Vec::from_iter([0, 200].into_iter().chain((1..200).rev()).map(send)));
    assert_eq!((filled.gaps.reordered, filled.resent), (1, 0));
}

#[test]
fn a_dc_target_has_a_flow_for_each_sender() {
    let (dialect, mut flows) = (crate::packet::Dialect::DC, Flows::default());
    for src_qp in [1, 2, 1] {
        let start = dialect
            .builder(&Envelope::new(Framing::RoceV2Ipv4), Bth::new(Opcode::RD_SEND_ONLY, 9, 1));
        let frame =
            start.unwrap().with(Dc { src_qp, ..Default::default() }).unwrap().to_vec(&[]).unwrap();
        flows.add(1, None, &dialect.parse(Link::Ethernet, &frame).unwrap()).unwrap();
    }
    assert_eq!(Vec::from_iter(flows.finish().iter().map(|flow| flow.packets)), [2, 1]);
}

#[test]
fn only_another_handshake_starts_a_queue_pair_afresh() {
    use crate::mad::{Attribute, Method};
    let handshake = |id| {
        let there = Packet::parse(Link::Ethernet, &send(0)).unwrap().envelope().unwrap();
        let (mut request, mut reply) = (vec![0; 400], vec![0; 400]);
        CmReq { local_comm_id: id, local_qpn: 0x12, ..Default::default() }
            .pack_packet(Method::SEND, 1, &there, &mut request)
            .unwrap();
        CmRep { remote_comm_id: id, local_qpn: 0x11, ..Default::default() }
            .pack_packet(Method::SEND, 1, &there.reply(), &mut reply)
            .unwrap();
        vec![request, reply]
    };
    let connections = |second| {
        let frames = [handshake(1), vec![send(1)], handshake(second), vec![send(2)]].concat();
        follow_at(&frames, 100).0.iter().filter(|flow| flow.dest_qp == 0x11).count()
    };
    assert_eq!([connections(1), connections(2)], [1, 2]);
}

#[test]
fn each_violation_has_the_name_that_json_gives_it() {
    use Opcode as Op;
    let first = || frame(Op::RC_SEND_FIRST, 1, 256);
    let write = request(Op::RC_RDMA_WRITE_ONLY, 2).set(Reth::dma_length, 0).unwrap();
    for (frames, name) in [
        ([send(1), frame(Op::RC_SEND_LAST, 2, 4)], "missing_first"),
        ([first(), send(2)], "missing_last"),
        ([first(), frame(Op::RC_RDMA_WRITE_LAST, 2, 4)], "interleaved"),
        ([first(), frame(Op::RC_SEND_MIDDLE, 2, 4)], "wrong_length"),
        ([send(1), write.to_vec(&[0; 4]).unwrap()], "wrong_total"),
    ] {
        let found = follow(&frames).violations;
        assert_eq!(Vec::from_iter(found.iter().map(|it| (it.frame, it.kind.name()))), [(2, name)]);
    }
}

#[test]
fn messages_are_counted_at_their_ends_and_the_rate_is_of_their_bytes() {
    use Opcode as Op;
    let flow = follow(&[
        frame(Op::RC_SEND_FIRST, 1, 256),
        frame(Op::RC_SEND_LAST, 2, 44),
        send(3),
        frame(Op::RC_RDMA_WRITE_ONLY, 4, 0),
        read(5, 0, 4),
        frame(Op::RC_FETCH_ADD, 6, 0),
    ]);
    assert_eq!(flow.messages, Messages { send: 2, write: 1, read: 1, atomic: 1, flush: 0 });
    assert_eq!((flow.packets, flow.requests, flow.bytes), (6, 6, 304));
    // 2,432 bits in 500 microseconds.
    assert_eq!(flow.bits_per_second().map(f64::round), Some(4_864_000.0));
    assert_eq!(follow(&[send(1)]).bits_per_second(), None);
}

#[test]
fn a_repeat_within_ten_microseconds_is_a_copy_unless_a_nak_came_between() {
    let copies = |frames: &[Vec<u8>], micros| follow_at(frames, micros).0[0].mirror_copies;
    assert_eq!([10, 11].map(|micros| copies(&[send(1), send(1)], micros)), [1, 0]);
    assert_eq!(copies(&[send(1), send(1)], 1_000_000), 0);
    let nak = answer(Syndrome::NAK_PSN_SEQUENCE_ERROR, 1);
    assert_eq!(copies(&[send(1), nak, send(1)], 1), 0);
    assert_eq!(copies(&[send(1), send(1), send(1)], 1), 1, "a packet has one copy");
}

#[test]
fn a_late_repeat_is_a_copy_if_the_sender_numbers_its_packets() {
    let copies = |ids: [u16; 2]| {
        let numbered = |psn, id| request(Opcode::RC_SEND_ONLY, psn).set(Ipv4::id, id).unwrap();
        let frames = [numbered(1, ids[0]), numbered(2, ids[1]), numbered(1, ids[0])];
        follow(&frames.map(|it| it.to_vec(&[]).unwrap())).mirror_copies
    };
    assert_eq!([copies([7, 8]), copies([7, 7])], [1, 0]);
}

#[test]
fn a_congestion_mark_counts_once_whichever_copy_has_it() {
    let marks = |tos: [u8; 2]| {
        let marked = |tos| request(Opcode::RC_SEND_ONLY, 1).set(Ipv4::tos, tos).unwrap();
        follow_at(&tos.map(|tos| marked(tos).to_vec(&[]).unwrap()), 1).0[0].ecn_marks
    };
    assert_eq!([[2, 2], [2, 3], [3, 2], [3, 3]].map(marks), [0, 1, 1, 1]);

    let marks = |fecn: [bool; 2]| {
        let marked = |fecn| request(Opcode::RC_SEND_ONLY, 1).set(Bth::fecn, fecn).unwrap();
        let flow = &follow_at(&fecn.map(|fecn| marked(fecn).to_vec(&[]).unwrap()), 1).0[0];
        [flow.fecn_marks, flow.ecn_marks]
    };
    assert_eq!([[false; 2], [false, true], [true; 2]].map(marks), [[0, 0], [1, 0], [1, 0]]);
}

#[test]
fn a_nak_acknowledges_only_what_comes_before_it_and_the_first_fatal_one_is_kept() {
    let access = Syndrome::NAK_REMOTE_ACCESS_ERROR;
    let gaps = |psn| follow(&[send(1), send(3), answer(access, psn)]).gaps;
    assert_eq!([gaps(2).capture, gaps(3).capture], [0, 1]);
    let naks = [Syndrome::NAK_PSN_SEQUENCE_ERROR, access, Syndrome::NAK_INVALID_REQUEST];
    let flow = follow(&naks.map(|nak| answer(nak, 1)));
    assert_eq!((flow.naks, flow.fatal_nak), (3, Some((2, NakCode::REMOTE_ACCESS_ERROR))));
}

#[test]
fn a_request_that_was_resent_gives_no_latency() {
    let ack = |psn| answer(Syndrome::ACK, psn);
    let latency = follow(&[send(1), send(2), send(2), ack(1), ack(2)]).ack_latency.unwrap();
    assert_eq!((latency.samples, latency.min), (1, Duration::from_micros(300)));
    let latency = follow(&[send(1), ack(1), send(2), send(3), ack(2)]).ack_latency.unwrap();
    assert_eq!([latency.min, latency.max].map(|it| it.as_micros()), [100, 200]);
}

#[test]
fn a_response_is_paired_only_when_one_flow_alone_can_have_asked_for_it() {
    let other = |psn| {
        request(Opcode::RC_SEND_ONLY, psn).set(Bth::dest_qp, 0x21).unwrap().to_vec(&[]).unwrap()
    };
    let ack = |psn| answer(Syndrome::ACK, psn);
    let peers =
        |frames: &[Vec<u8>]| Vec::from_iter(follow_at(frames, 100).0.iter().map(|it| it.peer_qp));
    assert_eq!(peers(&[send(1), other(1), ack(1)]), [None; 3]);
    assert_eq!(
        peers(&[send(1), other(1), ack(1), other(2), ack(2)]),
        [None, Some(0x12), Some(0x21)]
    );
    assert_eq!(peers(&[ack(1), send(1)]), [Some(0x11), Some(0x12)], "the ACK overtook it");
    assert_eq!(peers(&[frame(Opcode::UC_SEND_ONLY, 1, 4), ack(1)]), [None; 2]);
}

#[test]
fn responses_that_find_no_requests_look_for_them_ever_less_often() {
    // Gives how many more ACKs it takes to pair the flows, after some that answer nothing.
    let wait = |unanswerable| {
        let mut flows = Flows::default();
        let mut add = |frame: Vec<u8>| {
            flows.add(1, None, &Packet::parse(Link::Ethernet, &frame).unwrap()).unwrap().unwrap()
        };
        add(send(1));
        for psn in 0..unanswerable {
            add(answer(Syndrome::ACK, 100 + psn));
        }
        (1..).find(|_| add(answer(Syndrome::ACK, 1)).position.is_some()).unwrap()
    };
    assert_eq!([0, 14, 15, 16, 64].map(wait), [1, 1, 1, 4, 16]);
}

#[test]
fn read_data_is_missing_only_where_a_read_asked_for_it() {
    let only = |psn| response(Opcode::RC_RDMA_READ_RESPONSE_ONLY, psn).to_vec(&[0; 4]).unwrap();
    let missing = |between| {
        let frames = [read(1, 0, 4), between, read(3, 64, 4), only(1), only(3)];
        let data = follow_at(&frames, 100).0.remove(1);
        (data.missing_psns, data.gaps.unknown, data.bytes)
    };
    assert_eq!([missing(send(2)), missing(read(2, 32, 4))], [(0, 0, 8), (1, 1, 8)]);
    assert_eq!(
        follow(&[only(1), only(2), only(1)]).bytes,
        8,
        "data that is sent again counts once"
    );
}

#[test]
fn a_read_takes_as_many_psns_as_its_data_needs_at_any_mtu_until_the_mtu_is_known() {
    let missing = |frames: &[Vec<u8>]| follow(frames).missing_psns;
    assert_eq!([2, 5, 6].map(|psn| missing(&[read(1, 0, 1024), send(psn)])), [0, 0, 1]);
    let first = |psn| frame(Opcode::RC_SEND_FIRST, psn, 512);
    assert_eq!([3, 4].map(|psn| missing(&[read(1, 0, 1024), first(psn)])), [0, 1]);
    let cut = read(1, 0, 4)[..60].to_vec();
    assert_eq!([1 << 22, (1 << 22) + 2].map(|psn| missing(&[cut.clone(), send(psn)])), [0, 1]);
}

#[test]
fn a_read_is_resumed_only_by_a_request_for_the_rest_of_the_same_bytes() {
    let reads = |va, len| follow(&[read(1, 0, 1024), read(2, va, len)]).messages.read;
    assert_eq!([reads(256, 768), reads(256, 512), reads(0, 1024)], [1, 2, 2]);
}

#[test]
fn a_psn_before_the_first_is_late_only_if_it_is_near() {
    let resent = |psns: &[u32]| follow(&Vec::from_iter(psns.iter().copied().map(send))).resent;
    assert_eq!([resent(&[5000, 3976, 4000, 4000]), resent(&[5000, 3975])], [1, 1]);
}

#[test]
fn a_gap_is_the_captures_only_once_its_last_psn_is_acknowledged() {
    let gaps = |psn| follow(&[send(10), send(14), answer(Syndrome::ACK, psn)]).gaps;
    assert_eq!([gaps(12).unknown, gaps(13).capture], [1, 1]);
}

#[test]
fn a_gap_that_is_filled_in_hundreds_of_pieces_is_one_reordering() {
    let evens_then_odds =
        [0, 1000].into_iter().chain((2..1000).step_by(2)).chain((1..1000).step_by(2));
    let flow = follow(&Vec::from_iter(evens_then_odds.map(send)));
    assert_eq!((flow.gaps.reordered, flow.resent, flow.messages.send), (1, 0, 1001));
}
