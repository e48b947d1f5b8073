//! Statistics of a cell: a pair of counts, or a count and a sum. Knows no DNA.

mod bound;
mod drawn;
mod fisher;
mod formulas;
mod quantity;
mod special;
mod tails;

pub use bound::{Bound, Cell};
pub use fisher::{fisher, fisher_cells};
pub use formulas::{Priors, Scorer, Statistics, causal_prior, log_odds, score_cells};
pub use quantity::{Gain, Quantity};
pub use tails::log_normal_cdf;
