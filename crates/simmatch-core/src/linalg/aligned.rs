//! Storage for the kernels, in which no vector straddles a cache line or needs a scalar tail.

use std::ops::{Deref, DerefMut};

use aligned_vec::{AVec, ConstAlign};

use crate::Matrix;

/// Zero-initialised values that start on a cache line.
#[derive(Clone, Debug)]
pub(crate) struct Aligned(AVec<f64, ConstAlign<64>>);

impl Aligned {
    /// Values in the widest vector that the kernels use.
    pub const LANES: usize = 8;

    pub fn zeros(length: usize) -> Self {
        Self(AVec::from_iter(64, std::iter::repeat_n(0.0, length)))
    }

    /// The rows of `matrix`, each padded with zeros to whole vectors.
    pub fn padded(matrix: &Matrix) -> Self {
        let stride = matrix.columns().next_multiple_of(Self::LANES);
        let mut padded = Self::zeros(matrix.rows() * stride);
        for (to, from) in padded.chunks_exact_mut(stride.max(1)).zip(matrix.iter()) {
            to[..from.len()].copy_from_slice(from);
        }
        padded
    }

    /// Undoes [`padded`](Self::padded) for a square matrix.
    pub fn unpadded(&self, size: usize) -> Matrix {
        let stride = size.next_multiple_of(Self::LANES);
        Matrix::from_fn(size, size, |row, column| self[row * stride + column])
    }
}

impl Default for Aligned {
    fn default() -> Self {
        Self::zeros(0)
    }
}

impl Deref for Aligned {
    type Target = [f64];

    #[inline(always)]
    fn deref(&self) -> &[f64] {
        &self.0
    }
}

impl DerefMut for Aligned {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.0
    }
}
