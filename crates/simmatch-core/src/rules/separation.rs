//! Nonnegative source separation in two online layers (Pehlevan, Mohan and Chklovskii 2017).
//!
//! After whitening, the only rotation that makes every output nonnegative returns the sources.
//! The first layer learns to whiten from centred samples but passes on the uncentred ones:
//!
//! ```text
//! h = (GᵀG)⁻¹ F x;   z = G h;   F += rate (h̃ x̃ᵀ − F);   G += rate (z̃ h̃ᵀ − G)
//! ```
//!
//! where a tilde subtracts the running mean. The second layer is the rectified network.

use serde::{Deserialize, Serialize};

use crate::linalg::{self, Cholesky};
use crate::{
    Encoder, Error, Learner, Matrix, Network, Nonnegative, OnlineMethod, Options, Preparation,
    Report, Result, Rule, Samples, Schedule, Shape, Snapshot, Step, Update, Weights, random,
};

/// A neuron that stays silent for this many samples points away from every source and is flipped.
const PATIENCE: usize = 100;
/// An output that stays a standard deviation above zero for 1/CREEP samples has no ground.
const CREEP: f64 = 5e-5;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct UncentredWhitening {}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Whitener {
    interneurons: Matrix,
    #[serde(skip)]
    cholesky: Cholesky,
    #[serde(skip)]
    feedback: Vec<f64>,
}

impl Rule for UncentredWhitening {
    type State = Whitener;

    const NAME: &'static str = "uncentred-whitening";
    const SUMMARY: &'static str = "whitens without centring";
    const KEEPS_UNITS: bool = false;
    const TAPS: usize = 2;

    fn options() -> Options {
        Options { schedule: Schedule::cumulative(100.0), ..Options::LINEAR }
    }

    fn start(&self, _: &Options, feedforward: &mut Matrix) -> Result<Whitener> {
        Shape::new(feedforward.columns(), feedforward.rows()).check_reducing()?;
        *feedforward = linalg::orthonormal_rows(feedforward);
        let interneurons = Matrix::identity(feedforward.rows());
        Ok(Whitener { interneurons, cholesky: Cholesky::default(), feedback: Vec::new() })
    }

    /// The sample, then the sample less the running mean. `memory` is the mean, then the count.
    fn present(&self, sample: &[f64], memory: &mut Vec<f64>, taps: &mut [f64]) {
        memory.resize(sample.len() + 1, 0.0);
        let ((mean, count), (plain, centred)) =
            (memory.split_at_mut(sample.len()), taps.split_at_mut(sample.len()));
        count[0] += 1.0;
        plain.copy_from_slice(sample);
        for ((centred, mean), x) in centred.iter_mut().zip(mean).zip(sample) {
            *mean += (x - *mean) / count[0];
            *centred = x - *mean;
        }
    }

    fn respond(
        &self,
        state: &mut Whitener,
        drives: &[f64],
        _: &Step<'_>,
        h: &mut [f64],
    ) -> Result<Report> {
        // `interneurons` holds Gᵀ, so that an entry of GᵀG is a product of two rows.
        let rows = &state.interneurons;
        if !state
            .cholesky
            .factor(h.len(), |row, column| linalg::dot(rows.row(row), rows.row(column)))
        {
            return Err(Error::unstable(
                "the data have fewer than k independent directions; lower k",
            ));
        }
        h.copy_from_slice(&drives[..h.len()]);
        state.cholesky.solve(h);
        Ok(Report::default())
    }

    fn adapt(
        &self,
        state: &mut Whitener,
        drives: &[f64],
        h: &[f64],
        step: &Step<'_>,
        hebbian: &mut [f64],
    ) -> Update {
        let (plain, centred) = hebbian.split_at_mut(h.len());
        plain.fill(0.0);
        centred.copy_from_slice(&drives[h.len()..]);
        state.cholesky.solve(centred);
        let z = &mut state.feedback;
        z.clear();
        z.resize(h.len(), 0.0);
        linalg::combine(z, centred, state.interneurons.values());
        for (row, h) in state.interneurons.iter_mut().zip(&*centred) {
            row.iter_mut()
                .zip(&*z)
                .for_each(|(weight, z)| *weight += step.rate * (h * z - *weight));
        }
        centred.iter_mut().for_each(|h| *h *= step.rate);
        Update::decay(1.0 - step.rate)
    }

    fn readout(&self, state: &Whitener, step: &Step<'_>) -> Option<Matrix> {
        let rows = state.interneurons.view();
        Some(linalg::solve(
            &linalg::multiply(rows, rows.transpose()),
            &Matrix::identity(step.shape.outputs),
        ))
    }
}

/// The settings of a [`SourceSeparation`] network.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SeparationSettings {
    /// The rectified layer's rates and dynamics; `forget` and `power` also reach the first layer.
    #[serde(flatten)]
    pub options: Options,
}

impl Default for SeparationSettings {
    fn default() -> Self {
        let dynamics = Options::NONLINEAR.dynamics.with_tolerance(1e-5);
        Self { options: Options { dynamics, ..Options::NONLINEAR } }
    }
}

/// Recovers k independent nonnegative sources, each at unit variance, from their mixtures.
///
/// Each source must come close to zero at times. Do not centre the input.
#[derive(Clone, Serialize, Deserialize)]
pub struct SourceSeparation {
    whitening: Network<UncentredWhitening>,
    rotation: Network<Nonnegative>,
    /// Samples since silent neurons were last flipped, and who has been active since.
    waited: usize,
    active: Vec<bool>,
    /// Each output's recent minimum, which creeps upwards until a lower output resets it.
    lowest: Vec<f64>,
    #[serde(skip)]
    whitened: Vec<f64>,
}

