//! A dialect as a dissector for Wireshark: its tables as data, and one program in Lua that follows them.

mod fields;

use super::identifier::Scope;
use super::opcodes::{BTH, Condition, Header, MaskedByte, OpcodeRow, Opcodes};
use super::prose::quoted;
use super::template::fill;
use crate::checksum::ICRC_SIZE;
use crate::header::{Bth, EtherType, Grh, Ipv4, Ipv6, Lnh, Lrh, Udp};
use crate::packet::{Dialect, DialectRef};
use crate::schema::model::Table;
use crate::table::Field;

/// The filters that `dissector.lua` has besides those of the tables.
const OWN_FILTERS: [&str; 5] = ["cut", "icrc", "pad", "payload", "trimmed"];

/// A Lua dissector for Wireshark that reads this dialect. Its fields are `ibpack.<layout>.<field>`.
///
/// ```
/// let script = ibpack::schema::wireshark(ibpack::packet::Dialect::MRC);
/// assert!(script.contains(r#""ibpack.seth.cack_psn""#));
/// ```
pub fn wireshark<'d>(dialect: impl Into<DialectRef<'d>>) -> String {
    let Opcodes { mut tables, rows, udp_ports } = Opcodes::from(dialect.into());
    let lrh = tables.len();
    tables.extend([Lrh::LAYOUT, Grh::LAYOUT].map(Table::from));
    let mut filters = Scope::barring(&|name| OWN_FILTERS.contains(&name));
    let prefixes = filters.add_all(tables.iter().map(|it| it.name.as_str()), fields::filter);
    let declared =
        tables.iter().zip(&prefixes).map(|(it, prefix)| fields::table(it, prefix, &mut filters));
    let ports = udp_ports.iter().map(|port| format!("[{port}] = true"));
    let byte = |field: &Field<'_>| field.offset() as usize / 8;
    fill(
        include_str!("dissector.lua"),
        &[
            ("TABLES", &String::from_iter(declared)),
            ("OPCODES", &String::from_iter(rows.iter().map(opcode))),
            ("BTH", &lua_index(BTH)),
            ("LRH", &lua_index(lrh)),
            ("GRH", &lua_index(lrh + 1)),
            ("LONGEST_HEADERS", &(Bth::SIZE + Dialect::MAX_EXTENSION_BYTES)),
            ("ICRC_SIZE", &ICRC_SIZE),
            ("UDP_PORTS", &list(ports)),
            ("UDP_SIZE", &Udp::SIZE),
            ("UDP_LENGTH_TO_END", &(Udp::SIZE - byte(Udp::length.field()))),
            ("IPV4_ORIGIN", &format!("-{}", byte(Ipv4::total_length.field()))),
            ("IPV6_ORIGIN", &(Ipv6::SIZE - byte(Ipv6::payload_length.field()))),
            ("ROCE_V2_PORT", &Udp::ROCE_V2_PORT),
            ("ROCE_V1", &format!("{:#x}", EtherType::ROCE_V1.0)),
            ("LNH_BTH", &Lnh::BTH.0),
            ("LNH_GRH", &Lnh::GRH.0),
        ],
    )
}

const fn lua_index(index: usize) -> usize {
    index + 1
}

fn list(items: impl Iterator<Item = String>) -> String {
    format!("{{ {} }}", Vec::from_iter(items).join(", "))
}

fn opcode(row: &OpcodeRow) -> String {
    let keys = [
        row.name.as_deref().map(|name| format!("name = {}", quoted(name))),
        row.is_standard.then(|| "is_standard = true".into()),
        Some(format!("headers = {}", list(row.headers.iter().map(header)))),
        row.trimming.as_ref().map(|any| format!("trimming = {}", list(any.iter().map(condition)))),
    ];
    format!("    [{:#04x}] = {},\n", row.code, list(keys.into_iter().flatten()))
}

fn header(header: &Header) -> String {
    let table = lua_index(header.table);
    match &header.condition {
        Some(it) => format!("{{ table = {table}, condition = {} }}", condition(it)),
        None => format!("{{ table = {table} }}"),
    }
}

fn condition(Condition { table, bytes, needs_match, .. }: &Condition) -> String {
    let tests = bytes.iter().map(|MaskedByte { at, mask, value }| {
        format!("{{ at = {at}, mask = {mask:#04x}, value = {value:#04x} }}")
    });
    format!("{{ table = {}, match = {needs_match}, bytes = {} }}", lua_index(*table), list(tests))
}
