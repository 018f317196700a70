//! The running mean and scatter Σ (x − μ)(x − μ)ᵀ. Two sets of weights a and b merge with the extra
//! row √(ab/(a + b)) (μ₁ − μ₂) (Chan, Golub and LeVeque 1979).

use serde::{Deserialize, Serialize};
use simmatch_core::{Matrix, Result, Samples, Shape, linalg};

use super::block::Block;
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

    /// Adds a block. If it holds a refused value, nothing changes.
    pub fn add(&mut self, x: Samples<'_>, settings: &PcaSettings) -> Result<()> {
        if x.rows() == 0 {
            return Ok(());
        }
        let kept = settings.forget.map_or(1.0, |forget| 1.0 - 1.0 / forget);
        let origin = if self.count == 0 { x.row(0) } else { &self.mean };
        let block = Block::new(x, origin, (self.weight, self.squared_weight), kept);
        let faded = kept.powi(x.rows() as i32);
        let sums = match &mut self.scatter {
            Scatter::Sketch(rows) => {
                sketch::update(rows, faded, &mut self.familiar, &block, settings)?
            }
            Scatter::Exact(scatter) => {
                let mut rows = Matrix::zeros(x.rows(), x.columns());
                let sums = block.write::<f64, false>(rows.view_mut(), 1.0)?;
                let mut added = linalg::gram(rows.samples());
                linalg::add_scaled(added.values_mut(), faded, scatter.values());
                *scatter = added;
                sums
            }
        };
        let (mut mean, mut energies) = (sums.shift, sums.of_columns);
        linalg::add_scaled(&mut mean, 1.0, origin);
        linalg::add_scaled(&mut energies, faded, &self.energies);
        (self.weight, self.squared_weight) = block.weights;
        (self.mean, self.energies) = (mean, energies);
        self.count += x.rows() as u64;
        Ok(())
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
