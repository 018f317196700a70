//! Matrices as .npy or .csv, written a block at a time.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use simmatch_core::{Error, Matrix, Result, Samples};

use super::{Draft, writing};
use crate::fault::refuse;
use crate::formats::npy;

/// Writes a matrix of known size. Nothing appears at its path before [`finish`](Self::finish).
#[derive(Debug)]
pub struct ArrayWriter {
    draft: Draft,
    path: PathBuf,
    as_text: bool,
    rows: usize,
    columns: usize,
    rows_written: usize,
}

impl ArrayWriter {
    /// Starts an .npy file of float64 or a .csv file, according to the extension of `path`.
    ///
    /// The header of a .csv numbers the columns from 0: `y0,y1` for the prefix `y`.
    pub fn create(
        path: impl AsRef<Path>,
        rows: usize,
        columns: usize,
        column_prefix: &str,
    ) -> Result<Self> {
        let path = path.as_ref();
        writing(path, || {
            let as_text = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
                Some("csv") => true,
                Some("npy") => false,
                _ => refuse!("the name must end in .npy or .csv"),
            };
            let mut draft = Draft::create(path)?;
            if as_text {
                let names = (0..columns).map(|at| csv_field(&format!("{column_prefix}{at}")));
                writeln!(draft.file, "{}", names.collect::<Vec<_>>().join(","))?;
            } else {
                draft.file.write_all(&npy::matrix_header(rows, columns))?;
            }
            Ok(Self { draft, path: path.to_owned(), as_text, rows, columns, rows_written: 0 })
        })
    }

    /// Appends rows. Text has the fewest digits that read back as the same numbers.
    pub fn push(&mut self, rows: Samples<'_>) -> Result<()> {
        Error::check_size("values in each written row", self.columns, rows.columns())?;
        let file = &mut self.draft.file;
        writing(&self.path, || match self.as_text {
            true => Ok(rows.iter().try_for_each(|row| write_line(file, row))?),
            false => Ok(file.write_all(bytemuck::cast_slice(rows.values()))?),
        })?;
        self.rows_written += rows.rows();
        Ok(())
    }

    /// Puts the file in place. Fails unless exactly the promised rows were pushed.
    pub fn finish(self) -> Result<()> {
        Error::check_size("rows to write", self.rows, self.rows_written)?;
        writing(&self.path, || self.draft.publish())
    }
}

fn write_line(file: &mut impl Write, row: &[f64]) -> io::Result<()> {
    for (column, value) in row.iter().enumerate() {
        let separator = if column == 0 { "" } else { "," };
        // Unlike `Display`, `Debug` gives very large and very small numbers an exponent.
        write!(file, "{separator}{value:?}")?;
    }
    writeln!(file)
}

/// Writes `matrix` as .npy, or as .csv with the header `c0,c1,…`, according to the extension.
pub fn write_array(path: impl AsRef<Path>, matrix: &Matrix) -> Result<()> {
    let mut writer = ArrayWriter::create(path, matrix.rows(), matrix.columns(), "c")?;
    writer.push(matrix.samples())?;
    writer.finish()
}

/// `text` as one CSV cell. An apostrophe goes before what a spreadsheet would run as a formula.
///
/// ```
/// assert_eq!(simmatch_io::csv_field("left, fast"), "\"left, fast\"");
/// assert_eq!(simmatch_io::csv_field("=A1"), "'=A1");
/// assert_eq!(simmatch_io::csv_field("-1"), "-1");
/// ```
pub fn csv_field(text: &str) -> String {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@'])
        && !text.parse().is_ok_and(f64::is_finite);
    let guard = if is_formula { "'" } else { "" };
    if text.contains([',', ';', '"', '\t', '\r', '\n']) {
        format!("\"{guard}{}\"", text.replace('"', "\"\""))
    } else {
        format!("{guard}{text}")
    }
}
