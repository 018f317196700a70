//! The mean and the scatter about it, which a fit needs before it can centre and scale.

use simmatch_core::{Matrix, Result, Samples, linalg};

use crate::chunks;
use crate::single::vectorised;

/// The mean sample x̄ and Σ ‖x − x̄‖², in one pass. A constant column's mean is exact.
///
/// Any value that [`Samples::check`] refuses shows in these sums, which spares a pass.
pub(crate) fn moments(x: Samples<'_>) -> Result<(Vec<f64>, f64)> {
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
    let scatter = (sums[(1, 0)] - linalg::dot(sums.row(0), sums.row(0)) / rows as f64).abs();
    if !Samples::is_ordinary(100.0 * (scatter + linalg::dot(&mean, &mean))) {
        x.check(n)?;
    }
    Ok((mean, scatter))
}
