//! What real recordings do that the papers' protocols do not: steep spectra, oversampling, rare
//! events, and starts that are unlike the rest.

use rand::RngExt;
use simmatch::*;

use crate::support::*;

fn steep(seed: u64) -> Matrix {
    coloured(&(1..=32).map(|rank| f64::from(rank).powi(-2)).collect::<Vec<_>>(), 5000, seed).0
}

/// The least cosine between a filter and its own principal component.
fn least_cosine(model: &Model, x: &Matrix) -> f64 {
    let mut filters = model.components().unwrap();
    linalg::normalise_rows(&mut filters);
    let basis = exact(x, filters.rows()).1;
    let cosines =
        filters.iter().zip(basis.iter()).map(|(found, own)| linalg::dot(found, own).abs());
    cosines.fold(1.0, f64::min)
}

/// Four nonnegative sources with the given share of events, and their noisy mixtures.
fn events(rows: usize, share: f64) -> (Matrix, Matrix) {
    let mut rng = random::stream(0, "events", 0);
    let sources = Matrix::from_fn(rows, 4, |_, _| {
        f64::from(rng.random_bool(share)) * rng.random_range(0.5..2.0)
    });
    let mut x = times(&sources, &random::gaussian(4, 30, &mut rng));
    x.values_mut().iter_mut().for_each(|value| *value += 0.01 * random::normal(&mut rng));
    (sources, x)
}

fn least_correlation(model: &Model, x: &Matrix, sources: &Matrix) -> f64 {
    let matches =
        metrics::match_sources(model.transform(x.samples()).unwrap().samples(), sources.samples());
    matches.unwrap().iter().map(|found| found.correlation.abs()).fold(1.0, f64::min)
}

#[test]
fn steep_spectra_are_ordered() {
    for seed in 0..3 {
        let x = steep(seed);
        for method in ["ordered", "ordered-whitening"] {
            assert!(least_cosine(&fitted(Spec { seed, ..Spec::new(method, 12) }, &x), &x) > 0.99);
        }
        let from_random = Spec { seed, ..Spec::new("ordered", 5).with("warm_start", false) };
        assert!(least_cosine(&fitted(from_random, &x), &x) > 0.95);
    }
}

#[test]
fn whitening_leaves_a_missing_direction_silent() {
    let x = coloured(&[9.0, 1.0, 0.05, 0.0], 3000, 0).0;
    let model = fitted(Spec::new("whitening", 4), &x);
    let covariance =
        linalg::gram(model.transform(x.samples()).unwrap().samples()).scaled(1.0 / 3000.0);
    assert!(gap(&covariance, &Matrix::diagonal(&[1.0, 1.0, 1.0, 0.0])) < 0.05);
    assert_eq!((summary(&model, &x).spectrum.rank, model.components().unwrap().rows()), (3, 4));
}

#[test]
fn the_slowest_of_some_oversampled_waves_is_found() {
    let waves = Matrix::from_fn(20_000, 5, |row, wave| {
        (row as f64 * 1e-3 * std::f64::consts::TAU * [0.53, 3.1, 7.0, 12.0, 20.0][wave]
            + wave as f64)
            .sin()
    });
    let x = times(&waves, &random::gaussian(5, 5, &mut random::stream(0, "mixing", 0)));
    let slowest = Matrix::from_view(waves.view().get(.., ..1));
    assert!(least_correlation(&fitted(Spec::new("sfa", 1), &x), &x, &slowest) > 0.99);
}

#[test]
fn few_trials_of_many_neurons_give_the_signal_and_not_noise() {
    let rng = &mut random::stream(0, "trials", 0);
    let wave = Matrix::from_fn(400, 1, |row, _| (row as f64 / 15.0).sin());
    let mut x = times(&wave, &random::gaussian(1, 300, rng));
    x.values_mut().iter_mut().for_each(|value| *value += random::normal(rng));
    let [seen, unseen] = [0..200, 200..400].map(|rows| x.samples().slice(rows).to_matrix());
    let truth = wave.samples().slice(200..400).to_matrix();
    for spec in [Spec::new("cca", 1).with("split", 150), Spec::new("sfa", 1)] {
        assert!(least_correlation(&fitted(spec, &seen), &unseen, &truth) > 0.95);
    }
}

