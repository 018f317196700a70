//! The least-squares Gabor function of a square filter (Jones & Palmer 1987):
//!
//! exp(−u² / 2σᵤ² − v² / 2σᵥ²) · (a cos 2πfu + b sin 2πfu),
//!
//! where (u, v) is a pixel's position from the centre, rotated by θ. The amplitudes a and b are
//! solved exactly inside a bounded Levenberg–Marquardt search over the other six numbers.

use std::f64::consts::{PI, TAU};

use simmatch_core::linalg::{self, dot};
use simmatch_core::{Error, Matrix, Result, Samples, ensure};

use crate::statistics::{check, normalise};

const STEPS: usize = 25;
/// The frequency of a one-pixel chequerboard, rounded up.
const HIGHEST_FREQUENCY: f64 = 0.71;

/// Centre column, centre row, θ, f, σᵤ and σᵥ.
type Geometry = [f64; 6];

/// The Gabor function nearest to a filter. Lengths are in pixels.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct GaborFit {
    /// The share of the filter's variance that the function explains, from 0 to 1.
    pub r_squared: f64,
    /// The RMS distance of the filter's energy from its centroid; 1 is as wide as the patch.
    pub spread: f64,
    /// Cycles per pixel.
    pub frequency: f64,
    /// The direction in which the wave advances, from 0 (along a row) to π, turning downwards.
    pub orientation: f64,
    /// The envelope's standard deviation across the stripes.
    pub width: f64,
    /// The envelope's standard deviation along the stripes.
    pub length: f64,
    /// The envelope's centre, as (column, row).
    pub centre: (f64, f64),
}

impl GaborFit {
    /// Whether the filter is well fitted (R² > 0.7), local (spread < 0.75) and striped rather
    /// than a blob (frequency × width > 0.15).
    pub fn is_good(&self) -> bool {
        self.r_squared > 0.7 && self.spread < 0.75 && self.frequency * self.width > 0.15
    }
}

/// Fits a filter of `side` rows of `side` pixels. A constant filter has R² 0 and spread 1.
pub fn fit_gabor(filter: &[f64], side: usize) -> Result<GaborFit> {
    ensure(side >= 3, "side", side, "at least 3")?;
    Error::check_size("pixels in the filter", side.saturating_mul(side), filter.len())?;
    check(Samples::new(filter, side)?)?;
    let mut pixels = filter.to_vec();
    if !normalise(&mut pixels) || pixels.iter().all(|value| *value == pixels[0]) {
        return Ok(GaborFit { spread: 1.0, ..GaborFit::default() });
    }
    let (patch, size) = (Patch { pixels, side }, side as f64);
    let centroid = (patch.energy_mean(|x, _| x), patch.energy_mean(|_, y| y));
    let scatter = patch.energy_mean(|x, y| (x - centroid.0).powi(2) + (y - centroid.1).powi(2));
    let peak = patch.iter().max_by(|a, b| a.2.abs().total_cmp(&b.2.abs())).unwrap_or_default();
    let (angle, frequency) = patch.strongest_wave();
    let first = patch.search([centroid.0, centroid.1, angle, frequency, size / 6.0, size / 4.0]);
    let second = patch.search([peak.0, peak.1, angle, frequency, size / 10.0, size / 6.0]);
    let best = if first.error <= second.error { first } else { second };

    let mean = patch.pixels.iter().sum::<f64>() / (size * size);
    let variation: f64 = patch.pixels.iter().map(|value| (value - mean).powi(2)).sum();
    let [x, y, angle, frequency, width, length] = best.geometry;
    Ok(GaborFit {
        r_squared: (1.0 - best.error / variation).max(0.0),
        spread: (scatter / ((size * size - 1.0) / 6.0)).sqrt(),
        frequency,
        orientation: angle.rem_euclid(PI),
        width,
        length,
        centre: (x, y),
    })
}

/// A filter of unit length.
struct Patch {
    pixels: Vec<f64>,
    side: usize,
}

/// One geometry with its best amplitudes.
struct Trial {
    geometry: Geometry,
    error: f64,
    /// For each pixel, the model's derivatives by the geometry and by a and b; then the residual.
    slopes: Matrix,
}

impl Patch {
    /// Each pixel's column, row and value.
    fn iter(&self) -> impl Iterator<Item = (f64, f64, f64)> {
        self.pixels.chunks_exact(self.side).enumerate().flat_map(|(y, row)| {
            row.iter().enumerate().map(move |(x, &value)| (x as f64, y as f64, value))
        })
    }

    fn energy_mean(&self, of: impl Fn(f64, f64) -> f64) -> f64 {
        self.iter().map(|(x, y, value)| value * value * of(x, y)).sum()
    }

