//! Draws each flow's PSNs against one axis of time.

mod axis;
mod trace;

use std::cmp::Reverse;
use std::ops::Range;
use std::time::Duration;

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use self::axis::Axis;
use self::trace::{SORTS, Trace};
use super::flow_words as words;
use crate::flow::{Cause, Flow, Incident, IncidentKind, Mark, Sort};
use crate::rc::psn::Psn;

/// The most flows whose points are kept, and the most that are drawn.
const KEPT_FLOWS: usize = 1024;
const PANELS: usize = 6;
/// The most events of one flow that are shaded, and the most that are labelled.
const SHADED: usize = 200;
const LABELLED: usize = 4;

const WIDTH: i32 = 960;
const HEADING: i32 = 62;
const PANEL: i32 = 268;
const FOOT: i32 = 22;
/// Where the points lie in a panel. Its name and the labels of its events are above them.
const PLOT_X: Range<i32> = 84..WIDTH - 24;
const PLOT_Y: Range<i32> = 46..PANEL - 26;

const GRID: RGBColor = RGBColor(0xe4, 0xe4, 0xe4);
const GREY: RGBColor = RGBColor(0x66, 0x66, 0x66);
const LOST: RGBColor = RGBColor(0xfd, 0xf0, 0xd5);
const ALARM: RGBColor = RGBColor(0xc4, 0x1e, 0x00);

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

#[derive(Default)]
pub struct Chart {
    traces: Vec<Trace>,
    /// The first frame's time, unless the input has none.
    origin: Option<Duration>,
}

/// A flow, and the events of it that are shown.
struct Panel<'a> {
    flow: &'a Flow,
    trace: &'a Trace,
    /// The costliest come first.
    events: Vec<&'a Incident>,
}

impl Chart {
    /// Takes the time of each frame, of which the first counts.
    pub fn start(&mut self, time: Option<Duration>) {
        self.origin = self.origin.or(time);
    }

    pub fn add(&mut self, Mark { frame, time, place }: Mark) {
        if place.flow < KEPT_FLOWS && place.sort != Sort::Other {
            let x = self.x(frame, time);
            self.traces.resize(self.traces.len().max(place.flow + 1), Trace::default());
            self.traces[place.flow].add(place.sort, x, place.psn.map(Psn::unwrapped));
        }
    }

    fn x(&self, frame: u64, time: Option<Duration>) -> f64 {
        let Some(origin) = self.origin else { return frame as f64 };
        let time = time.unwrap_or(origin);
        time.saturating_sub(origin).as_secs_f64() - origin.saturating_sub(time).as_secs_f64()
    }

    /// Each flow comes with its index. Those with the most wrong with them are drawn first, and then the busiest.
    pub fn draw(&self, title: &str, flows: &[(usize, &Flow)]) -> Result<String> {
        let mut panels = Vec::from_iter(flows.iter().filter_map(|&(index, flow)| {
            let trace = self.traces.get(index).filter(|trace| trace.dots().next().is_some())?;
            let mut events = Vec::from_iter(flow.events.iter().filter(|it| label(it).is_some()));
            events.sort_by_key(|it| Reverse(it.cost()));
            events.truncate(SHADED);
            Some(Panel { flow, trace, events })
        }));
        panels.sort_by_key(|it| Reverse((words::trouble(it.flow), it.flow.requests)));
        let mut title =
            title.replace(|c: char| c.is_control() || c > '\u{fffd}' && c < '\u{10000}', "?");
        match panels.len() {
            0 => title += ": no flow has requests with PSNs in sequence",
            count if count > PANELS => title += &format!(": {PANELS} of {count} flows"),
            _ => {}
        }
        panels.truncate(PANELS);
        let dots = panels.iter().flat_map(|it| it.trace.dots()).map(|dot| dot.x);
        let events = panels.iter().flat_map(|it| &it.events).map(|it| self.x(it.frame, it.time));
        let time = Axis::new(dots.chain(events).collect(), 0.0, PLOT_X.len() as f64);

        let mut svg = String::new();
        let height = HEADING + PANEL * panels.len() as i32 + FOOT;
        let root =
            SVGBackend::with_string(&mut svg, (WIDTH as u32, height as u32)).into_drawing_area();
        root.fill(&WHITE)?;
        root.draw(&Text::new(title, (12, 8), ("sans-serif", 20)))?;
        draw_legend(&root, &panels)?;
        for (top, panel) in (HEADING..).step_by(PANEL as usize).zip(&panels) {
            self.draw_panel(&root.clone().shrink((0, top), (WIDTH, PANEL)), panel, &time)?;
        }
        if !panels.is_empty() {
            let middle = (PLOT_X.start + PLOT_X.end) / 2;
            write(&root, &self.time_scale(&time).name, (middle, height - 14), HPos::Center, BLACK)?;
        }
        root.present()?;
        drop(root);
        Ok(svg)
    }

