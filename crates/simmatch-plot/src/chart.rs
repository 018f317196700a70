//! Medians with their quartiles, as curves with bands or as points with bars.

use std::ops::Range;

use plotters::prelude::*;

use crate::Axis;
use crate::canvas::{
    Anchor, Area, Drawn, Look, PALETTE, font, pen, points, size, text_width, write,
};

/// With more labels than this in a figure, each panel starts the colours again.
const DISTINCT: usize = 7;

/// A median and its quartiles.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    /// The position.
    pub x: f64,
    /// The lower quartile, the median and the upper quartile.
    pub y: [f64; 3],
}

impl Point {
    /// A single value, with no spread.
    pub fn at(x: f64, y: f64) -> Self {
        Self { x, y: [y; 3] }
    }
}

/// How a series is drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// A curve with a band.
    Line,
    /// Markers with bars.
    Points,
    /// A dashed black curve, for theory and optima.
    Reference,
}

/// One curve or set of points. Series with one label share a colour and an entry in the legend.
#[derive(Clone, Debug)]
pub struct Series {
    /// Its name in the legend.
    pub label: String,
    /// How it is drawn.
    pub style: Style,
    /// Its values, in order.
    pub points: Vec<Point>,
}

/// Series on two axes.
#[derive(Clone, Debug)]
pub struct Chart {
    /// The axis of positions. If it has categories, it runs down the side, so that they can be read.
    pub x: Axis,
    /// The axis of values.
    pub y: Axis,
    /// What is drawn.
    pub series: Vec<Series>,
    /// Whether a legend goes below the chart.
    pub legend: bool,
}

impl Chart {
    /// A chart with a legend if it has several series.
    pub fn new(x: Axis, y: Axis, series: Vec<Series>) -> Self {
        Self { x, y, legend: series.len() > 1, series }
    }

    /// The first series with each label.
    pub(crate) fn entries(&self) -> Vec<&Series> {
        let first = |(at, series): &(usize, &Series)| {
            self.series[..*at].iter().all(|other| other.label != series.label)
        };
        self.series.iter().enumerate().filter(first).map(|(_, series)| series).collect()
    }

    fn coloured_labels(&self) -> Vec<&str> {
        self.entries()
            .into_iter()
            .filter(|series| series.style != Style::Reference)
            .map(|series| series.label.as_str())
            .collect()
    }

    pub(crate) fn look(&self, series: &Series, palette: &[&str]) -> Look {
        let own = self.coloured_labels();
        let order = if self.legend && palette.len() <= DISTINCT { palette } else { &own };
        // Several curves without a legend keep off the colours that the legends explain.
        let apart = !self.legend && own.len() > 1 && palette.len() + own.len() <= PALETTE.len();
        let place = order.iter().position(|label| *label == series.label);
        let place = place.map(|place| if apart { place + palette.len() } else { place });
        let place = place.map(|place| if self.legend { place } else { place % PALETTE.len() });
        Look(place.filter(|_| series.style != Style::Reference))
    }

