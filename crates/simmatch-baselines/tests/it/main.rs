//! The offline baselines against closed forms, naive references and their own invariances.

mod batch_pca;
mod every_method;
mod fastica;
mod kmeans;
mod olshausen_field;
mod symmetric_nmf;

use proptest::test_runner::{Config, RngSeed};
use simmatch_core::{Matrix, linalg, random};

/// A few seeded cases, with no files left behind.
fn cases(cases: u32) -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(cases) }
}

fn noise(rows: usize, columns: usize, seed: u64) -> Matrix {
    random::gaussian(rows, columns, &mut random::stream(seed, "noise", rows as u64))
}

/// Every value plus `offset`, then times `scale`.
fn moved(x: &Matrix, offset: f64, scale: f64) -> Matrix {
    Matrix::from_fn(x.rows(), x.columns(), |i, j| (x[(i, j)] + offset) * scale)
}

/// `rows` samples with noise of size `spread` around `centres`, sorted by cluster, and their labels.
fn clusters(centres: &Matrix, rows: usize, spread: f64, seed: u64) -> (Matrix, Vec<usize>) {
    let labels: Vec<usize> = (0..rows).map(|row| row * centres.rows() / rows).collect();
    let mut x = centres.samples().select(&labels);
    linalg::add_scaled(x.values_mut(), spread, noise(rows, centres.columns(), seed).values());
    (x, labels)
}

#[track_caller]
fn assert_near(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (at, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((found - expected).abs() <= tolerance, "entry {at}: {found} is not {expected}");
    }
}
