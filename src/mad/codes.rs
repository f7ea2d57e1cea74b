//! Classes, methods and status.

use crate::table::Table;
use crate::{Result, codes, flags, layout};

codes! {
    /// A management class.
    pub struct Class(u8) {
        /// Subnet management, routed by LID.
        SUBNET = 0x01,
        SUBNET_ADMINISTRATION = 0x03,
        PERFORMANCE = 0x04,
        BASEBOARD = 0x05,
        DEVICE_MANAGEMENT = 0x06,
        /// Communication management.
        CM = 0x07,
        SNMP = 0x08,
        DEVICE_ADMINISTRATION = 0x10,
        BOOT = 0x11,
        BOOT_INFORMATION = 0x12,
        CONGESTION_CONTROL = 0x21,
        /// Subnet management, along a list of ports.
        SUBNET_DIRECTED = 0x81,
    }

    /// What a datagram asks or answers.
    pub struct Method(u8) {
        GET = 0x01,
        SET = 0x02,
        /// Every CM message has this method, replies too.
        SEND = 0x03,
        TRAP = 0x05,
        REPORT = 0x06,
        TRAP_REPRESS = 0x07,
        GET_TABLE = 0x12,
        GET_TRACE_TABLE = 0x13,
        GET_MULTI = 0x14,
        DELETE = 0x15,
        /// Answers `GET` and `SET`.
        GET_RESP = 0x81,
        REPORT_RESP = 0x86,
        GET_TABLE_RESP = 0x92,
        GET_MULTI_RESP = 0x94,
        DELETE_RESP = 0x95,
    }

    /// What was wrong with a request, in any class.
    pub struct StatusCode(u8) {
        OK = 0,
        BAD_VERSION = 1,
        METHOD_UNSUPPORTED = 2,
        ATTRIBUTE_UNSUPPORTED = 3,
        BAD_VALUE = 7,
    }

    /// What was wrong with a request to the subnet administrator.
    pub struct SaStatus(u8) {
        OK = 0,
        NO_RESOURCES = 1,
        INVALID_REQUEST = 2,
        NO_RECORDS = 3,
        TOO_MANY_RECORDS = 4,
        INVALID_GID = 5,
        TOO_FEW_COMPONENTS = 6,
        DENIED = 7,
        PRIORITY_SUGGESTED = 8,
    }

    /// A datagram's part in a transfer of several.
    pub struct RmppType(u8) {
        NONE = 0,
        DATA = 1,
        ACK = 2,
        STOP = 3,
        ABORT = 4,
    }

    /// Why a transfer was stopped or aborted.
    pub struct RmppStatus(u8) {
        NORMAL = 0,
        OUT_OF_RESOURCES = 1,
        TOOK_TOO_LONG = 118,
        BAD_LAST_OR_LENGTH = 119,
        BAD_FIRST_OR_SEGMENT = 120,
        BAD_TYPE = 121,
        WINDOW_TOO_SMALL = 122,
        SEGMENT_TOO_BIG = 123,
        BAD_STATUS = 124,
        UNSUPPORTED_VERSION = 125,
        TOO_MANY_RETRIES = 126,
        UNSPECIFIED = 127,
    }
}

flags! {
    /// The status of a response: two flags, a [`StatusCode`] and a byte that belongs to the class.
    pub struct Status(u16) {
        BUSY = 0x0001,
        REDIRECT = 0x0002,
    }

    /// A datagram's place in a transfer. Without `ACTIVE`, the RMPP header means nothing.
    pub struct RmppFlags(u8) {
        ACTIVE = 1,
        FIRST = 2,
        LAST = 4,
    }
}

layout! {
    /// The inside of a status.
    struct StatusParts as "mad.status": 2 bytes, Network {
        class_code: u8   = 0, 8;
        _                = 8, 3;
        code: StatusCode = 11, 3;
        _                = 14, 2;
    }
}

impl Status {
    /// A status of two codes. For subnet administration, `class_code` is an [`SaStatus`].
    ///
    /// # Errors
    ///
    /// If `code` is wider than three bits.
    pub fn new(code: StatusCode, class_code: u8) -> Result<Self> {
        let mut bytes = [0; StatusParts::SIZE];
        StatusParts { class_code, code, ..Default::default() }.pack(&mut bytes)?;
        Ok(Self(u16::from_be_bytes(bytes)))
    }

    /// The code that all classes share.
    pub fn code(self) -> StatusCode {
        StatusParts::load(&self.0.to_be_bytes()).code
    }

    /// The byte that belongs to the class.
    pub fn class_code(self) -> u8 {
        StatusParts::load(&self.0.to_be_bytes()).class_code
    }
}

impl Method {
    /// Whether this answers a request.
    pub const fn is_response(self) -> bool {
        self.0 & 0x80 != 0
    }
}

impl Class {
    pub(super) const fn version(self) -> u8 {
        if matches!(self, Self::SUBNET_ADMINISTRATION | Self::CM | Self::CONGESTION_CONTROL) {
            2
        } else {
            1
        }
    }

    pub(super) const fn is_subnet(self) -> bool {
        matches!(self, Self::SUBNET | Self::SUBNET_DIRECTED)
    }

    /// The classes for devices, which have an RMPP header and then reserved bytes.
    pub(super) const fn is_for_devices(self) -> bool {
        matches!(
            self,
            Self::DEVICE_MANAGEMENT | Self::DEVICE_ADMINISTRATION | Self::BOOT_INFORMATION
        )
    }

    pub(super) const fn is_plain_vendor(self) -> bool {
        matches!(self.0, 0x09..=0x0f)
    }

    /// The vendor classes that have an RMPP header and an OUI.
    pub(super) const fn is_oui_vendor(self) -> bool {
        matches!(self.0, 0x30..=0x4f)
    }
}
