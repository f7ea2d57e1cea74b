//! The C header, compiled as C99 and as C++ and run under the sanitizers.

use std::collections::HashMap;

use ibpack::header::{Bth, Deth};
use ibpack::inspect;
use ibpack::mad::{NodeInfo, NodeRecord};
use ibpack::packet::{Dialect, DialectRef, Link};
use ibpack::schema::{self, Schema};
use ibpack::table::{Format, Layout, Order, OwnedLayout, Value};
use serde_json::json;

use super::dialects::{self, ACME};
use super::tables::{self, Ring};
use super::{Random, Scratch, icrc_cases};
use crate::cli::ibpack;
use crate::support::*;

const COMPILERS: [&str; 2] = ["cc -x c -std=c99", "c++ -x c++ -std=c++11"];
const WARNINGS: &str = "-Wall -Wextra -Werror -pedantic -Wconversion -Wshadow -Wcast-align -Wundef";
const SANITIZERS: &str = "-fsanitize=address,undefined -fno-sanitize-recover=all";
const ROUNDS: usize = 16;

/// What `main.c` prints, which has to be the same in both languages.
#[track_caller]
fn output_of(scratch: &Scratch, flags: &str) -> String {
    let [c, cpp] = COMPILERS.map(|compiler| {
        scratch.run(&format!("{compiler} {WARNINGS} {SANITIZERS} {flags} main.c -o main"));
        scratch.run("./main")
    });
    assert!(c == cpp, "C and C++ differ");
    c
}

/// What these statements print, after `header`.
#[track_caller]
pub fn printed_by(header: &str, statements: &str) -> String {
    let scratch = Scratch::new();
    scratch.write(
        "main.c",
        format!("{header}\n#include <stdio.h>\nint main(void) {{\n{statements}\n}}\n"),
    );
    output_of(&scratch, "")
}

/// A block that has `bytes` in an array of just their size.
pub fn with_bytes(bytes: &[u8], statements: &str) -> String {
    let list = Vec::from_iter(bytes.iter().map(u8::to_string)).join(",");
    format!("{{ static const uint8_t bytes[] = {{{list}}}; {statements} }}\n")
}

/// The member for a row, in a table whose names are regular.
fn member(row: &str) -> String {
    let escaped = row.split('.').map(|name| match name {
        "class" | "default" | "inline" | "private" | "signed" => format!("{name}_"),
        _ if !name.starts_with(char::is_alphabetic) => format!("x{name}"),
        _ => name.into(),
    });
    Vec::from_iter(escaped).join(".")
}

