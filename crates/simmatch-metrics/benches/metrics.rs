//! Each score at a small size and at ten times that size.

use std::hint::black_box;
use std::time::Duration;

use criterion::{Criterion, criterion_group, criterion_main};
use simmatch_core::{Matrix, random};
use simmatch_metrics::*;

/// Times each call under the name of its function.
macro_rules! time {
    ($criterion:ident, $size:expr, $($score:ident($($argument:expr),*)),+ $(,)?) => {$(
        $criterion.bench_function(&format!("{}/{}", stringify!($score), $size), |timer| {
            timer.iter(|| $score($(black_box($argument)),*).unwrap())
        });
    )+};
}

fn scores(criterion: &mut Criterion) {
    let rng = &mut random::stream(0, "benchmark", 0);
    for size in [1000, 10_000] {
        let (inputs, outputs) = (random::gaussian(size, 64, rng), random::gaussian(size, 8, rng));
        let (x, y, first, second) =
            (inputs.samples(), outputs.samples(), inputs.column(0), inputs.column(1));
        let filters = random::gaussian(8, 64, rng);
        let [truth, found] = [(); 2]
            .map(|()| random::permutation(size, rng).iter().map(|at| at / 10).collect::<Vec<_>>());
        time!(
            criterion,
            size,
            strain(x, y),
            relative_strain(x, y),
            captured_variance(&filters, x),
            linear_cka(x, y),
            match_sources(x, y),
            sinr(x, y),
            hoyer_sparsity(x),
            active_fraction(x),
            spearman(&first, &second),
            quantile(&first, 0.25),
            matched_accuracy(&truth, &found),
            adjusted_rand_index(&truth, &found),
            normalized_mutual_information(&truth, &found),
        );

        let (filters, basis) = (random::gaussian(16, size, rng), random::gaussian(16, size, rng));
        let mixing = basis.transposed();
        time!(
            criterion,
            size,
            subspace_error(&filters, &basis),
            span_error(&filters, &basis),
            projector_error(&filters, &basis),
            orthonormality_error(&filters),
            amari_index(&filters, &mixing),
        );

        let (few, side) = (x.slice(0..size / 10), (size / 10).isqrt());
        let table = dissimilarity_matrix(few, Distance::Correlation).unwrap();
        let patch = Matrix::from_fn(side, side, |_, _| random::normal(rng));
        time!(
            criterion,
            size / 10,
            similarity_matrix(few),
            dissimilarity_matrix(few, Distance::Euclidean),
            double_centre(&table),
            rdm_spearman(&table, &table),
            fit_gabor(patch.values(), side),
        );
    }
}

fn brief() -> Criterion {
    let criterion = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(50));
    criterion.measurement_time(Duration::from_millis(200))
}

criterion_group!(name = benches; config = brief(); targets = scores);
criterion_main!(benches);
