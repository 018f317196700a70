//! The scores against published values, brute force and their own invariances.

mod clustering;
mod features;
mod representation;
mod subspace;

use proptest::test_runner::{Config, RngSeed};
use simmatch_core::{Matrix, random};

fn quick() -> Config {
    Config {
        cases: 48,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..Config::default()
    }
}

fn gaussian(rows: usize, columns: usize, seed: u64) -> Matrix {
    random::gaussian(rows, columns, &mut random::stream(seed, "test", columns as u64))
}

#[track_caller]
fn assert_close(found: f64, expected: f64, tolerance: f64) {
    let allowed = tolerance * expected.abs().max(1.0);
    assert!((found - expected).abs() <= allowed, "{found} is not {expected}");
}
