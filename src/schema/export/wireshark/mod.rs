//! A dialect as a dissector for Wireshark: its tables as data, and one program in Lua that follows them.

mod fields;

use super::identifier::Scope;
use super::opcodes::{BTH, Condition, Header, MaskedByte, OpcodeRow, Opcodes};
use super::prose::quoted;
use super::template::fill;
use crate::checksum::ICRC_SIZE;
use crate::header::{EtherType, Grh, Udp};
use crate::packet::DialectRef;
use crate::schema::model::Table;

/// The filters that `dissector.lua` has besides those of the tables.
const OWN_FILTERS: [&str; 4] = ["cut", "icrc", "pad", "payload"];

/// A Lua dissector for Wireshark that reads RoCE in this dialect. Its fields are `ibpack.<layout>.<field>`.
///
/// ```
/// let script = ibpack::schema::wireshark(ibpack::packet::Dialect::DC);
/// assert!(script.contains(r#""ibpack.dc.src_qp""#));
/// ```
pub fn wireshark<'d>(dialect: impl Into<DialectRef<'d>>) -> String {
    let Opcodes { mut tables, rows, udp_ports } = Opcodes::from(dialect.into());
    tables.push(Table::from(Grh::LAYOUT));
    let mut filters = Scope::barring(&|name| OWN_FILTERS.contains(&name));
    let prefixes = filters.add_all(tables.iter().map(|it| it.name.as_str()), fields::filter);
    let declared =
        tables.iter().zip(&prefixes).map(|(it, prefix)| fields::table(it, prefix, &mut filters));
    let ports = Vec::from_iter(udp_ports.iter().map(u16::to_string));
    fill(
        include_str!("dissector.lua"),
        &[
            ("TABLES", &String::from_iter(declared)),
            ("OPCODES", &String::from_iter(rows.iter().map(opcode))),
            ("UDP_PORTS", &ports.join(", ")),
            ("UDP_SIZE", &Udp::SIZE),
            ("ROCE_V1", &format!("{:#x}", EtherType::ROCE_V1.0)),
            ("ICRC_SIZE", &ICRC_SIZE),
            ("BTH", &lua_index(BTH)),
            ("GRH", &lua_index(tables.len() - 1)),
        ],
    )
}

const fn lua_index(index: usize) -> usize {
    index + 1
}

fn opcode(row: &OpcodeRow) -> String {
    let name = row.name.as_deref().map_or("nil".into(), quoted);
    let headers = Vec::from_iter(row.headers.iter().map(header)).join(", ");
    let OpcodeRow { code, is_standard, .. } = row;
    format!(
        "    [{code:#04x}] = {{ name = {name}, is_standard = {is_standard}, headers = {{ {headers} }} }},\n"
    )
}

fn header(header: &Header) -> String {
    let own = lua_index(header.table);
    let Some(Condition { table, bytes, needs_match, .. }) = &header.condition else {
        return format!("{{ table = {own} }}");
    };
    let tests = bytes.iter().map(|MaskedByte { at, mask, value }| {
        format!("{{ at = {at}, mask = {mask:#04x}, value = {value:#04x} }}")
    });
    let tests = Vec::from_iter(tests).join(", ");
    let earlier = lua_index(*table);
    format!(
        "{{ table = {own}, condition = {{ table = {earlier}, match = {needs_match}, bytes = {{ {tests} }} }} }}"
    )
}
