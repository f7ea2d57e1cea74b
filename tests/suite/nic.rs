//! NIC descriptors against what the drivers' own C headers produce.

use ibpack::header::Framing;
use ibpack::inspect;
use ibpack::nic::{HasTail, Tailed, bnxt_re, mlx4, mlx5, shomron};
use ibpack::table::Value;

use crate::support::*;

fn through_tailed<H: HasTail>(bytes: &[u8], tail: &[u8]) {
    let unpacked = Tailed::<H>::unpack(bytes).unwrap();
    assert_eq!(Tailed::new(*unpacked.fixed(), tail), Ok(unpacked));
    let mut buf = vec![0xee; bytes.len()];
    assert_eq!((unpacked.pack(&mut buf), &buf[..]), (Ok(bytes.len()), bytes));
}

#[test]
fn all_228_vectors_in_both_directions() {
    let vectors = jsonl("nic.jsonl");
    for vector in &vectors {
        let (layout, bytes) =
            (inspect::layout(vector["layout"].as_str().unwrap()).unwrap(), hex_in(vector, "hex"));
        let (mut packed, mut rows) = (vec![0; layout.size()], 0);
        for (name, json) in vector["fields"].as_object().unwrap() {
            let Some(row) = layout.row(&name.replace('.', "_")) else {
                assert_eq!(inspect::tail(layout).unwrap().name(), name);
                let check = match layout.name() {
                    "mlx4.lso_seg" => through_tailed::<mlx4::LsoSeg>,
                    "mlx5.wqe_eth_seg" => through_tailed::<mlx5::WqeEthSeg>,
                    _ => through_tailed::<mlx5::WqeInlineSeg>,
                };
                check(&bytes, &unhex(json.as_str().unwrap()));
                continue;
            };
            let value = value_of(&layout.fields()[row], json);
            assert_eq!(layout.get(row, &bytes), Ok(value), "{}.{name}", layout.name());
            layout.set(row, &mut packed, value).unwrap();
            rows += 1;
        }
        // The vectors come from Linux 6.1, which has no name for the third bit of `nic_interface`.
        let names = layout.fields().iter().filter_map(|field| field.name());
        assert_eq!(rows, names.filter(|name| *name != "nic_interface_hi").count());
        assert_eq!(
            packed,
            bytes[..if inspect::tail(layout).is_some() { layout.size() } else { bytes.len() }]
        );
    }
    assert_eq!(vectors.len(), 228);
}

#[test]
fn the_views_of_a_union_agree_on_the_rows_that_each_declares() {
    for (first, second) in [("mad", "smp_dr"), ("bnxt_re.sq_send_hdr", "bnxt_re.rq_wqe_hdr")] {
        let [first, second] = [first, second].map(|name| inspect::layout(name).unwrap());
        let rows = first.fields().iter().filter(|row| row.name() != Some("status"));
        let shared = rows.filter_map(|row| Some((row, &second.fields()[second.row(row.name()?)?])));
        let shared = Vec::from_iter(shared);
        assert!(shared.len() >= 2, "{}", second.name());
        for (a, b) in shared {
            assert_eq!((a.offset(), a.width()), (b.offset(), b.width()), "{a}");
        }
    }
}

#[test]
fn a_default_descriptor_is_read_back_as_what_it_is() {
    use bnxt_re::SendQueue::Ordinary;
    macro_rules! check {
        ($unpack:expr, $($Variant:path),*) => {$({
            let expected = $Variant(Default::default());
            let $Variant(table) = expected else { unreachable!() };
            assert_eq!($unpack(&packed(table)), Ok(expected));
        })*};
    }
    {
        use mlx5::{Cqe::*, Event::*};
        check!(mlx5::Cqe::unpack, Normal, Error);
        check!(mlx5::Event::unpack, Comp, QpSrq, CqErr, PortState);
    }
    {
        use bnxt_re::{Cqe::*, Wqe::*};
        check!(bnxt_re::Cqe::unpack, Req, ResRc, ResUd, ResRawethQp1, Terminal);
        let unpack = |bytes: &[u8]| bnxt_re::Wqe::unpack(bytes, Ordinary);
        check!(unpack, Send, Rdma, Atomic, LocalInvalidate, FrPmr, Bind, Receive);
    }
    let inline = hex(&packed(mlx5::WqeInlineSeg::default()));
    assert_eq!(walk(mlx5::SendQueue::Connected, 0x0a, 2, &inline), "ctrl inline");
    let tagged = hex(&packed(mlx5::WqeEthSegVlan::default()));
    assert_eq!(walk(mlx5::SendQueue::Ethernet, 0x0a, 2, &tagged), "ctrl eth_vlan");
    let address = mlx5::Av::default();
    assert_eq!((address.ext, address.hop_limit), (true, 64));
}

