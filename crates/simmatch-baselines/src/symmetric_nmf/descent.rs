//! Exact coordinate descent (Vandaele, Gillis, Lei, Zhong & Dhillon 2016). As a function of one
//! entry z = Yₜᵢ, now o, the cost is z⁴ + 2p z² + 4q z plus a constant, where B = Σ y yᵀ and
//!
//! p = ‖yₜ‖² + Bᵢᵢ − 2o² − Kₜₜ,  q = Bᵢ·yₜ − Σₛ Kₜₛ Yₛᵢ − o³ − p o.

use simmatch_core::linalg::{self, add_scaled, dot};
use simmatch_core::{Matrix, Samples, interrupt};

use super::{Factorisation, SymmetricNmf};

/// Going this many times as far as the best value, where that still pays, about halves the sweeps.
const OVERSHOOT: f64 = 1.6;

/// The similarities K, divided by their norm so that no power of them overflows.
pub(super) struct Target<'a> {
    rows: Samples<'a>,
    /// Whether `rows` are samples with K = their scalar products, or K itself.
    factored: bool,
    norm: f64,
}

impl<'a> Target<'a> {
    pub fn of_samples(x: Samples<'a>) -> Self {
        let norm = match x.rows() < x.columns() {
            true => linalg::row_gram(x).view().norm_l2(),
            false => linalg::gram(x).view().norm_l2(),
        };
        Self { rows: x, factored: true, norm }
    }

    pub fn of_table(table: Samples<'a>) -> Self {
        Self { rows: table, factored: false, norm: table.view().norm_l2() }
    }

    pub fn rows(&self) -> Samples<'a> {
        self.rows
    }

    /// Descends from the multiple of `start` that fits best.
    pub fn descend(&self, settings: &SymmetricNmf, start: Matrix) -> Factorisation {
        if self.norm < f64::MIN_POSITIVE {
            return Factorisation {
                factor: start.scaled(0.0),
                cost: 0.0,
                costs: vec![],
                converged: true,
            };
        }
        let (mut state, mut cost) = State::new(self, start);
        let (mut costs, mut converged) = (Vec::new(), false);
        while costs.len() < settings.max_sweeps && !converged && interrupt::check().is_ok() {
            let gain: f64 = (0..self.rows.rows()).map(|sample| state.improve(self, sample)).sum();
            cost = (cost - gain).max(0.0);
            converged = gain <= settings.tolerance * cost + 1e-16;
            costs.push(cost);
        }
        Factorisation { factor: state.y.scaled(self.norm.sqrt()), cost, costs, converged }
    }
}

struct State {
    y: Matrix,
    /// B.
    lateral: Matrix,
    /// Σ y xᵀ (k × n), which stands in for K when that is factored.
    feedforward: Matrix,
    /// Σₛ Kₜₛ yₛ for the sample at hand, before division by the norm.
    drive: Vec<f64>,
}

impl State {
    /// The state at the best multiple of `start`, and its cost.
    fn new(target: &Target, start: Matrix) -> (Self, f64) {
        let size = start.view().norm_l2();
        let y = start.scaled(if size > f64::MIN_POSITIVE { 1.0 / size } else { 0.0 });
        let products = linalg::multiply(y.view().transpose(), target.rows.view());
        let overlap = match target.factored {
            true => dot(products.values(), products.values()),
            false => dot(products.values(), y.transposed().values()),
        };
        let (overlap, lateral) = (overlap / target.norm, linalg::gram(y.samples()));
        let square =
            if overlap > 0.0 { overlap / dot(lateral.values(), lateral.values()) } else { 0.0 };
        let state = Self {
            drive: vec![0.0; y.columns()],
            y: y.scaled(square.sqrt()),
            lateral: lateral.scaled(square),
            feedforward: products.scaled(square.sqrt()),
        };
        (state, 1.0 - square * overlap)
    }

    /// Improves each of one sample's outputs in turn. Returns the fall in cost.
    fn improve(&mut self, target: &Target, sample: usize) -> f64 {
        let (row, unit) = (target.rows.row(sample), 1.0 / target.norm);
        let own = if target.factored {
            self.drive.iter_mut().zip(self.feedforward.iter()).for_each(|(d, w)| *d = dot(w, row));
            dot(row, row)
        } else {
            self.drive.fill(0.0);
            linalg::combine(&mut self.drive, row, self.y.values());
            row[sample]
        };
        let (y, mut gain) = (self.y.row_mut(sample), 0.0);
        let mut excess = dot(y, y) - own * unit;
        for i in 0..y.len() {
            let old = y[i];
            let slope = dot(self.lateral.row(i), y) - self.drive[i] * unit;
            let p = excess + self.lateral[(i, i)] - 2.0 * old * old;
            let best = lowest_point(p, slope - old * (old * old + p), old);
            // The quartic is expanded about the old value, so a small fall does not cancel.
            let fall_to = |new: f64| {
                let step = new - old;
                let curve = 2.0 * p + 6.0 * old * old + step * (4.0 * old + step);
                -step * (4.0 * slope + step * curve)
            };
            let beyond = (old + OVERSHOOT * (best - old)).max(0.0);
            let new =
                if old > 0.0 && fall_to(beyond) > 0.25 * fall_to(best) { beyond } else { best };
            let (step, fall) = (new - old, fall_to(new));
            if fall > 0.0 {
                if target.factored {
                    add_scaled(self.feedforward.row_mut(i), step, row);
                }
                for (j, other) in y.iter().enumerate() {
                    self.lateral[(i, j)] += step * other;
                    self.lateral[(j, i)] += step * other;
                }
                self.lateral[(i, i)] += step * step;
                (y[i], excess, gain) = (new, excess + step * (new + old), gain + fall);
            }
        }
        gain
    }
}

/// The z ≥ 0 that minimises z⁴ + 2p z² + 4q z: zero or the largest root of z³ + p z + q.
fn lowest_point(p: f64, q: f64, guess: f64) -> f64 {
    // The quartic dips below its value at 0 only where z³ + 2p z + 4q does.
    if q >= 0.0 && (p >= 0.0 || 27.0 * q * q >= -2.0 * p * p * p) {
        return 0.0;
    }
    // The cubic is convex for z > 0, so Newton's method finds the root from any rising point.
    let mut z = if p > 0.0 && q * q < p * p * p { guess } else { p.abs().sqrt() + q.abs().cbrt() };
    for _ in 0..100 {
        let step = (z * (z * z + p) + q) / (3.0 * z * z + p);
        z -= step;
        if step.abs() <= 1e-7 * z {
            break;
        }
    }
    z.max(0.0)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_lowest_point_beats_a_grid() {
        let tenths = || (-30..=30).map(|tenth| f64::from(tenth) / 10.0);
        for (p, q) in tenths().flat_map(|p| tenths().map(move |q| (p, q))) {
            let cost = |z: f64| z.powi(4) + 2.0 * p * z * z + 4.0 * q * z;
            let least = (0..300).map(|z| cost(f64::from(z) / 100.0)).fold(0.0, f64::min);
            for guess in [0.0, 5.0] {
                assert!(cost(super::lowest_point(p, q, guess)) <= least + 1e-12, "p {p}, q {q}");
            }
        }
    }
}
