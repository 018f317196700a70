//! Fits give the right numbers.

use simmatch::metrics::projector_error;

use super::*;

/// The top eigenpairs of the covariance, by the textbook.
fn exact(x: &Matrix, k: usize) -> (Vec<f64>, Matrix) {
    let centred = linalg::centred(x.samples(), &linalg::mean(x.samples()));
    let mut found =
        linalg::eigen(&linalg::gram(centred.samples()).scaled(1.0 / (x.rows() - 1) as f64))
            .unwrap();
    found.vectors.resize(k);
    (found.values, found.vectors)
}

#[test]
fn pca_of_the_digits_is_exact_and_transforms_both_ways() {
    let bench = Bench::new();
    bench.run("fit digits.csv --labels -1 -k 10 --out fit --image 8x8");
    let (x, components) = (bench.digits(), bench.load("fit/components.npy"));
    let (variances, basis) = exact(&x, 10);
    assert!(projector_error(&components, &basis).unwrap() < 1e-9);
    assert!(
        (bench.summary("fit")["explained_variance"][9].as_f64().unwrap() / variances[9] - 1.0)
            .abs()
            < 1e-9
    );

    let centred = linalg::centred(x.samples(), &linalg::mean(x.samples()));
    let outputs = linalg::multiply(centred.view(), components.view().transpose());
    bench.run("transform fit/model.safetensors digits.csv --drop 64 --out y.csv");
    assert!(
        gap(&bench.load("fit/outputs.npy"), &outputs) < 1e-12
            && gap(&bench.load("y.csv"), &outputs) < 1e-12
    );
    bench.run("transform fit y.csv --inverse --out back.npy");
    bench.run("transform fit back.npy --out again.npy");
    assert!(gap(&bench.load("again.npy"), &outputs) < 1e-12);
    assert!(bench.run("inspect fit/model.safetensors").contains("features   64"));
}

#[test]
fn streams_resumed_fits_and_merged_shards_equal_one_fit() {
    let bench = Bench::new();
    let x = bench.digits();
    bench.save("all.csv", &x);
    bench.save("a.npy", &x.samples().slice(0..700).to_matrix());
    bench.save("b.npy", &x.samples().slice(700..1797).to_matrix());
    for words in [
        "fit - -k 5 --out stream <all.csv",
        "fit a.npy -k 5 --out a",
        "fit b.npy -k 5 --out b",
        "merge a b/model.safetensors --out merged",
        "fit b.npy --resume a --out resumed",
    ] {
        bench.run(words);
    }
    for fit in ["stream", "merged", "resumed"] {
        assert!(
            projector_error(&bench.load(format!("{fit}/components.npy")), &exact(&x, 5).1).unwrap()
                < 1e-9,
            "{fit}"
        );
    }
    assert!(!bench.path("stream/outputs.npy").exists());
}

#[test]
fn offsets_cost_no_digits_and_a_glitch_is_named() {
    let bench = Bench::new();
    bench.text("two.csv", "10001,10000\n10000,10001\n");
    bench.run("fit two.csv -k 1 --out two");
    assert!(
        gap(
            &bench.load("two/components.npy"),
            &Matrix::from_rows(&[[1.0, -1.0]]).scaled(0.5_f64.sqrt())
        ) < 1e-12
    );
    assert!((bench.summary("two")["explained_variance"][0].as_f64().unwrap() - 1.0).abs() < 1e-12);

    let mut x = noise(500, 6, 0);
    x.row_mut(123).iter_mut().for_each(|value| *value *= 1000.0);
    bench.save("glitch.npy", &x);
    bench.run("fit glitch.npy -k 2 --out glitch");
    assert_eq!(bench.summary("glitch")["outlier_rows"], serde_json::json!([123]));
    assert!(projector_error(&bench.load("glitch/components.npy"), &exact(&x, 2).1).unwrap() < 1e-6);
}

