//! Further passes over the same samples, as a block Krylov method on their scatter matrix C.
//!
//! A pass multiplies some orthonormal rows by C. With all rows so far as Q and Z = Q C, the best
//! sketch that they support is S = (Z Qᵀ)^(−1/2) Z, and its top rows are the next ones to multiply.
//! Keeping Q makes small eigengaps cost the square root of the passes that plain iteration needs.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use simmatch_core::faer::MatRef;
use simmatch_core::{Encoder, Error, Matrix, Result, Samples, linalg, random};

use super::moments::Scatter;
use super::padded::{Padded, Precision};
use super::{Pca, sketch};

/// Rows multiplied in the later passes beyond the k wanted ones.
const SPARE: usize = 8;
/// Eigenvalues closer than this share are tied: no data could tell their directions apart.
const TIE: f64 = 1e-6;
/// The least pivots that leave three digits, in each precision.
const SINGLE_PIVOT: f64 = 3e-5;
const DOUBLE_PIVOT: f64 = 1e-12;

/// The work of one pass. It can be sent to wherever the samples are.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Probe {
    basis: Matrix,
    mean: Vec<f64>,
    /// The typical size of a centred value, if products may run in single precision.
    single_unit: Option<f64>,
    #[serde(skip)]
    narrowed: OnceLock<Padded<f32>>,
}

impl Probe {
    fn new(basis: Matrix, mean: Vec<f64>, single_unit: Option<f64>) -> Self {
        Self { basis, mean, single_unit, narrowed: OnceLock::new() }
    }

    /// An empty sum for [`add`](Self::add).
    pub fn zeros(&self) -> Matrix {
        Matrix::zeros(self.basis.rows(), self.basis.columns())
    }

    /// Adds the part of Q C that is due to the samples `x`, which must be finite, to `sum`.
    pub fn add(&self, x: Samples<'_>, sum: &mut Matrix) -> Result<()> {
        Error::check_size("values in each sample", self.mean.len(), x.columns())?;
        Error::check_size("values in the sum", self.basis.values().len(), sum.values().len())?;
        for x in x.blocks(self.block_rows()) {
            match self.single_unit {
                Some(unit) => {
                    let basis =
                        self.narrowed.get_or_init(|| Padded::narrowed(self.basis.samples()));
                    self.add_block(x, basis.view(), unit, sum);
                }
                None => self.add_block(x, self.basis.view(), 1.0, sum),
            }
        }
        Ok(())
    }

    /// The number of samples that [`add`](Self::add) works on at a time.
    pub fn block_rows(&self) -> usize {
        (super::BLOCK_VALUES / self.mean.len()).clamp(16, 512).max(3 * self.basis.rows())
    }

    fn add_block<T: Precision>(
        &self,
        x: Samples<'_>,
        basis: MatRef<'_, T>,
        unit: f64,
        sum: &mut Matrix,
    ) {
        let mut rows = Padded::<T>::zeros(x.rows(), x.columns());
        rows.store(x, &self.mean, unit);
        let outputs = Padded::product(basis, rows.view().transpose());
        Padded::product(outputs.view(), rows.view()).add_to(sum, unit * unit);
    }
}

/// Improves a sketched [`Pca`], one pass at a time, until its estimated error is within tolerance.
pub struct Refinement {
    probe: Option<Probe>,
    /// Q, and the rows S that it supports.
    basis: Matrix,
    rows: Matrix,
    /// The lower triangle of S Sᵀ.
    overlaps: Matrix,
    error: Option<f64>,
}

impl Refinement {
    /// Starts from what `pca` has learned in one pass. There is nothing to do if that was exact.
    pub fn new(pca: &mut Pca) -> Result<Self> {
        // A few samples run out of directions, and single precision cannot tell when.
        let plenty = pca.samples() > 8 * Pca::tracked(pca.shape()) as u64;
        pca.flush()?;
        Self::start(pca, plenty && sketch::allows_single(&pca.settings))
    }

