//! The bytes of one word: `0800`, `0x08`, `\x08\x00`, `08:00` or `16'h0800`.

use super::verilog;
use crate::frame::{Error, ErrorKind, quote};

/// The digits of a number such as `0x2` or `'h2`, which does not say how many bytes it fills.
pub(super) fn unsized_digits(word: &str) -> Option<&str> {
    matches!(word.as_bytes(), [b'0', b'x' | b'X', _, ..] | [b'\'', b'h' | b'H', _, ..])
        .then(|| &word[2..])
}

pub(super) fn is_hex(digits: &str) -> bool {
    digits.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Appends the bytes of a word if it is hex, and says whether it is.
#[inline]
pub(super) fn decode(word: &str, lsb_first: bool, bytes: &mut Vec<u8>) -> bool {
    let start = bytes.len();
    let is_one_number = match unsized_digits(word) {
        Some(digit) if digit.len() == 1 => pairs(&[b'0', digit.as_bytes()[0]], bytes),
        Some(digits) => pairs(digits.as_bytes(), bytes) || spaced_pairs(digits, bytes),
        None => {
            pairs(
                word.strip_prefix("8'h").filter(|it| it.len() == 2).unwrap_or(word).as_bytes(),
                bytes,
            ) || spaced_pairs(word, bytes)
        }
    };
    if is_one_number && lsb_first {
        bytes[start..].reverse();
    }
    is_one_number || separate_bytes(word, bytes)
}

/// Appends pairs of digits, all or none.
#[inline]
pub(super) fn pairs(digits: &[u8], bytes: &mut Vec<u8>) -> bool {
    let (pairs, odd) = digits.as_chunks::<2>();
    let is_hex = odd.is_empty() && !pairs.is_empty() && digits.iter().all(u8::is_ascii_hexdigit);
    if is_hex {
        let value = |digit: u8| (digit & 0xf) + 9 * (digit >> 6);
        bytes.extend(pairs.iter().map(|&[high, low]| value(high) << 4 | value(low)));
    }
    is_hex
}

/// One number with a size or with underscores.
fn spaced_pairs(word: &str, bytes: &mut Vec<u8>) -> bool {
    word.starts_with(|c: char| c.is_ascii_hexdigit())
        && match verilog::literal(word) {
            Some((bits, digits)) => bits % 8 == 0 && pairs(digits.as_bytes(), bytes),
            None => word.contains('_') && pairs(word.replace('_', "").as_bytes(), bytes),
        }
}

/// Appends the bytes of one number, which may have any number of digits or bits.
pub(super) fn any_width(word: &str, bytes: &mut Vec<u8>) -> bool {
    pairs(word.as_bytes(), bytes) || {
        let plain = || unsized_digits(word).unwrap_or(word).replace('_', "");
        let digits = verilog::literal(word).map_or_else(plain, |(_, digits)| digits);
        pairs(("0".repeat(digits.len() % 2) + &digits).as_bytes(), bytes)
    }
}

fn separate_bytes(word: &str, bytes: &mut Vec<u8>) -> bool {
    let start = bytes.len();
    let stride = match word.as_bytes() {
        [b'0' | b'\\', b'x' | b'X', ..] => 4,
        [_, _, b':' | b'-', ..] if !is_time(word) => 3,
        _ => return false,
    };
    let is_hex = word.as_bytes().chunks(stride).all(|part| match (stride, part) {
        (4, &[b'0' | b'\\', b'x' | b'X', high, low])
        | (3, &[high, low] | &[high, low, b':' | b'-']) => pairs(&[high, low], bytes),
        _ => false,
    });
    if !is_hex {
        bytes.truncate(start);
    }
    is_hex
}

/// The word with `digit` in the place of each `x`, `z` and `?`, if it is hex but for those.
pub(super) fn with_unknown_as(word: &str, digit: &str) -> Option<String> {
    const UNKNOWN: [char; 5] = ['x', 'X', 'z', 'Z', '?'];
    let radix_len = match word.as_bytes() {
        _ if unsized_digits(word).is_some() => 2,
        [b'0'..=b'9', ..] => word.find('\'').map_or(0, |mark| mark + 2),
        _ => 0,
    };
    let (radix, digits) = word.split_at_checked(radix_len)?;
    let fits = |c: char| c.is_ascii_hexdigit() || UNKNOWN.contains(&c) || "_:-".contains(c);
    let has_unknown = digits.chars().all(fits) && digits.contains(UNKNOWN);
    has_unknown.then(|| radix.to_owned() + &digits.replace(UNKNOWN, digit))
}

pub(super) fn has_unknown(word: &str) -> bool {
    with_unknown_as(word, "0").is_some()
}

pub(super) fn is_time(word: &str) -> bool {
    let shape = word.bytes().map(|byte| if byte.is_ascii_digit() { b'0' } else { byte });
    ["00:00:00", "0:00:00", "0000-00-00"].iter().any(|known| known.bytes().eq(shape.clone()))
}

/// Where the GID that starts at `at` ends, if it is link-local, maps IPv4 or is unset.
#[inline]
pub(super) fn end_of_gid(text: &str, at: usize) -> Option<usize> {
    const LONGEST: usize = "0000:".len() * 8;
    let rest = &text[at..];
    let prefixes = ["fe80::", "fe80:0000:0000:0000:", "::ffff:", "0000:0000:0000:0000:0000:"];
    if !prefixes.iter().any(|it| rest.starts_with(it)) || text[..at].ends_with(':') {
        return None;
    }
    let len = rest
        .bytes()
        .take(LONGEST)
        .take_while(|it| it.is_ascii_hexdigit() || b":.".contains(it))
        .count();
    rest[..len].parse::<std::net::Ipv6Addr>().is_ok().then_some(at + len)
}

/// Whether a word that is not hex looks as if it was meant to be.
pub(super) fn is_nearly_hex(word: &str) -> bool {
    // The `h` of `eth0` and the dash of `web-1` are no marks of hex.
    let marks: &[u8] = match word.as_bytes() {
        [b'0' | b'\\', b'x' | b'X', ..] => b"xX\\_",
        [_, _, b':' | b'-', ..] => b":-",
        _ if word.contains('\'') => b"'hH_xXzZ?",
        _ => b"_xXzZ?",
    };
    let fitting = word.bytes().filter(|it| it.is_ascii_hexdigit() || marks.contains(it)).count();
    (fitting * 4 >= word.len() * 3 || word.len() == 2)
        && word.contains(|c: char| c.is_ascii_digit())
        && !word.contains('.')
        && !is_time(word)
}

/// Says what is wrong with a word that should have been hex.
pub(super) fn not_hex(line: u64, word: &str) -> Error {
    if has_unknown(word) {
        let cause = "has an `x`, a `z` or a `?` in the place of a digit";
        return ErrorKind::UnknownDigit.at(line, format!("{} {cause}", quote(word)));
    }
    let mut parts = unsized_digits(word).unwrap_or(word).split([':', '-']);
    let cause = match (parts.clone().all(is_hex), parts.any(|part| part.len() % 2 == 1)) {
        (true, true) => "has an odd number of hex digits",
        (true, false) => "is not a byte",
        (false, _) => "is not hex",
    };
    Error::at(line, format!("{} {cause}", quote(word)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bytes(word: &str, lsb_first: bool) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        let is_hex = decode(word, lsb_first, &mut bytes);
        assert_eq!(is_hex, !bytes.is_empty());
        is_hex.then_some(bytes)
    }

    #[test]
    fn only_one_number_has_a_byte_order() {
        for word in ["08Af", "0x08af", "08_af", "16'h8af", "'h08af"] {
            assert_eq!(bytes(word, false), Some(vec![8, 0xaf]), "{word}");
            assert_eq!(bytes(word, true), Some(vec![0xaf, 8]), "{word}");
        }
        for word in ["08:af", "08-af", "\\x08\\xaf", "0x080xaf"] {
            assert_eq!(bytes(word, true), Some(vec![8, 0xaf]), "{word}");
        }
        for word in ["8af", "12'h8af", "12:30:01", "08:a", "08:xx", "0x", "_"] {
            assert_eq!(bytes(word, false), None, "{word}");
        }
    }

    #[test]
    fn the_x_of_a_radix_is_no_unknown_digit() {
        let filled = ["0x1z", "8'hX?", "0x", "02:xx"].map(|it| with_unknown_as(it, "f").unwrap());
        assert_eq!(filled, ["0x1f", "8'hff", "0f", "02:ff"]);
        assert_eq!(["0x12", "rx"].map(|word| with_unknown_as(word, "f")), [None, None]);
    }
}
