//! Earlier networks with lateral inhibition, y = (I + M)⁻¹ W x, on the talk's rate 1/Dᵢ:
//!
//! ```text
//! Dᵢ += yᵢ²;   Wᵢⱼ += yᵢ (xⱼ − Wᵢⱼ yᵢ)/Dᵢ
//! Földiák (1989)                       Mᵢⱼ += yᵢ yⱼ/Dᵢ               for j ≠ i
//! APEX (Kung and Diamantaras 1990)     Mᵢⱼ += yᵢ (yⱼ − Mᵢⱼ yᵢ)/Dᵢ    for j < i
//! ```

use serde::{Deserialize, Serialize};
use simmatch_core::{Matrix, Result, Samples, Schedule, linalg};

use super::{OnlineRule, OnlineState};

/// Földiák's network. It finds the subspace, but its filters need not become orthonormal.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Foldiak {
    /// D₀, as a multiple of the input's power.
    pub offset: f64,
}

/// The adaptive principal component extractor, whose rows tend slowly to the ordered eigenvectors.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Apex {
    /// D₀, as a multiple of the input's power.
    pub offset: f64,
}

impl Default for Foldiak {
    fn default() -> Self {
        Self { offset: 16.0 }
    }
}

impl Default for Apex {
    fn default() -> Self {
        Self { offset: 16.0 }
    }
}

fn start(offset: f64, weights: Matrix) -> Result<OnlineState> {
    Schedule::cumulative(offset).check()?;
    let lateral = Some(Matrix::identity(weights.rows()));
    Ok(OnlineState { lateral, activity: vec![offset; weights.rows()], weights })
}

/// Learns W, and moves each Mᵢⱼ by yᵢ/Dᵢ times `change(i, j, Mᵢⱼ)`.
fn learn(state: &mut OnlineState, x: &[f64], y: &[f64], change: impl Fn(usize, usize, f64) -> f64) {
    let lateral = state.lateral.iter_mut().flat_map(Matrix::iter_mut);
    for (i, (weights, lateral)) in state.weights.iter_mut().zip(lateral).enumerate() {
        state.activity[i] += y[i] * y[i];
        let rate = y[i] / state.activity[i];
        weights.iter_mut().zip(x).for_each(|(weight, x)| *weight += rate * (x - *weight * y[i]));
        lateral
            .iter_mut()
            .enumerate()
            .for_each(|(j, weight)| *weight += rate * change(i, j, *weight));
    }
}

impl OnlineRule for Foldiak {
    const NAME: &'static str = "foldiak";
    const SUMMARY: &'static str = "baseline: Földiák's network";
    const CUMULATIVE: bool = true;

    fn start(&self, weights: Matrix) -> Result<OnlineState> {
        start(self.offset, weights)
    }

    fn step(&self, state: &mut OnlineState, x: &mut [f64], _: f64, _: f64, y: &mut [f64]) {
        state.drive(x, y);
        if let Some(lateral) = &state.lateral {
            let settled = linalg::solve(lateral, &Samples::one(y).to_matrix().transposed());
            y.copy_from_slice(settled.values());
        }
        learn(state, x, y, |i, j, _| if j == i { 0.0 } else { y[j] });
    }
}

impl OnlineRule for Apex {
    const NAME: &'static str = "apex";
    const SUMMARY: &'static str = "baseline: the APEX network";
    const CUMULATIVE: bool = true;

    fn start(&self, weights: Matrix) -> Result<OnlineState> {
        start(self.offset, weights)
    }

    fn step(&self, state: &mut OnlineState, x: &mut [f64], _: f64, _: f64, y: &mut [f64]) {
        state.drive(x, y);
        for (i, lateral) in state.lateral.iter().flat_map(Matrix::iter).enumerate() {
            y[i] -= linalg::dot(&lateral[..i], &y[..i]);
        }
        learn(state, x, y, |i, j, weight| if j < i { y[j] - weight * y[i] } else { 0.0 });
    }
}
