//! The networks' convergence, and the commands that make and check results.

mod commands;
mod convergence;
