//! Every online method of the registry, learning and transforming, at two sizes, on one thread.
#![allow(missing_docs)]

use std::time::Duration;

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use simmatch::{Matrix, Model, Spec, linalg, random, registry};

/// Mixtures of sparse nonnegative sources, which every method can make sense of.
fn mixtures(rows: usize, columns: usize) -> Matrix {
    let rng = &mut random::stream(0, "bench", 0);
    let sources = Matrix::from_fn(rows, columns, |_, at| {
        random::normal(rng).max(0.0) / (1.0 + at as f64).sqrt()
    });
    linalg::multiply(sources.view(), random::orthonormal(columns, columns, rng).view())
}

fn methods(criterion: &mut Criterion) {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    let (registry, rows) = (registry(), 4000);
    for method in registry.methods().iter().filter(|method| method.is_online()) {
        let mut group = criterion.benchmark_group(method.name);
        group.throughput(Throughput::Elements(rows as u64));
        for (inputs, outputs) in [(64, 8), (640, 32)] {
            let mut model = Model::new(&registry, Spec::new(method.name, outputs), inputs).unwrap();
            let (x, size) = (mixtures(rows, model.training_width()), format!("{inputs}x{outputs}"));
            model.partial_fit(x.samples()).unwrap();
            group.bench_function(BenchmarkId::new("learn", &size), |timer| {
                timer.iter(|| model.partial_fit(x.samples()).unwrap())
            });
            let x = Matrix::from_view(x.view().get(.., ..inputs));
            group.bench_function(BenchmarkId::new("transform", &size), |timer| {
                timer.iter(|| model.transform(x.samples()).unwrap())
            });
        }
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(50)).measurement_time(Duration::from_millis(200)).nresamples(1001);
    targets = methods
}
criterion_main!(benches);
