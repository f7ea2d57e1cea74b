//! The values of the fields that were not assigned.

use std::net::{Ipv4Addr, Ipv6Addr};

use anyhow::{Context, Result};

use crate::header::*;
use crate::packet::{Builder, Dialect, Envelope, Vlans};

// The sender is station 1 and the receiver station 2, in ranges kept for documentation.
const MACS: [Mac; 2] = [Mac([2, 0, 0, 0, 0, 1]), Mac([2, 0, 0, 0, 0, 2])];
const IPV4: [Ipv4Addr; 2] = [Ipv4Addr::new(192, 0, 2, 1), Ipv4Addr::new(192, 0, 2, 2)];
const IPV6: [Ipv6Addr; 2] = [
    Ipv6Addr::new(0x2001, 0xdb8, 0, 0, 0, 0, 0, 1),
    Ipv6Addr::new(0x2001, 0xdb8, 0, 0, 0, 0, 0, 2),
];
const LIDS: [u16; 2] = [1, 2];
/// Not 0 or 1, which would make every payload a management datagram.
const QPS: [u32; 2] = [0x12, 0x11];
const Q_KEY: u32 = 0x1111_1111;

/// `tags` says whether `vlan` and `vlan2` were assigned to.
pub(super) fn builder(
    dialect: &'static Dialect,
    framing: Framing,
    opcode: Opcode,
    tags: [bool; 2],
    payload_len: usize,
) -> Result<Builder> {
    let (vlans, innermost) = match tags {
        [_, true] => (Vlans::Two(Vlan::default(), Vlan::default()), "vlan2"),
        [true, _] => (Vlans::One(Vlan::default()), "vlan"),
        _ => (Vlans::None, ""),
    };
    let envelope = envelope(framing)?
        .with_vlans(vlans)
        .ok()
        .with_context(|| format!("a packet of {framing} has no {innermost} header"))?;
    let becn = opcode.transport() == Transport::CNP && !opcode.is_reserved();
    let bth = Bth { becn, ..Bth::new(opcode, QPS[1], 0) };
    let dma_length = payload_len.try_into().context("the payload is too long for any message")?;

    let mut builder = dialect.builder(&envelope, bth)?.with_defaults();
    macro_rules! add {
        ($($Header:ident { $($field:ident: $value:expr),* }),*) => {$(
            if dialect.tables(opcode).any(|table| table == $Header::LAYOUT) {
                builder = builder.with($Header { $($field: $value,)* ..Default::default() })?;
            }
        )*};
    }
    add! {
        Deth { q_key: Q_KEY, src_qp: QPS[0] }, Reth { dma_length: dma_length }, Aeth { syndrome: Syndrome::ACK },
        Dc { src_qp: QPS[0] }, Feth { placement: Placement::GLOBAL_VISIBILITY }
    }
    Ok(builder)
}

pub fn envelope(framing: Framing) -> Result<Envelope> {
    let mut envelope = Envelope::new(framing);
    if let Ok(lrh) = envelope.header_mut::<Lrh>() {
        [lrh.slid, lrh.dlid] = LIDS;
    }
    if let Ok(eth) = envelope.header_mut::<Eth>() {
        [eth.smac, eth.dmac] = MACS;
    }
    if let Ok(grh) = envelope.header_mut::<Grh>() {
        (grh.sgid, grh.dgid) =
            (iboe::link_local_gid(MACS[0], None)?, iboe::link_local_gid(MACS[1], None)?);
    }
    if let Ok(ip) = envelope.header_mut::<Ipv4>() {
        [ip.src, ip.dst] = IPV4;
    }
    if let Ok(ip) = envelope.header_mut::<Ipv6>() {
        [ip.src, ip.dst] = IPV6;
    }
    Ok(envelope)
}
