//! Slow and obvious models: one bit at a time, with every offset written out.

use ibpack::header::Framing;
use ibpack::table::Order;

/// The byte and the bit within it of bit `index` of a value, counted from its least significant.
fn position(order: Order, offset: u32, width: u32, index: u32) -> (usize, u32) {
    let up = offset + index;
    let (byte, bit) = match order {
        Order::Network => {
            let down = offset + width - 1 - index;
            (down / 8, 7 - down % 8)
        }
        Order::LittleEndian => (up / 8, up % 8),
        _ => (4 * (up / 32) + 3 - up % 32 / 8, up % 8),
    };
    (byte as usize, bit)
}

pub fn get(order: Order, bytes: &[u8], offset: u32, width: u32) -> u64 {
    (0..width).fold(0, |value, index| {
        let (byte, bit) = position(order, offset, width, index);
        value | u64::from(bytes[byte] >> bit & 1) << index
    })
}

pub fn set(order: Order, bytes: &mut [u8], offset: u32, width: u32, value: u64) {
    for index in 0..width {
        let (byte, bit) = position(order, offset, width, index);
        bytes[byte] = bytes[byte] & !(1 << bit) | ((value >> index & 1) as u8) << bit;
    }
}

fn reflected_crc(polynomial: u32, ones: u32, bytes: impl IntoIterator<Item = u8>) -> u32 {
    let register = bytes.into_iter().fold(ones, |register, byte| {
        (0..8).fold(register ^ u32::from(byte), |register, _| {
            (register >> 1) ^ (polynomial * (register & 1))
        })
    });
    register ^ ones
}

pub fn vcrc(covered: &[u8]) -> [u8; 2] {
    (reflected_crc(0xd008, 0xffff, covered.iter().copied()) as u16).to_le_bytes()
}

/// Where the BTH is, in bytes that start at the LRH, the GRH or the IP header.
pub fn bth_offset(framing: Framing, network: &[u8]) -> usize {
    match framing {
        Framing::IbLocal => 8,
        Framing::RoceV1 => 40,
        Framing::RoceV2Ipv4 => usize::from(network[0] & 15).max(5) * 4 + 8,
        _ => 48,
    }
}

/// The bytes that the ICRC treats as ones, wholly or in part.
pub fn icrc_mask(framing: Framing, network: &[u8]) -> Vec<(usize, u8)> {
    let ipv6 = |at| [(at, 0x0f), (at + 1, 0xff), (at + 2, 0xff), (at + 3, 0xff), (at + 7, 0xff)];
    let bth = bth_offset(framing, network);
    let mut mask = vec![(bth + 4, 0xff)];
    match framing {
        Framing::IbLocal => mask.push((0, 0xf0)),
        Framing::IbGlobal => mask.extend((0..8).map(|at| (at, 0xff)).chain(ipv6(8))),
        Framing::RoceV1 => mask.extend(ipv6(0)),
        Framing::RoceV2Ipv4 => mask.extend([1, 8, 10, 11, bth - 2, bth - 1].map(|at| (at, 0xff))),
        _ => mask.extend(ipv6(0).into_iter().chain([(46, 0xff), (47, 0xff)])),
    }
    mask
}

pub fn icrc(framing: Framing, covered: &[u8]) -> [u8; 4] {
    let mut masked = covered.to_vec();
    for (at, bits) in icrc_mask(framing, covered) {
        masked[at] |= bits;
    }
    let absent_lrh = if matches!(framing, Framing::IbLocal | Framing::IbGlobal) { 0 } else { 8 };
    reflected_crc(0xedb8_8320, u32::MAX, std::iter::repeat_n(0xff, absent_lrh).chain(masked))
        .to_le_bytes()
}

/// Where each of the framing's length fields says that the ICRC ends.
pub fn claimed_ends(framing: Framing, network: &[u8]) -> Vec<usize> {
    let be16 = |at: usize| usize::from(u16::from_be_bytes([network[at], network[at + 1]]));
    let udp = bth_offset(framing, network) - 8;
    match framing {
        Framing::IbLocal => vec![(be16(4) & 0x7ff) * 4],
        Framing::IbGlobal => vec![(be16(4) & 0x7ff) * 4, 48 + be16(12)],
        Framing::RoceV1 => vec![40 + be16(4)],
        Framing::RoceV2Ipv4 => vec![be16(2), udp + be16(udp + 4)],
        _ => vec![40 + be16(4), udp + be16(udp + 4)],
    }
}

/// Where the network header of an Ethernet frame starts.
pub fn after_tags(frame: &[u8]) -> usize {
    let is_tag =
        |at: &usize| matches!(frame[at - 2..*at], [0x81, 0x00] | [0x88, 0xa8] | [0x91, 0x00]);
    (14..).step_by(4).find(|at| !is_tag(at)).unwrap()
}

/// Ethernet's frame check sequence.
pub fn fcs(frame: &[u8]) -> [u8; 4] {
    reflected_crc(0xedb8_8320, u32::MAX, frame.iter().copied()).to_le_bytes()
}
