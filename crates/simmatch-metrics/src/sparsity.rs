//! How few neurons respond to a sample: (√k − ‖y‖₁ / ‖y‖) / (√k − 1) (Hoyer 2004).

use simmatch_core::linalg::dot;
use simmatch_core::{Result, Samples, ensure};

use crate::statistics::check;

/// Hoyer's sparsity over a set of outputs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sparsity {
    /// The mean over the nonzero outputs: 0 if all neurons respond equally, 1 if only one does.
    /// It is 1 if every output is zero.
    pub mean: f64,
    /// The outputs that were left out because they are zero.
    pub zero_vectors: usize,
}

/// The mean sparsity of the outputs `y`, which need at least two neurons.
pub fn hoyer_sparsity(y: Samples<'_>) -> Result<Sparsity> {
    check(y)?;
    ensure(y.columns() > 1, "k", y.columns(), "at least 2 for sparsity to be defined")?;
    let root = (y.columns() as f64).sqrt();
    let (mut sum, mut counted) = (0.0, 0);
    for output in y.iter() {
        let length = dot(output, output).sqrt();
        if length > 0.0 {
            let size: f64 = output.iter().map(|value| value.abs()).sum();
            sum += ((root - size / length) / (root - 1.0)).clamp(0.0, 1.0);
            counted += 1;
        }
    }
    let mean = if counted > 0 { sum / counted as f64 } else { 1.0 };
    Ok(Sparsity { mean, zero_vectors: y.rows() - counted })
}

/// The share of all responses that are not zero.
pub fn active_fraction(y: Samples<'_>) -> Result<f64> {
    check(y)?;
    Ok(y.values().iter().filter(|value| **value != 0.0).count() as f64 / y.values().len() as f64)
}
