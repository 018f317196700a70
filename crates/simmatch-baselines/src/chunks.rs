//! Work on runs of samples, cut and summed the same way whatever the thread count.

use std::ops::Range;

use simmatch_core::{Error, Matrix, Result, Samples, Shape, linalg};

/// Fails unless there are samples, all finite, and `outputs` is within the limits.
pub(crate) fn check_fit(x: Samples<'_>, outputs: usize) -> Result<Shape> {
    if x.rows() == 0 {
        return Err(Error::Data("there are no samples to fit".into()));
    }
    let shape = Shape::new(x.columns(), outputs);
    shape.check().and_then(|()| x.check(shape.inputs)).map(|()| shape)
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
