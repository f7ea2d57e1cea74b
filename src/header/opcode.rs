//! The opcodes, and what each puts after the BTH.

use super::{PacketHeader, Slot};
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

macro_rules! opcodes {
    ($($NAME:ident = $code:literal, $rule:ident $(($len:literal))?, [$($Header:ident),*];)*) => {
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

        static TABLE: [Extensions; 256] = {
            let mut table = [Extensions::UNKNOWN; 256];
            $(table[$code] = Extensions::new(stringify!($NAME), &[$(Slot::$Header),*], PayloadRule::$rule $(($len))?);)*
            table
        };
    };
}

opcodes! {
    RC_SEND_FIRST                       = 0x00, Any,         [];
    RC_SEND_MIDDLE                      = 0x01, Any,         [];
    RC_SEND_LAST                        = 0x02, Any,         [];
    RC_SEND_LAST_WITH_IMMEDIATE         = 0x03, Any,         [ImmDt];
    RC_SEND_ONLY                        = 0x04, Any,         [];
    RC_SEND_ONLY_WITH_IMMEDIATE         = 0x05, Any,         [ImmDt];
    RC_RDMA_WRITE_FIRST                 = 0x06, Any,         [Reth];
    RC_RDMA_WRITE_MIDDLE                = 0x07, Any,         [];
    RC_RDMA_WRITE_LAST                  = 0x08, Any,         [];
    RC_RDMA_WRITE_LAST_WITH_IMMEDIATE   = 0x09, Any,         [ImmDt];
    RC_RDMA_WRITE_ONLY                  = 0x0a, Any,         [Reth];
    RC_RDMA_WRITE_ONLY_WITH_IMMEDIATE   = 0x0b, Any,         [Reth, ImmDt];
    RC_RDMA_READ_REQUEST                = 0x0c, Exactly(0),  [Reth];
    RC_RDMA_READ_RESPONSE_FIRST         = 0x0d, Any,         [Aeth];
    RC_RDMA_READ_RESPONSE_MIDDLE        = 0x0e, Any,         [];
    RC_RDMA_READ_RESPONSE_LAST          = 0x0f, Any,         [Aeth];
    RC_RDMA_READ_RESPONSE_ONLY          = 0x10, Any,         [Aeth];
    RC_ACKNOWLEDGE                      = 0x11, Exactly(0),  [Aeth];
    RC_ATOMIC_ACKNOWLEDGE               = 0x12, Exactly(0),  [Aeth, AtomicAckEth];
    RC_COMPARE_SWAP                     = 0x13, Exactly(0),  [AtomicEth];
    RC_FETCH_ADD                        = 0x14, Exactly(0),  [AtomicEth];
    RC_SEND_LAST_WITH_INVALIDATE        = 0x16, Any,         [Ieth];
    RC_SEND_ONLY_WITH_INVALIDATE        = 0x17, Any,         [Ieth];
    RC_FLUSH                            = 0x1c, Exactly(0),  [Feth, Reth];
    RC_ATOMIC_WRITE                     = 0x1d, Exactly(8),  [Reth];

    UC_SEND_FIRST                       = 0x20, Any,         [];
    UC_SEND_MIDDLE                      = 0x21, Any,         [];
    UC_SEND_LAST                        = 0x22, Any,         [];
    UC_SEND_LAST_WITH_IMMEDIATE         = 0x23, Any,         [ImmDt];
    UC_SEND_ONLY                        = 0x24, Any,         [];
    UC_SEND_ONLY_WITH_IMMEDIATE         = 0x25, Any,         [ImmDt];
    UC_RDMA_WRITE_FIRST                 = 0x26, Any,         [Reth];
    UC_RDMA_WRITE_MIDDLE                = 0x27, Any,         [];
    UC_RDMA_WRITE_LAST                  = 0x28, Any,         [];
    UC_RDMA_WRITE_LAST_WITH_IMMEDIATE   = 0x29, Any,         [ImmDt];
    UC_RDMA_WRITE_ONLY                  = 0x2a, Any,         [Reth];
    UC_RDMA_WRITE_ONLY_WITH_IMMEDIATE   = 0x2b, Any,         [Reth, ImmDt];

    RD_SEND_FIRST                       = 0x40, Any,         [Rdeth, Deth];
    RD_SEND_MIDDLE                      = 0x41, Any,         [Rdeth, Deth];
    RD_SEND_LAST                        = 0x42, Any,         [Rdeth, Deth];
    RD_SEND_LAST_WITH_IMMEDIATE         = 0x43, Any,         [Rdeth, Deth, ImmDt];
    RD_SEND_ONLY                        = 0x44, Any,         [Rdeth, Deth];
    RD_SEND_ONLY_WITH_IMMEDIATE         = 0x45, Any,         [Rdeth, Deth, ImmDt];
    RD_RDMA_WRITE_FIRST                 = 0x46, Any,         [Rdeth, Deth, Reth];
    RD_RDMA_WRITE_MIDDLE                = 0x47, Any,         [Rdeth, Deth];
    RD_RDMA_WRITE_LAST                  = 0x48, Any,         [Rdeth, Deth];
    RD_RDMA_WRITE_LAST_WITH_IMMEDIATE   = 0x49, Any,         [Rdeth, Deth, ImmDt];
    RD_RDMA_WRITE_ONLY                  = 0x4a, Any,         [Rdeth, Deth, Reth];
    RD_RDMA_WRITE_ONLY_WITH_IMMEDIATE   = 0x4b, Any,         [Rdeth, Deth, Reth, ImmDt];
    RD_RDMA_READ_REQUEST                = 0x4c, Exactly(0),  [Rdeth, Deth, Reth];
    RD_RDMA_READ_RESPONSE_FIRST         = 0x4d, Any,         [Rdeth, Aeth];
    RD_RDMA_READ_RESPONSE_MIDDLE        = 0x4e, Any,         [Rdeth];
    RD_RDMA_READ_RESPONSE_LAST          = 0x4f, Any,         [Rdeth, Aeth];
    RD_RDMA_READ_RESPONSE_ONLY          = 0x50, Any,         [Rdeth, Aeth];
    RD_ACKNOWLEDGE                      = 0x51, Exactly(0),  [Rdeth, Aeth];
    RD_ATOMIC_ACKNOWLEDGE               = 0x52, Exactly(0),  [Rdeth, Aeth, AtomicAckEth];
    RD_COMPARE_SWAP                     = 0x53, Exactly(0),  [Rdeth, Deth, AtomicEth];
    RD_FETCH_ADD                        = 0x54, Exactly(0),  [Rdeth, Deth, AtomicEth];
    RD_RESYNC                           = 0x55, Exactly(0),  [Rdeth, Deth];

    UD_SEND_ONLY                        = 0x64, Any,         [Deth];
    UD_SEND_ONLY_WITH_IMMEDIATE         = 0x65, Any,         [Deth, ImmDt];

    CNP_IB                              = 0x80, Exactly(0),  [];
    CNP_ROCEV2                          = 0x81, Exactly(16), [];

    XRC_SEND_FIRST                      = 0xa0, Any,         [XrcEth];
    XRC_SEND_MIDDLE                     = 0xa1, Any,         [XrcEth];
    XRC_SEND_LAST                       = 0xa2, Any,         [XrcEth];
    XRC_SEND_LAST_WITH_IMMEDIATE        = 0xa3, Any,         [XrcEth, ImmDt];
    XRC_SEND_ONLY                       = 0xa4, Any,         [XrcEth];
    XRC_SEND_ONLY_WITH_IMMEDIATE        = 0xa5, Any,         [XrcEth, ImmDt];
    XRC_RDMA_WRITE_FIRST                = 0xa6, Any,         [XrcEth, Reth];
    XRC_RDMA_WRITE_MIDDLE               = 0xa7, Any,         [XrcEth];
    XRC_RDMA_WRITE_LAST                 = 0xa8, Any,         [XrcEth];
    XRC_RDMA_WRITE_LAST_WITH_IMMEDIATE  = 0xa9, Any,         [XrcEth, ImmDt];
    XRC_RDMA_WRITE_ONLY                 = 0xaa, Any,         [XrcEth, Reth];
    XRC_RDMA_WRITE_ONLY_WITH_IMMEDIATE  = 0xab, Any,         [XrcEth, Reth, ImmDt];
    XRC_RDMA_READ_REQUEST               = 0xac, Exactly(0),  [XrcEth, Reth];
    XRC_RDMA_READ_RESPONSE_FIRST        = 0xad, Any,         [Aeth];
    XRC_RDMA_READ_RESPONSE_MIDDLE       = 0xae, Any,         [];
    XRC_RDMA_READ_RESPONSE_LAST         = 0xaf, Any,         [Aeth];
    XRC_RDMA_READ_RESPONSE_ONLY         = 0xb0, Any,         [Aeth];
    XRC_ACKNOWLEDGE                     = 0xb1, Exactly(0),  [Aeth];
    XRC_ATOMIC_ACKNOWLEDGE              = 0xb2, Exactly(0),  [Aeth, AtomicAckEth];
    XRC_COMPARE_SWAP                    = 0xb3, Exactly(0),  [XrcEth, AtomicEth];
    XRC_FETCH_ADD                       = 0xb4, Exactly(0),  [XrcEth, AtomicEth];
    XRC_SEND_LAST_WITH_INVALIDATE       = 0xb6, Any,         [XrcEth, Ieth];
    XRC_SEND_ONLY_WITH_INVALIDATE       = 0xb7, Any,         [XrcEth, Ieth];
}

