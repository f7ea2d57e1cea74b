//! `ibpack layouts`.

use std::io::Write;

use anyhow::Result;
use ibpack::inspect;
use ibpack::table::Order;

use crate::args::Layouts;
use crate::names;
use crate::output::Stdout;

pub fn run(args: &Layouts, out: &mut Stdout) -> Result<()> {
    let Some(name) = &args.layout else {
        for layout in inspect::layouts() {
            let tail =
                inspect::tail(layout).map_or(String::new(), |tail| format!(" + {}", tail.name()));
            writeln!(out, "{:32} {:>4} bytes{tail}", layout.name(), layout.size())?;
        }
        return Ok(());
    };
    let layout = names::layout(name)?;
    let order = match layout.order() {
        Order::Network => "big-endian, bit 0 on top of byte 0",
        Order::LittleEndian => "little-endian, bit 0 at the bottom of byte 0",
        _ => "big-endian dwords, bit 0 at the bottom of each",
    };
    writeln!(out, "{}: {} bytes, {order}\n\n{}", layout.name(), layout.size(), layout.diagram())?;
    writeln!(out, "  bit  width  field")?;
    for field in layout.fields() {
        writeln!(out, "{:>5}  {:>5}  {field}", field.offset(), field.width())?;
    }
    if let Some(tail) = inspect::tail(layout) {
        let (offset, name, length) = (layout.size() * 8, tail.name(), tail.length_field());
        writeln!(out, "{offset:>5}         {name}: {length} bytes, padded to a multiple of 16")?;
    }
    Ok(())
}
