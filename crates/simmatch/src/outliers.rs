//! Glitches: rows that lie ten times farther from the middle of the data than nearly all others.

use serde::{Deserialize, Serialize};
use simmatch_core::{Samples, linalg};

/// How many times farther out than the bulk a row must be.
const FACTOR: f64 = 10.0;
/// Fewer rows than this have no bulk to compare with.
const FEWEST_ROWS: usize = 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Screen {
    middle: Vec<f64>,
    /// The squared distance past which a row is an outlier.
    limit: f64,
}

impl Screen {
    /// Learns what is ordinary from `typical` rows, of which up to 1 % may be glitches.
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
        let bulk = distances.len().checked_sub(1 + distances.len().div_ceil(100))?;
        let limit = FACTOR * FACTOR * *distances.select_nth_unstable_by(bulk, f64::total_cmp).1;
        Some(Self { middle, limit })
    }

    pub fn is_outlier(&self, row: &[f64]) -> bool {
        linalg::squared_distance(row, &self.middle) > self.limit
    }
}
