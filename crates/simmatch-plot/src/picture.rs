//! Matrices as colours, embedded as PNG with one square for each entry.

use std::fmt::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use plotters::prelude::*;
use serde::Deserialize;
use simmatch_core::{Matrix, Samples};

use crate::axis::number;
use crate::canvas::{Anchor, Area, Drawn, pen, points, position, size, text_width, write};

/// Pictures are enlarged to about this many pixels, as some viewers blur whatever they enlarge.
const SHARP_PIXELS: usize = 700;

/// How values become colours. NaN is white.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Colours {
    /// Blue below zero, white at zero and red above, with a colour bar.
    #[default]
    Signed,
    /// Black at −1 and white at 1, for [`Picture::tiles`].
    Grey,
}

/// A matrix to show.
#[derive(Clone, Debug, Default)]
pub struct Picture {
    /// The values, with the first row at the top.
    pub values: Matrix,
    /// How they become colours.
    pub colours: Colours,
    /// What the columns and the rows stand for.
    pub labels: [String; 2],
    /// The positions of the first and last column and row. `None` counts them from 1.
    pub ends: [Option<[f64; 2]>; 2],
    /// Values that the colour bar must cover besides the picture's own.
    pub covers: Vec<f64>,
    /// Fill the panel instead of keeping each entry square.
    pub stretch: bool,
}

impl Colours {
    /// The colour of a value from −1 to 1.
    fn of(self, value: f64) -> [u8; 3] {
        const SIGNED: [[f64; 3]; 5] = [
            [5.0, 48.0, 97.0],
            [90.0, 160.0, 203.0],
            [250.0; 3],
            [226.0, 120.0, 96.0],
            [103.0, 0.0, 31.0],
        ];
        let share = (value.clamp(-1.0, 1.0) + 1.0) / 2.0;
        match self {
            _ if value.is_nan() => [255; 3],
            Self::Grey => [(255.0 * share).round() as u8; 3],
            Self::Signed => {
                let below = (4.0 * share).min(3.999) as usize;
                let (from, to, blend) =
                    (SIGNED[below], SIGNED[below + 1], 4.0 * share - below as f64);
                [0, 1, 2].map(|channel| {
                    (from[channel] + blend * (to[channel] - from[channel])).round() as u8
                })
            }
        }
    }
}

fn largest(values: &[f64]) -> f64 {
    values
        .iter()
        .filter(|value| value.is_finite())
        .fold(f64::MIN_POSITIVE, |most, value| value.abs().max(most))
}

fn embed(
    area: &Area<'_>,
    values: &Matrix,
    colour: impl Fn(f64) -> [u8; 3],
    at: (f64, f64),
    size: (f64, f64),
    images: &mut String,
) {
    let (across, down) =
        ((SHARP_PIXELS / values.columns()).max(1), (SHARP_PIXELS / values.rows()).max(1));
    let mut pixels = Vec::new();
    for row in values.iter() {
        let line: Vec<u8> = row.iter().flat_map(|value| colour(*value).repeat(across)).collect();
        pixels.extend(line.repeat(down));
    }
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(
        &mut file,
        (values.columns() * across) as u32,
        (values.rows() * down) as u32,
    );
    encoder.set_color(png::ColorType::Rgb);
    encoder
        .write_header()
        .and_then(|mut writer| writer.write_image_data(&pixels))
        .expect("the sizes match, and memory takes any write");
    let (base, (x, y), (width, height)) = (area.get_base_pixel(), position(at), position(size));
    writeln!(
        images,
        "<image x=\"{}\" y=\"{}\" width=\"{width}\" height=\"{height}\" preserveAspectRatio=\"none\" href=\"data:image/png;base64,{}\"/>",
        base.0 + x,
        base.1 + y,
        BASE64_STANDARD.encode(file)
    )
    .expect("a string takes any write");
}

