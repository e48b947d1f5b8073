//! Matches of a feature's whole length, exact or with changed bases.
//!
//! Cut the feature into `p` seeds that do not overlap. A match with fewer than `p` changes leaves
//! some seed whole, and one with fewer than `2p` leaves some seed with at most one change.

use super::reference::{MAX_REPEATS, WORD, pack};
use super::{Best, CHANGE, Hit, Reference};

/// The most seeds tried per strand.
const MAX_PIECES: usize = 16;
/// With more seeds than this, one is nearly always whole, and changed seeds are not tried.
const FEW_PIECES: usize = 6;
/// The expected number of inexact matches of a random feature.
const CHANCE: f64 = 1e-3;

/// `strands` holds the feature, and its reverse complement if that differs.
pub(super) fn search(reference: &Reference, strands: &[(&[u8], bool)]) -> Best {
    let (length, seed) = (strands[0].0.len(), reference.seed);
    let pieces = (length / seed).clamp(1, MAX_PIECES);
    let strands: Vec<Strand> = strands
        .iter()
        .map(|&(codes, reverse)| {
            let mut offsets: Vec<_> = (0..pieces).map(|i| i * (length / pieces)).collect();
            offsets.sort_by_key(|&offset| reference.candidates(&codes[offset..]).len());
            Strand {
                codes,
                words: codes.chunks(WORD).map(pack).collect(),
                reverse,
                offsets,
            }
        })
        .collect();
    let mut search = Search {
        reference,
        limit: allowed_changes(length, reference.text.len()),
        best: Best::default(),
    };
    // The limit falls as matches turn up, so an exact copy ends the search after one seed.
    for piece in 0..pieces {
        for strand in &strands {
            let offset = strand.offsets[piece];
            let found = reference.candidates(&strand.codes[offset..]);
            if piece == 0 || found.len() <= MAX_REPEATS {
                search.verify(strand, offset, found);
            }
        }
        if search.limit <= piece {
            return if piece == 0 {
                search.best
            } else {
                search.best.distinct()
            };
        }
    }
    if length >= seed && pieces <= FEW_PIECES {
        // A match not yet seen has one change in every seed, and two in each seed tried here.
        for piece in 0..pieces {
            if search.limit < pieces + piece {
                break;
            }
            for strand in &strands {
                search.verify_changed(strand, strand.offsets[piece]);
            }
        }
    }
    search.best.distinct()
}

/// The most changed bases, up to one in five, at which a match is unlikely to be chance.
fn allowed_changes(length: usize, size: usize) -> usize {
    if length > 100 {
        return length / 5;
    }
    // Expected matches with exactly d changes: 2 size C(length, d) 3^d / 4^length.
    let mut term = 2.0 * size as f64 * 0.25f64.powi(length as i32);
    let mut expected = term;
    let unlikely = |&d: &usize| {
        term *= 3.0 * (length + 1 - d) as f64 / d as f64;
        expected += term;
        expected <= CHANCE
    };
    (1..=length / 5).take_while(unlikely).count()
}

struct Strand<'a> {
    codes: &'a [u8],
    words: Vec<u64>,
    reverse: bool,
    /// Where its seeds start, rarest first.
    offsets: Vec<usize>,
}

struct Search<'a> {
    reference: &'a Reference,
    /// The most changes that a match may have.
    limit: usize,
    best: Best,
}

impl Search<'_> {
    /// Tries the feature with its base `offset` at each of `positions`.
    fn verify(&mut self, strand: &Strand, offset: usize, positions: &[u32]) {
        let (length, reverse) = (strand.codes.len(), strand.reverse);
        for &position in positions {
            if let Some(start) = (position as usize).checked_sub(offset)
                && let Some(changes) = self.changes(strand, start)
            {
                self.limit = changes;
                let score = length as i64 - CHANGE * changes as i64;
                let end = start + length;
                self.best.offer(
                    score,
                    Hit {
                        start,
                        reverse,
                        end,
                    },
                );
            }
        }
    }

    /// Tries every seed that is one base away from the one at `offset`.
    fn verify_changed(&mut self, strand: &Strand, offset: usize) {
        let reference = self.reference;
        let key = reference.key(&strand.codes[offset..]);
        // Gathering first lets the cache misses overlap.
        let buckets: Vec<_> = (0..reference.seed)
            .flat_map(|base| (1..4).map(move |change| key ^ change << (2 * base)))
            .map(|key| reference.bucket(key))
            .filter(|found| found.len() <= MAX_REPEATS)
            .collect();
        self.verify(strand, offset, &buckets.concat());
    }

    /// The number of differing bases at `start`, if within the limit and within one contig.
    fn changes(&self, strand: &Strand, start: usize) -> Option<usize> {
        let end = start + strand.codes.len();
        let window = self.reference.text.get(start..end)?;
        let mut changes = 0;
        for (&word, at) in strand.words.iter().zip((start..).step_by(WORD)) {
            changes += self.reference.differences(word, at, WORD.min(end - at));
            if changes > self.limit {
                return None;
            }
        }
        if self.reference.is_plain(start..end) {
            return Some(changes);
        }
        let changes = window
            .iter()
            .zip(strand.codes)
            .filter(|(a, b)| a != b)
            .count();
        (changes <= self.limit && end <= self.reference.contig_at(start).1.end).then_some(changes)
    }
}
