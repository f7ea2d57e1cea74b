//! Moves an envelope's headers between their structs and the wire.
//!
//! The Ethernet header and its tags are handled apart from the headers that follow them. The code
//! for each framing then has constant offsets, and is needed only once for any number of tags.

use super::const_offsets::Offsets;
use super::envelope::{Envelope, Vlans};
use super::offsets::{HeaderOffsets, MAX_TAGS, link_size};
use super::refusal::{Attempt, Refusal};
use super::rules::{Derive, Rules};
use super::slices::{from, from_mut};
use crate::header::{Eth, EtherType, Framing, Ipv4, Lrh, Opcode, Slot};
use crate::table::{Table, rarely};
use crate::{Error, ErrorKind, Result};

/// Runs the steps for the framing of `$envelope`, with `$offsets` counted from the LRH, the GRH or
/// the IP header. A step that starts with `each` is run for each header from there on.
macro_rules! for_the_framing {
    ($envelope:expr, |$offsets:ident| { $($steps:tt)* }) => {
        for_the_framing!(@arms $envelope, $offsets, [$($steps)*],
            IbLocal [lrh: Lrh],
            IbGlobal [lrh: Lrh, grh: Grh],
            RoceV1 [grh: Grh],
            RoceV2Ipv4 [ipv4: Ipv4, udp: Udp],
            RoceV2Ipv6 [ipv6: Ipv6, udp: Udp]
        )
    };
    (@arms $envelope:expr, $offsets:ident, $steps:tt, $($Framing:ident [$($header:ident: $Slot:ident),*]),*) => {
        match $envelope {$(
            Envelope::$Framing { $($header,)* .. } => {
                let $offsets = const { HeaderOffsets::framed(Framing::$Framing, 0) };
                for_the_framing!(@steps [$($header: $Slot),*] $steps)
            }
        )*}
    };
    (@steps [$($header:ident: $Slot:ident),*] [each |$slot:ident, $name:ident| $body:block $($rest:tt)*]) => {{
        $({
            let ($slot, $name) = (Slot::$Slot, $header);
            $body
        })*
        for_the_framing!(@steps [$($header: $Slot),*] [$($rest)*])
    }};
    (@steps $headers:tt [$step:stmt; $($rest:tt)*]) => {{
        $step
        for_the_framing!(@steps $headers [$($rest)*])
    }};
    (@steps $headers:tt [$($last:expr)?]) => { ($($last)?) };
}

