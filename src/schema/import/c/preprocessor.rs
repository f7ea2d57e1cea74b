//! The little that is taken from a header's preprocessor lines.

use super::syntax::next_token;
use crate::table::Order;

/// The next token that does not stand within `#if 0`, and what follows it.
pub(super) fn live_token(text: &str) -> Option<(&str, &str)> {
    let (rest, token) = next_token(text)?;
    Some((if directive(token) == ["if", "0"] { after_dead_code(rest) } else { rest }, token))
}

/// The order that a header chooses for iPXE's `pseudobit.h`, unless it defines neither macro or both.
pub(super) fn stated_order(mut text: &str) -> Option<Order> {
    let mut stated = None;
    while let Some((rest, token)) = live_token(text) {
        text = rest;
        let order = match directive(token) {
            ["define", "PSEUDOBIT_LITTLE_ENDIAN"] => Order::LittleEndian,
            ["define", "PSEUDOBIT_BIG_ENDIAN"] => Order::Network,
            _ => continue,
        };
        if *stated.get_or_insert(order) != order {
            return None;
        }
    }
    stated
}

/// What follows the `#else` or the `#endif` of an `#if 0`.
fn after_dead_code(mut rest: &str) -> &str {
    let mut depth = 0_usize;
    while let Some((after, token)) = next_token(rest) {
        rest = after;
        match directive(token) {
            ["if" | "ifdef" | "ifndef", _] => depth += 1,
            ["endif" | "else" | "elif", _] if depth == 0 => break,
            ["endif", _] => depth -= 1,
            _ => {}
        }
    }
    rest
}

/// The first two words of a preprocessor line. Those that it lacks are empty.
fn directive(token: &str) -> [&str; 2] {
    let line = token.strip_prefix('#').unwrap_or_default();
    let mut words = line
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty());
    [(); 2].map(|()| words.next().unwrap_or_default())
}
