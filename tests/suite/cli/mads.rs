//! Management datagrams from names, and tables that span packets.

use ibpack::header::Framing;
use ibpack::mad::*;
use ibpack::packet::{Link, Packet};
use serde_json::{Value as Json, json};

use super::{ibpack, write_capture};
use crate::support::*;

fn built(arguments: &str) -> Json {
    ibpack("decode --json", ibpack(&format!("build {arguments}"), "").ok()).json().remove(0)
}

#[test]
fn a_datagram_gets_the_addresses_that_its_class_needs() {
    for (arguments, expected) in [
        (
            "rocev2-ipv4 mad.mgmt_class=7 mad.attribute_id=0x10 cm_req.local_qpn=0x123",
            json!({"bth.dest_qp": 1, "deth.q_key": 0x8001_0000_u32, "mad.method": 3, "cm_req.local_qpn": 0x123}),
        ),
        (
            "ib-local linear_forwarding_table.port[63]=7",
            json!({"bth.dest_qp": 0, "lrh.vl": 15, "mad.attribute_id": 0x19, "linear_forwarding_table.port[63]": 7}),
        ),
        (
            "ib-local trap_129.port_num=3 notice.trap_number=131",
            json!({"mad.method": 5, "notice.is_generic": 1, "notice.trap_number": 131, "trap_129.port_num": 3}),
        ),
        (
            "ib-local trap_64.gid=fe80::1 notice_issuer.issuer_gid=fe80::2",
            json!({"mad.mgmt_class": 3, "mad.method": 6, "sa.attribute_offset": 10, "notice_issuer.issuer_gid": "fe80::2"}),
        ),
        (
            "ib-local node_record.node_info.port_guid=9",
            json!({"lrh.vl": 0, "sa.component_mask": "0x100"}),
        ),
        (
            "ib-local cc.cc_key=5 congestion_info.control_table_cap=2",
            json!({"mad.mgmt_class": 0x21, "mad.class_version": 2}),
        ),
    ] {
        let fields = built(arguments)["fields"].take();
        for (name, value) in expected.as_object().unwrap() {
            assert_eq!(&fields[name], value, "{name} of {arguments}");
        }
    }
}

#[test]
fn data_starts_where_linux_and_libibmad_put_it() {
    for (class, start, has_rmpp) in [
        (5, 64, false),
        (6, 64, true),
        (0x10, 64, true),
        (0x12, 64, true),
        (0x21, 64, false),
        (8, 24, false),
    ] {
        let mut bytes: Vec<u8> = (0..=255).collect();
        bytes[1] = class;
        let mad = Mad::unpack(&bytes).unwrap();
        assert_eq!(
            (mad.data()[0], mad.header::<RmppHeader>().is_ok()),
            (start, has_rmpp),
            "{class}"
        );
    }
}

#[test]
fn a_nested_field_of_a_query_has_its_own_mask_bit() {
    let query = Query::new().with_nested(NodeRecord::node_info, NodeInfo::port_guid, 9).unwrap();
    let mad = query.to_mad(Method::GET, 0).unwrap();
    assert_eq!((mad.header::<SaHeader>().unwrap().component_mask, mad.data()[31]), (1 << 8, 9));
    assert_eq!(NodeRecord::component_mask(NodeRecord::node_info), 0x3ffc);
}

/// Five NodeRecords of 112 bytes.
fn table() -> Vec<u8> {
    (1..=5).flat_map(|lid| [&[0, lid][..], &[b'a' + lid; 110]].concat()).collect()
}

/// That table, cut into three segments as Linux does it.
fn segments() -> Vec<Vec<u8>> {
    let table = table();
    let headers = |flags_number_len| {
        unhex(&format!(
            "01030292 00000000 0000000000000077 00110000 00000000 0101{flags_number_len} 0000000000000000 000e0000 0000000000000000"
        ))
    };
    let rmpp = ["fb00 00000001 0000026c", "f900 00000002 00000000", "fd00 00000003 000000b4"];
    let mads = rmpp
        .into_iter()
        .zip(table.chunks(200))
        .map(|(rmpp, data)| [&headers(rmpp), data, &[0; 40]].concat());
    mads.map(|bytes| bytes[..256].to_vec()).collect()
}

