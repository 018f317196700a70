//! k-means (Lloyd 1982): centres c that minimise the inertia Σₜ minᵢ ‖xₜ − cᵢ‖².

mod lloyd;
mod points;
mod seeding;

use serde::{Deserialize, Serialize};
use simmatch_core::{
    BatchMethod, Encoder, Error, Matrix, Report, Result, Samples, Shape, Snapshot, ensure,
    interrupt, random,
};

use self::lloyd::Assignment;
use self::points::Points;
pub use self::seeding::kmeans_plus_plus;
use crate::{checks, chunks};

/// k-means from greedy k-means++ starts. It keeps a single-precision copy of the samples.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct KMeans {
    /// Independent runs, of which the one with the lowest inertia is kept. Default 3.
    pub restarts: usize,
    /// Starts are picked among about this many samples for each centre. Default 64.
    pub seeding_pool: usize,
    /// The most times that a run moves its centres. Default 300.
    pub max_iterations: usize,
    /// A run ends once moving the centres removes less than this share of the inertia; at 0 it
    /// ends when no label changes. Default 1e-6.
    pub tolerance: f64,
}

impl Default for KMeans {
    fn default() -> Self {
        Self { restarts: 3, seeding_pool: 64, max_iterations: 300, tolerance: 1e-6 }
    }
}

/// Cluster centres. A sample's output is 1 for its nearest centre and 0 for the others.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KMeansFit {
    /// One centre in each row (k × n).
    pub centres: Matrix,
    /// The sum of the training samples' squared distances from their nearest centres.
    pub inertia: f64,
    /// How many times the best run moved its centres.
    pub iterations: usize,
    /// Whether the best run met the tolerance.
    pub converged: bool,
    /// The centres that are nearest to some training sample: fewer than k if fewer are distinct.
    pub clusters_in_use: usize,
}

impl BatchMethod for KMeans {
    const NAME: &'static str = "kmeans";
    const SUMMARY: &'static str = "k-means clustering from greedy k-means++ starts";
    type Fit = KMeansFit;

    fn fit(&self, x: Samples<'_>, outputs: usize, seed: u64) -> Result<KMeansFit> {
        ensure(self.restarts > 0, "restarts", self.restarts, "at least 1")?;
        ensure(self.seeding_pool > 0, "seeding_pool", self.seeding_pool, "at least 1")?;
        checks::check_stopping("max_iterations", self.max_iterations, self.tolerance)?;
        checks::check_shape(x, outputs)?;
        let (points, pool) = (Points::new(x)?, self.seeding_pool.saturating_mul(outputs));
        let run = |restart| {
            let rng = &mut random::stream(seed, Self::NAME, restart as u64);
            lloyd::run(
                self,
                &points,
                x.select(&seeding::seed_from_pool(&points, pool, outputs, rng)),
            )
        };
        // Runs that found the same clusters tie to rounding; the first wins in any units.
        let better = |best: KMeansFit, next: KMeansFit| {
            if next.inertia < best.inertia * (1.0 - 1e-10) { next } else { best }
        };
        let runs = (1..self.restarts).take_while(|_| interrupt::check().is_ok());
        let best = runs.map(run).fold(run(0), better);
        interrupt::check().map(|()| best)
    }
}

impl KMeansFit {
    /// The nearest centre of each sample; of equally near ones, the first.
    pub fn predict(&self, x: Samples<'_>) -> Result<Vec<usize>> {
        self.shape().check()?;
        Error::check_size("values in each sample", self.centres.columns(), x.columns())?;
        let mut labels = Vec::with_capacity(x.rows());
        for block in x.blocks(chunks::bounded(x, 1 << 16)) {
            let mut assignment = Assignment::new(block.rows());
            assignment.update(
                &Points::new(block).map_err(|error| error.offset_rows(labels.len()))?,
                &self.centres,
                &[],
            );
            labels.extend(assignment.labels());
        }
        Ok(labels)
    }
}

impl Encoder for KMeansFit {
    fn shape(&self) -> Shape {
        Shape::new(self.centres.columns(), self.centres.rows())
    }

    fn transform_into(&self, x: Samples<'_>, y: &mut [f64]) -> Result<Report> {
        checks::check_transform(self, x, y)?;
        y.fill(0.0);
        for (row, label) in self.predict(x)?.into_iter().enumerate() {
            y[row * self.centres.rows() + label] = 1.0;
        }
        Ok(Report::default())
    }

    fn components(&self) -> Matrix {
        self.centres.clone()
    }

    fn converged(&self) -> Option<bool> {
        Some(self.converged)
    }

    fn snapshot(&self) -> Snapshot {
        Snapshot::capture(KMeans::NAME, self)
    }
}
