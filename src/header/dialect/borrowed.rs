//! A dialect of either sort, as packets and builders remember it.

use core::fmt;
use core::marker::PhantomData;

use super::fixed::Dialect;
use crate::Error;
use crate::header::{Dc, Opcode, OpcodeInfo, Slot, SlotSet};
use crate::table::{Field, Layout};

/// A reference to a `static` [`Dialect`], or to an `OwnedDialect`. Both convert into it.
#[derive(Clone, Copy)]
pub struct DialectRef<'d>(pub(super) Lender<'d>);

#[derive(Clone, Copy)]
pub(super) enum Lender<'d> {
    Static(&'static Dialect, PhantomData<&'d ()>),
    #[cfg(feature = "owned")]
    Shared(&'d Shared),
}

/// What the clones of an `OwnedDialect` share.
#[cfg(feature = "owned")]
#[derive(Debug)]
// With `fixed` first, a packet finds its opcode in the same way in either sort of dialect.
#[repr(C)]
pub(super) struct Shared {
    /// Its opcodes take the owned tables into account, and its list of tables does not.
    pub(super) fixed: Dialect,
    pub(super) extensions: Vec<(Opcode, Vec<crate::table::OwnedLayout>)>,
}

/// One of the headers that follow the BTH.
#[derive(Clone, Copy)]
pub(crate) struct Extension<'d> {
    pub(crate) slot: Slot,
    pub(crate) layout: &'d Layout<'d>,
    /// Counted from the BTH.
    pub(crate) offset: usize,
    /// What stands for it among [`OpcodeInfo::extensions`].
    pub(crate) member: SlotSet,
}

impl<'d> DialectRef<'d> {
    pub(crate) const STANDARD: Self = Self::of_static(Dialect::STANDARD);

    #[inline]
    const fn of_static(dialect: &'static Dialect) -> Self {
        Self(Lender::Static(dialect, PhantomData))
    }