/// One row of the opcode table.
#[derive(Clone, Copy, Debug)]
#[repr(align(16))]
pub(crate) struct Extensions {
    /// Where each extension header starts, counted from the BTH, or 0 if it is absent.
    offsets: [u8; Slot::EXTENSIONS.len()],
    /// Bytes from the BTH to the payload.
    pub(crate) header_len: u8,
    pub(crate) payload: PayloadRule,
    defined: bool,
    starts: bool,
    ends: bool,
}

impl Extensions {
    /// The most that `header_len` can be.
    pub(crate) const MAX_HEADER_LEN: usize = 52;

    const UNKNOWN: Self = Self { defined: false, ..Self::new("", &[], PayloadRule::Any) };

    const fn new(name: &str, mut headers: &[Slot], payload: PayloadRule) -> Self {
        let (mut offsets, mut end) = ([0; Slot::EXTENSIONS.len()], Slot::Bth.size());
        while let [header, rest @ ..] = headers {
            offsets[header.extension_index().unwrap()] = end as u8;
            end += header.size();
            headers = rest;
        }
        assert!(end <= Self::MAX_HEADER_LEN);
        let (mut name, mut starts, mut ends) = (name.as_bytes(), true, true);
        while let [_, rest @ ..] = name {
            match name {
                [b'F', b'I', b'R', b'S', b'T', ..] => ends = false,
                [b'M', b'I', b'D', b'D', b'L', b'E', ..] => (starts, ends) = (false, false),
                [b'L', b'A', b'S', b'T', ..] => starts = false,
                _ => {}
            }
            name = rest;
        }
        Self { offsets, header_len: end as u8, payload, defined: true, starts, ends }
    }

