//! A packet as `decode --json` prints it.

use serde::{Serialize, Serializer};

use super::decoded::{Decoded, crc_word, seconds};
use crate::cli::json::{Cell, Table, Text};
use crate::cli::records::Records;
use crate::inspect::{FieldValue, Sections};
use crate::named::{framing_name, has_vcrc};
use crate::tunnel::Tunnel;

#[derive(Serialize)]
pub(super) struct Record<'a> {
    frame: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    time: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tunnels: Vec<&'static str>,
    framing: &'static str,
    #[serde(serialize_with = "fields")]
    fields: &'a Decoded<'a>,
    payload: String,
    icrc: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    vcrc: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    records: Option<Vec<Table<'a>>>,
    problems: Vec<Problem>,
}

#[derive(Serialize)]
struct Problem {
    kind: &'static str,
    message: String,
}

impl<'a> Record<'a> {
    pub(super) fn new(decoded: &'a Decoded<'a>, records: Option<&'a Records>) -> Self {
        let Decoded { frame, inner, report, is_bare } = decoded;
        let packet = inner.packet();
        Self {
            frame: frame.number,
            time: frame.time.map(seconds),
            tunnels: inner.tunnels().map(Tunnel::name).collect(),
            framing: if *is_bare { "mad" } else { framing_name(&packet) },
            fields: decoded,
            payload: const_hex::encode(packet.payload()),
            icrc: crc_word(if *is_bare { None } else { report.icrc_is_right() }),
            vcrc: (has_vcrc(&packet) && !is_bare).then(|| crc_word(report.vcrc_is_right())),
            records: records.map(Records::tables),
            problems: report
                .problems()
                .map(|it| Problem { kind: it.kind.name(), message: it.to_string() })
                .collect(),
        }
    }
}

fn fields<S: Serializer>(decoded: &Decoded<'_>, out: S) -> Result<S::Ok, S::Error> {
    let sections = Sections::from(decoded.inner.packet()).iter();
    let sections = sections.filter(|section| !decoded.is_bare || section.is_in_payload());
    let fields = sections.flat_map(|section| section.fields()).filter(FieldValue::is_notable);
    out.collect_map(fields.map(|it| (Text(it.name()), Cell(it.field(), it.value()))))
}
