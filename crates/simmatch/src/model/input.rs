//! What happens to a sample before the method sees it.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use simmatch_core::{Matrix, Recording, Result, Samples, linalg};

use crate::outliers::Screen;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Input {
    Raw,
    /// With the mean μ of the t samples so far, √(t/(t + 1)) (x − μ) has exactly their scatter.
    Centred {
        mean: Vec<f64>,
        weight: f64,
        kept: f64,
    },
    /// `forward` · (x − `origin`), which `backward` undoes. Both are d × n.
    Whitened {
        origin: Vec<f64>,
        forward: Matrix,
        backward: Matrix,
    },
}

/// Samples that may have been rewritten.
pub(super) enum Prepared<'a> {
    Same(Samples<'a>),
    New(Matrix),
}

impl Prepared<'_> {
    pub fn samples(&self) -> Samples<'_> {
        match self {
            Self::Same(samples) => *samples,
            Self::New(matrix) => matrix.samples(),
        }
    }
}

/// The samples that are not `rejected`, each of which is asked about once and in order.
pub(super) fn without(x: Samples<'_>, mut rejected: impl FnMut(&[f64]) -> bool) -> Prepared<'_> {
    let kept: Vec<usize> = (0..x.rows()).filter(|row| !rejected(x.row(*row))).collect();
    if kept.len() == x.rows() { Prepared::Same(x) } else { Prepared::New(x.select(&kept)) }
}

/// The samples that pass the screen, if there is one.
pub(super) fn screened<'a>(x: Samples<'a>, screen: Option<&Screen>) -> Prepared<'a> {
    screen.map_or(Prepared::Same(x), |screen| without(x, |row| screen.is_outlier(row)))
}

/// A recording as the method would see it, in order and with its glitches mended.
pub(super) struct Presented<'a> {
    pub recording: &'a dyn Recording,
    pub input: &'a Input,
    pub screen: Option<&'a Screen>,
}

impl Recording for Presented<'_> {
    fn rows(&self) -> usize {
        self.recording.rows()
    }

    fn columns(&self) -> usize {
        match self.input {
            Input::Whitened { forward, .. } => forward.rows(),
            _ => self.recording.columns(),
        }
    }

    fn block_rows(&self) -> usize {
        self.recording.block_rows()
    }

    fn read<'a>(&'a self, rows: Range<usize>, buffer: &'a mut Vec<f64>) -> Result<Samples<'a>> {
        let x = self.recording.read(rows, buffer)?;
        let mended =
            self.screen.map_or(Prepared::Same(x), |screen| Prepared::New(screen.mended(x)));
        *buffer = self.input.apply(mended.samples())?.samples().values().to_vec();
        Samples::new(buffer, self.columns())
    }
}

/// Calls `visit` on each block of a recording, checked and screened.
pub(super) fn each_block(
    recording: &dyn Recording,
    screen: Option<&Screen>,
    mut visit: impl FnMut(Samples<'_>) -> Result<()>,
) -> Result<()> {
    recording.each_block(&mut |x| {
        x.check(x.columns()).and_then(|()| visit(screened(x, screen).samples()))
    })
}

impl Input {
    pub fn centred(width: usize, forget: Option<f64>) -> Self {
        Self::Centred {
            mean: vec![0.0; width],
            weight: 0.0,
            kept: forget.map_or(1.0, |forget| 1.0 - 1.0 / forget),
        }
    }

    /// The point that is subtracted from each sample, if any.
    pub fn origin(&self) -> Option<&[f64]> {
        match self {
            Self::Raw => None,
            Self::Centred { mean: origin, .. } | Self::Whitened { origin, .. } => Some(origin),
        }
    }

    /// Prepares checked samples without changing anything.
    pub fn apply<'a>(&self, x: Samples<'a>) -> Result<Prepared<'a>> {
        Ok(match self {
            Self::Raw => Prepared::Same(x),
            Self::Centred { mean, .. } => Prepared::New(linalg::centred(x, mean)),
            Self::Whitened { origin, forward, .. } => {
                let mut whitened = Matrix::zeros(x.rows(), forward.rows());
                linalg::project(x, origin, forward, whitened.values_mut())?;
                Prepared::New(whitened)
            }
        })
    }

    /// Prepares checked samples for learning, which moves a running mean.
    pub fn admit<'a>(&mut self, x: Samples<'a>) -> Result<Prepared<'a>> {
        let Self::Centred { mean, weight, kept } = self else {
            return self.apply(x);
        };
        let mut centred = x.to_matrix();
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || {
                for row in centred.iter_mut() {
                    *weight = *kept * *weight + 1.0;
                    let share = weight.recip();
                    let root = (1.0 - share).sqrt();
                    for (value, mean) in row.iter_mut().zip(mean.iter_mut()) {
                        let gap = *value - *mean;
                        *mean += share * gap;
                        *value = root * gap;
                    }
                }
            },
        );
        Ok(Prepared::New(centred))
    }

    /// Filters on prepared samples as filters on the original ones.
    pub fn pull_filters(&self, filters: Matrix) -> Matrix {
        match self {
            Self::Whitened { forward, .. } => linalg::multiply(filters.view(), forward.view()),
            _ => filters,
        }
    }

    /// Patterns among prepared samples as patterns among the original ones.
    pub fn pull_patterns(&self, patterns: Matrix) -> Matrix {
        match self {
            Self::Whitened { backward, .. } => linalg::multiply(patterns.view(), backward.view()),
            _ => patterns,
        }
    }
}
