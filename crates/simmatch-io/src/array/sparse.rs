//! A sparse matrix, whose rows are filled in only as they are read.

use std::ops::Range;

use simmatch_core::{Recording, Result, Samples};

use super::make_room;
use crate::fault::{Attempt, refuse};

struct Entry {
    row: u32,
    column: u32,
    value: f64,
}

pub(crate) struct Sparse {
    entries: Vec<Entry>,
    rows: usize,
    columns: usize,
}

impl Sparse {
    /// From MATLAB's compressed columns: column j has the entries `starts[j]..starts[j + 1]`.
    pub fn from_columns(
        shape: &[usize],
        starts: &[f64],
        row_of: &[f64],
        values: &[f64],
    ) -> Attempt<Self> {
        let &[rows, columns] = shape else { refuse!("a sparse matrix must have two axes") };
        let stored = row_of.len().min(values.len());
        let used = starts.last().map_or(0, |&end| end as usize);
        let consistent = rows.max(columns) <= u32::MAX as usize
            && starts.len() == columns + 1
            && starts.is_sorted()
            && used <= stored
            && row_of[..used].iter().all(|row| (0.0..rows as f64).contains(row));
        if !consistent {
            refuse!("the sparse matrix is damaged: its indices do not fit its shape");
        }
        let entries = starts.windows(2).zip(0..).flat_map(|(span, column)| {
            let entry =
                move |at: usize| Entry { row: row_of[at] as u32, column, value: values[at] };
            (span[0] as usize..span[1] as usize).map(entry)
        });
        Ok(Self { entries: entries.collect(), rows, columns })
    }

    /// Orders the entries for reading, with columns as samples if `transpose`.
    pub fn arranged(mut self, transpose: bool) -> Self {
        if transpose {
            (self.rows, self.columns) = (self.columns, self.rows);
            for entry in &mut self.entries {
                (entry.row, entry.column) = (entry.column, entry.row);
            }
        }
        self.entries.sort_unstable_by_key(|entry| entry.row);
        self
    }
}

impl Recording for Sparse {
    fn rows(&self) -> usize {
        self.rows
    }

    fn columns(&self) -> usize {
        self.columns
    }

    fn read<'a>(&'a self, rows: Range<usize>, buffer: &'a mut Vec<f64>) -> Result<Samples<'a>> {
        buffer.clear();
        make_room(self, &rows, buffer)?;
        let first_in = |row| self.entries.partition_point(|entry| (entry.row as usize) < row);
        for entry in &self.entries[first_in(rows.start)..first_in(rows.end)] {
            let row = entry.row as usize - rows.start;
            buffer[row * self.columns + entry.column as usize] = entry.value;
        }
        Samples::new(buffer, self.columns)
    }
}
