//! What a model cannot learn any more. Whitening fixes the directions that a method sees, and a
//! network with a warm start keeps to its own.

use simmatch_core::{
    Error, Learner, Matrix, OnlineMethod, Pairing, Recording, Result, Samples, Shape, linalg,
};

use super::Model;
use super::input::{Input, screened};
use crate::outliers::Screen;
use crate::{Pca, PcaSettings, spread_sample};

/// The share of the variance that may be out of reach before that matters.
pub(crate) const OVERLOOKED: f64 = 0.05;
/// Fewer rows than this cannot show that the data have changed.
const FEWEST_ROWS: usize = 40;

/// The share of the variance of `x` that is lost on the way through both matrices.
fn lost_share(x: Samples<'_>, forward: &Matrix, backward: &Matrix) -> f64 {
    let mut rest = linalg::centred(x, &linalg::mean(x));
    let total = linalg::dot(rest.values(), rest.values()).max(f64::MIN_POSITIVE);
    let kept = linalg::multiply(rest.view(), forward.view().transpose());
    linalg::multiply_add(rest.view_mut(), -1.0, kept.view(), backward.view());
    linalg::dot(rest.values(), rest.values()) / total
}

impl Model {
    /// The share of the variance of the `typical` rows that is out of the model's reach, beyond
    /// what a method that reduces to k directions must leave out.
    pub(crate) fn overlooked(&self, typical: Samples<'_>) -> Result<f64> {
        let (model, preparation) = (self.ready()?.0, self.method.preparation);
        let own;
        let (forward, backward) = match &model.state.input {
            Input::Whitened { forward, backward, .. } => (forward, backward),
            _ if self.switches.warm_start && preparation.pairing == Pairing::Single => {
                own = linalg::orthonormal_rows(&self.components()?);
                (&own, &own)
            }
            _ => return Ok(0.0),
        };
        let typical = screened(typical, Screen::new(typical).as_ref());
        let x = typical.samples();
        if !preparation.reduce {
            return Ok(lost_share(x, forward, backward));
        }
        if x.rows() < FEWEST_ROWS {
            return Ok(0.0);
        }
        // The best directions are judged on other rows than they were found from.
        let [known, unseen] =
            [0, 1].map(|first| x.select(&(first..x.rows()).step_by(2).collect::<Vec<_>>()));
        let most = self.switches.dimensions.unwrap_or(self.inputs).min(self.inputs);
        let directions = forward.rows().max(self.spec.outputs).min(most);
        let mut pca = Pca::build(PcaSettings::default(), Shape::new(self.inputs, directions), 0)?;
        pca.absorb(known.samples())?;
        let best = &pca.principal()?.components;
        let least = lost_share(unseen.samples(), best, best);
        Ok((lost_share(unseen.samples(), forward, backward) - least).max(0.0))
    }

    /// Fails if going on with `recording` would learn next to nothing of what is new in it.
    pub(super) fn check_within_reach(&self, recording: &dyn Recording) -> Result<()> {
        let Model { switches, method, .. } = self;
        if !(switches.whiten || switches.warm_start) || !method.preparation.reduce {
            return Ok(());
        }
        let share = self.overlooked(spread_sample(recording, 2000)?.0.samples())?;
        if share <= OVERLOOKED {
            return Ok(());
        }
        Err(Error::Data(format!(
            "`{}` keeps to the directions of its first samples, which miss {:.0} % more of these samples' variance than a new fit would; fit a new model to all the samples",
            method.name,
            100.0 * share
        )))
    }
}
