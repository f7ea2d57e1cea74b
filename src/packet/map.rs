//! Tells RDMA from other traffic, and finds the headers up to the BTH.

use super::{Link, from};
use crate::checksum::{ICRC_SIZE, VCRC_SIZE};
use crate::header::{
    Eth, EtherType, Framing, Grh, IpProtocol, Ipv4, Ipv6, Lnh, Lrh, Opcode, PacketHeader, Rwh,
    Slot, Udp, Vlan,
};
use crate::table::{Accessor, FieldType, Table, rarely};
use crate::{Error, ErrorKind, Result};

/// What the link carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cargo {
    Transport(Framing),
    RawRwh,
    RawIpv6,
}

/// Where a packet's headers are. Nothing says that the bytes reach that far.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Map {
    pub(super) cargo: Cargo,
    has_eth: bool,
    tags: u8,
    // Single bytes let the compiler see that sums of offsets cannot overflow.
    network: u8,
    bth: u8,
}

impl Map {
    /// The map of a packet without IP options.
    #[inline(always)]
    pub(super) const fn of(framing: Framing, tags: u8) -> Self {
        Self::new(Cargo::Transport(framing), !framing.is_native(), tags, Ipv4::SIZE)
    }

    #[inline(always)]
    const fn new(cargo: Cargo, has_eth: bool, tags: u8, ipv4_size: usize) -> Self {
        let network = Self::link_size(has_eth, tags);
        let size = match cargo {
            Cargo::Transport(Framing::IbLocal) => Lrh::SIZE,
            Cargo::Transport(Framing::IbGlobal) => Lrh::SIZE + Grh::SIZE,
            Cargo::Transport(Framing::RoceV1) => Grh::SIZE,
            Cargo::Transport(Framing::RoceV2Ipv4) => ipv4_size.wrapping_add(Udp::SIZE),
            Cargo::Transport(Framing::RoceV2Ipv6) => Ipv6::SIZE + Udp::SIZE,
            Cargo::RawRwh => Lrh::SIZE + Rwh::SIZE,
            Cargo::RawIpv6 => Lrh::SIZE + Ipv6::SIZE,
        };
        // The longest run of headers, two tags and IPv4 with every option, is 90 bytes.
        Self { cargo, has_eth, tags, network: network as u8, bth: network.wrapping_add(size) as u8 }
    }

    #[inline(always)]
    const fn link_size(has_eth: bool, tags: u8) -> usize {
        has_eth as usize * Eth::SIZE + tags as usize * Vlan::SIZE
    }

    /// Gives `then` the map that the link header announces. It is called from one place for each
    /// shape, so that a caller can have code for each with every offset a constant.
    #[inline(always)]
    pub(super) fn announced<T>(
        link: Link,
        bytes: &[u8],
        then: impl Fn(Self) -> Result<T>,
    ) -> Result<T> {
        let native = |cargo| Self::new(cargo, false, 0, 0);
        let first = match link {
            Link::InfiniBand => {
                return match Lrh::lnh.get(bytes)? {
                    Lnh::BTH => then(Self::of(Framing::IbLocal, 0)),
                    Lnh::GRH => then(Self::of(Framing::IbGlobal, 0)),
                    Lnh::IPV6 => then(native(Cargo::RawIpv6)),
                    _ => then(native(Cargo::RawRwh)),
                };
            }
            Link::Ethernet => {
                return Self::through_tags(Eth::ethertype.get(bytes)?, true, bytes, then);
            }
            Link::After(ethertype) => ethertype,
            Link::Ip => match Ipv4::version.get(bytes)? {
                Ipv4::VERSION => EtherType::IPV4,
                Ipv6::VERSION => EtherType::IPV6,
                other => return Err(Ipv4::version.refuse(ErrorKind::NotRdma, other)),
            },
        };
        Self::through_tags(first, false, bytes, then)
    }

    #[inline(always)]
    fn through_tags<T>(
        first: EtherType,
        has_eth: bool,
        bytes: &[u8],
        then: impl Fn(Self) -> Result<T>,
    ) -> Result<T> {
        if !first.is_tag() {
            return Self::announced_by(first, has_eth, 0, then);
        }
        if first != EtherType::VLAN {
            rarely();
        }
        let second = Self::after_tag(Slot::Vlan, has_eth, 0, bytes)?;
        if !second.is_tag() {
            return Self::announced_by(second, has_eth, 1, then);
        }
        rarely();
        Self::announced_by(Self::after_tag(Slot::Vlan2, has_eth, 1, bytes)?, has_eth, 2, then)
    }

