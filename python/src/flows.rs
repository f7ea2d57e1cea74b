//! Follows the flows in a sequence of packets.

use ibpack::flow::{Flows, Summary};
use ibpack::packet::Link;
use ibpack::survey::link_of;
use ibpack::tunnel;
use pyo3::prelude::*;

use crate::convert::{self, Any, Maybe};
use crate::dialect::Dialect;
use crate::error::error;
use crate::frames;

/// Each flow as a dict with the keys of the command's JSON.
#[pyfunction]
pub fn follow<'py>(
    packets: &Any<'py>,
    link: Option<&str>,
    dialect: Maybe,
    pairs: Vec<(u32, u32)>,
    ignore_icrc: bool,
) -> PyResult<Vec<Any<'py>>> {
    let link = link.map(convert::link).transpose()?;
    let dialect = Dialect::of(dialect)?;
    let mut flows =
        pairs.iter().fold(Flows::default(), |flows, (one, other)| flows.pair(*one, *other));
    if ignore_icrc {
        flows = flows.ignore_icrc();
    }
    let mut first_other = None;
    for (index, frame) in (0..).zip(frames::each("packets", packets)?) {
        let frame = frame?;
        let bytes = frame.bytes.as_bytes();
        let rules = match frame.packet() {
            Some(packet) if dialect.is_none() => Dialect::rules(&packet.dialect),
            _ => Dialect::rules(&dialect),
        };
        let link = frame.link().or(link).or_else(|| link_of(rules, bytes));
        // Other traffic is passed over, as it is in a file.
        if let Ok(inner) = tunnel::find(rules, link.unwrap_or(Link::Ethernet), bytes) {
            let number = frame.packet().and_then(|it| it.number).unwrap_or(index + 1);
            flows.add_inner(number, frame.time(), &inner).map_err(error)?;
        } else {
            first_other.get_or_insert(index);
        }
    }
    let Summary { flows, strays, .. } = flows.summary();
    if flows.is_empty() && strays > 0 {
        return Err(error(
            "packets: each has a wrong ICRC or length; ignore_icrc=True follows them all the same",
        ));
    }
    if let Some(index) = first_other
        && flows.is_empty()
    {
        return Err(error(format_args!(
            "packets[{index}]: the frame is no RDMA packet, and nor is any other"
        )));
    }
    flows.iter().map(|flow| Ok(pythonize::pythonize(packets.py(), &flow.record())?)).collect()
}
