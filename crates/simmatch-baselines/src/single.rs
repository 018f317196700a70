//! Matrix products in single precision, which run twice as fast.
//!
//! Callers centre and scale in double precision first, so units and offsets cost no digits.

use simmatch_core::Samples;
use simmatch_core::faer::linalg::matmul::matmul;
use simmatch_core::faer::{Accum, MatMut, MatRef, Par};

/// A copy rounded to single precision.
pub(crate) fn narrow(values: &[f64]) -> Vec<f32> {
    values.iter().map(|&value| value as f32).collect()
}

/// Writes (x − `origin`) · `scale` for each sample, rounded to single precision.
pub(crate) fn narrow_about(out: &mut [f32], x: Samples<'_>, origin: &[f64], scale: f64) {
    vectorised(
        #[inline(always)]
        || {
            for (out, row) in out.chunks_exact_mut(x.columns()).zip(x.iter()) {
                for ((out, value), origin) in out.iter_mut().zip(row).zip(origin) {
                    *out = ((value - origin) * scale) as f32;
                }
            }
        },
    );
}

/// Views `values` as rows of `columns` values.
pub(crate) fn view(values: &[f32], columns: usize) -> MatRef<'_, f32> {
    MatRef::from_row_major_slice(values, values.len() / columns, columns)
}

/// Sets `product` to `left` · `right`, row after row.
pub(crate) fn multiply(product: &mut Vec<f32>, left: MatRef<'_, f32>, right: MatRef<'_, f32>) {
    product.resize(left.nrows() * right.ncols(), 0.0);
    let product = MatMut::from_row_major_slice_mut(product, left.nrows(), right.ncols());
    matmul(product, Accum::Replace, left, right, 1.0, Par::Seq);
}

/// Adds `left` · `right` to `sum`, row after row.
pub(crate) fn multiply_add(sum: &mut [f32], left: MatRef<'_, f32>, right: MatRef<'_, f32>) {
    let sum = MatMut::from_row_major_slice_mut(sum, left.nrows(), right.ncols());
    matmul(sum, Accum::Add, left, right, 1.0, Par::Seq);
}

/// Runs `work` compiled for the widest instruction set at hand. The closure and all that it
/// calls must be `#[inline(always)]`, or that part keeps to the baseline instruction set.
#[inline(always)]
pub(crate) fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
}

/// Σ term(value) over a short run, in independent lanes so that it vectorises.
#[inline(always)]
pub(crate) fn sum_of(values: &[f32], term: impl Fn(f32) -> f32) -> f64 {
    let ((groups, rest), mut lanes) = (values.as_chunks::<32>(), [0.0; 32]);
    for group in groups {
        lanes.iter_mut().zip(group).for_each(|(lane, &value)| *lane += term(value));
    }
    lanes.iter_mut().zip(rest).for_each(|(lane, &value)| *lane += term(value));
    for half in [16, 8, 4] {
        (0..half).for_each(|at| lanes[at] += lanes[at + half]);
    }
    lanes[..4].iter().map(|lane| f64::from(*lane)).sum()
}
