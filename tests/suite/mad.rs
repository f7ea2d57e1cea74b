//! Management datagrams.

use std::collections::BTreeSet;

use ibpack::header::*;
use ibpack::inspect;
use ibpack::mad::*;
use ibpack::packet::{Link, Packet};
use ibpack::table::Value;

use crate::support::*;

fn frame(mad: &Mad) -> Vec<u8> {
    pack(&mad.ud_header(&envelope(Framing::IbLocal)).unwrap().builder().unwrap(), mad.as_bytes())
}

#[test]
fn a_path_query_has_the_bytes_and_the_mask_that_real_ones_do() {
    let query = Query::new()
        .with(PathRecord::dgid, Gid([2; 16]))
        .unwrap()
        .with(PathRecord::sgid, Gid([1; 16]))
        .unwrap();
    let query = query
        .with(PathRecord::traffic_class, 0)
        .unwrap()
        .with(PathRecord::num_paths, 1)
        .unwrap()
        .with(PathRecord::p_key, 0xffff)
        .unwrap();
    let bytes = frame(&query.to_mad(Method::GET, 0x77).unwrap());
    let headers = "6400ffff 00000001 00000000 80010000 00000001 01030201 00000000 0000000000000077 00350000 00000000
                   000000000000000000000000 0000000000000000 00080000 000000000000340c";
    let record = format!(
        "0000000000000000 {} {} 00000000 00000000 0001ffff",
        "02".repeat(16),
        "01".repeat(16)
    );
    assert_eq!(hex(&bytes[8..136]), hex(&unhex(&format!("{headers} {record}"))));
    assert_error(
        Query::new().with(PathRecord::sl, 16),
        "path_record.sl: 16 (0x10) does not fit in 4 bits",
    );
}

#[test]
fn component_masks_match_the_list() {
    fn check<R: Record>() {
        let rows = tsv(testdata("mad-fields.tsv"))
            .into_iter()
            .filter(|row| row["layout"] == R::LAYOUT.name() && row["mask"] != "-");
        let listed = rows.map(|row| {
            let ends: Vec<u64> = row["mask"].split([',', '-']).map(number).collect();
            (number(&row["bit"]) as u32, (ends[0]..=ends[ends.len() - 1]).map(|bit| 1 << bit).sum())
        });
        assert_eq!(BTreeSet::from_iter(R::MASKS.iter().copied()), listed.collect());
    }
    [
        check::<PathRecord>,
        check::<McMemberRecord>,
        check::<ServiceRecord>,
        check::<GuidInfoRecord>,
        check::<NodeRecord>,
        check::<PortInfoRecord>,
        check::<LinkRecord>,
    ]
    .iter()
    .for_each(|check| check());

    let mad = Query::new().with_guid(7, 9).unwrap().to_mad(Method::SET, 0).unwrap();
    assert_eq!((mad.header::<SaHeader>().unwrap().component_mask, mad.data()[71]), (1 << 11, 9));
    for (index, len, bit, last_byte) in
        [(15, 1, 22, 127), (0, 2, 23, 129), (3, 4, 34, 159), (1, 8, 36, 175)]
    {
        let mad = Query::new()
            .with_service_data(index, &[9; 8][..len])
            .unwrap()
            .to_mad(Method::GET, 0)
            .unwrap();
        assert_eq!(
            (mad.header::<SaHeader>().unwrap().component_mask, &mad.data()[last_byte..][..2]),
            (1 << bit, &[9, 0][..])
        );
    }
    assert!(
        Query::new().with_guid(8, 0).is_err() && Query::new().with_service_data(0, &[]).is_err()
    );
}

#[test]
fn records_are_stepped_by_attribute_offset_within_the_rmpp_length() {
    let table = |offset, rmpp: RmppHeader| {
        let mut mad = Mad::new(Method::GET_TABLE_RESP, 1, &McMemberRecord::default()).unwrap();
        mad.data_mut().iter_mut().zip(0..).for_each(|(byte, at)| *byte = at);
        mad.set(SaHeader::attribute_offset, offset).and(mad.set_header(rmpp)).unwrap();
        mad
    };
    let starts = |offset, rmpp| {
        table(offset, rmpp)
            .records()
            .unwrap()
            .map(|record: McMemberRecord| record.mgid.0[0])
            .collect::<Vec<_>>()
    };
    let data = |data1, data2| RmppHeader {
        rmpp_type: RmppType::DATA,
        flags: RmppFlags(7),
        data1,
        data2,
        ..Default::default()
    };
    assert_eq!(starts(7, data(1, 20 + 112)), [0, 56]);
    assert_eq!(starts(7, data(1, 5000)), [0, 56, 112]);
    assert_eq!(starts(7, RmppHeader::default()), [0, 56, 112]);
    assert_eq!([19, 26, u16::MAX].map(|offset| starts(offset, data(1, 220))), [[0]; 3]);
    for offset in [0, 1, 6] {
        let several = table(offset, data(1, 220));
        let error = several.records::<McMemberRecord>().err().unwrap();
        assert_eq!(
            error.to_string(),
            format!("sa.attribute_offset: is {offset:#x}, but must be 0x7")
        );
        assert_eq!(several.attribute::<McMemberRecord>().unwrap().mgid.0[..2], [0, 1]);
        assert_eq!(starts(offset, data(1, 20 + 56)), [0]);
    }
    assert!(starts(7, data(1, 20)).is_empty() && starts(7, data(2, 0)).is_empty());
    assert!(starts(7, RmppHeader { rmpp_type: RmppType::ACK, ..data(1, 220) }).is_empty());

    let bytes = frame(&table(7, data(1, 132)));
    let packet = Packet::parse(Link::InfiniBand, &bytes).unwrap();
    assert_eq!(
        ["mc_member_record[1].mlid", "mc_member_record[2].mlid"].map(|name| field(&packet, name)),
        [Some(Value::Int(0x5c5d)), None]
    );
}

