//! Matches of a feature's whole length, exact or with changed bases.
//!
//! Cut the feature into `p` seeds that do not overlap. A match with fewer than `p` changes leaves
//! some seed whole, and one with fewer than `2p` leaves some seed with at most one change.

use super::reference::MAX_REPEATS;
use super::{Best, Hit, MISMATCH, Reference};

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
    let offsets = (0..pieces).map(|piece| piece * (length / pieces));
    let mut search = Search {
        reference,
        limit: 0,
        best: Best::default(),
    };
    for &(codes, reverse) in strands {
        let seeds = offsets
            .clone()
            .map(|o| (o, reference.candidates(&codes[o..])));
        if let Some((offset, rarest)) = seeds.min_by_key(|(_, found)| found.len()) {
            search.verify(codes, reverse, offset, rarest);
        }
    }
    if !search.best.hits.is_empty() || length < seed {
        return search.best;
    }

    search.limit = allowed_changes(length, reference.text.len());
    let mut try_seeds = |changed: bool| {
        for &(codes, reverse) in strands {
            for offset in offsets.clone() {
                let key = reference.key(&codes[offset..]);
                for change in if changed { 1..4 } else { 0..1 } {
                    for base in 0..if changed { seed } else { 1 } {
                        let found = reference.bucket(key ^ change << (2 * base));
                        if found.len() <= MAX_REPEATS {
                            search.verify(codes, reverse, offset, found);
                        }
                    }
                }
            }
        }
        search.limit
    };
    if try_seeds(false) >= pieces && pieces <= FEW_PIECES {
        try_seeds(true);
    }
    search.best
}

/// The most changed bases, up to one in five, at which a match is unlikely to be chance.
pub(super) fn allowed_changes(length: usize, size: usize) -> usize {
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

struct Search<'a> {
    reference: &'a Reference,
    /// The most changes that a match may have. It falls as better ones are found.
    limit: usize,
    best: Best,
}

impl Search<'_> {
    /// Tries the feature with its base `offset` at each of `positions`.
    fn verify(&mut self, codes: &[u8], reverse: bool, offset: usize, positions: &[u32]) {
        for &position in positions {
            let Some(start) = (position as usize).checked_sub(offset) else {
                continue;
            };
            let end = start + codes.len();
            let window = self.reference.text.get(start..end);
            if let Some(changes) = window.and_then(|window| differences(codes, window, self.limit))
                && end <= self.reference.contig_at(start).1.end
            {
                self.limit = changes;
                let score = codes.len() as i64 - (1 + MISMATCH) * changes as i64;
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
}

/// The number of differing bases, unless it is over `limit`.
fn differences(a: &[u8], b: &[u8], limit: usize) -> Option<usize> {
    let ((a_blocks, a_rest), (b_blocks, b_rest)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
    let count = |a: &[u8], b: &[u8]| a.iter().zip(b).map(|(x, y)| u8::from(x != y)).sum::<u8>();
    let mut total = 0;
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        total += count(a, b) as usize;
        if total > limit {
            return None;
        }
    }
    Some(total + count(a_rest, b_rest) as usize).filter(|&total| total <= limit)
}
