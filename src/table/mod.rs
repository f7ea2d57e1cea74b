//! The table engine: a bit position is written once, and everything else follows from it.
//!
//! ```
//! ibpack::layout! {
//!     /// A header of your own.
//!     pub struct Tag: 4 bytes, Network {
//!         /// Whether the queue is meant.
//!         valid: bool = 0, 1;     // bit offset, width
//!         _           = 1, 7;
//!         /// Queue number.
//!         queue: u32  = 8, 24;
//!     }
//! }
//!
//! let mut buf = [0; Tag::SIZE];
//! Tag { valid: true, queue: 0x12_3456, ..Default::default() }.pack(&mut buf)?;
//! assert_eq!(buf, [0x80, 0x12, 0x34, 0x56]);
//!
//! Tag::queue.set(&mut buf, 7)?;
//! assert_eq!(Tag::unpack(&buf)?.queue, 7);
//! assert!(Tag::queue.set(&mut buf, 1 << 24).is_err());
//! # Ok::<(), ibpack::Error>(())
//! ```
//!
//! [`layout!`](crate::layout) compiles a table in. [`Layout::new`] builds one at run time.

mod accessor;
mod array;
mod bits;
mod check;
mod codes;
mod compiled;
mod complaint;
mod declaration;
mod diagram;
mod field;
mod field_type;
mod interpreter;
mod layout;
mod layout_macro;
mod named_enum;
mod notes;
#[cfg(feature = "owned")]
mod owned;
mod reserved;
mod steps;
#[cfg(test)]
mod tests;
mod value;
mod writer;

pub use accessor::Accessor;
pub use bits::Order;
pub use compiled::Table;
pub use field::{Field, Format};
pub use field_type::FieldType;
pub use layout::Layout;
#[cfg(feature = "owned")]
pub use owned::OwnedLayout;
pub use value::Value;

pub(crate) use bits::rarely;
pub(crate) use check::{check_places, is_free, same, same_in_any_case};
pub(crate) use complaint::Complaint;
pub(crate) use field_type::byte_string_type;
pub(crate) use named_enum::named_enum;
#[cfg(feature = "schema")]
pub(crate) use notes::{Notes, Origin, TypeNotes};
pub(crate) use value::display_with;

/// What the macros expand to. Outside the compatibility promise.
#[doc(hidden)]
pub mod __private {
    pub use super::bits::Place;
    pub use super::complaint::complaint;
    pub use super::declaration::{Declaration, Declared, Flattener, Part, Source, nests_defaults};
    pub use super::field_type::{Element, Misfit, Shape};
    pub use super::notes::{Notes, TypeNotes};
    pub use super::reserved::{HasReserved, Reserved, mask, room, whole_bytes};
    pub use super::value::{write_code, write_flags};
    pub use super::writer::Writer;
}
