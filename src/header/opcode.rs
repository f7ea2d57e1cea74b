//! The opcodes, and what each puts after the BTH.

use crate::codes;

codes! {
    /// The service that an opcode belongs to: its top three bits.
    pub struct Transport(u8) {
        /// Reliable connection.
        RC = 0,
        /// Unreliable connection.
        UC = 1,
        /// Reliable datagram. On RoCE these opcodes are more likely Mellanox's DC transport.
        RD = 2,
        /// Unreliable datagram.
        UD = 3,
        /// Congestion notification.
        CNP = 4,
        /// Extended reliable connection.
        XRC = 5,
    }
}

/// How much payload an opcode allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PayloadRule {
    /// Any amount, or nothing is known of the opcode.
    Any,
    /// This many bytes, which may be none. A RoCEv2 CNP's 16 reserved bytes count as payload.
    Exactly(u8),
}

/// What a message does, whatever its transport and however many packets it takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Operation {
    /// A SEND, with or without an immediate or a key to invalidate.
    Send,
    /// An RDMA WRITE, with or without an immediate.
    RdmaWrite,
    /// The request of an RDMA READ.
    RdmaReadRequest,
    /// The data of an RDMA READ. An empty one also answers a FLUSH or an ATOMIC WRITE.
    RdmaReadResponse,
    /// An ACK or a NAK.
    Acknowledge,
    /// The answer to a compare-and-swap or a fetch-and-add.
    AtomicAcknowledge,
    /// An atomic compare-and-swap.
    CompareSwap,
    /// An atomic fetch-and-add.
    FetchAdd,
    /// The RESYNC of reliable datagrams.
    Resync,
    /// A FLUSH.
    Flush,
    /// An ATOMIC WRITE.
    AtomicWrite,
    /// A congestion notification.
    Cnp,
}

