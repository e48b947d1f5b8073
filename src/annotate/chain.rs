//! Matches with insertions or deletions, and matches of part of a feature.
//!
//! Seeds grow into segments without gaps, and segments in order join into chains.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::reference::{MAX_REPEATS, pack};
use super::{Best, Hit, MISMATCH, Reference};

/// Longer features are sampled to about this many seeds.
const MAX_SEEDS: usize = 2000;
/// Most seeds match by chance. Only those that match for this many more bases are grown.
const EXTRA: usize = 2;
/// Chaining is quadratic, so only the best segments take part.
const MAX_SEGMENTS: usize = 1000;
/// A segment stops growing once its score is this far below its best.
const DROP: i64 = 10;
/// A gap costs this plus the binary logarithm of its length.
const GAP: i64 = 3;
/// A chain must score this much more than the best expected by chance: odds of about 4^7.
const MARGIN: i64 = 7;

/// Bases `from..to` of the feature match the text at `from + diagonal`.
struct Segment {
    from: i64,
    to: i64,
    diagonal: i64,
    contig: usize,
    score: i64,
}

/// The best chain that ends in some segment.
#[derive(Clone, Copy)]
struct Chain {
    score: i64,
    covered: i64,
    start: i64,
}

/// The best chains among those whose contig and number of matched bases are accepted.
pub(super) fn search(
    reference: &Reference,
    strands: &[(&[u8], bool)],
    accepts: &dyn Fn(usize, i64) -> bool,
) -> Best {
    let length = strands[0].0.len() as i64;
    let trials = 2 * reference.text.len() as u128 * length as u128;
    let needed = i64::from(trials.max(1).ilog(4)) + MARGIN;
    let mut best = Best::default();
    if length < needed.max((reference.seed + EXTRA) as i64) {
        return best;
    }
    for &(codes, reverse) in strands {
        let segments = segments(reference, codes);
        for (chain, last) in chains(&segments, length).iter().zip(&segments) {
            if chain.score >= needed && accepts(last.contig, chain.covered) {
                let (start, end) = (chain.start as usize, (last.to + last.diagonal) as usize);
                best.offer(
                    chain.score,
                    Hit {
                        start,
                        reverse,
                        end,
                    },
                );
            }
        }
    }
    best.distinct()
}

/// In order of their start in the feature.
fn segments(reference: &Reference, codes: &[u8]) -> Vec<Segment> {
    let mut segments = Vec::new();
    // How far along the feature each diagonal has been followed.
    let mut reached = FxHashMap::default();
    let anchor = reference.seed + EXTRA;
    for (offset, word) in codes
        .windows(anchor)
        .enumerate()
        .step_by(1 + codes.len() / MAX_SEEDS)
    {
        let (found, word) = (reference.candidates(word), pack(word));
        if found.len() > MAX_REPEATS {
            continue;
        }
        for &position in found {
            let (at, diagonal) = (position as usize, i64::from(position) - offset as i64);
            if reference.differences(word, at, anchor) > 0
                || reached.get(&diagonal).is_some_and(|&to| to > offset)
            {
                continue;
            }
            let (contig, span) = reference.contig_at(at);
            let (before, after) = reference.text[span.clone()].split_at(at - span.start);
            let (left, left_score) = extend(codes[..offset].iter().rev().zip(before.iter().rev()));
            let (right, right_score) = extend(codes[offset..].iter().zip(after));
            reached.insert(diagonal, offset + right);
            segments.push(Segment {
                from: (offset - left) as i64,
                to: (offset + right) as i64,
                diagonal,
                contig,
                score: left_score + right_score,
            });
        }
    }
    segments.sort_by_key(|segment| (Reverse(segment.score), segment.diagonal));
    segments.truncate(MAX_SEGMENTS);
    segments.sort_by_key(|segment| segment.from);
    segments
}

/// The length and score of the best-scoring start of these pairs of bases.
pub(super) fn extend<T: PartialEq>(pairs: impl Iterator<Item = (T, T)>) -> (usize, i64) {
    let (mut score, mut best) = (0, (0, 0));
    for (index, (a, b)) in pairs.enumerate() {
        score += if a == b { 1 } else { -MISMATCH };
        if score > best.1 {
            best = (index + 1, score);
        } else if score < best.1 - DROP {
            break;
        }
    }
    best
}

fn chains(segments: &[Segment], length: i64) -> Vec<Chain> {
    let mut chains: Vec<Chain> = Vec::with_capacity(segments.len());
    for next in segments {
        let size = next.to - next.from;
        let mut best = Chain {
            score: next.score,
            covered: size,
            start: next.from + next.diagonal,
        };
        for (chain, last) in chains.iter().zip(segments) {
            let shift = next.diagonal - last.diagonal;
            // Bases that both segments claim, in the feature or in the text, count once.
            let overlap = (last.to - next.from - shift.min(0)).max(0);
            if last.contig != next.contig || shift.abs() > length || overlap >= size {
                continue;
            }
            let gap = GAP + i64::from((shift.abs() + 1).ilog2());
            let score = chain.score + next.score - overlap - gap;
            if score > best.score {
                best = Chain {
                    score,
                    covered: chain.covered + size - overlap,
                    start: chain.start,
                };
            }
        }
        chains.push(best);
    }
    chains
}
