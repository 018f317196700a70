use std::f64::consts::{PI, TAU};

use proptest::prelude::*;
use simmatch_core::Matrix;
use simmatch_metrics::*;

use crate::{assert_close, gaussian, quick};

#[test]
fn sources_are_matched_up_to_order_sign_and_scale() {
    let (sources, noise) = (gaussian(20_000, 3, 0), gaussian(20_000, 4, 1));
    let outputs = Matrix::from_fn(20_000, 4, |t, i| match i {
        1 => 0.0,
        _ => 5.0 - 2.0 * (sources[(t, [2, 0, 0, 1][i])] + 1e-10 * noise[(t, i)]),
    });
    let matches = match_sources(outputs.samples(), sources.samples()).unwrap();
    assert_eq!(matches.iter().map(|found| found.output).collect::<Vec<_>>(), [2, 3, 0]);
    matches.iter().for_each(|found| assert_close(found.correlation, -1.0, 1e-12));
    assert_close(sinr(outputs.samples(), sources.samples()).unwrap(), 200.0, 1e-3);
    let silent = sinr(Matrix::zeros(20_000, 3).samples(), sources.samples()).unwrap();
    assert!(silent.is_finite() && silent < -300.0);
    assert!(sinr(sources.samples(), noise.samples()).is_err());
}

#[test]
fn amari_index_runs_from_a_permutation_to_an_even_mixture() {
    let index = |rows| amari_index(&Matrix::from_rows(rows), &Matrix::identity(2)).unwrap();
    assert_eq!(index(&[[0.0, -3.0], [2.0, 0.0]]), 0.0);
    assert_eq!(index(&[[1.0, 0.5], [0.0, 1.0]]), 0.25);
    assert_eq!(index(&[[1.0, -1.0], [1.0, 1.0]]), 1.0);
    assert_eq!(index(&[[0.0, 0.0], [0.0, 0.0]]), 1.0);
}

#[test]
fn sparsity_leaves_out_and_counts_zero_vectors() {
    let y = Matrix::from_rows(&[[0.0, -3.0, 0.0, 0.0], [0.0; 4], [2.0; 4]]);
    assert_eq!(hoyer_sparsity(y.samples()), Ok(Sparsity { mean: 0.5, zero_vectors: 1 }));
    assert_eq!(active_fraction(y.samples()), Ok(5.0 / 12.0));
}

#[test]
fn noise_blobs_and_blanks_are_not_good_filters() {
    for noise in gaussian(20, 144, 0).iter() {
        let fit = fit_gabor(noise, 12).unwrap();
        assert!(fit.r_squared < 0.5 && fit.spread > 0.8, "{fit:?}");
    }
    let bump = |at: usize| (-(at as f64 - 5.0).powi(2) / 8.0).exp();
    let blob = fit_gabor(Matrix::from_fn(12, 12, |y, x| bump(x) * bump(y)).values(), 12).unwrap();
    assert!(blob.r_squared > 0.999 && !blob.is_good(), "{blob:?}");
    assert_eq!(fit_gabor(&[0.0; 16], 4).unwrap().r_squared, 0.0);
    assert!(fit_gabor(&[0.0; 15], 4).is_err() && fit_gabor(&[f64::NAN; 16], 4).is_err());
}

proptest! {
    #![proptest_config(quick())]

    #[test]
    fn a_gabor_function_is_recovered(
        centre in (4.0..11.0, 4.0..11.0), angle in 0.01..PI - 0.01, frequency in 0.12..0.35,
        width in 1.5..2.5, length in 1.5..3.5, phase in 0.0..TAU, exponent in -6..6,
    ) {
        let filter = Matrix::from_fn(16, 16, |y, x| {
            let (x, y): (f64, f64) = (x as f64 - centre.0, y as f64 - centre.1);
            let (u, v) = (x * angle.cos() + y * angle.sin(), y * angle.cos() - x * angle.sin());
            let envelope = f64::exp(-0.5 * (f64::powi(u / width, 2) + f64::powi(v / length, 2)));
            envelope * f64::cos(TAU * frequency * u + phase) * 10_f64.powi(exponent)
        });
        let fit = fit_gabor(filter.values(), 16)?;
        prop_assert!(fit.r_squared > 1.0 - 1e-9 && fit.is_good(), "{fit:?}");
        let found = [fit.orientation, fit.frequency, fit.width, fit.length, fit.centre.0];
        for (found, expected) in found.into_iter().zip([angle, frequency, width, length, centre.0]) {
            assert_close(found, expected, 1e-4);
        }
    }
}
