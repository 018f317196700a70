//! Each offline baseline on a few samples and on ten times as many.

use std::time::Duration;

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use simmatch_baselines::{BatchPca, FastIca, KMeans, OlshausenField, SymmetricNmf};
use simmatch_core::{BatchMethod, Encoder, Matrix, linalg, random};

/// Mixtures of heavy-tailed sources, which give every method something to find.
fn mixtures(rows: usize, columns: usize) -> Matrix {
    let rng = &mut random::stream(0, "benchmark", 0);
    let sources = Matrix::from_fn(rows, 32, |_, _| random::normal(rng).powi(3));
    linalg::multiply(sources.view(), random::gaussian(32, columns, rng).view())
}

fn time<M: BatchMethod>(criterion: &mut Criterion, method: M, n: usize, k: usize) {
    let mut group = criterion.benchmark_group(format!("{}/{n}x{k}", M::NAME));
    group.sample_size(10).warm_up_time(Duration::from_millis(100));
    group.measurement_time(Duration::from_millis(700));
    for rows in [1000, 10_000] {
        let x = mixtures(rows, n);
        let fit = || method.fit(x.samples(), k, 0).unwrap();
        let fitted = fit();
        group.throughput(Throughput::Elements(rows as u64));
        group.bench_function(BenchmarkId::new("fit", rows), |timer| timer.iter(fit));
        group.bench_function(BenchmarkId::new("transform", rows), |timer| {
            timer.iter(|| fitted.transform(x.samples()).unwrap());
        });
    }
}

/// Iterations are capped, so that the two sizes do the same work for each sample.
fn offline(criterion: &mut Criterion) {
    time(criterion, BatchPca::default(), 64, 4);
    time(criterion, BatchPca::default(), 784, 16);
    time(criterion, KMeans { max_iterations: 10, ..Default::default() }, 64, 64);
    time(criterion, SymmetricNmf { max_sweeps: 5, ..Default::default() }, 20, 10);
    time(criterion, FastIca { max_iterations: 10, ..Default::default() }, 64, 32);
    time(criterion, OlshausenField { passes: Some(1), ..Default::default() }, 64, 128);
}

criterion_group!(benches, offline);
criterion_main!(benches);