    #[inline]
    const fn fixed(self) -> &'d Dialect {
        match self.0 {
            Lender::Static(dialect, _) => dialect,
            #[cfg(feature = "owned")]
            Lender::Shared(shared) => &shared.fixed,
        }
    }

    /// The dialect, if it is a `static`.
    #[inline]
    pub(crate) const fn as_static(self) -> Option<&'static Dialect> {
        match self.0 {
            Lender::Static(dialect, _) => Some(dialect),
            #[cfg(feature = "owned")]
            Lender::Shared(_) => None,
        }
    }

    /// The port that builders send to.
    #[inline]
    pub const fn udp_port(self) -> u16 {
        self.fixed().udp_port()
    }

    /// The tables that follow the BTH for an opcode, in order.
    pub fn tables(self, opcode: Opcode) -> impl Iterator<Item = &'d Layout<'d>> + Clone + use<'d> {
        self.extensions(opcode).map(|extension| extension.layout)
    }

    #[inline]
    pub(crate) const fn info(self, opcode: Opcode) -> &'d OpcodeInfo {
        self.fixed().info(opcode)
    }

    /// The table at `index` among those that the dialect lists for a redefined opcode.
    fn listed(self, opcode: Opcode, index: usize) -> Option<&'d Layout<'d>> {
        #[cfg(feature = "owned")]
        if let Lender::Shared(shared) = self.0
            && let Some((_, tables)) = shared.extensions.iter().find(|(it, _)| *it == opcode)
        {
            return tables.get(index).map(|table| table.layout());
        }
        match self.fixed().extensions.iter().find(|(listed, _)| *listed == opcode) {
            Some((_, tables)) => tables.get(index).copied(),
            None => (index == 0).then_some(Dc::LAYOUT),
        }
    }

    pub(crate) fn extensions(
        self,
        opcode: Opcode,
    ) -> impl Iterator<Item = Extension<'d>> + Clone + use<'d> {
        let info = self.info(opcode);
        let mut offset = Slot::Bth.size();
        (0..Dialect::MAX_EXTENSIONS).map_while(move |index| {
            let standard = Slot::EXTENSIONS.iter().find(|slot| info.offset(**slot) == Some(offset));
            let listed = if info.is_redefined() { self.listed(opcode, index) } else { None };
            let layout = listed.or(standard.map(|slot| slot.layout()))?;
            let slot = standard.copied().unwrap_or(Slot::Own);
            let extension = Extension { slot, layout, offset, member: SlotSet::of(slot, index) };
            offset = offset.wrapping_add(layout.size());
            Some(extension)
        })
    }

    /// The header of this opcode that has the table's name, size and rows.
    #[cold]
    pub(crate) fn find(self, opcode: Opcode, table: &Layout<'_>) -> Option<Extension<'d>> {
        let is_it = |layout: &Layout<'_>| {
            let rows = layout.fields().iter().map(Field::offset);
            layout.name() == table.name()
                && layout.size() == table.size()
                && rows.eq(table.fields().iter().map(Field::offset))
        };
        self.extensions(opcode).find(|extension| is_it(extension.layout))
    }

    /// The tables that the dialect adds to any opcode, some of them more than once.
    pub(crate) fn own_tables(self) -> impl Iterator<Item = &'d Layout<'d>> + Clone + use<'d> {
        let fixed = self.fixed();
        let listed = fixed.extensions.iter().flat_map(|(_, tables)| tables.iter().copied());
        let tables = listed.chain(fixed.is_dc.then_some(Dc::LAYOUT)).map(|it| -> &'d _ { it });
        #[cfg(feature = "owned")]
        let tables = {
            let lists =
                if let Lender::Shared(shared) = self.0 { &shared.extensions[..] } else { &[] };
            lists.iter().flat_map(|(_, tables)| tables).map(|table| table.layout()).chain(tables)
        };
        tables
    }

    /// The same error with the names of one of the opcode's tables and, if it is given, of a row.
    #[cold]
    pub(crate) fn blame(
        self,
        error: Error,
        opcode: Opcode,
        table: &Layout<'_>,
        row: Option<usize>,
    ) -> Error {
        match self.0 {
            Lender::Static(dialect, _) => {
                let standard = Slot::named(table.name()).map(Slot::layout);
                let dialect = DialectRef::of_static(dialect);
                let mut tables =
                    standard.into_iter().chain(dialect.tables(opcode)).chain(dialect.own_tables());
                let Some(table) = tables.find(|it| it.name() == table.name()) else { return error };
                let field = row.and_then(|row| table.fields().get(row));
                error.in_header(table.name_ref()).in_field(field.map_or(&"", Field::name_ref))
            }
            #[cfg(feature = "owned")]
            Lender::Shared(_) => {
                use crate::error::lasting_name;
                let field = row.and_then(|row| table.fields().get(row)?.name());
                error
                    .in_header(lasting_name(table.name()))
                    .in_field(field.map_or(&"", lasting_name))
            }
        }
    }
}

impl Dialect {
    /// The tables that follow the BTH for an opcode, in order.
    pub fn tables(&'static self, opcode: Opcode) -> impl Iterator<Item = &'static Layout<'static>> {
        DialectRef::of_static(self).tables(opcode)
    }
}

impl From<&'static Dialect> for DialectRef<'_> {
    #[inline]
    fn from(dialect: &'static Dialect) -> Self {
        Self::of_static(dialect)
    }
}

/// Dialects are equal if they have the same port and give every opcode the same headers.
impl PartialEq for DialectRef<'_> {
    fn eq(&self, other: &Self) -> bool {
        let agree = |opcode| {
            self.info(opcode).is_redefined() == other.info(opcode).is_redefined()
                && self.tables(opcode).eq(other.tables(opcode))
        };
        core::ptr::eq(self.fixed(), other.fixed())
            || (self.udp_port() == other.udp_port() && (0..=u8::MAX).map(Opcode).all(agree))
    }
}

impl Eq for DialectRef<'_> {}

impl PartialEq<&'static Dialect> for DialectRef<'_> {
    fn eq(&self, other: &&'static Dialect) -> bool {
        *self == Self::of_static(other)
    }
}

impl fmt::Debug for DialectRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fixed().fmt(f)
    }
}
