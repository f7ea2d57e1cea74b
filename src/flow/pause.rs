//! Counts the pause frames of Ethernet's flow control, which stop a link where others would drop packets.

use std::collections::BTreeMap;

use serde::Serialize;

use super::record;
use crate::header::{Eth, EtherType, Mac, Pause, Pfc, Vlan};
use crate::packet::Link;
use crate::tunnel::nested_frames;

/// The most pairs of a sender and a priority that are told apart. Later senders are counted as one.
const MOST_ROWS: usize = 4096;

/// The pause frames of one sender for one priority.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Pauses {
    /// Who asks for the pause, unless the capture does not say or the senders are thousands.
    #[serde(serialize_with = "record::optional_text")]
    pub sender: Option<Mac>,
    /// The priority of a PFC frame. A plain pause frame stops them all, and has none.
    pub priority: Option<u8>,
    /// The frames that ask for a pause.
    pub pauses: u64,
    /// The frames that end one, with a time of zero.
    pub resumes: u64,
    /// The sum of the times asked for. A quantum is the time of 512 bits on the link.
    pub quanta: u64,
    /// The first of the frames.
    pub first_frame: u64,
    /// The last.
    pub last_frame: u64,
}

#[derive(Debug, Default)]
pub(super) struct PauseCounts(BTreeMap<(Option<[u8; 6]>, Option<u8>), Pauses>);

impl PauseCounts {
    /// Counts a frame that holds no RDMA packet, if it is a pause frame or a mirror's copy of one.
    pub(super) fn add(
        &mut self,
        frame: u64,
        roce_port: u16,
        link: Link,
        bytes: &[u8],
    ) -> Option<()> {
        let (link, start) = nested_frames(roce_port, link, bytes).last()?;
        let mut rest = bytes.get(start..)?;
        let mut sender = None;
        let mut ethertype = match link {
            Link::Ethernet => {
                let eth = Eth::unpack(rest).ok()?;
                sender = Some(eth.smac);
                rest = &rest[Eth::SIZE..];
                eth.ethertype
            }
            Link::After(ethertype) => ethertype,
            _ => return None,
        };
        while ethertype.is_tag() {
            ethertype = Vlan::unpack(rest).ok()?.ethertype;
            rest = &rest[Vlan::SIZE..];
        }
        if ethertype != EtherType::MAC_CONTROL {
            return None;
        }
        match Pause::unpack(rest).ok()? {
            Pause { opcode: Pause::OPCODE, quanta, .. } => self.count(frame, sender, None, quanta),
            Pause { opcode: Pfc::OPCODE, .. } => {
                for (priority, quanta) in Pfc::unpack(rest).ok()?.priorities() {
                    self.count(frame, sender, Some(priority), quanta);
                }
            }
            _ => return None,
        }
        Some(())
    }

    fn count(&mut self, frame: u64, sender: Option<Mac>, priority: Option<u8>, quanta: u16) {
        let key = |sender: Option<Mac>| (sender.map(|mac| mac.0), priority);
        let has_room = self.0.len() < MOST_ROWS || self.0.contains_key(&key(sender));
        let sender = if has_room { sender } else { None };
        let row = self.0.entry(key(sender)).or_insert(Pauses {
            sender,
            priority,
            pauses: 0,
            resumes: 0,
            quanta: 0,
            first_frame: frame,
            last_frame: frame,
        });
        row.pauses += u64::from(quanta > 0);
        row.resumes += u64::from(quanta == 0);
        row.quanta += u64::from(quanta);
        row.last_frame = frame;
    }

    pub(super) fn finish(self) -> Vec<Pauses> {
        self.0.into_values().collect()
    }
}
