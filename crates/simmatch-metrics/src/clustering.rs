//! Agreement between two labellings, from the table C that counts each pair of labels.
//!
//! Labels are arbitrary numbers. Only the nonzero cells of C are stored.

use simmatch_core::{Error, Result};

use crate::assignment::heaviest_matching;

/// The share of samples labelled correctly under the best one-to-one renaming of the labels.
pub fn matched_accuracy(truth: &[usize], found: &[usize]) -> Result<f64> {
    let table = Table::new(truth, found)?;
    let matching = heaviest_matching(&table.cells, table.columns.len());
    let matched = table.cells.iter().zip(matching).flat_map(|(cells, chosen)| {
        cells.iter().filter(move |cell| Some(cell.0) == chosen).map(|cell| cell.1)
    });
    Ok(matched.sum::<f64>() / truth.len() as f64)
}

/// The adjusted Rand index (Hubert & Arabie 1985): 1 for the same partition, 0 for chance.
pub fn adjusted_rand_index(truth: &[usize], found: &[usize]) -> Result<f64> {
    let pairs = |count: f64| count * (count - 1.0) / 2.0;
    let [both, first, second] = Table::new(truth, found)?.sums(pairs);
    let (only_first, only_second) = (first - both, second - both);
    if only_first + only_second == 0.0 {
        return Ok(1.0);
    }
    let neither = pairs(truth.len() as f64) - first - only_second;
    let spread = first * (neither + only_first) + second * (neither + only_second);
    Ok(2.0 * (both * neither - only_first * only_second) / spread)
}

/// Mutual information over the mean of the two entropies: from 0 to 1 for the same partition.
pub fn normalized_mutual_information(truth: &[usize], found: &[usize]) -> Result<f64> {
    let total = truth.len() as f64;
    let [joint, first, second] =
        Table::new(truth, found)?.sums(|count| count * (total / count).ln());
    if first + second == 0.0 {
        return Ok(1.0);
    }
    Ok((2.0 * (first + second - joint) / (first + second)).clamp(0.0, 1.0))
}

struct Table {
    /// For each true label, its (column, count) pairs.
    cells: Vec<Vec<(usize, f64)>>,
    /// The count of each found label.
    columns: Vec<f64>,
}

impl Table {
    fn new(truth: &[usize], found: &[usize]) -> Result<Self> {
        Error::check_size("labels in the second list", truth.len(), found.len())?;
        if truth.is_empty() {
            return Err(Error::Data("there are no labels to compare".into()));
        }
        let mut names = found.to_vec();
        names.sort_unstable();
        let columns = names.chunk_by(usize::eq).map(|run| run.len() as f64).collect();
        names.dedup();
        let mut pairs: Vec<_> = truth.iter().copied().zip(found.iter().copied()).collect();
        pairs.sort_unstable();
        let cell = |run: &[(usize, usize)]| {
            (names.partition_point(|&name| name < run[0].1), run.len() as f64)
        };
        let rows = pairs.chunk_by(|a, b| a.0 == b.0);
        let cells = rows.map(|row| row.chunk_by(|a, b| a == b).map(cell).collect()).collect();
        Ok(Self { cells, columns })
    }

    /// Σ term(count) over the cells, over the row totals and over the column totals.
    fn sums(&self, term: impl Fn(f64) -> f64) -> [f64; 3] {
        [
            self.cells.iter().flatten().map(|cell| term(cell.1)).sum(),
            self.cells.iter().map(|row| term(row.iter().map(|cell| cell.1).sum())).sum(),
            self.columns.iter().copied().map(&term).sum(),
        ]
    }
}
