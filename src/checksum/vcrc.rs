//! The variant CRC of native InfiniBand: 16 bits, with polynomial x^16 + x^12 + x^3 + x + 1.
//!
//! Squaring a polynomial over GF(2) doubles its exponents, so the same five terms spaced 128 bits
//! apart make a multiple of it. Dividing a long packet by that multiple takes four XORs for each
//! 16 bytes, which the compiler turns into vector code with no `unsafe`, and leaves 256 bytes
//! that have the same CRC. The same step with the terms ever closer halves those three times, and
//! tables finish.
//!
//! With the feature `fast-vcrc`, long packets go to crc-fast's carry-less multiplication instead,
//! on the processors where that is faster.

/// The size of the VCRC in bytes.
pub const VCRC_SIZE: usize = 2;

pub(super) const POLYNOMIAL: u16 = 0xd008;
const DEGREE: usize = 16;
/// The polynomial's exponents between its degree and 0.
const TAPS: [usize; 3] = [12, 3, 1];
/// The words in the widest step of the division.
const WIDEST: usize = 32;
const BLOCK: usize = WIDEST * 8;
/// From these lengths on, it pays to divide 64 bytes at a time, and then whole blocks.
const MEDIUM: usize = 64;
const LONG: usize = 2 * BLOCK;
/// Below this, crc-fast is slower than our own code.
#[cfg(feature = "fast-vcrc")]
const WORTH_MULTIPLYING: usize = 1024;

/// `TABLES[n][byte]` is the register after `byte` and `n` zero bytes.
static TABLES: [[u16; 256]; 16] = {
    let mut tables = [[0; 256]; 16];
    let mut byte = 0;
    while byte < 256 {
        let (mut register, mut bit) = (byte as u16, 0);
        while bit < 16 * 8 {
            register = (register >> 1) ^ (POLYNOMIAL * (register & 1));
            bit += 1;
            if bit % 8 == 0 {
                tables[bit / 8 - 1][byte] = register;
            }
        }
        byte += 1;
    }
    tables
};

/// The VCRC of a packet from its LRH through its ICRC, as its bytes go on the wire.
#[inline]
pub fn vcrc(covered: &[u8]) -> [u8; VCRC_SIZE] {
    extend_vcrc(0, covered).to_le_bytes()
}

/// Carries a VCRC on over more bytes. The VCRC of no bytes is 0.
#[inline]
pub(crate) fn extend_vcrc(crc: u16, bytes: &[u8]) -> u16 {
    #[cfg(feature = "fast-vcrc")]
    if bytes.len() >= WORTH_MULTIPLYING && multiplies_quickly() {
        return !by_multiplication(!crc, bytes);
    }
    !match bytes.len() {
        ..MEDIUM => by_table_alone(!crc, bytes),
        MEDIUM..LONG => by_narrow_division(!crc, bytes),
        LONG.. => by_division(!crc, bytes),
    }
}

/// Carries a VCRC on over four more bytes.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn vcrc_after_word(crc: u16, word: [u8; 4]) -> u16 {
    !step(!crc, &word)
}

/// On x86-64 without AVX-512, crc-fast multiplies 128 bits at a time, and dividing is faster.
#[cfg(feature = "fast-vcrc")]
#[inline]
fn multiplies_quickly() -> bool {
    #[cfg(target_arch = "x86_64")]
    return std::is_x86_feature_detected!("avx512vl")
        && std::is_x86_feature_detected!("vpclmulqdq");
    #[cfg(not(target_arch = "x86_64"))]
    true
}

#[cfg(feature = "fast-vcrc")]
#[inline(never)]
fn by_multiplication(register: u16, bytes: &[u8]) -> u16 {
    use crc_fast::{CrcParams, checksum_with_params};
    static PARAMETERS: std::sync::LazyLock<CrcParams> = std::sync::LazyLock::new(|| {
        CrcParams::new("VCRC", DEGREE as u8, POLYNOMIAL.reverse_bits().into(), 0, true, 0, 0)
    });
    // crc-fast keeps the initial register twice, and its entry points differ in which they read.
    let init = register.into();
    checksum_with_params(CrcParams { init, init_algorithm: init, ..*PARAMETERS }, bytes) as u16
}