fn frame(payload: &[u8]) -> Vec<u8> {
    let whole = Mad::unpack(&[payload, &[0; 256]].concat()).unwrap();
    let mut header = whole.ud_header(&envelope(Framing::IbLocal)).unwrap();
    header = ibpack::packet::UdHeader {
        bth: header.bth,
        deth: header.deth,
        ..ibpack::packet::UdHeader::new(header.envelope, None, payload.len()).unwrap()
    };
    pack(&header.builder().unwrap(), payload)
}

fn decode(flags: &str, mads: &[Vec<u8>]) -> super::Run {
    let frames = Vec::from_iter(mads.iter().map(|mad| frame(mad)));
    ibpack(&format!("decode {flags}"), write_capture(Link::InfiniBand, &frames))
}

#[test]
fn a_table_of_several_packets_comes_out_as_its_records() {
    let run = decode("--json", &segments());
    let packets = run.json();
    let lids = packets[2]["records"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["fields"]["lid"].as_u64().unwrap());
    assert_eq!(
        (Vec::from_iter(lids), &packets[1]["records"], &run.stderr[..]),
        (vec![1, 2, 3, 4, 5], &Json::Null, "")
    );
    assert!(decode("", &segments()).ok().contains("\n  node_record[4] lid=5 "));

    let mut transfers = Transfers::default();
    let mut add = |mad: &Vec<u8>| {
        transfers.add(&Packet::parse(Link::InfiniBand, &frame(mad)).unwrap()).unwrap()
    };
    let table = segments().iter().find_map(&mut add).unwrap();
    assert_eq!(
        table.records::<NodeRecord>().unwrap().nth(1).unwrap().node_description.text,
        [b'c'; 64]
    );
    assert!(table.records::<PathRecord>().is_err_and(|error| error.transaction_id() == Some(0x77)));
}

fn edit(mad: &[u8], at: usize, digits: &str) -> Vec<u8> {
    let mut mad = mad.to_vec();
    mad.splice(at..at + digits.len() / 2, unhex(digits));
    mad
}

/// The tables that come out, as their data, and whether one is lost.
fn reassemble<'a>(frames: impl IntoIterator<Item = &'a Vec<u8>>) -> (Vec<Vec<u8>>, bool) {
    let mut transfers = Transfers::default();
    let mut tables = Vec::new();
    let mut is_lost = false;
    for frame in frames {
        match transfers.add(&Packet::parse(Link::InfiniBand, frame).unwrap()) {
            Ok(table) => tables.extend(table.map(|table| table.data().to_vec())),
            Err(error) => is_lost |= error.is_fatal(),
        }
    }
    (tables, is_lost || transfers.finish().any(|error| error.is_fatal()))
}

#[test]
fn every_sequence_of_segments_gives_the_table_or_says_that_it_is_lost() {
    let frames = Vec::from_iter(segments().iter().map(|mad| frame(mad)));
    for (len, code) in (1..=5).flat_map(|len| (0..3_usize.pow(len)).map(move |code| (len, code))) {
        let order = Vec::from_iter((0..len).map(|place| code / 3_usize.pow(place) % 3));
        // Linux drops what comes before the first segment, and keeps all that comes after it.
        let kept = Vec::from_iter(order.iter().skip_while(|&&index| index != 0));
        let is_whole = kept.contains(&&1) && kept.contains(&&2);
        let (tables, is_lost) = reassemble(order.iter().map(|&index| &frames[index]));
        assert_eq!((tables, is_lost), (vec![table(); is_whole.into()], !is_whole), "{order:?}");
    }
}

#[test]
fn a_second_table_with_the_same_id_is_no_copy() {
    let first = segments();
    let second = first.iter().map(|mad| edit(mad, 100, "00"));
    let frames = Vec::from_iter(first.iter().cloned().chain(second).map(|mad| frame(&mad)));
    assert!(matches!(reassemble(&frames), (tables, false) if tables.len() == 2));
    assert_eq!(reassemble(frames[..3].iter().chain(&frames[4..])), (vec![table()], true));
}

