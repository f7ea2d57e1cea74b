//! Events.

use crate::nic::on_odd_pass;
use crate::table::Table;
use crate::{Result, codes, layout};

/// The width in bits of a user index, and of the queue number in [`EqeQpSrq::resource_key`].
pub const USER_INDEX_LEN: u32 = EqeQpSrq::qp_srq_qp_srq_n.field().width();

codes! {
    /// What an EQE reports.
    pub struct EventType(u8) {
        COMP = 0x00,
        PATH_MIG = 0x01,
        COMM_EST = 0x02,
        SQ_DRAINED = 0x03,
        CQ_ERROR = 0x04,
        WQ_CATAS_ERROR = 0x05,
        PATH_MIG_FAILED = 0x07,
        INTERNAL_ERROR = 0x08,
        PORT_CHANGE = 0x09,
        CMD = 0x0a,
        PAGE_REQUEST = 0x0b,
        PAGE_FAULT = 0x0c,
        NIC_VPORT_CHANGE = 0x0d,
        ESW_FUNCTIONS_CHANGED = 0x0e,
        VHCA_STATE_CHANGE = 0x0f,
        WQ_INVAL_REQ_ERROR = 0x10,
        WQ_ACCESS_ERROR = 0x11,
        SRQ_CATAS_ERROR = 0x12,
        SRQ_LAST_WQE = 0x13,
        SRQ_RQ_LIMIT = 0x14,
        GPIO_EVENT = 0x15,
        PORT_MODULE_EVENT = 0x16,
        TEMP_WARN_EVENT = 0x17,
        XRQ_ERROR = 0x18,
        REMOTE_CONFIG = 0x19,
        DB_BF_CONGESTION = 0x1a,
        STALL_EVENT = 0x1b,
        DCT_DRAINED = 0x1c,
        DCT_KEY_VIOLATION = 0x1d,
        FPGA_ERROR = 0x20,
        FPGA_QP_ERROR = 0x21,
        GENERAL_EVENT = 0x22,
        MONITOR_COUNTER = 0x24,
        PPS_EVENT = 0x25,
        DEVICE_TRACER = 0x26,
        OBJECT_CHANGE = 0x27,
    }

    /// The sort of queue that an event is about.
    pub struct QueueType(u8) {
        QP = 0,
        RQ = 1,
        SQ = 2,
        DCT = 6,
    }

    /// What has changed about a port.
    pub struct PortChange(u8) {
        DOWN = 1,
        ACTIVE = 4,
        INITIALIZED = 5,
        LID = 6,
        PKEY = 7,
        GUID = 8,
        CLIENT_REREG = 9,
    }
}

