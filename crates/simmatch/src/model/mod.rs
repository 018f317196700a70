//! A method together with the preprocessing that it needs.

mod fit;
mod input;
mod prepare;
mod reach;
mod read;
mod reservoir;
mod sources;
mod spec;
mod store;
mod stream;
mod whitening;

use std::any::Any;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use simmatch_core::{
    Error, Fitted, Learner, Matrix, Method, Pairing, Registry, Report, Result, Samples, Settings,
    Shape, Snapshot,
};

pub use self::fit::Progress;
use self::input::Input;
pub(crate) use self::reach::OVERLOOKED;
use self::reservoir::Reservoir;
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
    /// Whether `change` is small enough, or a batch method met its tolerance. `None` if it was not measured.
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
    /// Samples from all over a stream that was prepared for on its first samples alone.
    reservoir: Option<Reservoir>,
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
            reservoir: None,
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

    /// Fails if `found`, the names of the columns from `first` on, are not the model's in its order.
    /// Letter case does not matter, and an empty name matches any.
    pub fn check_names(&self, first: usize, found: Option<&[String]>) -> Result<()> {
        let known = self.feature_names().into_iter().flatten().skip(first);
        let differ = |known: &str, found: &str| {
            !(known.is_empty() || found.is_empty() || known.eq_ignore_ascii_case(found))
        };
        let mut pairs = known.zip(found.into_iter().flatten()).enumerate();
        pairs.find(|(_, (known, found))| differ(known, found)).map_or(Ok(()), |(at, (known, found))| {
            Err(Error::Data(format!(
                "feature {at} is `{found}`, but the model has `{known}` there; give the same columns in the same order"
            )))
        })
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

    /// Whether samples reach the learner unchanged.
    fn is_direct(&self) -> bool {
        matches!(self.state.input, Input::Raw)
            && self.state.screen.is_none()
            && self.answers_at_once()
    }

    /// A learner finds the bad values in what reaches it unchanged, though not before learning.
    fn check_unless_direct(&self, x: Samples<'_>) -> Result<()> {
        if self.is_direct() { Ok(()) } else { x.check(self.training_width()) }
    }

    /// Whether [`learn`](Self::learn) can answer each sample as it arrives.
    pub fn answers_at_once(&self) -> bool {
        matches!(self.fitted, Some(Fitted::Online(_)))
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

    /// Learns from samples that have been screened, and checked unless they go direct.
    fn absorb(&mut self, x: Samples<'_>) -> Result<()> {
        for x in x.blocks(if self.is_direct() { x.rows().max(1) } else { self.block_rows() }) {
            let prepared = self.state.input.admit(x)?;
            let report = self.learner()?.absorb_until_error(prepared.samples())?;
            self.count(x.rows(), report);
        }
        Ok(())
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
