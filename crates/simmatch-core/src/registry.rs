//! Methods by name, with settings as a flat table, for studies, the command line and Python.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{
    BatchMethod, Encoder, Error, Learner, Network, OnlineMethod, Preparation, Result, Rule,
    Samples, Shape, Snapshot,
};

/// Settings by key. Keys that are left out keep their defaults.
pub type Settings = serde_json::Map<String, Value>;

/// Reads `key=value`. The value is JSON if it can be, `none` is null, and anything else is text.
pub fn parse_setting(assignment: &str) -> Result<(String, Value)> {
    let Some((key, text)) = assignment.split_once('=') else {
        return Err(Error::Data(format!("`{assignment}` is not a setting; write it as key=value")));
    };
    let text = text.trim();
    let number = || text.parse().ok().and_then(serde_json::Number::from_f64).map(Value::Number);
    let value = match text {
        "none" => Value::Null,
        _ => serde_json::from_str(text).ok().or_else(number).unwrap_or_else(|| text.into()),
    };
    Ok((key.trim().to_owned(), value))
}

/// The fields of a settings struct as a table.
pub fn to_settings(settings: &impl Serialize) -> Settings {
    match serde_json::to_value(settings) {
        Ok(Value::Object(table)) => table,
        _ => Settings::new(),
    }
}

/// Overrides `defaults` with `changes`, one key at a time so that an error can name the key.
pub fn apply_settings<T: Serialize + DeserializeOwned>(
    defaults: T,
    changes: &Settings,
) -> Result<T> {
    let (mut table, mut settings) = (to_settings(&defaults), defaults);
    for (key, value) in changes {
        let Some(slot) = table.get_mut(key) else {
            return Err(Error::unknown("setting", key, table.keys()));
        };
        // `none` is also a name that a choice may have.
        *slot = if value.is_null() && slot.is_string() { "none".into() } else { value.clone() };
        settings = T::deserialize(&table).map_err(|cause| Error::Setting {
            name: key.clone(),
            value: value.to_string(),
            allowed: format!("of another kind ({cause})"),
        })?;
    }
    Ok(settings)
}

/// A fitted method, online or not.
pub enum Fitted {
    /// It can go on learning.
    Online(Box<dyn Learner>),
    /// It was fitted once, to all samples.
    Batch(Box<dyn Encoder>),
}

impl Fitted {
    /// The map from samples to outputs.
    pub fn encoder(&self) -> &dyn Encoder {
        match self {
            Self::Online(learner) => learner.as_ref(),
            Self::Batch(encoder) => encoder.as_ref(),
        }
    }
}

type BuildOnline = fn(&Settings, Shape, u64) -> Result<Box<dyn Learner>>;
type FitBatch = fn(&Settings, Samples<'_>, usize, u64) -> Result<Box<dyn Encoder>>;

#[derive(Clone, Copy)]
enum Constructor {
    Online(BuildOnline),
    Batch(FitBatch),
}

/// One entry of a [`Registry`].
#[derive(Clone)]
pub struct Method {
    /// The name that users choose it by.
    pub name: &'static str,
    /// What it does, in one line.
    pub summary: &'static str,
    /// Every setting with its default.
    pub defaults: Settings,
    /// What a fit does to recordings before they reach it.
    pub preparation: Preparation,
    constructor: Constructor,
    restore: fn(&Snapshot) -> Result<Fitted>,
}

impl Method {
    /// The entry for a method that learns from a stream.
    pub fn online<L: OnlineMethod>() -> Self {
        let mut defaults = to_settings(&L::Settings::default());
        defaults.retain(|key, _| !L::IGNORES.contains(&key.as_str()));
        Self {
            name: L::NAME,
            summary: L::SUMMARY,
            defaults,
            preparation: L::PREPARATION,
            constructor: Constructor::Online(|changes, shape, seed| {
                Ok(Box::new(L::build(
                    apply_settings(L::Settings::default(), changes)?,
                    shape,
                    seed,
                )?))
            }),
            restore: |snapshot| Ok(Fitted::Online(Box::new(L::restore(snapshot)?))),
        }
    }

    /// The entry for a method that needs all samples at once.
    pub fn batch<B: BatchMethod>(preparation: Preparation) -> Self {
        Self {
            name: B::NAME,
            summary: B::SUMMARY,
            defaults: to_settings(&B::default()),
            preparation,
            constructor: Constructor::Batch(|changes, x, outputs, seed| {
                Ok(Box::new(apply_settings(B::default(), changes)?.fit(x, outputs, seed)?))
            }),
            restore: |snapshot| Ok(Fitted::Batch(Box::new(snapshot.restore::<B::Fit>(B::NAME)?))),
        }
    }

    /// Whether it learns from a stream.
    pub fn is_online(&self) -> bool {
        matches!(self.constructor, Constructor::Online(_))
    }

    fn check_keys(&self, settings: &Settings) -> Result<()> {
        match settings.keys().find(|key| !self.defaults.contains_key(*key)) {
            Some(key) => Err(Error::unknown("setting", key, self.defaults.keys())),
            None => Ok(()),
        }
    }

    /// An untrained learner. Fails for a batch method.
    pub fn learner(
        &self,
        settings: &Settings,
        shape: Shape,
        seed: u64,
    ) -> Result<Box<dyn Learner>> {
        self.check_keys(settings)?;
        match self.constructor {
            Constructor::Online(build) => build(settings, shape, seed),
            Constructor::Batch(_) => Err(self.needs_all_samples()),
        }
    }

    /// The refusal that a batch method gives to a stream.
    pub fn needs_all_samples(&self) -> Error {
        Error::Data(format!(
            "`{}` needs all samples at once; give it a file or an array, or choose an online method",
            self.name
        ))
    }

    /// Fits the samples as they are, in one pass if the method is online.
    pub fn fit(
        &self,
        settings: &Settings,
        x: Samples<'_>,
        outputs: usize,
        seed: u64,
    ) -> Result<Fitted> {
        self.check_keys(settings)?;
        match self.constructor {
            Constructor::Batch(fit) => fit(settings, x, outputs, seed).map(Fitted::Batch),
            Constructor::Online(build) => {
                let mut learner = build(settings, Shape::new(x.columns(), outputs), seed)?;
                learner.learn(x)?;
                Ok(Fitted::Online(learner))
            }
        }
    }

    /// Rebuilds what this method fitted.
    pub fn restore(&self, snapshot: &Snapshot) -> Result<Fitted> {
        (self.restore)(snapshot)
    }
}

/// The methods that a program offers.
#[derive(Clone, Default)]
pub struct Registry {
    methods: Vec<Method>,
}

impl Registry {
    /// Adds the network made from an [`Objective`](crate::Objective) or any other [`Rule`].
    #[must_use]
    pub fn with<R: Rule>(self) -> Self {
        self.with_method(Method::online::<Network<R>>())
    }

    /// Adds a method, in place of any with the same name.
    #[must_use]
    pub fn with_method(mut self, method: Method) -> Self {
        self.methods.retain(|known| known.name != method.name);
        self.methods.push(method);
        self
    }

    /// Every method, in the order added.
    pub fn methods(&self) -> &[Method] {
        &self.methods
    }

    /// The method called `name`, in any letter case.
    pub fn get(&self, name: &str) -> Result<&Method> {
        let found = self.methods.iter().find(|method| method.name.eq_ignore_ascii_case(name));
        found.ok_or_else(|| {
            Error::unknown("method", name, self.methods.iter().map(|method| method.name))
        })
    }
}
