//! Delimited text. The first lines decide the layout, and every later line must keep to it.

mod columns;
mod layout;
mod lines;
mod number;
mod rows;

use std::io::{Read, Write};

use simmatch_core::Recording;

pub use self::rows::TextRows;
use crate::array::{Array, Element, Spool};
use crate::fault::{Attempt, refuse};
use crate::{Dataset, Options, Variable};

/// Rows parsed at a time.
const BLOCK_VALUES: usize = 1 << 15;

/// Reads every row into a temporary store.
fn spool(name: &str, reader: impl Read, options: &Options, transposed: bool) -> Attempt<Dataset> {
    let (mut rows, mut spool, mut labels) =
        (TextRows::start(reader, name, options, transposed, true)?, Spool::new(), Vec::new());
    let (width, mut count) = (rows.columns(), 0);
    while rows.read_block(BLOCK_VALUES.div_ceil(width))? {
        spool.write_all(bytemuck::cast_slice(&rows.values))?;
        count += rows.values.len() / width;
        labels.append(&mut rows.labels);
    }
    let mut dataset = Array::spooled(vec![count, width], Element::NATIVE_F64, spool)
        .into_dataset(name, transposed)?;
    let labels = Some(labels).filter(|labels| !labels.is_empty());
    // In a transposed table, the column of text names the features.
    (dataset.column_names, dataset.labels) = if transposed {
        (labels, None)
    } else {
        (rows.column_names().map(<[String]>::to_vec), labels)
    };
    (dataset.notes, dataset.gaps) = (rows.notes(), rows.gaps());
    Ok(dataset)
}

pub(crate) fn read_table(name: &str, reader: impl Read, options: &Options) -> Attempt<Dataset> {
    if !options.transpose {
        return spool(name, reader, options, false);
    }
    let mut dataset =
        spool(name, reader, &Options { drop: Vec::new(), labels: None, ..options.clone() }, true)?;
    let named =
        |list: &[String], name: &str| list.iter().any(|given| given.eq_ignore_ascii_case(name));
    let mut unwanted = options.drop.clone();
    for row in dataset
        .column_names
        .clone()
        .into_iter()
        .flatten()
        .filter(|row| columns::names_bookkeeping(row))
    {
        if !named(&options.keep, &row) && !named(options.labels.as_slice(), &row) {
            dataset.notes.push(format!(
                "left out the row `{row}`, which looks like an index; --keep takes it as a feature"
            ));
            unwanted.push(row);
        }
    }
    dataset.set_aside(&unwanted, options.labels.as_deref())?;
    Ok(dataset)
}

pub(crate) fn describe_table(reader: impl Read) -> Attempt<Variable> {
    let dataset = spool("table", reader, &Options::default(), false)?;
    let names = dataset
        .column_names()
        .map(|names| format!("; columns {}", crate::fault::listing(names.iter().cloned())));
    let notes: String = dataset.notes().iter().map(|note| format!("; {note}")).collect();
    Ok(Variable::new(
        "table",
        &[dataset.rows(), dataset.columns()],
        Ok(format!("text{}{notes}", names.unwrap_or_default())),
    ))
}

fn refuse_foreign_options(options: &Options) -> Attempt<()> {
    crate::open::refuse_variable(options)?;
    crate::open::refuse_patch(options)?;
    match (options.separator, options.decimal) {
        (Some(separator), _)
            if !separator.is_ascii()
                || separator.is_alphanumeric()
                || "\".-+\r\n".contains(separator) =>
        {
            refuse!(
                "--separator cannot be {separator:?}; give a mark such as , ; | or a space or tab"
            )
        }
        (_, Some(mark)) if mark != '.' && mark != ',' => {
            refuse!("--decimal must be . or , and not {mark:?}")
        }
        _ => Ok(()),
    }
}