    /// Where an extension header starts, counted from the BTH.
    #[inline(always)]
    pub(crate) fn offset(&self, slot: Slot) -> Option<usize> {
        let offset = *self.offsets.get(slot.extension_index()?)?;
        (offset != 0).then_some(usize::from(offset))
    }
}

/// A packet's place in a message of several.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Position {
    First,
    Middle,
    Last,
}

const OPERATION_BITS: u32 = 5;
const FIRST_MANUFACTURER_SPECIFIC: u8 = 0xc0;

impl Opcode {
    /// Every opcode that has a name, in order.
    pub fn defined() -> impl Iterator<Item = Self> + Clone {
        (0..=u8::MAX).map(Self).filter(|opcode| opcode.extensions().defined)
    }

    /// The service that the opcode belongs to.
    #[inline]
    pub const fn transport(self) -> Transport {
        Transport(self.0 >> OPERATION_BITS)
    }

    /// Whether no packet may have this opcode. Those from 0xc0 up belong to manufacturers: they
    /// have no name and are not reserved, and all that follows their BTH counts as payload.
    #[inline]
    pub fn is_reserved(self) -> bool {
        !self.extensions().defined && self.0 < FIRST_MANUFACTURER_SPECIFIC
    }

    /// Whether a responder sends this: a READ response or an acknowledgement.
    #[inline]
    pub fn is_response(self) -> bool {
        let responses = Self::RC_RDMA_READ_RESPONSE_FIRST.0..=Self::RC_ATOMIC_ACKNOWLEDGE.0;
        self.extensions().defined && responses.contains(&self.operation().0)
    }

