//! The ICRC in SystemVerilog.

use crate::checksum::{ICRC_POLYNOMIAL, ICRC_SIZE};
use crate::header::{Framing, Ipv4};
use crate::schema::export::icrc::{IHL, Rule, rules};
use crate::schema::export::identifier::word;
use crate::schema::export::template::fill;

pub(super) const STATE_TYPE: &str = "icrc_state_t";

/// The names of its parameters.
pub(super) fn constants() -> impl Iterator<Item = String> {
    Framing::ALL.iter().map(|it| framing_name(*it)).chain(["ICRC_SIZE".into()])
}

fn framing_name(framing: Framing) -> String {
    format!("FRAMING_{}", word(framing.name()).to_ascii_uppercase())
}

pub(super) fn functions() -> String {
    let mut framings = Vec::new();
    let mut masks = Vec::new();
    let mut starts = Vec::new();
    let mut sizes = Vec::new();
    for (number, Rule { framing, ones, mask }) in rules().into_iter().enumerate() {
        let name = framing_name(framing);
        framings.push(format!("  localparam logic [2:0] {name} = 3'd{number};"));
        for (index, bits) in mask.iter().enumerate().filter(|(_, bits)| **bits != 0) {
            masks.push(format!("      {{{name}, 8'd{index}}}: icrc_mask = 8'h{bits:02x};"));
        }
        let register = !crc32fast::hash(&vec![u8::MAX; ones]);
        starts.push(format!("      {name}: icrc_start = {{framing, 16'd0, 32'h{register:08x}}};"));
        sizes.push(format!("      {name}: headers = 8'd{};", mask.len()));
    }
    fill(
        include_str!("icrc.sv"),
        &[
            ("FRAMINGS", &framings.join("\n")),
            ("ICRC_SIZE", &ICRC_SIZE),
            ("POLYNOMIAL", &format!("{ICRC_POLYNOMIAL:08x}")),
            ("MASKS", &masks.join("\n")),
            ("STARTS", &starts.join("\n")),
            ("SIZES", &sizes.join("\n")),
            ("IPV4", &framing_name(Framing::RoceV2Ipv4)),
            ("IPV4_SIZE", &Ipv4::SIZE),
            ("IHL_BYTE", &IHL.byte),
            ("IHL_MASK", &IHL.mask),
        ],
    )
}
