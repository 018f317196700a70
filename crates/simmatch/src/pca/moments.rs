//! The running mean and scatter Σ (x − μ)(x − μ)ᵀ, by the pairwise update of Chan, Golub and
//! LeVeque (1979): sets of weights a and b join with the extra row √(ab/(a + b)) (μ₁ − μ₂).

use serde::{Deserialize, Serialize};
use simmatch_core::{Matrix, Result, Samples, Shape, linalg};

use super::{Pca, PcaSettings, Principal, sketch};

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Scatter {
    /// The n × n matrix itself.
    Exact(Matrix),
    /// Rows S whose SᵀS is close to it and never above it.
    Sketch(Matrix),
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Moments {
    pub count: u64,
    /// The sum of the samples' weights, and of their squares. Both are the count unless forgetting.
    weight: f64,
    squared_weight: f64,
    pub mean: Vec<f64>,
    /// The diagonal of the true scatter.
    energies: Vec<f64>,
    pub scatter: Scatter,
    /// The share of the last block's energy that the sketch foresaw.
    familiar: f64,
}

/// A block about its own mean, with the row that joins it to the past.
pub(super) struct Centred<'a> {
    pub x: Samples<'a>,
    pub mean: &'a [f64],
    /// The square root of each row's weight; empty if all are 1.
    pub roots: &'a [f64],
    pub bridge: &'a [f64],
}

impl Moments {
    pub fn new(scatter: Scatter) -> Self {
        let (Scatter::Exact(matrix) | Scatter::Sketch(matrix)) = &scatter;
        Self {
            count: 0,
            weight: 0.0,
            squared_weight: 0.0,
            mean: vec![0.0; matrix.columns()],
            energies: vec![0.0; matrix.columns()],
            scatter,
            familiar: 0.0,
        }
    }

    /// The trace of the true scatter.
    pub fn energy(&self) -> f64 {
        self.energies.iter().sum()
    }

    /// Moves the mean to that of both sets, and returns the row that joins their scatters.
    fn join_means(&mut self, weight: f64, squared_weight: f64, mean: &[f64]) -> Vec<f64> {
        let share = weight / (self.weight + weight).max(f64::MIN_POSITIVE);
        let root = (self.weight * share).sqrt();
        let bridge = self.mean.iter_mut().zip(mean).map(|(own, other)| {
            let gap = other - *own;
            *own += share * gap;
            root * gap
        });
        let bridge = bridge.collect();
        self.weight += weight;
        self.squared_weight += squared_weight;
        bridge
    }

    fn fade(&mut self, factor: f64) {
        self.weight *= factor;
        self.squared_weight *= factor * factor;
        self.energies.iter_mut().for_each(|energy| *energy *= factor);
        let (matrix, factor) = match &mut self.scatter {
            Scatter::Exact(scatter) => (scatter, factor),
            Scatter::Sketch(rows) => (rows, factor.sqrt()),
        };
        *matrix = std::mem::take(matrix).scaled(factor);
    }

