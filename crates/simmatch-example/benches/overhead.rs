//! An objective from another crate against the built-in one that gives the same outputs.
#![allow(missing_docs)]

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use simmatch::{Learner, Network, Nonnegative, Rule, Shape, random};
use simmatch_example::Bounded;

fn time<R: Rule>(criterion: &mut Criterion, rule: R) {
    for (inputs, outputs) in [(64, 128), (784, 16)] {
        let x = random::gaussian(5000, inputs, &mut random::stream(0, "bench", 0));
        let fresh = || Network::new(rule.clone(), Shape::new(inputs, outputs), 0).unwrap();
        let mut group = criterion.benchmark_group(format!("{inputs}x{outputs}"));
        group.sample_size(20).throughput(Throughput::Elements(5000));
        group.bench_function(R::NAME, |timer| timer.iter(|| fresh().learn(x.samples()).unwrap()));
    }
}

fn overhead(criterion: &mut Criterion) {
    time(criterion, Nonnegative {});
    time(criterion, Bounded { l1: 0.0, ceiling: 1e9 });
}

criterion_group!(benches, overhead);
criterion_main!(benches);
