//! Symmetric nonnegative matrix factorisation (Ding, He & Simon 2005): outputs yₜ ≥ 0 that
//! minimise Σₛₜ (Kₛₜ − yₛ·yₜ)² / Σₛₜ Kₛₜ². For samples, Kₛₜ = xₛ·xₜ and is never formed.
//!
//! This is the offline form of nonnegative similarity matching.

mod descent;

use rand::RngExt;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use simmatch_core::{
    BatchMethod, Encoder, Error, Matrix, Nonnegative, Report, Result, Samples, Shape, Snapshot,
    ensure, interrupt, linalg, random,
};

use self::descent::Target;
use crate::{KMeans, checks, coding};

/// Symmetric NMF by exact coordinate descent. A sweep costs O(T k (n + k)).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SymmetricNmf {
    /// Random starts tried besides the one from k-means. The lowest cost is kept. Default 3.
    pub random_starts: usize,
    /// The most sweeps from each start. Default 500.
    pub max_sweeps: usize,
    /// Descent ends once a sweep removes at most this share of the cost. Default 1e-6.
    pub tolerance: f64,
}

impl Default for SymmetricNmf {
    fn default() -> Self {
        Self { random_starts: 3, max_sweeps: 500, tolerance: 1e-6 }
    }
}

/// Nonnegative outputs whose scalar products approximate some similarities.
#[derive(Clone, Debug, PartialEq)]
pub struct Factorisation {
    /// One output in each row (T × k).
    pub factor: Matrix,
    /// The relative cost, from 0 to 1. It is resolved down to about 1e-15.
    pub cost: f64,
    /// The relative cost after each sweep. It never rises.
    pub costs: Vec<f64>,
    /// Whether the tolerance was met.
    pub converged: bool,
}

/// A factorisation of some samples, which extends to new ones:
/// y = argmin ½ yᵀ`lateral` y − yᵀ`feedforward` x over y ≥ 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SymmetricNmfFit {
    /// The training samples' outputs (T × k). Snapshots leave it out, so it is empty on restoring.
    #[serde(skip)]
    pub factor: Matrix,
    /// The relative cost, from 0 to 1. It is resolved down to about 1e-15.
    pub cost: f64,
    /// The relative cost after each sweep. It never rises.
    pub costs: Vec<f64>,
    /// Whether the tolerance was met.
    pub converged: bool,
    /// Σ y xᵀ (k × n), divided by Σ ‖y‖².
    pub feedforward: Matrix,
    /// Σ y yᵀ (k × k), divided by Σ ‖y‖².
    pub lateral: Matrix,
}

impl BatchMethod for SymmetricNmf {
    const NAME: &'static str = "symmetric-nmf";
    const SUMMARY: &'static str = "offline nonnegative similarity matching, by coordinate descent";
    type Fit = SymmetricNmfFit;

    fn fit(&self, x: Samples<'_>, outputs: usize, seed: u64) -> Result<SymmetricNmfFit> {
        self.check(x, outputs)?;
        Ok(SymmetricNmfFit::new(x, self.best(&Target::of_samples(x), outputs, seed)?))
    }
}

impl SymmetricNmf {
    /// Descends from the nonnegative outputs `start` (T × k) alone. Their scale does not matter.
    pub fn fit_from(&self, x: Samples<'_>, start: Samples<'_>) -> Result<SymmetricNmfFit> {
        self.check(x, start.columns())?;
        Error::check_size("starting outputs, one for each sample", x.rows(), start.rows())?;
        start.check(start.columns())?;
        let least = start.values().iter().copied().fold(0.0, f64::min);
        ensure(least >= 0.0, "start", least, "nonnegative in every entry")?;
        let found = Target::of_samples(x).descend(self, start.to_matrix());
        interrupt::check().map(|()| SymmetricNmfFit::new(x, found))
    }