impl SourceSeparation {
    fn through_whitening(&self, weights: &Matrix) -> Matrix {
        linalg::multiply(weights.view(), self.whitening.components().view())
    }

    /// The linear map (k × n) that the network applies wherever no output is clipped.
    pub fn unmixing(&self) -> Result<Matrix> {
        Ok(self.through_whitening(&self.rotation.decoder()?))
    }

    /// Starts again from a known `unmixing` (k × n) of inputs that are already white, and slowly
    /// enough that the first samples do not undo it.
    pub fn start_from(&mut self, unmixing: Matrix) -> Result<()> {
        let steady = |mut options: Options| {
            options.schedule.offset *= 100.0;
            Options { power: Some(1.0), ..options }
        };
        Error::check_size("rows of the unmixing", self.active.len(), unmixing.rows())?;
        let [first, second] =
            [self.whitening.settings().options, self.rotation.settings().options].map(steady);
        self.rotation =
            Network::with_weights(Nonnegative {}, second, Matrix::identity(unmixing.rows()))?;
        self.whitening = Network::with_weights(UncentredWhitening {}, first, unmixing)?;
        Ok(())
    }

    fn flip_silent(&mut self) {
        let active = &self.active;
        if active.contains(&false) {
            self.rotation.edit_feedforward(|weights| {
                let silent = weights.iter_mut().zip(active).filter(|(_, active)| !**active);
                silent.flat_map(|(row, _)| row).for_each(|weight| *weight = -*weight);
            });
        }
        self.waited = 0;
        self.active.fill(false);
    }
}

impl OnlineMethod for SourceSeparation {
    type Settings = SeparationSettings;

    const NAME: &'static str = "ica";
    const SUMMARY: &'static str = "separates independent nonnegative sources";
    const PREPARATION: Preparation = Preparation { whiten: true, ..Preparation::RAW };

    fn build(
        SeparationSettings { options }: SeparationSettings,
        shape: Shape,
        seed: u64,
    ) -> Result<Self> {
        let mut first = Options { power: options.power, ..UncentredWhitening::options() };
        first.schedule.forget = options.schedule.forget;
        let whitening = Network::with_options(UncentredWhitening {}, first, shape, seed)?;
        let turn = random::orthonormal(
            shape.outputs,
            shape.outputs,
            &mut random::stream(seed, "rotation", 0),
        );
        let rotation =
            Network::with_weights(Nonnegative {}, Options { power: Some(1.0), ..options }, turn)?;
        Ok(Self {
            whitening,
            rotation,
            waited: 0,
            active: vec![false; shape.outputs],
            lowest: vec![0.0; shape.outputs],
            whitened: Vec::new(),
        })
    }
}

impl Encoder for SourceSeparation {
    fn shape(&self) -> Shape {
        self.whitening.shape()
    }

    fn transform_into(&self, x: Samples<'_>, y: &mut [f64]) -> Result<Report> {
        self.rotation.transform_into(self.whitening.transform(x)?.samples(), y)
    }

    /// Each source's pattern in the mixtures.
    fn components(&self) -> Matrix {
        self.decoder().unwrap_or_else(|_| self.through_whitening(&self.rotation.components()))
    }

    fn decoder(&self) -> Result<Matrix> {
        linalg::pseudo_inverse(&self.unmixing()?)
    }

    fn snapshot(&self) -> Snapshot {
        Snapshot::capture(Self::NAME, self)
    }
}

impl Learner for SourceSeparation {
    fn learn_into(&mut self, x: Samples<'_>, y: &mut [f64]) -> Result<Report> {
        self.shape().check_call(x, y)?;
        let (sources, mut report, mut done) = (self.active.len(), Report::default(), 0);
        while done < x.rows() {
            let end = x.rows().min(done + PATIENCE.saturating_sub(self.waited));
            let y = &mut y[done * sources..end * sources];
            self.whitened.resize(y.len(), 0.0);
            self.whitening.learn_into(x.slice(done..end), &mut self.whitened)?;
            report += self.rotation.learn_into(Samples::new(&self.whitened, sources)?, y)?;
            for (y, h) in y.chunks_exact(sources).zip(self.whitened.chunks_exact(sources)) {
                self.active.iter_mut().zip(y).for_each(|(active, y)| *active |= *y > 0.0);
                self.lowest
                    .iter_mut()
                    .zip(y)
                    .for_each(|(lowest, y)| *lowest = y.min(*lowest + CREEP));
                // Blank frames say nothing about where a neuron points.
                self.waited += usize::from(h.iter().any(|h| *h != 0.0));
            }
            if self.waited >= PATIENCE {
                self.flip_silent();
            }
            done = end;
        }
        Ok(report)
    }

    fn health(&self) -> Result<()> {
        match self.lowest.iter().position(|lowest| *lowest > 1.0) {
            None => Ok(()),
            Some(output) => Err(Error::Data(format!(
                "source {output} never comes near zero, so nonnegativity cannot identify the sources; \
                 subtract the recording's baseline, or use method `fastica`"
            ))),
        }
    }

    fn weights(&self) -> Option<Weights> {
        let Weights { feedforward, lateral } = self.rotation.weights()?;
        Some(Weights { feedforward: self.through_whitening(&feedforward), lateral })
    }
}
