//! Subtracting the mean before any product, a block at a time, so that offsets cost no digits.

use rayon::prelude::*;
use simmatch_core::{Encoder, Error, Matrix, Report, Result, Samples, linalg};

use crate::single::vectorised;
use crate::{checks, chunks};

/// Rows in a centred block of samples with `columns` values: enough for fast products.
pub(crate) fn block_rows(columns: usize) -> usize {
    ((1 << 20) / columns.max(1)).clamp(16, 512)
}

/// The mean sample x̄ and Σ ‖x − x̄‖², in one pass. A constant column's mean is exact.
pub(crate) fn moments(x: Samples<'_>) -> (Vec<f64>, f64) {
    // Sums are taken about the median of a few spread samples, which lies close to the mean.
    let (n, rows) = (x.columns(), x.rows());
    let median = |column: usize| {
        let mut few: [f64; 5] = std::array::from_fn(|at| x.row(at * rows / 5)[column]);
        *few.select_nth_unstable_by(2, f64::total_cmp).1
    };
    let mut mean: Vec<f64> = (0..n).map(median).collect();
    let sums = chunks::sum(rows, 4096, |rows| {
        let (mut sums, mut squares) = (Matrix::zeros(2, n), 0.0);
        vectorised(
            #[inline(always)]
            || {
                for row in x.slice(rows).iter() {
                    sums.values_mut()
                        .iter_mut()
                        .zip(row)
                        .zip(&mean)
                        .for_each(|((s, a), b)| *s += a - b);
                    squares += linalg::squared_distance(row, &mean);
                }
            },
        );
        sums[(1, 0)] = squares;
        sums
    });
    linalg::add_scaled(&mut mean, 1.0 / rows as f64, sums.row(0));
    (mean, (sums[(1, 0)] - linalg::dot(sums.row(0), sums.row(0)) / rows as f64).abs())
}

/// A copy of `x` with `mean` subtracted from each sample.
pub(crate) fn centred(x: Samples<'_>, mean: &[f64]) -> Matrix {
    let mut values = Vec::with_capacity(x.values().len());
    x.iter().for_each(|row| values.extend(row.iter().zip(mean).map(|(value, mean)| value - mean)));
    Matrix::new(x.rows(), x.columns(), values).expect("the mean is as long as a sample")
}

/// Writes `filters` · (x − `mean`) for each sample, on behalf of the linear encoder `fit`.
pub(crate) fn project(
    fit: &impl Encoder,
    (filters, mean): (&Matrix, &[f64]),
    x: Samples<'_>,
    y: &mut [f64],
) -> Result<Report> {
    checks::check_transform(fit, x, y)?;
    let shape = fit.shape();
    Error::check_size("values in the mean", shape.inputs, mean.len())?;
    let rows = block_rows(shape.inputs);
    y.par_chunks_mut(rows * shape.outputs).enumerate().for_each(|(at, y)| {
        let block = centred(chunks::nth(x, rows, at), mean);
        y.copy_from_slice(linalg::multiply(block.view(), filters.view().transpose()).values());
    });
    Ok(Report::default())
}
