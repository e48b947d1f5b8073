//! Motifs as position weight matrices, and the shuffled backgrounds they are found against.
//!
//! A sequence here is one byte per letter: 0 to 3 for A, C, G and T, and [`BREAK`].

mod contrast;
mod crossfit;
mod folds;
mod genome;
mod library;
mod matrix;
mod refine;
mod sample;
mod search;
mod seed;
mod shuffle;
mod words;

pub use folds::Design;
pub use genome::read_windows;
pub use library::{Hit, Known, Library};
pub use search::{Findings, Motif, Occurrence, Options, find_motifs};
pub use shuffle::shuffle_all;

/// Any other letter, the gap between two records, or an erased base.
pub const BREAK: u8 = 4;

/// The number of G and C, and of all four bases.
pub fn count_gc(sequence: &[u8]) -> (u64, u64) {
    let gc = sequence.iter().filter(|base| matches!(base, 1 | 2));
    let bases = sequence.iter().filter(|base| !is_break(base));
    (gc.count() as u64, bases.count() as u64)
}

fn is_break(base: &u8) -> bool {
    *base == BREAK
}

fn reverse_complement(sequence: &[u8]) -> Vec<u8> {
    let complement = |&base| if base == BREAK { BREAK } else { 3 - base };
    sequence.iter().rev().map(complement).collect()
}

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(0),
        ..Default::default()
    }
}
