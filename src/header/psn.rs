//! Arithmetic on packet and message sequence numbers, which wrap at 2<sup>24</sup>.
//!
//! Arguments are taken modulo 2<sup>24</sup>.
//!
//! ```
//! use ibpack::header::psn;
//!
//! assert_eq!(psn::add(0xff_ffff, 1), 0);
//! assert!(psn::distance(0xff_ffff, 2) > 0, "2 comes three after 0xffffff");
//! ```

use super::{Bth, Mtu};
use crate::Result;

const UNUSED_BITS: u32 = u32::BITS - Bth::psn.field().width();

/// The number that comes `count` after `psn`.
#[inline]
pub const fn add(psn: u32, count: u32) -> u32 {
    psn.wrapping_add(count) & (u32::MAX >> UNUSED_BITS)
}

/// The number that comes `count` before `psn`.
#[inline]
pub const fn sub(psn: u32, count: u32) -> u32 {
    add(psn, count.wrapping_neg())
}

/// How far `to` lies after `from`, the shorter way round: negative if it comes earlier. Numbers
/// exactly half the circle apart give -2<sup>23</sup> in both directions.
#[doc(alias = "psn_compare")]
#[inline]
pub const fn distance(from: u32, to: u32) -> i32 {
    (to.wrapping_sub(from) << UNUSED_BITS).cast_signed() >> UNUSED_BITS
}

/// How many PSNs a message of `len` bytes takes, or a READ request for that many.
///
/// # Errors
///
/// If `mtu` is not one of the five codes.
pub fn count(len: u32, mtu: Mtu) -> Result<u32> {
    Ok(len.div_ceil(mtu.bytes()? as u32).max(1))
}
