//! The one place that knows what each length field counts.
//!
//! Every length runs to the same *end*: the byte after the ICRC.

use super::map::{Cargo, Map};
use super::{from, from_mut};
use crate::header::{Framing, Grh, Ipv4, Ipv6, Lrh, PacketHeader, Slot, Udp};
use crate::table::{Accessor, Field};
use crate::{ErrorKind, Result};

/// Everything from the BTH through the ICRC comes in words of this size.
pub(crate) const WORD: usize = 4;

/// The bytes that fill a payload out to whole words.
#[inline(always)]
pub(super) const fn pad_len(payload_len: usize) -> usize {
    payload_len.wrapping_neg() % WORD
}

/// A header with a length field.
pub(super) trait Counted: PacketHeader {
    const LENGTH: Accessor<Self, u16>;
    /// Bytes at the header's start that the field does not count.
    const SKIPPED: usize = 0;
    const UNIT: usize = 1;

    /// The end that the field claims, for a header at `at`.
    #[inline(always)]
    fn claimed_end(bytes: &[u8], at: usize) -> Option<usize> {
        let length = Self::LENGTH.get(from(bytes, at)).ok()?;
        Some(at.wrapping_add(Self::SKIPPED + usize::from(length) * Self::UNIT))
    }

    /// The field's value for a packet that ends at `end`.
    #[inline(always)]
    fn length_for(at: usize, end: usize) -> usize {
        end.saturating_sub(at).saturating_sub(Self::SKIPPED).div_ceil(Self::UNIT)
    }
}

impl Counted for Lrh {
    const LENGTH: Accessor<Self, u16> = Self::pkt_len;
    const UNIT: usize = WORD;
}

impl Counted for Grh {
    const LENGTH: Accessor<Self, u16> = Self::pay_len;
    const SKIPPED: usize = Self::SIZE;
}

impl Counted for Ipv4 {
    const LENGTH: Accessor<Self, u16> = Self::total_length;
}

impl Counted for Ipv6 {
    const LENGTH: Accessor<Self, u16> = Self::payload_length;
    const SKIPPED: usize = Self::SIZE;
}

impl Counted for Udp {
    const LENGTH: Accessor<Self, u16> = Self::length;
}

/// Whether a field is one of the lengths.
pub(crate) fn is_length(slot: Slot, field: &Field<'_>) -> bool {
    let length = match slot {
        Slot::Lrh => Lrh::LENGTH.field(),
        Slot::Grh => Grh::LENGTH.field(),
        Slot::Ipv4 => Ipv4::LENGTH.field(),
        Slot::Ipv6 => Ipv6::LENGTH.field(),
        Slot::Udp => Udp::LENGTH.field(),
        _ => return false,
    };
    length.offset() == field.offset()
}

/// Something done with each of a packet's length fields.
pub(super) trait Visit {
    /// The first length field, which says where the packet ends.
    fn outer<H: Counted>(&mut self, at: usize);

    /// A second length field, which has to agree.
    #[inline(always)]
    fn inner<H: Counted>(&mut self, at: usize) {
        self.outer::<H>(at);
    }
}

impl Map {
    #[inline(always)]
    pub(super) fn visit_lengths(&self, visitor: &mut impl Visit) {
        match self.cargo {
            Cargo::Transport(Framing::IbLocal) | Cargo::RawRwh | Cargo::RawIpv6 => {
                visitor.outer::<Lrh>(0);
            }
            Cargo::Transport(Framing::IbGlobal) => {
                visitor.outer::<Lrh>(0);
                visitor.inner::<Grh>(Lrh::SIZE);
            }
            Cargo::Transport(Framing::RoceV1) => visitor.outer::<Grh>(self.network()),
            Cargo::Transport(Framing::RoceV2Ipv4) => {
                visitor.outer::<Ipv4>(self.network());
                visitor.inner::<Udp>(self.udp());
            }
            Cargo::Transport(Framing::RoceV2Ipv6) => {
                visitor.outer::<Ipv6>(self.network());
                visitor.inner::<Udp>(self.udp());
            }
        }
    }

    /// The end that the first length field claims, unless its header is cut.
    #[inline(always)]
    pub(super) fn claimed_end(&self, bytes: &[u8]) -> Option<usize> {
        struct Read<'a>(&'a [u8], Option<usize>);
        impl Visit for Read<'_> {
            #[inline(always)]
            fn outer<H: Counted>(&mut self, at: usize) {
                self.1 = H::claimed_end(self.0, at);
            }
            #[inline(always)]
            fn inner<H: Counted>(&mut self, _: usize) {}
        }
        let mut read = Read(bytes, None);
        self.visit_lengths(&mut read);
        read.1
    }

    /// Requires that `end` can be expressed, by every length field but those in `pinned`.
    #[inline(always)]
    pub(super) fn check_lengths(&self, end: usize, pinned: SlotSet) -> Result<()> {
        struct Check(usize, SlotSet, Result<()>);
        impl Visit for Check {
            #[inline(always)]
            fn outer<H: Counted>(&mut self, at: usize) {
                let (length, max) = (H::length_for(at, self.0) as u64, H::LENGTH.max());
                if length > max && !self.1.contains(H::SLOT) && self.2.is_ok() {
                    self.2 = Err(H::LENGTH.error(ErrorKind::TooWide, length, max).at(at));
                }
            }
        }
        let mut check = Check(end, pinned, Ok(()));
        self.visit_lengths(&mut check);
        check.2
    }

    /// Writes the lengths that [`Self::check_lengths`] has passed.
    #[inline(always)]
    pub(super) fn write_lengths(&self, buf: &mut [u8], end: usize, pinned: SlotSet) {
        struct Write<'a>(&'a mut [u8], usize, SlotSet);
        impl Visit for Write<'_> {
            #[inline(always)]
            fn outer<H: Counted>(&mut self, at: usize) {
                if !self.2.contains(H::SLOT) {
                    H::LENGTH.store(from_mut(self.0, at), H::length_for(at, self.1) as u16);
                }
            }
        }
        self.visit_lengths(&mut Write(buf, end, pinned));
    }
}

/// A set of headers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct SlotSet(u32);

impl SlotSet {
    #[inline(always)]
    pub(super) const fn contains(self, slot: Slot) -> bool {
        self.0 >> slot as u32 & 1 != 0
    }

    #[inline(always)]
    pub(super) const fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline(always)]
    pub(super) const fn set(&mut self, slot: Slot, member: bool) {
        self.0 = self.0 & !(1 << slot as u32) | (member as u32) << slot as u32;
    }
}
