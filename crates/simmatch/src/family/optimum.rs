//! The fixed points from which a fit starts the family's linear networks.
//!
//! From random weights, learning takes about 1/gap steps, and is stable only at rates below the
//! ratio of the k-th eigenvalue to the first. On real recordings both are often tiny.

use simmatch_core::linalg::{self, Eigen};
use simmatch_core::{Matrix, Method, Optimum, Recording, Registry, Result};

use crate::{Model, Pca, Spec};

/// A direction with less than this share of the largest eigenvalue counts as absent.
const ABSENT: f64 = 1e-8;
/// The learning rate, as a share of the ratio of the k-th eigenvalue to the first.
const CAUTION: f64 = 2e-4;

/// How many of the first `outputs` eigenvalues are present.
fn present(values: &[f64], outputs: usize) -> usize {
    values.iter().take(outputs).take_while(|value| **value > ABSENT * values[0]).count()
}

/// Weights along the principal components. `lengths` gets their variances in units of `unit`.
pub(super) fn principal(
    samples: &dyn Recording,
    unit: f64,
    outputs: usize,
    lengths: impl FnOnce(&[f64]) -> Vec<f64>,
) -> Result<Option<Optimum>> {
    let registry = Registry::default().with_method(Method::online::<Pca>());
    let mut model = Model::new(&registry, Spec::new("pca", outputs), samples.columns())?;
    model.fit(samples)?;
    let found = model.pca().expect("the model is a PCA").principal()?;
    let rank = present(&found.variances, outputs);
    if rank == 0 {
        return Ok(None);
    }
    let per_variance = (1.0 - 1.0 / samples.rows() as f64) / (unit * unit);
    let variances: Vec<f64> =
        found.variances[..rank].iter().map(|own| own * per_variance).collect();
    let (lengths, directions) = (lengths(&variances), found.components.samples().slice(0..rank));
    let feedforward = directions.to_matrix().scaled_rows(|row| lengths[row]);
    Ok(Some(Optimum { feedforward, rate: CAUTION * variances[rank - 1] / variances[0] }))
}

/// The largest solutions of H u = m K u with uᵀK u = 1, at most `outputs` of them.
pub(super) fn generalised(h: &Matrix, k: &Matrix, outputs: usize) -> Result<Eigen> {
    let root = linalg::inverse_root(k, 1e-12)?;
    let whitened =
        linalg::multiply(linalg::multiply(root.view(), h.view()).view(), root.view().transpose());
    let Eigen { mut values, mut vectors } = linalg::eigen(&whitened)?;
    values.truncate(present(&values, outputs));
    vectors.resize(values.len());
    let mut vectors = linalg::multiply(vectors.view(), root.view());
    linalg::fix_signs(&mut vectors);
    Ok(Eigen { values, vectors })
}
