//! Learning from a stream, whose samples come once and in their order.

use simmatch_core::{Error, Matrix, Pairing, Recording, Result, Samples, interrupt};

use super::Model;
use super::input::{self, Prepared};
use super::reservoir::Reservoir;

/// Rows that a network takes from memory at a time: ending a run costs a sweep over the weights.
const LONG_RUN: usize = 8 * 72;

impl Model {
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
        x.check(self.training_width())?;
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
                None if recording.in_memory().is_none() => recording.block_rows(),
                None if self.is_direct() => self.block_rows().max(LONG_RUN),
                None => self.block_rows(),
            };
            let rows = start..recording.rows().min(start + size);
            let learned = recording
                .read(rows.clone(), &mut buffer)
                .and_then(|x| self.check_unless_direct(x).and_then(|()| self.learn_piece(x)));
            if let Err(error) = learned {
                before.map_or(Ok(()), |before| self.undo(before))?;
                return Err(error.offset_rows(start));
            }
            start = rows.end;
        }
        Ok(())
    }

    fn learn_piece(&mut self, mut x: Samples<'_>) -> Result<()> {
        if !self.method.is_online() {
            return Err(self.method.needs_all_samples());
        }
        while x.rows() > 0 {
            let taken = if self.fitted.is_some() {
                self.learn_until_review(x)?
            } else {
                self.wait(x.row(0))?
            };
            x = x.slice(taken..x.rows());
        }
        Ok(())
    }

    /// Adds one row to the warm-up, and prepares the method once that is complete.
    fn wait(&mut self, row: &[f64]) -> Result<usize> {
        self.preview.take();
        // A run of blank or frozen frames must not use up the warm-up.
        if self.state.waiting.iter().next_back() != Some(row) {
            self.state.waiting.extend(Samples::one(row));
        }
        if self.state.waiting.rows() >= self.warm_up() {
            let mut model = self.fitted_to(self.state.waiting.samples())?;
            // Where order matters, the latest rows stand in for the stream.
            let latest = !self.method.preparation.shuffle && self.switches.warm_start;
            if (self.switches.shuffle || latest)
                && self.method.preparation.pairing != Pairing::Background
            {
                model.state.reservoir =
                    Some(Reservoir::new(self.state.waiting.clone(), latest, &model)?);
            }
            *self = model;
        }
        Ok(1)
    }

    /// Learns from the first samples, and starts again from the reservoir if a review is due and
    /// finds the preparation stale. Returns how many it took.
    fn learn_until_review(&mut self, x: Samples<'_>) -> Result<usize> {
        let due = self.state.reservoir.as_ref().map_or(usize::MAX, Reservoir::rows_to_review);
        let x = x.slice(0..x.rows().min(due));
        let kept = match &mut self.state.screen {
            Some(screen) => input::without(x, |row| screen.rejects(row)),
            None => Prepared::Same(x),
        };
        self.absorb(kept.samples())?;
        self.state.reservoir.iter_mut().for_each(|reservoir| reservoir.offer(x));
        if let Some(mut reservoir) = self.state.reservoir.take_if(|_| x.rows() == due) {
            if reservoir.review(self)? {
                let samples = self.state.record.samples;
                *self = self.fitted_to(reservoir.rows.samples())?;
                self.state.record.samples += samples;
                reservoir.adopt(self)?;
            }
            self.state.reservoir = Some(reservoir);
        }
        Ok(x.rows())
    }

    pub(super) fn fitted_to(&self, x: Samples<'_>) -> Result<Self> {
        let mut model = self.untrained()?;
        model.fit(&x)?;
        // The stream itself is read once.
        model.state.record.passes = 1;
        Ok(model)
    }

    /// As [`partial_fit`](Self::partial_fit), returning each sample's output as it was emitted.
    /// The method never starts again here, so each output keeps its meaning.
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
        let (mut y, rows) = (Matrix::zeros(x.rows(), outputs), self.block_rows());
        for (x, y) in x.blocks(rows).zip(y.values_mut().chunks_mut(rows * outputs)) {
            // A glitch is answered like any other row, but nothing is learned from it.
            let glitches: Vec<bool> = match &mut self.state.screen {
                Some(screen) => x.iter().map(|row| screen.rejects(row)).collect(),
                None => Vec::new(),
            };
            let size = if glitches.contains(&true) { 1 } else { rows };
            for (at, (x, y)) in x.blocks(size).zip(y.chunks_mut(size * outputs)).enumerate() {
                let prepared = self.state.input.admit(x)?;
                if glitches.get(at) == Some(&true) {
                    self.learner()?.transform_into(prepared.samples(), y)?;
                } else {
                    let report = self.learner()?.learn_into(prepared.samples(), y)?;
                    self.count(x.rows(), report);
                }
            }
        }
        Ok(self.padded_outputs(y))
    }
}