#[test]
fn what_is_not_the_attribute_is_an_error() {
    assert_error(Mad::unpack(&[0; 255]), "mad: needs 256 bytes, but there are only 255");
    let from_packet = |opcode, qp, len| {
        Mad::from_packet(&Packet::parse(
            Link::Ethernet,
            &pack(&sample(Framing::RoceV1, opcode).set(Bth::dest_qp, qp)?, &vec![0; len]),
        )?)
    };
    assert_error(
        from_packet(Opcode::UD_SEND_ONLY, 1, 24),
        "mad: needs 256 bytes, but there are only 24",
    );
    assert_error(from_packet(Opcode::UD_SEND_ONLY, 2, 256), "bth.dest_qp: 2 is not allowed here");
    assert_error(from_packet(Opcode::RC_SEND_ONLY, 1, 256), "bth.opcode: 0x04 is not a UD opcode");

    // 0x11 is NodeInfo in one class and MRA in another.
    let mad = Mad::new(Method::SEND, 1, &CmMra::default()).unwrap();
    assert_error(mad.attribute::<NodeInfo>(), "mad.mgmt_class: is 0x7, but must be 0x1");
    assert_error(mad.attribute::<CmRep>(), "mad.attribute_id: is 0x11, but must be 0x13");
    assert!(mad.header::<SaHeader>().is_err());
}

#[test]
fn an_unknown_class_gives_its_common_header_and_data() {
    for (class, start, len) in [
        (0x77, 24, 232),
        (0x09, 24, 232),
        (0x30, 40, 216),
        (0x04, 64, 192),
        (0x03, 56, 200),
        (0x81, 64, 64),
    ] {
        let mut bytes: Vec<u8> = (0..=255).collect();
        bytes[1] = class;
        let mad = Mad::unpack(&bytes).unwrap();
        assert_eq!(
            (mad.header::<MadHeader>().unwrap().attribute_id, mad.data()),
            (0x1011, &bytes[start..start + len])
        );
    }
}

#[test]
fn subnet_management_goes_to_qp_0_on_vl_15_and_never_over_roce() {
    let mad =
        Mad::new(Method::GET_RESP, 1, &NodeDescription::new("hca\x1b[2J\u{9b}\u{202e}").unwrap())
            .unwrap();
    let bytes = frame(&mad);
    let packet = Packet::parse(Link::InfiniBand, &bytes).unwrap();
    assert_eq!(
        ["lrh.vl", "bth.dest_qp", "deth.q_key"].map(|name| field(&packet, name).unwrap()),
        [15, 0, 0].map(Value::Int)
    );
    let shown = inspect::fields(&packet).last().unwrap().to_string();
    assert_eq!(shown, r#"node_description.text = "hca\u{1b}[2J\u{9b}\u{202e}""#);
    assert!(
        mad.ud_header(&envelope(Framing::RoceV1)).is_err()
            && NodeDescription::new(&"x".repeat(65)).is_err()
    );
}

#[test]
fn rdma_cm_addresses_and_status_codes() {
    let header = RdmaCm::new("192.0.2.1:53139".parse().unwrap(), [192, 0, 2, 2].into()).unwrap();
    let mut request = CmReq { service_id: PortSpace::TCP.service_id(7174), ..Default::default() };
    header.pack(&mut request.private_data).unwrap();
    assert_eq!(hex(&request.private_data[..20]), "0040cf93000000000000000000000000c0000201");
    assert_eq!((request.service_id, request.rdma_cm()), (0x0106_1c06, Some(header)));
    assert_eq!(
        (header.source().to_string(), header.destination().to_string()),
        ("192.0.2.1:53139".into(), "192.0.2.2".into())
    );
    assert_eq!(CmReq { service_id: 1 << 60, ..request }.rdma_cm(), None);
    assert!(RdmaCm::new("[::1]:1".parse().unwrap(), [192, 0, 2, 2].into()).is_err());

    assert_eq!(Status::new(StatusCode::BAD_VALUE, SaStatus::NO_RECORDS.0), Ok(Status(0x031c)));
    assert_eq!(
        (Status(0x030d).code(), Status(0x030d).class_code(), Status(0x030d).contains(Status::BUSY)),
        (StatusCode(3), 3, true)
    );
}
