//! Plain shifts, written with care: one length check a stack, whole words, the same range checks
//! as the tables make, and reserved bits kept.

#[derive(Debug)]
pub enum Refused {
    Short,
    TooWide,
}

#[inline(always)]
fn take<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    *bytes[at..].first_chunk().unwrap()
}

#[inline(always)]
pub fn put<const N: usize>(buf: &mut [u8], at: usize, bytes: [u8; N]) {
    *buf[at..].first_chunk_mut().unwrap() = bytes;
}

#[inline(always)]
pub fn be16(bytes: &[u8], at: usize) -> u16 {
    u16::from_be_bytes(take(bytes, at))
}

#[inline(always)]
fn be32(bytes: &[u8], at: usize) -> u32 {
    u32::from_be_bytes(take(bytes, at))
}

/// Shifts values together, and stores them as one big-endian word.
macro_rules! word {
    ($buf:ident[$at:expr] as $Word:ty = $($value:expr => $shift:expr),*) => {
        put($buf, $at, (0 $(| ($value as $Word) << $shift)*).to_be_bytes())
    };
}

macro_rules! require_widths {
    ($($value:expr => $bits:expr),*) => {
        if $($value >> $bits != 0)||* {
            return Err(Refused::TooWide);
        }
    };
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Transport {
    pub opcode: u8,
    pub se: bool,
    pub mig_req: bool,
    pub pad_count: u8,
    pub tver: u8,
    pub p_key: u16,
    pub fecn: bool,
    pub becn: bool,
    pub dest_qp: u32,
    pub ack_req: bool,
    pub psn: u32,
    pub q_key: u32,
    pub src_qp: u32,
    pub reserved: [u8; 3],
}

impl Transport {
    #[inline(always)]
    pub fn load(b: &[u8; 20]) -> Self {
        Self {
            opcode: b[0],
            se: b[1] >> 7 != 0,
            mig_req: b[1] >> 6 & 1 != 0,
            pad_count: b[1] >> 4 & 3,
            tver: b[1] & 15,
            p_key: be16(b, 2),
            fecn: b[4] >> 7 != 0,
            becn: b[4] >> 6 & 1 != 0,
            dest_qp: be32(b, 4) & 0xff_ffff,
            ack_req: b[8] >> 7 != 0,
            psn: be32(b, 8) & 0xff_ffff,
            q_key: be32(b, 12),
            src_qp: be32(b, 16) & 0xff_ffff,
            reserved: [b[4] & 0x3f, b[8] & 0x7f, b[16]],
        }
    }

    /// Checks, and then writes.
    #[inline(always)]
    pub fn store(&self, b: &mut [u8; 20]) -> Result<(), Refused> {
        let h = self;
        require_widths!(h.pad_count => 2, h.tver => 4, h.dest_qp => 24, h.psn => 24, h.src_qp => 24);
        word!(b[0] as u64 = h.opcode => 56, h.se => 55, h.mig_req => 54, h.pad_count => 52, h.tver => 48,
            h.p_key => 32, h.fecn => 31, h.becn => 30, h.reserved[0] => 24, h.dest_qp => 0);
        word!(b[8] as u32 = h.ack_req => 31, h.reserved[1] => 24, h.psn => 0);
        word!(b[12] as u64 = h.q_key => 32, h.reserved[2] => 24, h.src_qp => 0);
        Ok(())
    }
}

/// LRH, GRH, BTH and DETH.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Native {
    pub vl: u8,
    pub lver: u8,
    pub sl: u8,
    pub lnh: u8,
    pub dlid: u16,
    pub pkt_len: u16,
    pub slid: u16,
    pub reserved: [u8; 2],
    pub ip_version: u8,
    pub traffic_class: u8,
    pub flow_label: u32,
    pub pay_len: u16,
    pub next_header: u8,
    pub hop_limit: u8,
    pub sgid: [u8; 16],
    pub dgid: [u8; 16],
    pub transport: Transport,
}

impl Native {
    pub const SIZE: usize = 68;

