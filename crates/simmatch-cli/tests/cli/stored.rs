//! Models of format version 1, which every later release must open. Never regenerate them.
//!
//! Each is `simmatch fit samples.npy -k 2 --method NAME`, stored with its outputs for the first
//! 20 samples. `sketch` is `pca` with that solver, and `waiting` is `features` on a short stream.

use super::*;

fn stored(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/version-1").join(name)
}

#[test]
fn every_method_opens_transforms_and_goes_on_learning() {
    let (bench, registry) = (Bench::new(), simmatch::registry());
    let x = bench.load(stored("samples.npy"));
    bench.save("x.npy", &x.samples().slice(0..20).to_matrix());
    for name in registry.methods().iter().map(|method| method.name).chain(["sketch", "waiting"]) {
        std::fs::copy(stored(&format!("{name}.safetensors")), bench.path("model")).unwrap();
        bench.run("transform model x.npy --out y.npy");
        assert!(
            gap(&bench.load("y.npy"), &bench.load(stored(&format!("{name}.npy")))) < 2e-3,
            "{name}"
        );

        let snapshot = simmatch_io::read_model(bench.path("model")).unwrap();
        let mut model = simmatch::Model::restore(&registry, &snapshot).unwrap();
        let more = simmatch::Samples::new(x.values(), model.training_width()).unwrap();
        assert_eq!(model.partial_fit(more).is_ok(), model.method().is_online(), "{name}");
    }
}