#[test]
fn threshold_networks_report_the_rank_that_they_found() {
    let spectrum: Vec<f64> = (0..30).map(|rank| if rank < 3 { 20.0 } else { 0.5 }).collect();
    let x = coloured(&spectrum, 4000, 0).0;
    for method in ["soft-threshold", "hard-threshold", "equalising"] {
        assert_eq!(summary(&fitted(Spec::new(method, 8), &x), &x).spectrum.rank, 3, "{method}");
    }
    assert_eq!(summary(&fitted(Spec::new("sm", 8), &x), &x).spectrum.rank, 8);
}

#[test]
fn rare_events_are_signal() {
    let (sources, x) = events(30_000, 0.001);
    assert!(least_correlation(&fitted(Spec::new("ica", 4), &x), &x, &sources) > 0.95);
}

#[test]
fn a_glitch_that_is_not_learned_is_not_explained_either() {
    let mut x = steep(0);
    let share =
        |x: &Matrix| summary(&fitted(Spec::new("features", 4), x), x).spectrum.captured_share;
    let clean = share(&x);
    x.row_mut(9).fill(1e4);
    assert!((share(&x) - clean).abs() < 0.1);
}

#[test]
fn learning_goes_on_after_the_baseline_shifts() {
    let x = events(3000, 0.2).1;
    let shifted = mapped(&x, |value| value + 100.0);
    for streamed in [false, true] {
        let mut model = fitted(Spec { passes: Some(1), ..Spec::new("cluster", 4) }, &x);
        if streamed { model.partial_fit(shifted.samples()) } else { model.fit(&shifted.samples()) }
            .unwrap();
        assert!(model.record().samples > 5980);
    }
}

#[test]
fn a_stream_may_start_with_a_quiet_baseline() {
    let (sources, x) = events(30_000, 0.1);
    let mut stream = events(2500, 0.0).1;
    stream.extend(x.samples());
    let cut = |rows: usize| {
        let mut model = untrained(Spec::new("ica", 4), 30);
        stream.samples().blocks(rows).for_each(|block| model.partial_fit(block).unwrap());
        model
    };
    let (whole, pieces) = (cut(40_000), cut(7));
    assert!(least_correlation(&whole, &x, &sources) > 0.95);
    assert!(gap(&pieces.components().unwrap(), &whole.components().unwrap()) < 1e-3);
}

#[test]
fn a_stream_sorted_by_cluster_is_clustered() {
    let mut rng = random::stream(0, "clusters", 0);
    let (centres, labels) =
        (random::gaussian(4, 30, &mut rng), (0..12_000).map(|row| row / 3000).collect::<Vec<_>>());
    let x = Matrix::from_fn(12_000, 30, |row, at| {
        2.0 * centres[(labels[row], at)] + random::normal(&mut rng)
    });
    let mut model = untrained(Spec::new("cluster", 4), 30);
    model.partial_fit(x.samples().slice(0..7000)).unwrap();
    let mut model = Model::restore(&registry(), &model.snapshot()).unwrap();
    model.partial_fit(x.samples().slice(7000..12_000)).unwrap();
    assert!(
        metrics::adjusted_rand_index(&labels, &model.predict(x.samples()).unwrap()).unwrap() > 0.99
    );
}

#[test]
fn a_bad_value_deep_in_a_long_block_is_placed_and_undone() {
    for (method, columns) in
        [("pca", 8), ("pca", 300), ("nonnegative", 8), ("sm", 8), ("kmeans", 8)]
    {
        for value in [f64::NAN, f64::INFINITY, -1e100] {
            let mut x = random::gaussian(9000, columns, &mut random::stream(0, "noise", 0));
            let mut model = untrained(Spec::new(method, 2), columns);
            if model.method().is_online() {
                model.partial_fit(x.samples().slice(0..700)).unwrap();
            }
            let before = model.snapshot();
            x[(6007, 5)] = value;
            let streamed = model.method().is_online().then(|| model.partial_fit(x.samples()));
            for outcome in streamed.into_iter().chain([model.fit(&x.samples())]) {
                assert!(
                    matches!(outcome, Err(Error::NonFinite { row: 6007, column: 5, .. })),
                    "{method}"
                );
            }
            assert!(model.snapshot() == before, "{method}");
        }
    }
}

#[test]
fn a_batch_method_that_stops_early_says_so() {
    let x = events(2000, 0.3).1;
    let converged = |spec| summary(&fitted(spec, &x), &x).converged;
    assert_eq!(converged(Spec::new("fastica", 4).with("max_iterations", 1)), Some(false));
    assert_eq!(converged(Spec::new("fastica", 4)), Some(true));
}
