//! What the user asks of a fit.

use serde::{Deserialize, Serialize};
use simmatch_core::{
    Error, Method, Pairing, Preparation, Result, Settings, apply_settings, ensure, to_settings,
};

/// A method with its size, seed and settings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spec {
    /// The method's name in the registry.
    pub method: String,
    /// k: the number of components, neurons or clusters.
    pub outputs: usize,
    /// Seeds the initial weights and the order of rows.
    pub seed: u64,
    /// Passes over a recording; for `pca`, the most. `None` lets the method decide.
    pub passes: Option<u32>,
    /// Changes to the method's [`offered_settings`].
    pub settings: Settings,
}

impl Spec {
    /// The method's defaults, with seed 0.
    pub fn new(method: &str, outputs: usize) -> Self {
        Self {
            method: method.to_owned(),
            outputs,
            seed: 0,
            passes: None,
            settings: Settings::new(),
        }
    }

    /// The same, with one setting changed.
    #[must_use]
    pub fn with(mut self, key: &str, value: impl Into<serde_json::Value>) -> Self {
        self.settings.insert(key.to_owned(), value.into());
        self
    }
}

/// The settings that steer the preprocessing rather than the method.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Switches {
    pub centre: bool,
    pub whiten: bool,
    /// Directions kept by whitening, in each view.
    pub dimensions: Option<usize>,
    pub shuffle: bool,
    /// Keep glitches from being learned.
    pub screen: bool,
    pub warm_start: bool,
}

impl Switches {
    fn of(method: &Method) -> Self {
        let Preparation { centre, whiten, calibrate, warm_start, shuffle, pairing, .. } =
            method.preparation;
        let shuffle = shuffle && method.is_online();
        let screen = (whiten || calibrate || warm_start) && pairing != Pairing::Background;
        Self { centre, whiten, dimensions: None, shuffle, screen, warm_start }
    }

    /// A step can be switched off, but not added to a method that was not made for it.
    fn offered(self) -> Settings {
        let mut offered = to_settings(&self);
        offered.retain(|key, value| *value == true || (key == "dimensions" && self.whiten));
        offered
    }

    /// Splits the spec's settings into the switches and the method's own.
    pub fn split(method: &Method, spec: &Spec) -> Result<(Self, Settings)> {
        let (defaults, all) = (Self::of(method), offered_settings(method));
        if let Some(key) = spec.settings.keys().find(|key| !all.contains_key(*key)) {
            let kind = if all.is_empty() { "setting (this method has none)" } else { "setting" };
            return Err(Error::unknown(kind, key, all.keys()));
        }
        let (own, switches): (Settings, Settings) = spec
            .settings
            .clone()
            .into_iter()
            .partition(|(key, _)| method.defaults.contains_key(key));
        let mut switches = apply_settings(defaults, &switches)?;
        // Forgetting is about time, so it needs the rows in their order.
        let remembers = own.get("forget").is_none_or(serde_json::Value::is_null);
        switches.shuffle &= remembers;
        // Without its usual preprocessing, a method is the bare network.
        switches.warm_start &= remembers && switches.centre && switches.whiten == defaults.whiten;
        switches.screen &= switches.whiten || switches.warm_start || method.preparation.calibrate;
        ensure(switches.dimensions != Some(0), "dimensions", 0, "at least 1")?;
        let passes = spec.passes.unwrap_or(1);
        ensure((1..=1_000_000).contains(&passes), "passes", passes, "from 1 to 1000000")?;
        Ok((switches, own))
    }
}

/// Every setting that a [`Spec`] for `method` accepts, with its default.
pub fn offered_settings(method: &Method) -> Settings {
    let mut offered = Switches::of(method).offered();
    offered.extend(method.defaults.clone());
    offered
}

/// The width of the first view, for a method that takes two.
pub(super) fn first_view(method: &Method, own: &Settings, inputs: usize) -> Option<usize> {
    let given = own.get("split").and_then(serde_json::Value::as_u64);
    (method.preparation.pairing == Pairing::Views)
        .then(|| given.map_or(inputs / 2, |split| split as usize))
}
