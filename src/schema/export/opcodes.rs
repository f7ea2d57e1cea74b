//! A dialect as the exports need it: its tables, and what each opcode puts after the BTH.

use crate::header::{Bth, Opcode, PayloadRule, Udp};
use crate::packet::DialectRef;
use crate::schema::model::Table;
use crate::table::Layout;

/// The place of the BTH among [`Opcodes::tables`].
pub(super) const BTH: usize = 0;

pub(super) struct Opcodes {
    /// The BTH, and each table that can follow it.
    pub(super) tables: Vec<Table>,
    /// The opcodes that the dialect knows, in order.
    pub(super) rows: Vec<OpcodeRow>,
    pub(super) udp_ports: Vec<u16>,
}

pub(super) struct OpcodeRow {
    pub(super) code: u8,
    pub(super) name: Option<String>,
    pub(super) headers: Vec<Header>,
    /// The bytes of payload, if only one amount is right.
    pub(super) payload: Option<u8>,
    /// Whether the dialect leaves it as it is specified.
    pub(super) is_standard: bool,
}

#[derive(PartialEq, Eq)]
pub(super) struct Header {
    /// Its place among [`Opcodes::tables`].
    pub(super) table: usize,
    pub(super) condition: Option<Condition>,
}

/// A test of a field, as one of bytes, so that it needs no knowledge of bit orders or wide integers.
#[derive(PartialEq, Eq)]
pub(super) struct Condition {
    /// The earlier header that has the field. If that is absent, so is this one.
    pub(super) table: usize,
    pub(super) bytes: Vec<MaskedByte>,
    /// Whether the header is there if all the bytes match, or else if any does not.
    pub(super) needs_match: bool,
    /// As `--extension` spells it.
    pub(super) text: String,
}

#[derive(PartialEq, Eq)]
pub(super) struct MaskedByte {
    pub(super) at: usize,
    pub(super) mask: u8,
    pub(super) value: u8,
}

impl From<DialectRef<'_>> for Opcodes {
    fn from(dialect: DialectRef<'_>) -> Self {
        let mut layouts: Vec<&Layout<'_>> = vec![Bth::LAYOUT];
        let mut rows = Vec::new();
        for opcode in (0..=u8::MAX).map(Opcode) {
            let info = dialect.info(opcode);
            if opcode.name().is_none() && !info.is_redefined() {
                continue;
            }
            let mut headers = Vec::new();
            for layout in dialect.tables(opcode) {
                let table = layouts.iter().position(|it| *it == layout).unwrap_or(layouts.len());
                if table == layouts.len() {
                    layouts.push(layout);
                }
                headers.push(Header { table, condition: None });
            }
            let payload = match info.payload() {
                PayloadRule::Exactly(len) => Some(len),
                PayloadRule::Any => None,
            };
            let name = opcode.name().map(String::from);
            let is_standard = !info.is_redefined();
            rows.push(OpcodeRow { code: opcode.0, name, headers, payload, is_standard });
        }
        let mut udp_ports = vec![Udp::ROCE_V2_PORT, dialect.udp_port()];
        udp_ports.dedup();
        Self { tables: layouts.into_iter().map(Table::from).collect(), rows, udp_ports }
    }
}
