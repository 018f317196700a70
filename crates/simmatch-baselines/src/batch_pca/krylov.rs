//! The leading eigenpairs of a positive semidefinite matrix that is known only through its
//! products, by block Lanczos with full reorthogonalisation (Golub & Underwood 1977).

use rand::RngExt;
use simmatch_core::linalg::{self, Eigen, dot, multiply};
use simmatch_core::random::{self, Rng};
use simmatch_core::{Matrix, Result, interrupt};

/// Vectors multiplied at once from a random start.
const BLOCK: usize = 16;

/// When an eigenpair (λ, v) counts as found: ‖Cv − λv‖ ≤ `own` · λ + `leading` · λ₁.
#[derive(Clone, Copy)]
pub(super) struct Accuracy {
    pub own: f64,
    pub leading: f64,
}

/// About how many products find k eigenpairs of a spectrum that decays.
pub(super) fn typical_products(k: usize) -> usize {
    2 * k + 8 * BLOCK
}

/// The first k eigenpairs of the matrix whose product with rows is `apply`, or none if a full
/// diagonalisation is the better way to get them.
pub(super) fn search(
    apply: impl Fn(&Matrix) -> Matrix,
    (size, k): (usize, usize),
    accuracy: Accuracy,
    rng: &mut Rng,
) -> Result<Option<Eigen>> {
    if 3 * typical_products(k) > size {
        return Ok(None);
    }
    let found = refine(apply, random::gaussian(BLOCK, size, rng), k, accuracy, rng)?;
    // A block sees at most BLOCK directions of a repeated eigenvalue, so more may be hidden.
    let repeated = |values: &[f64]| {
        let tied = |run: &[f64]| run[0] - run[BLOCK - 1] < (10.0 * accuracy.own).max(1e-6) * run[0];
        values[..k - 1].windows(BLOCK).any(tied)
    };
    Ok(found.filter(|found| !repeated(&found.values)))
}

/// As [`search`], from the rows of `block`. If they are accurate already, it takes one product.
pub(super) fn refine(
    apply: impl Fn(&Matrix) -> Matrix,
    block: Matrix,
    k: usize,
    accuracy: Accuracy,
    rng: &mut Rng,
) -> Result<Option<Eigen>> {
    let (size, mut block) = (block.columns(), linalg::orthonormal_rows(&block));
    let (mut basis, mut images) = (Matrix::zeros(0, size), Matrix::zeros(0, size));
    let mut next_check = if block.rows() >= k { k } else { k + BLOCK };
    loop {
        interrupt::check()?;
        let image = apply(&block);
        let length = image.view().norm_l2();
        if !length.is_finite() {
            return Ok(None);
        }
        basis.extend(block.samples());
        images.extend(image.samples());
        let last = basis.rows() + block.rows() > size / 3;
        if basis.rows() >= next_check || last {
            let (found, excess) = best_in_span(&basis, &images, k, accuracy)?;
            if excess <= 1.0 || last {
                return Ok((excess <= 1.0).then_some(found));
            }
            // A check costs about as much as a step, and a step seldom gains over two digits.
            let steps = (excess.log10() / 2.0).min(8.0) as usize;
            next_check = basis.rows() + (steps * block.rows()).max(basis.rows() / 10);
        }
        // A trace of noise supplies new directions once the products have run out of them.
        block = image.scaled(1.0 / length.max(f64::MIN_POSITIVE));
        block.iter_mut().for_each(|row| row[rng.random_range(0..size)] += 1e-18);
        for _ in 0..2 {
            let overlaps = multiply(block.view(), basis.view().transpose());
            linalg::multiply_add(block.view_mut(), -1.0, overlaps.view(), basis.view());
            block = linalg::orthonormal_rows(&block);
        }
    }
}

/// The first k Rayleigh–Ritz pairs, and the largest ratio of a residual to what is allowed.
fn best_in_span(
    basis: &Matrix,
    images: &Matrix,
    k: usize,
    accuracy: Accuracy,
) -> Result<(Eigen, f64)> {
    let Eigen { mut values, vectors: mut mixes } =
        linalg::eigen(&multiply(basis.view(), images.view().transpose()))?;
    values.truncate(k);
    mixes.resize(k);
    let vectors = multiply(mixes.view(), basis.view());
    let unit = 1.0 / values[0].max(f64::MIN_POSITIVE);
    let mut residuals = multiply(mixes.view(), images.view()).scaled(unit);
    let mut excess = 0.0;
    for ((rest, vector), value) in residuals.iter_mut().zip(vectors.iter()).zip(&values) {
        linalg::add_scaled(rest, -value * unit, vector);
        let allowed = accuracy.own * value.max(0.0) * unit + accuracy.leading;
        excess = (dot(rest, rest).sqrt() / allowed).max(excess);
    }
    Ok((Eigen { values, vectors }, excess))
}
