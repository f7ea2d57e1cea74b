//! Calls the core on input that the optimiser cannot see. The panic handler calls a function that
//! does not exist, so this links only if every path to it has been proved dead.
#![no_std]

use core::hint::black_box;

use ibpack::header::{Aeth, Bth, Framing, Mtu, Reth, Udp};
use ibpack::packet::{Builder, Envelope, GrhArea, Link, Packet, PacketMut, UdHeader};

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
    black_box((report.verdict(), report.problems().last()));
    Ok(())
}

fn build(input: &[u8], output: &mut [u8]) -> ibpack::Result<()> {
    let envelope = black_box(Envelope::new(black_box(Framing::RoceV1)));
    let builder =
        Builder::new(&envelope, black_box(Bth::default()))?.with(black_box(Aeth::default()))?;
    let builder = black_box(builder.set(Udp::length, black_box(0))?.set_pad(black_box(input))?);
    black_box(builder.pack(input, output)?);
    for segment in black_box(builder.segments(input, black_box(Mtu::MTU_256))?) {
        black_box(segment.pack(output)?);
    }
    Ok(())
}

fn patch(link: Link, frame: &mut [u8]) -> ibpack::Result<()> {
    let mut packet = black_box(PacketMut::parse(link, frame)?);
    packet.set(Reth::r_key, black_box(0))?;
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
    let _ = black_box([
        parse_and_verify(link, input),
        build(input, output),
        patch(link, output),
        ud(link, input, output),
    ]);
    0
}
