//! A user's calls, from callers of several shapes, beside [`tight`] shifts that make the same bytes.

use std::hint::black_box;

use ibpack::Result;
use ibpack::header::{Eth, Framing, Grh, Ipv4, Lrh, Opcode, Reth, Udp, Vlan};
use ibpack::packet::{Builder, Envelope, Link, Packet, UdHeader, Vlans};

use super::tight::{self, Route, Send};
use super::{Aligned, HARDER_CALLER, PACKETS, Random, Work};

const SHIFTS: &str = "tight shifts";
const CRC: &str = "bare crc32fast";
const FRIENDLY: &str = "friendly";
const CALLED: &str = "never inlined";

/// Takes a packet's index and a buffer, and returns how much of the buffer it wrote.
trait Call: Fn(usize, &mut [u8]) -> usize + Copy + 'static {}
impl<F: Fn(usize, &mut [u8]) -> usize + Copy + 'static> Call for F {}

/// Every contender pays for one call. Otherwise only the smaller ones would be inlined into the loop.
#[inline(never)]
fn once(call: &impl Call, at: usize, buf: &mut [u8]) -> usize {
    call(at, buf)
}

/// Contenders that must all write the same bytes.
struct Race {
    work: Work,
    written: Option<Vec<Vec<u8>>>,
}

impl Race {
    fn new(name: String) -> Self {
        Self { work: Work::new(name), written: None }
    }

    fn with(mut self, name: &'static str, call: impl Call) -> Self {
        let mut buf = Box::new(Aligned([0xaa; 8192]));
        let written = Vec::from_iter((0..PACKETS).map(|at| {
            let len = once(&call, at, &mut buf.0);
            buf.0[..len].to_vec()
        }));
        let first = self.written.get_or_insert_with(|| written.clone());
        assert!(*first == written, "{}: {name} disagrees", self.work.name);
        let round = move || {
            for at in 0..PACKETS {
                black_box(once(black_box(&call), at, black_box(&mut buf.0)));
            }
        };
        Self { work: self.work.with(name, round), ..self }
    }

    /// Compares the friendly caller with `baseline`, and the harder ones with the friendly one.
    fn judged(self, baseline: &'static str, target: f64, goal: Option<f64>) -> Work {
        // The VCRC of a long packet is vector code, which the compiler does not make for size.
        let is_mostly_vcrc = self.work.name.ends_with("1 KiB, native");
        self.work
            .compare(FRIENDLY, baseline, Some(target), goal)
            .compare(CALLED, FRIENDLY, Some(HARDER_CALLER), None)
            .compare_at_size(FRIENDLY, Some(if is_mostly_vcrc { 1.9 } else { HARDER_CALLER }))
    }
}

/// Makes a contender produce all of `value`, when it writes no bytes.
#[inline(always)]
fn keep<T>(value: &T) -> usize {
    black_box(value);
    0
}

/// Starts the headers and then fills them in, as a caller of `ib_ud_header_init` does.
#[inline(always)]
fn start(is_native: bool, s: &Send, payload_len: usize) -> Result<UdHeader> {
    let mut envelope =
        Envelope::new(if is_native { Framing::IbGlobal } else { Framing::RoceV2Ipv4 });
    if !is_native {
        envelope = envelope.with_vlans(Vlans::One(Vlan::default()))?;
    }
    let mut h = UdHeader::new(envelope, None, payload_len)?;
    match s.route {
        Route::Ib { vl, sl, lids, class, flow, hops, gids } => {
            let lrh = h.envelope.header_mut::<Lrh>()?;
            (lrh.vl, lrh.sl, lrh.dlid, lrh.slid) = (vl, sl, lids[0], lids[1]);
            let grh = h.envelope.header_mut::<Grh>()?;
            (grh.traffic_class, grh.flow_label, grh.hop_limit) = (class, flow, hops);
            [grh.sgid.0, grh.dgid.0] = gids;
        }
        Route::Roce { macs, pcp, vid, tos, id, ttl, ips, port } => {
            let eth = h.envelope.header_mut::<Eth>()?;
            [eth.dmac.0, eth.smac.0] = macs;
            let vlan = h.envelope.header_mut::<Vlan>()?;
            (vlan.pcp, vlan.vid) = (pcp, vid);
            let ip = h.envelope.header_mut::<Ipv4>()?;
            (ip.tos, ip.id, ip.ttl, ip.src, ip.dst) = (tos, id, ttl, ips[0].into(), ips[1].into());
            h.envelope.header_mut::<Udp>()?.src_port = port;
        }
    }
    (h.bth.se, h.bth.ack_req, h.bth.p_key) = (s.se, s.ack, s.p_key);
    (h.bth.dest_qp, h.bth.psn, h.deth.q_key, h.deth.src_qp) = (s.qp, s.psn, s.key, s.src_qp);
    Ok(h)
}