    pub fn add(&mut self, x: Samples<'_>, settings: &PcaSettings) {
        if x.rows() == 0 {
            return;
        }
        let (mut weight, mut squared_weight) = (x.rows() as f64, x.rows() as f64);
        let (mut mean, mut roots) = (linalg::mean(x), Vec::new());
        if let Some(forget) = settings.forget {
            let kept = 1.0 - 1.0 / forget;
            self.fade(kept.powi(x.rows() as i32));
            let weights: Vec<f64> = (0..x.rows() as i32).rev().map(|age| kept.powi(age)).collect();
            (weight, squared_weight) = (weights.iter().sum(), linalg::dot(&weights, &weights));
            let shares: Vec<f64> = weights.iter().map(|own| own / weight).collect();
            let departures = linalg::centred(x, &mean);
            linalg::combine(&mut mean, &shares, departures.values());
            roots = weights.into_iter().map(f64::sqrt).collect();
        }
        let bridge = self.join_means(weight, squared_weight, &mean);
        self.count += x.rows() as u64;
        let energies = match &mut self.scatter {
            Scatter::Sketch(rows) => sketch::update(
                rows,
                &mut self.familiar,
                &Centred { x, mean: &mean, roots: &roots, bridge: &bridge },
                settings,
            ),
            Scatter::Exact(scatter) => {
                let mut rows = linalg::centred(x, &mean);
                for (row, root) in rows.iter_mut().zip(&roots) {
                    row.iter_mut().for_each(|value| *value *= root);
                }
                let mut added = linalg::gram(rows.samples());
                added
                    .iter_mut()
                    .zip(&bridge)
                    .for_each(|(row, gap)| linalg::add_scaled(row, *gap, &bridge));
                linalg::add_scaled(scatter.values_mut(), 1.0, added.values());
                (0..added.rows()).map(|at| added[(at, at)]).collect()
            }
        };
        linalg::add_scaled(&mut self.energies, 1.0, &energies);
    }

    /// The moments of both sets of samples, which must keep the same kind of scatter.
    pub fn merged(mut self, other: Self) -> Result<Self> {
        let bridge = self.join_means(other.weight, other.squared_weight, &other.mean);
        self.count += other.count;
        for ((own, theirs), gap) in self.energies.iter_mut().zip(&other.energies).zip(&bridge) {
            *own += theirs + gap * gap;
        }
        let (Scatter::Exact(theirs) | Scatter::Sketch(theirs)) = &other.scatter;
        match &mut self.scatter {
            Scatter::Exact(scatter) => {
                linalg::add_scaled(scatter.values_mut(), 1.0, theirs.values());
                scatter
                    .iter_mut()
                    .zip(&bridge)
                    .for_each(|(row, gap)| linalg::add_scaled(row, *gap, &bridge));
            }
            Scatter::Sketch(rows) => {
                let kept = rows.rows();
                rows.extend(theirs.samples());
                rows.extend(Samples::one(&bridge));
                *rows = sketch::strongest(rows, kept)?.1;
            }
        }
        Ok(self)
    }

    pub fn solve(&self, shape: Shape) -> Result<Principal> {
        let (mut energies, mut components) = match &self.scatter {
            Scatter::Exact(scatter) => {
                linalg::eigen(scatter).map(|found| (found.values, found.vectors))?
            }
            Scatter::Sketch(rows) => {
                let (energies, strongest) = sketch::strongest(rows, shape.outputs)?;
                (energies, linalg::orthonormal_rows(&strongest))
            }
        };
        components.resize(shape.outputs);
        linalg::fix_signs(&mut components);
        energies.truncate(Pca::tracked(shape));
        let degrees = self.weight - self.squared_weight / self.weight.max(f64::MIN_POSITIVE);
        let per_degree = if degrees > 0.0 { 1.0 / degrees } else { 0.0 };
        // Rounding leaves energy in empty directions, from the eigensolver and from the offset.
        let offset = self.weight * linalg::dot(&self.mean, &self.mean);
        let resolution =
            if let Scatter::Exact(_) = self.scatter { 1e-14 } else { sketch::RESOLUTION };
        let noise = (resolution * energies[0]).max(4.0 * f64::EPSILON.powi(2) * offset);
        let mut variances: Vec<f64> = energies
            .iter()
            .map(|energy| if *energy > noise { energy * per_degree } else { 0.0 })
            .collect();
        let spare_variances = variances.split_off(shape.outputs);
        let rank = variances.iter().filter(|variance| **variance > 0.0).count();
        let (mean, total_variance) = (self.mean.clone(), self.energy() * per_degree);
        let feature_variances = self.energies.iter().map(|energy| energy * per_degree).collect();
        Ok(Principal {
            components,
            variances,
            spare_variances,
            mean,
            feature_variances,
            total_variance,
            rank,
        })
    }
}
