//! What a sender does for each packet.

use std::hint::black_box;

use ibpack::header::{Bth, Eth, Framing, Gid, Grh, Ipv4, Lrh, Mac, Opcode, Reth, Vlan};
use ibpack::packet::{Builder, Envelope, Link, PacketMut, UdHeader, Vlans};

use super::baseline::{Native, Refused, Roce, Transport};
use super::deriving::Stack;
use super::{Aligned, Frames, PACKETS, Random, Work, ud_frames};

/// What the caller of `UdHeader::new` knows of a datagram. Each stack uses its own addresses.
#[derive(Clone, Copy)]
struct Datagram {
    lids: [u16; 2],
    gids: [[u8; 16]; 2],
    macs: [[u8; 6]; 2],
    ips: [[u8; 4]; 2],
    vid: u16,
    qps: [u32; 2],
    q_key: u32,
    psn: u32,
    payload_len: usize,
}

fn datagrams() -> Vec<Datagram> {
    let mut random = Random(11);
    let make = |_| {
        let (lrh, grh, ipv4): (Lrh, Grh, Ipv4) = (random.table(), random.table(), random.table());
        let (eth, bths): (Eth, [Bth; 2]) = (random.table(), [random.table(), random.table()]);
        Datagram {
            lids: [lrh.slid, lrh.dlid],
            gids: [grh.sgid.0, grh.dgid.0],
            macs: [eth.smac.0, eth.dmac.0],
            ips: [ipv4.src.octets(), ipv4.dst.octets()],
            vid: random.table::<Vlan>().vid,
            qps: bths.map(|bth| bth.dest_qp),
            q_key: bths[1].psn << 8,
            psn: bths[0].psn,
            payload_len: lrh.pkt_len.into(),
        }
    };
    (0..PACKETS).map(make).collect()
}

impl Datagram {
    fn native(&self, buf: &mut [u8]) -> ibpack::Result<usize> {
        let mut header = UdHeader::new(Envelope::new(Framing::IbGlobal), None, self.payload_len)?;
        let lrh = header.envelope.header_mut::<Lrh>()?;
        [lrh.slid, lrh.dlid] = self.lids;
        let grh = header.envelope.header_mut::<Grh>()?;
        [grh.sgid, grh.dgid] = self.gids.map(Gid);
        [header.deth.src_qp, header.bth.dest_qp] = self.qps;
        (header.deth.q_key, header.bth.psn) = (self.q_key, self.psn);
        header.pack(self.payload_len, buf)
    }

    fn roce(&self, buf: &mut [u8]) -> ibpack::Result<usize> {
        let tag = Vlans::One(Vlan { vid: self.vid, ..Default::default() });
        let envelope = Envelope::new(Framing::RoceV2Ipv4).with_vlans(tag)?;
        let mut header = UdHeader::new(envelope, None, self.payload_len)?;
        let eth = header.envelope.header_mut::<Eth>()?;
        [eth.smac, eth.dmac] = self.macs.map(Mac);
        let ipv4 = header.envelope.header_mut::<Ipv4>()?;
        [ipv4.src, ipv4.dst] = self.ips.map(Into::into);
        [header.deth.src_qp, header.bth.dest_qp] = self.qps;
        (header.deth.q_key, header.bth.psn) = (self.q_key, self.psn);
        header.pack(self.payload_len, buf)
    }

    #[inline(always)]
    fn transport(&self) -> Transport {
        let ([src_qp, dest_qp], Self { q_key, psn, .. }) = (self.qps, *self);
        Transport { opcode: 0x64, p_key: 0xffff, dest_qp, psn, q_key, src_qp, ..Default::default() }
    }

    fn native_by_shifts(&self, buf: &mut [u8]) -> Result<usize, Refused> {
        let ([slid, dlid], [sgid, dgid], transport) = (self.lids, self.gids, self.transport());
        Native { slid, dlid, sgid, dgid, hop_limit: 64, transport, ..Default::default() }
            .pack_headers(self.payload_len, buf)
    }

