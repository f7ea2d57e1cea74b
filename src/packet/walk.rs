//! Moves an envelope's headers between their structs and the wire.

use super::const_offsets::Offsets;
use super::envelope::{Envelope, Vlans, for_each_header};
use super::offsets::HeaderOffsets;
use super::rules::Derive;
use super::slices::{from, from_mut};
use crate::header::{Framing, Ipv4, Lrh, Opcode, Slot};
use crate::table::Table;
use crate::{Error, ErrorKind, Result};

impl Envelope {
    /// A copy with its fields derived. It is built afresh, because the compiler cannot keep an enum
    /// in registers while it is edited.
    #[inline(always)]
    pub(super) fn derived(&self, derive: impl Derive) -> Self {
        macro_rules! derived {
            ($Variant:ident { $($header:ident: $Slot:ident),* $(; $vlans:ident)? }) => {{
                let offsets = &self.offsets();
                $(let mut $header = *$header; derive.apply(&mut $header, Slot::$Slot, offsets);)*
                $(let $vlans = $vlans.derived(offsets, derive);)?
                Self::$Variant { $($header,)* $($vlans)? }
            }};
        }
        match self {
            Self::IbLocal { lrh } => derived!(IbLocal { lrh: Lrh }),
            Self::IbGlobal { lrh, grh } => derived!(IbGlobal { lrh: Lrh, grh: Grh }),
            Self::RoceV1 { eth, vlans, grh } => derived!(RoceV1 { eth: Eth, grh: Grh; vlans }),
            Self::RoceV2Ipv4 { eth, vlans, ipv4, udp } => {
                derived!(RoceV2Ipv4 { eth: Eth, ipv4: Ipv4, udp: Udp; vlans })
            }
            Self::RoceV2Ipv6 { eth, vlans, ipv6, udp } => {
                derived!(RoceV2Ipv6 { eth: Eth, ipv6: Ipv6, udp: Udp; vlans })
            }
        }
    }

    /// Requires that every value fits its field, apart from those that will be derived.
    #[inline(always)]
    pub(super) fn check<O: Offsets>(
        &self,
        offsets: O,
        derive: impl Derive,
    ) -> Result<(), O::Error> {
        for_each_header!(self, |slot, header| offsets.has(slot) => {
            let (mut header, at) = (*header, offsets.of(slot).unwrap_or(0));
            derive.apply(&mut header, slot, offsets);
            header.check().map_err(|error| error.in_header(slot.name()).at(at))?;
        });
        Ok(())
    }

    /// Writes the headers that [`Self::check`] has passed, to a buffer that is long enough.
    #[inline(always)]
    pub(super) fn store(&self, offsets: impl Offsets, derive: impl Derive, buf: &mut [u8]) {
        for_each_header!(self, |slot, header| offsets.has(slot) => {
            let (mut header, at) = (*header, offsets.of(slot).unwrap_or(0));
            derive.apply(&mut header, slot, offsets);
            header.store(from_mut(buf, at));
        });
    }

    /// Requires that an envelope can hold the headers at `offsets`, and gives their framing.
    #[inline]
    pub(super) fn check_headers(offsets: HeaderOffsets, bytes: &[u8]) -> Result<Framing> {
        let framing = match offsets.framing() {
            Some(framing) => framing,
            None if offsets.has_bth() => return Err(no_envelope()),
            None => return Err(Lrh::lnh.invalid(ErrorKind::Unsupported, Lrh::lnh.load(bytes))),
        };
        if bytes.len() < offsets.bth() {
            return Err(offsets.first_missing(Opcode::default(), bytes.len()));
        }
        if let Some(at) = offsets.of(Slot::Ipv4) {
            let ihl = Ipv4::ihl.load(from(bytes, at));
            Ipv4::ihl.require(ihl, Ipv4::MIN_IHL).map_err(|error| error.at(at))?;
        }
        if offsets.has_ipv6_extensions() {
            let (at, field) = (offsets.network(), crate::header::Ipv6::next_header);
            return Err(field.invalid(ErrorKind::Unsupported, field.load(from(bytes, at))).at(at));
        }
        Ok(framing)
    }

    /// Reads the headers that [`Self::check_headers`] has passed.
    #[inline]
    pub(super) fn load(framing: Framing, offsets: impl Offsets, bytes: &[u8]) -> Self {
        // This avoids `Table::load`, which returns a small header shifted into one register.
        macro_rules! at {
            ($Slot:ident) => {
                if let Some(at) = offsets.of(Slot::$Slot)
                    && let Ok(header) = Table::unpack(from(bytes, at))
                {
                    header
                } else {
                    Table::ZERO
                }
            };
        }
        let vlans = match offsets.tags() {
            0 => Vlans::None,
            1 => Vlans::One(at!(Vlan)),
            _ => Vlans::Two(at!(Vlan), at!(Vlan2)),
        };
        match framing {
            Framing::IbLocal => Self::IbLocal { lrh: at!(Lrh) },
            Framing::IbGlobal => Self::IbGlobal { lrh: at!(Lrh), grh: at!(Grh) },
            Framing::RoceV1 => Self::RoceV1 { eth: at!(Eth), vlans, grh: at!(Grh) },
            Framing::RoceV2Ipv4 => {
                Self::RoceV2Ipv4 { eth: at!(Eth), vlans, ipv4: at!(Ipv4), udp: at!(Udp) }
            }
            Framing::RoceV2Ipv6 => {
                Self::RoceV2Ipv6 { eth: at!(Eth), vlans, ipv6: at!(Ipv6), udp: at!(Udp) }
            }
        }
    }
}

impl Vlans {
    #[inline]
    fn derived(mut self, offsets: impl Offsets, derive: impl Derive) -> Self {
        if let Self::One(outer) | Self::Two(outer, _) = &mut self {
            derive.apply(outer, Slot::Vlan, offsets);
        }
        if let Self::Two(_, inner) = &mut self {
            derive.apply(inner, Slot::Vlan2, offsets);
        }
        self
    }
}

/// The error for work that needs the envelope of a packet which starts at its BTH.
pub(super) const fn no_envelope() -> Error {
    Error::new(ErrorKind::NoEnvelope, &"packet")
}
