//! The codes in communication management messages.

use crate::codes;

codes! {
    /// The transport that a connection asks for.
    pub struct TransportService(u8) {
        RC = 0,
        UC = 1,
        RD = 2,
        /// `extended_transport_type` says which. There 1 is XRC.
        EXTENDED = 3,
    }

    /// Why a connection was refused.
    pub struct RejectReason(u16) {
        NO_QP = 1,
        NO_EE_CONTEXT = 2,
        NO_RESOURCES = 3,
        TIMEOUT = 4,
        UNSUPPORTED = 5,
        BAD_COMM_ID = 6,
        BAD_COMM_INSTANCE = 7,
        BAD_SERVICE_ID = 8,
        BAD_TRANSPORT_TYPE = 9,
        STALE_CONNECTION = 10,
        NO_SUCH_RDC = 11,
        BAD_GID = 12,
        BAD_LID = 13,
        BAD_SL = 14,
        BAD_TRAFFIC_CLASS = 15,
        BAD_HOP_LIMIT = 16,
        BAD_PACKET_RATE = 17,
        BAD_ALT_GID = 18,
        BAD_ALT_LID = 19,
        BAD_ALT_SL = 20,
        BAD_ALT_TRAFFIC_CLASS = 21,
        BAD_ALT_HOP_LIMIT = 22,
        BAD_ALT_PACKET_RATE = 23,
        PORT_AND_CM_REDIRECT = 24,
        PORT_REDIRECT = 25,
        BAD_MTU = 26,
        TOO_FEW_RESPONDER_RESOURCES = 27,
        CONSUMER = 28,
        BAD_RNR_RETRY_COUNT = 29,
        DUPLICATE_LOCAL_COMM_ID = 30,
        BAD_CLASS_VERSION = 31,
        BAD_FLOW_LABEL = 32,
        BAD_ALT_FLOW_LABEL = 33,
        VENDOR_OPTION_UNSUPPORTED = 35,
    }

    /// The answer to a service lookup.
    pub struct SidrStatus(u8) {
        SUCCESS = 0,
        UNSUPPORTED = 1,
        REJECTED = 2,
        NO_QP = 3,
        REDIRECT = 4,
        UNSUPPORTED_VERSION = 5,
    }

    /// The answer to an alternate path.
    pub struct AprStatus(u8) {
        LOADED = 0,
        BAD_COMM_ID = 1,
        UNSUPPORTED = 2,
        REJECTED = 3,
        REDIRECT = 4,
        SAME_AS_CURRENT = 5,
        QPN_MISMATCH = 6,
        BAD_LID = 7,
        BAD_GID = 8,
        BAD_FLOW_LABEL = 9,
        BAD_TRAFFIC_CLASS = 10,
        BAD_HOP_LIMIT = 11,
        BAD_PACKET_RATE = 12,
        BAD_SL = 13,
    }
}
