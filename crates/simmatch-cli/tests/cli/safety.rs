//! Mistakes are explained, and nothing is lost.

use super::*;

#[test]
fn mistakes_name_the_place_and_the_remedy_and_leave_nothing_behind() {
    let (bench, mut x) = (Bench::new(), noise(50, 4, 0));
    x[(31, 2)] = f64::INFINITY;
    bench.save("bad.npy", &x);
    bench.refuses("fit bad.npy -k 2 --out fit", &["bad.npy", "row 31, column 2"]);
    bench.refuses("fit absent.csv -k 2 --out fit", &["absent.csv"]);
    bench.refuses("fit digits.csv -k 99 --out fit", &["at most 65", "--transpose"]);
    bench.refuses("fit digits.csv -k 2 --method svd --out fit", &["choose from: pca, sm"]);
    bench.refuses("fit digits.csv -k 2 --set gain=2 --out fit", &["tolerance"]);
    bench.refuses("fit digits.csv -k 2 --method cca --out fit", &["--view"]);
    bench.refuses("transform digits.csv digits.csv --out y.npy", &["not a model"]);
    assert_eq!(bench.path("").read_dir().unwrap().count(), 2);
}

#[test]
fn an_earlier_fit_is_replaced_only_by_force_and_only_by_a_finished_one() {
    let bench = Bench::new();
    bench.run("fit digits.csv -k 3 --method cluster --out fit");
    let model = bench.bytes("fit/model.safetensors");
    bench.refuses("fit digits.csv -k 2 --out fit", &["--force"]);
    bench.refuses("fit fit/outputs.npy -k 2 --out fit --force", &["is an input"]);
    bench.text("bad.csv", "1,7\n4,2\n3,x\n");
    bench.refuses("fit bad.csv -k 1 --out fit --force", &["line 3"]);
    assert!(bench.bytes("fit/model.safetensors") == model);

    bench.text("fit/notes.txt", "mine");
    bench.run("fit digits.csv -k 2 --out fit --force");
    assert!(bench.summary("fit")["k"] == 2 && !bench.path("fit/labels.csv").exists());
    assert_eq!(bench.bytes("fit/notes.txt"), b"mine");
}

#[test]
fn columns_in_another_order_are_refused() {
    let bench = Bench::new();
    bench.text("first.csv", "a,b\n1,7\n4,2\n3,9\n");
    bench.text("second.csv", "b,a\n7,1\n");
    bench.run("fit first.csv -k 1 --out fit");
    bench.refuses("transform fit second.csv --out y.npy", &["`b`", "same order"]);
}

#[test]
fn a_fault_in_a_stream_keeps_what_was_learned() {
    let bench = Bench::new();
    bench.text("stream.csv", "1,7\n4,2\n5,9\n3,x\n");
    bench.refuses("fit - -k 1 --out fit <stream.csv", &["line 4", "after 3 rows"]);
    assert!(bench.run("inspect fit").contains("samples    3"));
}

#[cfg(unix)]
#[test]
fn a_fit_that_is_stopped_or_killed_resumes_to_the_same_model() {
    let (bench, fit) =
        (Bench::new(), "fit digits.csv -k 20 --method nonnegative --passes 200 --no-report");
    bench.run(&format!("{fit} --out whole"));
    for signal in ["INT", "KILL"] {
        let mut command = bench.command(&format!("{fit} --checkpoint 0 --out {signal}"));
        let mut child = command.stderr(Stdio::null()).spawn().unwrap();
        while !bench.path(signal).join("model.safetensors").exists()
            && child.try_wait().unwrap().is_none()
        {
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        Command::new("sh")
            .args(["-c", &format!("kill -{signal} {}", child.id())])
            .status()
            .unwrap();
        assert_eq!(child.wait().unwrap().code(), (signal == "INT").then_some(130));
        bench.run(&format!("{fit} --resume {signal}/model.safetensors --out {signal}"));
        assert!(
            bench.bytes(&format!("{signal}/outputs.npy")) == bench.bytes("whole/outputs.npy"),
            "{signal}"
        );
    }
}

#[cfg(unix)]
#[test]
fn a_failed_write_leaves_the_last_good_fit() {
    let bench = Bench::new();
    bench.run("fit digits.csv -k 2 --out fit");
    let before = ["fit/model.safetensors", "fit/outputs.npy"].map(|name| bench.bytes(name));
    // A limit on the size of files fails writes as a full disk does.
    let script = "trap '' XFSZ; ulimit -f 8; exec \"$0\" fit digits.csv -k 5 --out fit --force";
    let mut command = Command::new("sh");
    let output = command
        .args(["-c", script, env!("CARGO_BIN_EXE_simmatch")])
        .current_dir(bench.path(""))
        .output()
        .unwrap();
    assert!(
        output.status.code() == Some(1)
            && String::from_utf8_lossy(&output.stderr).contains("cannot write")
    );
    assert!(before == ["fit/model.safetensors", "fit/outputs.npy"].map(|name| bench.bytes(name)));
}
