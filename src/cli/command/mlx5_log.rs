//! `ibpack mlx5-log`.

use std::io::Write;

use anyhow::{Context, Result, ensure};

use super::unpack::write_one;
use crate::capture::Source;
use crate::cli::args::Mlx5Log;
use crate::cli::output::Stdout;
use crate::cli::{Status, input};
use crate::frontend::plural;
use crate::nic::mlx5::{
    Cqe, Cqe64, CqeOpcode, ErrCqe, Segments, SendOpcode, SendQueue, WqeCtrlSeg,
};
use crate::table::Value;
use crate::text::mlx5::{Dump, Dumps, Kind};

const INDENT: &str = "  ";

pub fn run(args: &Mlx5Log, out: &mut Stdout) -> Result<()> {
    let (name, source) = input::open(&args.input, out)?;
    let source = Source::new(source).with_context(|| name.clone())?;
    ensure!(!source.is_capture(), "{name} is a capture, and this command reads text");
    let (mut found, mut damaged) = (0, 0);
    for dump in Dumps::new(source) {
        found += 1;
        let written = match dump {
            Err(error) if error.io().is_some() => return Err(error).context(name),
            Err(damage) => Err(damage.into()),
            Ok(dump) if dump.kind == Kind::Cqe => write_cqe(out, &dump, args.json),
            Ok(dump) => write_wqe(out, &dump, args).with_context(|| format!("line {}", dump.line)),
        };
        match written {
            Err(error) if error.is::<std::io::Error>() => return Err(error),
            Err(error) => {
                out.raise(Status::Failed);
                out.note(format_args!("{name}: {error:#}"));
                damaged += 1;
            }
            Ok(()) => {}
        }
    }
    ensure!(found != 0, "{name}: no mlx5 CQE or WQE dump found");
    ensure!(damaged == 0, "{name}: could not decode {}", plural(damaged, "dump"));
    Ok(())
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
            out.note(format_args!(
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
