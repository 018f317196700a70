//! Squared distances ‖x‖² − 2 x·c + ‖c‖² by single-precision matrix products.
//!
//! Each has an error bound. Where that leaves the nearest centre in doubt, the distances are
//! redone from the differences in double precision, so the answer is the exact one.

use rayon::prelude::*;
use simmatch_core::linalg::squared_distance;
use simmatch_core::{Matrix, Samples};

use crate::single::{self, vectorised};
use crate::{centring, chunks};

/// Samples in one product: their scores stay in cache.
pub(super) const BATCH: usize = 192;
/// Samples in one task for a thread.
pub(super) const CHUNK: usize = 16 * BATCH;

/// Samples, with a centred and scaled copy in single precision.
pub(super) struct Points<'a> {
    pub x: Samples<'a>,
    pub mean: Vec<f64>,
    /// Σ ‖x − mean‖².
    pub scatter: f64,
    /// What lengths are multiplied by in the copy.
    pub scale: f64,
    /// The squared length of each sample in the copy.
    pub norms: Vec<f32>,
    values: Vec<f32>,
    /// The error of a squared distance d² is below this times ‖x‖² + d².
    rounding: f32,
}

/// Centres in the units of the copy.
pub(super) struct Targets<'a> {
    exact: &'a Matrix,
    /// The rows −2c.
    doubled: Vec<f32>,
    pub norms: Vec<f32>,
}

/// A sample's nearest centre, with bounds on distances in the units of the copy.
#[derive(Clone, Copy)]
pub(super) struct Nearest {
    pub label: u32,
    /// The nearest centre is no farther than this.
    pub upper: f32,
    /// No other centre is nearer than this.
    pub lower: f32,
}

/// Buffers that a thread reuses.
#[derive(Default)]
pub(super) struct Scratch {
    gathered: Vec<f32>,
    scores: Vec<f32>,
}

impl<'a> Points<'a> {
    pub fn new(x: Samples<'a>) -> Self {
        let (n, mean) = (x.columns(), centring::mean(x));
        let squares: Vec<f64> = x
            .values()
            .par_chunks(n)
            .with_min_len(CHUNK)
            .map(|x| squared_distance(x, &mean))
            .collect();
        let scatter: f64 = squares.iter().sum();
        let scale = if scatter > 1e-290 { (x.rows() as f64 / scatter).sqrt() } else { 1.0 };
        let norms = squares.iter().map(|square| (square * scale * scale) as f32).collect();
        let mut values = vec![0.0; x.values().len()];
        values.par_chunks_mut(CHUNK * n).enumerate().for_each(|(at, values)| {
            for (out, row) in values.chunks_exact_mut(n).zip(chunks::nth(x, CHUNK, at).iter()) {
                single::narrow_about(out, row, &mean, scale);
            }
        });
        let rounding = (16.0 + 4.0 * (n as f32).sqrt()) * f32::EPSILON;
        Self { x, mean, scatter, scale, norms, values, rounding }
    }

    pub fn targets<'c>(&self, exact: &'c Matrix) -> Targets<'c> {
        let mut doubled = vec![0.0; exact.values().len()];
        for (out, centre) in doubled.chunks_exact_mut(exact.columns()).zip(exact.iter()) {
            single::narrow_about(out, centre, &self.mean, -2.0 * self.scale);
        }
        let norms = exact.iter().map(|centre| self.exact(centre, &self.mean) as f32).collect();
        Targets { exact, doubled, norms }
    }

    /// A squared distance in the units of the copy, from the differences.
    pub fn exact(&self, a: &[f64], b: &[f64]) -> f64 {
        squared_distance(a, b) * self.scale * self.scale
    }

    /// The error bound of a squared `distance` from a sample of squared length `norm`.
    #[inline(always)]
    pub fn doubt(&self, norm: f32, distance: f32) -> f32 {
        self.rounding * (norm + distance.abs()) + 1e-30
    }

    /// −2 x·c for the ascending `rows`: one run of `rows.len()` values for each centre.
    pub fn scores<'s>(&self, rows: &[usize], to: &Targets, scratch: &'s mut Scratch) -> &'s [f32] {
        let (n, first) = (self.x.columns(), rows[0]);
        let batch = if rows[rows.len() - 1] - first < rows.len() {
            &self.values[first * n..][..rows.len() * n]
        } else {
            scratch.gathered.clear();
            rows.iter().for_each(|row| scratch.gathered.extend(&self.values[row * n..][..n]));
            &scratch.gathered
        };
        let (centres, batch) = (single::view(&to.doubled, n), single::view(batch, n));
        single::multiply(&mut scratch.scores, centres, batch.transpose());
        &scratch.scores
    }

    /// Calls `found(row, nearest)` for each of the ascending `rows`.
    pub fn search(
        &self,
        rows: &[usize],
        to: &Targets,
        scratch: &mut Scratch,
        mut found: impl FnMut(usize, Nearest),
    ) {
        for rows in rows.chunks(BATCH) {
            let scores = self.scores(rows, to, scratch);
            let (labels, best, second) = vectorised(
                #[inline(always)]
                || two_lowest(scores, &to.norms),
            );
            for (at, &row) in rows.iter().enumerate() {
                let norm = self.norms[row];
                let (near, far) = (best[at] + norm, second[at] + norm);
                let (near, far) = (near + self.doubt(norm, near), far - self.doubt(norm, far));
                let nearest = match near < far {
                    true => Nearest { label: labels[at], upper: near.sqrt(), lower: far.sqrt() },
                    false => self.search_exactly(row, to.exact),
                };
                found(row, nearest);
            }
        }
    }

    fn search_exactly(&self, row: usize, centres: &Matrix) -> Nearest {
        let (mut label, mut best, mut second) = (0, f64::INFINITY, f64::INFINITY);
        for (at, centre) in centres.iter().enumerate() {
            let distance = squared_distance(self.x.row(row), centre);
            second = second.min(distance.max(best));
            if distance < best {
                (label, best) = (at as u32, distance);
            }
        }
        let [upper, lower] = [best, second].map(|square| (square.sqrt() * self.scale) as f32);
        Nearest { label, upper, lower }
    }
}

/// For each sample, the centre with the lowest score + norm, that sum, and the next lowest.
#[inline(always)]
fn two_lowest(scores: &[f32], norms: &[f32]) -> ([u32; BATCH], [f32; BATCH], [f32; BATCH]) {
    let (mut labels, mut best, mut second) = ([0; BATCH], [f32::MAX; BATCH], [f32::MAX; BATCH]);
    for (label, (scores, norm)) in scores.chunks(scores.len() / norms.len()).zip(norms).enumerate()
    {
        for at in 0..scores.len().min(BATCH) {
            let (score, held) = (scores[at] + norm, best[at]);
            let loser = if score < held { held } else { score };
            second[at] = if loser < second[at] { loser } else { second[at] };
            // Labels ascend, so a maximum selects the winner without a conditional store.
            labels[at] = labels[at].max(if score < held { label as u32 } else { 0 });
            best[at] = if score < held { score } else { held };
        }
    }
    (labels, best, second)
}
