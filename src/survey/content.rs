//! What one frame is.

use std::fmt;

use super::disguise::{self, Damage};
use super::other;
use crate::ErrorKind;
use crate::checksum::ICRC_SIZE;
use crate::frame::network::Network;
use crate::frame::{Frame, Unsupported};
use crate::header::{Bth, EtherType, IpProtocol};
use crate::header::{Udp, mrc};
use crate::packet::{Dialect, DialectRef, Link, Packet, Verdict};
use crate::tunnel::{self, MAX_DEPTH, Skipped};

/// What a frame without an RDMA packet holds instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Content {
    /// Traffic that is no concern of a check on RDMA.
    Other(Traffic),
    /// Something that is or may be RDMA, and so must not pass.
    Doubtful(Doubt),
}

/// A sort of frame that is not read. It displays as the words that follow `3 frames`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Traffic {
    Skipped(Skipped),
    Unsupported(Unsupported),
    Iwarp,
    /// Any sort, once there are too many to tell apart.
    Unlisted,
}

/// Why a frame that has no packet cannot be passed over. It displays as a sentence about the frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    Damaged(Damage),
    /// It is RoCEv2 behind IPv6 extension headers that are too long to step over.
    Forbidden,
    /// It holds RDMA inside something that is not read.
    Wrapped(Traffic),
    /// It is the first piece of a RoCEv2 datagram.
    Fragmented,
    TooShort,
    /// It has the port and an opcode of multipath RoCE, and no ICRC that would prove it.
    Multipath,
    /// It is a run of bytes in text that no protocol explains.
    Unrecognised,
}

impl Frame<'_> {
    /// The verdict of `ibpack verify` on the frame, or `None` if it is other traffic.
    ///
    /// This also judges the frames for which [`packet`](Self::packet) finds nothing. One that is RDMA
    /// but for a single field, such as its EtherType or its UDP port, is bad. One that may be RDMA and
    /// cannot be read is unchecked, as is a run of bytes in text that is no frame of any known protocol.
    pub fn verdict(&self) -> Option<Verdict> {
        match self.packet() {
            Some(packet) => Some(packet.verify().verdict()),
            None => Content::of_frame(self).doubt().map(Doubt::verdict),
        }
    }
}

impl Content {
    /// What is in a frame that has no packet.
    pub fn of_frame(frame: &Frame<'_>) -> Self {
        match frame.link {
            Ok(link) => Self::of(frame.dialect, link, frame.bytes, frame.line.is_some()),
            Err(Unsupported::TooShort) => Self::Doubtful(Doubt::TooShort),
            Err(cause) if disguise::wraps_rdma(frame.dialect, frame.bytes) => {
                Self::Doubtful(Doubt::Wrapped(Traffic::Unsupported(cause)))
            }
            Err(cause) => Self::Other(Traffic::Unsupported(cause)),
        }
    }

    /// The same for bytes. Nothing but their looks says that those from text are a frame at all.
    pub fn of(dialect: DialectRef<'_>, link: Link, frame: &[u8], is_text: bool) -> Self {
        let Err(skipped) = tunnel::find(dialect, link, frame) else {
            return Self::Other(Traffic::Unlisted);
        };
        // A damaged port can be a tunnel's, so every layer is suspected.
        let mut innermost = None;
        for (inner_link, at) in tunnel::nested_frames(dialect.udp_port(), link, frame) {
            innermost = Network::of(inner_link, at, frame);
            if let Some(damage) =
                innermost.as_ref().and_then(|it| disguise::damage(dialect, link, frame, it))
            {
                return Self::Doubtful(Doubt::Damaged(damage));
            }
        }
        let Some(network) = innermost else { return Self::Doubtful(Doubt::TooShort) };
        let traffic = Traffic::Skipped(skipped);
        let is_wrapper = match skipped {
            Skipped::EtherType(code) => EtherType(code) != EtherType::ARP,
            _ => matches!(skipped, Skipped::Mpls | Skipped::UnknownTunnel | Skipped::TooDeep),
        };
        Self::Doubtful(match skipped {
            Skipped::Udp if is_unread_multipath(dialect, link, frame) => Doubt::Multipath,
            _ if is_wrapper && disguise::wraps_rdma(dialect, frame) => Doubt::Wrapped(traffic),
            _ if is_text && !other::is_recognisable(frame, &network) => Doubt::Unrecognised,
            Skipped::Udp if is_text && !other::is_udp_in_step(frame, &network) => {
                Doubt::Unrecognised
            }
            Skipped::Ipv6Extensions => Doubt::Forbidden,
            Skipped::TooShort => Doubt::TooShort,
            Skipped::Fragment if disguise::starts_roce(dialect, frame, &network) => {
                Doubt::Fragmented
            }
            _ if other::is_iwarp(frame, &network) => return Self::Other(Traffic::Iwarp),
            _ => return Self::Other(traffic),
        })
    }

