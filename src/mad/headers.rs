//! The headers at the start of a management datagram.

use super::{Class, Method, RmppFlags, RmppStatus, RmppType, Status};
use crate::layout;
use crate::table::Table;

/// Stands for any LID.
pub(super) const PERMISSIVE_LID: u16 = 0xffff;

layout! {
    /// The header that every class shares.
    #[doc(alias = "ib_mad_hdr")]
    pub struct MadHeader as "mad": 24 bytes, Network {
        /// Always 1.
        base_version: u8        = 0, 8 => 1;
        /// The class, which gives the attribute id its meaning.
        mgmt_class: Class       = 8, 8 => Class::SUBNET;
        /// 2 for subnet administration, CM and congestion control. [`Mad::new`](super::Mad::new) fills it in.
        class_version: u8       = 16, 8 => 1;
        method: Method          = 24, 8 => Method::GET;
        status: Status          = 32, 16;
        class_specific: u16     = 48, 16, Hex;
        /// Pairs a response with its request.
        transaction_id: u64     = 64, 64;
        /// See [`Class::attribute_name`].
        attribute_id: u16       = 128, 16, Hex;
        _                       = 144, 16;
        /// Which one of the attribute is meant, such as a port number.
        attribute_modifier: u32 = 160, 32;
    }

    /// Places a datagram in a transfer of several.
    #[doc(alias = "ib_rmpp_hdr")]
    pub struct RmppHeader as "rmpp": 12 bytes, Network {
        rmpp_version: u8        = 0, 8 => 1;
        rmpp_type: RmppType     = 8, 8;
        /// How long the sender may take to answer, as an exponent, or 31 if not given.
        resp_time: u8           = 16, 5;
        /// Three bits, where Wireshark 4.0 reads four.
        flags: RmppFlags        = 21, 3;
        rmpp_status: RmppStatus = 24, 8;
        /// The segment's number, from 1, or the last one acknowledged.
        data1: u32              = 32, 32, Decimal;
        /// In DATA, the bytes after this header: of the whole transfer in the first segment,
        /// and its own in the last. In an ACK, the end of the window.
        data2: u32              = 64, 32, Decimal;
    }

    /// The header of subnet administration.
    #[doc(alias = "ib_sa_hdr")]
    pub struct SaHeader as "sa": 20 bytes, Network {
        /// Proves that the sender may see everything.
        sm_key: u64           = 0, 64;
        /// From one record to the next, in units of eight bytes.
        attribute_offset: u16 = 64, 16;
        _                     = 80, 16;
        /// Which fields of the record count. See [`Query`](super::Query).
        component_mask: u64   = 96, 64;
    }

    /// The header of congestion control.
    pub struct CcHeader as "cc": 8 bytes, Network {
        /// Proves that the sender may change the settings.
        cc_key: u64 = 0, 64;
    }

    /// The rest of a subnet management packet that is routed by LID.
    #[doc(alias = "ib_smp")]
    pub struct Smp as "smp": 232 bytes, Network {
        /// Proves that the sender may manage the port.
        m_key: u64     = 0, 64;
        _              = 64, 256;
        /// The attribute.
        data: [u8; 64] = 320, 512;
        _              = 832, 1024;
    }

    /// The whole of a directed-route subnet management packet, common fields included.
    pub struct SmpDr as "smp_dr": 256 bytes, Network {
        /// Always 1.
        base_version: u8        = 0, 8 => 1;
        /// The class, which gives the attribute id its meaning.
        mgmt_class: Class       = 8, 8 => Class::SUBNET_DIRECTED;
        class_version: u8       = 16, 8 => 1;
        method: Method          = 24, 8 => Method::GET;
        /// Set on the way back.
        direction: bool         = 32, 1;
        /// The common status, less its top bit.
        status: Status          = 33, 15;
        /// How far along the path the datagram is.
        hop_pointer: u8         = 48, 8;
        /// How long the path is.
        hop_count: u8           = 56, 8;
        /// Pairs a response with its request.
        transaction_id: u64     = 64, 64;
        /// See [`Class::attribute_name`].
        attribute_id: u16       = 128, 16, Hex;
        _                       = 144, 16;
        /// Which one of the attribute is meant, such as a port number.
        attribute_modifier: u32 = 160, 32;
        /// Proves that the sender may manage the port.
        m_key: u64              = 192, 64;
        /// 0xffff if the whole route is directed.
        dr_slid: u16            = 256, 16 => PERMISSIVE_LID;
        /// 0xffff if the whole route is directed.
        dr_dlid: u16            = 272, 16 => PERMISSIVE_LID;
        _                       = 288, 224;
        /// The attribute.
        data: [u8; 64]          = 512, 512;
        /// The port to leave by at each hop, from index 1.
        initial_path: [u8; 64]  = 1024, 512;
        /// The port that the datagram came in by at each hop.
        return_path: [u8; 64]   = 1536, 512;
    }
}

impl RmppHeader {
    /// The header of a transfer that is one segment, with `len` bytes after this header.
    pub(crate) fn alone(len: usize) -> Self {
        Self {
            rmpp_type: RmppType::DATA,
            flags: RmppFlags::ACTIVE | RmppFlags::FIRST | RmppFlags::LAST,
            data1: 1,
            data2: len as u32,
            ..Default::default()
        }
    }
}

/// A table with a fixed place in the datagrams of some classes.
///
/// Only this crate's tables implement this trait.
pub trait ClassHeader: Table {
    #[doc(hidden)]
    const OFFSET: usize;

    #[doc(hidden)]
    fn is_in(class: Class) -> bool;
}

macro_rules! class_headers {
    ($($Header:ty = $offset:expr, |$class:pat_param| $is_in:expr;)*) => {
        $(impl ClassHeader for $Header {
            const OFFSET: usize = $offset;

            fn is_in($class: Class) -> bool {
                $is_in
            }
        })*

        pub(crate) fn is_header(layout: &crate::table::Layout<'_>) -> bool {
            [$(<$Header>::LAYOUT),*].contains(&layout)
        }
    };
}

class_headers! {
    MadHeader  = 0, |_| true;
    RmppHeader = MadHeader::SIZE, |class| SaHeader::is_in(class) || class.is_oui_vendor() || class.is_for_devices();
    SaHeader   = RmppHeader::OFFSET + RmppHeader::SIZE, |class| class == Class::SUBNET_ADMINISTRATION;
    Smp        = MadHeader::SIZE, |class| class == Class::SUBNET;
    CcHeader   = MadHeader::SIZE, |class| class == Class::CONGESTION_CONTROL;
    SmpDr      = 0, |class| class == Class::SUBNET_DIRECTED;
}

/// Where the attribute starts in a datagram of `class`.
pub(super) const fn data_offset(class: Class) -> usize {
    const SMP_DATA: usize = SmpDr::LAYOUT.span(SmpDr::data.field()).start;
    /// A reserved byte and the OUI.
    const VENDOR_HEADER: usize = 4;
    match class {
        Class::SUBNET | Class::SUBNET_DIRECTED | Class::PERFORMANCE => SMP_DATA,
        Class::BASEBOARD | Class::CONGESTION_CONTROL => SMP_DATA,
        _ if class.is_for_devices() => SMP_DATA,
        Class::SUBNET_ADMINISTRATION => SaHeader::OFFSET + SaHeader::SIZE,
        _ if class.is_oui_vendor() => SaHeader::OFFSET + VENDOR_HEADER,
        _ => MadHeader::SIZE,
    }
}
