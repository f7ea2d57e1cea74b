//! Rows with addresses, as xxd, od, tcpdump, the kernel and debuggers print them.

use super::grammar::Form;
use crate::frame::{Error, ErrorKind, Result};
use crate::text::line::{Joint, LEAST_ROW, Line, Role};
use crate::text::number::{is_hex, unsized_digits};
use crate::text::token::{Kind, Token};
use crate::text::words::Words;

/// The most bytes that one `*` may stand for.
const LONGEST_FOLD: u64 = 8 << 20;
/// No tool puts more in a row that it folds, or in one word that has an address.
const WIDEST_ROW: usize = 32;
const NO_OFFSET: &str = "no offset follows this `*`, so the rows that it stands for are not known";

/// The dump that is being read.
#[derive(Debug, Default)]
pub(super) struct Dump {
    words: Words,
    shape: u64,
    /// The digits of the last address, and whether more than a space followed it.
    width: usize,
    is_marked: bool,
    /// Each radix that the addresses so far fit, with the first address in it.
    origins: Vec<(u32, u64)>,
    len: u64,
    last_line: u64,
    last_row: Vec<u8>,
    is_folded: bool,
    /// What is wrong if no further address comes.
    unsettled: Option<Error>,
}

/// A number that could be an address, as in `0010: `, `0x4028 <buf+8>: ` or `0000020 `.
struct Address<'t> {
    token: Token<'t>,
    digits: &'t str,
    is_marked: bool,
    /// Whether it starts the line and has a colon.
    stands_alone: bool,
    next: Token<'t>,
}

impl Form for Dump {
    fn read(&mut self, line: &mut Line<'_>, token: Token<'_>) -> Result<Option<usize>> {
        let is_current = !self.origins.is_empty() && self.last_line == line.past.data_line;
        if token.is_one_of("*") && line.token(token.end()).kind == Kind::End {
            return self.fold(line, token, is_current);
        }
        let Some(address) = Address::at(line, token) else { return Ok(None) };
        let is_last = address.next.kind == Kind::End && !address.is_marked;
        let could_belong = (self.is_marked == address.is_marked || is_last)
            && (self.width == address.digits.len() || (address.stands_alone && self.width < 4));
        let is_next = could_belong
            && self.origins.iter().any(|&it| self.skipped(it, address.digits).is_some());
        let is_same_tool =
            could_belong && is_current && (is_next || self.shape == line.shape_before(token.start));
        match (is_last && is_same_tool, is_next) {
            (true, true) => {
                self.advance(line, address.digits, 0)?;
                self.origins.clear();
                line.take(Role::Placed(Joint::Row), token.start..token.end());
                line.take(Role::End, token.end()..token.end());
                return Ok(Some(token.end()));
            }
            // Behind a prefix, it may be any number.
            (true, false) if !line.has_prose => return Err(self.gap(line.number, address.digits)),
            _ => {}
        }
        let is_known = is_same_tool || (is_next && address.is_marked);
        if !is_known && !address.could_start(line) {
            return Ok(None);
        }
        let Some(run) = self.words.read(line, address.next, true) else { return Ok(None) };
        let is_slight = !is_known && !run.has_column && (run.len < LEAST_ROW || run.words == 1);
        let is_in_a_sentence =
            is_slight && (line.has_prose || line.after(run.end).contains(char::is_alphabetic));
        if is_in_a_sentence || (run.words == 1 && run.len > WIDEST_ROW) {
            line.put_back();
            return Ok(None);
        }
        run.fault.map_or(Ok(()), |fault| Err(*fault))?;
        // hexdump, od and debuggers show words in the order of the machine's memory.
        let shows_memory = address.digits.len() == 7 || unsized_digits(address.next.text).is_some();
        if shows_memory && run.word_len > 1 && run.words > 1 && !line.wanted.lsb_first {
            let cause = "this dump shows words, whose bytes may be swapped";
            let advice = "use `hexdump -C`, `od -Ax -tx1` or `x/xb`";
            return Err(ErrorKind::WordOrder.at(line.number, format!("{cause}: {advice}")));
        }
        let goes_on = is_known && is_next;
        if goes_on {
            self.advance(line, address.digits, run.len)?;
        } else if is_known && self.lacks_rows_before(line, address.digits) {
            return Err(self.gap(line.number, address.digits));
        } else {
            self.start(line, &address, run.has_column)?;
        }
        line.bytes[line.bytes.len() - run.len..].clone_into(&mut self.last_row);
        self.width = address.digits.len();
        self.len += run.len as u64;
        self.last_line = line.number;
        line.take(
            Role::Placed(if goes_on { Joint::Row } else { Joint::Start }),
            token.start..run.end,
        );
        Ok(Some(run.end))
    }

