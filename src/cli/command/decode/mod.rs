//! `ibpack decode`.

mod columns;
mod decoded;
mod record;
mod text;

use anyhow::Result;

use self::columns::Column;
use self::decoded::Decoded;
use self::record::Record;
use crate::cli::args::Decode;
use crate::cli::input::Input;
use crate::cli::mirror_note::MirrorNote;
use crate::cli::output::Stdout;
use crate::cli::records::Reassembly;
use crate::cli::tables::Tables;
use crate::header::{Bth, Transport};
use crate::packet::Packet;

pub fn run(args: &Decode, out: &mut Stdout) -> Result<()> {
    let read = &args.report.read;
    let is_bare = read.has_mads();
    let tables = Tables::with_dialect(&read.dialect)?;
    let columns = args.fields.iter().map(|name| Column::parse(name.trim(), &tables, is_bare));
    let columns = columns.collect::<Result<Vec<_>>>()?;

    let mut input = Input::open(&args.report.input, read.options(&tables), out)?.of_mads(is_bare);
    if let Some(layout) = input.table(&tables)?
        && columns.is_empty()
    {
        return super::unpack::write_all(out, layout, &mut input, args.report.json);
    }
    let mut mentioned_dc = false;
    let mut mirror = MirrorNote::default();
    let mut reassembly = Reassembly::default();
    let mut origin = None;
    let read = input.for_each_frame(&out.clone(), |frame, packet| {
        origin = origin.or(frame.time);
        let Some(packet) = packet else { return Ok(()) };
        if args.qp.is_some_and(|qp| !packet.header().is_ok_and(|bth: Bth| bth.dest_qp == qp)) {
            return Ok(());
        }
        if !mentioned_dc && is_rd_on_roce(packet) {
            mentioned_dc = true;
            out.note("RD opcodes on RoCE are probably Mellanox DC, whose extension headers are misread without --dialect dc");
        }
        let records = reassembly.add(out, frame.number, packet);
        if out.is_closed() {
            return Ok(());
        }
        if !columns.is_empty() {
            return Ok(columns::write(&mut *out.lock(), &columns, frame, packet)?);
        }
        let Some(Ok(inner)) = frame.inner() else { return Ok(()) };
        let decoded = Decoded { frame, inner, report: inner.packet().verify(), is_bare };
        if args.report.json {
            out.json(&Record::new(&decoded, records.as_ref()))?;
        } else {
            text::write_line(out, &decoded, origin)?;
            records.iter().try_for_each(|records| records.write_lines(out))?;
            if args.verbose {
                text::write_sections(out, &decoded)?;
            }
        }
        mirror.say_once(out, frame.number, &decoded.report);
        Ok(())
    });
    reassembly.finish(out);
    read
}

fn is_rd_on_roce(packet: &Packet<'_>) -> bool {
    packet.framing().is_some_and(|framing| !framing.is_native())
        && packet.header::<Bth>().is_ok_and(|bth| bth.opcode.transport() == Transport::RD)
        && !packet.dialect().info(packet.opcode()).is_redefined()
}
