//! Objectives, neural dynamics and learning rules of similarity matching networks.

mod error;
mod interface;
pub mod linalg;
mod matrix;
pub mod random;
mod snapshot;

pub use error::{Error, Result, ensure};
pub use faer;
pub use interface::{BatchMethod, Encoder, Learner, Recording, Report, Shape, Storable};
pub use matrix::{Matrix, Samples};
pub use snapshot::Snapshot;
