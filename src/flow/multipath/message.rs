//! Reads from a packet of multipath RoCE what following it takes.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use crate::flow::step::Step;
use crate::header::mrc::{self, Bits, NackReason, Neth, Seth};
use crate::header::{Ipv4, Ipv6, Operation};
use crate::packet::Packet;
use crate::tunnel::{self, Inner};

/// What a packet says beyond its [`Step`].
#[derive(Clone, Copy, Debug)]
pub(in crate::flow) struct Message {
    pub(super) kind: Kind,
    /// All that chooses its way through the network, mixed into one number.
    pub(super) path: u64,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Kind {
    Write(Write),
    Ack,
    /// It has the low bits of both queue pairs, unless it is cut.
    Sack(Option<[u16; 2]>),
    Nack(Option<([u16; 2], NackReason)>),
    Probe,
    Other,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Write {
    pub(super) is_resent: bool,
    pub(super) is_trimmed: bool,
    /// A snap length can have done that, and so can a switch that leaves the IP length as it was.
    pub(super) is_cut: bool,
}

impl Message {
    #[cold]
    pub(in crate::flow) fn of(
        packet: &Packet<'_>,
        step: &Step,
        tunnels: Option<&Inner<'_>>,
    ) -> Self {
        let kind = match packet.opcode() {
            mrc::MRC_SACK => {
                Kind::Sack(packet.header().ok().map(|it: Seth| [it.spdcid, it.dpdcid]))
            }
            mrc::MRC_NACK => {
                Kind::Nack(packet.header().ok().map(|it: Neth| ([it.spdcid, it.dpdcid], it.reason)))
            }
            mrc::MRC_PROBE => Kind::Probe,
            _ if step.is(Operation::Acknowledge) => Kind::Ack,
            _ if step.is(Operation::RdmaWrite) => Kind::Write(Write {
                is_resent: packet.header().is_ok_and(|it: Bits| it.rtx),
                is_trimmed: packet.is_trimmed(),
                is_cut: packet.icrc().is_none(),
            }),
            _ => Kind::Other,
        };
        let label = packet.header().map_or(0, |ip: Ipv6| ip.flow_label);
        let route = tunnels.map_or(0, route);
        Self { kind, path: FixedState::default().hash_one((step.port, label, route)) }
    }
}

/// The outer destinations and segments of a packet, mixed into one number. A mirror's play no part.
fn route(inner: &Inner<'_>) -> u64 {
    let tunnels = inner.tunnels_with_pieces().filter(|(tunnel, _)| tunnel.only_routes());
    tunnels.flat_map(|(_, pieces)| pieces).flatten().fold(0, |so_far, piece| {
        let bytes = inner.frame().get(piece.start..piece.end).unwrap_or_default();
        let mix = FixedState::default();
        match piece.name {
            name if name == Ipv6::LAYOUT.name() => {
                mix.hash_one((so_far, Ipv6::dst.get(bytes).ok()))
            }
            name if name == Ipv4::LAYOUT.name() => {
                mix.hash_one((so_far, Ipv4::dst.get(bytes).ok()))
            }
            tunnel::SEGMENTS => mix.hash_one((so_far, bytes)),
            _ => so_far,
        }
    })
}

/// Whether the packet has one of MRC's opcodes, in a dialect that gives them MRC's headers.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(in crate::flow) fn is_multipath(packet: &Packet<'_>) -> bool {
    let dialect = packet.dialect();
    packet.opcode().transport() == mrc::MRC_SACK.transport()
        && dialect.info(packet.opcode()).is_redefined()
        && dialect.is_multipath()
}
