//! The tables and the dialect that the options give, and the names that they bring.

use anyhow::{Context, Result, anyhow};

use crate::cli::args::{DialectOptions, TableFiles};
use crate::cli::terminal;
use crate::header::Opcode;
use crate::inspect::FieldNameIn;
use crate::named::{names, value};
use crate::packet::{Dialect, OwnedDialect};
use crate::schema::{ErrorKind, Schema};
use crate::table::{Layout, OwnedLayout};

pub struct Tables {
    pub schema: Schema,
    pub dialect: OwnedDialect,
}

impl Tables {
    pub fn load(files: &TableFiles) -> Result<Self> {
        let mut schema = Schema::default().bit_order(files.bit_order);
        for path in &files.tables {
            let notes = schema.open(path).map_err(|error| match error.kind() {
                ErrorKind::NoBitOrder => anyhow!("{error}, so give it with --bit-order"),
                _ => error.into(),
            });
            notes?.iter().for_each(terminal::note);
        }
        Ok(Self { schema, dialect: OwnedDialect::STANDARD })
    }

    pub fn with_dialect(options: &DialectOptions) -> Result<Self> {
        let tables = Self::load(&options.files)?;
        let extension =
            |text| tables.extension(text).with_context(|| format!("--extension {text}"));
        let extensions = options
            .extension
            .iter()
            .map(String::as_str)
            .map(extension)
            .collect::<Result<Vec<_>>>()?;
        let base = if options.dialect.is_some() { Dialect::DC } else { Dialect::STANDARD };
        let base = base.with_udp_port(options.udp_port.unwrap_or(base.udp_port()));
        Ok(Self { dialect: OwnedDialect::new(&base, extensions).context("--extension")?, ..tables })
    }

    fn extension(&self, text: &str) -> Result<(Opcode, Vec<OwnedLayout>)> {
        let (opcode, layouts) = names::assignment(text)?;
        let layouts = layouts.split(',').map(str::trim).filter(|name| !name.is_empty());
        let layouts = layouts.map(|name| Ok(self.layout(name)?.into())).collect::<Result<_>>()?;
        Ok((value::opcode(opcode.trim().into())?, layouts))
    }

    pub fn layout(&self, name: &str) -> Result<&Layout<'_>> {
        Ok(names::layout(&self.schema, name)?)
    }

    pub fn field(&self, name: &str, others: &[&str]) -> Result<FieldNameIn<'_>> {
        Ok(names::field(self.dialect.dialect(), name, others)?)
    }
}
