//! The address rules of InfiniBand over Ethernet, which became RoCEv1.
//!
//! ```
//! use ibpack::header::{Mac, iboe};
//!
//! let mac = Mac([0x00, 0x02, 0xc9, 0x12, 0x34, 0x56]);
//! let gid = iboe::link_local_gid(mac, Some(100))?;
//! assert_eq!(gid.to_string(), "fe80::202:c900:6412:3456");
//! assert_eq!((iboe::mac(gid), iboe::vlan_id(gid)), (Some(mac), Some(100)));
//! # Ok::<(), ibpack::Error>(())
//! ```

use core::net::IpAddr;

use super::{Gid, Lrh, Mac, Vlan};
use crate::Result;

/// The bit of a MAC's first byte that an interface identifier holds inverted.
const LOCAL_BIT: u8 = 0x02;
const NO_VLAN: u16 = 0xfffe;

/// The link-local GID of a port, with the VLAN id in bytes 11 and 12. VLAN 0 is a real tag.
///
/// # Errors
///
/// If the id is wider than 12 bits.
#[doc(alias = "iboe_mac_vlan_to_ll")]
pub fn link_local_gid(mac: Mac, vlan_id: Option<u16>) -> Result<Gid> {
    Vlan::vid.check(vlan_id.unwrap_or(0))?;
    let [high, low] = vlan_id.unwrap_or(NO_VLAN).to_be_bytes();
    let [a, b, c, d, e, f] = mac.0;
    Ok(Gid([0xfe, 0x80, 0, 0, 0, 0, 0, 0, a ^ LOCAL_BIT, b, c, high, low, d, e, f]))
}

/// The MAC in a link-local GID, or `None` for any other GID.
#[doc(alias = "rdma_get_ll_mac")]
pub fn mac(gid: Gid) -> Option<Mac> {
    let [.., a, b, c, _, _, d, e, f] = gid.0;
    gid.is_link_local().then_some(Mac([a ^ LOCAL_BIT, b, c, d, e, f]))
}

/// The VLAN id in a link-local GID, or `None` if it has none or is not link-local.
///
/// Use this only on GIDs made by [`link_local_gid`]'s rule. Today's GIDs are IP addresses, and
/// any two bytes of one can look like an id.
#[doc(alias = "rdma_get_vlan_id")]
pub fn vlan_id(gid: Gid) -> Option<u16> {
    let [.., high, low, _, _, _] = gid.0;
    let id = u16::from_be_bytes([high, low]);
    (gid.is_link_local() && Vlan::vid.check(id).is_ok()).then_some(id)
}

/// The Ethernet group address for a multicast GID, or `None` for a unicast one.
///
/// A mapped IPv4 group gets `01:00:5e` and any other group `33:33`, as in Linux's
/// `ib_resolve_eth_dmac`. Its older `rdma_get_mcast_mac` always gives `33:33`.
#[doc(alias("ib_resolve_eth_dmac", "rdma_get_mcast_mac"))]
pub fn multicast_mac(gid: Gid) -> Option<Mac> {
    let [.., a, b, c, d] = gid.0;
    gid.is_multicast().then_some(match gid.to_ip() {
        IpAddr::V4(_) => Mac([0x01, 0x00, 0x5e, b & 0x7f, c, d]),
        IpAddr::V6(_) => Mac([0x33, 0x33, a, b, c, d]),
    })
}

/// The 802.1Q priority for a service level. Levels 8 to 15 share the priorities of 0 to 7.
///
/// # Errors
///
/// If `sl` is above 15.
pub fn sl_to_priority(sl: u8) -> Result<u8> {
    Lrh::sl.check(sl)?;
    Ok(sl & 7)
}

/// The service level that RDMA-CM chose for an IP type of service under IBoE: its top three bits.
/// Linux now asks the network device instead.
pub const fn tos_to_sl(tos: u8) -> u8 {
    tos >> 5
}
