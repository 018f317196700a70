//! Matrices in either precision, for the products that all of a sketch's time goes into.
//!
//! Single precision is twice as fast. Centring and scaling always happen in double precision
//! first, so units and offsets cost no digits.

use rayon::prelude::*;
use simmatch_core::faer::traits::RealField;
use simmatch_core::faer::{MatMut, MatRef};
use simmatch_core::{Matrix, Samples, linalg};

/// Values that one thread converts at a time, at least.
const TASK: usize = 1 << 17;

/// A number type in which products can run.
pub(super) trait Precision: RealField + Copy + Default + From<f32> + Into<f64> {
    /// The rounding error of a product.
    const ACCURACY: f64;

    fn narrow(value: f64) -> Self;
}

impl Precision for f32 {
    const ACCURACY: f64 = 1e-8;

    #[inline(always)]
    fn narrow(value: f64) -> Self {
        value as Self
    }
}

impl Precision for f64 {
    const ACCURACY: f64 = 1e-12;

    #[inline(always)]
    fn narrow(value: f64) -> Self {
        value
    }
}

/// A row-major matrix whose stride is an odd number of cache lines, which spreads its rows over
/// the cache.
#[derive(Clone, Debug)]
pub(super) struct Padded<T> {
    values: Vec<T>,
    columns: usize,
    stride: usize,
}

/// Runs `work` on each row of `stride` values, on all threads and the widest vectors.
fn each_row<T: Send>(values: &mut [T], stride: usize, work: impl Fn(usize, &mut [T]) + Sync) {
    let rows = values.par_chunks_mut(stride).enumerate().with_min_len(TASK / stride);
    rows.for_each(|(row, out)| {
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || work(row, out),
        )
    });
}

impl<T: Precision> Padded<T> {
    pub fn zeros(rows: usize, columns: usize) -> Self {
        let stride = columns.next_multiple_of(16) | 16;
        Self { values: linalg::zeroed(rows * stride), columns, stride }
    }

    pub fn narrowed(rows: Samples<'_>) -> Self {
        let mut narrow = Self::zeros(rows.rows(), rows.columns());
        narrow.store(rows, &vec![0.0; rows.columns()], 1.0);
        narrow
    }

    /// Sets the first rows to (`rows` − `origin`) / `unit`.
    pub fn store(&mut self, rows: Samples<'_>, origin: &[f64], unit: f64) {
        let per_unit = unit.recip();
        each_row(
            &mut self.values[..rows.rows() * self.stride],
            self.stride,
            #[inline(always)]
            |row, out| {
                for ((out, value), origin) in out.iter_mut().zip(rows.row(row)).zip(origin) {
                    *out = T::narrow((value - origin) * per_unit);
                }
            },
        );
    }

    pub fn product(left: MatRef<'_, T>, right: MatRef<'_, T>) -> Self {
        let mut product = Self::zeros(left.nrows(), right.ncols());
        linalg::multiply_into(product.view_mut(), left, right);
        product
    }

    pub fn rows(&self) -> usize {
        self.values.len() / self.stride
    }

    /// A copy of the given rows, followed by rows of zeros up to `total`.
    pub fn select(&self, rows: impl Iterator<Item = usize>, total: usize) -> Self {
        let mut chosen = Self::zeros(total, self.columns);
        for (to, row) in chosen.values.chunks_exact_mut(self.stride).zip(rows) {
            to.copy_from_slice(&self.values[row * self.stride..][..self.stride]);
        }
        chosen
    }

    pub fn view(&self) -> MatRef<'_, T> {
        MatRef::from_row_major_slice_with_stride(
            &self.values,
            self.rows(),
            self.columns,
            self.stride,
        )
    }

    pub fn view_mut(&mut self) -> MatMut<'_, T> {
        let rows = self.rows();
        MatMut::from_column_major_slice_with_stride_mut(
            &mut self.values,
            self.columns,
            rows,
            self.stride,
        )
        .transpose_mut()
    }

    /// Adds `factor` times this matrix to `sum`.
    pub fn add_to(&self, sum: &mut Matrix, factor: f64) {
        each_row(
            sum.values_mut(),
            self.columns,
            #[inline(always)]
            |row, sums| {
                let terms = &self.values[row * self.stride..];
                sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += factor * (*term).into());
            },
        );
    }

    /// `factor` times this matrix.
    pub fn widened(&self, factor: f64) -> Matrix {
        let mut wide = Matrix::zeros(self.rows(), self.columns);
        self.add_to(&mut wide, factor);
        wide
    }
}
