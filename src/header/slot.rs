//! The places that a header can have in a packet.

use super::*;
use crate::table::{Layout, Table};

/// A header that a [`Packet`](crate::packet::Packet) can hold. [`Vlan`] stands for the outer tag.
///
/// Only this crate's headers implement this trait.
pub trait PacketHeader: Table {
    #[doc(hidden)]
    const SLOT: Slot;
}

macro_rules! slots {
    ($($Slot:ident $(: $Twin:ident)?),*) => {
        /// The headers in the order in which they follow one another on the wire.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Slot {
            $($Slot),*
        }

        impl Slot {
            pub(crate) const ALL: &'static [Self] = &[$(Self::$Slot),*];

            #[inline(always)]
            pub(crate) const fn layout(self) -> &'static Layout<'static> {
                match self {
                    $(Self::$Slot => slots!(@layout $Slot $($Twin)?)),*
                }
            }
        }

        $(slots!(@header $Slot $($Twin)?);)*
    };
    (@layout $Slot:ident) => { $Slot::LAYOUT };
    (@layout $Slot:ident $Twin:ident) => { $Twin::LAYOUT };
    (@header $Slot:ident $Twin:ident) => {};
    (@header $Slot:ident) => {
        impl PacketHeader for $Slot {
            const SLOT: Slot = Slot::$Slot;
        }
    };
}

slots! {
    Lrh, Rwh, Eth, Vlan, Vlan2: Vlan, Grh, Ipv4, Ipv6, Udp, Bth,
    Rdeth, Deth, XrcEth, Feth, Reth, AtomicEth, Aeth, AtomicAckEth, ImmDt, Ieth
}

impl Slot {
    /// The slots that opcodes fill.
    pub(crate) const EXTENSIONS: &'static [Self] = Self::ALL.split_at(Self::Rdeth as usize).1;

    /// The size of the largest header.
    pub(crate) const MAX_SIZE: usize = {
        let (mut largest, mut slots) = (0, Self::ALL);
        while let [slot, rest @ ..] = slots {
            largest = if slot.size() > largest { slot.size() } else { largest };
            slots = rest;
        }
        largest
    };

    #[inline(always)]
    pub(crate) const fn size(self) -> usize {
        self.layout().size()
    }

    #[inline(always)]
    pub(crate) const fn name(self) -> &'static &'static str {
        match self {
            Self::Vlan2 => &"vlan2",
            _ => self.layout().name_ref(),
        }
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|slot| *slot.name() == name)
    }

    /// The slot's place among [`Self::EXTENSIONS`].
    #[inline(always)]
    pub(crate) const fn extension_index(self) -> Option<usize> {
        (self as usize).checked_sub(Self::Rdeth as usize)
    }
}

/// A set of headers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct SlotSet(u32);

const _: () = assert!(Slot::ALL.len() <= u32::BITS as usize, "each slot needs a bit");

impl SlotSet {
    pub(crate) const EMPTY: Self = Self(0);

    #[inline]
    pub(crate) const fn contains(self, slot: Slot) -> bool {
        self.0 >> slot as u32 & 1 != 0
    }

    #[inline]
    pub(crate) const fn set(&mut self, slot: Slot, is_member: bool) {
        self.0 = self.0 & !(1 << slot as u32) | (is_member as u32) << slot as u32;
    }
}