    #[inline(always)]
    pub fn unpack(bytes: &[u8]) -> Result<Self, Refused> {
        let b: &[u8; Self::SIZE] = bytes.first_chunk().ok_or(Refused::Short)?;
        Ok(Self {
            vl: b[0] >> 4,
            lver: b[0] & 15,
            sl: b[1] >> 4,
            lnh: b[1] & 3,
            dlid: be16(b, 2),
            pkt_len: be16(b, 4) & 0x7ff,
            slid: be16(b, 6),
            reserved: [b[1] >> 2 & 3, b[4] >> 3],
            ip_version: b[8] >> 4,
            traffic_class: (be16(b, 8) >> 4) as u8,
            flow_label: be32(b, 8) & 0xf_ffff,
            pay_len: be16(b, 12),
            next_header: b[14],
            hop_limit: b[15],
            sgid: take(b, 16),
            dgid: take(b, 32),
            transport: Transport::load(b.last_chunk().unwrap()),
        })
    }

    #[inline(always)]
    pub fn pack(&self, buf: &mut [u8]) -> Result<usize, Refused> {
        let (h, b) = (self, buf.first_chunk_mut::<{ Self::SIZE }>().ok_or(Refused::Short)?);
        require_widths!(h.vl => 4, h.lver => 4, h.sl => 4, h.lnh => 2, h.pkt_len => 11, h.ip_version => 4, h.flow_label => 20);
        h.transport.store(b.last_chunk_mut().unwrap())?;
        word!(b[0] as u64 = h.vl => 60, h.lver => 56, h.sl => 52, h.reserved[0] => 50, h.lnh => 48, h.dlid => 32,
            h.reserved[1] => 27, h.pkt_len => 16, h.slid => 0);
        word!(b[8] as u64 = h.ip_version => 60, h.traffic_class => 52, h.flow_label => 32, h.pay_len => 16,
            h.next_header => 8, h.hop_limit => 0);
        put(b, 16, h.sgid);
        put(b, 32, h.dgid);
        Ok(Self::SIZE)
    }
}

/// Ethernet, a tag, IPv4, UDP, BTH and DETH.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Roce {
    pub dmac: [u8; 6],
    pub smac: [u8; 6],
    pub tpid: u16,
    pub pcp: u8,
    pub dei: bool,
    pub vid: u16,
    pub ethertype: u16,
    pub version: u8,
    pub ihl: u8,
    pub tos: u8,
    pub total_length: u16,
    pub id: u16,
    pub flags: u8,
    pub fragment_offset: u16,
    pub ttl: u8,
    pub protocol: u8,
    pub ip_checksum: u16,
    pub src: [u8; 4],
    pub dst: [u8; 4],
    pub src_port: u16,
    pub dst_port: u16,
    pub length: u16,
    pub udp_checksum: u16,
    pub transport: Transport,
}

impl Roce {
    pub const SIZE: usize = 66;

    #[inline(always)]
    pub fn unpack(bytes: &[u8]) -> Result<Self, Refused> {
        let b: &[u8; Self::SIZE] = bytes.first_chunk().ok_or(Refused::Short)?;
        Ok(Self {
            dmac: take(b, 0),
            smac: take(b, 6),
            tpid: be16(b, 12),
            pcp: b[14] >> 5,
            dei: b[14] >> 4 & 1 != 0,
            vid: be16(b, 14) & 0xfff,
            ethertype: be16(b, 16),
            version: b[18] >> 4,
            ihl: b[18] & 15,
            tos: b[19],
            total_length: be16(b, 20),
            id: be16(b, 22),
            flags: b[24] >> 5,
            fragment_offset: be16(b, 24) & 0x1fff,
            ttl: b[26],
            protocol: b[27],
            ip_checksum: be16(b, 28),
            src: take(b, 30),
            dst: take(b, 34),
            src_port: be16(b, 38),
            dst_port: be16(b, 40),
            length: be16(b, 42),
            udp_checksum: be16(b, 44),
            transport: Transport::load(b.last_chunk().unwrap()),
        })
    }

    #[inline(always)]
    pub fn check(&self) -> Result<(), Refused> {
        let h = self;
        require_widths!(h.pcp => 3, h.vid => 12, h.version => 4, h.ihl => 4, h.flags => 3, h.fragment_offset => 13);
        Ok(())
    }

