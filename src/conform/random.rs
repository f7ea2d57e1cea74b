//! Random scripts.

use super::author::Author;
use super::device::Operations;
use super::script::{Action, KEY, Mishap, Posting, Twist};
use crate::header::Transport;
use crate::rc::dice::Dice;
use crate::rc::{Choice, Role, Work};

const MOST_MESSAGES: usize = 8;
/// Most accesses start within this many bytes, so that they meet.
const CROWDED: usize = 64;

pub(super) fn write(a: &mut Author, role: Role, dice: &mut Dice) {
    if dice.below(4) == 3 {
        a.restart_with(pick(&a.mtus, dice));
    }
    a.script.first_psn = dice.first_psn();
    a.script.rd_atomic = pick(&[4, 1, 2, 16], dice);
    let possible = match (a.script.transport, role) {
        (Transport::UC, _) => Operations::SEND | Operations::WRITE,
        (_, Role::Requester) => Operations::USUAL,
        // Without its key, the rest of a run would test little.
        (_, Role::Responder) => !Operations::INVALIDATE,
    };
    let operations = a.any_of(possible);
    let count = 1 + dice.index(MOST_MESSAGES);
    let faulty = if dice.below(4) == 3 { Some(dice.index(count)) } else { None };
    for index in 0..count {
        add_message(a, pick(&operations, dice), faulty == Some(index), dice);
    }
    match role {
        Role::Requester => add_mishaps(a, dice),
        Role::Responder if a.script.transport == Transport::UC => send_once(a, dice),
        Role::Responder => send_until_done(a, dice),
    }
}

fn pick<T: Copy>(items: &[T], dice: &mut Dice) -> T {
    items[dice.index(items.len())]
}

fn add_message(a: &mut Author, operation: Operations, is_faulty: bool, dice: &mut Dice) {
    let is_on_word = (Operations::COMPARE_SWAP | Operations::FETCH_ADD | Operations::ATOMIC_WRITE)
        .contains(operation);
    let longest = if dice.below(2) == 0 { 16 } else { 4 * a.mtu };
    let len = if is_on_word { 8 } else { dice.length(longest, a.mtu) };
    // Nothing says whether a FLUSH of no bytes is checked for its key and address.
    let len = len.max(usize::from(operation == Operations::FLUSH));
    let room = a.script.memory_len - len;
    let mut offset = if dice.below(8) == 7 { room } else { dice.index(CROWDED) } as i64;
    let mut r_key = KEY;
    match is_faulty.then(|| dice.below(3)) {
        Some(0) => r_key ^= 1 << dice.below(32),
        Some(1) => offset = room as i64 + pick(&[8, 1], dice),
        Some(_) => offset = -pick(&[8, 1], dice),
        None => {}
    }
    let message =
        a.access(operation, if is_on_word { offset.div_euclid(8) * 8 } else { offset }, r_key, len);
    match &mut a.script.messages[message] {
        Work::Send { immediate, .. } | Work::Write { immediate, .. } if dice.below(3) == 2 => {
            *immediate = Some(dice.below(1 << 32) as u32);
        }
        Work::FetchAdd { add, .. } => *add = dice.next(),
        _ => {}
    }
}

fn damage(dice: &mut Dice) -> Twist {
    match dice.below(3) {
        0 => Twist::BadIcrc,
        // The low bits could name a queue pair that is there.
        1 => Twist::OtherQp(0x1000 << dice.below(12)),
        _ => Twist::OtherPKey(1 << dice.below(15)),
    }
}

/// Every request packet, in order.
fn places(a: &Author) -> Vec<(usize, i64)> {
    (0..a.script.messages.len())
        .flat_map(|message| (0..a.packets(message)).map(move |index| (message, index)))
        .collect()
}

fn send(a: &mut Author, (message, index): (usize, i64), twist: Twist, dice: &mut Dice) {
    let asks = (index + 1 >= a.packets(message)) != (dice.below(6) == 5);
    a.step(message, index, Action::Request { twist, asks, is_hurried: dice.below(2) == 1 });
}

