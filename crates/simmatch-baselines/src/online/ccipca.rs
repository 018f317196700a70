//! Candid covariance-free incremental PCA (Weng, Zhang and Hwang 2003). For each i in turn:
//!
//! ```text
//! v = c sᵢ wᵢ + (1 − c)(wᵢ·r) r;   sᵢ = ‖v‖;   wᵢ = v/sᵢ;   r −= (wᵢ·r) wᵢ
//! ```
//!
//! with r = x at first and c = max(1, t − amnesia)/(t + 1).

use serde::{Deserialize, Serialize};
use simmatch_core::{Matrix, Result, ensure, linalg};

use super::{OnlineRule, OnlineState};

/// Candid covariance-free incremental PCA.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ccipca {
    /// How much more than their share recent samples count.
    pub amnesia: f64,
}

impl Default for Ccipca {
    fn default() -> Self {
        Self { amnesia: 2.0 }
    }
}

impl OnlineRule for Ccipca {
    const NAME: &'static str = "ccipca";
    const SUMMARY: &'static str = "baseline: candid covariance-free incremental PCA";

    fn start(&self, weights: Matrix) -> Result<OnlineState> {
        ensure((0.0..=1e6).contains(&self.amnesia), "amnesia", self.amnesia, "from 0 to 1e6")?;
        Ok(OnlineState::orthonormal(&weights))
    }

    fn step(&self, state: &mut OnlineState, x: &mut [f64], count: f64, _: f64, y: &mut [f64]) {
        state.drive(x, y);
        let kept = (count - self.amnesia).max(1.0) / (count + 1.0);
        for (row, variance) in state.weights.iter_mut().zip(&mut state.activity) {
            let (old, new) = (kept * *variance, (1.0 - kept) * linalg::dot(row, x));
            row.iter_mut().zip(&*x).for_each(|(weight, x)| *weight = old * *weight + new * x);
            *variance = linalg::dot(row, row).sqrt();
            let per_length = variance.recip();
            row.iter_mut().for_each(|weight| *weight *= per_length);
            linalg::add_scaled(x, -linalg::dot(row, x), row);
        }
    }
}
