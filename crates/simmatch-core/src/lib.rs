//! Objectives, neural dynamics and learning rules of similarity matching networks.
//!
//! A [`Network`] is feedforward weights on an exact block kernel plus a [`Rule`] for its neurons.
//! Most rules are an [`Objective`]: a penalty on single outputs. [`Options`] choose the
//! [`Dynamics`] and the learning [`Schedule`]. Networks and online baselines all implement
//! [`Learner`], and a [`Registry`] finds them by name.
//!
//! | In the papers | Here |
//! |---|---|
//! | n, k | [`Shape::inputs`], [`Shape::outputs`] |
//! | X (n × T) | [`Samples`], one sample in each row |
//! | W^YX, W^YY | [`Weights::feedforward`], [`Weights::lateral`] |
//! | F | [`Encoder::filters`] |

pub mod conformance;
mod dynamics;
mod error;
mod interface;
pub mod interrupt;
pub mod linalg;
mod matrix;
mod network;
mod objective;
mod preparation;
pub mod random;
mod registry;
mod rule;
mod rules;
mod schedule;
mod snapshot;
mod synapses;
mod units;

pub use dynamics::{Dynamics, Energy, Lateral, Scheme, Workspace};
pub use error::{Error, Result, ensure};
pub use faer;
pub use interface::{
    BatchMethod, Encoder, Learner, OnlineMethod, Recording, Report, Shape, Storable, Weights,
};
pub use matrix::{Matrix, Samples};
pub use network::{DEAD_BELOW, Network, NetworkSettings, initial_weights};
pub use objective::{
    Calibration, Layer, Linear, Nonnegative, Objective, SoftThreshold, Sparse, Strengths,
};
pub use preparation::{Pairing, Preparation};
pub use registry::{
    Fitted, Method, Registry, Settings, apply_settings, parse_setting, to_settings,
};
pub use rule::{Optimum, Options, Rule, Step, Update};
pub use rules::{
    Equalising, HardThreshold, Interneurons, Recruiting, Recruits, SeparationSettings,
    SourceSeparation,
};
pub use schedule::{Clock, Schedule};
pub use snapshot::Snapshot;
pub use units::{Arrival, Units};
