//! Factorisations.

use faer::Side;
use faer::linalg::solvers::Solve;

use crate::{Error, Matrix, Result};

/// The eigenpairs of a symmetric matrix, largest eigenvalue first.
#[derive(Clone, Debug)]
pub struct Eigen {
    /// The eigenvalues.
    pub values: Vec<f64>,
    /// One unit eigenvector in each row.
    pub vectors: Matrix,
}

/// Diagonalises a symmetric matrix, of which only the lower triangle is read.
pub fn eigen(symmetric: &Matrix) -> Result<Eigen> {
    // The solver's convergence tests are not scale-free at the ends of the exponent range.
    let size = symmetric.values().iter().fold(f64::MIN_POSITIVE, |most, x| most.max(x.abs()));
    let scaled = symmetric.clone().scaled(1.0 / size);
    let found = scaled.view().self_adjoint_eigen(Side::Lower).map_err(|_| {
        Error::Data("an eigenvalue problem did not converge; check for extreme values".into())
    })?;
    Ok(Eigen {
        values: found.S().column_vector().iter().rev().map(|value| value * size).collect(),
        vectors: Matrix::from_view(found.U().transpose().reverse_rows()),
    })
}

/// Gram–Schmidt on the rows, by QR. Dependent rows become new orthogonal directions.
pub fn orthonormal_rows(rows: &Matrix) -> Matrix {
    let qr = rows.view().transpose().qr();
    let mut basis = Matrix::from_view(qr.compute_thin_Q().transpose());
    for (at, row) in basis.iter_mut().enumerate() {
        if qr.thin_R()[(at, at)] < 0.0 {
            row.iter_mut().for_each(|value| *value = -*value);
        }
    }
    basis
}

/// Solves `square` · X = `right` by LU. A singular system gives non-finite entries.
pub fn solve(square: &Matrix, right: &Matrix) -> Matrix {
    Matrix::from_view(square.view().partial_piv_lu().solve(right.view()).as_ref())
}

/// Makes the largest entry of each row positive. Of entries tied to rounding, the first counts.
pub fn fix_signs(rows: &mut Matrix) {
    for row in rows.iter_mut() {
        let largest = row.iter().fold(0.0, |most: f64, value| most.max(value.abs()));
        if row.iter().find(|value| value.abs() >= largest * (1.0 - 1e-9)).is_some_and(|x| *x < 0.0)
        {
            row.iter_mut().for_each(|value| *value = -*value);
        }
    }
}

/// The least-norm X that solves `gram` · X = `right`, for a positive semidefinite `gram`.
///
/// Directions that hold under 1e-12 of the largest eigenvalue count as empty.
pub fn least_squares(gram: &Matrix, right: &Matrix) -> Result<Matrix> {
    let Eigen { values, vectors } = eigen(gram)?;
    let mut rotated = super::multiply(vectors.view(), right.view());
    for (row, value) in rotated.iter_mut().zip(&values) {
        let inverse = if *value > 1e-12 * values[0] { 1.0 / value } else { 0.0 };
        row.iter_mut().for_each(|entry| *entry *= inverse);
    }
    Ok(super::multiply(vectors.view().transpose(), rotated.view()))
}

/// The transposed pseudo-inverse (F Fᵀ)⁺ F of `filters`, which maps outputs back to inputs.
pub fn pseudo_inverse(filters: &Matrix) -> Result<Matrix> {
    least_squares(&super::multiply(filters.view(), filters.view().transpose()), filters)
}
