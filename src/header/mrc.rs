//! The headers and opcodes of multipath RoCE, OCP's Multipath Reliable Connection 1.0.
//!
//! ```
//! use ibpack::header::mrc::{Bits, MRC_RDMA_WRITE_ONLY, Meth, Tseth};
//! use ibpack::header::{Bth, Framing};
//! use ibpack::packet::{Dialect, Envelope, Link};
//!
//! let write = Dialect::MRC.builder(&Envelope::new(Framing::RoceV2Ipv6), Bth::new(MRC_RDMA_WRITE_ONLY, 0x11, 7))?;
//! let write = write.with_defaults().set(Meth::msn, 1)?.set(Bits::ts, true)?.set(Tseth::tx_timestamp, 500)?;
//! let frame = write.to_vec(b"hello")?;
//!
//! let packet = Dialect::MRC.parse(Link::Ethernet, &frame)?;
//! assert!(packet.verify().is_good());
//! assert_eq!((packet.header::<Tseth>()?.tx_timestamp, packet.payload()), (500, &b"hello"[..]));
//! # Ok::<(), ibpack::Error>(())
//! ```
//!
//! The layouts rest on five other implementations, and on neither the specification nor hardware.

use core::ops::RangeInclusive;

use super::dialect::{Dialect, DialectRef};
use super::{Aeth, Bth, ImmDt, Opcode, PacketHeader, Reth, psn};
use crate::table::Layout;
use crate::{codes, dialect, layout};

/// The UDP port that most implementations use. Others keep RoCEv2's, and the dialect reads both.
pub const UDP_PORT: u16 = 4971;

codes! {
    /// What a SACK asks the requester to do about the path that it names.
    pub struct PathAdvice(u8) {
        NONE = 0,
        /// The packet had an ECN mark.
        SKIP_ONCE = 1,
        SKIP_ALWAYS = 2,
    }

    /// Why a responder refused a packet.
    pub struct NackReason(u8) {
        TRIMMED = 0x01,
        TRIMMED_AT_LAST_HOP = 0x02,
        NO_BITMAP = 0x06,
        NO_PACKET_BUFFER = 0x07,
        NO_RESOURCE = 0x0a,
        PSN_OUTSIDE_WINDOW = 0x0b,
        UNEXPECTED_EVENT = 0x19,
    }

    /// What an endpoint request asks about.
    pub struct EndpointOp(u8) {
        PORT_STATUS = 0,
        PATH_PROBE = 1,
    }
}

