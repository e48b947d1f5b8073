//! Statistics of a cell: a pair of counts out of two class totals. Knows no DNA.

mod bound;
mod fisher;
mod formulas;
mod special;

pub use bound::{Bound, Cell};
pub use fisher::{fisher, fisher_cells};
pub use formulas::{Priors, Scorer, Statistics, causal_prior, log_odds, score_cells};
