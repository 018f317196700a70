use proptest::prelude::*;
use simmatch_baselines::{Coding, DictionaryUpdate, OlshausenField, OlshausenFieldFit};
use simmatch_core::linalg::{dot, multiply, multiply_add};
use simmatch_core::{BatchMethod, Encoder, Matrix, Samples};

use crate::{assert_near, cases, noise};

/// Twenty atoms of 16 values, and samples that each mix about two of them. Some are blank.
fn planted(seed: u64) -> (Matrix, Matrix) {
    let (atoms, mut codes) = (noise(20, 16, seed), noise(3000, 20, seed));
    codes.values_mut().iter_mut().filter(|code| code.abs() < 1.65).for_each(|code| *code = 0.0);
    (multiply(codes.view(), atoms.view()), atoms)
}

fn atoms_found(fit: &OlshausenFieldFit, atoms: &Matrix) -> usize {
    let near = |atom, other| dot(atom, other).powi(2) > 0.95 * dot(atom, atom);
    atoms.iter().filter(|atom| fit.dictionary.iter().any(|other| near(*atom, other))).count()
}

const UPDATES: [DictionaryUpdate; 2] = [DictionaryUpdate::Online, DictionaryUpdate::Gradient];

/// The objective has local minima that merge two atoms, so single runs find from 14 to 20.
#[test]
fn most_planted_atoms_are_found_with_or_without_an_outlier() {
    for (update, outlier) in UPDATES.into_iter().flat_map(|update| [(update, 0.0), (update, 3e3)]) {
        let found = |seed| {
            let (mut x, atoms) = planted(seed);
            x.extend(noise(1, 16, seed).scaled(outlier).samples());
            let settings = OlshausenField { update, ..OlshausenField::default() };
            atoms_found(&settings.fit(x.samples(), 20, seed).unwrap(), &atoms)
        };
        assert!((0..5).map(found).sum::<usize>() >= 5 * 16, "{update:?}, outlier {outlier}");
    }
}

proptest! {
    #![proptest_config(cases(8))]

    #[test]
    fn units_do_not_change_the_atoms(exponent in -60..60, seed: u64) {
        let (x, scale) = (planted(seed).0, 10_f64.powi(exponent));
        for update in UPDATES {
            let settings = OlshausenField { update, passes: Some(2), ..OlshausenField::default() };
            let plain = settings.fit(x.samples(), 20, seed)?;
            let scaled = settings.fit(x.clone().scaled(scale).samples(), 20, seed)?;
            assert_near(scaled.dictionary.values(), plain.dictionary.values(), 1e-8);
            assert_near(&[scaled.lambda / scale], &[plain.lambda], 1e-12);
        }
    }

    #[test]
    fn both_codings_meet_the_optimality_conditions(lambda in 0.1..2.0, seed: u64) {
        let x = noise(100, 10, seed);
        for coding in [Coding::CoordinateDescent, Coding::Fista] {
            let settings = OlshausenField { lambda, absolute: true, coding, passes: Some(3), ..Default::default() };
            let fit = settings.fit(x.samples(), 16, seed)?;
            let (y, mut residuals) = (fit.transform(x.samples())?, x.clone());
            multiply_add(residuals.view_mut(), -1.0, y.view(), fit.dictionary.view());
            let pulls = multiply(residuals.view(), fit.dictionary.view().transpose());
            for (y, pull) in y.values().iter().zip(pulls.values()) {
                let gap = if *y == 0.0 { pull.abs() - lambda } else { (pull - lambda.copysign(*y)).abs() };
                prop_assert!(gap < 1e-4);
            }
            fit.dictionary.iter().for_each(|atom| assert_near(&[dot(atom, atom)], &[1.0], 1e-12));
        }
    }
}

#[test]
fn the_objective_of_orthonormal_atoms_has_a_closed_form() {
    let (dictionary, coding) = (Matrix::identity(2), Coding::default());
    let fit = OlshausenFieldFit { dictionary, lambda: 1.0, coding, revived: 0 };
    assert_eq!(fit.objective(Samples::one(&[-3.0, 0.5])), Ok(0.5 * 1.25 + 2.0));
}

#[test]
fn atoms_that_start_out_of_reach_are_revived() {
    // No random atom responds at so high a threshold, so only revival can begin the learning.
    let atoms = Matrix::from_fn(4, 200, |i, j| f64::from(i == j));
    let x = atoms.samples().select(&[0, 1, 2, 3].repeat(10));
    let settings = OlshausenField { lambda: 0.5, absolute: true, ..OlshausenField::default() };
    let fit = settings.fit(x.samples(), 4, 0).unwrap();
    assert!(fit.revived >= 4);
    assert_eq!(atoms_found(&fit, &atoms), 4);
}
