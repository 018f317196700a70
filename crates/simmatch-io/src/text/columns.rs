//! What each column of a table is for. An index, ID or text column is left out, with a note.

use super::layout::{Cells, Layout, is_text};
use super::number::{is_number, parse};
use crate::Options;
use crate::fault::{Attempt, excerpt, refuse};
use crate::options::find_column;

/// Names of columns that identify a row, in lower case and without punctuation.
const IDENTIFIERS: [&str; 17] = [
    "",
    "id",
    "idx",
    "index",
    "row",
    "rowid",
    "rownames",
    "no",
    "nr",
    "uid",
    "subject",
    "subj",
    "participant",
    "session",
    "trial",
    "animal",
    "run",
];
/// Names of columns that count or time the rows, if their values rise.
const COUNTERS: [&str; 11] = [
    "t",
    "time",
    "times",
    "timestamp",
    "timestamps",
    "frame",
    "frames",
    "sample",
    "step",
    "sec",
    "seconds",
];
/// Names of columns of known classes.
const CLASSES: [&str; 6] = ["label", "labels", "class", "target", "group", "condition"];
/// Rows from which equal steps cannot be chance.
const CONVINCING: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Feature,
    Label,
    Ignored,
    /// Empty in the first rows, so it must stay empty.
    Padding,
}

fn words(name: &str) -> Vec<String> {
    let spaced = name
        .strip_suffix("ID")
        .or(name.strip_suffix("Id"))
        .map_or_else(|| name.to_owned(), |stem| format!("{stem} id"));
    spaced
        .split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

fn names_identifier(name: &str) -> bool {
    let words = words(name);
    let is = |word: Option<&String>, known: &[&str]| {
        word.is_some_and(|word| known.contains(&word.as_str()))
    };
    // pandas and R invent these for a column without a name.
    let invented = is(words.first(), &["unnamed"]) || name == "...1";
    invented
        || IDENTIFIERS.contains(&words.concat().as_str())
        || is(words.last(), &["id", "idx"])
        || (words.len() == 2
            && is(words.first(), &IDENTIFIERS)
            && is(words.last(), &["no", "nr", "num", "number", "index"]))
}

fn names_counter(name: &str) -> bool {
    let words = words(name);
    words.len() <= 2
        && words.first().is_some_and(|word| COUNTERS.contains(&word.as_str()))
        && words.last().is_some_and(|word| word.parse::<u32>().is_err())
}

/// Whether a name says that its values identify or time the samples.
pub(super) fn names_bookkeeping(name: &str) -> bool {
    names_identifier(name) || names_counter(name)
}

/// Why a column should not be a feature, if it should not.
fn objection(
    place: usize,
    name: Option<&str>,
    column: &[&[u8]],
    decimal: u8,
    by_values: bool,
) -> Option<String> {
    if column.iter().filter(|cell| is_text(cell)).count()
        > column.iter().filter(|cell| is_number(cell)).count()
    {
        return column
            .iter()
            .find(|cell| is_text(cell))
            .map(|cell| format!("holds text such as {}", excerpt(cell)));
    }
    let values: Vec<f64> = column.iter().filter_map(|cell| parse(cell, decimal)).collect();
    let (whole, rises) =
        (values.iter().all(|value| value.fract() == 0.0), values.is_sorted_by(|a, b| a < b));
    let steps = || values.windows(2).map(|pair| pair[1] - pair[0]);
    let even = rises
        && values.len() >= CONVINCING
        && steps().all(|step| (step / (values[1] - values[0]) - 1.0).abs() < 0.01);
    // A clock starts again with each trial.
    let mostly_rises = 10 * steps().filter(|step| *step > 0.0).count() >= 9 * steps().count();
    let index = "looks like an index, ID or time; --keep takes it as a feature";
    match name {
        _ if values.is_empty() => None,
        Some(name) if names_identifier(name) && (whole || (place == 0 && rises)) => {
            Some(index.into())
        }
        Some(name) if names_counter(name) && mostly_rises => Some(index.into()),
        Some(name) if whole && CLASSES.contains(&words(name).concat().as_str()) => Some(
            "looks like labels; --labels scores against it, and --keep takes it as a feature"
                .into(),
        ),
        _ => (by_values && even && (place == 0 || (whole && values[1] - values[0] == 1.0)))
            .then(|| index.into()),
    }
}

/// Each column's role, judged from the first `rows`. Of a `transposed` table, the first text
/// column is read as labels, since it names the features.
pub(super) fn roles(
    layout: &mut Layout,
    rows: &[Cells<'_>],
    options: &Options,
    decimal: u8,
    transposed: bool,
) -> Attempt<Vec<Role>> {
    let names = layout.names.clone().unwrap_or_default();
    let find = |flag: &str, wanted: &String| find_column(flag, wanted, &names, layout.width);
    let mut given = vec![None; layout.width];
    for wanted in options.keep.iter().filter(|_| !transposed) {
        given[find("--keep", wanted)?] = Some(Role::Feature);
    }
    for wanted in &options.drop {
        given[find("--drop", wanted)?] = Some(Role::Ignored);
    }
    if let Some(wanted) = &options.labels {
        given[find("--labels", wanted)?] = Some(Role::Label);
    }
    let (mut roles, mut left_out) = (Vec::with_capacity(layout.width), Vec::new());
    for (place, given) in given.into_iter().enumerate() {
        let (name, column): (_, Vec<&[u8]>) = (
            names.get(place).map(String::as_str),
            rows.iter().map(|row| row.get(place).map_or(&[][..], |cell| cell)).collect(),
        );
        let named = name
            .filter(|name| !name.is_empty())
            .map_or_else(String::new, |name| format!(" ({})", excerpt(name.as_bytes())));
        roles.push(
            match (given, objection(place, name, &column, decimal, !transposed || place == 0)) {
                (Some(role), _) => role,
                _ if column.iter().all(|cell| cell.is_empty())
                    && (rows.len() > 1 || named.is_empty()) =>
                {
                    left_out.extend(
                        (!named.is_empty())
                            .then(|| format!("left out column {place}{named}, which is empty")),
                    );
                    Role::Padding
                }
                (None, Some(_)) if transposed && place == 0 && is_text(column[0]) => Role::Label,
                (None, Some(reason)) => {
                    left_out.push(format!("left out column {place}{named}, which {reason}"));
                    Role::Ignored
                }
                (None, None) => Role::Feature,
            },
        );
    }
    if left_out.len() > 10 {
        let more = left_out.split_off(9).len();
        left_out.push(format!("left out {more} more columns"));
    }
    if !roles.contains(&Role::Feature) {
        refuse!(
            "no column is left as a feature: {}",
            [&left_out[..], &["check --drop and --labels".into()]].concat().join("; ")
        );
    }
    layout.notes.append(&mut left_out);
    Ok(roles)
}
