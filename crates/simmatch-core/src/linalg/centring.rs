//! Subtracting the mean before any product, a block at a time, so that offsets cost no digits.

use faer::MatMut;
use rayon::prelude::*;

use super::{multiply_into, vectorised};
use crate::{Error, Matrix, Report, Result, Samples, Shape};

/// Columns whose means one thread takes.
const BAND: usize = 2048;

/// The mean of one or more samples. Measuring from the first makes it exact for a constant column.
pub fn mean(x: Samples<'_>) -> Vec<f64> {
    let mut mean = vec![0.0; x.columns()];
    let bands = mean.par_chunks_mut(BAND).enumerate();
    bands.for_each(|(band, sums)| add_departures(sums, x, band * BAND));
    mean.iter_mut().zip(x.row(0)).for_each(|(sum, first)| *sum = first + *sum / x.rows() as f64);
    mean
}

vectorised! {
    fn add_departures<S>(_simd, sums: &mut [f64], x: Samples<'_>, start: usize) {
        for row in x.iter() {
            let pairs = row[start..].iter().zip(&x.row(0)[start..]);
            sums.iter_mut().zip(pairs).for_each(|(sum, (x, first))| *sum += x - first);
        }
    }
}

/// A copy of `x` with `mean` subtracted from each sample.
pub fn centred(x: Samples<'_>, mean: &[f64]) -> Matrix {
    let mut values = super::reserved(x.values().len());
    extend_centred(&mut values, x, mean);
    Matrix::new(x.rows(), x.columns(), values).expect("the mean is as long as a sample")
}

vectorised! {
    fn extend_centred<S>(_simd, values: &mut Vec<f64>, x: Samples<'_>, mean: &[f64]) {
        for row in x.iter() {
            values.extend(row.iter().zip(mean).map(|(x, mean)| x - mean));
        }
    }
}

/// Checks the samples and writes `filters` · (x − `mean`) for each to `y`.
pub fn project(x: Samples<'_>, mean: &[f64], filters: &Matrix, y: &mut [f64]) -> Result<Report> {
    let shape = Shape::new(filters.columns(), filters.rows());
    shape.check().and_then(|()| shape.check_call(x, y))?;
    Error::check_size("values in the mean", shape.inputs, mean.len())?;
    let rows = ((1 << 17) / shape.inputs).max(shape.outputs).clamp(16, 512);
    y.par_chunks_mut(rows * shape.outputs).enumerate().for_each(|(at, y)| {
        let block = centred(x.slice(at * rows..x.rows().min((at + 1) * rows)), mean);
        let y = MatMut::from_row_major_slice_mut(y, block.rows(), shape.outputs);
        multiply_into(y, block.view(), filters.view().transpose());
    });
    Ok(Report::default())
}
