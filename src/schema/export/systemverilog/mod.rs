//! Tables as a SystemVerilog package.

mod icrc;
mod keywords;

use std::collections::HashSet;

use self::keywords::is_keyword;
use super::identifier::{Scope, identifier};
use super::prose::comment;
use crate::schema::model::{Row, Table};
use crate::table::{Format, Layout, Order};

/// A design uses few of the constants, and Verilator renames a member that C++ has a use for by itself.
const START: &str = "\
// Written by ibpack from its field tables. Do not edit.
// verilator lint_save
// verilator lint_off DECLFILENAME
// verilator lint_off SYMRSVDWORD
// verilator lint_off UNUSED
package ibpack;
";
const END: &str = "\nendpackage\n// verilator lint_restore\n";

/// A SystemVerilog package called `ibpack`, with the ICRC and, for each table, a packed struct `<name>_t`,
/// its size `<NAME>_SIZE` in bytes and its named values.
///
/// A dot or an index in a name becomes an underscore. A keyword, or the name of a type, gets one after it. A
/// comment above each struct says where its first byte is, which depends on the table's [`Order`].
pub fn systemverilog<'a>(layouts: impl IntoIterator<Item = &'a Layout<'a>>) -> String {
    let tables = Vec::from_iter(layouts.into_iter().map(Table::from));
    let mut stems = Scope::barring(&|stem| format!("{stem}_t") == icrc::STATE_TYPE);
    let stems = stems.add_all(tables.iter().map(|table| table.name.as_str()), identifier);
    let types = stems.iter().map(|stem| format!("{stem}_t")).chain([icrc::STATE_TYPE.into()]);
    let types: HashSet<String> = types.collect();
    let is_barred = |name: &str| is_keyword(name) || types.contains(name);

    let mut constants = Scope::default();
    icrc::constants().for_each(|name| _ = constants.add(name));
    let sizes = Vec::from_iter(stems.iter().map(|stem| constants.add(constant(&[stem, "size"]))));

    let mut text = START.to_owned();
    for ((table, stem), size) in tables.iter().zip(&stems).zip(sizes) {
        text += &format!("\n{}", comment(&table.doc, "  ///", ""));
        // A packed struct cannot be empty.
        if table.size > 0 {
            text += &packed_struct(table, stem, &is_barred);
        }
        text += &format!("  localparam int {size} = {};\n", table.size);
        text += &named_values(table, stem, &mut constants);
    }
    text + &icrc::functions() + END
}

fn constant(words: &[&str]) -> String {
    identifier(&words.join("_")).to_ascii_uppercase()
}

fn packed_struct(table: &Table, stem: &str, is_barred: &dyn Fn(&str) -> bool) -> String {
    let rows = table.with_reserved();
    let names =
        Scope::barring(is_barred).add_all(rows.iter().map(|row| row.name.as_str()), identifier);
    let member = |(row, name): (&Row, String)| {
        format!("{}    {} {name};\n", comment(&row.doc, "    ///", ""), data_type(row))
    };
    let mut members = Vec::from_iter(rows.iter().zip(names).map(member));
    let first = match table.order {
        Order::Network => "The first byte is the highest.",
        Order::LittleEndian => "The first byte is the lowest.",
        Order::DwordLsbFirst => "The first dword is the lowest, and each is big-endian in memory.",
    };
    // A packed struct starts with its highest bits.
    if table.order != Order::Network {
        members.reverse();
    }
    let size = table.size;
    format!(
        "  // {size} bytes. {first}\n  typedef struct packed {{\n{}  }} {stem}_t;\n",
        members.concat()
    )
}

fn data_type(row: &Row) -> String {
    let sign = if row.format() == Format::Signed { " signed" } else { "" };
    let range = if row.width > 1 { format!(" [{}:0]", row.width - 1) } else { String::new() };
    format!("logic{sign}{range}")
}

/// `queue.verb` for `queue[3].verb`.
fn without_subscripts(name: &str) -> String {
    name.split('[').map(|piece| piece.split_once(']').map_or(piece, |(_, rest)| rest)).collect()
}

/// The elements of an array share theirs.
fn named_values(table: &Table, stem: &str, constants: &mut Scope<'_>) -> String {
    let mut text = String::new();
    let mut written = HashSet::new();
    for row in &table.fields {
        for code in &row.codes {
            let name = constant(&[stem, &without_subscripts(&row.name), &code.name]);
            if written.insert((name.clone(), row.width, code.value)) {
                let value = format!("{}'h{:x}", row.width, code.value);
                text += &comment(&code.doc, "  ///", "");
                text += &format!(
                    "  localparam {} {} = {value};\n",
                    data_type(row),
                    constants.add(name)
                );
            }
        }
    }
    text
}
