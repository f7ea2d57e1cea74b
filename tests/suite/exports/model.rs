//! What the model keeps of a table from each source.

use ibpack::packet::Dialect;
use ibpack::schema::{self, Schema};
use ibpack::table::{Layout, OwnedLayout};
use serde_json::{Value as Json, json};

use super::tables::{self, Entry, Ring};

fn json_of(layout: &Layout<'_>) -> Json {
    serde_json::from_str(&schema::json(layout)).unwrap()
}

/// The members of a struct of the C header, without comments.
fn c_members(layout: &Layout<'_>) -> String {
    let header = schema::c([layout], Dialect::STANDARD);
    let body = header.split_once(&format!("\nstruct ibpack_{} {{", layout.name())).unwrap().1;
    let lines = body.split_once("\n};").unwrap().0.lines();
    let code = lines.flat_map(|line| line.split("/*").next().unwrap().split_whitespace());
    Vec::from_iter(code).join(" ")
}

#[test]
fn a_macro_gives_its_docs_and_its_nested_tables() {
    let entry = json_of(Entry::LAYOUT);
    assert_eq!(entry["doc"], "One place in a `Ring`, or see `that`.");
    assert_eq!(entry["fields"][0]["doc"], "What to do.");
    assert_eq!(entry["fields"][0]["codes"], json!([["NOP", 0], ["SEND", 2]]));
    assert_eq!(entry["fields"][0]["code_docs"], json!({"NOP": "Does nothing."}));

    let ring = json_of(OwnedLayout::from(Ring::LAYOUT).layout());
    let nested = json!([
        {"name": "head", "offset": 0, "width": 32, "table": "entry", "doc": "The next to be done."},
        {"name": "queue[0][0]", "offset": 32, "width": 32, "table": "entry"},
    ]);
    assert_eq!(ring["nested"], nested);
    let doc = |name| {
        &ring["fields"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap()["doc"]
    };
    assert_eq!(doc("head.type"), "What to do.");
    assert_eq!([doc("addr_hi"), doc("addr_lo")], ["In two parts."; 2]);
    assert_eq!([doc("lanes[0]"), doc("lanes[1]")], [&json!("Three bits each."), &Json::Null]);
    assert_eq!(
        c_members(Ring::LAYOUT),
        "struct ibpack_entry head; struct ibpack_entry queue[3][2]; int8_t lanes[8]; uint8_t addr_hi; \
         uint8_t grid[2][2]; uint32_t addr_lo;"
    );
}

#[test]
fn docs_survive_a_macro_around_ours() {
    macro_rules! wrapped {
        ($(#[$meta:meta])*) => {
            ibpack::layout! {
                $(#[$meta])*
                #[doc = concat!("And ", "more.")]
                struct Wrapped: 1 bytes, Network { a: u8 = 0, 8; }
            }
        };
    }
    wrapped! {
        /// Says "so" #1.
        #[doc(alias = "other")]
    }
    assert_eq!(json_of(Wrapped::LAYOUT)["doc"], r#"Says "so" #1. And more."#);
}

#[test]
fn json_keeps_all_that_the_exports_show() {
    for original in ibpack::inspect::layouts().chain([Ring::LAYOUT]) {
        let mut expected = json_of(original);
        expected["name"] = json!("copy");
        // No imported table has a tail.
        expected.as_object_mut().unwrap().remove("tail");
        let copy = tables::load(std::slice::from_ref(&expected)).remove(0);
        assert_eq!(
            json_of(OwnedLayout::from(copy.layout()).layout()),
            expected,
            "{}",
            original.name()
        );
    }
}

#[test]
fn a_vendors_header_gives_its_comments_and_its_nested_structs() {
    let header =
        "/* A licence\n */\nstruct vlan_bits { u8 reserved_0[4]; u8 id[12]; /* Which\n * one */\n};
        /* A port. */

        struct port_bits {\t/* Little Endian */
            struct vlan_bits tags[2]; // Outer first
            /* ------------ */
            struct { u8 on[1]; u8 reserved_1[6]; } mode;
            u8 up[1]; /* ---- */
        };";
    let mut schema = Schema::default();
    schema.load("x.h", header.as_bytes()).unwrap();
    assert_eq!(json_of(schema.layout("x.vlan").unwrap())["doc"], Json::Null);
    let port = schema.layout("port").unwrap();
    let model = json_of(port);
    assert_eq!([&model["doc"], &model["nested"][0]["doc"]], ["A port.", "Outer first"]);
    let docs = model["fields"].as_array().unwrap().iter().map(|row| row["doc"].as_str());
    assert_eq!(Vec::from_iter(docs), [Some("Which one"), None, None, None]);
    assert_eq!(
        c_members(port),
        "struct ibpack_x_vlan tags[2]; struct { uint8_t on; uint8_t reserved_1; } mode; uint8_t up;"
    );
    // Other comments make no other table.
    let again = "struct a_bits { u8 b[8]; /* Old */ };";
    schema.load("old.h", again.as_bytes()).unwrap();
    assert_eq!(schema.load("new.h", again.replace("Old", "New").as_bytes()), Ok(Vec::new()));
}

#[test]
fn comments_that_multiply_are_refused() {
    let first = format!("struct s0_bits {{ u8 x[8]; /* {} */ }};\n", "x".repeat(1 << 20));
    let doubling =
        (1..9).map(|n| format!("struct s{n}_bits {{ struct s{}_bits a, b; }};\n", n - 1));
    let notes = Schema::default().load("x.h", (first + &String::from_iter(doubling)).as_bytes());
    assert!(notes.unwrap()[0].ends_with("together are limited to 128 MiB"));
}

#[test]
fn names_alone_give_structs_and_arrays_where_they_are_regular() {
    for (rows, expected) in [
        (
            "a[0].x@4 a[1].x@20",
            "struct { uint8_t reserved_0; uint8_t x; uint8_t reserved_12; } a[2];",
        ),
        (
            "a.x@0 a.y@8 b[0][0]@16 b[0][1]@24",
            "struct { uint8_t x; uint8_t y; } a; uint8_t b[1][2];",
        ),
        ("a.x@0 b@8 a.y@16 a_x@24", "uint8_t a_x_2; uint8_t b; uint8_t a_y; uint8_t a_x;"),
        ("a[0]@0 a[1]@16 b[1]@24", "uint8_t a_0; uint8_t reserved_8; uint8_t a_1; uint8_t b_1;"),
        ("a[0].x@0 a[1].y@8 b@16 b.c@24", "uint8_t a_0_x; uint8_t a_1_y; uint8_t b; uint8_t b_c;"),
    ] {
        let fields = rows.split(' ').map(|row| {
            let (name, offset) = row.split_once('@').unwrap();
            json!({"name": name, "offset": offset.parse::<u32>().unwrap(), "width": 8})
        });
        let table =
            json!({"name": "t", "size": 4, "order": "network", "fields": Vec::from_iter(fields)});
        assert_eq!(c_members(tables::load(&[table])[0].layout()), expected, "{rows}");
    }
}

#[test]
fn a_wrong_nested_table_is_named() {
    for (nested, cause) in [
        (json!({"name": "a", "offset": 0, "width": 17}), "it ends after the table's 16 bits"),
        (
            json!({"name": "a", "offset": 0, "width": 16}),
            "its bits must hold rows that are named after it",
        ),
        (
            json!({"name": "a", "offset": 0, "width": 4}),
            "its bits must hold rows that are named after it",
        ),
        (json!({"name": "a", "offset": 0, "width": 8, "table": "*/"}), "a name cannot hold '*'"),
    ] {
        let mut table = tables::of_bytes("t", ["a.x", "b"]);
        table["nested"] = json!([nested]);
        let error = Schema::default().load("t.json", table.to_string().as_bytes()).unwrap_err();
        assert!(error.to_string().contains(&format!("table `t`: nested `a`: {cause}")), "{error}");
    }
}

#[test]
fn hostile_text_is_printable_and_starts_no_comment() {
    let tables = tables::hostile();
    let layouts = || tables.iter().map(OwnedLayout::layout);
    let c = schema::c(layouts(), Dialect::STANDARD);
    let systemverilog = schema::systemverilog(layouts());
    for (text, open) in
        [(c, "/** "), (systemverilog, "/// "), (schema::rust(layouts().take(1)), "/// ")]
    {
        assert!(text.chars().all(|c| matches!(c, '\n' | ' '..='~')));
        assert!(!text.contains("??") && !text.contains(" NOLINT"));
        let is_ours = |line: &&str| line.contains(" ESCAPED") || line.contains("translate_off");
        let lines = Vec::from_iter(text.lines().filter(is_ours).map(str::trim));
        assert!(lines.len() >= 8);
        for line in lines {
            let inside = line.strip_prefix(open).expect(line).trim_end_matches(" */");
            assert!(!inside.contains(['\\', '`']) && !inside.contains("*/"), "{line}");
        }
    }
}
