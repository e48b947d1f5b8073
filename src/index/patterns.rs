//! Sets of samples: a list when few have or few lack a feature, else a row of bits.
//!
//! The count alone decides the form, so equal sets are stored alike. In a row, sample i is bit
//! i % 64 of word i / 64.

use std::hash::BuildHasher;

use bytemuck::{Pod, Zeroable};
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::store::Store;
use crate::input::low_bits;

/// The positions of the set bits of `words`, in order.
#[inline(always)]
pub fn ones(words: impl IntoIterator<Item = u64>) -> impl Iterator<Item = usize> {
    words.into_iter().enumerate().flat_map(|(index, mut word)| {
        std::iter::from_fn(move || {
            let bit = (word != 0).then(|| word.trailing_zeros() as usize)?;
            word &= word - 1;
            Some(index * 64 + bit)
        })
    })
}

/// One set of samples. Lists are in increasing order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pattern<'a> {
    Only(&'a [u32]),
    AllBut(&'a [u32]),
    Row(&'a [u64]),
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Head {
    /// Where its data starts, in `lists` or in `rows`.
    start: u64,
    count: u64,
}

#[derive(Default)]
pub struct Patterns {
    pub(super) n_samples: usize,
    pub(super) heads: Store<Head>,
    pub(super) lists: Store<u32>,
    pub(super) rows: Store<u64>,
}

impl Patterns {
    pub fn new(n_samples: usize) -> Self {
        Self {
            n_samples,
            ..Self::default()
        }
    }

    /// Keeps every row, equal or not, in order. Bits past the last sample must be zero.
    pub fn from_rows<'a>(rows: impl Iterator<Item = &'a [u64]>, n_samples: usize) -> Self {
        let (mut patterns, mut list) = (Self::new(n_samples), Vec::new());
        for row in rows {
            let count = row.iter().map(|word| word.count_ones() as usize).sum();
            patterns.push(patterns.encode(row, count, &mut list));
        }
        patterns
    }

    pub fn len(&self) -> usize {
        self.heads.len()
    }

    pub fn is_empty(&self) -> bool {
        self.heads.is_empty()
    }

    pub fn n_samples(&self) -> usize {
        self.n_samples
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&*self.heads) + size_of_val(&*self.lists) + size_of_val(&*self.rows)
    }

    /// Words in a row of bits.
    pub fn row_len(&self) -> usize {
        self.n_samples.div_ceil(64)
    }

    /// Whether a list of `len` samples is stored as such.
    pub fn fits_list(&self, len: usize) -> bool {
        len < self.row_len()
    }

    #[inline]
    pub fn get(&self, id: u32) -> Pattern<'_> {
        self.try_get(self.heads[id as usize])
            .expect("heads are checked when a file is opened")
    }

    #[inline]
    fn try_get(&self, head: Head) -> Option<Pattern<'_>> {
        let (start, count) = (head.start as usize, head.count as usize);
        let missing = self.n_samples.checked_sub(count)?;
        Some(if self.fits_list(count) {
            Pattern::Only(self.lists.get(start..)?.get(..count)?)
        } else if self.fits_list(missing) {
            Pattern::AllBut(self.lists.get(start..)?.get(..missing)?)
        } else {
            Pattern::Row(self.rows.get(start..)?.get(..self.row_len())?)
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = Pattern<'_>> {
        (0..self.len() as u32).map(|id| self.get(id))
    }

    /// Whether every pattern lies within the data and names only samples that exist.
    pub(super) fn is_sound(&self) -> bool {
        self.heads.iter().all(|&head| match self.try_get(head) {
            Some(Pattern::Only(list) | Pattern::AllBut(list)) => {
                list.is_sorted_by(|a, b| a < b)
                    && list
                        .last()
                        .is_none_or(|&last| (last as usize) < self.n_samples)
            }
            Some(Pattern::Row(row)) => row
                .last()
                .is_none_or(|last| last & !self.everyone(row.len() - 1) == 0),
            None => false,
        })
    }

    /// The samples that exist in word `word` of a row.
    fn everyone(&self, word: usize) -> u64 {
        low_bits((self.n_samples - word * 64).min(64))
    }

    pub fn write_row(&self, id: u32, row: &mut [u64]) {
        let flipped = match self.get(id) {
            Pattern::Row(bits) => return row.copy_from_slice(bits),
            Pattern::Only(members) => {
                row.fill(0);
                members
            }
            Pattern::AllBut(missing) => {
                row.iter_mut()
                    .enumerate()
                    .for_each(|(word, bits)| *bits = self.everyone(word));
                missing
            }
        };
        flipped
            .iter()
            .for_each(|&sample| row[sample as usize / 64] ^= 1 << (sample % 64));
    }

    /// The stored form of a row that has `count` members.
    fn encode<'a>(&self, row: &'a [u64], count: usize, list: &'a mut Vec<u32>) -> Pattern<'a> {
        list.clear();
        if self.fits_list(count) {
            ones(row.iter().copied()).for_each(|sample| list.push(sample as u32));
            Pattern::Only(list)
        } else if self.fits_list(self.n_samples - count) {
            let missing = row
                .iter()
                .enumerate()
                .map(|(word, bits)| !bits & self.everyone(word));
            ones(missing).for_each(|sample| list.push(sample as u32));
            Pattern::AllBut(list)
        } else {
            Pattern::Row(row)
        }
    }

    /// Appends a pattern taken from other `Patterns` of the same samples.
    pub fn push(&mut self, pattern: Pattern) {
        let (start, count) = match pattern {
            Pattern::Only(members) => (self.lists.append(members), members.len()),
            Pattern::AllBut(missing) => {
                (self.lists.append(missing), self.n_samples - missing.len())
            }
            Pattern::Row(row) => (
                self.rows.append(row),
                row.iter().map(|word| word.count_ones() as usize).sum(),
            ),
        };
        self.heads.append(&[Head {
            start: start as u64,
            count: count as u64,
        }]);
    }
}

/// Collects patterns, each once.
pub struct Distinct {
    patterns: Patterns,
    /// Half of each pattern's hash, so that growing reads no pattern, and its number.
    ids: HashTable<(u32, u32)>,
}

impl Distinct {
    pub fn new(n_samples: usize) -> Self {
        Self {
            patterns: Patterns::new(n_samples),
            ids: HashTable::new(),
        }
    }

    /// Returns the pattern's number.
    pub fn insert(&mut self, pattern: Pattern) -> u32 {
        let hash = FxBuildHasher.hash_one(pattern) as u32;
        let widen = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
        let same = |&(other, id): &(u32, u32)| other == hash && self.patterns.get(id) == pattern;
        let entry = self.ids.entry(widen(hash), same, |&(hash, _)| widen(hash));
        let new = || {
            self.patterns.push(pattern);
            (hash, self.patterns.len() as u32 - 1)
        };
        entry.or_insert_with(new).get().1
    }

    /// Whether a set of `count` samples can be given to [`insert_members`](Self::insert_members).
    pub fn lists_members(&self, count: usize) -> bool {
        self.patterns.fits_list(count)
    }

    pub fn insert_members(&mut self, members: &[u32]) -> u32 {
        self.insert(Pattern::Only(members))
    }

    /// `list` is scratch space.
    pub fn insert_row(&mut self, row: &[u64], count: usize, list: &mut Vec<u32>) -> u32 {
        self.insert(self.patterns.encode(row, count, list))
    }

    pub fn patterns(&self) -> &Patterns {
        &self.patterns
    }

    pub fn into_patterns(self) -> Patterns {
        self.patterns
    }
}
