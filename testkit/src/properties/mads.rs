//! Management datagrams.

use ibpack::header::Framing;
use ibpack::inspect;
use ibpack::mad::*;
use ibpack::packet::{Envelope, Link, Packet};

/// Any 256 bytes are a datagram that survives a packet, and whose attributes pack back.
pub fn any_mad(bytes: &[u8]) {
    if bytes.len() < Mad::SIZE {
        assert_eq!(Mad::unpack(bytes).unwrap_err().found(), bytes.len() as u64);
    }
    let filled: Vec<u8> = bytes.iter().copied().chain([0; Mad::SIZE]).collect();
    let mad = Mad::unpack(&filled).unwrap();
    assert!(attributes_that_pack_back(&mad) <= 3);

    let mut buf = [0; 300];
    let len = mad.pack_packet(&Envelope::new(Framing::IbLocal), &mut buf).unwrap();
    let packet = Packet::parse(Link::InfiniBand, &buf[..len]).unwrap();
    assert_eq!(Mad::from_packet(&packet), Ok(mad));
    assert!(inspect::fields(&packet).all(|field| !field.to_string().contains(char::is_control)));
    super::packets::raw_bytes(&buf[..len]);
}

/// Checks every header and attribute that the datagram has, and counts the attributes.
pub fn attributes_that_pack_back(mad: &Mad) -> usize {
    let mut copy = *mad;
    macro_rules! headers {
        ($($Header:ty),*) => {$(
            let _ = mad.header::<$Header>().map(|header| copy.set_header(header).unwrap());
        )*};
    }
    headers!(MadHeader, RmppHeader, SaHeader, Smp, SmpDr);
    assert_eq!(&copy, mad);

    macro_rules! attributes {
        ($($Attribute:ty),*) => { 0 $(+ packs_back::<$Attribute>(mad))* };
    }
    attributes!(
        NodeDescription,
        NodeInfo,
        PortInfo,
        ClassPortInfo,
        PortCounters,
        PortCountersExtended,
        PathRecord,
        McMemberRecord,
        ServiceRecord,
        GuidInfoRecord,
        CmReq,
        CmMra,
        CmRej,
        CmRep,
        CmRtu,
        CmDreq,
        CmDrep,
        CmSidrReq,
        CmSidrRep,
        CmLap,
        CmApr
    )
}

fn packs_back<A: Attribute>(mad: &Mad) -> usize {
    let stride = mad.header::<SaHeader>().map_or(0, |sa| usize::from(sa.attribute_offset) * 8);
    let records = mad.records::<A>().into_iter().flatten().enumerate();
    let checked = records.inspect(|(index, record)| {
        let mut packed = vec![0; A::SIZE];
        record.pack(&mut packed).unwrap();
        assert_eq!(packed, mad.data()[index * stride..][..A::SIZE]);
    });
    checked.count()
}
