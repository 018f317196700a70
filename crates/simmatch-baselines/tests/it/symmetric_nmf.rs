use proptest::prelude::*;
use simmatch_baselines::SymmetricNmf;
use simmatch_core::linalg::multiply;
use simmatch_core::{BatchMethod, Encoder, Matrix};
use simmatch_metrics::{relative_strain, similarity_matrix};

use crate::{assert_near, cases, clusters, noise};

const THOROUGH: SymmetricNmf =
    SymmetricNmf { random_starts: 1, max_sweeps: 20_000, tolerance: 0.0 };

proptest! {
    #![proptest_config(cases(24))]

    #[test]
    fn the_cost_never_rises_and_is_the_strain_of_the_factor(
        rows in 1..60_usize, n in 1..8_usize, k in 1..6_usize, sweeps in 1..9_usize, seed: u64,
    ) {
        let (x, mut start) = (noise(rows, n, seed), noise(rows, k, !seed));
        start.values_mut().iter_mut().for_each(|value| *value = value.abs());
        let mut last = 1.0;
        for max_sweeps in [sweeps, sweeps + 1] {
            let fit = SymmetricNmf { max_sweeps, ..THOROUGH }.fit_from(x.samples(), start.samples())?;
            let strain = relative_strain(x.samples(), fit.factor.samples())?;
            assert_near(&[fit.cost], &[strain], 1e-12);
            prop_assert!(strain <= last + 1e-15 && fit.costs.is_sorted_by(|a, b| a >= b));
            last = strain;
        }
    }

    #[test]
    fn the_factor_is_stationary_and_transform_reproduces_it(rows in 20..60_usize, seed: u64) {
        let x = noise(rows, 5, seed);
        let fit = THOROUGH.fit(x.samples(), 3, seed)?;
        let (y, table) = (&fit.factor, similarity_matrix(x.samples())?);
        let pull = multiply(table.view(), y.view());
        let push = multiply(similarity_matrix(y.samples())?.view(), y.view());
        for ((y, pull), push) in y.values().iter().zip(pull.values()).zip(push.values()) {
            prop_assert!(*y >= 0.0 && y.min(push - pull).abs() < 1e-4);
        }
        assert_near(fit.transform(x.samples())?.values(), y.values(), 1e-5);
    }

    #[test]
    fn units_and_the_form_of_the_similarities_do_not_matter(exponent in -40..40, seed: u64) {
        let (x, scale) = (clusters(&Matrix::identity(3), 60, 0.1, seed).0, 10_f64.powi(exponent));
        let plain = THOROUGH.fit(x.samples(), 3, seed)?;
        let x = x.scaled(scale);
        let from_table = THOROUGH.fit_similarities(&similarity_matrix(x.samples())?, 3, seed)?;
        for factor in [THOROUGH.fit(x.samples(), 3, seed)?.factor, from_table.factor] {
            let factor = factor.scaled(1.0 / scale);
            prop_assert!(relative_strain(plain.factor.samples(), factor.samples())? < 1e-12);
        }
    }
}

#[test]
fn a_hundred_thousand_samples_in_orthogonal_clusters_factor_exactly() {
    let x = clusters(&Matrix::identity(3), 100_000, 0.0, 0).0;
    let settings = SymmetricNmf { random_starts: 0, ..SymmetricNmf::default() };
    let fit = settings.fit(x.samples(), 3, 0).unwrap();
    assert!(fit.converged && relative_strain(x.samples(), fit.factor.samples()).unwrap() < 1e-14);
}

#[test]
fn bad_starts_and_tables_are_refused() {
    let x = noise(4, 4, 0);
    assert!(THOROUGH.fit_from(x.samples(), x.samples()).is_err());
    assert!(THOROUGH.fit_from(x.samples(), Matrix::identity(3).samples()).is_err());
    assert!(THOROUGH.fit_similarities(&x, 2, 0).is_err());
    assert!(THOROUGH.fit_similarities(&noise(4, 3, 0), 2, 0).is_err());
}
