//! The weighted Gram matrix of samples over patterns, in integers, by popcount.
//!
//! Patterns are packed 64 of one weight to a word, so a word costs an AND, a popcount and a
//! multiplication per pair of samples.

use std::collections::BTreeMap;

use multiversion::multiversion;
use rayon::prelude::*;

use crate::index::{Patterns, ones};
use crate::{Job, Result, refuse};

/// Words per sample handled at once, and samples per task. Their product fits the first cache.
const SLAB: usize = 256;
const TILE: usize = 8;

/// For each pair of `samples`, the summed weight of the patterns that both have; row-major.
pub fn gram(patterns: &Patterns, weights: &[u64], samples: &[u32], job: &Job) -> Result<Vec<i64>> {
    if weights.len() != patterns.len() || weights.iter().any(|&weight| weight > u32::MAX.into()) {
        refuse!("each pattern needs one weight below 2^32.");
    }
    let n = samples.len();
    let mut gram = vec![0; n * n];
    let by_weight = by_weight(weights);
    let words: Vec<(u32, &[u32])> = (by_weight.iter())
        .flat_map(|(&weight, ids)| ids.chunks(64).map(move |ids| (weight as u32, ids)))
        .collect();
    for slab in words.chunks(SLAB).filter(|_| n > 0) {
        let columns: Vec<Vec<u64>> = slab
            .par_iter()
            .map(|(_, ids)| by_sample(patterns, ids))
            .collect();
        let bits: Vec<u64> = samples
            .iter()
            .flat_map(|&sample| columns.iter().map(move |column| column[sample as usize]))
            .collect();
        let weights: Vec<u32> = slab.iter().map(|&(weight, _)| weight).collect();
        gram.par_chunks_mut(TILE * n)
            .with_max_len(1)
            .enumerate()
            .try_for_each(|(tile, rows)| {
                add_lower_rows(&bits, &weights, tile * TILE, n, rows);
                job.check()
            })?;
    }
    for i in 0..n {
        for j in 0..i {
            gram[j * n + i] = gram[i * n + j];
        }
    }
    Ok(gram)
}

/// Patterns by weight. Those too few to fill a word are listed under each power of two in theirs.
fn by_weight(weights: &[u64]) -> BTreeMap<u64, Vec<u32>> {
    let mut exact = BTreeMap::<u64, Vec<u32>>::new();
    for (id, &weight) in (0..).zip(weights).filter(|&(_, &weight)| weight > 0) {
        exact.entry(weight).or_default().push(id);
    }
    let mut filled = BTreeMap::<u64, Vec<u32>>::new();
    for (weight, ids) in exact {
        let spare = ids.len() % 64;
        let kept = if spare * weight.count_ones() as usize >= 64 {
            ids.len()
        } else {
            ids.len() - spare
        };
        filled.entry(weight).or_default().extend(&ids[..kept]);
        ones([weight]).for_each(|bit| filled.entry(1 << bit).or_default().extend(&ids[kept..]));
    }
    filled
}

/// For each sample, a bit for each of up to 64 patterns.
fn by_sample(patterns: &Patterns, ids: &[u32]) -> Vec<u64> {
    let mut squares = vec![[0; 64]; patterns.row_len()];
    let mut row = vec![0; patterns.row_len()];
    for (bit, &id) in ids.iter().enumerate() {
        patterns.write_row(id, &mut row);
        squares
            .iter_mut()
            .zip(&row)
            .for_each(|(square, &word)| square[bit] = word);
    }
    squares.iter_mut().for_each(transpose);
    squares.into_flattened()
}

/// Transposes a square of bits by swapping the off-diagonal quarters of ever smaller squares.
fn transpose(square: &mut [u64; 64]) {
    for width in [32, 16, 8, 4, 2, 1] {
        let low_halves = u64::MAX / ((1 << width) + 1);
        for upper in (0..64).filter(|row| row & width == 0) {
            let swapped = (square[upper] >> width ^ square[upper + width]) & low_halves;
            square[upper] ^= swapped << width;
            square[upper + width] ^= swapped;
        }
    }
}

#[multiversion(targets("x86_64+avx512f+avx512vl+avx512vpopcntdq+popcnt", "x86_64+avx2+popcnt"))]
fn add_lower_rows(bits: &[u64], weights: &[u32], first: usize, n: usize, rows: &mut [i64]) {
    let of = |sample: usize| &bits[sample * weights.len()..][..weights.len()];
    for j in 0..first + rows.len() / n {
        for (i, row) in (first..).zip(rows.chunks_mut(n)) {
            let words = of(i).iter().zip(of(j)).zip(weights);
            row[j] += words
                .map(|((a, b), &weight)| u64::from((a & b).count_ones()) * u64::from(weight))
                .sum::<u64>() as i64;
        }
    }
}
