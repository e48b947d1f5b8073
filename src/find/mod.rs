//! Which samples have a model's k-mer features, with no index.
//!
//! A feature is a set of k-mers, and a sample has it when it has at least half of them.
//! [`Finder`] applies that rule to sequences, and [`vote`] to the patterns of an index.

mod finder;
#[cfg(test)]
mod tests;
mod vote;

pub use finder::{Finder, find};
pub use vote::vote;

/// The rule for a feature that is only partly present.
fn is_present(found: u64, size: u64) -> bool {
    found > 0 && 2 * found >= size
}