    fn roce_by_shifts(&self, buf: &mut [u8]) -> Result<usize, Refused> {
        let ([smac, dmac], [src, dst], transport) = (self.macs, self.ips, self.transport());
        let start = Roce { flags: 2, ttl: 64, src_port: 0xc000, ..Default::default() };
        Roce { smac, dmac, vid: self.vid, src, dst, transport, ..start }
            .pack_headers(self.payload_len, buf)
    }
}

/// Adds a contender that packs each input, and gives what it wrote.
fn sending<T: 'static, E: std::fmt::Debug>(
    work: Work,
    name: &'static str,
    inputs: Vec<T>,
    pack: impl Fn(&T, &mut [u8]) -> Result<usize, E> + 'static,
) -> (Work, Vec<Vec<u8>>) {
    let mut buf = Box::new(Aligned([0; 1200]));
    let written = inputs.iter().map(|input| {
        let len = pack(input, &mut buf.0).unwrap();
        buf.0[..len].to_vec()
    });
    let written = written.collect();
    let run = move || {
        for input in &inputs {
            black_box(pack(black_box(input), black_box(&mut buf.0[..])).is_ok());
        }
    };
    (work.with(name, run), written)
}

/// Compares two ways to make the same bytes. Each is a list of inputs and what packs one.
macro_rules! contest {
    ($name:expr, $label:literal, $target:expr, $goal:expr, $theirs:expr, $by_shifts:expr, $ours:expr, $by_us:expr) => {{
        let (work, expected) = sending(Work::new($name), "baseline", $theirs, $by_shifts);
        let (work, written) = sending(work, $label, $ours, $by_us);
        assert!(written == expected, "{} disagrees", work.name);
        work.compare($label, "baseline", $target.into(), $goal.into())
    }};
}

/// The rows for one stack, whose headers are those of `frames`.
fn kept<S: Stack>(
    name: &str,
    framing: Framing,
    unpack: fn(&[u8]) -> Result<S, Refused>,
) -> Vec<Work> {
    let frames = ud_frames(framing, 0);
    let headers = || frames.iter().map(|frame| UdHeader::unpack(framing.into(), frame).unwrap());
    let stacks = || frames.iter().map(|frame| unpack(frame).unwrap());
    let lengths = || datagrams().into_iter().map(|datagram| datagram.payload_len);
    let mut work = vec![contest!(
        format!("pack a kept header, {name}"),
        "pack",
        1.8,
        1.3,
        stacks().zip(lengths()).collect(),
        |(stack, len): &(S, _), buf| stack.pack_headers(*len, buf),
        headers().zip(lengths()).collect(),
        |(header, len): &(UdHeader, _), buf| header.pack(*len, buf)
    )];

    // The compiler cannot see the framing here, as it cannot in a stack that keeps address handles.
    work.push(contest!(
        format!("start from a kept envelope, {name}"),
        "new, pack",
        None,
        None,
        stacks().zip(lengths()).collect(),
        |(stack, len): &(S, _), buf| stack.pack_headers(*len, buf),
        headers().zip(lengths()).collect(),
        |(kept, len): &(UdHeader, _), buf| {
            let mut header = UdHeader::new(kept.envelope, None, *len)?;
            (header.bth, header.deth) = (kept.bth, kept.deth);
            header.pack(*len, buf)
        }
    ));

    let psns = || datagrams().into_iter().map(|datagram| (datagram.psn, datagram.payload_len));
    work.push(contest!(
        format!("pack a prepared header, {name}"),
        "pack_headers",
        1.05,
        0.6,
        stacks().zip(psns()).collect(),
        |&(mut stack, (psn, len)): &(S, _), buf| {
            stack.transport().psn = psn;
            stack.pack_headers(len, buf)
        },
        headers().map(|ud| ud.builder().unwrap().prepare().unwrap()).zip(psns()).collect(),
        |(prepared, (psn, len)), buf| prepared.pack_headers(*psn, *len, buf)
    ));

    let payloads = |len| &*Random(2).bytes(PACKETS * len).leak();
    for (size, len) in [("64 B", 64), ("1 KiB", 1024)] {
        let payloads = payloads(len).chunks(len);
        work.push(contest!(
            format!("pack a datagram of {size}, {name}"),
            "pack_packet",
            1.4,
            1.1,
            stacks().zip(payloads.clone()).collect(),
            |(stack, payload): &(S, _), buf| stack.pack_packet(payload, buf),
            headers().zip(payloads).collect(),
            |(header, payload): &(UdHeader, _), buf| header.pack_packet(payload, buf)
        ));
    }

    let (opcode, mut random) = (Opcode::RC_RDMA_WRITE_ONLY, Random(3));
    let writes: Vec<(Reth, &[u8])> =
        payloads(64).chunks(64).map(|payload| (random.table(), payload)).collect();
    work.push(contest!(
        format!("build a WRITE of 64 B, {name}"),
        "new, with, pack",
        1.6,
        1.1,
        stacks().zip(writes.clone()).collect(),
        move |&(mut stack, (reth, payload)): &(S, (Reth, _)), buf| {
            stack.transport().opcode = opcode.0;
            stack.pack_write((reth.va, reth.r_key, reth.dma_length), payload, buf)
        },
        headers().zip(writes).collect(),
        move |(header, (reth, payload)): &(UdHeader, (Reth, _)), buf| {
            Builder::new(&header.envelope, Bth { opcode, ..header.bth })?
                .with(*reth)?
                .pack(payload, buf)
        }
    ));
    work
}

