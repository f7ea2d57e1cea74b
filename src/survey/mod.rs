//! Says what each frame of an input is, so that none that may be RDMA passes for other traffic.
#![allow(missing_docs, reason = "only `Frame::verdict` is part of the API")]

mod content;
mod counts;
mod disguise;
mod link;
mod other;

pub use self::content::cut_at;
pub(crate) use self::content::{Content, Doubt};
pub use self::counts::FrameCounts;
pub(crate) use self::counts::{has_unread_mrc_opcode, plural};
pub use self::link::{link_of, why_not_rdma};
