//! Principal component analysis (Pearson 1901; Hotelling 1933): the leading eigenvectors of
//! C = Σ (x − x̄)(x − x̄)ᵀ / (T − 1).

use serde::{Deserialize, Serialize};
use simmatch_core::linalg::{self, dot};
use simmatch_core::{BatchMethod, Encoder, Matrix, Report, Result, Samples, Shape, Snapshot};

use crate::{centring, checks, chunks};

/// Exact principal component analysis of all samples at once.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BatchPca {}

/// The principal components of some samples.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BatchPcaFit {
    /// Orthonormal rows (k × n), largest variance first, each with its largest entry positive.
    /// Rows past the [`rank`](Self::rank) are zero, because the data do not determine them.
    pub components: Matrix,
    /// The variance along each component, over T − 1. Those past the rank are 0.
    pub variances: Vec<f64>,
    /// The mean sample.
    pub mean: Vec<f64>,
    /// The sum of the variances of all n values.
    pub total_variance: f64,
    /// How many of the k components have variance above rounding error.
    pub rank: usize,
}

impl BatchMethod for BatchPca {
    const NAME: &'static str = "batch-pca";
    const SUMMARY: &'static str = "exact principal components of all samples at once";
    type Fit = BatchPcaFit;

    fn fit(&self, x: Samples<'_>, outputs: usize, _seed: u64) -> Result<BatchPcaFit> {
        checks::check_fit(x, outputs)?.check_reducing()?;
        let mean = centring::mean(x);
        let wide = x.rows() < x.columns();
        let scatter = if wide {
            linalg::gram(centring::centred(x, &mean).transposed().samples())
        } else {
            chunks::sum(x.rows(), 2048, |rows| {
                linalg::gram(centring::centred(x.slice(rows), &mean).samples())
            })
        };
        let degrees = (x.rows() - 1).max(1) as f64;
        let total_variance = (0..scatter.rows()).map(|i| scatter[(i, i)]).sum::<f64>() / degrees;
        let eigen = linalg::eigen(&scatter)?;
        let noise = (4.0 * f64::EPSILON * scatter.rows() as f64 * eigen.values[0] / degrees)
            .max(4.0 * f64::EPSILON.powi(2) * dot(&mean, &mean));
        let variances = eigen.values.iter().take(outputs).map(|value| value / degrees);
        let mut variances: Vec<f64> = variances.take_while(|variance| *variance > noise).collect();
        let (rank, mut components) = (variances.len(), eigen.vectors);
        components.resize(rank);
        if wide {
            let centred = centring::centred(x, &mean);
            components =
                linalg::orthonormal_rows(&linalg::multiply(components.view(), centred.view()));
        }
        linalg::fix_signs(&mut components);
        components.resize(outputs);
        variances.resize(outputs, 0.0);
        Ok(BatchPcaFit { components, variances, mean, total_variance, rank })
    }
}

impl Encoder for BatchPcaFit {
    fn shape(&self) -> Shape {
        Shape::new(self.components.columns(), self.components.rows())
    }

    fn transform_into(&self, x: Samples<'_>, y: &mut [f64]) -> Result<Report> {
        centring::project(x, &self.mean, &self.components, y)
    }

    fn components(&self) -> Matrix {
        self.components.clone()
    }

    fn filters(&self) -> Option<Matrix> {
        Some(self.components.clone())
    }

    fn mean(&self) -> Option<Vec<f64>> {
        Some(self.mean.clone())
    }

    fn snapshot(&self) -> Snapshot {
        Snapshot::capture(BatchPca::NAME, self)
    }
}
