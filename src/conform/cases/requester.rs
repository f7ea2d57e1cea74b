//! Cases for a requester on RC.

use super::case::{Case, cases};
use super::responder_messages::{edges, long_messages};
use super::responder_sequence::LAST_PSN;
use crate::conform::author::{Author, IMMEDIATE};
use crate::conform::device::Operations as Op;
use crate::conform::script::{ALWAYS, Action, KEY, Mishap, Posting, Twist, VA};
use crate::header::{Opcode, Syndrome};
use crate::rc::{Choice, Work};

const ANSWERED: Op = Op(Op::READ.0 | Op::COMPARE_SWAP.0 | Op::FETCH_ADD.0);

/// A message that needs a receive buffer.
fn receivable(a: &mut Author) -> usize {
    a.with_immediate(a.any_of(Op::SEND | Op::WRITE)[0], 5, IMMEDIATE)
}

/// A response that is twisted so completes nothing.
fn ignored(a: &mut Author, twist: Twist) {
    a.each(a.any_of(Op::USUAL), |a, operation| {
        let message = a.of(operation, 8);
        a.mishap(message, 0, Mishap::TwistResponse(twist));
    });
}

/// Three messages, of which the second draws a fatal NAK.
fn fatal(a: &mut Author, spoil: fn(&mut Author)) {
    a.each([false, true], |a, is_ack_lost| {
        let first = a.plain(1);
        spoil(a);
        a.plain(1);
        if is_ack_lost {
            a.mishap(first, 0, Mishap::LoseResponse);
        }
        a.script.peer.lingers = !is_ack_lost;
    });
}

fn too_long(a: &mut Author) {
    let send = a.of(Op::SEND, 5);
    a.mishap(send, 0, Mishap::NoRoom);
}

