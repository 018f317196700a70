//! One rule for generalised eigenproblems H u = m K u (Lipshutz, Bahroun, Golkar, Sengupta and
//! Chklovskii 2023), where H = ⟨q qᵀ⟩ and K = ⟨Kₜ⟩:
//!
//! ```text
//! y = M⁻¹W q;    W += rate (y qᵀ − W Kₜ);    M += rate/(2τ) (y yᵀ − M)
//! ```
//!
//! | task | q | Kₜ |
//! |---|---|---|
//! | canonical correlation | both views, stacked | blockdiag(x₁x₁ᵀ, x₂x₂ᵀ) |
//! | slow features | xₜ + xₜ₋₁ | xₜxₜᵀ |
//! | contrastive PCA | a target sample | (1 − β) I + β b bᵀ, for a background sample b |
//!
//! The filters tend to the top k solutions, up to a rotation, with F K Fᵀ = I. Kₜ is never
//! formed, because W x xᵀ = (W x) xᵀ.

use serde::{Deserialize, Serialize};
use simmatch_core::{
    Layer, Linear, Matrix, Optimum, Options, Pairing, Preparation, Recording, Report, Result, Rule,
    Schedule, Shape, Step, Storable, Update, ensure, linalg,
};

/// The widest samples for which a fit forms H and K.
const WIDEST_START: usize = 2048;

/// One eigenproblem: which two vectors a sample presents, and how each enters q and Kₜ.
pub trait Task: Storable + Default {
    /// The method's name.
    const NAME: &'static str;
    /// One line for lists of methods.
    const SUMMARY: &'static str;
    /// What a fit does to recordings before they reach the network.
    const PREPARATION: Preparation;
    /// Whether the two vectors reach separate weights, and so may be in different units.
    const SEPARATE: bool = false;

    /// Fails if a setting does not suit samples of `inputs` values.
    fn check(&self, inputs: usize) -> Result<()>;

    /// Writes the two vectors for one training sample.
    fn present(&self, sample: &[f64], memory: &mut Vec<f64>, first: &mut [f64], second: &mut [f64]);

    /// (a, b, c) for which q = Σ aᵥ xᵥ and Kₜ = Σ bᵥ xᵥxᵥᵀ + c I.
    fn terms(&self) -> ([f64; 2], [f64; 2], f64);

    /// The b with which K is summed over a finite recording, if another one suits that better.
    fn offline_weights(&self) -> [f64; 2] {
        self.terms().1
    }
}

/// The network that solves a [`Task`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Generalised<T>(pub T);

/// The state of a [`Generalised`] network.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GeneralisedState {
    layer: Layer,
    /// W q.
    drive: Vec<f64>,
    /// The running mean square of each presented vector's nonzero values.
    powers: [f64; 2],
}

impl<T: Task> Generalised<T> {
    /// H and K for the samples divided by `unit`.
    fn moments(&self, samples: &dyn Recording, unit: f64, inputs: usize) -> Result<[Matrix; 2]> {
        let ((in_q, _, identity), in_k) = (self.0.terms(), self.0.offline_weights());
        let (mut h, mut k) =
            (Matrix::zeros(inputs, inputs), Matrix::identity(inputs).scaled(identity));
        let (mut memory, share) = (Vec::new(), 1.0 / (samples.rows() as f64 * unit * unit));
        // Shown twice, so that a task that remembers does not begin with a step from zero.
        self.present(samples.gather(&[0])?.values(), &mut memory, &mut vec![0.0; 2 * inputs]);
        samples.each_block(&mut |x| {
            let [mut first, mut second, mut q] = [(); 3].map(|()| Matrix::zeros(x.rows(), inputs));
            for (sample, (first, second)) in x.iter().zip(first.iter_mut().zip(second.iter_mut())) {
                self.0.present(sample, &mut memory, first, second);
            }
            for (tap, vectors) in [first, second].iter().enumerate() {
                linalg::add_scaled(q.values_mut(), in_q[tap], vectors.values());
                linalg::add_scaled(
                    k.values_mut(),
                    share * in_k[tap],
                    linalg::gram(vectors.samples()).values(),
                );
            }
            linalg::add_scaled(h.values_mut(), share, linalg::gram(q.samples()).values());
            Ok(())
        })?;
        Ok([h, k])
    }
}