#[test]
fn a_segment_with_a_bad_icrc_is_missing_until_it_is_resent() {
    let frames = Vec::from_iter(segments().iter().map(|mad| frame(mad)));
    for index in 0..frames.len() {
        let mut damaged = frames.clone();
        damaged[index][150] ^= 1;
        assert_eq!(reassemble(&damaged), (vec![], true));
        assert_eq!(reassemble(damaged.iter().chain(&frames[index..])), (vec![table()], false));
    }
}

#[test]
fn a_damaged_transfer_is_named_and_fails_unless_it_is_made_good() {
    let [a, b, c] = &segments()[..] else { unreachable!() };
    let cut = |mad: &Vec<u8>| mad[..100].to_vec();
    let (a, b, c) = (|| a.clone(), || b.clone(), || c.clone());
    for (mads, message, is_made_good) in [
        (vec![a(), c()], "RMPP transfer 0x77: segment 2 is missing", false),
        (vec![a(), c(), b()], "", true),
        (vec![a(), b(), b(), c(), c()], "", true),
        (vec![a(), edit(&b(), 28, "ffffffff"), b(), c()], "", true),
        (vec![a(), b(), edit(&b(), 99, "00"), c()], "segment 2 came twice, with different", false),
        (vec![a(), edit(&b(), 17, "35"), c()], "segment 2 has attribute 0x0035", false),
        (vec![b(), c()], "segment 1 is missing", false),
        (vec![a(), b()], "segment 3 is missing", false),
        (vec![cut(&a()); 30], "segment 1 is missing", false),
        (
            vec![edit(&a(), 32, "f0000000"), b(), c()],
            "claims 4026531840 bytes, and the limit is 64 MiB",
            false,
        ),
        (vec![edit(&a(), 32, "0000026d"), b(), c()], "claimed 621 bytes, and 620 came", false),
        (vec![edit(&a(), 32, "000001b8"), b(), c()], "segment 2 is still not the last", false),
        (vec![a(), b(), edit(&c(), 32, "000000dd")], "is 221, and must be from 20 to 220", false),
        (
            vec![edit(&a(), 44, "0000"), b(), c()],
            "gives each record 0 bytes, and a node_record has 108",
            false,
        ),
        (
            vec![edit(&a(), 44, "000f"), b(), c()],
            "560 bytes are not a whole number of records of 120",
            false,
        ),
        (vec![a(), edit(&b(), 26, "fb")], "says segment 2, and rmpp.flags are ACTIVE|FIRST", false),
        (
            vec![a(), edit(&b(), 25, "04f976"), b(), c()],
            "ended with ABORT after segment 1: TOOK_TOO_LONG",
            false,
        ),
        (
            vec![a(), b()[..100].to_vec(), b(), c()],
            "mad: needs 256 bytes, but there are only 100",
            true,
        ),
    ] {
        let run = decode("--json", &mads);
        assert!(run.stderr.contains(message), "{message}: {}", run.stderr);
        assert_eq!(run.stderr.is_empty(), message.is_empty(), "{}", run.stderr);
        let has_records = run.json().iter().any(|packet| packet["records"].is_array());
        assert_eq!(has_records, is_made_good, "{message}");
        for status in [run.status, decode("--fields bth.psn", &mads).status] {
            assert_eq!(status, i32::from(!is_made_good), "{message}");
        }
    }
}

#[test]
fn unfinished_transfers_stop_at_the_limit() {
    let (mut transfers, mut bytes) = (Transfers::default(), frame(&segments()[0]));
    let mut results = (0_u64..).map(|id| {
        bytes[36..44].copy_from_slice(&id.to_be_bytes());
        // Without its CRCs the packet is cut, so they are not checked.
        transfers.add(&Packet::parse(Link::InfiniBand, &bytes[..bytes.len() - 6]).unwrap())
    });
    assert_eq!(results.position(|result| result.is_err()), Some(Transfers::LIMIT / 256));
}
