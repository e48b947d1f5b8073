//! What a family of features gives the search, and what it is given.

use super::best::{Best, Ranking};
use super::text::Text;
use crate::merit::Cell;
use crate::{Result, refuse};

/// The labelled samples, class A first.
pub struct Classes {
    pub text: Text,
    pub totals: Cell,
    pub stranded: bool,
}

/// What each family provides.
pub trait Space {
    /// (length, features of that length), shortest first. Refuses an extent that is too large.
    fn sizes(&self, classes: &Classes, ranking: &Ranking) -> Result<Vec<(usize, u128)>>;

    /// Offers `best` each feature that it could keep, once.
    fn explore(&self, classes: &Classes, best: &mut Best) -> Result<()>;
}

/// Refuses an extent outside its range.
pub fn check_extent(name: &str, value: usize, least: usize, most: usize) -> Result<()> {
    if !(least..=most).contains(&value) {
        refuse!("{name} must be from {least} to {most}, got {value}.");
    }
    Ok(())
}
