//! How a sequence differs from the reference, and the cheapest edits between two short texts.

use std::ops::Range;

use super::reference::OTHER;
use super::strand::{Strand, mirrored, turned};

// As in read aligners: three changed bases in a row cost less than a pair of gaps.
const CHANGED: u32 = 4;
const GAP_OPEN: u32 = 6;
const GAP_BASE: u32 = 1;
/// An alignment may stray this far beyond the difference in length.
const SLACK: usize = 8;
/// Texts that would need more cells are not aligned: one replaces the other.
const MAX_CELLS: usize = 1 << 14;

/// `bases` stand in place of the reference's `span`, on some strand.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Edit {
    pub span: Range<i64>,
    pub bases: Vec<u8>,
}

impl Edit {
    /// The sequence leaves the reference before `at`, and is not seen to come back.
    pub fn departure(at: i64) -> Self {
        Self {
            span: at..at,
            bases: vec![OTHER],
        }
    }

    pub fn is_departure(&self) -> bool {
        self.bases == [OTHER]
    }

    /// The bases gained, less those lost.
    pub fn growth(&self) -> i64 {
        self.bases.len() as i64 - (self.span.end - self.span.start)
    }

    /// The same edit on the other strand.
    pub fn turned(&self) -> Self {
        Self {
            span: mirrored(&self.span),
            bases: turned(&self.bases),
        }
    }

    /// An insertion or deletion, moved as far on as gives the same sequence, but not past `limit`.
    pub fn slid(mut self, strand: &Strand, limit: i64) -> Self {
        while self.span.end < limit && self.span.is_empty() != self.bases.is_empty() {
            let first = self.bases.first().copied();
            let first = first.unwrap_or_else(|| strand.base(self.span.start));
            if first == OTHER || first != strand.base(self.span.end) {
                break;
            }
            self.span = self.span.start + 1..self.span.end + 1;
            let by_one = self.bases.len().min(1);
            self.bases.rotate_left(by_one);
        }
        self
    }
}

/// Appends the edits that turn `old`, which starts at `at`, into `new`.
pub(super) fn differences(old: &[u8], new: &[u8], at: i64, edits: &mut Vec<Edit>) {
    let same_end = (old.iter().rev().zip(new.iter().rev()))
        .take_while(|(a, b)| a == b)
        .count();
    let (old, new) = (&old[..old.len() - same_end], &new[..new.len() - same_end]);
    let mut add = |lost: Range<usize>, gained: Range<usize>| {
        // Where the reference has no base, nothing is known to have changed.
        if !old[lost.clone()].contains(&OTHER) {
            edits.push(Edit {
                span: at + lost.start as i64..at + lost.end as i64,
                bases: new[gained].to_vec(),
            });
        }
    };
    let changed = || (0..old.len()).filter(|&i| old[i] != new[i]);
    let band = old.len().abs_diff(new.len()) + 2 * SLACK;
    if old.len() == new.len() && changed().count() as u32 * CHANGED <= 2 * (GAP_OPEN + GAP_BASE) {
        changed().for_each(|i| add(i..i + 1, i..i + 1));
    } else if old.is_empty() || new.is_empty() || old.len().min(new.len()) * band > MAX_CELLS {
        add(0..old.len(), 0..new.len());
    } else if old.len() <= new.len() {
        steps(old, new).for_each(|(lost, gained)| add(lost, gained));
    } else {
        steps(new, old).for_each(|(gained, lost)| add(lost, gained));
    }
}

/// The changed bases and gaps of a cheapest alignment, in order: Gotoh's method, within a band.
fn steps(short: &[u8], long: &[u8]) -> impl Iterator<Item = (Range<usize>, Range<usize>)> + use<> {
    const PAIRED: usize = 0;
    const SHORT_ONLY: usize = 1;
    const LONG_ONLY: usize = 2;
    const NEVER: u32 = u32::MAX / 2;
    // Row i holds the columns from i - SLACK, with an unused cell at each end.
    let width = long.len() - short.len() + 2 * SLACK + 3;
    let cell = |i: usize, j: usize| i * width + (j + SLACK + 1 - i);
    let mut costs = vec![[NEVER; 3]; (short.len() + 1) * width];
    costs[cell(0, 0)][PAIRED] = 0;
    let least = |from: [u32; 3]| from[0].min(from[1]).min(from[2]);
    let gap = |from: [u32; 3], state: usize| from[state].min(least(from) + GAP_OPEN) + GAP_BASE;
    for i in 0..=short.len() {
        for j in i.saturating_sub(SLACK)..=(i + width - SLACK - 3).min(long.len()) {
            let here = cell(i, j);
            if i > 0 && j > 0 {
                let changed = CHANGED * u32::from(short[i - 1] != long[j - 1]);
                costs[here][PAIRED] = least(costs[here - width]) + changed;
            }
            if i > 0 {
                costs[here][SHORT_ONLY] = gap(costs[here + 1 - width], SHORT_ONLY);
            }
            costs[here][LONG_ONLY] = gap(costs[here - 1], LONG_ONLY);
        }
    }

    // The state of a cell from which `state` is reached most cheaply.
    let before = |from: [u32; 3], state: usize| {
        let cost = |way: usize| from[way] + GAP_OPEN * u32::from(state != PAIRED && state != way);
        (0..3).min_by_key(|&way| cost(way)).unwrap_or(PAIRED)
    };
    let (mut i, mut j) = (short.len(), long.len());
    let (mut state, mut later) = (before(costs[cell(i, j)], PAIRED), PAIRED);
    let mut steps: Vec<(Range<usize>, Range<usize>)> = Vec::new();
    while i + j > 0 {
        let ours = i - usize::from(state != LONG_ONLY)..i;
        let theirs = j - usize::from(state != SHORT_ONLY)..j;
        (i, j) = (ours.start, theirs.start);
        match steps.last_mut() {
            Some(gap) if state != PAIRED && state == later => (gap.0.start, gap.1.start) = (i, j),
            _ if state == PAIRED && short[i] == long[j] => {}
            _ => steps.push((ours, theirs)),
        }
        (later, state) = (state, before(costs[cell(i, j)], state));
    }
    steps.into_iter().rev()
}