    fn finish(&mut self) -> Result<()> {
        self.unsettled.take().map_or(Ok(()), Err)
    }
}

impl Dump {
    fn start(&mut self, line: &Line<'_>, address: &Address<'_>, has_column: bool) -> Result<()> {
        self.finish()?;
        let digits = address.digits;
        // Only od writes seven digits, and it counts in octal unless it is told otherwise.
        let radixes = if digits.len() == 7 { &[8, 10, 16][..] } else { &[16, 10] };
        self.origins.clear();
        self.origins.extend(
            radixes.iter().filter_map(|&it| Some((it, u64::from_str_radix(digits, it).ok()?))),
        );
        let is_sure = address.is_marked || has_column || digits.len() % 2 == 1;
        if !is_sure
            && (line.wanted.is_all
                || !(address.singles(line) == LEAST_ROW || address.is_apart(line)))
        {
            let advice = "put a colon after an offset, or space the data evenly";
            let cause = format!("`{digits}` could be an offset or data: {advice}");
            self.unsettled = Some(ErrorKind::Ambiguous.at(line.number, cause));
        }
        self.shape = line.shape_before(address.token.start);
        self.is_marked = address.is_marked;
        self.len = 0;
        Ok(())
    }

    /// Reads a `*`, which stands for repeats of the row before it.
    fn fold(
        &mut self,
        line: &mut Line<'_>,
        star: Token<'_>,
        is_current: bool,
    ) -> Result<Option<usize>> {
        let error = ErrorKind::Ambiguous.at(line.number, NO_OFFSET);
        let shape = line.shape_before(star.start);
        if is_current && self.shape == shape {
            self.is_folded = true;
            self.unsettled = Some(error);
            line.take(Role::Skipped, star.start..star.end());
            return Ok(Some(star.end()));
        }
        let is_after_a_row = line.follows(line.past.data_line)
            && line.past.loose.is_some_and(|(len, prefix)| len <= WIDEST_ROW && prefix == shape);
        let is_alone = line.bytes.len() < LEAST_ROW / 2 && !line.before(star.start).ends_with('*');
        if is_after_a_row && is_alone { Err(error) } else { Ok(None) }
    }

    /// The bytes between the last row and an address, if it is the next when counted from an origin.
    fn skipped(&self, (radix, origin): (u32, u64), digits: &str) -> Option<u64> {
        let skipped =
            u64::from_str_radix(digits, radix).ok()?.checked_sub(origin)?.checked_sub(self.len)?;
        let is_whole_rows = self.is_folded && skipped.is_multiple_of(self.last_row.len() as u64);
        (skipped == 0 || is_whole_rows).then_some(skipped)
    }

    /// Accepts the next address, and puts the rows that a `*` stands for before its own `len` bytes.
    fn advance(&mut self, line: &mut Line<'_>, digits: &str, len: usize) -> Result<()> {
        if self.last_line != line.past.data_line {
            return Err(Error::at(line.past.data_line, "this hex stands within another dump"));
        }
        let mut origins = std::mem::take(&mut self.origins);
        origins.retain(|&origin| self.skipped(origin, digits).is_some());
        self.origins = origins;
        self.unsettled = None;
        if self.is_folded {
            let skipped = self.skipped(self.origins[0], digits).unwrap_or(0);
            if skipped > LONGEST_FOLD {
                let cause = format!("a `*` is limited to {} MiB", LONGEST_FOLD >> 20);
                return Err(ErrorKind::TooLong.at(line.number, cause));
            }
            let at = line.bytes.len() - len;
            line.bytes.splice(at..at, self.last_row.repeat(skipped as usize / self.last_row.len()));
            self.len += skipped;
            self.is_folded = false;
        }
        Ok(())
    }

