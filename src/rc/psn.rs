//! A PSN that is counted on past the wrap, so that any two can be ordered.

use std::fmt;
use std::ops::{Add, AddAssign, Sub};

use crate::header::psn;

/// Its low 24 bits are what a packet holds. It displays as those.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Psn(i64);

impl Psn {
    /// The first of a sequence.
    pub(crate) const fn new(on_wire: u32) -> Self {
        Self(on_wire as i64)
    }

    /// The one nearest to this that a packet's PSN can stand for. Half the circle away counts as behind.
    #[inline]
    pub(crate) const fn nearest(self, on_wire: u32) -> Self {
        Self(self.0 + psn::distance(self.on_wire(), on_wire) as i64)
    }

    #[inline]
    pub(crate) const fn on_wire(self) -> u32 {
        psn::add(0, self.0 as u32)
    }

    /// The whole count, for a chart's axis.
    pub(crate) const fn unwrapped(self) -> i64 {
        self.0
    }
}

impl Add<i64> for Psn {
    type Output = Self;

    #[inline]
    fn add(self, count: i64) -> Self {
        Self(self.0 + count)
    }
}

impl AddAssign<i64> for Psn {
    #[inline]
    fn add_assign(&mut self, count: i64) {
        self.0 += count;
    }
}

impl Sub<i64> for Psn {
    type Output = Self;

    #[inline]
    fn sub(self, count: i64) -> Self {
        Self(self.0 - count)
    }
}

impl Sub for Psn {
    type Output = i64;

    #[inline]
    fn sub(self, earlier: Self) -> i64 {
        self.0 - earlier.0
    }
}

impl fmt::Display for Psn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.on_wire().fmt(f)
    }
}

/// How many PSNs a message of `len` bytes takes, or a READ of that many.
#[inline]
pub(crate) const fn span(len: u32, mtu: u32) -> i64 {
    if len == 0 { 1 } else { len.div_ceil(mtu) as i64 }
}
