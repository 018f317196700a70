//! Similarity matching networks, baselines and metrics, with fits that are right by default.
//!
//! A [`Model`] is any method of the [`registry`] together with the preprocessing that it needs.
//! The command line and Python both go through it. The networks themselves, and everything needed
//! to write new ones, are re-exported from `simmatch-core`.
//!
//! ```
//! use simmatch::{Model, Spec, random, registry};
//!
//! let x = random::gaussian(500, 8, &mut random::stream(0, "data", 0));
//! let mut model = Model::new(&registry(), Spec::new("pca", 2), x.columns())?;
//! model.fit(&x.samples())?;
//! let outputs = model.transform(x.samples())?;
//! assert_eq!((outputs.rows(), outputs.columns()), (500, 2));
//! # Ok::<(), simmatch::Error>(())
//! ```

mod cluster;
pub mod family;
mod model;
mod outliers;
mod pca;
mod sampling;
mod spectrum;
mod summary;

pub use cluster::{ClusterSettings, Clusterer};
pub use model::{Model, Progress, Record, Spec, offered_settings};
pub use pca::{Pca, PcaSettings, Principal, Probe, Refinement, Solver};
pub use sampling::{Paired, spread_sample};
pub use simmatch_baselines as baselines;
pub use simmatch_core::*;
pub use simmatch_metrics as metrics;
pub use spectrum::Spectrum;
pub use summary::{ClusterScores, Summary, encode_labels};

/// Every built-in network and baseline. Add your own with [`Registry::with`].
pub fn registry() -> Registry {
    use baselines::online::{Apex, Ccipca, Foldiak, IncrementalPca, Oja, Online, Sanger};
    use family::{
        Cca, Contrastive, Generalised, Ordered, OrderedWhitening, Sfa, Tiling, Whitening,
    };

    let mut features = Method::online::<Network<Nonnegative>>();
    features.name = "features";
    features.summary = "sparse features: whitening, then the rectified network";
    features.preparation = Preparation::WHITENED;
    Registry::default()
        .with_method(Method::online::<Pca>())
        .with::<Linear>()
        .with::<Nonnegative>()
        .with_method(Method::online::<Clusterer>())
        .with_method(features)
        .with_method(Method::online::<SourceSeparation>())
        .with::<Sparse>()
        .with::<Recruiting>()
        .with::<SoftThreshold>()
        .with::<HardThreshold>()
        .with::<Equalising>()
        .with::<Whitening>()
        .with::<Ordered>()
        .with::<OrderedWhitening>()
        .with::<Generalised<Cca>>()
        .with::<Generalised<Sfa>>()
        .with::<Generalised<Contrastive>>()
        .with::<Tiling>()
        .with_method(Method::online::<Online<Oja>>())
        .with_method(Method::online::<Online<Sanger>>())
        .with_method(Method::online::<Online<Foldiak>>())
        .with_method(Method::online::<Online<Apex>>())
        .with_method(Method::online::<Online<Ccipca>>())
        .with_method(Method::online::<Online<IncrementalPca>>())
        .with_method(Method::batch::<baselines::BatchPca>(Preparation::RAW))
        .with_method(Method::batch::<baselines::KMeans>(Preparation::RAW))
        .with_method(Method::batch::<baselines::SymmetricNmf>(Preparation::RAW))
        .with_method(Method::batch::<baselines::FastIca>(Preparation::RAW))
        .with_method(Method::batch::<baselines::OlshausenField>(Preparation::WHITENED))
}