#[test]
fn the_shomron_drivers_own_example() {
    let frame = [unhex("021122334455 06a1b2c3d4e5 0800"), vec![0x77; 46]].concat();
    let build = |frame, address, qpn| {
        shomron::EthSendWqe::for_frame(frame, address, 0xab_cdef, qpn, 0x0102)
    };
    let wqe = build(&frame, 0x1_8000_2000, 0x12_3456).unwrap();
    let expected = "0001020a 12345604 0000000c 00000000 00000000 00000000 00000000 000e0211
                    22334455 06a1b2c3 d4e50800 00000000 0000002e 00abcdef 00000001 8000200e";
    assert_eq!((packed(wqe), wqe.doorbell_offset()), (unhex(expected), 0x800));
    assert_error(build(&frame[..13], 0, 0), "eth: needs 14 bytes, but there are only 13");
    assert_eq!(
        [build(&frame, u64::MAX, 0), build(&frame, 0, 1 << 24)].map(|wqe| wqe.unwrap_err().field()),
        [Some("local_address_h"), Some("qpn")]
    );
}

#[test]
fn completions_are_told_apart_and_owned() {
    for opcode in 0..16 {
        let mut bytes = [0; 64];
        bytes[63] = opcode << 4;
        let (cqe, is_error) = (mlx5::Cqe::unpack(&bytes).unwrap(), matches!(opcode, 13 | 14));
        assert_eq!(matches!(cqe, mlx5::Cqe::Error(_)), is_error);
        assert_eq!(
            matches!(shomron::Completion::unpack(&bytes), Ok(shomron::Completion::Error(..))),
            is_error
        );
        assert_eq!(
            [7, 8, 16].map(|consumed| cqe.is_ready(consumed, 8)),
            [opcode != 15, false, opcode != 15]
        );
        assert!(!cqe.is_ready(0, 0));
    }
    let toggled = bnxt_re::CqBase { toggle: true, ..Default::default() };
    assert_eq!(
        [7, 8].map(|consumed| (
            toggled.is_ready(consumed, 8),
            mlx5::Eqe::default().is_ready(consumed, 8)
        )),
        [(true, true), (false, false)]
    );
    assert_eq!(
        [0x13, 0x22, 0x99].map(|syndrome| mlx5::CqeSyndrome(syndrome).verbs_status()),
        [10, 16, 21]
    );
}

