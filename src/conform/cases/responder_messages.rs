//! Cases in which a responder gets valid messages in order.

use super::case::{Case, cases};
use crate::conform::author::{Author, IMMEDIATE};
use crate::conform::device::Operations as Op;
use crate::conform::script::{Action, KEY, Twist, VA};
use crate::rc::Work;

/// Lengths around the sizes of a pad and of a packet.
pub(super) fn edges(mtu: usize) -> [usize; 9] {
    [1, 2, 3, 4, mtu - 1, mtu, mtu + 1, 2 * mtu, 3 * mtu - 2]
}

/// Many packets at the smallest MTU, and a length of over 16 bits at the largest.
pub(super) fn long_messages(a: &mut Author, add: fn(&mut Author, Op, usize) -> usize) {
    let largest = a.mtus[a.mtus.len() - 1];
    for (mtu, len) in [(a.mtus[0], a.len_of(70)), (largest, (64 << 10) + 5)] {
        a.restart_with(mtu);
        a.script.memory_len = len.next_multiple_of(a.mtu);
        for operation in a.any_of(Op::SEND | Op::WRITE | Op::READ) {
            add(a, operation, len);
        }
    }
}

fn store(a: &mut Author, word: u64) {
    let message = match a.operations.contains(Op::FETCH_ADD) {
        true => a.add(Work::FetchAdd { va: VA, r_key: KEY, add: word }),
        false => a.add(Work::CompareSwap { va: VA, r_key: KEY, compare: 0, swap: word }),
    };
    a.deliver(message);
}

