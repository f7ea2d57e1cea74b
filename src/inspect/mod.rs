//! Looks at packets and tables by name: every field, and what differs between two.
//!
//! ```
//! # use ibpack::header::{Bth, Framing};
//! # use ibpack::packet::{Builder, Envelope, Link, Packet};
//! # let mut frame = [0; 26];
//! # let bth = Bth { psn: 7, ..Default::default() };
//! # Builder::new(&Envelope::new(Framing::IbLocal), bth)?.pack(b"", &mut frame)?;
//! let packet = Packet::parse(Link::InfiniBand, &frame)?;
//! let psn = ibpack::inspect::fields(&packet).last().unwrap();
//! assert_eq!((psn.to_string(), psn.span()), ("bth.psn = 7".into(), 17..20));
//! # Ok::<(), ibpack::Error>(())
//! ```

mod catalogue;
mod diff;
mod ignore;
mod name;
mod sections;

#[cfg(feature = "schema")]
pub(crate) use catalogue::is_mrc_layout;
pub(crate) use catalogue::mad_layouts;
pub use catalogue::{layout, layouts, tail};
pub use diff::Diff;
pub(crate) use diff::write_lines;
pub use ignore::{Ignore, UnknownName};
pub use name::{FieldName, FieldNameIn, FieldValue};
pub use sections::{Section, Sections, fields};
