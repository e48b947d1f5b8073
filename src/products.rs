//! Products of rows of bits with a vector.
//!
//! Dense rows go a byte at a time, through tables of the sum that each value of a byte stands for.
//! Sparse rows go through lists of their set bits. Neither's sums depend on the threads.

use rayon::prelude::*;

use crate::index::ones;

/// Rows that take their turn at one word's tables while those are in the cache.
const TILE: usize = 1024;

/// For each of a word's bytes, a number for each value of it.
type Tables = [[f64; 256]; 8];

/// For each row of `width` words, the sum of `values` at its set bits.
pub fn sum_by_row(rows: &[u64], width: usize, values: &[f64]) -> Vec<f64> {
    let mut tables = vec![[[0.0; 256]; 8]; width];
    for (table, values) in tables.as_flattened_mut().iter_mut().zip(values.chunks(8)) {
        for (bit, value) in values.iter().enumerate() {
            let (without, with) = table.split_at_mut(1 << bit);
            with.iter_mut()
                .zip(without)
                .for_each(|(with, without)| *with = *without + value);
        }
    }
    let mut sums = vec![0.0; rows.len() / width];
    let tiles = sums.par_chunks_mut(TILE).zip(rows.par_chunks(TILE * width));
    tiles.for_each(|(sums, rows)| {
        for (word, tables) in tables.iter().enumerate() {
            for (sum, row) in sums.iter_mut().zip(rows.chunks_exact(width)) {
                *sum += look_up(tables, row[word]);
            }
        }
    });
    sums
}

#[inline(always)]
fn look_up(tables: &Tables, word: u64) -> f64 {
    let bytes = word.to_le_bytes();
    let pair =
        |at: usize| tables[at][usize::from(bytes[at])] + tables[at + 1][usize::from(bytes[at + 1])];
    (pair(0) + pair(2)) + (pair(4) + pair(6))
}

/// The set bits of each row, listed.
pub struct Lists(Vec<Box<[u32]>>);

impl Lists {
    pub fn new(rows: &[u64], width: usize) -> Self {
        let list = |row: &[u64]| ones(row.iter().copied()).map(|bit| bit as u32).collect();
        Self(rows.par_chunks(width).map(list).collect())
    }

    /// As [`sum_by_row`], but for rounding.
    pub fn sum_by_row(&self, values: &[f64]) -> Vec<f64> {
        let sum = |list: &[u32]| {
            // Four sums in step hide the latency of an addition.
            let (fours, rest) = list.as_chunks::<4>();
            let (mut a, mut b, mut c, mut d) = (0.0, 0.0, 0.0, 0.0);
            for &[i, j, k, l] in fours {
                a += values[i as usize];
                b += values[j as usize];
                c += values[k as usize];
                d += values[l as usize];
            }
            rest.iter()
                .fold(a + b + c + d, |sum, &bit| sum + values[bit as usize])
        };
        self.0
            .par_iter()
            .with_min_len(64)
            .map(|list| sum(list))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn agrees_with_adding_bit_by_bit() {
        let mut random = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(0);
        for n in [1, 7, 8, 63, 64, 65, 200usize] {
            let width = n.div_ceil(64);
            let values: Vec<f64> = (0..n)
                .map(|_| random.random_range(-99..99).into())
                .collect();
            let mut rows = vec![0; (TILE + 3) * width];
            let mut expected = vec![0.0; TILE + 3];
            for (row, sum) in rows.chunks_mut(width).zip(&mut expected) {
                for bit in (0..n).filter(|_| random.random_bool(0.4)) {
                    row[bit / 64] |= 1 << (bit % 64);
                    *sum += values[bit];
                }
            }
            assert_eq!(sum_by_row(&rows, width, &values), expected);
            assert_eq!(Lists::new(&rows, width).sum_by_row(&values), expected);
        }
    }
}
