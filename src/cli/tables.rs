//! The tables and the dialect that the options give, and the names that they bring.

use anyhow::{Context, Result, anyhow, bail};

use crate::cli::args::{DialectOptions, TableFiles};
use crate::cli::terminal;
use crate::inspect::FieldNameIn;
use crate::named::{names, value};
use crate::packet::OwnedDialect;
use crate::schema::dialect::{BthField, OpcodeText};
use crate::schema::{ErrorKind, Schema, built_in_dialect};
use crate::table::Layout;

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
        let mut tables = Self::load(&options.files)?;
        if let Some(dialect) = &options.dialect {
            tables.dialect = match dialect.to_str().and_then(built_in_dialect) {
                Some(built_in) => built_in.into(),
                None if dialect.exists() => tables.schema.open_dialect(dialect)?,
                None => bail!("--dialect {dialect:?}: it must be mrc, dc or a file"),
            };
        }
        if let Some(port) = options.udp_port {
            tables.dialect = tables.dialect.with_udp_port(port);
        }
        for text in &options.bth_field {
            let add = |field| Ok(tables.schema.extend_dialect(&tables.dialect, &[field], &[])?);
            tables.dialect =
                bth_field(text).and_then(add).with_context(|| format!("--bth-field {text}"))?;
        }
        let extension =
            |text: &String| tables.extension(text).with_context(|| format!("--extension {text}"));
        let opcodes = options.extension.iter().map(extension).collect::<Result<Vec<_>>>()?;
        if !opcodes.is_empty() {
            let extended = tables.schema.extend_dialect(&tables.dialect, &[], &opcodes);
            tables.dialect = extended.context("--extension")?;
        }
        Ok(tables)
    }

    fn extension(&self, text: &str) -> Result<OpcodeText> {
        let (opcode, headers) = names::assignment(text)?;
        let headers = headers.split(',').map(str::trim).filter(|header| !header.is_empty());
        for header in headers.clone() {
            // This suggests a name for one that is misspelt.
            self.layout(header.split('?').next().unwrap_or_default().trim())?;
        }
        let opcode = value::opcode(self.dialect.dialect(), opcode.trim().into())?;
        Ok(OpcodeText::new(opcode, headers.map(String::from).collect()))
    }

    pub fn layout(&self, name: &str) -> Result<&Layout<'_>> {
        Ok(names::layout(&self.schema, name)?)
    }

    pub fn field(&self, name: &str, others: &[&str]) -> Result<FieldNameIn<'_>> {
        Ok(names::field(self.dialect.dialect(), name, others)?)
    }
}

fn bth_field(text: &str) -> Result<BthField> {
    let (name, place) = text.split_once('=').context("it must be NAME=OFFSET[:WIDTH]")?;
    let (offset, width) = place.split_once(':').unwrap_or((place, "1"));
    let bits = |text: &str| Ok::<u32, anyhow::Error>(value::number(text.trim())?.try_into()?);
    let name = name.trim().strip_prefix("bth.").unwrap_or(name.trim());
    Ok(BthField { name: name.into(), offset: bits(offset)?, width: bits(width)? })
}
