//! Shows a WQE segment by segment, and says what had to be guessed.

use std::io::Write;

use anyhow::Result;

use super::record::Record;
use super::words::{INDENT, operation};
use crate::cli::args::Mlx5Log;
use crate::cli::command::unpack::write_one;
use crate::cli::output::Stdout;
use crate::log::{Finding, Kind};
use crate::nic::mlx5::{
    AccessMode, Segment, Segments, SendOpcode, SendQueue, WqeCtrlSeg, WqeInlineSeg, WqeRaddrSeg,
    WqeXrcSeg,
};
use crate::table::Value;

pub fn write(out: &mut Stdout, dump: &Finding, args: &Mlx5Log) -> Result<()> {
    let Finding { line, bytes, .. } = dump;
    let ctrl @ WqeCtrlSeg { qpn, wqe_index, .. } = WqeCtrlSeg::unpack(bytes)?;
    if !args.json {
        let operation = operation(ctrl.opcode);
        writeln!(out, "line {line}: WQE for {operation} on QP {qpn:#x}, WQE index {wqe_index:#x}")?;
    }
    let note = |out: &Stdout, words: &str| out.note(format_args!("line {line}: {words}"));
    let queue = match (args.queue, dump.kind, ctrl.opcode) {
        (Some(queue), ..) => queue.into(),
        (None, Kind::EthernetWqe, _) | (None, _, SendOpcode::ENHANCED_MPSW) => SendQueue::Ethernet,
        (None, _, SendOpcode::SEND | SendOpcode::SEND_IMM | SendOpcode::LSO) => {
            note(out, "to decode the rest of this WQE, name its queue's type with --queue");
            let (ctrl, rest) = bytes.split_at(WqeCtrlSeg::SIZE);
            write_one(out, WqeCtrlSeg::LAYOUT, ctrl, args.json, INDENT)?;
            return write_opaque(out, WqeCtrlSeg::SIZE, rest, args.json);
        }
        (None, ..) if has_xrc_shape(bytes) => {
            note(
                out,
                "this WQE has the shape of XRC and was read as that. To say so, give --queue xrc",
            );
            SendQueue::Xrc
        }
        (None, ..) => {
            note(out, "the queue's type is a guess: RC or UC. If it is XRC, give --queue xrc");
            SendQueue::Connected
        }
    };
    let mut at = 0;
    let mut is_mode_unsaid = false;
    for segment in Segments::new(bytes, queue)? {
        let segment = match segment {
            Ok(segment) => segment,
            Err(error) => {
                return write_opaque(out, at, &bytes[at..], args.json).and(Err(error.into()));
            }
        };
        if is_mode_unsaid && matches!(segment, Segment::Mtt(_) | Segment::Klm(_)) {
            note(
                out,
                "this UMR does not say whether its entries are MTTs or KLMs, so that is a guess",
            );
        }
        is_mode_unsaid =
            matches!(segment, Segment::Mkey(key) if key.access_mode_1_0 == AccessMode::PA);
        let own = &bytes[at..bytes.len().min(at + segment.size())];
        match segment.layout() {
            Some(layout) => write_one(out, layout, own, args.json, INDENT)?,
            None => write_opaque(out, at, own, args.json)?,
        }
        at += own.len();
    }
    // The kernel dumps whole blocks of 64 bytes, which can hold more than the WQE.
    let rest = Some(&bytes[at..]).filter(|rest| !Value::Bytes(rest).is_zero());
    write_opaque(out, at, rest.unwrap_or_default(), args.json)
}

/// Whether the remote memory is named one segment later than on RC, after a segment with a number alone.
fn has_xrc_shape(wqe: &[u8]) -> bool {
    let mut segments = Segments::new(wqe, SendQueue::Xrc).into_iter().flatten().skip(1);
    let Some(Ok(Segment::Xrc(xrc))) = segments.next() else { return false };
    let Some(Ok(Segment::Raddr(remote))) = segments.next() else { return false };
    // On RC this would be the local data, whose address fills the reserved bits unless it is inline.
    let is_inline = WqeInlineSeg::inline.load(&remote.raddr.to_be_bytes());
    xrc == WqeXrcSeg { xrc_srqn: xrc.xrc_srqn, ..Default::default() }
        && remote == WqeRaddrSeg { raddr: remote.raddr, rkey: remote.rkey, ..Default::default() }
        && remote.rkey != 0
        && !is_inline
}

fn write_opaque(out: &mut Stdout, offset: usize, bytes: &[u8], json: bool) -> Result<()> {
    let shown = Value::Bytes(bytes);
    match bytes {
        [] => {}
        _ if json => out.json(&Record::Opaque { offset, bytes: shown.to_string() })?,
        _ => writeln!(out, "{INDENT}not decoded, from byte {offset}: {shown}")?,
    }
    Ok(())
}
