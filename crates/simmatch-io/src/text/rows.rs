//! The rows of a table, parsed as they arrive.

use std::collections::VecDeque;
use std::io::Read;

use simmatch_core::{Result, Samples};

use super::columns::{self, Role};
use super::layout::{self, Layout, filled};
use super::lines::{BLANKS, Line, Lines, cells, text_of};
use super::number::{decimal_mark, is_missing, parse};
use crate::Options;
use crate::fault::{Attempt, excerpt, in_file, refuse};

/// The layout is judged from this many lines, or from as many as fill this many bytes.
const PREVIEW_LINES: usize = 500;
const PREVIEW_BYTES: usize = 1 << 18;
/// The fewest lines that are looked at, however long.
const FEWEST_LINES: usize = 10;
/// What a spreadsheet calls a last row that is not a sample.
const TOTALS: [&str; 5] = ["total", "totals", "sum", "mean", "average"];
/// Rows that may follow one of those. Alone, these could be a sample's name.
const STATISTICS: [&str; 12] =
    ["sd", "std", "stdev", "se", "sem", "var", "variance", "median", "min", "max", "count", "n"];
/// Empty rows whose places are kept.
const MOST_GAPS: usize = 1 << 16;

/// A text table, read from front to back in bounded memory.
pub struct TextRows<'a> {
    name: String,
    lines: Lines<'a>,
    /// Lines that were read to judge the layout and are still to be parsed.
    previewed: VecDeque<Line>,
    line: Line,
    layout: Layout,
    roles: Vec<Role>,
    /// `None` until some number shows it.
    decimal: Option<u8>,
    names: Option<Vec<String>>,
    /// Whether reading a block may wait for more lines.
    patient: bool,
    /// A fault that follows the rows of the last block.
    fault: Option<crate::fault::Fault>,
    /// Rows of separators alone inside the table, and those not yet followed by data.
    empty_rows: (usize, usize),
    /// The line of the first sample, and those of the first of the empty rows after it.
    gaps: (usize, Vec<usize>),
    /// The last line that calls itself a total, if only other statistics have followed it.
    total: Option<usize>,
    pub(super) values: Vec<f64>,
    pub(super) labels: Vec<String>,
}

/// Reads lines until the layout is clear. If not `patient`, that is as soon as a row has arrived.
/// The numbers of the lines that hold separators alone go to `empty_rows`.
fn preview(
    lines: &mut Lines<'_>,
    options: &Options,
    patient: bool,
    empty_rows: &mut Vec<usize>,
) -> Attempt<(Vec<Line>, Layout)> {
    let (mut preview, mut line, mut bytes) = (Vec::new(), Line::default(), 0);
    while preview.len() < FEWEST_LINES || (preview.len() < PREVIEW_LINES && bytes < PREVIEW_BYTES) {
        if !patient
            && !lines.is_ready()
            && let Some(layout) = layout::find(&preview, options)?
        {
            return Ok((preview, layout));
        }
        if !lines.read(&mut line)? {
            break;
        }
        if line.text.contains(&0) {
            refuse!(
                "this is not a known format, nor text in UTF-8 (or UTF-16 with a byte-order mark)"
            );
        }
        empty_rows.extend(line.is_empty_row().then_some(line.number));
        if line.number > options.skip && !line.is_blank() {
            bytes += line.text.len();
            preview.push(line.clone());
        }
    }
    match (layout::find(&preview, options)?, preview.last()) {
        (Some(layout), _) => Ok((preview, layout)),
        (None, None) => refuse!("there are no rows"),
        (None, Some(last)) => refuse!(
            "no row of numbers was found up to line {}, {}; check --separator and --skip",
            last.number,
            excerpt(&last.text)
        ),
    }
}

impl<'a> TextRows<'a> {
    /// Reads enough lines to judge the layout. `name` stands for the source in messages.
    pub fn new(reader: impl Read + 'a, name: &str, options: &Options) -> Result<Self> {
        in_file(name, || Self::start_stream(reader, name, options, true))
    }

