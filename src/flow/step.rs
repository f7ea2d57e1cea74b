//! All that is needed of one packet, so that it can be followed later, or again.

use std::num::{NonZeroU32, NonZeroU64};
use std::time::Duration;

use crate::checksum::{ICRC_SIZE, icrc_difference};
use crate::header::{
    Aeth, AtomicEth, Bth, Dc, Eth, Grh, Ipv4, Ipv6, Lrh, Opcode, Operation, Reth, Syndrome,
    Transport, Udp, Vlan,
};
use crate::packet::Packet;

/// Nanoseconds since 1970, if the input has times. A time that is not known is before all others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Time(Option<NonZeroU64>);

impl Time {
    #[inline]
    pub(super) fn new(time: Option<Duration>) -> Self {
        Self(time.map(|time| {
            let whole = time.as_secs().saturating_mul(1_000_000_000);
            NonZeroU64::MIN.saturating_add(whole.saturating_add(time.subsec_nanos().into()))
        }))
    }

    pub(super) fn get(self) -> Option<Duration> {
        self.0.map(|nanos| Duration::from_nanos(nanos.get() - 1))
    }

    #[inline]
    pub(super) const fn is_known(self) -> bool {
        self.0.is_some()
    }

    /// It is zero if the times are out of order.
    #[inline]
    pub(super) fn since(self, earlier: Self) -> Option<Duration> {
        self.nanos_since(earlier).map(Duration::from_nanos)
    }

    #[inline]
    pub(super) fn nanos_since(self, earlier: Self) -> Option<u64> {
        Some(self.0?.get().saturating_sub(earlier.0?.get()))
    }
}

/// Where a packet is in its capture.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Moment {
    pub(super) frame: u64,
    pub(super) time: Time,
}

/// What a packet is to the transport.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// A request with a place in its sender's sequence.
    Request,
    /// A response, numbered in the peer's sequence.
    Answer,
    /// A request whose PSN says nothing: a datagram, or one whose headers are not known.
    Unordered,
    Cnp,
    /// Any packet of multipath RoCE, which is followed apart.
    Multipath,
    /// A response that cannot be read.
    Unreadable,
    /// One more sighting of a packet that was sent once.
    Copy,
    /// Any bit of it may be wrong.
    Damaged,
}

/// The congestion marks of a packet, in its IP header and in its BTH.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Marks {
    pub(super) ecn: bool,
    pub(super) fecn: bool,
}

/// What tells one sending of a request from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Stamp {
    /// Only a right one.
    pub(super) icrc: Option<NonZeroU32>,
    /// What a switch or a host can change between two sightings, mixed into one number.
    pub(super) outer: u32,
    /// The IPv4 identification, or 0.
    pub(super) id: u16,
    /// The other fields under the ICRC that a sender may change when it resends, mixed likewise.
    flags: u16,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub(super) moment: Moment,
    pub(super) role: Role,
    pub(super) psn: u32,
    /// The standard one that the packet's own acts as.
    pub(super) opcode: Opcode,
    /// The payload as the lengths claim it, which a cut packet does too.
    pub(super) len: Option<u32>,
    pub(super) reth: Option<Reth>,
    pub(super) aeth: Option<Aeth>,
    /// The length, address, key and operands of a request, mixed into one number, unless they are cut off.
    pub(super) operands: Option<NonZeroU32>,
    pub(super) stamp: Stamp,
    /// Whether its sender gives each packet a new IPv4 identification, and so a resent one too.
    pub(super) is_numbered: bool,
    ipv4_len: u16,
    /// The UDP source port.
    pub(super) port: Option<u16>,
    pub(super) marks: Marks,
    pub(super) has_wrong_icrc: bool,
}