    /// The direction and frequency at the peak of the zero-padded Fourier transform.
    fn strongest_wave(&self) -> (f64, f64) {
        let bins = (2 * self.side).max(64);
        let frequency = |bin: usize| bin as f64 / bins as f64 - 0.5;
        // Rows of cosines, then rows of sines: the transform is two real matrix products.
        let waves = Matrix::from_fn(2 * bins, self.side, |row, at| {
            let phase = TAU * frequency(row % bins) * at as f64;
            if row < bins { phase.cos() } else { phase.sin() }
        });
        let image = Matrix::from_fn(self.side, self.side, |y, x| self.pixels[y * self.side + x]);
        let half = linalg::multiply(waves.view(), image.view());
        let parts = linalg::multiply(half.view(), waves.view().transpose());
        let mut peak = (0.0, 0.0, 0.0);
        for (y, x) in (0..=bins / 2).flat_map(|y| (0..bins).map(move |x| (y, x))) {
            let real = parts[(y, x)] - parts[(bins + y, bins + x)];
            let power = real.powi(2) + (parts[(bins + y, x)] + parts[(y, bins + x)]).powi(2);
            if power > peak.0 {
                peak = (power, frequency(x), frequency(y));
            }
        }
        // At zero frequency the error is flat in f, so the search could never leave it.
        (peak.2.atan2(peak.1), peak.1.hypot(peak.2).max(0.5 / bins as f64))
    }

    fn search(&self, start: Geometry) -> Trial {
        let size = self.side as f64;
        let lowest = [-1.0, -1.0, f64::MIN, 0.0, 0.5, 0.5];
        let highest = [size, size, f64::MAX, HIGHEST_FREQUENCY, size, size];
        let bounded = |wanted: Geometry| {
            self.evaluate(std::array::from_fn(|i| wanted[i].clamp(lowest[i], highest[i])))
        };
        let (mut best, mut damping) = (bounded(start), 1e-2);
        for _ in 0..STEPS {
            let (normal, at) = (linalg::gram(best.slopes.samples()), best.geometry);
            // A number pressed against its bound is held, so that it does not bend the step.
            let held = |i: usize| {
                i < 6 && at[i] == if normal[(i, 8)] < 0.0 { lowest[i] } else { highest[i] }
            };
            let system = Matrix::from_fn(8, 8, |i, j| match i == j {
                true => normal[(i, i)] * (1.0 + damping) + 1e-12,
                false if held(i) || held(j) => 0.0,
                false => normal[(i, j)],
            });
            let step = linalg::solve(&system, &Matrix::from_fn(8, 1, |i, _| normal[(i, 8)]));
            let trial = bounded(std::array::from_fn(|i| at[i] + step[(i, 0)]));
            let gain = best.error - trial.error;
            if gain > 0.0 {
                (best, damping) = (trial, damping / 5.0);
            } else {
                damping *= 8.0;
            }
            if gain.abs() <= 1e-6 * best.error {
                break;
            }
        }
        best
    }

    fn evaluate(&self, geometry: Geometry) -> Trial {
        let [centre_x, centre_y, angle, frequency, width, length] = geometry;
        let (sin, cos) = angle.sin_cos();
        let rotate = |x: f64, y: f64| {
            let (x, y) = (x - centre_x, y - centre_y);
            (x * cos + y * sin, y * cos - x * sin)
        };
        let wave = |(x, y, _)| {
            let (u, v) = rotate(x, y);
            let envelope = (-0.5 * ((u / width).powi(2) + (v / length).powi(2))).exp();
            let (odd, even) = (TAU * frequency * u).sin_cos();
            (envelope * even, envelope * odd)
        };
        let (even, odd): (Vec<f64>, Vec<f64>) = self.iter().map(wave).unzip();

        // The ridge keeps the pair solvable when one wave vanishes on the pixel grid.
        let (ee, eo, oo) = (dot(&even, &even), dot(&even, &odd), dot(&odd, &odd));
        let (ee, oo) = (ee + 1e-12 * (ee + oo), oo + 1e-12 * (ee + oo));
        let (ep, op) = (dot(&even, &self.pixels), dot(&odd, &self.pixels));
        let determinant = ee * oo - eo * eo;
        let (a, b) = ((oo * ep - eo * op) / determinant, (ee * op - eo * ep) / determinant);

        let (mut slopes, mut error) = (Matrix::zeros(self.pixels.len(), 9), 0.0);
        for (at, (row, (x, y, value))) in slopes.iter_mut().zip(self.iter()).enumerate() {
            let (u, v) = rotate(x, y);
            let (model, by_phase) = (a * even[at] + b * odd[at], b * even[at] - a * odd[at]);
            let (pull_u, pull_v) = (model * u / (width * width), model * v / (length * length));
            let (by_u, by_v) = (TAU * frequency * by_phase - pull_u, -pull_v);
            row.copy_from_slice(&[
                by_v * sin - by_u * cos,
                -by_u * sin - by_v * cos,
                by_u * v - by_v * u,
                TAU * u * by_phase,
                pull_u * u / width,
                pull_v * v / length,
                even[at],
                odd[at],
                value - model,
            ]);
            error += (value - model).powi(2);
        }
        Trial { geometry, error, slopes }
    }
}
