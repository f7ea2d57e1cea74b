//! The base transport header and the extension headers that follow it.

use super::station::{RECEIVER, SENDER};
use super::{Opcode, p_key};
use crate::{codes, flags, layout};

codes! {
    /// How much a FLUSH covers.
    pub struct Selectivity(u8) {
        /// The range in the RETH.
        RANGE = 0,
        /// The whole memory region.
        REGION = 1,
    }
}

flags! {
    /// What a FLUSH must achieve.
    pub struct Placement(u8) {
        GLOBAL_VISIBILITY = 1,
        PERSISTENCE = 2,
    }
}

layout! {
    /// Base transport header.
    #[doc(alias("ib_unpacked_bth", "IB_BTH_BYTES"))]
    pub struct Bth as "bth": 12 bytes, Network {
        /// Transport and operation, which choose the extension headers.
        opcode: Opcode = 0, 8 => Opcode::RC_SEND_ONLY;
        /// Solicited event: asks the receiver to raise an event.
        se: bool       = 8, 1;
        /// Path migration state. Adapters often set it.
        mig_req: bool  = 9, 1;
        /// Bytes that fill the payload out to a multiple of four.
        pad_count: u8  = 10, 2;
        /// Transport version, always 0.
        tver: u8       = 12, 4;
        /// Partition key. See [`p_key`].
        p_key: u16     = 16, 16, Hex => p_key::DEFAULT;
        /// The packet met congestion on its way.
        fecn: bool     = 32, 1;
        /// Packets in the other direction met congestion.
        becn: bool     = 33, 1;
        _              = 34, 6;
        /// Queue pair that receives the packet.
        dest_qp: u32   = 40, 24 => RECEIVER.qp;
        /// Asks for an acknowledgement.
        ack_req: bool  = 64, 1;
        _              = 65, 7;
        /// Packet sequence number. See [`psn`](super::psn).
        psn: u32       = 72, 24, Decimal;
    }

    /// Reliable datagram extended transport header.
    pub struct Rdeth as "rdeth": 4 bytes, Network {
        _               = 0, 8;
        /// End-to-end context.
        ee_context: u32 = 8, 24;
    }

    /// Datagram extended transport header.
    #[doc(alias("ib_unpacked_deth", "IB_DETH_BYTES"))]
    pub struct Deth as "deth": 8 bytes, Network {
        /// Queue key that the receiver checks.
        q_key: u32  = 0, 32 => 0x1111_1111;
        _           = 32, 8;
        /// Queue pair that sent the datagram.
        src_qp: u32 = 40, 24 => SENDER.qp;
    }

    /// Extended reliable connection header, as NFStest and blue-rdma lay it out.
    pub struct XrcEth as "xrceth": 4 bytes, Network {
        _            = 0, 8;
        /// Shared receive queue that takes the request.
        xrc_srq: u32 = 8, 24;
    }

    /// RDMA extended transport header.
    #[doc(alias = "ib_reth")]
    pub struct Reth as "reth": 16 bytes, Network {
        /// Virtual address at the responder.
        va: u64         = 0, 64;
        /// Key of the memory there.
        r_key: u32      = 64, 32;
        /// Bytes in the whole message.
        dma_length: u32 = 96, 32, Decimal;
    }

    /// Atomic extended transport header.
    #[doc(alias = "ib_atomic_eth")]
    pub struct AtomicEth as "atomiceth": 28 bytes, Network {
        /// Virtual address of the 64-bit word.
        va: u64          = 0, 64;
        /// Key of the memory there.
        r_key: u32       = 64, 32;
        /// The value to swap in, or to add.
        swap_or_add: u64 = 96, 64;
        /// The value that COMPARE_SWAP expects.
        compare: u64     = 160, 64;
    }

    /// Atomic acknowledge extended transport header.
    pub struct AtomicAckEth as "atomicacketh": 8 bytes, Network {
        /// The word as it was before the operation.
        original_data: u64 = 0, 64;
    }

    /// Immediate data.
    pub struct ImmDt as "immdt": 4 bytes, Network {
        /// Four opaque bytes for the receiver's completion, read as a big-endian number.
        immediate: u32 = 0, 32;
    }

    /// Invalidate extended transport header.
    pub struct Ieth as "ieth": 4 bytes, Network {
        /// The key to invalidate.
        r_key: u32 = 0, 32;
    }

    /// Flush extended transport header, as Linux sends it. Later Wiresharks use other masks.
    pub struct Feth as "feth": 4 bytes, Network {
        _                        = 0, 26;
        /// How much to flush.
        selectivity: Selectivity = 26, 2;
        /// How far to flush it.
        placement: Placement     = 28, 4 => Placement::GLOBAL_VISIBILITY;
    }
}

impl Bth {
    /// A BTH in the default partition, with every flag clear but for the `becn` that a CNP needs.
    ///
    /// ```
    /// use ibpack::header::{Bth, Opcode};
    ///
    /// let bth = Bth { ack_req: true, ..Bth::new(Opcode::RC_SEND_ONLY, 0x11, 7) };
    /// assert_eq!((bth.dest_qp, bth.psn, bth.p_key), (0x11, 7, 0xffff));
    /// ```
    #[inline]
    pub fn new(opcode: Opcode, dest_qp: u32, psn: u32) -> Self {
        let becn = matches!(opcode, Opcode::CNP_IB | Opcode::CNP_ROCEV2);
        Self { opcode, becn, dest_qp, psn, ..Default::default() }
    }
}

layout! {
    /// The header of Mellanox's DC transport, which [`Dialect::DC`](crate::packet::Dialect::DC) puts
    /// after the BTH. Its layout is not published, and these fields are inferred from a capture.
    pub struct Dc as "dc": 20 bytes, Network {
        /// Seen as 0x11 in requests and 0x10 in ACKs.
        flags: u8   = 0, 8, Hex;
        /// The sender's queue pair, to which answers go.
        src_qp: u32 = 8, 24 => SENDER.qp;
        _           = 32, 128;
    }
}
