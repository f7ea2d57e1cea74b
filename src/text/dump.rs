//! Joins rows into dumps, by their addresses and by what their prefixes have in common.

use super::row::{Row, SUBSTANTIAL, Style, shape};
use super::split::{Joint, Splitter};
use super::word::{has_words, is_hex, word_end};
use super::{Error, Result};

/// The most bytes that one `*` may stand for.
const LONGEST_FOLD: u64 = 8 << 20;

/// A row's line and its bytes.
type HeldRow = (u64, Vec<u8>);

/// Rows that belong together.
#[derive(Debug)]
struct Dump {
    shape: u64,
    /// The length of the last row's prefix.
    prefix_len: usize,
    style: Style,
    /// The line of the last row, and its bytes.
    line: u64,
    last_row: Vec<u8>,
    len: u64,
    /// The first address, in each radix that the addresses so far fit.
    origins: Vec<(u32, u64)>,
    /// What is wrong if no further address comes.
    unsettled: Option<Error>,
    is_folded: bool,
}

impl Dump {
    fn new(row: &Row<'_>, shape: u64, line: u64) -> Self {
        let digits = row.address.map_or("", |address| address.digits);
        // Only od writes seven digits, and it counts in octal unless it is told otherwise.
        let radixes = if digits.len() == 7 { &[8, 10, 16][..] } else { &[16, 10] };
        let origin = |&radix| Some((radix, u64::from_str_radix(digits, radix).ok()?));
        let unsettled = row.address.filter(|address| address.is_doubtful).map(|_| {
            let advice = "put a colon after an offset, or space the data evenly";
            Error::at(line, format!("`{digits}` could be an offset or data: {advice}"))
        });
        let origins = radixes.iter().filter_map(origin).collect();
        let (style, last_row, len) = (row.style, row.bytes.clone(), row.bytes.len() as u64);
        let prefix_len = row.prefix.len();
        Self { shape, prefix_len, style, line, last_row, len, origins, unsettled, is_folded: false }
    }

    /// The bytes between the last row and this address, in each radix in which it is the next.
    fn skipped_before<'a>(&'a self, digits: &'a str) -> impl Iterator<Item = (u32, u64)> + 'a {
        self.origins.iter().filter_map(move |&(radix, origin)| {
            let offset = u64::from_str_radix(digits, radix).ok()?.checked_sub(origin)?;
            let skipped = offset.checked_sub(self.len)?;
            let is_whole_rows = skipped.is_multiple_of(self.last_row.len() as u64);
            (skipped == 0 || (self.is_folded && is_whole_rows)).then_some((radix, skipped))
        })
    }

    /// `wants_more` says whether a frame is unfinished, which speaks for a row that is in doubt.
    fn is_continued_by(
        &self,
        row: &Row<'_>,
        shape: u64,
        line: u64,
        wants_more: impl Fn() -> bool,
    ) -> bool {
        if let Some(address) = row.address {
            return self.skipped_before(address.digits).next().is_some();
        }
        let (has_remark, is_substantial) = (has_words(row.remark), row.bytes.len() >= SUBSTANTIAL);
        // In `10 packets captured`, the number is part of the sentence.
        let is_set_off =
            !row.remark.strip_prefix(' ').is_some_and(|rest| rest.starts_with(char::is_alphabetic));
        // A prefix can hold words that change, such as the name of a thread or of a header.
        let is_alike = line <= self.line + 1
            && row.style.word_size == self.style.word_size
            && self.last_row.len() >= SUBSTANTIAL
            && (shape == 0 || (is_substantial && !has_remark));
        self.origins.is_empty()
            && ((shape == self.shape && (is_substantial || is_set_off))
                || ((is_alike || shape == self.shape) && wants_more()))
    }

    fn push(&mut self, row: &Row<'_>, line: u64) {
        let style = Style { has_text: self.style.has_text, ..row.style };
        (self.style, self.line, self.len) = (style, line, self.len + row.bytes.len() as u64);
        self.prefix_len = row.prefix.len();
        row.bytes.clone_into(&mut self.last_row);
    }
}

