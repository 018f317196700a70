//! The sweeps behind every iterative scheme.
//!
//! The field d − M y is kept up to date, so a neuron that does not change costs nothing and one
//! that does costs one row of M.

use pulp::{Simd, WithSimd};

use super::{Dynamics, Energy, Lateral, Scheme, Workspace};
use crate::linalg::{Aligned, add_scaled_with, select};
use crate::{Report, Samples};

/// An asynchronous sweep skips neurons whose change is below this share of the largest. Weakly
/// driven neurons then wait for the strong ones, whose inhibition keeps most of them silent.
const WORTHWHILE: f64 = 0.45;

#[inline]
pub(super) fn settle<F: Fn(f64, f64) -> f64 + Clone>(
    dynamics: &Dynamics,
    energy: &Energy<'_, F>,
    y: &mut [f64],
    workspace: &mut Workspace,
) -> Report {
    let stride = energy.lateral.stride();
    if workspace.field.len() != stride {
        let Workspace { field, thresholds, activity, changes, .. } = workspace;
        for vector in [field, thresholds, activity, changes] {
            *vector = Aligned::zeros(stride);
        }
    }
    let report = pulp::Arch::new().dispatch(Sweeps { dynamics, energy, workspace });
    y.copy_from_slice(&workspace.activity[..y.len()]);
    report
}

/// 1/λ for a bound λ on the eigenvalues of diag(M)⁻¹M: Gershgorin's, or their sum.
fn safe_step(lateral: &Lateral) -> f64 {
    let rows = lateral.sums.chunks_exact(lateral.stride()).zip(lateral.inverse_leaks.iter());
    let radii = rows.map(|(row, inverse)| inverse * row.iter().map(|sum| sum.abs()).sum::<f64>());
    1.0 / radii.fold(1.0, f64::max).min(lateral.size as f64)
}

#[inline(always)]
fn largest<S: Simd>(simd: S, values: &[f64]) -> f64 {
    let (pairs, odd) = S::as_simd_f64s(values).0.as_chunks::<2>();
    let mut most = [simd.splat_f64s(0.0); 2];
    for pair in pairs {
        most[0] = simd.max_f64s(most[0], simd.abs_f64s(pair[0]));
        most[1] = simd.max_f64s(most[1], simd.abs_f64s(pair[1]));
    }
    for vector in odd {
        most[0] = simd.max_f64s(most[0], simd.abs_f64s(*vector));
    }
    simd.reduce_max_f64s(simd.max_f64s(most[0], most[1]))
}

struct Sweeps<'a, F> {
    dynamics: &'a Dynamics,
    energy: &'a Energy<'a, F>,
    workspace: &'a mut Workspace,
}

impl<F: Fn(f64, f64) -> f64 + Clone> WithSimd for Sweeps<'_, F> {
    type Output = Report;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Report {
        let Self { dynamics, energy, workspace } = self;
        let Energy { lateral, drive, strengths, activation } = energy;
        // No store can change a local copy, so what it holds stays in registers and loops vectorise.
        let activation = activation.clone();
        let (size, stride, unscale) = (lateral.size, lateral.stride(), 1.0 / lateral.scale);
        let (sums, inverse_leaks) = (&lateral.sums[..], &lateral.inverse_leaks[..size]);
        let (field, thresholds) =
            (&mut workspace.field[..stride], &mut workspace.thresholds[..size]);
        let (y, changes) = (&mut workspace.activity[..stride], &mut workspace.changes[..stride]);
        let (drive, strengths) = (&drive[..size], &strengths[..size]);
        y.fill(0.0);
        field.iter_mut().zip(drive).for_each(|(field, drive)| *field = drive * unscale);
        for ((threshold, strength), inverse) in
            thresholds.iter_mut().zip(strengths).zip(inverse_leaks)
        {
            *threshold = strength * unscale * inverse;
        }
        let (step, worthwhile) = match dynamics.scheme {
            Scheme::Exact | Scheme::Asynchronous => (1.0, WORTHWHILE),
            Scheme::OverRelaxed => (dynamics.step.unwrap_or(1.5), 0.0),
            Scheme::Synchronous => (dynamics.step.unwrap_or_else(|| safe_step(lateral)), 0.0),
        };
        let mut report = Report::default();
        loop {
            if let Some(trajectory) = &mut workspace.trajectory {
                trajectory.extend(Samples::one(&y[..size]));
            }
            // Indexing here would leave the last neurons to a scalar loop.
            let (state, gains) = (y.iter().zip(&*field), inverse_leaks.iter().zip(&*thresholds));
            for (change, ((y, field), (inverse, threshold))) in
                changes.iter_mut().zip(state.zip(gains))
            {
                *change = activation(y + field * inverse, *threshold) - y;
            }
            let change = largest(simd, changes);
            if change <= dynamics.tolerance * largest(simd, y) {
                return report;
            }
            if report.sweeps == u64::from(dynamics.max_sweeps) || !change.is_finite() {
                return Report { unsettled: 1, ..report };
            }
            report.sweeps += 1;
            if dynamics.scheme == Scheme::OverRelaxed {
                // An active neuron takes its turn even if it is content now: others move first.
                changes
                    .iter_mut()
                    .zip(&*y)
                    .for_each(|(change, y)| *change = change.abs() + y.abs());
            }
            for neuron in select(changes, |wanted| wanted.abs() > worthwhile * change) {
                let old = y[neuron];
                y[neuron] = if dynamics.scheme == Scheme::Synchronous {
                    old + step * changes[neuron]
                } else {
                    let input = old + field[neuron] * (step * inverse_leaks[neuron]);
                    activation(input, step * thresholds[neuron])
                };
                add_scaled_with(simd, field, old - y[neuron], &sums[neuron * stride..]);
            }
        }
    }
}
