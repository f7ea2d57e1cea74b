//! The tables and the dialect that the options give, and the names that they bring.

use anyhow::{Context, Result, anyhow};

use crate::cli::args::{DialectOptions, TableFiles};
use crate::cli::terminal;
use crate::header::Opcode;
use crate::inspect::FieldName;
use crate::named::{dialect, names, value};
use crate::packet::Dialect;
use crate::schema::{ErrorKind, Schema};
use crate::table::Layout;

pub struct Tables {
    pub schema: Schema,
    pub dialect: &'static Dialect,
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
        Ok(Self { schema, dialect: Dialect::STANDARD })
    }

    pub fn with_dialect(options: &DialectOptions) -> Result<Self> {
        let tables = Self::load(&options.files)?;
        let extensions = options
            .extension
            .iter()
            .map(|text| tables.extension(text).with_context(|| format!("--extension {text}")));
        let extensions = extensions.collect::<Result<Vec<_>>>()?;
        let dialect = dialect::new(options.dialect.is_some(), options.udp_port, extensions);
        Ok(Self { dialect: dialect.context("--extension")?, ..tables })
    }

    fn extension(&self, text: &str) -> Result<(Opcode, Vec<&'static Layout<'static>>)> {
        let (opcode, layouts) = names::assignment(text)?;
        let layouts = layouts.split(',').map(str::trim).filter(|name| !name.is_empty());
        let layouts = layouts.map(|name| self.layout(name)).collect::<Result<Vec<_>>>()?;
        Ok((value::opcode(opcode.trim().into())?, layouts))
    }

    pub fn layout(&self, name: &str) -> Result<&'static Layout<'static>> {
        names::layout(&self.schema, name)
    }

    pub fn field(&self, name: &str, others: &[&str]) -> Result<FieldName> {
        names::field(self.dialect, name, others)
    }
}
