//! The words that completions, WQEs and the count have in common.

use crate::log::Failure;
use crate::nic::mlx5::SendOpcode;

pub const INDENT: &str = "  ";

pub fn operation(opcode: SendOpcode) -> String {
    opcode.name().map_or_else(|| format!("unknown operation {:#04x}", opcode.0), Into::into)
}

/// Those of a failure's three codes that are known.
pub fn codes(failure: &Failure) -> String {
    let syndrome = failure.syndrome.map(|syndrome| {
        match syndrome.name() {
            // A syndrome without its status is another maker's, and mlx5's name would be wrong.
            Some(name) if failure.status == Some(syndrome.verbs_status()) => {
                format!("syndrome {:#04x} ({name})", syndrome.0)
            }
            _ => format!("syndrome {:#04x}", syndrome.0),
        }
    });
    let vendor = failure.vendor_syndrome.map(|code| format!("vendor syndrome {code:#04x}"));
    let status = failure.status.map(|status| format!("verbs status {status}"));
    [syndrome, vendor, status].into_iter().flatten().collect::<Vec<_>>().join(", ")
}