    /// As [`new`](Self::new), for closed loops: it never waits for more than one row. The layout
    /// is judged from whatever has arrived with the first, so only a header can mark an index.
    pub fn eager(reader: impl Read + 'a, name: &str, options: &Options) -> Result<Self> {
        in_file(name, || Self::start_stream(reader, name, options, false))
    }

    fn start_stream(
        reader: impl Read + 'a,
        name: &str,
        options: &Options,
        patient: bool,
    ) -> Attempt<Self> {
        if options.transpose {
            refuse!("--transpose needs the whole table; save it to a file first");
        }
        Ok(Self { patient: false, ..Self::start(reader, name, options, false, patient)? })
    }

    pub(super) fn start(
        reader: impl Read + 'a,
        name: &str,
        options: &Options,
        transposed: bool,
        patient: bool,
    ) -> Attempt<Self> {
        super::refuse_foreign_options(options)?;
        let mut lines = Lines::new(reader)?;
        let mut empty = Vec::new();
        let (mut preview, mut layout) = preview(&mut lines, options, patient, &mut empty)?;
        preview.drain(..layout.first);
        let after = |line: Option<&Line>| {
            empty.iter().filter(|at| line.is_some_and(|line| **at > line.number)).count()
        };
        let empty_rows = (after(preview.first()) - after(preview.last()), after(preview.last()));
        let start = preview.first().map_or(0, |line| line.number);
        empty.retain(|line| *line > start);
        preview.retain(|line| line.comment().is_none());
        let rows: Vec<_> = preview.iter().map(|line| cells(&line.text, layout.separator)).collect();
        let mut decimal = options.decimal.map(|mark| mark as u8);
        let has_commas = rows
            .iter()
            .flatten()
            .any(|cell| parse(cell, b'.').is_none() && parse(cell, b',').is_some());
        let roles = columns::roles(
            &mut layout,
            &rows,
            options,
            decimal.unwrap_or(if has_commas { b',' } else { b'.' }),
            transposed,
        )?;
        let features = |row: Vec<_>| {
            row.into_iter()
                .zip(&roles)
                .filter(|(_, role)| **role == Role::Feature)
                .map(|(cell, _)| cell)
        };
        if decimal.is_none() {
            let placed = preview
                .iter()
                .zip(rows)
                .flat_map(|(line, row)| features(row).map(|cell| (line.number, cell)));
            decimal = decimal_mark(placed, layout.separator)?;
        }
        let names = layout.names.as_ref().map(|names| {
            names
                .iter()
                .zip(&roles)
                .filter(|(_, role)| **role == Role::Feature)
                .map(|(name, _)| name.clone())
                .collect()
        });
        let (line, values, labels, previewed) =
            (Line::default(), Vec::new(), Vec::new(), preview.into());
        Ok(Self {
            name: name.to_owned(),
            lines,
            previewed,
            line,
            layout,
            roles,
            decimal,
            names,
            patient,
            fault: None,
            empty_rows,
            gaps: (start, empty),
            total: None,
            values,
            labels,
        })
    }

    /// The number of features in each row.
    pub fn columns(&self) -> usize {
        self.roles.iter().filter(|role| **role == Role::Feature).count()
    }

    /// The name of each feature, if the table has a header.
    pub fn column_names(&self) -> Option<&[String]> {
        self.names.as_deref()
    }

    /// The labels of the last block, if the options asked for them.
    pub fn labels(&self) -> Option<&[String]> {
        self.roles.contains(&Role::Label).then_some(&self.labels)
    }

    /// What has been skipped, left out or assumed, as lines to show the user.
    pub fn notes(&self) -> Vec<String> {
        let empty = (self.empty_rows.0 > 0).then(|| {
            format!(
                "skipped {} row(s) whose cells are all empty; they get no outputs",
                self.empty_rows.0
            )
        });
        self.layout.notes.iter().cloned().chain(empty).collect()
    }

