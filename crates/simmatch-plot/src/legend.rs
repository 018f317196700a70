//! Legends, which go below the charts and never over the data.

use crate::canvas::{Anchor, Area, Drawn, Look, position, text_width, write};
use crate::{Chart, Series, Style};

const LINE_HEIGHT: f64 = 9.5;
const KEY_WIDTH: f64 = 15.0;
const GAP: f64 = 8.0;

pub(crate) struct Legend<'a> {
    /// Each entry with its look, line and distance from the left.
    entries: Vec<(&'a Series, Look, usize, f64)>,
}

impl<'a> Legend<'a> {
    /// Wraps the chart's entries to `width` and centres the block.
    pub fn new(chart: &'a Chart, palette: &[&str], width: f64) -> Self {
        let (mut entries, mut line, mut left, mut widest) = (Vec::new(), 0, 0.0, 0.0_f64);
        let mut listed = chart.entries();
        listed.sort_by_key(|series| series.style == Style::Reference);
        for series in listed {
            let needed = KEY_WIDTH + text_width(&series.label);
            if left > 0.0 && left + needed > width - 16.0 {
                (line, left) = (line + 1, 0.0);
            }
            entries.push((series, chart.look(series, palette), line, left));
            widest = widest.max(left + needed);
            left += needed + GAP;
        }
        entries.iter_mut().for_each(|entry| entry.3 += (0.5 * (width - widest) + 6.0).max(0.0));
        Self { entries }
    }

    /// Whether this legend explains everything that `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        other.entries.iter().all(|theirs| {
            self.entries.iter().any(|own| own.0.label == theirs.0.label && own.1 == theirs.1)
        })
    }

    pub fn height(&self) -> f64 {
        self.entries.last().map_or(0.0, |last| 3.0 + LINE_HEIGHT * (last.2 + 1) as f64)
    }

    pub fn draw(&self, area: &Area<'_>, (left, top): (f64, f64)) -> Drawn {
        for (series, look, line, offset) in &self.entries {
            let (x, y) = (left + offset, top + 3.0 + LINE_HEIGHT * (*line as f64 + 0.5));
            let key = vec![position((x, y)), position((x + KEY_WIDTH - 3.0, y))];
            match series.style {
                Style::Line | Style::Reference => look.line(area, key, 1.4)?,
                Style::Points => look.marker(area, position((x + 8.0, y)))?,
            }
            write(area, &series.label, (x + KEY_WIDTH, y), Anchor::Left)?;
        }
        Ok(())
    }
}
