//! Ranges, ticks and their labels.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};
use serde::Deserialize;

use crate::canvas::printable;

/// One axis of a chart.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Axis {
    /// The quantity and its unit.
    pub label: String,
    /// Whether the scale is logarithmic.
    pub log: bool,
    /// The ends. Points outside them are left out. `None` fits the data.
    pub range: Option<[f64; 2]>,
    /// Names for the positions 0, 1, 2, …, in place of numbers.
    pub categories: Vec<String>,
}

/// An axis fitted to its data, in plotted units: logarithms, if it is logarithmic.
#[derive(Clone)]
pub(crate) struct Scale {
    pub range: Range<f64>,
    pub ticks: Vec<(f64, String)>,
}

fn power_of_ten(exponent: i32) -> String {
    let raised = |digit: char| {
        digit.to_digit(10).and_then(|digit| "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth(digit as usize)).unwrap_or('⁻')
    };
    format!("10{}", exponent.to_string().chars().map(raised).collect::<String>())
}

/// A number in as few characters as `digits` significant digits allow.
pub(crate) fn number(value: f64, digits: usize) -> String {
    let rounded: f64 = format!("{value:.*e}", digits - 1).parse().unwrap_or(value);
    let text = if rounded == 0.0 {
        "0".to_owned()
    } else if (1e-3..1e6).contains(&rounded.abs()) {
        rounded.to_string()
    } else {
        format!("{rounded:e}")
    };
    text.replace('-', "−")
}

fn multiples(range: &Range<f64>, step: f64) -> impl Iterator<Item = f64> {
    let (first, last) =
        ((range.start / step - 1e-9).ceil() as i64, (range.end / step + 1e-9).floor() as i64);
    (first..=last).take(50).map(move |multiple| multiple as f64 * step)
}

/// The smallest of 1, 2 and 5 times a power of ten that gives at most `most` intervals.
fn round_step(span: f64, most: f64) -> f64 {
    let power = 10_f64.powf((span / most).log10().floor());
    [1.0, 2.0, 5.0]
        .into_iter()
        .map(|digit| digit * power)
        .find(|step| span / step <= most)
        .unwrap_or(10.0 * power)
}

impl Axis {
    /// A linear axis that fits its data.
    pub fn new(label: &str) -> Self {
        Self { label: label.to_owned(), ..Self::default() }
    }

    /// The same, with a logarithmic scale.
    #[must_use]
    pub fn logarithmic(self) -> Self {
        Self { log: true, ..self }
    }

    pub(crate) fn plotted(&self, value: f64) -> f64 {
        if self.log { value.log10() } else { value }
    }

    /// Fits `values`, with at most `most` intervals between ticks.
    pub(crate) fn scale(&self, values: impl Iterator<Item = f64>, most: f64) -> Scale {
        if !self.categories.is_empty() {
            let ticks = self
                .categories
                .iter()
                .enumerate()
                .map(|(at, name)| (at as f64, printable(name)))
                .collect();
            return Scale { range: -0.5..self.categories.len() as f64 - 0.5, ticks };
        }
        let given = self.range.map(|ends| ends.map(|end| self.plotted(end)));
        let range = match given {
            Some([low, high]) if low < high && (high - low).is_finite() => low..high,
            _ => {
                let values =
                    values.map(|value| self.plotted(value)).filter(|value| value.abs() < 1e250);
                let (low, high) = values
                    .fold(None, |ends: Option<(f64, f64)>, value| {
                        Some(ends.map_or((value, value), |(low, high)| {
                            (low.min(value), high.max(value))
                        }))
                    })
                    .unwrap_or((0.0, 1.0));
                let flat = high - low <= 1e-9 * high.abs();
                let margin = if !flat {
                    0.04 * (high - low)
                } else if high == 0.0 {
                    1.0
                } else {
                    0.1 * high.abs()
                };
                low - margin..high + margin
            }
        };
        let span = range.end - range.start;
        let ticks = if !self.log {
            multiples(&range, round_step(span, most)).map(|tick| (tick, number(tick, 9))).collect()
        } else if span < 0.8 {
            let ends = 10_f64.powf(range.start)..10_f64.powf(range.end);
            multiples(&ends, round_step(ends.end - ends.start, most))
                .map(|tick| (tick.log10(), number(tick, 9)))
                .collect()
        } else if span > 2.1 {
            multiples(&range, round_step(span, most + 1.0).max(1.0))
                .map(|tick| (tick, power_of_ten(tick as i32)))
                .collect()
        } else {
            let digits: &[f64] = if span > 1.7 { &[1.0, 3.0] } else { &[1.0, 2.0, 5.0] };
            let decades = range.start.floor() as i32..=range.end.ceil() as i32;
            let values = decades
                .flat_map(|decade| digits.iter().map(move |digit| digit * 10_f64.powi(decade)));
            let shown =
                |tick: &(f64, String)| (range.start - 1e-9..range.end + 1e-9).contains(&tick.0);
            values.map(|value| (value.log10(), number(value, 1))).filter(shown).collect()
        };
        Scale { range, ticks }
    }
}

impl Scale {
    pub fn holds(&self, value: f64) -> bool {
        (self.range.start..=self.range.end).contains(&value)
    }
}

impl Ranged for Scale {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (start, end): (i32, i32)) -> i32 {
        let share = (value - self.range.start) / (self.range.end - self.range.start);
        start + (share.clamp(0.0, 1.0) * f64::from(end - start)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, _: Hint) -> Vec<f64> {
        self.ticks.iter().map(|tick| tick.0).collect()
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}

impl ValueFormatter<f64> for Scale {
    fn format_ext(&self, value: &f64) -> String {
        self.ticks
            .iter()
            .find(|tick| tick.0 == *value)
            .map_or_else(String::new, |tick| tick.1.clone())
    }
}
