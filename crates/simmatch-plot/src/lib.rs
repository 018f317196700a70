//! One figure style for the experiments and the reports, drawn with plotters as SVG.
//!
//! A figure is 180 mm wide, the text width of a two-column journal, with 7 pt type.

mod axis;
mod canvas;
mod chart;
mod circuit;
mod legend;
mod picture;

use plotters::prelude::*;
use simmatch_core::{Error, Result};

pub use self::axis::Axis;
use self::canvas::{Anchor, Area, Drawn, points, write};
pub use self::chart::{Chart, Point, Series, Style};
use self::legend::Legend;
pub use self::picture::{Colours, Picture};

/// The width of every figure, in millimetres.
pub const WIDTH_MM: f64 = 180.0;
const WIDTH: f64 = WIDTH_MM / 25.4 * 72.0;
const TITLE_HEIGHT: f64 = 15.0;

/// What a panel shows.
#[derive(Clone, Debug)]
pub enum Content {
    /// Curves or points on two axes.
    Chart(Chart),
    /// A matrix as colours.
    Picture(Picture),
    /// A diagram of the network.
    Circuit,
}

/// One lettered part of a figure.
#[derive(Clone, Debug)]
pub struct Panel {
    /// The heading.
    pub title: String,
    /// The share of the figure's width that it takes. Panels fill rows from the left.
    pub width: f64,
    /// Its height without heading and legend, as a share of the figure's width.
    pub height: f64,
    /// What it shows.
    pub content: Content,
}

impl Panel {
    fn chart(&self) -> Option<&Chart> {
        if let Content::Chart(chart) = &self.content { Some(chart) } else { None }
    }
}

/// A row of panels with its legends: one for each panel, or one for the row if that says the same.
struct Row<'a> {
    panels: &'a [Panel],
    legends: Vec<(f64, Legend<'a>)>,
    body: f64,
}

impl<'a> Row<'a> {
    fn new(panels: &'a [Panel], palette: &[&str]) -> Self {
        let (mut left, mut charts) = (0.0, Vec::new());
        for panel in panels {
            charts.extend(
                panel
                    .chart()
                    .filter(|chart| chart.legend)
                    .map(|chart| (left, panel.width * WIDTH, chart)),
            );
            left += panel.width * WIDTH;
        }
        let own = |(left, width, chart): &(f64, f64, &'a Chart)| {
            (*left, Legend::new(chart, palette, *width))
        };
        let mut legends: Vec<_> = charts.iter().map(own).collect();
        if let (Some(first), Some(last)) = (charts.first(), charts.last())
            && let Some(full) = legends
                .iter()
                .position(|(_, full)| legends.iter().all(|(_, other)| full.covers(other)))
        {
            legends = vec![own(&(first.0, last.0 + last.1 - first.0, charts[full].2))];
        }
        Self {
            panels,
            legends,
            body: panels.iter().map(|panel| panel.height * WIDTH).fold(0.0, f64::max),
        }
    }

    fn height(&self) -> f64 {
        TITLE_HEIGHT
            + self.body
            + self.legends.iter().map(|(_, legend)| legend.height()).fold(0.0, f64::max)
            + 4.0
    }
}

fn part<'a>(root: &Area<'a>, (left, top): (f64, f64), (width, height): (f64, f64)) -> Area<'a> {
    root.clone().shrink((points(left), points(top)), (points(width), points(height)))
}