    /// Factors a symmetric table of similarities (T × T) at O(T² k) a sweep.
    pub fn fit_similarities(&self, table: &Matrix, k: usize, seed: u64) -> Result<Factorisation> {
        Error::check_size("columns in a square table", table.rows(), table.columns())?;
        self.check(table.samples(), k)?;
        let allowed = 1e-6 * table.values().iter().fold(0.0, |most, entry| entry.abs().max(most));
        let mut pairs = (0..table.rows()).flat_map(|i| (0..i).map(move |j| (i, j)));
        if let Some((i, j)) = pairs.find(|&(i, j)| (table[(i, j)] - table[(j, i)]).abs() > allowed)
        {
            return Err(Error::Data(format!(
                "similarities ({i}, {j}) and ({j}, {i}) differ; average the table with its transpose"
            )));
        }
        self.best(&Target::of_table(table.samples()), k, seed)
    }

    fn check(&self, x: Samples<'_>, outputs: usize) -> Result<()> {
        checks::check_stopping("max_sweeps", self.max_sweeps, self.tolerance)?;
        ensure(self.random_starts <= 10_000, "random_starts", self.random_starts, "at most 10000")?;
        checks::check_fit(x, outputs)
    }

    fn best(&self, target: &Target, k: usize, seed: u64) -> Result<Factorisation> {
        let rows = target.rows();
        let clusters = KMeans::default().fit(rows, k, seed)?.transform(rows)?;
        let from_random = |start: usize| {
            let rng = &mut random::stream(seed, Self::NAME, start as u64);
            target.descend(self, Matrix::from_fn(rows.rows(), k, |_, _| rng.random()))
        };
        let (first, other) = rayon::join(
            || target.descend(self, clusters),
            || {
                (0..self.random_starts)
                    .into_par_iter()
                    .map(from_random)
                    .min_by(|a, b| a.cost.total_cmp(&b.cost))
            },
        );
        interrupt::check()?;
        // Starts that reach one minimum tie to about the tolerance; k-means' order then stands.
        let clearly_lower = first.cost * (1.0 - self.tolerance);
        Ok(other.filter(|other| other.cost < clearly_lower).unwrap_or(first))
    }
}

impl SymmetricNmfFit {
    fn new(
        x: Samples<'_>,
        Factorisation { factor, cost, costs, converged }: Factorisation,
    ) -> Self {
        let energy = linalg::dot(factor.values(), factor.values());
        let unit = if energy > f64::MIN_POSITIVE { 1.0 / energy } else { 0.0 };
        let feedforward = linalg::multiply(factor.view().transpose(), x.view()).scaled(unit);
        let lateral = linalg::gram(factor.samples()).scaled(unit);
        Self { factor, cost, costs, converged, feedforward, lateral }
    }
}

impl Encoder for SymmetricNmfFit {
    fn shape(&self) -> Shape {
        Shape::new(self.feedforward.columns(), self.feedforward.rows())
    }

    fn transform_into(&self, x: Samples<'_>, y: &mut [f64]) -> Result<Report> {
        checks::check_transform(self, x, y)?;
        let weights = (&self.feedforward, &self.lateral);
        coding::descend((Nonnegative {}, 0.0), weights, coding::dynamics(1e-8), x, y)
    }

    /// The talk's feedforward weights Σ yᵢ x / Σ yᵢ²; zero for an output that is never active.
    fn components(&self) -> Matrix {
        let mut rows = self.feedforward.clone();
        for (at, (row, lateral)) in rows.iter_mut().zip(self.lateral.iter()).enumerate() {
            if let Some(leak) = lateral.get(at).filter(|leak| **leak > 0.0) {
                row.iter_mut().for_each(|weight| *weight /= leak);
            }
        }
        rows
    }

    fn decoder(&self) -> Result<Matrix> {
        linalg::least_squares(&self.lateral, &self.feedforward)
    }

    fn converged(&self) -> Option<bool> {
        Some(self.converged)
    }

    fn snapshot(&self) -> Snapshot {
        Snapshot::capture(SymmetricNmf::NAME, self)
    }
}
