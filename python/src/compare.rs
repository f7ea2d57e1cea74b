//! Compares packets or records with one another, or with a golden file.

use std::path::PathBuf;

use ibpack::compare::{self, Comparison, Record};
use ibpack::golden::Golden;
use ibpack::packet::Link;
use ibpack::survey::link_of;
use pyo3::prelude::*;

use crate::convert::{self, Any};
use crate::dialect::Dialect;
use crate::error::{NothingComparedError, error};
use crate::frames::{self, Frame};
use crate::table::Table;

/// The keywords that every comparison takes.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Options<'py> {
    ignore: Any<'py>,
    relative: Any<'py>,
    by_flow: Any<'py>,
    allow_unknown: Any<'py>,
    link: Option<Any<'py>>,
    dialect: Option<Any<'py>>,
    table: Option<Any<'py>>,
}

impl Options<'_> {
    /// The link and the dialect are otherwise those of the first frame that shows one. A golden file needs a
    /// link, where two sequences may each have their own.
    fn comparison(&self, sides: &[&[Frame<'_>]], needs_link: bool) -> PyResult<Comparison> {
        let all = || sides.iter().copied().flatten();
        let given = Dialect::of(self.dialect.as_ref())?;
        let own = all().filter_map(Frame::packet).map(|it| &it.dialect).find(|it| it.is_some());
        let dialect = if given.is_some() { &given } else { own.unwrap_or(&given) };

        let mut link = self.link.as_ref().map(link).transpose()?;
        if needs_link && link.is_none() {
            let shown = |it: &Frame<'_>| {
                it.link().or_else(|| link_of(Dialect::rules(dialect), it.bytes.as_bytes()))
            };
            link = all().find_map(shown);
        }
        let mut comparison = match &self.table {
            Some(table) => Comparison::table(Table::named(table)?.layout()),
            None => link.map_or_else(Comparison::default, Comparison::packets),
        };
        if let Some((own, link)) =
            all().filter_map(Frame::link).find(|it| Some(*it) != link).zip(link)
        {
            return Err(error(format_args!(
                "a packet's link is `{own}`, and that of the others is `{link}`"
            )));
        }
        if self.by_flow.is_truthy()? {
            comparison = comparison.by_flow();
        }
        if self.allow_unknown.is_truthy()? {
            comparison = comparison.allow_unknown();
        }
        let names = |name, value| {
            convert::items(name, value, |it| convert::text(name, it).map(String::from))
        };
        Ok(comparison
            .dialect(Dialect::owned(dialect))
            .ignore(names("ignore", &self.ignore)?)
            .relative(names("relative", &self.relative)?))
    }
}

fn link(name: &Any) -> PyResult<Link> {
    convert::link(convert::text("link", name)?)
}

fn side<'py>(name: &'static str, frames: &Any<'py>) -> PyResult<Vec<Frame<'py>>> {
    frames::each(name, frames)?.collect()
}

fn records<'a>(side: &'a [Frame<'_>]) -> Vec<Record<'a>> {
    let record = |it: &'a Frame<'_>| Record {
        bytes: it.bytes.as_bytes().into(),
        link: it.link(),
        frame: None,
        may_be_cut: it.packet().is_some_and(|packet| packet.may_be_cut),
    };
    side.iter().map(record).collect()
}

/// A misspelt name is the caller's mistake, and so an exception rather than a difference.
fn refused(cause: &compare::Error) -> PyErr {
    match cause {
        compare::Error::Nothing => NothingComparedError::new_err(cause.to_string()),
        _ => error(cause),
    }
}

/// Each change as a dict, and as its part of a report.
#[pyfunction]
pub fn changes<'py>(
    expected: &Any<'py>,
    actual: &Any<'py>,
    options: Options<'_>,
) -> PyResult<Vec<(Any<'py>, String)>> {
    let py = expected.py();
    let expected = side("expected", expected)?;
    let actual = side("actual", actual)?;
    let comparison = options.comparison(&[&expected, &actual], false)?;
    let expected = records(&expected);
    let actual = records(&actual);
    let changes = py.detach(|| comparison.diff(&expected, &actual)).map_err(|it| refused(&it))?;
    let noun = if options.table.is_some() { "record" } else { "packet" };
    let as_pair = |it| Ok((pythonize::pythonize(py, &it)?, compare::Change::report(&it, noun)));
    changes.into_iter().map(as_pair).collect()
}

/// The report, unless the file matches or has been blessed.
#[pyfunction]
pub fn check_golden(
    path: PathBuf,
    actual: &Any,
    options: Options<'_>,
    bless: Option<bool>,
) -> PyResult<Option<String>> {
    let frames = side("actual", actual)?;
    let golden = Golden::from(options.comparison(&[&frames], true)?);
    let golden = bless.into_iter().fold(golden, Golden::bless);
    let records = records(&frames);
    let Err(mismatch) = actual.py().detach(|| golden.check(path, &records)) else {
        return Ok(None);
    };
    mismatch.refusal().map_or(Ok(Some(mismatch.to_string())), |cause| Err(refused(cause)))
}
