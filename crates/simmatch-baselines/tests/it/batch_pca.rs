use proptest::prelude::*;
use simmatch_baselines::{BatchPca, BatchPcaFit};
use simmatch_core::linalg::{self, multiply};
use simmatch_core::{BatchMethod, Encoder, Matrix};

use crate::{assert_near, cases, moved, noise};

fn fit(x: &Matrix, k: usize) -> BatchPcaFit {
    BatchPca::default().fit(x.samples(), k, 0).unwrap()
}

/// Checks a fit against the eigenpairs of the covariance, written out.
fn assert_exact(x: &Matrix, k: usize, tolerance: f64) {
    let (rows, n, found) = (x.rows(), x.columns(), fit(x, k));
    let mean: Vec<f64> = (0..n).map(|j| x.column(j).iter().sum::<f64>() / rows as f64).collect();
    let centred = Matrix::from_fn(rows, n, |i, j| x[(i, j)] - mean[j]);
    let covariance = linalg::gram(centred.samples()).scaled(1.0 / (rows - 1) as f64);
    let mut expected = linalg::eigen(&covariance).unwrap();
    expected.vectors.resize(k);
    linalg::fix_signs(&mut expected.vectors);
    assert_eq!(found.rank, k);
    assert_near(found.components.values(), expected.vectors.values(), tolerance);
    assert_near(&found.variances, &expected.values[..k], 1e-12 * expected.values[0]);
    assert_near(&[found.total_variance / expected.values.iter().sum::<f64>()], &[1.0], 1e-12);
    let scores = multiply(centred.view(), found.components.view().transpose());
    assert_near(found.transform(x.samples()).unwrap().values(), scores.values(), 1e-9);
}

#[test]
fn an_offset_costs_no_digits() {
    let found = fit(&Matrix::from_rows(&[[1e12 + 1.0, 1e12], [1e12, 1e12 + 1.0]]), 2);
    let half = 0.5_f64.sqrt();
    assert_near(found.components.values(), &[half, -half, 0.0, 0.0], 1e-14);
    assert_near(&found.variances, &[1.0, 0.0], 1e-14);
}

#[test]
fn surplus_components_are_zero_and_the_rank_is_reported() {
    for (rows, n) in [(200, 10), (8, 40), (1000, 500), (500, 1000), (700, 1200)] {
        let x = moved(&multiply(noise(rows, 3, 0).view(), noise(3, n, 1).view()), 2000.0, 1.0);
        let found = fit(&x, 5);
        assert_eq!((found.rank, &found.variances[3..]), (3, &[0.0; 2][..]));
        assert!(found.components.values()[3 * n..].iter().all(|value| *value == 0.0));
    }
    for rows in [1, 2] {
        let found = fit(&noise(1, 8, 0).samples().select(&vec![0; rows]), 3);
        assert_eq!((found.rank, found.total_variance, found.variances), (0, 0.0, vec![0.0; 3]));
    }
}

#[test]
fn an_outlying_row_is_treated_exactly() {
    for (rows, n) in [(300, 12), (1000, 500)] {
        let mut x = noise(rows, n, 2);
        x.row_mut(7).iter_mut().for_each(|value| *value *= 1000.0);
        assert_exact(&x, 4, 1e-4);
    }
}

#[test]
fn large_problems_match_the_covariance_by_every_route() {
    for (rows, n) in [(1000, 450), (450, 600), (600, 700)] {
        let x = noise(rows, n, 3);
        let decaying = Matrix::from_fn(rows, n, |i, j| 500.0 + x[(i, j)] / (1.0 + j as f64).sqrt());
        assert_exact(&decaying, 5, 1e-6);
        assert_exact(&x, 2, 1e-4);
        let exact = BatchPca { tolerance: 0.0 }.fit(decaying.samples(), 5, 0).unwrap();
        assert_near(&exact.variances, &fit(&decaying, 5).variances, 1e-11);
    }
}

#[test]
fn a_variance_repeated_many_times_is_found_each_time() {
    let length = |column| if column < 40 { 3.0 } else { 1.0 };
    let x = Matrix::from_fn(1200, 600, |i, j| match i / 2 == j {
        true => length(j) * if i % 2 == 0 { 1.0 } else { -1.0 },
        false => 0.0,
    });
    assert_near(&fit(&x, 30).variances, &[18.0 / 1199.0; 30], 1e-12);
}

proptest! {
    #![proptest_config(cases(32))]

    #[test]
    fn tall_and_wide_data_match_the_covariance(rows in 4..60_usize, n in 3..60_usize, seed: u64) {
        assert_exact(&noise(rows, n, seed), 3, 1e-9);
    }

    #[test]
    fn units_and_offsets_do_not_matter(rows in 4..60_usize, exponent in -60..60, seed: u64) {
        let (x, scale) = (noise(rows, 20, seed), 10_f64.powi(exponent));
        let (plain, other) = (fit(&x, 3), fit(&moved(&x, 3e4, scale), 3));
        assert_near(other.components.values(), plain.components.values(), 1e-8);
        assert_near(&[other.variances[2] / (scale * scale)], &plain.variances[2..], 1e-8);
    }
}