impl Picture {
    /// Shows each sample as a grey image `width` values wide, `columns` to a row.
    ///
    /// Each is scaled by itself: about zero if it has both signs, or else from its least value.
    pub fn tiles(samples: Samples<'_>, width: usize, columns: usize) -> Self {
        let (width, columns) = (width.max(1), columns.clamp(1, samples.rows().max(1)));
        let (height, gap) = (samples.columns().div_ceil(width), width.div_ceil(24));
        let extent = |count: usize, side: usize| (count * (side + gap)).saturating_sub(gap);
        let mut values = Matrix::from_fn(
            extent(samples.rows().div_ceil(columns), height),
            extent(columns, width),
            |_, _| f64::NAN,
        );
        for (at, sample) in samples.iter().enumerate() {
            let (least, most) = (sample.iter().copied().fold(f64::MAX, f64::min), largest(sample));
            let shade = |value: f64| {
                if least < 0.0 || most <= least {
                    value / most
                } else {
                    2.0 * (value - least) / (most - least) - 1.0
                }
            };
            let (top, left) = (at / columns * (height + gap), at % columns * (width + gap));
            for (pixel, value) in sample.iter().enumerate() {
                values[(top + pixel / width, left + pixel % width)] = shade(*value);
            }
        }
        Self { values, colours: Colours::Grey, ..Self::default() }
    }

    /// Gives the pictures that have a colour bar the same one.
    pub fn share_scale<'a>(pictures: impl Iterator<Item = &'a mut Self>) {
        let signed: Vec<_> =
            pictures.filter(|picture| picture.colours == Colours::Signed).collect();
        let all = || signed.iter().flat_map(|picture| picture.values.values()).copied();
        let ends = vec![all().fold(0.0, f64::min), all().fold(0.0, f64::max)];
        signed.into_iter().for_each(|picture| picture.covers.clone_from(&ends));
    }

    pub(crate) fn draw(&self, area: &Area<'_>, images: &mut String) -> Drawn {
        let (rows, columns) = (self.values.rows() as f64, self.values.columns() as f64);
        if self.values.values().is_empty() {
            return Ok(());
        }
        let signed = self.colours == Colours::Signed;
        let most =
            if signed { largest(self.values.values()).max(largest(&self.covers)) } else { 1.0 };
        let least = if self.values.values().iter().chain(&self.covers).any(|value| *value < 0.0) {
            -1.0
        } else {
            0.0
        };
        let ends = [1.0, 0.5 * (1.0 + least), least].map(|share| number(share * most, 2));
        let (left, bottom) = (13.0, if self.labels[0].is_empty() { 2.0 } else { 12.0 });
        let right = if signed {
            14.0 + ends.iter().map(|end| text_width(end)).fold(0.0, f64::max)
        } else {
            2.0
        };
        let (mut width, mut height) = (size(area).0 - left - right, size(area).1 - 2.0 - bottom);
        if !self.stretch {
            let side = (width / columns).min(height / rows);
            (width, height) = (side * columns, side * rows);
        }
        embed(
            area,
            &self.values,
            |value| self.colours.of(value / most),
            (left, 2.0),
            (width, height),
            images,
        );
        write(area, &self.labels[0], (left + width / 2.0, height + 9.0), Anchor::Centre)?;
        write(area, &self.labels[1], (6.0, 2.0 + height / 2.0), Anchor::Upright)?;
        if signed {
            let corners = [
                (points(left) - 2, points(2.0) - 2),
                (points(left + width) + 2, points(2.0 + height) + 2),
            ];
            let [across, down] = [(0, columns), (1, rows)].map(|(axis, count)| {
                self.ends[axis].unwrap_or([1.0, count]).map(|end| number(end, 4))
            });
            let half = |text: &str| text_width(text) / 2.0;
            let fits = |axis: usize, ends: &[String; 2], room: f64| {
                !self.labels[axis].is_empty()
                    && text_width(&self.labels[axis]) + 4.0 * half(&ends[1]) + 6.0 < room
            };
            if fits(0, &across, width) {
                write(area, &across[0], (left, height + 9.0), Anchor::Left)?;
                write(
                    area,
                    &across[1],
                    (left + width - half(&across[1]), height + 9.0),
                    Anchor::Centre,
                )?;
            }
            if fits(1, &down, height) {
                write(area, &down[0], (6.0, 2.0 + half(&down[0])), Anchor::Upright)?;
                write(area, &down[1], (6.0, 2.0 + height - half(&down[1])), Anchor::Upright)?;
            }
            area.draw(&Rectangle::new(corners, pen(BLACK, 0.4)))?;
            let bar = Matrix::from_fn(101, 1, |row, _| 1.0 - (1.0 - least) * row as f64 / 100.0);
            embed(
                area,
                &bar,
                |value| self.colours.of(value),
                (left + width + 4.0, 2.0),
                (4.0, height),
                images,
            );
            for (text, y) in ends.iter().zip([5.0, 2.0 + height / 2.0, height - 1.0]) {
                write(area, text, (left + width + 10.0, y), Anchor::Left)?;
            }
        }
        Ok(())
    }
}
