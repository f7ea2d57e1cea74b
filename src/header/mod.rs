//! The wire headers of InfiniBand and RoCE, with their codes and addresses.
//!
//! ```
//! use ibpack::header::{Bth, Opcode};
//!
//! let bth = Bth::unpack(&[0x04, 0, 0xff, 0xff, 0, 0, 0, 0x11, 0x80, 0, 0, 7])?;
//! assert_eq!((bth.opcode, bth.dest_qp, bth.psn), (Opcode::RC_SEND_ONLY, 0x11, 7));
//! # Ok::<(), ibpack::Error>(())
//! ```
//!
//! Each header's `Default` is one that a receiver accepts. It goes from LID 1, `02:00:00:00:00:01`,
//! `192.0.2.1` or `2001:db8::1` and queue pair 0x12 to the addresses that end in 2 and queue pair 0x11.
//! [`Table::ZERO`](crate::table::Table::ZERO) has no bit set.
//!
//! The layouts follow Linux 6.12, rdma-core and Wireshark 4.0, checked against one another and,
//! where there is any, against real traffic.

mod acknowledge;
mod address;
pub(crate) mod dialect;
mod ethernet;
mod framing;
mod infiniband;
mod internet;
mod mtu;
mod opcode;
mod opcode_info;
mod optional;
pub(crate) mod part;
mod slot;
mod station;
mod transport;

pub mod iboe;
pub mod mrc;
pub mod p_key;
pub mod psn;
pub mod source_port;

pub use acknowledge::{AckClass, Aeth, NakCode, Syndrome, ack_timeout};
pub use address::{Gid, Mac, ParseMacError};
pub use ethernet::{Eth, EtherType, Pause, Pfc, Vlan};
pub use framing::Framing;
pub use infiniband::{Grh, Ipoib, Lnh, Lrh, Rwh};
pub use internet::{IpProtocol, Ipv4, Ipv4Flags, Ipv6, Tcp, TcpFlags, Udp};
pub use mtu::Mtu;
pub use opcode::{Opcode, Operation, PayloadRule, Transport};
pub use slot::PacketHeader;
pub use transport::*;

pub(crate) use dialect::{Choice, Extension};
pub(crate) use internet::{Ecn, TrafficClass};
pub(crate) use opcode_info::OpcodeInfo;
pub(crate) use optional::Parts;
pub(crate) use slot::{Slot, SlotSet};
