//! Finding the separator, the header and the first row of data among a table's first lines.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use super::columns::names_bookkeeping;
use super::lines::{BLANKS, Line, cells, text_of};
use super::number::{is_missing, is_number, parse};
use crate::Options;
use crate::fault::{Attempt, excerpt, refuse};

/// In order of preference, where several read the lines equally well.
const SEPARATORS: [u8; 5] = [b'\t', b';', b'|', b',', BLANKS];
/// Lines that are tried with each separator.
const TRIED: usize = 60;

pub(super) type Cells<'a> = Vec<Cow<'a, [u8]>>;

pub(super) struct Layout {
    pub separator: u8,
    pub width: usize,
    /// Where the data start among the lines that were looked at.
    pub first: usize,
    pub names: Option<Vec<String>>,
    pub notes: Vec<String>,
}

/// Cells beyond the last filled one are padding, which spreadsheets add and people leave out.
pub(super) fn filled(cells: &Cells<'_>) -> usize {
    cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
}

/// The width whose lines hold the most digits inside numbers, and that count.
fn reading(lines: &[&Line], separator: u8) -> (usize, usize) {
    let mut digits = BTreeMap::new();
    for line in lines {
        let cells = cells(&line.text, separator);
        // A space could group thousands, but far more often it separates.
        let numbers = cells
            .iter()
            .filter(|cell| is_number(cell) && (cells.len() > 1 || !cell.contains(&b' ')));
        *digits.entry(cells.len()).or_insert(0) +=
            numbers.flat_map(|cell| cell.iter()).filter(|byte| byte.is_ascii_digit()).count();
    }
    digits.into_iter().max_by_key(|(_, digits)| *digits).unwrap_or((1, 0))
}

fn separator(lines: &[&Line], notes: &mut Vec<String>) -> u8 {
    let lines = &lines[lines.len().saturating_sub(TRIED)..];
    let readings = SEPARATORS.map(|separator| (separator, reading(lines, separator)));
    let most = readings.iter().map(|(_, (_, digits))| *digits).max().unwrap_or(0);
    let best = readings.iter().find(|(_, (width, digits))| *digits == most && *width > 1);
    match best {
        Some((b',', (2, _))) if readings[0].1 == (1, most) => {
            // Lines such as 12,5 are two columns, or one with a decimal comma.
            let has_no_pair = |line: &&Line| !line.text.contains(&b',');
            let is_fraction = |line: &&Line| {
                line.text
                    .windows(3)
                    .any(|three| three.starts_with(b",0") && three[2].is_ascii_digit())
            };
            let has_header = lines
                .iter()
                .any(|line| !is_number(&line.text) && cells(&line.text, b',').len() == 2);
            if !has_header && (lines.iter().any(has_no_pair) || lines.iter().any(is_fraction)) {
                return b';';
            }
            notes.extend((!has_header).then(|| "took each line as two whole numbers; if the comma is decimal, add --separator ';'".into()));
            b','
        }
        Some((separator, _)) => *separator,
        None => b';',
    }
}

/// Whether the values rise in equal steps, as the numbers that name columns do.
fn is_ladder(values: &[f64]) -> bool {
    values.len() > 1
        && values[1] > values[0]
        && values
            .windows(2)
            .all(|pair| ((pair[1] - pair[0]) / (values[1] - values[0]) - 1.0).abs() < 1e-6)
}

struct Body<'a> {
    lines: &'a [(&'a Line, Cells<'a>)],
    width: usize,
    /// Which columns hold numbers in most lines.
    numeric: Vec<bool>,
}

impl<'a> Body<'a> {
    fn new(lines: &'a [(&'a Line, Cells<'a>)], width: usize) -> Self {
        let full = || {
            lines
                .iter()
                .map(|(_, cells)| cells)
                .filter(|cells| cells.len() == width && cells.iter().any(|cell| is_number(cell)))
        };
        let numeric = |column: usize| {
            full().filter(|cells| is_number(&cells[column])).count()
                >= full().filter(|cells| is_text(&cells[column])).count()
        };
        Self { lines, width, numeric: (0..width).map(numeric).collect() }
    }

