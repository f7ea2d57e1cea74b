//! `ibpack layouts`.

use std::io::Write;

use anyhow::{Result, ensure};

use crate::cli::args::Layouts;
use crate::cli::output::Stdout;
use crate::cli::tables::Tables;
use crate::table::{Layout, Order};
use crate::{inspect, schema};

pub fn run(args: &Layouts, out: &mut Stdout) -> Result<()> {
    let tables = Tables::with_dialect(&args.dialect)?;
    let dialect = tables.dialect.dialect();
    let imported = tables.schema.names();
    ensure!(
        !args.imported || imported.clone().count() > 0,
        "--imported needs --tables, or a --dialect that has tables"
    );
    // A table of the user's may have taken the name of a built-in one.
    let built_in = inspect::layouts()
        .map(|layout| layout.name())
        .filter(|name| imported.clone().all(|it| it != *name));
    let names: Vec<&str> = match &args.layout {
        Some(name) => vec![name],
        None if args.imported => imported.clone().collect(),
        None => built_in.chain(imported.clone()).collect(),
    };
    let bth = dialect.bth();
    let layout = |name| if name == bth.name() { Ok(bth) } else { tables.layout(name) };
    let layouts = names.into_iter().map(layout).collect::<Result<Vec<_>>>()?;
    let source = if args.c {
        for own in dialect.opcodes().flat_map(|opcode| dialect.tables(opcode)) {
            let name = own.name();
            let is_other = layouts.iter().any(|it| it.name() == name && *it != own);
            ensure!(!is_other, "the dialect has another table that is called `{name}`");
        }
        schema::c(layouts, dialect)
    } else if args.wireshark {
        schema::wireshark(dialect)
    } else if args.systemverilog {
        schema::systemverilog(layouts)
    } else if args.rust {
        schema::rust(layouts)
    } else {
        return show(args, &layouts, out);
    };
    Ok(out.write_all(source.as_bytes())?)
}

fn show(args: &Layouts, layouts: &[&Layout<'_>], out: &mut Stdout) -> Result<()> {
    for layout in layouts {
        if args.json {
            writeln!(out, "{}", schema::json(layout))?;
        } else if args.layout.is_some() {
            draw(out, layout)?;
        } else {
            let tail =
                inspect::tail(layout).map_or(String::new(), |tail| format!(" + {}", tail.name()));
            writeln!(out, "{:32} {:>4} bytes{tail}", layout.name(), layout.size())?;
        }
    }
    Ok(())
}

fn draw(out: &mut Stdout, layout: &Layout<'_>) -> Result<()> {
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
        let offset = layout.size() * 8;
        let name = tail.name();
        let length = tail.length_field();
        writeln!(out, "{offset:>5}         {name}: {length} bytes, padded to a multiple of 16")?;
    }
    Ok(())
}