fn draw(root: &Area<'_>, rows: &[Row<'_>], palette: &[&str], images: &mut String) -> Drawn {
    root.fill(&WHITE)?;
    let lettered = rows.iter().map(|row| row.panels.len()).sum::<usize>() > 1;
    let (mut top, mut letters) = (0.0, ('A'..='Z').cycle());
    for row in rows {
        let mut left = 0.0;
        for panel in row.panels {
            if lettered && let Some(letter) = letters.next() {
                canvas::write_bold(root, &letter.to_string(), (left + 2.0, top + 8.0))?;
            }
            write(root, &panel.title, (left + 14.0, top + 8.0), Anchor::Left)?;
            let area = part(root, (left, top + TITLE_HEIGHT), (panel.width * WIDTH, row.body));
            match &panel.content {
                Content::Chart(chart) => chart.draw(&area, palette)?,
                Content::Picture(picture) => picture.draw(&area, images)?,
                Content::Circuit => circuit::draw(&area)?,
            }
            left += panel.width * WIDTH;
        }
        for (left, legend) in &row.legends {
            legend.draw(root, (*left, top + TITLE_HEIGHT + row.body))?;
        }
        top += row.height();
    }
    root.present()
}

/// Lays out the panels and returns the figure as SVG, with its text in the family DejaVu Sans.
pub fn figure(panels: &[Panel]) -> Result<String> {
    // A series keeps its colour from panel to panel.
    let mut palette = Vec::new();
    let series = panels
        .iter()
        .filter_map(Panel::chart)
        .filter(|chart| chart.legend)
        .flat_map(|chart| &chart.series);
    for series in series.filter(|series| series.style != Style::Reference) {
        if !palette.contains(&series.label.as_str()) {
            palette.push(series.label.as_str());
        }
    }
    let (mut rows, mut start, mut filled) = (Vec::new(), 0, 0.0);
    for (at, panel) in panels.iter().enumerate() {
        filled += panel.width;
        if panels.get(at + 1).is_none_or(|next| filled + next.width > 1.001) {
            rows.push(Row::new(&panels[start..=at], &palette));
            (start, filled) = (at + 1, 0.0);
        }
    }
    let height = rows.iter().map(Row::height).sum::<f64>().max(TITLE_HEIGHT);
    let (mut svg, mut images, size) =
        (String::new(), String::new(), (points(WIDTH) as u32, points(height) as u32));
    draw(
        &SVGBackend::with_string(&mut svg, size).into_drawing_area(),
        &rows,
        &palette,
        &mut images,
    )
    .map_err(|cause| Error::Data(format!("the figure could not be drawn: {cause}")))?;
    let body =
        svg.split_once('>').map_or("", |(_, body)| body).trim_end().trim_end_matches("</svg>");
    Ok(format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH_MM}mm\" height=\"{:.2}mm\" viewBox=\"0 0 {} {}\" \
         stroke-linejoin=\"round\">{body}{images}</svg>\n",
        WIDTH_MM * height / WIDTH,
        size.0,
        size.1
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn panel(title: &str, values: &[f64], log: bool) -> Panel {
        let points = values.iter().enumerate().map(|(at, y)| Point::at(at as f64, *y)).collect();
        let series = vec![Series { label: title.into(), style: Style::Line, points }];
        let y = Axis { log, ..Axis::new(title) };
        Panel {
            title: title.into(),
            width: 0.5,
            height: 0.2,
            content: Content::Chart(Chart::new(Axis::new("x"), y, series)),
        }
    }

    #[test]
    fn users_text_stays_text() {
        let svg = figure(&[panel("<script>&\u{7}", &[1.0, 2.0], false)]).unwrap();
        assert!(
            svg.contains("&lt;script&gt;&amp;")
                && !svg.contains("<script")
                && !svg.contains('\u{7}')
        );
    }

    #[test]
    fn awkward_values_still_draw() {
        let cases: [&[f64]; 6] = [
            &[],
            &[0.0],
            &[5.0, 5.0],
            &[f64::NAN, f64::INFINITY, -1.0],
            &[1e-200, 1e200],
            &[1.0, 1.0 + 1e-15],
        ];
        for (values, log) in cases.into_iter().flat_map(|values| [(values, false), (values, true)])
        {
            let svg = figure(&[
                panel("a", values, log),
                panel("b", values, log),
                panel("c", values, log),
            ])
            .unwrap();
            assert!(!svg.contains("NaN") && svg.len() < 100_000, "{values:?}");
        }
    }
}
