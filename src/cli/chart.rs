//! Draws each flow's PSNs against time.

use std::ops::Range;
use std::time::Duration;

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;

use crate::capture::Frame;
use crate::cli::command::flows;
use crate::flow::{Event, Flow, Point};

/// The most flows whose points are kept, and the most that are drawn.
const KEPT_FLOWS: usize = 1024;
const PANELS: usize = 6;
/// The most points of one sort in one flow. Past that, every other one is let go.
const MOST_POINTS: usize = 512;
const SIZE: (u32, u32) = (960, 260);
const HEADING: u32 = 56;

const SORTS: [(Event, &str, RGBColor); 5] = [
    (Event::Request, "request", RGBColor(0x00, 0x72, 0xb2)),
    (Event::Resent, "resend", RGBColor(0xe6, 0x9f, 0x00)),
    (Event::Gap, "after a gap", RGBColor(0x00, 0x00, 0x00)),
    (Event::Nak, "NAK", RGBColor(0xd5, 0x2e, 0x00)),
    (Event::Cnp, "CNP", RGBColor(0x00, 0x9e, 0x73)),
];

#[derive(Clone, Default)]
struct Series {
    points: Vec<(f64, i64)>,
    seen: u64,
    /// One point in two to this power is kept.
    thinning: u32,
}

#[derive(Clone, Default)]
struct Trace {
    series: [Series; SORTS.len()],
    latest: Option<i64>,
}

#[derive(Default)]
pub struct Chart {
    traces: Vec<Trace>,
    /// The first frame's time, unless the input has none.
    origin: Option<Duration>,
}

impl Chart {
    pub fn add(&mut self, frame: &Frame<'_>, point: Point) {
        let sort = SORTS.iter().position(|(event, ..)| *event == point.event);
        let Some(sort) = sort.filter(|_| point.flow < KEPT_FLOWS) else { return };
        let x = frame.time.map_or(frame.number as f64, |time| {
            time.saturating_sub(*self.origin.get_or_insert(time)).as_secs_f64() * 1e3
        });
        self.traces.resize(self.traces.len().max(point.flow + 1), Trace::default());
        let Trace { series, latest } = &mut self.traces[point.flow];
        *latest = point.position.or(*latest);
        let series = &mut series[sort];
        series.points.extend(
            latest.filter(|_| series.seen.trailing_zeros() >= series.thinning).map(|y| (x, y)),
        );
        series.seen += 1;
        if series.points.len() > MOST_POINTS {
            series.points = series.points.iter().copied().step_by(2).collect();
            series.thinning += 1;
        }
    }

    /// The flows that have the most wrong with them come first, and then the busiest.
    pub fn draw(&self, title: &str, flows: &[Flow]) -> Result<String> {
        let mut shown = Vec::from_iter(
            flows.iter().zip(&self.traces).filter(|(_, trace)| trace.latest.is_some()),
        );
        shown.sort_by_key(|(flow, _)| std::cmp::Reverse((flows::trouble(flow), flow.requests)));
        let mut title =
            title.replace(|c: char| c.is_control() || c > '\u{fffd}' && c < '\u{10000}', "?");
        match shown.len() {
            0 => title += ": no flow has requests with PSNs in sequence",
            count if count > PANELS => title += &format!(": {PANELS} of {count} flows"),
            _ => {}
        }
        shown.truncate(PANELS);
        let mut svg = String::new();
        let size = (SIZE.0, HEADING + SIZE.1 * shown.len() as u32);
        let root = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        root.fill(&WHITE)?;
        let (heading, panels) = root.split_vertically(HEADING);
        heading.draw(&Text::new(title, (12, 8), ("sans-serif", 20)))?;
        for (at, (event, name, colour)) in (20..).step_by(130).zip(SORTS) {
            heading.draw(&mark(event, colour, (at, 44)))?;
            heading.draw(&Text::new(name, (at + 12, 38), ("sans-serif", 15)))?;
        }
        for (panel, (flow, trace)) in panels.split_evenly((shown.len().max(1), 1)).iter().zip(shown)
        {
            self.draw_panel(panel, flow, trace)?;
        }
        root.present()?;
        drop((root, heading, panels));
        Ok(svg)
    }

    fn draw_panel(
        &self,
        panel: &DrawingArea<SVGBackend<'_>, Shift>,
        flow: &Flow,
        trace: &Trace,
    ) -> Result<()> {
        let points = trace.series.iter().flat_map(|series| &series.points);
        let (xs, ys) = (
            with_margins(points.clone().map(|it| it.0)),
            with_margins(points.map(|it| it.1 as f64)),
        );
        let is_thinned = trace.series.iter().any(|series| series.thinning > 0);
        let caption =
            flows::name(flow) + if is_thinned { " (a sample of the packets)" } else { "" };
        let mut chart = ChartBuilder::on(panel)
            .caption(caption, ("sans-serif", 17))
            .margin(8)
            .margin_right(30)
            .x_label_area_size(36)
            .y_label_area_size(84)
            .build_cartesian_2d(xs, ys.start.floor() as i64..ys.end.ceil() as i64)?;
        chart
            .configure_mesh()
            .max_light_lines(1)
            .light_line_style(TRANSPARENT)
            .bold_line_style(BLACK.mix(0.1))
            .y_labels(6)
            .label_style(("sans-serif", 14))
            .x_desc(if self.origin.is_some() { "time (ms)" } else { "frame" })
            .y_desc("PSN")
            .y_label_formatter(&|position| position.rem_euclid(1 << 24).to_string())
            .draw()?;
        for ((event, _, colour), series) in SORTS.into_iter().zip(&trace.series) {
            for point in &series.points {
                let (at, base) = (chart.backend_coord(point), panel.get_base_pixel());
                panel.draw(&mark(event, colour, (at.0 - base.0, at.1 - base.1)))?;
            }
        }
        Ok(())
    }
}

/// Each sort differs in shape as well as in colour.
fn mark<'a>(
    event: Event,
    colour: RGBColor,
    at: (i32, i32),
) -> DynElement<'static, SVGBackend<'a>, (i32, i32)> {
    match event {
        Event::Request => Circle::new(at, 2, colour.filled()).into_dyn(),
        Event::Resent => {
            Rectangle::new([(at.0 - 2, at.1 - 2), (at.0 + 3, at.1 + 3)], colour.filled()).into_dyn()
        }
        Event::Gap => Circle::new(at, 4, colour).into_dyn(),
        Event::Nak => Cross::new(at, 4, colour.stroke_width(2)).into_dyn(),
        _ => TriangleMarker::new(at, 5, colour.filled()).into_dyn(),
    }
}

fn with_margins(values: impl Iterator<Item = f64> + Clone) -> Range<f64> {
    let (least, most) = (values.clone().fold(f64::MAX, f64::min), values.fold(f64::MIN, f64::max));
    let margin = if most > least { (most - least) * 0.04 } else { 1.0 };
    least - margin..most + margin
}
