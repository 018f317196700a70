//! The papers' equations, transcribed literally, one sample and one weight at a time.

use simmatch_core::{Matrix, linalg};

fn times(matrix: &Matrix, vector: &[f64]) -> Vec<f64> {
    matrix.iter().map(|row| row.iter().zip(vector).map(|(a, b)| a * b).sum()).collect()
}

fn solve(matrix: &Matrix, vector: Vec<f64>) -> Vec<f64> {
    linalg::solve(matrix, &Matrix::new(vector.len(), 1, vector).unwrap()).into_values()
}

pub fn run(x: &Matrix, step: impl FnMut(&[f64]) -> Vec<f64>) -> Matrix {
    let y: Vec<Vec<f64>> = x.iter().map(step).collect();
    Matrix::new(y.len(), y[0].len(), y.concat()).unwrap()
}

/// The talk's network: W^YX, W^YY and each neuron's cumulative activity D.
pub struct Talk {
    pub w: Matrix,
    pub m: Matrix,
    pub d: Vec<f64>,
}

impl Talk {
    pub fn new(w: Matrix, d0: f64) -> Self {
        Self { m: Matrix::zeros(w.rows(), w.rows()), d: vec![d0; w.rows()], w }
    }

    /// y solves (I + W^YY) y = W^YX x.
    pub fn linear(&self, x: &[f64]) -> Vec<f64> {
        let k = self.d.len();
        solve(&Matrix::from_fn(k, k, |i, j| self.m[(i, j)] + f64::from(i == j)), times(&self.w, x))
    }

    /// yᵢ ← activation(i, (W^YX x − W^YY y)ᵢ), in turn, until nothing changes.
    pub fn settle(&self, x: &[f64], activation: impl Fn(usize, f64) -> f64) -> Vec<f64> {
        let (drive, mut y) = (times(&self.w, x), vec![0.0; self.d.len()]);
        for _ in 0..10_000 {
            let before = y.clone();
            for i in 0..y.len() {
                y[i] = activation(i, drive[i] - linalg::dot(self.m.row(i), &y));
            }
            if linalg::squared_distance(&y, &before) <= 1e-30 * linalg::dot(&y, &y) {
                break;
            }
        }
        y
    }

    /// D ← keep · D + add · (c + y²), then the Hebbian and anti-Hebbian rules at rate add/D.
    pub fn learn(&mut self, x: &[f64], y: &[f64], (keep, add): (f64, f64), c: f64) {
        for i in 0..y.len() {
            let activity = c + y[i] * y[i];
            self.d[i] = keep * self.d[i] + add * activity;
            for (j, x) in x.iter().enumerate() {
                self.w[(i, j)] += add * (y[i] * x - activity * self.w[(i, j)]) / self.d[i];
            }
            for j in (0..y.len()).filter(|j| *j != i) {
                self.m[(i, j)] += add * (y[i] * y[j] - activity * self.m[(i, j)]) / self.d[i];
            }
        }
    }
}

/// Yang's projection approximation subspace tracking, with P₀ = I/d0 and forgetting factor b.
pub fn past(mut w: Matrix, d0: f64, b: f64, x: &Matrix) -> Matrix {
    let k = w.rows();
    let mut p = Matrix::identity(k).scaled(1.0 / d0);
    run(x, |x| {
        let y = times(&w, x);
        let u = times(&p, &y);
        let denominator = b + linalg::dot(&y, &u);
        p = Matrix::from_fn(k, k, |i, j| (p[(i, j)] - u[i] * u[j] / denominator) / b);
        let back = times(&w.transposed(), &y);
        w = Matrix::from_fn(k, x.len(), |i, j| w[(i, j)] + u[i] / denominator * (x[j] - back[j]));
        y
    })
}

/// The min-max network: y = M⁻¹W x, W += 2η (y xᵀ − W), M += (η/τ)(y yᵀ − M).
pub fn min_max(mut w: Matrix, tau: f64, eta: impl Fn(f64) -> f64, x: &Matrix) -> Matrix {
    let (k, mut t) = (w.rows(), 0.0);
    let mut m = Matrix::identity(k);
    run(x, |x| {
        t += 1.0;
        let y = solve(&m, times(&w, x));
        w = Matrix::from_fn(k, x.len(), |i, j| {
            w[(i, j)] + 2.0 * eta(t) * (y[i] * x[j] - w[(i, j)])
        });
        m = Matrix::from_fn(k, k, |i, j| m[(i, j)] + eta(t) / tau * (y[i] * y[j] - m[(i, j)]));
        y
    })
}
