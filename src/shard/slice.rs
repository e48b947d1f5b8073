//! Cutting k-mer space by minimizer.
//!
//! A k-mer's key is a hash of its least m-mer, on either strand. Neighbouring k-mers mostly share
//! that m-mer, so runs stay together. Saved shards depend on the key: a change needs a new version
//! of the manifest.

use std::ops::Range;

use multiversion::multiversion;

use crate::index::Shape;
use crate::input::Window;

pub const MINIMIZER_LEN: usize = 11;
const KEYS: u64 = 1 << 32;

/// K-mers handled at once; with their m-mers they fit the first cache.
const STRIDE: usize = 1024;

/// The k-mers whose keys lie in `start..end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slice {
    pub start: u64,
    pub end: u64,
}

impl Slice {
    pub const ALL: Self = Self {
        start: 0,
        end: KEYS,
    };

    pub fn width(self) -> u64 {
        self.end - self.start
    }

    /// Number `i` of `n` equal slices of this one, counted from 0.
    pub fn nth(self, i: u64, n: u64) -> Self {
        let edge = |i: u64| self.start + (self.width() * i).div_ceil(n);
        Self {
            start: edge(i),
            end: edge(i + 1),
        }
    }

    /// Which of `n` equal slices holds `key`, if this one does.
    #[inline(always)]
    pub fn place(self, key: u32, n: u64) -> Option<usize> {
        let offset = u64::from(key).wrapping_sub(self.start);
        (offset < self.width()).then(|| (offset * n / self.width()) as usize)
    }
}

/// A bijection that spreads any set of numbers evenly.
#[inline(always)]
fn mix(x: u32) -> u32 {
    let x = (x ^ 0x5bd1_e995).wrapping_mul(0x9e37_79b1);
    (x ^ x >> 15).wrapping_mul(0x85eb_ca6b)
}

/// Finds runs of k-mers with one key. It holds scratch space only.
pub struct Splitter {
    k: usize,
    ranks: Box<[[u32; STRIDE + 192]; 2]>,
}

impl Splitter {
    pub fn new(shape: Shape) -> Self {
        Self {
            k: shape.k,
            ranks: Box::new([[0; STRIDE + 192]; 2]),
        }
    }

    /// Cuts `starts` into runs, and gives each to `emit` with its key.
    #[inline]
    pub fn split<E>(
        &mut self,
        bases: &[Window],
        starts: Range<usize>,
        mut emit: impl FnMut(u32, Range<usize>) -> Result<(), E>,
    ) -> Result<(), E> {
        for first in starts.clone().step_by(STRIDE) {
            let n = (starts.end - first).min(STRIDE);
            let mut changes = [0; STRIDE / 64];
            let which = least_ranks(bases, first, n, self.k, &mut self.ranks, &mut changes);
            let mut from = 0;
            for last in crate::index::ones(changes)
                .take_while(|&i| i + 1 < n)
                .chain([n - 1])
            {
                emit(mix(self.ranks[which][from]), first + from..first + last + 1)?;
                from = last + 1;
            }
        }
        Ok(())
    }
}

/// Puts the rank of the least m-mer of `n` k-mers into one of `ranks`, and returns which. Sets a
/// bit of `changes` where the next k-mer's differs. Every loop is vectorised.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl+bmi2", "x86_64+avx2+bmi2"))]
fn least_ranks(
    bases: &[Window],
    first: usize,
    n: usize,
    k: usize,
    ranks: &mut [[u32; STRIDE + 192]; 2],
    changes: &mut [u64; STRIDE / 64],
) -> usize {
    let m = k.min(MINIMIZER_LEN);
    let (span, mask) = (k - m + 1, (1u32 << m) - 1);
    let [mut now, mut next] = ranks.each_mut();
    let n_words = n + span - 1;
    for (at, ranks) in (0..n_words).step_by(16).zip(now.chunks_exact_mut(16)) {
        let window = Window::at(bases, first + at);
        let (hi, lo) = (window.hi as u32, window.lo as u32);
        let (twin_hi, twin_lo) = ((!hi).reverse_bits(), (!lo).reverse_bits());
        for (i, rank) in (0..16u32).zip(ranks) {
            let back = (32 - m as u32 - i) & 31;
            let word = (hi >> i & mask) << 16 | lo >> i & mask;
            let twin = (twin_hi >> back & mask) << 16 | twin_lo >> back & mask;
            *rank = mix(word.min(twin));
        }
    }
    // The least of a span is the lesser of those of two shorter spans that cover it.
    let (mut covered, mut which) = (1, 0);
    while covered < span {
        let step = covered.min(span - covered);
        covered += step;
        let len = (n_words + 1 - covered).next_multiple_of(16);
        for ((least, a), b) in next[..len].iter_mut().zip(&now[..len]).zip(&now[step..]) {
            *least = *a.min(b);
        }
        std::mem::swap(&mut now, &mut next);
        which ^= 1;
    }
    for (at, bits) in (0..n).step_by(64).zip(changes) {
        let near = &now[at..at + 65];
        *bits = (0..64).fold(0, |bits, i| bits | u64::from(near[i] != near[i + 1]) << i);
    }
    which
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;
    use crate::input::Packed;

    fn plain_key(kmer: &[u8]) -> u32 {
        let planes = |word: Vec<u8>| {
            let bits = word.iter().enumerate();
            bits.map(|(i, &base)| (u32::from(base >> 1) << 16 | u32::from(base & 1)) << i)
                .sum::<u32>()
        };
        let rank = |word: &[u8]| {
            let twin = word.iter().rev().map(|base| 3 - base).collect();
            mix(planes(word.to_vec()).min(planes(twin)))
        };
        mix(kmer
            .windows(kmer.len().min(MINIMIZER_LEN))
            .map(rank)
            .min()
            .unwrap())
    }

    #[test]
    fn runs_cover_the_kmers_and_have_their_plain_keys() {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
        let codes: Vec<u8> = (0..2200).map(|_| rng.random_range(..4u8)).collect();
        let mut bases = Packed::default();
        codes.iter().for_each(|&code| bases.push_code(code));
        for k in [1, 2, 10, 11, 12, 27, 31, 32, 63] {
            let mut splitter = Splitter::new(Shape { k, stranded: false });
            for n in [1, 2, 64, 65, STRIDE, STRIDE + 1, 2100] {
                let starts = codes.len() + 1 - k - n..codes.len() + 1 - k;
                let mut found = Vec::new();
                let emit = |key, run: Range<usize>| {
                    found.extend(run.map(|start| (start, key)));
                    Ok::<_, ()>(())
                };
                splitter.split(bases.words(), starts.clone(), emit).unwrap();
                let plain = starts.map(|start| (start, plain_key(&codes[start..start + k])));
                assert_eq!(found, plain.collect::<Vec<_>>(), "k = {k}, n = {n}");
            }
        }
    }

    #[test]
    fn a_key_is_placed_in_the_slice_that_holds_it() {
        for (whole, n) in [
            (Slice::ALL, 7),
            (Slice::ALL.nth(2, 3), 512),
            (Slice { start: 9, end: 14 }, 16),
        ] {
            for i in 0..n {
                let part = whole.nth(i, n);
                for key in (part.start..part.end)
                    .take(1)
                    .chain((part.start..part.end).next_back())
                {
                    assert_eq!(whole.place(key as u32, n), Some(i as usize));
                }
            }
        }
        assert_eq!(Slice::ALL.nth(1, 3).place(0, 4), None);
    }
}
