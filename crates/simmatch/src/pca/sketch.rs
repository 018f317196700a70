//! The re-encoding network: one alternating step on the offline objective for each block.
//!
//! Stack the sketch and the block as H = [S; X], take Q from the QR of H Bᵀ with B ≈ S, and set
//! S = QᵀH. Q is an orthonormal projection of the rows, so no variance is ever overestimated.

use simmatch_core::{Matrix, Result, linalg};

use super::PcaSettings;
use super::block::{Block, Precision};
use super::moments::Centred;

/// Extra rows of B, aimed at the block's largest samples so that new directions can enter.
pub(super) const SCOUTS: usize = 4;
/// Steps taken on a block that outweighs the whole past or is unlike the one before.
const STEPS_FOR_NEWS: usize = 3;
/// Single precision is used only while the weakest direction holds this share of the energy.
pub(super) const SINGLE_RANGE: f64 = 1e-7;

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
    let held = energies(sketch);
    let order = descending(&held);
    let (total, weakest) =
        (held.iter().sum::<f64>(), held[order[held.len().saturating_sub(SCOUTS + 1)]]);
    if allows_single(settings) && weakest > SINGLE_RANGE * total {
        let block = Block::<f32>::new(centred, (total / sketch.columns() as f64).sqrt());
        if weakest > SINGLE_RANGE * block.energies.iter().sum::<f64>() {
            return encode(sketch, familiar, &held, centred, &block);
        }
    }
    encode(sketch, familiar, &held, centred, &Block::<f64>::new(centred, 1.0))
}

fn encode<T: Precision>(
    sketch: &mut Matrix,
    familiar: &mut f64,
    held: &[f64],
    centred: &Centred<'_>,
    block: &Block<T>,
) -> Vec<f64> {
    let (rows, inputs) = (sketch.rows(), sketch.columns());
    let (past, news): (f64, f64) = (held.iter().sum(), block.energies.iter().sum());
    if news == 0.0 {
        return block.column_energies();
    }
    let mut live = descending(held);
    live.truncate(if rows == inputs { rows } else { rows - SCOUTS });
    live.retain(|row| held[*row] > 1e-26 * past);
    // B is the live rows of the sketch, strongest first, followed by the largest samples.
    let with_scouts = |total: usize| {
        let mut basis = sketch.samples().select(&live);
        basis.resize(total);
        for (row, sample) in basis.iter_mut().skip(live.len()).zip(descending(&block.energies)) {
            centred.write(sample, 0..inputs, 1.0, row);
        }
        basis
    };
    let (mut next, foreseen) = step(sketch, block, with_scouts(rows), live.len());
    // When the data change, a few scouts would take many blocks to find every new direction.
    if news > 2.0 * past || foreseen < 0.5 * *familiar * news {
        let wider = (live.len() + rows).min(inputs).min(rows + centred.rows());
        if wider > rows {
            next = step(sketch, block, with_scouts(wider), 0).0;
        }
        for _ in 1..STEPS_FOR_NEWS {
            next = step(sketch, block, next, 0).0;
        }
        if next.rows() > rows {
            next = strongest(&next, rows)
                .map_or_else(|_| next.samples().slice(0..rows).to_matrix(), |found| found.1);
        }
    }
    (*sketch, *familiar) = (next, foreseen / news);
    block.column_energies()
}

/// QᵀH, and the energy of the block along the first `known` rows of `basis`.
fn step<T: Precision>(
    sketch: &Matrix,
    block: &Block<T>,
    mut basis: Matrix,
    known: usize,
) -> (Matrix, f64) {
    linalg::normalise_rows(&mut basis);
    let (mut outputs, of_block) =
        (linalg::multiply(sketch.view(), basis.view().transpose()), block.project(&basis));
    outputs.extend(of_block.samples());
    let weights = linalg::orthonormal_columns(&outputs);
    let (old, new) = (
        weights.samples().slice(0..sketch.rows()),
        weights.samples().slice(sketch.rows()..weights.rows()),
    );
    linalg::multiply_into(basis.view_mut(), old.view().transpose(), sketch.view());
    block.add_weighted(new, 1.0, &mut basis);
    (basis, of_block.iter().map(|y| linalg::dot(&y[..known], &y[..known])).sum())
}
