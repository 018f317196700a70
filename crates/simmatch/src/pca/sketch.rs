//! The re-encoding network: one alternating step on the offline objective for each block.
//!
//! Stack the sketch and the block as H = [S; X], take Q from the QR of H Bᵀ with B ≈ S, and set
//! S = QᵀH. Q is an orthonormal projection of the rows, so no variance is ever overestimated.

use simmatch_core::{Matrix, Result, linalg};

use super::PcaSettings;
use super::block::{Precision, Stack};
use super::moments::Centred;

/// Extra rows of B, aimed at the block's largest samples so that new directions can enter.
pub(super) const SCOUTS: usize = 4;
/// Steps taken on a block that outweighs the whole past or is unlike the one before.
const STEPS_FOR_NEWS: usize = 3;
/// A block with this share of the energy of the whole past gets a second step.
const HEAVY: f64 = 0.3;
/// Single precision is used only while the weakest direction holds this share of the energy.
pub(super) const SINGLE_RANGE: f64 = 1e-7;
/// A sketch cannot tell a direction with less than this share of the largest energy from none.
pub(super) const RESOLUTION: f64 = 1e-13;

pub(super) fn empty(tracked: usize, inputs: usize) -> Matrix {
    Matrix::zeros(inputs.min(tracked + SCOUTS), inputs)
}

/// Whether the tolerance leaves room for the rounding of single-precision products.
pub(super) fn allows_single(settings: &PcaSettings) -> bool {
    settings.tolerance >= 1e-4
}

/// The squared singular values of `rows`, and the `count` strongest orthogonal combinations of them.
pub(super) fn strongest(rows: &Matrix, count: usize) -> Result<(Vec<f64>, Matrix)> {
    let linalg::Eigen { values, mut vectors } = linalg::eigen(&linalg::row_gram(rows.samples()))?;
    vectors.resize(count);
    Ok((values, linalg::multiply(vectors.view(), rows.view())))
}

fn energies(rows: &Matrix) -> Vec<f64> {
    rows.iter().map(|row| linalg::dot(row, row)).collect()
}

fn descending(energies: &[f64]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..energies.len()).collect();
    order.sort_by(|a, b| energies[*b].total_cmp(&energies[*a]));
    order
}

/// Folds a block into the sketch, and returns the energy in each of its columns.
///
/// `familiar` is the share of the last block's energy that the sketch foresaw, and is updated.
pub(super) fn update(
    sketch: &mut Matrix,
    familiar: &mut f64,
    centred: &Centred<'_>,
    settings: &PcaSettings,
) -> Vec<f64> {
    let (of_rows, of_columns) = centred.energies();
    let update = Update { sketch, held: energies(sketch), familiar: *familiar, centred, of_rows };
    let (past, news) = (update.held.iter().sum::<f64>(), update.of_rows.iter().sum::<f64>());
    if news == 0.0 {
        return of_columns;
    }
    let suits_single = |held: &[f64], total: f64| {
        held[descending(held)[held.len().saturating_sub(SCOUTS + 1)]] > SINGLE_RANGE * total
    };
    // Only its own result can show whether the first block suits single precision.
    let single = (allows_single(settings)
        && (past == 0.0 || suits_single(&update.held, past.max(news))))
    .then(|| update.run::<f32>(past, news))
    .filter(|(next, _)| past > 0.0 || suits_single(&energies(next), news));
    (*sketch, *familiar) = single.unwrap_or_else(|| update.run::<f64>(past, news));
    of_columns
}

struct Update<'a> {
    sketch: &'a Matrix,
    /// The energy in each row of the sketch.
    held: Vec<f64>,
    familiar: f64,
    centred: &'a Centred<'a>,
    /// The energy in each row of the block.
    of_rows: Vec<f64>,
}

impl Update<'_> {
    /// The next sketch, and the share of the block's energy `news` that this one foresaw.
    fn run<T: Precision>(&self, past: f64, news: f64) -> (Matrix, f64) {
        let (rows, inputs) = (self.sketch.rows(), self.sketch.columns());
        let mut live = descending(&self.held);
        live.truncate(if rows == inputs { rows } else { rows - SCOUTS });
        live.retain(|row| self.held[*row] > 1e-26 * past);
        let unit = ((past + news) / inputs as f64).sqrt();
        let stack = Stack::<T>::new(self.sketch.samples(), self.centred, unit);

        // B is the live rows of the sketch, strongest first, followed by the largest samples.
        let with_scouts = |total: usize| {
            let mut basis = Matrix::zeros(total, inputs);
            basis
                .iter_mut()
                .zip(&live)
                .for_each(|(to, row)| to.copy_from_slice(self.sketch.row(*row)));
            for (row, sample) in basis.iter_mut().skip(live.len()).zip(descending(&self.of_rows)) {
                self.centred.write(sample, 1.0, row);
            }
            basis
        };
        let (mut next, outputs) = step(&stack, with_scouts(rows));
        let known = outputs.iter().skip(rows).map(|y| &y[..live.len()]);
        let foreseen = known.map(|y| linalg::dot(y, y)).sum::<f64>() * (unit * unit / news);
        // When the data change, a few scouts would take many blocks to find every new direction.
        if news > 2.0 * past || foreseen < 0.5 * self.familiar {
            let wider = (live.len() + rows).min(inputs).min(rows + self.centred.rows());
            if wider > rows {
                next = step(&stack, with_scouts(wider)).0;
            }
            for _ in 1..STEPS_FOR_NEWS {
                next = step(&stack, next).0;
            }
            if next.rows() > rows {
                next = strongest(&next, rows)
                    .map_or_else(|_| next.samples().slice(0..rows).to_matrix(), |found| found.1);
            }
        } else if news > HEAVY * past {
            next = step(&stack, next).0;
        }
        (next, foreseen)
    }
}

/// QᵀH, and the outputs H Bᵀ in the stack's unit.
fn step<T: Precision>(stack: &Stack<T>, mut basis: Matrix) -> (Matrix, Matrix) {
    linalg::normalise_rows(&mut basis);
    let outputs = stack.project(&basis);
    basis.values_mut().fill(0.0);
    stack.add_weighted(&linalg::orthonormal_columns(&outputs, T::ACCURACY), 1.0, &mut basis);
    (basis, outputs)
}
