//! A method together with the preprocessing that it needs.

mod fit;
mod input;
mod read;
mod sources;
mod spec;
mod store;

use std::any::Any;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use simmatch_core::{
    Error, Fitted, Learner, Matrix, Method, Pairing, Recording, Registry, Report, Result, Samples,
    Settings, Shape, Snapshot, interrupt,
};

pub use self::fit::Progress;
use self::input::{Input, screened};
use self::spec::Switches;
pub use self::spec::{Spec, offered_settings};
use crate::Pca;
use crate::outliers::Screen;

/// Values prepared at a time, so that a block stays in cache on its way to the method.
const BLOCK_VALUES: usize = 1 << 15;

/// What a model has been through.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// Samples learned from, counting each pass of a network.
    pub samples: u64,
    /// Passes over the last recording.
    pub passes: u32,
    /// For `pca`, the estimated error of the projector. For other online methods, how much the
    /// outputs' similarities changed over the second half of the last fit, relative to their size.
    pub change: Option<f64>,
    /// Whether `change` is small enough. `None` if it was not measured.
    pub converged: Option<bool>,
    /// Sweeps of the neural dynamics, and samples that did not settle.
    pub dynamics: Report,
}

/// A method with its preprocessing: what the command line and Python fit, save and load.
pub struct Model {
    method: Method,
    spec: Spec,
    switches: Switches,
    /// The settings that are the method's own.
    own: Settings,
    inputs: usize,
    state: State,
    fitted: Option<Fitted>,
    /// The model that the waiting samples alone would give.
    preview: OnceLock<Result<Box<Self>>>,
}

/// Everything that changes with learning, apart from the method itself.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct State {
    input: Input,
    /// Keeps glitches out of methods that they would wreck.
    screen: Option<Screen>,
    /// The first samples of a stream, until there are enough to whiten or calibrate on.
    waiting: Matrix,
    feature_names: Option<Vec<String>>,
    record: Record,
    unfinished: Option<fit::Position>,
}

impl Model {
    /// An untrained model for samples of `inputs` values. All settings are checked here.
    pub fn new(registry: &Registry, spec: Spec, inputs: usize) -> Result<Self> {
        Self::of_method(registry.get(&spec.method)?.clone(), spec, inputs)
    }

    fn of_method(method: Method, mut spec: Spec, inputs: usize) -> Result<Self> {
        spec.method = method.name.to_owned();
        let (switches, own) = Switches::split(&method, &spec)?;
        let shape = Shape::new(inputs, spec.outputs);
        shape.check()?;
        let fitted =
            method.is_online().then(|| method.learner(&own, shape, spec.seed)).transpose()?;
        let width =
            if method.preparation.pairing == Pairing::Background { 2 * inputs } else { inputs };
        let forget = own.get("forget").and_then(serde_json::Value::as_f64);
        let state = State {
            input: if switches.centre { Input::centred(width, forget) } else { Input::Raw },
            screen: None,
            waiting: Matrix::zeros(0, width),
            feature_names: None,
            record: Record::default(),
            unfinished: None,
        };
        let fitted = fitted
            .filter(|_| !switches.whiten && !method.preparation.calibrate)
            .map(Fitted::Online);
        Ok(Self { method, spec, switches, own, inputs, state, fitted, preview: OnceLock::new() })
    }

    /// The method, size, seed and settings that it was made with.
    pub fn spec(&self) -> &Spec {
        &self.spec
    }

    /// Its entry in the registry.
    pub fn method(&self) -> &Method {
        &self.method
    }

    /// The sizes of a sample and of its output.
    pub fn shape(&self) -> Shape {
        Shape::new(self.inputs, self.spec.outputs)
    }

    /// Values in a training sample: twice the inputs if each comes with a background sample.
    pub fn training_width(&self) -> usize {
        self.state.waiting.columns()
    }

    /// The names of the columns that it was fitted to, if it was told.
    pub fn feature_names(&self) -> Option<&[String]> {
        self.state.feature_names.as_deref()
    }

