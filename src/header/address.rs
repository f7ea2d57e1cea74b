//! MAC addresses and GIDs.

use core::fmt;
use core::net::{AddrParseError, IpAddr, Ipv4Addr, Ipv6Addr};
use core::str::FromStr;

use crate::table::{Field, Value, byte_string_type};

/// An Ethernet address. It is written and parsed as `02:00:00:00:00:01`.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Mac(pub [u8; 6]);

/// A global identifier. It is written as an IPv6 address, and parsed from any IP address.
#[doc(alias = "ib_gid")]
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Gid(pub [u8; 16]);

macro_rules! address_type {
    ($Address:ident, $len:literal, $format:ident) => {
        byte_string_type!($Address, $len, $format, $Address([0; $len]));

        impl $Address {
            #[cfg_attr(not(debug_assertions), inline(always))]
            const fn octets(self) -> [u8; $len] {
                self.0
            }
        }

        impl From<[u8; $len]> for $Address {
            #[cfg_attr(not(debug_assertions), inline(always))]
            fn from(octets: [u8; $len]) -> Self {
                Self(octets)
            }
        }

        impl fmt::Display for $Address {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                Field::of::<Self>("", 0, $len * 8).display(Value::Bytes(&self.0)).fmt(f)
            }
        }

        impl fmt::Debug for $Address {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }
    };
}
address_type!(Mac, 6, Mac);
address_type!(Gid, 16, Ipv6);

/// The text was not six pairs of hex digits with colons or hyphens between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ParseMacError;

impl fmt::Display for ParseMacError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a MAC address is six pairs of hex digits, such as 02:00:00:00:00:01")
    }
}

impl core::error::Error for ParseMacError {}

impl FromStr for Mac {
    type Err = ParseMacError;

    fn from_str(text: &str) -> Result<Self, ParseMacError> {
        let ((groups, last), mut mac) = (text.as_bytes().as_chunks::<3>(), Self::default());
        let (5, &[high, low]) = (groups.len(), last) else { return Err(ParseMacError) };
        let digit = |c: u8| char::from(c).to_digit(16).map(|it| it as u8).ok_or(ParseMacError);
        for (byte, &[high, low, separator]) in
            mac.0.iter_mut().zip(groups.iter().chain([&[high, low, b':']]))
        {
            *byte = digit(high)? << 4 | digit(low)?;
            matches!(separator, b':' | b'-').then_some(()).ok_or(ParseMacError)?;
        }
        Ok(mac)
    }
}

impl Gid {
    /// The address as RoCEv2 uses it: IPv4 if the GID is `::ffff:a.b.c.d`, and otherwise IPv6.
    #[doc(alias = "rdma_gid2ip")]
    pub const fn to_ip(self) -> IpAddr {
        Ipv6Addr::from_bits(u128::from_be_bytes(self.0)).to_canonical()
    }

    /// Whether the GID starts with `fe80::/64`.
    #[doc(alias = "rdma_link_local_addr")]
    pub const fn is_link_local(self) -> bool {
        matches!(self.0, [0xfe, 0x80, 0, 0, 0, 0, 0, 0, ..])
    }

    /// Whether the GID starts with `ff` or maps an IPv4 multicast address.
    #[doc(alias = "rdma_is_multicast_addr")]
    pub const fn is_multicast(self) -> bool {
        self.to_ip().is_multicast()
    }
}

impl From<Ipv6Addr> for Gid {
    fn from(address: Ipv6Addr) -> Self {
        Self(address.octets())
    }
}

/// Maps the address to `::ffff:a.b.c.d`.
impl From<Ipv4Addr> for Gid {
    fn from(address: Ipv4Addr) -> Self {
        address.to_ipv6_mapped().into()
    }
}

impl From<IpAddr> for Gid {
    #[doc(alias = "rdma_ip2gid")]
    fn from(address: IpAddr) -> Self {
        match address {
            IpAddr::V4(v4) => v4.into(),
            IpAddr::V6(v6) => v6.into(),
        }
    }
}

impl From<Gid> for Ipv6Addr {
    fn from(gid: Gid) -> Self {
        gid.0.into()
    }
}

impl FromStr for Gid {
    type Err = AddrParseError;

    fn from_str(text: &str) -> Result<Self, AddrParseError> {
        text.parse::<IpAddr>().map(Self::from)
    }
}
