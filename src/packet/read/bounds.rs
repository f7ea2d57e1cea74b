//! Where everything is in one packet, once its dialect has had its say.

use super::place::Place;
use crate::header::dialect::{DialectRef, Leeway};
use crate::header::{Bth, Choice, Opcode, OpcodeInfo, PacketHeader, Parts, Slot, Udp};
use crate::packet::link::Link;
use crate::packet::offsets::HeaderOffsets;
use crate::packet::rules::claimed_end;
use crate::packet::slices::from;
use crate::{Error, ErrorKind, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::packet) struct PacketBounds<'d> {
    pub(in crate::packet) offsets: HeaderOffsets,
    pub(in crate::packet) opcode: Opcode,
    /// The byte after the ICRC, or 0 if the length field is cut off or leaves no room for the BTH
    /// and the ICRC. It may lie past the bytes. For a trimmed packet it is the end of what is left.
    end: u32,
    pub(in crate::packet) choice: Choice,
    pub(in crate::packet) is_trimmed: bool,
    pub(in crate::packet) dialect: DialectRef<'d>,
}

impl<'d> PacketBounds<'d> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::packet) fn standard(link: Link, bytes: &[u8]) -> Result<Self> {
        Ok(Self::plain(Place::of(link, bytes, Udp::ROCE_V2_PORT)?, DialectRef::STANDARD))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::packet) fn of(dialect: DialectRef<'d>, link: Link, bytes: &[u8]) -> Result<Self> {
        Ok(Self::at(Place::of(link, bytes, dialect.udp_port())?, dialect, bytes))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::packet) fn at(place: Place, dialect: DialectRef<'d>, bytes: &[u8]) -> Self {
        let mut bounds = Self::plain(place, dialect);
        if !bounds.info().has_choice() {
            return bounds;
        }
        bounds.choice = choose(dialect, place, bytes);
        if bounds.has(Leeway::Trimming)
            && place.offsets.has(Slot::Udp)
            && let udp = place.offsets.udp()
            && udp + usize::from(Udp::length.load(from(bytes, udp))) != place.end as usize
            && let Some(end) = trimmed_end(place.offsets, bytes)
        {
            bounds.end = end;
            bounds.is_trimmed = true;
        }
        bounds
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    const fn plain(place: Place, dialect: DialectRef<'d>) -> Self {
        let Place { offsets, opcode, end } = place;
        Self { offsets, opcode, end, choice: Choice::ALL, is_trimmed: false, dialect }
    }

    #[inline]
    pub(in crate::packet) fn has(&self, leeway: Leeway) -> bool {
        self.info().may_have(leeway) && !self.choice.lacking.has_any(Parts::leeway(leeway))
    }

    #[inline]
    pub(in crate::packet) fn end(&self) -> Option<usize> {
        (self.end != 0).then_some(self.end as usize)
    }

    /// Where the ICRC starts.
    #[inline]
    pub(in crate::packet) fn body_end(&self) -> Option<usize> {
        Some(self.end()?.wrapping_sub(if self.is_trimmed { 0 } else { self.offsets.icrc_size() }))
    }

    /// Where the packet's last header ends.
    #[inline]
    pub(in crate::packet) fn headers_end(&self) -> usize {
        self.offsets.headers_end(self.info()).wrapping_sub(self.choice.absent_len.into())
    }

    #[inline]
    pub(in crate::packet) fn info(&self) -> &'d OpcodeInfo {
        self.dialect.info(self.opcode)
    }

    /// Where a standard header starts, if the packet has it.
    #[inline]
    pub(in crate::packet) fn locate(&self, slot: Slot) -> Option<usize> {
        match slot.extension_index() {
            Some(_) => self.after_bth(self.info().offset(slot)?),
            None => self.offsets.of(slot),
        }
    }

    /// Where the header starts that the opcode lists at this offset, if the packet has it.
    #[inline]
    pub(in crate::packet) fn after_bth(&self, offset: usize) -> Option<usize> {
        let bth = self.offsets.of(Slot::Bth)?;
        Some(bth.wrapping_add(self.dialect.moved(self.opcode, self.choice, offset)?))
    }

    /// Where any header starts, if the packet has it.
    #[inline]
    pub(in crate::packet) fn require<H: PacketHeader>(&self) -> Result<usize> {
        let at = match H::SLOT {
            Slot::Own => {
                self.dialect.find(self.opcode, H::LAYOUT).and_then(|it| self.after_bth(it.offset))
            }
            slot => self.locate(slot),
        };
        at.ok_or(Error::new(ErrorKind::NoSuchHeader, H::LAYOUT.name_ref()))
    }
}

#[inline(never)]
fn choose(dialect: DialectRef<'_>, place: Place, bytes: &[u8]) -> Choice {
    if !place.offsets.has_bth() {
        return Choice::ALL;
    }
    dialect.choose(place.opcode, from(bytes, place.offsets.bth()))
}

/// The end of the IP datagram, if that holds the BTH and the UDP length claims more.
#[cold]
#[inline(never)]
fn trimmed_end(offsets: HeaderOffsets, bytes: &[u8]) -> Option<u32> {
    let end = claimed_end(&offsets, bytes)?;
    let claimed = offsets.udp() + usize::from(Udp::length.get(from(bytes, offsets.udp())).ok()?);
    if (offsets.bth() + Bth::SIZE..claimed).contains(&end) { end.try_into().ok() } else { None }
}