    /// Stores the columns' names with the model, so that later samples can be checked against them.
    pub fn set_feature_names(&mut self, names: Option<Vec<String>>) -> Result<()> {
        Error::check_size(
            "feature names",
            self.inputs,
            names.as_ref().map_or(self.inputs, Vec::len),
        )?;
        self.state.feature_names = names;
        Ok(())
    }

    /// The same model before any learning.
    fn untrained(&self) -> Result<Self> {
        let mut model = Self::of_method(self.method.clone(), self.spec.clone(), self.inputs)?;
        model.state.feature_names.clone_from(&self.state.feature_names);
        Ok(model)
    }

    /// Changes the number of passes that later fits make.
    pub fn set_passes(&mut self, passes: Option<u32>) -> Result<()> {
        let spec = Spec { passes, ..self.spec.clone() };
        Switches::split(&self.method, &spec)?;
        self.spec = spec;
        Ok(())
    }

    fn learner(&mut self) -> Result<&mut dyn Learner> {
        match &mut self.fitted {
            Some(Fitted::Online(learner)) => Ok(learner.as_mut()),
            _ => Err(self.method.needs_all_samples()),
        }
    }

    fn inner_mut<T: Any>(&mut self) -> Option<&mut T> {
        (self.learner().ok()? as &mut dyn Any).downcast_mut()
    }

    /// The PCA inside a `pca` model, for passes that are made elsewhere, such as on a cluster.
    pub fn pca_mut(&mut self) -> Option<&mut Pca> {
        self.inner_mut()
    }

    /// Samples collected before whitening or calibrating on a stream: 128 MB at most.
    fn warm_up(&self) -> usize {
        (40 * self.spec.outputs)
            .max(2000)
            .min((1 << 24) / self.training_width())
            .max(2 * self.spec.outputs)
    }

    /// Learns from more samples of a stream, in their order. Any number at a time gives the same
    /// model. A wrong shape or a non-finite value is refused before anything is learned.
    pub fn partial_fit(&mut self, x: Samples<'_>) -> Result<()> {
        if x.rows() > self.block_rows() {
            return self.partial_fit_recording(&x);
        }
        self.learn_piece(x)
    }

    /// As [`partial_fit`](Self::partial_fit), for samples that are read a block at a time.
    pub fn partial_fit_recording(&mut self, recording: &dyn Recording) -> Result<()> {
        Error::check_size("values in each sample", self.training_width(), recording.columns())?;
        // For many samples, a copy of the model costs less than reading them all to check them.
        let untouched = self.state.record.samples == 0 && self.state.waiting.rows() == 0;
        let before = (untouched || recording.rows() > 200 * self.spec.outputs + 2000)
            .then(|| self.undo_point());
        if before.is_none() {
            input::each_block(recording, None, |_| Ok(()))?;
        }
        let (mut buffer, mut start) = (Vec::new(), 0);
        while start < recording.rows() {
            interrupt::check()?;
            let size = match self.pca() {
                Some(pca) => pca.rows_to_next_block(),
                None if recording.in_memory().is_some() => self.block_rows(),
                None => recording.block_rows(),
            };
            let rows = start..recording.rows().min(start + size);
            let learned =
                recording.read(rows.clone(), &mut buffer).and_then(|x| self.learn_piece(x));
            if let Err(error) = learned {
                before.map_or(Ok(()), |before| self.undo(before))?;
                return Err(error.offset_rows(start));
            }
            start = rows.end;
        }
        Ok(())
    }

    /// What [`undo`](Self::undo) returns to. An untrained model needs no copy.
    fn undo_point(&self) -> Option<Snapshot> {
        (self.state.record.samples > 0 || self.state.waiting.rows() > 0)
            .then(|| self.bare_snapshot())
    }

    fn undo(&mut self, point: Option<Snapshot>) -> Result<()> {
        *self = point.map_or_else(
            || self.untrained(),
            |point| Self::restore_method(self.method.clone(), &point),
        )?;
        Ok(())
    }

