//! The walk over an mlx5 WQE.

use ibpack::nic::mlx5::{Segment, Segments, SendQueue};

/// The segments tile the WQE and pack back to its bytes, or end with an error.
pub fn wqe_walk(bytes: &[u8]) {
    for queue in
        [SendQueue::Connected, SendQueue::Ud, SendQueue::UdLso, SendQueue::Ethernet, SendQueue::Xrc]
    {
        let Ok(segments) = Segments::new(bytes, queue) else { continue };
        let (claimed, mut packed) = (usize::from(bytes[7] & 0x3f) * 16, Vec::new());
        let whole = segments
            .into_iter()
            .all(|segment| segment.map(|segment| packed.extend(pack(&segment))).is_ok());
        let common = packed.len().min(bytes.len());
        assert_eq!(packed[..common], bytes[..common]);
        // Only the padding of the last segment may be missing from the bytes.
        assert!(packed.len() < bytes.len() + 16);
        assert!(if whole { packed.len() == claimed } else { packed.len() < claimed });
    }
}

fn pack(segment: &Segment<'_>) -> Vec<u8> {
    let mut buf = vec![0; segment.size()];
    let written = match segment {
        Segment::Ctrl(table) => table.pack(&mut buf),
        Segment::Av(table) => table.pack(&mut buf),
        Segment::Raddr(table) => table.pack(&mut buf),
        Segment::Atomic(table) => table.pack(&mut buf),
        Segment::Eth(table) => table.pack(&mut buf),
        Segment::EthVlan(table) => table.pack(&mut buf),
        Segment::Data(table) => table.pack(&mut buf),
        Segment::Inline(table) => table.pack(&mut buf),
        Segment::Xrc(table) => table.pack(&mut buf),
        Segment::UmrCtrl(table) => table.pack(&mut buf),
        Segment::Mkey(table) => table.pack(&mut buf),
        Segment::Mtt(table) => table.pack(&mut buf),
        Segment::Klm(table) => table.pack(&mut buf),
        Segment::Opaque(bytes) => return bytes.to_vec(),
        other => panic!("{other:?} is new"),
    };
    assert_eq!(written, Ok(buf.len()));
    buf
}
