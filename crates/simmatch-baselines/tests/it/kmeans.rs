use proptest::prelude::*;
use simmatch_baselines::{KMeans, KMeansFit, kmeans_plus_plus};
use simmatch_core::linalg::squared_distance;
use simmatch_core::{BatchMethod, Encoder, Matrix, random};
use simmatch_metrics::matched_accuracy;

use crate::{assert_near, cases, clusters, moved, noise};

fn fit(x: &Matrix, k: usize, seed: u64) -> KMeansFit {
    KMeans::default().fit(x.samples(), k, seed).unwrap()
}

fn accuracy(x: &Matrix, truth: &[usize], k: usize, seed: u64) -> f64 {
    matched_accuracy(truth, &fit(x, k, seed).predict(x.samples()).unwrap()).unwrap()
}

#[test]
fn clusters_in_use_are_reported_when_samples_repeat() {
    for (distinct, copies, k) in [(2, 1, 3), (2, 700, 3), (16, 1, 11), (11, 300, 11), (1, 5, 2)] {
        let x = clusters(&noise(distinct, 3, 0), distinct * copies, 0.0, 0).0;
        let found = fit(&x, k, 0);
        assert_eq!((found.clusters_in_use, found.converged), (distinct.min(k), true));
        assert!(distinct > k || found.inertia < 1e-20);
    }
}

#[test]
fn seeding_repeats_no_sample_while_others_remain() {
    let (x, labels) = clusters(&noise(9, 40, 0), 900, 0.0, 0);
    let rows = kmeans_plus_plus(x.samples(), 9, &mut random::stream(0, "seeding", 0)).unwrap();
    let mut picked: Vec<usize> = rows.iter().map(|&row| labels[row]).collect();
    picked.sort_unstable();
    assert!(picked.into_iter().eq(0..9));
}

proptest! {
    #![proptest_config(cases(24))]

    #[test]
    fn the_result_is_a_fixed_point_of_the_plain_iteration(
        rows in 1..4000_usize, n in 1..20_usize, k in 1..20_usize, seed: u64,
    ) {
        let x = noise(rows, n, seed);
        let found = KMeans { tolerance: 0.0, restarts: 1, ..KMeans::default() }.fit(x.samples(), k, seed)?;
        let (indicators, mut sums) = (found.transform(x.samples())?, Matrix::zeros(k, n));
        let mut inertia = 0.0;
        for (row, indicator) in x.iter().zip(indicators.iter()) {
            let distances = found.centres.iter().map(|centre| squared_distance(row, centre));
            let (label, least) = distances.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).unwrap();
            prop_assert_eq!((indicator[label], indicator.iter().sum::<f64>()), (1.0, 1.0));
            (0..n).for_each(|j| sums[(label, j)] += row[j] - found.centres[(label, j)]);
            inertia += least;
        }
        assert_near(sums.values(), &vec![0.0; k * n], 1e-9);
        assert_near(&[found.inertia], &[inertia], 1e-8);
    }

    #[test]
    fn four_clusters_on_a_line_are_found_in_any_units(exponent in -60..60, seed: u64) {
        let line = Matrix::from_fn(4, 2, |cluster, _| cluster as f64);
        let (x, truth) = clusters(&line, 2000, 0.08, seed);
        prop_assert_eq!(accuracy(&moved(&x, 3e4, 10_f64.powi(exponent)), &truth, 4, seed), 1.0);
    }

    #[test]
    fn clusters_finer_than_single_precision_are_told_apart(seed: u64) {
        let pairs = Matrix::from_rows(&[[0.0, 0.0], [1.0, 0.0], [1e9, 0.0], [1e9, 1.0]]);
        let (x, truth) = clusters(&pairs, 2000, 0.05, seed);
        prop_assert_eq!(accuracy(&x, &truth, 4, seed), 1.0);
    }

    #[test]
    fn one_far_sample_among_many_gets_its_own_centre(seed: u64) {
        let (mut x, mut truth) = clusters(&Matrix::identity(3), 9000, 0.05, seed);
        (x[(4321, 0)], truth[4321]) = (1000.0, 3);
        prop_assert_eq!(accuracy(&x, &truth, 4, seed), 1.0);
    }
}
