//! Cases in which a responder's packets are lost, repeated or too early, or find no receive buffer.

use super::case::{Case, cases};
use crate::conform::author::IMMEDIATE;
use crate::conform::device::Operations as Op;
use crate::conform::script::{Action, Twist};

/// A request this far ahead is the last to be a gap, and one PSN further it is a duplicate.
const FARTHEST_GAP: i64 = (1 << 23) - 1;
pub(super) const LAST_PSN: u32 = (1 << 24) - 1;

pub(super) const CASES: &[Case] = cases! { RC:
    "wrap", FalseSequenceNak, "PSNs go on from 0xffffff to 0, within a message of any operation and between two.",
    |a| a.each(a.any_of(Op::USUAL), |a, operation| for first_psn in [LAST_PSN, LAST_PSN - 1, LAST_PSN >> 1] {
        a.restart();
        a.script.first_psn = first_psn;
        a.run(operation, a.len_of(2));
        a.run(operation, 8);
    });

    "gap", MissingSequenceNak, "A packet after a gap is not carried out, and draws a NAK for the PSN that is due.",
    |a| a.each(a.any_of(Op::USUAL), |a, operation| {
        let lost = a.of(operation, 8);
        let early = a.of(operation, 8);
        a.buffer(lost);
        a.buffer(early);
        for message in [early, lost, early] {
            a.packet(message, 0);
        }
    });

    "gap-within-message", MissingSequenceNak, "After a gap within a message, that goes on from the packet which was missing.",
    |a| a.each(a.any_of(Op::SEND | Op::WRITE), |a, operation| {
        let message = a.of(operation, a.len_of(4));
        a.buffer(message);
        for index in [0, 2, 1, 2, 3] {
            a.packet(message, index);
        }
    });

    "one-nak-per-gap", FalseSequenceNak, "Further packets behind a gap are dropped in silence.",
    |a| {
        let messages = [a.plain(1), a.plain(1), a.plain(1)];
        messages.iter().for_each(|message| a.buffer(*message));
        for index in [1, 2, 1, 0] {
            a.packet(messages[index], 0);
        }
    };

    "second-gap", MissingSequenceNak, "Once a gap has been filled, by any request, the next draws a NAK of its own.",
    |a| a.each(a.any_of(Op::USUAL), |a, operation| {
        let first = a.of(operation, a.len_of(3));
        a.buffer(first);
        a.twisted(first, 0, Twist::Shift(9));
        a.packet(first, 0);
        a.twisted(first, 0, Twist::Shift(9));
    });

    "gap-at-wrap", MissingSequenceNak, "A PSN just after the wrap is ahead of one just before it.",
    |a| {
        a.script.first_psn = LAST_PSN;
        let messages = [a.plain(1), a.plain(1)];
        messages.iter().for_each(|message| a.buffer(*message));
        for index in [1, 0, 1] {
            a.packet(messages[index], 0);
        }
    };

    "far-ahead", MissingSequenceNak, "A PSN up to half the circle ahead is a gap.",
    |a| a.each([1 << 8, 1 << 16, FARTHEST_GAP], |a, distance| {
        let message = a.plain(1);
        a.buffer(message);
        a.twisted(message, 0, Twist::Shift(distance));
        a.packet(message, 0);
    });

    "far-behind", FalseSequenceNak, "A PSN up to half the circle behind is a duplicate, and is not carried out.",
    |a| a.each([1 << 8, 1 << 16, FARTHEST_GAP + 1], |a, distance| {
        a.run_plain(1);
        let message = a.plain(1);
        a.buffer(message);
        a.twisted(message, 0, Twist::Shift(-distance));
    });

    "duplicate-before-any-request", FalseAck, "Before it has accepted anything, it acknowledges no PSN that is yet to come.",
    |a| a.each([LAST_PSN - 7, 0], |a, first_psn| {
        a.script.first_psn = first_psn;
        let message = a.plain(1);
        a.buffer(message);
        a.twisted(message, 0, Twist::Shift(-1));
        a.packet(message, 0);
    });

    "duplicate-send", DuplicateIgnored, "A duplicate SEND is acknowledged, and takes no receive buffer, nor needs one.",
    |a| a.each([true, false], |a, has_buffer| {
        let send = a.run(Op::SEND, 5);
        let next = a.of(Op::SEND, 5);
        if has_buffer {
            a.buffer(next);
        }
        a.packet(send, 0);
        a.deliver(next);
    });

    "duplicate-write", WrongMemory, "A duplicate WRITE is acknowledged, and does not undo what came after it.",
    |a| a.each([1, 2], |a, packets| {
        let write = a.run(Op::WRITE, a.len_of(packets));
        a.run(Op::WRITE, a.len_of(packets));
        a.rest(write, 0);
    });

    "duplicate-immediate", WrongCompletion, "A duplicate WRITE with immediate neither completes nor takes a second receive.",
    |a| a.each([1, 2], |a, packets| {
        let write = a.with_immediate(Op::WRITE, a.len_of(packets), IMMEDIATE);
        let next = a.with_immediate(Op::WRITE, 5, 7);
        a.deliver(write);
        a.buffer(next);
        a.rest(write, 0);
        a.packet(next, 0);
    });

    "duplicate-within-message", WrongMemory, "Duplicates leave the message that is open as it was.",
    |a| a.each(a.any_of(Op::SEND | Op::WRITE), |a, operation| for repeated in 0..2 {
        a.restart();
        let message = a.of(operation, a.len_of(3));
        a.buffer(message);
        a.packet(message, 0);
        a.packet(message, 1);
        a.asking(message, repeated, Twist::OtherData);
        a.packet(message, 2);
    });

    "duplicate-of-other-message", WrongMemory, "The duplicate of an earlier message, of any operation, leaves the open message as it was.",
    |a| a.each(a.any_of(Op::USUAL), |a, operation| {
        let earlier = a.run(operation, 8);
        let open = a.plain(2);
        a.buffer(open);
        a.packet(open, 0);
        a.packet(earlier, 0);
        a.packet(open, 1);
    });

    "duplicate-at-wrap", DuplicateIgnored, "A PSN just before the wrap is a duplicate when one just after it is due.",
    |a| a.each(a.any_of(Op::USUAL), |a, operation| {
        a.script.first_psn = LAST_PSN;
        let first = a.run(operation, 8);
        a.packet(first, 0);
        a.run(operation, 8);
        a.packet(first, 0);
    });

    "duplicate-behind-gap", DuplicateIgnored, "A duplicate is answered even while a gap is open.",
    |a| {
        let first = a.run_plain(1);
        a.twisted(first, 0, Twist::Shift(2));
        a.packet(first, 0);
        a.run_plain(1);
    };

    "duplicate-read", DuplicateIgnored, "A duplicate READ is answered again, and leaves the PSN that is due and the MSN alone.",
    |a| {
        a.fill(8);
        let read = a.run(Op::READ, a.len_of(2));
        a.run(Op::READ, 4);
        a.packet(read, 0);
        a.run(Op::READ, 4);
    };

    "resumed-read", DuplicateIgnored, "A READ that is resumed partway is answered from there, with the PSNs and the bytes that belong there.",
    |a| a.each([(100, 1), (100, 2), (LAST_PSN - 4, 2)], |a, (first_psn, index)| {
        a.script.first_psn = first_psn;
        a.fill(a.len_of(3));
        let read = a.run(Op::READ, a.len_of(3));
        a.packet(read, index);
        a.run(Op::READ, 4);
    });

    "read-repeated-in-part", DuplicateIgnored, "A READ can be asked for again in a part that stops before its end.",
    |a| a.each([0, 1], |a, index| {
        let read = a.run(Op::READ, a.len_of(3));
        a.twisted(read, index, Twist::Total(a.mtu as u32));
        a.run(Op::READ, 4);
    });

    "whole-read-after-resumed", DuplicateIgnored, "A READ that was resumed can still be asked for again whole.",
    |a| {
        let read = a.run(Op::READ, a.len_of(2));
        a.packet(read, 1);
        a.packet(read, 0);
    };

    "duplicate-empty-read", DuplicateIgnored, "A duplicate READ of no bytes is answered again.",
    |a| {
        let read = a.run(Op::READ, 0);
        a.packet(read, 0);
    };

    "duplicate-after-empty-read", FalseRefusal, "A READ of no bytes does not spoil the duplicate of the READ before it.",
    |a| {
        let read = a.run(Op::READ, 4);
        a.run(Op::READ, 0);
        a.packet(read, 0);
    };

    "duplicate-atomic", WrongAtomicResult, "A duplicate atomic gets the saved answer, and is not carried out again.",
    |a| a.each(a.any_of(Op::COMPARE_SWAP | Op::FETCH_ADD), |a, operation| {
        let atomic = a.run(operation, 8);
        a.packet(atomic, 0);
        a.run(operation, 8);
        a.packet(atomic, 0);
    });

    "rd-atomic-answers-kept", DuplicateIgnored, "Each of the last rd_atomic READs and atomics is answered again, whatever came between.",
    |a| a.each(a.any_of(Op::READ | Op::COMPARE_SWAP | Op::FETCH_ADD), |a, operation| for rd_atomic in [1, 2, 4] {
        a.restart();
        a.script.rd_atomic = rd_atomic;
        let kept = Vec::from_iter((0..=rd_atomic).map(|_| a.run(operation, 8)));
        if a.operations.contains(Op::WRITE) {
            a.run_plain(1);
        }
        kept[1..].iter().for_each(|message| a.packet(*message, 0));
    });

    "atomic-too-old", WrongAtomicResult, "An atomic that is older than those may be dropped, and is never carried out again.",
    |a| {
        a.script.rd_atomic = 1;
        let old = a.run(Op::FETCH_ADD, 8);
        a.run(Op::FETCH_ADD, 8);
        a.packet(old, 0);
        a.run(Op::FETCH_ADD, 8);
    };

    "rnr-send", MissingRnrNak, "A SEND that finds no buffer draws an RNR NAK at its first packet, and is taken when it comes again.",
    |a| a.each([1, 2], |a, packets| {
        let send = a.of(Op::SEND, a.len_of(packets));
        a.packet(send, 0);
        a.packet(send, 0);
        a.deliver(send);
    });

    "rnr-write-immediate", MissingRnrNak, "A WRITE with immediate needs its buffer only at its last packet, and goes on from there.",
    |a| a.each([1, 3], |a, packets| {
        let write = a.with_immediate(Op::WRITE, a.len_of(packets), IMMEDIATE);
        a.rest(write, 0);
        a.buffer(write);
        a.packet(write, packets as i64 - 1);
    });

    "rnr-when-buffers-run-out", MissingRnrNak, "Each buffer serves one message.",
    |a| a.each(a.any_of(Op::SEND | Op::WRITE), |a, operation| {
        let first = a.with_immediate(operation, 5, IMMEDIATE);
        a.deliver(first);
        let second = a.with_immediate(operation, 5, IMMEDIATE);
        a.packet(second, 0);
    });

    "behind-rnr", FalseSequenceNak, "The packets behind an RNR NAK are not carried out, and draw one sequence NAK at most.",
    |a| {
        let send = a.of(Op::SEND, 5);
        let behind = [a.plain(1), a.plain(1)];
        a.packet(send, 0);
        behind.iter().for_each(|message| a.packet(*message, 0));
        a.deliver(send);
        a.twisted(send, 0, Twist::Shift(2));
    };

    "duplicate-behind-rnr", DuplicateIgnored, "A duplicate is answered even while a SEND waits for a buffer.",
    |a| {
        let first = a.run(Op::SEND, 5);
        let refused = a.of(Op::SEND, 5);
        a.packet(refused, 0);
        a.packet(first, 0);
    };

    "rnr-timer", FalseRnrNak, "An RNR NAK carries the timer code of the connection.",
    |a| a.each([0, 1, 21, 31], |a, code| {
        a.script.rnr_timer = Some(code);
        let send = a.of(Op::SEND, 5);
        a.step(send, 0, Action::Request { twist: Twist::None, asks: code > 1, is_hurried: false });
    });
};
