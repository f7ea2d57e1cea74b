//! Verilog's sized literals, such as `16'h0800`, `8'd2` and `4'b1111`.

/// The widest literal, in bits. Its size costs memory whatever its digits are.
const WIDEST: usize = 1 << 20;

pub(super) struct Literal {
    pub(super) bits: usize,
    /// Its value in hex, as whole bytes of its size.
    pub(super) digits: String,
}

pub(super) fn literal(word: &str) -> Option<Literal> {
    let (size, rest) = word.split_once('\'')?;
    let bits = size.parse::<usize>().ok().filter(|bits| (1..=WIDEST).contains(bits))?;
    let (base, value) = rest.split_at_checked(1)?;
    let value = value.replace('_', "");
    let value = match base {
        "h" | "H" => value,
        "d" | "D" => format!("{:x}", value.parse::<u128>().ok()?),
        _ => format!("{:x}", u128::from_str_radix(&value, 2).ok()?),
    };
    let value = value.trim_start_matches('0');
    let zeros = (2 * bits.div_ceil(8)).checked_sub(value.len())?;
    Some(Literal { bits, digits: "0".repeat(zeros) + value })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_literal_fills_its_size_and_is_not_huge() {
        let digits = |word| super::literal(word).map(|literal| literal.digits);
        for (word, expected) in [("16'h1", "0001"), ("8'd255", "ff"), ("4'b1_010", "0a")] {
            assert_eq!(digits(word).as_deref(), Some(expected));
        }
        assert_eq!(["8'd256", "8'h100", "2097152'h1", "'h1"].map(digits), [const { None }; 4]);
    }
}
