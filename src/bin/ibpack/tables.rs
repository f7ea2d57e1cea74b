//! The tables and the dialect that the options give, and the names that they bring.

use anyhow::{Context, Error, Result};
use ibpack::header::Opcode;
use ibpack::inspect::{self, FieldName};
use ibpack::packet::Dialect;
use ibpack::schema::Schema;
use ibpack::table::Layout;

use crate::args::{DialectOptions, TableFiles};
use crate::{names, terminal, values};

pub struct Tables {
    pub schema: Schema,
    pub dialect: &'static Dialect,
}

impl Tables {
    pub fn load(files: &TableFiles) -> Result<Self> {
        let mut schema = Schema::default();
        for path in &files.tables {
            schema.open(path)?.iter().for_each(terminal::note);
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
        let base = if options.dialect.is_some() { Dialect::DC } else { Dialect::STANDARD };
        let dialect = base.with_extensions(extensions.leak()).context("--extension")?;
        let dialect = dialect.with_udp_port(options.udp_port.unwrap_or(base.udp_port()));
        Ok(Self { dialect: Box::leak(Box::new(dialect)), ..tables })
    }

    fn extension(&self, text: &str) -> Result<(Opcode, &'static [&'static Layout<'static>])> {
        let (opcode, layouts) = names::assignment(text)?;
        let layouts = layouts.split(',').map(str::trim).filter(|name| !name.is_empty());
        let layouts = layouts.map(|name| self.layout(name)).collect::<Result<Vec<_>>>()?;
        Ok((values::opcode(opcode.trim())?, layouts.leak()))
    }

    pub fn layout(&self, name: &str) -> Result<&'static Layout<'static>> {
        // The inner tag has the outer one's table.
        self.schema.layout(if name == "vlan2" { "vlan" } else { name }).map_err(|error| {
            let known = self.schema.names().chain(inspect::layouts().map(|layout| layout.name()));
            if self.schema.has(name) { error.into() } else { names::unknown("layout", name, known) }
        })
    }

    pub fn field(&self, name: &str, others: &[&str]) -> Result<FieldName> {
        FieldName::parse_in(self.dialect, name).ok_or_else(|| self.unknown_field(name, others))
    }

    /// An error for a name that is no field of a packet, and none of `others` that the command takes.
    pub fn unknown_field(&self, name: &str, others: &[&str]) -> Error {
        let fields = FieldName::all_in(self.dialect).filter(|known| known.field().name().is_some());
        let known = fields.map(|known| known.to_string());
        names::unknown("field", name, known.chain(others.iter().map(ToString::to_string)))
    }
}
