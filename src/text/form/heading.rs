//! A line that names the columns below it, as in a spreadsheet or an export of a logic analyser.

/// Where `N` signals are among the columns.
#[derive(Debug)]
pub(super) struct Heading<const N: usize> {
    separator: Option<char>,
    width: usize,
    columns: [Option<usize>; N],
    /// Whether more than one column is named for the first signal.
    pub(super) has_many_buses: bool,
}

impl<const N: usize> Heading<N> {
    /// Finds the names that end with each signal, such as `rx_tdata[63:0]` or `tdata0`. Of several for
    /// one signal, that which starts like the first signal's is taken.
    pub(super) fn of(text: &str, signals: [&str; N]) -> Option<Self> {
        let separator = [';', '\t', ','].into_iter().find(|&it| text.contains(it));
        let mut width = 0;
        let mut named: [Vec<(usize, String)>; N] = std::array::from_fn(|_| Vec::new());
        for (column, cell) in cells(text, separator).enumerate().filter(|it| !it.1.is_empty()) {
            let name = cell.split('[').next()?.trim_end().to_ascii_lowercase();
            for (signal, columns) in signals.iter().zip(&mut named) {
                columns.extend(stem(&name, signal).map(|stem| (column, stem.into())));
            }
            width = column + 1;
        }
        let (_, bus) = named[0].first()?;
        let mut columns = [None; N];
        for (column, named) in columns.iter_mut().zip(&named).filter(|it| !it.1.is_empty()) {
            *column = Some(named.iter().find(|it| named.len() == 1 || it.1 == *bus)?.0);
        }
        Some(Self { separator, width, columns, has_many_buses: named[0].len() > 1 })
    }

    pub(super) const fn has(&self, signal: usize) -> bool {
        self.columns[signal].is_some()
    }

    pub(super) const fn has_separator(&self) -> bool {
        self.separator.is_some()
    }

    /// The cell of each signal and then the other cells, if the line has this heading's columns.
    pub(super) fn row<'t>(&self, text: &'t str) -> Option<([Option<&'t str>; N], Vec<&'t str>)> {
        let cells = Vec::from_iter(cells(text, self.separator));
        let (own, surplus) = cells.split_at_checked(self.width)?;
        let others = (0..self.width).filter(|&column| !self.columns.contains(&Some(column)));
        surplus.iter().all(|cell| cell.is_empty()).then(|| {
            (self.columns.map(|column| Some(own[column?])), others.map(|at| own[at]).collect())
        })
    }
}

/// What a name has before the signal. The `t` that AXI gives each signal may be left out, unless a number follows.
fn stem<'n>(name: &'n str, signal: &str) -> Option<&'n str> {
    let unnumbered = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_');
    let with_t = unnumbered.strip_suffix(signal).and_then(|stem| stem.strip_suffix('t'));
    with_t.or(name.strip_suffix(signal))
}

/// Without a separator, any space is one. A separator within quotes is text.
fn cells(text: &str, separator: Option<char>) -> impl Iterator<Item = &str> {
    let mut is_quoted = false;
    let cells = text.split(move |c: char| {
        is_quoted ^= c == '"';
        !is_quoted && separator.map_or(c.is_whitespace(), |it| c == it)
    });
    let cells = cells.filter(move |cell| separator.is_some() || !cell.is_empty());
    cells.map(|cell| cell.trim().trim_matches('"').trim())
}
