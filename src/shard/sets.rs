//! Sets of samples as the spill stores them: words that are either runs or a piece of a row.
//!
//! A run is its first sample in the high half of a word and its end in the low half. A row opens
//! with [`ROW`] and the number of its first word.

use crate::index::{Distinct, Patterns, ones};
use crate::input::low_bits;

const ROW: u64 = (u32::MAX as u64) << 32;

pub fn single(sample: usize) -> [u64; 1] {
    [(sample as u64) << 32 | (sample as u64 + 1)]
}

/// Replaces `set` with pattern `id`, whose sample 0 is the cohort's `first`.
pub fn encode(patterns: &Patterns, id: u32, first: usize, row: &mut Vec<u64>, set: &mut Vec<u64>) {
    row.clear();
    row.resize(patterns.row_len() + 1, 0);
    patterns.write_row(id, &mut row[..patterns.row_len()]);
    let shifted = |by: usize| {
        let pairs = row.iter().zip(std::iter::once(&0).chain(row.iter()));
        pairs.map(move |(word, before)| word << by | before >> 1 >> (63 - by))
    };
    let mut ends = ones(shifted(1).zip(row.iter()).map(|(moved, word)| moved ^ word));
    set.clear();
    while let (Some(start), Some(end)) = (ends.next(), ends.next()) {
        if set.len() > row.len() {
            set.clear();
            set.push(ROW | (first / 64) as u64);
            return set.extend(shifted(first % 64));
        }
        set.push(((first + start) as u64) << 32 | (first + end) as u64);
    }
}

fn runs(set: &[u64]) -> impl Iterator<Item = std::ops::Range<u32>> {
    set.iter().map(|&run| (run >> 32) as u32..run as u32)
}

/// Turns unions of sets into patterns. It holds scratch space only.
pub struct Joiner {
    row: Vec<u64>,
    list: Vec<u32>,
}

impl Joiner {
    pub fn new(n_samples: usize) -> Self {
        Self {
            row: vec![0; n_samples.div_ceil(64)],
            list: Vec::new(),
        }
    }

    /// The number in `distinct` of the union of `sets`.
    pub fn join<'a>(
        &mut self,
        sets: impl Iterator<Item = &'a [u64]> + Clone,
        distinct: &mut Distinct,
    ) -> u32 {
        let size = |set: &[u64]| match set {
            [(ROW..), ..] => u32::MAX as usize,
            _ => runs(set).map(|run| run.len()).sum(),
        };
        // Among millions of samples, a row for each rare k-mer would cost more than all the rest.
        if distinct.lists_members(sets.clone().map(size).sum()) {
            self.list.clear();
            self.list.extend(sets.flat_map(runs).flatten());
            self.list.sort_unstable();
            self.list.dedup();
            return distinct.insert_members(&self.list);
        }
        self.row.fill(0);
        sets.for_each(|set| self.add(set));
        let count = self.row.iter().map(|word| word.count_ones() as usize).sum();
        distinct.insert_row(&self.row, count, &mut self.list)
    }

    fn add(&mut self, set: &[u64]) {
        if let [head @ (ROW..), words @ ..] = set {
            let pairs = self.row[(head - ROW) as usize..].iter_mut().zip(words);
            return pairs.for_each(|(all, word)| *all |= word);
        }
        for run in runs(set) {
            let (start, end) = (run.start as usize, run.end as usize);
            for word in start / 64..end.div_ceil(64) {
                let below = |sample: usize| low_bits(sample.saturating_sub(word * 64).min(64));
                self.row[word] |= below(end) & !below(start);
            }
        }
    }
}
