//! The ways to spell bytes in one word: `0800`, `0x08`, `\x08\x00`, `08:00` and `16'h0800`.

use super::{Error, quote};

/// The widest Verilog literal, in bits. Its size costs memory whatever its digits are.
const WIDEST: usize = 1 << 20;

/// Where the word that starts at `at` ends, or `at` if none starts there.
///
/// A word holds the marks that join digits, so that a time or an address is one word and no hex.
pub(crate) fn word_end(line: &str, at: usize) -> usize {
    let (bytes, mut end) = (line.as_bytes(), at);
    loop {
        end += match bytes[end..] {
            [byte, ..] if byte.is_ascii_alphanumeric() || byte == b'_' => 1,
            [b'\\', b'x' | b'X', ..] => 2,
            [b'\'', base, digit, ..] if is_verilog_base(&bytes[at..end], base, digit) => 2,
            [b'.', b'0'..=b'9', ..] if end > at => 1,
            [b':' | b'-', next, ..] if end > at && next.is_ascii_alphanumeric() => 1,
            _ => break,
        };
    }
    at + label_len(&line[at..end]).unwrap_or(end - at)
}

/// A prefix can end with a colon that touches the data, as in `7:00000000` and `log:7:02:00:00`.
fn label_len(word: &str) -> Option<usize> {
    /// More pairs than this are no address.
    const MANY: usize = 16;
    let last_colon = word.rfind(':')?;
    let is_pair = |part: &&str| part.len() == 2 && is_hex(part);
    let pairs = word.rsplit([':', '-']).take_while(is_pair).count();
    let label = &word[..word.len().saturating_sub(3 * pairs)];
    if pairs > MANY && label.split(':').next().is_some_and(|first| !is_pair(&first)) {
        return Some(label.len()).filter(|&len| len > 0);
    }
    let is_data = word.split([':', '-']).all(|part| part.len() <= 2 && is_hex(part))
        || word.split(':').filter(is_pair).count() > MANY;
    (!is_data).then_some(last_colon)
}

/// Whether `'` and `base` go on a word that is `size` so far, as they do in `8'h02` and `'h2`.
fn is_verilog_base(size: &[u8], base: u8, digit: u8) -> bool {
    // In `'b0'`, the mark starts a string.
    let bases: &[u8] = if size.is_empty() { b"hH" } else { b"hHdDbB" };
    bases.contains(&base) && digit.is_ascii_alphanumeric() && is_decimal(size)
}

pub(crate) fn is_hex(digits: &str) -> bool {
    digits.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub(crate) fn is_decimal(digits: impl AsRef<[u8]>) -> bool {
    digits.as_ref().iter().all(u8::is_ascii_digit)
}

/// Whether there is a letter or a digit in `text`.
pub(crate) fn has_words(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_alphanumeric())
}

/// The digits of a number such as `0x2` or `'h2`, which says nothing of how many bytes it fills.
pub(crate) fn unsized_digits(word: &str) -> Option<&str> {
    matches!(word.as_bytes(), [b'0', b'x' | b'X', _, ..] | [b'\'', b'h' | b'H', _, ..])
        .then(|| &word[2..])
}

/// Appends the bytes of a word if it is hex, and says whether it is.
pub(crate) fn decode(word: &str, lsb_first: bool, bytes: &mut Vec<u8>) -> bool {
    let start = bytes.len();
    let is_one_number = match unsized_digits(word) {
        Some(digit) if digit.len() == 1 => pairs(["0", digit].concat().bytes(), bytes),
        Some(digits) => pairs(digits.bytes(), bytes),
        None => pairs(word.bytes(), bytes) || verilog(word, bytes).is_some(),
    };
    if is_one_number && lsb_first {
        bytes[start..].reverse();
    }
    let is_hex = is_one_number || separate_bytes(word, bytes);
    bytes.truncate(if is_hex { bytes.len() } else { start });
    is_hex
}

/// Appends pairs of digits, all or none.
fn pairs(digits: impl Iterator<Item = u8>, bytes: &mut Vec<u8>) -> bool {
    let mut digits =
        digits.filter(|&digit| digit != b'_').map(|digit| char::from(digit).to_digit(16));
    let start = bytes.len();
    while let Some(high) = digits.next() {
        let Some((high, low)) = high.zip(digits.next().flatten()) else {
            bytes.truncate(start);
            break;
        };
        bytes.push((high << 4 | low) as u8);
    }
    bytes.len() > start
}

fn verilog(word: &str, bytes: &mut Vec<u8>) -> Option<()> {
    let (size, literal) = word.split_once('\'')?;
    let size = size.parse::<usize>().ok().filter(|bits| bits % 8 == 0 && *bits <= WIDEST)?;
    let digits = literal.get(1..)?.replace('_', "");
    let digits = match literal.as_bytes()[0].to_ascii_lowercase() {
        b'h' => digits,
        base => {
            format!("{:x}", u128::from_str_radix(&digits, if base == b'd' { 10 } else { 2 }).ok()?)
        }
    };
    let digits = digits.trim_start_matches('0');
    let zeros = std::iter::repeat_n(b'0', (size / 4).checked_sub(digits.len())?);
    pairs(zeros.chain(digits.bytes()), bytes).then_some(())
}

