//! A pattern by its rarer side: the samples that have it, or else those that lack it.

use std::ops::Range;

use rayon::prelude::*;

use crate::index::{Pattern, Patterns};
use crate::input::low_bits;
use crate::{Job, Result};

/// Of two sides of one size it is the one without sample 0, so a complement has the same side.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pattern: Pattern<'a>,
    n_samples: usize,
    pub is_lacking: bool,
}

impl<'a> Side<'a> {
    #[inline(always)]
    pub fn of(patterns: &'a Patterns, id: u32) -> Self {
        let (pattern, n_samples) = (patterns.get(id), patterns.n_samples());
        let is_lacking = match pattern {
            Pattern::Only(_) => false,
            Pattern::AllBut(_) => true,
            Pattern::Row(row) => {
                let count: u32 = row.iter().map(|word| word.count_ones()).sum();
                2 * count as usize + row.first().map_or(0, |word| word & 1) as usize > n_samples
            }
        };
        Self {
            pattern,
            n_samples,
            is_lacking,
        }
    }

    /// Visits its samples in order.
    #[inline(always)]
    pub fn for_each(&self, visit: impl FnMut(usize)) {
        self.for_each_in(0..self.n_samples, visit);
    }

    /// Visits those within `band`, which starts at a multiple of 64 and ends at one or at the last.
    #[inline(always)]
    pub fn for_each_in(&self, band: Range<usize>, mut visit: impl FnMut(usize)) {
        match self.pattern {
            Pattern::Only(list) | Pattern::AllBut(list) => {
                let before = |end: usize| list.partition_point(|&sample| (sample as usize) < end);
                for &sample in &list[before(band.start)..before(band.end)] {
                    visit(sample as usize);
                }
            }
            Pattern::Row(row) => {
                let flip = if self.is_lacking { u64::MAX } else { 0 };
                for start in band.clone().step_by(64) {
                    let mut word = (row[start / 64] ^ flip) & low_bits((band.end - start).min(64));
                    while word != 0 {
                        visit(start + word.trailing_zeros() as usize);
                        word &= word - 1;
                    }
                }
            }
        }
    }
}

/// The patterns `ids` over the distinct `samples` alone, which are numbered in the order given.
pub fn select(patterns: &Patterns, ids: &[u32], samples: &[u32], job: &Job) -> Result<Patterns> {
    let (n, width) = (samples.len(), samples.len().div_ceil(64).max(1));
    // A sample that is not chosen flips no bit.
    let mut places = vec![(0u32, 0u64); patterns.n_samples()];
    for (place, &sample) in samples.iter().enumerate() {
        places[sample as usize] = ((place / 64) as u32, 1 << (place % 64));
    }
    let mut rows = vec![0; ids.len() * width];
    let tasks = rows.par_chunks_mut(width).zip(ids).with_min_len(256);
    tasks.try_for_each(|(row, &id)| {
        let side = Side::of(patterns, id);
        if side.is_lacking {
            for (word, bits) in row.iter_mut().enumerate() {
                *bits = low_bits((n - 64 * word).min(64));
            }
        }
        side.for_each(|sample| row[places[sample].0 as usize] ^= places[sample].1);
        job.check()
    })?;
    Ok(Patterns::from_rows(rows.chunks(width), n))
}
