//! Running, sharing out and verifying experiments.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};
use simmatch::{Matrix, Objective, Options, Registry, Result, registry};
use tempfile::tempdir;

fn run_with(registry: &Registry, words: &str, paths: &[&Path]) -> Result<()> {
    let mut paths = paths.iter();
    let word = |word: &str| if word == "{}" { paths.next().unwrap().into() } else { word.into() };
    simmatch_experiments::run(
        registry,
        words.split(' ').map(word).collect::<Vec<std::ffi::OsString>>(),
    )
}

fn run(words: &str, paths: &[&Path]) -> Result<()> {
    run_with(&registry(), words, paths)
}

fn files(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let paths =
        folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file());
    paths
        .map(|path| (path.file_name().unwrap().display().to_string(), fs::read(&path).unwrap()))
        .collect()
}

fn median(folder: &Path, series: &str) -> f64 {
    let table = fs::read_to_string(folder.join("data.csv")).unwrap();
    let line = table.lines().find(|line| line.starts_with(&format!("{series},"))).unwrap();
    line.split(',').nth(4).unwrap().parse().unwrap()
}

#[test]
fn fig2_meets_the_reference_medians_on_several_seeds() {
    let reference = [
        ("strain", [14.75, 12.30, 11.81], 0.3),
        ("subspace", [2.1, -8.3, -18.6], 1.0),
        ("orthonormality", [-13.4, -34.8, -55.0], 1.5),
    ];
    for seed in 0..5 {
        let out = tempdir().unwrap();
        run(&format!("fig2 --seed {seed} --out {{}}"), &[out.path()]).unwrap();
        for (metric, medians, tolerance) in reference {
            for (samples, expected) in [100, 1000, 10_000].into_iter().zip(medians) {
                let found = median(&out.path().join("fig2"), &format!("sm,{metric},{samples}"));
                assert!(
                    (found - expected).abs() <= tolerance,
                    "seed {seed}: {metric} at {samples} is {found}"
                );
            }
        }
    }
}

#[test]
fn every_experiment_gives_the_same_bytes_on_any_number_of_threads() {
    let outs = [1, 3].map(|threads| {
        let out = tempdir().unwrap();
        run(&format!("all --quick --threads {threads} --out {{}}"), &[out.path()])
            .map(|()| out)
            .unwrap()
    });
    let ids: Vec<_> =
        outs[0].path().read_dir().unwrap().map(|entry| entry.unwrap().file_name()).collect();
    assert_eq!(ids.len(), 17);
    for id in ids {
        assert!(files(&outs[0].path().join(&id)) == files(&outs[1].path().join(&id)), "{id:?}");
    }
}

#[test]
fn unknown_names_list_the_valid_ones() {
    assert!(run("fig3", &[]).unwrap_err().to_string().contains("fig2"));
    assert!(run("fig2 --set sample=5", &[]).unwrap_err().to_string().contains("`samples`"));
    assert!(run("fig2 --set methods.sm.gian=5", &[]).unwrap_err().to_string().contains("gain"));
}

#[test]
fn changed_settings_never_reach_the_cited_results() {
    let folder = tempdir().unwrap();
    let program = |arguments: &[&str]| {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_simmatch-experiments"));
        command.args(arguments).current_dir(folder.path()).output().unwrap()
    };
    assert!(program(&["sfa"]).status.success());
    let cited = files(&folder.path().join("results/sfa"));
    assert!(String::from_utf8_lossy(&program(&["sfa", "--quick"]).stderr).contains("scratch"));
    assert!(!program(&["sfa", "--seed", "1", "--out", "results"]).status.success());
    assert!(files(&folder.path().join("results/sfa")) == cited);
}

/// The linear network with the wrong lateral learning rate.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Broken {}

impl Objective for Broken {
    const NAME: &'static str = "sm";
    const SUMMARY: &'static str = "";

    fn penalty(&self, _: f64) -> f64 {
        0.0
    }

    fn activation(&self, input: f64, _: f64) -> f64 {
        input
    }

    fn curvature(&self) -> Option<f64> {
        Some(0.0)
    }

    fn options() -> Options {
        Options { tau: 0.51, ..Options::LINEAR }
    }
}

#[test]
fn verify_catches_an_edited_number_and_a_broken_rule() {
    let out = tempdir().unwrap();
    run("fig2 --out {}", &[out.path()]).unwrap();
    let verify = |registry| {
        run_with(&registry, "verify fig2 --results {}", &[out.path()])
            .map_err(|error| error.to_string())
    };
    assert_eq!(verify(registry()), Ok(()));
    assert!(verify(registry().with::<Broken>()).unwrap_err().contains("but the rerun gives"));

    let (table, manifest) =
        (out.path().join("fig2/data.csv"), out.path().join("fig2/manifest.json"));
    let old = fs::read_to_string(&table).unwrap();
    let new = old.replacen("sm,strain,100,1", "sm,strain,100,2", 1);
    fs::write(&table, &new).unwrap();
    assert!(verify(registry()).unwrap_err().contains("data.csv does not match its hash"));
    let forged = fs::read_to_string(&manifest)
        .unwrap()
        .replace(&simmatch_io::sha256(old), &simmatch_io::sha256(new));
    fs::write(&manifest, forged).unwrap();
    assert!(verify(registry()).unwrap_err().contains("sm strain at 100"));
}

