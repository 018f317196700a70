//! Representational similarity analysis (Kriegeskorte, Mur & Bandettini 2008), and linear centred
//! kernel alignment ‖YXᵀ‖² / (‖XXᵀ‖ ‖YYᵀ‖) (Kornblith, Norouzi, Lee & Hinton 2019).

use simmatch_core::linalg::{self, dot, squared_distance};
use simmatch_core::{Error, Matrix, Result, Samples};

use crate::statistics::{centred_blocks, check, check_paired, standardise};

/// The most samples whose pairs are tabulated: the table then takes 2 GiB.
pub const MOST_PAIRWISE_SAMPLES: usize = 1 << 14;

/// How unlike two samples are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distance {
    /// The length of their difference.
    Euclidean,
    /// 1 minus the correlation of their values.
    Correlation,
}

/// The scalar products of all pairs of samples (T × T), for T up to [`MOST_PAIRWISE_SAMPLES`].
pub fn similarity_matrix(x: Samples<'_>) -> Result<Matrix> {
    check_pairwise(x)?;
    Ok(linalg::row_gram(x))
}

/// The distances of all pairs of samples (T × T), for T up to [`MOST_PAIRWISE_SAMPLES`].
pub fn dissimilarity_matrix(x: Samples<'_>, distance: Distance) -> Result<Matrix> {
    check_pairwise(x)?;
    if distance == Distance::Euclidean {
        return Ok(pairwise(x, f64::sqrt));
    }
    let mut unit = x.to_matrix();
    if let Some(row) = unit.iter_mut().position(|row| !standardise(row)) {
        return Err(Error::Data(format!(
            "row {row} (counting from 0) is constant, so it has no correlation with the others; \
             remove it or use the Euclidean distance"
        )));
    }
    Ok(pairwise(unit.samples(), |squared| squared / 2.0))
}

/// Classical scaling's similarities −½ H D∘D H, where H centres and D holds distances, not their
/// squares. For Euclidean distances they are the scalar products of the centred samples.
/// An asymmetric D∘D is averaged with its transpose.
pub fn double_centre(dissimilarities: &Matrix) -> Result<Matrix> {
    check_square(dissimilarities)?;
    let (size, squared) = (dissimilarities.rows(), |i, j| dissimilarities[(i, j)].powi(2));
    let mut table = Matrix::from_fn(size, size, |i, j| -(squared(i, j) + squared(j, i)) / 4.0);
    let mean = |values: &[f64]| values.iter().sum::<f64>() / size as f64;
    let means: Vec<f64> = table.iter().map(mean).collect();
    let overall = mean(&means);
    for (row, own) in table.iter_mut().zip(&means) {
        row.iter_mut().zip(&means).for_each(|(value, other)| *value += overall - (own + other));
    }
    Ok(table)
}

/// Spearman's correlation between the strict upper triangles of two square tables.
pub fn rdm_spearman(a: &Matrix, b: &Matrix) -> Result<f64> {
    Error::check_size("rows in the second table", a.rows(), b.rows())?;
    check_square(a).and_then(|()| check_square(b))?;
    let upper = |table: &Matrix| -> Vec<f64> {
        table.iter().enumerate().flat_map(|(at, row)| &row[at + 1..]).copied().collect()
    };
    crate::spearman(&upper(a), &upper(b))
}

/// The alignment of two descriptions of the same samples: from 0 to 1, which means that they
/// differ only by rotation, scale and offset. A constant description is an error.
pub fn linear_cka(x: Samples<'_>, y: Samples<'_>) -> Result<f64> {
    check_paired(x, y)?;
    let (n, k) = (x.columns(), y.columns());
    // Fewer samples than features: their own table is smaller than the table of features.
    let (shared, of_x, of_y) = if x.rows() < n.max(k) {
        let [a, b] = [x, y].map(|x| {
            let table = linalg::row_gram(linalg::centred(x, &linalg::mean(x)).samples());
            let size = table.view().norm_l2();
            table.scaled(if size > 0.0 { 1.0 / size } else { 0.0 })
        });
        (dot(a.values(), b.values()).max(0.0).sqrt(), a, b)
    } else {
        let mut sums = [(n, k), (n, n), (k, k)].map(|(rows, columns)| Matrix::zeros(rows, columns));
        for (x, y) in centred_blocks(x, 512).zip(centred_blocks(y, 512)) {
            for (sum, (left, right)) in sums.iter_mut().zip([(&x, &y), (&x, &x), (&y, &y)]) {
                linalg::multiply_add(sum.view_mut(), 1.0, left.view().transpose(), right.view());
            }
        }
        let [across, of_x, of_y] = sums;
        (across.view().norm_l2(), of_x, of_y)
    };
    let (of_x, of_y) = (of_x.view().norm_l2(), of_y.view().norm_l2());
    if of_x == 0.0 || of_y == 0.0 {
        return Err(Error::Data("samples that are all equal have no alignment".into()));
    }
    Ok(((shared / of_x) * (shared / of_y)).min(1.0))
}

/// `finish` of each pair's squared distance. Summing differences keeps close pairs accurate and
/// tied distances tied, which ranks depend on.
fn pairwise(x: Samples<'_>, finish: impl Fn(f64) -> f64) -> Matrix {
    /// Rows that stay in cache while all earlier rows pass by.
    const BAND: usize = 16;
    let mut table = Matrix::zeros(x.rows(), x.rows());
    for start in (0..x.rows()).step_by(BAND) {
        let end = x.rows().min(start + BAND);
        for j in 0..end {
            for i in start.max(j + 1)..end {
                let distance = finish(squared_distance(x.row(i), x.row(j)));
                (table[(i, j)], table[(j, i)]) = (distance, distance);
            }
        }
    }
    table
}

fn check_pairwise(x: Samples<'_>) -> Result<()> {
    if x.rows() > MOST_PAIRWISE_SAMPLES {
        return Err(Error::Data(format!(
            "a table of all pairs of {} samples is too large; choose at most \
             {MOST_PAIRWISE_SAMPLES} of them",
            x.rows()
        )));
    }
    check(x)
}

fn check_square(table: &Matrix) -> Result<()> {
    Error::check_size("columns in a square table", table.rows(), table.columns())?;
    check(table.samples())
}