#[derive(Debug)]
pub(super) struct Dumps {
    pub(super) splitter: Splitter,
    /// The line that is being read.
    pub(super) line: u64,
    /// Less hex than this among prose is part of the prose, since it cannot be what is looked for.
    pub(super) least: usize,
    /// The line and the length of the longest run that was passed over for that reason.
    pub(super) passed_over: Option<(u64, usize)>,
    open: Option<Dump>,
    /// Rows among prose, with their lines, until they come to `least` bytes.
    held: Option<(Dump, Vec<HeldRow>)>,
    /// A short string among prose, until it is seen whether another goes on from it.
    held_string: Option<Vec<u8>>,
    /// Whether prose has come since the last row of the open dump.
    is_interrupted: bool,
    /// The last `@address` of a `$readmemh` file, and the words since.
    next_word: Option<u64>,
}

impl Dumps {
    pub(super) const fn new(splitter: Splitter, least: usize) -> Self {
        let (passed_over, open, held, next_word) = (None, None, None, None);
        let (line, held_string, is_interrupted) = (0, None, false);
        Self {
            splitter,
            line,
            least,
            passed_over,
            open,
            held,
            held_string,
            is_interrupted,
            next_word,
        }
    }

    pub(super) fn style(&self) -> Option<Style> {
        self.open.as_ref().or(self.held.as_ref().map(|(dump, _)| dump)).map(|dump| dump.style)
    }

    pub(super) fn is_in_bare_rows(&self) -> bool {
        self.open.as_ref().is_some_and(|dump| dump.shape == 0 && dump.origins.is_empty())
    }

    pub(super) fn is_next(&self, row: &Row<'_>) -> bool {
        self.goes_on_with(row, shape(row.prefix))
    }

    fn goes_on_with(&self, row: &Row<'_>, shape: u64) -> bool {
        let wants_more = || !self.splitter.is_whole();
        self.open.as_ref().is_some_and(|it| it.is_continued_by(row, shape, self.line, wants_more))
    }

    pub(super) fn starts_a_frame(&self, bytes: &[u8]) -> bool {
        self.splitter.starts_a_frame(bytes)
    }

    /// Reads what is no data and still says where data goes: a blank line, a `*`, the offset that
    /// ends a dump, or an `@address`. It returns how much of the line that was.
    pub(super) fn read_marks(&mut self, text: &str) -> Result<usize> {
        let content = text.trim_start_matches([' ', '\t', '>']).trim_end();
        let is_addressed = self.open.as_ref().is_some_and(|dump| !dump.origins.is_empty());
        if content.is_empty() {
            // If the rows have addresses, those show whether the dump continues.
            return if is_addressed { Ok(0) } else { self.close().map(|()| 0) };
        }
        if let Some(digits) = content.strip_prefix('@').map(|rest| &rest[..word_end(rest, 0)])
            && let Ok(address) = u64::from_str_radix(&digits.replace('_', ""), 16)
            && !is_a_sentence(&content[1 + digits.len()..])
        {
            if self.next_word.replace(address) != Some(address) {
                self.close()?;
            }
            return Ok(digits.as_ptr().addr() + digits.len() - text.as_ptr().addr());
        }
        let prefix = content.trim_end_matches(|c: char| c == '*' || c.is_ascii_alphanumeric());
        let (mark, line) = (&content[prefix.len()..], self.line);
        let is_mark = |dump: &Dump| {
            let is_offset = is_addressed && mark.len() == dump.style.address_len && is_hex(mark);
            // The end of a text column can look the same, but has a row before it.
            let is_alone = prefix.len() < dump.prefix_len + SUBSTANTIAL && !prefix.contains('/');
            (mark == "*" || is_offset) && is_alone && shape(prefix) == dump.shape
        };
        let Some(dump) = self.open.as_mut().filter(|dump| is_mark(dump)) else { return Ok(0) };
        if mark == "*" && !is_addressed && self.splitter.is_whole() {
            return Ok(0);
        }
        if mark == "*" {
            let cause = "no offset follows this `*`, so the rows that it stands for are not known";
            (dump.unsettled, dump.is_folded) = (Some(Error::at(line, cause)), true);
            return if is_addressed { Ok(text.len()) } else { self.close().map(|()| text.len()) };
        }
        if dump.skipped_before(mark).next().is_none() {
            // Behind a prefix it may be the only word of the last row.
            return if dump.shape == 0 { Err(self.gap(mark)) } else { Ok(0) };
        }
        self.advance_to(mark)?;
        self.close().map(|()| text.len())
    }

