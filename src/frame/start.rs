//! What the bytes of a frame start with.

use std::fmt;

use crate::header::EtherType;
use crate::layout;
use crate::packet::Link;

layout! {
    struct Sll as "sll": 16 bytes, Network {
        _                   = 0, 112;
        protocol: EtherType = 112, 16;
    }

    struct Sll2 as "sll2": 20 bytes, Network {
        protocol: EtherType = 0, 16;
        _                   = 16, 144;
    }
}

/// What the bytes of each frame start with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Start {
    /// What [`Packet::parse`](crate::packet::Packet::parse) takes.
    Link(Link),
    /// The header of a Linux cooked capture.
    Sll,
    /// Version 2 of that header, which `tcpdump -i any` prints.
    Sll2,
}

impl From<Link> for Start {
    fn from(link: Link) -> Self {
        Self::Link(link)
    }
}

/// The name that [`Start::from_name`] takes.
impl fmt::Display for Start {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Link(link) => link.fmt(f),
            Self::Sll => f.write_str(Sll::LAYOUT.name()),
            Self::Sll2 => f.write_str(Sll2::LAYOUT.name()),
        }
    }
}

impl Start {
    /// The start that displays as `name`.
    pub fn from_name(name: &str) -> Option<Self> {
        let cooked = [Self::Sll, Self::Sll2].into_iter().find(|start| start.to_string() == name);
        cooked.or_else(|| Link::from_name(name).map(Self::Link))
    }

    /// The link of the frame in `bytes`, and where the frame starts, unless the bytes are too few.
    #[inline]
    pub(crate) fn locate(self, bytes: &[u8]) -> Option<(Link, usize)> {
        match self {
            Self::Link(link) => Some((link, 0)),
            Self::Sll => Some((Link::After(Sll::protocol.get(bytes).ok()?), Sll::SIZE)),
            Self::Sll2 => Some((Link::After(Sll2::protocol.get(bytes).ok()?), Sll2::SIZE)),
        }
    }
}
