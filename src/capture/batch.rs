//! Many frames of a capture at once, which another thread can take.

use std::io::Read;
use std::mem;
use std::ops::Range;

use super::{Format, Reader};
use crate::frame::{Frame, Result, Unsupported};
use crate::packet::{DialectRef, Link};

/// It fits a processor's own cache, and is enough work to be worth waking a thread.
const SIZE: usize = 256 << 10;

/// The frames that one read brought, without their times and interfaces.
#[derive(Default)]
pub(crate) struct Batch {
    bytes: Vec<u8>,
    frames: Vec<(Range<usize>, Result<Link, Unsupported>)>,
    /// How many frames came before these.
    earlier: u64,
}

impl Batch {
    pub(crate) fn len(&self) -> usize {
        self.frames.len()
    }

    #[inline]
    pub(crate) fn frame<'a>(&'a self, index: usize, dialect: DialectRef<'a>) -> Frame<'a> {
        let (range, link) = self.frames[index].clone();
        let number = self.earlier + index as u64 + 1;
        Frame {
            number,
            time: None,
            link,
            bytes: &self.bytes[range],
            line: None,
            interface: 0,
            dialect,
        }
    }
}

impl<R: Read> Reader<R> {
    /// Fills `batch` with the next frames of a capture, and says whether there were any. An error
    /// comes only after all the frames before it have been given.
    pub(crate) fn next_batch(&mut self, batch: &mut Batch) -> Result<bool> {
        batch.frames.clear();
        batch.earlier = self.frames;
        let Format::Capture(blocks) = &mut self.format else { return Ok(false) };
        // The batch lends its memory for the read, so that only a record that is cut is copied.
        batch.bytes.resize(batch.bytes.len().max(SIZE), 0);
        let own = blocks.read_into(mem::take(&mut batch.bytes));
        let read = blocks.each_record_read(|range, link| batch.frames.push((range, link)));
        batch.bytes = blocks.read_into(own);
        self.frames += batch.len() as u64;
        read.map(|()| batch.len() > 0)
    }
}
