//! Frames as the beats of an AXI-Stream, where the first byte is in the lowest lane.

use std::io::{self, Write};
use std::mem;
use std::num::NonZeroUsize;

use crate::frame::{ErrorKind, Result};

/// Writes a line for each beat of a frame, on a bus that is `lanes` bytes wide. [`Reader`](super::Reader)
/// reads them back.
///
/// ```
/// let mut text = Vec::new();
/// ibpack::text::write_beats(&mut text, &[1, 2, 3, 4, 5], 4.try_into()?)?;
/// assert_eq!(text, b"tdata=04030201 tkeep=f tlast=0\ntdata=00000005 tkeep=1 tlast=1\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// If writing fails.
pub fn write_beats(mut out: impl Write, frame: &[u8], lanes: NonZeroUsize) -> io::Result<()> {
    let mut beats = frame.chunks(lanes.get()).peekable();
    while let Some(beat) = beats.next() {
        write!(out, "tdata=")?;
        for lane in (0..lanes.get()).rev() {
            write!(out, "{:02x}", beat.get(lane).unwrap_or(&0))?;
        }
        write!(out, " tkeep=")?;
        for first_lane in (0..lanes.get()).step_by(4).rev() {
            write!(out, "{:x}", (1 << beat.len().saturating_sub(first_lane).min(4)) - 1)?;
        }
        writeln!(out, " tlast={}", u8::from(beats.peek().is_none()))?;
    }
    Ok(())
}

/// Joins the beats of a bus into frames.
///
/// ```
/// let mut joiner = ibpack::text::BeatJoiner::default();
/// assert_eq!(joiner.push(&0x0403_0201_u32.to_le_bytes(), &[0b1111], false)?, None);
/// assert_eq!(joiner.push(&[5, 0xa5, 0xa5, 0xa5], &[0b0001], true)?, Some(vec![1, 2, 3, 4, 5]));
/// joiner.finish()?;
/// # Ok::<(), ibpack::text::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct BeatJoiner {
    frame: Vec<u8>,
}

impl BeatJoiner {
    /// Adds a beat, and returns the frame if this is its `last`. Both `data` and `keep` are
    /// little-endian, so bit n of `keep` says whether `data[n]` belongs to the frame.
    ///
    /// # Errors
    ///
    /// If `keep` has a bit set for a lane that `data` does not have, or the frame exceeds 64 MiB.
    pub fn push(&mut self, data: &[u8], keep: &[u8], last: bool) -> Result<Option<Vec<u8>>> {
        for lane in (0..8 * keep.len()).filter(|lane| keep[lane / 8] >> (lane % 8) & 1 == 1) {
            let cause = || format!("tkeep has bit {lane} set, and tdata has {} bytes", data.len());
            self.frame.push(*data.get(lane).ok_or_else(|| ErrorKind::Invalid.error(cause()))?);
        }
        if self.frame.len() > 64 << 20 {
            return Err(ErrorKind::TooLong.error("a frame of beats is limited to 64 MiB"));
        }
        Ok(last.then(|| mem::take(&mut self.frame)))
    }

    /// Ends the stream.
    ///
    /// # Errors
    ///
    /// If bytes have come since the last beat that ended a frame.
    pub fn finish(self) -> Result<()> {
        if self.frame.is_empty() {
            return Ok(());
        }
        let cause = format!("no tlast ends the last {} bytes", self.frame.len());
        Err(ErrorKind::Incomplete.error(cause))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tkeep_has_a_digit_for_every_four_lanes() {
        let mut text = Vec::new();
        write_beats(&mut text, &[1, 2, 3, 4, 5], NonZeroUsize::new(6).unwrap()).unwrap();
        assert_eq!(text, b"tdata=000504030201 tkeep=1f tlast=1\n");
    }

    #[test]
    fn only_kept_lanes_count_and_a_frame_needs_its_last_beat() {
        let mut joiner = BeatJoiner::default();
        assert_eq!(joiner.push(&[1, 2, 3], &[0b101], true).unwrap(), Some(vec![1, 3]));
        assert_eq!(joiner.push(&[1], &[1], false).unwrap(), None);
        assert_eq!(joiner.clone().finish().unwrap_err().kind(), ErrorKind::Incomplete);
        assert_eq!(joiner.push(&[1], &[2], true).unwrap_err().kind(), ErrorKind::Invalid);
    }
}