/// Declares EQEs, which all start and end with the same rows. `=> CODE` gives the default type.
macro_rules! eqes {
    ($($(#[$meta:meta])* pub struct $Table:ident as $label:literal $(=> $code:ident)? { $($own:tt)* })*) => {
        layout! {$(
            $(#[$meta])*
            pub struct $Table as $label: 64 bytes, Network {
                _                 = 0, 8;
                /// What has happened.
                r#type: EventType = 8, 8 $(=> EventType::$code)?;
                _                 = 16, 8;
                $($own)*
                _             = 480, 16;
                /// Check byte, by a rule that is not public.
                signature: u8 = 496, 8, Hex;
                _             = 504, 7;
                /// Flips on each pass round the ring.
                owner: bool   = 511, 1;
            }
        )*}
    };
}

eqes! {
    /// Any event, with its body as bytes.
    #[doc(alias = "mlx5_eqe")]
    pub struct Eqe as "mlx5.eqe" {
        /// Refines the type.
        sub_type: u8   = 24, 8;
        _              = 32, 224;
        /// The body, which the type gives a meaning.
        data: [u8; 28] = 256, 224;
    }

    /// A completion queue has new entries.
    #[doc(alias = "mlx5_eqe_comp")]
    pub struct EqeComp as "mlx5.eqe_comp" {
        sub_type: u8  = 24, 8;
        _             = 32, 416;
        _             = 448, 8;
        /// The queue that has completions.
        comp_cqn: u32 = 456, 24;
    }

    /// Something has happened to a work queue.
    #[doc(alias = "mlx5_eqe_qp_srq")]
    pub struct EqeQpSrq as "mlx5.eqe_qp_srq" => PATH_MIG {
        sub_type: u8           = 24, 8;
        _                      = 32, 384;
        /// The sort of queue.
        qp_srq_type: QueueType = 416, 8;
        _                      = 424, 24;
        _                      = 448, 8;
        /// The queue's number.
        qp_srq_qp_srq_n: u32   = 456, 24;
    }

    /// A completion queue has failed.
    #[doc(alias = "mlx5_eqe_cq_err")]
    pub struct EqeCqErr as "mlx5.eqe_cq_err" => CQ_ERROR {
        sub_type: u8        = 24, 8;
        _                   = 32, 224;
        _                   = 256, 8;
        /// The queue that failed.
        cq_err_cqn: u32     = 264, 24;
        _                   = 288, 32;
        _                   = 320, 24;
        /// 1 for an overrun, and 2 for an access violation.
        cq_err_syndrome: u8 = 344, 8;
        _                   = 352, 128;
    }

    /// A port has changed.
    #[doc(alias = "mlx5_eqe_port_state")]
    pub struct EqePortState as "mlx5.eqe_port_state" => PORT_CHANGE {
        /// What has changed.
        sub_type: PortChange = 24, 8;
        _                    = 32, 288;
        /// The port's number.
        port_port: u8        = 320, 4;
        _                    = 324, 28;
        _                    = 352, 128;
    }
}

impl Eqe {
    /// Whether the adapter has handed this entry to a consumer that has taken `consumed` so far.
    pub fn is_ready(&self, consumed: u32, ring_entries: u32) -> bool {
        on_odd_pass(consumed, ring_entries) == Some(self.owner)
    }
}

impl EqeQpSrq {
    /// The queue's type and number as the one key by which Linux looks it up.
    ///
    /// # Errors
    ///
    /// If the number is too wide.
    pub fn resource_key(&self) -> Result<u32> {
        Self::qp_srq_qp_srq_n.check(self.qp_srq_qp_srq_n)?;
        Ok(u32::from(self.qp_srq_type.0) << USER_INDEX_LEN | self.qp_srq_qp_srq_n)
    }
}

/// An EQE, told apart by its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// See [`EqeComp`].
    Comp(EqeComp),
    /// See [`EqeQpSrq`].
    QpSrq(EqeQpSrq),
    /// See [`EqeCqErr`].
    CqErr(EqeCqErr),
    /// See [`EqePortState`].
    PortState(EqePortState),
    /// Any other type.
    Other(Eqe),
}

impl Event {
    /// Reads the EQE at the start of `bytes`.
    ///
    /// # Errors
    ///
    /// If `bytes` is short.
    pub fn unpack(bytes: &[u8]) -> Result<Self> {
        Ok(match Eqe::r#type.get(bytes)? {
            EventType::COMP => Self::Comp(Table::load(bytes)),
            EventType::CQ_ERROR => Self::CqErr(Table::load(bytes)),
            EventType::PORT_CHANGE => Self::PortState(Table::load(bytes)),
            EventType::PATH_MIG
            | EventType::COMM_EST
            | EventType::SQ_DRAINED
            | EventType::WQ_CATAS_ERROR
            | EventType::PATH_MIG_FAILED
            | EventType::WQ_INVAL_REQ_ERROR
            | EventType::WQ_ACCESS_ERROR
            | EventType::SRQ_CATAS_ERROR
            | EventType::SRQ_LAST_WQE
            | EventType::SRQ_RQ_LIMIT => Self::QpSrq(Table::load(bytes)),
            _ => Self::Other(Table::load(bytes)),
        })
    }
}
