//! What an ICRC in another language has to know, taken from the tables and from our own ICRC.

use crate::checksum::icrc_covers;
use crate::header::{Framing, Ipv4, Lrh, Slot};
use crate::table::{Field, Value};

/// How the ICRC treats the start of a packet.
pub(super) struct Rule {
    pub(super) framing: Framing,
    /// The bytes of ones that stand in for an LRH which the packet lacks.
    pub(super) ones: usize,
    /// The bits that count as ones, from the first byte through the BTH. IPv4's options are not in it.
    pub(super) mask: Vec<u8>,
}

/// One for each framing. Its place in the list is its number in the export.
pub(super) fn rules() -> Vec<Rule> {
    let rule = |&framing: &Framing| {
        let slots: &[Slot] = match framing {
            Framing::IbLocal => &[Slot::Lrh, Slot::Bth],
            Framing::IbGlobal => &[Slot::Lrh, Slot::Grh, Slot::Bth],
            Framing::RoceV1 => &[Slot::Grh, Slot::Bth],
            Framing::RoceV2Ipv4 => &[Slot::Ipv4, Slot::Udp, Slot::Bth],
            Framing::RoceV2Ipv6 => &[Slot::Ipv6, Slot::Udp, Slot::Bth],
        };
        let has_grh = slots.contains(&Slot::Grh);
        let masks =
            slots.iter().map(|&slot| ones_in(slot, |field| !icrc_covers(has_grh, slot, field)));
        let ones = if framing.is_native() { 0 } else { Lrh::SIZE };
        Rule { framing, ones, mask: masks.flatten().collect() }
    };
    Framing::ALL.iter().map(rule).collect()
}

/// A header in which just the bits of the chosen fields are set.
fn ones_in(slot: Slot, is_chosen: impl Fn(&Field<'_>) -> bool) -> Vec<u8> {
    let layout = slot.layout();
    let mut bytes = vec![0; layout.size()];
    for (row, field) in layout.fields().iter().enumerate().filter(|(_, field)| is_chosen(field)) {
        layout.set(row, &mut bytes, Value::Int(field.max())).expect("only integers are masked");
    }
    bytes
}

/// Where IPv4 says how many words its header has, options included.
pub(super) struct HeaderLength {
    pub(super) byte: usize,
    pub(super) mask: u64,
}

pub(super) const IHL: HeaderLength = {
    let field = Ipv4::ihl.field();
    assert!(field.offset() % 8 + field.width() == 8, "the exports do not shift it");
    HeaderLength { byte: field.offset() as usize / 8, mask: field.max() }
};
