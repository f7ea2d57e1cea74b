//! Packets of random bytes in a dialect, for the exports that follow one.

use ibpack::header::{Bth, Framing, Ipv4, Ipv6, Opcode, Udp};
use ibpack::packet::{Builder, DialectRef};

use super::Random;
use crate::support::*;

/// A user's dialect with conditions of each sort, and tables in each order.
pub const ACME: &str = "testdata/exports/acme.json";

/// A few standard opcodes, a reserved one, and all that the dialect adds.
pub fn opcodes(dialect: DialectRef<'_>) -> Vec<Opcode> {
    let own = dialect.opcodes().filter(|opcode| opcode.operation().is_none());
    let others = [Opcode::RC_SEND_ONLY, Opcode::RC_FLUSH, Opcode::XRC_FETCH_ADD, Opcode(0x1f)];
    own.chain(others).collect()
}

/// A frame with right lengths whose bytes are random from the opcode on. `len` of them follow the BTH.
pub fn frame(
    framing: Framing,
    port: u16,
    opcode: Opcode,
    len: usize,
    random: &mut Random,
) -> Vec<u8> {
    let builder = Builder::new(&envelope(framing), Bth::new(Opcode::RC_SEND_ONLY, 0, 0)).unwrap();
    let mut frame = pack(&builder, &vec![0; len]);
    let crcs = if framing.is_native() { 6 } else { 4 };
    let bth = frame.len() - crcs - len - Bth::SIZE;
    let noise = random.bytes(frame.len() - bth);
    frame[bth..].copy_from_slice(&noise);
    frame[bth] = opcode.0;
    if let Some(udp) = udp_offset(framing) {
        Udp::dst_port.set(&mut frame[udp..], port).unwrap();
    }
    frame
}

pub fn udp_offset(framing: Framing) -> Option<usize> {
    match framing {
        Framing::RoceV2Ipv4 => Some(14 + Ipv4::SIZE),
        Framing::RoceV2Ipv6 => Some(14 + Ipv6::SIZE),
        _ => None,
    }
}
