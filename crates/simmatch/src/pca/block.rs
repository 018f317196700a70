//! A stack H of rows, and the two products H Bᵀ and Qᵀ H that all the time goes into.
//!
//! The stack may be held in single precision, which is twice as fast. Centring and scaling always
//! happen in double precision first, so units and offsets cost no digits.

use rayon::prelude::*;
use simmatch_core::faer::traits::RealField;
use simmatch_core::faer::{MatMut, MatRef};
use simmatch_core::{Matrix, Samples, linalg};

use super::moments::Centred;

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
struct Padded<T> {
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
    fn zeros(rows: usize, columns: usize) -> Self {
        let stride = columns.next_multiple_of(16) | 16;
        Self { values: linalg::zeroed(rows * stride), columns, stride }
    }

    fn narrowed(rows: Samples<'_>) -> Self {
        let mut narrow = Self::zeros(rows.rows(), rows.columns());
        each_row(
            &mut narrow.values,
            narrow.stride,
            #[inline(always)]
            |row, out| {
                out.iter_mut().zip(rows.row(row)).for_each(|(out, value)| *out = T::narrow(*value));
            },
        );
        narrow
    }

    fn view(&self) -> MatRef<'_, T> {
        let rows = self.values.len() / self.stride;
        MatRef::from_row_major_slice_with_stride(&self.values, rows, self.columns, self.stride)
    }

    /// Adds `factor` · `left` · `right` to `sum`.
    fn add_product(sum: &mut Matrix, factor: f64, left: MatRef<'_, T>, right: MatRef<'_, T>) {
        let (rows, columns) = (sum.rows(), sum.columns());
        let mut product: Vec<T> = linalg::zeroed(rows * columns);
        linalg::multiply_into(
            MatMut::from_row_major_slice_mut(&mut product, rows, columns),
            left,
            right,
        );
        each_row(
            sum.values_mut(),
            columns,
            #[inline(always)]
            |row, sums| {
                let terms = &product[row * columns..];
                sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += factor * (*term).into());
            },
        );
    }
}

/// The rows of a sketch, followed by a centred block of samples.
pub(super) struct Stack<T> {
    rows: Padded<T>,
    /// What the stored values must be multiplied by.
    unit: f64,
}

impl Centred<'_> {
    pub fn rows(&self) -> usize {
        self.x.rows() + usize::from(!self.bridge.is_empty())
    }

    /// Writes a row, divided by `unit`. The bridge is the last row.
    #[inline(always)]
    pub fn write<T: Precision>(&self, row: usize, unit: f64, out: &mut [T]) {
        if row == self.x.rows() {
            return out
                .iter_mut()
                .zip(self.bridge)
                .for_each(|(out, gap)| *out = T::narrow(gap / unit));
        }
        let factor = self.roots.get(row).unwrap_or(&1.0) / unit;
        let values = self.x.row(row).iter().zip(self.mean);
        out.iter_mut()
            .zip(values)
            .for_each(|(out, (x, mean))| *out = T::narrow((x - mean) * factor));
    }

    /// The sum of squares in each row, and in each column.
    pub fn energies(&self) -> (Vec<f64>, Vec<f64>) {
        const BAND: usize = 2048;
        let mut of_columns: Vec<f64> = self.bridge.iter().map(|gap| gap * gap).collect();
        let of_band = |(band, sums): (usize, &mut [f64])| {
            let (columns, mut of_rows) =
                (band * BAND..band * BAND + sums.len(), vec![0.0; self.x.rows()]);
            let mean = &self.mean[columns.clone()];
            pulp::Arch::new().dispatch(
                #[inline(always)]
                || {
                    for (row, x) in self.x.iter().enumerate() {
                        let (x, weight) = (
                            &x[columns.clone()],
                            self.roots.get(row).map_or(1.0, |root| root * root),
                        );
                        for ((sum, x), mean) in sums.iter_mut().zip(x).zip(mean) {
                            *sum += weight * (x - mean) * (x - mean);
                        }
                        of_rows[row] = weight * linalg::squared_distance(x, mean);
                    }
                },
            );
            of_rows
        };
        let bands: Vec<_> = of_columns.par_chunks_mut(BAND).enumerate().map(of_band).collect();
        let of_rows = (0..self.x.rows()).map(|row| bands.iter().map(|band| band[row]).sum());
        (of_rows.chain([linalg::dot(self.bridge, self.bridge)]).collect(), of_columns)
    }
}

impl<T: Precision> Stack<T> {
    /// Stores the rows divided by `unit`, which should be near their typical value.
    pub fn new(sketch: Samples<'_>, centred: &Centred<'_>, unit: f64) -> Self {
        let mut rows = Padded::zeros(sketch.rows() + centred.rows(), centred.x.columns());
        let per_unit = unit.recip();
        each_row(
            &mut rows.values,
            rows.stride,
            #[inline(always)]
            |row, out| match row.checked_sub(sketch.rows()) {
                Some(row) => centred.write(row, unit, out),
                None => out
                    .iter_mut()
                    .zip(sketch.row(row))
                    .for_each(|(out, x)| *out = T::narrow(x * per_unit)),
            },
        );
        Self { rows, unit }
    }

    /// H Bᵀ / `unit`, for rows B of about unit length.
    pub fn project(&self, basis: &Matrix) -> Matrix {
        let (rows, narrow) = (self.rows.view(), Padded::<T>::narrowed(basis.samples()));
        let mut outputs = Matrix::zeros(rows.nrows(), basis.rows());
        Padded::add_product(&mut outputs, 1.0, rows, narrow.view().transpose());
        outputs
    }

    /// Adds `factor` · Qᵀ H to `sum`, for `weights` Q with one row for each row of the stack.
    pub fn add_weighted(&self, weights: &Matrix, factor: f64, sum: &mut Matrix) {
        let narrow = Padded::<T>::narrowed(weights.samples());
        Padded::add_product(sum, factor * self.unit, narrow.view().transpose(), self.rows.view());
    }
}
