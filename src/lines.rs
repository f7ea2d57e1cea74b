//! Turns bytes into lines of plain text, holding one at a time.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

/// A line that is longer than this comes in pieces.
pub(crate) const PIECE: usize = 1 << 20;
const BUFFER: usize = 32 << 10;
/// How much text is judged at once when lines are skipped.
const WINDOW: usize = 2 << 10;

/// A line without its line end, or a piece of a long one.
#[derive(Clone, Debug)]
pub(crate) struct Line {
    /// Counted from 1.
    pub(crate) number: u64,
    pub(crate) text: String,
    /// Whether more of the line follows.
    pub(crate) goes_on: bool,
    /// Whether it held a zero byte, as no text does.
    pub(crate) is_binary: bool,
}

#[derive(Debug)]
pub(crate) struct Lines<R> {
    source: BufReader<DecodeReaderBytes<R, Vec<u8>>>,
    /// Lines that were looked at and put back.
    pub(crate) ahead: VecDeque<Line>,
    ended: u64,
    after_return: bool,
}

impl<R: Read> Lines<R> {
    /// Reads UTF-8, or UTF-16 that starts with a byte-order mark.
    pub(crate) fn new(source: R) -> Self {
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder.encoding(Some(encoding_rs::UTF_8)).bom_override(true);
        let source = decoder.build_with_buffer(source, vec![0; BUFFER]);
        Self {
            source: BufReader::with_capacity(BUFFER, source.expect("the buffer is not too small")),
            ahead: VecDeque::new(),
            ended: 0,
            after_return: false,
        }
    }

    pub(crate) fn next(&mut self) -> io::Result<Option<Line>> {
        self.ahead.pop_front().map_or_else(|| self.read(), |line| Ok(Some(line)))
    }

    pub(crate) const fn is_at_start(&self) -> bool {
        self.ended == 0
    }

    /// Passes over whole lines while `is_dull` holds for them. It is asked about many at once.
    pub(crate) fn skip(&mut self, mut is_dull: impl FnMut(&[u8]) -> bool) -> io::Result<()> {
        loop {
            let unread = self.source.fill_buf()?;
            let near = &unread[..unread.len().min(WINDOW)];
            let window = &near[..memchr::memrchr(b'\n', near).map_or(0, |end| end + 1)];
            let len = if is_dull(window) {
                window.len()
            } else {
                let ends = memchr::memchr_iter(b'\n', window).map(|end| end + 1);
                let mut start = 0;
                let dull = ends
                    .take_while(|&end| is_dull(&window[std::mem::replace(&mut start, end)..end]));
                dull.last().unwrap_or(0)
            };
            if len == 0 {
                return Ok(());
            }
            let ends_last_line =
                std::mem::take(&mut self.after_return) && window.starts_with(b"\n");
            self.ended += count_lines(&window[..len]) - u64::from(ends_last_line);
            self.source.consume(len);
        }
    }

    /// The next line after those that were put back.
    pub(crate) fn read(&mut self) -> io::Result<Option<Line>> {
        let (mut bytes, number) = (Vec::new(), self.ended + 1);
        while bytes.len() < PIECE {
            let unread = self.source.fill_buf()?;
            if unread.is_empty() && bytes.is_empty() {
                return Ok(None);
            }
            // Waiting for what follows a carriage return would hold up a live pipe.
            if std::mem::take(&mut self.after_return) && unread.starts_with(b"\n") {
                self.source.consume(1);
                continue;
            }
            let end = memchr::memchr2(b'\n', b'\r', unread);
            bytes.extend_from_slice(&unread[..end.unwrap_or(unread.len())]);
            self.after_return = end.is_some_and(|end| unread[end] == b'\r');
            let (used, is_last) = (end.map_or(unread.len(), |end| end + 1), unread.is_empty());
            self.source.consume(used);
            if end.is_some() || is_last {
                self.ended = number;
                break;
            }
        }
        let (goes_on, is_binary) = (self.ended != number, bytes.contains(&0));
        Ok(Some(Line { number, text: plain(bytes), goes_on, is_binary }))
    }
}

/// A progress bar ends its lines with a carriage return alone.
fn count_lines(text: &[u8]) -> u64 {
    let returns = memchr::memchr_iter(b'\r', text).filter(|at| text.get(at + 1) != Some(&b'\n'));
    (memchr::memchr_iter(b'\n', text).count() + returns.count()) as u64
}

/// Takes out colour codes, controls and the byte-order marks of joined files.
fn plain(bytes: Vec<u8>) -> String {
    let is_plain = bytes.iter().fold(true, |all, byte| all & matches!(byte, b'\t' | b' '..=b'~'));
    let text = String::from_utf8(bytes)
        .unwrap_or_else(|split| String::from_utf8_lossy(split.as_bytes()).into_owned());
    if is_plain {
        return text;
    }
    let chars = anstream::adapter::strip_str(&text).flat_map(str::chars);
    chars
        .filter(|&c| c != '\u{feff}')
        .map(|c| if c.is_whitespace() && c != '\t' { ' ' } else { c })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn skipping_stops_at_the_first_line_that_matters_and_counts_the_others() {
        for end in ["\n", "\r\n"] {
            for count in [0, 1, 1000] {
                let text = format!(
                    "first{end}{}wanted!{end}dull{end}",
                    format!("dull{end}").repeat(count)
                );
                let mut lines = Lines::new(text.as_bytes());
                assert_eq!(lines.next().unwrap().unwrap().text, "first");
                lines.skip(|text| !text.contains(&b'!')).unwrap();
                let line = lines.next().unwrap().unwrap();
                assert_eq!((line.number, &*line.text), (count as u64 + 2, "wanted!"));
            }
        }
    }
}
