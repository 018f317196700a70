//! A Cholesky factorisation that can be repeated without allocating.

use std::mem::MaybeUninit;

use faer::dyn_stack::MemStack;
use faer::linalg::cholesky::llt::{factor, solve};
use faer::{Mat, MatMut, Par};

/// The factor L of a positive definite matrix L Lᵀ.
#[derive(Clone, Debug)]
pub struct Cholesky {
    lower: Mat<f64>,
    scratch: Vec<MaybeUninit<u8>>,
}

impl Default for Cholesky {
    fn default() -> Self {
        Self { lower: Mat::new(), scratch: Vec::new() }
    }
}

impl Cholesky {
    /// Factors the matrix whose lower triangle `entry` gives. False if it is not positive definite.
    #[must_use]
    #[inline]
    pub fn factor(&mut self, size: usize, entry: impl Fn(usize, usize) -> f64) -> bool {
        if self.lower.nrows() != size {
            self.allocate(size);
        }
        for column in 0..size {
            let entries = self.lower.col_as_slice_mut(column).iter_mut().enumerate();
            entries.skip(column).for_each(|(row, value)| *value = entry(row, column));
        }
        self.factor_stored()
    }

    fn allocate(&mut self, size: usize) {
        let needed = factor::cholesky_in_place_scratch::<f64>(size, Par::Seq, Default::default());
        self.lower = Mat::zeros(size, size);
        self.scratch = vec![MaybeUninit::uninit(); needed.unaligned_bytes_required()];
    }

    fn factor_stored(&mut self) -> bool {
        let (lower, stack) = (self.lower.as_mut(), MemStack::new(&mut self.scratch));
        factor::cholesky_in_place(lower, Default::default(), Par::Seq, stack, Default::default())
            .is_ok()
    }

    /// Replaces each vector in `vectors`, one after another, by the matrix's inverse times it.
    pub fn solve(&mut self, vectors: &mut [f64]) {
        let size = self.lower.nrows();
        let right = MatMut::from_column_major_slice_mut(vectors, size, vectors.len() / size);
        solve::solve_in_place(
            self.lower.as_ref(),
            right,
            Par::Seq,
            MemStack::new(&mut self.scratch),
        );
    }
}
