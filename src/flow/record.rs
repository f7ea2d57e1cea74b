//! A flow as `ibpack flows --json` prints it and Python holds it. Its keys are the fields of [`Flow`].

use std::fmt::Display;

use serde::{Serialize, Serializer};

use super::{Flow, Latency, Violation};
use crate::header::{NakCode, Transport};

impl Flow {
    /// The fields, and what follows from them.
    #[doc(hidden)]
    pub fn record(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct Record<'a> {
            #[serde(flatten)]
            flow: &'a Flow,
            bits_per_second: Option<u64>,
        }
        Record { flow: self, bits_per_second: self.bits_per_second().map(|rate| rate as u64) }
    }
}

pub(crate) fn transport_name(transport: Transport) -> String {
    match transport {
        Transport::CNP => "cnp".into(),
        other => other.name().unwrap_or("other").to_lowercase(),
    }
}

pub(super) fn text<S: Serializer>(value: &impl Display, out: S) -> Result<S::Ok, S::Error> {
    out.collect_str(value)
}

pub(super) fn transport<S: Serializer>(transport: &Transport, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(&transport_name(*transport))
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

/// In nanoseconds.
impl Serialize for Latency {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Record {
            samples: u64,
            min: u64,
            mean: u64,
            max: u64,
        }
        let [min, mean, max] = [self.min, self.mean(), self.max].map(|time| time.as_nanos() as u64);
        Record { samples: self.samples, min, mean, max }.serialize(out)
    }
}

impl Serialize for Violation {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Record {
            frame: u64,
            kind: &'static str,
            message: String,
        }
        Record { frame: self.frame, kind: self.kind.name(), message: self.to_string() }
            .serialize(out)
    }
}
