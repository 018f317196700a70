//! A uniform sample of a stream (Vitter 1985), or its latest rows, which show when its start was
//! not typical of it.

use serde::{Deserialize, Serialize};
use simmatch_core::{Matrix, Result, Samples, linalg};

use super::Model;
use super::input::screened;
use crate::outliers::Screen;
use crate::sampling::scramble;

/// A model no longer suits a stream once its misfit has grown by this factor.
const STALE: f64 = 1.5;
/// A misfit below this share of the samples' scatter is too small to matter.
const NEGLIGIBLE: f64 = 0.02;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Reservoir {
    pub rows: Matrix,
    /// If it holds the latest rows, the place of the oldest. A review puts that first.
    oldest: Option<usize>,
    seen: u64,
    next_review: u64,
    /// The misfit of the model to the rows that it was prepared on.
    misfit: f64,
}

/// The mean squared error with which `model` reconstructs the rows, and their variance.
fn misfit(model: &Model, rows: Samples<'_>) -> Result<(f64, f64)> {
    let rows = screened(rows, Screen::new(rows).as_ref());
    let (x, count) = (rows.samples(), rows.samples().rows() as f64);
    let restored = model.inverse_transform(model.transform(x)?.samples())?;
    let spread = linalg::centred(x, &linalg::mean(x));
    Ok((
        linalg::squared_distance(x.values(), restored.values()) / count,
        linalg::dot(spread.values(), spread.values()) / count,
    ))
}

impl Reservoir {
    /// The first `rows` of a stream, on which `model` was prepared.
    pub fn new(rows: Matrix, latest: bool, model: &Model) -> Result<Self> {
        let mut reservoir = Self {
            oldest: latest.then_some(0),
            seen: rows.rows() as u64,
            next_review: 0,
            misfit: 0.0,
            rows,
        };
        reservoir.adopt(model).map(|()| reservoir)
    }

    /// Takes note that `model` has been prepared on the present rows.
    pub fn adopt(&mut self, model: &Model) -> Result<()> {
        self.misfit = misfit(model, self.rows.samples())?.0;
        self.postpone();
        Ok(())
    }

    /// Reviews come at every eighth more samples, so their cost grows with the logarithm.
    fn postpone(&mut self) {
        self.next_review = self.seen + self.seen.div_ceil(8);
    }

    pub fn rows_to_review(&self) -> usize {
        usize::try_from(self.next_review.saturating_sub(self.seen)).unwrap_or(usize::MAX)
    }

    pub fn offer(&mut self, x: Samples<'_>) {
        for row in x.iter() {
            self.seen += 1;
            let slot = match &mut self.oldest {
                Some(oldest) => std::mem::replace(oldest, (*oldest + 1) % self.rows.rows()) as u64,
                None => scramble(self.seen) % self.seen,
            };
            if slot < self.rows.rows() as u64 {
                self.rows.row_mut(slot as usize).copy_from_slice(row);
            }
        }
    }

    /// Whether `model` fits the stream so far much worse than the rows that it was prepared on.
    pub fn review(&mut self, model: &Model) -> Result<bool> {
        self.postpone();
        if let Some(oldest) = &mut self.oldest {
            let values = std::mem::take(oldest) % self.rows.rows() * self.rows.columns();
            self.rows.values_mut().rotate_left(values);
        }
        let (misfit, variance) = misfit(model, self.rows.samples())?;
        Ok(misfit > STALE * self.misfit && misfit > NEGLIGIBLE * variance)
    }
}
