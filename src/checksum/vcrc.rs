//! The variant CRC of native InfiniBand: 16 bits, with polynomial x^16 + x^12 + x^3 + x + 1.
//!
//! Squaring a polynomial over GF(2) doubles its exponents, so the same five terms spaced 128 bits
//! apart make a multiple of it. Dividing a long packet by that multiple takes four XORs for each
//! 16 bytes, which the compiler turns into vector code with no `unsafe`, and leaves 256 bytes
//! that have the same CRC. The same step on narrower symbols shrinks those, and tables finish.
//!
//! With the feature `fast-vcrc`, long packets go to crc-fast's carry-less multiplication instead.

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
    if bytes.len() >= WORTH_MULTIPLYING {
        return !by_multiplication(!crc, bytes);
    }
    !if bytes.len() < LONG { by_table(!crc, bytes) } else { by_division(!crc, bytes) }
}

/// Carries a VCRC on over four more bytes.
#[inline]
pub(crate) fn vcrc_after_word(crc: u16, word: [u8; 4]) -> u16 {
    !step(!crc, &word)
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

/// Sixteen bytes, in the shape that the compiler keeps in one vector register.
#[derive(Clone, Copy, Default)]
#[repr(align(16))]
struct Lane([u64; 2]);

impl BitXor for Lane {
    type Output = Self;

    #[inline(always)]
    fn bitxor(self, other: Self) -> Self {
        Self([self.0[0] ^ other.0[0], self.0[1] ^ other.0[1]])
    }
}

#[inline(always)]
fn lanes(block: &[u8; BLOCK]) -> [Lane; DEGREE] {
    let word = |index: usize| u64::from_le_bytes(block.as_chunks::<8>().0[index]);
    core::array::from_fn(|lane| Lane([word(2 * lane), word(2 * lane + 1)]))
}

/// Shrinks a long packet to 64 bytes that take a register of 0 to the same value.
fn divide(register: u16, covered: &[u8]) -> [u32; DEGREE] {
    let (ragged, blocks) = covered.as_rchunks::<BLOCK>();
    let Some((last, blocks)) = blocks.split_last() else { return [0; DEGREE] };
    let Some((first, blocks)) = blocks.split_first() else { return [0; DEGREE] };

    // A register acts as if it were XORed into the next two bytes.
    let mut first = lanes(first);
    first[0].0[0] ^= u64::from(by_table(register, ragged));
    let mut quotient = [Lane::default(); DEGREE];
    advance(&mut quotient, &first);
    for block in blocks {
        advance(&mut quotient, &lanes(block));
    }
    let wide = remainder(&quotient, lanes(last));

    let narrow = halve(|at| wide[at / 2].0[at % 2]);
    halve(|at| (narrow[at / 2] >> (at % 2 * 32)) as u32)
}

/// Replaces the last 16 symbols of the quotient by the next 16.
#[inline(always)]
fn advance<S: Copy + BitXor<Output = S>>(quotient: &mut [S; DEGREE], data: &[S; DEGREE]) {
    for at in 0..DEGREE {
        let [a, b, c] = TAPS.map(|tap| quotient[(at + tap) % DEGREE]);
        quotient[at] = data[at] ^ quotient[at] ^ c ^ b ^ a;
    }
}

/// What is left of the last 16 symbols once the quotient before them has been taken out.
#[inline(always)]
fn remainder<S: Copy + BitXor<Output = S>>(
    quotient: &[S; DEGREE],
    last: [S; DEGREE],
) -> [S; DEGREE] {
    core::array::from_fn(|at| {
        let reach = TAPS.iter().filter_map(|tap| quotient.get(at + tap));
        reach.fold(last[at] ^ quotient[at], |sum, symbol| sum ^ *symbol)
    })
}

/// Divides 32 symbols down to 16.
#[inline(always)]
fn halve<S: Copy + Default + BitXor<Output = S>>(symbol: impl Fn(usize) -> S) -> [S; DEGREE] {
    let mut quotient = [S::default(); DEGREE];
    advance(&mut quotient, &core::array::from_fn(&symbol));
    remainder(&quotient, core::array::from_fn(|at| symbol(DEGREE + at)))
}
