//! Reading tables from JSON and C headers, and writing them in other languages.

use arbitrary::{Result, Unstructured};
use ibpack::header::Opcode;
use ibpack::packet::{Dialect, OwnedDialect};
use ibpack::schema::{self, Schema};
use ibpack::table::{Field, Layout, Order, OwnedLayout};

pub fn all(data: &[u8]) {
    any_file(data);
    let _ = a_header_reads_back(&mut Unstructured::new(data));
    let _ = any_words(&mut Unstructured::new(data));
}

/// Whatever loads keeps the rules of a table, and survives being written and read again.
fn any_file(data: &[u8]) {
    let mut schema = Schema::default();
    let messages = schema.load("any", data).unwrap_or_else(|error| vec![error.to_string()]);
    assert!(!messages.concat().contains(char::is_control));
    for name in schema.names().take(2) {
        let layout = schema.layout(name).unwrap();
        // `Layout::new` compares every name with every other.
        if layout.fields().len() > 200 {
            continue;
        }
        assert_eq!(
            Layout::new(name, layout.size(), layout.order(), layout.fields()).as_ref(),
            Ok(layout)
        );
        exports_stay_text(layout);
        let mut again = Schema::default();
        again.load("again", schema::json(layout).as_bytes()).unwrap();
        assert_eq!(again.layout(name), Ok(layout));
        assert_eq!(schema::json(again.layout(name).unwrap()), schema::json(layout));
    }
}

/// Any text can be the name of a table or of a row, in Rust, and a doc, in JSON.
fn any_words(u: &mut Unstructured<'_>) -> Result<()> {
    // Writing the exports takes far longer than the other properties do.
    if !u.ratio(1, 4)? {
        return Ok(());
    }
    let pieces =
        ["a", "b", ".", "[0]", "[1]", "[", "]", "*/", "/*", "??", "\\", "\"", "\n", "`", "é", "{"];
    let mut words = || -> Result<String> {
        (0..u.int_in_range(1..=4)?).map(|_| u.choose(&pieces).copied()).collect()
    };
    let names = [words()?, words()?, words()?, words()?];
    let doc = words()?;
    let rows = names.iter().zip(0..).map(|(name, at)| Field::new(name, at * 8, 8));
    let rows = Vec::from_iter(rows);
    if let Ok(layout) = Layout::new(&doc, rows.len(), Order::Network, &rows) {
        exports_stay_text(&layout);
    }
    // For these pieces, Rust's escapes are JSON's.
    let row = format!(
        r#"{{"name":"f","offset":0,"width":8,"doc":{doc:?},"codes":[["C",1]],"code_docs":{{"C":{doc:?}}}}}"#
    );
    let text =
        format!(r#"{{"name":"t","size":4,"order":"network","doc":{doc:?},"fields":[{row}]}}"#);
    let mut schema = Schema::default();
    schema.load("t.json", text.as_bytes()).unwrap();
    exports_stay_text(schema.layout("t").unwrap());
    Ok(())
}

/// Nothing of a table gets out of a comment or a string.
fn exports_stay_text(layout: &Layout<'_>) {
    assert!(schema::rust([layout]).contains("layout!"));
    // A table that cannot follow a BTH leaves the dialect as it is.
    let extension = (Opcode(0xc0), vec![OwnedLayout::from(layout)]);
    let dialect = OwnedDialect::new(Dialect::STANDARD, [extension]).unwrap_or_default();
    let c = schema::c([layout], &dialect);
    assert!(!c.contains("??"));
    assert!(c.contains(&format!("_SIZE {}\n", layout.size())));
    assert_is_balanced(&c, "/*", "*/");
    assert_is_balanced(&schema::systemverilog([layout]), "//", "\n");
    assert_is_balanced(&schema::wireshark(&dialect), "--", "\n");
}

/// Requires printable text whose comments and strings end, with brackets that match in the rest.
fn assert_is_balanced(source: &str, open: &str, close: &str) {
    assert!(source.bytes().all(|byte| matches!(byte, b'\n' | b' '..=b'~')));
    let mut expected = Vec::new();
    let mut rest = source;
    while let Some(first) = rest.bytes().next() {
        if let Some(comment) = rest.strip_prefix(open) {
            let (inside, after) = comment.split_once(close).unwrap();
            assert!(!inside.contains('\\'));
            rest = after;
            continue;
        }
        rest = &rest[1..];
        match first {
            b'"' => rest = after_string(rest),
            b'(' => expected.push(b')'),
            b'[' => expected.push(b']'),
            b'{' => expected.push(b'}'),
            b')' | b']' | b'}' => assert_eq!(expected.pop(), Some(first)),
            _ => assert!(first != b'*' || !rest.starts_with('/')),
        }
    }
    assert!(expected.is_empty());
}

fn after_string(mut rest: &str) -> &str {
    loop {
        let at = rest.find(['"', '\\', '\n']).unwrap();
        match rest.as_bytes()[at] {
            b'"' => return &rest[at + 1..],
            b'\\' => rest = &rest[at + 2..],
            _ => panic!("a string runs past its line"),
        }
    }
}

fn a_header_reads_back(u: &mut Unstructured<'_>) -> Result<()> {
    let noise = ["", " ", "\n\t", "/* }; */", "// struct {\n"];
    let (mut text, mut expected, mut end) = ("struct mlx5_ifc_x_bits {".to_owned(), Vec::new(), 0);
    for index in 0..u.int_in_range(1..=6)? {
        let (width, count) = (u.int_in_range(1..=64_u32)?, u.int_in_range(0..=3_u32)?);
        let [before, within] = [u.choose(&noise)?, u.choose(&noise)?];
        text += &format!("{before}struct {{ u8 a{within}[{width:#x}]; }} m{index}[{count}];");
        expected
            .extend((0..count).map(|at| (format!("m{index}[{at}].a"), end + at * width, width)));
        end += count * width;
    }
    text += &format!("u8 reserved_at_{end:x}[{}]; }};", 8 - end % 8);
    let mut schema = Schema::default();
    assert_eq!(schema.load("x.h", text.as_bytes()), Ok(Vec::new()));
    let fields = schema.layout("x").unwrap().fields().iter();
    let fields = fields.filter_map(|row| Some((row.name()?.to_owned(), row.offset(), row.width())));
    assert_eq!(Vec::from_iter(fields), expected);
    Ok(())
}
