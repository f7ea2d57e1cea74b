//! Management datagrams.

use ibpack::header::Framing;
use ibpack::inspect;
use ibpack::mad::*;
use ibpack::packet::{Envelope, Link, Packet};

macro_rules! attributes {
    ($($Attribute:ident)*) => {
        /// The name, the usual class and the id of every attribute.
        pub const ATTRIBUTES: &[(&str, Class, u16)] =
            &[$(($Attribute::LAYOUT.name(), $Attribute::CLASS, $Attribute::ID)),*];

        /// Checks every attribute that the datagram has, and gives the name of each.
        pub fn attributes_that_pack_back(mad: &Mad) -> Vec<&'static str> {
            headers_pack_back(mad);
            [$(packs_back::<$Attribute>(mad)),*].concat()
        }
    };
}
attributes! {
    NodeDescription NodeInfo PortInfo Notice SmInfo SwitchInfo GuidInfo PKeyTable
    SlToVlMappingTable VlArbitrationTable LinearForwardingTable MulticastForwardingTable
    ClassPortInfo PortCounters PortCountersExtended PathRecord McMemberRecord ServiceRecord
    GuidInfoRecord InformInfo NodeRecord PortInfoRecord LinkRecord CongestionInfo
    CongestionKeyInfo SwitchCongestionSetting SwitchPortCongestionSetting CaCongestionSetting
    CongestionControlTable CongestionTimeStamp CmReq CmMra CmRej CmRep CmRtu CmDreq CmDrep
    CmSidrReq CmSidrRep CmLap CmApr
}

pub fn any_mad(bytes: &[u8]) {
    // Each input goes to one property, so that a fuzzer's runs stay quick.
    match bytes.split_last() {
        Some((last, bytes)) if last % 4 == 0 => any_segments(bytes),
        _ => drop(tables_reached(bytes)),
    }
}

/// Any 256 bytes are a datagram that survives a packet, and whose attributes pack back. Random bytes
/// hardly ever name an attribute, so the first four also choose one.
pub fn tables_reached(bytes: &[u8]) -> Vec<&'static str> {
    if bytes.len() < Mad::SIZE {
        assert_eq!(Mad::unpack(bytes).unwrap_err().found(), bytes.len() as u64);
    }
    let filled: Vec<u8> = bytes.iter().copied().chain([0; Mad::SIZE]).collect();
    let raw = Mad::unpack(&filled).unwrap();
    let (mut named, (_, class, id)) = (raw, ATTRIBUTES[usize::from(filled[0]) % ATTRIBUTES.len()]);
    named.set(MadHeader::mgmt_class, class).unwrap();
    named.set(MadHeader::attribute_id, id).unwrap();
    let (mut trap, choice) = (named, usize::from(filled[2]));
    let classes = [Class::SUBNET, Class::SUBNET_DIRECTED, Class::SUBNET_ADMINISTRATION];
    trap.set(MadHeader::mgmt_class, classes[choice % 3]).unwrap();
    trap.set(MadHeader::attribute_id, Notice::ID).unwrap();
    Notice::trap_number
        .set(trap.data_mut(), [64, 128, 129, 144, 145, 256, 257, 259][choice % 8])
        .unwrap();
    let mut request = named;
    if let Ok(cm) = request.attribute::<CmReq>() {
        let addresses = [&[0, 0x40][..], &cm.private_data[2..]].concat();
        let service_id = 0x0106_0000 | cm.service_id & 0xffff;
        let cm = CmReq { service_id, private_data: addresses.try_into().unwrap(), ..cm };
        cm.pack(request.data_mut()).unwrap();
    }
    let mut table = named;
    table.set(MadHeader::method, Method::GET_TABLE_RESP).unwrap();
    if let Ok(rmpp) = table.header::<RmppHeader>() {
        let (flags, data2) = (RmppFlags::ACTIVE, rmpp.data2 >> 24);
        let rmpp = RmppHeader { rmpp_type: RmppType::DATA, flags, data1: 1, data2, ..rmpp };
        table.set_header(rmpp).unwrap();
    }
    survives(&[raw, named, trap, request, table][usize::from(filled[3]) % 5])
}