/// What a responder sees of a requester on a bad network. Each packet comes in its turn in the end.
fn send_until_done(a: &mut Author, dice: &mut Dice) {
    let places = places(a);
    let spoilt = if dice.below(6) == 5 { Some(dice.index(places.len())) } else { None };
    a.script.rnr_timer = Some(dice.below(32) as u8);
    for (due, &(message, index)) in places.iter().enumerate() {
        let is_send = a.script.messages[message].operation() == crate::header::Operation::Send;
        let takes_receive =
            a.takes_receive(message) && index == if is_send { 0 } else { a.packets(message) - 1 };
        if takes_receive {
            if dice.below(4) == 3 {
                places[due..]
                    .iter()
                    .take(1 + dice.index(3))
                    .for_each(|place| send(a, *place, Twist::None, dice));
            }
            a.buffer(message);
        }
        while dice.below(4) == 3 {
            disturb(a, &places, due, dice);
        }
        let len = a.script.messages[message].data().len();
        let twist = match dice.below(3) {
            _ if spoilt != Some(due) || len <= a.mtu => Twist::None,
            0 => Twist::Len(1 + dice.index(a.mtu + 8)),
            1 => Twist::Total(1 + dice.index(len + 8) as u32),
            _ => Twist::Shift(-1),
        };
        send(a, (message, index), twist, dice);
    }
    while dice.below(2) == 1 {
        disturb(a, &places, places.len(), dice);
    }
}

/// Sends something other than the packet that is due.
fn disturb(a: &mut Author, places: &[(usize, i64)], due: usize, dice: &mut Dice) {
    let (earlier, later) = places.split_at(due);
    match dice.below(5) {
        0 | 1 if !earlier.is_empty() => {
            for &(message, index) in
                earlier[dice.index(earlier.len())..].iter().take(1 + dice.index(4))
            {
                // A READ is resumed at any of its responses.
                let span = a.script.messages[message].span(a.mtu as u32);
                let index =
                    if span > a.packets(message) { dice.below(span as u64) as i64 } else { index };
                send(a, (message, index), Twist::None, dice);
            }
        }
        2 | 3 => later
            .iter()
            .skip(1 + dice.index(2))
            .take(1 + dice.index(3))
            .for_each(|it| send(a, *it, Twist::None, dice)),
        _ => later.first().into_iter().for_each(|place| send(a, *place, damage(dice), dice)),
    }
}

/// On UC, each packet comes once, is lost, or is damaged.
fn send_once(a: &mut Author, dice: &mut Dice) {
    for (message, index) in places(a) {
        if index == 0 && a.takes_receive(message) && dice.below(8) < 7 {
            a.step(message, 0, Action::Receive(4 * a.mtu));
        }
        match dice.below(12) {
            10 => send(a, (message, index), damage(dice), dice),
            11 => {}
            _ => send(a, (message, index), Twist::None, dice),
        }
    }
}

fn add_mishaps(a: &mut Author, dice: &mut Dice) {
    let choices = [
        Choice::CoalesceAcks,
        Choice::ContinueResumedRead,
        Choice::NakAfterRnr,
        Choice::AckDuplicatesOwnPsn,
    ];
    let script = &mut a.script;
    script.peer.choices = choices.into_iter().filter(|_| dice.below(2) == 1).collect();
    script.peer.is_eager = dice.below(3) == 2;
    script.peer.posting = match dice.below(6) {
        5 => Posting::OneByOne,
        4 => Posting::Staggered,
        _ => Posting::AtOnce,
    };
    script.retry = pick(&[6, 6, 6, 2, 1], dice);
    script.rnr_retry = pick(&[7, 7, 7, 2, 1], dice);
    script.rnr_timer = if dice.below(2) == 1 { Some(1 + dice.below(24) as u8) } else { None };
    if script.transport == Transport::UC {
        return;
    }
    for _ in 0..dice.below(5) {
        let message = dice.index(a.script.messages.len());
        let span = a.script.messages[message].span(a.mtu as u32);
        let mut index = dice.below(span as u64) as i64;
        let mishap = match dice.below(10) {
            0 | 1 => Mishap::LoseRequest,
            2 | 3 => Mishap::LoseResponse,
            4 => pick(&[Mishap::RepeatRequest, Mishap::RepeatResponse], dice),
            5 => Mishap::DelayResponse,
            6 => Mishap::EchoResponse(1 + dice.below(4) as u8),
            7 => Mishap::TwistResponse(damage(dice)),
            _ => {
                index = if matches!(a.script.messages[message], Work::Send { .. }) {
                    0
                } else {
                    span - 1
                };
                Mishap::NotReady
            }
        };
        a.step(message, index, Action::Mishap(mishap, pick(&[1, 1, 2, 3], dice)));
    }
}