fn new_psn(name: &str, framing: Framing) -> Work {
    fn changing(
        frames: Frames,
        link: Link,
        change: impl Fn(&mut PacketMut<'_>, u32) -> ibpack::Result<()>,
    ) -> (impl FnMut(), Vec<u8>) {
        // A few packets that stay in the cache, as those do that have just been sent.
        let parse = |frame: &&[u8]| PacketMut::parse(link, frame.to_vec().leak()).unwrap();
        let mut packets: Vec<_> = frames[..4].iter().map(parse).collect();
        change(&mut packets[0], 7).unwrap();
        let sample = packets[0].as_bytes_mut().to_vec();
        let run = move || {
            for psn in 0..PACKETS {
                black_box(change(black_box(&mut packets[psn % 4]), black_box(psn as u32)).is_ok());
            }
        };
        (run, sample)
    }
    let (frames, link) = (ud_frames(framing, 4096), framing.into());
    let (repair, expected) = changing(frames, link, |packet, psn| {
        packet.set(Bth::psn, psn)?;
        packet.repair()
    });
    let (update, written) = changing(frames, link, |packet, psn| packet.update(Bth::psn, psn));
    assert_eq!(written, expected);
    Work::new(format!("a new PSN in 4 KiB, {name}"))
        .with("set and repair", repair)
        .with("update", update)
        .compare("update", "set and repair", Some(0.1), Some(0.05))
}

pub fn work() -> Vec<Work> {
    let mut work = vec![
        contest!(
            "start and pack a header, native",
            "new, pack",
            2.5,
            1.6,
            datagrams(),
            Datagram::native_by_shifts,
            datagrams(),
            Datagram::native
        ),
        contest!(
            "start and pack a header, RoCE",
            "new, pack",
            2.5,
            1.6,
            datagrams(),
            Datagram::roce_by_shifts,
            datagrams(),
            Datagram::roce
        ),
    ];
    work.extend(kept("native", Framing::IbGlobal, Native::unpack));
    work.extend(kept("RoCE", Framing::RoceV2Ipv4, Roce::unpack));
    work.extend([new_psn("native", Framing::IbGlobal), new_psn("RoCE", Framing::RoceV2Ipv4)]);
    work
}
