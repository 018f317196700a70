//! Ways to visit the rows of a recording without holding it in memory.

use std::ops::Range;

use simmatch_core::{Error, Matrix, Recording, Result, Samples, random};

/// A number that looks random and depends on `value` alone.
pub(crate) fn scramble(value: u64) -> u64 {
    let mixed = value.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ (mixed >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(32)
}

/// A seeded permutation that needs no table: a Feistel network, repeated until it lands in range.
pub(crate) struct Shuffle {
    count: u64,
    half_bits: u32,
    keys: [u64; 6],
}

impl Shuffle {
    pub fn new(count: usize, seed: u64, pass: u64) -> Self {
        let half_bits = count.max(2).next_power_of_two().ilog2().div_ceil(2);
        let seed = random::derive(seed, "pass", pass);
        let keys = std::array::from_fn(|round| random::derive(seed, "round", round as u64));
        Self { count: count as u64, half_bits, keys }
    }

    pub fn row(&self, position: usize) -> usize {
        let (mask, mut value) = ((1 << self.half_bits) - 1, position as u64);
        loop {
            let (mut left, mut right) = (value >> self.half_bits, value & mask);
            for key in self.keys {
                (left, right) = (right, left ^ (scramble(right ^ key) & mask));
            }
            value = (left << self.half_bits) | right;
            if value < self.count {
                return value as usize;
            }
        }
    }
}

/// The given rows, checked so that an error names the row in the recording.
pub(crate) fn gather(recording: &dyn Recording, rows: &[usize]) -> Result<Matrix> {
    let gathered = recording.gather(rows)?;
    match gathered.samples().check(recording.columns()) {
        Err(Error::NonFinite { row, column, value }) => {
            Err(Error::NonFinite { row: rows[row], column, value })
        }
        checked => checked.map(|()| gathered),
    }
}

/// At most `most` rows drawn from all over a recording, in their order, with their positions.
///
/// It takes fewer if they would fill more than 64 MB.
pub fn spread_sample(recording: &dyn Recording, most: usize) -> Result<(Matrix, Vec<usize>)> {
    let count = recording.rows().min(most).min(((1 << 23) / recording.columns().max(1)).max(16));
    // Evenly spaced rows could fall in step with a periodic recording.
    let shuffle = Shuffle::new(recording.rows(), 0, 0);
    let mut rows: Vec<usize> = (0..count).map(|position| shuffle.row(position)).collect();
    rows.sort_unstable();
    Ok((gather(recording, &rows)?, rows))
}

/// Two recordings side by side, for methods that take two views or background data.
pub struct Paired<'a> {
    first: &'a dyn Recording,
    second: &'a dyn Recording,
}

impl<'a> Paired<'a> {
    /// Two views of the same samples.
    pub fn views(first: &'a dyn Recording, second: &'a dyn Recording) -> Result<Self> {
        Error::check_size("rows in the second view, as in the first", first.rows(), second.rows())?;
        Ok(Self { first, second })
    }

    /// Target samples, each with a background sample. The shorter recording is repeated.
    pub fn background(target: &'a dyn Recording, background: &'a dyn Recording) -> Result<Self> {
        Error::check_size(
            "columns in the background, as in the data",
            target.columns(),
            background.columns(),
        )?;
        if target.rows().min(background.rows()) == 0 {
            return Err(Error::Data(
                "the data and the background must each have at least one row".into(),
            ));
        }
        Ok(Self { first: target, second: background })
    }
}

impl Recording for Paired<'_> {
    fn rows(&self) -> usize {
        self.first.rows().max(self.second.rows())
    }

    fn columns(&self) -> usize {
        self.first.columns() + self.second.columns()
    }

    fn read<'a>(&'a self, rows: Range<usize>, buffer: &'a mut Vec<f64>) -> Result<Samples<'a>> {
        *buffer = self.gather(&rows.collect::<Vec<_>>())?.into_values();
        Samples::new(buffer, self.columns())
    }

    fn gather(&self, rows: &[usize]) -> Result<Matrix> {
        let side = |side: &dyn Recording, name: &str| {
            let rows: Vec<usize> = rows.iter().map(|row| row % side.rows()).collect();
            gather(side, &rows)
                .map_err(|error| Error::Data(format!("in the {name} input, {error}")))
        };
        let (first, second) = (side(self.first, "first")?, side(self.second, "second")?);
        let halves: Vec<&[f64]> =
            first.iter().zip(second.iter()).flat_map(<[_; 2]>::from).collect();
        Matrix::new(rows.len(), self.columns(), halves.concat())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shuffle_visits_every_row_once_and_mixes_the_halves() {
        for count in [1, 2, 3, 17, 1797, 4097] {
            let shuffle = Shuffle::new(count, 7, 1);
            let mut rows: Vec<usize> = (0..count).map(|position| shuffle.row(position)).collect();
            let early = rows[..count / 2].iter().filter(|row| **row < count / 2).count();
            assert!((early as f64 - count as f64 / 4.0).abs() <= (count as f64).sqrt());
            rows.sort_unstable();
            assert!(rows.into_iter().eq(0..count));
        }
    }
}
