//! Incremental PCA (Arora, Cotter, Livescu and Srebro 2012).
//!
//! With r = x − Wᵀy, c = (y, ‖r‖) and f = 1/(t + 1), diagonalise (1 − f) diag(s, 0) + f c cᵀ and
//! keep its top k eigenpairs as the new variances s and the rotation of [W; r/‖r‖].

use serde::{Deserialize, Serialize};
use simmatch_core::{Matrix, Result, Samples, linalg};

use super::{OnlineRule, OnlineState};

/// Incremental PCA, one sample at a time. It costs O(nk²) a sample.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct IncrementalPca {}

impl OnlineRule for IncrementalPca {
    const NAME: &'static str = "incremental-pca";
    const SUMMARY: &'static str = "baseline: incremental PCA, one sample at a time";

    fn start(&self, weights: Matrix) -> Result<OnlineState> {
        Ok(OnlineState::orthonormal(&weights))
    }

    fn step(&self, state: &mut OnlineState, x: &mut [f64], count: f64, _: f64, y: &mut [f64]) {
        state.drive(x, y);
        let (energy, share, mut coordinates) = (linalg::dot(x, x), 1.0 / (count + 1.0), y.to_vec());
        state.weights.iter().zip(&*y).for_each(|(row, y)| linalg::add_scaled(x, -y, row));
        let residual = linalg::dot(x, x).sqrt();
        // A sample inside the span leaves only rounding error, which is no direction to add.
        if residual > 1e-7 * energy.sqrt() {
            x.iter_mut().for_each(|x| *x /= residual);
            state.weights.extend(Samples::one(x));
            coordinates.push(residual);
        }
        let mixed = Matrix::from_fn(coordinates.len(), coordinates.len(), |i, j| {
            let old = state.activity.get(i).filter(|_| i == j).map_or(0.0, |variance| *variance);
            (1.0 - share) * old + share * coordinates[i] * coordinates[j]
        });
        let Ok(linalg::Eigen { values, mut vectors }) = linalg::eigen(&mixed) else {
            state.weights.resize(y.len());
            return y.fill(f64::NAN);
        };
        vectors.resize(y.len());
        // Steady signs keep the emitted outputs comparable over time.
        linalg::fix_signs(&mut vectors);
        state.weights = linalg::multiply(vectors.view(), state.weights.view());
        state.activity.copy_from_slice(&values[..y.len()]);
    }
}