fn survives(mad: &Mad) -> Vec<&'static str> {
    let checked = attributes_that_pack_back(mad);
    let frame = frame(mad);
    let packet = Packet::parse(Link::InfiniBand, &frame).unwrap();
    assert_eq!(Mad::from_packet(&packet).as_ref(), Ok(mad));
    if let Ok(description) = mad.attribute::<NodeDescription>() {
        assert!(!description.display().to_string().contains(char::is_control));
    }
    if let Some(cm) = mad.attribute::<CmReq>().ok().and_then(|request| request.rdma_cm()) {
        assert_eq!(cm.source().is_ipv4(), cm.destination().is_ipv4());
    }
    // Each of these takes several times as long as all the rest.
    if mad.as_bytes()[8] >= 0xf0 {
        let mut shown = inspect::fields(&packet).map(|field| field.to_string());
        assert!(shown.all(|field| !field.contains(char::is_control)));
    }
    if mad.as_bytes()[8] == 0xff {
        super::packets::raw_bytes(&frame);
    }
    let sections = inspect::Sections::from(packet).iter();
    let tables = sections.filter_map(|section| inspect::layout(section.name()));
    let shown = Vec::from_iter(tables.map(|table| table.name()));
    let is_attribute = |name: &&&str| ATTRIBUTES.iter().any(|attribute| attribute.0 == **name);
    assert!(shown.iter().filter(is_attribute).eq(&checked));
    shown.into_iter().filter_map(|name| Some(inspect::layout(name)?.name())).collect()
}

fn frame(mad: &Mad) -> Vec<u8> {
    let mut buf = [0; 300];
    let len = mad.pack_packet(&Envelope::new(Framing::IbLocal), &mut buf).unwrap();
    buf[..len].to_vec()
}

fn headers_pack_back(mad: &Mad) {
    let mut copy = *mad;
    macro_rules! headers {
        ($($Header:ty),*) => {$(
            let _ = mad.header::<$Header>().map(|header| copy.set_header(header).unwrap());
        )*};
    }
    headers!(MadHeader, RmppHeader, SaHeader, Smp, SmpDr, CcHeader);
    assert_eq!(&copy, mad);
}

fn packs_back<A: Attribute>(mad: &Mad) -> Vec<&'static str> {
    let stride = mad.header::<SaHeader>().map_or(0, |sa| usize::from(sa.attribute_offset) * 8);
    // Where the records cannot be told apart, the first is still the attribute.
    let records =
        mad.records::<A>().map_or_else(|_| Vec::from_iter(mad.attribute()), Vec::from_iter);
    let checked = records.into_iter().enumerate().map(|(index, record)| {
        let mut packed = vec![0; A::SIZE];
        record.pack(&mut packed).unwrap();
        assert_eq!(packed, mad.data()[index * stride..][..A::SIZE]);
        A::LAYOUT.name()
    });
    checked.collect()
}

/// However segments are numbered and flagged, a transfer that completes has each one's data once, in order.
fn any_segments(bytes: &[u8]) {
    let mut transfers = Transfers::default();
    // The number and the length of each segment that said that it was the last.
    let mut lasts = Vec::new();
    for &[kind, number, len, stride] in bytes.as_chunks().0.iter().take(32) {
        let mut mad =
            Mad::new(Method::GET_TABLE_RESP, (kind >> 7).into(), &LinkRecord::default()).unwrap();
        let (number, is_last) = (number % 4, kind & 1 == 1);
        let first =
            if (number == 1) != (kind & 0x1e == 0) { RmppFlags::FIRST } else { RmppFlags(0) };
        let rmpp = RmppHeader {
            rmpp_type: if kind & 0x78 == 0x78 { RmppType::ABORT } else { RmppType::DATA },
            flags: RmppFlags::ACTIVE | first | if is_last { RmppFlags::LAST } else { RmppFlags(0) },
            data1: number.into(),
            data2: if is_last {
                len.into()
            } else {
                u32::from(len / 192) * 220 * u32::from(stride).pow(3)
            },
            ..Default::default()
        };
        mad.set_header(rmpp).unwrap();
        mad.set(SaHeader::attribute_offset, (stride % 4).into()).unwrap();
        mad.data_mut().fill(number);
        lasts.extend(is_last.then_some((number, len)));
        let Ok(Some(transfer)) =
            transfers.add(&Packet::parse(Link::InfiniBand, &frame(&mad)).unwrap())
        else {
            continue;
        };
        let is_whole = |&(last, len): &(u8, u8)| {
            let full = (1..last).flat_map(|earlier| [earlier; 200]);
            let end = len.checked_sub(20).map(|len| vec![last; len.into()]);
            end.is_some_and(|end| transfer.data() == Vec::from_iter(full.chain(end)))
        };
        assert!(lasts.iter().any(is_whole));
        let count = transfer.records::<LinkRecord>().map_or(0, Iterator::count);
        assert!(count * LinkRecord::SIZE <= transfer.data().len());
    }
    assert!(transfers.finish().count() <= 2);
}