    pub(crate) fn draw(&self, area: &Area<'_>, palette: &[&str]) -> Drawn {
        let (all, (width, height)) =
            (|| self.series.iter().flat_map(|series| &series.points), size(area));
        let sideways = !self.x.categories.is_empty();
        let x = self.x.scale(all().map(|point| point.x), (width / 36.0).clamp(4.0, 8.0));
        let y = self.y.scale(all().flat_map(|point| point.y), if sideways { 4.5 } else { 6.5 });
        let (mut across, mut up) = ((x.clone(), &self.x), (y.clone(), &self.y));
        // Categories read from the top down.
        let last = self.x.categories.len() as f64 - 1.0;
        if sideways {
            std::mem::swap(&mut across, &mut up);
            up.0.ticks.iter_mut().for_each(|tick| tick.0 = last - tick.0);
        }
        let place = |x: f64, y: f64| if sideways { (y, last - x) } else { (x, y) };

        let widest = up.0.ticks.iter().map(|tick| text_width(&tick.1)).fold(0.0, f64::max);
        let (left, right, bottom) =
            (widest.min(0.5 * width) + if sideways { 10.0 } else { 18.0 }, 9.0, 24.0);
        write(area, &across.1.label, (0.5 * (left + width - right), height - 5.0), Anchor::Centre)?;
        write(area, &up.1.label, (6.0, 0.5 * (height - bottom)), Anchor::Upright)?;
        let mut chart = ChartBuilder::on(area)
            .margin_top(points(3.0))
            .margin_right(points(right))
            .x_label_area_size(points(bottom))
            .y_label_area_size(points(left))
            .build_cartesian_2d(across.0, up.0)?;
        chart
            .configure_mesh()
            .light_line_style(TRANSPARENT)
            .bold_line_style(pen(RGBColor(235, 235, 235), 0.4))
            .axis_style(pen(BLACK, 0.5))
            .set_all_tick_mark_size(points(2.5))
            .label_style(font())
            .draw()?;

        let labels = self.coloured_labels();
        let visible = |series: &Series| -> Vec<Vec<Point>> {
            // Side by side within a category, so that equal values do not hide each other.
            let rank = labels.iter().position(|label| *label == series.label).filter(|_| sideways);
            let dodge =
                rank.map_or(0.0, |rank| 0.7 * ((rank as f64 + 0.5) / labels.len() as f64 - 0.5));
            let plotted = |point: &Point| Point {
                x: self.x.plotted(point.x) + dodge,
                y: point.y.map(|y| self.y.plotted(y)),
            };
            let mut plotted: Vec<Point> = series.points.iter().map(plotted).collect();
            if series.style != Style::Points {
                plotted = with_crossings(&plotted, &y.range);
            }
            // plotters would pin a point outside the range to the edge, drawing a false plateau.
            plotted
                .split(|point| !x.holds(point.x) || !y.holds(point.y[1]))
                .map(<[Point]>::to_vec)
                .collect()
        };
        let edge = |point: &Point, side: usize| {
            place(point.x, if point.y[side].is_nan() { y.range.start } else { point.y[side] })
        };
        let plot = chart.plotting_area();
        for series in self.series.iter().filter(|series| series.style == Style::Line) {
            for run in visible(series)
                .iter()
                .filter(|run| run.iter().any(|point| point.y[0] != point.y[2]))
            {
                let outline: Vec<_> = run
                    .iter()
                    .map(|point| edge(point, 0))
                    .chain(run.iter().rev().map(|point| edge(point, 2)))
                    .collect();
                plot.draw(&Polygon::new(outline, self.look(series, palette).colour().mix(0.18)))?;
            }
        }
        // The first series is the subject, so it goes on top, with only the references above it.
        let mut order: Vec<&Series> = self.series.iter().rev().collect();
        order.sort_by_key(|series| series.style == Style::Reference);
        for series in order {
            let look = self.look(series, palette);
            for run in visible(series) {
                let (base, on_page) = (area.get_base_pixel(), |at| plot.map_coordinate(&at));
                let at = |point: &Point, side| {
                    let (x, y) = on_page(edge(point, side));
                    (x - base.0, y - base.1)
                };
                if series.style != Style::Points && run.len() > 1 {
                    let width = if self.series.len() > 8 { 0.7 } else { 1.1 };
                    look.line(area, run.iter().map(|point| at(point, 1)).collect(), width)?;
                    continue;
                }
                for point in &run {
                    area.draw(&PathElement::new(
                        [at(point, 0), at(point, 2)],
                        pen(look.colour(), 0.8),
                    ))?;
                    if series.points.len() > 30 {
                        area.draw(&Circle::new(at(point, 1), points(1.1), look.colour().filled()))?;
                    } else {
                        look.marker(area, at(point, 1))?;
                    }
                }
            }
        }
        Ok(())
    }
}

/// Adds the points at which a curve leaves or enters the `range`, so that it runs to the edge.
fn with_crossings(points: &[Point], range: &Range<f64>) -> Vec<Point> {
    let inside = |point: &Point| (range.start..=range.end).contains(&point.y[1]);
    let crossing = |pair: &[Point]| {
        let (from, to) = if inside(&pair[0]) { (pair[0], pair[1]) } else { (pair[1], pair[0]) };
        let edge = to.y[1].clamp(range.start, range.end);
        let share = (edge - from.y[1]) / (to.y[1] - from.y[1]);
        // A curve that diverges reaches the edge; one that falls to zero on a log axis just ends.
        (inside(&from) && to.y[1] > f64::MIN && !inside(&to))
            .then(|| Point::at(from.x + share * (to.x - from.x), edge))
    };
    let later = points.windows(2).flat_map(|pair| crossing(pair).into_iter().chain([pair[1]]));
    points.first().copied().into_iter().chain(later).collect()
}
