//! Health checks of a fit that need no ground truth, from one pass over a recording.

use std::collections::HashMap;

use serde::Serialize;
use simmatch_core::{DEAD_BELOW, Error, Recording, Recruiting, Result, Rule, Samples};
use simmatch_metrics::{adjusted_rand_index, matched_accuracy, normalized_mutual_information};

use crate::model::OVERLOOKED;
use crate::outliers::Screen;
use crate::spectrum::Sums;
use crate::{Model, Spectrum, spread_sample};

/// The most outlier rows that are listed by number.
const LISTED_OUTLIERS: usize = 1000;
/// An eigengap below this is a tie: sampling error will decide the last component.
const TIE: f64 = 1e-3;

/// What a model makes of a recording.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Summary {
    /// The method's name.
    pub method: String,
    /// Rows in the recording.
    pub samples: usize,
    /// Values in each row.
    pub features: usize,
    /// Outputs of the model.
    pub k: usize,
    /// The variance that the outputs explain.
    #[serde(flatten)]
    pub spectrum: Spectrum,
    /// Passes that the fit made.
    pub passes: u32,
    /// Whether learning had come to rest; `None` if that was not measured.
    pub converged: Option<bool>,
    /// See [`Record::change`](crate::Record::change).
    pub change: Option<f64>,
    /// Samples whose activity hit the sweep limit during learning.
    pub unsettled_samples: u64,
    /// Each output's variance.
    pub output_variance: Vec<f64>,
    /// The share of rows on which each output is nonzero.
    pub activity: Vec<f64>,
    /// Outputs that are active on under 0.1 % of rows.
    pub dead_neurons: Vec<usize>,
    /// The number of rows for which each output is the largest.
    pub cluster_sizes: Vec<usize>,
    /// How many outputs are the largest for some row.
    pub clusters_in_use: usize,
    /// How many rows are glitches: a few that lie ten times farther from the middle than the rest.
    pub outliers: usize,
    /// The first thousand of those, counting from 0.
    pub outlier_rows: Vec<usize>,
    /// Whether the method learns from such rows. If not, the variances leave them out too.
    pub outliers_learned: bool,
    /// Rows on which every output is zero.
    pub silent_samples: usize,
    /// The share of the variance that whitening or a warm start keeps from the method, beyond
    /// what k directions must leave out.
    pub overlooked_share: f64,
}

/// How well the largest output agrees with known labels.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct ClusterScores {
    /// The share of rows that are right under the best one-to-one matching.
    pub accuracy: f64,
    /// The adjusted Rand index.
    pub ari: f64,
    /// The normalised mutual information.
    pub nmi: f64,
}

impl ClusterScores {
    /// Compares two labellings of the same rows.
    pub fn new(truth: &[usize], found: &[usize]) -> Result<Self> {
        Ok(Self {
            accuracy: matched_accuracy(truth, found)?,
            ari: adjusted_rand_index(truth, found)?,
            nmi: normalized_mutual_information(truth, found)?,
        })
    }
}

/// Numbers text labels in their order of first appearance.
pub fn encode_labels(labels: &[String]) -> Vec<usize> {
    let mut numbers = HashMap::new();
    let number = |label| {
        let next = numbers.len();
        *numbers.entry(label).or_insert(next)
    };
    labels.iter().map(number).collect()
}

