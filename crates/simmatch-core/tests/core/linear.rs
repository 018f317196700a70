//! Exact identities of the linear network.

use proptest::prelude::*;
use simmatch_core::*;

use crate::oracle::{self, Talk};
use crate::support::*;

fn network(schedule: Schedule, weights: &Matrix) -> Network<Linear> {
    Network::with_weights(Linear {}, literal::<Linear>(schedule), weights.clone()).unwrap()
}

#[test]
fn worked_example() {
    let start = Matrix::from_rows(&[[1.0, 0.0, 0.0], [0.0, 1.0, 1.0]]);
    let mut network = network(Schedule::cumulative(1.0), &start);
    let x = Matrix::from_rows(&[[1.0, 2.0, 0.0], [0.0, 1.0, -1.0]]);
    let y = network.learn(x.samples()).unwrap();
    assert_close(&y, &Matrix::from_rows(&[[1.0, 2.0], [1.0 / 3.0, 2.0 / 3.0]]), 1e-14);
    let weights = network.weights().unwrap();
    let feedforward = [[18.0, 21.0, -3.0].map(|w| w / 19.0), [18.0, 51.0, 3.0].map(|w| w / 49.0)];
    assert_close(&weights.feedforward, &Matrix::from_rows(&feedforward), 1e-14);
    assert_close(
        &weights.lateral,
        &Matrix::from_rows(&[[0.0, 20.0 / 19.0], [20.0 / 49.0, 0.0]]),
        1e-14,
    );
}

#[test]
fn weights_are_sums_over_the_outputs_as_emitted() {
    for beta in [1.0, 0.99] {
        let (x, start) = (decaying(9, 600, 1), initial_weights(Shape::new(9, 3), 1));
        let mut network = network(Schedule::forgetting(10.0, beta), &start);
        let y = network.learn(x.samples()).unwrap();
        let (mut yx, mut yy) = (start.scaled(10.0), Matrix::identity(3).scaled(10.0));
        for (x, y) in x.iter().zip(y.iter()) {
            yx = Matrix::from_fn(3, 9, |i, j| beta * beta * yx[(i, j)] + y[i] * x[j]);
            yy = Matrix::from_fn(3, 3, |i, j| beta * beta * yy[(i, j)] + y[i] * y[j]);
        }
        let Weights { feedforward, lateral } = network.weights().unwrap();
        assert_close(&Matrix::from_fn(3, 9, |i, j| yy[(i, i)] * feedforward[(i, j)]), &yx, 1e-9);
        let with_leak = |i, j| yy[(i, i)] * (lateral[(i, j)] + f64::from(i == j));
        assert_close(&Matrix::from_fn(3, 3, with_leak), &yy, 1e-9);
        assert_close(&network.filters().unwrap(), &linalg::solve(&yy, &yx), 1e-9);
    }
}

#[test]
fn emits_the_same_outputs_as_past() {
    for beta in [1.0, 0.995] {
        let (x, start) = (decaying(12, 2000, 2), initial_weights(Shape::new(12, 4), 2));
        let y = network(Schedule::forgetting(10.0, beta), &start).learn(x.samples()).unwrap();
        assert_close(&y, &oracle::past(start, 10.0, beta * beta, &x), 1e-9);
    }
}

#[test]
fn follows_the_min_max_form_under_every_kind_of_rate() {
    let (x, start) = (decaying(10, 1500, 3), initial_weights(Shape::new(10, 3), 3));
    type Rate = fn(f64) -> f64;
    let cases: [(Schedule, f64, Rate); 4] = [
        (Schedule::cumulative(10.0), 0.5, |t| 0.5 / (t + 10.0)),
        (Schedule::decaying(2.0, 100.0), 0.1, |t| 1.0 / (t + 100.0)),
        (Schedule::decaying(2.0, 4.0), 0.5, |t| 1.0 / (t + 4.0)),
        (Schedule::constant(0.01), 0.4, |_| 0.005),
    ];
    for (schedule, tau, eta) in cases {
        let options = Options { tau, ..literal::<Linear>(schedule) };
        let mut network = Network::with_weights(Linear {}, options, start.clone()).unwrap();
        assert_close(
            &network.learn(x.samples()).unwrap(),
            &oracle::min_max(start.clone(), tau, eta, &x),
            1e-9,
        );
    }
}

