//! Any value of any table.

use arbitrary::{Arbitrary, Result, Unstructured};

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
