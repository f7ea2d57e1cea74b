//! Makes the model of a layout, with the docs and the nesting that its origin has.

use std::collections::{BTreeSet, HashMap};

use super::model::{Nested, Row, Table, reserved_rows};
use crate::inspect;
use crate::table::{Field, Layout, Notes, Origin, TypeNotes};

impl From<&Layout<'_>> for Table {
    fn from(layout: &Layout<'_>) -> Self {
        let fields = layout.fields().iter().filter_map(Row::of).collect();
        let mut table = Self {
            reserved: unusual_cuts(layout),
            tail: inspect::tail(layout).map(|tail| tail.name().into()),
            ..Self::new(layout.name().into(), layout.size() as u32, layout.order(), fields)
        };
        match layout.origin {
            Origin::Rows => {}
            Origin::Macro(notes) => add_notes(&mut table, notes),
            Origin::File(imported) => {
                if let Some(imported) = imported.downcast_ref::<Self>() {
                    table.doc.clone_from(&imported.doc);
                    table.nested.clone_from(&imported.nested);
                    copy_docs(&mut table.fields, &imported.fields);
                }
            }
        }
        table
    }
}

/// Where reserved rows start, in the gaps that are not cut as the model would cut them.
fn unusual_cuts(layout: &Layout<'_>) -> BTreeSet<u32> {
    let mut cuts = BTreeSet::new();
    for gap in layout.fields().split(|row| row.name().is_some()) {
        let (Some(first), Some(last)) = (gap.first(), gap.last()) else { continue };
        let usual = reserved_rows(layout.order(), first.offset(), last.offset() + last.width());
        let starts = gap.iter().map(Field::offset);
        if usual.map(|row| row.offset()).ne(starts.clone()) {
            cuts.extend(starts);
        }
    }
    cuts
}

fn copy_docs(rows: &mut [Row], documented: &[Row]) {
    for (row, source) in rows.iter_mut().zip(documented) {
        row.doc.clone_from(&source.doc);
        row.codes.clone_from(&source.codes);
    }
}

fn add_notes(table: &mut Table, notes: &Notes<Layout<'static>>) {
    table.doc = summary(notes.docs.split('\0').next().unwrap_or_default());
    let declared: HashMap<_, _> = named_docs(notes.docs)
        .zip(notes.types)
        .map(|((name, doc), kind)| (name, (doc, kind)))
        .collect();
    let is_same_member = |row: &Row, next: &Row| member(&row.name) == member(&next.name);
    for rows in table.fields.chunk_by_mut(is_same_member) {
        let name = member(&rows[0].name);
        let whole = name.strip_suffix("_hi").or(name.strip_suffix("_lo")).unwrap_or(name);
        let Some(&(doc, kind)) = declared.get(name).or(declared.get(whole)) else { continue };
        let doc = summary(doc);
        match kind {
            TypeNotes::Plain => rows[0].doc = doc,
            TypeNotes::Codes(docs) => {
                let docs: HashMap<_, _> = named_docs(docs).collect();
                for code in &mut rows[0].codes {
                    code.doc = summary(docs.get(code.name.as_str()).unwrap_or(&""));
                }
                rows[0].doc = doc;
            }
            TypeNotes::Table(layout) => {
                let inner = Table::from(*layout);
                let Some(first) = inner.fields.first() else { continue };
                let name = rows[0].name.split('.').next().unwrap_or_default().to_owned();
                let offset = rows[0].offset.saturating_sub(first.offset);
                let deeper = Vec::from_iter(inner.nested.iter().map(|it| it.within(&name, offset)));
                let width = inner.size * 8;
                table.nested.push(Nested { name, offset, width, table: Some(inner.name), doc });
                table.nested.extend(deeper);
                copy_docs(rows, &inner.fields);
            }
        }
    }
}

/// The declared row that a row of the layout comes from.
fn member(row: &str) -> &str {
    row.split(['.', '[']).next().unwrap_or_default()
}

/// The names and docs that follow the first doc in [`Notes::docs`].
fn named_docs(docs: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut pieces = docs.split('\0').skip(1);
    std::iter::from_fn(move || Some((pieces.next()?.trim_start_matches("r#"), pieces.next()?)))
}

/// The text in the source of an attribute, if that was a doc comment: `doc = r#"text"#`.
fn doc_comment(attribute: &str) -> Option<&str> {
    let literal = attribute.strip_prefix("doc")?.trim_start().strip_prefix('=')?.trim();
    literal.strip_prefix('r')?.trim_matches('#').strip_prefix('"')?.strip_suffix('"')
}

/// A Rust doc up to its first example, on one line. A link becomes its text, since it leads nowhere in
/// another language.
fn summary(noted: &str) -> String {
    let mut doc = String::new();
    for (index, piece) in noted.split('\u{1}').enumerate() {
        doc += if index % 2 == 0 { piece } else { doc_comment(piece).unwrap_or_default() };
        doc.push('\n');
    }
    let prose = doc.split("```").next().unwrap_or_default();
    let line = Vec::from_iter(prose.split_whitespace()).join(" ");
    let mut text = String::new();
    let mut rest = line.as_str();
    while let Some((before, link)) = rest.split_once("[`")
        && let Some((label, after)) = link.split_once("`]")
    {
        text += &format!("{before}`{label}`");
        let target = after.strip_prefix('(').and_then(|target| target.split_once(')'));
        rest = target.map_or(after, |(_, after)| after);
    }
    text + rest
}