impl Summary {
    /// Transforms the recording, handing each block of outputs to `sink`, and sums up.
    pub fn new(
        model: &Model,
        recording: &dyn Recording,
        sink: &mut dyn FnMut(Samples<'_>) -> Result<()>,
    ) -> Result<Self> {
        let (shape, rows, record) = (model.shape(), recording.rows(), model.record());
        Error::check_size("values in each sample", shape.inputs, recording.columns())?;
        if rows == 0 {
            return Err(Error::Data("there are no samples to sum up".into()));
        }
        let typical = spread_sample(recording, ((1 << 21) / shape.inputs).clamp(200, 2000))?.0;
        let screen = model.screen().cloned().or_else(|| Screen::new(typical.samples()));
        let outliers_learned = model.screen().is_none();
        // PCA knows its variances, which saves two products over the whole recording.
        let pca = model
            .pca()
            .map(|pca| pca.principal().map(|principal| (principal, pca.settings().whiten)))
            .transpose()?;
        let mut sums = None;
        if pca.is_none() {
            sums =
                Some(Sums::new(typical.samples(), model.transform(typical.samples())?.samples()));
        }
        let overlooked_share = model.overlooked(typical.samples())?;
        drop(typical);
        let (mut active, mut cluster_sizes) =
            (vec![0_usize; shape.outputs], vec![0; shape.outputs]);
        let (mut outliers, mut outlier_rows, mut buffer) = (0, Vec::new(), Vec::new());
        let mut silent_samples = 0;
        for range in recording.ranges() {
            let x = recording.read(range.clone(), &mut buffer)?;
            let y = model.transform(x).map_err(|error| error.offset_rows(range.start))?;
            sink(y.samples())?;
            Model::labels(y.samples()).into_iter().for_each(|label| cluster_sizes[label] += 1);
            for y in y.iter() {
                active.iter_mut().zip(y).for_each(|(count, y)| *count += usize::from(*y != 0.0));
                silent_samples += usize::from(y.iter().all(|y| *y == 0.0));
            }
            let is_outlier =
                |row: &usize| screen.as_ref().is_some_and(|screen| screen.is_outlier(x.row(*row)));
            let wild: Vec<usize> = (0..x.rows()).filter(is_outlier).collect();
            outliers += wild.len();
            let room = LISTED_OUTLIERS - outlier_rows.len();
            outlier_rows.extend(wild.iter().take(room).map(|row| range.start + row));
            match &mut sums {
                Some(sums) if outliers_learned || wild.is_empty() => sums.add(x, y.samples()),
                Some(sums) => {
                    let kept: Vec<usize> = (0..x.rows()).filter(|row| !is_outlier(row)).collect();
                    sums.add(x.select(&kept).samples(), y.samples().select(&kept).samples());
                }
                None => {}
            }
        }
        let mut activity: Vec<f64> =
            active.iter().map(|count| *count as f64 / rows as f64).collect();
        let (spectrum, output_variance) = match pca {
            Some((principal, whiten)) => {
                activity[principal.rank..].fill(0.0);
                let own = principal
                    .variances
                    .iter()
                    .map(|variance| if whiten { f64::from(*variance > 0.0) } else { *variance });
                (Spectrum::of_pca(principal), own.collect())
            }
            None => sums.expect("every other method keeps sums").variances()?,
        };
        Ok(Self {
            method: model.spec().method.clone(),
            samples: rows,
            features: shape.inputs,
            k: shape.outputs,
            spectrum,
            passes: record.passes,
            converged: record.converged,
            change: record.change,
            unsettled_samples: record.dynamics.unsettled,
            output_variance,
            dead_neurons: (0..shape.outputs)
                .filter(|neuron| activity[*neuron] < DEAD_BELOW)
                .collect(),
            activity,
            clusters_in_use: cluster_sizes.iter().filter(|size| **size > 0).count(),
            cluster_sizes,
            outliers,
            outlier_rows,
            outliers_learned,
            silent_samples,
            overlooked_share,
        })
    }

    /// What deserves a second look, in plain sentences.
    pub fn findings(&self) -> Vec<String> {
        let list = |items: &[usize]| {
            let shown: Vec<String> = items.iter().take(10).map(usize::to_string).collect();
            shown.join(", ") + if items.len() > 10 { ", …" } else { "" }
        };
        let Self {
            k,
            spectrum: Spectrum { rank, eigengap, .. },
            outliers,
            unsettled_samples,
            clusters_in_use,
            ..
        } = self;
        let recruits = self.method == <Recruiting as Rule>::NAME;
        let clusters = recruits || crate::cluster::names_clusterer(&self.method);
        let findings = [
            (
                *outliers > 0,
                format!(
                    "{outliers} row(s) lie far outside the rest (counting from 0): {}.{}",
                    list(&self.outlier_rows),
                    if self.outliers_learned {
                        ""
                    } else {
                        " Such rows are not learned from, unless you set screen=false."
                    }
                ),
            ),
            (
                !clusters && rank < k,
                format!(
                    "The outputs span {rank} direction(s), fewer than k = {k}.{}",
                    if self.method.contains("pca") {
                        " If the data have more, put their columns in similar units."
                    } else {
                        ""
                    }
                ),
            ),
            (
                clusters && clusters_in_use < k,
                format!("{clusters_in_use} of the {k} clusters are in use."),
            ),
            (
                recruits && self.dead_neurons.is_empty(),
                format!(
                    "All {k} neurons were recruited, so k may have set their number. If you wanted the data to, raise k or `lambda`."
                ),
            ),
            (
                !recruits && !self.dead_neurons.is_empty(),
                format!("Dead outputs (counting from 0): {}.", list(&self.dead_neurons)),
            ),
            (
                self.method == "manifold" && 10 * self.silent_samples > self.samples,
                format!(
                    "{} row(s) excite no neuron; lower `alpha`, or reduce the noise first.",
                    self.silent_samples
                ),
            ),
            (
                self.overlooked_share > OVERLOOKED,
                format!(
                    "{:.0} % of the variance lies in directions that the method was not given. If the data have changed, fit a new model to all of them; if they are wide, see `dimensions`.",
                    100.0 * self.overlooked_share
                ),
            ),
            (
                eigengap.is_some_and(|gap| gap < TIE),
                format!(
                    "Variances {k} and {} are tied, so the data do not determine the last component; another k avoids that.",
                    k + 1
                ),
            ),
            (
                self.converged == Some(false),
                "Learning had not come to rest; more passes or iterations would change the result."
                    .to_owned(),
            ),
            (
                *unsettled_samples > 0,
                format!(
                    "The activity of {unsettled_samples} sample(s) was still moving at `max_sweeps`."
                ),
            ),
        ];
        findings.into_iter().filter_map(|(applies, text)| applies.then_some(text)).collect()
    }
}
