//! The arrays in a file, and the choice among them.

use std::fmt;

use serde::Serialize;

use crate::array::{Array, shape_text};
use crate::fault::{Attempt, listing, refuse};

pub(crate) const COMPLEX: &str =
    "complex; save its magnitude, or its real and imaginary parts as columns";

/// One array in a file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Variable {
    /// What `--var` calls it.
    pub name: String,
    /// Its axes, in the order of the program that wrote it.
    pub shape: Vec<usize>,
    /// The stored type, or why it cannot be used.
    pub kind: String,
    /// Whether it holds real numbers that can be read.
    pub usable: bool,
}

impl Variable {
    /// `kind` is the stored type, or else the reason that the variable cannot be used.
    pub(crate) fn new(name: &str, shape: &[usize], kind: Result<String, String>) -> Self {
        let usable = kind.is_ok();
        let (Ok(kind) | Err(kind)) = kind;
        let name = name.replace(char::is_control, "\u{fffd}");
        Self { name, shape: shape.to_vec(), kind, usable }
    }
}

impl fmt::Display for Variable {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "`{}` ({}, {})", self.name, shape_text(&self.shape), self.kind)
    }
}

/// A file of one or more arrays.
pub(crate) trait Container {
    fn variables(&mut self) -> Attempt<Vec<Variable>>;

    /// Reads a usable variable from the list.
    fn load(&mut self, variable: &Variable) -> Attempt<Array>;
}

/// The usable variable called `wanted`: exactly, or else in another letter case or path style.
pub(crate) fn find<'a>(variables: &'a [Variable], wanted: &str) -> Attempt<&'a Variable> {
    let plain = |name: &str| name.trim_start_matches('/').replace('/', ".").to_lowercase();
    let plain_wanted = plain(wanted);
    let alike: Vec<_> = variables.iter().filter(|each| plain(&each.name) == plain_wanted).collect();
    let only = if alike.len() == 1 { alike.first() } else { None };
    match alike.iter().find(|each| each.name == wanted).or(only) {
        Some(variable) if variable.usable => Ok(variable),
        Some(variable) => refuse!("cannot use `{}`: it is {}", variable.name, variable.kind),
        None => {
            // A struct or group is answered with its members.
            let below = |each: &&Variable| plain(&each.name).starts_with(&plain_wanted);
            let mut offered: Vec<_> = variables.iter().filter(below).collect();
            if offered.is_empty() {
                offered.extend(variables);
            }
            refuse!("there is no array `{wanted}`; choose from: {}", described(offered))
        }
    }
}

/// The one variable that can be meant when none is named. Scalars and `labels` do not compete.
pub(crate) fn only_candidate<'a>(
    variables: &'a [Variable],
    labels: Option<&Variable>,
) -> Attempt<&'a Variable> {
    let is_candidate = |each: &&Variable| {
        let has_values = each.shape.iter().any(|&axis| axis > 1) && !each.shape.contains(&0);
        each.usable && has_values && Some(*each) != labels
    };
    let candidates: Vec<_> = variables.iter().filter(is_candidate).collect();
    match (variables, &candidates[..]) {
        ([], _) => refuse!("the file holds no arrays; it may be truncated"),
        ([only], _) => find(variables, &only.name),
        (_, [only]) => Ok(only),
        (_, []) => refuse!("there is no array of real numbers among {}", described(variables)),
        _ => refuse!("there are several arrays; choose one with --var: {}", described(candidates)),
    }
}

fn described<'a>(variables: impl IntoIterator<Item = &'a Variable>) -> String {
    listing(variables.into_iter().map(Variable::to_string))
}
