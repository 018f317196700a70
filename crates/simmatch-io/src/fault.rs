//! Failures inside a reader or writer, which get their file's name on the way out.

use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::panic::{AssertUnwindSafe, catch_unwind};

use simmatch_core::{Error, Result};

/// A cause, with its place in the file and its remedy where they are known.
pub(crate) type Fault = Box<dyn std::error::Error + Send + Sync>;

pub(crate) type Attempt<T> = Result<T, Fault>;

pub(crate) const TRUNCATED: &str = "the file is truncated; copy or export it again";

/// Returns early with a formatted [`Fault`].
macro_rules! refuse {
    ($($message:tt)*) => { return Err(format!($($message)*).into()) };
}
pub(crate) use refuse;

/// Runs `work` and puts the file's name before its fault.
pub(crate) fn in_file<T>(name: impl Display, work: impl FnOnce() -> Attempt<T>) -> Result<T> {
    work().map_err(|fault| match fault.downcast_ref::<io::Error>().map(io::Error::kind) {
        Some(ErrorKind::UnexpectedEof) => Error::Data(format!("{name}: {TRUNCATED}")),
        _ => Error::Data(format!("{name}: {fault}")),
    })
}

/// Turns a panic in another crate's decoder into a fault.
pub(crate) fn contained<T>(decode: impl FnOnce() -> Attempt<T>) -> Attempt<T> {
    catch_unwind(AssertUnwindSafe(decode))
        .unwrap_or_else(|_| Err("the file is damaged: its decoder gave up".into()))
}

/// Text from a file, made short and printable for a message.
pub(crate) fn excerpt(text: &[u8]) -> String {
    const MOST_BYTES: usize = 60;
    let start = String::from_utf8_lossy(&text[..text.len().min(MOST_BYTES)]);
    let ending = if text.len() > MOST_BYTES { "…" } else { "" };
    format!("`{}{ending}`", start.replace(char::is_control, " "))
}

/// The first few items, and how many follow.
pub(crate) fn listing(items: impl IntoIterator<Item = String>) -> String {
    let mut items = items.into_iter();
    let first = items.by_ref().take(24).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}
