//! Finding a packet inside tunnels.

use arbitrary::{Result, Unstructured};
use ibpack::header::Framing;
use ibpack::inspect::{Diff, Ignore, Sections};
use ibpack::interop::arbitrary::Generator;
use ibpack::packet::{Dialect, Link};
use ibpack::tunnel::{self, MAX_DEPTH};

pub fn all(data: &[u8]) {
    // Each input goes to one property, so that a fuzzer's runs stay quick.
    match data.len() % 8 {
        0 => walk(Link::Ip, data),
        1 | 3 => drop(wrapped(&mut Unstructured::new(data))),
        _ => walk(Link::Ethernet, data),
    }
}

fn byte_sum(frame: &[u8]) -> usize {
    frame.iter().map(|&byte| usize::from(byte)).sum()
}

/// Repairs the outer headers of any frame. One in sixteen gets all of [`check`], which is slow.
fn walk(link: Link, frame: &[u8]) {
    match tunnel::find(Dialect::DC, link, frame) {
        Ok(_) if byte_sum(frame).is_multiple_of(16) => check(link, frame),
        Ok(inner) => inner.repair_outer(&mut frame.to_vec()),
        Err(skipped) => assert!(!skipped.to_string().is_empty()),
    }
}

/// The sections cover any frame once, repairing settles at once, and a diff sees any outer byte.
pub fn check(link: Link, frame: &[u8]) {
    let Ok(inner) = tunnel::find(Dialect::DC, link, frame) else { return };
    let (sections, packet) = (Sections::from(inner), inner.packet());
    let own = sections.iter().filter(|section| !section.is_in_payload());
    assert_eq!(Vec::from_iter(own.flat_map(|section| section.bytes().to_vec())), frame);
    assert_eq!(frame[inner.offset()..][..packet.as_bytes().len()], *packet.as_bytes());
    assert!(inner.tunnels().count() <= MAX_DEPTH && !packet.verify().to_string().is_empty());

    let mut repaired = frame.to_vec();
    inner.repair_outer(&mut repaired);
    let mut again = repaired.clone();
    tunnel::find(Dialect::DC, link, &repaired).unwrap().repair_outer(&mut again);
    assert_eq!(again, repaired);

    let mut changed = frame.to_vec();
    changed[byte_sum(frame) / 16 % frame.len()] ^= 1;
    let found = tunnel::find(Dialect::DC, link, &changed);
    let other = found.map_or(Sections::of_frame(link, &changed), Sections::from);
    assert!(!Diff::new(&sections, &other, Ignore::default()).is_empty());
}

/// A packet is found behind any pile of tunnels, and nothing panics when the pile is damaged.
fn wrapped(u: &mut Unstructured<'_>) -> Result<()> {
    let layers: Vec<[u8; 2]> =
        (0..u.int_in_range(0..=MAX_DEPTH + 1)?).map(|_| u.arbitrary()).collect::<Result<_>>()?;
    let (at, byte, cut): (u16, u8, u16) = u.arbitrary()?;
    let packet = Generator::new().framings(&Framing::ALL[2..]).max_payload(20).frame(u)?.bytes;
    let mut frame =
        layers.iter().fold(packet.clone(), |frame, [kind, flags]| wrap(&frame, *kind, *flags));
    let found = tunnel::find(Dialect::STANDARD, Link::Ethernet, &frame);
    assert_eq!(
        found.ok().map(|inner| (inner.tunnels().count(), inner.packet().as_bytes())),
        (layers.len() <= MAX_DEPTH).then_some((layers.len(), &packet[..]))
    );
    let (at, cut) = (usize::from(at) % frame.len(), usize::from(cut) % frame.len());
    match (at + cut) % 3 {
        0 => frame.truncate(cut),
        1 => frame[at] = byte,
        _ => {}
    }
    walk(Link::Ethernet, &frame);
    Ok(())
}

fn wrap(frame: &[u8], kind: u8, flags: u8) -> Vec<u8> {
    let length = |len: usize| (len as u16).to_be_bytes();
    let udp = |port: u16, header: &[u8]| {
        let len = length(8 + header.len() + frame.len());
        (17, [&[0x12, 0xb7], &port.to_be_bytes(), &len, &[0, flags & 1], header].concat())
    };
    let (protocol, headers) = match kind % 8 {
        0 => (47, vec![0, 0, 0x65, 0x58]),
        1 => (47, [&[0xb0, 0, 0x88, 0xbe][..], &[1; 20]].concat()),
        2 => (47, [&[0, 0, 0x22, 0xeb][..], &[0; 11], &[1; 9]].concat()),
        3 => (47, [&[0, 0, 0x89, 0x49][..], &[7; 22]].concat()),
        4 => udp(4789, &[8, 0, 0, 0, 0, 0, 1, 0]),
        5 => udp(4790, &[12, 0, 0, 3, 0, 0, 1, 0]),
        6 => udp(6081, &[1, 0, 0x65, 0x58, 0, 0, 1, 0, 9, 9, 9, 9]),
        _ => (143, Vec::new()),
    };
    let len = headers.len() + frame.len();
    let ip = if flags & 2 == 0 {
        [&[8, 0, 0x46, 0][..], &length(24 + len), &[0, 0, 0, 0, 64, protocol], &[1; 14]].concat()
    } else {
        let route =
            [&[43, 0, 0, 0, 0, 0, 0, 0, protocol, 2, 4, 1, 0, 0, 0, 0][..], &[3; 16]].concat();
        [&[0x86, 0xdd, 0x60, 0, 0, 0][..], &length(32 + len), &[60, 64], &[2; 32], &route].concat()
    };
    [&[2; 12], &[0x81, 0, 0, 1].repeat(usize::from(flags >> 5))[..], &ip, &headers, frame].concat()
}