/// Hands `$then!` the opcodes. Each row gives the operation, the place in a message, the payload and the
/// extension headers.
macro_rules! all_opcodes {
    ($then:ident) => {
        $then! {
            RC_SEND_FIRST                     = 0x00, Send,              First,  Any,         [];
            RC_SEND_MIDDLE                    = 0x01, Send,              Middle, Any,         [];
            RC_SEND_LAST                      = 0x02, Send,              Last,   Any,         [];
            RC_SEND_LAST_WITH_IMMEDIATE       = 0x03, Send,              Last,   Any,         [ImmDt];
            RC_SEND_ONLY                      = 0x04, Send,              Only,   Any,         [];
            RC_SEND_ONLY_WITH_IMMEDIATE       = 0x05, Send,              Only,   Any,         [ImmDt];
            RC_RDMA_WRITE_FIRST               = 0x06, RdmaWrite,         First,  Any,         [Reth];
            RC_RDMA_WRITE_MIDDLE              = 0x07, RdmaWrite,         Middle, Any,         [];
            RC_RDMA_WRITE_LAST                = 0x08, RdmaWrite,         Last,   Any,         [];
            RC_RDMA_WRITE_LAST_WITH_IMMEDIATE = 0x09, RdmaWrite,         Last,   Any,         [ImmDt];
            RC_RDMA_WRITE_ONLY                = 0x0a, RdmaWrite,         Only,   Any,         [Reth];
            RC_RDMA_WRITE_ONLY_WITH_IMMEDIATE = 0x0b, RdmaWrite,         Only,   Any,         [Reth, ImmDt];
            RC_RDMA_READ_REQUEST              = 0x0c, RdmaReadRequest,   Only,   Exactly(0),  [Reth];
            RC_RDMA_READ_RESPONSE_FIRST       = 0x0d, RdmaReadResponse,  First,  Any,         [Aeth];
            RC_RDMA_READ_RESPONSE_MIDDLE      = 0x0e, RdmaReadResponse,  Middle, Any,         [];
            RC_RDMA_READ_RESPONSE_LAST        = 0x0f, RdmaReadResponse,  Last,   Any,         [Aeth];
            RC_RDMA_READ_RESPONSE_ONLY        = 0x10, RdmaReadResponse,  Only,   Any,         [Aeth];
            RC_ACKNOWLEDGE                    = 0x11, Acknowledge,       Only,   Exactly(0),  [Aeth];
            RC_ATOMIC_ACKNOWLEDGE             = 0x12, AtomicAcknowledge, Only,   Exactly(0),  [Aeth, AtomicAckEth];
            RC_COMPARE_SWAP                   = 0x13, CompareSwap,       Only,   Exactly(0),  [AtomicEth];
            RC_FETCH_ADD                      = 0x14, FetchAdd,          Only,   Exactly(0),  [AtomicEth];
            RC_SEND_LAST_WITH_INVALIDATE      = 0x16, Send,              Last,   Any,         [Ieth];
            RC_SEND_ONLY_WITH_INVALIDATE      = 0x17, Send,              Only,   Any,         [Ieth];
            RC_FLUSH                          = 0x1c, Flush,             Only,   Exactly(0),  [Feth, Reth];
            RC_ATOMIC_WRITE                   = 0x1d, AtomicWrite,       Only,   Exactly(8),  [Reth];

            UC_SEND_FIRST                     = 0x20, Send,              First,  Any,         [];
            UC_SEND_MIDDLE                    = 0x21, Send,              Middle, Any,         [];
            UC_SEND_LAST                      = 0x22, Send,              Last,   Any,         [];
            UC_SEND_LAST_WITH_IMMEDIATE       = 0x23, Send,              Last,   Any,         [ImmDt];
            UC_SEND_ONLY                      = 0x24, Send,              Only,   Any,         [];
            UC_SEND_ONLY_WITH_IMMEDIATE       = 0x25, Send,              Only,   Any,         [ImmDt];
            UC_RDMA_WRITE_FIRST               = 0x26, RdmaWrite,         First,  Any,         [Reth];
            UC_RDMA_WRITE_MIDDLE              = 0x27, RdmaWrite,         Middle, Any,         [];
            UC_RDMA_WRITE_LAST                = 0x28, RdmaWrite,         Last,   Any,         [];
            UC_RDMA_WRITE_LAST_WITH_IMMEDIATE = 0x29, RdmaWrite,         Last,   Any,         [ImmDt];
            UC_RDMA_WRITE_ONLY                = 0x2a, RdmaWrite,         Only,   Any,         [Reth];
            UC_RDMA_WRITE_ONLY_WITH_IMMEDIATE = 0x2b, RdmaWrite,         Only,   Any,         [Reth, ImmDt];

            RD_SEND_FIRST                     = 0x40, Send,              First,  Any,         [Rdeth, Deth];
            RD_SEND_MIDDLE                    = 0x41, Send,              Middle, Any,         [Rdeth, Deth];
            RD_SEND_LAST                      = 0x42, Send,              Last,   Any,         [Rdeth, Deth];
            RD_SEND_LAST_WITH_IMMEDIATE       = 0x43, Send,              Last,   Any,         [Rdeth, Deth, ImmDt];
            RD_SEND_ONLY                      = 0x44, Send,              Only,   Any,         [Rdeth, Deth];
            RD_SEND_ONLY_WITH_IMMEDIATE       = 0x45, Send,              Only,   Any,         [Rdeth, Deth, ImmDt];
            RD_RDMA_WRITE_FIRST               = 0x46, RdmaWrite,         First,  Any,         [Rdeth, Deth, Reth];
            RD_RDMA_WRITE_MIDDLE              = 0x47, RdmaWrite,         Middle, Any,         [Rdeth, Deth];
            RD_RDMA_WRITE_LAST                = 0x48, RdmaWrite,         Last,   Any,         [Rdeth, Deth];
            RD_RDMA_WRITE_LAST_WITH_IMMEDIATE = 0x49, RdmaWrite,         Last,   Any,         [Rdeth, Deth, ImmDt];
            RD_RDMA_WRITE_ONLY                = 0x4a, RdmaWrite,         Only,   Any,         [Rdeth, Deth, Reth];
            RD_RDMA_WRITE_ONLY_WITH_IMMEDIATE = 0x4b, RdmaWrite,         Only,   Any,         [Rdeth, Deth, Reth, ImmDt];
            RD_RDMA_READ_REQUEST              = 0x4c, RdmaReadRequest,   Only,   Exactly(0),  [Rdeth, Deth, Reth];
            RD_RDMA_READ_RESPONSE_FIRST       = 0x4d, RdmaReadResponse,  First,  Any,         [Rdeth, Aeth];
            RD_RDMA_READ_RESPONSE_MIDDLE      = 0x4e, RdmaReadResponse,  Middle, Any,         [Rdeth];
            RD_RDMA_READ_RESPONSE_LAST        = 0x4f, RdmaReadResponse,  Last,   Any,         [Rdeth, Aeth];
            RD_RDMA_READ_RESPONSE_ONLY        = 0x50, RdmaReadResponse,  Only,   Any,         [Rdeth, Aeth];
            RD_ACKNOWLEDGE                    = 0x51, Acknowledge,       Only,   Exactly(0),  [Rdeth, Aeth];
            RD_ATOMIC_ACKNOWLEDGE             = 0x52, AtomicAcknowledge, Only,   Exactly(0),  [Rdeth, Aeth, AtomicAckEth];
            RD_COMPARE_SWAP                   = 0x53, CompareSwap,       Only,   Exactly(0),  [Rdeth, Deth, AtomicEth];
            RD_FETCH_ADD                      = 0x54, FetchAdd,          Only,   Exactly(0),  [Rdeth, Deth, AtomicEth];
            RD_RESYNC                         = 0x55, Resync,            Only,   Exactly(0),  [Rdeth, Deth];

            UD_SEND_ONLY                      = 0x64, Send,              Only,   Any,         [Deth];
            UD_SEND_ONLY_WITH_IMMEDIATE       = 0x65, Send,              Only,   Any,         [Deth, ImmDt];

            CNP_IB                            = 0x80, Cnp,               Only,   Exactly(0),  [];
            CNP_ROCEV2                        = 0x81, Cnp,               Only,   Exactly(16), [];

            XRC_SEND_FIRST                    = 0xa0, Send,              First,  Any,         [XrcEth];
            XRC_SEND_MIDDLE                   = 0xa1, Send,              Middle, Any,         [XrcEth];
            XRC_SEND_LAST                     = 0xa2, Send,              Last,   Any,         [XrcEth];
            XRC_SEND_LAST_WITH_IMMEDIATE      = 0xa3, Send,              Last,   Any,         [XrcEth, ImmDt];
            XRC_SEND_ONLY                     = 0xa4, Send,              Only,   Any,         [XrcEth];
            XRC_SEND_ONLY_WITH_IMMEDIATE      = 0xa5, Send,              Only,   Any,         [XrcEth, ImmDt];
            XRC_RDMA_WRITE_FIRST              = 0xa6, RdmaWrite,         First,  Any,         [XrcEth, Reth];
            XRC_RDMA_WRITE_MIDDLE             = 0xa7, RdmaWrite,         Middle, Any,         [XrcEth];
            XRC_RDMA_WRITE_LAST               = 0xa8, RdmaWrite,         Last,   Any,         [XrcEth];
            XRC_RDMA_WRITE_LAST_WITH_IMMEDIATE = 0xa9, RdmaWrite,         Last,   Any,         [XrcEth, ImmDt];
            XRC_RDMA_WRITE_ONLY               = 0xaa, RdmaWrite,         Only,   Any,         [XrcEth, Reth];
            XRC_RDMA_WRITE_ONLY_WITH_IMMEDIATE = 0xab, RdmaWrite,         Only,   Any,         [XrcEth, Reth, ImmDt];
            XRC_RDMA_READ_REQUEST             = 0xac, RdmaReadRequest,   Only,   Exactly(0),  [XrcEth, Reth];
            XRC_RDMA_READ_RESPONSE_FIRST      = 0xad, RdmaReadResponse,  First,  Any,         [Aeth];
            XRC_RDMA_READ_RESPONSE_MIDDLE     = 0xae, RdmaReadResponse,  Middle, Any,         [];
            XRC_RDMA_READ_RESPONSE_LAST       = 0xaf, RdmaReadResponse,  Last,   Any,         [Aeth];
            XRC_RDMA_READ_RESPONSE_ONLY       = 0xb0, RdmaReadResponse,  Only,   Any,         [Aeth];
            XRC_ACKNOWLEDGE                   = 0xb1, Acknowledge,       Only,   Exactly(0),  [Aeth];
            XRC_ATOMIC_ACKNOWLEDGE            = 0xb2, AtomicAcknowledge, Only,   Exactly(0),  [Aeth, AtomicAckEth];
            XRC_COMPARE_SWAP                  = 0xb3, CompareSwap,       Only,   Exactly(0),  [XrcEth, AtomicEth];
            XRC_FETCH_ADD                     = 0xb4, FetchAdd,          Only,   Exactly(0),  [XrcEth, AtomicEth];
            XRC_SEND_LAST_WITH_INVALIDATE     = 0xb6, Send,              Last,   Any,         [XrcEth, Ieth];
            XRC_SEND_ONLY_WITH_INVALIDATE     = 0xb7, Send,              Only,   Any,         [XrcEth, Ieth];
        }
    };
}
pub(super) use all_opcodes;

macro_rules! opcode_constants {
    ($(
        $NAME:ident = $code:literal, $operation:ident, $position:ident,
        $rule:ident $(($len:literal))?, [$($Header:ident),*];
    )*) => {
        codes! {
            /// A BTH's transport and operation.
            #[doc(alias = "IB_OPCODE")]
            pub struct Opcode(u8) {
                $(
                    #[doc = concat!("BTH", $(", [`", stringify!($Header), "`](super::", stringify!($Header), ")",)* ".")]
                    $NAME = $code,
                )*
            }
        }
    };
}
all_opcodes!(opcode_constants);
