//! What a packet of some opcode may have or lack.

use super::slot::MAX_EXTENSIONS;
use crate::table::named_enum;

named_enum! {
    /// A way in which the packets of an opcode depart from the standard's rules.
    pub enum Leeway {
        /// A switch may cut the packet short, and leave its UDP length as it was. Such a packet is
        /// [`Trimmed`](crate::packet::Verdict::Trimmed) and not bad.
        Trimming = "trimming",
        /// The UDP length may claim more than the IP datagram holds, in a packet that is whole.
        LongUdpLength = "long_udp_length",
        /// In a later packet of a message, `reth.dma_length` is still that of the whole message.
        /// This cannot have a condition.
        WholeDmaLength = "whole_dma_length",
    }
    /// The name that a dialect's file uses, such as `long_udp_length`.
    pub fn name;
}

impl Leeway {
    pub(super) const fn name_ref(self) -> &'static &'static str {
        match self {
            Self::Trimming => const { &Self::Trimming.name() },
            Self::LongUdpLength => const { &Self::LongUdpLength.name() },
            Self::WholeDmaLength => const { &Self::WholeDmaLength.name() },
        }
    }
}

/// A set of an opcode's headers, by their places in its list, and of leeways.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Parts(u16);

const _: () = assert!(MAX_EXTENSIONS + Leeway::VARIANTS.len() <= u16::BITS as usize);

impl Parts {
    pub(crate) const NONE: Self = Self(0);

    #[inline]
    pub(crate) const fn header(index: usize) -> Self {
        Self(1_u16.wrapping_shl(index as u32))
    }

    #[inline]
    pub(crate) const fn leeway(leeway: Leeway) -> Self {
        Self::header(MAX_EXTENSIONS + leeway as usize)
    }

    /// The place of its first header.
    #[inline]
    pub(crate) const fn index(self) -> usize {
        self.0.trailing_zeros() as usize
    }

    #[inline]
    pub(crate) const fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    #[inline]
    pub(crate) const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    #[inline]
    pub(crate) const fn is(self, other: Self) -> bool {
        self.0 == other.0
    }

    #[inline]
    pub(crate) const fn is_empty(self) -> bool {
        self.is(Self::NONE)
    }

    #[inline]
    pub(crate) const fn has_any(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}
