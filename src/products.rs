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

/// Columns whose values fit the fastest cache, and whose numbers fit 16 bits.
const BAND: usize = 4096;

/// The set bits of each row, listed.
pub struct Lists(Vec<Tile>);

/// Some rows. Their lists lie band by band, in the order that they are read.
struct Tile {
    n_rows: usize,
    lengths: Vec<u16>,
    bits: Vec<u16>,
}

impl Lists {
    pub fn new(rows: &[u64], width: usize) -> Self {
        let tile = |rows: &[u64]| {
            let (mut lengths, mut bits) = (Vec::new(), Vec::new());
            for start in (0..width).step_by(BAND / 64) {
                for row in rows.chunks(width) {
                    let (band, before) = (&row[start..width.min(start + BAND / 64)], bits.len());
                    ones(band.iter().copied()).for_each(|bit| bits.push(bit as u16));
                    lengths.push((bits.len() - before) as u16);
                }
            }
            let n_rows = rows.len() / width;
            Tile {
                n_rows,
                lengths,
                bits,
            }
        };
        Self(rows.par_chunks(TILE / 4 * width).map(tile).collect())
    }

    /// As [`sum_by_row`], but for rounding.
    pub fn sum_by_row(&self, values: &[f64]) -> Vec<f64> {
        let mut padded = values.to_vec();
        padded.resize(values.len().next_multiple_of(BAND), 0.0);
        let sums = |tile: &Tile| {
            let (mut sums, mut bits) = (vec![0.0; tile.n_rows], &tile.bits[..]);
            for (lengths, values) in tile.lengths.chunks(tile.n_rows).zip(padded.as_chunks().0) {
                for (sum, &length) in sums.iter_mut().zip(lengths) {
                    let list;
                    (list, bits) = bits.split_at(length.into());
                    *sum += sum_listed(list, values);
                }
            }
            sums
        };
        self.0.par_iter().flat_map_iter(sums).collect()
    }
}

#[inline(always)]
fn sum_listed(list: &[u16], values: &[f64; BAND]) -> f64 {
    let value = |bit: u16| values[usize::from(bit) % BAND];
    // Four sums in step hide the latency of an addition.
    let (fours, rest) = list.as_chunks::<4>();
    let (mut a, mut b, mut c, mut d) = (0.0, 0.0, 0.0, 0.0);
    for &[i, j, k, l] in fours {
        (a, b, c, d) = (a + value(i), b + value(j), c + value(k), d + value(l));
    }
    rest.iter()
        .fold(a + b + c + d, |sum, &bit| sum + value(bit))
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn agrees_with_adding_bit_by_bit() {
        let mut random = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(0);
        for n in [1, 7, 8, 63, 64, 65, 200, BAND, BAND + 70] {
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
