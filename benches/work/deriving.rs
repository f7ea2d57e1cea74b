//! Plain shifts that also derive what packing derives. Each is told its framing and its opcode.

use super::baseline::{Native, Refused, Roce, Transport, be16, put};

const UD_SEND_ONLY: u8 = 0x64;
const BTH: usize = 12;
const ICRC: usize = 4;
/// The CRC-32 of the eight bytes of ones that stand in for an LRH.
const MASKED_LRH: u32 = 0x2144_df1c;

/// A stack of headers that ends with a BTH and a DETH.
pub trait Stack: Copy + 'static {
    /// Where the BTH starts.
    const BTH_AT: usize;
    /// The bytes that follow the ICRC.
    const VCRC: usize;

    fn transport(&mut self) -> &mut Transport;

    /// Fills in the headers before the BTH, for `len` bytes from the BTH through the ICRC.
    fn derive(&mut self, len: usize) -> Result<(), Refused>;

    fn pack(&self, buf: &mut [u8]) -> Result<usize, Refused>;

    /// The ICRC of a packet through its pad. The masked bytes are set in place, and put back.
    fn icrc(covered: &mut [u8]) -> u32;

    /// Writes the headers of a UD SEND.
    #[inline(always)]
    fn pack_headers(mut self, payload_len: usize, buf: &mut [u8]) -> Result<usize, Refused> {
        if self.transport().opcode & !1 != UD_SEND_ONLY {
            return Err(Refused::TooWide);
        }
        self.transport().opcode = UD_SEND_ONLY;
        self.count(8, payload_len)?;
        self.pack(buf)
    }

    /// Writes a whole UD SEND.
    #[inline(always)]
    fn pack_packet(self, payload: &[u8], buf: &mut [u8]) -> Result<usize, Refused> {
        let frame = room::<Self>(8, payload, buf)?;
        let at = self.pack_headers(payload.len(), frame)?;
        Ok(finish::<Self>(frame, at, payload))
    }

    /// Writes a whole RDMA WRITE. The RETH's address takes the place of the DETH.
    #[inline(always)]
    fn pack_write(
        mut self,
        (va, r_key, dma_length): (u64, u32, u32),
        payload: &[u8],
        buf: &mut [u8],
    ) -> Result<usize, Refused> {
        let frame = room::<Self>(16, payload, buf)?;
        let transport = self.transport();
        (transport.q_key, transport.src_qp) = ((va >> 32) as u32, va as u32 & 0xff_ffff);
        transport.reserved[2] = (va >> 24) as u8;
        self.count(16, payload.len())?;
        let at = self.pack(frame)?;
        put(frame, at, (u64::from(r_key) << 32 | u64::from(dma_length)).to_be_bytes());
        Ok(finish::<Self>(frame, at + 8, payload))
    }

    #[inline(always)]
    fn count(&mut self, extensions: usize, payload_len: usize) -> Result<(), Refused> {
        if payload_len > u16::MAX.into() {
            return Err(Refused::TooWide);
        }
        let pad = payload_len.wrapping_neg() % 4;
        (self.transport().pad_count, self.transport().tver) = (pad as u8, 0);
        self.derive(BTH + extensions + payload_len + pad + ICRC)
    }
}

#[inline(always)]
fn room<'a, S: Stack>(
    extensions: usize,
    payload: &[u8],
    buf: &'a mut [u8],
) -> Result<&'a mut [u8], Refused> {
    let len = S::BTH_AT + BTH + extensions + payload.len().next_multiple_of(4) + ICRC + S::VCRC;
    buf.get_mut(..len).ok_or(Refused::Short)
}

/// Adds the payload, the pad and the CRCs. The VCRC is ibpack's own, so that it favours neither.
#[inline(always)]
fn finish<S: Stack>(frame: &mut [u8], at: usize, payload: &[u8]) -> usize {
    let end = frame.len() - S::VCRC;
    frame[at..][..payload.len()].copy_from_slice(payload);
    put(frame, at + payload.len(), [0; 3]);
    let icrc = S::icrc(&mut frame[..end - ICRC]);
    put(frame, end - ICRC, icrc.to_le_bytes());
    if S::VCRC != 0 {
        put(frame, end, ibpack::checksum::vcrc(&frame[..end]));
    }
    frame.len()
}

#[inline(always)]
fn masked_crc<const N: usize>(bytes: &mut [u8], masks: [(usize, u8); N]) -> u32 {
    assert!(bytes.len() > masks[N - 1].0);
    // `masks.map` would stay a call, which plain shifts should not pay for.
    let mut kept = [0; N];
    masks.iter().zip(&mut kept).for_each(|(&(at, _), byte)| *byte = bytes[at]);
    masks.iter().for_each(|&(at, mask)| bytes[at] |= mask);
    let mut hasher = crc32fast::Hasher::new_with_initial(MASKED_LRH);
    hasher.update(bytes);
    masks.iter().zip(kept).for_each(|(&(at, _), byte)| bytes[at] = byte);
    hasher.finalize()
}

impl Stack for Native {
    const BTH_AT: usize = 48;
    const VCRC: usize = 2;

    #[inline(always)]
    fn transport(&mut self) -> &mut Transport {
        &mut self.transport
    }

    #[inline(always)]
    fn derive(&mut self, len: usize) -> Result<(), Refused> {
        (self.lver, self.lnh, self.ip_version, self.next_header) = (0, 3, 6, 0x1b);
        // `pack` checks the range of `pkt_len`, which is the narrower.
        (self.pkt_len, self.pay_len) = (((Self::BTH_AT + len) / 4) as u16, len as u16);
        Ok(())
    }

    #[inline(always)]
    fn pack(&self, buf: &mut [u8]) -> Result<usize, Refused> {
        self.pack(buf)
    }

    #[inline(always)]
    fn icrc(covered: &mut [u8]) -> u32 {
        masked_crc(&mut covered[8..], [(0, 0x0f), (1, !0), (2, !0), (3, !0), (7, !0), (44, !0)])
    }
}

impl Stack for Roce {
    const BTH_AT: usize = 46;
    const VCRC: usize = 0;

    #[inline(always)]
    fn transport(&mut self) -> &mut Transport {
        &mut self.transport
    }

    #[inline(always)]
    fn derive(&mut self, len: usize) -> Result<(), Refused> {
        let h = self;
        h.total_length = u16::try_from(len + 28).map_err(|_| Refused::TooWide)?;
        (h.tpid, h.ethertype, h.version, h.ihl, h.protocol) = (0x8100, 0x0800, 4, 5, 17);
        (h.dst_port, h.length, h.udp_checksum) = (4791, h.total_length - 20, 0);
        let halves = [
            0x4500 | u16::from(h.tos),
            h.total_length,
            h.id,
            u16::from(h.flags) << 13 | h.fragment_offset,
            u16::from(h.ttl) << 8 | 17,
            be16(&h.src, 0),
            be16(&h.src, 2),
            be16(&h.dst, 0),
            be16(&h.dst, 2),
        ];
        let sum = halves.iter().fold(0, |sum, &half| sum + u32::from(half));
        h.ip_checksum = !((sum.wrapping_add(sum.rotate_left(16)) >> 16) as u16);
        Ok(())
    }

    #[inline(always)]
    fn pack(&self, buf: &mut [u8]) -> Result<usize, Refused> {
        self.pack(buf)
    }

    #[inline(always)]
    fn icrc(covered: &mut [u8]) -> u32 {
        masked_crc(&mut covered[18..], [1, 8, 10, 11, 26, 27, 32].map(|at| (at, !0)))
    }
}
