//! A table as the source of a `layout!`.

use super::identifier::{Scope, identifier};
use super::prose::comment;
use crate::schema::model::{Row, Table};
use crate::table::{Field, Format, Layout, is_free};

/// These need `r#` before them.
const KEYWORDS: &str = "
    abstract as async await become box break const continue do dyn else enum extern false final fn for gen
    if impl in let loop macro match mod move mut override priv pub ref return static struct trait true try
    type typeof unsafe unsized use virtual where while yield";
/// These cannot be the name of a row even so.
const FORBIDDEN: &str = "crate self super Self pack unpack SIZE LAYOUT";

/// The `layout!` that declares each table, after a `codes!` or a `flags!` for each row that has names.
///
/// The elements of an array of integers become an array again. In any other name, a dot or an index
/// becomes an underscore.
pub fn rust<'a>(layouts: impl IntoIterator<Item = &'a Layout<'a>>) -> String {
    let mut types = Scope::default();
    let declared = layouts.into_iter().map(|layout| declare(&Table::from(layout), &mut types));
    Vec::from_iter(declared).join("\n")
}

/// One row of the macro.
struct Line<'t> {
    doc: &'t str,
    /// What stands on either side of its `=`.
    left: String,
    right: String,
}

fn declare(table: &Table, types: &mut Scope<'_>) -> String {
    let name = types.add(type_name(&table.name));
    let mut named_values = String::new();
    let mut lines = Vec::new();
    let mut fields = Scope::barring(&|name| FORBIDDEN.split_whitespace().any(|word| word == name));
    let rows = table.with_reserved();
    for run in rows.chunk_by(is_next_element) {
        let array = element(&run[0]).filter(|(_, index)| *index == 0).map(|(array, _)| array);
        for row in if array.is_some() { &run[..1] } else { run } {
            if !is_free(&row.name) {
                let right = format!("{}, {}", row.offset, row.width);
                lines.push(Line { doc: "", left: "_".into(), right });
                continue;
            }
            let mut field = fields.add(identifier(array.unwrap_or(&row.name)));
            let mut kind = plain_type(row);
            if matches!(row.format(), Format::Code | Format::Flags) {
                let named = types.add(name.clone() + &type_name(&field));
                named_values += &declare_names(row, &named, &kind);
                kind = named;
            }
            if KEYWORDS.split_whitespace().any(|keyword| keyword == field) {
                field.insert_str(0, "r#");
            }
            let last_word = last_word(row, array.is_some() && kind == "u8");
            let mut width = row.width;
            if array.is_some() {
                kind = format!("[{kind}; {}]", run.len());
                width *= run.len() as u32;
            }
            let right = format!("{}, {width}{last_word}", row.offset);
            lines.push(Line { doc: &row.doc, left: format!("{field}: {kind}"), right });
        }
    }
    let column = lines.iter().map(|line| line.left.len()).max().unwrap_or(0).min(48);
    let written = |Line { doc, left, right }: &Line<'_>| {
        format!("{}        {left:column$} = {right};\n", comment(doc, "        ///", ""))
    };
    let rows: String = lines.iter().map(written).collect();
    let doc = comment(&table.doc, "    ///", "");
    let Table { name: label, size, order, .. } = table;
    format!(
        "{named_values}ibpack::layout! {{\n{doc}    pub struct {name} as {label:?}: {size} bytes, {order:?} {{\n{rows}    }}\n}}\n"
    )
}

/// The array and the index of a row such as `name[3]` that holds an integer.
fn element(row: &Row) -> Option<(&str, usize)> {
    if row.is_bytes() {
        return None;
    }
    let (array, index) = row.name.strip_suffix(']')?.rsplit_once('[')?;
    Some((array, index.parse().ok()?))
}

fn is_next_element(row: &Row, next: &Row) -> bool {
    row.holds_the_same_as(next)
        && element(row)
            .is_some_and(|(array, index)| element(next) == Some((array, index.wrapping_add(1))))
}

fn type_name(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let name: String = words.map(|word| word[..1].to_ascii_uppercase() + &word[1..]).collect();
    if name.starts_with(char::is_alphabetic) && name != "Self" {
        name
    } else {
        format!("Table{name}")
    }
}

fn plain_type(row: &Row) -> String {
    let bits = row.width.next_power_of_two().max(8);
    match row.format() {
        Format::Mac => "ibpack::header::Mac".into(),
        Format::Ipv4 => "core::net::Ipv4Addr".into(),
        Format::Ipv6 => "core::net::Ipv6Addr".into(),
        Format::Bytes | Format::Text => format!("[u8; {}]", row.width / 8),
        Format::Signed => format!("i{bits}"),
        Format::Decimal if row.width == 1 => "bool".into(),
        _ => format!("u{bits}"),
    }
}

/// Without a last word, an array of `u8` would be one row of bytes.
fn last_word(row: &Row, is_needed: bool) -> String {
    let is_usual = row.format() == Field::new("", 0, row.width).format();
    match row.format() {
        format @ (Format::Decimal | Format::Hex | Format::Text) if is_needed || !is_usual => {
            format!(", {format:?}")
        }
        _ => String::new(),
    }
}

fn declare_names(row: &Row, name: &str, integer: &str) -> String {
    let mut names = Scope::default();
    let mut constants = String::new();
    for code in &row.codes {
        let name = names.add(identifier(&code.name.to_ascii_uppercase()));
        constants += &comment(&code.doc, "        ///", "");
        constants += &format!("        {name} = {:#x},\n", code.value);
    }
    let kind = if row.format() == Format::Code { "codes" } else { "flags" };
    format!("ibpack::{kind}! {{\n    pub struct {name}({integer}) {{\n{constants}    }}\n}}\n\n")
}
