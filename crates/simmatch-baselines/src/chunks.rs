//! Work on runs of samples, cut and summed the same way whatever the thread count.

use std::ops::Range;

use simmatch_core::{Matrix, Samples, linalg};

/// The `index`-th run of `size` samples; the last may be shorter.
pub(crate) fn nth(x: Samples<'_>, size: usize, index: usize) -> Samples<'_> {
    x.slice(index * size..x.rows().min((index + 1) * size))
}

/// Applies `part` to runs of at most `size` rows and merges the results along a fixed tree.
pub(crate) fn reduce<T: Send>(
    rows: Range<usize>,
    size: usize,
    part: &(impl Fn(Range<usize>) -> T + Sync),
    merge: &(impl Fn(T, T) -> T + Sync),
) -> T {
    if rows.len() <= size {
        return part(rows);
    }
    let middle = rows.start + rows.len().div_ceil(size) / 2 * size;
    let (first, second) = rayon::join(
        || reduce(rows.start..middle, size, part, merge),
        || reduce(middle..rows.end, size, part, merge),
    );
    merge(first, second)
}

/// The sum of `part` over runs of at most `size` of the first `rows` rows.
pub(crate) fn sum(
    rows: usize,
    size: usize,
    part: impl Fn(Range<usize>) -> Matrix + Sync,
) -> Matrix {
    reduce(0..rows, size, &part, &|mut sum: Matrix, term: Matrix| {
        linalg::add_scaled(sum.values_mut(), 1.0, term.values());
        sum
    })
}