impl Step {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn of(packet: &Packet<'_>, bth: &Bth, moment: Moment, interface: u32) -> Self {
        let opcode = packet.standard_opcode();
        let transport = opcode.transport();
        // Without its dialect, DC's headers would be misread as RD's.
        let is_known =
            !opcode.is_reserved() && (transport != Transport::RD || packet.header::<Dc>().is_ok());
        let len = if is_known && !packet.is_trimmed() {
            packet.payload_len().map(|len| len as u32)
        } else {
            None
        };
        let aeth = packet.header().ok();
        let reth = packet.header().ok();
        let role = match opcode.operation() {
            Some(Operation::Cnp) => Role::Cnp,
            _ if opcode.is_response() && (!is_known || opcode.has::<Aeth>() != aeth.is_some()) => {
                Role::Unreadable
            }
            _ if opcode.is_response() => Role::Answer,
            Some(Operation::Resync) => Role::Unordered,
            _ if transport == Transport::UD || !is_known => Role::Unordered,
            _ => Role::Request,
        };
        let ip = packet.header::<Ipv4>().ok();
        let port = packet.header().ok().map(|udp: Udp| udp.src_port);
        let flags = u16::from(bth.ack_req) | u16::from(bth.se) << 1 | u16::from(bth.mig_req) << 2;
        let has_wrong_icrc = packet.has_wrong_icrc();
        let icrc = if has_wrong_icrc { None } else { packet.icrc() };
        Self {
            moment,
            role,
            psn: bth.psn,
            opcode,
            len,
            reth,
            aeth,
            operands: if role == Role::Request {
                operands(packet, opcode, len, reth)
            } else {
                None
            },
            stamp: Stamp {
                icrc: icrc.and_then(|icrc| NonZeroU32::new(u32::from_le_bytes(icrc))),
                outer: outer(packet) ^ interface,
                id: ip.map_or(0, |ip| ip.id),
                flags: port.unwrap_or(0).rotate_left(3) ^ flags,
            },
            is_numbered: false,
            ipv4_len: ip.map_or(0, |ip| ip.total_length),
            port,
            marks: Marks { ecn: packet.has_ecn_mark(), fecn: bth.fecn },
            has_wrong_icrc,
        }
    }

    #[inline]
    pub(super) fn is(&self, operation: Operation) -> bool {
        self.opcode.operation() == Some(operation)
    }

    pub(super) fn is_sequence_nak(&self) -> bool {
        self.aeth.is_some_and(|aeth| aeth.syndrome == Syndrome::NAK_PSN_SEQUENCE_ERROR)
    }

    /// Whether it is of a transport that has answers.
    #[inline]
    pub(super) fn is_reliable(&self) -> bool {
        !matches!(self.opcode.transport(), Transport::UC | Transport::UD)
    }

    /// Whether the ICRCs show that the same request carried other bytes before. A CRC is linear, so the
    /// difference that a new IPv4 identification makes can be taken out.
    pub(super) fn has_other_payload_than(&self, earlier: Stamp) -> bool {
        let (Some(old), Some(new)) = (earlier.icrc, self.stamp.icrc) else { return false };
        let mut flipped = [0; Ipv4::SIZE];
        Ipv4::id.store(&mut flipped, earlier.id ^ self.stamp.id);
        let mut expected = old.get();
        let mut distance = usize::from(self.ipv4_len).saturating_sub(ICRC_SIZE);
        for word in flipped.as_chunks().0 {
            if *word != [0; 4] {
                expected ^= icrc_difference(u32::from_le_bytes(*word), distance);
            }
            distance = distance.saturating_sub(word.len());
        }
        earlier.flags == self.stamp.flags && expected != new.get()
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn operands(
    packet: &Packet<'_>,
    opcode: Opcode,
    len: Option<u32>,
    reth: Option<Reth>,
) -> Option<NonZeroU32> {
    let mut all = u64::from(len?);
    let mut mix =
        |value: u64| all = (all ^ value).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
    if opcode.has::<Reth>() {
        let Reth { va, r_key, dma_length, .. } = reth?;
        mix(va);
        mix(u64::from(r_key) << 32 | u64::from(dma_length));
    } else if opcode.has::<AtomicEth>() {
        let atomic: AtomicEth = packet.header().ok()?;
        [atomic.va, atomic.r_key.into(), atomic.swap_or_add].into_iter().for_each(&mut mix);
        if opcode.operation() == Some(Operation::CompareSwap) {
            mix(atomic.compare);
        }
    }
    Some(NonZeroU32::MIN.saturating_add((all ^ all >> 32) as u32))
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn outer(packet: &Packet<'_>) -> u32 {
    let hops = (packet.header().map(|ip: Ipv4| ip.ttl))
        .or_else(|_| packet.header().map(|ip: Ipv6| ip.hop_limit))
        .or_else(|_| packet.header().map(|grh: Grh| grh.hop_limit));
    let lane = packet
        .header()
        .map(|vlan: Vlan| vlan.vid)
        .or_else(|_| packet.header().map(|lrh: Lrh| lrh.vl.into()));
    let word = |[a, b, c, d, e, f]: [u8; 6]| u64::from_le_bytes([a, b, c, d, e, f, 0, 0]);
    let macs =
        packet.header().map_or(0, |eth: Eth| word(eth.dmac.0) ^ word(eth.smac.0).rotate_left(21));
    let all = macs ^ u64::from(hops.unwrap_or(0)) << 56 ^ u64::from(lane.unwrap_or(0)) << 44;
    (all ^ all >> 32) as u32
}
