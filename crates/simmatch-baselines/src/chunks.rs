//! Work on runs of samples, cut and summed the same way whatever the thread count.

use std::ops::Range;

use simmatch_core::{Matrix, Samples, linalg};

/// `rows`, or fewer if so many samples of `x` would take more than a few megabytes.
pub(crate) fn bounded(x: Samples<'_>, rows: usize) -> usize {
    ((1 << 20) / x.columns()).clamp(16, rows)
}

/// The `index`-th run of `size` samples; the last may be shorter.
pub(crate) fn nth(x: Samples<'_>, size: usize, index: usize) -> Samples<'_> {
    x.slice(index * size..x.rows().min((index + 1) * size))
}

/// The sum of `part` over runs of at most `size` of the first `rows` rows, along a fixed tree.
pub(crate) fn sum(
    rows: usize,
    size: usize,
    part: impl Fn(Range<usize>) -> Matrix + Sync,
) -> Matrix {
    sum_over(0..rows, size, &part)
}

fn sum_over(
    rows: Range<usize>,
    size: usize,
    part: &(dyn Fn(Range<usize>) -> Matrix + Sync),
) -> Matrix {
    if rows.len() <= size {
        return part(rows);
    }
    let middle = rows.start + rows.len().div_ceil(size) / 2 * size;
    let (mut sum, rest) = rayon::join(
        || sum_over(rows.start..middle, size, part),
        || sum_over(middle..rows.end, size, part),
    );
    linalg::add_scaled(sum.values_mut(), 1.0, rest.values());
    sum
}
