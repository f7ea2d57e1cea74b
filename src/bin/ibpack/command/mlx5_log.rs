//! `ibpack mlx5-log`.

use std::io::Write;

use anyhow::{Context, Result, ensure};
use ibpack::nic::mlx5::{
    Cqe, Cqe64, CqeOpcode, ErrCqe, Segments, SendOpcode, SendQueue, WqeCtrlSeg,
};
use ibpack::table::Value;

use super::unpack::write_one;
use crate::args::Mlx5Log;
use crate::input::Source;
use crate::mlx5_dumps::{self, Dump, Kind};
use crate::output::{Stdout, plural};
use crate::{Outcome, hex, note};

const INDENT: &str = "  ";

pub fn run(args: &Mlx5Log, out: &mut Stdout) -> Result<Outcome> {
    let source = Source::open(&args.input, true)?;
    let name = source.name.clone();
    let dumps = mlx5_dumps::find(&hex::decode_text(&source.read_text()?));
    ensure!(!dumps.is_empty(), "{name}: no mlx5 CQE or WQE dump found");
    let mut damaged = 0;
    for dump in dumps {
        let written =
            dump.map_err(|damage| anyhow::anyhow!("{damage}")).and_then(|dump| match dump.kind {
                Kind::Cqe => write_cqe(out, &dump, args.json),
                _ => write_wqe(out, &dump, args).with_context(|| format!("line {}", dump.line)),
            });
        match written {
            Err(error) if error.is::<std::io::Error>() => return Err(error),
            Err(error) => {
                out.flush()?;
                note(format_args!("{name}: {error:#}"));
                damaged += 1;
            }
            Ok(()) => {}
        }
    }
    ensure!(damaged == 0, "{name}: could not decode {}", plural(damaged, "dump"));
    Ok(Outcome::Fine)
}

fn write_cqe(out: &mut Stdout, dump: &Dump, json: bool) -> Result<()> {
    let (layout, words) = match Cqe::unpack(&dump.bytes)? {
        Cqe::Error(cqe) => (ErrCqe::LAYOUT, describe_failure(&cqe)),
        _ => {
            let cqe = Cqe64::unpack(&dump.bytes)?;
            (
                Cqe64::LAYOUT,
                format!(
                    "no error: {} on QP {:#x}, WQE index {:#x}",
                    cqe.opcode, cqe.qpn, cqe.wqe_counter
                ),
            )
        }
    };
    if json {
        write_one(out, layout, &dump.bytes, true, "")
    } else {
        Ok(writeln!(out, "line {}: {words}", dump.line)?)
    }
}

fn describe_failure(cqe: &ErrCqe) -> String {
    let operation = match cqe.opcode {
        CqeOpcode::REQ_ERR => operation(cqe.s_wqe_opcode),
        _ => "receive".into(),
    };
    let syndrome = cqe.syndrome;
    format!(
        "{operation} failed on QP {:#x}, WQE index {:#x}: {}\n{INDENT}syndrome {:#04x}{}, vendor syndrome {:#04x}, verbs status {}",
        cqe.qpn,
        cqe.wqe_counter,
        syndrome.description(),
        syndrome.0,
        syndrome.name().map_or(String::new(), |name| format!(" ({name})")),
        cqe.vendor_err_synd,
        syndrome.verbs_status(),
    )
}

fn operation(opcode: SendOpcode) -> String {
    opcode.name().map_or_else(|| format!("unknown operation {:#04x}", opcode.0), Into::into)
}

fn write_wqe(out: &mut Stdout, dump: &Dump, args: &Mlx5Log) -> Result<()> {
    let ctrl = WqeCtrlSeg::unpack(&dump.bytes)?;
    if !args.json {
        let (line, operation) = (dump.line, operation(ctrl.opcode));
        writeln!(
            out,
            "line {line}: WQE for {operation} on QP {:#x}, WQE index {:#x}",
            ctrl.qpn, ctrl.wqe_index
        )?;
    }
    let is_send = matches!(ctrl.opcode, SendOpcode::SEND | SendOpcode::SEND_IMM | SendOpcode::LSO);
    let queue = match (args.queue, dump.kind) {
        (Some(queue), _) => queue.into(),
        (None, Kind::EthernetWqe) => SendQueue::Ethernet,
        // Only a connected queue pair does anything but send.
        (None, _) if !is_send => SendQueue::Connected,
        (None, _) => {
            note(format_args!(
                "line {}: to decode the rest of this WQE, name its queue's type with --queue",
                dump.line
            ));
            return write_one(
                out,
                WqeCtrlSeg::LAYOUT,
                &dump.bytes[..WqeCtrlSeg::SIZE],
                args.json,
                INDENT,
            );
        }
    };
    let mut at = 0;
    for segment in Segments::new(&dump.bytes, queue)? {
        let segment = segment?;
        let bytes = &dump.bytes[at..at + segment.size()];
        match segment.layout() {
            Some(layout) => write_one(out, layout, bytes, args.json, INDENT)?,
            None if !args.json => writeln!(out, "{INDENT}not decoded: {}", Value::Bytes(bytes))?,
            None => {}
        }
        at += segment.size();
    }
    Ok(())
}