    fn start(pca: &Pca, allow_single: bool) -> Result<Self> {
        let (moments, shape) = (&pca.moments, pca.shape());
        let none = Matrix::zeros(0, shape.inputs);
        let (mut probe, mut error) = (None, Some(0.0));
        if let Scatter::Sketch(rows) = &moments.scatter
            && moments.energy() > 0.0
        {
            let (energies, mut basis) = sketch::strongest(rows, Pca::tracked(shape))?;
            let well_conditioned =
                energies[basis.rows() - 1] > sketch::SINGLE_RANGE * moments.energy();
            let unit = (moments.energy() / moments.count as f64 / shape.inputs as f64).sqrt();
            // Random rows reveal any strong direction that the first pass missed altogether.
            let scouts = rows.rows() - basis.rows();
            basis.extend(
                random::gaussian(scouts, shape.inputs, &mut random::stream(0, "scouts", 0))
                    .samples(),
            );
            let basis = linalg::orthonormal_rows(&basis);

            let single_unit = (well_conditioned && allow_single).then_some(unit);
            (probe, error) = (Some(Probe::new(basis, moments.mean.clone(), single_unit)), None);
        }
        Ok(Self { probe, basis: none.clone(), rows: none, overlaps: Matrix::default(), error })
    }

    /// The next pass to make, or `None` once the components have converged.
    pub fn probe(&self) -> Option<&Probe> {
        self.probe.as_ref()
    }

    /// The estimated error ‖P − P*‖/√k of the projector, once a pass has measured it.
    pub fn error(&self) -> Option<f64> {
        self.error
    }

    /// Takes the `sum` of the present probe over all samples, and gives `pca` the better sketch.
    pub fn advance(&mut self, sum: Matrix, pca: &mut Pca) -> Result<()> {
        let Some(probe) = self.probe.take() else { return Ok(()) };
        Error::check_size("rows in the sum", probe.basis.rows(), sum.rows())?;
        Error::check_size("columns in the sum", probe.basis.columns(), sum.columns())?;
        if !sum.values().iter().all(|value| value.is_finite()) {
            return Err(Error::Data("the samples changed between passes".into()));
        }
        let single = probe.single_unit.is_some();
        let trusted =
            self.extend(&probe.basis, sum, if single { SINGLE_PIVOT } else { DOUBLE_PIVOT })?;
        if single && !trusted {
            *self = Self::start(pca, false)?;
            return Ok(());
        }

        let (outputs, tracked) = (pca.outputs, Pca::tracked(pca.shape()));
        let linalg::Eigen { values: mut energies, vectors: mut mixes } =
            linalg::eigen(&self.overlaps)?;
        let kept = probe.mean.len().min(tracked + sketch::SCOUTS);
        energies.resize(kept, 0.0);
        mixes.resize(kept);
        let strongest = linalg::multiply(mixes.view(), self.rows.view());
        let mut corrections =
            strongest.samples().slice(0..tracked.min(outputs + SPARE)).to_matrix();
        (pca.moments.scatter, pca.principal) = (Scatter::Sketch(strongest), OnceLock::new());

        linalg::normalise_rows(&mut corrections);
        self.remove_basis(&mut corrections);
        let overlaps = linalg::row_gram(corrections.samples());
        let error = estimate_error(&energies[..tracked], &overlaps, outputs);
        self.error = Some(error);
        if error <= pca.settings.tolerance {
            return Ok(());
        }
        let basis = self.orthonormalised(&corrections, &overlaps)?;
        if self.basis.rows() > 3 * tracked {
            self.shrink(tracked + corrections.rows())?;
        }
        match basis.rows() {
            0 => self.error = Some(0.0),
            _ => self.probe = Some(Probe::new(basis, probe.mean, probe.single_unit)),
        }
        Ok(())
    }

