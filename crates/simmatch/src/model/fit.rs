//! Fitting a whole recording: passes and the test for convergence.

use serde::{Deserialize, Serialize};
use simmatch_core::{Error, Matrix, Recording, Result, Samples, interrupt, linalg};

use super::Model;
use super::input::{each_block, screened};
use crate::sampling::{Shuffle, gather, spread_sample};
use crate::{Clusterer, Refinement};

/// Samples that a network should see, in as many passes as that takes.
const ENOUGH_SAMPLES: usize = 100_000;
/// Multiplications past which a network makes no further passes unless asked.
const ENOUGH_WORK: usize = 50_000_000_000;
/// The most passes that are made unless more are asked for.
const MOST_PASSES: u32 = 200;
/// A network has converged if its outputs' similarities changed by less over the second half.
const STEADY: f64 = 0.05;

/// How far a fit has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    /// The pass under way, from 1.
    pub pass: u32,
    /// The number of passes, if it is known in advance.
    pub passes: Option<u32>,
    /// Rows done in this pass.
    pub row: usize,
    /// Rows in a pass.
    pub rows: usize,
}

/// Where an interrupted fit stopped.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Position {
    /// Tells the interrupted recording from any other.
    fingerprint: u64,
    pass: u32,
    row: usize,
}

pub(super) type Monitor<'a> = &'a mut dyn FnMut(&Model, Progress) -> Result<()>;

fn fingerprint(recording: &dyn Recording) -> Result<u64> {
    let (rows, mut buffer) = (recording.rows(), Vec::new());
    (0..16).try_fold(rows as u64, |hash, part| {
        let row = (rows - 1) * part / 15;
        let values = recording.read(row..row + 1, &mut buffer)?.values();
        Ok(values.iter().fold(hash, |hash, value| {
            (hash.rotate_left(5) ^ value.to_bits()).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        }))
    })
}

impl Model {
    /// Learns from a whole recording, on top of anything learned before.
    ///
    /// Rows are visited in seeded random order where order should not matter. After an error the
    /// model is as it was.
    pub fn fit(&mut self, recording: &dyn Recording) -> Result<()> {
        self.fit_watched(recording, &mut |_, _| Ok(()))
    }

    /// As [`fit`](Self::fit), calling `monitor` between blocks, when the model can be read or saved.
    ///
    /// If the monitor returns [`Error::Interrupted`], or an [`interrupt::Request`] is made, the model
    /// keeps its place, and fitting the same recording again carries on from there.
    pub fn fit_watched(
        &mut self,
        recording: &dyn Recording,
        monitor: &mut dyn FnMut(&Self, Progress) -> Result<()>,
    ) -> Result<()> {
        Error::check_size("values in each sample", self.training_width(), recording.columns())?;
        if recording.rows() == 0 {
            return Err(Error::Data("there are no samples to fit".into()));
        }
        let before = self.undo_point();
        let outcome = self
            .run(recording, &mut |model, at| monitor(model, at).and_then(|()| interrupt::check()));
        match &outcome {
            Ok(()) => self.state.unfinished = None,
            Err(Error::Interrupted) if self.state.unfinished.is_some() => {}
            Err(_) => self.undo(before)?,
        }
        outcome
    }

    fn run(&mut self, recording: &dyn Recording, monitor: Monitor<'_>) -> Result<()> {
        let fingerprint = fingerprint(recording)?;
        let unfinished = self.state.unfinished.filter(|at| at.fingerprint == fingerprint);
        if self.fitted.is_some() && !self.method.is_online() {
            return Err(Error::Data(format!(
                "`{}` cannot go on learning; fit a new model to all the samples",
                self.method.name
            )));
        }
        if unfinished.is_none() {
            self.prepare(recording, monitor)?;
        }
        let start = unfinished.unwrap_or(Position { fingerprint, pass: 0, row: 0 });
        if self.pca().is_some() {
            self.pca_passes(recording, start, monitor)
        } else if self.method.is_online() {
            self.network_passes(recording, start, monitor)
        } else {
            Ok(())
        }
    }

    pub(super) fn absorb_screened(&mut self, x: Samples<'_>) -> Result<()> {
        self.absorb(screened(x, self.state.screen.as_ref()).samples())
    }

    /// Learns from the rows of one pass, from `at` up to `end`.
    fn pass(
        &mut self,
        recording: &dyn Recording,
        at: &mut Position,
        end: usize,
        passes: Option<u32>,
        monitor: Monitor<'_>,
    ) -> Result<()> {
        let rows = recording.rows();
        let shuffle =
            self.switches.shuffle.then(|| Shuffle::new(rows, self.spec.seed, u64::from(at.pass)));
        let mut buffer = Vec::new();
        while at.row < end {
            // Early blocks are short, so that a monitor can follow the start of learning.
            let early = (self.state.record.samples as usize / 2).max(1).next_multiple_of(72);
            let size = match self.pca() {
                Some(pca) => pca.rows_to_next_block(),
                None => early.min(recording.block_rows()),
            };
            let range = at.row..end.min(at.row + size);
            if let Some(shuffle) = &shuffle {
                let rows: Vec<usize> =
                    range.clone().map(|position| shuffle.row(position)).collect();
                self.absorb_screened(gather(recording, &rows)?.samples())?;
            } else {
                let x = recording.read(range.clone(), &mut buffer)?;
                self.check_unless_direct(x)
                    .and_then(|()| self.absorb_screened(x))
                    .map_err(|error| error.offset_rows(range.start))?;
            }
            at.row = range.end;
            self.state.unfinished = Some(*at);
            monitor(self, Progress { pass: at.pass + 1, passes, row: at.row, rows })?;
        }
        Ok(())
    }

