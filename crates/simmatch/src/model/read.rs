//! Using a fitted model. Everything here is in the coordinates and units of the user's samples.

use std::any::Any;

use simmatch_core::{Encoder, Error, Fitted, Matrix, Result, Samples, Weights, linalg};

use super::input::Input;
use super::{Model, Record};
use crate::cluster::{names_clusterer, winner};
use crate::outliers::Screen;
use crate::{Clusterer, Pca};

impl Model {
    /// This model, or, while a stream is still warming up, the one that its samples so far give.
    pub(super) fn ready(&self) -> Result<(&Self, &dyn Encoder)> {
        match &self.fitted {
            Some(fitted) => Ok((self, fitted.encoder())),
            None if self.state.waiting.rows() == 0 => {
                Err(Error::Data("the model has seen no samples; fit it first".into()))
            }
            None => {
                let preview = self
                    .preview
                    .get_or_init(|| self.fitted_to(self.state.waiting.samples()).map(Box::new));
                preview.as_ref().map_err(Error::clone)?.ready()
            }
        }
    }

    /// The method inside, if it is a `T`, such as a [`Pca`] or a `Network<Linear>`.
    pub fn inner<T: Any>(&self) -> Option<&T> {
        (self.ready().ok()?.1 as &dyn Any).downcast_ref()
    }

    /// The PCA inside a `pca` model.
    pub fn pca(&self) -> Option<&Pca> {
        (self.fitted.as_ref()?.encoder() as &dyn Any).downcast_ref()
    }

    /// What the model has been through.
    pub fn record(&self) -> Record {
        self.ready().map_or(self.state.record, |(model, _)| model.state.record)
    }

    /// Fails if learning has gone wrong in a way that left the numbers finite. A fit checks this.
    pub fn health(&self) -> Result<()> {
        match &self.fitted {
            Some(Fitted::Online(learner)) => learner.health(),
            _ => Ok(()),
        }
    }

    /// What keeps glitches from being learned, if the method has that.
    pub(crate) fn screen(&self) -> Option<&Screen> {
        self.ready().ok()?.0.state.screen.as_ref()
    }

    /// Adds silent outputs where the data had too few directions for all k.
    pub(super) fn padded_outputs(&self, y: Matrix) -> Matrix {
        if y.columns() == self.spec.outputs {
            return y;
        }
        Matrix::from_fn(y.rows(), self.spec.outputs, |row, column| {
            y.row(row).get(column).copied().unwrap_or(0.0)
        })
    }

    fn padded_rows(&self, mut rows: Matrix) -> Matrix {
        rows.resize(self.spec.outputs);
        rows
    }

    /// Each sample's output (T × k), without learning.
    pub fn transform(&self, x: Samples<'_>) -> Result<Matrix> {
        let (model, encoder) = self.ready()?;
        let input = &model.state.input;
        if matches!(input, Input::Raw) {
            return encoder.transform(x);
        }
        if let Some(filters) = (x.rows() > self.spec.outputs).then(|| self.filters()).flatten() {
            let mut y = Matrix::zeros(x.rows(), self.spec.outputs);
            linalg::project(x, &self.mean()?, &filters, y.values_mut())?;
            return Ok(y);
        }
        x.check(self.inputs)?;
        let mut y = Matrix::zeros(0, encoder.shape().outputs);
        for x in x.blocks(((1 << 20) / self.inputs).max(16)) {
            y.extend(encoder.transform(input.apply(x)?.samples())?.samples());
        }
        Ok(self.padded_outputs(y))
    }

    /// Whether the outputs are memberships of clusters, and the components their means.
    pub fn finds_clusters(&self) -> bool {
        names_clusterer(self.method.name)
    }

    /// The position of each sample's largest output: its cluster.
    pub fn predict(&self, x: Samples<'_>) -> Result<Vec<usize>> {
        Ok(Self::labels(self.transform(x)?.samples()))
    }

    /// The position of the largest value in each of the outputs `y`.
    pub fn labels(y: Samples<'_>) -> Vec<usize> {
        y.iter().map(winner).collect()
    }

    /// The inputs (T × n) that the outputs `y` stand for.
    pub fn inverse_transform(&self, y: Samples<'_>) -> Result<Matrix> {
        y.check(self.spec.outputs)?;
        let (model, encoder) = self.ready()?;
        let decoder = self.padded_rows(model.state.input.pull_patterns(encoder.decoder()?));
        let mut weights = y.to_matrix();
        if self.inner::<Clusterer>().is_some() {
            // Memberships have no unit, so they average the means.
            for row in weights.iter_mut() {
                let total = row.iter().sum::<f64>().max(f64::MIN_POSITIVE);
                row.iter_mut().for_each(|weight| *weight /= total);
            }
        }
        let (mut x, mean) = (linalg::multiply(weights.view(), decoder.view()), self.mean()?);
        x.iter_mut().for_each(|row| linalg::add_scaled(row, 1.0, &mean));
        Ok(x)
    }

    /// The point that is subtracted from each sample. If the method does not centre, no output
    /// depends on it.
    pub fn mean(&self) -> Result<Vec<f64>> {
        let (model, encoder) = self.ready()?;
        let origin = model.state.input.origin().map(|origin| origin[..self.inputs].to_vec());
        Ok(origin.or_else(|| encoder.mean()).unwrap_or_else(|| vec![0.0; self.inputs]))
    }

    /// The matrix F (k × n) with y = F (x − mean), if the model is linear.
    pub fn filters(&self) -> Option<Matrix> {
        let (model, encoder) = self.ready().ok()?;
        Some(self.padded_rows(model.state.input.pull_filters(encoder.filters()?)))
    }

    /// One row for each output (k × n): a linear network's filters, a cluster's mean, or the unit
    /// pattern that a feature or source stands for.
    pub fn components(&self) -> Result<Matrix> {
        let (model, encoder) = self.ready()?;
        let input @ Input::Whitened { .. } = &model.state.input else {
            return Ok(self.padded_rows(encoder.components()));
        };
        Ok(self.filters().unwrap_or_else(|| {
            let mut patterns = input.pull_patterns(encoder.components());
            linalg::normalise_rows(&mut patterns);
            self.padded_rows(patterns)
        }))
    }

    /// A network's synaptic weights. Those of `cluster` act on its lifted features.
    pub fn weights(&self) -> Option<Weights> {
        let (model, _) = self.ready().ok()?;
        let Some(Fitted::Online(learner)) = &model.fitted else {
            return None;
        };
        let Weights { feedforward, lateral } = learner.weights()?;
        Some(Weights { feedforward: model.state.input.pull_filters(feedforward), lateral })
    }
}
