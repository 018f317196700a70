//! Subtracting the mean before any product, a block at a time, so that offsets cost no digits.

use rayon::prelude::*;
use simmatch_core::{Error, Matrix, Report, Result, Samples, Shape, linalg};

use crate::chunks;

/// Rows in a centred block of samples with `columns` values: enough for fast products.
pub(crate) fn block_rows(columns: usize) -> usize {
    ((1 << 20) / columns.max(1)).clamp(16, 512)
}

/// The mean sample. Measuring from the first one makes it exact for a constant column.
pub(crate) fn mean(x: Samples<'_>) -> Vec<f64> {
    let first = x.row(0);
    let shifts = chunks::sum(x.rows(), 4096, |rows| {
        let mut sum = Matrix::zeros(1, x.columns());
        for row in x.slice(rows).iter() {
            sum.values_mut().iter_mut().zip(row).zip(first).for_each(|((s, a), b)| *s += a - b);
        }
        sum
    });
    first.iter().zip(shifts.values()).map(|(first, sum)| first + sum / x.rows() as f64).collect()
}

/// A copy of `x` with `mean` subtracted from each sample.
pub(crate) fn centred(x: Samples<'_>, mean: &[f64]) -> Matrix {
    let mut copy = x.to_matrix();
    copy.iter_mut().for_each(|row| linalg::add_scaled(row, -1.0, mean));
    copy
}

/// Writes `filters` · (x − `mean`) for each sample.
pub(crate) fn project(
    x: Samples<'_>,
    mean: &[f64],
    filters: &Matrix,
    y: &mut [f64],
) -> Result<Report> {
    let shape = Shape::new(filters.columns(), filters.rows());
    shape.check().and_then(|()| shape.check_call(x, y))?;
    Error::check_size("values in the mean", shape.inputs, mean.len())?;
    let rows = block_rows(shape.inputs);
    y.par_chunks_mut(rows * shape.outputs).enumerate().for_each(|(at, y)| {
        let block = centred(chunks::nth(x, rows, at), mean);
        y.copy_from_slice(linalg::multiply(block.view(), filters.view().transpose()).values());
    });
    Ok(Report::default())
}
