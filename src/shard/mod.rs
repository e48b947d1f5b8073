//! Building an index within a memory budget.
//!
//! [`gather`] reads each sample once. If everything fits, the result is an ordinary index.
//! Otherwise k-mers are dealt by minimizer into [`Bin`]s on disk, and [`write_parts`] turns any
//! group of bins into parts: indexes of all the samples that share no k-mer.

mod gather;
mod load;
mod matched;
mod parts;
mod plan;
mod reads;
mod sets;
mod slice;
mod spill;
#[cfg(test)]
mod tests;

pub use gather::{Gathered, gather};
pub use parts::{Written, scan_bytes, write_parts};
pub use plan::Plan;
pub use slice::{MINIMIZER_LEN, Slice};
pub use spill::Bin;
