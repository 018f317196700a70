//! The methods that similarity matching is compared with.

mod batch_pca;
mod centring;
mod chunks;

pub use batch_pca::{BatchPca, BatchPcaFit};
