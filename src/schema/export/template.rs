//! Fills in the parts of an export that are written in its own language.

/// `template` with each `@NAME@` replaced by its value. A value is never searched for names in turn.
pub(super) fn fill(template: &str, values: &[(&str, &dyn ToString)]) -> String {
    let piece = |(index, piece): (usize, &str)| {
        if index % 2 == 0 {
            return piece.to_owned();
        }
        let value = values.iter().find(|(name, _)| *name == piece);
        value.expect("each name in a template is given a value").1.to_string()
    };
    template.split('@').enumerate().map(piece).collect()
}

/// Lines of `per_line` items, with a comma after each.
pub(super) fn grid(
    items: impl IntoIterator<Item = String>,
    per_line: usize,
    indent: &str,
) -> String {
    let items = Vec::from_iter(items);
    let lines = items.chunks(per_line).map(|line| format!("{indent}{},", line.join(", ")));
    Vec::from_iter(lines).join("\n")
}
