//! The first 40 bytes of a UD receive buffer.

use crate::checksum::Sum;
use crate::header::{Framing, Gid, Grh, Ipv4, Ipv6, Slot};
use crate::packet::rules::Rules;
use crate::packet::slices::from;
use crate::{Error, ErrorKind, Result};

/// The network header that an adapter puts before a received datagram's payload.
///
/// An IPv4 header fills only the last 20 bytes, and the first 20 may be left over from an earlier
/// packet. Some adapters also zero its checksum, and then the bytes alone cannot settle it.
#[doc(alias = "rdma_network_hdr")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum GrhArea {
    /// From native InfiniBand or RoCEv1.
    Grh(Grh),
    /// From RoCEv2 over IPv4.
    Ipv4(Ipv4),
    /// From RoCEv2 over IPv6.
    Ipv6(Ipv6),
    /// The bytes fit IPv4 and one of the others. Parse again with a hint.
    Ambiguous,
}

const IPV4_AT: usize = GrhArea::SIZE - Ipv4::SIZE;

impl GrhArea {
    /// The area's size in bytes. The payload follows it.
    pub const SIZE: usize = Grh::SIZE;

    /// Reads the area. Give the framing as `hint` if the completion or the port tells it.
    ///
    /// # Errors
    ///
    /// If `bytes` is short, or holds no header that fits the hint, or none at all.
    #[doc(alias("ib_get_rdma_header_version", "ib_get_net_type_by_grh"))]
    pub fn parse(bytes: &[u8], hint: Option<Framing>) -> Result<Self> {
        let (grh, ipv6) = (Grh::unpack(bytes)?, Ipv6::unpack(bytes)?);
        let ipv4_bytes = from(bytes, IPV4_AT).get(..Ipv4::SIZE).unwrap_or_default();
        let ipv4 = Ipv4::unpack(ipv4_bytes)?;

        let as_grh = Grh::require_fixed(bytes).map(|()| Self::Grh(grh));
        let as_ipv6 = Ipv6::require_fixed(bytes).map(|()| Self::Ipv6(ipv6));
        let as_ipv4 = Ipv4::require_fixed(ipv4_bytes).map_err(|error| error.at(IPV4_AT));
        let as_ipv4 = as_ipv4.map(|()| Self::Ipv4(ipv4));

        match hint {
            Some(Framing::IbLocal) => Err(Error::new(ErrorKind::NoSuchHeader, Slot::Grh.name())),
            Some(Framing::IbGlobal | Framing::RoceV1) => as_grh,
            Some(Framing::RoceV2Ipv4) => as_ipv4,
            Some(Framing::RoceV2Ipv6) => as_ipv6,
            None => match (as_ipv4, as_ipv6.or(as_grh)) {
                (Ok(_), Ok(_)) if Sum::of_ipv4(ipv4_bytes).finish() != 0 => Ok(Self::Ambiguous),
                (Ok(area), _) => Ok(area),
                (Err(_), whole) => whole,
            },
        }
    }

    /// The source and destination GIDs, with IPv4 addresses mapped, unless the area is ambiguous.
    #[doc(alias = "ib_get_gids_from_rdma_hdr")]
    pub fn gids(&self) -> Option<(Gid, Gid)> {
        match self {
            Self::Grh(grh) => Some((grh.sgid, grh.dgid)),
            Self::Ipv4(ip) => Some((ip.src.into(), ip.dst.into())),
            Self::Ipv6(ip) => Some((ip.src.into(), ip.dst.into())),
            Self::Ambiguous => None,
        }
    }
}
