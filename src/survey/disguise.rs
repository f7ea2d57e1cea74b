//! Finds RDMA that does not parse as such: a packet with one wrong field among those that tell
//! traffic apart, or one inside something that is not read.

use std::fmt;

use crate::frame::network::Network;
use crate::header::{Bth, Eth, EtherType, IpProtocol, Ipv4, Ipv4Flags, Ipv6, Slot, Udp, Vlan};
use crate::packet::{DialectRef, Link, Packet, ProblemKind};
use crate::table::{Accessor, Field, FieldType, Layout, Table, Value};
use crate::tunnel::{self, Ipv6Extension};

const ETHERTYPES: [EtherType; 4] =
    [EtherType::IPV4, EtherType::IPV6, EtherType::ROCE_V1, EtherType::VLAN];
/// How far into an unknown header a packet is looked for.
const LONGEST_WRAPPER: usize = 512;

/// The one field that keeps a frame from being an RDMA packet. It displays as a sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Damage {
    header: &'static str,
    field: &'static str,
    found: u64,
    right: u64,
    /// Whether the ICRC was computed over the wrong value, so that the sender meant it.
    was_meant: bool,
}

impl Damage {
    /// The UDP port, if the packet is sound and only on a port that the dialect does not have.
    pub fn other_port(&self) -> Option<u64> {
        (self.was_meant && self.header == Udp::LAYOUT.name()).then_some(self.found)
    }
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { header, field, found, right, .. } = self;
        if field.ends_with("type") {
            return write!(f, "{header}.{field} is {found:#06x}, where RDMA has {right:#06x}");
        }
        write!(f, "{header}.{field} is {found}, where RDMA has {right}")
    }
}

/// A field of a frame, and a value with which the frame might be RDMA.
struct Suspect {
    layout: &'static Layout<'static>,
    field: &'static Field<'static>,
    at: usize,
    right: u64,
}

impl Suspect {
    fn new<H: Table, T: FieldType>(
        field: Accessor<H, T>,
        at: usize,
        right: impl Into<u64>,
    ) -> Self {
        Self { layout: H::LAYOUT, field: field.field(), at, right: right.into() }
    }

    /// Gives the field a value, and returns the one that it had.
    fn swap(&self, frame: &mut [u8], new: u64) -> Option<u64> {
        let row = self.layout.fields().iter().position(|row| row == self.field)?;
        let header = frame.get_mut(self.at..)?;
        let Value::Int(old) = self.layout.get(row, header).ok()? else { return None };
        self.layout.set(row, header, Value::Int(new)).ok().map(|()| old)
    }
}

/// What is wrong with a frame that has no packet, if it would have one with another value in one field.
pub(super) fn damage(
    dialect: DialectRef<'_>,
    link: Link,
    frame: &[u8],
    network: &Network,
) -> Option<Damage> {
    if let Link::After(found) = link
        && let Some(right) = ETHERTYPES.into_iter().find(|right| {
            tunnel::find(dialect, Link::After(*right), frame)
                .is_ok_and(|it| is_shaped(&it.packet()))
        })
    {
        let [found, right] = [found, right].map(|ethertype| ethertype.0.into());
        return Some(Damage { header: "eth", field: "ethertype", found, right, was_meant: false });
    }
    let mut mended = frame.to_vec();
    suspects(dialect, frame, network).into_iter().find_map(|suspect| {
        let found = suspect.swap(&mut mended, suspect.right)?;
        let was_meant = judge(dialect, link, frame, &mended, suspect.at);
        suspect.swap(&mut mended, found);
        let header = suspect.layout.name();
        let field = suspect.field.name()?;
        Some(Damage { header, field, found, right: suspect.right, was_meant: was_meant? })
    })
}

