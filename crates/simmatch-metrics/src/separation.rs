//! How well mixed sources were recovered, up to order, sign and scale: the index of Amari,
//! Cichocki & Yang (1996), and the ratio c² / (1 − c²) for an output of correlation c.

use simmatch_core::linalg::{self, dot};
use simmatch_core::{Error, Matrix, Result, Samples};

use crate::assignment::heaviest_matching;
use crate::decibels;
use crate::statistics::{check, check_paired, standardise};

/// The output that recovers one source.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SourceMatch {
    /// The output's column.
    pub output: usize,
    /// Its correlation with the source: negative if it is flipped, 0 if it is constant.
    pub correlation: f64,
    /// 10 log₁₀ (c² / (1 − c²)), held within the ±313 dB that rounding can resolve.
    pub sinr: f64,
}

/// How far `unmixing` (d × n) times `mixing` (n × d) is from a scaled permutation: from 0 to 1.
///
/// The samples are x = `mixing` · s. A zero row or column of the product scores the worst.
pub fn amari_index(unmixing: &Matrix, mixing: &Matrix) -> Result<f64> {
    Error::check_size("rows in the mixing matrix", unmixing.columns(), mixing.rows())?;
    Error::check_size("columns in the mixing matrix", unmixing.rows(), mixing.columns())?;
    check(unmixing.samples()).and_then(|()| check(mixing.samples()))?;
    let gains = linalg::multiply(unmixing.view(), mixing.view());
    let others = (gains.rows() - 1) as f64;
    let leak = |line: &[f64]| {
        let mut sizes: Vec<f64> = line.iter().map(|gain| gain.abs()).collect();
        let (rest, &mut largest, _) = sizes.select_nth_unstable_by(line.len() - 1, f64::total_cmp);
        if largest > 0.0 { rest.iter().sum::<f64>() / largest / others.max(1.0) } else { 1.0 }
    };
    let total: f64 = gains.iter().chain(gains.transposed().iter()).map(leak).sum();
    Ok(total / (2 * gains.rows()) as f64)
}

/// For each source (a column of `sources`), its output in the one-to-one matching with the
/// largest sum of squared correlations. There must be at least as many outputs as sources.
pub fn match_sources(outputs: Samples<'_>, sources: Samples<'_>) -> Result<Vec<SourceMatch>> {
    check_paired(outputs, sources)?;
    if outputs.columns() < sources.columns() {
        let (expected, found) = (sources.columns(), outputs.columns());
        return Err(Error::Shape { what: "outputs or more, one for each source", expected, found });
    }
    let [mut outputs, mut sources] =
        [outputs, sources].map(|signals| Matrix::from_view(signals.view().transpose()));
    outputs.iter_mut().for_each(|output| _ = standardise(output));
    if let Some(at) = sources.iter_mut().position(|source| !standardise(source)) {
        return Err(Error::Data(format!("source {at} (counting from 0) is constant; remove it")));
    }
    let correlations = linalg::multiply(sources.view(), outputs.view().transpose());
    // The added 1 makes even an uncorrelated output better than none.
    let weights = |row: &[f64]| row.iter().map(|c| 1.0 + c * c).enumerate().collect();
    let edges: Vec<_> = correlations.iter().map(weights).collect();
    let matching = heaviest_matching(&edges, outputs.rows());
    let describe = |(source, output): (&mut [f64], usize)| {
        let correlation = dot(source, outputs.row(output)).clamp(-1.0, 1.0);
        // The residual's energy is 1 − c² without the cancellation.
        linalg::add_scaled(source, -correlation, outputs.row(output));
        let [signal, noise] =
            [correlation.powi(2), dot(source, source)].map(|power| power.max(f64::EPSILON.powi(2)));
        SourceMatch { output, correlation, sinr: decibels(signal / noise) }
    };
    Ok(sources.iter_mut().zip(matching.into_iter().flatten()).map(describe).collect())
}

/// The signal to interference and noise ratio in dB, averaged over the matched sources.
pub fn sinr(outputs: Samples<'_>, sources: Samples<'_>) -> Result<f64> {
    let matches = match_sources(outputs, sources)?;
    Ok(matches.iter().map(|found| found.sinr).sum::<f64>() / matches.len() as f64)
}
