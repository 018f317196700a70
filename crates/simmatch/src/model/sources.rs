//! A first look at nonnegative sources, for the two cases in which the network alone would fail.
//!
//! Nonnegativity identifies sources only if each comes near zero. Where a rough separation shows
//! that they do not, as under a camera's dark level, the point at which all of them are lowest is
//! taken as the origin. And sources without skew seldom reach zero together, which leaves the
//! network too little to learn from, so it starts from that separation.

use simmatch_baselines::{Contrast, FastIca};
use simmatch_core::{BatchMethod, Encoder, Matrix, Result, Samples, linalg};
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

pub(super) struct Survey {
    /// The baseline under the sources, unless zero will do.
    pub origin: Option<Vec<f64>>,
    /// The filters to start from, unless random ones will do.
    pub unmixing: Option<Matrix>,
}

pub(super) fn survey(typical: Samples<'_>, sources: usize, seed: u64) -> Result<Survey> {
    let separate = |contrast| {
        let fit = FastIca { contrast, tolerance: 1e-6, ..FastIca::default() }
            .fit(typical, sources, seed)?;
        floors(fit.transform(typical)?.samples()).map(|floors| (fit, floors))
    };
    let (mut fit, mut found) = separate(Contrast::Skew)?;
    let skewed = found.iter().all(|(skew, _)| skew.abs() > SKEWED);
    if !skewed {
        (fit, found) = separate(Contrast::Tanh)?;
    }
    let means: Vec<f64> = fit.unmixing.iter().map(|row| linalg::dot(row, &fit.mean)).collect();
    let grounded = match skewed {
        true => found
            .iter()
            .zip(&means)
            .all(|((skew, lowest), mean)| NEAR_ZERO.contains(&(skew.signum() * (mean + lowest)))),
        false => linalg::dot(&means, &means) < FARTHEST_MEAN.powi(2) * sources as f64,
    };
    let lowest: Vec<f64> = found.iter().map(|(_, lowest)| *lowest).collect();
    linalg::combine(&mut fit.mean, &lowest, fit.mixing.values());
    let upwards = |source: usize| if grounded { means[source] } else { -lowest[source] }.signum();
    let unmixing = Matrix::from_fn(sources, typical.columns(), |source, at| {
        upwards(source) * fit.unmixing[(source, at)]
    });
    Ok(Survey {
        origin: (!grounded).then_some(fit.mean),
        unmixing: (!skewed && fit.rank == sources).then_some(unmixing),
    })
}
