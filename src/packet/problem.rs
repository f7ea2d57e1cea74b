//! What can be wrong with a packet.

use core::fmt;

use crate::header::Ipv6;
use crate::table::{Accessor, FieldType, Table, named_enum};

named_enum! {
    /// The sort of a [`Problem`].
    pub enum ProblemKind {
        /// A version field is wrong.
        Version = "version",
        /// A GRH does not announce a BTH, or an IPv6 header announces an extension header.
        NextHeader = "next_header",
        /// A length leaves no room for the headers and the ICRC. `expected` is the least that does.
        LengthTooShort = "length_too_short",
        /// A length does not come to whole words. `expected` is the next one that does.
        LengthUnaligned = "length_unaligned",
        /// A second length field disagrees with the first. `expected` would agree.
        LengthMismatch = "length_mismatch",
        /// The IPv4 header checksum is wrong.
        Ipv4Checksum = "ipv4_checksum",
        /// The UDP checksum is neither 0 nor right.
        UdpChecksum = "udp_checksum",
        /// The opcode is reserved. Nothing is `expected`.
        ReservedOpcode = "reserved_opcode",
        /// The pad count is more than the `expected` bytes that follow the headers.
        Pad = "pad",
        /// The opcode forbids a payload, or fixes its size.
        PayloadSize = "payload_size",
        /// The ICRC is wrong. Its bytes are read in wire order, as a hex dump shows them.
        Icrc = "icrc",
        /// The VCRC is wrong. Its bytes are read in wire order.
        Vcrc = "vcrc",
        /// A length runs past a packet that is whole, as the right ICRC at its end shows.
        LengthTooLong = "length_too_long",
        /// Strict: a FIRST or a MIDDLE does not carry exactly an MTU. Nothing is `expected`.
        NotAnMtu = "not_an_mtu",
        /// Strict: the payload is above the largest MTU.
        AboveMtu = "above_mtu",
        /// Strict: a LAST has no payload.
        EmptyLast = "empty_last",
        /// Strict: the `dma_length` of a WRITE Only is not that of its payload.
        DmaLength = "dma_length",
        /// Strict: the `dma_length` of a WRITE First leaves nothing for a LAST.
        DmaLengthTooShort = "dma_length_too_short",
        /// Strict: a WRITE or a READ is for more than 2 GiB.
        MessageTooLong = "message_too_long",
        /// Strict: a connected transport is sent to queue pair 0 or 1. Nothing is `expected`.
        ManagementQueuePair = "management_queue_pair",
        /// Strict: a RoCE packet is sent to queue pair 0. Nothing is `expected`.
        NoQueuePair0 = "no_queue_pair_0",
    }
    /// The name that the command line's JSON uses, such as `ipv4_checksum`.
    pub fn name;
}

const _: () = assert!(ProblemKind::VARIANTS.len() <= u32::BITS as usize, "each kind needs a bit");

impl ProblemKind {
    /// The kind's bit in a set of kinds.
    #[inline]
    pub(super) const fn bit(self) -> u32 {
        1 << self as u32
    }
}

/// One thing that is wrong with a packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Problem {
    /// The sort of problem.
    pub kind: ProblemKind,
    /// The header at fault, or `payload`, `icrc` or `vcrc`, or `length` for that of a bare packet.
    pub header: &'static str,
    /// The field at fault, if it is a header's.
    pub field: Option<&'static str>,
    /// What the packet has.
    pub found: u64,
    /// What it should have.
    pub expected: u64,
    pub(super) mistake: Option<Mistake>,
}

impl Problem {
    #[inline]
    pub(super) fn in_field<H: Table, T: FieldType>(
        kind: ProblemKind,
        field: Accessor<H, T>,
        found: T,
        expected: u64,
    ) -> Self {
        let (header, field) = (H::LAYOUT.name(), field.field().name());
        Self { kind, header, field, found: found.to_bits(), expected, mistake: None }
    }

