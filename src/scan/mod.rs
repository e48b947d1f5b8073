//! From patterns to what a ranking needs: counts per class, sums for adjusted tests, and rows.

mod counts;
pub mod descent;
mod forms;
mod gram;
mod products;
mod rows;
mod saddlepoint;
mod sides;
mod tails;

pub use counts::{count, groups};
pub use forms::forms;
pub use gram::gram;
pub use products::{sums, totals};
pub use rows::{Row, spell};
pub use sides::select;
pub use tails::{Whitening, exact_tails, linear_tails, stratified_tails};