    /// See [`Dataset::gaps`](crate::Dataset::gaps).
    pub(super) fn gaps(&self) -> Vec<usize> {
        self.gaps.1.iter().take(self.empty_rows.0).map(|line| line - self.gaps.0).collect()
    }

    /// Waits for one row, and returns it with up to `most` − 1 others that have already arrived.
    /// `None` at the end. The rows before a faulty one are returned before its error.
    pub fn next_block(&mut self, most: usize) -> Result<Option<Samples<'_>>> {
        let name = self.name.clone();
        let any = in_file(name, || self.read_block(most.max(1)))?;
        any.then(|| Samples::new(&self.values, self.columns())).transpose()
    }

    pub(super) fn read_block(&mut self, most: usize) -> Attempt<bool> {
        self.fault.take().map_or(Ok(()), Err)?;
        self.values.clear();
        self.labels.clear();
        let (mut rows, width) = (0, self.columns());
        while rows < most
            && (rows == 0 || self.patient || !self.previewed.is_empty() || self.lines.is_ready())
        {
            match self.read_row() {
                Ok(Some(is_row)) => rows += usize::from(is_row),
                Ok(None) => break,
                Err(fault) if rows == 0 => return Err(fault),
                Err(fault) => {
                    self.values.truncate(rows * width);
                    self.labels.truncate(rows);
                    self.fault = Some(fault);
                    break;
                }
            }
        }
        Ok(rows > 0)
    }

    /// Whether the next line was a row, or `None` at the end.
    fn read_row(&mut self) -> Attempt<Option<bool>> {
        let previewed = !self.previewed.is_empty();
        if let Some(line) = self.previewed.pop_front() {
            self.line = line;
        } else if !self.lines.read(&mut self.line)? {
            return match self.total.take() {
                Some(line) => refuse!(
                    "line {line} is a total or mean of the other rows, not a sample; delete it and any below it"
                ),
                None => Ok(None),
            };
        }
        if self.line.is_blank() || self.line.comment().is_some() {
            self.empty_rows.1 += usize::from(self.line.is_empty_row());
            if self.line.is_empty_row() && self.gaps.1.len() < MOST_GAPS {
                self.gaps.1.push(self.line.number);
            }
            return Ok(Some(false));
        }
        self.total = self.total.filter(|_| {
            let cells = cells(&self.line.text, self.layout.separator);
            STATISTICS.iter().any(|name| cells[0].eq_ignore_ascii_case(name.as_bytes()))
        });
        if !previewed {
            self.empty_rows = (self.empty_rows.0 + self.empty_rows.1, 0);
        }
        let (values, labels) = (self.values.len(), self.labels.len());
        if self.parse_plainly().is_none() {
            self.values.truncate(values);
            self.labels.truncate(labels);
            self.parse_carefully()?;
        }
        Ok(Some(true))
    }

    /// The fast route, straight from the line's bytes. It gives up on anything unusual.
    fn parse_plainly(&mut self) -> Option<()> {
        let (separator, text) = (self.layout.separator, &self.line.text[..]);
        let dotted: Vec<u8>;
        let numbers = match self.decimal {
            Some(b'.') => text,
            _ if text.contains(&b'.') || (separator == b',' && self.decimal.is_some()) => {
                return None;
            }
            None => text,
            Some(_) => {
                dotted = text.iter().map(|byte| if *byte == b',' { b'.' } else { *byte }).collect();
                &dotted
            }
        };
        let mut at = 0;
        for role in &self.roles {
            while text.get(at) == Some(&b' ') {
                at += 1;
            }
            let rest = numbers.get(at..)?;
            if *role == Role::Feature {
                let (value, length) = plain_number(rest, separator)?;
                self.values.push(value);
                at += length;
            } else {
                let length = rest.iter().position(|byte| *byte == separator).unwrap_or(rest.len());
                let cell = text[at..at + length].trim_ascii();
                let bare = cell
                    .strip_prefix(b"\"")
                    .and_then(|cell| cell.strip_suffix(b"\""))
                    .unwrap_or(cell);
                let unusual = bare.contains(&b'"')
                    || bare.contains(&b'\t')
                    || is_total(bare)
                    || (*role == Role::Padding) != bare.is_empty();
                (!unusual).then_some(())?;
                self.labels.extend((*role == Role::Label).then(|| text_of(bare.trim_ascii())));
                at += length;
            }
            text.get(at).is_none_or(|byte| *byte == separator).then_some(())?;
            at += 1;
        }
        (at > text.len() || (separator == BLANKS && text[at..].trim_ascii().is_empty()))
            .then_some(())
    }

    fn parse_carefully(&mut self) -> Attempt<()> {
        let (Layout { separator, width, names, .. }, number) = (&self.layout, self.line.number);
        let cells = cells(&self.line.text, *separator);
        let needed =
            self.roles.iter().rposition(|role| *role != Role::Padding).map_or(0, |last| last + 1);
        if filled(&cells) > *width || cells.len() < needed {
            refuse!(
                "line {number} has {} cells where the rows above have {needed}: {}; complete or delete it",
                cells.len(),
                excerpt(&self.line.text)
            );
        }
        if self.decimal.is_none() {
            let features =
                cells.iter().zip(&self.roles).filter(|(_, role)| **role == Role::Feature);
            self.decimal =
                decimal_mark(features.map(|(cell, _)| (number, cell.clone())), *separator)?;
        }
        for (column, (cell, role)) in cells.iter().zip(&self.roles).enumerate() {
            let place = || {
                let name = names.as_ref().map_or_else(String::new, |names| {
                    format!(" ({})", excerpt(names[column].as_bytes()))
                });
                format!("line {number}, column {column}{name}")
            };
            if *role != Role::Feature && is_total(cell) && column == 0 {
                self.total = Some(number);
            }
            match (role, parse(cell, self.decimal.unwrap_or(b'.'))) {
                (Role::Feature, Some(value)) if value.is_finite() => self.values.push(value),
                (Role::Feature | Role::Label, _) if cell.is_empty() => {
                    refuse!("{} is empty; fill it, delete the row, or --drop the column", place())
                }
                (Role::Feature, value) if value.is_some() || is_missing(cell) => {
                    refuse!(
                        "{} is {}; fill in a finite number, delete the row, or --drop the column",
                        place(),
                        excerpt(cell)
                    )
                }
                (Role::Feature, _) => refuse!(
                    "{} is {}, which is not a number; correct it, or see --drop, --header and --decimal",
                    place(),
                    excerpt(cell)
                ),
                (Role::Label, _) => self.labels.push(text_of(cell)),
                (Role::Padding, _) if !cell.is_empty() => refuse!(
                    "{} is {}, but the column is empty in the first rows; fill it, or --drop it",
                    place(),
                    excerpt(cell)
                ),
                (Role::Padding | Role::Ignored, _) => {}
            }
        }
        Ok(())
    }
}

fn is_total(cell: &[u8]) -> bool {
    TOTALS.iter().any(|total| cell.eq_ignore_ascii_case(total.as_bytes()))
}

/// The finite number at the start of `text`, and its length.
#[inline]
fn plain_number(text: &[u8], separator: u8) -> Option<(f64, usize)> {
    // Small counts are common, and the general parser is slow to start.
    let mut whole = 0;
    for (length, byte) in text.iter().take(6).enumerate() {
        match byte {
            b'0'..=b'9' => whole = 10 * whole + u32::from(byte - b'0'),
            _ if *byte == separator && length > 0 => return Some((f64::from(whole), length)),
            _ => break,
        }
    }
    fast_float2::parse_partial::<f64, _>(text).ok().filter(|(value, _)| value.is_finite())
}
