//! Asks the subnet administrator for a path, plays its part too, and reads the answer.

use ibpack::header::{Gid, Lrh, Mtu};
use ibpack::mad::{Attribute, Mad, MadHeader, Method, PathRecord, Query, Rate, Record, SaHeader};
use ibpack::packet::{Envelope, Link, Packet};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn administrator(request: &[u8], buf: &mut [u8]) -> Result<usize> {
    let packet = Packet::parse(Link::InfiniBand, request)?;
    let mad = Mad::from_packet(&packet)?;
    let mask = mad.header::<SaHeader>()?.component_mask;
    if !packet.verify().is_good() || mask & PathRecord::component_mask(PathRecord::dgid) == 0 {
        return Err("a bad query".into());
    }
    let path = PathRecord {
        slid: 4,
        dlid: 9,
        mtu: Mtu::MTU_4096,
        rate: Rate::GBPS_100,
        ..mad.attribute()?
    };
    let transaction_id = mad.header::<MadHeader>()?.transaction_id;
    Ok(path.pack_packet(Method::GET_RESP, transaction_id, &packet.envelope()?.reply(), buf)?)
}

fn main() -> Result<()> {
    let (here, there): (Gid, Gid) = ("fe80::2:c903:0:1".parse()?, "fe80::2:c903:0:2".parse()?);
    let query = Query::new()
        .with(PathRecord::sgid, here)?
        .with(PathRecord::dgid, there)?
        .with(PathRecord::num_paths, 1)?;
    let to_administrator =
        Envelope::IbLocal { lrh: Lrh { slid: 4, dlid: 1, ..Default::default() } };

    let (mut request, mut response) = ([0; 300], [0; 300]);
    let len = query.to_mad(Method::GET, 0x77)?.pack_packet(&to_administrator, &mut request)?;
    let len = administrator(&request[..len], &mut response)?;

    let path = PathRecord::from_packet(&Packet::parse(Link::InfiniBand, &response[..len])?)?;
    println!(
        "{} is LID {}, with an MTU of {} at {}",
        path.dgid,
        path.dlid,
        path.mtu.bytes()?,
        path.rate
    );
    Ok(())
}
