//! Feature families beyond exact k-mers: their spellings, their presence, and the pruned search.
//!
//! A sequence is a slice of codes: 0 to 3 for ACGT, and 4 for any other letter or a record break.

mod anchored;
mod best;
mod cpu;
mod gapped;
mod iupac;
mod load;
mod pairs;
mod presence;
mod search;
mod space;
mod spelling;
mod tally;
mod text;

pub use anchored::Anchored;
pub use best::{Found, Ranking};
pub use gapped::Gapped;
pub use iupac::Iupac;
pub use load::{load, load_one};
pub use pairs::Pairs;
pub use presence::presence;
pub use search::{Family, search};
pub use spelling::Feature;