    #[inline(always)]
    pub fn pack(&self, buf: &mut [u8]) -> Result<usize, Refused> {
        let (h, b) = (self, buf.first_chunk_mut::<{ Self::SIZE }>().ok_or(Refused::Short)?);
        h.check()?;
        h.transport.store(b.last_chunk_mut().unwrap())?;
        put(b, 0, h.dmac);
        put(b, 6, h.smac);
        put(b, 12, h.tpid.to_be_bytes());
        word!(b[14] as u32 = h.pcp => 29, h.dei => 28, h.vid => 16, h.ethertype => 0);
        word!(b[18] as u64 = h.version => 60, h.ihl => 56, h.tos => 48, h.total_length => 32, h.id => 16,
            h.flags => 13, h.fragment_offset => 0);
        word!(b[26] as u32 = h.ttl => 24, h.protocol => 16, h.ip_checksum => 0);
        put(b, 30, h.src);
        put(b, 34, h.dst);
        word!(b[38] as u64 = h.src_port => 48, h.dst_port => 32, h.length => 16, h.udp_checksum => 0);
        Ok(Self::SIZE)
    }
}

/// An mlx5 CQE, with its fields grouped by type. The last half and the last word are reserved.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cqe {
    pub small: [u8; 14],
    pub flags: [bool; 7],
    pub halves: [u16; 7],
    pub words: [u32; 8],
    pub timestamp: u64,
    pub reserved: [u8; 8],
}

impl Cqe {
    #[inline(always)]
    pub fn unpack(bytes: &[u8]) -> Result<Self, Refused> {
        let b: &[u8; 64] = bytes.first_chunk().ok_or(Refused::Short)?;
        let low24 = |at| be32(b, at) & 0xff_ffff;
        Ok(Self {
            small: [
                b[0] >> 3 & 3,
                b[4],
                b[5],
                b[16],
                b[17] & 0x7f,
                b[24] >> 4 & 3,
                b[24] & 15,
                b[29] >> 4 & 7,
                b[29] >> 2 & 3,
                b[32],
                b[56],
                b[62],
                b[63] >> 4,
                b[63] >> 2 & 3,
            ],
            flags: [
                b[0] & 1 != 0,
                b[28] & 4 != 0,
                b[28] & 2 != 0,
                b[28] & 1 != 0,
                b[29] & 1 != 0,
                b[63] & 2 != 0,
                b[63] & 1 != 0,
            ],
            halves: [
                be16(b, 2),
                be16(b, 6),
                be16(b, 20),
                be16(b, 22),
                be16(b, 30),
                be16(b, 60),
                be16(b, 18),
            ],
            words: [
                be32(b, 8),
                be32(b, 12),
                low24(24),
                low24(32),
                be32(b, 36),
                be32(b, 44),
                low24(56),
                be32(b, 40),
            ],
            timestamp: u64::from_be_bytes(take(b, 48)),
            reserved: [
                b[0] >> 5,
                b[0] >> 1 & 3,
                b[1],
                b[17] >> 7,
                b[24] >> 6,
                b[28] >> 3,
                b[29] >> 7,
                b[29] >> 1 & 1,
            ],
        })
    }
}

/// A bnxt_re send header.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SendHeader {
    pub wqe_type: u8,
    pub flags: u8,
    pub wqe_size: u8,
    pub immediate: u32,
    pub length: u32,
    pub q_key: u32,
    pub dst_qp: u32,
    pub avid: u32,
    pub reserved: (u8, u8, u16, u64),
}

impl SendHeader {
    pub fn unpack(b: &[u8]) -> Self {
        let le32 = |at| u32::from_le_bytes(take(b, at));
        Self {
            wqe_type: b[0],
            flags: b[1],
            wqe_size: b[2],
            immediate: le32(4),
            length: le32(8),
            q_key: le32(12),
            dst_qp: le32(16) & 0xff_ffff,
            avid: le32(20) & 0xf_ffff,
            reserved: (b[3], b[19], (le32(20) >> 20) as u16, u64::from_le_bytes(take(b, 24))),
        }
    }

    #[inline(always)]
    pub fn pack(&self, buf: &mut [u8]) -> Result<usize, Refused> {
        let (h, b) = (self, buf.first_chunk_mut::<32>().ok_or(Refused::Short)?);
        require_widths!(h.dst_qp => 24, h.avid => 20);
        let pair = |low: u32, high: u32| (u64::from(low) | u64::from(high) << 32).to_le_bytes();
        put(
            b,
            0,
            pair(u32::from_le_bytes([h.wqe_type, h.flags, h.wqe_size, h.reserved.0]), h.immediate),
        );
        put(b, 8, pair(h.length, h.q_key));
        put(
            b,
            16,
            pair(h.dst_qp | u32::from(h.reserved.1) << 24, h.avid | u32::from(h.reserved.2) << 20),
        );
        put(b, 24, h.reserved.3.to_le_bytes());
        Ok(32)
    }
}