#[test]
fn vectors_decode_to_their_own_layout_and_unknown_types_to_the_common_one() {
    let variant =
        |debug: String| debug.split('(').nth(2).unwrap().split(' ').next().unwrap().to_lowercase();
    for vector in jsonl("nic.jsonl") {
        let (name, bytes) = (vector["layout"].as_str().unwrap(), hex_in(&vector, "hex"));
        let queue = if name.contains("raweth") {
            bnxt_re::SendQueue::RawethQp1
        } else {
            bnxt_re::SendQueue::Ordinary
        };
        let decoded = match name {
            "bnxt_re.cq_base" => continue,
            _ if name.ends_with("_hdr") => format!("{:?}", bnxt_re::Wqe::unpack(&bytes, queue)),
            _ if name.starts_with("bnxt_re.cq_") => format!("{:?}", bnxt_re::Cqe::unpack(&bytes)),
            _ if name.starts_with("mlx5.eqe_") => format!("{:?}", mlx5::Event::unpack(&bytes)),
            _ => continue,
        };
        assert_eq!(variant(decoded), name.split_once('.').unwrap().1.replace('_', ""));
    }
    let junk = [0x7f; 64];
    assert!(
        matches!(bnxt_re::Wqe::unpack(&junk, bnxt_re::SendQueue::Ordinary), Ok(bnxt_re::Wqe::Other(base)) if packed(base) == junk[..32])
    );
    assert!(
        matches!(bnxt_re::Cqe::unpack(&junk), Ok(bnxt_re::Cqe::Other(base)) if base.status == 0x7f)
    );
    assert!(
        matches!(mlx5::Event::unpack(&junk), Ok(mlx5::Event::Other(eqe)) if eqe.data == [0x7f; 28])
    );
    let queue = mlx5::EqeQpSrq {
        qp_srq_type: mlx5::QueueType::SQ,
        qp_srq_qp_srq_n: 5,
        ..Default::default()
    };
    assert_eq!((queue.resource_key(), mlx5::USER_INDEX_LEN), (Ok(0x0200_0005), 24));
}

#[test]
fn the_bnxt_re_size_rules() {
    use bnxt_re::{WqeMode, inline_wqe_size, largest_send_wqe, receive_wqe_size, wqe_size};
    for (entries, inline, bytes) in
        [(1, 0, 48), (2, 0, 64), (6, 0, 128), (1, 1, 64), (3, 32, 96), (1, 33, 96), (1, 96, 128)]
    {
        assert_eq!(largest_send_wqe(entries, inline), bytes);
        assert_eq!(
            [WqeMode::Variable, WqeMode::Static]
                .map(|mode| mode.inline_capacity(entries, inline, 6)),
            [Ok(bytes - 32), Ok(96)]
        );
    }
    assert_eq!(
        [wqe_size(0), wqe_size(6), inline_wqe_size(17), receive_wqe_size(0)],
        [2, 8, 4, 3].map(Ok)
    );
    assert_eq!([WqeMode::Static.ring_slots(3), WqeMode::Variable.ring_slots(9)], [Ok(8), Ok(9)]);
    assert!(
        WqeMode::Static.ring_slots(9).is_err()
            && wqe_size(254).is_err()
            && inline_wqe_size(usize::MAX).is_err()
    );
    assert!(WqeMode::Static.inline_capacity(1, 97, 6).is_err());
}

#[test]
fn roce_codes_map_to_framings_and_back() {
    use mlx5::{RoceL3HeaderType, RoceL3Type, RoceVersion};
    for (framing, version, l3_type, header_type) in
        [(Framing::RoceV1, 0, 1, 0), (Framing::RoceV2Ipv6, 2, 1, 1), (Framing::RoceV2Ipv4, 2, 0, 2)]
    {
        let (version, l3_type, header_type) =
            (RoceVersion(version), RoceL3Type(l3_type), RoceL3HeaderType(header_type));
        assert_eq!(
            (RoceVersion::of(framing), RoceL3Type::of(framing), RoceL3HeaderType::of(framing)),
            (Some(version), Some(l3_type), Some(header_type))
        );
        assert_eq!([version.framing(l3_type), header_type.framing()], [Some(framing); 2]);
    }
    assert_eq!(
        (
            RoceVersion::of(Framing::IbLocal),
            RoceVersion(1).framing(RoceL3Type::IPV4),
            RoceL3HeaderType(3).framing()
        ),
        (None, None, None)
    );
}

/// The layouts of a WQE's segments, or the error that ends them.
fn walk(queue: mlx5::SendQueue, opcode: u8, ds: u8, body: &str) -> String {
    let mut wqe = unhex(&format!("000000{opcode:02x} 000001{ds:02x} 0000000000000000 {body}"));
    wqe.resize(256, 0);
    let name = |segment: mlx5::Segment<'_>| {
        segment
            .layout()
            .map_or("opaque", |layout| &layout.name()[5..])
            .replace("wqe_", "")
            .replace("_seg", "")
    };
    let segments = mlx5::Segments::new(&wqe, queue)
        .unwrap()
        .map(|segment| segment.map_or_else(|error| error.to_string(), name));
    segments.collect::<Vec<_>>().join(" ")
}