fn separate_bytes(word: &str, bytes: &mut Vec<u8>) -> bool {
    let (stride, digits_at) = match word.as_bytes() {
        [b'0' | b'\\', b'x' | b'X', ..] => (4, 2),
        _ => (3, 0),
    };
    let mut parts = word.as_bytes().chunks(stride);
    !word.is_empty()
        && !is_date_or_time(word)
        && parts.all(|part| {
            let is_marked = match part {
                [b'0' | b'\\', b'x' | b'X', _, _] => true,
                [_, _] | [_, _, b':' | b'-'] => stride == 3,
                _ => false,
            };
            is_marked && pairs(part[digits_at..digits_at + 2].iter().copied(), bytes)
        })
}

/// The first stretch of `text` that has `least` bytes' worth of numbers with the same mark between
/// them. That is data in some spelling, whether or not it is one that can be read.
pub(crate) fn find_data(text: &str, least: usize) -> Option<&str> {
    let (mut start, mut end, mut mark, mut len) = (0, 0, None, 0);
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    for word in words.take_while(|_| text.len() >= 2 * least) {
        let at = word.as_ptr().addr() - text.as_ptr().addr();
        let (between, digits) = (text[end..at].trim(), unsized_digits(word).unwrap_or(word));
        if len == 0 || *mark.get_or_insert(between) != between {
            (start, mark, len) = (at, None, 0);
        }
        len = if is_hex(digits) { len + (digits.len() / 2).max(1) } else { 0 };
        end = at + word.len();
        if len >= least {
            return Some(&text[start..]);
        }
    }
    None
}

pub(crate) fn is_date_or_time(word: &str) -> bool {
    let shape = word.bytes().map(|byte| if byte.is_ascii_digit() { b'0' } else { byte });
    ["00:00:00", "0000-00-00"].iter().any(|known| known.bytes().eq(shape.clone()))
}

/// Whether a word that is not hex looks as if it was meant to be.
pub(crate) fn is_nearly_hex(word: &str) -> bool {
    // The `h` of `eth0` and the dash of `web-1` are no marks of hex.
    let marks: &[u8] = match word.as_bytes() {
        [b'0' | b'\\', b'x' | b'X', ..] => b"xX\\_",
        [_, _, b':' | b'-', ..] | [_, b':' | b'-', ..] => b":-",
        _ if word.contains('\'') => b"'hH_xX",
        _ => b"_xX",
    };
    let is_fitting = |byte: &u8| byte.is_ascii_hexdigit() || marks.contains(byte);
    let (fitting, len) = (word.bytes().filter(is_fitting).count(), word.len());
    (word.contains(|c: char| c.is_ascii_digit()) || len >= 8)
        && (fitting * 4 >= len * 3 || len == 2)
        && !word.contains('.')
        && !is_date_or_time(word)
}

/// Says what is wrong with a word that should have been hex.
pub(crate) fn not_hex(line: u64, word: &str) -> Error {
    let mut parts = unsized_digits(word).unwrap_or(word).split([':', '-']);
    let cause = match (parts.clone().all(is_hex), parts.any(|part| part.len() % 2 == 1)) {
        (true, true) => "has an odd number of hex digits",
        (true, false) => "is not a byte",
        (false, _) => "is not hex",
    };
    Error::at(line, format!("{} {cause}", quote(word)))
}

/// In `port 10 #2`, in `[#2]` and in rsyslog's `#012`, the mark belongs to its number.
pub(crate) fn starts_a_comment(text: &str, at: usize, has_prose: bool) -> bool {
    let touches = |before: char| before.is_alphanumeric() || matches!(before, '[' | '(');
    match text.as_bytes()[at..] {
        [b'#', b'0'..=b'9', ..] => !has_prose && !text[..at].ends_with(touches),
        [b'#', ..] | [b'/', b'/', ..] => true,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_ends_where_a_label_does() {
        let pairs = ["02"; 17].join(":");
        for (text, word) in [
            ("5.25] x", "5.25"),
            (".5", ""),
            ("7:00000000", "7"),
            ("02:00:01 x", "02:00:01"),
            ("log:02:00", "log:02"),
            (&format!("log:7:{pairs}"), "log:7"),
            (&format!("zz:{pairs}"), "zz"),
            (&format!("log:{}", &pairs[3..]), &format!("log:{}", &pairs[6..])),
            (&format!("{pairs}:zz"), &format!("{pairs}:zz")),
            (&format!("02:zz:{pairs}"), &format!("02:zz:{pairs}")),
        ] {
            assert_eq!(&text[..word_end(text, 0)], word);
        }
    }

    #[test]
    fn a_verilog_literal_is_whole_bytes_and_not_huge() {
        let len = |word| {
            Some(Vec::new())
                .and_then(|mut bytes| decode(word, false, &mut bytes).then_some(bytes.len()))
        };
        assert_eq!(
            ["16'h1", "12'h1", "8'd256", "2097152'h1"].map(len),
            [Some(2), None, None, None]
        );
    }

    #[test]
    fn data_is_enough_numbers_with_one_mark_between_them() {
        assert_eq!(find_data("x 0102.0304", 4), Some("0102.0304"));
        assert_eq!(find_data("01020304", 4), Some("01020304"));
        assert_eq!([find_data("at 0102.03", 4), find_data("01.02-03.04", 4)], [None; 2]);
    }
}
