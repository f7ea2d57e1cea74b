//! The checksums of one outer layer.

use super::headers::{Gre, GreChecksum};
use crate::checksum::{self, Sum};
use crate::header::{IpProtocol, Ipv4, Ipv6, Udp};
use crate::table::{Accessor, Table};

/// The IP datagram that carries a tunnel. Offsets count from the start of the frame.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Carrier {
    ip: usize,
    is_ipv4: bool,
    /// Where IPv6's last address on the route is, which is the one that UDP's checksum covers.
    destination: usize,
    /// Where the IP header's options or extension headers end.
    pub(super) transport: usize,
    /// UDP, or GRE if that has a checksum.
    pub(super) protocol: Option<IpProtocol>,
    pub(super) has_segments: bool,
    /// Whether the frame has all the bytes that the lengths claim, and its destination is known.
    pub(super) is_whole: bool,
    pub(super) is_fragment: bool,
}

/// Where a checksum lies in the frame, and its right bytes.
pub(crate) type Right = (usize, [u8; 2]);

const fn byte_of<H: Table, T: crate::table::FieldType>(field: Accessor<H, T>) -> usize {
    field.field().offset() as usize / 8
}

impl Carrier {
    /// A datagram whose IP header starts at `ip`, before anything more is known of it.
    #[inline]
    pub(super) fn new(ip: usize, is_ipv4: bool) -> Self {
        let destination = ip.wrapping_add(const { byte_of(Ipv6::dst) });
        Self { ip, is_ipv4, destination, ..Self::default() }
    }

    /// Notes a list of segments, whose first is the last to be visited.
    pub(super) const fn route(&mut self, segments: usize, is_under_way: bool) {
        self.has_segments = true;
        if is_under_way {
            self.destination = segments;
        }
    }

    pub(super) const fn extensions_len(&self) -> usize {
        self.transport.wrapping_sub(self.ip).wrapping_sub(Ipv6::SIZE)
    }

    /// The checksums that can be computed, for a `frame` that ends where the datagram does.
    pub(super) fn checksums(&self, frame: &[u8]) -> impl Iterator<Item = Right> + use<> {
        let header = frame.get(self.ip..self.transport).filter(|_| self.is_ipv4);
        let ipv4 = header.map(|header| {
            (self.ip.wrapping_add(const { byte_of(Ipv4::checksum) }), checksum::ipv4_header(header))
        });
        [ipv4, self.transport_checksum(frame)]
            .into_iter()
            .flatten()
            .map(|(at, sum)| (at, sum.to_be_bytes()))
    }

    fn transport_checksum(&self, frame: &[u8]) -> Option<(usize, u16)> {
        let (at, _, sum) = self.transport_sum(frame).filter(|_| self.can_be_summed())?;
        Some((at, self.finish(sum.finish())))
    }

    /// A checksum that cannot be computed, as that of a cut datagram, after the change from `old` to
    /// `new`. It is right if it was.
    pub(super) fn carried_over(&self, old: &[u8], new: &[u8]) -> Option<Right> {
        let (at, found, before) = self.transport_sum(old).filter(|_| !self.can_be_summed())?;
        let sum = checksum::updated(found, before, self.transport_sum(new)?.2);
        Some((at, self.finish(sum).to_be_bytes()))
    }

    const fn can_be_summed(&self) -> bool {
        self.is_whole && !self.is_fragment
    }

    fn finish(&self, sum: u16) -> u16 {
        if self.protocol == Some(IpProtocol::UDP) { checksum::never_zero(sum) } else { sum }
    }

    /// Where the checksum is, its value, and the sum of the other bytes that it covers.
    fn transport_sum(&self, frame: &[u8]) -> Option<(usize, u16, Sum)> {
        let covered = frame.get(self.transport..)?;
        if self.protocol? == IpProtocol::GRE {
            let found = GreChecksum::checksum.load(covered.get(Gre::SIZE..)?);
            let sum = Sum::default().add(covered).without(found);
            return Some((self.transport.wrapping_add(Gre::SIZE), found, sum));
        }
        let found @ 1.. = Udp::checksum.load(covered) else { return None };
        let mut ip = [0; Ipv6::SIZE];
        ip.iter_mut().zip(frame.get(self.ip..)?).for_each(|(copy, byte)| *copy = *byte);
        if !self.is_ipv4 {
            Ipv6::dst.store(&mut ip, (*frame.get(self.destination..)?.first_chunk::<16>()?).into());
        }
        let sum = checksum::transport(&ip, self.is_ipv4, IpProtocol::UDP, covered.len());
        let at = self.transport.wrapping_add(const { byte_of(Udp::checksum) });
        Some((at, found, sum.add(covered).without(found)))
    }
}
