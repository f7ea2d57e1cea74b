//! A dialect that owns its tables.

use std::sync::Arc;

use super::borrowed::{DialectRef, Lender, Shared};
use super::fixed::Dialect;
use crate::Result;
use crate::error::lasting_name;
use crate::header::Opcode;
use crate::table::OwnedLayout;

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
        let mut shared = Shared { fixed: base.clone(), extensions: Vec::new() };
        let mut is_listed = [false; 256];
        for (opcode, tables) in extensions {
            let layouts = Vec::from_iter(tables.iter().map(OwnedLayout::layout));
            let listed = shared.fixed.list(opcode, &layouts, &mut is_listed);
            listed.map_err(|refusal| refusal.error.in_header(lasting_name(refusal.name)))?;
            shared.extensions.push((opcode, tables));
        }
        Ok(Self(Held::Shared(Arc::new(shared))))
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
