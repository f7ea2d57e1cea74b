//! A dialect as the exports need it: its tables, and what each opcode puts after the BTH.

use crate::header::{Opcode, Parts, PayloadRule, Udp};
use crate::packet::{DialectRef, Leeway};
use crate::schema::model::Table;
use crate::table::{Format, Layout, Value};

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
    /// If a switch may trim it, the conditions of which one must hold. With none, it always may.
    pub(super) trimming: Option<Vec<Condition>>,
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
        let mut layouts = vec![dialect.bth()];
        let rows = dialect.opcodes().map(|opcode| row(dialect, opcode, &mut layouts)).collect();
        let mut udp_ports = vec![Udp::ROCE_V2_PORT, dialect.udp_port()];
        udp_ports.dedup();
        Self { tables: layouts.into_iter().map(Table::from).collect(), rows, udp_ports }
    }
}

fn row<'d>(
    dialect: DialectRef<'d>,
    opcode: Opcode,
    layouts: &mut Vec<&'d Layout<'d>>,
) -> OpcodeRow {
    let mut headers = Vec::new();
    for extension in dialect.extensions(opcode) {
        let condition = conditions(dialect, opcode, extension.part, layouts).pop();
        headers.push(Header { table: place(extension.layout, layouts), condition });
    }
    let info = dialect.info(opcode);
    let may_be_trimmed = info.may_have(Leeway::Trimming);
    OpcodeRow {
        code: opcode.0,
        name: dialect.opcode_name(opcode).map(String::from),
        headers,
        payload: if let PayloadRule::Exactly(len) = info.payload() { Some(len) } else { None },
        trimming: may_be_trimmed
            .then(|| conditions(dialect, opcode, Parts::leeway(Leeway::Trimming), layouts)),
        is_standard: !info.is_redefined(),
    }
}

/// The place of a table among `layouts`, to which it is added if it is new.
fn place<'d>(layout: &'d Layout<'d>, layouts: &mut Vec<&'d Layout<'d>>) -> usize {
    layouts.iter().position(|it| *it == layout).unwrap_or_else(|| {
        layouts.push(layout);
        layouts.len() - 1
    })
}

fn conditions<'d>(
    dialect: DialectRef<'d>,
    opcode: Opcode,
    part: Parts,
    layouts: &mut Vec<&'d Layout<'d>>,
) -> Vec<Condition> {
    let mut all = Vec::new();
    for condition in dialect.conditions(opcode, part) {
        let layout = condition.table;
        let field = &layout.fields()[condition.row];
        let packed = |bits| {
            let mut bytes = vec![0; layout.size()];
            layout
                .set(condition.row, &mut bytes, Value::Int(bits))
                .expect("the dialect has checked it");
            bytes
        };
        let masks = packed(field.max());
        let values = packed(condition.value.unwrap_or(0));
        let bytes =
            (0..layout.size()).map(|at| MaskedByte { at, mask: masks[at], value: values[at] });
        let value = match condition.value {
            Some(bits) if field.format() == Format::Signed => format!("={}", field.signed(bits)),
            Some(bits) => format!("={bits}"),
            None => String::new(),
        };
        all.push(Condition {
            table: place(layout, layouts),
            bytes: bytes.filter(|byte| byte.mask != 0).collect(),
            needs_match: condition.value.is_some(),
            text: format!("{}.{field}{value}", layout.name()),
        });
    }
    all
}
