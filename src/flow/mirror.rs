//! Tells a mirror's second copy of a packet from a packet that was sent again.

use std::num::NonZeroU32;
use std::time::Duration;

use crate::header::{Bth, Eth, Grh, Ipv4, Ipv6, Lrh, Vlan};
use crate::packet::Packet;

/// The most packets of one flow that can come between a packet and its copy.
const RECENT: usize = 16;
/// A switch takes less than this from ingress to egress, and a timeout takes more.
const TRANSIT: Duration = Duration::from_micros(10);

#[derive(Clone, Debug, Default)]
pub(super) struct Mirror {
    /// What a copy would share with each recent packet, or 0 once it has had its copy.
    contents: [u64; RECENT],
    sightings: [Sighting; RECENT],
    next: usize,
    last_id: Option<u16>,
    /// Whether the sender gives each packet a new IPv4 identification, and so a resent one too.
    counts_ids: bool,
}

#[derive(Clone, Copy, Debug, Default)]
struct Sighting {
    /// The fields that a switch can change, mixed into one number.
    outer: u32,
    /// The low bits of the time, which keep a flow's state small enough for the processor's cache.
    micros: Option<NonZeroU32>,
    marks: Marks,
}

/// The congestion marks of a packet, in its IP header and in its BTH.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Marks {
    pub(super) ecn: bool,
    pub(super) fecn: bool,
}

impl Mirror {
    /// Says that the peer has sent a NAK, after which a resend can come within microseconds.
    pub(super) fn expect_resend(&mut self) {
        self.sightings.iter_mut().for_each(|sighting| sighting.micros = None);
    }

    /// If the packet is a copy, this gives the marks of its original.
    #[inline]
    pub(super) fn original_of(
        &mut self,
        packet: &Packet<'_>,
        bth: &Bth,
        marks: Marks,
        time: Option<Duration>,
    ) -> Option<Marks> {
        let id = packet.header().ok().map(|ip: Ipv4| ip.id);
        // The ICRC covers the identification, which a cut packet has to give by itself.
        let sum = packet.icrc().map_or(id.unwrap_or(0).into(), u32::from_le_bytes);
        let content =
            (u64::from(sum) << 32 | u64::from(bth.psn) << 8 | u64::from(bth.opcode.0)).max(1);
        let micros = time.and_then(|time| {
            NonZeroU32::new(
                (time.as_secs() as u32)
                    .wrapping_mul(1_000_000)
                    .wrapping_add(time.subsec_micros())
                    .max(1),
            )
        });
        let sighting = Sighting { outer: outer(packet), micros, marks };
        if self.contents.iter().fold(false, |is_there, it| is_there | (*it == content))
            && let Some(index) = self.contents.iter().position(|it| *it == content)
        {
            let first = self.sightings[index];
            let is_soon = first.micros.zip(micros).is_some_and(|(a, b)| {
                a.get().wrapping_sub(b.get()).cast_signed().unsigned_abs()
                    <= TRANSIT.subsec_micros()
            });
            self.contents[index] = 0;
            if self.counts_ids || first.outer != sighting.outer || is_soon {
                return Some(first.marks);
            }
        }
        self.counts_ids =
            std::mem::replace(&mut self.last_id, id).is_some_and(|last| Some(last) != id);
        (self.contents[self.next], self.sightings[self.next]) = (content, sighting);
        self.next = (self.next + 1) % RECENT;
        None
    }
}

#[inline]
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