    fn time_scale(&self, time: &Axis) -> Scale {
        const APART: f64 = 90.0;
        let finest = if self.origin.is_some() { 1e-9 } else { 1.0 };
        let step = time.step(APART, finest);
        let (unit, name) = match step {
            _ if self.origin.is_none() => (1.0, "frame"),
            0.5.. => (1.0, "time (s)"),
            0.000_1.. => (1e-3, "time (ms)"),
            _ => (1e-6, "time (µs)"),
        };
        let decimals = (unit / step).log10().ceil().max(0.0) as usize;
        let label = |tick: f64| (tick, format!("{:.decimals$}", tick / unit));
        Scale { name: name.into(), ticks: time.ticks(step, APART).into_iter().map(label).collect() }
    }

    fn draw_panel(&self, area: &Area<'_>, panel: &Panel<'_>, time: &Axis) -> Result<()> {
        const APART: f64 = 32.0;
        let psns = panel.trace.dots().map(|dot| dot.psn as f64).collect();
        let psns = Axis::new(psns, 256.0, PLOT_Y.len() as f64);
        let x = |value: f64| PLOT_X.start + time.pixel(value).round() as i32;
        let y = |value: f64| PLOT_Y.end - psns.pixel(value).round() as i32;
        area.draw(&Text::new(caption(panel), (PLOT_X.start, 6), ("sans-serif", 17)))?;

        for event in &panel.events {
            let span = self.span(event);
            let corners = [(x(span.start), PLOT_Y.start), (x(span.end), PLOT_Y.end)];
            area.draw(&Rectangle::new(corners, LOST.filled()))?;
        }
        for (tick, label) in self.time_scale(time).ticks {
            line(area, (x(tick), PLOT_Y.start), (x(tick), PLOT_Y.end), GRID)?;
            write(area, &label, (x(tick), PLOT_Y.end + 11), HPos::Center, BLACK)?;
        }
        for tick in psns.ticks(psns.step(APART, 1.0), APART) {
            line(area, (PLOT_X.start, y(tick)), (PLOT_X.end, y(tick)), GRID)?;
            let label = (Psn::new(0) + tick as i64).to_string();
            write(area, &label, (PLOT_X.start - 6, y(tick)), HPos::Right, BLACK)?;
        }
        write(area, "PSN", (PLOT_X.start - 6, PLOT_Y.start - 12), HPos::Right, BLACK)?;
        area.draw(&Rectangle::new([(PLOT_X.start, PLOT_Y.start), (PLOT_X.end, PLOT_Y.end)], GREY))?;
        self.draw_breaks(area, time, &psns)?;
        self.draw_labels(area, panel, x)?;
        for (sort, series) in SORTS.into_iter().zip(&panel.trace.series) {
            series
                .dots()
                .try_for_each(|dot| area.draw(&mark(sort, (x(dot.x), y(dot.psn as f64)))))?;
        }
        Ok(())
    }

