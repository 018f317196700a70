//! Scores for subspaces, clusterings, sources, filters and representations.
//!
//! A row is a sample, or a filter. Mismatched sizes and non-finite values are errors.
//!
//! ```
//! use simmatch_core::Matrix;
//!
//! let basis = Matrix::from_rows(&[[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]);
//! let rotated = Matrix::from_rows(&[[0.6, 0.8, 0.0], [-0.8, 0.6, 0.0]]);
//! assert!(simmatch_metrics::subspace_error(&rotated, &basis)? < 1e-30);
//! # Ok::<(), simmatch_core::Error>(())
//! ```

mod assignment;
mod clustering;
mod gabor;
mod representation;
mod separation;
mod sparsity;
mod statistics;
mod strain;
mod subspace;

pub use clustering::{adjusted_rand_index, matched_accuracy, normalized_mutual_information};
pub use gabor::{GaborFit, fit_gabor};
pub use representation::{
    Distance, MOST_PAIRWISE_SAMPLES, dissimilarity_matrix, double_centre, linear_cka, rdm_spearman,
    similarity_matrix,
};
pub use separation::{SourceMatch, amari_index, match_sources, sinr};
pub use sparsity::{Sparsity, active_fraction, hoyer_sparsity};
pub use statistics::{decibels, quantile, spearman};
pub use strain::{Strain, relative_strain, strain};
pub use subspace::{
    captured_variance, orthonormality_error, projector_error, span_error, subspace_error,
};
