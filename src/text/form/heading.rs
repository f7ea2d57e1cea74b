//! A line that names the columns below it, as in a spreadsheet or an export of a logic analyser.

/// Where `N` signals are among the columns.
#[derive(Debug)]
pub(super) struct Heading<const N: usize> {
    separator: Option<char>,
    width: usize,
    columns: [Option<usize>; N],
    /// Whether each signal is named more than once.
    is_repeated: [bool; N],
}

impl<const N: usize> Heading<N> {
    /// Finds the names that end with each signal, such as `rx_tdata[63:0]`.
    pub(super) fn of(text: &str, signals: [&str; N]) -> Option<Self> {
        let separator = [';', '\t', ','].into_iter().find(|&it| text.contains(it));
        let mut heading = Self { separator, width: 0, columns: [None; N], is_repeated: [false; N] };
        for (column, cell) in cells(text, separator).enumerate().filter(|it| !it.1.is_empty()) {
            let name = cell.split('[').next()?.trim_end().to_ascii_lowercase();
            let signal = signals.iter().position(|signal| name.ends_with(signal));
            if let Some(signal) = signal {
                heading.is_repeated[signal] |= heading.columns[signal].replace(column).is_some();
            }
            heading.width = column + 1;
        }
        Some(heading)
    }

    pub(super) const fn has(&self, signal: usize) -> bool {
        self.columns[signal].is_some()
    }

    pub(super) fn repeated(&self) -> impl Iterator<Item = usize> {
        (0..N).filter(|&signal| self.is_repeated[signal])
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
