//! Counting short k-mers in a direct table: one slot per word, no hashing and no patterns.
//!
//! A word's code has two bits a base, first base highest, so codes sort as spellings do.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use multiversion::multiversion;

use super::depth::{Loader, ReadFilter};
use super::kmer::{Kmer, Shape};
use crate::input::{Sample, Samples, low_bits};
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
        for (at, slot) in table.iter().enumerate().filter(|(_, slot)| slot.count > 0) {
            total.counts[code(at, shape)] += slot.count;
        }
        total.empty += empty;
    }
    Ok(total)
}

/// Returns whether the sample has any word.
///
/// A word's slot is its two planes side by side, or its twin's if that is lower. Unlike a rolling
/// code, that is the same few operations at every position, so it is vectorised.
#[multiversion(targets(
    "x86_64+avx512f+avx512bw+avx512vl+gfni+bmi1+bmi2",
    "x86_64+avx2+bmi1+bmi2"
))]
fn tally(sample: &Sample, shape: Shape, stamp: u32, table: &mut [Slot]) -> bool {
    // The words that start at 16 positions lie within 32 bits.
    const STEP: usize = 16;
    let (k, mask) = (shape.k as u32, low_bits(shape.k) as u32);
    let never = if shape.stranded { u32::MAX } else { 0 };
    let mut any = false;
    for starts in sample.kmer_starts(shape.k) {
        any = true;
        for start in starts.clone().step_by(STEP) {
            let window = sample.bases.window(start);
            let (hi, lo) = (window.hi as u32, window.lo as u32);
            let (twin_hi, twin_lo) = ((!hi).reverse_bits(), (!lo).reverse_bits());
            let cut = |hi: u32, lo: u32, at: u32| (hi >> at & mask) << k | lo >> at & mask;
            let mut slots = [0; STEP];
            for (i, slot) in (0..).zip(&mut slots) {
                *slot = cut(hi, lo, i).min(cut(twin_hi, twin_lo, 32 - k - i) | never);
            }
            for &slot in &slots[..(starts.end - start).min(STEP)] {
                let slot = &mut table[slot as usize];
                *slot = Slot {
                    stamp,
                    count: slot.count + u32::from(slot.stamp != stamp),
                };
            }
        }
    }
    any
}

/// The code of the word that has this slot.
fn code(slot: usize, shape: Shape) -> usize {
    let word = shape.canonical(Kmer {
        hi: slot as u64 >> shape.k,
        lo: slot as u64 & low_bits(shape.k),
    });
    (0..shape.k).fold(0, |code, i| {
        code << 2 | (word.hi >> i & 1) << 1 | word.lo >> i & 1
    }) as usize
}

pub fn spell_word(code: u32, k: usize) -> String {
    (0..k)
        .rev()
        .map(|i| char::from(b"ACGT"[(code >> (2 * i) & 3) as usize]))
        .collect()
}
