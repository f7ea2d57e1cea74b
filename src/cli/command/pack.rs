//! `ibpack pack`.

use std::io::Write;

use anyhow::Result;

use crate::cli::args::Pack;
use crate::cli::output::Stdout;
use crate::cli::tables::Tables;
use crate::named::{descriptor, names};

pub fn run(args: &Pack, out: &mut Stdout) -> Result<()> {
    let tables = Tables::load(&args.files)?;
    let layout = tables.layout(&args.layout)?;
    let fields = args
        .assignments
        .iter()
        .map(|text| names::assignment(text).map(|(name, value)| (name, value.into())));
    let bytes = descriptor::pack(layout, &fields.collect::<Result<Vec<_>, _>>()?)?;
    Ok(writeln!(out, "{}", const_hex::encode(bytes))?)
}