#[test]
fn shards_of_a_study_give_the_bytes_of_one_machine() {
    let folder = tempdir().unwrap();
    let [study, whole, shared] =
        ["study.toml", "whole", "shared"].map(|name| folder.path().join(name));
    let x = simmatch::random::gaussian(200, 6, &mut simmatch::random::stream(0, "data", 0));
    simmatch_io::write_array(folder.path().join("x.csv"), &x).unwrap();
    let settings = r#"
        k = 2
        samples = 500
        metrics = ["subspace", "strain"]
        data = { source = "file", path = "x.csv" }
        methods = { sm = {}, "=oja" = { method = "oja" } }
        sweep = { key = "methods.sm.gain", values = [1, 2] }
    "#;
    fs::write(&study, settings).unwrap();
    run("run {} --out {}", &[&study, &whole]).unwrap();
    for shard in [3, 1, 2] {
        assert!(
            run("collect {} --out {}", &[&study, &shared])
                .unwrap_err()
                .to_string()
                .contains("not finished")
        );
        run(&format!("run {{}} --shard {shard}/3 --out {{}}"), &[&study, &shared]).unwrap();
    }
    run("collect {} --out {}", &[&study, &shared]).unwrap();
    assert!(files(&whole.join("study")) == files(&shared.join("study")));
    assert!(fs::read_to_string(whole.join("study/data.csv")).unwrap().contains("\n'=oja,"));

    fs::write(
        &study,
        format!("{settings}claim = [{{ text = 'x', measure = 'sm/span', at_most = 0 }}]"),
    )
    .unwrap();
    assert!(
        run("run {} --out {}", &[&study, &whole])
            .unwrap_err()
            .to_string()
            .contains("matches no line")
    );
}

#[test]
fn distances_in_a_plane_are_matched_by_two_neurons() {
    let folder = tempdir().unwrap();
    let (path, point) =
        (folder.path().join("rdm.npy"), |at: usize| ((at % 5) as f64, (at * at % 7) as f64));
    let distance = |a, b| f64::hypot(point(a).0 - point(b).0, point(a).1 - point(b).1);
    simmatch_io::write_array(&path, &Matrix::from_fn(30, 30, distance)).unwrap();
    let setting = format!("rdm={}", path.display());
    run("similarity --quick --set {} --out {}", &[Path::new(&setting), folder.path()]).unwrap();
    assert!(median(&folder.path().join("similarity"), "sm,cka,2") > 0.999);
}

const SMALL: &str = r#"
k = 2
samples = 1000
repeats = 3
metrics = ["strain", "subspace"]
offline = true
data = { source = "gaussian", inputs = 6, top = [300, 2], tail = [0.5, 0.1] }
methods = { sm = {}, pca = {}, batch-pca = {} }
"#;

/// Runs [`SMALL`] with more lines and options. Its results are in the folder `small`.
fn small(lines: &str, options: &str) -> Result<tempfile::TempDir> {
    let out = tempdir().unwrap();
    let file = out.path().join("small.toml");
    fs::write(&file, format!("{SMALL}{lines}")).unwrap();
    run(&format!("run {{}} --out {{}}{options}"), &[&file, out.path()]).map(|()| out)
}

#[test]
fn exact_methods_have_the_offline_strain() {
    let folder = small("", "").unwrap();
    let strain = |name: &str| median(&folder.path().join("small"), &format!("{name},strain,1000"));
    assert!(["pca", "batch-pca"].iter().all(|name| (strain(name) - strain("offline")).abs() < 3.0));
}

#[test]
fn lost_stability_is_recorded_with_its_remedy() {
    let options = " --set k=5 --set methods.sm.dynamics=synchronous --set methods.sm.step=1";
    let manifest =
        fs::read_to_string(small("", options).unwrap().path().join("small/manifest.json"));
    assert!(manifest.unwrap().contains("smaller `step`"));
}

#[test]
fn mistakes_in_presentation_are_refused() {
    for (lines, options, named) in [
        ("panel = [{ metric = 'subspce' }]", "", "subspce"),
        ("panel = [{ metric = 'strain', y.log = true }]", "", "decibels"),
        ("labels = { pac = 'PCA' }", "", "pac"),
        ("", " --set methods.offline.method=sm", "reference"),
        ("sweep = { key = 'k', values = [1, 2] }", " --set k=3", "sweep.values"),
    ] {
        assert!(small(lines, options).unwrap_err().to_string().contains(named), "{named}");
    }
}

#[test]
fn the_closed_form_follows_the_settings() {
    let out = tempdir().unwrap();
    let changes =
        "--set repeats=1 --set methods.fixed.threshold=2.5 --set methods.output.threshold=0.5";
    run(&format!("adaptive-rank {changes} --out {{}}"), &[out.path()]).unwrap();
    for name in ["fixed", "output"] {
        assert!(median(&out.path().join("adaptive-rank"), &format!("{name},error")) < 0.15);
    }
}
