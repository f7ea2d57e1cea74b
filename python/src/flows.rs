//! Follows the flows in a sequence of packets.

use ibpack::flow::Flows;
use ibpack::frontend::{flow, link_of};
use pyo3::prelude::*;

use crate::convert::{self, Any, Maybe};
use crate::dialect::Dialect;
use crate::error::error;
use crate::frames;
use crate::packet::Packet;

/// Each flow as the line of JSON that the command prints.
#[pyfunction]
pub fn follow(packets: &Any, link: Option<&str>, dialect: Maybe) -> PyResult<Vec<String>> {
    let (py, mut flows) = (packets.py(), Flows::default());
    let (link, dialect) = (link.map(convert::link).transpose()?, Dialect::of(dialect)?);
    for (index, item) in (0..).zip(frames::each("packets", packets)?) {
        py.check_signals()?;
        let mut add = |packet: &Packet| {
            flows
                .add(packet.number.unwrap_or(index + 1), packet.time, &packet.packet(py)?)
                .map_err(error)
        };
        let item = item?;
        if let Ok(packet) = item.cast::<Packet>() {
            add(packet.get())?;
            continue;
        }
        let name = format!("packets[{index}]");
        let bytes = convert::bytes(&name, &item)?;
        let link = link.unwrap_or_else(|| link_of(bytes.as_bytes()));
        let packet = Packet::checked(bytes, link, dialect.as_ref().map(|it| it.clone_ref(py)));
        add(&packet.map_err(|cause| error(format_args!("{name}: {}", cause.value(py))))?)?;
    }
    Ok(flows.finish().iter().map(|it| flow::json(it).to_string()).collect())
}
