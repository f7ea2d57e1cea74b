//! Compares packets or records with one another, or with a golden file.

use std::path::PathBuf;

use ibpack::flow::Comparison;
use ibpack::golden::Golden;
use ibpack::inspect::Sections;
use ibpack::named::names;
use ibpack::table::Layout;
use ibpack::tunnel;
use pyo3::prelude::*;

use crate::convert::{self, Any};
use crate::dialect::Dialect;
use crate::error::error;
use crate::frames::Reading;
use crate::table::Table;

/// The keywords that every comparison takes.
#[derive(FromPyObject)]
pub struct Options<'py>(
    Any<'py>,
    Any<'py>,
    bool,
    Option<String>,
    Option<Any<'py>>,
    Option<Any<'py>>,
);

struct Checked {
    ignore: Vec<String>,
    relative: Vec<String>,
    by_flow: bool,
    reading: Reading,
    table: Option<&'static Layout<'static>>,
}

impl Checked {
    fn new(
        Options(ignore, relative, by_flow, link, dialect, table): Options<'_>,
    ) -> PyResult<Self> {
        let texts = |name, value| {
            convert::items(name, value, |it| convert::text(name, it).map(String::from))
        };
        Ok(Self {
            ignore: texts("ignore", &ignore)?,
            relative: texts("relative", &relative)?,
            by_flow,
            reading: Reading::new(link.as_deref(), dialect.as_ref())?,
            table: table.as_ref().map(Table::named).transpose()?.map(|table| table.0),
        })
    }

    /// A misspelt name is the caller's mistake, and so an exception rather than a difference.
    fn with_comparison<T>(&self, compare: impl FnOnce(&Comparison<'_>) -> T) -> PyResult<T> {
        let [ignore, relative] =
            [&self.ignore, &self.relative].map(|it| Vec::from_iter(it.iter().map(String::as_str)));
        let (dialect, mut comparison) =
            (Dialect::rules(&self.reading.dialect), Comparison::default());
        let relative = names::relative(dialect, self.table, &relative).map_err(error)?;
        comparison.ignore = names::ignore(dialect, self.table, &ignore).map_err(error)?;
        (comparison.relative, comparison.by_flow) = (&relative, self.by_flow);
        Ok(compare(&comparison))
    }

    fn sections<'a>(&self, bytes: &'a [u8]) -> Sections<'a> {
        let (dialect, link) = (Dialect::rules(&self.reading.dialect), self.reading.link());
        let of_frame = || {
            tunnel::find(dialect, link, bytes)
                .map_or_else(|_| Sections::of_frame(link, bytes), Sections::from)
        };
        self.table.map_or_else(of_frame, |layout| Sections::of_table(layout, bytes))
    }
}

type Difference = (String, Option<String>, Option<String>, bool);
type Change = (Option<usize>, Option<usize>, Vec<Difference>, String);

#[pyfunction]
pub fn changes(expected: &Any, actual: &Any, options: Options<'_>) -> PyResult<Vec<Change>> {
    let mut options = Checked::new(options)?;
    let sides = [
        options.reading.all_bytes("expected", expected)?,
        options.reading.all_bytes("actual", actual)?,
    ];
    let [old, new] = sides
        .each_ref()
        .map(|side| Vec::from_iter(side.iter().map(|it| options.sections(it.as_bytes()))));
    let noun = if options.table.is_some() { "record" } else { "packet" };
    let as_tuple = |change: ibpack::flow::Change| {
        let text = format!("{noun} {}{change}", change.expected.or(change.actual).unwrap_or(0) + 1);
        let differences = change
            .differences
            .into_iter()
            .map(|it| (it.name, it.expected, it.actual, it.is_consequence));
        (change.expected, change.actual, differences.collect(), text.trim_end().into())
    };
    options.with_comparison(|it| {
        expected.py().detach(|| it.changes(&old, &new).map(as_tuple).collect())
    })
}

/// The report, unless the file matches or has been blessed.
#[pyfunction]
pub fn check_golden(
    path: PathBuf,
    actual: &Any,
    options: Options<'_>,
    bless: Option<bool>,
) -> PyResult<Option<String>> {
    let mut options = Checked::new(options)?;
    let frames = options.reading.all_bytes("actual", actual)?;
    options.with_comparison(|_| ())?;
    let Checked { ignore, relative, by_flow, reading, table } = options;
    let golden = table.map_or_else(|| Golden::packets(reading.link()), Golden::table);
    let golden = golden.dialect(Dialect::rules(&reading.dialect)).ignore(ignore).relative(relative);
    let golden =
        bless.into_iter().fold(if by_flow { golden.by_flow() } else { golden }, Golden::bless);
    let frames = Vec::from_iter(frames.iter().map(|it| it.as_bytes()));
    Ok(actual
        .py()
        .detach(|| golden.check(path, &frames).err().map(|mismatch| mismatch.to_string())))
}
