//! A table as the source of a `layout!`.

use super::identifier::Scope;
use crate::table::{Field, Format, Layout};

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
    Vec::from_iter(layouts.into_iter().map(|layout| declare(layout, &mut types))).join("\n")
}

fn declare(layout: &Layout<'_>, types: &mut Scope) -> String {
    let name = types.add(&type_name(layout.name()), "");
    let (mut named_values, mut rows) = (String::new(), Vec::new());
    let mut fields = Scope::default();
    for run in layout.fields().chunk_by(is_next_element) {
        let (first, width) = (&run[0], run.iter().map(Field::width).sum::<u32>());
        let Some(own) = first.name() else {
            rows.push(("_".to_owned(), format!("{}, {width}", first.offset())));
            continue;
        };
        let array = element(first).filter(|(_, index)| *index == 0).map(|(array, _)| array);
        let singles = if array.is_some() { &run[..1] } else { run };
        for row in singles {
            let own = array.or(row.name()).unwrap_or(own);
            let (mut field, mut kind) = (fields.add(own, FORBIDDEN), plain_type(row));
            if matches!(row.format(), Format::Code | Format::Flags) {
                let named = types.add(&(name.clone() + &type_name(&field)), "");
                named_values +=
                    &declare_names(row, &named, &std::mem::replace(&mut kind, named.clone()));
            }
            if KEYWORDS.split_whitespace().any(|keyword| keyword == field) {
                field.insert_str(0, "r#");
            }
            let last_word = last_word(row, array.is_some() && kind == "u8");
            let (kind, width) = match array {
                Some(_) => (format!("[{kind}; {}]", run.len()), width),
                None => (kind, row.width()),
            };
            rows.push((
                format!("{field}: {kind}"),
                format!("{}, {width}{last_word}", row.offset()),
            ));
        }
    }
    let column = rows.iter().map(|(left, _)| left.len()).max().unwrap_or(0).min(48);
    let rows: String =
        rows.iter().map(|(left, right)| format!("        {left:column$} = {right};\n")).collect();
    let (label, size, order) = (layout.name(), layout.size(), layout.order());
    format!(
        "{named_values}ibpack::layout! {{\n    pub struct {name} as {label:?}: {size} bytes, {order:?} {{\n{rows}    }}\n}}\n"
    )
}

/// The array and the index of a row such as `name[3]` that holds an integer.
fn element<'a>(row: &Field<'a>) -> Option<(&'a str, usize)> {
    let (array, index) =
        row.name().filter(|_| !row.is_bytes())?.strip_suffix(']')?.rsplit_once('[')?;
    Some((array, index.parse().ok()?))
}

fn is_next_element(row: &Field<'_>, next: &Field<'_>) -> bool {
    let is_alike = (row.width(), row.format()) == (next.width(), next.format())
        && row.codes().eq(next.codes());
    is_alike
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

fn plain_type(row: &Field<'_>) -> String {
    let bits = row.width().next_power_of_two().max(8);
    match row.format() {
        Format::Mac => "ibpack::header::Mac".into(),
        Format::Ipv4 => "core::net::Ipv4Addr".into(),
        Format::Ipv6 => "core::net::Ipv6Addr".into(),
        Format::Bytes | Format::Text => format!("[u8; {}]", row.width() / 8),
        Format::Signed => format!("i{bits}"),
        Format::Decimal if row.width() == 1 => "bool".into(),
        _ => format!("u{bits}"),
    }
}

/// Without a last word, an array of `u8` would be one row of bytes.
fn last_word(row: &Field<'_>, is_needed: bool) -> String {
    let is_usual = row.format() == Field::new("", 0, row.width()).format();
    match row.format() {
        format @ (Format::Decimal | Format::Hex | Format::Text) if is_needed || !is_usual => {
            format!(", {format:?}")
        }
        _ => String::new(),
    }
}

fn declare_names(row: &Field<'_>, name: &str, integer: &str) -> String {
    let (mut names, most) = (Scope::default(), u64::MAX >> (64 - row.width().clamp(1, 64)));
    let fitting = row.codes().filter(|(value, _)| *value <= most);
    let constants: String = fitting
        .map(|(value, name)| {
            format!("        {} = {value:#x},\n", names.add(&name.to_ascii_uppercase(), ""))
        })
        .collect();
    let kind = if row.format() == Format::Code { "codes" } else { "flags" };
    format!("ibpack::{kind}! {{\n    pub struct {name}({integer}) {{\n{constants}    }}\n}}\n\n")
}
