//! What the headers of a right packet hold. Building, verifying and classifying all read this.
//!
//! Every length runs to the same *end*: the byte after the ICRC.

use super::const_offsets::Offsets;
use super::offsets::{HeaderOffsets, WORD};
use super::problem::{Problem, ProblemKind};
use super::slices::from;
use crate::checksum;
use crate::header::{
    Bth, Eth, EtherType, Framing, Grh, IpProtocol, Ipv4, Ipv6, Lnh, Lrh, PacketHeader, Slot,
    SlotSet, Udp, Vlan,
};
use crate::table::{Accessor, Field, FieldType, Table};
use crate::{ErrorKind, Result};

/// The fields of one header that follow from the rest of the packet.
pub(super) trait Rules: PacketHeader {
    const LENGTH: Option<Length<Self>>;
    /// How many fields can have only one value.
    const FIXED: usize;

    /// Fills in the fields that can have only one value, and the one that says what comes next.
    fn chain(&mut self, slot: Slot, offsets: HeaderOffsets);

    /// Fills in the length for a header at `at`, once [`Length::check`] has passed it.
    fn count(&mut self, at: usize, end: usize);

    /// Fills in the checksum of the header itself.
    fn sum(&mut self);

    /// Requires that the header asks for no checksum that covers the payload.
    fn require_no_payload_sum(&self) -> Result<()>;

    /// Requires the fields that can have only one value, in the packed header.
    fn require_fixed(bytes: &[u8]) -> Result<()>;

    /// Reports each of those fields that is wrong.
    fn check_fixed(bytes: &[u8], report: impl FnMut(Problem));
}

