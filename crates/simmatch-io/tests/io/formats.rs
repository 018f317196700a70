//! Binary formats, as NumPy, SciPy, h5py, tifffile and Pillow write them.

use super::*;

fn table() -> Matrix {
    Matrix::from_fn(5, 6, |row, column| ((6 * row + column) * 7 % 11) as f64)
}

#[test]
fn every_format_gives_the_same_rows_in_any_order() {
    for (name, wanted) in FILES.into_iter().chain([("frames", ""), ("half.h5", "")]) {
        let dataset = simmatch_io::open(file(name), &variable(wanted)).unwrap();
        assert_eq!(dataset.load().unwrap(), table(), "{name} {wanted}");
        assert_eq!(dataset.gather(&[4, 0]).unwrap(), table().samples().select(&[4, 0]), "{name}");
    }
    let times = load(file("old.h5"), &variable("acquisition/imaging/timestamps")).unwrap();
    assert_eq!(times.values(), [0.0, 1.0, 2.0, 3.0, 4.0]);
    let mask = load(file("v7.mat"), &variable("mask")).unwrap();
    assert_eq!(mask, Matrix::from_fn(5, 6, |row, column| f64::from(table()[(row, column)] > 5.0)));
}

#[test]
fn samples_may_be_columns_with_labels_in_another_variable() {
    let (labels, drop) = (Some("labels".into()), vec!["-1".into()]);
    let options = Options { transpose: true, labels, drop, ..variable("turned") };
    let dataset = simmatch_io::open(file("arrays.npz"), &options).unwrap();
    assert_eq!(dataset.load().unwrap(), Matrix::from_view(table().view().get(.., ..5)));
    assert_eq!(dataset.labels().unwrap(), ["3", "1", "3", "2", "1"]);
}

#[test]
fn several_candidates_are_listed_and_complex_values_refused() {
    assert_refused(load(file("v5.mat"), &variable("")), &["--var", "`stack`", "`trial.rates`"]);
    assert_refused(load(file("v5.mat"), &variable("trial")), &["choose from: `trial.rates`"]);
    assert_refused(load(file("v5.mat"), &variable("trial.name")), &["not numeric"]);
    for name in ["arrays.npz", "v7.mat"] {
        assert_refused(load(file(name), &variable("waves")), &["complex"]);
    }
}

#[test]
fn patches_are_seeded_windows_without_their_mean() {
    let options = |seed| Options { patch: Some(2), patches: 50, seed, ..Options::default() };
    let patches = load(file("frames"), &options(1)).unwrap();
    assert_eq!((patches.rows(), patches.columns()), (50, 4));
    assert!(
        patches.iter().all(|patch| patch.iter().sum::<f64>().abs() < 1e-12 && patch[0] != patch[1])
    );
    assert_eq!(patches, load(file("frames"), &options(1)).unwrap());
    assert_ne!(patches, load(file("frames"), &options(2)).unwrap());
}

#[test]
fn a_table_too_large_for_memory_is_transposed_on_disk() {
    let (folder, rows, columns) = (tempfile::tempdir().unwrap(), 2100, 4100);
    let path = folder.path().join("large.npy");
    let x = Matrix::from_fn(rows, columns, |row, column| (row * columns + column) as f64);
    simmatch_io::write_array(&path, &x).unwrap();
    assert!(
        load(&path, &Options { transpose: true, ..Options::default() }).unwrap() == x.transposed()
    );
}
