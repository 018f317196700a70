//! The linear network on the block kernel, against a plain vectorised loop, on one thread.
#![allow(missing_docs)]

use std::time::Duration;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use simmatch_core::linalg::{add_scaled, dot};
use simmatch_core::{Learner, Linear, Matrix, Network, Shape, initial_weights, random};

/// The same rule, one sample at a time, on SIMD vector operations. It keeps sums rather than
/// averages, so it has no decay to pay for, and it checks nothing.
struct PlainLoop {
    sums: Matrix,
    inverse: Matrix,
}

impl PlainLoop {
    fn learn(&mut self, x: &Matrix, outputs: &mut Matrix) {
        let mut vector = vec![0.0; self.sums.rows()];
        let times = |matrix: &Matrix, x: &[f64], product: &mut [f64]| {
            product.iter_mut().zip(matrix.iter()).for_each(|(product, row)| *product = dot(row, x));
        };
        for (x, y) in x.iter().zip(outputs.iter_mut()) {
            times(&self.sums, x, &mut vector);
            times(&self.inverse, &vector, y);
            self.sums.iter_mut().zip(&*y).for_each(|(row, y)| add_scaled(row, *y, x));
            times(&self.inverse, y, &mut vector);
            let root = (1.0 + dot(y, &vector)).sqrt().recip();
            vector.iter_mut().for_each(|entry| *entry *= root);
            self.inverse
                .iter_mut()
                .zip(&vector)
                .for_each(|(row, entry)| add_scaled(row, -entry, &vector));
        }
    }
}

fn kernel(criterion: &mut Criterion) {
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    for (inputs, outputs, samples) in
        [(64, 4, 5000), (784, 16, 1000), (1024, 64, 500), (8192, 64, 200), (8192, 256, 100)]
    {
        let shape = Shape::new(inputs, outputs);
        let x = random::gaussian(samples, inputs, &mut random::stream(0, "bench", 0));
        let mut y = Matrix::zeros(samples, outputs);
        let mut group = criterion.benchmark_group(format!("sm {inputs}x{outputs}"));
        group.throughput(Throughput::Elements(samples as u64));
        let mut network = Network::new(Linear {}, shape, 0).unwrap();
        group.bench_function("block kernel", |bencher| {
            bencher.iter(|| one_thread.install(|| network.learn_into(x.samples(), y.values_mut())));
        });
        let inverse = Matrix::identity(outputs).scaled(1.0 / 16.0);
        let mut plain = PlainLoop { sums: initial_weights(shape, 0).scaled(16.0), inverse };
        group.bench_function("plain loop", |bencher| {
            bencher.iter(|| one_thread.install(|| plain.learn(&x, &mut y)))
        });
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(300)).measurement_time(Duration::from_secs(1));
    targets = kernel
}
criterion_main!(benches);
