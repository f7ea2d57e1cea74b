//! The settings of a comparison, and the ways to run one.

use super::change::{Change, Error, Mismatch};
use super::judge::Judge;
use super::record::{Produced, Record, Subject};
use super::{relative, stream};
use crate::header::part::OUTER;
use crate::named::names;
use crate::packet::{Link, OwnedDialect};
use crate::survey::link_of;
use crate::table::Layout;

/// How to compare two sequences. By default they are packets whose link is told from their bytes, every
/// byte counts, and so does the order of all the packets.
#[derive(Clone, Debug)]
#[must_use = "nothing is compared until `diff`, `check` or `assert_same` is called"]
pub struct Comparison {
    pub(crate) subject: Subject,
    pub(crate) link: Option<Link>,
    ignore: Vec<String>,
    relative: Vec<String>,
    by_flow: bool,
    allows_unknown: bool,
}

impl Default for Comparison {
    fn default() -> Self {
        Self {
            subject: Subject::Packets(OwnedDialect::STANDARD),
            link: None,
            ignore: Vec::new(),
            relative: Vec::new(),
            by_flow: false,
            allows_unknown: false,
        }
    }
}

impl Comparison {
    /// For frames that start with `link`. A packet in a tunnel is compared by its fields, and so is
    /// what is around it.
    pub fn packets(link: Link) -> Self {
        Self { link: Some(link), ..Self::default() }
    }

    /// For the packed bytes of any table, such as `Deth::LAYOUT` or one of your own.
    pub fn table(layout: &Layout<'_>) -> Self {
        Self { subject: Subject::Table(layout.into()), ..Self::default() }
    }

    /// Reads the packets in this dialect.
    pub fn dialect(mut self, dialect: impl Into<OwnedDialect>) -> Self {
        if let Subject::Packets(own) = &mut self.subject {
            *own = dialect.into();
        }
        self
    }

    /// Passes over these fields, and over the checksums that follow from them as long as those stay
    /// right. [`Ignore`](crate::inspect::Ignore) lists the names that there are.
    pub fn ignore(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.ignore.extend(names.into_iter().map(Into::into));
        self
    }

    /// Compares these fields as a distance from their flow's first value, so that a rerun with other
    /// starting values matches. The `bth.psn` of a response counts from the first request of the flow
    /// that it answers.
    pub fn relative(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.relative.extend(names.into_iter().map(Into::into));
        self
    }

    /// Compares each flow on its own, so that it does not matter how they interleave. Flows are matched
    /// by their addresses and queue pair, and any that are left over by their order.
    pub const fn by_flow(mut self) -> Self {
        self.by_flow = true;
        self
    }

    /// Accepts a packet that a capture has cut, if the part of it that is there matches.
    #[doc(hidden)]
    pub const fn allow_unknown(mut self) -> Self {
        self.allows_unknown = true;
        self
    }

    /// The changes from `expected` to `actual`. There is none if they are alike.
    ///
    /// # Errors
    ///
    /// If a name is misspelt, a relative field would compare nothing, or both sides are empty.
    pub fn diff(
        &self,
        expected: &(impl Produced + ?Sized),
        actual: &(impl Produced + ?Sized),
    ) -> Result<Vec<Change>, Error> {
        self.changes([expected.records(), actual.records()])
    }

    /// Like [`assert_same`](Self::assert_same), without the panic.
    ///
    /// # Errors
    ///
    /// If [`diff`](Self::diff) fails or finds a change.
    pub fn check(
        &self,
        expected: &(impl Produced + ?Sized),
        actual: &(impl Produced + ?Sized),
    ) -> Result<(), Mismatch> {
        self.check_as("they differ (expected -> actual)", [expected.records(), actual.records()])
    }

    /// Asserts that two packets, or two sequences of them, are alike.
    ///
    /// # Panics
    ///
    /// With the differences, whenever [`check`](Self::check) fails.
    #[track_caller]
    pub fn assert_same(
        &self,
        expected: &(impl Produced + ?Sized),
        actual: &(impl Produced + ?Sized),
    ) {
        if let Err(mismatch) = self.check(expected, actual) {
            panic!("{mismatch}");
        }
    }

    pub(crate) fn check_as(
        &self,
        heading: &str,
        sides: [Vec<Record<'_>>; 2],
    ) -> Result<(), Mismatch> {
        let noun = self.subject.noun();
        let [old, new] = sides.each_ref().map(Vec::len);
        let changes = self.changes(sides)?;
        if changes.is_empty() {
            return Ok(());
        }
        let mut report = format!("{heading}\n");
        if old != new {
            report += &format!("{noun}s: {old} -> {new}\n");
        }
        report.extend(changes.iter().map(|change| change.report(noun)));
        Err(Mismatch { report: report.trim_end().into(), changes, refusal: None })
    }

    fn changes(&self, mut sides: [Vec<Record<'_>>; 2]) -> Result<Vec<Change>, Error> {
        if sides.iter().all(|side| side.iter().all(|record| record.bytes.is_empty())) {
            sides = Default::default();
        }
        if let Subject::Packets(dialect) = &self.subject {
            let shown = |it: &Record<'_>| it.link.or_else(|| link_of(dialect.dialect(), &it.bytes));
            let link = self.link.or_else(|| sides.iter().flatten().find_map(shown));
            sides.iter_mut().flatten().for_each(|record| record.link = record.link.or(link));
        }
        let mut sides = sides.map(Vec::into_iter);
        let mut changes = Vec::new();
        self.stream::<Error>(&mut |side| Ok(sides[side].next()), &mut |change| {
            changes.push(change);
            Ok(())
        })?;
        Ok(changes)
    }

    /// Reports each change as soon as it is known, and gives the number of records on each side.
    /// `next` gives the next record of the expected side for 0, and of the actual one for 1.
    pub(crate) fn stream<'r, E: From<Error>>(
        &self,
        next: &mut dyn FnMut(usize) -> Result<Option<Record<'r>>, E>,
        report: &mut dyn FnMut(Change) -> Result<(), E>,
    ) -> Result<[usize; 2], E> {
        let names = Vec::from_iter(self.ignore.iter().chain(&self.relative).map(String::as_str));
        let relative = relative::fields(&self.subject, &self.relative).map_err(Error::from)?;
        let ignore = match &self.subject {
            Subject::Packets(dialect) => names::ignore_in_packets(dialect.dialect(), &names),
            Subject::Table(table) => names::ignore_in_table(table.layout(), &names),
        };
        let ignore = ignore.map_err(|error| Error::from(error.within("cannot ignore")))?;
        let mut judge = Judge::new(&self.subject, ignore, &relative);
        judge.is_exact = names.is_empty();
        judge.drops_outer = names.contains(&OUTER);
        judge.allows_unknown = self.allows_unknown;
        stream::run(judge, self.by_flow, next, report)
    }
}
