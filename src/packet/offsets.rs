//! Where the headers of a packet start.

use crate::Error;
use crate::checksum::{ICRC_SIZE, VCRC_SIZE};
use crate::header::{Bth, Eth, Framing, Ipv4, Ipv6, Lrh, Opcode, OpcodeInfo, Rwh, Slot, Udp, Vlan};

/// Which headers a packet has. The first five are the framings, spelt out because a nested enum
/// takes longer to test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum PacketKind {
    IbLocal,
    IbGlobal,
    RoceV1,
    RoceV2Ipv4,
    RoceV2Ipv6,
    /// A BTH and an ICRC, whose envelope a socket has taken off.
    Bare,
    /// Raw InfiniBand with an RWH. Raw packets have no BTH and no ICRC.
    RawRwh,
    /// Raw InfiniBand with an IPv6 header.
    RawIpv6,
}

macro_rules! framings {
    ($($Framing:ident),*) => {
        impl PacketKind {
            #[cfg_attr(not(debug_assertions), inline(always))]
            pub(super) const fn of(framing: Framing) -> Self {
                match framing {
                    $(Framing::$Framing => Self::$Framing,)*
                }
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            const fn framing(self) -> Option<Framing> {
                match self {
                    $(Self::$Framing => Some(Framing::$Framing),)*
                    _ => None,
                }
            }
        }
    };
}
framings!(IbLocal, IbGlobal, RoceV1, RoceV2Ipv4, RoceV2Ipv6);

/// Where a packet's headers are. Nothing says that its bytes reach that far.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct HeaderOffsets {
    pub(super) kind: PacketKind,
    /// Single bytes let the compiler see that sums of offsets cannot overflow.
    network: u8,
    bth: u8,
}

/// The most tags that a packet can have.
pub(super) const MAX_TAGS: usize = 2;
/// The longest envelope that the structs can describe.
pub(super) const MAX_ENVELOPE: usize = link_size(MAX_TAGS) + Ipv6::SIZE + Udp::SIZE;

const _: () = {
    let longest = link_size(MAX_TAGS) + Framing::RoceV2Ipv4.network_size(Ipv4::MAX_SIZE);
    assert!(longest <= u8::MAX as usize && MAX_ENVELOPE <= longest, "an offset is one byte");
    assert!(MAX_TAGS * Vlan::SIZE < Eth::SIZE, "an offset tells tags from an Ethernet header");
};

/// The size of an Ethernet header with its tags.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) const fn link_size(tags: usize) -> usize {
    Eth::SIZE.wrapping_add(tags.wrapping_mul(Vlan::SIZE))
}

impl HeaderOffsets {
    /// The offsets of a packet without IPv4 options, after `network` bytes of Ethernet header, tags
    /// or both.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) const fn new(kind: PacketKind, network: usize) -> Self {
        let size = match (kind, kind.framing()) {
            (_, Some(framing)) => framing.network_size(Ipv4::SIZE),
            (PacketKind::RawRwh, _) => Lrh::SIZE + Rwh::SIZE,
            (PacketKind::RawIpv6, _) => Lrh::SIZE + Ipv6::SIZE,
            _ => 0,
        };
        Self::with_size(kind, network, size)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    const fn with_size(kind: PacketKind, network: usize, size: usize) -> Self {
        let bth = network.wrapping_add(size);
        Self { kind, network: network as u8, bth: bth as u8 }
    }

