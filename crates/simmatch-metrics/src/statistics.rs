//! Quantiles, correlations, and the input checks that the scores share.

use simmatch_core::linalg::{self, dot};
use simmatch_core::{Error, Matrix, Result, Samples, ensure};

/// 10 log₁₀ of a squared error or a power ratio. Zero gives −∞.
pub fn decibels(value: f64) -> f64 {
    10.0 * value.log10()
}

/// The `q`-th quantile, interpolated linearly between order statistics as NumPy does.
pub fn quantile(values: &[f64], q: f64) -> Result<f64> {
    ensure((0.0..=1.0).contains(&q), "q", q, "from 0 to 1")?;
    check(Samples::new(values, 1)?)?;
    let position = q * (values.len() - 1) as f64;
    let mut values = values.to_vec();
    let (_, &mut below, larger) = values.select_nth_unstable_by(position as usize, f64::total_cmp);
    let above = larger.iter().copied().reduce(f64::min).unwrap_or(below);
    Ok(below + position.fract() * (above - below))
}

/// Spearman's rank correlation. Ties get their average rank; a constant list is an error.
pub fn spearman(a: &[f64], b: &[f64]) -> Result<f64> {
    check_paired(Samples::new(a, 1)?, Samples::new(b, 1)?)?;
    let (mut a, mut b) = (ranks(a), ranks(b));
    if !(standardise(&mut a) && standardise(&mut b)) {
        return Err(Error::Data("a list whose values are all equal has no rank order".into()));
    }
    Ok(dot(&a, &b).clamp(-1.0, 1.0))
}

fn ranks(values: &[f64]) -> Vec<f64> {
    let mut sorted: Vec<(f64, usize)> = values.iter().copied().zip(0..).collect();
    sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (mut ranks, mut below) = (vec![0.0; values.len()], 0);
    for tied in sorted.chunk_by(|a, b| a.0 == b.0) {
        let rank = below as f64 + (tied.len() - 1) as f64 / 2.0;
        tied.iter().for_each(|&(_, at)| ranks[at] = rank);
        below += tied.len();
    }
    ranks
}

/// Scales to unit length. Returns false for the zero vector, which stays zero.
pub(crate) fn normalise(values: &mut [f64]) -> bool {
    let length = dot(values, values).sqrt();
    if length > 0.0 {
        values.iter_mut().for_each(|value| *value /= length);
    }
    length > 0.0
}

/// Centres and scales to unit length, so that scalar products are correlations.
/// Returns false for a constant vector, which becomes zero.
pub(crate) fn standardise(values: &mut [f64]) -> bool {
    let first = values[0];
    let shift = values.iter().map(|value| value - first).sum::<f64>() / values.len() as f64;
    values.iter_mut().for_each(|value| *value = (*value - first) - shift);
    normalise(values)
}

/// The samples minus their mean, in bounded blocks.
pub(crate) fn centred_blocks(x: Samples<'_>, rows: usize) -> impl Iterator<Item = Matrix> {
    let mean = linalg::mean(x);
    x.blocks(rows).map(move |block| linalg::centred(block, &mean))
}

/// Fails unless there is something to score and all of it is finite.
pub(crate) fn check(x: Samples<'_>) -> Result<()> {
    if x.values().is_empty() {
        return Err(Error::Data("there is nothing to score: the array is empty".into()));
    }
    x.check(x.columns())
}

/// As [`check`], for two descriptions of the same samples.
pub(crate) fn check_paired(x: Samples<'_>, y: Samples<'_>) -> Result<()> {
    Error::check_size("samples in the second array", x.rows(), y.rows())?;
    check(x).and_then(|()| check(y))
}
