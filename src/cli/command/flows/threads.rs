//! Reads the packets on one thread, and follows their flows on another. Either takes about half of the time.

use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::Duration;
use std::{mem, panic, thread};

use anyhow::{Context, Result};

use crate::cli::args;
use crate::cli::chart::Chart;
use crate::cli::input::{Found, Input};
use crate::flow::{Flows, Follower, Selection, Sighting, Summary, Watcher};

/// The packets that are handed over at once, and how many such batches may wait.
const BATCH: usize = 512;
const WAITING: usize = 8;

struct Batch {
    sightings: Vec<Sighting>,
    /// The first time of any frame so far.
    origin: Option<Duration>,
}

/// Gives what the input holds as far as it can be read, and why it can no farther.
pub(super) fn follow(
    args: &args::Flows,
    input: &mut Input,
    mut chart: Option<&mut Chart>,
    selection: Option<&mut Selection>,
) -> (Summary, Result<()>) {
    let mut flows =
        args.pair.iter().fold(Flows::default(), |all, [one, other]| all.pair(*one, *other));
    if args.ignore_icrc {
        flows = flows.ignore_icrc();
    }
    if chart.is_some() {
        flows.follower.keep_marks();
    }
    let (sender, receiver) = mpsc::sync_channel(WAITING);
    let ended = thread::scope(|scope| {
        let following = thread::Builder::new().spawn_scoped(scope, || {
            follow_batches(receiver, &mut flows.follower, chart.as_deref_mut())
        })?;
        let read = read_batches(input, &mut flows.watcher, selection, sender);
        following.join().unwrap_or_else(|cause| panic::resume_unwind(cause)).and(read)
    });
    (flows.summary_with(|mark| chart.iter_mut().for_each(|chart| chart.add(mark))), ended)
}

/// It stops early if the follower has.
fn read_batches(
    input: &mut Input,
    watcher: &mut Watcher,
    mut selection: Option<&mut Selection>,
    sender: SyncSender<Batch>,
) -> Result<()> {
    let mut sightings = Vec::new();
    let mut origin = None;
    loop {
        let read = input.with_next_frame(|frame, found| {
            let packet = match found {
                Found::Packet(packet) => Some(packet),
                _ => None,
            };
            origin = origin.or(frame.time);
            if let Some(sighting) = watcher.see_frame(frame, packet) {
                sightings.push(sighting);
            }
            if let Some(selection) = &mut selection
                && let Some(Ok(inner)) = frame.inner()
            {
                selection.learn(&inner);
            }
            Ok(())
        });
        let has_ended = !matches!(read, Ok(Some(())));
        if has_ended || sightings.len() == BATCH {
            let sightings = mem::replace(&mut sightings, Vec::with_capacity(BATCH));
            if sender.send(Batch { sightings, origin }).is_err() || has_ended {
                return read.map(drop);
            }
        }
    }
}

fn follow_batches(
    batches: Receiver<Batch>,
    follower: &mut Follower,
    mut chart: Option<&mut Chart>,
) -> Result<()> {
    for Batch { mut sightings, origin } in batches {
        for sighting in &mut sightings {
            follower.follow(sighting).with_context(|| {
                format!("stopped at frame {}; filter the capture first", sighting.frame())
            })?;
        }
        if let Some(chart) = &mut chart {
            chart.start(origin);
            follower.drain_marks().for_each(|mark| chart.add(mark));
        }
    }
    Ok(())
}
