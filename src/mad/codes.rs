//! Classes, methods, attribute ids and status.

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

    /// The attributes of subnet management.
    pub struct SmpAttributeId(u16) {
        CLASS_PORT_INFO = 0x01,
        NOTICE = 0x02,
        INFORM_INFO = 0x03,
        NODE_DESCRIPTION = 0x10,
        NODE_INFO = 0x11,
        SWITCH_INFO = 0x12,
        GUID_INFO = 0x14,
        PORT_INFO = 0x15,
        P_KEY_TABLE = 0x16,
        SL_TO_VL = 0x17,
        VL_ARBITRATION = 0x18,
        LINEAR_FORWARDING = 0x19,
        RANDOM_FORWARDING = 0x1a,
        MULTICAST_FORWARDING = 0x1b,
        LINK_SPEED_WIDTH_PAIRS = 0x1c,
        VENDOR_MADS_TABLE = 0x1d,
        HIERARCHY_INFO = 0x1e,
        SM_INFO = 0x20,
        VENDOR_DIAG = 0x30,
        LED_INFO = 0x31,
        CABLE_INFO = 0x32,
        PORT_INFO_EXTENDED = 0x33,
    }

    /// The attributes of subnet administration.
    pub struct SaAttributeId(u16) {
        CLASS_PORT_INFO = 0x01,
        NOTICE = 0x02,
        INFORM_INFO = 0x03,
        NODE_RECORD = 0x11,
        PORT_INFO_RECORD = 0x12,
        SL_TO_VL_RECORD = 0x13,
        SWITCH_INFO_RECORD = 0x14,
        LINEAR_FORWARDING_RECORD = 0x15,
        RANDOM_FORWARDING_RECORD = 0x16,
        MULTICAST_FORWARDING_RECORD = 0x17,
        SM_INFO_RECORD = 0x18,
        LINK_SPEED_WIDTH_PAIRS_RECORD = 0x19,
        LINK_RECORD = 0x20,
        GUID_INFO_RECORD = 0x30,
        SERVICE_RECORD = 0x31,
        P_KEY_TABLE_RECORD = 0x33,
        PATH_RECORD = 0x35,
        VL_ARBITRATION_RECORD = 0x36,
        MC_MEMBER_RECORD = 0x38,
        TRACE_RECORD = 0x39,
        MULTI_PATH_RECORD = 0x3a,
        SERVICE_ASSOCIATION_RECORD = 0x3b,
        INFORM_INFO_RECORD = 0xf3,
    }

    /// The attributes of performance management.
    pub struct PerformanceAttributeId(u16) {
        CLASS_PORT_INFO = 0x01,
        NOTICE = 0x02,
        INFORM_INFO = 0x03,
        PORT_SAMPLES_CONTROL = 0x10,
        PORT_SAMPLES_RESULT = 0x11,
        PORT_COUNTERS = 0x12,
        PORT_COUNTERS_EXTENDED = 0x1d,
        PORT_SAMPLES_RESULT_EXTENDED = 0x1e,
    }

    /// The messages of communication management.
    pub struct CmAttributeId(u16) {
        CLASS_PORT_INFO = 0x01,
        NOTICE = 0x02,
        INFORM_INFO = 0x03,
        REQ = 0x10,
        MRA = 0x11,
        REJ = 0x12,
        REP = 0x13,
        RTU = 0x14,
        DREQ = 0x15,
        DREP = 0x16,
        SIDR_REQ = 0x17,
        SIDR_REP = 0x18,
        LAP = 0x19,
        APR = 0x1a,
        SAP = 0x1b,
        SPR = 0x1c,
    }

    /// The attributes of congestion control.
    pub struct CongestionAttributeId(u16) {
        CLASS_PORT_INFO = 0x01,
        NOTICE = 0x02,
        INFORM_INFO = 0x03,
        CONGESTION_INFO = 0x11,
        CONGESTION_KEY_INFO = 0x12,
        CONGESTION_LOG = 0x13,
        SWITCH_CONGESTION_SETTING = 0x14,
        SWITCH_PORT_CONGESTION_SETTING = 0x15,
        CA_CONGESTION_SETTING = 0x16,
        CONGESTION_CONTROL_TABLE = 0x17,
        TIME_STAMP = 0x18,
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
    /// The name of one of this class's attributes. The same id means different things in each.
    pub fn attribute_name(self, id: u16) -> Option<&'static str> {
        match self {
            Self::SUBNET | Self::SUBNET_DIRECTED => SmpAttributeId(id).name(),
            Self::SUBNET_ADMINISTRATION => SaAttributeId(id).name(),
            Self::PERFORMANCE => PerformanceAttributeId(id).name(),
            Self::CONGESTION_CONTROL => CongestionAttributeId(id).name(),
            Self::CM => CmAttributeId(id).name(),
            _ => CmAttributeId(id).name().filter(|_| id <= CmAttributeId::INFORM_INFO.0),
        }
    }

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