    #[inline(always)]
    fn announced_by<T>(
        ethertype: EtherType,
        has_eth: bool,
        tags: u8,
        then: impl Fn(Self) -> Result<T>,
    ) -> Result<T> {
        let map = |framing| Self::new(Cargo::Transport(framing), has_eth, tags, Ipv4::SIZE);
        match ethertype {
            EtherType::IPV4 => then(map(Framing::RoceV2Ipv4)),
            EtherType::IPV6 => then(map(Framing::RoceV2Ipv6)),
            EtherType::ROCE_V1 => then(map(Framing::RoceV1)),
            other => Err(Self::foreign(other, has_eth, tags)),
        }
    }

    /// Requires that an announced IP datagram is RoCEv2, and makes room for its options.
    #[inline(always)]
    pub(super) fn confirm(self, bytes: &[u8]) -> Result<Self> {
        let ip = from(bytes, self.network());
        match self.framing() {
            Some(Framing::RoceV2Ipv4) => {
                identify_ipv4(ip).map(|size| Self::new(self.cargo, self.has_eth, self.tags, size))
            }
            Some(Framing::RoceV2Ipv6) => identify_ipv6(ip).map(|()| self),
            _ => Ok(self),
        }
        .map_err(|error| error.at(self.network()))
    }

    #[inline(always)]
    fn after_tag(slot: Slot, has_eth: bool, earlier: u8, bytes: &[u8]) -> Result<EtherType> {
        let at = Self::link_size(has_eth, earlier);
        Vlan::ethertype.get(from(bytes, at)).map_err(|error| error.in_header(slot.name()).at(at))
    }

    #[cold]
    fn foreign(ethertype: EtherType, has_eth: bool, tags: u8) -> Error {
        let Some(earlier) = tags.checked_sub(1) else {
            return Eth::ethertype.refuse(ErrorKind::NotRdma, ethertype);
        };
        let slot = if earlier == 0 { Slot::Vlan } else { Slot::Vlan2 };
        let error = Vlan::ethertype.refuse(ErrorKind::NotRdma, ethertype);
        error.in_header(slot.name()).at(Self::link_size(has_eth, earlier))
    }

    #[inline(always)]
    pub(super) const fn framing(&self) -> Option<Framing> {
        match self.cargo {
            Cargo::Transport(framing) => Some(framing),
            _ => None,
        }
    }

    /// Runs `work` from one place for each framing, so that it is compiled for each with every
    /// offset a constant. It gets a count of bytes to skip, and the map of those that follow.
    #[inline(always)]
    pub(super) fn specialise<T>(&self, work: impl FnOnce(usize, Self) -> T) -> T {
        let bare = |framing| Self::new(Cargo::Transport(framing), false, 0, Ipv4::SIZE);
        let (skip, size) = (self.network(), self.bth.wrapping_sub(self.network));
        match self.framing() {
            Some(Framing::RoceV2Ipv4) if size == bare(Framing::RoceV2Ipv4).bth => {
                work(skip, bare(Framing::RoceV2Ipv4))
            }
            Some(Framing::RoceV2Ipv6) => work(skip, bare(Framing::RoceV2Ipv6)),
            Some(Framing::RoceV1) => work(skip, bare(Framing::RoceV1)),
            Some(Framing::IbLocal) => work(0, bare(Framing::IbLocal)),
            Some(Framing::IbGlobal) => work(0, bare(Framing::IbGlobal)),
            _ => work(0, *self),
        }
    }

    #[inline(always)]
    pub(super) const fn tags(&self) -> u8 {
        self.tags
    }

    /// Where the LRH, or on RoCE the GRH or IP header, starts.
    #[inline(always)]
    pub(super) const fn network(&self) -> usize {
        self.network as usize
    }

    /// Where the BTH starts, or a raw packet's data.
    #[inline(always)]
    pub(super) const fn bth(&self) -> usize {
        self.bth as usize
    }

    /// Where the UDP header starts, if there is one.
    #[inline(always)]
    pub(super) const fn udp(&self) -> usize {
        self.bth().saturating_sub(Udp::SIZE)
    }

    #[inline(always)]
    pub(super) const fn icrc_size(&self) -> usize {
        if self.framing().is_some() { ICRC_SIZE } else { 0 }
    }

    #[inline(always)]
    pub(super) const fn vcrc_size(&self) -> usize {
        match self.framing() {
            Some(framing) if !framing.is_native() => 0,
            _ => VCRC_SIZE,
        }
    }