    pub const fn doubt(self) -> Option<Doubt> {
        match self {
            Self::Doubtful(doubt) => Some(doubt),
            Self::Other(_) => None,
        }
    }
}

impl Doubt {
    pub const fn verdict(self) -> Verdict {
        match self {
            Self::Damaged(_) | Self::Forbidden => Verdict::Bad,
            _ => Verdict::Unchecked,
        }
    }
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Damaged(damage) => write!(f, "it is an RDMA packet, but {damage}"),
            Self::Forbidden => f.write_str("it has IPv6 extension headers, which RoCEv2 forbids"),
            Self::Wrapped(traffic) => {
                write!(f, "it holds RDMA, which is not read in a frame {traffic}")
            }
            Self::Fragmented => f.write_str("it is RoCEv2 in IP fragments, which are not joined"),
            Self::Multipath => f.write_str("it may be RDMA, on a UDP port that is not read"),
            Self::TooShort => f.write_str("it is too short to tell whether it is RDMA"),
            Self::Unrecognised => f.write_str("its bytes are no frame of any known protocol"),
        }
    }
}

impl Traffic {
    /// The key in JSON.
    pub fn name(self) -> String {
        match self {
            Self::Skipped(skipped) => skipped.to_string(),
            Self::Unsupported(_) => "unsupported_link".into(),
            Self::Iwarp => "iwarp".into(),
            Self::Unlisted => "other".into(),
        }
    }
}

impl fmt::Display for Traffic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let skipped = match *self {
            Self::Skipped(skipped) => skipped,
            Self::Unsupported(cause) => return write!(f, "({cause})"),
            Self::Iwarp => return f.write_str("of iWARP, which is RDMA over TCP and is not read"),
            Self::Unlisted => return f.write_str("of other traffic"),
        };
        match skipped {
            Skipped::EtherType(code) => write!(f, "with EtherType {}", EtherType(code)),
            Skipped::IpProtocol(code) => write!(f, "with IP protocol {}", IpProtocol(code)),
            Skipped::Udp => f.write_str("of UDP to other ports"),
            Skipped::Mpls => f.write_str("of MPLS"),
            Skipped::UnknownTunnel => f.write_str("in an unknown kind of tunnel"),
            Skipped::TooDeep => write!(f, "in more than {MAX_DEPTH} tunnels"),
            _ => f.write_str("of other traffic"),
        }
    }
}

/// Whether a frame in which `dialect` finds no packet has one of multipath RoCE on that protocol's port.
pub(super) fn is_unread_multipath(dialect: DialectRef<'_>, link: Link, frame: &[u8]) -> bool {
    let Ok(packet) = tunnel::find(Dialect::MRC, link, frame).map(|it| it.packet()) else {
        return false;
    };
    dialect.udp_port() != mrc::UDP_PORT
        && packet.header().is_ok_and(|udp: Udp| udp.dst_port == mrc::UDP_PORT)
        && packet.dialect().info(packet.opcode()).is_redefined()
}

/// Where a packet ends too early, if it does.
pub fn cut_at(packet: &Packet<'_>) -> Option<String> {
    let have = packet.as_bytes().len();
    let Some(whole) = packet.wire_len() else {
        // With a whole BTH, it is the length that is at fault.
        let is_short = packet.header::<Bth>().is_err_and(|it| it.kind() == ErrorKind::ShortBuffer);
        return (is_short || packet.verify().verdict() == Verdict::Cut)
            .then(|| format!("cut at {have} bytes"));
    };
    let missing = whole.checked_sub(have).filter(|missing| *missing > 0)?;
    let crcs = if packet.framing().is_some() { packet.crcs_len() } else { 0 };
    let lack = match missing {
        ICRC_SIZE if crcs > 0 => ": it is exactly its ICRC short, as when a sender leaves that out",
        _ if missing == crcs => ": it is exactly its ICRC and VCRC short",
        _ if crcs > 0 && missing + ICRC_SIZE == crcs => ": it is exactly its VCRC short",
        _ => "",
    };
    Some(format!("cut at {have} of {whole} bytes{lack}"))
}
