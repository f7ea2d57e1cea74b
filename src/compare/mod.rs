//! Aligns two sequences of packets, and says which were added, are missing or have changed.
//!
//! ```
//! use ibpack::compare::{self, Comparison};
//! use ibpack::header::Framing;
//! use ibpack::named::Recipe;
//!
//! let send = |psn: u32| Recipe::new(Framing::RoceV2Ipv4).set("bth.psn", psn)?.to_vec(b"hello");
//! let expected = [send(7)?, send(8)?];
//! compare::assert_same(&expected, &[send(7)?, send(8)?]);
//!
//! let changes = compare::diff(&expected, &[send(7)?, send(9)?])?;
//! assert_eq!((changes[0].expected, changes[0].differences[0].name.as_str()), (Some(1), "bth.psn"));
//!
//! Comparison::default().relative(["bth.psn"]).assert_same(&expected, &[send(20)?, send(21)?]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! `ibpack diff`, [golden tests](crate::golden) and Python all compare in this way.

mod align;
mod change;
mod comparison;
mod judge;
mod masks;
mod record;
mod relative;
mod stream;
#[cfg(test)]
mod tests;

pub use self::change::{Change, Difference, Error, Mismatch};
pub use self::comparison::Comparison;
pub use self::record::Produced;
#[doc(hidden)]
pub use self::record::Record;
pub(crate) use self::record::Subject;

/// The changes from `expected` to `actual`, with every byte compared. See [`Comparison::diff`].
///
/// # Errors
///
/// If both sides are empty.
pub fn diff(
    expected: &(impl Produced + ?Sized),
    actual: &(impl Produced + ?Sized),
) -> Result<Vec<Change>, Error> {
    Comparison::default().diff(expected, actual)
}

/// Asserts that two packets, or two sequences of them, are the same in every byte.
///
/// # Panics
///
/// With the fields that differ, or if both sides are empty.
#[track_caller]
pub fn assert_same(expected: &(impl Produced + ?Sized), actual: &(impl Produced + ?Sized)) {
    Comparison::default().assert_same(expected, actual);
}