    /// Where a header starts, if a packet with this map and opcode has it.
    #[inline(always)]
    pub(super) fn locate(&self, slot: Slot, opcode: Opcode) -> Option<usize> {
        use Cargo::{RawIpv6, RawRwh, Transport};
        use Framing::{IbGlobal, RoceV1, RoceV2Ipv4, RoceV2Ipv6};
        match (slot, self.cargo) {
            (Slot::Lrh, _) => (self.vcrc_size() != 0).then_some(0),
            (Slot::Eth, _) => self.has_eth.then_some(0),
            (Slot::Vlan, _) => (self.tags > 0).then_some(Self::link_size(self.has_eth, 0)),
            (Slot::Vlan2, _) => (self.tags > 1).then_some(Self::link_size(self.has_eth, 1)),
            (Slot::Rwh, RawRwh) | (Slot::Ipv6, RawIpv6) | (Slot::Grh, Transport(IbGlobal)) => {
                Some(Lrh::SIZE)
            }
            (Slot::Grh, Transport(RoceV1))
            | (Slot::Ipv4, Transport(RoceV2Ipv4))
            | (Slot::Ipv6, Transport(RoceV2Ipv6)) => Some(self.network()),
            (Slot::Udp, Transport(RoceV2Ipv4 | RoceV2Ipv6)) => Some(self.udp()),
            (Slot::Bth, Transport(_)) => Some(self.bth()),
            (_, Transport(_)) => Some(self.bth() + opcode.extensions().offset(slot)?),
            _ => None,
        }
    }

    /// Like [`Self::locate`], with an error for a header that is not there.
    #[inline(always)]
    pub(super) fn require(&self, slot: Slot, opcode: Opcode) -> Result<usize> {
        self.locate(slot, opcode).ok_or(Error::new(ErrorKind::NoSuchHeader, slot.name()))
    }

    /// Names the first header that `len` bytes do not hold.
    #[cold]
    pub(super) fn first_missing(self, opcode: Opcode, len: usize) -> Error {
        let mut headers =
            Slot::ALL.iter().filter_map(|&slot| Some((slot, self.locate(slot, opcode)?)));
        let (slot, at) = headers
            .find(|(slot, at)| at.saturating_add(slot.size()) > len)
            .unwrap_or((Slot::Bth, self.bth()));
        Error::short(slot.name(), len.saturating_sub(at), slot.size()).at(at)
    }

    /// Requires a value of a field up to the BTH's, if there is such a header.
    #[inline(always)]
    pub(super) fn require_value<H: PacketHeader, T: FieldType>(
        &self,
        bytes: &[u8],
        field: Accessor<H, T>,
        right: T,
    ) -> Result<()> {
        let Some(at) = self.locate(H::SLOT, Opcode::default()) else { return Ok(()) };
        field.require(field.load(from(bytes, at)), right).map_err(|error| error.at(at))
    }
}

/// Returns the size of the IPv4 header.
#[inline(always)]
fn identify_ipv4(ip: &[u8]) -> Result<usize> {
    Ipv4::require(ip)?;
    let header = Ipv4::load(ip);
    require_udp(Ipv4::protocol, header.protocol)?;
    let size = Ipv4::size_with_options(ip);
    if !header.is_fragment() {
        return require_roce_port(ip, size).map(|()| size);
    }
    if header.fragment_offset != 0 {
        return Err(Ipv4::fragment_offset.refuse(ErrorKind::Fragment, header.fragment_offset));
    }
    // A first fragment has a port, which may show that it is not ours.
    require_roce_port(ip, size).and(Err(Ipv4::flags.refuse(ErrorKind::Fragment, header.flags)))
}

#[inline(always)]
fn identify_ipv6(ip: &[u8]) -> Result<()> {
    let next_header = Ipv6::next_header.get(ip)?;
    if next_header == IpProtocol::FRAGMENT {
        return Err(Ipv6::next_header.refuse(ErrorKind::Fragment, next_header));
    }
    require_udp(Ipv6::next_header, next_header)?;
    require_roce_port(ip, Ipv6::SIZE)
}

#[inline(always)]
fn require_udp<H: Table>(field: Accessor<H, IpProtocol>, protocol: IpProtocol) -> Result<()> {
    if protocol != IpProtocol::UDP {
        return Err(field.refuse(ErrorKind::NotRdma, protocol));
    }
    Ok(())
}

#[inline(always)]
fn require_roce_port(ip: &[u8], udp_at: usize) -> Result<()> {
    // The port is enough, even if the rest of the UDP header was cut off.
    const PORT_END: usize = Udp::LAYOUT.span(Udp::dst_port.field()).end;
    let udp = from(ip, udp_at);
    if udp.len() < PORT_END {
        return Err(Error::short(Slot::Udp.name(), udp.len(), Udp::SIZE).at(udp_at));
    }
    match Udp::dst_port.load(udp) {
        Udp::ROCE_V2_PORT => Ok(()),
        other => Err(Udp::dst_port.refuse(ErrorKind::NotRdma, other).at(udp_at)),
    }
}
