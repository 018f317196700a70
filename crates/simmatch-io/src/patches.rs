//! Random square patches of pictures, cut only when they are read.

use std::ops::Range;

use rand::RngExt;
use simmatch_core::{Error, Matrix, Recording, Result, Samples, ensure, random};

use crate::Picture;
use crate::array::{MOST_COLUMNS, make_room};

const MOST_PATCHES: usize = 100_000_000;

#[derive(Clone, Debug)]
struct Corner {
    picture: u32,
    top: u32,
    left: u32,
}

/// Patches from random pictures at random positions, each flattened row after row.
///
/// Each picture is scaled to mean 0 and variance 1, and each patch has its own mean subtracted.
#[derive(Clone, Debug)]
pub struct Patches {
    pictures: Vec<Matrix>,
    corners: Vec<Corner>,
    size: usize,
}

impl Patches {
    /// Draws `count` patches of `size` × `size` pixels. A larger count extends a smaller one.
    pub fn new(pictures: Vec<Picture>, size: usize, count: usize, seed: u64) -> Result<Self> {
        let largest = MOST_COLUMNS.isqrt();
        ensure(!pictures.is_empty(), "pictures", 0, "at least 1")?;
        // A single pixel minus its own mean is always zero.
        ensure((2..=largest).contains(&size), "patch", size, format_args!("from 2 to {largest}"))?;
        let allowed = format_args!("from 1 to {MOST_PATCHES}");
        ensure((1..=MOST_PATCHES).contains(&count), "patches", count, allowed)?;
        for Picture { name, pixels } in &pictures {
            let (height, width) = (pixels.rows(), pixels.columns());
            if height.min(width) < size {
                return Err(Error::Data(format!(
                    "{name} has {height} × {width} pixels, too few for a patch of {size} × {size}; \
                     remove it or lower --patch"
                )));
            }
        }
        let pictures: Vec<_> = pictures.into_iter().map(|each| standardised(each.pixels)).collect();
        let mut rng = random::stream(seed, "patches", 0);
        let mut below = |end: usize| rng.random_range(0..end as u32);
        let corners = (0..count).map(|_| {
            let picture = below(pictures.len());
            let pixels = &pictures[picture as usize];
            let (top, left) = (below(pixels.rows() - size + 1), below(pixels.columns() - size + 1));
            Corner { picture, top, left }
        });
        Ok(Self { corners: corners.collect(), pictures, size })
    }
}

fn subtract_mean(values: &mut [f64]) {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    values.iter_mut().for_each(|value| *value -= mean);
}

fn standardised(mut pixels: Matrix) -> Matrix {
    let values = pixels.values_mut();
    // Rounding in the mean of a blank picture must not be scaled up to variance 1.
    if values.iter().all(|&value| value == values[0]) {
        return pixels.scaled(0.0);
    }
    subtract_mean(values);
    let variance = values.iter().map(|value| value * value).sum::<f64>() / values.len() as f64;
    pixels.scaled(variance.sqrt().recip())
}

impl Recording for Patches {
    fn rows(&self) -> usize {
        self.corners.len()
    }

    fn columns(&self) -> usize {
        self.size * self.size
    }

    fn read<'a>(&'a self, rows: Range<usize>, buffer: &'a mut Vec<f64>) -> Result<Samples<'a>> {
        make_room(self, &rows, buffer)?;
        for (patch, corner) in buffer.chunks_exact_mut(self.columns()).zip(&self.corners[rows]) {
            let picture = &self.pictures[corner.picture as usize];
            for (line, row) in patch.chunks_exact_mut(self.size).zip(corner.top as usize..) {
                line.copy_from_slice(&picture.row(row)[corner.left as usize..][..self.size]);
            }
            subtract_mean(patch);
        }
        Samples::new(buffer, self.columns())
    }
}
