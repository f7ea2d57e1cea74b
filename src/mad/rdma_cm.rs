//! How RDMA-CM puts IP addresses and ports into CM messages.

use core::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use super::{CmReq, CmSidrReq};
use crate::header::{Ipv4, Ipv6};
use crate::table::Table;
use crate::{Result, codes, layout};

codes! {
    /// A range of service ids, in which the low 16 bits are a port.
    pub struct PortSpace(u16) {
        IPOIB = 0x0002,
        TCP = 0x0106,
        UDP = 0x0111,
        IB = 0x013f,
    }
}

layout! {
    /// The start of a request's private data. The destination port is in the service id.
    #[doc(alias = "cma_hdr")]
    pub struct RdmaCm as "rdma_cm": 36 bytes, Network {
        major_version: u8        = 0, 4;
        minor_version: u8        = 4, 4;
        /// 4 or 6.
        ip_version: u8           = 8, 4 => Ipv4::VERSION;
        _                        = 12, 4;
        source_port: u16         = 16, 16;
        /// An IPv4 address follows twelve zero bytes: it is not mapped as in a GID.
        source_ip: Ipv6Addr      = 32, 128;
        /// An IPv4 address follows twelve zero bytes: it is not mapped as in a GID.
        destination_ip: Ipv6Addr = 160, 128;
    }
}

impl PortSpace {
    /// The service id of a port in this space.
    #[doc(alias = "rdma_get_service_id")]
    pub const fn service_id(self, port: u16) -> u64 {
        (self.0 as u64) << u16::BITS | port as u64
    }

    /// The space and port of a service id, if it is in one of the named spaces.
    pub fn split(service_id: u64) -> Option<(Self, u16)> {
        let space = Self(u16::try_from(service_id >> u16::BITS).ok()?);
        space.name().map(|_| (space, service_id as u16))
    }
}

impl RdmaCm {
    /// The header for a connection between two addresses.
    ///
    /// # Errors
    ///
    /// If one is IPv4 and the other IPv6.
    pub fn new(source: SocketAddr, destination: IpAddr) -> Result<Self> {
        let widen = |address| match address {
            IpAddr::V4(v4) => (Ipv4::VERSION, v4.to_ipv6_compatible()),
            IpAddr::V6(v6) => (Ipv6::VERSION, v6),
        };
        let ((ip_version, source_ip), (other, destination_ip)) =
            (widen(source.ip()), widen(destination));
        Self::ip_version.require(other, ip_version)?;
        Ok(Self {
            ip_version,
            source_port: source.port(),
            source_ip,
            destination_ip,
            ..Default::default()
        })
    }

    /// The requester's address and port.
    pub fn source(&self) -> SocketAddr {
        SocketAddr::new(self.narrow(self.source_ip), self.source_port)
    }

    /// The listener's address.
    pub fn destination(&self) -> IpAddr {
        self.narrow(self.destination_ip)
    }

    fn narrow(&self, address: Ipv6Addr) -> IpAddr {
        let [.., a, b, c, d] = address.octets();
        if self.ip_version == Ipv4::VERSION {
            Ipv4Addr::new(a, b, c, d).into()
        } else {
            address.into()
        }
    }

    fn within(service_id: u64, private_data: &[u8]) -> Option<Self> {
        let header = PortSpace::split(service_id).map(|_| Self::load(private_data))?;
        let is_ip = matches!(header.ip_version, Ipv4::VERSION | Ipv6::VERSION);
        (header.major_version == 0 && is_ip).then_some(header)
    }
}

impl CmReq {
    /// The IP addresses in the private data, if RDMA-CM made this request with some.
    pub fn rdma_cm(&self) -> Option<RdmaCm> {
        RdmaCm::within(self.service_id, &self.private_data)
    }
}

impl CmSidrReq {
    /// The IP addresses in the private data, if RDMA-CM made this request with some.
    pub fn rdma_cm(&self) -> Option<RdmaCm> {
        RdmaCm::within(self.service_id, &self.private_data)
    }
}
