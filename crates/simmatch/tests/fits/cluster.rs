//! `cluster` on separated clusters in awkward arrangements, and on the digits.

use simmatch::metrics::adjusted_rand_index;
use simmatch::*;

use crate::support::*;

/// Unit-variance blobs, sorted by cluster.
fn blobs(centres: &Matrix, sizes: &[usize], seed: u64) -> (Matrix, Vec<usize>) {
    let labels: Vec<usize> =
        sizes.iter().enumerate().flat_map(|(label, size)| vec![label; *size]).collect();
    let mut rng = random::stream(seed, "blobs", 0);
    (
        Matrix::from_fn(labels.len(), centres.columns(), |row, column| {
            centres[(labels[row], column)] + random::normal(&mut rng)
        }),
        labels,
    )
}

fn score(x: &Matrix, labels: &[usize], k: usize, seed: u64) -> f64 {
    let model = fitted(Spec { seed, ..Spec::new("cluster", k) }, x);
    adjusted_rand_index(labels, &model.predict(x.samples()).unwrap()).unwrap()
}

#[test]
fn separated_clusters_are_found_in_any_arrangement_on_every_seed() {
    let line = Matrix::from_fn(4, 2, |row, _| 10.0 * (row + 1) as f64);
    let grid = Matrix::from_fn(25, 2, |row, column| {
        12.0 * if column == 0 { row / 5 } else { row % 5 } as f64
    });
    let pairs = Matrix::from_rows(&[[0.0, 0.0], [14.0, 0.0], [1e4, 0.0], [1e4, 14.0]]);
    let wide = random::gaussian(6, 300, &mut random::stream(0, "centres", 0));
    let arrangements: [(&Matrix, &[usize]); 6] = [
        (&line, &[150; 4]),
        (&line, &[2000, 40, 300, 40]),
        (&grid, &[40; 25]),
        (&pairs, &[100; 4]),
        (&wide, &[80; 6]),
        (&wide, &[900, 100, 100, 50, 50, 30]),
    ];
    for (case, (centres, sizes)) in arrangements.into_iter().enumerate() {
        for seed in 0..5 {
            let (x, labels) = blobs(centres, sizes, seed);
            let found = score(&x, &labels, sizes.len(), seed);
            assert!(found > 0.999, "arrangement {case}, seed {seed}: {found}");
        }
    }
}

#[test]
fn digits_sorted_or_not() {
    let (x, labels) = digits();
    for (x, labels) in [sorted(&x, &labels), (x, labels)] {
        let (median, worst) = across_seeds(|seed| -score(&x, &labels, 10, seed));
        println!("digits ARI: median {}, worst {}", -median, -worst);
        assert!(-median >= 0.6);
    }
}

#[test]
fn components_are_the_means_of_the_clusters_without_glitches() {
    let (mut x, labels) =
        blobs(&Matrix::from_rows(&[[0.0, 0.0], [20.0, 0.0], [0.0, 20.0]]), &[200; 3], 0);
    x.row_mut(599).fill(2e4);
    let model = fitted(Spec::new("cluster", 3), &x);
    let (found, means) = (model.predict(x.samples()).unwrap(), model.components().unwrap());
    assert_eq!(adjusted_rand_index(&labels[..599], &found[..599]).unwrap(), 1.0);
    for (first, end) in [(0, 200), (200, 400), (400, 599)] {
        assert!(
            linalg::squared_distance(
                means.row(found[first]),
                &linalg::mean(x.samples().slice(first..end))
            ) < 1e-20
        );
    }
    assert_eq!(summary(&model, &x).outlier_rows, [599]);
}

#[test]
fn too_few_distinct_points_report_the_clusters_in_use() {
    let two = Matrix::from_fn(20, 2, |row, _| (row % 2) as f64);
    let sixteen = random::gaussian(16, 3, &mut random::stream(0, "few", 0));
    for method in ["cluster", "kmeans"] {
        assert_eq!(summary(&fitted(Spec::new(method, 3), &two), &two).clusters_in_use, 2);
        assert_eq!(summary(&fitted(Spec::new(method, 11), &sixteen), &sixteen).clusters_in_use, 11);
    }
}

#[test]
fn two_small_neighbours_are_kept_apart_beside_large_clusters() {
    let centres = [[0.0, 0.0], [40.0, 0.0], [0.0, 40.0], [12.0, 40.0]];
    let truth: Vec<usize> = (0..4).flat_map(|at| vec![at; [5000, 2000, 20, 20][at]]).collect();
    for seed in 0..5 {
        let mut rng = random::stream(seed, "unequal", 0);
        let x = Matrix::from_fn(truth.len(), 2, |row, at| {
            centres[truth[row]][at] + random::normal(&mut rng)
        });
        let found =
            fitted(Spec { seed, ..Spec::new("cluster", 4) }, &x).predict(x.samples()).unwrap();
        assert_eq!(metrics::matched_accuracy(&truth, &found).unwrap(), 1.0, "seed {seed}");
    }
}

#[test]
fn the_first_rows_recruit_no_surplus_neuron() {
    let x = Matrix::from_fn(900, 3, |row, at| f64::from(row % 3 == at));
    for seed in 0..50 {
        let model = fitted(Spec { seed, passes: Some(1), ..Spec::new("recruiting", 8) }, &x);
        assert_eq!(summary(&model, &x).dead_neurons.len(), 5, "seed {seed}");
    }
}