    #[inline]
    pub(super) fn in_part(
        kind: ProblemKind,
        part: &'static str,
        found: u64,
        expected: u64,
    ) -> Self {
        Self { kind, header: part, field: None, found, expected, mistake: None }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { found, expected, .. } = *self;
        f.write_str(self.header)?;
        if let Some(field) = self.field {
            write!(f, ".{field}")?;
        }
        match self.kind {
            ProblemKind::Version => write!(f, " is {found}, expected {expected}"),
            ProblemKind::NextHeader if self.header == Ipv6::LAYOUT.name() => {
                write!(f, " is {found:#04x}, but RoCEv2 allows no IPv6 extension header")
            }
            ProblemKind::NextHeader => write!(f, " is {found:#04x}, expected {expected:#04x}"),
            ProblemKind::LengthTooShort => write!(f, " is {found}, expected at least {expected}"),
            ProblemKind::LengthUnaligned => {
                write!(f, " is {found}, expected whole words such as {expected}")
            }
            ProblemKind::LengthMismatch => {
                write!(f, " is {found}, expected {expected} from the length before it")
            }
            ProblemKind::ReservedOpcode => write!(f, " is {found:#04x}, which is reserved"),
            ProblemKind::Pad => write!(f, " is {found}, expected at most {expected}"),
            ProblemKind::PayloadSize => {
                write!(f, " is {found} bytes, expected {expected} for this opcode")
            }
            ProblemKind::LengthTooLong => {
                write!(f, " is {found}, expected {expected}: the right ICRC ends the packet there")
            }
            ProblemKind::NotAnMtu => {
                write!(f, " is {found} bytes, but a FIRST or a MIDDLE carries exactly an MTU")
            }
            ProblemKind::AboveMtu => {
                write!(f, " is {found} bytes, but the largest MTU is {expected}")
            }
            ProblemKind::EmptyLast => f.write_str(" is empty, but a LAST carries at least a byte"),
            ProblemKind::DmaLength => write!(f, " is {found}, but the payload is {expected} bytes"),
            ProblemKind::DmaLengthTooShort => {
                write!(f, " is {found}, expected at least {expected} since a LAST must follow")
            }
            ProblemKind::MessageTooLong => write!(f, " is {found}, but a message is at most 2 GiB"),
            ProblemKind::ManagementQueuePair => write!(f, " is {found}, which takes only UD"),
            ProblemKind::NoQueuePair0 => f.write_str(" is 0, which RoCE does not have"),
            ProblemKind::Icrc => {
                write!(f, " is {found:#010x}, expected {expected:#010x}")?;
                self.mistake.map_or(Ok(()), |mistake| write!(f, ": {mistake}"))
            }
            ProblemKind::Ipv4Checksum | ProblemKind::UdpChecksum | ProblemKind::Vcrc => {
                write!(f, " is {found:#06x}, expected {expected:#06x}")
            }
        }
    }
}

impl core::error::Error for Problem {}

named_enum! {
    /// A usual way to get the ICRC wrong.
    pub(super) enum Mistake {
        ByteSwapped = "it is the right ICRC, byte-swapped",
        NotInverted = "it is the right ICRC, not inverted at the end",
        ByteSwappedAndNotInverted = "it is the right ICRC, byte-swapped and not inverted at the end",
        NotMasked = "it was computed without the masks on the fields that change in transit",
        LrhNotMasked = "it was computed without the mask on the LRH's virtual lane",
        LrhNotOnes = "it was computed over the LRH, all of which counts as ones before a GRH",
        NetworkNotMasked = "it was computed without the masks on the GRH or the IP header",
        UdpNotMasked = "it was computed without the mask on the UDP checksum",
        BthNotMasked = "it was computed without the mask on the BTH's fifth byte",
        NoLrhOfOnes = "it was computed without the eight bytes of ones that stand for the LRH",
        FlushHeadersTwice = "it runs over the BTH, the FETH and the RETH twice, as Linux's soft-RoCE (rxe) computes it for a FLUSH",
    }
    fn name;
}
