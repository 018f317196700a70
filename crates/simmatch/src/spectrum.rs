//! How much of a recording's variance the outputs explain, and in how many directions.

use serde::Serialize;
use simmatch_core::{Matrix, Result, Samples, linalg};

use crate::Principal;

/// A weak direction of the outputs has been switched off, as a threshold network does, if it passes
/// on less than this share of its input's variance, relative to the strongest direction.
const FADED: f64 = 0.01;

/// The variance that a model's outputs explain.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Spectrum {
    /// For `pca`, the variance along each component. Otherwise the variances, largest first, of
    /// the best linear reconstruction of the samples from the outputs. All divide by T − 1.
    pub explained_variance: Vec<f64>,
    /// The sum of the variances of all features.
    pub total_variance: f64,
    /// The share of the total that the outputs explain.
    pub captured_share: f64,
    /// (λₖ − λₖ₊₁)/λₖ, for `pca`. Near 0, the data do not determine the last component.
    pub eigengap: Option<f64>,
    /// How many of the explained variances are above rounding error.
    pub rank: usize,
    /// (Σ λ)²/Σ λ² of the explained variances: how many of them matter.
    pub effective_rank: f64,
}

impl Spectrum {
    pub(crate) fn new(explained_variance: Vec<f64>, total_variance: f64) -> Self {
        let captured: f64 = explained_variance.iter().sum();
        let shares = explained_variance.iter().map(|variance| (variance / captured).powi(2));
        Self {
            total_variance,
            captured_share: if total_variance > 0.0 {
                (captured / total_variance).min(1.0)
            } else {
                0.0
            },
            eigengap: None,
            rank: explained_variance.iter().filter(|variance| **variance > 0.0).count(),
            effective_rank: if captured > 0.0 { shares.sum::<f64>().recip() } else { 0.0 },
            explained_variance,
        }
    }

    /// The spectrum of a PCA, which needs no samples.
    pub fn of_pca(principal: &Principal) -> Self {
        let boundary = principal.variances.last().zip(principal.spare_variances.first());
        let eigengap =
            boundary.filter(|(last, _)| **last > 0.0).map(|(last, next)| (last - next) / last);
        Self { eigengap, ..Self::new(principal.variances.clone(), principal.total_variance) }
    }
}

/// Sums about a point near the mean, from which covariances follow without cancelling.
pub(crate) struct Sums {
    origins: (Vec<f64>, Vec<f64>),
    x: Vec<f64>,
    y: Vec<f64>,
    rows: usize,
    xx: f64,
    yy: Matrix,
    yx: Matrix,
}

impl Sums {
    pub fn new(x: Samples<'_>, y: Samples<'_>) -> Self {
        let (inputs, outputs) = (x.columns(), y.columns());
        let (yy, yx) = (Matrix::zeros(outputs, outputs), Matrix::zeros(outputs, inputs));
        Self {
            origins: (linalg::mean(x), linalg::mean(y)),
            x: vec![0.0; inputs],
            y: vec![0.0; outputs],
            rows: 0,
            xx: 0.0,
            yy,
            yx,
        }
    }

    pub fn add(&mut self, x: Samples<'_>, y: Samples<'_>) {
        let (x, y) = (linalg::centred(x, &self.origins.0), linalg::centred(y, &self.origins.1));
        let ones = vec![1.0; x.rows()];
        linalg::combine(&mut self.x, &ones, x.values());
        linalg::combine(&mut self.y, &ones, y.values());
        self.rows += x.rows();
        self.xx += linalg::dot(x.values(), x.values());
        linalg::multiply_add(self.yy.view_mut(), 1.0, y.view().transpose(), y.view());
        linalg::multiply_add(self.yx.view_mut(), 1.0, y.view().transpose(), x.view());
    }

    /// The spectrum, and each output's variance.
    pub fn variances(mut self) -> Result<(Spectrum, Vec<f64>)> {
        let (count, per_degree) = (self.rows.max(1) as f64, 1.0 / (self.rows.max(2) - 1) as f64);
        for ((yy, yx), y) in self.yy.iter_mut().zip(self.yx.iter_mut()).zip(&self.y) {
            linalg::add_scaled(yy, -y / count, &self.y);
            linalg::add_scaled(yx, -y / count, &self.x);
        }
        let own = (0..self.y.len()).map(|at| (self.yy[(at, at)] * per_degree).max(0.0)).collect();
        let outputs = linalg::eigen(&self.yy)?;
        let whitened = linalg::multiply(outputs.inverse_root(1e-12).view(), self.yx.view());
        let inputs: Vec<f64> = whitened.iter().map(|row| linalg::dot(row, row)).collect();
        let is_faded = |at: usize| {
            let (output, input) = (outputs.values[at] / outputs.values[0], inputs[at] / inputs[0]);
            output < FADED * input.min(0.1)
        };
        let whitened = whitened.scaled_rows(|at| f64::from(!is_faded(at)));
        let mut explained = linalg::eigen(&linalg::row_gram(whitened.samples()))?.values;
        let noise = 1e-12 * explained[0];
        explained
            .iter_mut()
            .for_each(|energy| *energy = if *energy > noise { *energy * per_degree } else { 0.0 });
        let total = ((self.xx - linalg::dot(&self.x, &self.x) / count) * per_degree).max(0.0);
        Ok((Spectrum::new(explained, total), own))
    }
}
