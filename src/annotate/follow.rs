//! Aligns a sequence to the reference base by base, from a point where the two agree.
//!
//! While bases match there is nothing to do. After a difference they are held until enough match
//! again, either in step or at a nearby place that a seed finds. Only that stretch is aligned.

use std::ops::Range;

use super::edits::{Edit, differences};
use super::reference::OTHER;
use super::strand::{Strand, turned};
use super::{Place, Reference};

/// So many matches in a row end a stretch of differences.
const AGREE: usize = 12;
/// The bases of a seed, which must not occur by chance within `MAX_DELETION`.
const SEED: usize = 16;
pub(super) const MAX_DELETION: i64 = 20_000;
/// A sequence that ends in so many unaligned bases has left the reference.
const DEPARTED: usize = 25;

#[derive(Clone)]
pub(super) struct Follower<'a> {
    strand: Strand<'a>,
    /// Where the next base is expected.
    pub next: i64,
    /// The matches in a row that end here.
    pub matched: usize,
    pub edits: Vec<Edit>,
    /// The bases that are not yet aligned, and where the reference's side of them starts.
    held: Vec<u8>,
    since: i64,
    /// A bit for each of the last 16 bases that did not match.
    misses: u16,
}

impl<'a> Follower<'a> {
    pub fn new(strand: Strand<'a>, next: i64) -> Self {
        Self {
            strand,
            next,
            matched: 0,
            edits: Vec::new(),
            held: Vec::new(),
            since: next,
            misses: 0,
        }
    }

    pub fn expected(&self) -> u8 {
        self.strand.base(self.next)
    }

    pub fn unaligned(&self) -> usize {
        self.held.len()
    }

    pub fn push(&mut self, base: u8) {
        let is_match = base == self.expected();
        self.next += 1;
        self.matched = if is_match { self.matched + 1 } else { 0 };
        self.misses = self.misses << 1 | u16::from(!is_match);
        if is_match && self.held.is_empty() {
            self.since = self.next;
            return;
        }
        self.held.push(base);
        let within = self.since + 1 - SEED as i64..self.since + MAX_DELETION;
        if self.misses.count_ones() >= 3
            && let Some(seed) = self.held.last_chunk::<SEED>()
            && let Some(start) = self.strand.find(seed, within, self.next)
        {
            (self.next, self.matched, self.misses) = (start + SEED as i64, SEED, 0);
        }
        if self.matched >= AGREE {
            self.settle();
        }
    }

    fn settle(&mut self) {
        let old = self.strand.bases(self.since..self.next);
        differences(&old, &self.held, self.since, &mut self.edits);
        self.held.clear();
        self.since = self.next;
    }

    /// Marks that the sequence has left the reference.
    pub fn depart(&mut self) {
        if self.strand.base(self.since) != OTHER {
            self.edits.push(Edit::departure(self.since));
        }
    }

    /// Makes what it can of the bases that are still held when the sequence ends.
    fn finish(mut self) -> Vec<Edit> {
        let held = self.held.len();
        let misses = |end: i64, bases: &[u8]| {
            let pairs = (end - bases.len() as i64..).zip(bases);
            pairs
                .filter(|&(at, &base)| self.strand.base(at) != base)
                .count()
        };
        let in_step = misses(self.next, &self.held);
        // Too few bases are left for a seed, so the last ones are sought close by.
        let last = &self.held[held.saturating_sub(8)..];
        let shifted = (in_step > 2 && held >= 6).then(|| {
            let ends = (0..=AGREE as i64).flat_map(|shift| [self.next + shift, self.next - shift]);
            ends.into_iter()
                .find(|&end| end >= self.since && misses(end, last) == 0)
        });
        if let Some(end) = shifted.flatten() {
            self.next = end;
            self.settle();
        } else if in_step <= (held / 3).max(2) {
            self.settle();
        } else if held >= DEPARTED {
            self.depart();
        }
        self.edits
    }
}

/// A sequence's edits on the forward strand, in order, and the span that its core lies over.
pub(super) struct Alignment {
    pub edits: Vec<Edit>,
    pub span: Range<i64>,
}

/// A base in the middle of the longest exact match of a placed sequence: its offset, and its
/// position on the strand of the place.
pub(super) fn anchor(strand: &Strand, codes: &[u8], span: Range<i64>) -> Option<(usize, i64)> {
    let start = if span.end - span.start == codes.len() as i64 {
        span.start
    } else {
        (0..).zip(codes.windows(AGREE)).find_map(|(offset, word)| {
            let within = span.start..span.end + 1 - AGREE as i64;
            Some(strand.find(word, within, span.start + offset)? - offset)
        })?
    };
    let (mut matched, mut best) = (0, (0, 0));
    for (offset, &code) in codes.iter().enumerate() {
        let is_match = strand.base(start + offset as i64) == code;
        matched = if is_match { matched + 1 } else { 0 };
        if matched > best.0 {
            best = (matched, offset - matched / 2);
        }
    }
    Some((best.1, start + best.1 as i64))
}

/// Aligns `codes`, of which the part `core` has the given place.
pub(super) fn align(
    reference: &Reference,
    codes: &[u8],
    core: Range<usize>,
    place: &Place,
) -> Option<Alignment> {
    let (strand, span) = place.on(reference);
    let (offset, at) = anchor(&strand, &codes[core.clone()], span)?;
    let (before, after) = codes.split_at(core.start + offset);
    let follow = |strand, next, bases: &[u8], in_core: usize| {
        let mut follower = Follower::new(strand, next);
        let (inner, outer) = bases.split_at(in_core);
        inner.iter().for_each(|&base| follower.push(base));
        let reached = follower.next;
        outer.iter().for_each(|&base| follower.push(base));
        (follower.finish(), reached)
    };
    let onward = follow(strand, at, after, core.len() - offset);
    let backward = follow(strand.opposite(), -at, &turned(before), offset);
    let (left, right) = match place.reverse {
        true => (onward, backward),
        false => (backward, onward),
    };
    Some(Alignment {
        edits: (left.0.iter().rev().map(Edit::turned).chain(right.0)).collect(),
        span: -left.1..right.1,
    })
}