    /// Whether no packet of the same message comes before: the opcode is not a MIDDLE or a LAST.
    #[inline]
    pub fn starts_message(self) -> bool {
        self.extensions().starts
    }

    /// Whether no packet of the same message follows: the opcode is not a FIRST or a MIDDLE.
    #[inline]
    pub fn ends_message(self) -> bool {
        self.extensions().ends
    }

    /// The RC opcode with the same low bits, which name the same operation in every transport.
    #[inline(always)]
    const fn operation(self) -> Self {
        Self(self.0 & !(u8::MAX << OPERATION_BITS))
    }

    /// Whether the opcode puts the extension header `H` after the BTH.
    #[inline]
    pub fn has<H: PacketHeader>(self) -> bool {
        self.extensions().offset(H::SLOT).is_some()
    }

    /// How much payload the opcode allows.
    #[inline]
    pub fn payload(self) -> PayloadRule {
        self.extensions().payload
    }

    #[inline(always)]
    pub(crate) fn extensions(self) -> &'static Extensions {
        &TABLE[usize::from(self.0)]
    }

    /// The opcode of one packet of a longer message, given the message's `ONLY` opcode.
    pub(crate) fn at(self, position: Position) -> Option<Self> {
        let send = |last| [Self::RC_SEND_FIRST, Self::RC_SEND_MIDDLE, last];
        let write = |last| [Self::RC_RDMA_WRITE_FIRST, Self::RC_RDMA_WRITE_MIDDLE, last];
        let parts = match self.operation() {
            Self::RC_SEND_ONLY => send(Self::RC_SEND_LAST),
            Self::RC_SEND_ONLY_WITH_IMMEDIATE => send(Self::RC_SEND_LAST_WITH_IMMEDIATE),
            Self::RC_SEND_ONLY_WITH_INVALIDATE => send(Self::RC_SEND_LAST_WITH_INVALIDATE),
            Self::RC_RDMA_WRITE_ONLY => write(Self::RC_RDMA_WRITE_LAST),
            Self::RC_RDMA_WRITE_ONLY_WITH_IMMEDIATE => {
                write(Self::RC_RDMA_WRITE_LAST_WITH_IMMEDIATE)
            }
            Self::RC_RDMA_READ_RESPONSE_ONLY => [
                Self::RC_RDMA_READ_RESPONSE_FIRST,
                Self::RC_RDMA_READ_RESPONSE_MIDDLE,
                Self::RC_RDMA_READ_RESPONSE_LAST,
            ],
            _ => return None,
        };
        let part = Self(self.0 ^ self.operation().0 | parts[position as usize].0);
        (self.extensions().defined && part.extensions().defined).then_some(part)
    }
}
