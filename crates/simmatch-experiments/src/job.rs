//! One unit of work, and what it observes.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use simmatch::{Error, Matrix, Recording, Registry, Result, random};
use simmatch_io::Options;
use toml::Table;

use crate::definition::Experiment;

/// Stands for an infinite score, which JSON cannot hold.
pub const INFINITE: f64 = 1e300;
/// The most values that an experiment holds in one array: 4 GiB.
const MOST_VALUES: usize = 1 << 29;

/// A user's file, with its labels if it has any.
pub struct Loaded {
    pub x: Matrix,
    pub labels: Option<Vec<usize>>,
    hash: String,
}

/// Files that the jobs of one run have read, so that each is read once.
pub type Files = Mutex<BTreeMap<String, Arc<Loaded>>>;

pub struct Job<'a> {
    pub experiment: &'a Experiment,
    pub registry: &'a Registry,
    pub files: &'a Files,
    pub repeat: usize,
    /// Which value of the sweep this is.
    pub variant: usize,
    /// The repeat's seed, which all variants share.
    pub seed: u64,
}

/// Numbers, pictures and the hashes of the inputs that they came from.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Observations {
    pub values: Vec<Observation>,
    pub pictures: BTreeMap<String, Matrix>,
    pub inputs: BTreeMap<String, String>,
    /// The series that lost stability, each with the cause and remedy.
    pub unstable: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Observation {
    pub method: String,
    pub metric: String,
    pub x: f64,
    pub value: f64,
}

impl Observations {
    pub fn add(&mut self, method: &str, metric: &str, x: f64, value: f64) {
        let value = if value.is_nan() { INFINITE } else { value.clamp(-INFINITE, INFINITE) };
        self.values.push(Observation {
            method: method.to_owned(),
            metric: metric.to_owned(),
            x,
            value,
        });
    }

    pub fn picture(&mut self, name: &str, values: Matrix) {
        self.pictures.insert(name.to_owned(), values);
    }
}

/// Fails if `rows` samples of `columns` values are none at all, or too many to hold.
pub fn check_size(rows: usize, columns: usize) -> Result<()> {
    let allowed =
        format_args!("from 1 to {} for samples of {columns} values", MOST_VALUES / columns.max(1));
    simmatch::ensure(
        rows > 0 && rows.saturating_mul(columns) <= MOST_VALUES,
        "samples",
        rows,
        allowed,
    )
}

/// Reads settings into `T`, which must refuse unknown keys.
pub fn parse<T: DeserializeOwned>(id: &str, mut settings: Table) -> Result<T> {
    settings.retain(|key, _| key != "seed" && key != "repeats");
    settings.try_into().map_err(|cause| {
        let cause =
            cause.to_string().trim_end().replace('\n', " ").replace("unknown field", "unknown key");
        Error::Data(format!(
            "settings of `{id}`: {cause}{}",
            if cause.contains("unknown key") { " (and `seed`, `repeats`)" } else { "" }
        ))
    })
}

impl Job<'_> {
    pub fn settings<T: DeserializeOwned>(&self) -> Result<T> {
        parse(&self.experiment.id, self.experiment.settings.clone())
    }

    pub fn rng(&self, name: &str) -> random::Rng {
        random::stream(self.seed, name, 0)
    }

    /// Whether this job supplies the examples and pictures, which come from one repeat.
    pub fn is_first(&self) -> bool {
        self.repeat == 0
    }

    /// Reads a user's file and notes the hash of its values.
    pub fn load(
        &self,
        path: &str,
        options: &Options,
        seen: &mut Observations,
    ) -> Result<Arc<Loaded>> {
        let key = format!("{path} {options:?}");
        // Not held while reading: a thread that waits inside rayon may take up another job.
        let files = || self.files.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        let known = files().get(&key).cloned();
        let loaded = match known {
            Some(loaded) => loaded,
            None => {
                let dataset = simmatch_io::open(self.experiment.folder.join(path), options)?;
                check_size(dataset.rows(), dataset.columns())?;
                let x = dataset.load()?;
                x.samples()
                    .check(x.columns())
                    .map_err(|error| Error::Data(format!("{path}: {error}")))?;
                let hash = simmatch_io::sha256(
                    x.values().iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>(),
                );
                let loaded = Arc::new(Loaded {
                    x,
                    labels: dataset.labels().map(simmatch::encode_labels),
                    hash,
                });
                files().entry(key).or_insert(loaded).clone()
            }
        };
        let name = Path::new(path).file_name().map_or(path.into(), |name| name.to_string_lossy());
        seen.inputs.insert(format!("{name} (values)"), loaded.hash.clone());
        Ok(loaded)
    }
}