    fn learn_piece(&mut self, mut x: Samples<'_>) -> Result<()> {
        // A learner checks whatever reaches it unchanged and in one piece.
        let direct = matches!(self.state.input, Input::Raw) && self.state.screen.is_none();
        if !(direct
            && self.answers_at_once()
            && x.rows() > 0
            && (x.rows() <= self.block_rows() || self.pca().is_some()))
        {
            x.check(self.training_width())?;
        }
        if !self.method.is_online() {
            return Err(self.method.needs_all_samples());
        }
        while self.fitted.is_none() && x.rows() > 0 {
            self.preview.take();
            let waiting = &mut self.state.waiting;
            // A run of blank or frozen frames must not use up the warm-up.
            if waiting.iter().next_back() != Some(x.row(0)) {
                waiting.extend(x.slice(0..1));
            }
            x = x.slice(1..x.rows());
            if self.state.waiting.rows() >= self.warm_up() {
                *self = self.fitted_to_waiting()?;
            }
        }
        self.absorb(x)
    }

    /// Whether [`learn`](Self::learn) can answer each sample as it arrives.
    pub fn answers_at_once(&self) -> bool {
        matches!(self.fitted, Some(Fitted::Online(_)))
    }

    /// As [`partial_fit`](Self::partial_fit), returning each sample's output as it was emitted.
    pub fn learn(&mut self, x: Samples<'_>) -> Result<Matrix> {
        x.check(self.training_width())?;
        if self.fitted.is_none() && self.method.is_online() {
            let remedy = if self.switches.whiten { ", or set `whiten=false`" } else { "" };
            return Err(Error::Data(format!(
                "`{}` must see typical samples before it can answer each one; fit it to some first{remedy}",
                self.method.name
            )));
        }
        let outputs = self.learner()?.shape().outputs;
        let mut y = Matrix::zeros(x.rows(), outputs);
        let rows = self.block_rows();
        for (x, y) in x.blocks(rows).zip(y.values_mut().chunks_mut(rows * outputs)) {
            // A glitch is answered like any other row, but nothing is learned from it.
            let is_glitch = |model: &Self, row| {
                model.state.screen.as_ref().is_some_and(|screen| screen.is_outlier(row))
            };
            let size = if x.iter().any(|row| is_glitch(self, row)) { 1 } else { rows };
            for (x, y) in x.blocks(size).zip(y.chunks_mut(size * outputs)) {
                let (glitch, prepared) = (is_glitch(self, x.row(0)), self.state.input.admit(x)?);
                if glitch {
                    self.learner()?.transform_into(prepared.samples(), y)?;
                } else {
                    let report = self.learner()?.learn_into(prepared.samples(), y)?;
                    self.count(x.rows(), report);
                }
            }
        }
        Ok(self.padded_outputs(y))
    }

    /// Whole blocks of the networks' kernel, and enough of them to hide the cost of a call.
    fn block_rows(&self) -> usize {
        (BLOCK_VALUES / self.training_width()).max(1).next_multiple_of(72)
    }

    fn count(&mut self, rows: usize, report: Report) {
        let record = &mut self.state.record;
        record.samples += rows as u64;
        record.dynamics += report;
        (record.change, record.converged) = (None, None);
    }

    fn absorb(&mut self, x: Samples<'_>) -> Result<()> {
        let whole = self.pca_mut().is_some();
        for x in x.blocks(if whole { x.rows().max(1) } else { self.block_rows() }) {
            let kept = screened(x, self.state.screen.as_ref());
            let prepared = self.state.input.admit(kept.samples())?;
            let report = self.learner()?.absorb(prepared.samples())?;
            self.count(kept.samples().rows(), report);
        }
        Ok(())
    }

    fn fitted_to_waiting(&self) -> Result<Self> {
        let mut model = self.untrained()?;
        model.fit(&self.state.waiting.samples())?;
        Ok(model)
    }

    /// Adds the samples behind `other`, a `pca` model of the same shape fitted to another shard.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        let names = format!("`{}` and `{}`", self.method.name, other.method.name);
        let (Some(theirs), Some(own)) = (other.pca(), self.pca_mut()) else {
            return Err(Error::Data(format!(
                "only `pca` models can be merged, and these are {names}"
            )));
        };
        own.merge(theirs)?;
        self.count(other.state.record.samples as usize, Report::default());
        (self.state.record.passes, self.state.unfinished) = (1, None);
        Ok(())
    }
}
