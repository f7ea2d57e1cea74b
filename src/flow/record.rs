//! How values appear in what `ibpack flows --json` prints and Python holds.

use std::fmt::Display;
use std::time::Duration;

use serde::{Serialize, Serializer};

use crate::header::{NakCode, Transport};

pub(super) fn transport_name(transport: Transport) -> String {
    match transport {
        Transport::CNP => "cnp".into(),
        other => other.name().unwrap_or("other").to_lowercase(),
    }
}

pub(super) fn text<S: Serializer>(value: &impl Display, out: S) -> Result<S::Ok, S::Error> {
    out.collect_str(value)
}

pub(super) fn optional_text<S: Serializer>(
    value: &Option<impl Display>,
    out: S,
) -> Result<S::Ok, S::Error> {
    value.as_ref().map(ToString::to_string).serialize(out)
}

/// Seconds since 1970 as text, since a JSON number would lose the nanoseconds.
pub(super) fn time<S: Serializer>(time: &Option<Duration>, out: S) -> Result<S::Ok, S::Error> {
    time.map(|time| format!("{}.{:09}", time.as_secs(), time.subsec_nanos())).serialize(out)
}

pub(super) fn nanos<S: Serializer>(time: &Option<Duration>, out: S) -> Result<S::Ok, S::Error> {
    time.map(|time| time.as_nanos() as u64).serialize(out)
}

pub(super) fn fatal_nak<S: Serializer>(
    nak: &Option<(u64, NakCode)>,
    out: S,
) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Record {
        frame: u64,
        code: String,
    }
    nak.map(|(frame, code)| Record { frame, code: code.to_string() }).serialize(out)
}
