//! Places features on a reference genome, and names the changes that they stand for.
//!
//! A placed feature is aligned (`follow`), and its `edits` are named as `changes` to `genes`. What
//! other samples have at that place is read from the index's `graph` as `detours`.
//!
//! In placing, the first search is for whole-length matches, exact or with changed bases (`whole`). If it
//! leaves room for a better answer, the second is for matches that have gaps or cover only part
//! of the feature (`chain`). Bases are codes: 0 to 3 for ACGT, 4 for any other.

mod burden;
mod chain;
mod changes;
mod consequence;
mod detours;
mod edits;
mod extend;
mod flanks;
mod follow;
mod genbank;
mod genes;
mod graph;
mod gravest;
mod hits;
mod protein;
mod records;
mod reference;
mod strand;
#[cfg(test)]
mod tests;
mod whole;

use std::ops::Range;

use rayon::prelude::*;

pub use changes::Change;
pub use consequence::Consequence;
pub use extend::extend_all;
pub use genbank::{Record, read_genbank};
pub use genes::{Described, Genome};
pub use graph::{Graph, Set};
pub use gravest::Verdict;
pub use protein::Code;
pub use records::best_record;
pub use reference::Reference;
use strand::{Strand, turned};

use crate::{Job, Result};

/// What a changed base costs an alignment. A matching base earns 1.
const MISMATCH: i64 = 2;
/// How far a changed base puts a score below that of an exact match.
const CHANGE: i64 = 1 + MISMATCH;

/// Where a feature matches best. Of several equal places, the first in the reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub contig: usize,
    /// From 0, and half-open with `end`.
    pub start: usize,
    pub end: usize,
    /// The feature's reverse complement is what matches.
    pub reverse: bool,
    /// How many places match equally well.
    pub count: usize,
    /// For an exact match, the feature's length.
    pub score: i64,
}

impl Place {
    /// Its span on the forward strand.
    fn span(&self, reference: &Reference) -> Range<i64> {
        let first = reference.span(self.contig).start;
        (first + self.start) as i64..(first + self.end) as i64
    }

    /// The strand on which the feature reads as it is spelled, and its span there.
    fn on<'a>(&self, reference: &'a Reference) -> (Strand<'a>, Range<i64>) {
        let strand = Strand::forward(reference, self.contig).opposite_if(self.reverse);
        (strand, strand.orient(self.span(reference)))
    }
}

/// A match in the reference's joined text. Ordered by position, then strand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Hit {
    start: usize,
    reverse: bool,
    end: usize,
}

/// The hits that share the highest score so far.
#[derive(Debug, Default)]
struct Best {
    score: i64,
    hits: Vec<Hit>,
}

impl Best {
    fn offer(&mut self, score: i64, hit: Hit) {
        if score > self.score {
            self.score = score;
            self.hits.clear();
        }
        if score == self.score {
            self.hits.push(hit);
        }
    }

    /// Drops the repeats of hits that several seeds led to.
    fn distinct(mut self) -> Self {
        self.hits.sort_unstable();
        self.hits.dedup();
        self
    }
}

/// Places each feature. One that is not spelled in ACGT alone, or matches nowhere, gets `None`.
pub fn place_all<S: AsRef<str> + Sync>(
    reference: &Reference,
    features: &[S],
    job: &Job,
) -> Result<Vec<Option<Place>>> {
    features
        .par_iter()
        .map(|feature| {
            job.check()?;
            Ok(encode(feature.as_ref()).and_then(|codes| place(reference, &codes)))
        })
        .collect()
}

fn encode(feature: &str) -> Option<Vec<u8>> {
    let code = |letter: u8| match letter.to_ascii_uppercase() {
        b'A' => Some(0),
        b'C' => Some(1),
        b'G' => Some(2),
        b'T' | b'U' => Some(3),
        _ => None,
    };
    feature.bytes().map(code).collect()
}

fn search(reference: &Reference, forward: &[u8]) -> Best {
    let backward = turned(forward);
    let strands = [(forward, false), (&backward[..], true)];
    // A palindrome is at each place once, not twice.
    let strands = &strands[..if forward == backward { 1 } else { 2 }];

    let mut best = whole::search(reference, strands);
    // A chain gains by just trimming changed bases off the ends, so it must clearly win. Against
    // three changes it cannot, since a gap costs more than a change.
    if best.hits.is_empty() || best.score < forward.len() as i64 - 3 * CHANGE {
        let two_fifths = |_, covered| 5 * covered >= 2 * forward.len() as i64;
        let gapped = chain::search(reference, strands, &two_fifths);
        if best.hits.is_empty() || gapped.score > best.score + 2 * CHANGE {
            best = gapped;
        }
    }
    best
}

fn place(reference: &Reference, codes: &[u8]) -> Option<Place> {
    if codes.is_empty() {
        return None;
    }
    let best = search(reference, codes);
    let first = best.hits.iter().min()?;
    let (contig, span) = reference.contig_at(first.start);
    Some(Place {
        contig,
        start: first.start - span.start,
        end: first.end - span.start,
        reverse: first.reverse,
        count: best.hits.len(),
        score: best.score,
    })
}