pub(super) const CASES: &[Case] = cases! { RC:
    "send", WrongCompletion, "A SEND of any length is acknowledged, and fills the next receive buffer.",
    |a| a.each(edges(a.mtu), |a, len| { a.run(Op::SEND, len); });

    "write", WrongMemory, "A WRITE of any length is acknowledged, and changes its own bytes and no others.",
    |a| a.each(edges(a.mtu), |a, len| {
        let write = a.access(Op::WRITE, 3, KEY, len);
        a.deliver(write);
    });

    "read", WrongReadData, "A READ of any length is answered with the memory, in packets of one MTU.",
    |a| a.each(edges(a.mtu), |a, len| {
        a.fill(len + 3);
        let read = a.access(Op::READ, 3, KEY, len);
        a.deliver(read);
    });

    "immediate", WrongCompletion, "The immediate of a SEND or a WRITE comes in the completion of one receive, even if it is 0.",
    |a| a.each(a.any_of(Op::SEND | Op::WRITE), |a, operation| {
        for (packets, value) in [(1, IMMEDIATE), (2, 0), (3, 7)] {
            let message = a.with_immediate(operation, a.len_of(packets), value);
            a.deliver(message);
        }
        a.run(operation, 4);
    });

    "write-takes-no-receive", WrongCompletion, "A WRITE without an immediate leaves the receive buffers alone.",
    |a| {
        let write = a.of(Op::WRITE, 8);
        let other = a.with_immediate(Op::WRITE, 8, IMMEDIATE);
        a.step(other, 0, Action::Receive(0));
        a.packet(write, 0);
        a.packet(other, 0);
    };

    "receives-in-order", WrongCompletion, "Receive buffers are used in the order of posting, and may be larger than their messages.",
    |a| {
        let sends = [a.of(Op::SEND, a.len_of(2)), a.of(Op::SEND, 3), a.of(Op::SEND, 9)];
        sends.iter().for_each(|send| a.step(*send, 0, Action::Receive(4 * a.mtu)));
        sends.iter().for_each(|send| a.rest(*send, 0));
    };

    "empty-messages", FalseRefusal, "A SEND, a WRITE or a READ of no bytes takes one PSN, and is answered.",
    |a| a.each(a.any_of(Op::SEND | Op::WRITE | Op::READ), |a, operation| {
        a.run(operation, 0);
        a.run(operation, 4);
    });

    "empty-access-unchecked", FalseRefusal, "A WRITE or a READ of no bytes is not checked for its key or its address.",
    |a| a.each(a.any_of(Op::WRITE | Op::READ), |a, operation| {
        for (offset, r_key) in [(0, !KEY), (1 << 40, KEY)] {
            let message = a.access(operation, offset, r_key, 0);
            a.deliver(message);
        }
    });

    "pad", WrongMemory, "The pad is neither written nor delivered, whatever it holds.",
    |a| a.each(a.any_of(Op::SEND | Op::WRITE), |a, operation| {
        for len in [3, 2, 1] {
            let message = a.of(operation, len);
            a.buffer(message);
            a.twisted(message, 0, Twist::DirtyPad);
        }
    });

    "solicited-event", FalseRefusal, "A message with the bits SE and MigReq is carried out like any other.",
    |a| a.each(a.any_of(Op::SEND | Op::WRITE), |a, operation| {
        let message = a.with_immediate(operation, 5, IMMEDIATE);
        a.buffer(message);
        a.twisted(message, 0, Twist::Solicited);
    });

    "fetch-add", WrongAtomicResult, "A FETCH ADD gives the old word, and adds to all 64 bits of it, little-endian and wrapping.",
    |a| for add in [0xffff_ffff, 1, u64::MAX - 5, 0] {
        let message = a.add(Work::FetchAdd { va: VA + 8, r_key: KEY, add });
        a.deliver(message);
    };

    "compare-swap", WrongAtomicResult, "A COMPARE SWAP gives the old word, and swaps only if all 64 bits are equal.",
    |a| a.each([0, 1, 1 << 63], |a, difference| {
        store(a, 0x0102_0304_0506_0708);
        let message = a.add(Work::CompareSwap { va: VA, r_key: KEY, compare: 0x0102_0304_0506_0708 ^ difference, swap: 9 });
        a.deliver(message);
        a.run(Op::COMPARE_SWAP, 8);
    });

    "send-with-invalidate", AccessNotRefused, "A SEND with invalidate is delivered, and the key that it names no longer works.",
    |a| a.each([1, 2], |a, packets| {
        a.run(Op::INVALIDATE, a.len_of(packets));
        a.run(a.any_of(Op::WRITE | Op::READ)[0], 4);
    });

    "flush", MissingAnswer, "A FLUSH is answered with an empty READ response, and so is its duplicate.",
    |a| {
        let flush = a.run(Op::FLUSH, 2 * a.mtu);
        a.run(Op::FLUSH, 8);
        a.packet(flush, 0);
    };

    "atomic-write", MissingAnswer, "An ATOMIC WRITE is answered with an empty READ response, and is not carried out twice.",
    |a| {
        let first = a.run(Op::ATOMIC_WRITE, 8);
        a.run(Op::ATOMIC_WRITE, 8);
        a.packet(first, 0);
    };

    "ack-within-message", MissingAck, "A First or a Middle that asks for an ACK gets one, whose MSN does not count its message yet.",
    |a| a.each(a.any_of(Op::SEND | Op::WRITE), |a, operation| {
        let message = a.of(operation, a.len_of(3));
        a.buffer(message);
        (0..3).for_each(|index| a.asking(message, index, Twist::None));
    });

    "no-ack-asked", MissingCompletion, "A message that asks for no ACK is carried out and counted all the same.",
    |a| a.each(a.any_of(Op::SEND | Op::WRITE | Op::READ | Op::FETCH_ADD), |a, operation| {
        let message = a.of(operation, 8);
        a.buffer(message);
        a.step(message, 0, Action::Request { twist: Twist::None, asks: false, is_hurried: false });
        a.run(operation, 8);
    });

    "msn", WrongMsn, "The MSN counts each message once, whatever its operation and its length.",
    |a| for operation in (a.operations & Op::USUAL).each() {
        a.run(operation, a.len_of(2));
        a.run(operation, 8);
    };

    "read-takes-psns", FalseSequenceNak, "A READ takes one PSN for each of its responses.",
    |a| a.each([a.mtu, a.mtu + 1, 3 * a.mtu], |a, len| {
        a.run(Op::READ, len);
        a.run(Op::READ, 1);
    });

    "burst", MissingAnswer, "Requests that come without a pause are carried out, and answered, in their order.",
    |a| {
        let operations = (a.operations & Op::USUAL).each();
        let messages = Vec::from_iter(operations.flat_map(|it| [it, it]).map(|it| a.of(it, 8)));
        messages.iter().for_each(|message| a.buffer(*message));
        for message in messages.iter().copied() {
            a.step(message, 0, Action::Request { twist: Twist::None, asks: true, is_hurried: true });
        }
    };

    "long-messages", WrongMemory, "Messages of 70 packets, and of over 64 KiB, are carried out whole.",
    |a| long_messages(a, Author::run);

    "every-mtu", FalseRefusal, "It keeps to whichever MTU the connection has.",
    |a| for mtu in a.mtus.clone() {
        a.restart_with(mtu);
        for operation in a.any_of(Op::SEND | Op::WRITE | Op::READ) {
            a.run(operation, a.len_of(2));
        }
    };

    "other-partition", WrongDestination, "In a partition other than the default, it answers with that one's P_Key.",
    |a| {
        a.script.p_key = Some(0x8123);
        a.run_plain(1);
    };
};
