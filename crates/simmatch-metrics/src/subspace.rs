//! How far filters F (k × n) are from a basis V of the principal subspace: ‖FᵀF − VᵀV‖² and
//! ‖FFᵀ − I‖² (Pehlevan, Hu & Chklovskii 2015), and errors of the span alone.

use simmatch_core::linalg::{self, dot};
use simmatch_core::{Error, Matrix, Result, Samples};

use crate::statistics::{centred_blocks, check, normalise};

/// A row with less than this share of its length outside the rows before it depends on them.
const DEPENDENT: f64 = 1e-12;

/// ‖FᵀF − VᵀV‖². The rows of `basis` need not be orthonormal, or as many as the filters.
pub fn subspace_error(filters: &Matrix, basis: &Matrix) -> Result<f64> {
    check_both(filters, basis.samples())?;
    // This is the strain between the n columns of F and those of V, so it needs no n × n matrix.
    let strain = crate::strain(filters.transposed().samples(), basis.transposed().samples())?;
    Ok(strain * (filters.columns() as f64).powi(2))
}

/// ‖FFᵀ − I‖².
pub fn orthonormality_error(filters: &Matrix) -> Result<f64> {
    check(filters.samples())?;
    let mut excess = Matrix::identity(filters.rows());
    linalg::multiply_add(excess.view_mut(), -1.0, filters.view(), filters.view().transpose());
    Ok(dot(excess.values(), excess.values()))
}

/// ‖P − P*‖², where P and P* project on the spans of `filters` and `basis`.
/// Zero and dependent rows add nothing to a span.
pub fn span_error(filters: &Matrix, basis: &Matrix) -> Result<f64> {
    check_both(filters, basis.samples())?;
    subspace_error(&span(filters), &span(basis))
}

/// ‖P − P*‖ / √k for a basis of k rows: 0 for the same span, √2 for an orthogonal one.
pub fn projector_error(filters: &Matrix, basis: &Matrix) -> Result<f64> {
    Ok((span_error(filters, basis)? / basis.rows() as f64).sqrt())
}

/// The share of the samples' variance, about their mean, that lies in the span of `filters`.
/// Samples with no variance give 1, since none is lost.
pub fn captured_variance(filters: &Matrix, x: Samples<'_>) -> Result<f64> {
    check_both(filters, x)?;
    let (span, mut captured, mut total) = (span(filters), 0.0, 0.0);
    for block in centred_blocks(x, ((1 << 19) / x.columns()).clamp(16, 512)) {
        let inside = linalg::multiply(block.view(), span.view().transpose());
        captured += dot(inside.values(), inside.values());
        total += dot(block.values(), block.values());
    }
    Ok(if total > 0.0 { (captured / total).min(1.0) } else { 1.0 })
}

fn check_both(filters: &Matrix, other: Samples<'_>) -> Result<()> {
    Error::check_size("values in each filter", other.columns(), filters.columns())?;
    check(filters.samples()).and_then(|()| check(other))
}

/// Orthonormal rows with the same span, and a zero row in place of each dependent one.
fn span(rows: &Matrix) -> Matrix {
    // QR invents a direction for each dependent row, so Gram–Schmidt is redone in its k coordinates.
    let frame = linalg::orthonormal_rows(rows);
    let mut coordinates = linalg::multiply(rows.view(), frame.view().transpose());
    let width = coordinates.columns();
    for at in 0..rows.rows() {
        let (done, rest) = coordinates.values_mut().split_at_mut(at * width);
        let row = &mut rest[..width];
        normalise(row);
        for earlier in done.chunks_exact(width).chain(done.chunks_exact(width)) {
            linalg::add_scaled(row, -dot(row, earlier), earlier);
        }
        if dot(row, row) < DEPENDENT * DEPENDENT {
            row.fill(0.0);
        }
        normalise(row);
    }
    linalg::multiply(coordinates.view(), frame.view())
}
