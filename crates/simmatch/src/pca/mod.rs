//! Similarity matching made into a dependable PCA.
//!
//! The talk's network freezes its past outputs, has exactly k neurons and assumes zero mean. Here
//! the past is re-encoded at every block, there are spare neurons, and centring is exact. Where n
//! is small, the exact scatter matrix is cheaper still and is kept instead.

mod block;
mod moments;
mod padded;
mod refine;
mod sketch;

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use simmatch_core::{
    Encoder, Error, Learner, Matrix, OnlineMethod, Preparation, Report, Result, Samples, Shape,
    Snapshot, ensure, linalg,
};

use self::moments::{Moments, Scatter};
pub use self::refine::{Probe, Refinement};

/// The widest samples whose scatter matrix may be formed: 2 GiB.
const WIDEST_COVARIANCE: usize = 1 << 14;
/// Values that one block may hold, unless that is fewer than twice the rows of the sketch.
const BLOCK_VALUES: usize = 1 << 23;

/// How the second moments are kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Solver {
    /// Whichever is cheaper for the shape.
    #[default]
    Auto,
    /// The exact n × n scatter matrix.
    Covariance,
    /// A sketch of about 2k rows, in memory of the order of k n.
    Sketch,
}

/// The settings of a [`Pca`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PcaSettings {
    /// How the second moments are kept.
    pub solver: Solver,
    /// Samples in a block. `None` lets blocks grow with the stream.
    pub block: Option<usize>,
    /// The time constant of forgetting, in samples. `None` never forgets.
    pub forget: Option<f64>,
    /// Passes stop once the estimated error ‖P − P*‖/√k of the projector is below this.
    pub tolerance: f64,
    /// Scale the outputs to unit variance.
    pub whiten: bool,
}

impl Default for PcaSettings {
    fn default() -> Self {
        Self { solver: Solver::Auto, block: None, forget: None, tolerance: 5e-3, whiten: false }
    }
}

/// The principal components of the samples so far.
#[derive(Clone, Debug, PartialEq)]
pub struct Principal {
    /// Orthonormal rows (k × n), largest variance first, each with its largest entry positive.
    pub components: Matrix,
    /// The variance along each component, over T − 1. Those past the [`rank`](Self::rank) are 0.
    pub variances: Vec<f64>,
    /// The variances of the directions after the k-th, as far as they are tracked.
    pub spare_variances: Vec<f64>,
    /// The mean sample.
    pub mean: Vec<f64>,
    /// The variance of each of the n values.
    pub feature_variances: Vec<f64>,
    /// Their sum.
    pub total_variance: f64,
    /// How many of the k components have variance above rounding error.
    pub rank: usize,
}

impl Principal {
    /// The components, each multiplied by its variance to the given power. Empty ones become zero.
    pub fn scaled_components(&self, power: f64) -> Matrix {
        let factor = |variance: f64| if variance > 0.0 { variance.powf(power) } else { 0.0 };
        self.components.clone().scaled_rows(|row| factor(self.variances[row]))
    }
}

/// Streaming principal component analysis. The caller's chunks do not change the result.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pca {
    settings: PcaSettings,
    outputs: usize,
    moments: Moments,
    /// Samples that wait for their block to fill.
    pending: Matrix,
    #[serde(skip)]
    principal: OnceLock<Result<Principal>>,
}

impl Pca {
    /// Directions tracked for `outputs` components. The spare ones make one pass accurate.
    fn tracked(shape: Shape) -> usize {
        shape.inputs.min(2 * shape.outputs + 8)
    }

    /// The settings that it was made with.
    pub fn settings(&self) -> &PcaSettings {
        &self.settings
    }

    /// Samples seen so far.
    pub fn samples(&self) -> u64 {
        self.moments.count + self.pending.rows() as u64
    }

    /// Whether one pass gives the exact answer, so that more would change nothing.
    pub fn is_exact(&self) -> bool {
        matches!(self.moments.scatter, Scatter::Exact(_))
    }

    /// Rows in the block that is filling. It depends on the stream's position alone.
    fn block_rows(&self) -> usize {
        let (shape, seen) = (self.shape(), self.moments.count);
        let tracked = Self::tracked(shape);
        let growing = usize::try_from(seen / 4)
            .unwrap_or(usize::MAX)
            .clamp(4 * tracked, 12 * tracked)
            .max(128);
        let automatic = if self.is_exact() {
            512
        } else {
            growing.min((BLOCK_VALUES / shape.inputs).max(2 * tracked))
        };
        self.settings.block.unwrap_or(automatic)
    }

    /// Samples that would complete the block that is filling.
    pub(crate) fn rows_to_next_block(&self) -> usize {
        self.block_rows().saturating_sub(self.pending.rows()).max(1)
    }

    /// The moments of every sample, the pending ones included.
    fn flushed(&self) -> Result<Moments> {
        let mut moments = self.moments.clone();
        moments.add(self.pending.samples(), &self.settings).map(|()| moments)
    }

    /// Ends the block that is filling.
    fn flush(&mut self) -> Result<()> {
        self.moments.add(self.pending.samples(), &self.settings).map(|()| self.pending.resize(0))
    }

    /// The components and variances of all samples so far.
    pub fn principal(&self) -> Result<&Principal> {
        let solved = self.principal.get_or_init(|| self.flushed()?.solve(self.shape()));
        solved.as_ref().map_err(Error::clone)
    }