macro_rules! rules {
    ($($Header:ident {
        $(fixed { $($field:ident => $problem:ident;)* })?
        $(next { $next:ident })?
        $(length { $length:ident, from: $start:expr, unit: $unit:expr })?
        $(checksum { $checksum:ident = $sum:path })?
        $(payload_sum { $payload_sum:ident })?
    })*) => {$(
        #[allow(unused_variables, unused_mut, reason = "few headers have every sort of rule")]
        impl Rules for $Header {
            const LENGTH: Option<Length<Self>> =
                [$(Some(Length { field: Self::$length, start: $start, unit: $unit }),)? None][0];
            const FIXED: usize = <[&str]>::len(&[$($(stringify!($field)),*)?]);

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn chain(&mut self, slot: Slot, offsets: HeaderOffsets) {
                $($(self.$field = Self::DEFAULT.$field;)*)?
                $(self.$next = self.$next.after(slot, offsets);)?
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn count(&mut self, at: usize, end: usize) {
                $(self.$length = Self::LENGTH.map_or(0, |length| length.value(at, end) as u16);)?
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn sum(&mut self) {
                $(self.$checksum = $sum(self);)?
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn require_no_payload_sum(&self) -> Result<()> {
                $(if self.$payload_sum != 0 {
                    return Err(Self::$payload_sum.invalid(ErrorKind::NeedsPayload, self.$payload_sum));
                })?
                Ok(())
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn require_fixed(bytes: &[u8]) -> Result<()> {
                $($(Self::$field.require(Self::$field.load(bytes), Self::DEFAULT.$field)?;)*)?
                Ok(())
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn check_fixed(bytes: &[u8], mut report: impl FnMut(Problem)) {
                $($(
                    let (field, [found, expected]) = (Self::$field, [Self::$field.load(bytes), Self::DEFAULT.$field]);
                    if found != expected {
                        let expected = expected.to_bits();
                        report(Problem::in_field(ProblemKind::$problem, field, found, expected));
                    }
                )*)?
            }
        }
    )*};
}

// A fixed field can have only its default, and is followed by the problem to report if it differs. A length counts
// units from a byte of its own header.
rules! {
    Lrh {
        fixed { lver => Version; }
        next { lnh }
        length { pkt_len, from: 0, unit: WORD }
    }
    Eth {
        next { ethertype }
    }
    Vlan {
        next { ethertype }
    }
    Grh {
        fixed {
            ip_version => Version;
            next_header => NextHeader;
        }
        length { pay_len, from: Grh::SIZE, unit: 1 }
    }
    Ipv4 {
        fixed {
            version => Version;
            // More means options, which parsing steps over and no struct can hold.
            ihl => LengthTooShort;
            protocol => NextHeader;
        }
        length { total_length, from: 0, unit: 1 }
        checksum { checksum = checksum::of_ipv4 }
    }
    Ipv6 {
        fixed {
            version => Version;
            next_header => NextHeader;
        }
        length { payload_length, from: Ipv6::SIZE, unit: 1 }
    }
    Udp {
        fixed { dst_port => NextHeader; }
        length { length, from: 0, unit: 1 }
        payload_sum { checksum }
    }
    Bth {
        fixed { tver => Version; }
    }
}

pub(super) const ROCE_V2_PROTOCOL: IpProtocol = Ipv4::DEFAULT.protocol;

/// Runs `$body` for each header before the BTH that has fixed fields or a length, with `$Header`
/// its type. Given offsets, it runs for those that the packet has, with `$at` where each starts.
macro_rules! for_each_ruled_header {
    (|$Header:ident| $body:expr) => {
        for_each_ruled_header!(@each $Header, $body, Lrh, Grh, Ipv4, Ipv6, Udp)
    };
    (@each $Header:ident, $body:expr, $($Each:ident),*) => {{$({
        type $Header = $crate::header::$Each;
        $body
    })*}};
    ($offsets:expr, |$Header:ident, $at:ident| $body:expr) => {
        for_each_ruled_header!(|$Header| {
            let slot = <$Header as $crate::header::PacketHeader>::SLOT;
            // The IPv6 header of a raw packet is not an RDMA header, so it is not checked.
            if let Some($at) = $offsets.of(slot)
                && ($offsets.has_bth() || slot == $crate::header::Slot::Lrh)
            {
                $body
            }
        })
    };
}
pub(super) use for_each_ruled_header;

/// A field that says which header comes next.
pub(super) trait Next: Copy {
    /// The framing that this value announces.
    fn announced(self) -> Option<Framing>;

    /// The value that announces a framing.
    fn announcing(framing: Option<Framing>) -> Option<Self>;

    /// The value that announces a tag after the header in `slot`, if a tag follows it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn before_tag(self, _: Slot, _: HeaderOffsets) -> Option<Self> {
        None
    }

    /// The right value for the header in `slot`, which now holds `self`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn after(self, slot: Slot, offsets: HeaderOffsets) -> Self {
        self.before_tag(slot, offsets).or(Self::announcing(offsets.framing())).unwrap_or(self)
    }
}

macro_rules! announcements {
    ($($VALUE:ident => $Framing:ident),*) => {
        #[cfg_attr(not(debug_assertions), inline(always))]
        fn announced(self) -> Option<Framing> {
            match self {
                $(Self::$VALUE => Some(Framing::$Framing),)*
                _ => None,
            }
        }

        #[cfg_attr(not(debug_assertions), inline(always))]
        fn announcing(framing: Option<Framing>) -> Option<Self> {
            // A look-up, unlike a `match`, leaves no branch behind if its result is not used.
            let values = &const {
                let mut values = [Self(0); Framing::ALL.len()];
                $(values[Framing::$Framing as usize] = Self::$VALUE;)*
                values
            };
            match framing {
                Some(framing @ ($(Framing::$Framing)|*)) => Some(values[framing as usize]),
                _ => None,
            }
        }
    };
}

impl Next for Lnh {
    announcements!(BTH => IbLocal, GRH => IbGlobal);
}

impl Next for EtherType {
    announcements!(IPV4 => RoceV2Ipv4, IPV6 => RoceV2Ipv6, ROCE_V1 => RoceV1);

    /// A type that already announces a tag is the caller's choice.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn before_tag(self, slot: Slot, offsets: HeaderOffsets) -> Option<Self> {
        let usual = match (slot, offsets.tags()) {
            (Slot::Eth, tags) => usual_tag_type(tags),
            (Slot::Vlan, 2) => usual_tag_type(1),
            _ => None,
        }?;
        Some(if self.is_tag() { self } else { usual })
    }
}

/// The type that usually comes before this many tags.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) const fn usual_tag_type(tags: usize) -> Option<EtherType> {
    match tags {
        1 => Some(EtherType::VLAN),
        2 => Some(EtherType::QINQ),
        _ => None,
    }
}

/// A length field, and what it counts.
#[derive(Clone, Copy)]
pub(super) struct Length<H> {
    pub(super) field: Accessor<H, u16>,
    start: usize,
    unit: usize,
}

/// In all of these, the header starts at `at`.
impl<H: Rules> Length<H> {
    /// The end that the field claims, unless its header is cut.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn claimed_end(&self, bytes: &[u8], at: usize) -> Option<usize> {
        Some(self.end_for(at, self.field.get(from(bytes, at)).ok()?))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn end_for(&self, at: usize, value: u16) -> usize {
        at.wrapping_add(self.start).wrapping_add(usize::from(value).wrapping_mul(self.unit))
    }

    /// The latest end that the field can express.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn max_end(&self, at: usize) -> usize {
        self.end_for(at, self.field.max() as u16)
    }

    /// The field's value for a packet that ends at `end`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn value(&self, at: usize, end: usize) -> usize {
        end.saturating_sub(at.wrapping_add(self.start)) / self.unit.max(1)
    }

    /// Requires that the field can express `end`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn check(&self, at: usize, end: usize) -> Result<()> {
        if end > self.max_end(at) {
            let (value, max) = (self.value(at, end) as u64, self.field.max());
            return Err(self.field.error(ErrorKind::TooWide, value, max).at(at));
        }
        Ok(())
    }
}

