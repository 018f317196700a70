//! Sparse coding (Olshausen & Field 1996): unit atoms, the rows of W, and codes y that minimise
//!
//! ½ ‖x − Wᵀy‖² + λ ‖y‖₁.

mod fista;
mod learning;

use serde::{Deserialize, Serialize};
use simmatch_core::linalg::{self, dot};
use simmatch_core::{
    BatchMethod, Dynamics, Encoder, Matrix, Report, Result, Samples, Shape, Snapshot, Sparse,
    ensure, random,
};

use crate::{checks, chunks, coding};

/// How a sample's code is found. Both ways reach the same code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Coding {
    /// One neuron at a time. The faster way.
    #[default]
    CoordinateDescent,
    /// All neurons at once, with momentum.
    Fista,
}

/// How the atoms learn from each batch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DictionaryUpdate {
    /// Fit the atoms to running averages of past codes (Mairal, Bach, Ponce & Sapiro 2010).
    #[default]
    Online,
    /// The original Hebbian rule W += rate · ⟨y (x − Wᵀy)ᵀ⟩.
    Gradient,
}

/// Dictionary learning on shuffled batches. It neither centres nor whitens the samples.
///
/// Blank samples are skipped, and those over three times as long as the 99th percentile are
/// shortened to that, so that one artefact cannot take over the dictionary or set λ.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OlshausenField {
    /// λ, as a multiple of the root mean square of the samples' values. Default 1.
    pub lambda: f64,
    /// Whether `lambda` is in the samples' own units instead. Default false.
    pub absolute: bool,
    /// How codes are found. Default coordinate descent.
    pub coding: Coding,
    /// How atoms learn. Default online.
    pub update: DictionaryUpdate,
    /// Passes over the samples. The default makes at least 1000 k samples and 200 batches.
    pub passes: Option<usize>,
    /// The most samples coded between updates of the atoms. Default 256.
    pub batch_size: usize,
    /// While learning, a code is final once no neuron would change by more than this share of
    /// the largest. Default 0.01. The fit itself codes to 1e-6.
    pub tolerance: f64,
}

impl Default for OlshausenField {
    fn default() -> Self {
        Self {
            lambda: 1.0,
            absolute: false,
            coding: Coding::default(),
            update: DictionaryUpdate::default(),
            passes: None,
            batch_size: 256,
            tolerance: 0.01,
        }
    }
}

/// A learned dictionary. A sample's output is its sparse code.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OlshausenFieldFit {
    /// One unit atom in each row (k × n).
    pub dictionary: Matrix,
    /// λ in the samples' units.
    pub lambda: f64,
    /// How codes are found.
    pub coding: Coding,
    /// How often an unused atom was replaced. Many revivals suggest a smaller λ or k.
    pub revived: usize,
}

impl BatchMethod for OlshausenField {
    const NAME: &'static str = "olshausen-field";
    const SUMMARY: &'static str = "sparse coding with a learned dictionary";
    type Fit = OlshausenFieldFit;

    fn fit(&self, x: Samples<'_>, outputs: usize, seed: u64) -> Result<OlshausenFieldFit> {
        let lambda = self.lambda;
        ensure(lambda > 0.0 && lambda < 1e100, "lambda", lambda, "above 0 and below 1e100")?;
        ensure(self.batch_size > 0, "batch_size", self.batch_size, "at least 1")?;
        checks::check_stopping("passes", self.passes.unwrap_or(1), self.tolerance)?;
        checks::check_fit(x, outputs)?;
        learning::learn(self, x, outputs, &mut random::stream(seed, Self::NAME, 0))
    }
}

impl OlshausenFieldFit {
    /// The mean of ½ ‖x − Wᵀy‖² + λ ‖y‖₁ over the samples `x`, each with its best code.
    pub fn objective(&self, x: Samples<'_>) -> Result<f64> {
        checks::check_fit(x, self.dictionary.rows())?;
        let mut total = 0.0;
        for block in x.blocks(chunks::bounded(x, 4096)) {
            let (y, mut residuals) = (self.transform(block)?, block.to_matrix());
            linalg::multiply_add(residuals.view_mut(), -1.0, y.view(), self.dictionary.view());
            total += 0.5 * dot(residuals.values(), residuals.values());
            total += self.lambda * y.values().iter().map(|y| y.abs()).sum::<f64>();
        }
        Ok(total / x.rows() as f64)
    }

    fn encode(&self, limits: Dynamics, x: Samples<'_>, y: &mut [f64]) -> Result<Report> {
        let atoms = &self.dictionary;
        let overlaps = linalg::multiply(atoms.view(), atoms.view().transpose());
        if self.coding == Coding::CoordinateDescent {
            let penalty = (Sparse::default(), self.lambda);
            return coding::descend(penalty, (atoms, &overlaps), limits, x, y);
        }
        let step = 1.0 / linalg::eigen(&overlaps)?.values[0].max(1.0);
        coding::solve_each(atoms, x, y, |drive, y, _| {
            Ok(fista::solve((&overlaps, step), self.lambda, limits, drive, y))
        })
    }
}

impl Encoder for OlshausenFieldFit {
    fn shape(&self) -> Shape {
        Shape::new(self.dictionary.columns(), self.dictionary.rows())
    }

    fn transform_into(&self, x: Samples<'_>, y: &mut [f64]) -> Result<Report> {
        checks::check_transform(self, x, y)?;
        self.encode(coding::dynamics(1e-6), x, y)
    }

    fn components(&self) -> Matrix {
        self.dictionary.clone()
    }

    fn snapshot(&self) -> Snapshot {
        Snapshot::capture(OlshausenField::NAME, self)
    }
}
