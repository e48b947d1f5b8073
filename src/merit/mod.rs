//! Statistics of a cell: a pair of counts out of two class totals. Knows no DNA.

mod fisher;
mod formulas;
mod special;

pub use fisher::{fisher, fisher_cells};
pub use formulas::{Priors, Scorer, Statistics, score_cells};
