//! Stopping long fits from outside. Like the Ctrl-C that it serves, a request is process-wide.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::{Error, Result};

static REQUESTS: AtomicUsize = AtomicUsize::new(0);

/// While one of these exists, fits end early with [`Error::Interrupted`].
#[derive(Debug)]
#[must_use = "the request ends when this is dropped"]
pub struct Request(());

impl Request {
    /// Asks every running fit to stop.
    pub fn make() -> Self {
        REQUESTS.fetch_add(1, Ordering::Relaxed);
        Self(())
    }
}

impl Drop for Request {
    fn drop(&mut self) {
        REQUESTS.fetch_sub(1, Ordering::Relaxed);
    }
}

/// Fails if a [`Request`] exists. Long loops call this between steps.
#[inline]
pub fn check() -> Result<()> {
    if REQUESTS.load(Ordering::Relaxed) == 0 { Ok(()) } else { Err(Error::Interrupted) }
}
