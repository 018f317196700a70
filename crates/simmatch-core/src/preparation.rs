//! What a method needs done to a recording before it learns from it.

use serde::{Deserialize, Serialize};

/// A method's request to the code that fits recordings. Core itself never alters samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Preparation {
    /// Subtract the mean.
    pub centre: bool,
    /// Decorrelate the inputs and give them equal variance.
    pub whiten: bool,
    /// When whitening, keep only the k strongest directions by default.
    pub reduce: bool,
    /// Show typical samples to [`Learner::calibrate`](crate::Learner::calibrate) first.
    pub calibrate: bool,
    /// Let a fit begin with [`Learner::warm_start`](crate::Learner::warm_start).
    pub warm_start: bool,
    /// Visit a file's rows in seeded random order. Off where order carries meaning.
    pub shuffle: bool,
    /// What else a training sample holds.
    pub pairing: Pairing,
}

/// The second stream of a two-stream method.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Pairing {
    /// There is none.
    Single,
    /// A sample is two views side by side; the setting `split` is the first one's width.
    Views,
    /// A training sample is twice as wide as an input: a target, then a background sample.
    Background,
}

impl Preparation {
    /// The values as they are.
    pub const RAW: Self = Self {
        centre: false,
        whiten: false,
        reduce: true,
        calibrate: false,
        warm_start: false,
        shuffle: true,
        pairing: Pairing::Single,
    };
    /// Zero mean.
    pub const CENTRED: Self = Self { centre: true, ..Self::RAW };
    /// Zero mean and identity covariance.
    pub const WHITENED: Self = Self { whiten: true, ..Self::CENTRED };
}
