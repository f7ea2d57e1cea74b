//! The sorts of tunnel.

use core::fmt;

/// A sort of tunnel. It displays as its [`name`](Self::name).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Tunnel {
    /// GRE that carries IP, RoCEv1 or, without a key, Ethernet.
    Gre,
    /// GRE that has a key and carries Ethernet.
    Nvgre,
    /// ERSPAN type I, which has no header of its own.
    Erspan1,
    /// ERSPAN type II.
    Erspan2,
    /// ERSPAN type III.
    Erspan3,
    /// A Mellanox switch's mirror, with the GRE protocol 0x8949.
    Mellanox,
    /// VXLAN, on port 4789 or on Linux's 8472.
    Vxlan,
    /// VXLAN-GPE.
    VxlanGpe,
    /// Geneve.
    Geneve,
    /// Either version of IP in either. SRv6 without a routing header looks the same.
    IpInIp,
    /// IP behind a segment routing header, or Ethernet directly in IP.
    Srv6,
}

impl Tunnel {
    /// The name that the command line uses, such as `erspan2`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Gre => "gre",
            Self::Nvgre => "nvgre",
            Self::Erspan1 => "erspan1",
            Self::Erspan2 => "erspan2",
            Self::Erspan3 => "erspan3",
            Self::Mellanox => "mellanox",
            Self::Vxlan => "vxlan",
            Self::VxlanGpe => "vxlan-gpe",
            Self::Geneve => "geneve",
            Self::IpInIp => "ipip",
            Self::Srv6 => "srv6",
        }
    }
}

impl fmt::Display for Tunnel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
