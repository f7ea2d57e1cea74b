//! Follows the flows in a sequence of packets.

use ibpack::flow::Flows;
use ibpack::named::{flow, link_of};
use ibpack::packet::Link;
use ibpack::tunnel;
use pyo3::prelude::*;

use crate::convert::{self, Any, Maybe};
use crate::dialect::Dialect;
use crate::error::error;
use crate::frames;
use crate::packet::Packet;

/// Each flow as the line of JSON that the command prints.
#[pyfunction]
pub fn follow(packets: &Any, link: Option<&str>, dialect: Maybe) -> PyResult<Vec<String>> {
    let (py, mut flows, mut first_other) = (packets.py(), Flows::default(), None);
    let (link, dialect) = (link.map(convert::link).transpose()?, Dialect::of(dialect)?);
    for (index, item) in (0..).zip(frames::each("packets", packets)?) {
        py.check_signals()?;
        let item = item?;
        let packet = item.cast::<Packet>().ok().map(Bound::get);
        let rules = match packet {
            Some(packet) if dialect.is_none() => Dialect::rules(&packet.dialect),
            _ => Dialect::rules(&dialect),
        };
        let frame = convert::bytes(&format!("packets[{index}]"), &item)?;
        let link = packet.map(|it| it.link).or(link).or_else(|| link_of(rules, frame.as_bytes()));
        // Other traffic is passed over, as it is in a file.
        if let Ok(inner) = tunnel::find(rules, link.unwrap_or(Link::Ethernet), frame.as_bytes()) {
            let number = packet.and_then(|it| it.number).unwrap_or(index + 1);
            flows.add(number, frames::time_of(&item), &inner.packet()).map_err(error)?;
        } else {
            first_other.get_or_insert(index);
        }
    }
    let flows = flows.finish();
    if let Some(index) = first_other.filter(|_| flows.is_empty()) {
        return Err(error(format_args!(
            "packets[{index}]: the frame is no RDMA packet, and nor is any other"
        )));
    }
    Ok(flows.iter().map(|it| flow::json(it).to_string()).collect())
}
