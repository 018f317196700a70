use proptest::prelude::*;
use simmatch_core::linalg::{self, multiply, squared_distance};
use simmatch_core::{Error, Matrix, random};
use simmatch_metrics::*;

use crate::{assert_close, gaussian, quick};

fn table_distance(x: &Matrix, y: &Matrix) -> f64 {
    let [x, y] = [x, y].map(|rows| multiply(rows.view(), rows.view().transpose()));
    squared_distance(x.values(), y.values())
}

proptest! {
    #![proptest_config(quick())]

    #[test]
    fn strain_equals_the_table_of_pairs_however_the_stream_is_cut(
        rows in 1..700_usize, n in 1..12_usize, k in 1..6_usize, cut in 1..700_usize, seed: u64,
    ) {
        let (x, y) = (gaussian(rows, n, seed), gaussian(rows, k, !seed));
        let (mut sum, silent) = (Strain::shared(n, k, 2), Matrix::zeros(rows, k));
        for (x, y) in x.samples().blocks(cut).zip(y.samples().blocks(cut)) {
            sum.add_each(x, &[y, silent.samples().slice(0..x.rows())])?;
        }
        let (cost, size) = (table_distance(&x, &y), table_distance(&x, &silent));
        assert_close(sum.value(), cost / (rows * rows) as f64, 1e-11);
        assert_close(sum.values()[1], size / (rows * rows) as f64, 1e-11);
        assert_close(sum.relative(), cost / size, 1e-11);
        prop_assert!(sum.floor()? <= sum.value());
    }

    #[test]
    fn the_principal_projection_reaches_the_floor(rows in 1..60_usize, n in 3..20_usize, seed: u64) {
        let x = gaussian(rows, n, seed);
        let mut basis = linalg::eigen(&linalg::gram(x.samples()))?.vectors;
        basis.resize(2);
        let mut sum = Strain::new(n, 2);
        sum.add(x.samples(), multiply(x.view(), basis.view().transpose()).samples())?;
        assert_close(sum.value(), sum.floor()?, 1e-11);
    }

    #[test]
    fn subspace_error_equals_the_square_matrices(
        n in 1..30_usize, k in 1..8_usize, others in 1..8_usize, seed: u64,
    ) {
        let (filters, basis) = (gaussian(k, n, seed), gaussian(others, n, !seed));
        let expected = table_distance(&filters.transposed(), &basis.transposed());
        assert_close(subspace_error(&filters, &basis)?, expected, 1e-11);
        prop_assert!((0.0..1e-24).contains(&span_error(&filters, &filters)?));
    }

    #[test]
    fn a_rotation_has_no_strain_in_any_units(exponent in -80..80, seed: u64) {
        let x = gaussian(900, 6, seed).scaled(10_f64.powi(exponent));
        let rotation = random::orthonormal(6, 6, &mut random::stream(seed, "rotation", 0));
        let y = multiply(x.view(), rotation.view());
        prop_assert!((0.0..1e-27).contains(&relative_strain(x.samples(), y.samples())?));
    }
}

#[test]
fn a_tiny_angle_is_measured_to_many_digits() {
    let (basis, tilted) = (Matrix::from_rows(&[[1.0, 0.0]]), Matrix::from_rows(&[[3.0, 3e-10]]));
    assert_close(projector_error(&tilted, &basis).unwrap() * 1e10, 2_f64.sqrt(), 1e-5);
    assert_close(orthonormality_error(&tilted).unwrap(), 64.0, 1e-14);
}

#[test]
fn dependent_filters_span_nothing_more() {
    let basis = Matrix::from_rows(&[[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]);
    let filters = Matrix::from_rows(&[[0.0, 0.0, 0.0], [1.0, 1.0, 0.0], [2.0, 2.0, 0.0]]);
    assert_close(span_error(&filters, &basis).unwrap(), 1.0, 1e-14);
    assert_close(span_error(&Matrix::zeros(2, 3), &basis).unwrap(), 2.0, 1e-14);
}

#[test]
fn captured_variance_ignores_offsets_and_filter_lengths() {
    let x = Matrix::from_rows(&[[1e9 + 2.0, 5.0], [1e9 - 2.0, 5.0], [1e9, 6.0], [1e9, 4.0]]);
    let share = captured_variance(&Matrix::from_rows(&[[7.0, 0.0]]), x.samples());
    assert_close(share.unwrap(), 0.8, 1e-14);
}

#[test]
fn a_refused_block_leaves_the_strain_as_it_was() {
    let (mut sum, x, mut y) = (Strain::new(3, 2), gaussian(4, 3, 0), gaussian(4, 2, 0));
    assert_eq!((sum.value(), sum.relative(), sum.floor()), (0.0, 0.0, Ok(0.0)));
    sum.add(x.samples(), y.samples()).unwrap();
    let before = sum.value();
    assert!(sum.add(x.samples(), y.samples().slice(0..3)).is_err());
    y[(2, 1)] = f64::NAN;
    let refusal = sum.add(x.samples(), y.samples());
    assert!(matches!(refusal, Err(Error::NonFinite { row: 2, column: 1, .. })));
    assert_eq!((sum.value(), sum.samples()), (before, 4));
    assert!(subspace_error(&x, &gaussian(2, 4, 0)).is_err());
}
