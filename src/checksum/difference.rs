//! How a CRC changes when one word of its packet does, in time that does not depend on the rest.
//!
//! A CRC is linear. The XOR of the old and the new CRC is therefore the CRC, from a register of 0,
//! of the XOR of the old and the new packet, which is zero outside the changed bytes. Running a
//! register over n zero bits multiplies it by x^n modulo the polynomial, so a table of those powers
//! and one multiplication replace the pass over the payload.
//!
//! Both CRCs are reflected: bit 31 of a register is the term x^0. The VCRC's 16 bits sit at the low
//! end of the same register, which multiplies its polynomial by x^16 and changes nothing else.

use super::{icrc, vcrc};
use crate::header::Slot;

const WORD: usize = size_of::<u32>();
/// The distances in words that take one multiplication. They cover every MTU.
const NEAR: usize = 2048;
/// How many times that many words a length field can express, with the headers before it.
const FAR: usize = u16::MAX as usize / WORD / NEAR + 2;
const ONE: u32 = 1 << 31;

static ICRC: Tables = Tables::new(icrc::POLYNOMIAL);
static VCRC: Tables = Tables::new(vcrc::POLYNOMIAL as u32);

/// What to XOR into an ICRC when the bits of the little-endian word `flipped` change. The word
/// starts `distance` bytes before the CRC.
pub(crate) fn icrc_difference(flipped: u32, distance: usize) -> u32 {
    ICRC.after_zeros(flipped, distance)
}

/// What the masks of one header XOR into an ICRC. `bytes` run from that header up to the ICRC.
pub(crate) fn effect_of_masks(slot: Slot, bytes: &[u8]) -> u32 {
    let flips = icrc::mask_of(slot).iter().zip(bytes).map(|(mask, byte)| u32::from(mask & !byte));
    let distances = (1..=bytes.len()).rev();
    flips.zip(distances).fold(0, |sum, (flip, distance)| sum ^ icrc_difference(flip, distance))
}

/// The same as [`icrc_difference`] for a VCRC.
pub(crate) fn vcrc_difference(flipped: u32, distance: usize) -> u16 {
    VCRC.after_zeros(flipped, distance) as u16
}

struct Tables {
    /// `steps[n][byte]` is the register after `byte` and `n` zero bytes.
    steps: [[u32; 256]; WORD],
    /// `near[n]` is the power of x that runs a register over `n` words.
    near: [u32; NEAR],
    /// `far[n]` is the one for `n * NEAR` words.
    far: [u32; FAR],
}

impl Tables {
    const fn new(polynomial: u32) -> Self {
        let mut tables = Self { steps: [[0; 256]; WORD], near: [ONE; NEAR], far: [ONE; FAR] };
        let mut byte = 0;
        while byte < 256 {
            let (mut register, mut bit) = (byte as u32, 0);
            while bit < WORD * 8 {
                register = (register >> 1) ^ (polynomial * (register & 1));
                tables.steps[bit / 8][byte] = register;
                bit += 1;
            }
            byte += 1;
        }
        let mut index = 1;
        while index < NEAR {
            tables.near[index] = tables.after_word(tables.near[index - 1]);
            index += 1;
        }
        let (stride, mut index) = (tables.after_word(tables.near[NEAR - 1]), 1);
        while index < FAR {
            tables.far[index] = tables.multiply(tables.far[index - 1], stride);
            index += 1;
        }
        tables
    }

    /// The register after `count` zero bytes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn after_zeros(&self, register: u32, count: usize) -> u32 {
        let register = self.multiply(register, self.near[count / WORD % NEAR]);
        if count < NEAR * WORD && count.is_multiple_of(WORD) {
            return register;
        }
        self.after_the_rest(register, count)
    }

    /// Covers what `near` does not: a packet above 8 KiB, or a length that is no whole word.
    #[cold]
    fn after_the_rest(&self, mut register: u32, count: usize) -> u32 {
        let mut strides = count / WORD / NEAR;
        while strides > 0 {
            let taken = strides.min(FAR - 1);
            (register, strides) = (self.multiply(register, self.far[taken]), strides - taken);
        }
        (0..count % WORD).fold(register, |register, _| {
            (register >> 8) ^ self.steps[0][usize::from(register as u8)]
        })
    }

    #[inline]
    const fn after_word(&self, register: u32) -> u32 {
        let [a, b, c, d] = register.to_le_bytes();
        let [after_0, after_1, after_2, after_3] = &self.steps;
        after_3[a as usize] ^ after_2[b as usize] ^ after_1[c as usize] ^ after_0[d as usize]
    }

    /// The product of two registers, modulo the polynomial.
    #[inline]
    const fn multiply(&self, a: u32, b: u32) -> u32 {
        // Reflected, the product of two 32-bit polynomials ends one bit short of 64.
        let product = carryless_product(a, b) << 1;
        (product >> 32) as u32 ^ self.after_word(product as u32)
    }
}

/// Multiplies without carries, in safe code. An integer product of two numbers that use only every
/// fourth bit has room for its carries in the bits between.
#[inline]
const fn carryless_product(a: u32, b: u32) -> u64 {
    const EVERY_FOURTH: u64 = 0x1111_1111_1111_1111;
    const fn quarters(value: u32) -> [u64; 4] {
        let (value, mask) = (value as u64, EVERY_FOURTH);
        [value & mask, value & mask << 1, value & mask << 2, value & mask << 3]
    }
    const fn dot([a, b, c, d]: [u64; 4], [e, f, g, h]: [u64; 4]) -> u64 {
        a.wrapping_mul(e) ^ b.wrapping_mul(f) ^ c.wrapping_mul(g) ^ d.wrapping_mul(h)
    }
    let (a, [b0, b1, b2, b3]) = (quarters(a), quarters(b));
    dot(a, [b0, b3, b2, b1]) & EVERY_FOURTH
        | dot(a, [b1, b0, b3, b2]) & EVERY_FOURTH << 1
        | dot(a, [b2, b1, b0, b3]) & EVERY_FOURTH << 2
        | dot(a, [b3, b2, b1, b0]) & EVERY_FOURTH << 3
}

#[cfg(all(test, feature = "std"))]
mod tests {
    use super::*;
    use crate::checksum::extend_vcrc;

    #[test]
    fn a_difference_is_that_of_two_whole_crcs() {
        for distance in (4..40).chain(8180..8200).chain([4096, 16_381, 65_575, 200_002]) {
            for flipped in [u32::MAX, 0x8000_0001, 0x1234_5678] {
                let (old, mut new) = (vec![0; distance], flipped.to_le_bytes().to_vec());
                new.resize(distance, 0);
                let icrcs = crc32fast::hash(&old) ^ crc32fast::hash(&new);
                assert_eq!(icrc_difference(flipped, distance), icrcs);
                let vcrcs = extend_vcrc(0, &old) ^ extend_vcrc(0, &new);
                assert_eq!(vcrc_difference(flipped, distance), vcrcs);
            }
        }
    }
}