    /// `is_alone` says that there is nothing but hex and punctuation around the row.
    pub(super) fn add_row(&mut self, mut row: Row<'_>, is_alone: bool) -> Result<()> {
        let is_alone = is_alone && !row.style.is_numbered;
        let (line, shape) = (self.line, if is_alone { 0 } else { shape(row.prefix) });
        row.remark = if is_alone { "" } else { row.remark };
        self.next_word = self.next_word.map(|address| address.wrapping_add(row.words as u64));
        let is_bare = shape == 0 && !has_words(row.remark);
        if !is_bare && self.splitter.wants_only_bytes() {
            return Err(Error::at(line, "there is more than hex here"));
        }
        // A few bytes on an unrelated line must not take the next row away from an unfinished frame.
        let is_awaited = self.held.as_ref().is_some_and(|(dump, _)| dump.shape != shape)
            && self.open.as_ref().is_some_and(|dump| dump.shape == shape)
            && !self.splitter.is_whole();
        // A number in a prefix or a heading is shorter than the row that follows it.
        let held = self.held.take_if(|(dump, _)| {
            let is_a_row = !is_bare && dump.last_row.len() >= SUBSTANTIAL;
            !is_awaited
                && dump.is_continued_by(&row, shape, line, || true)
                && (is_a_row || dump.last_row.len() >= row.bytes.len())
        });
        if held.is_none() && self.goes_on_with(&row, shape) {
            if let Some(address) = row.address {
                self.advance_to(address.digits)?;
            }
            self.held = None;
            self.open.iter_mut().for_each(|dump| dump.push(&row, line));
            return self.append(line, &row.bytes);
        }
        self.check_gap(&row, shape)?;
        let is_addressed = self.open.as_ref().is_some_and(|dump| !dump.origins.is_empty());
        let is_stray = is_bare && row.address.is_none() && row.bytes.len() < SUBSTANTIAL;
        if is_addressed && is_stray && !self.splitter.is_whole() {
            return Err(Error::at(line, "this hex has no offset, and stands within a dump"));
        }
        // In an argument, one row alone does not show that its first word is an offset.
        if let Some(address) = row.address.as_mut().filter(|_| self.splitter.wants_only_bytes()) {
            address.is_doubtful |= address.is_unmarked && !row.style.has_text;
        }

        let is_sure = is_bare || (row.address.is_some() && row.bytes.len() >= 2 * SUBSTANTIAL);
        let (dump, mut rows) = match held {
            Some((mut dump, rows)) => {
                dump.push(&row, line);
                (dump, rows)
            }
            None if has_words(row.remark) && row.bytes.len() < SUBSTANTIAL.min(self.least) => {
                return self.add_prose();
            }
            None => (Dump::new(&row, shape, line), Vec::new()),
        };
        rows.push((line, row.bytes));
        if !is_sure && dump.len < self.least as u64 {
            self.pass_over(rows[0].0, dump.len as usize);
            self.held = Some((dump, rows));
            return self.add_prose();
        }
        if !dump.origins.is_empty() || is_addressed {
            self.close()?;
        }
        (self.open, self.held, self.is_interrupted) = (Some(dump), None, true);
        rows.iter().try_for_each(|(line, bytes)| self.append(*line, bytes))
    }

    /// Adds a string with escapes. It `goes_on` the one before it, as adjacent strings do in C.
    pub(super) fn add_string(
        &mut self,
        bytes: Vec<u8>,
        goes_on: bool,
        is_sure: bool,
    ) -> Result<()> {
        let held = self.held_string.take().filter(|_| goes_on);
        if !goes_on && !is_sure && bytes.len() < self.least {
            self.pass_over(self.line, bytes.len());
            self.held_string = Some(bytes);
            return self.add_prose();
        }
        if !goes_on || held.is_some() {
            self.end_dump()?;
            self.is_interrupted = true;
        }
        self.append(self.line, &[held.unwrap_or_default(), bytes].concat())
    }