layout! {
    /// The two reserved bits of the BTH that MRC names.
    pub struct Bits as "bth": 12 bytes, Network {
        _         = 0, 64;
        _         = 64, 2;
        /// The packet is a resend. A SACK or a NACK echoes it.
        rtx: bool = 66, 1;
        /// A TSETH follows the METH.
        ts: bool  = 67, 1;
        _         = 68, 28;
    }

    /// Message extended transport header.
    pub struct Meth as "meth": 4 bytes, Network {
        /// Sequence number of the receive that an immediate uses up.
        rqmsn: u16 = 0, 16;
        /// Message sequence number.
        msn: u16   = 16, 16;
    }

    /// Timestamp extended transport header.
    pub struct Tseth as "tseth": 4 bytes, Network {
        /// When the packet was sent, in units of 128 ns.
        tx_timestamp: u16 = 0, 16;
        /// The unit is the implementation's own instead.
        tsr: bool         = 16, 1;
        _                 = 17, 11;
        /// It is 1 if there is a timestamp.
        ftype: u8         = 28, 4 => 1;
    }

    /// Selective acknowledgement extended transport header.
    pub struct Seth as "seth": 28 bytes, Network {
        _                   = 0, 9;
        /// What to do about the path.
        m: PathAdvice       = 9, 2;
        _                   = 11, 3;
        /// The SACK answers a probe.
        pr: bool            = 14, 1;
        _                   = 15, 1;
        /// From `cack_psn` to the packet that drew the SACK. With `pr`, its bits are the probe's id.
        ack_psn_offset: i16 = 16, 16;
        /// The request's path: 16 bits of its IPv6 flow label, and then its UDP source port.
        entropy: u32        = 32, 32;
        /// Low bits of the requester's queue pair.
        spdcid: u16         = 64, 16, Hex;
        /// Low bits of the responder's queue pair.
        dpdcid: u16         = 80, 16, Hex;
        _                   = 96, 8;
        /// Every PSN up to this one has arrived.
        cack_psn: u32       = 104, 24, Decimal;
        /// It is 0 for a [`CcState`].
        cc_type: u8         = 128, 4;
        /// Flags of the congestion control.
        cc_flags: u8        = 132, 4;
        /// The receive window in units of 128 packets, or 0 if it does not change.
        mpr: u8             = 136, 8;
        /// From `cack_psn` to the first PSN of the bitmap.
        sack_offset: i16    = 144, 16;
        /// A bit for each of 64 PSNs that has arrived, with the first in the lowest.
        sack_bitmap: u64    = 160, 64;
    }

    /// The responder's state of congestion control, in a SACK.
    pub struct CcState as "cc_state": 8 bytes, Network {
        /// The request's timestamp.
        tx_timestamp: u16  = 0, 16;
        _                  = 16, 1;
        /// Packets that have arrived out of order.
        ooo_count: u16     = 17, 15;
        /// The requester is to restore its congestion window.
        restore_cwnd: bool = 32, 1;
        /// The responder's penalty on that window.
        rcv_cwnd_pen: u8   = 33, 7;
        /// What has arrived, in units of 256 bytes, rounded up.
        rcvd_bytes: u32    = 40, 24, Decimal;
    }

    /// Negative acknowledgement extended transport header.
    pub struct Neth as "neth": 20 bytes, Network {
        _                  = 0, 16;
        /// Why the packet was refused.
        reason: NackReason = 16, 8 => NackReason::TRIMMED;
        /// For the vendor to define.
        vendor_info: u8    = 24, 8;
        /// The refused packet's path, as in a [`Seth`].
        entropy: u32       = 32, 32;
        /// Low bits of the requester's queue pair.
        spdcid: u16        = 64, 16, Hex;
        /// Low bits of the responder's queue pair.
        dpdcid: u16        = 80, 16, Hex;
        _                  = 96, 8;
        /// The refused packet.
        nack_psn: u32      = 104, 24, Decimal;
        /// It is 2 for a timestamp.
        cc_type: u8        = 128, 4 => 2;
        /// Flags of the congestion control.
        cc_flags: u8       = 132, 4;
        _                  = 136, 8;
        /// The refused packet's timestamp.
        tx_timestamp: u16  = 144, 16;
    }

    /// Probe extended transport header.
    pub struct Peth as "peth": 16 bytes, Network {
        _                 = 0, 24;
        /// For the vendor to define.
        vendor_info: u8   = 24, 8;
        /// What the SACK that answers will echo.
        probe_id: u16     = 32, 16;
        _                 = 48, 16;
        /// Low bits of the requester's queue pair.
        spdcid: u16       = 64, 16, Hex;
        /// Low bits of the responder's queue pair.
        dpdcid: u16       = 80, 16, Hex;
        /// As in a [`Tseth`].
        tx_timestamp: u16 = 96, 16;
        /// As in a [`Tseth`].
        tsr: bool         = 112, 1;
        _                 = 113, 11;
        /// It is 1 if there is a timestamp.
        ftype: u8         = 124, 4;
    }

    /// Endpoint request transport header.
    pub struct Erth as "erth": 16 bytes, Network {
        _                     = 0, 14;
        /// What is asked.
        op: EndpointOp        = 14, 2;
        _                     = 16, 8;
        /// For the vendor to define.
        vendor_info: u8       = 24, 8;
        /// A bit for each port, with the first in the lowest.
        port_status_mask: u32 = 32, 32;
        _                     = 64, 32;
        /// As in a [`Tseth`].
        tx_timestamp: u16     = 96, 16;
        /// As in a [`Tseth`].
        tsr: bool             = 112, 1;
        _                     = 113, 11;
        /// It is 1 if there is a timestamp.
        ftype: u8             = 124, 4;
    }

    /// Endpoint response transport header.
    pub struct Eeth as "eeth": 36 bytes, Network {
        _                 = 0, 12;
        /// What was asked. One implementation has it two bits earlier.
        op: EndpointOp    = 12, 2;
        _                 = 14, 18;
        _                 = 32, 192;
        /// The request's timestamp.
        tx_timestamp: u16 = 224, 16;
        _                 = 240, 48;
    }
}

impl PacketHeader for Bits {}
impl PacketHeader for Meth {}
impl PacketHeader for Tseth {}
impl PacketHeader for Seth {}
impl PacketHeader for CcState {}
impl PacketHeader for Neth {}
impl PacketHeader for Peth {}
impl PacketHeader for Erth {}
impl PacketHeader for Eeth {}