pub(super) const CASES: &[Case] = cases! { RC:
    "send", WrongRequest, "A SEND of any length is cut at the MTU, padded, and completed when it is acknowledged.",
    |a| a.each(edges(a.mtu), |a, len| { a.of(Op::SEND, len); });

    "write", WrongRequest, "A WRITE is cut at the MTU, and its first packet has its address, its key and its whole length.",
    |a| a.each(edges(a.mtu), |a, len| { a.access(Op::WRITE, 3, KEY, len); });

    "read", WrongCompletion, "A READ of any length completes with the data of its responses, without their pad.",
    |a| a.each(edges(a.mtu), |a, len| { a.access(Op::READ, 3, KEY, len); });

    "immediate", WrongRequest, "An immediate goes in the last packet of its message, even if it is 0.",
    |a| a.each(a.any_of(Op::SEND | Op::WRITE), |a, operation| for (packets, value) in [(1, IMMEDIATE), (1, 0), (3, 7)] {
        a.with_immediate(operation, a.len_of(packets), value);
    });

    "empty-messages", SkippedPsn, "A SEND, a WRITE or a READ of no bytes takes one PSN.",
    |a| a.each(a.any_of(Op::SEND | Op::WRITE | Op::READ), |a, operation| {
        a.of(operation, 0);
        a.of(operation, 4);
    });

    "atomics", WrongCompletion, "An atomic carries its operands, and completes with the old word, little-endian.",
    |a| for operation in a.any_of(Op::COMPARE_SWAP | Op::FETCH_ADD) {
        a.add(match operation {
            Op::FETCH_ADD => Work::FetchAdd { va: VA, r_key: KEY, add: 0x8070_6050_4030_2010 },
            _ => Work::CompareSwap { va: VA + 8, r_key: KEY, compare: 0x0102_0304_0506_0708, swap: u64::MAX - 1 },
        });
    };

    "wide-address", WrongRequest, "All 64 bits of an address and all 32 of a key are sent.",
    |a| a.each(a.any_of(Op::USUAL & !Op::SEND), |a, operation| { a.access(operation, -0x0102_0304_0506_0000, 0xfedc_ba98, 8); });

    "read-takes-psns", SkippedPsn, "The request after a READ leaves one PSN for each of the READ's responses.",
    |a| a.each([a.mtu, a.mtu + 1, 3 * a.mtu], |a, len| {
        a.of(Op::READ, len);
        a.of(Op::READ, 1);
    });

    "wrap", SkippedPsn, "PSNs go on from 0xffffff to 0, within a message of any operation and between two.",
    |a| a.each(a.any_of(Op::USUAL), |a, operation| for first_psn in [LAST_PSN, LAST_PSN - 1, LAST_PSN >> 1] {
        a.restart();
        a.script.first_psn = first_psn;
        a.of(operation, a.len_of(2));
        a.of(operation, 8);
    });

    "every-mtu", WrongLength, "It keeps to whichever MTU the connection has.",
    |a| for mtu in a.mtus.clone() {
        a.restart_with(mtu);
        for operation in a.any_of(Op::SEND | Op::WRITE | Op::READ) {
            a.of(operation, a.len_of(2));
        }
    };

    "long-messages", WrongRequest, "Messages of 70 packets, and of over 64 KiB, are sent or read whole.",
    |a| long_messages(a, |a, operation, len| {
        a.script.peer.choices.push(Choice::CoalesceAcks);
        a.of(operation, len)
    });

    "other-partition", WrongDestination, "In a partition other than the default, it sends that one's P_Key.",
    |a| {
        a.script.p_key = Some(0x8123);
        a.plain(1);
    };

    "coalesced-ack", MissingCompletion, "One ACK completes every SEND and WRITE up to its PSN, in order, across the wrap too.",
    |a| a.each([100, LAST_PSN - 1], |a, first_psn| {
        a.script.first_psn = first_psn;
        a.script.peer.choices.push(Choice::CoalesceAcks);
        (0..3).for_each(|_| { a.plain(1); });
    });

    "answer-acknowledges", MissingCompletion, "The answer to a READ or an atomic acknowledges the requests before it.",
    |a| a.each(a.any_of(ANSWERED), |a, operation| {
        let first = a.plain(1);
        a.of(operation, 8);
        a.mishap(first, 0, Mishap::LoseResponse);
    });

    "credits", MissingCompletion, "An ACK that gives a count of credits is an ACK, even if that is 0.",
    |a| {
        let message = a.plain(1);
        a.mishap(message, 0, Mishap::TwistResponse(Twist::Syndrome(Syndrome::ack_with_credits(0))));
        a.restart();
        a.script.peer.choices.push(Choice::GiveCredits);
        for operation in a.any_of(Op::USUAL) {
            a.of(operation, 8);
        }
    };

    "partial-ack", EarlyCompletion, "An ACK for a part of a message does not complete it.",
    |a| a.each(a.any_of(Op::SEND | Op::WRITE | Op::READ), |a, operation| {
        let message = a.of(operation, a.len_of(2));
        a.mishap(message, 1, Mishap::LoseResponse);
    });

    "idle", NeedlessResend, "When all is acknowledged, the timer stops and nothing more is sent.",
    |a| {
        a.plain(1);
        a.script.retry = 0;
        a.script.peer.lingers = true;
    };

    "lost-request", Stalled, "A request that is lost is sent again when the timer runs out, and is the same.",
    |a| a.each(a.any_of(Op::USUAL), |a, operation| {
        let message = a.with_immediate(operation, 8, IMMEDIATE);
        a.mishap(message, 0, Mishap::LoseRequest);
    });

    "lost-response", Stalled, "A request whose answer is lost is sent again, also when earlier answers have come.",
    |a| a.each(a.any_of(Op::USUAL), |a, operation| {
        a.of(operation, 8);
        let message = a.of(operation, 8);
        a.step(message, 0, Action::Mishap(Mishap::LoseResponse, 2));
    });

    "sequence-nak", NakIgnored, "A sequence NAK makes it send again from that PSN on, and acknowledges what is before it.",
    |a| a.each([100, LAST_PSN, LAST_PSN - 1], |a, first_psn| {
        a.script.first_psn = first_psn;
        let first = a.plain(1);
        let lost = a.plain(1);
        a.plain(1);
        a.mishap(first, 0, Mishap::LoseResponse);
        a.mishap(lost, 0, Mishap::LoseAndNak);
    });

    "nak-within-message", PsnReused, "What it sends again within a message has the opcodes and the bytes that it had.",
    |a| a.each(a.any_of(Op::SEND | Op::WRITE), |a, operation| for index in 0..3 {
        a.restart();
        let message = a.with_immediate(operation, a.len_of(3), IMMEDIATE);
        a.mishap(message, index, Mishap::LoseAndNak);
    });

    "second-nak", NakIgnored, "When it has recovered from one sequence NAK, it heeds the next.",
    |a| {
        a.script.peer.posting = Posting::OneByOne;
        for _ in 0..2 {
            let message = a.plain(1);
            a.mishap(message, 0, Mishap::LoseAndNak);
        }
    };

    "lost-read-data", ReadResumedWrongly, "A READ that lacks a response is asked for again, with an address and a length that fit the PSN.",
    |a| a.each([(100, 0), (100, 1), (100, 2), (LAST_PSN, 1), (LAST_PSN, 2)], |a, (first_psn, index)| {
        a.script.first_psn = first_psn;
        let read = a.of(Op::READ, a.len_of(3));
        a.mishap(read, index, Mishap::LoseResponse);
    });

    "read-resumed-twice", ReadResumedWrongly, "The same holds when a READ that was resumed lacks another response.",
    |a| {
        let read = a.of(Op::READ, a.len_of(4));
        a.mishap(read, 1, Mishap::LoseResponse);
        a.step(read, 3, Action::Mishap(Mishap::LoseResponse, 2));
    };

    "read-resumed-with-carry", ReadResumedWrongly, "It also holds when the address passes a multiple of 4 GiB.",
    |a| {
        a.script.peer.offset = (1 << 32) - VA as i64 - 8;
        let read = a.access(Op::READ, a.script.peer.offset, KEY, a.len_of(2));
        a.mishap(read, 1, Mishap::LoseResponse);
    };

    "read-continued", MissingCompletion, "A resumed READ may be answered with a Middle or a Last, as if it had gone on.",
    |a| a.each([1, 2], |a, index| {
        a.script.peer.choices.push(Choice::ContinueResumedRead);
        let read = a.of(Op::READ, a.len_of(3));
        a.mishap(read, index, Mishap::LoseResponse);
    });

    "ack-skips-answer", EarlyCompletion, "A later ACK does not complete a READ or an atomic, nor anything behind it.",
    |a| a.each(a.any_of(ANSWERED), |a, operation| {
        let message = a.of(operation, 8);
        a.plain(1);
        a.mishap(message, 0, Mishap::LoseResponse);
    });

    "answer-skips-answer", EarlyCompletion, "Neither a later answer nor a later NAK completes a READ or an atomic.",
    |a| a.each(a.any_of(ANSWERED), |a, operation| for is_nak in [false, true] {
        a.restart();
        let message = a.of(operation, 8);
        let later = a.access(operation, 8, KEY, 8);
        a.mishap(message, 0, Mishap::LoseResponse);
        if is_nak {
            a.mishap(later, 0, Mishap::LoseAndNak);
        }
    });

    "reordered-read-data", WrongCompletion, "READ responses that come out of order do not put data in the wrong place.",
    |a| {
        let read = a.of(Op::READ, a.len_of(4));
        a.mishap(read, 1, Mishap::DelayResponse);
    };

    "duplicate-response", WrongCompletion, "A response that comes twice counts once.",
    |a| a.each(a.any_of(Op::USUAL), |a, operation| {
        let message = a.of(operation, a.len_of(3));
        let next = a.access(operation, 8, KEY, 8);
        a.mishap(message, if operation == Op::READ { 1 } else { a.packets(message) - 1 }, Mishap::RepeatResponse);
        a.mishap(next, 0, Mishap::LoseResponse);
    });

    "stale-response", WrongResendPoint, "An ACK or a sequence NAK for what is long complete changes nothing.",
    |a| a.each([(false, Posting::OneByOne), (true, Posting::OneByOne), (true, Posting::AtOnce)], |a, (is_nak, posting)| {
        a.script.peer.posting = posting;
        let first = a.plain(1);
        a.plain(1);
        let last = a.plain(1);
        if is_nak {
            a.mishap(first, 0, Mishap::LoseAndNak);
        }
        a.mishap(first, 0, Mishap::EchoResponse(1 + u8::from(is_nak)));
        a.mishap(last, 0, Mishap::LoseResponse);
    });

    "ack-within-read", EarlyCompletion, "A stale ACK or NAK between the responses to a READ changes nothing.",
    |a| {
        let first = a.plain(1);
        a.of(Op::READ, a.len_of(3));
        a.mishap(first, 0, Mishap::EchoResponse(1));
    };

    "ack-of-unsent", EarlyCompletion, "An ACK for a PSN that it has never sent completes nothing.",
    |a| {
        let message = a.plain(1);
        a.mishap(message, 0, Mishap::TwistResponse(Twist::Shift(1000)));
    };

    "reserved-syndrome", EarlyCompletion, "A response with a reserved syndrome is no ACK.",
    |a| {
        let message = a.plain(1);
        a.mishap(message, 0, Mishap::TwistResponse(Twist::Syndrome(Syndrome(0x40))));
    };

    "bad-icrc", EarlyCompletion, "A response with a bad ICRC is dropped.",
    |a| {
        ignored(a, Twist::BadIcrc);
        a.each(if a.operations.contains(Op::READ) { 0..3 } else { 0..0 }, |a, index| {
            let read = a.of(Op::READ, a.len_of(3));
            a.mishap(read, index, Mishap::TwistResponse(Twist::BadIcrc));
        });
    };

    "other-qp", EarlyCompletion, "A response for another queue pair is dropped.",
    |a| ignored(a, Twist::OtherQp(0x40));

    "other-p-key", EarlyCompletion, "A response whose P_Key does not match is dropped.",
    |a| ignored(a, Twist::OtherPKey(1));

    "bad-response", EarlyCompletion, "A response of the wrong kind or length is dropped, or fails its request.",
    |a| a.each(a.any_of(ANSWERED), |a, operation| {
        let other = if operation == Op::READ { Opcode::RC_ATOMIC_ACKNOWLEDGE } else { Opcode::RC_RDMA_READ_RESPONSE_ONLY };
        let lengths = [Twist::Len(4), Twist::Len(12)].into_iter().take(if operation == Op::READ { 2 } else { 0 });
        for twist in lengths.chain([Twist::Opcode(other), Twist::Opcode(Opcode::RC_ACKNOWLEDGE)]) {
            a.restart();
            let message = a.of(operation, 8);
            a.mishap(message, 0, Mishap::TwistResponse(twist));
        }
    });

    "rd-atomic", TooManyReads, "It has at most rd_atomic READs and atomics open, and sends the next when one is answered.",
    |a| for rd_atomic in [1, 2] {
        let operations = a.any_of(ANSWERED);
        for first in 0..operations.len() {
            for step in [0, 1] {
                a.restart();
                a.script.rd_atomic = rd_atomic;
                (0..=usize::from(rd_atomic)).for_each(|at| { a.of(operations[(first + step * at) % operations.len()], 8); });
            }
        }
    };

    "rd-atomic-after-resend", Stalled, "Going back neither uses up its rd_atomic nor adds to it.",
    |a| a.each(a.any_of(ANSWERED), |a, operation| {
        a.script.rd_atomic = 1;
        let first = a.of(operation, 8);
        a.of(operation, 8);
        a.of(operation, 8);
        a.mishap(first, 0, Mishap::LoseResponse);
    });

    "retry-limit", TooManyRetries, "With no answer it sends again exactly `retry` times, fails the request, and flushes the rest.",
    |a| a.each([0, 1, 3], |a, retry| {
        a.script.retry = retry;
        for _ in 0..1 + u8::from(retry < 3) {
            let message = a.plain(1);
            a.step(message, 0, Action::Mishap(Mishap::LoseRequest, ALWAYS));
        }
    });

    "retry-seven", TooManyRetries, "A retry count of 7 is seven, and does not mean without end.",
    |a| {
        a.script.retry = 7;
        let message = a.plain(1);
        a.step(message, 0, Action::Mishap(Mishap::LoseRequest, ALWAYS));
    };

    "retries-start-anew", NeedlessFailure, "Each request has all the retries, and all the RNR retries, to itself.",
    |a| a.each([Mishap::LoseRequest, Mishap::NotReady], |a, mishap| {
        a.script.retry = 1;
        a.script.rnr_retry = 1;
        a.script.peer.posting = Posting::OneByOne;
        for _ in 0..3 {
            let message = receivable(a);
            a.mishap(message, 0, mishap);
        }
    });

    "rnr-wait", RnrWaitIgnored, "After an RNR NAK it waits as long as the code says, of which 0 is the longest, and sends again.",
    |a| a.each([None].into_iter().chain((1..32).chain([0]).map(Some)), |a, code| {
        a.script.rnr_timer = code;
        let message = receivable(a);
        a.mishap(message, 0, Mishap::NotReady);
    });

    "rnr-at-last-packet", WrongResendPoint, "An RNR NAK acknowledges what is before it, and may name the last packet of a WRITE.",
    |a| {
        let first = a.plain(1);
        let write = a.with_immediate(Op::WRITE, a.len_of(2), IMMEDIATE);
        a.mishap(first, 0, Mishap::LoseResponse);
        a.mishap(write, 1, Mishap::NotReady);
    };

    "nak-after-rnr", RnrWaitIgnored, "A sequence NAK that follows an RNR NAK does not cut the wait short.",
    |a| {
        a.script.peer.choices.push(Choice::NakAfterRnr);
        let message = receivable(a);
        a.plain(1);
        a.mishap(message, 0, Mishap::NotReady);
    };

    "post-during-rnr-wait", RnrWaitIgnored, "Work that is posted during an RNR wait does not cut it short.",
    |a| {
        a.script.peer.posting = Posting::Staggered;
        let message = receivable(a);
        a.plain(1);
        a.mishap(message, 0, Mishap::NotReady);
    };

    "rnr-retry-limit", TooManyRetries, "After `rnr_retry` resends that all drew RNR NAKs, it fails the request, and flushes the rest.",
    |a| a.each([0, 2], |a, rnr_retry| {
        a.script.rnr_retry = rnr_retry;
        let message = receivable(a);
        a.plain(1);
        a.step(message, 0, Action::Mishap(Mishap::NotReady, ALWAYS));
    });

    "rnr-without-limit", NeedlessFailure, "An RNR retry count of 7 means without end, and RNR NAKs use up no other retries.",
    |a| {
        a.script.retry = 1;
        let message = receivable(a);
        a.step(message, 0, Action::Mishap(Mishap::NotReady, 9));
    };

    "access-error", NeedlessFailure, "A remote access NAK completes what is before it, fails its request, and flushes the rest.",
    |a| {
        fatal(a, |a| { a.access(a.any_of(Op::USUAL & !Op::SEND)[0], 0, KEY ^ 1, 8); });
        a.each(a.any_of(Op::USUAL & !Op::SEND), |a, operation| { a.access(operation, 0, KEY ^ 1, a.len_of(2)); });
    };

    "invalid-request", NeedlessFailure, "The NAK for an invalid request fails it with that status, and flushes the rest.",
    |a| fatal(a, too_long);

    "operation-error", NeedlessFailure, "The NAK for an operation error fails the request with that status, and flushes the rest.",
    |a| fatal(a, |a| {
        a.script.peer.choices.push(Choice::OverflowIsOperationError);
        too_long(a);
    });

    "unsent-work-is-flushed", MissingCompletion, "After a failure, a READ or an atomic that was still waiting to be sent is flushed.",
    |a| {
        a.script.rd_atomic = 1;
        let operation = a.any_of(ANSWERED)[0];
        a.access(operation, 0, KEY ^ 1, 8);
        a.of(operation, 8);
    };
};
