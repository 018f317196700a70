//! Seeded random numbers. Every stream is named, so adding one never shifts another.

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use crate::{Matrix, linalg};

/// The generator: unlike `StdRng`, its stream is fixed across releases.
pub type Rng = rand_chacha::ChaCha8Rng;

/// A seed for the `index`-th use of the stream called `name`.
pub fn derive(seed: u64, name: &str, index: u64) -> u64 {
    stream(seed, name, index).random()
}

/// The generator for the `index`-th use of the stream called `name`.
pub fn stream(seed: u64, name: &str, index: u64) -> Rng {
    // FNV-1a, because the standard library's hashers may change between releases.
    let name = name.bytes().fold(0xcbf2_9ce4_8422_2325, |hash: u64, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    });
    let key = [seed, name, index, 0].map(u64::to_le_bytes);
    Rng::from_seed(bytemuck::cast(key))
}

/// One draw from N(0, 1).
#[inline]
pub fn normal(rng: &mut Rng) -> f64 {
    rng.sample(StandardNormal)
}

/// A matrix of independent draws from N(0, 1).
pub fn gaussian(rows: usize, columns: usize, rng: &mut Rng) -> Matrix {
    Matrix::from_fn(rows, columns, |_, _| normal(rng))
}

/// Uniformly random orthonormal rows; `rows` must not exceed `columns`.
pub fn orthonormal(rows: usize, columns: usize, rng: &mut Rng) -> Matrix {
    linalg::orthonormal_rows(&gaussian(rows, columns, rng))
}

/// The numbers below `count` in random order.
pub fn permutation(count: usize, rng: &mut Rng) -> Vec<usize> {
    let mut order: Vec<usize> = (0..count).collect();
    order.shuffle(rng);
    order
}
