//! The places that a header can have in a packet.

use super::*;
use crate::table::{Layout, Order, Table, same};

/// The most bytes of extension headers that one opcode can have, and the most tables that they can be in.
pub(super) const MAX_EXTENSION_BYTES: usize = 128;
pub(super) const MAX_EXTENSIONS: usize = 12;

/// A header that a [`Packet`](crate::packet::Packet) can hold. [`Vlan`] stands for the outer tag.
///
/// For a table of your own that a [`Dialect`](crate::packet::Dialect) puts after the BTH, write
/// `impl PacketHeader for YourTable {}`. The same goes for one that is called `bth` and names reserved
/// bits of the BTH.
pub trait PacketHeader: Table {
    #[doc(hidden)]
    const SLOT: Slot =
        if same(Self::LAYOUT.name(), Bth::LAYOUT.name()) { Slot::Bth } else { Slot::Own };
}

impl PacketHeader for Dc {}

macro_rules! slots {
    ($($Slot:ident $(: $Twin:ident)?),*) => {
        /// The headers in the order in which they follow one another on the wire.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Slot {
            $($Slot,)*
            /// Any table that a dialect adds. The slot does not say which.
            Own,
        }

        impl Slot {
            pub(crate) const ALL: &'static [Self] = &[$(Self::$Slot),*];

            #[cfg_attr(not(debug_assertions), inline(always))]
            pub(crate) const fn layout(self) -> &'static Layout<'static> {
                match self {
                    $(Self::$Slot => slots!(@layout $Slot $($Twin)?),)*
                    Self::Own => const { &Layout::compiled("extension", 0, Order::Network, &[]) },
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

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) const fn size(self) -> usize {
        self.layout().size()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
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
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) const fn extension_index(self) -> Option<usize> {
        (self as usize).checked_sub(Self::Rdeth as usize)
    }
}

/// A set of headers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct SlotSet(u32);

const _: () = assert!(
    Slot::ALL.len() + MAX_EXTENSIONS <= u32::BITS as usize,
    "each slot needs a bit, and so does each table of a dialect"
);

impl SlotSet {
    pub(crate) const EMPTY: Self = Self(0);

    /// The set of one header. A dialect's own tables are told apart by their `index` among the
    /// extension headers.
    #[inline]
    pub(crate) const fn of(slot: Slot, index: usize) -> Self {
        let index = if matches!(slot, Slot::Own) { index as u32 } else { 0 };
        Self(1_u32.wrapping_shl((slot as u32).wrapping_add(index)))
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
    pub(crate) const fn has_any(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    #[inline]
    pub(crate) const fn contains(self, slot: Slot) -> bool {
        self.0 >> slot as u32 & 1 != 0
    }

    #[inline]
    pub(crate) const fn set(&mut self, slot: Slot, is_member: bool) {
        self.0 = self.0 & !(1 << slot as u32) | (is_member as u32) << slot as u32;
    }
}
