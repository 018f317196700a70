//! Data and references that several test modules use.

use simmatch::*;

pub fn digits() -> (Matrix, Vec<usize>) {
    let text = include_str!("../../../../experiments/data/optdigits_1797.csv");
    let values =
        text.lines().flat_map(|line| line.split(',')).map(|cell| cell.trim().parse().unwrap());
    let table = Matrix::new(1797, 65, values.collect()).unwrap();
    (
        Matrix::from_view(table.view().get(.., ..64)),
        table.iter().map(|row| row[64] as usize).collect(),
    )
}

pub fn sorted(x: &Matrix, labels: &[usize]) -> (Matrix, Vec<usize>) {
    let mut order: Vec<usize> = (0..labels.len()).collect();
    order.sort_by_key(|row| labels[*row]);
    (x.samples().select(&order), order.iter().map(|row| labels[*row]).collect())
}

/// Gaussian samples with the given eigenvalues, and the eigenvectors as rows.
pub fn coloured(spectrum: &[f64], samples: usize, seed: u64) -> (Matrix, Matrix) {
    let (mut rng, size) = (random::stream(seed, "test data", 0), spectrum.len());
    let basis = random::orthonormal(size, size, &mut rng);
    let latent =
        Matrix::from_fn(samples, size, |_, at| spectrum[at].sqrt() * random::normal(&mut rng));
    (times(&latent, &basis), basis)
}

pub fn times(left: &Matrix, right: &Matrix) -> Matrix {
    linalg::multiply(left.view(), right.view())
}

pub fn mapped(x: &Matrix, map: impl Fn(f64) -> f64) -> Matrix {
    Matrix::from_fn(x.rows(), x.columns(), |row, column| map(x[(row, column)]))
}

pub fn untrained(spec: Spec, inputs: usize) -> Model {
    Model::new(&registry(), spec, inputs).unwrap()
}

#[track_caller]
pub fn fitted(spec: Spec, x: &Matrix) -> Model {
    let (name, mut model) = (spec.method.clone(), untrained(spec, x.columns()));
    model.fit(&x.samples()).unwrap_or_else(|error| panic!("{name}: {error}"));
    model
}

pub fn summary(model: &Model, x: &Matrix) -> Summary {
    Summary::new(model, &x.samples(), &mut |_| Ok(())).unwrap()
}

/// PCA by the textbook: the top eigenpairs of the covariance of the centred samples.
pub fn exact(x: &Matrix, k: usize) -> (Vec<f64>, Matrix) {
    let centred = linalg::centred(x.samples(), &linalg::mean(x.samples()));
    let linalg::Eigen { mut values, mut vectors } =
        linalg::eigen(&linalg::gram(centred.samples()).scaled(1.0 / (x.rows() - 1) as f64))
            .unwrap();
    values.truncate(k);
    vectors.resize(k);
    (values, vectors)
}

/// The distance between two matrices, relative to the second.
pub fn gap(found: &Matrix, expected: &Matrix) -> f64 {
    let size = linalg::dot(expected.values(), expected.values()).max(f64::MIN_POSITIVE);
    (linalg::squared_distance(found.values(), expected.values()) / size).sqrt()
}

/// The median and the largest of a score over five seeds.
pub fn across_seeds(score: impl Fn(u64) -> f64) -> (f64, f64) {
    over_seeds(5, score)
}

/// As [`across_seeds`], for scores that vary too much for five to pin the median.
pub fn over_seeds(count: u64, score: impl Fn(u64) -> f64) -> (f64, f64) {
    let mut scores: Vec<f64> = (0..count).map(score).collect();
    scores.sort_by(f64::total_cmp);
    (scores[scores.len() / 2], scores[scores.len() - 1])
}
