//! The ICRC in C.

use super::names;
use crate::checksum::{ICRC_POLYNOMIAL, ICRC_SIZE};
use crate::header::{Framing, Ipv4};
use crate::schema::export::icrc::{IHL, Rule, rules};
use crate::schema::export::template::{fill, grid};

pub(super) fn function() -> String {
    let rules = rules();
    let framings =
        Vec::from_iter(rules.iter().map(|rule| format!("    {}", names::framing(rule.framing))));
    let table = (0..256).map(|byte| format!("{:#010x}", after_a_byte(byte)));
    let longest = rules.iter().map(|rule| rule.mask.len()).max().unwrap_or(0);
    fill(
        include_str!("icrc.h"),
        &[
            ("ICRC_SIZE", &ICRC_SIZE),
            ("FRAMINGS", &framings.join(",\n")),
            ("TABLE", &grid(table, 8, "        ")),
            ("LONGEST", &longest),
            ("RULES", &Vec::from_iter(rules.iter().map(row)).join("\n")),
            ("IPV4", &names::framing(Framing::RoceV2Ipv4)),
            ("IPV4_SIZE", &Ipv4::SIZE),
            ("IHL_BYTE", &IHL.byte),
            ("IHL_MASK", &IHL.mask),
        ],
    )
}

fn row(Rule { framing, ones, mask }: &Rule) -> String {
    let bytes = grid(mask.iter().map(|byte| format!("{byte:#04x}")), 16, "            ");
    format!("        {{{ones}, {}, {{ /* {framing} */\n{bytes}\n        }}}},", mask.len())
}

/// What eight bits of zeros make of a register.
fn after_a_byte(register: u32) -> u32 {
    (0..8).fold(register, |crc, _| (crc >> 1) ^ ((crc & 1) * ICRC_POLYNOMIAL))
}
