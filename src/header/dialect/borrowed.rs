//! A dialect of either sort, as packets and builders remember it.

use core::fmt;
use core::marker::PhantomData;

use super::condition::{Choice, Gap, Test};
use super::definition::Headers;
use super::fixed::Dialect;
use crate::Error;
use crate::header::{Dc, Opcode, OpcodeInfo, Parts, Slot, SlotSet};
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
#[derive(Clone, Debug)]
// With `fixed` first, a packet finds its opcode in the same way in either sort of dialect.
#[repr(C)]
pub(super) struct Shared {
    /// Its opcodes take the owned tables into account, and its list of tables does not.
    pub(super) fixed: Dialect,
    /// An opcode is here once at most.
    pub(super) extensions: Vec<(Opcode, Vec<crate::table::OwnedLayout>)>,
    /// Unless it is that of `fixed`.
    pub(super) bth: Option<crate::table::OwnedLayout>,
}

/// One of the headers that follow the BTH.
#[derive(Clone, Copy)]
pub(crate) struct Extension<'d> {
    pub(crate) slot: Slot,
    pub(crate) layout: &'d Layout<'d>,
    /// Counted from the BTH, as if no header were absent.
    pub(crate) offset: usize,
    /// What stands for it in a [`Choice`].
    pub(crate) part: Parts,
    /// What stands for it among [`OpcodeInfo::extensions`].
    pub(crate) member: SlotSet,
}

/// What a header or a leeway depends on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Condition<'d> {
    /// The BTH, or an earlier header.
    pub(crate) table: &'d Layout<'d>,
    pub(crate) row: usize,
    /// The bits that the field must have, or `None` if it must not be 0.
    pub(crate) value: Option<u64>,
}

