//! A table's size, named values and struct.

use super::names::{Globals, TableNames, integer_type, members_of};
use crate::schema::export::prose::comment;
use crate::schema::members::{Record, Shape};

/// The tag of a nested struct that is a table by itself.
type TagOf<'a> = dyn Fn(&Record<'_>) -> Option<&'a str> + 'a;

pub(super) fn declare(
    record: &Record<'_>,
    names: &TableNames,
    tag_of: &TagOf<'_>,
    globals: &mut Globals,
) -> String {
    let TableNames { stem, tag, size } = names;
    let constants = constants(record, stem, globals);
    let members = members(record, "    ", tag_of);
    format!("#define {size} {}\n{constants}\nstruct {tag} {{\n{members}}};\n", record.width / 8)
}

/// A macro for each named value. Those of a nested table come with that table.
fn constants(record: &Record<'_>, prefix: &str, globals: &mut Globals) -> String {
    let mut text = String::new();
    for member in &record.members {
        let prefix = format!("{prefix}_{}", member.name);
        match member.shape.innermost() {
            Shape::Integer { codes, width, is_signed } => {
                for code in *codes {
                    let name = globals.constant(&format!("{prefix}_{}", code.name));
                    text += &comment(&code.doc, "/**", " */");
                    text +=
                        &format!("#define {name} {}\n", literal(code.value, *width, *is_signed));
                }
            }
            Shape::Record(inner) if inner.table.is_none() => {
                text += &constants(inner, &prefix, globals)
            }
            _ => {}
        }
    }
    text
}

/// The number that a field holds when it has these bits.
fn literal(bits: u64, width: u32, is_signed: bool) -> String {
    if is_signed && bits >> (width - 1) == 1 {
        // The lowest number has no literal of its own.
        return format!("(-{} - 1)", (u64::MAX >> (64 - width)) - bits);
    }
    format!("{bits:#x}")
}

fn members(record: &Record<'_>, indent: &str, tag_of: &TagOf<'_>) -> String {
    if record.members.is_empty() {
        return format!("{indent}char unused; /* C has no empty struct. */\n");
    }
    let mut text = String::new();
    for (member, mut declarator) in record.members.iter().zip(members_of(record)) {
        let mut shape = &member.shape;
        let mut remark = String::new();
        let kind = loop {
            match shape {
                Shape::Array { len, element } => {
                    declarator += &format!("[{len}]");
                    shape = element;
                }
                Shape::Bytes { len } => {
                    declarator += &format!("[{len}]");
                    break "uint8_t".into();
                }
                Shape::Integer { width, is_signed, .. } => {
                    remark = format!(" /* bit {}, width {width} */", member.offset);
                    break integer_type(*width, *is_signed);
                }
                Shape::Record(inner) => match tag_of(inner) {
                    Some(tag) => break format!("struct {tag}"),
                    None => {
                        let body = members(inner, &format!("{indent}    "), tag_of);
                        break format!("struct {{\n{body}{indent}}}");
                    }
                },
            }
        };
        text += &comment(member.doc, &format!("{indent}/**"), " */");
        text += &format!("{indent}{kind} {declarator};{remark}\n");
    }
    text
}
