//! Dense linear algebra on faer and run-time SIMD.
//!
//! The wrappers are not generic, so faer's factorisations are compiled once, here. Work is split
//! the same way whatever the thread count, so results do not depend on it.

mod factor;
mod product;
mod vector;

pub use factor::{Eigen, eigen, fix_signs, orthonormal_rows, solve};
pub use product::{gram, multiply, multiply_add, multiply_into};
pub use vector::{add_scaled, combine, dot, squared_distance};
