//! Cases in which a responder has to drop a packet, or to refuse one.

use super::case::{Case, cases};
use crate::conform::author::{Author, IMMEDIATE};
use crate::conform::device::Operations as Op;
use crate::conform::script::{Action, KEY, Twist};
use crate::header::Opcode;

const ACCESSES: Op =
    Op(Op::WRITE.0 | Op::READ.0 | Op::COMPARE_SWAP.0 | Op::FETCH_ADD.0 | Op::ATOMIC_WRITE.0);
const ON_WORDS: Op = Op(Op::COMPARE_SWAP.0 | Op::FETCH_ADD.0 | Op::ATOMIC_WRITE.0);

/// A twisted packet leaves no trace, whether its PSN is due or past.
pub(super) fn dropped(a: &mut Author, twists: &[Twist]) {
    a.each(twists, |a, twist| {
        let message = a.plain(1);
        a.buffer(message);
        a.twisted(message, 0, *twist);
        a.packet(message, 0);
        a.twisted(message, 0, *twist);
    });
}

/// One access of each kind, each on its own connection.
fn refused(a: &mut Author, operations: Op, offset: impl Fn(&Author, Op) -> i64, r_key: u32) {
    a.each(a.any_of(operations), |a, operation| {
        let message = a.access(operation, offset(a, operation), r_key, 8);
        a.deliver(message);
    });
}

/// A SEND and a WRITE of `packets` packets, of which the one at `index` is twisted and is the last to be sent.
fn spoilt(a: &mut Author, operations: Op, packets: usize, index: i64, twist: Twist) {
    a.each(a.any_of(operations), |a, operation| {
        let message = a.of(operation, a.len_of(packets));
        if a.takes_receive(message) {
            a.step(message, 0, Action::Receive(4 * a.mtu));
        }
        (0..index).for_each(|index| a.packet(message, index));
        a.asking(message, index, twist);
    });
}

