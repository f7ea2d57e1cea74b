//! The variant CRC of native InfiniBand: 16 bits, with polynomial x^16 + x^12 + x^3 + x + 1.
//!
//! Squaring a polynomial over GF(2) doubles its exponents, so the same five terms spaced 128 bits
//! apart make a multiple of it. Dividing a long packet by that multiple takes four XORs for each
//! 16 bytes, which the compiler turns into vector code with no `unsafe`, and leaves 256 bytes
//! that have the same CRC. The same step on narrower symbols shrinks those, and tables finish.
//!
//! With the feature `fast-vcrc`, long packets go to crc-fast's carry-less multiplication instead,
//! on the processors where that is faster.

use core::ops::BitXor;

/// The size of the VCRC in bytes.
pub const VCRC_SIZE: usize = 2;

pub(super) const POLYNOMIAL: u16 = 0xd008;
const DEGREE: usize = 16;
/// The polynomial's exponents between its degree and 0.
const TAPS: [usize; 3] = [12, 3, 1];
const BLOCK: usize = DEGREE * 16;
/// Below this, dividing first does not pay.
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
    !if bytes.len() < LONG { by_table(!crc, bytes) } else { by_division(!crc, bytes) }
}

/// Carries a VCRC on over four more bytes.
#[inline]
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

#[inline(never)]
fn by_division(register: u16, bytes: &[u8]) -> u16 {
    by_table(0, divide(register, bytes).map(u32::to_le_bytes).as_flattened())
}

#[inline(always)]
fn by_table(register: u16, bytes: &[u8]) -> u16 {
    let (wide, rest) = bytes.as_chunks::<16>();
    let (narrow, rest) = rest.as_chunks::<4>();
    let register = narrow.iter().fold(wide.iter().fold(register, step), step);
    rest.iter().fold(register, |register, &byte| {
        (register >> 8) ^ TABLES[0][usize::from(register as u8 ^ byte)]
    })
}

#[inline(always)]
fn step<const N: usize>(register: u16, bytes: &[u8; N]) -> u16 {
    let entry = |at: usize, byte: u8| TABLES[N - 1 - at][usize::from(byte)];
    let [low, high] = register.to_le_bytes();
    // Only two of the lookups depend on the previous step, so the others can overlap it.
    let later = (2..N).fold(0, |sum, at| sum ^ entry(at, bytes[at]));
    later ^ entry(0, bytes[0] ^ low) ^ entry(1, bytes[1] ^ high)
}

/// A block as words. Each of its 16 symbols is two of them.
type Words = [u64; BLOCK / 8];

#[inline(always)]
fn word(block: &[u8; BLOCK], at: usize) -> u64 {
    u64::from_le_bytes(block.as_chunks().0[at])
}

/// Shrinks a long packet to 64 bytes that take a register of 0 to the same value.
fn divide(register: u16, covered: &[u8]) -> [u32; DEGREE] {
    let (ragged, blocks) = covered.as_rchunks::<BLOCK>();
    let Some((last, blocks)) = blocks.split_last() else { return [0; DEGREE] };

    // A register acts as if it were XORed into the next two bytes. The first word of a quotient
    // reaches only the first word of the next block, so it can carry the register there.
    let mut quotient = Words::default();
    quotient[0] = by_table(register, ragged).into();
    divide_blocks(&mut quotient, blocks);
    let wide = remainder(&quotient, |at| word(last, at));

    let narrow = halve(|at| wide[at]);
    halve(|at| (narrow[at / 2] >> (at % 2 * 32)) as u32)
}

/// This stays a call because the compiler makes vector code only of words that end in memory.
#[inline(never)]
fn divide_blocks(quotient: &mut Words, blocks: &[[u8; BLOCK]]) {
    for block in blocks {
        *quotient = advance(quotient, |at| word(block, at));
    }
}

/// What the quotient adds to the word that lies `N` words after `at`. `N` words are 16 symbols.
#[inline(always)]
fn taps<W: Word, const N: usize>(quotient: &[[W; N]; 2], at: usize) -> W {
    let words = quotient.as_flattened();
    TAPS.iter().rfold(words[at], |sum, tap| sum ^ words[at + tap * (N / DEGREE)])
}

/// The next 16 symbols of the quotient, from its last 16 and the next 16 of the data.
#[inline(always)]
fn advance<W: Word, const N: usize>(last: &[W; N], data: impl Fn(usize) -> W) -> [W; N] {
    let mut quotient = [*last, [W::default(); N]];
    for at in 0..N {
        quotient[1][at] = data(at) ^ taps(&quotient, at);
    }
    quotient[1]
}

/// What is left of the last 16 symbols of the data once the quotient has been taken out.
#[inline(always)]
fn remainder<W: Word, const N: usize>(last: &[W; N], data: impl Fn(usize) -> W) -> [W; N] {
    let quotient = [*last, [W::default(); N]];
    core::array::from_fn(|at| data(at) ^ taps(&quotient, at))
}

/// Divides 32 symbols of one word each down to 16.
#[inline(always)]
fn halve<W: Word>(symbol: impl Fn(usize) -> W) -> [W; DEGREE] {
    remainder(&advance(&[W::default(); DEGREE], &symbol), |at| symbol(DEGREE + at))
}

trait Word: Copy + Default + BitXor<Output = Self> {}
impl Word for u32 {}
impl Word for u64 {}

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
        for len in (LONG..LONG + BLOCK + 2).chain([1024, 4096, 4399]) {
            let (first, rest) = bytes[..=len].split_at(1);
            let (register, expected) = (by_table(!0, first), reference.checksum(&bytes[..=len]));
            assert_eq!(!by_division(register, rest), expected, "{len} bytes");
            #[cfg(feature = "fast-vcrc")]
            assert_eq!(!by_multiplication(register, rest), expected, "{len} bytes");
        }
    }
}