fn suspects(dialect: DialectRef<'_>, frame: &[u8], network: &Network) -> Vec<Suspect> {
    let mut suspects = Vec::new();
    let mut tags_at = network.link_at;
    if network.link == Link::Ethernet {
        suspects.extend(ETHERTYPES.map(|it| Suspect::new(Eth::ethertype, network.link_at, it.0)));
        tags_at += Eth::SIZE;
    }
    // A packet has at most two tags, and any before those have been taken off.
    for at in (tags_at..network.at).step_by(Vlan::SIZE).take(2) {
        suspects.extend(ETHERTYPES.map(|it| Suspect::new(Vlan::ethertype, at, it.0)));
    }
    let at = network.at;
    if network.link == Link::Ip {
        suspects
            .extend([Ipv4::VERSION, Ipv6::VERSION].map(|it| Suspect::new(Ipv4::version, at, it)));
    }
    match network.ethertype {
        EtherType::IPV4 => suspects.extend([
            Suspect::new(Ipv4::protocol, at, IpProtocol::UDP.0),
            Suspect::new(Ipv4::ihl, at, Ipv4::MIN_IHL),
            Suspect::new(Ipv4::fragment_offset, at, 0_u8),
            Suspect::new(Ipv4::flags, at, Ipv4Flags::DONT_FRAGMENT.0),
            Suspect::new(Ipv4::flags, at, 0_u8),
        ]),
        EtherType::IPV6 => suspects.push(Suspect::new(Ipv6::next_header, at, IpProtocol::UDP.0)),
        _ => {}
    }
    if let Some(datagram) = network.datagram(frame)
        && datagram.protocol == IpProtocol::UDP
    {
        let ports = [dialect.udp_port(), Udp::ROCE_V2_PORT].into_iter().chain(tunnel::UDP_PORTS);
        suspects.extend(ports.map(|port| Suspect::new(Udp::dst_port, datagram.payload_at, port)));
    }
    suspects
}

/// It is `None` unless the mended frame is surely RDMA, and otherwise says whether its ICRC covers
/// the value that was found. The header that was mended starts at `at`.
fn judge(
    dialect: DialectRef<'_>,
    link: Link,
    frame: &[u8],
    mended: &[u8],
    at: usize,
) -> Option<bool> {
    let inner = tunnel::find(dialect, link, mended).ok()?;
    let packet = inner.packet();
    let network =
        [Slot::Grh, Slot::Ipv4, Slot::Ipv6].into_iter().find_map(|it| packet.offset_of(it));
    let covered_from = inner.offset() + network?;
    // Outside the ICRC, the headers that follow are evidence enough. Within it they are not, since
    // any datagram becomes RoCEv2 with the right port.
    if at < covered_from {
        return is_shaped(&packet).then_some(false);
    }
    let covers_original = || {
        let mut icrc = crate::checksum::Icrc::new(packet.framing()?);
        icrc.update(frame.get(covered_from..inner.offset() + packet.icrc_range()?.start)?);
        Some(icrc.finish().ok()? == packet.icrc()?)
    };
    if packet.verify().icrc_is_right() == Some(true) {
        return Some(false);
    }
    if covers_original() == Some(true) {
        return Some(true);
    }
    // Without an ICRC, it takes a BTH that one datagram in millions has by chance.
    let bth: Bth = packet.header().ok()?;
    let is_usual =
        !bth.opcode.is_reserved() && bth.p_key == Bth::default().p_key && bth.dest_qp != 0;
    (is_usual && is_shaped(&packet)).then_some(false)
}

/// Whether a packet's versions and lengths agree, whatever its checksums are.
fn is_shaped(packet: &Packet<'_>) -> bool {
    use ProblemKind::{Icrc, Ipv4Checksum, UdpChecksum};
    let report = packet.verify();
    let is_sound = report.problems().all(|it| matches!(it.kind, Icrc | Ipv4Checksum | UdpChecksum));
    report.icrc_is_right() == Some(true) || (is_sound && packet.wire_len().is_some())
}

/// Whether RoCE starts somewhere in the first of these bytes.
pub(super) fn wraps_rdma(dialect: DialectRef<'_>, bytes: &[u8]) -> bool {
    (0..bytes.len().min(LONGEST_WRAPPER)).any(|at| {
        [Link::Ip, Link::After(EtherType::ROCE_V1)].into_iter().any(|link| {
            let rest = &bytes[at..];
            matches!(Ipv4::version.get(rest), Ok(Ipv4::VERSION | Ipv6::VERSION))
                && dialect.parse(link, rest).is_ok_and(|packet| is_shaped(&packet))
        })
    })
}

/// Whether a fragment is the first of a RoCEv2 datagram. A later one does not show its port.
pub(super) fn starts_roce(dialect: DialectRef<'_>, frame: &[u8], network: &Network) -> bool {
    let Some(datagram) = network.datagram(frame) else { return false };
    let mut udp = frame.get(datagram.payload_at..).unwrap_or_default();
    let fragment_offset = if datagram.protocol == IpProtocol::FRAGMENT {
        let header = udp.split_off(..Ipv6Extension::SIZE).unwrap_or_default();
        Ipv6Extension::fragment_offset.get(header)
    } else {
        Ipv4::fragment_offset.get(&frame[network.at..])
    };
    fragment_offset == Ok(0)
        && Udp::dst_port
            .get(udp)
            .is_ok_and(|port| [Udp::ROCE_V2_PORT, dialect.udp_port()].contains(&port))
}
