use simmatch_core::random;
use simmatch_metrics::{span_error, subspace_error};

use super::*;

const SPECTRUM: [f64; 8] = [9.0, 4.0, 1.5, 0.3, 0.3, 0.2, 0.2, 0.1];

fn data(spectrum: [f64; 8], seed: u64) -> (Matrix, Matrix) {
    let mut rng = random::stream(seed, "data", 0);
    let mut basis = random::orthonormal(8, 8, &mut rng);
    let latent = Matrix::from_fn(20_000, 8, |_, at| spectrum[at].sqrt() * random::normal(&mut rng));
    let x = linalg::multiply(latent.view(), basis.view());
    basis.resize(3);
    (x, basis)
}

fn fresh<R: OnlineRule>(seed: u64) -> Online<R> {
    Online::build(OnlineSettings::default(), Shape::new(8, 3), seed).unwrap()
}

/// Checks what every rule promises, and returns the filters with the true eigenvectors.
fn learned<R: OnlineRule>() -> (Matrix, Matrix) {
    let (x, basis) = data(SPECTRUM, 0);
    let (early, late) = (x.samples().slice(0..777), x.samples().slice(777..20_000));
    let mut learner = fresh::<R>(0);
    learner.learn(early).unwrap();
    let mut restored = Online::<R>::restore(&learner.snapshot()).unwrap();
    assert_eq!(restored.learn(late).unwrap(), learner.learn(late).unwrap());
    let filters = learner.components();
    assert!(span_error(&filters, &basis).unwrap() < 0.01, "{}", R::NAME);

    let mut in_volts = fresh::<R>(0);
    in_volts.learn(Matrix::zeros(500, 8).samples()).unwrap();
    in_volts.learn(x.scaled(1e-6).samples()).unwrap();
    assert!(linalg::squared_distance(in_volts.components().values(), filters.values()) < 1e-12);

    let (flat, _) = data([2.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0], 1);
    assert!(
        fresh::<R>(1).learn(flat.samples()).is_ok_and(|y| y.samples().check(3).is_ok()),
        "{}",
        R::NAME
    );
    (filters, basis)
}

#[test]
fn subspace_rules_find_the_span() {
    learned::<Foldiak>();
    let (filters, basis) = learned::<Oja>();
    assert!(subspace_error(&filters, &basis).unwrap() < 0.01);
}

#[test]
fn ordered_rules_find_each_eigenvector() {
    let found =
        [learned::<Sanger>(), learned::<Apex>(), learned::<Ccipca>(), learned::<IncrementalPca>()];
    for (rule, (filters, basis)) in found.iter().enumerate() {
        for (filter, eigenvector) in filters.iter().zip(basis.iter()) {
            let cosine = linalg::dot(filter, eigenvector) / linalg::dot(filter, filter).sqrt();
            assert!(cosine.abs() > 0.97, "rule {rule}: {cosine}");
        }
    }
}