    fn in_numeric_columns<'c>(&'c self, cells: &'c Cells<'a>) -> impl Iterator<Item = &'c [u8]> {
        cells.iter().zip(&self.numeric).filter(|(_, numeric)| **numeric).map(|(cell, _)| &**cell)
    }

    /// Whether a line is meant as data, even if it is faulty: such a line must never pass as a title.
    fn is_data(&self, cells: &Cells<'a>) -> bool {
        let numbers = self.in_numeric_columns(cells).filter(|cell| is_number(cell)).count();
        let texts = self.in_numeric_columns(cells).filter(|cell| is_text(cell)).count();
        let all_missing = texts == 0 && filled(cells) == self.width;
        all_missing
            || (numbers > texts.saturating_sub(1)
                && (numbers > texts || filled(cells) == self.width)
                && 2 * filled(cells) > self.width)
    }

    /// Whether the line at `at`, though it holds numbers, names the columns. `None` if unsure.
    fn is_numeric_header(&self, at: usize) -> Option<bool> {
        let values = |cells: &Cells<'a>| -> Vec<f64> {
            cells
                .iter()
                .filter_map(|cell| parse(cell, b'.').or_else(|| parse(cell, b',')))
                .collect()
        };
        let (cells, later) = (&self.lines[at].1, &self.lines[at + 1..]);
        let (own, corner) = (values(cells), text_of(&cells[0]));
        if later.is_empty()
            || later.iter().take(3).any(|(_, cells)| own.len() > 2 && is_ladder(&values(cells)))
        {
            return Some(false);
        }
        let is_whole = |values: &[f64]| values.iter().all(|value| value.fract() == 0.0);
        let fractional =
            later.iter().take(20).filter(|(_, cells)| !is_whole(&values(cells))).count();
        let unlike = is_whole(&own) && fractional > 0;
        // Unit numbers or frequencies rise, in a way that the measurements below them do not.
        let names_like = fractional >= 8
            && own.is_sorted_by(|a, b| a < b)
            && !later.iter().take(20).all(|(_, cells)| values(cells).is_sorted())
            && (unlike || (own.len() > 3 && is_ladder(&own)));
        // Above counts, unit numbers stand out by their size, or by an order that is hardly chance.
        let sample: Vec<_> = later.iter().take(50).map(|(_, cells)| values(cells)).collect();
        let towers = |at: &usize| {
            sample.iter().all(|row| row.get(*at).is_some_and(|value| own[*at] > 2.0 * value.abs()))
        };
        let distinct = own.iter().map(|value| value.to_bits()).collect::<BTreeSet<_>>().len();
        let rises = |row: &&Vec<f64>| row.is_sorted_by(|a, b| a < b);
        let numbers_units = is_whole(&own)
            && distinct == own.len()
            && sample.len() >= 8
            && (2 * (0..own.len()).filter(towers).count() > own.len()
                || (own.len() > 7 && rises(&&own) && !sample.iter().any(|row| rises(&row))));
        let has_names = self
            .in_numeric_columns(cells)
            .any(|cell| cell.first().is_some_and(u8::is_ascii_alphabetic) && is_text(cell));
        let has_corner = names_bookkeeping(&corner)
            && !is_number(&cells[0])
            && later.iter().all(|(_, cells)| cells[0] != self.lines[at].1[0]);
        // pandas numbers the columns of an unnamed table from 0.
        let counts = own.iter().enumerate().all(|(place, value)| *value == place as f64);
        match own.len() {
            _ if own.is_sorted_by(|a, b| a < b)
                && (has_corner || (has_names && is_ladder(&own)) || (has_names && counts)) =>
            {
                Some(true)
            }
            2.. if counts && (unlike || own.len() > 4) => Some(true),
            3.. if counts
                || names_like
                || numbers_units
                || (is_ladder(&own) && (unlike || own.len() > 7)) =>
            {
                None
            }
            _ => Some(false),
        }
    }

    /// The names in a line, if it has one for each column. R and pandas leave out the index's.
    fn names_in(&self, cells: &Cells<'_>) -> Option<Vec<String>> {
        let mut names: Vec<String> = cells.iter().map(|cell| text_of(cell)).collect();
        let last_is_padding =
            self.lines.last().is_some_and(|(_, cells)| filled(cells) < self.width);
        if names.len() + 1 == self.width && self.width > 2 {
            names.insert(if last_is_padding { names.len() } else { 0 }, String::new());
        }
        names.truncate(self.width.max(filled(cells)));
        let named = names.iter().filter(|name| !name.is_empty()).count();
        (names.len() == self.width && 2 * named >= self.width).then_some(names)
    }
}

pub(super) fn is_text(cell: &[u8]) -> bool {
    !is_number(cell) && !is_missing(cell)
}

