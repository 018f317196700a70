//! FISTA (Beck & Teboulle 2009): all neurons at once, y ← shrink(z + (W x − G z)/c, λ/c), from a
//! point z pushed ahead by momentum. G = WWᵀ, and c is its largest eigenvalue.
//!
//! The momentum restarts when it opposes the step (O'Donoghue & Candès 2015).

use simmatch_core::{Dynamics, Matrix, Objective, Report, Sparse, linalg};

/// Writes to `y` the code of the sample whose drive is W x. `step` is 1/c.
pub(super) fn solve(
    (overlaps, step): (&Matrix, f64),
    lambda: f64,
    limits: Dynamics,
    drive: &[f64],
    y: &mut [f64],
) -> Report {
    let (mut ahead, mut next, mut pace) = (vec![0.0; y.len()], drive.to_vec(), 1.0_f64);
    y.fill(0.0);
    for sweeps in 1..=u64::from(limits.max_sweeps) {
        next.copy_from_slice(drive);
        for (row, activity) in overlaps.iter().zip(&ahead).filter(|(_, activity)| **activity != 0.0)
        {
            linalg::add_scaled(&mut next, -activity, row);
        }
        let (mut change, mut largest, mut progress) = (0.0_f64, 0.0_f64, 0.0);
        for ((next, ahead), y) in next.iter_mut().zip(&ahead).zip(&*y) {
            *next = Sparse::default().activation(ahead + step * *next, step * lambda);
            (change, largest) = (change.max((*next - ahead).abs()), largest.max(next.abs()));
            progress += (*next - ahead) * (*next - y);
        }
        let old_pace = if progress < 0.0 { 1.0 } else { pace };
        pace = 0.5 + (0.25 + old_pace * old_pace).sqrt();
        let momentum = (old_pace - 1.0) / pace;
        for ((ahead, next), y) in ahead.iter_mut().zip(&next).zip(&mut *y) {
            (*ahead, *y) = (next + momentum * (next - *y), *next);
        }
        if change <= step * limits.tolerance * largest {
            return Report { sweeps, unsettled: 0 };
        }
    }
    Report { sweeps: limits.max_sweeps.into(), unsettled: 1 }
}
