//! Where in a frame parsing starts.

use core::fmt;

use crate::header::{EtherType, Framing};

/// What a buffer starts with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Link {
    /// An Ethernet header, with up to two tags after it.
    Ethernet,
    /// An LRH.
    InfiniBand,
    /// An IPv4 or IPv6 header.
    Ip,
    /// Whatever follows this EtherType, as after the header of a Linux cooked capture.
    After(EtherType),
    /// A BTH, as a UDP socket gives it. The packet ends with its ICRC, where the bytes do.
    Bth,
}

impl From<Framing> for Link {
    /// What a packet that was built with this framing starts with.
    fn from(framing: Framing) -> Self {
        if framing.is_native() { Self::InfiniBand } else { Self::Ethernet }
    }
}

/// The name in golden files: `ethernet`, `infiniband`, `ip`, `bth`, or `after-0x8915` and the like.
impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ethernet => f.write_str("ethernet"),
            Self::InfiniBand => f.write_str("infiniband"),
            Self::Ip => f.write_str("ip"),
            Self::Bth => f.write_str("bth"),
            Self::After(ethertype) => write!(f, "after-{:#06x}", ethertype.0),
        }
    }
}

impl Link {
    /// The link that displays as `name`.
    pub fn from_name(name: &str) -> Option<Self> {
        Some(match name {
            "ethernet" => Self::Ethernet,
            "infiniband" => Self::InfiniBand,
            "ip" => Self::Ip,
            "bth" => Self::Bth,
            _ => Self::After(EtherType(
                u16::from_str_radix(name.strip_prefix("after-0x")?, 16).ok()?,
            )),
        })
    }
}
