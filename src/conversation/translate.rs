//! Writes the packets of a conversation again, with the headers of a dialect.

use std::collections::VecDeque;

use super::exchange::{DEPTH, Tap};
use super::settings::Sent;
use crate::header::{Bth, Opcode, Operation, Reth, Slot};
use crate::packet::{BuilderIn, DialectRef, Leeway, Link, Packet};
use crate::rc::Work;
use crate::rc::psn::{Psn, span};
use crate::{Error, ErrorKind, Result};

/// The WRITEs that are open, and as many before them, whose packets may still be on their way.
const KEPT_WRITES: usize = 2 * DEPTH as usize;

pub(super) struct Translator<'d, A, F> {
    pub(super) dialect: DialectRef<'d>,
    pub(super) link: Link,
    pub(super) mtu: u32,
    /// The latest WRITEs with their first PSNs, for a dialect that has a RETH on every packet.
    pub(super) writes: VecDeque<(Psn, Reth)>,
    pub(super) adjust: A,
    pub(super) each: F,
}

impl<'d, A, F, E> Tap<E> for Translator<'d, A, F>
where
    A: FnMut(BuilderIn<'d>) -> Result<BuilderIn<'d>>,
    F: FnMut(Sent) -> Result<(), E>,
    E: From<Error>,
{
    fn posted(&mut self, first: Psn, work: &Work) {
        if let Work::Write { va, r_key, data, .. } = work {
            self.writes.truncate(KEPT_WRITES);
            let dma_length = data.len() as u32;
            let reth = Reth { va: *va, r_key: *r_key, dma_length, ..Reth::default() };
            self.writes.push_front((first, reth));
        }
    }

    fn passed(&mut self, sent: Sent) -> Result<(), E> {
        let packet = Packet::parse(self.link, &sent.bytes)?;
        let builder = self.headers(&packet)?;
        let builder = (self.adjust)(builder)?.allow_absent();
        let bytes = builder.to_vec(packet.payload())?;
        (self.each)(Sent { bytes, ..sent })
    }
}

impl<'d, A, F> Translator<'d, A, F> {
    fn headers(&self, packet: &Packet<'_>) -> Result<BuilderIn<'d>> {
        let bth: Bth = packet.header()?;
        let mut builder = self.dialect.builder(&packet.envelope()?, bth)?.with_defaults();
        for (header, at) in packet.extensions() {
            let values = header.layout.values(&packet.as_bytes()[at..])?;
            for (row, (_, value)) in values.enumerate() {
                builder.set_row(header.slot, header.layout, Some(row), value).map_err(|error| {
                    Error::new(ErrorKind::MissingHeader, header.slot.name())
                        .values(bth.opcode.0.into(), 0)
                        .at(error.offset())
                })?;
            }
        }
        let has_reth = self.dialect.info(bth.opcode).offset(Slot::Reth).is_some();
        match self.later_reth(bth.opcode, bth.psn) {
            Some(reth) if has_reth => builder.with(reth),
            _ => Ok(builder),
        }
    }

    /// What [`BuilderIn::segments`] would put on a MIDDLE or a LAST of a WRITE.
    fn later_reth(&self, opcode: Opcode, psn: u32) -> Option<Reth> {
        if opcode.operation() != Some(Operation::RdmaWrite) || opcode.starts_message() {
            return None;
        }
        let (earlier, whole) = self.writes.iter().find_map(|(first, reth)| {
            let earlier = first.nearest(psn) - *first;
            (0..span(reth.dma_length, self.mtu)).contains(&earlier).then_some((earlier, reth))
        })?;
        let sent = earlier as u32 * self.mtu;
        let is_whole = self.dialect.info(opcode).may_have(Leeway::WholeDmaLength);
        let dma_length = if is_whole { whole.dma_length } else { whole.dma_length - sent };
        Some(Reth { va: whole.va.wrapping_add(sent.into()), dma_length, ..*whole })
    }
}
