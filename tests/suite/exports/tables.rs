//! Tables of users that are hard to export.

use ibpack::schema::Schema;
use ibpack::table::{Field, Layout, Order, OwnedLayout};
use serde_json::{Value as Json, json};

use super::Random;

/// Text that would be more than text in one language or another, if it got out. Each attempt would define
/// or print `ESCAPED`, or else stop the tool.
pub const HOSTILE: &str = "*/ ESCAPED /* *\\\n/ ESCAPED ??/\n#error ESCAPED\r`ESCAPED \" .. ESCAPED() .. \" \\\" \
    ]] ESCAPED() --[[ \0 \u{1b}[2J \u{202e} \u{2028} \u{85} %s%n @BTH@ (* ESCAPED *) NOLINT ??/ \\";
/// Docs that tools obey when a comment starts with them.
pub const PRAGMAS: [&str; 4] =
    ["verilator ESCAPED", "synopsys translate_off", "synthesis translate_off", "pragma protect"];

pub fn load(tables: &[Json]) -> Vec<OwnedLayout> {
    let mut schema = Schema::default();
    schema.load("tables.json", json!(tables).to_string().as_bytes()).unwrap();
    schema.names().map(|name| schema.owned_layout(name).unwrap()).collect()
}

/// A table with a byte for each name.
pub fn of_bytes<'a>(name: &str, fields: impl IntoIterator<Item = &'a str>) -> Json {
    let row = |(name, at): (&str, u32)| json!({"name": name, "offset": at * 8, "width": 8});
    let fields = Vec::from_iter(fields.into_iter().zip(0..).map(row));
    json!({"name": name, "size": fields.len(), "order": "network", "fields": fields})
}

/// Tables of four bytes whose docs and names are hostile. JSON allows only the docs to be so.
pub fn hostile() -> Vec<OwnedLayout> {
    let row = |(doc, at): (&str, u32)| {
        let codes = json!([["ON", 1]]);
        json!({"name": format!("f{at}"), "offset": at * 4, "width": 4, "doc": doc, "codes": codes, "code_docs": {"ON": doc}})
    };
    let fields = Vec::from_iter(PRAGMAS.into_iter().chain([HOSTILE]).zip(0..).map(row));
    let mut tables = load(&[
        json!({"name": "docs", "size": 4, "order": "network", "doc": HOSTILE, "fields": fields}),
    ]);
    let names = [HOSTILE, PRAGMAS[0], " ", "..", "[0]", "a[", "a.", "é"];
    let rows = Vec::from_iter(names.into_iter().zip(0..).map(|(it, at)| Field::new(it, at * 4, 4)));
    for name in [HOSTILE, PRAGMAS[0], "."] {
        tables.push(OwnedLayout::from(&Layout::new(name, 4, Order::Network, &rows).unwrap()));
    }
    tables
}

/// Tables of 40 bytes in each order, with integers of any width and sign at any offset.
pub fn scattered() -> Vec<Json> {
    let mut random = Random(4791);
    let mut tables = Vec::new();
    for order in ["network", "little-endian", "dword-lsb-first"] {
        for first_width in [1, 7, 32, 64] {
            let mut fields = Vec::new();
            let mut offset = 0;
            let mut width = first_width;
            while offset + width <= 320 {
                let [next, gap, sort] = random.bytes(3)[..] else { unreachable!() };
                let format = if sort % 2 == 0 { "signed" } else { "hex" };
                let name = format!("f{offset}");
                fields.push(
                    json!({"name": name, "offset": offset, "width": width, "format": format}),
                );
                offset += width + u32::from(gap % 4 / 3 * (gap % 11));
                width = if next > 220 { 64 } else { u32::from(next % 64) + 1 };
            }
            let name = format!("scattered{}", tables.len());
            tables.push(json!({"name": name, "size": 40, "order": order, "fields": fields}));
        }
    }
    tables
}

ibpack::codes! {
    pub struct Verb(u8) {
        /// Does nothing.
        NOP = 0,
        SEND = 2,
    }
}

ibpack::layout! {
    /// One place in a [`Ring`], or see [`that`](Ring).
    ///
    /// ```text
    /// an example
    /// ```
    #[doc(alias = "slot")]
    pub struct Entry as "entry": 4 bytes, LittleEndian {
        _            = 0, 3;
        /// What to
        /// do.
        r#type: Verb = 3, 3;
        delta: i16   = 6, 12;
        _            = 18, 14;
    }

    pub struct Ring as "ring": 40 bytes, LittleEndian {
        /// The next to be done.
        head: Entry            = 0, 32;
        queue: [[Entry; 2]; 3] = 32, 192;
        /// Three bits each.
        lanes: [i8; 8]         = 224, 24;
        /// In two parts.
        addr: u64              = 248, 8;
        grid: [[u8; 2]; 2]     = 256, 32;
        ..addr.lo              = 288, 32;
    }
}
