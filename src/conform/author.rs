//! The words in which cases and random runs write their scripts.

use std::sync::Arc;

use super::device::Operations;
use super::script::{Action, KEY, Mishap, Peer, Script, Step, Twist, VA};
use crate::header::{Mtu, Operation, Transport};
use crate::rc::Work;
use crate::rc::config::MOST_RETRIES;
use crate::rc::dice::Dice;

/// How many MTUs the memory has, unless a script needs more.
const MEMORY_MTUS: usize = 8;
/// An immediate whose bytes all differ, and whose top bit is set.
pub(super) const IMMEDIATE: u32 = 0x8102_03f4;

pub(super) struct Author {
    /// What the device can do, and the MTUs that it can have from the smallest on.
    pub(super) operations: Operations,
    pub(super) mtus: Vec<Mtu>,
    /// The MTU of the script that is being written, in bytes.
    pub(super) mtu: usize,
    pub(super) script: Script,
    finished: Vec<Script>,
}

impl Author {
    pub(super) fn new(transport: Transport, operations: Operations, mtus: &[Mtu]) -> Self {
        let script = blank(transport, mtus[0]);
        Self {
            operations,
            mtus: mtus.into(),
            mtu: script.mtu() as usize,
            script,
            finished: Vec::new(),
        }
    }

    /// Starts another script, on a new connection.
    pub(super) fn restart(&mut self) {
        self.restart_with(self.mtus[0]);
    }

    pub(super) fn restart_with(&mut self, mtu: Mtu) {
        let fresh = blank(self.script.transport, mtu);
        self.mtu = fresh.mtu() as usize;
        self.finished.push(std::mem::replace(&mut self.script, fresh));
    }

