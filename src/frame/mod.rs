//! What every reader gives and takes: a frame, the options and the error.

mod error;
pub(crate) mod guess;
pub(crate) mod network;
mod options;
mod start;

use std::fmt;
use std::time::Duration;

pub use self::error::{Error, ErrorKind};
pub(crate) use self::error::{Result, quote};
pub(crate) use self::options::Contents;
pub use self::options::Options;
pub use self::start::Start;
use crate::packet::{DialectRef, Link, Packet};
use crate::tunnel::{self, Inner, Skipped};

/// One frame of an input, whether or not it is RDMA.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frame<'a> {
    /// Its place among all the frames, counted from 1 as Wireshark does.
    pub number: u64,
    /// When it was captured, since 1970. Text has no times.
    pub time: Option<Duration>,
    /// What its bytes start with, or why they cannot be RDMA.
    pub link: Result<Link, Unsupported>,
    /// Its bytes, without any header that the capture put before them.
    pub bytes: &'a [u8],
    /// Its line if it came from text, where nothing but its looks says that it is a frame at all.
    pub(crate) line: Option<u64>,
    /// The header of a cooked capture as one number, which differs between interfaces. Otherwise 0.
    pub(crate) interface: u32,
    pub(crate) dialect: DialectRef<'a>,
}

impl<'a> Frame<'a> {
    /// The RDMA packet in the frame, inside any tunnels and in the reader's dialect.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn packet(&self) -> Option<Packet<'a>> {
        tunnel::find(self.dialect, self.link.ok()?, self.bytes).ok().map(|inner| inner.packet())
    }

    /// The same packet with what is around it, or why there is none. It is `None` if the link is not
    /// supported.
    pub fn inner(&self) -> Option<Result<Inner<'a>, Skipped>> {
        Some(tunnel::find(self.dialect, self.link.ok()?, self.bytes))
    }
}

/// Why a frame's bytes cannot be RDMA. It displays as those words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Unsupported {
    /// The capture has this link type.
    LinkType(u16),
    /// It is an ERF record of this type.
    ErfType(u8),
    /// It is a pcapng block of this type, which holds no packet.
    Block(u32),
    /// It ends within the header that its link type puts first.
    TooShort,
    /// It is a record of a table.
    Table,
}

impl fmt::Display for Unsupported {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::LinkType(number) => write!(f, "unsupported link type {number}"),
            Self::ErfType(number) => write!(f, "unsupported ERF type {number}"),
            Self::Block(number) => write!(f, "pcapng block {number:#x}, which holds no packet"),
            Self::TooShort => f.write_str("too short for its link type"),
            Self::Table => f.write_str("a table, and no packet"),
        }
    }
}
