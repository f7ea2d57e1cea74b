//! Rows with addresses, as xxd, od, tcpdump, the kernel and debuggers print them.

use super::Form;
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

#[derive(Debug, Default)]
pub(super) struct Dumps {
    words: Words,
    open: Option<Dump>,
}

#[derive(Debug)]
struct Dump {
    shape: u64,
    /// The digits of the last address.
    width: usize,
    is_marked: bool,
    /// The first address, in each radix that the addresses so far fit.
    origins: Vec<Origin>,
    len: u64,
    last_line: u64,
    last_row: Vec<u8>,
    is_folded: bool,
    /// What is wrong if no further address comes.
    unsettled: Option<Error>,
}

#[derive(Clone, Copy, Debug)]
struct Origin {
    radix: u32,
    address: u64,
}

/// A number that could be an address, as in `0010: `, `0x4028 <buf+8>: ` or `0000020 `.
struct Address<'t> {
    digits: &'t str,
    start: usize,
    /// Whether more than a space sets it apart from what follows.
    is_marked: bool,
    /// Whether it starts the line and has a colon.
    stands_alone: bool,
    next: Token<'t>,
}

impl Form for Dumps {
    fn read(&mut self, line: &mut Line<'_>, token: Token<'_>) -> Result<Option<usize>> {
        if let Some(dump) = &mut self.open
            && dump.last_line != line.past.data_line
            && dump.last_line != line.number
        {
            dump.unsettled.take().map_or(Ok(()), Err)?;
        }
        if token.is_one_of("*") && line.token(token.end()).kind == Kind::End {
            return self.fold(line, token);
        }
        let Some(address) = Address::at(line, token) else { return Ok(None) };
        let is_alone = address.next.kind == Kind::End;
        let dump = self.open.as_ref().filter(|dump| dump.could_have(&address));
        let is_next = dump.is_some_and(|dump| dump.skipped_before(address.digits).is_some());
        let is_current = dump.is_some_and(|dump| dump.last_line == line.past.data_line);
        let is_same_tool = is_current
            && (is_next || dump.is_some_and(|it| it.shape == line.shape_before(token.start)));
        if is_alone && !address.is_marked && is_same_tool {
            return self.end_at(line, &address, is_next);
        }
        let is_known = is_same_tool || (is_next && address.is_marked);
        if is_known || address.could_start(line) {
            return self.read_row(line, &address, is_known);
        }
        Ok(None)
    }

    fn finish(&mut self) -> Result<()> {
        self.open.take().and_then(|dump| dump.unsettled).map_or(Ok(()), Err)
    }
}

