//! Whitening from principal components: z = diag(λ)^(−1/2) V (x − μ), for each view apart.

use std::ops::Range;

use simmatch_core::{
    Error, Learner, Matrix, OnlineMethod, Recording, Result, Samples, Shape, linalg,
};

use super::input::{Input, each_block};
use crate::outliers::Screen;
use crate::{Pca, PcaSettings, Refinement};

/// Data stored in single precision have rounding noise at 1e-14 of their variance.
const ABSENT: f64 = 1e-12;
/// A column that varies by less than this share of its mean is constant up to rounding.
const CONSTANT: f64 = 1e-13;

pub(super) struct Whitener<'a> {
    recording: &'a dyn Recording,
    screen: Option<&'a Screen>,
    centre: bool,
    /// What each column is divided by first.
    units: Vec<f64>,
}

/// Each column's standard deviation, or its size if it is constant.
fn deviations(recording: &dyn Recording, screen: Option<&Screen>) -> Result<Vec<f64>> {
    let mut centring = Input::centred(recording.columns(), None);
    let (mut squares, mut rows) = (vec![0.0; recording.columns()], 0.0);
    each_block(recording, screen, |x| {
        for row in centring.admit(x)?.samples().iter() {
            squares.iter_mut().zip(row).for_each(|(sum, value)| *sum += value * value);
            rows += 1.0;
        }
        Ok(())
    })?;
    let unit = |(squares, mean): (&f64, &f64)| {
        let deviation = (squares / rows).sqrt();
        if deviation > CONSTANT * mean.abs() { deviation } else { mean.abs().max(1.0) }
    };
    Ok(squares.iter().zip(centring.origin().unwrap_or_default()).map(unit).collect())
}

impl<'a> Whitener<'a> {
    pub fn new(
        recording: &'a dyn Recording,
        screen: Option<&'a Screen>,
        centre: bool,
        standardise: bool,
    ) -> Result<Self> {
        let units = match standardise {
            true => deviations(recording, screen)?,
            false => vec![1.0; recording.columns()],
        };
        Ok(Self { recording, screen, centre, units })
    }

    fn pca(&self, columns: &Range<usize>, most: usize) -> Result<Pca> {
        let (width, units) = (columns.len(), &self.units[columns.clone()]);
        let of_view = |x: Samples<'_>| {
            Matrix::from_fn(x.rows(), width, |row, at| x.row(row)[columns.start + at] / units[at])
        };
        let mut pca = Pca::build(PcaSettings::default(), Shape::new(width, most.min(width)), 0)?;
        each_block(self.recording, self.screen, |x| pca.absorb(of_view(x).samples()).map(drop))?;
        // One more pass makes the variances of a sketch exact within the directions that it kept.
        let mut refinement = Refinement::new(&mut pca)?;
        if let Some(probe) = refinement.probe() {
            let mut sum = probe.zeros();
            each_block(self.recording, self.screen, |x| probe.add(of_view(x).samples(), &mut sum))?;
            refinement.advance(sum, &mut pca)?;
        }
        Ok(pca)
    }

    /// Whitens each view to at most `most` directions, and returns how many each one has.
    pub fn of_views(&self, views: &[Range<usize>], most: usize) -> Result<(Input, Vec<usize>)> {
        let inputs = self.recording.columns();
        let (mut origin, mut ranks) = (Vec::new(), Vec::new());
        let (mut forward, mut backward) = (Matrix::zeros(0, inputs), Matrix::zeros(0, inputs));
        for columns in views {
            let (pca, units) = (self.pca(columns, most)?, &self.units[columns.clone()]);
            let principal = pca.principal()?;
            let least = ABSENT * principal.variances[0];
            let rank = principal.variances.iter().filter(|variance| **variance > least).count();
            if rank == 0 {
                let cause = if pca.samples() == 1 {
                    "there is only 1 sample"
                } else {
                    "all samples are the same"
                };
                return Err(Error::Data(format!(
                    "{cause}, so there is nothing to whiten; give samples that vary"
                )));
            }
            for (matrix, sign) in [(&mut forward, -1), (&mut backward, 1)] {
                let (first, rows) =
                    (matrix.rows(), principal.scaled_components(0.5 * f64::from(sign)));
                matrix.resize(first + rank);
                for (to, from) in matrix.iter_mut().skip(first).zip(rows.iter()) {
                    for ((to, from), unit) in to[columns.clone()].iter_mut().zip(from).zip(units) {
                        *to = from * unit.powi(sign);
                    }
                }
            }
            origin.extend(principal.mean.iter().zip(units).map(|(mean, unit)| mean * unit));
            ranks.push(rank);
        }
        if !self.centre {
            // The method sees none of what remains, but inputs cannot be restored without it.
            let seen: Vec<f64> = forward.iter().map(|row| -linalg::dot(row, &origin)).collect();
            linalg::combine(&mut origin, &seen, backward.values());
        }
        Ok((Input::Whitened { origin, forward, backward }, ranks))
    }
}