impl<T: Task> Rule for Generalised<T> {
    type State = GeneralisedState;

    const NAME: &'static str = T::NAME;
    const SUMMARY: &'static str = T::SUMMARY;
    const PREPARATION: Preparation = Preparation { warm_start: true, ..T::PREPARATION };
    const KEEPS_UNITS: bool = false;
    const TAPS: usize = 2;

    fn options() -> Options {
        Options { schedule: Schedule::decaying(10.0, 1000.0), ..Options::LINEAR }
    }

    fn start(&self, options: &Options, feedforward: &mut Matrix) -> Result<GeneralisedState> {
        self.0.check(feedforward.columns())?;
        let layer = Linear {}.start(options, feedforward)?;
        Ok(GeneralisedState { layer, drive: vec![0.0; feedforward.rows()], powers: [0.0; 2] })
    }

    fn optimum(
        &self,
        state: &mut GeneralisedState,
        samples: &dyn Recording,
        unit: f64,
        shape: Shape,
    ) -> Result<Option<Optimum>> {
        if shape.inputs > WIDEST_START {
            return Ok(None);
        }
        let [h, k] = self.moments(samples, unit, shape.inputs)?;
        let linalg::Eigen { values, vectors } = super::optimum::generalised(&h, &k, shape.outputs)?;
        if values.is_empty() {
            return Ok(None);
        }
        state.layer.set_lateral(&Matrix::diagonal(&values));
        // Close eigenvalues are the rule here, and noise in the weights would mix their vectors.
        let rate = 0.1 / samples.rows() as f64;
        Ok(Some(Optimum { feedforward: vectors.scaled_rows(|row| values[row]), rate }))
    }

    fn present(&self, sample: &[f64], memory: &mut Vec<f64>, taps: &mut [f64]) {
        let (first, second) = taps.split_at_mut(taps.len() / 2);
        self.0.present(sample, memory, first, second);
    }

    fn respond(
        &self,
        state: &mut GeneralisedState,
        drives: &[f64],
        step: &Step<'_>,
        y: &mut [f64],
    ) -> Result<Report> {
        let ((first, second), (in_q, ..)) = (drives.split_at(y.len()), self.0.terms());
        for (at, drive) in state.drive.iter_mut().enumerate() {
            *drive = in_q[0] * first[at] + second.get(at).map_or(0.0, |second| in_q[1] * second);
        }
        Linear {}.respond(&mut state.layer, &state.drive, step, y)
    }

    fn adapt(
        &self,
        state: &mut GeneralisedState,
        drives: &[f64],
        y: &[f64],
        step: &Step<'_>,
        hebbian: &mut [f64],
    ) -> Update {
        let Update { renewal, .. } =
            Linear {}.adapt(&mut state.layer, &state.drive, y, step, hebbian);
        let (in_q, in_k, identity) = self.0.terms();
        let mut rates = [step.rate / step.power; 2];
        if T::SEPARATE && step.options.power.is_none() {
            for ((rate, power), energy) in
                rates.iter_mut().zip(&mut state.powers).zip(step.energies)
            {
                *power += (2.0 * energy / step.shape.inputs as f64 - *power) / step.count as f64;
                *rate = step.rate / power.max(f64::MIN_POSITIVE);
            }
        }
        // The term W x xᵀ overshoots once rate · ‖x‖² passes 1, so large samples take a smaller step.
        let limits = [0, 1].map(|tap| 1.0 / (in_k[tap] * step.energies[tap]));
        let rates = match T::SEPARATE {
            true => [rates[0].min(limits[0]), rates[1].min(limits[1])],
            false => [rates[0].min(limits[0]).min(limits[1]); 2],
        };
        let taps = hebbian.chunks_exact_mut(y.len()).zip(drives.chunks_exact(y.len()));
        for (tap, (hebbian, drive)) in taps.enumerate() {
            for ((h, y), drive) in hebbian.iter_mut().zip(y).zip(drive) {
                *h = rates[tap] * (in_q[tap] * y - in_k[tap] * drive);
            }
        }
        Update { decay: 1.0 - rates[0] * identity * step.power, renewal }
    }

