//! Glitches: the few rows that lie ten times farther from the middle of the data than all others.
//!
//! Far rows that are more than a few are events, such as spikes or a small cluster, and so signal.

use serde::{Deserialize, Serialize};
use simmatch_core::{Matrix, Samples, linalg};

/// How many times farther out than the bulk a row must be.
const FACTOR: f64 = 10.0;
/// Fewer rows than this have no bulk to compare with.
const FEWEST_ROWS: usize = 10;
/// The largest share of rows that can be glitches, and how many may come in any case.
const SHARE: f64 = 1e-3;
const FEW: usize = 8;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Screen {
    middle: Vec<f64>,
    /// The squared distance past which a row is an outlier.
    limit: f64,
    /// A stream's recent glitches, less the share that is to be expected.
    #[serde(default)]
    excess: f64,
}

impl Screen {
    /// Learns what is ordinary from `typical` rows.
    pub fn new(typical: Samples<'_>) -> Option<Self> {
        if typical.rows() < FEWEST_ROWS {
            return None;
        }
        let every = typical.rows().div_ceil(101);
        let median = |column: usize| {
            let mut values: Vec<f64> =
                typical.iter().step_by(every).map(|row| row[column]).collect();
            let half = values.len() / 2;
            *values.select_nth_unstable_by(half, f64::total_cmp).1
        };
        let middle: Vec<f64> = (0..typical.columns()).map(median).collect();
        // Rows right at the middle are blank frames, which would make every real one look wild.
        let distances = typical.iter().map(|row| linalg::squared_distance(row, &middle));
        let mut distances: Vec<f64> = distances.filter(|distance| *distance > 0.0).collect();
        let count = distances.len();
        let glitches = count.div_ceil(100).min(FEW).max((SHARE * count as f64) as usize);
        let bulk = count.checked_sub(1 + glitches)?;
        let limit = FACTOR * FACTOR * *distances.select_nth_unstable_by(bulk, f64::total_cmp).1;
        Some(Self { middle, limit, excess: 0.0 })
    }

    pub fn is_outlier(&self, row: &[f64]) -> bool {
        linalg::squared_distance(row, &self.middle) > self.limit
    }

    /// Whether the next row of a stream is a glitch. Once there are too many, the data have changed,
    /// and the limit moves out so that learning goes on.
    pub fn rejects(&mut self, row: &[f64]) -> bool {
        self.excess = (self.excess - SHARE).max(0.0);
        while self.is_outlier(row) && self.excess >= FEW as f64 && self.limit > 0.0 {
            self.limit *= FACTOR;
        }
        let rejected = self.is_outlier(row);
        self.excess += f64::from(rejected);
        rejected
    }

    /// A copy in which each glitch is replaced by the row before it.
    pub fn mended(&self, x: Samples<'_>) -> Matrix {
        let (mut mended, mut last) = (Matrix::zeros(0, x.columns()), &self.middle[..]);
        for row in x.iter() {
            last = if self.is_outlier(row) { last } else { row };
            mended.extend(Samples::one(last));
        }
        mended
    }
}
