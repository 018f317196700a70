//! Each kind of text, and .npy in both directions, at two sizes.
#![allow(missing_docs)]

use std::time::Duration;

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use simmatch_core::{Recording, random};
use simmatch_io::Options;

fn readers(criterion: &mut Criterion) {
    let (folder, mut group) = (tempfile::tempdir().unwrap(), criterion.benchmark_group("read"));
    for rows in [2000, 20_000] {
        let x = random::gaussian(rows, 64, &mut random::stream(0, "bench", 0));
        let text = |name: &str, separator: &str, cell: fn(f64) -> String| {
            let line = |row: &[f64]| {
                row.iter().map(|value| cell(*value)).collect::<Vec<_>>().join(separator) + "\n"
            };
            std::fs::write(folder.path().join(name), x.iter().map(line).collect::<String>())
                .unwrap();
        };
        text("full.csv", ",", |value| value.to_string());
        text("short.txt", " ", |value| format!("{value:8.4}"));
        text("commas.csv", ";", |value| format!("{value:.6}").replace('.', ","));
        text("counts.csv", ",", |value| format!("{:.0}", 30.0 * value.abs()));
        simmatch_io::write_array(folder.path().join("x.npy"), &x).unwrap();

        let plain = ["full.csv", "short.txt", "commas.csv", "counts.csv", "x.npy"]
            .map(|name| (name, false));
        for (name, transpose) in plain.into_iter().chain([("x.npy", true)]) {
            let (path, options) =
                (folder.path().join(name), Options { transpose, ..Options::default() });
            let id = BenchmarkId::new(
                format!("{name}{}", if transpose { " transposed" } else { "" }),
                rows,
            );
            group.throughput(Throughput::BytesDecimal(path.metadata().unwrap().len()));
            group.bench_function(id, |timer| {
                timer.iter(|| simmatch_io::open(&path, &options).unwrap().load().unwrap())
            });
        }
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(100)).measurement_time(Duration::from_millis(500));
    targets = readers
}
criterion_main!(benches);
