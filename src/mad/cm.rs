//! The messages of communication management.
//!
//! "Local" is always the message's sender. A timeout is 4.096 microseconds, doubled that many times.

use super::{AprStatus, Rate, RejectReason, SidrStatus, TransportService};
use crate::header::{Gid, Grh, Mtu, p_key};
use crate::layout;

layout! {
    /// Asks for a connection.
    #[doc(alias = "cm_req_msg")]
    pub struct CmReq as "cm_req": 232 bytes, Network {
        local_comm_id: u32                       = 0, 32;
        _                                        = 32, 8;
        /// For enhanced connection establishment.
        vendor_id: u32                           = 40, 24;
        /// What is asked for. See [`PortSpace`](super::PortSpace).
        service_id: u64                          = 64, 64;
        local_ca_guid: u64                       = 128, 64;
        _                                        = 192, 32;
        local_q_key: u32                         = 224, 32;
        local_qpn: u32                           = 256, 24;
        /// READs and atomics that the sender can have in hand.
        responder_resources: u8                  = 280, 8;
        local_eecn: u32                          = 288, 24;
        /// READs and atomics that the sender may have outstanding.
        initiator_depth: u8                      = 312, 8;
        remote_eecn: u32                         = 320, 24;
        remote_cm_response_timeout: u8           = 344, 5;
        transport_service_type: TransportService = 349, 2;
        end_to_end_flow_control: bool            = 351, 1;
        starting_psn: u32                        = 352, 24, Decimal;
        local_cm_response_timeout: u8            = 376, 5;
        retry_count: u8                          = 381, 3;
        p_key: u16                               = 384, 16, Hex => p_key::DEFAULT;
        path_mtu: Mtu                            = 400, 4 => Mtu::MTU_1024;
        rdc_exists: bool                         = 404, 1;
        rnr_retry_count: u8                      = 405, 3;
        max_cm_retries: u8                       = 408, 4;
        srq: bool                                = 412, 1;
        extended_transport_type: u8              = 413, 3;
        primary_local_lid: u16                   = 416, 16;
        primary_remote_lid: u16                  = 432, 16;
        primary_local_gid: Gid                   = 448, 128;
        primary_remote_gid: Gid                  = 576, 128;
        primary_flow_label: u32                  = 704, 20;
        _                                        = 724, 6;
        primary_packet_rate: Rate                = 730, 6;
        primary_traffic_class: u8                = 736, 8;
        primary_hop_limit: u8                    = 744, 8 => Grh::DEFAULT.hop_limit;
        primary_sl: u8                           = 752, 4;
        primary_subnet_local: bool               = 756, 1;
        _                                        = 757, 3;
        primary_local_ack_timeout: u8            = 760, 5;
        _                                        = 765, 3;
        alt_local_lid: u16                       = 768, 16;
        alt_remote_lid: u16                      = 784, 16;
        alt_local_gid: Gid                       = 800, 128;
        alt_remote_gid: Gid                      = 928, 128;
        alt_flow_label: u32                      = 1056, 20;
        _                                        = 1076, 6;
        alt_packet_rate: Rate                    = 1082, 6;
        alt_traffic_class: u8                    = 1088, 8;
        alt_hop_limit: u8                        = 1096, 8;
        alt_sl: u8                               = 1104, 4;
        alt_subnet_local: bool                   = 1108, 1;
        _                                        = 1109, 3;
        alt_local_ack_timeout: u8                = 1112, 5;
        sap_supported: bool                      = 1117, 1;
        _                                        = 1118, 2;
        /// May start with an [`RdmaCm`](super::RdmaCm) header.
        private_data: [u8; 92]                   = 1120, 736;
    }

    /// Asks for more time to answer.
    #[doc(alias = "cm_mra_msg")]
    pub struct CmMra as "cm_mra": 232 bytes, Network {
        local_comm_id: u32      = 0, 32;
        remote_comm_id: u32     = 32, 32;
        /// 0 for a REQ, 1 for a REP and 2 for anything else.
        message_acked: u8       = 64, 2;
        _                       = 66, 6;
        service_timeout: u8     = 72, 5;
        _                       = 77, 3;
        private_data: [u8; 222] = 80, 1776;
    }

    /// Refuses a connection.
    #[doc(alias = "cm_rej_msg")]
    pub struct CmRej as "cm_rej": 232 bytes, Network {
        local_comm_id: u32               = 0, 32;
        remote_comm_id: u32              = 32, 32;
        /// 0 for a REQ, 1 for a REP and 2 for anything else.
        message_rejected: u8             = 64, 2;
        _                                = 66, 6;
        reject_info_length: u8           = 72, 7;
        _                                = 79, 1;
        reason: RejectReason             = 80, 16;
        additional_reject_info: [u8; 72] = 96, 576;
        private_data: [u8; 148]          = 672, 1184;
    }

    /// Accepts a connection.
    #[doc(alias = "cm_rep_msg")]
    pub struct CmRep as "cm_rep": 232 bytes, Network {
        local_comm_id: u32            = 0, 32;
        remote_comm_id: u32           = 32, 32;
        local_q_key: u32              = 64, 32;
        local_qpn: u32                = 96, 24;
        vendor_id_high: u8            = 120, 8;
        local_eecn: u32               = 128, 24;
        vendor_id_mid: u8             = 152, 8;
        starting_psn: u32             = 160, 24, Decimal;
        vendor_id_low: u8             = 184, 8;
        /// READs and atomics that the sender can have in hand.
        responder_resources: u8       = 192, 8;
        /// READs and atomics that the sender may have outstanding.
        initiator_depth: u8           = 200, 8;
        target_ack_delay: u8          = 208, 5;
        failover_accepted: u8         = 213, 2;
        end_to_end_flow_control: bool = 215, 1;
        rnr_retry_count: u8           = 216, 3;
        srq: bool                     = 219, 1;
        _                             = 220, 4;
        local_ca_guid: u64            = 224, 64;
        private_data: [u8; 196]       = 288, 1568;
    }

    /// Says that a connection is ready to use.
    #[doc(alias = "cm_rtu_msg")]
    pub struct CmRtu as "cm_rtu": 232 bytes, Network {
        local_comm_id: u32      = 0, 32;
        remote_comm_id: u32     = 32, 32;
        private_data: [u8; 224] = 64, 1792;
    }

    /// Asks to disconnect.
    #[doc(alias = "cm_dreq_msg")]
    pub struct CmDreq as "cm_dreq": 232 bytes, Network {
        local_comm_id: u32      = 0, 32;
        remote_comm_id: u32     = 32, 32;
        remote_qpn_or_eecn: u32 = 64, 24;
        _                       = 88, 8;
        private_data: [u8; 220] = 96, 1760;
    }

    /// Agrees to disconnect.
    #[doc(alias = "cm_drep_msg")]
    pub struct CmDrep as "cm_drep": 232 bytes, Network {
        local_comm_id: u32      = 0, 32;
        remote_comm_id: u32     = 32, 32;
        private_data: [u8; 224] = 64, 1792;
    }

    /// Asks which UD queue pair offers a service.
    #[doc(alias = "cm_sidr_req_msg")]
    pub struct CmSidrReq as "cm_sidr_req": 232 bytes, Network {
        request_id: u32         = 0, 32;
        p_key: u16              = 32, 16, Hex => p_key::DEFAULT;
        _                       = 48, 16;
        /// What is asked for. See [`PortSpace`](super::PortSpace).
        service_id: u64         = 64, 64;
        /// May start with an [`RdmaCm`](super::RdmaCm) header.
        private_data: [u8; 216] = 128, 1728;
    }

    /// Says which UD queue pair offers a service.
    #[doc(alias = "cm_sidr_rep_msg")]
    pub struct CmSidrRep as "cm_sidr_rep": 232 bytes, Network {
        request_id: u32            = 0, 32;
        status: SidrStatus         = 32, 8;
        additional_info_length: u8 = 40, 8;
        vendor_id_high: u16        = 48, 16;
        qpn: u32                   = 64, 24;
        vendor_id_low: u8          = 88, 8;
        /// What is asked for. See [`PortSpace`](super::PortSpace).
        service_id: u64            = 96, 64;
        q_key: u32                 = 160, 32;
        additional_info: [u8; 72]  = 192, 576;
        private_data: [u8; 136]    = 768, 1088;
    }

    /// Offers an alternate path. Its rows are not in the order of a REQ's.
    #[doc(alias = "cm_lap_msg")]
    pub struct CmLap as "cm_lap": 232 bytes, Network {
        local_comm_id: u32             = 0, 32;
        remote_comm_id: u32            = 32, 32;
        _                              = 64, 32;
        remote_qpn_or_eecn: u32        = 96, 24;
        remote_cm_response_timeout: u8 = 120, 5;
        _                              = 125, 3;
        _                              = 128, 32;
        alt_local_lid: u16             = 160, 16;
        alt_remote_lid: u16            = 176, 16;
        alt_local_gid: Gid             = 192, 128;
        alt_remote_gid: Gid            = 320, 128;
        alt_flow_label: u32            = 448, 20;
        _                              = 468, 4;
        alt_traffic_class: u8          = 472, 8;
        alt_hop_limit: u8              = 480, 8 => Grh::DEFAULT.hop_limit;
        _                              = 488, 2;
        alt_packet_rate: Rate          = 490, 6;
        alt_sl: u8                     = 496, 4;
        alt_subnet_local: bool         = 500, 1;
        _                              = 501, 3;
        alt_local_ack_timeout: u8      = 504, 5;
        _                              = 509, 3;
        private_data: [u8; 168]        = 512, 1344;
    }

    /// Answers an alternate path.
    #[doc(alias = "cm_apr_msg")]
    pub struct CmApr as "cm_apr": 232 bytes, Network {
        local_comm_id: u32         = 0, 32;
        remote_comm_id: u32        = 32, 32;
        additional_info_length: u8 = 64, 8;
        status: AprStatus          = 72, 8;
        _                          = 80, 16;
        additional_info: [u8; 72]  = 96, 576;
        private_data: [u8; 148]    = 672, 1184;
    }
}
