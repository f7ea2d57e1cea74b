//! Bare MADs, as the fabric tools print them. Each is given a packet, so that it is read as any other is.

use std::collections::VecDeque;
use std::io::Read;

use anyhow::{Result, ensure};

use crate::capture::{Frame, Reader};
use crate::header::Framing;
use crate::layout;
use crate::mad::Mad;
use crate::packet::{Dialect, Envelope, Link};

/// The parts of that packet, none of which was in the input.
pub const MAD_WRAPPER: [&str; 5] = ["lrh", "bth", "deth", "icrc", "vcrc"];

layout! {
    pub struct BareMad: 256 bytes, Network {
        bytes: [u8; Mad::SIZE] = 0, 2048;
    }
}

#[derive(Default)]
pub(super) struct Mads {
    /// The rest of a run that holds several.
    unread: VecDeque<Mad>,
    packet: Vec<u8>,
    count: u64,
}

impl Mads {
    pub(super) fn next_frame(
        &mut self,
        reader: &mut Reader<impl Read>,
    ) -> Result<Option<Frame<'_>>> {
        ensure!(!reader.is_capture(), "this is a capture, and bare MADs are read from text");
        if self.unread.is_empty()
            && let Some(Frame { bytes, .. }) = reader.next_frame()?
        {
            let (mads, rest) = bytes.as_chunks::<{ Mad::SIZE }>();
            ensure!(
                rest.is_empty(),
                "a MAD has {} bytes, and this run has {}",
                Mad::SIZE,
                bytes.len()
            );
            self.unread = mads.iter().map(|mad| Mad::unpack(mad)).collect::<Result<_, _>>()?;
        }
        let Some(mad) = self.unread.pop_front() else { return Ok(None) };
        self.packet.resize(2 * Mad::SIZE, 0);
        let len = mad.pack_packet(&Envelope::new(Framing::IbLocal), &mut self.packet)?;
        self.count += 1;
        Ok(Some(Frame {
            number: self.count,
            time: None,
            link: Ok(Link::InfiniBand),
            bytes: &self.packet[..len],
            line: None,
            interface: 0,
            dialect: Dialect::STANDARD.into(),
        }))
    }
}
