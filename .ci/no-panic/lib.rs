//! Calls the core on input that the optimiser cannot see. The panic handler calls a function that
//! does not exist, so this links only if every path to it has been proved dead.
#![no_std]

use core::hint::black_box;

use ibpack::checksum::Icrc;
use ibpack::header::*;
use ibpack::packet::{
    Builder, Dialect, Envelope, GrhArea, Link, Packet, PacketMut, UdHeader, Vlans,
};
use ibpack::tunnel;

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    unsafe extern "C" {
        safe fn something_can_panic() -> !;
    }
    something_can_panic()
}

fn parse_and_verify(link: Link, input: &[u8]) -> ibpack::Result<()> {
    let packet = black_box(Packet::parse(link, input)?);
    black_box((packet.payload(), packet.pad(), packet.trailer(), packet.icrc(), packet.vcrc()));
    let _ = black_box((packet.header::<Bth>(), packet.header::<Reth>(), packet.envelope()));
    let report = black_box(packet.verify());
    black_box((report.verdict(), report.problems().last(), report.original_source_port()));
    let strict = black_box(report.strict());
    black_box((strict.verdict(), strict.problems().last()));
    let envelope =
        black_box(Envelope::roce_v2(black_box(Gid::default()), black_box(Gid::default()))?);
    black_box(packet.verify_in(&envelope)?.is_good());
    let [qp, psn, msn] = black_box([0; 3]);
    let _ = black_box(packet.acknowledge(qp, psn, black_box(Syndrome::ACK), msn)?);
    Ok(())
}

fn in_a_dialect(link: Link, input: &[u8], output: &mut [u8]) -> Option<()> {
    let inner = black_box(tunnel::find(black_box(Dialect::DC), link, input).ok()?);
    black_box((inner.tunnels().last(), inner.packet().header::<Dc>().ok()));
    inner.repair_outer(output);
    None
}

fn build(input: &[u8], output: &mut [u8]) -> ibpack::Result<()> {
    let envelope = black_box(Envelope::new(black_box(Framing::RoceV1)));
    let envelope = black_box(envelope.with_vlans(black_box(Vlans::None))?);
    let builder =
        Builder::new(&envelope, black_box(Bth::default()))?.with(black_box(Aeth::default()))?;
    let builder = black_box(builder.set(Udp::length, black_box(0))?.set_pad(black_box(input))?);
    black_box(builder.pack(input, output)?);
    let mut segments = black_box(builder.segments(input, black_box(Mtu::MTU_256))?);
    black_box(segments.nth(black_box(0)));
    for segment in segments {
        black_box((segment.pack(output)?, segment.packet_len()));
        black_box(segment.pack_apart(output, black_box(&mut []))?);
    }
    send(black_box(builder.with_defaults().starting_at(black_box(Link::Bth))?), input, output)
}

fn send(builder: Builder, input: &[u8], output: &mut [u8]) -> ibpack::Result<()> {
    let (pieces, trailer) = (&[input], &mut [0; 0]);
    let (pieces, trailer): (&[&[u8]], &mut [u8]) = black_box((pieces, trailer));
    black_box((builder.pack_apart(pieces, output, trailer)?, builder.headers_len()));
    let mut prepared = black_box(builder.prepare()?);
    prepared.set(Udp::length, black_box(0))?;
    prepared.set(Aeth::msn, black_box(0))?;
    black_box((prepared.pack(black_box(0), input, output)?, prepared.packet_len(black_box(0))));
    black_box(prepared.pack_headers(black_box(0), black_box(0), output)?);
    black_box(prepared.pack_apart(black_box(0), pieces, output, trailer)?);

    let mut icrc = black_box(Icrc::new(black_box(Framing::RoceV1)));
    icrc.update(input);
    let _ = black_box((icrc.finish(), ack_timeout(black_box(0))));
    black_box(black_box(Bth::new(Opcode(0), 0, 0)).opcode.operation());
    Ok(())
}

fn patch(link: Link, frame: &mut [u8]) -> ibpack::Result<()> {
    let mut packet = black_box(PacketMut::parse(link, frame)?);
    packet.set(Reth::r_key, black_box(0))?;
    packet.update(Bth::psn, black_box(0))?;
    packet.update(Ipv4::ttl, black_box(0))?;
    packet.update(Grh::dgid, black_box(Gid::default()))?;
    packet.update(black_box(Reth::va), black_box(0))?;
    black_box(packet.payload_mut());
    packet.repair()
}

fn ud(link: Link, input: &[u8], output: &mut [u8]) -> ibpack::Result<()> {
    let header = black_box(UdHeader::unpack(link, input)?);
    black_box(UdHeader::new(header.envelope, black_box(None), black_box(0))?);
    black_box(header.pack(black_box(0), output)?);
    black_box(header.pack_verbatim(output)?);
    black_box(header.pack_packet(input, output)?);
    black_box(GrhArea::parse(input, black_box(None))?);
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn main() -> i32 {
    let (link, input) = black_box((Link::Ethernet, &[0_u8; 0][..]));
    let output = black_box(&mut [][..]);
    if cfg!(feature = "planted-index") {
        black_box(input[3]);
    }
    if cfg!(feature = "planted-overflow") {
        black_box(black_box(1_u32) + 1);
    }
    black_box(in_a_dialect(link, input, output));
    let _ = black_box([
        parse_and_verify(link, input),
        build(input, output),
        patch(link, output),
        ud(link, input, output),
    ]);
    0
}