    /// The time that an event has cost. A resend ends that, and the others start it.
    fn span(&self, event: &Incident) -> Range<f64> {
        let shown = self.x(event.frame, event.time);
        let lost = event.lost.unwrap_or_default().as_secs_f64();
        if event.kind == IncidentKind::Resend { shown - lost..shown } else { shown..shown + lost }
    }

    fn draw_breaks(&self, area: &Area<'_>, time: &Axis, psns: &Axis) -> Result<()> {
        for gap in psns.breaks() {
            let [low, high] = [gap.pixels.start, gap.pixels.end].map(|it| PLOT_Y.end - it as i32);
            area.draw(&Rectangle::new([(PLOT_X.start, high), (PLOT_X.end, low)], GRID.filled()))?;
            let label = format!("{} PSNs left out", gap.length - 1.0);
            write(area, &label, (PLOT_X.start + 8, low.midpoint(high)), HPos::Left, GREY)?;
        }
        for gap in time.breaks() {
            let [left, right] =
                [gap.pixels.start, gap.pixels.end].map(|it| PLOT_X.start + it as i32);
            area.draw(&Rectangle::new([(left, PLOT_Y.start), (right, PLOT_Y.end)], GRID.filled()))?;
            let label = match self.origin {
                Some(_) => words::time(Duration::try_from_secs_f64(gap.length).unwrap_or_default()),
                None => format!("{} frames", gap.length - 1.0),
            };
            let font = ("sans-serif", 14).into_font().transform(FontTransform::Rotate270);
            let style = font.color(&GREY).pos(Pos::new(HPos::Center, VPos::Center));
            let middle = (left.midpoint(right), PLOT_Y.start.midpoint(PLOT_Y.end));
            area.draw(&Text::new(label + " left out", middle, style))?;
        }
        Ok(())
    }

    /// Names the costliest events, as far as their labels have room.
    fn draw_labels(
        &self,
        area: &Area<'_>,
        panel: &Panel<'_>,
        x: impl Fn(f64) -> i32,
    ) -> Result<()> {
        const LETTER: i32 = 7;
        let mut taken: Vec<Range<i32>> = Vec::new();
        for event in &panel.events {
            let Some(text) = label(event) else { continue };
            let place = x(self.x(event.frame, event.time));
            let half = LETTER * text.chars().count() as i32 / 2 + 4;
            let middle = place.min(WIDTH - half).max(PLOT_X.start + half);
            let room = middle - half..middle + half;
            let is_free = taken.iter().all(|it| it.end <= room.start || room.end <= it.start);
            let is_named = is_free && taken.len() < LABELLED;
            let colour = if event.is_milestone() { ALARM } else { GREY };
            if is_named || event.is_milestone() {
                line(area, (place, PLOT_Y.start - 4), (place, PLOT_Y.end), colour)?;
            }
            if is_named {
                write(area, &text, (middle, PLOT_Y.start - 12), HPos::Center, colour)?;
                taken.push(room);
            }
        }
        Ok(())
    }
}

/// The labels of the axis of time.
struct Scale {
    name: String,
    ticks: Vec<(f64, String)>,
}

fn caption(panel: &Panel<'_>) -> String {
    let flow = panel.flow;
    let outcome = flow.outcome.map(|outcome| words::outcome(outcome).to_owned());
    let lost = flow.lost.map(|lost| format!("{} lost", words::time(lost)));
    let sample = panel.trace.is_thinned().then(|| "a sample of the packets".to_owned());
    let remarks = Vec::from_iter([outcome, lost, sample].into_iter().flatten());
    let colon = if remarks.is_empty() { "" } else { ": " };
    format!("{}{colon}{}", words::name(flow), remarks.join(", "))
}