    fn readout(&self, state: &GeneralisedState, step: &Step<'_>) -> Option<Matrix> {
        Linear {}.readout(&state.layer, step)
    }

    fn lateral(&self, state: &GeneralisedState) -> Option<Matrix> {
        Linear {}.lateral(&state.layer)
    }
}

/// Canonical correlation analysis of two views (Lipshutz, Bahroun, Golkar, Sengupta and
/// Chklovskii 2021). A sample is the views side by side, and its output sums their projections.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cca {
    /// The number of values in the first view. `None` takes the first half.
    pub split: Option<usize>,
}

impl Task for Cca {
    const NAME: &'static str = "cca";
    const SUMMARY: &'static str = "canonical correlation analysis of two views";
    const PREPARATION: Preparation =
        Preparation { reduce: false, pairing: Pairing::Views, ..Preparation::WHITENED };
    const SEPARATE: bool = true;

    fn check(&self, inputs: usize) -> Result<()> {
        let split = self.split.unwrap_or(inputs / 2);
        ensure(
            (1..inputs).contains(&split),
            "split",
            split,
            format_args!("at least 1 and below {inputs}, the width of both views"),
        )
    }

    fn present(&self, sample: &[f64], _: &mut Vec<f64>, first: &mut [f64], second: &mut [f64]) {
        let split = self.split.unwrap_or(sample.len() / 2);
        first.copy_from_slice(sample);
        second.copy_from_slice(sample);
        first[split..].fill(0.0);
        second[..split].fill(0.0);
    }

    fn terms(&self) -> ([f64; 2], [f64; 2], f64) {
        ([1.0, 1.0], [1.0, 1.0], 0.0)
    }
}

/// Slow feature analysis (Lipshutz, Windolf, Golkar and Chklovskii 2020). Rows must be in time
/// order, and any nonlinear expansion is the caller's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sfa {}

impl Task for Sfa {
    const NAME: &'static str = "sfa";
    const SUMMARY: &'static str = "slow feature analysis of rows in time order";
    const PREPARATION: Preparation =
        Preparation { reduce: false, shuffle: false, ..Preparation::WHITENED };

    fn check(&self, _: usize) -> Result<()> {
        Ok(())
    }

    fn present(
        &self,
        sample: &[f64],
        previous: &mut Vec<f64>,
        first: &mut [f64],
        second: &mut [f64],
    ) {
        previous.resize(sample.len(), 0.0);
        first.copy_from_slice(sample);
        second.copy_from_slice(previous);
        previous.copy_from_slice(sample);
    }

    fn terms(&self) -> ([f64; 2], [f64; 2], f64) {
        ([1.0, 1.0], [1.0, 0.0], 0.0)
    }

    /// Then 4K − H is exactly the scatter of the steps, which the recording's ends would swamp.
    fn offline_weights(&self) -> [f64; 2] {
        [0.5, 0.5]
    }
}

/// Contrastive PCA (Golkar, Lipshutz, Tesileanu and Chklovskii 2022): the directions in which
/// target data vary most relative to background data. A training sample is one of each.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Contrastive {
    /// β, from 0 (PCA of the target) to below 1 (the ratio of the two covariances). The identity
    /// in Kₜ is in units of the input's power.
    pub contrast: f64,
}

impl Default for Contrastive {
    fn default() -> Self {
        Self { contrast: 0.8 }
    }
}

impl Task for Contrastive {
    const NAME: &'static str = "contrastive";
    const SUMMARY: &'static str = "directions that vary more in the data than in background data";
    const PREPARATION: Preparation =
        Preparation { pairing: Pairing::Background, ..Preparation::CENTRED };

    fn check(&self, _: usize) -> Result<()> {
        ensure(
            (0.0..1.0).contains(&self.contrast),
            "contrast",
            self.contrast,
            "at least 0 and below 1",
        )
    }

    fn present(
        &self,
        sample: &[f64],
        _: &mut Vec<f64>,
        target: &mut [f64],
        background: &mut [f64],
    ) {
        target.copy_from_slice(&sample[..target.len()]);
        background.copy_from_slice(&sample[target.len()..]);
    }

    fn terms(&self) -> ([f64; 2], [f64; 2], f64) {
        ([1.0, 0.0], [0.0, self.contrast], 1.0 - self.contrast)
    }
}
