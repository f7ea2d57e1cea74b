//! Keeps the names and docs of a user's table from being anything but text.

/// The most columns of text in a comment, unless one word has more.
const COLUMNS: usize = 100;

/// Pairs that open or close a comment, or start a trigraph or a block of Markdown, and the mark that
/// clang-tidy heeds anywhere in a comment.
const BROKEN_UP: [&str; 6] = ["/*", "*/", "??", "~~", "(*", "NOLINT"];

/// One line of printable ASCII, which means nothing within a comment of any of our languages.
///
/// A backslash could join lines, so it is spelt as a code point, like all that is not ASCII. A backtick
/// starts a directive of SystemVerilog, so it becomes a quote.
pub(super) fn inert(text: &str) -> String {
    let mut line = String::new();
    for c in Vec::from_iter(text.split_ascii_whitespace()).join(" ").chars() {
        match c {
            '`' => line.push('\''),
            ' '..='~' if c != '\\' => line.push(c),
            _ => line += &format!("{{U+{:04X}}}", u32::from(c)),
        }
        if BROKEN_UP.iter().any(|mark| line.ends_with(mark)) {
            line.insert(line.len() - 1, ' ');
        }
    }
    line
}

/// `text` as lines of comments, each between `open` and `close`.
///
/// Tools take a comment for a pragma by its first word. So `open` has to be that of a doc comment, such as
/// `///`, whose last mark is then the first word.
pub(super) fn comment(text: &str, open: &str, close: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in inert(text).split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < COLUMNS => *line += &format!(" {word}"),
            _ => lines.push(word.into()),
        }
    }
    lines.iter().map(|line| format!("{open} {line}{close}\n")).collect()
}

/// `text` as a string literal of C or Lua.
pub(super) fn quoted(text: &str) -> String {
    format!("\"{}\"", inert(text).replace('"', "\\\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_that_overlap_are_all_broken_up() {
        assert_eq!(inert("/*/*/ ???/ a\\\n`b\u{202e}"), "/ * / * / ? ? ?/ a{U+005C} 'b{U+202E}");
        assert_eq!(quoted("\\\"\0"), r#""{U+005C}\"{U+0000}""#);
    }

    #[test]
    fn every_line_of_a_long_comment_is_a_comment() {
        let text = comment(&"word ".repeat(30), "/**", " */");
        let line = |words: usize| format!("/** {}*/\n", "word ".repeat(words));
        assert_eq!(text, line(20) + &line(10));
        assert_eq!(comment(" \n", "///", ""), "");
    }
}
