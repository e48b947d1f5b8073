//! Counting short k-mers in a direct table: one slot per word, no hashing and no patterns.
//!
//! A word's code has two bits a base, first base highest, so codes sort as spellings do.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::depth::{Loader, ReadFilter};
use super::kmer::Shape;
use crate::input::{Sample, Samples};
use crate::{Job, Result, refuse};

/// A thread's table takes 8 MB at this length.
pub const MAX_TABLE_K: usize = 10;

pub struct WordCounts {
    /// Per code: how many of the samples have it.
    pub counts: Vec<u32>,
    /// How many samples have no word at all.
    pub empty: usize,
}

#[derive(Clone, Copy, Default)]
struct Slot {
    /// The last sample that had the word, counted from 1.
    stamp: u32,
    count: u32,
}

/// Counts, for each word, the samples among `rows` that have it.
pub fn count_words(
    samples: &Samples,
    rows: &[usize],
    shape: Shape,
    filter: ReadFilter,
    job: &Job,
) -> Result<WordCounts> {
    if shape.k > MAX_TABLE_K {
        refuse!("a direct table holds words of at most {MAX_TABLE_K} bases.");
    }
    let step = (rows.len() / (64 * rayon::current_num_threads())).clamp(1, 4096);
    let next = AtomicUsize::new(0);
    let tallies = rayon::broadcast(|_| {
        let mut loader = Loader::new(samples, shape, filter);
        let (mut table, mut empty) = (vec![Slot::default(); 1 << (2 * shape.k)], 0);
        while let Some(batch) = rows.chunks(step).nth(next.fetch_add(1, Relaxed)) {
            job.check()?;
            for &row in batch {
                empty += usize::from(!tally(
                    &loader.load(row, job)?.0,
                    shape,
                    row as u32 + 1,
                    &mut table,
                ));
            }
            job.advance(batch.len() as u64);
        }
        Ok((table, empty))
    });
    let mut total = WordCounts {
        counts: vec![0; 1 << (2 * shape.k)],
        empty: 0,
    };
    for (table, empty) in tallies.into_iter().collect::<Result<Vec<_>>>()? {
        total
            .counts
            .iter_mut()
            .zip(table)
            .for_each(|(count, slot)| *count += slot.count);
        total.empty += empty;
    }
    Ok(total)
}

/// Returns whether the sample has any word.
fn tally(sample: &Sample, shape: Shape, stamp: u32, table: &mut [Slot]) -> bool {
    let (mask, top) = (table.len() - 1, 2 * (shape.k - 1));
    // Set in the reverse complement's code when stranded, so that it is never the smaller.
    let never = if shape.stranded { usize::MAX } else { 0 };
    let mut any = false;
    for starts in sample.kmer_starts(shape.k) {
        any = true;
        let (mut word, mut twin) = (0, 0);
        let (first_complete, end) = (starts.start + shape.k - 1, starts.end + shape.k - 1);
        for start in (starts.start..end).step_by(64) {
            let mut window = sample.bases.window(start);
            for position in start..end.min(start + 64) {
                let base = ((window.hi & 1) << 1 | window.lo & 1) as usize;
                window = window.map(|bits| bits >> 1);
                (word, twin) = ((word << 2 | base) & mask, twin >> 2 | (base ^ 3) << top);
                if position >= first_complete {
                    let slot = &mut table[word.min(twin | never)];
                    *slot = Slot {
                        stamp,
                        count: slot.count + u32::from(slot.stamp != stamp),
                    };
                }
            }
        }
    }
    any
}

pub fn spell_word(code: u32, k: usize) -> String {
    (0..k)
        .rev()
        .map(|i| char::from(b"ACGT"[(code >> (2 * i) & 3) as usize]))
        .collect()
}
