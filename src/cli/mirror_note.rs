//! The hint that a mirror may be the cause of bad ICRCs.

use super::output::Stdout;
use crate::packet::Report;

/// Says once that a mirror may be the cause of bad ICRCs.
#[derive(Default)]
pub struct MirrorNote {
    was_said: bool,
}

impl MirrorNote {
    pub fn say_once(&mut self, out: &Stdout, number: u64, report: &Report<'_>) {
        if !self.was_said
            && let Some(port) = report.original_source_port()
        {
            self.was_said = true;
            out.note(format_args!(
                "the ICRC of frame {number} is right for UDP source port {port}: a mirror may have rewritten that port, here and in other packets"
            ));
        }
    }
}