    /// Adds the orthonormal rows `basis` to Q, given their `images` under C. What SᵀS does not
    /// explain of the images gives new rows of S, as in a Cholesky factorisation.
    ///
    /// A pivot below `least`, relative to the terms that it is made of, is rounding error. Its row
    /// is left empty, and the result is then false.
    fn extend(&mut self, basis: &Matrix, mut images: Matrix, least: f64) -> Result<bool> {
        let own = basis.iter().zip(images.iter()).map(|(row, image)| linalg::dot(row, image));
        let (own, old) = (own.fold(0.0, f64::max), self.rows.rows());
        let largest = (0..old).map(|at| self.overlaps[(at, at)]).fold(own, f64::max);
        // The first rows lie along eigenvectors, so each has a pivot of its own size.
        let floor = if old == 0 {
            least.powf(1.5).max(1e-15) * own
        } else {
            least * own.sqrt() * largest.sqrt()
        };

        let known = linalg::multiply(basis.view(), self.rows.view().transpose());
        linalg::multiply_add(images.view_mut(), -1.0, known.view(), self.rows.view());
        let pivot = linalg::eigen(&linalg::multiply(images.view(), basis.view().transpose()))?;
        let whitening = pivot.inverse_root(floor / pivot.values[0].max(f64::MIN_POSITIVE));
        let new = linalg::multiply(whitening.view(), images.view());

        self.basis.extend(basis.samples());
        self.rows.extend(new.samples());
        let mut overlaps = Matrix::zeros(self.rows.rows(), self.rows.rows());
        overlaps.view_mut().get_mut(..old, ..old).copy_from(self.overlaps.view());
        linalg::multiply_into(
            overlaps.view_mut().get_mut(old.., ..),
            new.view(),
            self.rows.view().transpose(),
        );
        self.overlaps = overlaps;
        Ok(pivot.values.iter().all(|value| *value > floor))
    }

    /// Keeps the `count` strongest directions of Q. Their images follow from Q C = (Q Sᵀ) S.
    fn shrink(&mut self, count: usize) -> Result<()> {
        let factor = linalg::multiply(self.basis.view(), self.rows.view().transpose());
        let mut best = linalg::eigen(&linalg::row_gram(factor.samples()))?.vectors;
        best.resize(count);
        let images =
            linalg::multiply(linalg::multiply(best.view(), factor.view()).view(), self.rows.view());
        let basis = linalg::multiply(best.view(), self.basis.view());
        self.basis.resize(0);
        self.rows.resize(0);
        self.overlaps = Matrix::default();
        self.extend(&basis, images, DOUBLE_PIVOT).map(drop)
    }

    fn remove_basis(&self, rows: &mut Matrix) {
        let shares = linalg::multiply(rows.view(), self.basis.view().transpose());
        linalg::multiply_add(rows.view_mut(), -1.0, shares.view(), self.basis.view());
    }

    /// An orthonormal basis of the `corrections`, which have the given scalar products.
    fn orthonormalised(&self, corrections: &Matrix, overlaps: &Matrix) -> Result<Matrix> {
        let found = linalg::eigen(overlaps)?;
        let least = (1e-10 * found.values[0]).max(1e-24);
        let count = found.values.iter().take_while(|value| **value > least).count();
        let mut whitening = found.inverse_root(0.0);
        whitening.resize(count);
        let mut rows = linalg::multiply(whitening.view(), corrections.view());
        // Scaling up a small correction scales up its rounding errors too, and any that stayed in Q
        // would grow with each pass.
        if count > 0 {
            self.remove_basis(&mut rows);
            rows = linalg::orthonormal_rows(&rows);
        }
        Ok(rows)
    }
}

/// The error ‖P − P*‖/√k that perturbation theory expects of the first k rows of a sketch.
///
/// A unit row of energy λ whose last correction was r still lacks about r μ/(λ − μ), where μ is the
/// strongest energy outside Q. That remainder also turns it towards each row just past the k-th.
fn estimate_error(energies: &[f64], overlaps: &Matrix, outputs: usize) -> f64 {
    // Directions tied with the one after the k-th are arbitrary, so only the others must settle.
    let next = energies.get(outputs).map_or(0.0, |energy| energy.max(0.0));
    let is_distinct = |energy: &&f64| **energy > (1.0 + TIE) * next + 1e-15 * energies[0];
    let distinct = energies[..outputs].iter().take_while(is_distinct).count();
    let outside = energies[energies.len() - 1].clamp(0.0, next);
    let squared_error = |row: usize| {
        let (own, left) = (energies[row], outside / (energies[row] - outside));
        let turn = |other: usize| own * left * overlaps[(row, other)] / (own - energies[other]);
        let turns: f64 = (outputs..overlaps.rows()).map(|other| turn(other).powi(2)).sum();
        left * left * overlaps[(row, row)] + turns
    };
    (2.0 * (0..distinct).map(squared_error).sum::<f64>() / outputs as f64).sqrt()
}
