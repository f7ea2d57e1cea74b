//! The sorts of tunnel.

use crate::table::named_enum;

named_enum! {
    /// A sort of tunnel. It displays as its [`name`](Self::name).
    pub enum Tunnel {
        /// GRE that carries IP, RoCEv1 or, without a key, Ethernet.
        Gre = "gre",
        /// GRE that has a key and carries Ethernet.
        Nvgre = "nvgre",
        /// ERSPAN type I, which has no header of its own.
        Erspan1 = "erspan1",
        /// ERSPAN type II.
        Erspan2 = "erspan2",
        /// ERSPAN type III.
        Erspan3 = "erspan3",
        /// A Mellanox switch's mirror, with the GRE protocol 0x8949.
        Mellanox = "mellanox",
        /// VXLAN, on port 4789 or on Linux's 8472.
        Vxlan = "vxlan",
        /// VXLAN-GPE.
        VxlanGpe = "vxlan-gpe",
        /// Geneve.
        Geneve = "geneve",
        /// Either version of IP in either. SRv6 without a routing header looks the same.
        IpInIp = "ipip",
        /// IP behind a segment routing header, or Ethernet directly in IP.
        Srv6 = "srv6",
    }
    /// The name that the command line uses, such as `erspan2`.
    pub fn name;
}

impl Tunnel {
    /// Whether it has nothing but addresses, with which a sender can choose a path.
    #[cfg(feature = "flow")]
    pub(crate) const fn only_routes(self) -> bool {
        matches!(self, Self::IpInIp | Self::Srv6)
    }
}
