//! Shows a completion, from a dump or from words.

use std::io::Write;

use anyhow::Result;

use super::record::Record;
use super::words::{INDENT, codes, operation};
use crate::cli::json::Table;
use crate::cli::output::Stdout;
use crate::log::{Finding, Kind};
use crate::named::descriptor;
use crate::nic::mlx5::{Cqe64, CqeOpcode, ErrCqe};

pub fn write_json(out: &mut Stdout, finding: &Finding) -> Result<()> {
    let layout = match (finding.kind, finding.failure) {
        (Kind::Words, Some(failure)) => return Ok(out.json(&Record::from(failure))?),
        (_, Some(_)) => ErrCqe::LAYOUT,
        (_, None) => Cqe64::LAYOUT,
    };
    let rows = descriptor::rows(layout, &finding.bytes)?;
    let known = rows.filter(|(field, _)| field.offset() as usize >= 8 * finding.unknown_len);
    Ok(out.json(&Table::new(layout.name(), known, Vec::new()))?)
}

/// An error is explained only when it `is_new`, since a log can repeat it hundreds of times.
pub fn write_text(out: &mut Stdout, finding: &Finding, is_new: bool) -> Result<()> {
    let line = finding.line;
    let Some(failure) = finding.failure else {
        let Cqe64 { opcode, qpn, wqe_counter, .. } = Cqe64::unpack(&finding.bytes)?;
        return Ok(writeln!(
            out,
            "line {line}: no error: {opcode} on QP {qpn:#x}, WQE index {wqe_counter:#x}"
        )?);
    };
    let on_queue = failure.qpn.map_or(String::new(), |qpn| format!(" on QP {qpn:#x}"));
    let what = match ErrCqe::unpack(&finding.bytes) {
        Ok(cqe) if cqe.opcode == CqeOpcode::REQ_ERR => {
            format!(
                "{} failed{on_queue}, WQE index {:#x}",
                operation(cqe.s_wqe_opcode),
                cqe.wqe_counter
            )
        }
        Ok(cqe) => {
            let place = match failure.qpn {
                Some(0) => " on a queue that the dump does not name".into(),
                Some(queue) if queue != cqe.qpn => format!(" on queue {queue:#x}"),
                _ => on_queue,
            };
            format!("receive failed{place}, WQE index {:#x}", cqe.wqe_counter)
        }
        Err(_) => format!("a work request failed{on_queue}"),
    };
    writeln!(out, "line {line}: {what}: {}\n{INDENT}{}", failure.description(), codes(&failure))?;
    if is_new && let Some(explanation) = failure.explanation() {
        writeln!(out, "{INDENT}{explanation}")?;
    }
    Ok(())
}
