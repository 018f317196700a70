//! The learning loop: open a block, then settle and adapt one sample at a time.

use super::{Network, NetworkSettings};
use crate::synapses::Synapses;
use crate::{
    Arrival, Error, Learner, Matrix, Optimum, Recording, Report, Result, Rule, Samples, Step,
    Weights, linalg,
};

/// Samples over which a neuron's activity is averaged.
const ACTIVITY_WINDOW: u64 = 10_000;

#[derive(Clone, Debug, Default)]
pub(super) struct Scratch {
    drives: Vec<f64>,
    hebbian: Vec<f64>,
    taps: Vec<f64>,
}

impl<R: Rule> Network<R> {
    /// Learns from samples whose values are still to be checked, unless the rule has several taps.
    fn learn_run(&mut self, x: Samples<'_>, y: &mut [f64]) -> Result<Report> {
        let before = self.totals;
        let outcome = match self.feedforward.uses_threads(x.rows()) {
            // Entering the pool once spares a handover for every block.
            true => rayon::scope(|_| self.learn_blocks(x, y)),
            false => self.learn_blocks(x, y),
        };
        self.feedforward.close();
        outcome.map(|()| Report {
            sweeps: self.totals.sweeps - before.sweeps,
            unsettled: self.totals.unsettled - before.unsettled,
        })
    }

    fn learn_blocks(&mut self, x: Samples<'_>, y: &mut [f64]) -> Result<()> {
        let (shape, size) = (self.feedforward.shape(), self.feedforward.block() / R::TAPS);
        self.scratch.drives.resize(R::TAPS * shape.outputs, 0.0);
        self.scratch.hebbian.resize(R::TAPS * shape.outputs, 0.0);
        let mut done = 0;
        while done < x.rows() {
            let block = x.slice(done..x.rows().min(done + size));
            let y = &mut y[done * shape.outputs..][..block.rows() * shape.outputs];
            if R::TAPS == 1 {
                self.learn_block(block, y).map_err(|error| error.offset_rows(done))?;
            } else {
                let mut taps = std::mem::take(&mut self.scratch.taps);
                taps.resize(block.rows() * R::TAPS * shape.inputs, 0.0);
                for (sample, taps) in
                    block.iter().zip(taps.chunks_exact_mut(R::TAPS * shape.inputs))
                {
                    self.settings.rule.present(sample, &mut self.memory, taps);
                }
                self.learn_block(Samples::new(&taps, shape.inputs)?, y)?;
                self.scratch.taps = taps;
            }
            done += block.rows();
        }
        Ok(())
    }