#[test]
fn a_wqe_is_walked_by_its_queue_and_opcode() {
    use mlx5::SendQueue::*;
    assert_eq!(walk(Connected, 0x0a, 3, ""), "ctrl data data");
    assert_eq!(walk(Connected, 0x0a, 3, "8000000d"), "ctrl inline");
    assert_eq!(walk(Connected, 0x10, 3, ""), "ctrl raddr data");
    assert_eq!(walk(Connected, 0x12, 4, ""), "ctrl raddr atomic data");
    assert_eq!(walk(Connected, 0x20, 8, ""), "ctrl opaque");
    assert_eq!(walk(Xrc, 0x0a, 3, ""), "ctrl xrc data");
    assert_eq!(walk(Xrc, 0x11, 5, ""), "ctrl xrc raddr atomic data");
    assert_eq!(walk(Ethernet, 0x29, 4, ""), "ctrl eth data data");
    let umr = |flags: &str, mode: u8, entry: &str| {
        format!("{flags}000000 0001 {} 0000{mode:02x} {} {entry}", "00".repeat(42), "00".repeat(61))
    };
    for (queue, ds, body, after_key) in [
        (Connected, 8, String::new(), ""),
        (Connected, 9, umr("00", 1, ""), " data"),
        (Connected, 12, umr("80", 1, ""), " mtt mtt opaque"),
        (Connected, 12, umr("80", 0, ""), " klm opaque"),
        (Connected, 12, umr("80", 0, "00000000 00000400"), " opaque"),
        (Ethernet, 9, umr("80", 0, ""), " mtt mtt"),
        (Ethernet, 9, umr("80", 3, ""), " klm"),
        (Xrc, 12, umr("80", 2, ""), " klm opaque"),
    ] {
        assert_eq!(walk(queue, 0x25, ds, &body), format!("ctrl umr_ctrl mkey{after_key}"));
    }
    assert_eq!(
        walk(Xrc, 0x25, 10, &("00".repeat(16) + &umr("00", 1, ""))),
        "ctrl xrc umr_ctrl mkey data"
    );
    assert_eq!(walk(Ud, 0x0a, 5, ""), "ctrl av data");
    assert_eq!(walk(UdLso, 0x0a, 7, ""), "ctrl av opaque eth data");
    assert_eq!(walk(Ethernet, 0x0e, 4, "000000000000000000000000 0012"), "ctrl eth data");
    assert_eq!(walk(Ethernet, 0x0a, 3, "000000000000000000000000 8001 0064"), "ctrl eth_vlan data");
    assert_eq!(
        walk(Connected, 0x0a, 2, "8000000d"),
        "ctrl mlx5.wqe_inline_seg.byte_count: needs 13 bytes, but at most 12 fit"
    );
    assert_eq!(
        walk(Ud, 0x0a, 2, ""),
        "ctrl mlx5.av: needs 48 bytes from byte 16, but there are only 16"
    );
    assert_error(mlx5::Segments::new(&[0; 64], Ud), "mlx5.wqe_ctrl_seg.ds: 0 is not allowed here");
}

#[test]
fn a_tail_keeps_its_padding_and_refuses_what_its_length_cannot_count() {
    let (dirty, mut buf) = (unhex("80000001 aa bbbbbbbbbbbbbbbbbbbbbb"), [0; 16]);
    Tailed::<mlx5::WqeInlineSeg>::unpack(&dirty).unwrap().pack(&mut buf).unwrap();
    assert_eq!(buf[..], dirty);
    assert_error(
        Tailed::new(mlx5::WqeInlineSeg::default(), &[0; 1024]),
        "mlx5.wqe_inline_seg.byte_count: 1024 (0x400) does not fit in 10 bits",
    );
    assert_eq!(mlx5::WqeInlineSeg::LAYOUT.get(0, &dirty), Ok(Value::Int(1)));
}
