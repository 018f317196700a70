//! A centred block X of samples, and the two products X Bᵀ and Qᵀ X that all the time goes into.
//!
//! The block is held in panels of columns, which stay in cache and are shared out to threads. It
//! may be held in single precision, which is twice as fast. Centring and scaling always happen in
//! double precision first, so units and offsets cost no digits.

use std::ops::Range;

use rayon::prelude::*;
use simmatch_core::faer::linalg::matmul::matmul;
use simmatch_core::faer::traits::RealField;
use simmatch_core::faer::{Accum, MatMut, MatRef, Par};
use simmatch_core::{Matrix, Samples, linalg};

use super::moments::Centred;

const PANEL_WIDTH: usize = 512;

/// A number type in which products can run.
pub(super) trait Precision: RealField + Copy + Default + Into<f64> + Send + Sync {
    fn narrow(value: f64) -> Self;
}

impl Precision for f32 {
    #[inline(always)]
    fn narrow(value: f64) -> Self {
        value as Self
    }
}

impl Precision for f64 {
    #[inline(always)]
    fn narrow(value: f64) -> Self {
        value
    }
}

struct Panel<T> {
    columns: Range<usize>,
    values: Vec<T>,
}

pub(super) struct Block<T> {
    panels: Vec<Panel<T>>,
    /// What the stored values must be multiplied by.
    unit: f64,
    /// The squared length of each row.
    pub energies: Vec<f64>,
}

fn narrowed<T: Precision>(rows: Samples<'_>, columns: &Range<usize>) -> Vec<T> {
    let mut values = Vec::with_capacity(rows.rows() * columns.len());
    rows.iter()
        .for_each(|row| values.extend(row[columns.clone()].iter().map(|value| T::narrow(*value))));
    values
}

fn product<T: Precision>(left: MatRef<'_, T>, right: MatRef<'_, T>) -> Vec<T> {
    let mut values = vec![T::default(); left.nrows() * right.ncols()];
    let product = MatMut::from_row_major_slice_mut(&mut values, left.nrows(), right.ncols());
    matmul(product, Accum::Replace, left, right, T::narrow(1.0), Par::Seq);
    values
}

fn view<T>(values: &[T], columns: usize) -> MatRef<'_, T> {
    MatRef::from_row_major_slice(values, values.len() / columns, columns)
}

impl Centred<'_> {
    pub fn rows(&self) -> usize {
        self.x.rows() + usize::from(!self.bridge.is_empty())
    }

    /// Writes part of a row, divided by `unit`. The bridge is the last row.
    #[inline(always)]
    pub fn write<T: Precision>(&self, row: usize, columns: Range<usize>, unit: f64, out: &mut [T]) {
        if row == self.x.rows() {
            return out
                .iter_mut()
                .zip(&self.bridge[columns])
                .for_each(|(out, gap)| *out = T::narrow(gap / unit));
        }
        let factor = self.roots.get(row).unwrap_or(&1.0) / unit;
        let values = self.x.row(row)[columns.clone()].iter().zip(&self.mean[columns]);
        out.iter_mut()
            .zip(values)
            .for_each(|(out, (x, mean))| *out = T::narrow((x - mean) * factor));
    }

    fn energy(&self, row: usize, columns: Range<usize>) -> f64 {
        if row == self.x.rows() {
            return linalg::dot(&self.bridge[columns.clone()], &self.bridge[columns]);
        }
        let distance =
            linalg::squared_distance(&self.x.row(row)[columns.clone()], &self.mean[columns]);
        distance * self.roots.get(row).map_or(1.0, |root| root * root)
    }
}

impl<T: Precision> Block<T> {
    /// Stores `centred` divided by `unit`, which should be near its typical value.
    pub fn new(centred: &Centred<'_>, unit: f64) -> Self {
        let (rows, inputs) = (centred.rows(), centred.x.columns());
        let width = inputs.div_ceil(inputs.div_ceil(PANEL_WIDTH)).next_multiple_of(16);
        let fill = |panel: usize| {
            let columns = panel * width..inputs.min((panel + 1) * width);
            let (mut values, mut energies) =
                (vec![T::default(); rows * columns.len()], vec![0.0; rows]);
            pulp::Arch::new().dispatch(
                #[inline(always)]
                || {
                    for (row, out) in values.chunks_exact_mut(columns.len()).enumerate() {
                        centred.write(row, columns.clone(), unit, out);
                        energies[row] = centred.energy(row, columns.clone());
                    }
                },
            );
            (Panel { columns, values }, energies)
        };
        let (panels, parts): (Vec<_>, Vec<_>) =
            (0..inputs.div_ceil(width)).into_par_iter().map(fill).unzip();
        let energies = (0..rows).map(|row| parts.iter().map(|part| part[row]).sum()).collect();
        Self { panels, unit, energies }
    }

    /// The sum of squares in each column.
    pub fn column_energies(&self) -> Vec<f64> {
        let of_panel = |panel: &Panel<T>| {
            let mut sums = vec![0.0; panel.columns.len()];
            pulp::Arch::new().dispatch(
                #[inline(always)]
                || {
                    for row in panel.values.chunks_exact(sums.len()) {
                        sums.iter_mut()
                            .zip(row)
                            .for_each(|(sum, value)| *sum += (self.unit * (*value).into()).powi(2));
                    }
                },
            );
            sums
        };
        self.panels.par_iter().flat_map_iter(of_panel).collect()
    }

    /// X Bᵀ, for rows B of about unit length.
    pub fn project(&self, basis: &Matrix) -> Matrix {
        let part = |panel: &Panel<T>| {
            let (basis, width) = (narrowed(basis.samples(), &panel.columns), panel.columns.len());
            product(view(&panel.values, width), view(&basis, width).transpose())
        };
        let mut sum = Matrix::zeros(self.energies.len(), basis.rows());
        // A few panels at a time bounds the memory; adding in order ignores the thread count.
        for panels in self.panels.chunks(16) {
            for part in panels.par_iter().map(part).collect::<Vec<_>>() {
                sum.values_mut()
                    .iter_mut()
                    .zip(part)
                    .for_each(|(sum, part)| *sum += self.unit * part.into());
            }
        }
        sum
    }

    /// Adds `factor` · Qᵀ X to `sum`, for `weights` Q with one row for each row of the block.
    pub fn add_weighted(&self, weights: Samples<'_>, factor: f64, sum: &mut Matrix) {
        let narrow: Vec<T> = narrowed(weights, &(0..weights.columns()));
        let (weights, factor) = (view(&narrow, weights.columns()).transpose(), factor * self.unit);
        let mut parts: Vec<Vec<&mut [f64]>> = self.panels.iter().map(|_| Vec::new()).collect();
        for row in sum.iter_mut() {
            parts
                .iter_mut()
                .zip(row.chunks_mut(self.panels[0].columns.len()))
                .for_each(|(part, row)| part.push(row));
        }
        self.panels.par_iter().zip(parts).for_each(|(panel, rows)| {
            let added = product(weights, view(&panel.values, panel.columns.len()));
            for (row, added) in rows.into_iter().zip(added.chunks_exact(panel.columns.len())) {
                row.iter_mut().zip(added).for_each(|(sum, added)| *sum += factor * (*added).into());
            }
        });
    }
}
