//! The built-in experiments. Those that only compare error curves are plain studies.

mod adaptive_rank;
mod clustering;
mod dynamics;
mod features;
mod ica;
mod kmeans_relaxation;
mod manifold;
mod olshausen_field;
mod similarity;
mod whitening;

use simmatch::{Error, Result};

use crate::definition::{Experiment, Procedure};
use crate::study;

macro_rules! built_in {
    ($($id:literal => $procedure:expr,)*) => {
        &[$(($id, include_str!(concat!("../../../../experiments/", $id, ".toml")), $procedure)),*]
    };
}

/// In the order of the talk, then the wider family.
const BUILT_IN: &[(&str, &str, Procedure)] = built_in! {
    "olshausen-field" => olshausen_field::run,
    "similarity" => similarity::run,
    "dynamics" => dynamics::run,
    "fig2" => study::run,
    "digits" => study::run,
    "tracking" => study::run,
    "kmeans-relaxation" => kmeans_relaxation::run,
    "clustering" => clustering::run,
    "features" => features::run,
    "ica" => ica::run,
    "adaptive-rank" => adaptive_rank::run,
    "whitening" => whitening::run,
    "ordered" => study::run,
    "cca" => study::run,
    "sfa" => study::run,
    "contrastive" => study::run,
    "manifold" => manifold::run,
};

pub fn built_in(id: &str) -> Result<Experiment> {
    let Some((id, text, procedure)) =
        BUILT_IN.iter().find(|entry| entry.0.eq_ignore_ascii_case(id))
    else {
        let commands = ["all", "list", "verify", "run", "collect", "draw"];
        return Err(Error::unknown(
            "experiment or command",
            id,
            BUILT_IN.iter().map(|entry| entry.0).chain(commands),
        ));
    };
    Ok(Experiment { cited: true, ..Experiment::parse(id, text, *procedure)? })
}

pub fn all() -> Result<Vec<Experiment>> {
    BUILT_IN.iter().map(|entry| built_in(entry.0)).collect()
}
