//! The methods that similarity matching is compared with.

pub mod online;

mod batch_pca;
mod centring;
mod checks;
mod chunks;
mod fastica;
mod kmeans;
mod single;

pub use batch_pca::{BatchPca, BatchPcaFit};
pub use fastica::{Contrast, FastIca, FastIcaFit};
pub use kmeans::{KMeans, KMeansFit, kmeans_plus_plus};