    /// Learns from presented samples. Whenever the weights are replaced, the rest are reopened.
    fn learn_block(&mut self, taps: Samples<'_>, y: &mut [f64]) -> Result<()> {
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || self.learn_samples(taps, y),
        )
    }

    /// Inlined with the rule's own loops, so that those get the widest vectors too.
    #[inline(always)]
    fn learn_samples(&mut self, taps: Samples<'_>, y: &mut [f64]) -> Result<()> {
        let shape = self.feedforward.shape();
        let per_value = 1.0 / (R::TAPS * shape.inputs) as f64;
        let mut opened_at = None;
        for sample in 0..taps.rows() / R::TAPS {
            let (first, y) = (sample * R::TAPS, &mut y[sample * shape.outputs..][..shape.outputs]);
            let mut row = first
                - *opened_at.get_or_insert_with(|| {
                    self.feedforward.open(taps.slice(first..taps.rows()));
                    first
                });
            let energy: f64 = (0..R::TAPS).map(|tap| self.feedforward.energy(row + tap)).sum();
            if R::TAPS == 1 && !Samples::is_ordinary(energy) {
                let checked = taps.slice(first..first + 1).check(shape.inputs);
                checked.map_err(|error| error.offset_rows(sample))?;
            }
            match self.units.observe(energy * per_value) {
                Arrival::Blank => {
                    y.fill(0.0);
                    self.scratch.hebbian.fill(0.0);
                    self.feedforward.learn(1.0, 0.0, &self.scratch.hebbian);
                    continue;
                }
                Arrival::NewUnit if self.samples > 0 => {
                    self.restart()?;
                    self.feedforward.open(taps.slice(first..taps.rows()));
                    (opened_at, row) = (Some(first), 0);
                }
                Arrival::NewUnit | Arrival::Typical => {}
            }
            let renewal =
                self.learn_sample(row, y).map_err(|error| error.at_sample(self.samples))?;
            if renewal > 0.0 {
                let initial = self.initial.weights(shape);
                self.edit_feedforward(|weights| {
                    linalg::add_scaled(weights.values_mut(), renewal, initial.values())
                });
                opened_at = None;
            }
        }
        Ok(())
    }

    /// Settles and adapts for the sample at `row` of the open block. Returns the renewal asked for.
    #[inline(always)]
    fn learn_sample(&mut self, row: usize, y: &mut [f64]) -> Result<f64> {
        let (shape, per_unit, unit) =
            (self.feedforward.shape(), 1.0 / self.units.unit(), self.output_unit());
        let (NetworkSettings { rule, options }, Scratch { drives, hebbian, .. }) =
            (&self.settings, &mut self.scratch);
        let mut energies = [0.0; 4];
        for tap in 0..R::TAPS {
            self.feedforward.drive(
                row + tap,
                per_unit,
                &mut drives[tap * shape.outputs..][..shape.outputs],
            );
            energies[tap] = self.feedforward.energy(row + tap) * per_unit * per_unit;
        }
        let (mut clock, count) = (self.clock, self.samples + 1);
        let (rate, power, energies) = (clock.tick(), self.units.power(), &energies[..R::TAPS]);
        let step = Step { count, rate, power, energies, shape, options };
        self.totals += rule.respond(&mut self.state, drives, &step, y)?;
        if !y.iter().fold(true, |bounded, y| bounded & (y.abs() < 1e120)) {
            return Err(Error::unstable("the outputs diverged; lower `gain` or raise `offset`"));
        }
        let update = rule.adapt(&mut self.state, drives, y, &step, hebbian);
        self.feedforward.learn(update.decay, per_unit, hebbian);
        (self.clock, self.samples) = (clock, count);
        let share = 1.0 / count.min(ACTIVITY_WINDOW) as f64;
        for (activity, y) in self.activity.iter_mut().zip(y) {
            // The tiny floor keeps a dead neuron's average out of the slow subnormal range.
            *activity += share * (if *y == 0.0 { 1e-200 } else { 1.0 } - *activity);
            *y *= unit;
        }
        Ok(update.renewal)
    }

    #[cold]
    fn restart(&mut self) -> Result<()> {
        let NetworkSettings { rule, options } = &self.settings;
        let mut weights = self.initial.weights(self.feedforward.shape());
        self.state = rule.start(options, &mut weights)?;
        (self.feedforward, self.clock) = (Synapses::new(weights), options.schedule.clock());
        Ok(())
    }

    /// The talk's weights: W^YX = Wᵢⱼ/Mᵢᵢ, and W^YY = Mᵢⱼ/Mᵢᵢ with a zero diagonal.
    pub(super) fn talk_weights(&self) -> Weights {
        let (outputs, to_output) = (self.activity.len(), self.output_unit() / self.units.unit());
        let mut feedforward = self.feedforward.weights().scaled(to_output);
        let mut lateral =
            self.settings.rule.lateral(&self.state).unwrap_or_else(|| Matrix::identity(outputs));
        for (neuron, (feedforward, lateral)) in
            feedforward.iter_mut().zip(lateral.iter_mut()).enumerate()
        {
            let leak = std::mem::take(&mut lateral[neuron]);
            if leak > 0.0 {
                feedforward.iter_mut().chain(lateral).for_each(|weight| *weight /= leak);
            }
        }
        Weights { feedforward, lateral }
    }
}

impl<R: Rule> Learner for Network<R> {
    fn learn_into(&mut self, x: Samples<'_>, y: &mut [f64]) -> Result<Report> {
        crate::Shape { inputs: self.training_width(), ..self.feedforward.shape() }
            .check_call(x, y)?;
        self.learn_run(x, y)
    }

    fn absorb_until_error(&mut self, x: Samples<'_>) -> Result<Report> {
        if R::TAPS > 1 {
            return self.absorb(x);
        }
        let shape = self.feedforward.shape();
        Error::check_size("values in each sample", shape.inputs, x.columns())?;
        self.learn_run(x, &mut vec![0.0; x.rows() * shape.outputs])
    }

    fn warm_start(&mut self, samples: &dyn Recording) -> Result<usize> {
        let (shape, mut power) = (self.feedforward.shape(), 0.0);
        samples.each_block(&mut |x| {
            x.check(self.training_width())?;
            power += linalg::dot(x.values(), x.values()) / (samples.rows() * x.columns()) as f64;
            Ok(())
        })?;
        if crate::Units::check(Some(power)).is_err() {
            return Ok(shape.outputs);
        }
        let (mut state, mut units) = (self.state.clone(), self.units.clone());
        units.start_from(power, samples.rows());
        let Some(Optimum { feedforward, rate }) =
            self.settings.rule.optimum(&mut state, samples, units.unit(), shape)?
        else {
            return Ok(shape.outputs);
        };
        let supported = feedforward.rows();
        if supported == shape.outputs {
            Error::check_size(
                "columns of the optimal weights",
                shape.inputs,
                feedforward.columns(),
            )?;
            (self.state, self.units, self.feedforward) = (state, units, Synapses::new(feedforward));
            // A further sample counts no more than one of these, nor may it outweigh the weights.
            self.clock.slow_to(rate.min(1.0 / (samples.rows() + 50 * shape.inputs) as f64));
        }
        Ok(supported)
    }

    fn reweigh(&mut self, factor: f64) {
        self.clock.reweigh(factor, self.settings.options.schedule.offset);
    }

    fn weights(&self) -> Option<Weights> {
        Some(self.talk_weights())
    }

    fn health(&self) -> Result<()> {
        let health = self.settings.rule.health(&self.state, &self.resting_step());
        health.map_err(|error| error.at_sample(self.samples))
    }
}
