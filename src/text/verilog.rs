//! Verilog's sized literals, such as `16'h0800`, `8'd2` and `4'b1111`.

/// The most zeros that a literal may leave out. They cost memory, and no text.
const MOST_ZEROS: usize = 1024;

/// The bits of a literal, and its value in hex as whole bytes of that size.
pub(super) fn literal(word: &str) -> Option<(usize, String)> {
    let (size, rest) = word.split_once('\'')?;
    let bits = size.parse::<usize>().ok()?;
    let (base, value) = rest.split_at_checked(1)?;
    let value = value.replace('_', "");
    let value = match base {
        "h" | "H" => value,
        "d" | "D" => format!("{:x}", value.parse::<u128>().ok()?),
        _ => format!("{:x}", u128::from_str_radix(&value, 2).ok()?),
    };
    let width = Some(2 * bits.div_ceil(8)).filter(|&width| width <= value.len() + MOST_ZEROS)?;
    let value = value.trim_start_matches('0');
    let zeros = width.checked_sub(value.len())?;
    Some((bits, "0".repeat(zeros) + value))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_literal_fills_its_size_and_is_not_huge() {
        let digits = |word| super::literal(word).map(|(_, digits)| digits);
        for (word, expected) in [("16'h1", "0001"), ("8'd255", "ff"), ("4'b1_010", "0a")] {
            assert_eq!(digits(word).as_deref(), Some(expected));
        }
        assert_eq!(["8'd256", "8'h100", "2097152'h1", "'h1"].map(digits), [const { None }; 4]);
    }
}
