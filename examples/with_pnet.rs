//! Takes RDMA packets out of a program that already handles its frames with pnet.

use ibpack::header::{Bth, Framing, Opcode};
use ibpack::packet::{Builder, Envelope, Packet};
use pnet_packet::ethernet::EthernetPacket;

fn handle(frame: &EthernetPacket<'_>) -> ibpack::Result<()> {
    let packet = Packet::try_from(frame)?;
    let payload = pnet_packet::Packet::payload(&packet);
    println!(
        "{} with {} bytes, {}",
        packet.header::<Bth>()?.opcode,
        payload.len(),
        packet.verify()
    );
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let bth = Bth { opcode: Opcode::RC_SEND_ONLY, ..Default::default() };
    let mut buf = [0; 128];
    let len = Builder::new(&Envelope::new(Framing::RoceV2Ipv6), bth)?.pack(b"hello", &mut buf)?;
    Ok(handle(&EthernetPacket::new(&buf[..len]).ok_or("too short for Ethernet")?)?)
}