impl Dumps {
    fn read_row(
        &mut self,
        line: &mut Line<'_>,
        address: &Address<'_>,
        is_known: bool,
    ) -> Result<Option<usize>> {
        let Some(run) = self.words.read(line, address.next, true) else { return Ok(None) };
        let is_slight = run.len < LEAST_ROW || run.words == 1;
        let is_in_a_sentence = (line.has_prose
            || line.after(run.end).contains(char::is_alphabetic))
            && is_slight
            && !run.has_column;
        if (run.words == 1 && run.len > WIDEST_ROW) || (is_in_a_sentence && !is_known) {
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
        let row = line.bytes.split_off(line.bytes.len() - run.len);
        let joint = match &mut self.open {
            Some(dump) if is_known && dump.skipped_before(address.digits).is_some() => {
                dump.advance(line, address.digits)?;
                Joint::Row
            }
            Some(dump) if is_known && dump.lacks_rows_before(line, address.digits) => {
                return Err(dump.gap(line.number, address.digits));
            }
            _ => {
                self.finish()?;
                self.open = Some(Dump::new(line, address, run.has_column));
                Joint::Start
            }
        };
        line.bytes.extend_from_slice(&row);
        line.take(Role::Placed(joint), address.start..run.end);
        if let Some(dump) = &mut self.open {
            dump.width = address.digits.len();
            dump.len += row.len() as u64;
            dump.last_line = line.number;
            dump.last_row = row;
        }
        Ok(Some(run.end))
    }

    /// Reads the offset that ends a dump.
    fn end_at(
        &mut self,
        line: &mut Line<'_>,
        address: &Address<'_>,
        is_next: bool,
    ) -> Result<Option<usize>> {
        let Some(dump) = &mut self.open else { return Ok(None) };
        if !is_next {
            // Behind a prefix, it may be any number.
            return if line.has_prose {
                Ok(None)
            } else {
                Err(dump.gap(line.number, address.digits))
            };
        }
        dump.advance(line, address.digits)?;
        self.open = None;
        line.take(Role::Placed(Joint::Row), address.start..address.start);
        line.take(Role::End, address.start..line.text.len());
        Ok(Some(line.text.len()))
    }

    /// Reads a `*`, which stands for repeats of the row before it.
    fn fold(&mut self, line: &mut Line<'_>, star: Token<'_>) -> Result<Option<usize>> {
        let error = ErrorKind::Ambiguous.at(line.number, NO_OFFSET);
        let shape = line.shape_before(star.start);
        match &mut self.open {
            Some(dump) if dump.last_line == line.past.data_line && dump.shape == shape => {
                dump.is_folded = true;
                dump.unsettled = Some(error);
                line.take(Role::Skipped, star.start..star.end());
                Ok(Some(star.end()))
            }
            _ if line.follows(line.past.data_line)
                && line.past.data_shape == shape
                && line.past.data_len <= WIDEST_ROW
                && line.bytes.len() < LEAST_ROW / 2
                && !line.before(star.start).ends_with('*') =>
            {
                Err(error)
            }
            _ => Ok(None),
        }
    }
}

impl<'t> Address<'t> {
    fn at(line: &Line<'t>, token: Token<'t>) -> Option<Self> {
        let digits = match token.kind {
            Kind::Decimal | Kind::Hex => token.text,
            _ => unsized_digits(token.text).filter(|digits| is_hex(digits))?,
        };
        let mut rest = &line.text[token.end()..];
        // The end of a time, as in `04:52:04,0010`, is no address.
        if digits.len() > 16 || line.text[..token.start].ends_with([',', '-']) {
            return None;
        }
        if rest.starts_with(" <") {
            rest = &rest[line.after(token.end()).find(">:")? + 1..];
        }
        let next = line.text.len() - rest.trim_start_matches([' ', '\t', ':', '|', '-', ']']).len();
        let marks = line.text[token.end()..next].trim();
        Some(Self {
            digits,
            start: token.start,
            is_marked: !marks.is_empty(),
            stands_alone: marks == ":" && !line.has_prose && line.bytes.is_empty(),
            next: line.token(next),
        })
    }

    fn is_zero(&self) -> bool {
        self.digits.bytes().all(|digit| digit == b'0')
    }

    /// A time, a line number or a process id is a decimal number without zeros before it. Without a
    /// mark, an address stands out by its width or by the space after it.
    fn could_start(&self, line: &Line<'_>) -> bool {
        if self.digits.len() < 4 {
            return self.stands_alone && self.is_zero();
        }
        let is_count = self.digits.len() < 8 && line.token(self.start).is_count();
        let is_odd = self.digits.len() % 2 == 1;
        let is_distinct = || match self.singles(line) {
            LEAST_ROW => true,
            0 => self.is_zero() && self.is_apart(line),
            _ => self.is_zero(),
        };
        !is_count && self.next.is_word() && (self.is_marked || is_odd || is_distinct())
    }

    /// How many words of one byte follow, as far as that matters.
    fn singles(&self, line: &Line<'t>) -> usize {
        let tokens = std::iter::successors(Some(self.next), |it| Some(line.token(it.end())));
        tokens.take(LEAST_ROW).take_while(|it| it.text.len() == 2 && is_hex(it.text)).count()
    }

