//! Inputs for fuzzers: tables that always pack, and packets that are valid by construction.
//!
//! Every table of this crate implements [`Arbitrary`], as do [`UdHeader`], [`Frame`] and
//! [`FaultyFrame`]. A [`Generator`] restricts the framings and opcodes.
//!
//! ```
//! use arbitrary::Unstructured;
//! use ibpack::header::{Framing, Opcode};
//! use ibpack::interop::arbitrary::Generator;
//! use ibpack::packet::Packet;
//!
//! let generator = Generator::new().framings(&[Framing::RoceV2Ipv4]).opcodes(&[Opcode::RC_SEND_ONLY]);
//! let frame = generator.frame(&mut Unstructured::new(b"whatever the fuzzer supplies"))?;
//! assert!(Packet::parse(frame.link, &frame.bytes).unwrap().verify().is_good());
//! # Ok::<(), arbitrary::Error>(())
//! ```

mod fault;
mod generator;
mod mutate;

use arbitrary::{Arbitrary, Result, Unstructured};

pub use fault::{Fault, FaultyFrame};
pub use generator::{Frame, Generator};
pub use mutate::mutate;

use crate::packet::UdHeader;
use crate::table::Table;

/// Any value of any table, your own included. It always packs.
///
/// It fits `#[arbitrary(with = ibpack::interop::arbitrary::table)]` on a field.
///
/// # Errors
///
/// None: input that runs out is continued with zeros.
pub fn table<H: Table>(u: &mut Unstructured<'_>) -> Result<H> {
    let mut bytes = vec![0; H::SIZE];
    u.fill_buffer(&mut bytes)?;
    Ok(H::load(&bytes))
}

macro_rules! implement {
    ($($module:tt $($Table:ident)*;)*) => { $($(implement!(@table $module $Table);)*)* };
    (@table ($($module:tt)*) $Table:ident) => {
        impl Arbitrary<'_> for crate::$($module)*::$Table {
            fn arbitrary(u: &mut Unstructured<'_>) -> Result<Self> {
                table(u)
            }

            fn size_hint(_: usize) -> (usize, Option<usize>) {
                (Self::SIZE, Some(Self::SIZE))
            }
        }
    };
}
crate::__all_tables!(implement);

impl Arbitrary<'_> for UdHeader {
    fn arbitrary(u: &mut Unstructured<'_>) -> Result<Self> {
        Generator::new().ud_header(u)
    }
}

impl Arbitrary<'_> for Frame {
    fn arbitrary(u: &mut Unstructured<'_>) -> Result<Self> {
        Generator::new().frame(u)
    }
}

impl Arbitrary<'_> for FaultyFrame {
    fn arbitrary(u: &mut Unstructured<'_>) -> Result<Self> {
        Generator::new().faulty_frame(u)
    }
}

/// Only a generator's own settings, such as an enormous payload, can make building fail.
fn built<T>(result: crate::Result<T>) -> Result<T> {
    result.map_err(|_| arbitrary::Error::IncorrectFormat)
}
