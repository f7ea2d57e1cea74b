//! Reading tables from JSON and C headers.

use arbitrary::{Result, Unstructured};
use ibpack::schema::{self, Schema};
use ibpack::table::Layout;

pub fn all(data: &[u8]) {
    any_file(data);
    let _ = a_header_reads_back(&mut Unstructured::new(data));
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
        assert!(
            schema::systemverilog([layout]).is_ascii()
                && schema::rust([layout]).contains("layout!")
        );
        let mut again = Schema::default();
        again.load("again", schema::json(layout).as_bytes()).unwrap();
        assert_eq!(again.layout(name), Ok(layout));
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
