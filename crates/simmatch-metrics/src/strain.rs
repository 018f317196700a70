//! The similarity matching cost ‖XᵀX − YᵀY‖², where the columns of X and Y are samples
//! (Pehlevan, Hu & Chklovskii 2015).
//!
//! The usual streaming form ‖XXᵀ‖² − 2‖YXᵀ‖² + ‖YYᵀ‖² loses all its digits below 1e-16 of its
//! terms. Rotating the samples among themselves leaves the cost unchanged, so they are instead
//! reduced by QR to n + k equivalent ones, whose similarities are subtracted before squaring.

use simmatch_core::faer::MatRef;
use simmatch_core::{Error, Matrix, Result, Samples, linalg};

use crate::statistics::check_paired;

/// The fewest samples folded in by one factorisation of a long block.
const BLOCK: usize = 512;

/// The strain of a stream, in memory of the order of (n + k)².
#[derive(Clone, Debug)]
pub struct Strain {
    inputs: usize,
    outputs: usize,
    methods: usize,
    samples: u64,
    /// Rows [x, y of each method] with the same second moments as the stream.
    reduced: Matrix,
}

impl Strain {
    /// An empty sum for samples of `inputs` values and outputs of `outputs` values.
    pub fn new(inputs: usize, outputs: usize) -> Self {
        Self::shared(inputs, outputs, 1)
    }

    /// An empty sum for several `methods` that see the same inputs, at little more than the cost
    /// of one. Feed it with [`add_each`](Self::add_each).
    pub fn shared(inputs: usize, outputs: usize, methods: usize) -> Self {
        let reduced = Matrix::zeros(0, inputs.saturating_add(outputs.saturating_mul(methods)));
        Self { inputs, outputs, methods, samples: 0, reduced }
    }

    /// Adds samples and their outputs. After an error the sum is as it was.
    pub fn add(&mut self, x: Samples<'_>, y: Samples<'_>) -> Result<()> {
        self.add_each(x, &[y])
    }

    /// Adds samples and each method's outputs for them.
    pub fn add_each(&mut self, x: Samples<'_>, outputs: &[Samples<'_>]) -> Result<()> {
        Error::check_size("arrays of outputs", self.methods, outputs.len())?;
        x.check(self.inputs)?;
        for y in outputs {
            Error::check_size("outputs, one for each sample", x.rows(), y.rows())?;
            y.check(self.outputs)?;
        }
        let width = self.reduced.columns();
        for sample in 0..x.rows() {
            let at = self.reduced.rows();
            self.reduced.resize(at + 1);
            let (input, rest) = self.reduced.row_mut(at).split_at_mut(self.inputs);
            input.copy_from_slice(x.row(sample));
            for (slot, y) in rest.chunks_exact_mut(self.outputs.max(1)).zip(outputs) {
                slot.copy_from_slice(y.row(sample));
            }
            // A long call folds in large blocks, but leaves few rows for the scores to read.
            let spare = if sample + 1 == x.rows() { width / 2 } else { BLOCK.max(2 * width) };
            if at >= width + spare {
                self.reduced = Matrix::from_view(self.reduced.view().qr().thin_R());
            }
        }
        self.samples += x.rows() as u64;
        Ok(())
    }

    /// The number of samples added.
    pub fn samples(&self) -> u64 {
        self.samples
    }

    /// ‖XᵀX − YᵀY‖² / T² of the first method; 0 before any sample.
    pub fn value(&self) -> f64 {
        self.values().first().copied().unwrap_or(0.0)
    }

    /// ‖XᵀX − YᵀY‖² / T² of each method.
    pub fn values(&self) -> Vec<f64> {
        self.mismatches().map(|norm| (norm / self.samples.max(1) as f64).powi(2)).collect()
    }

    /// ‖XᵀX − YᵀY‖² / ‖XXᵀ‖² of the first method: 0 for a perfect match, 1 for silent outputs.
    /// It is infinite if all inputs are zero and some output is not.
    pub fn relative(&self) -> f64 {
        match self.mismatches().next() {
            Some(norm) if norm > 0.0 => (norm / self.similarities().view().norm_l2()).powi(2),
            _ => 0.0,
        }
    }

    /// The least [`value`](Self::value) that any k outputs could have for the samples so far:
    /// the sum of the squared eigenvalues of XXᵀ / T beyond the k-th.
    pub fn floor(&self) -> Result<f64> {
        let x = Matrix::from_view(self.part(0, self.inputs));
        if x.rows().min(x.columns()) <= self.outputs {
            return Ok(0.0);
        }
        let tall = if x.rows() < x.columns() { x.transposed() } else { x };
        let spectrum = linalg::eigen(&linalg::gram(tall.samples()))?.values;
        Ok(spectrum[self.outputs..].iter().map(|value| (value / self.samples as f64).powi(2)).sum())
    }

    fn part(&self, start: usize, columns: usize) -> MatRef<'_, f64> {
        self.reduced.view().subcols(start, columns)
    }

    fn similarities(&self) -> Matrix {
        let x = self.part(0, self.inputs);
        linalg::multiply(x, x.transpose())
    }

    /// ‖XᵀX − YᵀY‖ of each method.
    fn mismatches(&self) -> impl Iterator<Item = f64> {
        let similarities = self.similarities();
        (0..self.methods).map(move |method| {
            let y = self.part(self.inputs + method * self.outputs, self.outputs);
            let mut difference = similarities.clone();
            linalg::multiply_add(difference.view_mut(), -1.0, y, y.transpose());
            difference.view().norm_l2()
        })
    }

    fn of(x: Samples<'_>, y: Samples<'_>) -> Result<Self> {
        check_paired(x, y)?;
        let mut sum = Self::new(x.columns(), y.columns());
        sum.add(x, y).map(|()| sum)
    }
}

/// ‖XᵀX − YᵀY‖² / T² for samples `x` and their outputs `y`.
pub fn strain(x: Samples<'_>, y: Samples<'_>) -> Result<f64> {
    Ok(Strain::of(x, y)?.value())
}

/// ‖XᵀX − YᵀY‖² / ‖XXᵀ‖², which does not depend on the data's units.
pub fn relative_strain(x: Samples<'_>, y: Samples<'_>) -> Result<f64> {
    Ok(Strain::of(x, y)?.relative())
}
