//! An axis that leaves out the long stretches on which nothing lies.

use std::ops::Range;

const MOST_BREAKS: usize = 5;
/// The pixels of a break, and the fewest of a stretch between two.
const BREAK: f64 = 14.0;
const NARROWEST: f64 = 16.0;

/// Some values that lie together, and their pixels.
#[derive(Clone, Debug, PartialEq)]
struct Stretch {
    values: Range<f64>,
    pixels: Range<f64>,
}

#[derive(Debug)]
pub struct Axis {
    stretches: Vec<Stretch>,
    /// Pixels for each unit, which is the same on every stretch.
    scale: f64,
}

/// Where some values are left out.
pub struct Break {
    pub pixels: Range<f64>,
    pub length: f64,
}

impl Axis {
    /// A gap among the `values` is left out if it is longer than all that is shown, and than `least`.
    pub fn new(mut values: Vec<f64>, least: f64, pixels: f64) -> Self {
        values.sort_by(f64::total_cmp);
        let first = values.first().copied().unwrap_or(0.0);
        let last = values.last().copied().unwrap_or(0.0);
        let length = |gap: &Range<f64>| gap.end - gap.start;
        let mut gaps = Vec::from_iter(values.windows(2).map(|pair| pair[0]..pair[1]));
        gaps.sort_by(|one, other| length(other).total_cmp(&length(one)));
        let mut rest = last - first;
        let mut shown = rest;
        let mut breaks = 0;
        // A few values alone are no burst, and are best seen at their true distances.
        for (index, gap) in gaps.iter().enumerate().take(MOST_BREAKS.min(gaps.len() / 4)) {
            rest -= length(gap);
            if length(gap) > rest.max(least) {
                breaks = index + 1;
                shown = rest;
            }
        }
        gaps.truncate(breaks);
        gaps.sort_by(|one, other| one.start.total_cmp(&other.start));

        let free = pixels - breaks as f64 * (BREAK + NARROWEST) - NARROWEST;
        let scale = if shown > 0.0 { free / shown } else { 0.0 };
        let margins = if shown > 0.0 { NARROWEST } else { NARROWEST + free / (breaks + 1) as f64 };
        let starts = [first].into_iter().chain(gaps.iter().map(|gap| gap.end));
        let ends = gaps.iter().map(|gap| gap.start).chain([last]);
        let mut stretches = Vec::new();
        let mut edge = 0.0;
        for (start, end) in starts.zip(ends) {
            let width = (end - start) * scale + margins;
            stretches.push(Stretch { values: start..end, pixels: edge..edge + width });
            edge += width + BREAK;
        }
        Self { stretches, scale }
    }

    pub fn pixel(&self, value: f64) -> f64 {
        let index = self.stretches.partition_point(|it| it.values.start <= value).saturating_sub(1);
        let Stretch { values, pixels } = &self.stretches[index];
        let from_middle = value.clamp(values.start, values.end) - values.start.midpoint(values.end);
        pixels.start.midpoint(pixels.end) + from_middle * self.scale
    }

    pub fn breaks(&self) -> impl Iterator<Item = Break> {
        self.stretches.windows(2).map(|pair| Break {
            pixels: pair[0].pixels.end..pair[1].pixels.start,
            length: pair[1].values.start - pair[0].values.end,
        })
    }

    /// The distance between round values that are at least `apart` pixels from one another.
    pub fn step(&self, apart: f64, finest: f64) -> f64 {
        let least = if self.scale > 0.0 { (apart / self.scale).max(finest) } else { finest };
        let power = 10_f64.powf(least.log10().floor());
        let mut steps = [1.0, 2.0, 5.0].into_iter().map(|it| it * power);
        steps.find(|step| *step >= least).unwrap_or(10.0 * power)
    }

    /// The values to label: the multiples of `step`, and the start of a stretch that has none.
    pub fn ticks(&self, step: f64, apart: f64) -> Vec<f64> {
        let mut ticks: Vec<f64> = Vec::new();
        for Stretch { values, .. } in &self.stretches {
            let multiples =
                (values.start / step).ceil() as i64..=(values.end / step).floor() as i64;
            let start = multiples.is_empty().then_some(values.start);
            for tick in multiples.map(|it| it as f64 * step).chain(start) {
                if ticks
                    .last()
                    .is_none_or(|last| self.pixel(tick) - self.pixel(*last) >= apart * 0.7)
                {
                    ticks.push(tick);
                }
            }
        }
        ticks
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_late_value_leaves_a_burst_its_width() {
        let axis = Axis::new((0..100).map(f64::from).chain([1e6]).collect(), 0.0, 800.0);
        assert!(axis.pixel(99.0) - axis.pixel(0.0) > 700.0 && axis.pixel(1e6) <= 800.0);
        assert_eq!(Vec::from_iter(axis.breaks().map(|it| it.length)), [1e6 - 99.0]);
    }

    #[test]
    fn even_values_have_no_break_and_one_value_has_a_place() {
        assert_eq!(Axis::new((0..9).map(f64::from).collect(), 0.0, 800.0).breaks().count(), 0);
        let axis = Axis::new(vec![7.0], 0.0, 800.0);
        assert_eq!((axis.pixel(7.0), axis.ticks(axis.step(80.0, 1.0), 80.0)), (400.0, vec![7.0]));
    }
}