impl Envelope {
    /// Fills in the derived fields, and requires that the others fit.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn derive(&mut self, derive: impl Derive) -> Result<(), Refusal> {
        for_the_framing!(&mut *self, |offsets| {
            if !derive.fits(offsets) {
                return Err(Refusal::too_long());
            };
            each |slot, header| {
                derive.apply(header, slot, offsets);
                Refusal::check(header, slot)?;
            }
        });
        self.check_tags()?;
        self.derive_link(derive);
        Ok(())
    }

    /// Fills in the types of the Ethernet header and the tags.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn derive_link(&mut self, derive: impl Derive) {
        let framing = self.framing();
        if let Some((eth, vlans)) = self.link_mut() {
            (eth.ethertype, *vlans) = vlans.derived(eth, framing, derive);
        }
    }

    /// Writes the headers to the start of `buf`, which must have room for `more` bytes after them,
    /// and returns their size. Nothing is written if it fails.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn pack<D: Derive>(
        &self,
        derive: D,
        more: usize,
        buf: &mut [u8],
    ) -> Result<usize, Refusal> {
        self.check_tags()?;
        let room = buf.len();
        let size = for_the_framing!(self, |offsets| {
            if !derive.fits(offsets) {
                return Err(Refusal::too_long());
            };
            each |slot, header| {
                Refusal::check(&derive.of(header, slot, offsets), slot)?;
                if D::LACKS_PAYLOAD && let Err(error) = header.require_no_payload_sum() {
                    return Err(Refusal::in_field(slot, error));
                }
            }
            let network = if offsets.has_lrh() { 0 } else { link_size(self.tags()) };
            let size = network.wrapping_add(offsets.bth());
            if room < size.saturating_add(more) {
                return Err(Refusal::short(room));
            };
            let Some(target) = buf.get_mut(network..size) else {
                return Err(Refusal::short(room));
            };
            each |slot, header| {
                store(&derive.of(header, slot, offsets), slot, offsets, target);
            }
            size
        });
        if let Some((eth, vlans)) = self.link()
            && let Some(target) = buf.first_chunk_mut::<{ link_size(MAX_TAGS) }>()
        {
            let (ethertype, vlans) = vlans.derived(eth, self.framing(), derive);
            let offsets = const { HeaderOffsets::framed(Framing::RoceV1, link_size(MAX_TAGS)) };
            match &vlans {
                Vlans::None => {}
                Vlans::One(tag) => store(tag, Slot::Vlan, offsets, target),
                Vlans::Two(outer, inner) => {
                    store(outer, Slot::Vlan, offsets, target);
                    store(inner, Slot::Vlan2, offsets, target);
                }
            }
            Eth { ethertype, ..*eth }.store(target);
        }
        Ok(size)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn check_tags(&self) -> Result<(), Refusal> {
        let Some((_, vlans)) = self.link() else { return Ok(()) };
        if let Vlans::One(outer) | Vlans::Two(outer, _) = vlans {
            Refusal::check(outer, Slot::Vlan)?;
        }
        if let Vlans::Two(_, inner) = vlans {
            Refusal::check(inner, Slot::Vlan2)?;
        }
        Ok(())
    }

    /// What [`Refusal::explain`] needs. See [`Attempt`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn attempt(
        &self,
        transport_len: usize,
        payload_len: usize,
        written: usize,
    ) -> Attempt {
        Attempt { framing: self.framing(), tags: self.tags(), transport_len, payload_len, written }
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
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn load<O: Offsets>(framing: Framing, offsets: O, bytes: &[u8]) -> Self {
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
        // Where the framing is a constant, the other variants must not be compiled at all. The
        // compiler would cut this one's fields wherever theirs end.
        macro_rules! is {
            ($Framing:ident) => {
                const { matches!(O::FRAMING, None | Some(Framing::$Framing)) }
                &&(const { O::FRAMING.is_some() } || framing == Framing::$Framing)
            };
        }
        if is!(IbGlobal) {
            Self::IbGlobal { lrh: at!(Lrh), grh: at!(Grh) }
        } else if is!(RoceV1) {
            Self::RoceV1 { eth: at!(Eth), vlans, grh: at!(Grh) }
        } else if is!(RoceV2Ipv4) {
            Self::RoceV2Ipv4 { eth: at!(Eth), vlans, ipv4: at!(Ipv4), udp: at!(Udp) }
        } else if is!(RoceV2Ipv6) {
            Self::RoceV2Ipv6 { eth: at!(Eth), vlans, ipv6: at!(Ipv6), udp: at!(Udp) }
        } else {
            Self::IbLocal { lrh: at!(Lrh) }
        }
    }
}

impl Vlans {
    /// The type in `eth` and these tags, both derived.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn derived(&self, eth: &Eth, framing: Framing, derive: impl Derive) -> (EtherType, Self) {
        macro_rules! of {
            ($header:ident, $Slot:ident, $tags:literal) => {
                derive.of($header, Slot::$Slot, HeaderOffsets::framed(framing, link_size($tags)))
            };
        }
        match self {
            Self::None => (of!(eth, Eth, 0).ethertype, Self::None),
            Self::One(tag) => (of!(eth, Eth, 1).ethertype, Self::One(of!(tag, Vlan, 1))),
            Self::Two(outer, inner) => {
                rarely();
                (of!(eth, Eth, 2).ethertype, Self::Two(of!(outer, Vlan, 2), of!(inner, Vlan2, 2)))
            }
        }
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn store(header: &impl Table, slot: Slot, offsets: HeaderOffsets, buf: &mut [u8]) {
    header.store(from_mut(buf, offsets.of(slot).unwrap_or(0)));
}

/// The error for work that needs the envelope of a packet which starts at its BTH.
pub(super) const fn no_envelope() -> Error {
    Error::new(ErrorKind::NoEnvelope, &"packet")
}
