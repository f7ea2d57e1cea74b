//! A dialect that owns its tables.

use std::sync::Arc;

use super::borrowed::{DialectRef, Lender, Shared};
use super::bth::{BthRows, OpcodeNames};
use super::definition::{Definition, Headers};
use super::fixed::Dialect;
use super::refusal::Refusal;
use crate::Result;
use crate::header::Opcode;
use crate::table::{Field, OwnedLayout};

/// A dialect that is made at run time. Clones share it, and the last one frees it.
///
/// ```
/// use ibpack::header::{Bth, Framing, Opcode};
/// use ibpack::packet::{Dialect, Envelope, Link, OwnedDialect};
/// use ibpack::table::{Field, Layout, Order, OwnedLayout, Value};
///
/// let rows = [Field::new("path", 0, 32)];
/// let probe = OwnedLayout::from(&Layout::new("probe", 4, Order::Network, &rows)?);
/// let acme = OwnedDialect::new(&Dialect::STANDARD.with_udp_port(12345), [(Opcode(0xc0), vec![probe])])?;
///
/// let builder = acme.dialect().builder(&Envelope::new(Framing::RoceV2Ipv4), Bth::new(Opcode(0xc0), 0x11, 7))?;
/// let frame = builder.with_defaults().set_by_name("probe", "path", Value::Int(3))?.to_vec(b"")?;
///
/// let packet = acme.dialect().parse(Link::Ethernet, &frame)?;
/// assert_eq!(ibpack::inspect::fields(&packet).last().unwrap().to_string(), "probe.path = 3");
/// # Ok::<(), ibpack::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct OwnedDialect(Held);

#[derive(Clone, Debug)]
enum Held {
    Static(&'static Dialect),
    Shared(Arc<Shared>),
}

impl OwnedDialect {
    /// The protocol as it is specified.
    pub const STANDARD: Self = Self(Held::Static(Dialect::STANDARD));

    /// The dialect `base` with these tables, and no others, after the BTH for each of these opcodes.
    ///
    /// # Errors
    ///
    /// As for [`Dialect::with_extensions`].
    pub fn new(
        base: &Dialect,
        extensions: impl IntoIterator<Item = (Opcode, Vec<OwnedLayout>)>,
    ) -> Result<Self> {
        let mut shared = Shared { fixed: base.clone(), extensions: Vec::new(), bth: None };
        let mut is_listed = [false; 256];
        for (opcode, tables) in extensions {
            let layouts = Vec::from_iter(tables.iter().map(OwnedLayout::layout));
            let listed =
                shared.fixed.opcodes.list(opcode, Headers::Plain(&layouts), &mut is_listed);
            listed.map_err(Refusal::into_lasting_error)?;
            shared.extensions.push((opcode, tables));
        }
        Ok(Self(Held::Shared(Arc::new(shared))))
    }

    /// The same dialect on another UDP port. See [`Dialect::with_udp_port`].
    #[must_use]
    pub fn with_udp_port(&self, udp_port: u16) -> Self {
        let shared = self.to_shared();
        Self(Held::Shared(Arc::new(Shared {
            fixed: shared.fixed.with_udp_port(udp_port),
            ..shared
        })))
    }

    /// The same dialect with these fields in the place of reserved bits of the BTH, and with these opcodes.
    /// It is [`dialect!`](crate::dialect) at run time.
    ///
    /// ```
    /// use ibpack::header::{Opcode, Reth};
    /// use ibpack::packet::{Definition, OwnedDialect};
    /// use ibpack::table::Field;
    ///
    /// let write = Definition::new(Opcode(0xc0), &[(Reth::LAYOUT, Some("bth.placed"))]).named("ACME_WRITE");
    /// let acme = OwnedDialect::STANDARD.with_definitions(&[Field::new("placed", 65, 1)], &[write])?;
    /// assert_eq!(acme.dialect().opcode_name(Opcode(0xc0)), Some("ACME_WRITE"));
    ///
    /// let error = OwnedDialect::STANDARD.with_definitions(&[], &[write]).unwrap_err();
    /// assert!(error.to_string().starts_with("reth?bth.placed: neither the BTH nor a header"));
    /// # Ok::<(), ibpack::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`Dialect::with_extensions`]. It is also an error if a field is not within reserved bits, a
    /// name is taken, a condition names no earlier field, or a header with a condition is not whole words.
    pub fn with_definitions(
        &self,
        bth_fields: &[Field<'_>],
        definitions: &[Definition<'_>],
    ) -> Result<Self> {
        let old = self.dialect().bth();
        let names = OpcodeNames::new(old, definitions).map_err(Refusal::into_lasting_error)?;
        let rows = BthRows::new(old, bth_fields, &names).map_err(Refusal::into_lasting_error)?;
        let bth = rows.layout();
        let mut shared = Shared { bth: Some((&bth).into()), ..self.to_shared() };
        shared.fixed.opcodes.define(&bth, definitions).map_err(Refusal::into_lasting_error)?;
        for Definition { opcode, headers, .. } in definitions {
            shared.extensions.retain(|(other, _)| other != opcode);
            let tables = headers.iter().map(|(table, _)| OwnedLayout::from(*table));
            shared.extensions.push((*opcode, tables.collect()));
        }
        Ok(Self(Held::Shared(Arc::new(shared))))
    }

    fn to_shared(&self) -> Shared {
        match &self.0 {
            Held::Static(dialect) => {
                Shared { fixed: Dialect::clone(dialect), extensions: Vec::new(), bth: None }
            }
            Held::Shared(shared) => Shared::clone(shared),
        }
    }

    /// Lends the dialect out, to parse and build with.
    #[inline]
    pub fn dialect(&self) -> DialectRef<'_> {
        match &self.0 {
            Held::Static(dialect) => DialectRef::from(*dialect),
            Held::Shared(shared) => DialectRef(Lender::Shared(shared)),
        }
    }
}

impl<'d> From<&'d OwnedDialect> for DialectRef<'d> {
    #[inline]
    fn from(dialect: &'d OwnedDialect) -> Self {
        dialect.dialect()
    }
}

impl PartialEq for OwnedDialect {
    fn eq(&self, other: &Self) -> bool {
        self.dialect() == other.dialect()
    }
}

impl Eq for OwnedDialect {}

impl Default for OwnedDialect {
    fn default() -> Self {
        Self::STANDARD
    }
}

impl From<&'static Dialect> for OwnedDialect {
    fn from(dialect: &'static Dialect) -> Self {
        Self(Held::Static(dialect))
    }
}

impl From<&Self> for OwnedDialect {
    fn from(dialect: &Self) -> Self {
        dialect.clone()
    }
}
