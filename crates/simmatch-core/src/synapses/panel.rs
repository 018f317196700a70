//! A range of columns of the weights, with the two skinny products of the block kernel.
//!
//! A general matrix product repacks the weights on every call, which for a dozen samples costs as
//! much as the arithmetic. Here the weights live packed, with the block's inputs right below them.

use std::ops::Range;

use faer::MatRef;
use pulp::Simd;

use crate::linalg::{Aligned, add_scaled_with, select, vectorised};
use crate::{Matrix, Samples};

/// Rows that one tile of scalar products covers. Neurons and blocks are multiples of it.
pub(super) const TILE: usize = 4;

#[derive(Clone, Debug)]
pub(super) struct Panel {
    columns: Range<usize>,
    neurons: usize,
    block: usize,
    /// Columns, rounded up to whole cache lines.
    width: usize,
    /// An odd number of cache lines, so that rows do not compete for the same cache sets.
    stride: usize,
    /// `neurons` rows of sums, then `block` rows of inputs.
    rows: Aligned,
    /// For each input, its scalar products with the sums and with the inputs up to itself.
    pub products: Aligned,
}

impl Panel {
    pub fn new(sums: &Matrix, columns: Range<usize>, block: usize) -> Self {
        let (neurons, width) =
            (sums.rows().next_multiple_of(TILE), columns.len().next_multiple_of(8));
        let stride = width | 8;
        let mut rows = Aligned::zeros((neurons + block) * stride);
        for (to, from) in rows.chunks_exact_mut(stride).zip(sums.iter()) {
            to[..columns.len()].copy_from_slice(&from[columns.clone()]);
        }
        let products = Aligned::zeros(block * (neurons + block));
        Self { columns, neurons, block, width, stride, rows, products }
    }

    pub fn columns(&self) -> Range<usize> {
        self.columns.clone()
    }

    pub fn sums(&self, outputs: usize) -> MatRef<'_, f64> {
        MatRef::from_row_major_slice_with_stride(
            &self.rows,
            outputs,
            self.columns.len(),
            self.stride,
        )
    }

    /// Adds Σ h xᵀ over the stored inputs, multiplies by `fold`, then stores `x` and its products.
    #[inline]
    pub fn advance(&mut self, hebbian: &[f64], sparse: bool, fold: f64, x: Samples<'_>) {
        advance(self, hebbian, sparse, fold, x);
    }

    #[inline(always)]
    fn add_active_rows<S: Simd>(&mut self, simd: S, hebbian: &[f64]) {
        let (sums, inputs) = self.rows.split_at_mut(self.neurons * self.stride);
        for (sample, hebbian) in hebbian.chunks_exact(self.neurons).enumerate() {
            let input = &inputs[sample * self.stride..];
            for neuron in select(hebbian, |h| h != 0.0) {
                let sum = &mut sums[neuron * self.stride..][..self.width];
                add_scaled_with(simd, sum, hebbian[neuron], input);
            }
        }
    }

    /// Updates `ROWS` rows of sums from `first`, two vectors of each in registers at a time.
    #[inline(always)]
    fn add_tile<S: Simd, const ROWS: usize>(
        &mut self,
        simd: S,
        first: usize,
        hebbian: &[f64],
        count: usize,
    ) {
        let (stride, neurons) = (self.stride / (2 * S::F64_LANES), self.neurons);
        let pairs = S::as_mut_simd_f64s(&mut self.rows).0.as_chunks_mut::<2>().0;
        let (sums, inputs) = pairs.split_at_mut(neurons * stride);
        let sums = &mut sums[first * stride..][..ROWS * stride];
        for strip in 0..self.width / (2 * S::F64_LANES) {
            let mut held = [[simd.splat_f64s(0.0); 2]; ROWS];
            for row in 0..ROWS {
                held[row] = sums[row * stride + strip];
            }
            for sample in 0..count {
                let (input, h) =
                    (inputs[sample * stride + strip], &hebbian[sample * neurons + first..][..ROWS]);
                for row in 0..ROWS {
                    let h = simd.splat_f64s(h[row]);
                    held[row][0] = simd.mul_add_e_f64s(h, input[0], held[row][0]);
                    held[row][1] = simd.mul_add_e_f64s(h, input[1], held[row][1]);
                }
            }
            for row in 0..ROWS {
                sums[row * stride + strip] = held[row];
            }
        }
    }

    #[inline(always)]
    fn vectors<S: Simd>(&self, row: usize) -> &[S::f64s] {
        S::as_simd_f64s(&self.rows[row * self.stride..][..self.width]).0
    }

    /// The scalar products of `INPUTS` inputs from `input` with [`TILE`] rows from `first`.
    #[inline(always)]
    fn dot_tile<S: Simd, const INPUTS: usize>(&mut self, simd: S, first: usize, input: usize) {
        let (mut rows, mut inputs) = ([&[][..]; TILE], [&[][..]; INPUTS]);
        for (at, row) in rows.iter_mut().enumerate() {
            *row = self.vectors::<S>(first + at);
        }
        for (at, row) in inputs.iter_mut().enumerate() {
            *row = self.vectors::<S>(self.neurons + input + at);
        }
        let mut held = [[simd.splat_f64s(0.0); TILE]; INPUTS];
        for column in 0..self.width / S::F64_LANES {
            for row in 0..TILE {
                for at in 0..INPUTS {
                    held[at][row] =
                        simd.mul_add_e_f64s(rows[row][column], inputs[at][column], held[at][row]);
                }
            }
        }
        for (at, held) in held.iter().enumerate() {
            let products =
                &mut self.products[(input + at) * (self.neurons + self.block) + first..][..TILE];
            for row in 0..TILE {
                products[row] = simd.reduce_sum_f64s(held[row]);
            }
        }
    }
}

vectorised! {
    fn advance<S>(simd, panel: &mut Panel, hebbian: &[f64], sparse: bool, fold: f64, x: Samples<'_>) {
        let (neurons, stride) = (panel.neurons, panel.stride);
        if sparse {
            panel.add_active_rows(simd, hebbian);
        } else {
            let (count, mut first) = (hebbian.len() / neurons, 0);
            while first < neurons {
                // Tiles of six fill the registers; tiles of four even out the end.
                if (neurons - first).is_multiple_of(6) {
                    panel.add_tile::<S, 6>(simd, first, hebbian, count);
                    first += 6;
                } else {
                    panel.add_tile::<S, 4>(simd, first, hebbian, count);
                    first += 4;
                }
            }
        }
        if fold != 1.0 {
            panel.rows[..neurons * stride].iter_mut().for_each(|sum| *sum *= fold);
        }
        for row in 0..x.rows() {
            let input = &x.row(row)[panel.columns.clone()];
            panel.rows[(neurons + row) * stride..][..input.len()].copy_from_slice(input);
        }
        if x.rows() == 0 {
            return;
        }
        for first in (0..neurons + x.rows()).step_by(TILE) {
            // An input needs its overlaps with earlier inputs only.
            let mut input = first.saturating_sub(neurons);
            while input + 3 <= x.rows() {
                panel.dot_tile::<S, 3>(simd, first, input);
                input += 3;
            }
            match x.rows() - input {
                2 => panel.dot_tile::<S, 2>(simd, first, input),
                1 => panel.dot_tile::<S, 1>(simd, first, input),
                _ => {}
            }
        }
    }
}
