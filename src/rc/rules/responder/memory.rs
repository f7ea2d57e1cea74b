//! What a responder's memory holds, and what it has held of late.

use std::collections::VecDeque;

/// The most bytes of history that are kept, beside those of the latest change.
const MOST_KEPT: usize = 16 << 20;
/// What a change costs to keep, beside its bytes.
const OVERHEAD: usize = 64;

/// A count of the requests so far, which orders the changes.
pub(super) type Serial = u64;

#[derive(Clone, Debug)]
pub(super) struct Memory {
    pub(super) bytes: Vec<u8>,
    history: VecDeque<Change>,
    kept: usize,
}

#[derive(Clone, Debug)]
struct Change {
    serial: Serial,
    start: usize,
    /// What was there before, or what may be there instead if the write is tentative.
    other: Vec<u8>,
    is_tentative: bool,
}

impl Memory {
    pub(super) fn new(len: usize) -> Self {
        Self { bytes: vec![0; len], history: VecDeque::new(), kept: 0 }
    }

    /// The range lies within the memory.
    pub(super) fn write(&mut self, serial: Serial, start: usize, data: &[u8]) {
        let place = &mut self.bytes[start..][..data.len()];
        let other = place.to_vec();
        place.copy_from_slice(data);
        self.keep(Change { serial, start, other, is_tentative: false });
    }

    /// A responder may write a packet before it finds that it has no receive buffer for it.
    pub(super) fn write_perhaps(&mut self, serial: Serial, start: usize, data: &[u8]) {
        self.keep(Change { serial, start, other: data.into(), is_tentative: true });
    }

    fn keep(&mut self, change: Change) {
        while self.kept > MOST_KEPT
            && let Some(oldest) = self.history.pop_front()
        {
            self.kept -= oldest.other.len() + OVERHEAD;
        }
        self.kept += change.other.len() + OVERHEAD;
        self.history.push_back(change);
    }

    /// Undoes this request and all after it.
    pub(super) fn roll_back(&mut self, serial: Serial) {
        while self.history.back().is_some_and(|it| it.serial >= serial)
            && let Some(Change { start, other, is_tentative, .. }) = self.history.pop_back()
        {
            self.kept -= other.len() + OVERHEAD;
            if !is_tentative {
                self.bytes[start..][..other.len()].copy_from_slice(&other);
            }
        }
    }

    /// Allows what was there before this request, and before each after it, to have stayed.
    pub(super) fn doubt(&mut self, serial: Serial) {
        let changes = self.history.iter_mut().rev().take_while(|it| it.serial >= serial);
        changes.for_each(|it| it.is_tentative = true);
    }

    /// The first byte of `data` that its place has not held at any time since that request.
    pub(super) fn first_wrong(&self, since: Serial, start: usize, data: &[u8]) -> Option<usize> {
        let now = self.bytes.get(start..).unwrap_or_default();
        if now.starts_with(data) {
            return None;
        }
        let mut is_right = Vec::from_iter((0..data.len()).map(|at| now.get(at) == Some(&data[at])));
        for change in self.history.iter().filter(|it| it.is_tentative || it.serial >= since) {
            let end = (change.start + change.other.len()).min(start + data.len());
            for place in change.start.max(start)..end {
                is_right[place - start] |=
                    change.other[place - change.start] == data[place - start];
            }
        }
        is_right.iter().position(|it| !it)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_history_is_bounded_and_keeps_the_latest_changes() {
        let mut memory = Memory::new(1 << 20);
        for serial in 1..=20 {
            memory.write(serial, 0, &vec![serial as u8; 1 << 20]);
        }
        assert_eq!((memory.history.len(), memory.kept), (16, 16 * ((1 << 20) + OVERHEAD)));
        assert_eq!([3, 4].map(|old| memory.first_wrong(0, 0, &[old])), [Some(0), None]);
        memory.roll_back(19);
        assert_eq!((memory.bytes[0], memory.kept), (18, 14 * ((1 << 20) + OVERHEAD)));
    }
}
