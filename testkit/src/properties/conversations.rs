//! The generator of conversations against the follower of flows. The two share no sequencing code.

use std::collections::HashSet;

use arbitrary::{Result, Unstructured};
use ibpack::conversation::{Connection, Conversation, Direction, Fault};
use ibpack::flow::{Flow, Flows, ViolationKind};
use ibpack::header::{Aeth, Bth, Framing, Mtu, NakCode, Operation, Reth, Transport, psn};
use ibpack::packet::{Envelope, Packet};

pub fn all(data: &[u8]) {
    let _ = flows_reports_what_was_planted(&mut Unstructured::new(data));
}

fn follow<'a>(packets: impl Iterator<Item = (&'a Packet<'a>, std::time::Duration)>) -> Vec<Flow> {
    let mut flows = Flows::default();
    for (number, (packet, time)) in (1..).zip(packets) {
        flows.add(number, Some(time), packet).unwrap();
    }
    flows.finish()
}

fn flows_reports_what_was_planted(u: &mut Unstructured<'_>) -> Result<()> {
    let framing = *u.choose(Framing::ALL)?;
    let mut it = Connection::new(Envelope::new(framing));
    (it.mtu, it.messages, it.handshake, it.fault) =
        (Mtu::MTU_256, 1..=8, u.arbitrary()?, u.arbitrary()?);
    it.transport = *u.choose(&[Transport::RC, Transport::RC, Transport::UC])?;
    if u.ratio(2, 3)? {
        [it.loss, it.repeat, it.reorder, it.rnr] =
            u.arbitrary::<[bool; 4]>()?.map(|on| if on { 0.15 } else { 0.0 });
    }
    let (skipped, dropped): (u8, u64) = u.arbitrary()?;
    let conversation = it.arbitrary(u).unwrap();
    let packets = Vec::from_iter(
        conversation.packets.iter().map(|sent| Packet::parse(framing.into(), &sent.bytes).unwrap()),
    );
    assert!(packets.iter().all(|packet| packet.verify().is_good()));
    let timed = packets.iter().zip(conversation.packets.iter().map(|sent| sent.time));
    let flows = follow(timed.clone());
    let violations =
        Vec::from_iter(flows.iter().flat_map(|flow| &flow.violations).map(|it| it.kind));
    let Some(requests) = flows.iter().find(|flow| flow.dest_qp == it.responder_qp) else {
        return Ok(());
    };
    let is_perfect = it.loss + it.repeat + it.reorder + it.rnr == 0.0;

    match it.fault {
        None => {
            assert_eq!(violations, [], "{it:?}");
            check_counts(&it, &conversation, &packets, &flows, requests);
            // A capture that starts late and lacks packets of its own raises no alarm either.
            let kept = timed.skip(usize::from(skipped) % packets.len()).enumerate();
            let kept = kept
                .filter(|(index, _)| dropped >> (index % 64) & 3 != 0)
                .map(|(_, packet)| packet);
            for flow in follow(kept) {
                assert_eq!(flow.violations, [], "{it:?}");
                assert!(
                    !is_perfect
                        || (flow.gaps.network, flow.gaps.reordered, flow.resent) == (0, 0, 0)
                );
            }
        }
        Some(fault) if is_perfect => check_fault(&it, fault, &violations, &flows, requests),
        Some(_) => {}
    }

    // With any one packet taken out, a diff misses just that.
    let all = Vec::from_iter(packets.iter().map(Packet::as_bytes));
    let mut fewer = all.clone();
    fewer.remove(usize::from(skipped) % all.len());
    let changes = ibpack::compare::diff(&all, &fewer).unwrap();
    assert_eq!(Vec::from_iter(changes.iter().map(|change| change.actual)), [None]);
    Ok(())
}

