//! Outputs that minimise ½ yᵀM y − yᵀW x + strength · Σ penalty(yᵢ), for many samples at once.

use rayon::prelude::*;
use simmatch_core::{
    Dynamics, Energy, Error, Lateral, Matrix, Objective, Report, Result, Samples, Scheme,
    Workspace, linalg,
};

use crate::chunks;

/// Samples in one task for a thread.
const RUN: usize = 64;

/// One neuron at a time, until none would change by more than `tolerance` of the largest.
pub(crate) fn dynamics(tolerance: f64) -> Dynamics {
    Dynamics { max_sweeps: 10_000, ..Dynamics::new(Scheme::Asynchronous).with_tolerance(tolerance) }
}

/// Calls `solve(drive, output, workspace)` for each sample, where the drive is W x.
pub(crate) fn solve_each(
    feedforward: &Matrix,
    x: Samples<'_>,
    y: &mut [f64],
    solve: impl Fn(&[f64], &mut [f64], &mut Workspace) -> Result<Report> + Sync,
) -> Result<Report> {
    let k = feedforward.rows();
    let solve_run = |workspace: &mut Workspace, (at, y): (usize, &mut [f64])| {
        let run = chunks::nth(x, RUN, at);
        let drives = linalg::multiply(run.view(), feedforward.view().transpose());
        let mut report = Report::default();
        for (drive, y) in drives.iter().zip(y.chunks_exact_mut(k)) {
            report += solve(drive, y, workspace)?;
        }
        Ok(report)
    };
    let runs = y.par_chunks_mut(RUN * k).enumerate().map_init(Workspace::default, solve_run);
    runs.try_reduce(Report::default, |mut sum, report| {
        sum += report;
        Ok(sum)
    })
}

/// Solves each sample by coordinate descent, for the penalty of `objective`.
pub(crate) fn descend(
    (objective, strength): (impl Objective, f64),
    (feedforward, lateral): (&Matrix, &Matrix),
    dynamics: Dynamics,
    x: Samples<'_>,
    y: &mut [f64],
) -> Result<Report> {
    for size in [lateral.rows(), lateral.columns()] {
        Error::check_size("rows and columns of lateral weights", feedforward.rows(), size)?;
    }
    let (lateral, strengths) = (&Lateral::new(lateral), &vec![strength; lateral.rows()]);
    let activation = |input, threshold| objective.activation(input, threshold);
    solve_each(feedforward, x, y, |drive, y, workspace| {
        dynamics.settle(Energy { lateral, drive, strengths, activation }, y, workspace)
    })
}
