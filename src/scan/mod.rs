//! From patterns to what a ranking needs: counts per class, sums for adjusted tests, and rows.

mod counts;
mod gram;
mod rows;
mod sums;

pub use counts::{count, groups};
pub use gram::gram;
pub use rows::{Row, spell};
pub use sums::{forms, sums};