/// Requires that C reads each field as the library does, packs the same bytes and refuses wide values.
fn assert_agrees(layouts: &[&Layout<'_>], flags: &str) {
    let tag =
        |layout: &Layout<'_>| format!("ibpack_{}", layout.name().replace('.', "_").to_lowercase());
    let mut declared = String::new();
    let mut all = String::from("#define ALL_TABLES");
    for layout in layouts {
        let tag = tag(layout);
        declared += &format!("FIELDS({tag},\n");
        for row in layout.fields() {
            let Some(name) = row.name() else { continue };
            let sort = match row.format() {
                Format::Signed => "SIGNED",
                _ if row.is_bytes() => "BYTES",
                _ => "UNSIGNED",
            };
            declared += &format!(
                "FIELD({tag}, {}, {}, {}, {sort})\n",
                member(name),
                row.offset(),
                row.width()
            );
        }
        declared += ")\n";
        all += &format!(" TABLE({tag}, {}_SIZE)", tag.to_uppercase());
    }

    let mut random = Random(1);
    let mut input = Vec::new();
    let mut expected = Vec::new();
    for round in 0..ROUNDS {
        for layout in layouts {
            let bytes = match round {
                0 => vec![0; layout.size()],
                1 => vec![0xff; layout.size()],
                _ => random.bytes(layout.size()),
            };
            let fields = layout.values(&bytes).unwrap().filter(|(row, _)| row.name().is_some());
            let shown = fields.map(|(row, value)| match value {
                Value::Int(bits) if row.format() == Format::Signed => {
                    format!(" {:#x}", row.signed(bits))
                }
                _ => format!(" {value}"),
            });
            expected.push(tag(layout) + &String::from_iter(shown));
            input.extend(bytes);
        }
    }

    let scratch = Scratch::new();
    scratch.write("ibpack.h", schema::c(layouts.iter().copied(), Dialect::STANDARD));
    scratch.write("tables.h", format!("{declared}{all}\n#define ROUNDS {ROUNDS}\n"));
    scratch.write("main.c", std::fs::read(testdata("exports/agree.c")).unwrap());
    scratch.write("input", input);
    let printed = output_of(&scratch, flags);
    assert_eq!(printed.lines().count(), expected.len());
    printed.lines().zip(&expected).for_each(|(line, expected)| assert_eq!(line, expected));
}

fn assert_header_agrees(path: std::path::PathBuf, least: usize) {
    let mut schema = Schema::default();
    schema.open(path).unwrap();
    let layouts = Vec::from_iter(schema.names().map(|name| schema.layout(name).unwrap()));
    assert!(layouts.len() >= least);
    assert_agrees(&layouts, "");
}

#[test]
#[ignore = "needs compilers for C and C++"]
fn every_built_in_table_agrees() {
    assert_agrees(&Vec::from_iter(inspect::layouts()), "");
}

#[test]
#[ignore = "needs compilers for C and C++, and Linux's header in IBPACK_MLX5_IFC"]
fn linuxs_mlx5_ifc_agrees() {
    assert_header_agrees(std::env::var_os("IBPACK_MLX5_IFC").expect("IBPACK_MLX5_IFC").into(), 500);
}

#[test]
#[ignore = "needs compilers for C and C++"]
fn a_vendors_header_agrees() {
    assert_header_agrees(testdata("tables/acme.h"), 4);
}

#[test]
#[ignore = "needs compilers for C and C++"]
fn any_integer_agrees_in_any_order_with_or_without_the_compilers_help() {
    let scattered = tables::load(&tables::scattered());
    let layouts = Vec::from_iter(scattered.iter().map(OwnedLayout::layout).chain([Ring::LAYOUT]));
    assert_agrees(&layouts, "");
    assert_agrees(&layouts, "-U__BYTE_ORDER__");
}

#[test]
#[ignore = "needs compilers for C and C++"]
fn the_icrc_agrees_in_every_framing() {
    let mut statements = String::new();
    let mut expected = String::new();
    for case in icrc_cases() {
        statements += &with_bytes(
            &case.covered,
            &format!("show(IBPACK_{}, bytes, sizeof bytes);", case.framing),
        );
        expected += &case.icrc.map_or("-1 eeeeeeee\n".into(), |icrc| format!("0 {}\n", hex(&icrc)));
    }
    let show = r#"
        #include <stdio.h>
        static void show(enum ibpack_framing framing, const uint8_t *bytes, size_t len) {
            uint8_t icrc[IBPACK_ICRC_SIZE] = {0xee, 0xee, 0xee, 0xee};
            int status = ibpack_icrc(framing, bytes, len, icrc);
            printf("%d %02x%02x%02x%02x\n", status, icrc[0], icrc[1], icrc[2], icrc[3]);
        }"#;
    assert_eq!(printed_by(&(ibpack("layouts bth --c", "").ok() + show), &statements), expected);
}

#[test]
#[ignore = "needs compilers for C and C++"]
fn the_opcode_table_is_the_fact_sheets() {
    let statements = r#"
        for (int code = 0; code < 256; code++) {
            const struct ibpack_opcode_info *row = ibpack_opcode((uint8_t)code);
            uint8_t bth[80] = {(uint8_t)code};
            struct ibpack_header_offsets at;
            if (!row) continue;
            if (ibpack_locate(bth, row->header_size - 1, &at) != -1) return 1;
            if (ibpack_locate(bth, row->header_size, &at) != 0 || at.payload != row->header_size) return 2;
            printf("0x%02x %s [%s] %d\n", code, row->name, row->headers, (int)at.payload);
        }"#;
    let printed = printed_by(&schema::c([], Dialect::STANDARD), statements);
    let rows = tsv(testdata("opcodes.tsv")).into_iter().filter(|row| row["name"] != "-");
    let expected = rows.map(|row| {
        let headers = row["headers"].replace('-', "").to_lowercase();
        let size = 12 + number(&row["header_bytes"]);
        format!("{} {} [{headers}] {size}\n", row["opcode"].to_lowercase(), row["name"])
    });
    assert_eq!(printed, String::from_iter(expected));
}

#[test]
#[ignore = "needs compilers for C and C++"]
fn headers_that_were_made_apart_go_together() {
    let parts = [Bth::LAYOUT, Deth::LAYOUT, NodeRecord::LAYOUT, NodeInfo::LAYOUT, Bth::LAYOUT];
    let header = parts.map(|layout| schema::c([layout], Dialect::STANDARD)).concat();
    let statements = r#"
        struct ibpack_bth bth;
        struct ibpack_node_record record;
        uint8_t bytes[IBPACK_NODE_INFO_SIZE];
        memset(&bth, 0, sizeof bth);
        memset(&record, 0, sizeof record);
        bth.opcode = IBPACK_BTH_OPCODE_UD_SEND_ONLY;
        bth.psn = 0x123456;
        if (ibpack_node_info_pack(&record.node_info, bytes) || ibpack_bth_pack(&bth, bytes)) return 1;
        for (int at = 0; at < IBPACK_BTH_SIZE; at++) printf("%02x", bytes[at]);"#;
    assert_eq!(printed_by(&header, statements), "640000000000000000123456");
}

#[test]
#[ignore = "needs compilers for C and C++"]
fn any_name_gives_an_identifier_of_its_own() {
    let scratch = Scratch::new();
    scratch.write("std.h", "#include <stddef.h>\n#include <stdint.h>\n#include <string.h>\n");
    let defined = scratch.run("c++ -x c++ -std=gnu++20 -dM -E std.h");
    let macros = defined.lines().filter_map(|line| line.split(' ').nth(1));
    let macros = macros.filter(|name| !name.contains('(') && !name.starts_with("__"));
    let words = "class class_ restrict co_await not uint8_t size_t h bytes w0 memcpy ibpack_words a-b a_b \
        IBPACK_WORDS_SIZE IBPACK_ICRC_SIZE 3d é _Bool __attribute__ reserved-0 errno EOF";
    let mut all = vec![
        tables::of_bytes("words", words.split_whitespace()),
        tables::of_bytes("macros", macros),
    ];
    let names =
        "Case case a.b a_b a_b_pack framing opcode_info header_offsets ICRC load_be32 signed 1";
    all.extend(names.split(' ').map(|name| tables::of_bytes(name, ["x"])));
    let codes = json!([["SIZE", 7], ["size", 8], ["LOWEST", 128]]);
    let row = json!({"name": "b", "offset": 0, "width": 8, "format": "signed", "codes": codes});
    all.push(json!({"name": "a", "size": 1, "order": "network", "fields": [row]}));
    let mut all = tables::load(&all);
    all.extend(tables::hostile());
    all.push(OwnedLayout::from(&Layout::new("empty", 0, Order::Network, &[]).unwrap()));
    let header = schema::c(all.iter().map(OwnedLayout::layout), Dialect::STANDARD);

    let statements = r#"
        struct ibpack_words w;
        uint8_t bytes[IBPACK_WORDS_SIZE];
        for (size_t at = 0; at < sizeof bytes; at++) bytes[at] = (uint8_t)at;
        ibpack_words_unpack(&w, bytes);
        printf("%d %d %d %d %d %d ", w.class_2, w.class_, w.uint8_t_, w.a_b_2, w.a_b, w.x3d);
        printf("%d %d %d", IBPACK_A_B_SIZE, IBPACK_ICRC_SIZE, IBPACK_A_B_LOWEST);"#;
    assert_eq!(printed_by(&header, statements), "0 1 5 12 13 16 1 4 -128");
    scratch.write("all.h", format!("#include <errno.h>\n#include <stdio.h>\n{header}"));
    for compiler in ["cc -x c -std=gnu2x", "c++ -x c++ -std=gnu++20"] {
        scratch.run(&format!("{compiler} {WARNINGS} -fsyntax-only all.h"));
    }
}

/// Requires that C finds each header where the library does, in random packets of any length.
fn assert_locates(options: &str, dialect: DialectRef<'_>, members: &str) {
    let mut random = Random(3);
    let mut statements = String::new();
    let mut expected = String::new();
    let members = Vec::from_iter(members.split(' '));
    for opcode in dialects::opcodes(dialect).into_iter().cycle().take(400) {
        let mut bytes = random.bytes(140);
        bytes[0] = opcode.0;
        let packet = dialect.parse(Link::Bth, &bytes).unwrap();
        let mut offsets = HashMap::new();
        let mut end = 0;
        for section in inspect::Sections::from(packet).iter().filter(|it| it.layout().is_some()) {
            offsets.insert(section.name().to_string().replace('.', "_"), end);
            end += section.layout().unwrap().size();
        }
        offsets.insert("payload".into(), end);
        let cut = usize::from(random.bytes(1)[0]) % (end - 1) + 1;
        statements += &with_bytes(&bytes[..end], "show(bytes, sizeof bytes);");
        statements += &with_bytes(&bytes[..cut], "show(bytes, sizeof bytes);");
        expected
            .extend(members.iter().map(|name| format!("{} ", offsets.get(*name).unwrap_or(&0))));
        expected += "\nshort\n";
    }
    let prints = members.iter().map(|name| format!("printf(\"%d \", (int)at.{name});"));
    let show = format!(
        r#"
        #include <stdio.h>
        static void show(const uint8_t *bth, size_t len) {{
            struct ibpack_header_offsets at;
            if (ibpack_locate(bth, len, &at) != 0) {{ puts("short"); return; }}
            {}
            puts("");
        }}"#,
        String::from_iter(prints)
    );
    let header = ibpack(&format!("layouts bth --c {options}"), "").ok();
    assert_eq!(printed_by(&(header + &show), &statements), expected);
}

#[test]
#[ignore = "needs compilers for C and C++"]
fn headers_are_found_on_their_conditions() {
    let members = "meth tseth reth immdt aeth seth cc_state neth peth erth eeth feth payload";
    assert_locates("--dialect mrc", Dialect::MRC.into(), members);
    let acme = Schema::default().open_dialect(ACME).unwrap();
    let members = "tag acme_path times reth ieth immdt aeth payload";
    assert_locates(&format!("--dialect {ACME}"), acme.dialect(), members);
}

#[test]
fn the_command_line_exports_the_dialects_bth_and_opcodes() {
    let header = ibpack("layouts bth --c --dialect mrc", "").ok();
    assert!(header.contains("    uint8_t rtx; /* bit 66, width 1 */\n"));
    assert!(header.contains("/** Queue pair that receives the packet. */"));
    assert!(header.contains(r#""meth,tseth?bth.ts,reth,immdt", 36, -1}, /* 0xc9 */"#));
    assert!(!ibpack("layouts bth --c", "").ok().contains("rtx"));
    assert!(ibpack("layouts bth --systemverilog --dialect mrc", "").ok().contains("logic rtx;"));
    let own = ibpack(&format!("layouts --imported --c --dialect {ACME}"), "").ok();
    assert!(own.contains("struct ibpack_acme_path {") && !own.contains("struct ibpack_bth {"));
    ibpack("layouts --imported --c", "").fails_with("--imported needs --tables");
    ibpack("layouts bth --wireshark", "").fails_with("cannot be used with");
}
