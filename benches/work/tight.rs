//! The tightest plain shifts that make a sender's bytes. Unlike [`baseline`](super::baseline), they
//! hold only what a sender chooses, and so keep no reserved bits. Each is told its framing.

use std::array::from_fn;

const UD_SEND: u8 = 0x64;
const RC_WRITE: u8 = 0x0a;
static VCRC: crc::Crc<u16, crc::Table<16>> =
    crc::Crc::<u16, crc::Table<16>>::new(&crc::Algorithm {
        poly: 0x100b,
        check: 0x0a3d,
        residue: 0,
        ..crc::CRC_16_IBM_SDLC
    });

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Route {
    Ib {
        vl: u8,
        sl: u8,
        lids: [u16; 2],
        class: u8,
        flow: u32,
        hops: u8,
        gids: [[u8; 16]; 2],
    },
    Roce {
        macs: [[u8; 6]; 2],
        pcp: u8,
        vid: u16,
        tos: u8,
        id: u16,
        ttl: u8,
        ips: [u32; 2],
        port: u16,
    },
}

/// What a sender chooses. `key` is the Q_Key or the R_Key.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Send {
    pub route: Route,
    pub se: bool,
    pub ack: bool,
    pub p_key: u16,
    pub qp: u32,
    pub psn: u32,
    pub key: u32,
    pub src_qp: u32,
}

pub fn random(ib: bool, r: &mut impl FnMut(u32) -> u32) -> Send {
    let (class, hops, id, lids) = (r(8) as u8, r(8) as u8, r(16) as u16, from_fn(|_| r(16) as u16));
    let route = if ib {
        let gids = from_fn(|_| from_fn(|_| r(8) as u8));
        Route::Ib { vl: r(4) as u8, sl: r(4) as u8, lids, class, flow: r(20), hops, gids }
    } else {
        let (macs, ips) = (from_fn(|_| from_fn(|_| r(8) as u8)), [r(32), r(32)]);
        Route::Roce {
            macs,
            pcp: r(3) as u8,
            vid: r(12) as u16,
            tos: class,
            id,
            ttl: hops,
            ips,
            port: lids[0],
        }
    };
    Send {
        route,
        se: r(1) == 1,
        ack: r(1) == 1,
        p_key: r(16) as u16,
        qp: r(24),
        psn: r(24),
        key: r(32),
        src_qp: r(24),
    }
}

#[inline(always)]
fn put<const N: usize>(buf: &mut [u8], at: usize, words: [u32; N]) {
    for (i, word) in words.iter().enumerate() {
        buf[at + 4 * i..][..4].copy_from_slice(&word.to_be_bytes());
    }
}

/// The headers of a UD SEND, or with `va` an RC WRITE Only.
#[inline(always)]
pub fn pack<const IB: bool>(
    s: &Send,
    va: Option<u64>,
    len: usize,
    buf: &mut [u8],
) -> Option<usize> {
    let (bth, pad) = (if IB { 48 } else { 46 }, len.wrapping_neg() as u32 % 4);
    let size = bth + if va.is_some() { 28 } else { 20 };
    let buf =
        buf.get_mut(..size).filter(|_| len <= 0xffff && (s.qp | s.psn | s.src_qp) >> 24 == 0)?;
    let rest = (size - bth + len + 4) as u32 + pad;
    match s.route {
        Route::Ib { vl, sl, lids, class, flow, hops, gids } if IB => {
            let words = (48 + rest) / 4;
            ((vl | sl) < 16 && flow >> 20 == 0 && words >> 11 == 0).then_some(())?;
            let first = (vl as u32) << 28 | (sl as u32) << 20 | 3 << 16 | lids[0] as u32;
            put(buf, 0, [first, words << 16 | lids[1] as u32]);
            put(buf, 8, [6 << 28 | (class as u32) << 20 | flow, rest << 16 | 0x1b00 | hops as u32]);
            buf[16..48].copy_from_slice(gids.as_flattened());
        }
        Route::Roce { macs, pcp, vid, tos, id, ttl, ips, port } if !IB => {
            (pcp < 8 && vid >> 12 == 0 && rest + 28 <= 0xffff).then_some(())?;
            buf[..12].copy_from_slice(macs.as_flattened());
            put(buf, 12, [0x8100 << 16 | (pcp as u32) << 13 | vid as u32]);
            buf[16..18].copy_from_slice(&[8, 0]);
            let first = 0x45 << 24 | (tos as u32) << 16 | (rest + 28);
            let mut ip =
                [first, (id as u32) << 16 | 0x4000, (ttl as u32) << 24 | 17 << 16, ips[0], ips[1]];
            let sum: u32 = ip.iter().map(|word| (word >> 16) + (word & 0xffff)).sum();
            let sum = (sum >> 16) + (sum & 0xffff);
            ip[2] |= !(sum + (sum >> 16)) & 0xffff;
            put(buf, 18, ip);
            put(buf, 38, [(port as u32) << 16 | 4791, (rest + 8) << 16]);
        }
        _ => return None,
    }
    let opcode = if va.is_some() { RC_WRITE } else { UD_SEND } as u32;
    let first = opcode << 24 | (s.se as u32) << 23 | pad << 20 | s.p_key as u32;
    put(buf, bth, [first, s.qp, (s.ack as u32) << 31 | s.psn]);
    match va {
        None => put(buf, bth + 12, [s.key, s.src_qp]),
        Some(va) => put(buf, bth + 12, [(va >> 32) as u32, va as u32, s.key, len as u32]),
    }
    Some(size)
}

