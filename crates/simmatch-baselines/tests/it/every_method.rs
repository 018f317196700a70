//! What holds for each offline method alike.

use simmatch_baselines::*;
use simmatch_core::{BatchMethod, Encoder, Error, Matrix, Samples};

use crate::{clusters, noise};

fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

fn conforms<M: BatchMethod>(method: M) {
    let x = clusters(&noise(3, 6, 0), 9000, 0.3, 1).0;
    let [one, three] = [1, 3].map(|count| on_threads(count, || method.fit(x.samples(), 3, 5)));
    let (fit, snapshot) = (one.unwrap(), three.unwrap().snapshot());
    assert_eq!(fit.snapshot(), snapshot, "the thread count changed the fit");
    assert!(snapshot.arrays.values().all(|array| array.rows() <= 3));
    let restored: M::Fit = snapshot.restore(M::NAME).unwrap();
    assert_eq!(restored.transform(x.samples()), fit.transform(x.samples()));

    let mut spoiled = x.clone();
    for value in [f64::NAN, f64::INFINITY, 1e200] {
        spoiled[(8000, 4)] = value;
        let refusals =
            [method.fit(spoiled.samples(), 3, 0).err(), fit.transform(spoiled.samples()).err()];
        for refusal in refusals {
            assert!(matches!(refusal, Some(Error::NonFinite { row: 8000, column: 4, .. })));
        }
    }
    let empty = Matrix::zeros(0, 6);
    assert!(method.fit(empty.samples(), 3, 0).is_err());
    assert!([0, usize::MAX].iter().all(|&k| method.fit(x.samples(), k, 0).is_err()));
    assert!(fit.transform(Samples::one(&[1.0])).is_err());
    assert_eq!(fit.transform(empty.samples()).unwrap().rows(), 0);

    let few = noise(2, 8, 2);
    let degenerate =
        [&[0][..], &[0, 0], &[0, 1], &[0, 1, 1, 0]].map(|rows| few.samples().select(rows));
    let extreme = [0.0, 1e-200, 1e-155, 1e-100, 1e99].map(|scale| noise(20, 8, 3).scaled(scale));
    for x in degenerate.iter().chain(&extreme) {
        let fit = method.fit(x.samples(), 3, 0).unwrap();
        let fit: M::Fit = fit.snapshot().restore(M::NAME).unwrap();
        for array in [fit.components(), fit.transform(x.samples()).unwrap()] {
            assert!(array.values().iter().all(|value| value.is_finite()), "for {x:?}");
        }
    }
}

#[test]
fn batch_pca() {
    conforms(BatchPca::default());
}

#[test]
fn kmeans() {
    conforms(KMeans::default());
}

#[test]
fn symmetric_nmf() {
    conforms(SymmetricNmf { max_sweeps: 10, ..SymmetricNmf::default() });
}

#[test]
fn fastica() {
    conforms(FastIca::default());
    conforms(FastIca { contrast: Contrast::Skew, ..FastIca::default() });
}

#[test]
fn olshausen_field() {
    let (coding, update) = (Coding::Fista, DictionaryUpdate::Gradient);
    conforms(OlshausenField::default());
    conforms(OlshausenField { coding, update, passes: Some(2), ..OlshausenField::default() });
}

#[test]
fn settings_out_of_range_are_refused() {
    let x = noise(10, 3, 0);
    let x = x.samples();
    let refusals = [
        BatchPca { tolerance: f64::NAN }.fit(x, 2, 0).err(),
        BatchPca::default().fit(x, 4, 0).err(),
        KMeans { restarts: 0, ..KMeans::default() }.fit(x, 2, 0).err(),
        SymmetricNmf { max_sweeps: 0, ..SymmetricNmf::default() }.fit(x, 2, 0).err(),
        FastIca { tolerance: -1.0, ..FastIca::default() }.fit(x, 2, 0).err(),
        OlshausenField { lambda: f64::NAN, ..OlshausenField::default() }.fit(x, 2, 0).err(),
        OlshausenField { batch_size: 0, ..OlshausenField::default() }.fit(x, 2, 0).err(),
    ];
    assert!(refusals.iter().all(|refusal| matches!(refusal, Some(Error::Setting { .. }))));
}