pub(super) const CASES: &[Case] = cases! { RC:
    "bad-icrc", FalseAck, "A packet with a bad ICRC is dropped in silence.",
    |a| {
        dropped(a, &[Twist::BadIcrc]);
        a.each(a.any_of(Op::USUAL), |a, operation| {
            let message = a.of(operation, a.len_of(3));
            a.buffer(message);
            a.packet(message, 0);
            a.twisted(message, a.packets(message).min(2) - 1, Twist::BadIcrc);
        });
    };

    "other-qp", FalseAck, "A packet for another queue pair is dropped in silence.",
    |a| dropped(a, &[Twist::OtherQp(0x40), Twist::OtherQp(0x80_0000)]);

    "other-p-key", FalseAck, "A packet whose P_Key does not match is dropped in silence.",
    |a| dropped(a, &[Twist::OtherPKey(0x0001), Twist::OtherPKey(0x4000)]);

    "reserved-opcode", FalseAck, "A packet with a reserved opcode is dropped or refused, and never carried out.",
    |a| dropped(a, &[Twist::BareOpcode(Opcode(0x18)), Twist::BareOpcode(Opcode(0x1f))]);

    "other-transport", FalseAck, "A packet with the opcode of another transport, or of a response, is never carried out.",
    |a| a.each([Opcode::UC_SEND_ONLY, Opcode::RC_RDMA_READ_RESPONSE_ONLY], |a, opcode| {
        let message = a.of(a.any_of(Op::SEND | Op::WRITE)[0], 4);
        a.buffer(message);
        a.twisted(message, 0, Twist::Opcode(opcode));
        a.twisted(message, 0, Twist::OtherData);
        a.run_plain(1);
    });

    "missing-header", FalseAck, "A packet that is too short for its opcode's headers is dropped or refused.",
    |a| {
        let message = a.of(Op::SEND, 4);
        a.buffer(message);
        a.twisted(message, 0, Twist::BareOpcode(Opcode::RC_RDMA_WRITE_ONLY));
        a.packet(message, 0);
    };

    "missing-first", InvalidRequestTaken, "A Middle or a Last with no First is an invalid request, also after a whole message.",
    |a| a.each(a.any_of(Op::SEND | Op::WRITE), |a, operation| for (is_later, index) in [(false, 1), (false, 2), (true, 1), (true, 2)] {
        a.restart();
        if is_later {
            a.run(operation, a.len_of(2));
        }
        let message = a.of(operation, a.len_of(3));
        a.buffer(message);
        a.asking(message, index, Twist::Shift(-index));
    });

    "missing-last", InvalidRequestTaken, "A message that starts within another of its kind is an invalid request.",
    |a| a.each(a.any_of(Op::SEND | Op::WRITE), |a, operation| for packets in [1, 2] {
        a.restart();
        let open = a.of(operation, a.len_of(2));
        let next = a.of(operation, a.len_of(packets));
        a.buffer(open);
        a.buffer(next);
        a.packet(open, 0);
        a.asking(next, 0, Twist::Shift(-1));
    });

    "interleaved", InvalidRequestTaken, "A packet of another operation within a message is an invalid request.",
    |a| for outer in a.any_of(Op::SEND | Op::WRITE) {
        for inner in a.any_of(Op::USUAL & !outer) {
            let open = a.of(outer, a.len_of(2));
            let other = a.of(inner, 8);
            a.buffer(open);
            a.buffer(other);
            a.packet(open, 0);
            a.asking(other, 0, Twist::Shift(-1));
            a.restart();
        }
        let last = if outer == Op::SEND { Opcode::RC_RDMA_WRITE_LAST } else { Opcode::RC_SEND_LAST };
        if a.operations.contains(Op::SEND | Op::WRITE) {
            spoilt(a, outer, 2, 1, Twist::Opcode(last));
        }
    };

    "short-first-or-middle", InvalidRequestTaken, "A First or a Middle of less than the MTU is an invalid request.",
    |a| for (index, lack) in [(0, 4), (1, 4), (1, 1)] {
        spoilt(a, Op::SEND | Op::WRITE, 3, index, Twist::Len(a.mtu - lack));
    };

    "above-mtu", InvalidRequestTaken, "A payload above the MTU is an invalid request.",
    |a| {
        a.each(a.any_of(Op::SEND | Op::WRITE), |a, operation| {
            let message = a.of(operation, 1);
            a.step(message, 0, Action::Receive(4 * a.mtu));
            a.twisted(message, 0, Twist::Len(a.mtu + 1));
        });
        for index in 0..3 {
            spoilt(a, Op::SEND & a.operations, 3, index, Twist::Len(a.mtu + 4));
        }
    };

    "empty-last", InvalidRequestTaken, "A Last with no payload is an invalid request.",
    |a| spoilt(a, Op::SEND, 2, 1, Twist::Len(0));

    "write-shorter-than-said", InvalidRequestTaken, "A WRITE that ends before its dma_length is an invalid request.",
    |a| {
        spoilt(a, Op::WRITE, 1, 0, Twist::Total(6));
        spoilt(a, Op::WRITE, 2, 1, Twist::Len(4));
    };

    "write-longer-than-said", InvalidRequestTaken, "A WRITE that goes beyond its dma_length is an invalid request, and writes nothing there.",
    |a| {
        spoilt(a, Op::WRITE, 1, 0, Twist::Total(4));
        spoilt(a, Op::WRITE, 2, 1, Twist::Len(6));
        spoilt(a, Op::WRITE, 2, 0, Twist::Total(8));
    };

    "first-fills-write", InvalidRequestTaken, "A WRITE whose First fills its dma_length is refused there, or at its next packet.",
    |a| {
        let write = a.of(Op::WRITE, a.len_of(2));
        a.twisted(write, 0, Twist::Total(a.mtu as u32));
        a.packet(write, 1);
    };

    "send-too-long", InvalidRequestTaken, "A SEND that is longer than its buffer, even by a byte, is refused.",
    |a| a.each([1, 2], |a, packets| {
        let send = a.of(Op::SEND, a.len_of(packets));
        a.step(send, 0, Action::Receive(a.len_of(packets) - 1));
        a.rest(send, 0);
    });

    "misaligned-atomic", InvalidRequestTaken, "An atomic whose address is not a multiple of 8 is an invalid request.",
    |a| for offset in [1, 4] {
        refused(a, ON_WORDS, |_, _| offset, KEY);
    };

    "edges-of-memory", FalseRefusal, "The first and the last byte of the memory, and all of it at once, can be reached.",
    |a| a.each(a.any_of(ACCESSES), |a, operation| {
        let size = a.script.memory_len;
        for (offset, len) in [(size - 8, 8), (0, 8), (0, size)] {
            let message = a.access(operation, offset as i64, KEY, len);
            a.deliver(message);
        }
    });

    "past-end-of-memory", AccessNotRefused, "An access that ends past the memory, even by a byte, draws a remote access NAK.",
    |a| refused(a, ACCESSES, |a, it| a.script.memory_len as i64 - if ON_WORDS.contains(it) { 0 } else { 7 }, KEY);

    "before-start-of-memory", AccessNotRefused, "An access that starts before the memory draws a remote access NAK.",
    |a| refused(a, ACCESSES, |_, it| if ON_WORDS.contains(it) { -8 } else { -1 }, KEY);

    "far-address", AccessNotRefused, "All 64 bits of an address count, and a range does not wrap around.",
    |a| {
        for bit in [32, 48, 63] {
            refused(a, ACCESSES, |_, _| 1 << bit, KEY);
        }
        a.each(a.any_of(Op::WRITE | Op::READ), |a, operation| {
            let message = a.of(operation, 16);
            a.twisted(message, 0, Twist::Va(u64::MAX - 7));
        });
    };

    "huge-length", AccessNotRefused, "All 32 bits of a dma_length count.",
    |a| a.each(a.any_of(Op::WRITE | Op::READ), |a, operation| for bit in [16, 24, 31] {
        a.restart();
        let message = a.of(operation, a.len_of(2));
        a.twisted(message, 0, Twist::Total(1 << bit | a.len_of(2) as u32));
    });

    "duplicate-read-checked", FalseAnswer, "The duplicate of a READ gets no data if its key is wrong, or its range lies outside the memory.",
    |a| a.each([Twist::OtherKey(1), Twist::Total(a.script.memory_len as u32 + 1)], |a, twist| {
        let read = a.run(Op::READ, 8);
        a.twisted(read, 0, twist);
    });

    "range-checked-at-first", AccessNotRefused, "The whole range is checked before any of it is written or read.",
    |a| a.each(a.any_of(Op::WRITE | Op::READ), |a, operation| {
        let message = a.access(operation, (a.script.memory_len - a.mtu) as i64, KEY, a.len_of(2));
        a.packet(message, 0);
    });

    "wrong-key", AccessNotRefused, "An access whose key is wrong in any bit draws a remote access NAK.",
    |a| {
        for bit in [0, 12, 31] {
            refused(a, ACCESSES, |_, _| 0, KEY ^ 1 << bit);
        }
        a.each(a.any_of(Op::WRITE | Op::READ), |a, operation| {
            a.run(operation, 8);
            let message = a.access(operation, 0, KEY ^ 1, a.len_of(2));
            a.packet(message, 0);
        });
    };

    "after-access-error", ActiveAfterFailure, "After a remote access NAK, nothing is carried out, not even with the refused PSN.",
    |a| a.each([-1, 0], |a, shift| {
        let wrong = a.access(a.any_of(ACCESSES)[0], 0, KEY ^ 1, 8);
        let next = a.plain(1);
        a.buffer(next);
        a.packet(wrong, 0);
        a.twisted(next, 0, Twist::Shift(shift));
    });

    "after-invalid-request", ActiveAfterFailure, "The same holds after an invalid request, and no receive succeeds any more.",
    |a| a.each(a.any_of(Op::SEND | Op::WRITE), |a, operation| for shift in [0, 1] {
        a.restart();
        let next = a.with_immediate(operation, 5, IMMEDIATE);
        let wrong = a.of(operation, a.len_of(2));
        a.buffer(next);
        a.twisted(wrong, 1, Twist::Shift(-2));
        a.twisted(next, 0, Twist::Shift(shift));
    });
};