    /// Writes a script for each item.
    pub(super) fn each<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        write: impl Fn(&mut Self, T),
    ) {
        for item in items {
            write(self, item);
            self.restart();
        }
    }

    /// Those of these operations that the device has, or else the first, which makes the case unsupported.
    pub(super) fn any_of(&self, wanted: Operations) -> Vec<Operations> {
        let had = Vec::from_iter((wanted & self.operations).each());
        if had.is_empty() { wanted.each().take(1).collect() } else { had }
    }

    pub(super) fn finish(mut self) -> Vec<Script> {
        self.restart();
        self.finished.retain(|script| !script.messages.is_empty());
        self.finished
    }

    /// Bytes that differ from one message to the next, and of which none is 0.
    pub(super) fn data(&self, len: usize) -> Arc<[u8]> {
        Dice::Seeded(self.script.messages.len() as u64)
            .bytes(len)
            .into_iter()
            .map(|byte| byte.max(1))
            .collect()
    }

    pub(super) fn add(&mut self, work: Work) -> usize {
        self.script.messages.push(work);
        self.script.messages.len() - 1
    }

    /// A message of one operation, `offset` bytes into the memory. An atomic takes no notice of `len`.
    pub(super) fn access(
        &mut self,
        operation: Operations,
        offset: i64,
        r_key: u32,
        len: usize,
    ) -> usize {
        let va = VA.wrapping_add_signed(offset);
        let data = self.data(len);
        let word = 0x8877_6655_4433_2211 + self.script.messages.len() as u64;
        self.add(match operation {
            Operations::SEND => Work::Send { data, immediate: None },
            Operations::INVALIDATE => Work::SendWithInvalidate { data, r_key },
            Operations::WRITE => Work::Write { va, r_key, data, immediate: None },
            Operations::READ => Work::Read { va, r_key, len: len as u32 },
            Operations::COMPARE_SWAP => Work::CompareSwap { va, r_key, compare: 0, swap: word },
            Operations::FETCH_ADD => Work::FetchAdd { va, r_key, add: word },
            Operations::FLUSH => Work::Flush { va, r_key, len: len as u32 },
            _ => Work::AtomicWrite { va, r_key, data: word.to_le_bytes() },
        })
    }

    /// The same at the start of the memory, with the right key.
    pub(super) fn of(&mut self, operation: Operations, len: usize) -> usize {
        self.access(operation, 0, KEY, len)
    }

    /// A SEND or a WRITE with an immediate.
    pub(super) fn with_immediate(
        &mut self,
        operation: Operations,
        len: usize,
        value: u32,
    ) -> usize {
        let message = self.of(operation, len);
        if let Work::Send { immediate, .. } | Work::Write { immediate, .. } =
            &mut self.script.messages[message]
        {
            *immediate = Some(value);
        }
        message
    }

    /// A WRITE, or a SEND if the device has no WRITE, of this many packets. Each goes to another place.
    pub(super) fn plain(&mut self, packets: usize) -> usize {
        let operation =
            self.any_of(Operations::SEND | Operations::WRITE).pop().unwrap_or(Operations::WRITE);
        let offset = self.script.messages.len() as i64 % 16 * 16;
        self.access(operation, offset, KEY, self.len_of(packets))
    }

    /// A length that takes this many packets, the last of which needs a pad.
    pub(super) const fn len_of(&self, packets: usize) -> usize {
        (packets - 1) * self.mtu + 5
    }

    /// How many request packets a message has.
    pub(super) fn packets(&self, message: usize) -> i64 {
        let work = &self.script.messages[message];
        if work.operation() == Operation::RdmaReadRequest { 1 } else { work.span(self.mtu as u32) }
    }

    pub(super) fn takes_receive(&self, message: usize) -> bool {
        let work = &self.script.messages[message];
        work.operation() == Operation::Send
            || matches!(work, Work::Write { immediate: Some(_), .. })
    }

    pub(super) fn step(&mut self, message: usize, index: i64, action: Action) {
        self.script.steps.push(Step { message, index, action });
    }

    /// Gives a responder a buffer that is just large enough for the message, if that takes one.
    pub(super) fn buffer(&mut self, message: usize) {
        if self.takes_receive(message) {
            let len = self.script.messages[message].data().len();
            self.step(message, 0, Action::Receive(len));
        }
    }

    /// Sends one packet to a responder. It asks for an ACK if it ends its message.
    pub(super) fn packet(&mut self, message: usize, index: i64) {
        self.twisted(message, index, Twist::None);
    }

    pub(super) fn twisted(&mut self, message: usize, index: i64, twist: Twist) {
        let asks = index + 1 >= self.packets(message);
        self.step(message, index, Action::Request { twist, asks, is_hurried: false });
    }

    /// Sends a packet that asks for an ACK wherever it stands.
    pub(super) fn asking(&mut self, message: usize, index: i64, twist: Twist) {
        self.step(message, index, Action::Request { twist, asks: true, is_hurried: false });
    }

    /// Sends the packets of a message from this index on.
    pub(super) fn rest(&mut self, message: usize, from: i64) {
        for index in from..self.packets(message) {
            let asks = index + 1 == self.packets(message);
            self.step(
                message,
                index,
                Action::Request { twist: Twist::None, asks, is_hurried: !asks },
            );
        }
    }

    /// Sends a whole message, with a buffer before it if it takes one.
    pub(super) fn deliver(&mut self, message: usize) -> usize {
        self.buffer(message);
        self.rest(message, 0);
        message
    }

    /// Adds a message and sends it.
    pub(super) fn run(&mut self, operation: Operations, len: usize) -> usize {
        let message = self.of(operation, len);
        self.deliver(message)
    }

    pub(super) fn run_plain(&mut self, packets: usize) -> usize {
        let message = self.plain(packets);
        self.deliver(message)
    }

    /// Puts data into the start of a responder's memory for a READ to find, if the device has a way.
    pub(super) fn fill(&mut self, len: usize) {
        if self.operations.contains(Operations::WRITE) {
            self.run(Operations::WRITE, len);
        }
    }

    /// Lets something befall a requester's packet once.
    pub(super) fn mishap(&mut self, message: usize, index: i64, mishap: Mishap) {
        self.step(message, index, Action::Mishap(mishap, 1));
    }
}

fn blank(transport: Transport, mtu: Mtu) -> Script {
    Script {
        transport,
        mtu,
        first_psn: 100,
        p_key: None,
        rd_atomic: 4,
        // Linux takes 7 for no limit, which only one case is about.
        retry: MOST_RETRIES - 1,
        rnr_retry: MOST_RETRIES,
        rnr_timer: None,
        memory_len: MEMORY_MTUS * mtu.bytes().unwrap_or(0),
        messages: Vec::new(),
        steps: Vec::new(),
        peer: Peer::default(),
    }
}