    /// Whether an address that is not the next one shows a gap, and not the start of another dump.
    /// Memory can be dumped from anywhere, but a tool that counts from 0 always does.
    fn lacks_rows_before(&self, line: &Line<'_>, digits: &str) -> bool {
        let (radix, origin) = self.origins[0];
        let found = u64::from_str_radix(digits, radix).ok();
        let after_one_more = origin.checked_add(self.len + self.last_row.len() as u64);
        if origin == 0 {
            found != Some(0)
        } else {
            found == after_one_more && line.follows(self.last_line)
        }
    }

    fn gap(&self, line: u64, found: &str) -> Error {
        let (radix, origin) = self.origins[0];
        let next = origin.saturating_add(self.len);
        let width = found.len();
        let expected = match radix {
            8 => format!("{next:0width$o}"),
            10 => format!("{next:0width$}"),
            _ => format!("{next:0width$x}"),
        };
        ErrorKind::Incomplete
            .at(line, format!("a gap in the offsets: found {found}, expected {expected}"))
    }
}

impl<'t> Address<'t> {
    fn at(line: &Line<'t>, token: Token<'t>) -> Option<Self> {
        let digits = match token.kind {
            Kind::Decimal | Kind::Hex => token.text,
            _ => unsized_digits(token.text).filter(|digits| is_hex(digits))?,
        };
        // The end of a time, as in `04:52:04,0010`, is no address.
        if digits.len() > 16 || line.text[..token.start].ends_with([',', '-']) {
            return None;
        }
        let mut rest = &line.text[token.end()..];
        if rest.starts_with(" <") {
            rest = &rest[line.after(token.end()).find(">:")? + 1..];
        }
        let next = line.text.len() - rest.trim_start_matches([' ', '\t', ':', '|', '-', ']']).len();
        let marks = line.text[token.end()..next].trim_ascii();
        let stands_alone = marks == ":" && line.is_at_start();
        Some(Self {
            token,
            digits,
            is_marked: !marks.is_empty(),
            stands_alone,
            next: line.token(next),
        })
    }

    /// A time, a line number or a process id is a decimal number without zeros before it. Without a
    /// mark, an address stands out by its width or by the space after it.
    fn could_start(&self, line: &Line<'_>) -> bool {
        let is_zero = self.digits.bytes().all(|digit| digit == b'0');
        if self.digits.len() < 4 {
            return self.stands_alone && is_zero;
        }
        let is_distinct = || match self.singles(line) {
            LEAST_ROW => true,
            0 => is_zero && self.is_apart(line),
            _ => is_zero,
        };
        !(self.digits.len() < 8 && self.token.is_count())
            && self.next.is_word()
            && (self.is_marked
                || (self.digits.len() % 2 == 1 && !self.token.is_count())
                || is_distinct())
    }

    /// How many words of one byte follow, as far as that matters.
    fn singles(&self, line: &Line<'t>) -> usize {
        line.tokens(self.next)
            .take(LEAST_ROW)
            .take_while(|it| it.text.len() == 2 && is_hex(it.text))
            .count()
    }

    fn is_apart(&self, line: &Line<'_>) -> bool {
        let gap = &line.text[self.token.end()..self.next.start];
        let second = line.token(self.next.end());
        second.is_word() && gap.replace('\t', "    ").len() > second.start - self.next.end()
    }
}

/// Whether a line would number the columns of a dump below it, as PowerShell's first line does.
pub(in crate::text) fn may_be_ruler(line: &str) -> bool {
    let first_digit = line.bytes().position(|byte| byte.is_ascii_digit());
    first_digit.is_some_and(|at| at > 0 && line[at..].starts_with("00 01 02 03 04 05 06 07"))
}
