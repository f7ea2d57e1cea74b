//! A packet to show, and the spellings that the forms of output share.

use std::time::Duration;

use crate::capture::Frame;
use crate::packet::Report;
use crate::tunnel::Inner;

pub struct Decoded<'a> {
    pub frame: &'a Frame<'a>,
    pub inner: Inner<'a>,
    pub report: Report<'a>,
    /// Whether the input held only the MAD, so that nothing around it may be shown.
    pub is_bare: bool,
}

/// Seconds since 1970, to the nanosecond.
pub fn seconds(time: Duration) -> String {
    format!("{}.{:09}", time.as_secs(), time.subsec_nanos())
}

pub fn crc_word(is_right: Option<bool>) -> &'static str {
    is_right.map_or("unknown", |is_right| if is_right { "good" } else { "bad" })
}
