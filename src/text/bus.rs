//! Writes frames as the beats of an AXI-Stream, where the first byte is in the lowest lane.

use std::io::{self, Write};
use std::num::NonZeroUsize;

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tkeep_has_a_digit_for_every_four_lanes() {
        let mut text = Vec::new();
        write_beats(&mut text, &[1, 2, 3, 4, 5], NonZeroUsize::new(6).unwrap()).unwrap();
        assert_eq!(text, b"tdata=000504030201 tkeep=1f tlast=1\n");
    }
}