    fn is_apart(&self, line: &Line<'_>) -> bool {
        let gap = &line.text[line.token(self.start).end()..self.next.start];
        let second = line.token(self.next.end());
        second.is_word() && gap.replace('\t', "    ").len() > second.start - self.next.end()
    }
}

impl Dump {
    fn new(line: &Line<'_>, address: &Address<'_>, has_column: bool) -> Self {
        let digits = address.digits;
        // Only od writes seven digits, and it counts in octal unless it is told otherwise.
        let radixes = if digits.len() == 7 { &[8, 10, 16][..] } else { &[16, 10] };
        let origin =
            |&radix| Some(Origin { radix, address: u64::from_str_radix(digits, radix).ok()? });
        let is_plain = || address.singles(line) == LEAST_ROW || address.is_apart(line);
        let is_sure = address.is_marked || has_column || digits.len() % 2 == 1;
        let unsettled = (!is_sure && (line.wanted.is_all || !is_plain())).then(|| {
            let advice = "put a colon after an offset, or space the data evenly";
            let cause = format!("`{digits}` could be an offset or data: {advice}");
            ErrorKind::Ambiguous.at(line.number, cause)
        });
        Self {
            shape: line.shape_before(address.start),
            width: digits.len(),
            is_marked: address.is_marked,
            origins: radixes.iter().filter_map(origin).collect(),
            len: 0,
            last_line: line.number,
            last_row: Vec::new(),
            is_folded: false,
            unsettled,
        }
    }

    fn could_have(&self, address: &Address<'_>) -> bool {
        let may_grow = address.stands_alone && self.width < 4;
        (self.is_marked == address.is_marked || address.next.kind == Kind::End)
            && (self.width == address.digits.len() || may_grow)
    }

    /// The bytes between the last row and an address, if it is the next when counted from `origin`.
    fn skipped(&self, origin: Origin, digits: &str) -> Option<u64> {
        let offset = u64::from_str_radix(digits, origin.radix).ok()?.checked_sub(origin.address)?;
        let skipped = offset.checked_sub(self.len)?;
        let is_whole_rows = || skipped.is_multiple_of(self.last_row.len() as u64);
        (skipped == 0 || (self.is_folded && is_whole_rows())).then_some(skipped)
    }

    fn skipped_before(&self, digits: &str) -> Option<u64> {
        self.origins.iter().find_map(|&origin| self.skipped(origin, digits))
    }

    /// Accepts the next address, and appends the rows that a `*` before it stands for.
    fn advance(&mut self, line: &mut Line<'_>, digits: &str) -> Result<()> {
        if self.last_line != line.past.data_line {
            return Err(Error::at(line.past.data_line, "this hex stands within another dump"));
        }
        let skipped = self.skipped_before(digits).unwrap_or(0);
        if skipped > LONGEST_FOLD {
            let cause = format!("a `*` is limited to {} MiB", LONGEST_FOLD >> 20);
            return Err(ErrorKind::TooLong.at(line.number, cause));
        }
        let mut origins = std::mem::take(&mut self.origins);
        origins.retain(|&origin| self.skipped(origin, digits).is_some());
        self.origins = origins;
        self.len += skipped;
        self.is_folded = false;
        self.unsettled = None;
        line.bytes.extend(self.last_row.iter().cycle().take(skipped as usize));
        Ok(())
    }

    /// Whether an address that is not the next one shows a gap, and not the start of another dump.
    /// Memory can be dumped from anywhere, but a tool that counts from 0 always does.
    fn lacks_rows_before(&self, line: &Line<'_>, digits: &str) -> bool {
        let Origin { radix, address } = self.origins[0];
        let found = u64::from_str_radix(digits, radix).ok();
        let after_one_more = address.checked_add(self.len + self.last_row.len() as u64);
        match address {
            0 => found != Some(0),
            _ => found == after_one_more && line.follows(self.last_line),
        }
    }

    fn gap(&self, line: u64, found: &str) -> Error {
        let next = self.origins[0].address.saturating_add(self.len);
        let width = found.len();
        let expected = match self.origins[0].radix {
            8 => format!("{next:0width$o}"),
            10 => format!("{next:0width$}"),
            _ => format!("{next:0width$x}"),
        };
        let cause = format!("a gap in the offsets: found {found}, expected {expected}");
        ErrorKind::Incomplete.at(line, cause)
    }
}

/// Whether a line would number the columns of a dump below it, as PowerShell's first line does.
pub(in crate::text) fn may_be_ruler(line: &str) -> bool {
    let first_digit = line.bytes().position(|byte| byte.is_ascii_digit());
    first_digit.is_some_and(|at| at > 0 && line[at..].starts_with("00 01 02 03 04 05 06 07"))
}

pub(in crate::text) fn is_first_row(line: &str) -> bool {
    let address = Token::at(line, 0).text;
    address.len() >= 4 && address.bytes().all(|digit| digit == b'0')
}