    /// Adds the samples that `other` has seen, as if they had been in this stream.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        Error::check_size(
            "values in each sample of the merged model",
            self.shape().inputs,
            other.shape().inputs,
        )?;
        Error::check_size("components in the merged model", self.outputs, other.outputs)?;
        if self.is_exact() != other.is_exact() {
            return Err(Error::Data(
                "the models use different solvers; fit all shards with one `solver`".into(),
            ));
        }
        self.moments = self.flushed()?.merged(other.flushed()?)?;
        self.pending.resize(0);
        self.principal.take();
        Ok(())
    }

    /// Takes the samples up to the end of the block that is filling, at most.
    fn take(&mut self, x: Samples<'_>) -> Result<()> {
        self.principal.take();
        let completes = x.rows() == self.rows_to_next_block();
        if completes && self.pending.rows() == 0 {
            return self.moments.add(x, &self.settings);
        }
        x.check(x.columns())?;
        self.pending.extend(x);
        if completes { self.flush() } else { Ok(()) }
    }

    fn filters_of(&self, principal: &Principal) -> Matrix {
        if self.settings.whiten {
            principal.scaled_components(-0.5)
        } else {
            principal.components.clone()
        }
    }
}

impl OnlineMethod for Pca {
    type Settings = PcaSettings;

    const NAME: &'static str = "pca";
    const SUMMARY: &'static str = "ordered orthonormal principal components and their variances";
    const PREPARATION: Preparation = Preparation { shuffle: false, ..Preparation::RAW };

    fn build(settings: PcaSettings, shape: Shape, _seed: u64) -> Result<Self> {
        shape.check_reducing()?;
        let PcaSettings { solver, block, forget, tolerance, .. } = settings;
        let (block, forget) = (block.unwrap_or(1), forget.unwrap_or(2.0));
        ensure((1..=1 << 20).contains(&block), "block", block, "from 1 to 1048576")?;
        ensure(
            forget >= 2.0 && forget.is_finite(),
            "forget",
            forget,
            "a finite number of samples, at least 2",
        )?;
        ensure((1e-12..1.0).contains(&tolerance), "tolerance", tolerance, "from 1e-12 to below 1")?;
        let exact = match solver {
            Solver::Auto => {
                shape.inputs <= (3 * Self::tracked(shape)).clamp(256, WIDEST_COVARIANCE)
            }
            forced => forced == Solver::Covariance,
        };
        let allowed = format_args!("`sketch` for samples of more than {WIDEST_COVARIANCE} values");
        ensure(!exact || shape.inputs <= WIDEST_COVARIANCE, "solver", "covariance", allowed)?;
        let scatter = match exact {
            true => Scatter::Exact(Matrix::zeros(shape.inputs, shape.inputs)),
            false => Scatter::Sketch(sketch::empty(Self::tracked(shape), shape.inputs)),
        };
        let (moments, pending) = (Moments::new(scatter), Matrix::zeros(0, shape.inputs));
        Ok(Self { settings, outputs: shape.outputs, moments, pending, principal: OnceLock::new() })
    }
}

impl Encoder for Pca {
    fn shape(&self) -> Shape {
        Shape::new(self.pending.columns(), self.outputs)
    }

    fn transform_into(&self, x: Samples<'_>, y: &mut [f64]) -> Result<Report> {
        let principal = self.principal()?;
        linalg::project(x, &principal.mean, &self.filters_of(principal), y)
    }

    fn components(&self) -> Matrix {
        let none = |_| Matrix::zeros(self.outputs, self.shape().inputs);
        self.principal().map_or_else(none, |principal| principal.components.clone())
    }

    fn filters(&self) -> Option<Matrix> {
        self.principal().ok().map(|principal| self.filters_of(principal))
    }

    fn mean(&self) -> Option<Vec<f64>> {
        self.principal().ok().map(|principal| principal.mean.clone())
    }

    fn decoder(&self) -> Result<Matrix> {
        let principal = self.principal()?;
        Ok(if self.settings.whiten {
            principal.scaled_components(0.5)
        } else {
            principal.components.clone()
        })
    }

    fn snapshot(&self) -> Snapshot {
        Snapshot::capture(Self::NAME, self)
    }
}

impl Learner for Pca {
    /// Each output comes from the components at the end of the last whole block, so the first
    /// block's outputs are zero. [`absorb`](Self::absorb) skips that work.
    fn learn_into(&mut self, x: Samples<'_>, y: &mut [f64]) -> Result<Report> {
        self.shape().check_call(x, y)?;
        let mut done = 0;
        while done < x.rows() {
            let end = x.rows().min(done + self.rows_to_next_block());
            let (part, y) = (x.slice(done..end), &mut y[done * self.outputs..end * self.outputs]);
            if self.moments.count == 0 {
                y.fill(0.0);
            } else {
                let principal = self.moments.solve(self.shape())?;
                linalg::project(part, &principal.mean, &self.filters_of(&principal), y)?;
            }
            self.take(part)?;
            done = end;
        }
        Ok(Report::default())
    }

    fn absorb(&mut self, x: Samples<'_>) -> Result<Report> {
        x.check(self.shape().inputs).and_then(|()| self.absorb_until_error(x))
    }

    fn absorb_until_error(&mut self, x: Samples<'_>) -> Result<Report> {
        Error::check_size("values in each sample", self.shape().inputs, x.columns())?;
        let mut done = 0;
        while done < x.rows() {
            let end = x.rows().min(done + self.rows_to_next_block());
            self.take(x.slice(done..end)).map_err(|error| error.offset_rows(done))?;
            done = end;
        }
        Ok(Report::default())
    }
}
