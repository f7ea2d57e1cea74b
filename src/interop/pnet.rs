//! Conversions from pnet's packets, and pnet's `Packet` trait on ours.
//!
//! ```
//! # use ibpack::header::{Bth, Framing};
//! # use ibpack::packet::{Builder, Envelope};
//! use ibpack::packet::Packet;
//! use pnet_packet::ethernet::EthernetPacket;
//!
//! # let mut frame = [0; 62];
//! # Builder::new(&Envelope::new(Framing::RoceV2Ipv4), Bth::default())?.pack(b"data", &mut frame)?;
//! let ethernet = EthernetPacket::new(&frame).unwrap();
//! let packet = Packet::try_from(&ethernet)?;
//! assert_eq!(pnet_packet::Packet::payload(&packet), b"data");
//! # Ok::<(), ibpack::Error>(())
//! ```

use pnet_packet::ethernet::EthernetPacket;
use pnet_packet::ipv4::Ipv4Packet;
use pnet_packet::ipv6::Ipv6Packet;

use crate::header::EtherType;
use crate::packet::{Link, Packet};
use crate::{Error, Result};

macro_rules! parse_from {
    ($($Pnet:ident => $link:expr),*) => {$(
        impl<'a> TryFrom<&'a $Pnet<'_>> for Packet<'a> {
            type Error = Error;

            fn try_from(packet: &'a $Pnet<'_>) -> Result<Self> {
                Self::parse($link, pnet_packet::Packet::packet(packet))
            }
        }
    )*};
}
parse_from! {
    EthernetPacket => Link::Ethernet,
    Ipv4Packet => Link::After(EtherType::IPV4),
    Ipv6Packet => Link::After(EtherType::IPV6)
}

/// `packet` is the whole frame, and `payload` is the RDMA payload without its pad.
impl pnet_packet::Packet for Packet<'_> {
    fn packet(&self) -> &[u8] {
        self.as_bytes()
    }

    fn payload(&self) -> &[u8] {
        Packet::payload(self)
    }
}
