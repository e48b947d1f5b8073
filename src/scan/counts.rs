//! Patterns seen through a mask of samples: a class, a stratum, a fold or a permutation.

use multiversion::multiversion;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::index::{Pattern, Patterns};
use crate::{Job, Result};

const PATTERNS_PER_TASK: usize = 4096;

/// For each mask in turn, and each pattern, the samples that are in both.
pub fn count(patterns: &Patterns, masks: &[&[u64]], job: &Job) -> Result<Vec<u32>> {
    let mut counts = vec![0; masks.len() * patterns.len()];
    for (mask, counts) in masks.iter().zip(counts.chunks_mut(patterns.len().max(1))) {
        counts
            .par_chunks_mut(PATTERNS_PER_TASK)
            .enumerate()
            .try_for_each(|(task, counts)| {
                count_from(patterns, (task * PATTERNS_PER_TASK) as u32, mask, counts);
                job.check()
            })?;
    }
    Ok(counts)
}

#[multiversion(targets("x86_64+avx512f+avx512vl+avx512vpopcntdq+popcnt", "x86_64+avx2+popcnt"))]
fn count_from(patterns: &Patterns, first: u32, mask: &[u64], counts: &mut [u32]) {
    let total: u32 = mask.iter().map(|word| word.count_ones()).sum();
    let listed = |list: &[u32]| {
        list.iter()
            .map(|&sample| u32::from(has(mask, sample)))
            .sum::<u32>()
    };
    for (id, count) in (first..).zip(counts) {
        *count = match patterns.get(id) {
            Pattern::Only(members) => listed(members),
            Pattern::AllBut(missing) => total - listed(missing),
            Pattern::Row(row) => row
                .iter()
                .zip(mask)
                .map(|(row, mask)| (row & mask).count_ones())
                .sum(),
        };
    }
}

#[inline(always)]
fn has(mask: &[u64], sample: u32) -> bool {
    mask[sample as usize / 64] >> (sample % 64) & 1 == 1
}

/// Numbers patterns, as they first appear, so that those equal within a mask share a number.
pub struct Grouper<'a> {
    patterns: &'a Patterns,
    mask: &'a [u64],
    numbers: FxHashMap<Key, u32>,
}

/// A masked pattern: its members if they are few, else its row.
#[derive(PartialEq, Eq, Hash)]
enum Key {
    Members(Vec<u32>),
    Row(Vec<u64>),
}

impl<'a> Grouper<'a> {
    pub fn new(patterns: &'a Patterns, mask: &'a [u64]) -> Self {
        Self {
            patterns,
            mask,
            numbers: FxHashMap::default(),
        }
    }

    pub fn n_groups(&self) -> usize {
        self.numbers.len()
    }

    pub fn number(&mut self, id: u32) -> u32 {
        let key = if let Pattern::Only(members) = self.patterns.get(id) {
            Key::Members(
                members
                    .iter()
                    .copied()
                    .filter(|&sample| has(self.mask, sample))
                    .collect(),
            )
        } else {
            let mut row = vec![0; self.mask.len()];
            self.patterns.write_row(id, &mut row);
            row.iter_mut()
                .zip(self.mask)
                .for_each(|(row, mask)| *row &= mask);
            if self
                .patterns
                .fits_list(row.iter().map(|word| word.count_ones() as usize).sum())
            {
                Key::Members(
                    crate::index::ones(row)
                        .map(|sample| sample as u32)
                        .collect(),
                )
            } else {
                Key::Row(row)
            }
        };
        let next = self.numbers.len() as u32;
        *self.numbers.entry(key).or_insert(next)
    }
}

/// [`Grouper`]'s numbers for `ids`.
pub fn groups(patterns: &Patterns, ids: &[u32], mask: &[u64]) -> Vec<u32> {
    let mut grouper = Grouper::new(patterns, mask);
    ids.iter().map(|&id| grouper.number(id)).collect()
}