/// The headers that a dialect lists for an opcode.
#[derive(Clone, Copy)]
enum List<'d> {
    Fixed(Headers<'d>),
    #[cfg(feature = "owned")]
    Owned(&'d [crate::table::OwnedLayout]),
}

impl<'d> List<'d> {
    fn table(self, index: usize) -> Option<&'d Layout<'d>> {
        match self {
            Self::Fixed(headers) => headers.table(index),
            #[cfg(feature = "owned")]
            Self::Owned(tables) => tables.get(index).map(|table| table.layout()),
        }
    }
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

    /// The table of the BTH, with the names that the dialect gives to opcodes and to reserved bits.
    #[inline]
    pub fn bth(self) -> &'d Layout<'d> {
        #[cfg(feature = "owned")]
        if let Lender::Shared(Shared { bth: Some(bth), .. }) = self.0 {
            return bth.layout();
        }
        self.fixed().bth()
    }

    /// Whether that table may differ from the standard one.
    #[cfg(feature = "named")]
    #[inline]
    pub(crate) fn has_own_bth(self) -> bool {
        self.as_static().is_none_or(|dialect| dialect.base.is_some())
    }

    /// The name of an opcode, which is the standard's unless the dialect gives it one.
    pub fn opcode_name(self, opcode: Opcode) -> Option<&'d str> {
        let mut codes = self.bth().fields().first()?.codes();
        codes.find(|(code, _)| *code == u64::from(opcode.0)).map(|(_, name)| name)
    }

    /// Every opcode that the standard or the dialect defines, in order.
    pub fn opcodes(self) -> impl Iterator<Item = Opcode> + Clone + use<'d> {
        let all = (0..=u8::MAX).map(Opcode);
        all.filter(move |opcode| self.info(*opcode).is_redefined() || opcode.operation().is_some())
    }

    /// The table of a standard header.
    #[inline]
    pub(crate) fn layout(self, slot: Slot) -> &'d Layout<'d> {
        if slot == Slot::Bth { self.bth() } else { slot.layout() }
    }

    /// The tables that can follow the BTH for an opcode, in order.
    pub fn tables(self, opcode: Opcode) -> impl Iterator<Item = &'d Layout<'d>> + Clone + use<'d> {
        self.extensions(opcode).map(|extension| extension.layout)
    }

    #[inline]
    pub(crate) const fn info(self, opcode: Opcode) -> &'d OpcodeInfo {
        self.fixed().opcodes.info(opcode)
    }

    #[inline]
    pub(crate) const fn has_conditions(self) -> bool {
        self.fixed().opcodes.has_conditions()
    }

    #[inline]
    fn tests(self, opcode: Opcode) -> &'d [Test] {
        self.fixed().opcodes.tests(opcode)
    }

    /// What the conditions come to for the bytes of a packet from its BTH on.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn choose(self, opcode: Opcode, transport: &[u8]) -> Choice {
        Choice::of::<false>(self.tests(opcode), transport)
    }

    /// The same for bytes in which every header has its room, whether it is there or not.
    pub(crate) fn choose_spaced(self, opcode: Opcode, transport: &[u8]) -> Choice {
        Choice::of::<true>(self.tests(opcode), transport)
    }

    #[inline]
    pub(crate) fn gaps(
        self,
        opcode: Opcode,
        choice: Choice,
    ) -> impl Iterator<Item = Gap> + use<'d> {
        choice.gaps(self.tests(opcode))
    }

    /// Where the header is that would be at `offset` if all were there, unless it is absent.
    #[inline]
    pub(crate) fn moved(self, opcode: Opcode, choice: Choice, offset: usize) -> Option<usize> {
        #[inline(never)]
        fn moved(tests: &[Test], choice: Choice, offset: usize) -> Option<usize> {
            choice.moved(tests, offset)
        }
        if choice.absent_len == 0 {
            Some(offset)
        } else {
            moved(self.tests(opcode), choice, offset)
        }
    }

    /// The conditions of a header, which has one at most, or of a leeway, which needs any of them.
    pub(crate) fn conditions(
        self,
        opcode: Opcode,
        part: Parts,
    ) -> impl Iterator<Item = Condition<'d>> + Clone + use<'d> {
        self.tests(opcode).iter().filter(move |test| test.target == part).filter_map(move |test| {
            let source = self.extensions(opcode).find(|it| it.part == test.source);
            let table = source.map_or(self.bth(), |it| it.layout);
            let row =
                table.fields().iter().position(|row| row.offset() == u32::from(test.offset))?;
            Some(Condition { table, row, value: test.is_equality.then_some(test.value) })
        })
    }

    /// The opcode of the same transport as `opcode` that acts as the standard one `like`.
    #[inline]
    pub(crate) fn sibling(self, opcode: Opcode, like: Opcode) -> Option<Opcode> {
        let usual = opcode.transport().opcode(like);
        let is_it = |other: &Opcode| self.info(*other).like() == like;
        if is_it(&usual) { Some(usual) } else { opcode.transport().opcodes().find(is_it) }
    }

    /// Whether two dialects give an opcode the same headers, on the same conditions.
    pub(crate) fn has_headers_of(self, other: DialectRef<'_>, opcode: Opcode) -> bool {
        self.tests(opcode) == other.tests(opcode) && self.tables(opcode).eq(other.tables(opcode))
    }

    /// The lists of the dialect, and then of each that it was declared on.
    fn fixed_lists(self) -> impl Iterator<Item = (Opcode, Headers<'static>)> + Clone + use<'d> {
        core::iter::successors(Some(self.fixed()), |dialect| dialect.base).flat_map(Dialect::lists)
    }

    /// What the dialect lists for a redefined opcode.
    fn list(self, opcode: Opcode) -> List<'d> {
        #[cfg(feature = "owned")]
        if let Lender::Shared(shared) = self.0
            && let Some((_, tables)) = shared.extensions.iter().find(|(it, _)| *it == opcode)
        {
            return List::Owned(tables);
        }
        let found = self.fixed_lists().find(|(listed, _)| *listed == opcode);
        List::Fixed(found.map_or(Headers::Plain(&[Dc::LAYOUT]), |(_, headers)| headers))
    }

    /// Every header that the opcode can have.
    pub(crate) fn extensions(
        self,
        opcode: Opcode,
    ) -> impl Iterator<Item = Extension<'d>> + Clone + use<'d> {
        let info = self.info(opcode);
        let list = info.is_redefined().then(|| self.list(opcode));
        let mut offset = Slot::Bth.size();
        (0..Dialect::MAX_EXTENSIONS).map_while(move |index| {
            let standard = Slot::EXTENSIONS.iter().find(|slot| info.offset(**slot) == Some(offset));
            let listed = list.and_then(|list| list.table(index));
            let layout = listed.or(standard.map(|slot| slot.layout()))?;
            let slot = standard.copied().unwrap_or(Slot::Own);
            let (part, member) = (Parts::header(index), SlotSet::of(slot, index));
            let extension = Extension { slot, layout, offset, part, member };
            offset = offset.wrapping_add(layout.size());
            Some(extension)
        })
    }

    /// The header of this opcode that has the table's name, size and rows.
    #[cold]
    pub(crate) fn find(self, opcode: Opcode, table: &Layout<'_>) -> Option<Extension<'d>> {
        let is_it = |layout: &Layout<'_>| {
            let rows = layout.fields().iter().map(Field::offset);
            layout.size() == table.size()
                && layout.name() == table.name()
                && (core::ptr::eq(layout.fields(), table.fields())
                    || rows.eq(table.fields().iter().map(Field::offset)))
        };
        self.extensions(opcode).find(|extension| is_it(extension.layout))
    }

    /// The tables that the dialect adds to any opcode, some of them more than once.
    pub(crate) fn own_tables(self) -> impl Iterator<Item = &'d Layout<'d>> + Clone + use<'d> {
        let listed = self
            .fixed_lists()
            .flat_map(|(_, headers)| (0..headers.len()).map_while(move |at| headers.table(at)));
        let dc = self.fixed().is_dc.then_some(Dc::LAYOUT);
        let tables = listed.chain(dc).map(|it| -> &'d _ { it });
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
                let dialect = DialectRef::of_static(dialect);
                let standard = Slot::named(table.name()).map(|slot| dialect.layout(slot));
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
    /// The tables that can follow the BTH for an opcode, in order.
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

/// Dialects are equal if they have the same port and BTH, and give every opcode the same headers and rules.
impl PartialEq for DialectRef<'_> {
    fn eq(&self, other: &Self) -> bool {
        let agree = |opcode| {
            let rules = |it: &OpcodeInfo| (it.is_redefined(), it.like(), it.payload(), it.leeway);
            rules(self.info(opcode)) == rules(other.info(opcode))
                && self.has_headers_of(*other, opcode)
        };
        core::ptr::eq(self.fixed(), other.fixed())
            || (self.udp_port() == other.udp_port()
                && self.bth() == other.bth()
                && (0..=u8::MAX).map(Opcode).all(agree))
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