/// The end that the first length field claims, unless its header is cut.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn claimed_end(offsets: impl Offsets, bytes: &[u8]) -> Option<usize> {
    for_each_ruled_header!(offsets, |H, at| return H::LENGTH?.claimed_end(bytes, at));
    // No length comes before a bare BTH, and a socket gives whole datagrams.
    Some(bytes.len())
}

/// The latest end that all the length fields can express.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn max_end(offsets: HeaderOffsets) -> usize {
    let mut end = usize::MAX;
    for_each_ruled_header!(offsets, |H, at| {
        end = H::LENGTH.map_or(end, |length| length.max_end(at).min(end));
    });
    end
}

/// Requires that every length field but those of the headers in `pinned` can express `end`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn check_lengths<O: Offsets>(
    offsets: O,
    end: usize,
    pinned: SlotSet,
) -> Result<(), O::Error> {
    for_each_ruled_header!(offsets, |H, at| {
        if let Some(Err(error)) = H::LENGTH.map(|length| length.check(at, end))
            && !pinned.contains(H::SLOT)
        {
            return Err(error.into());
        }
    });
    Ok(())
}

/// Whether a field is one of the lengths.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn is_length(slot: Slot, field: &Field<'_>) -> bool {
    for_each_ruled_header!(|H| if let Some(length) = H::LENGTH.filter(|_| H::SLOT == slot) {
        return length.field.field().offset() == field.offset();
    });
    false
}

/// How much of a header is derived on its way from a struct to the wire.
pub(super) trait Derive: Copy {
    /// Whether a checksum that covers the payload has to be refused.
    const LACKS_PAYLOAD: bool = false;

    fn apply<H: Rules>(self, header: &mut H, slot: Slot, offsets: HeaderOffsets);

    /// Whether the length fields can hold what would be derived for them.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn fits(self, _: HeaderOffsets) -> bool {
        true
    }

    /// A copy of the header, derived.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn of<H: Rules>(self, header: &H, slot: Slot, offsets: HeaderOffsets) -> H {
        let mut header = *header;
        self.apply(&mut header, slot, offsets);
        header
    }
}

/// Nothing is derived.
#[derive(Clone, Copy)]
pub(super) struct Verbatim;

impl Derive for Verbatim {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn apply<H: Rules>(self, _: &mut H, _: Slot, _: HeaderOffsets) {}
}

/// What does not depend on the payload is derived, and the lengths are 0 until that is known.
#[derive(Clone, Copy)]
pub(super) struct Template;

impl Derive for Template {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn apply<H: Rules>(self, header: &mut H, slot: Slot, offsets: HeaderOffsets) {
        header.chain(slot, offsets);
        header.count(0, 0);
    }
}

/// Everything is derived, for this many bytes from the start of the BTH through the ICRC.
#[derive(Clone, Copy)]
pub(super) struct Carrying<const LACKS_PAYLOAD: bool = false>(pub(super) u32);

impl<const LACKS_PAYLOAD: bool> Derive for Carrying<LACKS_PAYLOAD> {
    const LACKS_PAYLOAD: bool = LACKS_PAYLOAD;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn apply<H: Rules>(self, header: &mut H, slot: Slot, offsets: HeaderOffsets) {
        header.chain(slot, offsets);
        header.count(offsets.of(slot).unwrap_or(0), offsets.bth().wrapping_add(self.0 as usize));
        header.sum();
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn fits(self, offsets: HeaderOffsets) -> bool {
        self.0 as usize <= max_end(offsets).wrapping_sub(offsets.bth())
    }
}

/// The most bytes in one message.
pub(crate) const MAX_MESSAGE: usize = 1 << 31;
