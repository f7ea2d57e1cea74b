//! Packing and unpacking two stacks of headers.

use std::hint::black_box;

use deku::{DekuContainerRead, DekuContainerWrite};
use ibpack::header::{Bth, Deth, Eth, Framing, Grh, Ipv4, Lrh, Udp, Vlan};
use ibpack::packet::{Link, UdHeader};
use ibpack::table::{Field, Layout, Order, Value};

use super::baseline::{Native, Refused, Roce};
use super::{Frames, HARDER_CALLER, Work, peers, ud_frames};
use crate::oracle::{by_deku, by_nom};

macro_rules! stack {
    ($Stack:ident, $($part:ident: $Part:ident at $at:literal),*) => {
        #[derive(Clone, Copy)]
        struct $Stack { $($part: $Part),* }

        impl $Stack {
            const PARTS: &[&Layout<'_>] = &[$($Part::LAYOUT),*];
            const SIZE: usize = 0 $(+ $Part::SIZE)*;

            #[inline(always)]
            fn unpack(bytes: &[u8]) -> Result<Self, Refused> {
                let bytes = bytes.first_chunk::<{ Self::SIZE }>().ok_or(Refused::Short)?;
                $(let Ok($part) = $Part::unpack(&bytes[$at..]) else { return Err(Refused::Short) };)*
                Ok(Self { $($part),* })
            }

            #[inline(always)]
            fn pack(&self, buf: &mut [u8]) -> Result<usize, Option<ibpack::Error>> {
                let buf = buf.first_chunk_mut::<{ Self::SIZE }>().ok_or(None)?;
                $(self.$part.pack(&mut buf[$at..])?;)*
                Ok(Self::SIZE)
            }
        }
    };
}
stack!(NativeTables, lrh: Lrh at 0, grh: Grh at 8, bth: Bth at 48, deth: Deth at 60);
stack!(RoceTables, eth: Eth at 0, vlan: Vlan at 14, ipv4: Ipv4 at 18, udp: Udp at 38, bth: Bth at 46, deth: Deth at 58);

/// One layout, made at run time, with the rows of a whole stack.
fn run_time_layout(parts: &[&Layout<'_>]) -> Layout<'static> {
    let (mut rows, mut bits) = (Vec::new(), 0);
    for (part, field) in
        parts.iter().flat_map(|part| part.fields().iter().map(move |field| (part, field)))
    {
        rows.push(Field::new(format!("{}_{field}", part.name()).leak(), bits, field.width()));
        bits += field.width();
    }
    black_box(Layout::new("stack", bits as usize / 8, Order::Network, rows.leak()).unwrap())
}

/// Adds the contenders that both stacks have, and compares all with the baseline.
fn with_ours(
    unpack: Work,
    pack: Work,
    frames: Frames,
    link: Link,
    parts: &[&Layout<'_>],
    peers: [&'static str; 2],
) -> [Work; 2] {
    let layout = run_time_layout(parts);
    let read_values = move |frame| {
        let mut values = vec![Value::default(); layout.fields().len()];
        layout.unpack(frame, &mut values).unwrap();
        values
    };
    let mut values = read_values(frames[0]);
    let unpack = unpack.with("run-time table", move || {
        for &frame in frames {
            black_box(layout.unpack(black_box(frame), black_box(&mut values)).is_ok());
        }
    });
    let read_header = |frame| UdHeader::unpack(link, frame).unwrap();
    let pack = pack
        .writing(
            "UdHeader",
            frames,
            read_header,
            #[inline(always)]
            |header, buf| header.pack_verbatim(buf),
        )
        .writing("run-time table", frames, read_values, move |values, buf| {
            layout.pack(values, buf)
        });
    [unpack, pack].map(|mut work| {
        work = work
            .compare("tables", "baseline", Some(1.3), Some(1.05))
            .compare("UdHeader", "baseline", Some(1.7), Some(1.3))
            .compare("run-time table", "baseline", Some(4.7), Some(2.5))
            .compare_at_size("tables", Some(HARDER_CALLER))
            .compare_at_size("UdHeader", Some(HARDER_CALLER));
        for peer in peers {
            if work.contenders.iter().any(|contender| contender.name == peer) {
                work = work.compare(peer, "baseline", None, None);
            }
        }
        if peers.contains(&"pnet") { work.compare("tables", "pnet", None, Some(1.0)) } else { work }
    })
}

type Oracle = (by_deku::Lrh, by_deku::Grh, by_deku::Bth, by_deku::Deth);

fn read_by_deku(frame: &[u8]) -> Result<Oracle, deku::DekuError> {
    let (rest, lrh) = by_deku::Lrh::from_bytes((frame, 0))?;
    let (rest, grh) = by_deku::Grh::from_bytes(rest)?;
    let (rest, bth) = by_deku::Bth::from_bytes(rest)?;
    Ok((lrh, grh, bth, by_deku::Deth::from_bytes(rest)?.1))
}

fn write_by_deku((lrh, grh, bth, deth): &Oracle, buf: &mut [u8]) -> Result<usize, deku::DekuError> {
    let mut at = lrh.to_slice(buf)?;
    at += grh.to_slice(&mut buf[at..])?;
    at += bth.to_slice(&mut buf[at..])?;
    Ok(at + deth.to_slice(&mut buf[at..])?)
}

fn read_by_nom(frame: &[u8]) -> Option<Oracle> {
    use nom::Parser;
    (by_nom::lrh, by_nom::grh, by_nom::bth, by_nom::deth).parse(frame).ok().map(|(_, stack)| stack)
}

/// Adds the baseline and the tables. What each reads is checked by packing it again.
macro_rules! plain {
    ($name:literal, $frames:ident, $link:expr, $Baseline:ty, $Tables:ty) => {
        (
            Work::new(concat!("unpack ", $name))
                .reading(
                    "baseline",
                    $frames,
                    #[inline(always)]
                    |frame| <$Baseline>::unpack(frame),
                )
                .reading(
                    "tables",
                    $frames,
                    #[inline(always)]
                    |frame| <$Tables>::unpack(frame),
                )
                .reading("UdHeader", $frames, |frame| UdHeader::unpack($link, frame)),
            Work::new(concat!("pack ", $name))
                .writing(
                    "baseline",
                    $frames,
                    |frame| <$Baseline>::unpack(frame).unwrap(),
                    #[inline(always)]
                    |stack, buf| stack.pack(buf),
                )
                .writing(
                    "tables",
                    $frames,
                    |frame| <$Tables>::unpack(frame).unwrap(),
                    #[inline(always)]
                    |stack, buf| stack.pack(buf),
                ),
        )
    };
}

pub fn work() -> Vec<Work> {
    let frames = ud_frames(Framing::IbGlobal, 0);
    assert!(frames.iter().all(|frame| read_by_nom(frame) == read_by_deku(frame).ok()));
    let (unpack, pack) = plain!("LRH+GRH+BTH+DETH", frames, Link::InfiniBand, Native, NativeTables);
    let unpack = unpack.reading("deku", frames, read_by_deku).reading("nom", frames, read_by_nom);
    let pack = pack.writing("deku", frames, |frame| read_by_deku(frame).unwrap(), write_by_deku);
    let native =
        with_ours(unpack, pack, frames, Link::InfiniBand, NativeTables::PARTS, ["deku", "nom"]);

    let frames = ud_frames(Framing::RoceV2Ipv4, 0);
    assert!(frames.iter().all(|frame| peers::read_by_pnet(frame) == Roce::unpack(frame).ok()));
    let (unpack, pack) =
        plain!("ETH+VLAN+IPv4+UDP+BTH+DETH", frames, Link::Ethernet, Roce, RoceTables);
    let unpack = unpack.reading("pnet", frames, peers::read_by_pnet).reading(
        "etherparse",
        frames,
        peers::read_by_etherparse,
    );
    let pack = pack
        .writing("pnet", frames, |frame| Roce::unpack(frame).unwrap(), peers::write_by_pnet)
        .writing(
            "etherparse",
            frames,
            |frame| peers::read_by_etherparse(frame).unwrap(),
            peers::write_by_etherparse,
        );
    let roce =
        with_ours(unpack, pack, frames, Link::Ethernet, RoceTables::PARTS, ["pnet", "etherparse"]);
    native.into_iter().chain(roce).collect()
}
