//! Cases on UC.

use super::case::{Case, cases};
use super::responder_limits::dropped;
use super::responder_messages::edges;
use super::responder_sequence::LAST_PSN;
use crate::conform::author::IMMEDIATE;
use crate::conform::device::Operations as Op;
use crate::conform::script::{Action, KEY, Twist};

const BOTH: Op = Op(Op::SEND.0 | Op::WRITE.0);

pub(super) const RESPONDER: &[Case] = cases! { UC:
    "uc-messages", WrongCompletion, "SENDs and WRITEs are carried out across the wrap, and nothing is sent, even if they ask.",
    |a| a.each(a.any_of(BOTH), |a, operation| {
        a.script.first_psn = LAST_PSN - 1;
        a.run(operation, 0);
        a.run(operation, a.len_of(3));
        let message = a.with_immediate(operation, a.len_of(2), IMMEDIATE);
        a.deliver(message);
    });

    "uc-lost-message", MissingCompletion, "After a gap, a First or an Only is taken, and its PSN is adopted.",
    |a| a.each(a.any_of(BOTH), |a, operation| for shift in [2, -2] {
        a.restart();
        let message = a.of(operation, a.len_of(2));
        a.buffer(message);
        (0..2).for_each(|index| a.twisted(message, index, Twist::Shift(shift)));
    });

    "uc-lost-first", WrongCompletion, "A message that lacks its First is dropped, and the next is taken.",
    |a| a.each(a.any_of(BOTH), |a, operation| {
        let broken = a.of(operation, a.len_of(3));
        a.buffer(broken);
        a.rest(broken, 1);
        let next = a.access(operation, 8, KEY, 5);
        a.rest(next, 0);
    });

    "uc-lost-middle", WrongCompletion, "The rest of a message that lacks a Middle is dropped.",
    |a| a.each(a.any_of(BOTH), |a, operation| for packets in [3, 4] {
        a.restart();
        let broken = a.of(operation, a.len_of(packets));
        a.buffer(broken);
        a.packet(broken, 0);
        a.rest(broken, 2);
    });

    "uc-repeated-middle", WrongCompletion, "The rest of a message whose Middle comes twice is dropped.",
    |a| a.each(a.any_of(BOTH), |a, operation| {
        let broken = a.of(operation, a.len_of(3));
        a.step(broken, 0, Action::Receive(4 * a.mtu));
        for index in [0, 1, 1, 2] {
            a.packet(broken, index);
        }
    });

    "uc-after-abandoned-message", MissingCompletion, "The message after one that lacks its Last is taken, into the same buffer.",
    |a| a.each(a.any_of(BOTH), |a, operation| {
        let broken = a.of(operation, a.len_of(2));
        a.buffer(broken);
        a.packet(broken, 0);
        let next = a.access(operation, 8, KEY, 5);
        a.rest(next, 0);
    });

    "uc-no-buffer", WrongCompletion, "A SEND that finds no buffer is dropped whole, in silence.",
    |a| {
        let dropped = a.of(Op::SEND, a.len_of(2));
        a.packet(dropped, 0);
        a.step(dropped, 0, Action::Receive(2 * a.mtu));
        a.packet(dropped, 1);
        let next = a.of(Op::SEND, 5);
        a.packet(next, 0);
    };

    "uc-wrong-access", WrongMemory, "A WRITE with a wrong key, or outside the memory, is dropped in silence.",
    |a| a.each([(0, KEY ^ 1), (a.script.memory_len as i64 - 7, KEY)], |a, (offset, r_key)| {
        let write = a.access(Op::WRITE, offset, r_key, 8);
        a.deliver(write);
    });

    "uc-damaged", WrongMemory, "A packet with a bad ICRC, another queue pair or another P_Key is dropped.",
    |a| {
        dropped(a, &[Twist::BadIcrc]);
        a.each([Twist::BadIcrc, Twist::OtherQp(0x40), Twist::OtherPKey(1)], |a, twist| {
            let message = a.plain(1);
            a.buffer(message);
            a.twisted(message, 0, twist);
        });
    };
};

pub(super) const REQUESTER: &[Case] = cases! { UC:
    "uc-messages", WrongRequest, "SENDs and WRITEs of any length go out with UC's opcodes, and complete with no answer.",
    |a| a.each(a.any_of(BOTH), |a, operation| {
        edges(a.mtu).into_iter().for_each(|len| { a.of(operation, len); });
        a.with_immediate(operation, 0, IMMEDIATE);
        a.with_immediate(operation, a.len_of(2), 0);
    });

    "uc-no-resend", NeedlessResend, "PSNs go on across the wrap, and nothing is ever sent twice.",
    |a| {
        a.script.first_psn = LAST_PSN;
        a.script.peer.lingers = true;
        a.plain(2);
    };
};
