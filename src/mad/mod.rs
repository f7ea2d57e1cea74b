//! Management datagrams: the 256 bytes that UD packets carry to QP 0 and QP 1.
//!
//! ```
//! use ibpack::header::Framing;
//! use ibpack::mad::{Attribute, CmDreq, Method};
//! use ibpack::packet::{Envelope, Link, Packet};
//!
//! let request = CmDreq { local_comm_id: 1, remote_comm_id: 2, ..Default::default() };
//! let mut buf = [0; 400];
//! let len = request.pack_packet(Method::SEND, 0x77, &Envelope::new(Framing::RoceV2Ipv4), &mut buf)?;
//!
//! let packet = Packet::parse(Link::Ethernet, &buf[..len])?;
//! assert_eq!(CmDreq::from_packet(&packet)?, request);
//! # Ok::<(), ibpack::Error>(())
//! ```
//!
//! `Transfers` puts the segments of an RMPP transfer together. This module has none of the protocols'
//! state machines. The layouts follow Linux 6.12, rdma-core, OpenSM and python-rdma, and Wireshark 4.0
//! where it agrees with them.

mod attribute;
mod cm;
mod cm_codes;
mod codes;
mod congestion;
mod contents;
mod datagram;
mod headers;
mod notice;
mod performance;
mod query;
mod rdma_cm;
mod records;
mod subnet;
mod sweep;
#[cfg(feature = "std")]
mod transfer;

pub use attribute::*;
pub use cm::*;
pub use cm_codes::*;
pub use codes::*;
pub use congestion::*;
pub use datagram::Mad;
pub use headers::*;
pub use notice::*;
pub use performance::*;
pub use query::{Query, Record};
pub use rdma_cm::{PortSpace, RdmaCm};
pub use records::*;
pub use subnet::*;
pub use sweep::*;
#[cfg(feature = "std")]
pub use transfer::{Transfer, TransferError, Transfers};

pub(crate) use query::component_mask;
