//! The points of one flow, in bounded memory.

use crate::flow::Sort;

/// The sorts that are drawn, each over those before it.
pub const SORTS: [Sort; 8] = [
    Sort::Data,
    Sort::Ack,
    Sort::Request,
    Sort::Resent,
    Sort::Gap,
    Sort::Cnp,
    Sort::RnrNak,
    Sort::Nak,
];
/// The most points of one sort. Past that, every other one is let go.
const MOST_POINTS: usize = 512;

#[derive(Clone, Copy)]
pub struct Dot {
    /// Seconds since the first frame, or the frame's number.
    pub x: f64,
    pub psn: i64,
}

#[derive(Clone, Default)]
pub struct Series {
    sample: Vec<Dot>,
    /// The latest point, unless it is in the sample. A flow's end is always shown.
    last: Option<Dot>,
    seen: u64,
    /// One point in two to this power is kept.
    thinning: u32,
}

impl Series {
    fn add(&mut self, dot: Dot) {
        self.last = Some(dot);
        if self.seen.trailing_zeros() >= self.thinning {
            self.sample.extend(self.last.take());
        }
        self.seen += 1;
        if self.sample.len() > MOST_POINTS {
            self.sample = self.sample.iter().copied().step_by(2).collect();
            self.thinning += 1;
        }
    }

    pub fn dots(&self) -> impl Iterator<Item = Dot> {
        self.sample.iter().copied().chain(self.last)
    }
}

#[derive(Clone, Default)]
pub struct Trace {
    pub series: [Series; SORTS.len()],
    latest: Option<i64>,
}

impl Trace {
    /// A packet without a PSN lies at that of the one before.
    pub fn add(&mut self, sort: Sort, x: f64, psn: Option<i64>) {
        self.latest = psn.or(self.latest);
        if let Some(index) = SORTS.iter().position(|it| *it == sort)
            && let Some(psn) = self.latest
        {
            self.series[index].add(Dot { x, psn });
        }
    }

    pub fn dots(&self) -> impl Iterator<Item = Dot> {
        self.series.iter().flat_map(Series::dots)
    }

    pub fn is_thinned(&self) -> bool {
        self.series.iter().any(|series| series.thinning > 0)
    }
}
