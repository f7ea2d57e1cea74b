//! Tables as a header for C99 and C++.

mod codec;
mod declaration;
mod icrc;
mod names;
mod opcodes;

use std::collections::HashMap;

use self::names::{Globals, TableNames};
use super::opcodes::Opcodes;
use super::prose::comment;
use crate::packet::DialectRef;
use crate::schema::members::{Record, Shape};
use crate::schema::model::Table;
use crate::table::{Layout, Order};

/// A header for C99 and C++ that needs only `stdint.h`, `stddef.h` and `string.h`.
///
/// It has a struct, `pack` and `unpack` for each table and for those nested in them, the named values, the
/// opcodes of `dialect` and the ICRC.
///
/// ```
/// use ibpack::{header::Bth, packet::Dialect, schema};
///
/// let header = schema::c([Bth::LAYOUT], Dialect::STANDARD);
/// assert!(header.contains("#define IBPACK_BTH_SIZE 12\n"));
/// assert!(header.contains("int ibpack_bth_pack(const struct ibpack_bth *h, uint8_t *bytes)"));
/// ```
pub fn c<'a, 'd>(
    layouts: impl IntoIterator<Item = &'a Layout<'a>>,
    dialect: impl Into<DialectRef<'d>>,
) -> String {
    let tables = Vec::from_iter(layouts.into_iter().map(Table::from));
    let records = Vec::from_iter(tables.iter().map(Record::from));
    let mut structs = Structs::default();
    let asked = tables.iter().zip(&records).map(|(table, record)| {
        let index = structs.add(record, table.order);
        structs.all[index].doc = &table.doc;
        index
    });
    let asked = Vec::from_iter(asked);

    let mut globals = Globals::new();
    let names = structs.names(&asked, &mut globals);
    let mut text = String::from(include_str!("start.h"));
    text += &once("words", "", include_str!("words.h"));
    for (it, own) in structs.all.iter().zip(&names) {
        let tag_of = |inner: &Record<'_>| Some(names[structs.find(inner, it.order)?].tag.as_str());
        let code = declaration::declare(it.record, own, &tag_of, &mut globals)
            + &codec::functions(it.record, it.order, &own.tag);
        let heading = comment(it.record.table.unwrap_or_default(), "/**", " */");
        text += &once(&own.stem, &(heading + &comment(it.doc, "/**", " */")), &code);
    }
    text += &once("opcodes", "", &opcodes::table(&Opcodes::from(dialect.into())));
    text + &once("icrc", "", &icrc::function())
}

/// Guards one part of the header by its content. So headers that were made apart can be included together,
/// and two different parts of one name are an error of the compiler's.
fn once(name: &str, heading: &str, code: &str) -> String {
    let guard = format!("IBPACK_has_{name}_{:08x}", crc32fast::hash(code.as_bytes()));
    format!("\n{heading}#ifndef {guard}\n#define {guard}\n{code}#endif\n")
}

struct Struct<'t> {
    record: &'t Record<'t>,
    order: Order,
    doc: &'t str,
}

/// The distinct tables, each after those that it holds.
#[derive(Default)]
struct Structs<'t> {
    all: Vec<Struct<'t>>,
    places: HashMap<(&'t Record<'t>, Order), usize>,
}

impl<'t> Structs<'t> {
    fn find(&self, record: &Record<'_>, order: Order) -> Option<usize> {
        record.table?;
        self.places.get(&(record, order)).copied()
    }

    /// Returns the table's place.
    fn add(&mut self, record: &'t Record<'t>, order: Order) -> usize {
        if let Some(index) = self.find(record, order) {
            return index;
        }
        self.add_nested(record, order);
        self.places.insert((record, order), self.all.len());
        self.all.push(Struct { record, order, doc: "" });
        self.all.len() - 1
    }

    fn add_nested(&mut self, record: &'t Record<'t>, order: Order) {
        for member in &record.members {
            match member.shape.innermost() {
                Shape::Record(inner) if inner.table.is_some() => _ = self.add(inner, order),
                Shape::Record(inner) => self.add_nested(inner, order),
                _ => {}
            }
        }
    }

    /// The names of each table. Those that were `asked` for have the first choice.
    fn names(&self, asked: &[usize], globals: &mut Globals) -> Vec<TableNames> {
        let mut is_asked = vec![false; self.all.len()];
        asked.iter().for_each(|&index| is_asked[index] = true);
        let mut by_choice = Vec::from_iter(0..self.all.len());
        by_choice.sort_by_key(|&index| !is_asked[index]);
        let wanted =
            by_choice.iter().map(|&index| self.all[index].record.table.unwrap_or_default());
        let mut names = Vec::from_iter(by_choice.iter().zip(globals.tables(wanted)));
        names.sort_by_key(|(index, _)| **index);
        names.into_iter().map(|(_, names)| names).collect()
    }
}
