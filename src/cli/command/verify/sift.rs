//! Sets the good packets of a capture aside on two threads, and gives the other frames in order.

use std::collections::VecDeque;
use std::sync::mpsc;
use std::thread;

use anyhow::{Context, Result};

use crate::capture::Batch;
use crate::cli::input::{Found, Input};
use crate::frame::Frame;
use crate::packet::{DialectRef, Packet};

/// The most batches that wait for the other thread. With that many, the reader sifts one itself.
const HANDED_OVER: usize = 3;
/// The most batches that have been read and not yet reported.
const UNREPORTED: usize = 6;

#[derive(Default)]
struct Sifted {
    batch: Batch,
    /// The indices of the frames that are not good packets.
    others: Vec<usize>,
}

impl Sifted {
    fn sift(&mut self, dialect: DialectRef<'_>, is_good: impl Fn(&Packet<'_>) -> bool) {
        let is_other = |&index: &usize| {
            !self.batch.frame(index, dialect).packet().as_ref().is_some_and(&is_good)
        };
        self.others.clear();
        self.others.extend((0..self.batch.len()).filter(is_other));
    }
}

/// Reads a capture that is a file, and so never keeps us waiting. It adds the packets that pass
/// `is_good` to `good`, and calls `visit` with every other frame.
pub(super) fn sift(
    input: &mut Input,
    dialect: DialectRef<'_>,
    is_good: impl Fn(&Packet<'_>) -> bool + Copy + Send,
    good: &mut u64,
    mut visit: impl FnMut(&Frame<'_>, Found<'_, '_>) -> Result<()>,
) -> Result<()> {
    let Input { reader, tally, .. } = input;
    thread::scope(|scope| {
        let (hand_over, handed) = mpsc::channel::<Sifted>();
        let (give_back, given_back) = mpsc::channel();
        thread::Builder::new().spawn_scoped(scope, move || {
            for mut sifted in handed {
                sifted.sift(dialect, is_good);
                // The reader has stopped at an error if nobody takes it.
                let _ = give_back.send(sifted);
            }
        })?;

        // The batches in the order of the file, with `None` for each that the other thread has.
        let (mut unreported, mut spare) = (VecDeque::<Option<Sifted>>::new(), Vec::<Sifted>::new());
        let has_two_cores = thread::available_parallelism().is_ok_and(|cores| cores.get() > 1);
        let most_handed_over = if has_two_cores { HANDED_OVER } else { 0 };
        let mut ended = None;
        loop {
            for place in unreported.iter_mut().filter(|place| place.is_none()) {
                let Ok(sifted) = given_back.try_recv() else { break };
                *place = Some(sifted);
            }
            let must_wait = ended.is_some() || unreported.len() == UNREPORTED;
            if unreported.front().is_some_and(|first| first.is_some() || must_wait) {
                let sifted =
                    unreported.pop_front().flatten().map_or_else(|| given_back.recv(), Ok)?;
                let count = (sifted.batch.len() - sifted.others.len()) as u64;
                *good += count;
                tally.counts.count_packets(count);
                for &index in &sifted.others {
                    tally.visit(&sifted.batch.frame(index, dialect), &mut visit)?;
                }
                spare.push(sifted);
                continue;
            }
            if let Some(ended) = ended {
                return ended;
            }
            let mut next = spare.pop().unwrap_or_default();
            match reader.next_batch(&mut next.batch) {
                Ok(true)
                    if unreported.iter().filter(|it| it.is_none()).count() < most_handed_over =>
                {
                    hand_over.send(next)?;
                    unreported.push_back(None);
                }
                Ok(true) => {
                    next.sift(dialect, is_good);
                    unreported.push_back(Some(next));
                }
                end => ended = Some(end.map(drop).with_context(|| tally.name.clone())),
            }
        }
    })
}
