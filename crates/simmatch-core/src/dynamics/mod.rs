//! Neural dynamics: how activity settles for one input (Pehlevan, Hu and Chklovskii 2015).
//!
//! With drive d = W x and lateral weights M, the activity descends the energy
//!
//! ```text
//! E(y) = ½ yᵀM y − yᵀd + Σᵢ strengthᵢ · penalty(yᵢ)
//! ```
//!
//! by the local rule yᵢ ← activation((dᵢ − Σ_{j≠i} Mᵢⱼ yⱼ) / Mᵢᵢ, strengthᵢ / Mᵢᵢ).

mod inverse;
mod lateral;
mod sweep;

use serde::{Deserialize, Serialize};

pub(crate) use self::inverse::InverseLateral;
pub use self::lateral::Lateral;
use crate::linalg::{Aligned, Cholesky};
use crate::{Error, Matrix, Report, Result, ensure};

/// The order in which neurons update.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scheme {
    /// Solve for the fixed point directly. For linear outputs only.
    Exact,
    /// One neuron at a time. Always converges. In a nonlinear network, a sweep skips the neurons
    /// that have far less to change than others.
    Asynchronous,
    /// One neuron at a time, overshooting by `step` (1.5 by default). Always converges.
    OverRelaxed,
    /// All neurons at once, damped by `step`. The default step converges; 1 often does not.
    Synchronous,
}

/// How activity settles.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dynamics {
    /// The order in which neurons update.
    #[serde(rename = "dynamics")]
    pub scheme: Scheme,
    /// The share of its change that a neuron makes at once. `None` picks a safe value.
    pub step: Option<f64>,
    /// Activity has settled when no neuron would change by more than this share of the largest.
    pub tolerance: f64,
    /// Sweeps after which a sample counts as unsettled.
    pub max_sweeps: u32,
}

/// The energy that the activity descends for one input.
pub struct Energy<'a, F> {
    /// M.
    pub lateral: &'a Lateral,
    /// d = W x.
    pub drive: &'a [f64],
    /// The weight of each neuron's penalty.
    pub strengths: &'a [f64],
    /// `activation(input, threshold)`: the y that minimises ½(y − input)² + threshold · penalty(y).
    pub activation: F,
}

/// Memory that settling reuses from one sample to the next.
#[derive(Clone, Debug, Default)]
pub struct Workspace {
    /// d − M y, in the units of the lateral sums.
    field: Aligned,
    thresholds: Aligned,
    activity: Aligned,
    changes: Aligned,
    cholesky: Cholesky,
    trajectory: Option<Matrix>,
}

impl Workspace {
    /// A workspace that records the activity of `neurons` neurons before each sweep and at the end.
    pub fn recording(neurons: usize) -> Self {
        Self { trajectory: Some(Matrix::zeros(0, neurons)), ..Self::default() }
    }

    /// What [`recording`](Self::recording) has recorded, one sweep in each row.
    pub fn into_trajectory(self) -> Matrix {
        self.trajectory.unwrap_or_default()
    }
}

impl Dynamics {
    /// `scheme` with a tolerance of 1e-5 and at most 1000 sweeps.
    pub const fn new(scheme: Scheme) -> Self {
        Self { scheme, step: None, tolerance: 1e-5, max_sweeps: 1000 }
    }

    /// The same dynamics with another tolerance.
    #[must_use]
    pub const fn with_tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Fails if a setting is out of range.
    pub fn check(&self) -> Result<()> {
        if let Some(step) = self.step {
            let stepped = matches!(self.scheme, Scheme::OverRelaxed | Scheme::Synchronous);
            ensure(
                stepped,
                "step",
                step,
                "unset unless `dynamics` is over-relaxed or synchronous",
            )?;
            ensure(step > 0.0 && step < 2.0, "step", step, "above 0 and below 2")?;
        }
        let tolerance = self.tolerance;
        ensure((0.0..1.0).contains(&tolerance), "tolerance", tolerance, "at least 0 and below 1")?;
        ensure(self.max_sweeps > 0, "max_sweeps", self.max_sweeps, "at least 1")
    }

    /// Lets the activity settle from rest and writes it to `y`.
    ///
    /// [`Scheme::Exact`] counts as asynchronous here, since a general penalty has no closed form.
    #[inline(always)]
    pub fn settle<F: Fn(f64, f64) -> f64 + Clone>(
        &self,
        energy: Energy<'_, F>,
        y: &mut [f64],
        workspace: &mut Workspace,
    ) -> Result<Report> {
        let report = sweep::settle(self, &energy, y, workspace);
        if y.iter().fold(true, |bounded, y| bounded & (y.abs() < 1e120)) {
            return Ok(report);
        }
        Err(Error::unstable(
            "the activity diverged; use asynchronous `dynamics` or a smaller `step`",
        ))
    }

    /// Settles a linear network: y = (M + diag(`ridge`))⁻¹ d.
    pub fn settle_linear(
        &self,
        lateral: &Lateral,
        drive: &[f64],
        ridge: &[f64],
        y: &mut [f64],
        workspace: &mut Workspace,
    ) -> Result<Report> {
        if self.scheme != Scheme::Exact {
            let activation = |input, threshold| input / (1.0 + threshold);
            // No linear neuron is silent, so skipping any would only slow the rest.
            let every_neuron = Self { scheme: Scheme::OverRelaxed, step: Some(1.0), ..*self };
            let dynamics = if self.scheme == Scheme::Asynchronous { &every_neuron } else { self };
            return dynamics.settle(
                Energy { lateral, drive, strengths: ridge, activation },
                y,
                workspace,
            );
        }
        let entry =
            |row, column| lateral.get(row, column) + if row == column { ridge[row] } else { 0.0 };
        if !workspace.cholesky.factor(y.len(), entry) {
            return Err(Error::unstable(
                "the lateral weights are no longer positive definite; lower `gain` or raise `offset`",
            ));
        }
        y.copy_from_slice(drive);
        workspace.cholesky.solve(y);
        Ok(Report::default())
    }
}
