//! Keeps a fuzzer's mutations past the length and CRC checks.

use arbitrary::Unstructured;

use super::GeneratorIn;
use crate::header::{Bth, EtherType, Framing, Slot};
use crate::packet::{DialectRef, Link, PacketMut, WORD};

/// Mutates a frame with `mutate_bytes`, and then repairs its lengths, checksums and CRCs.
///
/// The arguments and the result are those of libFuzzer's custom mutator:
///
/// ```
/// use ibpack::interop::arbitrary::mutate;
/// use ibpack::packet::{Link, Packet};
///
/// // Inside `fuzz_mutator!`, the last argument is `libfuzzer_sys::fuzzer_mutate`.
/// let mut data = [0; 256];
/// let size = mutate(Link::Ethernet, &mut data, 0, 256, |_, size, _| size + 1);
/// assert!(Packet::parse(Link::Ethernet, &data[..size])?.verify().is_good());
/// # Ok::<(), ibpack::Error>(())
/// ```
///
/// Bytes that are no longer RDMA are replaced by a valid packet made from them, so an empty corpus
/// will do. The opcode, the versions and the size of the payload are left for the fuzzer to break.
/// If no packet fits in `max_size`, the mutation stands as it is.
pub fn mutate(
    link: Link,
    data: &mut [u8],
    size: usize,
    max_size: usize,
    mutate_bytes: impl FnOnce(&mut [u8], usize, usize) -> usize,
) -> usize {
    mutate_in(DialectRef::STANDARD, link, data, size, max_size, mutate_bytes)
}

/// The same as [`mutate`] in a dialect.
pub fn mutate_in<'d>(
    dialect: impl Into<DialectRef<'d>>,
    link: Link,
    data: &mut [u8],
    size: usize,
    max_size: usize,
    mutate_bytes: impl FnOnce(&mut [u8], usize, usize) -> usize,
) -> usize {
    let dialect = dialect.into();
    let room = max_size.min(data.len());
    let size = mutate_bytes(data, size, max_size).min(room);
    let data = &mut data[..room];
    repair(dialect, link, data, size).or_else(|| replace(dialect, link, data, size)).unwrap_or(size)
}

fn repair(dialect: DialectRef<'_>, link: Link, data: &mut [u8], size: usize) -> Option<usize> {
    let packet = dialect.parse(link, &data[..size]).ok()?;
    let has_bth = packet.offset_of(Slot::Bth).is_some();
    let (headers, crcs) = (packet.headers_end(), packet.crcs_len());
    let words = size.checked_sub(headers + crcs)? / WORD;
    let size = headers + words * WORD + crcs;
    let mut packet = PacketMut::spanning(dialect, link, &mut data[..size]).ok()?;
    if words == 0 && has_bth {
        packet.set(Bth::pad_count, 0).ok()?;
    }
    // Without its envelope, a packet has no right ICRC.
    (link == Link::Bth || packet.repair().is_ok()).then_some(size)
}

fn replace(dialect: DialectRef<'_>, link: Link, data: &mut [u8], size: usize) -> Option<usize> {
    use Framing::*;
    let (framings, skipped): (&[_], _) = match link {
        Link::InfiniBand => (&[IbLocal, IbGlobal], None),
        Link::Ethernet => (&[RoceV2Ipv4, RoceV2Ipv6, RoceV1], None),
        Link::Ip => (&[RoceV2Ipv4, RoceV2Ipv6], Some([Slot::Ipv4, Slot::Ipv6])),
        Link::After(EtherType::IPV4) => (&[RoceV2Ipv4], Some([Slot::Ipv4; 2])),
        Link::After(EtherType::IPV6) => (&[RoceV2Ipv6], Some([Slot::Ipv6; 2])),
        Link::After(EtherType::ROCE_V1) => (&[RoceV1], Some([Slot::Grh; 2])),
        Link::Bth => (&[RoceV2Ipv4], Some([Slot::Bth; 2])),
        Link::After(_) => return None,
    };
    let generator = GeneratorIn::new_in(dialect).framings(framings).max_payload(size / 2);
    let frame = generator.frame(&mut Unstructured::new(&data[..size])).ok()?;
    let packet = dialect.parse(frame.link, &frame.bytes).ok()?;
    let start = skipped.into_iter().flatten().find_map(|slot| packet.offset_of(slot));
    let bytes = &frame.bytes[start.unwrap_or(0)..];
    data.get_mut(..bytes.len())?.copy_from_slice(bytes);
    Some(bytes.len())
}
