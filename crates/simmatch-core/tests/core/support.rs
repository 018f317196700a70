//! Data and comparisons that several test modules use.

use proptest::test_runner::{Config, RngSeed};
use simmatch_core::{Learner, Matrix, Options, Rule, Schedule, linalg, random};

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() }
}

/// Gaussian samples with the given eigenvalues, and the eigenvectors as rows.
pub fn coloured(spectrum: &[f64], samples: usize, seed: u64) -> (Matrix, Matrix) {
    let (mut rng, size) = (random::stream(seed, "test data", 0), spectrum.len());
    let basis = random::orthonormal(size, size, &mut rng);
    let latent =
        Matrix::from_fn(samples, size, |_, at| spectrum[at].sqrt() * random::normal(&mut rng));
    (linalg::multiply(latent.view(), basis.view()), basis)
}

pub fn decaying(inputs: usize, samples: usize, seed: u64) -> Matrix {
    let spectrum: Vec<f64> = (1..=inputs).map(|rank| 0.5 + 4.0 / rank as f64).collect();
    coloured(&spectrum, samples, seed).0
}

/// The rule's options with the papers' literal units and tightly settled dynamics.
pub fn literal<R: Rule>(schedule: Schedule) -> Options {
    let dynamics = R::options().dynamics.with_tolerance(1e-13);
    Options { power: Some(1.0), ..Options::new(schedule, dynamics) }
}

/// Feeds the samples in pieces whose sizes cycle through `cuts`.
pub fn learn_in_pieces(learner: &mut dyn Learner, x: &Matrix, cuts: &[usize]) -> Matrix {
    let (mut y, mut sizes) = (Matrix::zeros(0, learner.shape().outputs), cuts.iter().cycle());
    while y.rows() < x.rows() {
        let end = x.rows().min(y.rows() + sizes.next().unwrap());
        y.extend(learner.learn(x.samples().slice(y.rows()..end)).unwrap().samples());
    }
    y
}

#[track_caller]
pub fn assert_close(found: &Matrix, expected: &Matrix, tolerance: f64) {
    let size = expected.values().iter().fold(0.0, |most: f64, value| most.max(value.abs()));
    assert_eq!((found.rows(), found.columns()), (expected.rows(), expected.columns()));
    for (at, (found, expected)) in found.values().iter().zip(expected.values()).enumerate() {
        assert!((found - expected).abs() <= tolerance * size, "entry {at}: {found} for {expected}");
    }
}

/// ‖FᵀF − VᵀV‖², the slow way, against the first rows of `basis`.
pub fn subspace_error(filters: &Matrix, basis: &Matrix) -> f64 {
    let target = linalg::gram(basis.samples().slice(0..filters.rows()));
    linalg::squared_distance(linalg::gram(filters.samples()).values(), target.values())
}