dialect! {
    #[doc(hidden)]
    pub static DIALECT: Dialect::STANDARD, udp_port UDP_PORT, bth Bits;

    MRC_RDMA_WRITE_FIRST = 0xc6, [Meth, Tseth if "bth.ts", Reth],
        like Opcode::RC_RDMA_WRITE_FIRST, allows [Trimming, WholeDmaLength];
    MRC_RDMA_WRITE_MIDDLE = 0xc7, [Meth, Tseth if "bth.ts", Reth],
        like Opcode::RC_RDMA_WRITE_MIDDLE, allows [Trimming, WholeDmaLength];
    MRC_RDMA_WRITE_LAST = 0xc8, [Meth, Tseth if "bth.ts", Reth],
        like Opcode::RC_RDMA_WRITE_LAST, allows [Trimming, WholeDmaLength];
    MRC_RDMA_WRITE_LAST_WITH_IMMEDIATE = 0xc9, [Meth, Tseth if "bth.ts", Reth, ImmDt],
        like Opcode::RC_RDMA_WRITE_LAST_WITH_IMMEDIATE, allows [Trimming, WholeDmaLength];
    MRC_RDMA_WRITE_ONLY = 0xca, [Meth, Tseth if "bth.ts", Reth],
        like Opcode::RC_RDMA_WRITE_ONLY, allows [Trimming];
    MRC_RDMA_WRITE_ONLY_WITH_IMMEDIATE = 0xcb, [Meth, Tseth if "bth.ts", Reth, ImmDt],
        like Opcode::RC_RDMA_WRITE_ONLY_WITH_IMMEDIATE, allows [Trimming];
    /// Completes a message, which a SACK does not.
    MRC_ACKNOWLEDGE = 0xd1, [Aeth], like Opcode::RC_ACKNOWLEDGE;
    /// It goes to queue pair 2, and the low 16 bits of its PSN are a tag.
    MRC_ENDPOINT_REQUEST = 0xd8, [Erth], payload 0;
    /// It echoes that tag.
    MRC_ENDPOINT_RESPONSE = 0xd9, [Eeth], payload 0;
    /// Says which packets have arrived.
    MRC_SACK = 0xdc, [Seth, CcState], payload 0;
    /// Refuses one packet. If that was trimmed, the NACK has its UDP length.
    MRC_NACK = 0xdd, [Neth], payload 0, allows [
        LongUdpLength if "neth.reason=TRIMMED",
        LongUdpLength if "neth.reason=TRIMMED_AT_LAST_HOP",
    ];
    /// Asks for a SACK.
    MRC_PROBE = 0xde, [Peth], payload 0;
}

impl Dialect {
    /// Multipath RoCE beside the standard opcodes, on UDP ports 4971 and 4791. See [`mrc`](self).
    pub const MRC: &'static Self = &DIALECT;
}

impl DialectRef<'_> {
    /// Whether the dialect gives MRC's WRITEs their METH, as one that is declared on MRC or like it does.
    pub(crate) fn is_multipath(self) -> bool {
        let is_meth = |it: &Layout<'_>| {
            core::ptr::eq(it.fields(), Meth::LAYOUT.fields()) || it == Meth::LAYOUT
        };
        self.info(MRC_RDMA_WRITE_ONLY).like() == Opcode::RC_RDMA_WRITE_ONLY
            && self.tables(MRC_RDMA_WRITE_ONLY).any(is_meth)
    }
}

impl Seth {
    /// The runs of PSNs that the bitmap says have arrived. A run ends where PSNs wrap.
    ///
    /// ```
    /// use ibpack::header::mrc::Seth;
    ///
    /// let sack = Seth { cack_psn: 99, sack_offset: 2, sack_bitmap: 0b1_0111, ..Default::default() };
    /// assert!(sack.ranges().eq([101..=103, 105..=105]));
    /// ```
    pub fn ranges(&self) -> impl Iterator<Item = RangeInclusive<u32>> + Clone + use<> {
        let mut first = psn::add(self.cack_psn, i32::from(self.sack_offset).cast_unsigned());
        let mut left = self.sack_bitmap;
        core::iter::from_fn(move || {
            let skipped = left.trailing_zeros();
            left = left.checked_shr(skipped)?;
            let start = psn::add(first, skipped);
            let later = left
                .trailing_ones()
                .wrapping_sub(1)
                .min((Bth::psn.max() as u32).wrapping_sub(start));
            left = left.wrapping_shr(later) >> 1;
            first = psn::add(start, later.wrapping_add(1));
            Some(start..=start.wrapping_add(later))
        })
    }
}