    fn pca_passes(
        &mut self,
        recording: &dyn Recording,
        mut at: Position,
        monitor: Monitor<'_>,
    ) -> Result<()> {
        let rows = recording.rows();
        self.pass(recording, &mut at, rows, None, monitor)?;
        self.state.record.passes = 1;
        // Further passes recompute the scatter, so they need every sample that went into it.
        if self.pca().is_some_and(|pca| {
            !pca.is_exact() && (pca.settings().forget.is_some() || pca.samples() != rows as u64)
        }) {
            return Ok(());
        }
        let mut buffer = Vec::new();
        self.refine(&mut |model, probe| {
            let (mut sum, pass) = (probe.zeros(), model.state.record.passes + 1);
            for start in (0..rows).step_by(probe.block_rows()) {
                let row = rows.min(start + probe.block_rows());
                probe.add(recording.read(start..row, &mut buffer)?, &mut sum)?;
                monitor(model, Progress { pass, passes: None, row, rows })?;
            }
            Ok(sum)
        })
    }

    /// Makes further passes for a `pca` model until it has converged. `sum_over_samples` must apply
    /// the probe to exactly the samples that the model has seen, wherever they are.
    pub fn refine(
        &mut self,
        sum_over_samples: &mut dyn FnMut(&Self, &crate::Probe) -> Result<Matrix>,
    ) -> Result<()> {
        let (name, most) = (self.method.name, self.spec.passes.unwrap_or(MOST_PASSES));
        let Some(pca) = self.pca_mut() else {
            return Err(Error::Data(format!("only `pca` models can be refined, not `{name}`")));
        };
        if most == 1 && !pca.is_exact() {
            return Ok(());
        }
        let mut refinement = Refinement::new(pca)?;
        self.state.record.passes = 1;
        while let Some(probe) = refinement.probe().filter(|_| self.state.record.passes < most) {
            let sum = sum_over_samples(self, probe)?;
            self.pca_mut().map_or(Ok(()), |pca| refinement.advance(sum, pca))?;
            self.state.record.passes += 1;
        }
        (self.state.record.change, self.state.record.converged) =
            (refinement.error(), Some(refinement.probe().is_none()));
        Ok(())
    }

    fn network_passes(
        &mut self,
        recording: &dyn Recording,
        mut at: Position,
        monitor: Monitor<'_>,
    ) -> Result<()> {
        let (rows, shape) = (recording.rows(), self.learner()?.shape());
        let forgets = self.own.get("forget").is_some_and(|forget| !forget.is_null());
        let wanted = ENOUGH_SAMPLES
            .max(1000 * shape.outputs)
            .min(ENOUGH_WORK / (shape.outputs * (shape.inputs + shape.outputs)));
        let automatic =
            if forgets { 1 } else { wanted.div_ceil(rows).min(MOST_PASSES as usize) as u32 };
        let passes = self.spec.passes.unwrap_or(automatic);
        let probe = spread_sample(recording, 256)?.0;
        let probe = Matrix::from_view(probe.view().get(.., ..self.inputs));
        let probe = screened(probe.samples(), self.state.screen.as_ref());
        let mut halfway = None;
        // A warm start sets its own rate, and forgetting weighs samples by their age.
        let repeats =
            (passes > 1 && !forgets && !self.switches.warm_start).then_some(f64::from(passes));
        if let Some(repeats) = repeats.filter(|_| (at.pass, at.row) == (0, 0)) {
            self.learner()?.reweigh(repeats);
        }
        while at.pass < passes {
            let middle = if passes % 2 == 1 { rows.div_ceil(2) } else { 0 };
            if at.pass == passes / 2 && at.row <= middle {
                self.pass(recording, &mut at, middle, Some(passes), monitor)?;
                halfway = Some(self.transform(probe.samples())?);
            }
            self.pass(recording, &mut at, rows, Some(passes), monitor)?;
            (at.pass, at.row) = (at.pass + 1, 0);
        }
        self.learner()?.health()?;
        if let Some(repeats) = repeats {
            self.learner()?.reweigh(repeats.recip());
        }
        self.settle_cluster_means(recording)?;
        let last = linalg::row_gram(self.transform(probe.samples())?.samples());
        let size = linalg::dot(last.values(), last.values()).max(f64::MIN_POSITIVE);
        let change = halfway.map(|y| {
            (linalg::squared_distance(linalg::row_gram(y.samples()).values(), last.values()) / size)
                .sqrt()
        });
        let record = &mut self.state.record;
        // A network that forgets is not meant to come to rest.
        record.change = change.filter(|change| change.is_finite() && !forgets);
        (record.passes, record.converged) = (passes, record.change.map(|change| change < STEADY));
        Ok(())
    }

    /// Replaces a clusterer's running means by the means of its final clusters.
    fn settle_cluster_means(&mut self, recording: &dyn Recording) -> Result<()> {
        let screen = self.state.screen.clone();
        let Some(clusterer) = self.inner_mut::<Clusterer>() else {
            return Ok(());
        };
        clusterer.restart_means();
        each_block(recording, screen.as_ref(), |x| {
            let y = simmatch_core::Encoder::transform(clusterer, x)?;
            clusterer.tally(x, y.values());
            Ok(())
        })
    }
}
