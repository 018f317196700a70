use proptest::prelude::*;
use simmatch_baselines::{Contrast, FastIca};
use simmatch_core::linalg::{gram, multiply};
use simmatch_core::{BatchMethod, Encoder, Matrix};
use simmatch_metrics::{amari_index, sinr};

use crate::{assert_near, cases, moved, noise};

const ROWS: usize = 10_000;

/// Three sources, heavy-tailed or nonnegative, and their mixture by 3 patterns of 5 values.
fn mixture(contrast: Contrast, seed: u64) -> (Matrix, Matrix, Matrix) {
    let (mut sources, patterns) = (noise(ROWS, 3, seed), noise(3, 5, seed));
    for value in sources.values_mut() {
        *value = if contrast == Contrast::Tanh { value.powi(3) } else { value.max(0.0) };
    }
    (multiply(sources.view(), patterns.view()), sources, patterns)
}

proptest! {
    #![proptest_config(cases(12))]

    #[test]
    fn sources_are_unmixed_in_any_units(
        contrast in prop::sample::select(&[Contrast::Tanh, Contrast::Skew][..]),
        exponent in -60..60, seed: u64,
    ) {
        let (x, sources, patterns) = mixture(contrast, seed);
        let x = moved(&x, 2000.0, 10_f64.powi(exponent));
        let fit = FastIca { contrast, ..FastIca::default() }.fit(x.samples(), 3, seed)?;
        let y = fit.transform(x.samples())?;
        prop_assert!(fit.converged && sinr(y.samples(), sources.samples())? > 30.0);
        prop_assert!(amari_index(&fit.unmixing, &patterns.transposed())? < 0.03);
        let covariance = gram(y.samples()).scaled(1.0 / (ROWS - 1) as f64);
        for identity in [covariance, multiply(fit.unmixing.view(), fit.mixing.view().transpose())] {
            assert_near(identity.values(), Matrix::identity(3).values(), 1e-9);
        }
    }
}

#[test]
fn outputs_past_the_rank_stay_silent() {
    let (x, sources, _) = mixture(Contrast::Tanh, 0);
    let fit = FastIca::default().fit(x.samples(), 5, 0).unwrap();
    let y = fit.transform(x.samples()).unwrap();
    assert_eq!((fit.rank, y.column(3), y.column(4)), (3, vec![0.0; ROWS], vec![0.0; ROWS]));
    assert!(sinr(y.samples(), sources.samples()).unwrap() > 30.0);
}

#[test]
fn running_out_of_iterations_is_reported() {
    let settings = FastIca { max_iterations: 2, ..FastIca::default() };
    let fit = settings.fit(noise(500, 4, 0).samples(), 4, 0).unwrap();
    assert_eq!((fit.iterations, fit.converged), (2, false));
}

#[test]
fn no_pair_of_sources_stays_mixed() {
    for seed in 0..8 {
        let rng = &mut simmatch_core::random::stream(seed, "sources", 0);
        let sources = Matrix::from_fn(30_000, 10, |_, _| {
            rand::RngExt::random_range(rng, -1.0..1.0_f64).max(0.0)
        });
        let x = multiply(sources.view(), noise(10, 10, seed).view());
        let y =
            FastIca::default().fit(x.samples(), 10, seed).unwrap().transform(x.samples()).unwrap();
        assert!(sinr(y.samples(), sources.samples()).unwrap() > 32.0, "seed {seed}");
    }
}
