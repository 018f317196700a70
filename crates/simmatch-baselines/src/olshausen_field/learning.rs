//! Learning the dictionary from batches of coded samples, through A = ⟨y xᵀ⟩ and B = ⟨y yᵀ⟩.

use simmatch_core::linalg::{self, add_scaled, dot};
use simmatch_core::random::{self, Rng};
use simmatch_core::{Matrix, Result, Samples, interrupt};

use super::{DictionaryUpdate, OlshausenField, OlshausenFieldFit};
use crate::coding;

/// The memory of the online update: batch b enters its averages at the rate GAIN / (b + GAIN).
const GAIN: f64 = 16.0;
/// An atom is dead once it has sat out this many samples for each atom there is.
const PATIENCE: usize = 20;

/// The samples that are learned from: none blank, and none long enough to outweigh the rest.
struct Training<'a> {
    x: Samples<'a>,
    /// Each sample's row and the factor that shortens it.
    rows: Vec<(usize, f64)>,
    /// The mean square of a value.
    power: f64,
}

impl<'a> Training<'a> {
    fn new(x: Samples<'a>) -> Self {
        let squares = x.iter().map(|row| dot(row, row)).enumerate();
        let mut rows: Vec<_> = squares.filter(|(_, square)| *square > 1e-300).collect();
        if rows.is_empty() {
            return Self { x, rows, power: 0.0 };
        }
        let mut sorted: Vec<f64> = rows.iter().map(|row| row.1).collect();
        let limit =
            9.0 * *sorted.select_nth_unstable_by((rows.len() - 1) * 99 / 100, f64::total_cmp).1;
        let energy: f64 = rows.iter().map(|row| row.1.min(limit)).sum();
        rows.iter_mut().for_each(|row| row.1 = (limit / row.1).min(1.0).sqrt());
        Self { x, power: energy / (rows.len() * x.columns()) as f64, rows }
    }

    fn batch(&self, picks: &[usize]) -> Matrix {
        let mut batch = Matrix::zeros(picks.len(), self.x.columns());
        for (out, (row, factor)) in batch.iter_mut().zip(picks.iter().map(|&pick| self.rows[pick]))
        {
            add_scaled(out, factor, self.x.row(row));
        }
        batch
    }
}

pub(super) fn learn(
    settings: &OlshausenField,
    x: Samples<'_>,
    k: usize,
    rng: &mut Rng,
) -> Result<OlshausenFieldFit> {
    let training = Training::new(x);
    let count = training.rows.len();
    let lambda = settings.lambda * if settings.absolute { 1.0 } else { training.power.sqrt() };
    let dictionary = random::gaussian(k, x.columns(), rng);
    let mut fit = OlshausenFieldFit { dictionary, lambda, coding: settings.coding, revived: 0 };
    linalg::normalise_rows(&mut fit.dictionary);
    let (mut moments, mut idle, mut seen) = (Moments::new(k, x.columns()), vec![0; k], 0);
    let enough = (1000 * k).max(200_usize.saturating_mul(settings.batch_size.min(count)));
    let passes = settings.passes.unwrap_or(enough.div_ceil(count.max(1)));
    let (dynamics, mut y) = (coding::dynamics(settings.tolerance), Matrix::zeros(0, k));
    for _ in 0..if count > 0 { passes } else { 0 } {
        // Equal batches, so that no pass ends on a few samples that count as a whole batch.
        let size = count.div_ceil(count.div_ceil(settings.batch_size));
        for picks in random::permutation(count, rng).chunks(size) {
            interrupt::check()?;
            let batch = training.batch(picks);
            y.resize(picks.len());
            fit.encode(dynamics, batch.samples(), y.values_mut())?;
            idle.iter_mut().for_each(|idle| *idle += picks.len());
            match settings.update {
                DictionaryUpdate::Online => {
                    moments.add(GAIN / ((seen / size) as f64 + GAIN), &batch, &y, &mut idle);
                    moments.minimise(&mut fit.dictionary);
                }
                DictionaryUpdate::Gradient => {
                    moments.add(1.0, &batch, &y, &mut idle);
                    let rate = 1.0 / (training.power * (1.0 + seen as f64 / 20_000.0));
                    moments.follow_gradient(&mut fit.dictionary, rate);
                }
            }
            seen += picks.len();
            let dead: Vec<usize> = (0..k).filter(|&atom| idle[atom] >= PATIENCE * k).collect();
            for atom in revive(&mut fit.dictionary, &dead, batch, &y) {
                moments.forget(atom);
                (idle[atom], fit.revived) = (0, fit.revived + 1);
            }
        }
    }
    Ok(fit)
}