fn check_fault(
    it: &Connection,
    fault: Fault,
    violations: &[ViolationKind],
    flows: &[Flow],
    requests: &Flow,
) {
    let (shown, nak) = match fault {
        Fault::MissingFirst => (Some(ViolationKind::MissingFirst), Some(NakCode::INVALID_REQUEST)),
        Fault::MissingLast => (Some(ViolationKind::MissingLast), Some(NakCode::INVALID_REQUEST)),
        Fault::Interleaved => (Some(ViolationKind::Interleaved), Some(NakCode::INVALID_REQUEST)),
        Fault::ShortMiddle => (Some(ViolationKind::WrongLength), Some(NakCode::INVALID_REQUEST)),
        Fault::WrongTotal => (Some(ViolationKind::WrongTotal), Some(NakCode::INVALID_REQUEST)),
        Fault::OutsideWindow | Fault::WrongKey => (None, Some(NakCode::REMOTE_ACCESS_ERROR)),
        _ => (None, None),
    };
    let fatal = flows.iter().find_map(|flow| flow.fatal_nak);
    assert_eq!(fatal.map(|(_, code)| code), nak.filter(|_| it.transport == Transport::RC));
    // A capture that starts with a Middle may only have started late.
    let may_be_hidden = fault == Fault::MissingFirst
        && violations.is_empty()
        && (requests.requests == 1 || it.transport == Transport::UC);
    // A stray packet may land on the PSN of another request.
    let is_collision = matches!(fault, Fault::StalePsn | Fault::FuturePsn)
        && matches!(violations, [ViolationKind::PsnReused | ViolationKind::ReadResumedWrongly]);
    assert!(
        may_be_hidden || is_collision || violations == Vec::from_iter(shown),
        "{fault:?} {violations:?} {it:?}"
    );
    assert!(nak.is_none() || requests.missing_psns + requests.resent == 0);
}

/// Counts again from the packets, with a set of PSNs and the MTU known.
fn check_counts(
    it: &Connection,
    conversation: &Conversation,
    packets: &[Packet<'_>],
    flows: &[Flow],
    flow: &Flow,
) {
    let (mut seen, mut end, mut missing, mut again, mut naks) = (HashSet::new(), None, 0, 0, 0);
    for (packet, sent) in
        packets.iter().zip(&conversation.packets).skip(if it.handshake { 3 } else { 0 })
    {
        let bth: Bth = packet.header().unwrap();
        if sent.direction == Direction::Response {
            naks += u64::from(
                packet.header().is_ok_and(|aeth: Aeth| aeth.syndrome.nak_code().is_some()),
            );
            continue;
        }
        let at = psn::distance(conversation.first_psn, bth.psn);
        let read = packet
            .header()
            .ok()
            .filter(|_| bth.opcode.operation() == Some(Operation::RdmaReadRequest));
        let span = read.map_or(1, |reth: Reth| psn::count(reth.dma_length, it.mtu).unwrap() as i32);
        missing += u64::try_from(at - end.unwrap_or(at)).unwrap_or(0);
        again += u64::from(seen.contains(&at));
        seen.extend(at..at + span);
        end = end.max(Some(at + span));
    }
    assert_eq!(flows.iter().map(|flow| flow.naks).sum::<u64>(), naks);
    // The tap is at the responder, so nothing is lost past it and it sees every response.
    assert_eq!(flow.lost_past_capture, 0, "{it:?}");
    assert!(flow.timeouts == 0 || it.loss + it.repeat + it.reorder > 0.0, "{it:?}");
    assert!(flows.iter().all(|other| other == flow || other.missing_psns == 0), "{it:?}");
    assert_eq!(flow.resent + flow.mirror_copies, again, "{it:?}");
    assert!(flow.mirror_copies == 0 || it.repeat > 0.0, "{it:?}");
    // Until the MTU has shown, a gap just after a READ can pass for part of it.
    assert!(
        flow.missing_psns == missing || (!it.handshake && flow.missing_psns < missing),
        "{it:?}"
    );
    if it.transport == Transport::RC {
        assert_eq!((flow.gaps.capture, flow.gaps.unknown), (0, 0), "{it:?}");
        assert!(it.reorder > 0.0 || flow.gaps.reordered == 0, "{it:?}");
        let messages = flow.messages;
        assert_eq!(
            messages.send + messages.write + messages.read + messages.atomic,
            conversation.completed.len() as u64,
            "{it:?}"
        );
        assert_eq!((flow.peer_qp, flow.mtu.unwrap_or(256)), (Some(it.requester_qp), 256), "{it:?}");
    }
}