/// A whole packet: headers, a copy, and crc32fast over masked headers and the rest.
#[inline(always)]
pub fn packet<const IB: bool>(
    s: &Send,
    va: Option<u64>,
    data: &[u8],
    buf: &mut [u8],
) -> Option<usize> {
    let at = pack::<IB>(s, va, data.len(), buf)?;
    let end = at + data.len().next_multiple_of(4);
    let buf = buf.get_mut(..end + if IB { 6 } else { 4 })?;
    buf[at..][..data.len()].copy_from_slice(data);
    put(buf, at + data.len(), [0]);
    // Eight bytes of ones, then the headers from the GRH or IP on, in whole 16-byte blocks.
    let (mut masked, from) = ([0xff; 64], if IB { 8 } else { 18 });
    let head = if IB { 56 } else { 48 };
    masked[8..][..head].copy_from_slice(&buf[from..][..head]);
    let ones: &[usize] = if IB { &[9, 10, 11, 15, 52] } else { &[9, 16, 18, 19, 34, 35, 40] };
    ones.iter().for_each(|&at| masked[at] = 0xff);
    masked[8] |= if IB { 0x0f } else { 0 };
    let mut icrc = crc32fast::Hasher::new();
    icrc.update(&masked[..8 + head]);
    icrc.update(&buf[from + head..end]);
    put(buf, end, [icrc.finalize().swap_bytes()]);
    if IB {
        let vcrc = VCRC.checksum(&buf[..end + 4]);
        buf[end + 4..].copy_from_slice(&vcrc.to_le_bytes());
    }
    Some(buf.len())
}

/// Reads a UD SEND. It checks versions, next headers and the opcode, and keeps the counts.
#[inline(always)]
pub fn unpack<const IB: bool>(b: &[u8]) -> Option<(Send, [u16; 4])> {
    let bth = if IB { 48 } else { 46 };
    let b = b.get(..bth + 20)?;
    let half = |at: usize| u16::from_be_bytes([b[at], b[at + 1]]);
    let word = |at: usize| u32::from_be_bytes(b[at..at + 4].try_into().unwrap());
    let known = if IB {
        half(0) & 0x0f03 == 3 && b[8] >> 4 == 6 && b[14] == 0x1b
    } else {
        let ipv4 = half(12) == 0x8100 && half(16) == 0x800 && b[18] == 0x45;
        ipv4 && half(24) & 0x3fff == 0 && b[27] == 17 && half(40) == 4791
    };
    (known && half(bth) & 0xff0f == (UD_SEND as u16) << 8).then_some(())?;
    let pad = half(bth) >> 4 & 3;
    let (route, counts) = if IB {
        let (lids, gids) =
            ([half(2), half(6)], [b[16..32].try_into().ok()?, b[32..48].try_into().ok()?]);
        let (class, flow) = ((word(8) >> 20) as u8, word(8) & 0xf_ffff);
        let (vl, sl) = (b[0] >> 4, b[1] >> 4);
        (
            Route::Ib { vl, sl, lids, class, flow, hops: b[15], gids },
            [pad, half(4) & 0x7ff, half(12), 0],
        )
    } else {
        let (macs, ips) =
            ([b[..6].try_into().ok()?, b[6..12].try_into().ok()?], [word(30), word(34)]);
        let (pcp, vid, id, port) = (b[14] >> 5, half(14) & 0xfff, half(22), half(38));
        (
            Route::Roce { macs, pcp, vid, tos: b[19], id, ttl: b[26], ips, port },
            [pad, half(20), half(28), half(42)],
        )
    };
    let low = |at: usize| word(bth + at) & 0xff_ffff;
    let (se, ack, p_key, key) = (b[bth + 1] > 127, b[bth + 8] > 127, half(bth + 2), word(bth + 12));
    Some((Send { route, se, ack, p_key, qp: low(4), psn: low(8), key, src_qp: low(16) }, counts))
}