/// Sets `atom` to the unit vector along `direction`, unless that is zero.
fn point_along(atom: &mut [f64], direction: &[f64]) {
    let length = dot(direction, direction).sqrt();
    if length > 0.0 {
        atom.fill(0.0);
        add_scaled(atom, 1.0 / length, direction);
    }
}

/// Points `dead` atoms along the batch's largest residuals, and returns those that got one.
fn revive(dictionary: &mut Matrix, dead: &[usize], mut batch: Matrix, y: &Matrix) -> Vec<usize> {
    if dead.is_empty() {
        return Vec::new();
    }
    linalg::multiply_add(batch.view_mut(), -1.0, y.view(), dictionary.view());
    let mut residuals: Vec<_> = batch.iter().map(|row| (dot(row, row), row)).collect();
    residuals.sort_by(|a, b| b.0.total_cmp(&a.0));
    for (&atom, (_, residual)) in dead.iter().zip(&residuals) {
        point_along(dictionary.row_mut(atom), residual);
    }
    dead[..dead.len().min(residuals.len())].to_vec()
}

struct Moments {
    /// A.
    with_inputs: Matrix,
    /// B.
    with_outputs: Matrix,
}

impl Moments {
    fn new(k: usize, n: usize) -> Self {
        Self { with_inputs: Matrix::zeros(k, n), with_outputs: Matrix::zeros(k, k) }
    }

    /// Moves the averages towards the batch's by `rate`, and clears `idle` for the atoms it used.
    fn add(&mut self, rate: f64, x: &Matrix, y: &Matrix, idle: &mut [usize]) {
        for sums in [&mut self.with_inputs, &mut self.with_outputs] {
            *sums = std::mem::take(sums).scaled(1.0 - rate);
        }
        let (weight, mut active) = (rate / x.rows() as f64, vec![0; y.columns()]);
        for (x, y) in x.iter().zip(y.iter()) {
            // Listing the active atoms without a branch spares a misprediction for each.
            let mut count = 0;
            for (atom, activity) in y.iter().enumerate() {
                active[count] = atom;
                count += usize::from(*activity != 0.0);
            }
            for &atom in &active[..count] {
                let (factor, row) = (weight * y[atom], self.with_outputs.row_mut(atom));
                active[..count].iter().for_each(|&other| row[other] += factor * y[other]);
                add_scaled(self.with_inputs.row_mut(atom), factor, x);
                idle[atom] = 0;
            }
        }
    }

    fn forget(&mut self, atom: usize) {
        self.with_inputs.row_mut(atom).fill(0.0);
        self.with_outputs.row_mut(atom).fill(0.0);
        self.with_outputs.iter_mut().for_each(|row| row[atom] = 0.0);
    }

    /// Wᵢ += (Aᵢ − Bᵢ W) / Bᵢᵢ for each atom in turn: the best atom given the others.
    fn minimise(&self, dictionary: &mut Matrix) {
        let (mut moved, mut factors) =
            (vec![0.0; dictionary.columns()], vec![0.0; dictionary.rows()]);
        for (atom, row) in self.with_outputs.iter().enumerate() {
            if row[atom] > f64::MIN_POSITIVE {
                let unit = 1.0 / row[atom];
                factors.iter_mut().zip(row).for_each(|(factor, sum)| *factor = -unit * sum);
                factors[atom] = 0.0;
                moved.fill(0.0);
                add_scaled(&mut moved, unit, self.with_inputs.row(atom));
                linalg::combine(&mut moved, &factors, dictionary.values());
                point_along(dictionary.row_mut(atom), &moved);
            }
        }
    }

    /// W += rate · (A − B W), which is the Hebbian rule rate · ⟨y (x − Wᵀy)ᵀ⟩.
    fn follow_gradient(&self, dictionary: &mut Matrix, rate: f64) {
        let mut slopes = self.with_inputs.clone();
        linalg::multiply_add(slopes.view_mut(), -1.0, self.with_outputs.view(), dictionary.view());
        for (atom, row) in self.with_outputs.iter().enumerate() {
            // Gershgorin's bound keeps the step stable when a few atoms carry most of the power.
            let stable = 1.0 / row.iter().map(|sum| sum.abs()).sum::<f64>();
            let mut moved = dictionary.row(atom).to_vec();
            add_scaled(&mut moved, rate.min(stable), slopes.row(atom));
            point_along(dictionary.row_mut(atom), &moved);
        }
    }
}
