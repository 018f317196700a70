//! Feedforward rules with y = W x and the rate η = gain/(t + offset):
//!
//! ```text
//! Oja's subspace rule (1989)                   W += η y (x − Wᵀy)ᵀ
//! Sanger's generalised Hebbian rule (1989)     W += η (y xᵀ − lower(y yᵀ) W)
//! ```

use serde::{Deserialize, Serialize};
use simmatch_core::{Matrix, Result, Schedule, linalg};

use super::{OnlineRule, OnlineState};

/// Oja's subspace rule. Its update is not local: each synapse needs the whole reconstruction.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Oja {
    /// The numerator of the rate, for inputs of power 1.
    pub gain: f64,
    /// Added to the sample count in the denominator of the rate.
    pub offset: f64,
}

/// Sanger's rule, whose rows tend to the ordered eigenvectors.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sanger {
    /// The numerator of the rate, for inputs of power 1.
    pub gain: f64,
    /// Added to the sample count in the denominator of the rate.
    pub offset: f64,
}

impl Default for Oja {
    fn default() -> Self {
        Self { gain: 1.0, offset: 100.0 }
    }
}

impl Default for Sanger {
    fn default() -> Self {
        Self { gain: 2.0, offset: 100.0 }
    }
}

fn start(gain: f64, offset: f64, weights: Matrix) -> Result<OnlineState> {
    Schedule::decaying(gain, offset).check()?;
    Ok(OnlineState { weights, lateral: None, activity: Vec::new() })
}

/// Both rules diverge once η‖x‖² nears 1, so a large sample gets a smaller step.
fn capped(rate: f64, x: &[f64]) -> f64 {
    rate.min(0.5 / linalg::dot(x, x))
}

impl OnlineRule for Oja {
    const NAME: &'static str = "oja";
    const SUMMARY: &'static str = "baseline: Oja's subspace rule";

    fn start(&self, weights: Matrix) -> Result<OnlineState> {
        start(self.gain, self.offset, weights)
    }

    fn step(&self, state: &mut OnlineState, x: &mut [f64], count: f64, power: f64, y: &mut [f64]) {
        let rate = capped(self.gain / (count + self.offset) / power, x);
        state.drive(x, y);
        state.weights.iter().zip(&*y).for_each(|(row, y)| linalg::add_scaled(x, -y, row));
        state.weights.iter_mut().zip(&*y).for_each(|(row, y)| linalg::add_scaled(row, rate * y, x));
    }
}

impl OnlineRule for Sanger {
    const NAME: &'static str = "sanger";
    const SUMMARY: &'static str = "baseline: Sanger's generalised Hebbian rule";

    fn start(&self, weights: Matrix) -> Result<OnlineState> {
        start(self.gain, self.offset, weights)
    }

    fn step(&self, state: &mut OnlineState, x: &mut [f64], count: f64, power: f64, y: &mut [f64]) {
        let rate = capped(self.gain / (count + self.offset) / power, x);
        state.drive(x, y);
        for (row, y) in state.weights.iter_mut().zip(&*y) {
            linalg::add_scaled(x, -y, row);
            linalg::add_scaled(row, rate * y, x);
        }
    }
}