/// Runs `$body` for each `$at` below `$count`, with no loop. At `opt-level = "s"` a loop would stay
/// one, and every index and shift here would be worked out at run time.
macro_rules! unrolled {
    ($count:expr, |$at:ident| $body:expr) => {
        unrolled!(@each $count, $at, $body,
            0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31)
    };
    (@each $count:expr, $at:ident, $body:expr, $($index:literal)*) => {$(
        if const { $index < $count } {
            let $at: usize = const { $index % $count };
            $body;
        }
    )*};
}

#[inline(never)]
fn by_table_alone(register: u16, bytes: &[u8]) -> u16 {
    by_table(register, bytes)
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn by_table(mut register: u16, bytes: &[u8]) -> u16 {
    let (wide, rest) = bytes.as_chunks::<16>();
    for bytes in wide {
        register = step(register, bytes);
    }
    by_words(register, rest)
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn by_words(mut register: u16, bytes: &[u8]) -> u16 {
    let (words, rest) = bytes.as_chunks::<4>();
    for word in words {
        register = step(register, word);
    }
    for &byte in rest {
        register = (register >> 8) ^ TABLES[0][usize::from(register as u8 ^ byte)];
    }
    register
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn step<const N: usize>(register: u16, bytes: &[u8; N]) -> u16 {
    // Only two of the lookups depend on the previous step, so the others can overlap it.
    let mut later = 0;
    unrolled!(N, |at| if at >= 2 {
        later ^= TABLES[N - 1 - at][usize::from(bytes[at])];
    });
    let [low, high] = register.to_le_bytes();
    later ^ TABLES[N - 1][usize::from(bytes[0] ^ low)] ^ TABLES[N - 2][usize::from(bytes[1] ^ high)]
}

/// Eight bytes of a packet, or of what is left of one.
trait Word: Copy {
    fn get(self) -> u64;
}

impl Word for u64 {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get(self) -> u64 {
        self
    }
}

impl Word for [u8; 8] {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get(self) -> u64 {
        u64::from_le_bytes(self)
    }
}

/// Sixteen symbols of `4 * N` bits each.
#[derive(Clone, Copy)]
#[repr(align(16))]
struct Symbols<const N: usize>([u64; N]);

impl<const N: usize> Symbols<N> {
    const ZERO: Self = Self([0; N]);

    /// The next symbols of the quotient, from these last ones and the next of the data.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn advanced(&self, data: &[impl Word; N]) -> Self {
        let mut quotient = [self.0, [0; N]];
        unrolled!(N, |at| quotient[1][at] = data[at].get() ^ taps(&quotient, at));
        Self(quotient[1])
    }

    /// What is left of the last symbols of the data, once a quotient that ends with these is taken out.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn remainder(&self, data: &[impl Word; N]) -> Self {
        let (quotient, mut remainder) = ([self.0, [0; N]], Self::ZERO);
        unrolled!(N, |at| remainder.0[at] = data[at].get() ^ taps(&quotient, at));
        remainder
    }

    /// The same bytes as 32 symbols of half the size, divided down to 16.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn halved<const HALF: usize>(&self) -> Symbols<HALF> {
        let [first, second] = self.0.as_chunks().0 else { return Symbols::ZERO };
        Symbols::ZERO.advanced(first).remainder(second)
    }
}

/// What the quotient adds to the word that lies 16 symbols after `at`.
#[cfg_attr(not(debug_assertions), inline(always))]
fn taps<const N: usize>(quotient: &[[u64; N]; 2], at: usize) -> u64 {
    let words = quotient.as_flattened();
    let mut sum = words[at];
    unrolled!(TAPS.len(), |index| {
        let bits = TAPS[TAPS.len() - 1 - index] * (N * 64 / DEGREE);
        let (word, shift) = (at + bits / 64, bits % 64);
        sum ^= words[word] >> shift;
        if shift != 0 {
            sum ^= words[word + 1] << (64 - shift);
        }
    });
    sum
}

