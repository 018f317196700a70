//! The baseline under nonnegative sources, such as a camera's dark level.
//!
//! Nonnegativity identifies sources only if each comes near zero. Where a rough separation shows
//! that they do not, the point at which all of them are lowest is taken as the origin instead.

use simmatch_baselines::{Contrast, FastIca};
use simmatch_core::{BatchMethod, Encoder, Result, Samples, linalg};
use simmatch_metrics::quantile;

/// Sources at least this skewed are told apart, and oriented, by their skew alone.
const SKEWED: f64 = 0.3;
/// Sources that touch zero have their means within this many standard deviations of it.
const FARTHEST_MEAN: f64 = 4.0;
/// Where the lowest values of such sources lie, in standard deviations. Noise reaches below zero.
const NEAR_ZERO: std::ops::Range<f64> = -1.5..0.5;

/// Each source's skew, and its lowest value once it is turned to have its long tail upwards.
fn floors(sources: Samples<'_>) -> Result<Vec<(f64, f64)>> {
    let floor = |source: usize| {
        let values: Vec<f64> = sources.iter().map(|row| row[source]).collect();
        let skew = values.iter().map(|value| value.powi(3)).sum::<f64>() / values.len() as f64;
        quantile(&values, if skew < 0.0 { 0.99 } else { 0.01 }).map(|lowest| (skew, lowest))
    };
    (0..sources.columns()).map(floor).collect()
}

/// The baseline under `sources` sources in the `typical` samples, or `None` if zero will do.
pub(super) fn find(typical: Samples<'_>, sources: usize, seed: u64) -> Result<Option<Vec<f64>>> {
    let separate = |contrast| {
        FastIca { contrast, tolerance: 1e-6, ..FastIca::default() }.fit(typical, sources, seed)
    };
    let mut fit = separate(Contrast::Skew)?;
    let mut found = floors(fit.transform(typical)?.samples())?;
    let means: Vec<f64> = fit.unmixing.iter().map(|row| linalg::dot(row, &fit.mean)).collect();
    if found.iter().all(|(skew, _)| skew.abs() > SKEWED) {
        if found
            .iter()
            .zip(&means)
            .all(|((skew, lowest), mean)| NEAR_ZERO.contains(&(skew.signum() * (mean + lowest))))
        {
            return Ok(None);
        }
    } else if linalg::dot(&means, &means) < FARTHEST_MEAN.powi(2) * sources as f64 {
        return Ok(None);
    } else {
        fit = separate(Contrast::Tanh)?;
        found = floors(fit.transform(typical)?.samples())?;
    }
    let lowest: Vec<f64> = found.iter().map(|(_, lowest)| *lowest).collect();
    linalg::combine(&mut fit.mean, &lowest, fit.mixing.values());
    Ok(Some(fit.mean))
}