/// A gap has a mark of its own, and so is an event here only if it has cost time.
fn label(event: &Incident) -> Option<String> {
    let name = match (event.kind, event.cause) {
        (IncidentKind::Gap, _) if event.lost.is_none() => return None,
        (IncidentKind::Gap, _) => "gap",
        (IncidentKind::Resend, Some(Cause::Timeout)) => "timeout",
        (IncidentKind::Resend, Some(Cause::Rnr)) => return None,
        (IncidentKind::Resend, _) => "resend",
        (IncidentKind::RnrWait, _) => "RNR wait",
        (IncidentKind::FatalNak, _) => "fatal NAK",
        (IncidentKind::Reject, _) => "reject",
        (IncidentKind::Disconnect, _) => "disconnect",
        (IncidentKind::Restart, _) => "restart",
    };
    let lost = event.lost.map_or(String::new(), |lost| format!(" {}", words::time(lost)));
    Some(format!("{name}{lost}, frame {}", event.frame))
}

/// It has only the sorts that are in the picture.
fn draw_legend(root: &Area<'_>, panels: &[Panel<'_>]) -> Result<()> {
    const TOP: i32 = 44;
    let mut left = PLOT_X.start;
    for (index, sort) in SORTS.into_iter().enumerate() {
        if panels.iter().any(|it| it.trace.series[index].dots().next().is_some()) {
            let name = match sort {
                Sort::Request => "request",
                Sort::Resent => "resend",
                Sort::Gap => "after a gap",
                Sort::Ack => "ACK",
                Sort::Data => "READ data",
                Sort::Nak => "NAK",
                Sort::RnrNak => "RNR NAK",
                Sort::Cnp | Sort::Other => "CNP",
            };
            root.draw(&mark(sort, (left + 4, TOP)))?;
            write(root, name, (left + 14, TOP), HPos::Left, BLACK)?;
            left += 40 + 7 * name.len() as i32;
        }
    }
    if panels.iter().flat_map(|it| &it.events).any(|it| it.lost.is_some()) {
        root.draw(&Rectangle::new([(left - 4, TOP - 7), (left + 10, TOP + 7)], LOST.filled()))?;
        write(root, "time lost", (left + 14, TOP), HPos::Left, BLACK)?;
    }
    Ok(())
}

fn write(
    area: &Area<'_>,
    text: &str,
    place: (i32, i32),
    side: HPos,
    colour: RGBColor,
) -> Result<()> {
    let style = ("sans-serif", 14).into_font().color(&colour).pos(Pos::new(side, VPos::Center));
    Ok(area.draw(&Text::new(text, place, style))?)
}

fn line(area: &Area<'_>, from: (i32, i32), to: (i32, i32), colour: RGBColor) -> Result<()> {
    Ok(area.draw(&PathElement::new([from, to], colour))?)
}

/// Each sort differs in shape as well as in colour.
fn mark<'a>(sort: Sort, place: (i32, i32)) -> DynElement<'static, SVGBackend<'a>, (i32, i32)> {
    let (x, y) = place;
    let green = RGBColor(0x00, 0x9e, 0x73);
    let purple = RGBColor(0xaa, 0x44, 0x99);
    match sort {
        Sort::Request => Circle::new(place, 2, RGBColor(0x00, 0x72, 0xb2).filled()).into_dyn(),
        Sort::Resent => {
            let orange = RGBColor(0xe6, 0x8a, 0x00);
            Rectangle::new([(x - 2, y - 2), (x + 2, y + 2)], orange.filled()).into_dyn()
        }
        Sort::Gap => Circle::new(place, 4, BLACK).into_dyn(),
        Sort::Ack => PathElement::new([(x - 3, y), (x + 5, y)], green.stroke_width(2)).into_dyn(),
        Sort::Data => Circle::new(place, 2, green).into_dyn(),
        Sort::Nak => Cross::new(place, 4, ALARM.stroke_width(2)).into_dyn(),
        Sort::RnrNak => {
            let corners = [(x, y - 6), (x + 6, y), (x, y + 6), (x - 6, y)];
            Polygon::new(corners, purple.filled()).into_dyn()
        }
        Sort::Cnp | Sort::Other => TriangleMarker::new(place, 5, GREY.filled()).into_dyn(),
    }
}
