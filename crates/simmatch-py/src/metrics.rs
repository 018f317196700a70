//! The metrics. `python/simmatch/metrics.py` documents them and converts their arguments.

use numpy::{PyArray2, PyReadonlyArray2};
use pyo3::prelude::*;
use simmatch::metrics::{self, Distance};
use simmatch::{Error, Matrix, Result};

use crate::array::{samples, to_numpy};
use crate::calls::{raise, released};

type Input<'py> = PyReadonlyArray2<'py, f64>;

/// The score called `name` of two arrays.
#[pyfunction]
fn score(py: Python<'_>, name: &str, a: Input<'_>, b: Input<'_>) -> PyResult<f64> {
    let (a, b) = (samples(&a).map_err(raise)?, samples(&b).map_err(raise)?);
    let of_matrices =
        |score: fn(&Matrix, &Matrix) -> Result<f64>| score(&a.to_matrix(), &b.to_matrix());
    released(py, || match name {
        "strain" => metrics::strain(a, b),
        "relative_strain" => metrics::relative_strain(a, b),
        "subspace_error" => of_matrices(metrics::subspace_error),
        "span_error" => of_matrices(metrics::span_error),
        "projector_error" => of_matrices(metrics::projector_error),
        "amari_index" => of_matrices(metrics::amari_index),
        "rdm_spearman" => of_matrices(metrics::rdm_spearman),
        "captured_variance" => metrics::captured_variance(&a.to_matrix(), b),
        "sinr" => metrics::sinr(a, b),
        "linear_cka" => metrics::linear_cka(a, b),
        "spearman" => metrics::spearman(a.values(), b.values()),
        "orthonormality_error" => metrics::orthonormality_error(&a.to_matrix()),
        "hoyer_sparsity" => metrics::hoyer_sparsity(a).map(|sparsity| sparsity.mean),
        "active_fraction" => metrics::active_fraction(a),
        _ => Err(Error::Data(format!("there is no score `{name}`"))),
    })
}

/// Matched accuracy, adjusted Rand index or normalised mutual information.
#[pyfunction]
fn agreement(py: Python<'_>, name: &str, truth: Vec<usize>, found: Vec<usize>) -> PyResult<f64> {
    released(py, || match name {
        "accuracy" => metrics::matched_accuracy(&truth, &found),
        "ari" => metrics::adjusted_rand_index(&truth, &found),
        _ => metrics::normalized_mutual_information(&truth, &found),
    })
}

/// A T × T matrix over the rows of `x`.
#[pyfunction]
fn pairwise<'py>(py: Python<'py>, name: &str, x: Input<'_>) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let x = samples(&x).map_err(raise)?;
    let matrix = released(py, || match name {
        "similarity" => metrics::similarity_matrix(x),
        "double-centred" => metrics::double_centre(&x.to_matrix()),
        "euclidean" => metrics::dissimilarity_matrix(x, Distance::Euclidean),
        "correlation" => metrics::dissimilarity_matrix(x, Distance::Correlation),
        _ => Err(Error::unknown("distance", name, ["euclidean", "correlation"])),
    });
    to_numpy(py, matrix?)
}

/// R², spread, frequency, orientation, and whether the filter is good.
#[pyfunction]
fn fit_gabor(py: Python<'_>, filter: Input<'_>) -> PyResult<(f64, f64, f64, f64, bool)> {
    let filter = samples(&filter).map_err(raise)?;
    let fit = released(py, || metrics::fit_gabor(filter.values(), filter.columns()))?;
    Ok((fit.r_squared, fit.spread, fit.frequency, fit.orientation, fit.is_good()))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(score, module)?)?;
    module.add_function(wrap_pyfunction!(agreement, module)?)?;
    module.add_function(wrap_pyfunction!(pairwise, module)?)?;
    module.add_function(wrap_pyfunction!(fit_gabor, module)?)
}
