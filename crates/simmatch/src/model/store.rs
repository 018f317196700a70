//! A model as a [`Snapshot`].
//!
//! The state is `{"model": …, "fitted": …}`: the spec and preprocessing, then the method's own
//! snapshot. Their arrays share one table, with the model's under the prefix `model.`.

use serde::{Deserialize, Serialize};
use serde_json::json;
use simmatch_core::{Error, Matrix, Method, Registry, Result, Samples, Snapshot};

use super::{Model, Spec, State};

#[derive(Serialize, Deserialize)]
struct Stored<S> {
    model: Outer<S>,
}

#[derive(Serialize, Deserialize)]
struct Outer<S> {
    spec: Spec,
    inputs: usize,
    state: S,
}

impl Model {
    pub(super) fn bare_snapshot(&self) -> Snapshot {
        let model = Outer { spec: self.spec.clone(), inputs: self.inputs, state: &self.state };
        let mut snapshot = Snapshot::capture(self.method.name, &Stored { model });
        if let Some(fitted) = &self.fitted {
            let Snapshot { method, state, arrays } = fitted.encoder().snapshot();
            snapshot.state["fitted"] = json!({ "method": method, "state": state });
            snapshot.arrays.extend(arrays);
        }
        snapshot
    }

    /// Everything needed to continue exactly from here. For other programs that open the file, it
    /// also holds the arrays `result.components` and `result.mean`.
    pub fn snapshot(&self) -> Snapshot {
        let mut snapshot = self.bare_snapshot();
        if self.fitted.is_some()
            && let (Ok(components), Ok(mean)) = (self.components(), self.mean())
        {
            let mean: Matrix = Samples::one(&mean).to_matrix();
            snapshot
                .arrays
                .extend([("result.components".into(), components), ("result.mean".into(), mean)]);
        }
        snapshot
    }

    /// Rebuilds a model from its [`snapshot`](Self::snapshot). Its method must be in the registry.
    pub fn restore(registry: &Registry, snapshot: &Snapshot) -> Result<Self> {
        Self::restore_method(registry.get(&snapshot.method)?.clone(), snapshot)
    }

    pub(super) fn restore_method(method: Method, snapshot: &Snapshot) -> Result<Self> {
        let (own, others) = snapshot
            .arrays
            .iter()
            .filter(|(name, _)| !name.starts_with("result."))
            .map(|(name, array)| (name.clone(), array.clone()))
            .partition(|(name, _)| name.starts_with("model."));
        let outer = Snapshot {
            method: snapshot.method.clone(),
            state: json!({ "model": snapshot.state["model"] }),
            arrays: own,
        };
        let Outer { spec, inputs, state } = outer.restore::<Stored<State>>(method.name)?.model;
        let mut model = Self::of_method(method, spec, inputs)?;
        Error::check_size(
            "values in the stored samples",
            model.training_width(),
            state.waiting.columns(),
        )?;
        let fitted = &snapshot.state["fitted"];
        let inner = fitted["method"].as_str().map(|name| Snapshot {
            method: name.to_owned(),
            state: fitted["state"].clone(),
            arrays: others,
        });
        model.fitted = inner.map(|inner| model.method.restore(&inner)).transpose()?;
        model.state = state;
        Ok(model)
    }
}
