//! A table as the data that `dissector.lua` reads.

use crate::schema::export::identifier::{Scope, word};
use crate::schema::export::prose::quoted;
use crate::schema::model::{Code, Row, Table};
use crate::table::{Format, Order, is_free};

/// Lua's numbers hold no larger integer exactly, so a larger value goes without its name.
const LARGEST_KEY: u64 = 1 << 53;

/// A name as part of a display filter, in which a dot has to stand between two words.
pub(super) fn filter(name: &str) -> String {
    let words =
        name.split('.').map(word).map(|word| if word.is_empty() { "_".into() } else { word });
    Vec::from_iter(words).join(".")
}

pub(super) fn table(table: &Table, prefix: &str, filters: &mut Scope<'_>) -> String {
    let rows = table.with_reserved();
    let wanted = Vec::from_iter(rows.iter().map(|row| format!("{prefix}.{}", row.name)));
    let filters = filters.add_all(wanted.iter().map(String::as_str), filter);
    let fields = rows.iter().zip(filters).map(|(row, filter)| field(row, &filter, table.order));
    let heading = described(&table.name, prefix, &table.doc).join(", ");
    format!(
        "    {{ {heading}, size = {}, fields = {{\n{}    }} }},\n",
        table.size,
        String::from_iter(fields)
    )
}

fn described(name: &str, filter: &str, doc: &str) -> Vec<String> {
    // Wireshark refuses a field whose name is empty.
    let name = quoted(if name.trim().is_empty() { filter } else { name });
    let mut keys = vec![format!("name = {name}"), format!("filter = \"ibpack.{filter}\"")];
    if !doc.trim().is_empty() {
        keys.push(format!("doc = {}", quoted(doc)));
    }
    keys
}

fn field(row: &Row, filter: &str, order: Order) -> String {
    let span = order.span(row.offset, row.width);
    let mut keys = described(&row.name, filter, &row.doc);
    keys.push(format!(
        "type = ftypes.{}, at = {}, len = {}",
        field_type(row),
        span.start,
        span.len()
    ));
    if !is_free(&row.name) {
        keys.push("is_reserved = true".into());
    }
    if !row.is_bytes() {
        let is_decimal = matches!(row.format(), Format::Decimal | Format::Signed);
        keys.push(format!("base = base.{}", if is_decimal { "DEC" } else { "HEX" }));
        keys.push(format!(
            "width = {}, pieces = {{ {} }}",
            row.width,
            pieces(row, order).join(", ")
        ));
        keys.extend(named_values(row));
    }
    format!("        {{ {} }},\n", keys.join(", "))
}

fn field_type(row: &Row) -> String {
    match row.format() {
        Format::Bytes => "BYTES".into(),
        Format::Text => "STRING".into(),
        Format::Mac => "ETHER".into(),
        Format::Ipv4 => "IPv4".into(),
        Format::Ipv6 => "IPv6".into(),
        Format::Signed => format!("INT{}", row.width.next_power_of_two().max(32)),
        _ if row.width > 32 => "UINT64".into(),
        _ => format!("UINT{}", row.width.next_multiple_of(8)),
    }
}

/// The bits that an integer has in each byte, highest first.
fn pieces(row: &Row, order: Order) -> Vec<String> {
    let mut pieces = Vec::new();
    let mut start = row.offset;
    while start < row.end() {
        let count = (8 - start % 8).min(row.end() - start);
        let below = if order == Order::Network { 8 - start % 8 - count } else { start % 8 };
        pieces.push(format!("{{ {}, {below}, {count} }}", order.span(start, count).start));
        start += count;
    }
    if order != Order::Network {
        pieces.reverse();
    }
    pieces
}

fn named_values(row: &Row) -> Option<String> {
    let flag = |Code { name, value, .. }: &Code| {
        format!("{{ name = {}, bits = \"{value:x}\" }}", quoted(name))
    };
    let code = |Code { name, value, .. }: &Code| format!("[{value}] = {}", quoted(name));
    let (key, items): (_, Vec<_>) = match row.format() {
        Format::Flags => ("flags", row.codes.iter().filter(|it| it.value != 0).map(flag).collect()),
        // Of two names for a value, Lua keeps the last and we show the first.
        Format::Code => (
            "codes",
            row.codes.iter().rev().filter(|it| it.value <= LARGEST_KEY).map(code).collect(),
        ),
        _ => return None,
    };
    (!items.is_empty()).then(|| format!("{key} = {{ {} }}", items.join(", ")))
}
