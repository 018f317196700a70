use proptest::prelude::*;
use simmatch_core::Matrix;
use simmatch_core::linalg::dot;
use simmatch_metrics::*;

use crate::{assert_close, gaussian, quick};

fn distances(x: &Matrix) -> Matrix {
    dissimilarity_matrix(x.samples(), Distance::Euclidean).unwrap()
}

#[test]
fn scores_of_a_worked_example() {
    let x = Matrix::from_rows(&[[1.0, 0.0], [0.0, 2.0], [3.0, 1.0], [-1.0, -1.0]]);
    let y = Matrix::from_rows(&[[1.0, 0.0], [0.0, 2.0], [3.0, 0.0], [0.0, 0.0]]);
    assert_close(linear_cka(x.samples(), y.samples()).unwrap(), 0.787765, 1e-6);
    assert_close(rdm_spearman(&distances(&x), &distances(&y)).unwrap(), 0.610569, 1e-6);
    assert_eq!(similarity_matrix(x.samples()).unwrap().row(2), [3.0, 2.0, 10.0, -4.0]);
}

#[test]
fn correlation_distance_runs_from_zero_to_two() {
    let x = Matrix::from_rows(&[[1., 2., 3.], [12., 14., 16.], [3., 2., 1.], [1., 0., 1.]]);
    let table = dissimilarity_matrix(x.samples(), Distance::Correlation).unwrap();
    for (found, expected) in table.row(0).iter().zip([0.0, 0.0, 2.0, 1.0]) {
        assert_close(*found, expected, 1e-14);
    }
}

#[test]
fn quantiles_interpolate() {
    let found = [0.0, 0.25, 0.5, 1.0].map(|q| quantile(&[8.0, 1.0, 4.0, 2.0], q).unwrap());
    assert_eq!(found, [1.0, 1.75, 3.0, 8.0]);
    assert!(quantile(&[], 0.5).is_err() && quantile(&[1.0], f64::NAN).is_err());
    assert_eq!(decibels(100.0), 20.0);
}

#[test]
fn undefined_and_oversized_requests_are_refused() {
    assert!(spearman(&[1.0, f64::NAN, 3.0], &[f64::NAN, 2.0, 3.0]).is_err());
    assert!(spearman(&[1.0, 1.0], &[1.0, 2.0]).is_err());
    let constant = Matrix::zeros(3, 2);
    assert!(dissimilarity_matrix(constant.samples(), Distance::Correlation).is_err());
    assert!(linear_cka(constant.samples(), constant.samples()).is_err());
    assert!(double_centre(&constant).is_err());
    assert!(similarity_matrix(Matrix::zeros(MOST_PAIRWISE_SAMPLES + 1, 1).samples()).is_err());
}

proptest! {
    #![proptest_config(quick())]

    #[test]
    fn alignment_is_the_cosine_of_the_double_centred_distances(
        rows in 2..40_usize, n in 1..40_usize, exponent in -60..60, seed: u64,
    ) {
        let (x, y) = (gaussian(rows, n, seed), gaussian(rows, 3, !seed));
        let (a, b) = (double_centre(&distances(&x))?, double_centre(&distances(&y))?);
        let gap = a[(0, 0)] - 2.0 * a[(0, 1)] + a[(1, 1)];
        assert_close(gap, distances(&x)[(0, 1)].powi(2), 1e-12);
        let cosine = dot(a.values(), b.values()) / (a.view().norm_l2() * b.view().norm_l2());
        let moved = Matrix::from_fn(rows, n, |i, j| (x[(i, j)] + 1e3) * 10_f64.powi(exponent));
        assert_close(linear_cka(moved.samples(), y.samples())?, cosine, 1e-9);
    }
}