#[inline(always)]
fn restart(kept: &UdHeader, payload_len: usize, buf: &mut [u8]) -> Result<usize> {
    let mut header = UdHeader::new(kept.envelope, None, payload_len)?;
    (header.bth, header.deth) = (kept.bth, kept.deth);
    header.pack(payload_len, buf)
}

#[inline(always)]
fn write(kept: &UdHeader, va: u64, payload: &[u8], buf: &mut [u8]) -> Result<usize> {
    let mut bth = kept.bth;
    bth.opcode = Opcode::RC_RDMA_WRITE_ONLY;
    let reth = Reth { va, r_key: kept.deth.q_key, dma_length: 64, ..Default::default() };
    Builder::new(&kept.envelope, bth)?.with(reth)?.pack(payload, buf)
}

fn va(at: usize) -> u64 {
    (at as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

#[inline(always)]
fn verify(link: Link, frame: &[u8]) -> usize {
    keep(&assert!(Packet::parse(link, frame).unwrap().verify().is_good()))
}

/// The same calls behind functions that know nothing of their callers.
mod called {
    use super::*;

    #[inline(never)]
    pub fn send<const IB: bool>(s: &Send, payload_len: usize, buf: &mut [u8]) -> Result<usize> {
        super::start(IB, s, payload_len)?.pack(payload_len, buf)
    }

    #[inline(never)]
    pub fn start<const IB: bool>(s: &Send, payload_len: usize) -> Result<UdHeader> {
        super::start(IB, s, payload_len)
    }

    #[inline(never)]
    pub fn restart(kept: &UdHeader, payload_len: usize, buf: &mut [u8]) -> Result<usize> {
        super::restart(kept, payload_len, buf)
    }

    #[inline(never)]
    pub fn pack(kept: &UdHeader, payload_len: usize, buf: &mut [u8]) -> Result<usize> {
        kept.pack(payload_len, buf)
    }

    #[inline(never)]
    pub fn pack_packet(kept: &UdHeader, payload: &[u8], buf: &mut [u8]) -> Result<usize> {
        kept.pack_packet(payload, buf)
    }

    #[inline(never)]
    pub fn unpack(link: Link, frame: &[u8]) -> Result<UdHeader> {
        UdHeader::unpack(link, frame)
    }

    #[inline(never)]
    pub fn write(kept: &UdHeader, va: u64, payload: &[u8], buf: &mut [u8]) -> Result<usize> {
        super::write(kept, va, payload, buf)
    }

    #[inline(never)]
    pub fn verify(link: Link, frame: &[u8]) -> usize {
        super::verify(link, frame)
    }
}

/// The datagrams of one stack, or of both in turn.
#[derive(Clone, Copy)]
struct Datagrams {
    sends: &'static [Send],
    lens: &'static [usize],
    kept: &'static [UdHeader],
    data: &'static [u8],
}

impl Datagrams {
    fn new(is_native: impl Fn(usize) -> bool) -> Self {
        let mut random = Random(1);
        let mut bits = |count: u32| {
            u32::from_le_bytes(*random.bytes(4).first_chunk().unwrap()) >> (32 - count)
        };
        let sends =
            Vec::from_iter((0..PACKETS).map(|at| tight::random(is_native(at), &mut bits))).leak();
        let lens = Vec::from_iter((0..PACKETS).map(|_| bits(12) as usize)).leak();
        let kept = Vec::from_iter(sends.iter().map(|s| start(s.is_native(), s, 0).unwrap())).leak();
        black_box(Self { sends, lens, kept, data: random.bytes(4096).leak() })
    }

    fn frames(&self, payload_len: usize) -> &'static [Vec<u8>] {
        let mut buf = [0; 8192];
        let frame = |s: &Send| {
            let packet = if s.is_native() { tight::packet::<true> } else { tight::packet::<false> };
            packet(s, None, &self.data[..payload_len], &mut buf).map(|len| buf[..len].to_vec())
        };
        self.sends.iter().map(frame).collect::<Option<Vec<_>>>().unwrap().leak()
    }
}

impl Send {
    #[inline(always)]
    fn is_native(&self) -> bool {
        matches!(self.route, Route::Ib { .. })
    }

    #[inline(always)]
    fn link(&self) -> Link {
        if self.is_native() { Link::InfiniBand } else { Link::Ethernet }
    }
}

fn headers<const IB: bool>(
    stack: &str,
    Datagrams { sends, lens, kept, .. }: Datagrams,
) -> [Work; 3] {
    let race = |name| {
        Race::new(format!("{name}, {stack}")).with(SHIFTS, move |at, buf| {
            tight::pack::<IB>(&sends[at], None, lens[at], buf).unwrap()
        })
    };
    let fresh = race("new, set and pack")
        .with(FRIENDLY, move |at, buf| {
            start(IB, &sends[at], lens[at]).unwrap().pack(lens[at], buf).unwrap()
        })
        .with("elsewhere", move |at, buf| {
            start(IB, &sends[at], lens[at]).and_then(|header| header.pack(lens[at], buf)).unwrap()
        })
        .with(CALLED, move |at, buf| called::send::<IB>(&sends[at], lens[at], buf).unwrap())
        .with("returned through memory", move |at, buf| {
            called::start::<IB>(&sends[at], lens[at]).unwrap().pack(lens[at], buf).unwrap()
        })
        .judged(SHIFTS, 1.8, Some(1.2))
        .compare("elsewhere", SHIFTS, Some(1.8), Some(1.2))
        .compare("returned through memory", SHIFTS, None, None);
    let stored = race("new on an envelope from memory, and pack")
        .with(FRIENDLY, move |at, buf| {
            let mut header = UdHeader::new(kept[at].envelope, None, lens[at]).unwrap();
            (header.bth, header.deth) = (kept[at].bth, kept[at].deth);
            header.pack(lens[at], buf).unwrap()
        })
        .with(CALLED, move |at, buf| called::restart(&kept[at], lens[at], buf).unwrap())
        .judged(SHIFTS, if IB { 2.6 } else { 2.2 }, Some(1.5));
    let packed = race("pack on a kept header")
        .with(FRIENDLY, move |at, buf| kept[at].pack(lens[at], buf).unwrap())
        .with(CALLED, move |at, buf| called::pack(&kept[at], lens[at], buf).unwrap())
        .with("on a changed copy", move |at, buf| {
            let mut header = kept[at];
            header.bth.psn = sends[at].psn;
            header.pack(lens[at], buf).unwrap()
        })
        .judged(SHIFTS, 1.5, Some(1.1))
        .compare("on a changed copy", SHIFTS, None, None);
    [fresh, stored, packed]
}

fn packets<const IB: bool>(stack: &str, datagrams: Datagrams) -> Vec<Work> {
    let Datagrams { sends, kept, data, .. } = datagrams;
    let link = if IB { Link::InfiniBand } else { Link::Ethernet };
    let race = |name: &str| Race::new(format!("{name}, {stack}"));
    let mut work = Vec::new();
    for (size, len) in [("64 B", 64), ("1 KiB", 1024)] {
        let payload = black_box(&data[..len]);
        work.push(
            race(&format!("pack_packet of {size}"))
                .with(SHIFTS, move |at, buf| {
                    tight::packet::<IB>(&sends[at], None, payload, buf).unwrap()
                })
                .with(FRIENDLY, move |at, buf| kept[at].pack_packet(payload, buf).unwrap())
                .with(CALLED, move |at, buf| called::pack_packet(&kept[at], payload, buf).unwrap())
                .judged(SHIFTS, 1.2, None),
        );
    }

    let payload = black_box(&data[..64]);
    work.push(
        race("a WRITE of 64 B with Builder")
            .with(SHIFTS, move |at, buf| {
                tight::packet::<IB>(&sends[at], Some(va(at)), payload, buf).unwrap()
            })
            .with(FRIENDLY, move |at, buf| write(&kept[at], va(at), payload, buf).unwrap())
            .with(CALLED, move |at, buf| called::write(&kept[at], va(at), payload, buf).unwrap())
            .judged(SHIFTS, if IB { 1.2 } else { 1.3 }, Some(1.0)),
    );

    let frames = datagrams.frames(64);
    for (frame, send) in frames.iter().zip(sends) {
        let mut again = [0; 256];
        let len = called::pack(&UdHeader::unpack(link, frame).unwrap(), 64, &mut again).unwrap();
        assert_eq!((&again[..len], tight::unpack::<IB>(frame).unwrap().0), (&frame[..len], *send));
    }
    work.push(
        race("UdHeader::unpack")
            .with(SHIFTS, move |at, _| keep(&tight::unpack::<IB>(&frames[at])))
            .with(FRIENDLY, move |at, _| keep(&UdHeader::unpack(link, &frames[at])))
            .with(CALLED, move |at, _| keep(&called::unpack(link, &frames[at])))
            .judged(SHIFTS, 1.5, Some(1.1)),
    );

    let sizes: &[_] = match IB {
        true => &[("1 KiB", 1024, 3.0, 2.2)],
        false => &[("64 B", 64, 2.4, 1.8), ("4 KiB", 4096, 1.2, 1.05)],
    };
    for &(size, len, target, goal) in sizes {
        let frames = datagrams.frames(len);
        work.push(
            race(&format!("parse and verify {size}"))
                .with(CRC, move |at, _| keep(&crc32fast::hash(&frames[at])))
                .with(FRIENDLY, move |at, _| verify(link, &frames[at]))
                .with(CALLED, move |at, _| called::verify(link, &frames[at]))
                .judged(CRC, target, Some(goal)),
        );
    }
    work
}

/// One loop over the two framings in turn, beside a loop for each that knows its framing.
fn mixed() -> [Work; 6] {
    let datagrams @ Datagrams { sends, lens, kept, data } = Datagrams::new(|at| at % 2 == 0);
    let (payload, frames) = (black_box(&data[..64]), datagrams.frames(64));
    macro_rules! race {
        ($name:literal, |$at:ident, $buf:pat_param, $is_native:pat_param, $link:pat_param| $call:expr) => {{
            let mut page = Box::new(Aligned([0; 8192]));
            macro_rules! knowing {
                ($native:literal, $known:expr) => {
                    move |$at: usize, $buf: &mut [u8]| {
                        let ($is_native, $link) = ($native, $known);
                        $call
                    }
                };
            }
            let (native, roce) =
                (knowing!(true, Link::InfiniBand), knowing!(false, Link::Ethernet));
            let apart = move || {
                for at in (0..PACKETS).step_by(2) {
                    black_box(once(black_box(&native), at, black_box(&mut page.0)));
                }
                for at in (1..PACKETS).step_by(2) {
                    black_box(once(black_box(&roce), at, black_box(&mut page.0)));
                }
            };
            Race::new(concat!($name, ", both framings").into())
                .with("in one loop", move |$at, $buf| {
                    let ($is_native, $link) = (sends[$at].is_native(), sends[$at].link());
                    $call
                })
                .work
                .with("in a loop each", apart)
                .compare("in one loop", "in a loop each", Some(HARDER_CALLER), None)
        }};
    }
    [
        race!("new, set and pack", |at, buf, is_native, _| {
            start(is_native, &sends[at], lens[at]).unwrap().pack(lens[at], buf).unwrap()
        }),
        race!("new on an envelope from memory, and pack", |at, buf, _, _| {
            restart(&kept[at], lens[at], buf).unwrap()
        }),
        race!("pack on a kept header", |at, buf, _, _| kept[at].pack(lens[at], buf).unwrap()),
        race!("a WRITE of 64 B with Builder", |at, buf, _, _| {
            write(&kept[at], va(at), payload, buf).unwrap()
        }),
        race!("UdHeader::unpack", |at, _, _, link| keep(&UdHeader::unpack(link, &frames[at]))),
        race!("parse and verify 64 B", |at, _, _, link| verify(link, &frames[at])),
    ]
}

pub fn work() -> Vec<Work> {
    let (native, roce) = (Datagrams::new(|_| true), Datagrams::new(|_| false));
    let mut work = Vec::new();
    work.extend(headers::<true>("native", native));
    work.extend(headers::<false>("RoCE", roce));
    work.extend(packets::<true>("native", native));
    work.extend(packets::<false>("RoCE", roce));
    work.extend(mixed());
    work
}
