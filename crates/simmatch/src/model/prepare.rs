//! What a fit does before its passes: screening, whitening, calibrating and a warm start.

use simmatch_core::{
    Error, Fitted, Matrix, Recording, Result, Samples, Settings, Shape, SourceSeparation, linalg,
};

use super::fit::Monitor;
use super::input::{Input, Presented, each_block, screened};
use super::whitening::Whitener;
use super::{Model, Progress, sources, spec};
use crate::outliers::Screen;
use crate::sampling::spread_sample;

/// Directions kept by a whitening that does not reduce to k.
const MOST_DIMENSIONS: usize = 256;
/// Samples for each such direction, where there are too few to support them all.
const SAMPLES_PER_DIMENSION: usize = 10;
/// The most values that a batch method may load: 8 GiB.
const MOST_BATCH_VALUES: usize = 1 << 30;

/// What the method is built from, once its input is known.
struct Plan {
    settings: Settings,
    inputs: usize,
    /// The filters that `ica` starts from, unless random ones will do.
    unmixing: Option<Matrix>,
}

impl Model {
    /// Readies the model for a recording. A batch method is fitted here too.
    pub(super) fn prepare(
        &mut self,
        recording: &dyn Recording,
        monitor: Monitor<'_>,
    ) -> Result<()> {
        let start = Progress { pass: 1, passes: None, row: 0, rows: recording.rows() };
        let inspects =
            self.switches.whiten || self.switches.screen || self.method.preparation.calibrate;
        let count = if inspects { 10_000.max(20 * self.spec.outputs) } else { 0 };
        let typical = spread_sample(recording, count)?.0;
        // Each recording has its own glitches.
        self.state.screen = self.switches.screen.then(|| Screen::new(typical.samples())).flatten();
        self.state.reservoir = None;
        let typical = screened(typical.samples(), self.state.screen.as_ref());
        let mut plan = Plan { settings: self.own.clone(), inputs: self.inputs, unmixing: None };
        if self.state.record.samples > 0 {
            self.check_within_reach(recording)?;
        }
        if self.fitted.is_none() {
            monitor(self, start)?;
            if self.switches.whiten {
                self.whiten(recording, typical.samples(), &mut plan)?;
                monitor(self, start)?;
            }
            if !self.method.is_online() {
                return self.fit_batch(recording, plan.inputs);
            }
            self.build(&plan, self.spec.outputs)?;
            if self.method.preparation.calibrate {
                let prepared = self.state.input.admit(typical.samples())?;
                self.learner()?.calibrate(prepared.samples())?;
            }
        }
        if self.switches.warm_start && self.state.record.samples == 0 {
            self.warm_start(recording, &plan)?;
        } else if let Input::Centred { mean, weight: weight @ 0.0, .. } = &mut self.state.input
            && self.switches.shuffle
        {
            // About a mean of so few rows, the first ones would look like clusters of their own.
            (*mean, *weight) = (linalg::mean(spread_sample(recording, 2000)?.0.samples()), 20.0);
        }
        self.preview.take();
        let waiting =
            std::mem::replace(&mut self.state.waiting, Matrix::zeros(0, recording.columns()));
        self.absorb_screened(waiting.samples())
    }

    fn whiten(
        &mut self,
        recording: &dyn Recording,
        typical: Samples<'_>,
        plan: &mut Plan,
    ) -> Result<()> {
        let (preparation, inputs, outputs) =
            (self.method.preparation, self.inputs, self.spec.outputs);
        let split = spec::first_view(&self.method, &self.own, inputs);
        let views = [0..split.unwrap_or(inputs), split.unwrap_or(inputs)..inputs];
        let views = &views[..1 + usize::from(split.is_some())];
        let automatic = if preparation.reduce { outputs } else { MOST_DIMENSIONS.max(outputs) };
        let screen = self.state.screen.as_ref();
        // A method that looks at every direction must not depend on any column's unit.
        let whitener = Whitener::new(recording, screen, self.switches.centre, !preparation.reduce)?;
        let most = self.switches.dimensions.unwrap_or(automatic);
        let (mut input, mut ranks) = whitener.of_views(views, most)?;
        // With a direction for every other sample, noise alone holds slow and correlated signals.
        let crowded = 2 * ranks.iter().sum::<usize>() > recording.rows();
        if crowded && !preparation.reduce && self.switches.dimensions.is_none() {
            let fewer = outputs.max(recording.rows() / SAMPLES_PER_DIMENSION);
            (input, ranks) = whitener.of_views(views, fewer)?;
        }
        if let (Input::Whitened { origin, backward, .. }, false) = (&mut input, preparation.centre)
        {
            let survey = sources::survey(typical, ranks[0].min(outputs), self.spec.seed)?;
            survey.origin.into_iter().for_each(|baseline| *origin = baseline);
            plan.unmixing = survey
                .unmixing
                .map(|rows| linalg::multiply(rows.view(), backward.view().transpose()));
        }
        plan.settings.extend(split.map(|_| ("split".to_owned(), ranks[0].into())));
        (self.state.input, plan.inputs) = (input, ranks.iter().sum());
        Ok(())
    }

    /// Where the data have fewer directions than `outputs` and the method needs one for each, the
    /// surplus outputs stay silent.
    fn build(&mut self, plan: &Plan, outputs: usize) -> Result<()> {
        let build = |outputs| {
            self.method.learner(&plan.settings, Shape::new(plan.inputs, outputs), self.spec.seed)
        };
        let learner = build(outputs).or_else(|_| build(outputs.min(plan.inputs)))?;
        self.fitted = Some(Fitted::Online(learner));
        match (self.inner_mut::<SourceSeparation>(), &plan.unmixing) {
            (Some(network), Some(unmixing)) => network.start_from(unmixing.clone()),
            _ => Ok(()),
        }
    }

    fn warm_start(&mut self, recording: &dyn Recording, plan: &Plan) -> Result<()> {
        let (mut input, screen) = (self.state.input.clone(), self.state.screen.clone());
        if let Input::Centred { .. } = input {
            each_block(recording, screen.as_ref(), |x| input.admit(x).map(drop))?;
        }
        let presented = Presented { recording, input: &input, screen: screen.as_ref() };
        let supported = self.learner()?.warm_start(&presented)?;
        if supported < self.learner()?.shape().outputs {
            self.build(plan, supported)?;
            self.learner()?.warm_start(&presented)?;
        }
        self.state.input = input;
        Ok(())
    }

    fn fit_batch(&mut self, recording: &dyn Recording, inputs: usize) -> Result<()> {
        if recording.rows().saturating_mul(inputs) > MOST_BATCH_VALUES {
            return Err(Error::Data(format!(
                "`{}` holds all samples in memory, and these exceed its limit of {MOST_BATCH_VALUES} values; use an online method",
                self.method.name
            )));
        }
        let mut loaded = Matrix::zeros(0, inputs);
        let x = match recording.in_memory() {
            Some(x) if matches!(self.state.input, Input::Raw) => x,
            _ => {
                let input = &mut self.state.input;
                each_block(recording, self.state.screen.as_ref(), |x| {
                    input.admit(x).map(|x| loaded.extend(x.samples()))
                })?;
                loaded.samples()
            }
        };
        let fitted = self.method.fit(&self.own, x, self.spec.outputs, self.spec.seed)?;
        let record = &mut self.state.record;
        (record.samples, record.passes) = (x.rows() as u64, 1);
        record.converged = fitted.encoder().converged();
        self.fitted = Some(fitted);
        Ok(())
    }
}
