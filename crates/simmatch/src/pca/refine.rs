//! Further passes over the same samples, as a block Krylov method on their scatter matrix C.
//!
//! A pass multiplies some orthonormal rows by C. With all rows so far as Q and Z = Q C, the best
//! sketch that they support is S = (Z Qᵀ)^(−1/2) Z, and its top rows are the next ones to multiply.
//! Keeping Q makes small eigengaps cost the square root of the passes that plain iteration needs.

use serde::{Deserialize, Serialize};
use simmatch_core::{Encoder, Error, Matrix, Result, Samples, linalg, random};
use simmatch_metrics::projector_error;

use super::block::{Block, Precision};
use super::moments::{Centred, Moments, Scatter};
use super::{Pca, sketch};

/// Rows multiplied in the later passes beyond the k wanted ones.
const SPARE: usize = 8;
/// Eigenvalues closer than this share are tied: no data could tell their directions apart.
const TIE: f64 = 1e-6;

/// The work of one pass. It can be sent to wherever the samples are.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Probe {
    basis: Matrix,
    mean: Vec<f64>,
    /// The typical size of a centred value, if products may run in single precision.
    single_unit: Option<f64>,
}

impl Probe {
    /// An empty sum for [`add`](Self::add).
    pub fn zeros(&self) -> Matrix {
        Matrix::zeros(self.basis.rows(), self.basis.columns())
    }

    /// Adds the part of Q C that is due to the samples `x`, which must be finite, to `sum`.
    pub fn add(&self, x: Samples<'_>, sum: &mut Matrix) -> Result<()> {
        Error::check_size("values in each sample", self.mean.len(), x.columns())?;
        Error::check_size("values in the sum", self.basis.values().len(), sum.values().len())?;
        for x in x.blocks(self.block_rows()) {
            let centred = Centred { x, mean: &self.mean, roots: &[], bridge: &[] };
            match self.single_unit {
                Some(unit) => self.add_block(&Block::<f32>::new(&centred, unit), unit, sum),
                None => self.add_block(&Block::<f64>::new(&centred, 1.0), 1.0, sum),
            }
        }
        Ok(())
    }

    /// The number of samples that [`add`](Self::add) works on at a time.
    pub fn block_rows(&self) -> usize {
        (super::BLOCK_VALUES / self.mean.len()).clamp(16, 512)
    }

    fn add_block<T: Precision>(&self, block: &Block<T>, unit: f64, sum: &mut Matrix) {
        block.add_weighted(block.project(&self.basis).scaled(1.0 / unit).samples(), unit, sum);
    }
}

/// Improves a sketched [`Pca`], one pass at a time, until its estimated error is within tolerance.
pub struct Refinement {
    moments: Moments,
    probe: Option<Probe>,
    /// Q and Z = Q C.
    basis: Matrix,
    images: Matrix,
    components: Matrix,
    last_change: Option<f64>,
    error: Option<f64>,
}

impl Refinement {
    /// Starts from what `pca` has learned in one pass. There is nothing to do if that was exact.
    pub fn new(pca: &Pca) -> Result<Self> {
        let (moments, shape) = (pca.flushed(), pca.shape());
        let none = Matrix::zeros(0, shape.inputs);
        let (mut probe, mut components, mut error) = (None, none.clone(), Some(0.0));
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
            components = basis.samples().slice(0..shape.outputs).to_matrix();
            let single_unit =
                (well_conditioned && sketch::allows_single(&pca.settings)).then_some(unit);
            (probe, error) = (Some(Probe { basis, mean: moments.mean.clone(), single_unit }), None);
        }
        Ok(Self {
            moments,
            probe,
            basis: none.clone(),
            images: none,
            components,
            last_change: None,
            error,
        })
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
    pub fn advance(&mut self, sum: &Matrix, pca: &mut Pca) -> Result<()> {
        let (Some(mut probe), Scatter::Sketch(rows)) =
            (self.probe.take(), &mut self.moments.scatter)
        else {
            return Ok(());
        };
        Error::check_size("rows in the sum", probe.basis.rows(), sum.rows())?;
        sum.samples()
            .check(probe.basis.columns())
            .map_err(|_| Error::Data("the samples changed between passes".into()))?;
        self.basis.extend(probe.basis.samples());
        self.images.extend(sum.samples());
        let ritz =
            linalg::eigen(&linalg::multiply(self.images.view(), self.basis.view().transpose()))?;
        let whitening = ritz.inverse_root(1e-14);
        let (energies, strongest) = sketch::strongest(
            &linalg::multiply(whitening.view(), self.images.view()),
            rows.rows(),
        )?;
        *rows = strongest;

        let (outputs, tracked) = (pca.outputs, Pca::tracked(pca.shape()));
        let mut leading = rows.samples().slice(0..tracked.min(outputs + SPARE)).to_matrix();
        linalg::normalise_rows(&mut leading);
        // Directions tied with the one after the k-th are arbitrary, so only the others must settle.
        let next = energies.get(outputs).map_or(0.0, |energy| energy.max(0.0));
        let distinct = energies[..outputs]
            .iter()
            .take_while(|energy| **energy > (1.0 + TIE) * next + 1e-14 * energies[0])
            .count();
        let top = |rows: &Matrix| rows.samples().slice(0..distinct).to_matrix();
        let change = if distinct == 0 {
            0.0
        } else {
            projector_error(&top(&leading), &top(&self.components))?
        };
        // Errors shrink by at least λₘ/λₖ a pass, and the changes still to come sum geometrically.
        let slowest = energies[tracked - 1].max(0.0) / energies[distinct.max(1) - 1];
        let slowest = if tracked == probe.mean.len() { 0.0 } else { slowest };
        let contraction =
            self.last_change.map_or(slowest, |last| (change / last).max(0.5 * slowest)).min(0.95);
        let error = change * contraction / (1.0 - contraction);
        (self.last_change, self.error) = (Some(change), Some(error));
        self.components = leading.clone();
        pca.replace(self.moments.clone());
        if error <= pca.settings.tolerance {
            return Ok(());
        }

        if self.basis.rows() > 2 * tracked {
            let best = ritz.vectors.samples().slice(0..tracked + leading.rows()).view();
            (self.basis, self.images) = (
                linalg::multiply(best, self.basis.view()),
                linalg::multiply(best, self.images.view()),
            );
        }
        probe.basis = self.new_directions(leading)?;
        match probe.basis.rows() {
            0 => self.error = Some(0.0),
            _ => self.probe = Some(probe),
        }
        Ok(())
    }

    /// An orthonormal basis of what the unit `rows` hold beyond Q.
    fn new_directions(&self, mut rows: Matrix) -> Result<Matrix> {
        // The second round removes what rounding left behind in the first.
        for least in [1e-24, 1e-2] {
            if rows.rows() == 0 {
                break;
            }
            let overlaps = linalg::multiply(rows.view(), self.basis.view().transpose());
            linalg::multiply_add(rows.view_mut(), -1.0, overlaps.view(), self.basis.view());
            let (energies, orthogonal) = sketch::strongest(&rows, rows.rows())?;
            rows = orthogonal;
            rows.resize(
                energies
                    .iter()
                    .take_while(|energy| **energy > f64::max(least, 1e-10 * energies[0]))
                    .count(),
            );
            linalg::normalise_rows(&mut rows);
        }
        Ok(rows)
    }
}