#[inline(never)]
fn by_narrow_division(register: u16, bytes: &[u8]) -> u16 {
    let (ragged, blocks) = bytes.as_rchunks::<64>();
    let [first, later @ ..] = blocks.as_flattened().as_chunks::<8>().0.as_chunks::<8>().0 else {
        return by_table(register, bytes);
    };
    // A register acts as if it were XORed into the next two bytes.
    let mut start = [0; 8];
    unrolled!(8, |at| start[at] = first[at].get());
    start[0] ^= u64::from(by_table(register, ragged));
    let [between @ .., last] = later else { return finish(&Symbols(start)) };
    let mut quotient = Symbols::ZERO.advanced(&start);
    for block in between {
        quotient = quotient.advanced(block);
    }
    finish(&quotient.remainder(last))
}

#[inline(never)]
fn by_division(register: u16, bytes: &[u8]) -> u16 {
    let (odd, words) = bytes.as_rchunks::<8>();
    let first_len = words.len().wrapping_sub(1) % WIDEST + 1;
    let Some((first, rest)) = words.split_at_checked(first_len) else { return 0 };
    let Some((last, between)) = rest.as_chunks().0.split_last() else { return 0 };

    // Zeros before a packet change nothing while the register is 0.
    let mut symbols = Symbols::ZERO;
    let start = symbols.0.get_mut(WIDEST - first_len..).unwrap_or_default();
    for (word, bytes) in start.iter_mut().zip(first) {
        *word = u64::from_le_bytes(*bytes);
    }
    if let [word, ..] = start {
        *word ^= u64::from(by_words(register, odd));
    }
    start_quotient(&mut symbols);
    advance_quotient(&mut symbols, between);
    leave_remainder(&mut symbols, last);
    finish(&symbols.halved::<16>().halved())
}

// These three stay calls, because the compiler makes vector code only of words that end in memory.

#[inline(never)]
fn start_quotient(data: &mut Symbols<WIDEST>) {
    *data = Symbols::ZERO.advanced(&data.0);
}

#[inline(never)]
fn advance_quotient(quotient: &mut Symbols<WIDEST>, blocks: &[[[u8; 8]; WIDEST]]) {
    let mut window = [quotient.0; 2];
    for block in blocks {
        // The sums of a loop keep one shape, which the compiler needs to make vector code of them.
        for (at, word) in block.iter().enumerate() {
            window[1][at] = word.get() ^ taps(&window, at);
        }
        window[0] = window[1];
    }
    quotient.0 = window[0];
}

#[inline(never)]
fn leave_remainder(quotient: &mut Symbols<WIDEST>, block: &[[u8; 8]; WIDEST]) {
    *quotient = quotient.remainder(block);
}

/// The register after a remainder, from one of 0.
#[cfg_attr(not(debug_assertions), inline(always))]
fn finish(remainder: &Symbols<8>) -> u16 {
    let [a, b, c, d] = remainder.halved().0;
    let bytes = [a.to_le_bytes(), b.to_le_bytes(), c.to_le_bytes(), d.to_le_bytes()];
    last_steps(&bytes)
}

#[inline(never)]
fn last_steps(bytes: &[[u8; 8]; 4]) -> u16 {
    let [first, second] = bytes.as_flattened().as_chunks::<16>().0 else { return 0 };
    step(step(0, first), second)
}

#[cfg(all(test, feature = "std"))]
mod tests {
    use super::*;

    /// Each way is called by name, since a processor takes only one of them.
    #[test]
    fn every_way_for_long_packets_agrees_with_the_crc_crate() {
        const ALGORITHM: crc::Algorithm<u16> =
            crc::Algorithm { poly: 0x100b, check: 0x0a3d, ..crc::CRC_16_USB };
        let reference = crc::Crc::<u16>::new(&ALGORITHM);
        let bytes: Vec<u8> = (0..4400_u32).map(|at| (at * at / 7) as u8).collect();
        for len in (MEDIUM..LONG + BLOCK + 2).chain([1024, 4096, 4399]) {
            let (first, rest) = bytes[..=len].split_at(1);
            let (register, expected) = (by_table(!0, first), reference.checksum(&bytes[..=len]));
            assert_eq!(!by_narrow_division(register, rest), expected, "{len} bytes");
            if len >= LONG {
                assert_eq!(!by_division(register, rest), expected, "{len} bytes");
            }
            #[cfg(feature = "fast-vcrc")]
            assert_eq!(!by_multiplication(register, rest), expected, "{len} bytes");
        }
    }
}
