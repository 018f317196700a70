//! Greedy k-means++ (Arthur & Vassilvitskii 2007): draw 2 + ln k samples with probability
//! proportional to their squared distance from the centres so far, and keep the one that lowers
//! the sum of those distances most.

use rand::RngExt;
use rayon::prelude::*;
use simmatch_core::Samples;
use simmatch_core::random::Rng;

use super::points::{BATCH, CHUNK, Points, Scratch};
use crate::single::vectorised;

/// The rows of `x` that greedy k-means++ picks as `k` starting centres.
///
/// Rows repeat only when fewer than `k` are distinct. An empty `x` gives none.
pub fn kmeans_plus_plus(x: Samples<'_>, k: usize, rng: &mut Rng) -> Vec<usize> {
    if x.values().is_empty() { Vec::new() } else { seed(&Points::new(x), k, rng) }
}

/// A run of samples' squared distances from the centres so far and each candidate in turn.
struct Run {
    start: usize,
    rows: usize,
    /// One row for each candidate.
    distances: Vec<f32>,
    /// The sum of each row.
    sums: Vec<f64>,
}

pub(super) fn seed(points: &Points, k: usize, rng: &mut Rng) -> Vec<usize> {
    let (rows, trials) = (points.x.rows(), 2 + (k as f64).ln() as usize);
    let new_run = |start: usize| {
        let rows = BATCH.min(rows - start);
        Run { start, rows, distances: vec![f32::MAX; rows * trials], sums: vec![0.0; trials] }
    };
    let mut runs: Vec<Run> = (0..rows).step_by(BATCH).map(new_run).collect();
    let (mut chosen, mut kept, mut total) = (Vec::new(), 0, 0.0);
    while chosen.len() < k {
        let candidates: Vec<usize> = match total > 0.0 {
            true => (0..trials).map(|_| locate(&runs, kept, rng.random::<f64>() * total)).collect(),
            false => vec![rng.random_range(0..rows)],
        };
        try_candidates(points, &mut runs, kept, &candidates);
        let totals = (0..candidates.len()).map(|at| runs.iter().map(|run| run.sums[at]).sum());
        let best = totals.enumerate().min_by(|a: &(_, f64), b| a.1.total_cmp(&b.1));
        (kept, total) = best.unwrap_or_default();
        chosen.push(candidates[kept]);
    }
    chosen
}

/// The sample at which the running sum of the `kept` distances passes `mass`.
fn locate(runs: &[Run], kept: usize, mut mass: f64) -> usize {
    let mut pick = |weights: &mut dyn Iterator<Item = f64>| {
        let mut last = 0;
        for (at, weight) in weights.enumerate().filter(|(_, weight)| *weight > 0.0) {
            if mass < weight {
                return at;
            }
            (mass, last) = (mass - weight, at);
        }
        last
    };
    let run = &runs[pick(&mut runs.iter().map(|run| run.sums[kept]))];
    run.start + pick(&mut run.distances[kept * run.rows..][..run.rows].iter().map(|&d| d.into()))
}

fn try_candidates(points: &Points, runs: &mut [Run], kept: usize, candidates: &[usize]) {
    let centres = points.x.select(candidates);
    let targets = points.targets(&centres);
    runs.par_chunks_mut(CHUNK / BATCH).for_each_init(Scratch::default, |scratch, runs| {
        for run in runs {
            let rows: Vec<usize> = (run.start..run.start + run.rows).collect();
            let before = run.distances[kept * run.rows..][..run.rows].to_vec();
            let scores = points.scores(&rows, &targets, scratch).chunks_exact(run.rows);
            let norms = &points.norms[run.start..][..run.rows];
            for (at, (after, scores)) in run.distances.chunks_mut(run.rows).zip(scores).enumerate()
            {
                let exact =
                    |row| points.exact(points.x.row(run.start + row), centres.row(at)) as f32;
                run.sums[at] = vectorised(
                    #[inline(always)]
                    || shorten(points, after, &before, scores, norms, targets.norms[at], exact),
                );
            }
        }
    });
}

/// Sets `after` to the lesser of `before` and the distance to one candidate, and returns its sum.
#[inline(always)]
fn shorten(
    points: &Points,
    after: &mut [f32],
    before: &[f32],
    scores: &[f32],
    norms: &[f32],
    candidate_norm: f32,
    exact: impl Fn(usize) -> f32,
) -> f64 {
    // Small distances are redone, so that a copy of a centre has no chance of being drawn.
    let (rough, mut any_rough) =
        (|distance, norm| distance < 16.0 * points.doubt(norm, 0.0), false);
    for (((after, &before), score), &norm) in after.iter_mut().zip(before).zip(scores).zip(norms) {
        let distance = score + norm + candidate_norm;
        any_rough |= rough(distance, norm);
        *after = if distance < before { distance } else { before };
    }
    for at in 0..if any_rough { after.len() } else { 0 } {
        if rough(scores[at] + norms[at] + candidate_norm, norms[at]) {
            after[at] = exact(at).min(before[at]);
        }
    }
    crate::single::sum_of(after, |distance| distance)
}