/// A second header line, such as "(mV), (mV)".
fn gives_units(names: &[String]) -> bool {
    names.windows(2).any(|pair| pair[0] == pair[1])
        || names.iter().all(|name| name.starts_with(['(', '[']) || name.is_empty())
}

/// The layout, or `None` if none of the `preview` lines is data. Blank lines must be left out.
pub(super) fn find(preview: &[Line], options: &Options) -> Attempt<Option<Layout>> {
    let (mut notes, plain): (_, Vec<&Line>) =
        (Vec::new(), preview.iter().filter(|line| line.comment().is_none()).collect());
    let separator =
        options.separator.map_or_else(|| separator(&plain, &mut notes), |given| given as u8);
    let (width, digits) = reading(&plain[plain.len().saturating_sub(TRIED)..], separator);
    let lines: Vec<(&Line, Cells<'_>)> =
        plain.iter().map(|line| (*line, cells(&line.text, separator))).collect();
    let body = Body::new(&lines, width);
    let is_data = |at: usize| lines.get(at).is_some_and(|(_, cells)| body.is_data(cells));
    let is_header = |at: usize| {
        lines.get(at).is_some_and(|(_, cells)| {
            !is_data(at)
                && body.names_in(cells).is_some()
                && cells.iter().all(|cell| !is_number(cell))
        })
    };
    // "Rate,250" above the header is part of the title.
    let is_title = |at: usize| {
        lines[at].1.iter().any(|cell| is_text(cell))
            && (at + 1..at + 30)
                .take_while(|next| {
                    lines
                        .get(*next - 1)
                        .is_some_and(|(_, cells)| cells.iter().any(|cell| is_text(cell)))
                })
                .any(|next| is_header(next) && is_data(next + 1) && (at == 0 || !is_header(at - 1)))
    };
    let Some(mut first) =
        (0..lines.len()).find(|at| is_data(*at) && !is_title(*at)).filter(|_| digits > 0)
    else {
        return Ok(None);
    };
    let above = lines[..first]
        .iter()
        .rev()
        .take(3)
        .filter_map(|(line, cells)| Some((line.number, body.names_in(cells)?)));
    let above: Vec<_> = above.collect();
    let mut header = above.iter().find(|(_, names)| !gives_units(names)).or(above.last()).cloned();
    let (line, own) = &lines[first];
    // Names that repeat can be the upper level of a header whose lower level is numbers.
    let named = header.as_ref().is_some_and(|(_, names)| {
        !gives_units(names) || body.is_numeric_header(first) == Some(false)
    });
    let numeric_header = match options.header {
        _ if named => false,
        Some(wanted) => wanted,
        None => body.is_numeric_header(first).ok_or_else(|| {
            format!("line {} ({}) could name the columns or be data; say which with --header yes or --header no", line.number, excerpt(&line.text))
        })?,
    };
    if numeric_header {
        notes.push(format!(
            "took line {} as the columns' names; if it is data, add --header no",
            line.number
        ));
        (header, first) = (body.names_in(own).map(|names| (line.number, names)), first + 1);
    }
    let Some((start, _)) = lines.get(first) else { return Ok(None) };
    let first = preview.iter().position(|line| line.number == start.number).unwrap_or(0);
    // NumPy writes its header as a comment.
    let commented = preview[..first]
        .last()
        .and_then(|line| Some((line.number, body.names_in(&cells(line.comment()?, separator))?)));
    let header = header
        .or(commented.filter(|(_, names)| names.iter().all(|name| !name.is_empty())))
        .filter(|_| options.header != Some(false));
    for (line, cells) in lines
        .iter()
        .take_while(|(line, _)| line.number < start.number)
        .filter(|(line, _)| header.as_ref().is_none_or(|header| header.0 != line.number))
    {
        if header.as_ref().is_none_or(|header| header.0 < line.number)
            && !cells.iter().any(|cell| is_text(cell))
        {
            refuse!(
                "line {} has {} values where later lines have {width}; complete it, or pass over it with --skip {}",
                line.number,
                filled(cells),
                line.number
            );
        }
        notes.push(format!("skipped line {}: {}", line.number, excerpt(&line.text)));
    }
    notes.drain(notes.len().min(4)..notes.len().saturating_sub(1).max(notes.len().min(4)));
    Ok(Some(Layout { separator, width, first, names: header.map(|header| header.1), notes }))
}