#[test]
fn scaling_the_input_and_the_prior_scales_the_outputs() {
    let (x, start) = (decaying(8, 500, 4), initial_weights(Shape::new(8, 2), 4));
    let plain = network(Schedule::cumulative(10.0), &start).learn(x.samples()).unwrap();
    let scaled =
        network(Schedule::cumulative(90.0), &start).learn(x.scaled(3.0).samples()).unwrap();
    assert_close(&scaled, &plain.scaled(3.0), 1e-9);
}

#[test]
fn the_thread_count_changes_no_bit() {
    let x = random::gaussian(100, 3000, &mut random::stream(5, "wide", 0));
    let run = |threads| {
        let mut network = Network::new(Linear {}, Shape::new(3000, 40), 5).unwrap();
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| {
            (network.learn(x.samples()).unwrap(), network.transform(x.samples()).unwrap())
        })
    };
    assert!(run(1) == run(3));
}

#[test]
fn the_random_stream_is_pinned() {
    // A change here, say from a new release of rand, would change every cited result.
    let drawn = initial_weights(Shape::new(1, 1), 0);
    assert_close(&drawn, &Matrix::from_rows(&[[-2.205_822_321_101_847]]), 1e-12);
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn the_block_kernel_equals_the_talk_however_the_stream_is_cut(
        inputs in prop_oneof![2..40_usize, 390..900_usize],
        outputs in 1..40_usize,
        beta in prop_oneof![Just(1.0), 0.99..1.0],
        cuts in prop::collection::vec(1..80_usize, 1..5),
        seed: u64,
    ) {
        let x = random::gaussian(150, inputs, &mut random::stream(seed, "x", 0));
        let start = initial_weights(Shape::new(inputs, outputs.min(inputs)), seed);
        let mut talk = Talk::new(start.clone(), 10.0);
        let expected = oracle::run(&x, |x| {
            let y = talk.linear(x);
            talk.learn(x, &y, (beta * beta, 1.0), 0.0);
            y
        });
        let mut network = network(Schedule::forgetting(10.0, beta), &start);
        assert_close(&learn_in_pieces(&mut network, &x, &cuts), &expected, 1e-9);
        assert_close(&network.weights().unwrap().feedforward, &talk.w, 1e-9);
        assert_close(&network.transform(x.samples()).unwrap(), &oracle::run(&x, |x| talk.linear(x)), 1e-9);
    }

    #[test]
    fn a_restored_snapshot_continues_exactly(
        inputs in 3..30_usize,
        before in 0..200_usize,
        exact: bool,
        forget in prop::option::of(2.0..100.0),
        seed: u64,
    ) {
        let x = decaying(inputs, before + 60, seed);
        let mut options = Options::LINEAR;
        options.schedule.forget = forget;
        options.dynamics.scheme = if exact { Scheme::Exact } else { Scheme::Asynchronous };
        let mut network = Network::with_options(Linear {}, options, Shape::new(inputs, 3), seed).unwrap();
        network.learn(x.samples().slice(0..before)).unwrap();
        let stored = serde_json::to_string(&network.snapshot()).unwrap();
        let mut restored = Network::<Linear>::restore(&serde_json::from_str(&stored).unwrap()).unwrap();
        let rest = x.samples().slice(before..x.rows());
        prop_assert_eq!(restored.learn(rest).unwrap(), network.learn(rest).unwrap());
        prop_assert_eq!(restored.snapshot(), network.snapshot());
    }
}