    pub(super) fn add_elements(&mut self, line: u64, bytes: &[u8], is_start: bool) -> Result<()> {
        if is_start {
            self.close()?;
        }
        self.splitter.push(line, Joint::Row, bytes)
    }

    pub(super) fn add_prose(&mut self) -> Result<()> {
        self.is_interrupted = true;
        if self.splitter.wants_only_bytes() {
            return Err(Error::at(self.line, "this is not hex"));
        }
        Ok(())
    }

    /// Ends the dump, and the frame that it was in.
    pub(super) fn close(&mut self) -> Result<()> {
        self.end_dump().map(|()| self.splitter.close())
    }

    fn end_dump(&mut self) -> Result<()> {
        self.held = None;
        let Some(dump) = self.open.take() else { return Ok(()) };
        dump.unsettled.map_or(Ok(()), Err)?;
        if !dump.origins.is_empty() {
            self.splitter.close();
        }
        Ok(())
    }

    fn pass_over(&mut self, line: u64, len: usize) {
        if self.passed_over.is_none_or(|(_, longest)| len > longest) {
            self.passed_over = Some((line, len));
        }
    }

    fn append(&mut self, line: u64, bytes: &[u8]) -> Result<()> {
        let is_addressed = self.open.as_ref().is_some_and(|dump| !dump.origins.is_empty());
        let joint = match std::mem::take(&mut self.is_interrupted) {
            _ if is_addressed => Joint::Row,
            true => Joint::Prose,
            false => Joint::Line,
        };
        self.splitter.push(line, joint, bytes)
    }

    /// Accepts the open dump's next address, and repeats the row that a `*` before it stands for.
    fn advance_to(&mut self, digits: &str) -> Result<()> {
        let Some(dump) = &mut self.open else { return Ok(()) };
        let fitting: Vec<_> = dump.skipped_before(digits).collect();
        dump.origins.retain(|(radix, _)| fitting.iter().any(|(its, _)| its == radix));
        let skipped = fitting.first().map_or(0, |(_, skipped)| *skipped);
        if skipped > LONGEST_FOLD {
            return Err(Error::at(
                self.line,
                format!("a `*` is limited to {} MiB", LONGEST_FOLD >> 20),
            ));
        }
        (dump.len, dump.unsettled, dump.is_folded) = (dump.len + skipped, None, false);
        let repeated = dump.last_row.repeat(skipped as usize / dump.last_row.len());
        self.splitter.push(dump.line, Joint::Row, &repeated)
    }

    /// Refuses an address that is neither the next one nor the start of another dump.
    fn check_gap(&self, row: &Row<'_>, shape: u64) -> Result<()> {
        let Some((dump, address)) = self.open.as_ref().zip(row.address) else { return Ok(()) };
        let Some(&(radix, origin)) = dump.origins.first() else { return Ok(()) };
        let found = u64::from_str_radix(address.digits, radix).ok();
        let is_same_tool =
            shape == dump.shape && address.digits.len().max(3) == dump.style.address_len.max(3);
        // Memory can be dumped from anywhere, but a tool that counts from 0 always does.
        let may_jump = origin != 0 && (self.is_interrupted || self.splitter.is_whole());
        if !is_same_tool || may_jump || found == Some(0) || found == Some(origin) {
            return Ok(());
        }
        Err(self.gap(address.digits))
    }

    fn gap(&self, found: &str) -> Error {
        let next = self.open.as_ref().and_then(|dump| Some((dump.len, *dump.origins.first()?)));
        let (len, (radix, origin)) = next.unwrap_or_default();
        let (next, width) = (origin.saturating_add(len), found.len());
        let expected = match radix {
            8 => format!("{next:0width$o}"),
            10 => format!("{next:0width$}"),
            _ => format!("{next:0width$x}"),
        };
        Error::at(self.line, format!("a gap in the offsets: found {found}, expected {expected}"))
    }
}

/// Whether the words after an `@` and a number make that a time, and no address of `$readmemh`.
fn is_a_sentence(after: &str) -> bool {
    let first = after.split_whitespace().next().unwrap_or_default();
    first.starts_with(char::is_alphabetic) && !is_hex(&first.replace('_', ""))
}