#[test]
fn sorted_clusters_on_a_line_are_found_and_labelled() {
    let (bench, jitter) = (Bench::new(), noise(400, 2, 0).scaled(0.1));
    let line = |row: usize| {
        format!(
            "{},{},{}\n",
            2000.0 + 2.0 * (row / 100) as f64 + jitter[(row, 0)],
            jitter[(row, 1)],
            ["c", "a", "<b>", "d"][row / 100]
        )
    };
    bench.text("line.csv", &format!("x,y,kind\n{}", (0..400).map(line).collect::<String>()));
    bench.run("fit line.csv --method cluster -k 4 --labels kind --out fit");
    assert_eq!(bench.summary("fit")["ari"], 1.0);
    let (labels, means) = (bench.load("fit/labels.csv"), bench.load("fit/components.npy"));
    assert!((means[(labels[(399, 0)] as usize, 0)] - 2006.0).abs() < 0.05);
    let report = String::from_utf8(bench.bytes("fit/report.html")).unwrap();
    assert!(report.contains("&lt;b&gt;") && !report.contains("<b>"));
}

#[test]
fn two_views_and_background_data_come_from_second_files() {
    let (bench, shared) = (Bench::new(), noise(4000, 1, 9));
    let with_signal = |seed: u64, column: usize, unit: f64| {
        let x = noise(4000, 4, seed);
        Matrix::from_fn(4000, 4, |row, at| {
            unit * (x[(row, at)] + f64::from(at == column) * 3.0 * shared[(row, 0)])
        })
    };
    bench.save("a.npy", &with_signal(0, 1, 1e-6));
    bench.save("b.npy", &with_signal(1, 2, 1e3));
    bench.save("quiet.npy", &with_signal(2, 4, 1e-6));
    bench.run("fit a.npy --view b.npy --method cca -k 1 --out cca");
    bench.run("fit a.npy --background quiet.npy --method contrastive -k 1 --out contrastive");
    for fit in ["cca", "contrastive"] {
        let y = bench.load(format!("{fit}/outputs.npy"));
        assert!(
            simmatch::metrics::linear_cka(y.samples(), shared.samples()).unwrap() > 0.88,
            "{fit}"
        );
    }
}

#[test]
fn second_files_must_be_in_step_with_the_first() {
    let (bench, x) = (Bench::new(), noise(200, 2, 0));
    let table = |name: &str, header: &str, missing: usize| {
        let line = |(at, row): (usize, &[f64])| match at == missing {
            true => ",\n".to_owned(),
            false => format!("{},{}\n", row[0], row[1] * row[1]),
        };
        bench.text(
            name,
            &format!("{header}\n{}", x.iter().enumerate().map(line).collect::<String>()),
        );
    };
    table("ab.csv", "a,b", 5);
    table("cd.csv", "Session 2\nc,d", 5);
    table("dc.csv", "d,c", 5);
    table("late.csv", "c,d", 190);
    bench.run("fit ab.csv --view cd.csv --method cca -k 1 --out cca");
    bench.run("transform cca ab.csv --view cd.csv --out y.npy");
    bench.refuses("fit ab.csv --view late.csv --method cca -k 1 --out no", &["different places"]);
    for words in [
        "transform cca ab.csv --view dc.csv --out y.npy",
        "transform cca dc.csv --view cd.csv --out y.npy",
        "fit cd.csv --background dc.csv --method contrastive -k 1 --out no",
    ] {
        bench.refuses(words, &["dc.csv", "same order"]);
    }
}

#[test]
fn each_row_is_answered_before_the_next_is_sent() {
    use std::io::{BufRead, BufReader, Write};

    let bench = Bench::new();
    let mut command = bench.command("fit - --method sm -k 2 --emit --out fit");
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let (mut input, mut lines) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    let x = noise(30, 3, 0);
    let mut model =
        simmatch::Model::new(&simmatch::registry(), simmatch::Spec::new("sm", 2), 3).unwrap();
    for (x, expected) in x.iter().zip(model.learn(x.samples()).unwrap().iter()) {
        input.write_all(format!("{},{},{}\n", x[0], x[1], x[2]).as_bytes()).unwrap();
        let found: Vec<f64> =
            lines.next().unwrap().unwrap().split(',').map(|cell| cell.parse().unwrap()).collect();
        assert!(linalg::squared_distance(&found, expected) < 1e-20);
    }
    drop(input);
    assert!(child.wait().unwrap().success());
}
