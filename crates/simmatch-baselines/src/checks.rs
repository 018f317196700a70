//! The checks that every fit begins with.

use simmatch_core::{Error, Result, Samples, Shape, ensure};

/// Fails unless there are samples, all finite, and `outputs` is within the limits.
pub(crate) fn check_fit(x: Samples<'_>, outputs: usize) -> Result<Shape> {
    if x.rows() == 0 {
        return Err(Error::Data("there are no samples to fit".into()));
    }
    let shape = Shape::new(x.columns(), outputs);
    shape.check().and_then(|()| x.check(shape.inputs)).map(|()| shape)
}

/// Fails unless the step limit called `name` and the setting `tolerance` are in range.
pub(crate) fn check_stopping(name: &str, limit: usize, tolerance: f64) -> Result<()> {
    ensure(limit > 0, name, limit, "at least 1")?;
    ensure((0.0..1.0).contains(&tolerance), "tolerance", tolerance, "at least 0 and below 1")
}
