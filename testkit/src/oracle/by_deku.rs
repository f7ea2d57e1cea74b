//! The headers a second time, with deku's derive.

use deku::prelude::*;

#[derive(Clone, Debug, PartialEq, DekuRead, DekuWrite)]
#[deku(endian = "big")]
pub struct Lrh {
    #[deku(bits = 4)]
    pub vl: u8,
    #[deku(bits = 4)]
    pub lver: u8,
    #[deku(bits = 4)]
    pub sl: u8,
    #[deku(bits = 2)]
    pub reserved_a: u8,
    #[deku(bits = 2)]
    pub lnh: u8,
    pub dlid: u16,
    #[deku(bits = 5)]
    pub reserved_b: u8,
    #[deku(bits = 11)]
    pub pkt_len: u16,
    pub slid: u16,
}

#[derive(Clone, Debug, PartialEq, DekuRead, DekuWrite)]
#[deku(endian = "big")]
pub struct Grh {
    #[deku(bits = 4)]
    pub ip_version: u8,
    #[deku(bits = 8)]
    pub traffic_class: u8,
    #[deku(bits = 20)]
    pub flow_label: u32,
    pub pay_len: u16,
    pub next_header: u8,
    pub hop_limit: u8,
    pub sgid: u128,
    pub dgid: u128,
}

#[derive(Clone, Debug, PartialEq, DekuRead, DekuWrite)]
#[deku(endian = "big")]
pub struct Bth {
    pub opcode: u8,
    #[deku(bits = 1)]
    pub se: bool,
    #[deku(bits = 1)]
    pub mig_req: bool,
    #[deku(bits = 2)]
    pub pad_count: u8,
    #[deku(bits = 4)]
    pub tver: u8,
    pub p_key: u16,
    #[deku(bits = 1)]
    pub fecn: bool,
    #[deku(bits = 1)]
    pub becn: bool,
    #[deku(bits = 6)]
    pub reserved_a: u8,
    #[deku(bits = 24)]
    pub dest_qp: u32,
    #[deku(bits = 1)]
    pub ack_req: bool,
    #[deku(bits = 7)]
    pub reserved_b: u8,
    #[deku(bits = 24)]
    pub psn: u32,
}

#[derive(Clone, Debug, PartialEq, DekuRead, DekuWrite)]
#[deku(endian = "big")]
pub struct Deth {
    pub q_key: u32,
    pub reserved: u8,
    #[deku(bits = 24)]
    pub src_qp: u32,
}

#[derive(Clone, Debug, PartialEq, DekuRead, DekuWrite)]
#[deku(endian = "big")]
pub struct Reth {
    pub va: u64,
    pub r_key: u32,
    pub dma_length: u32,
}

#[derive(Clone, Debug, PartialEq, DekuRead, DekuWrite)]
#[deku(endian = "big")]
pub struct Aeth {
    pub syndrome: u8,
    #[deku(bits = 24)]
    pub msn: u32,
}