    /// The same for a packet with an envelope.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) const fn framed(framing: Framing, network: usize) -> Self {
        Self::with_size(PacketKind::of(framing), network, framing.network_size(Ipv4::SIZE))
    }

    /// The same offsets with this many bytes of extension headers after IPv6, if they can be held.
    pub(super) fn with_ipv6_extensions(self, len: usize) -> Option<Self> {
        let bth = u8::try_from(self.bth().checked_add(len)?).ok()?;
        let size = usize::from(bth).wrapping_sub(self.network());
        Some(Self::with_size(self.kind, self.network(), size))
    }

    /// RoCEv2 forbids these, and no ICRC is defined for a packet that has them.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) const fn has_ipv6_extensions(self) -> bool {
        matches!(self.kind, PacketKind::RoceV2Ipv6) && self.udp() != self.network() + Ipv6::SIZE
    }

    /// The same offsets, with an IPv4 header of `size` bytes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) const fn with_ipv4_size(self, size: usize) -> Self {
        Self::with_size(self.kind, self.network(), Framing::RoceV2Ipv4.network_size(size))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) const fn framing(self) -> Option<Framing> {
        self.kind.framing()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) const fn has_bth(self) -> bool {
        !matches!(self.kind, PacketKind::RawRwh | PacketKind::RawIpv6)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) const fn has_lrh(self) -> bool {
        matches!(self.kind, PacketKind::IbLocal | PacketKind::IbGlobal) || !self.has_bth()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) const fn has_eth(self) -> bool {
        self.network() >= Eth::SIZE
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    const fn first_tag(self) -> usize {
        if self.has_eth() { Eth::SIZE } else { 0 }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) const fn tags(self) -> usize {
        self.network().wrapping_sub(self.first_tag()) / Vlan::SIZE
    }

    /// Where the LRH, or on RoCE the GRH or IP header, starts.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) const fn network(self) -> usize {
        self.network as usize
    }

    /// Where the UDP header starts, if there is one.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) const fn udp(self) -> usize {
        self.bth().saturating_sub(Udp::SIZE)
    }

    /// Where the BTH starts, or a raw packet's data.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) const fn bth(self) -> usize {
        self.bth as usize
    }

    /// Where the last header of a packet with this opcode ends.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) const fn headers_end(self, opcode: &OpcodeInfo) -> usize {
        self.bth() + if self.has_bth() { opcode.header_len() } else { 0 }
    }

    /// The byte after the ICRC of a packet with this opcode and this much payload.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) const fn end(self, opcode: &OpcodeInfo, payload_len: usize) -> usize {
        end_after(self.headers_end(opcode), payload_len)
    }

    /// The least end that leaves room for the BTH and the ICRC.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) const fn least_end(self) -> usize {
        self.bth() + if self.has_bth() { Bth::SIZE + ICRC_SIZE } else { 0 }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) const fn icrc_size(self) -> usize {
        if self.has_bth() { ICRC_SIZE } else { 0 }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) const fn vcrc_size(self) -> usize {
        if self.has_lrh() { VCRC_SIZE } else { 0 }
    }

    /// Where a header up to the BTH starts, if the packet has it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) const fn of(self, slot: Slot) -> Option<usize> {
        use PacketKind::{IbGlobal, RawIpv6, RawRwh, RoceV1, RoceV2Ipv4, RoceV2Ipv6};
        Some(match (slot, self.kind) {
            (Slot::Lrh, _) if self.has_lrh() => 0,
            (Slot::Eth, _) if self.has_eth() => 0,
            (Slot::Vlan, _) if self.tags() > 0 => self.first_tag(),
            (Slot::Vlan2, _) if self.tags() > 1 => self.first_tag() + Vlan::SIZE,
            (Slot::Rwh, RawRwh) | (Slot::Ipv6, RawIpv6) | (Slot::Grh, IbGlobal) => Lrh::SIZE,
            (Slot::Grh, RoceV1) | (Slot::Ipv4, RoceV2Ipv4) | (Slot::Ipv6, RoceV2Ipv6) => {
                self.network()
            }
            (Slot::Udp, RoceV2Ipv4 | RoceV2Ipv6) => self.udp(),
            (Slot::Bth, _) if self.has_bth() => self.bth(),
            _ => return None,
        })
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) const fn has(self, slot: Slot) -> bool {
        self.of(slot).is_some()
    }

    /// Where any header starts, if a packet with this opcode has it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn locate(self, slot: Slot, opcode: &OpcodeInfo) -> Option<usize> {
        match slot.extension_index() {
            Some(_) if self.has_bth() => Some(self.bth() + opcode.offset(slot)?),
            _ => self.of(slot),
        }
    }

    /// Names the first header that `len` bytes do not hold.
    #[cold]
    pub(super) fn first_missing(self, opcode: Opcode, len: usize) -> Error {
        let mut headers =
            Slot::ALL.iter().filter_map(|&slot| Some((slot, self.locate(slot, opcode.info())?)));
        let (slot, at) = headers
            .find(|(slot, at)| at.saturating_add(slot.size()) > len)
            .unwrap_or((Slot::Bth, self.bth()));
        Error::short(slot.name(), len.saturating_sub(at), slot.size()).at(at)
    }
}

/// Everything from the BTH through the ICRC comes in words of this size.
pub(crate) const WORD: usize = 4;

/// The bytes that fill a payload out to whole words.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) const fn pad_len(payload_len: usize) -> usize {
    payload_len.wrapping_neg() % WORD
}

/// The end of a packet whose payload starts at `headers_end`. No length field can express the end
/// for a payload above `isize::MAX` bytes, so that is as far as this counts.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) const fn end_after(headers_end: usize, payload_len: usize) -> usize {
    const MOST: usize = isize::MAX.cast_unsigned();
    let payload_len = if payload_len < MOST { payload_len } else { MOST };
    ((payload_len + WORD - 1) & !(WORD - 1)).wrapping_add(headers_end).wrapping_add(ICRC_SIZE)
}
