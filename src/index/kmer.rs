//! K-mers as two bit planes, and their canonical spelling.

use std::cmp::Ordering;
use std::hint::select_unpredictable;
use std::ops::Range;

use crate::input::{Window, low_bits};
use crate::{Result, refuse};

pub const MAX_K: usize = 63;

/// Up to 63 bases, first base lowest. K-mers of one length sort as their spellings do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Kmer {
    pub hi: u64,
    pub lo: u64,
}

impl Kmer {
    /// The two k-mers' bases at the first position where they differ, as comparable numbers.
    #[inline(always)]
    fn first_difference(self, other: Self) -> (u64, u64) {
        let differ = (self.hi ^ other.hi) | (self.lo ^ other.lo);
        let first = differ & differ.wrapping_neg();
        let base = |kmer: Self| (kmer.hi & first) << 1 | kmer.lo & first;
        (base(self), base(other))
    }

    #[inline(always)]
    fn smaller(self, other: Self) -> Self {
        let (ours, theirs) = self.first_difference(other);
        let pick = |ours_plane, theirs_plane| {
            select_unpredictable(ours <= theirs, ours_plane, theirs_plane)
        };
        Self {
            hi: pick(self.hi, other.hi),
            lo: pick(self.lo, other.lo),
        }
    }

    pub fn spell(self, k: usize) -> Vec<u8> {
        (0..k)
            .map(|i| b"ACGT"[((self.hi >> i & 1) << 1 | self.lo >> i & 1) as usize])
            .collect()
    }
}

impl Ord for Kmer {
    #[inline(always)]
    fn cmp(&self, other: &Self) -> Ordering {
        let (ours, theirs) = self.first_difference(*other);
        ours.cmp(&theirs)
    }
}

impl PartialOrd for Kmer {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Which words are meant: their length, and whether reverse complements are kept apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub k: usize,
    pub stranded: bool,
}

impl Shape {
    pub fn new(k: usize, stranded: bool) -> Result<Self> {
        if !(1..=MAX_K).contains(&k) {
            refuse!("k must be from 1 to {MAX_K}, got {k}.");
        }
        Ok(Self { k, stranded })
    }

    /// The k-mer at `start`, as written there.
    #[inline(always)]
    pub fn read(self, bases: &[Window], start: usize) -> Kmer {
        let window = Window::at(bases, start);
        Kmer {
            hi: window.hi & low_bits(self.k),
            lo: window.lo & low_bits(self.k),
        }
    }

    /// The other way to write `kmer`: its reverse complement, or itself if stranded.
    #[inline(always)]
    pub fn twin(self, kmer: Kmer) -> Kmer {
        let flip = |plane: u64| (!plane).reverse_bits() >> (64 - self.k);
        if self.stranded {
            kmer
        } else {
            Kmer {
                hi: flip(kmer.hi),
                lo: flip(kmer.lo),
            }
        }
    }

    #[inline(always)]
    pub fn canonical(self, kmer: Kmer) -> Kmer {
        kmer.smaller(self.twin(kmer))
    }

    /// The canonical k-mers that start in `starts`.
    #[inline(always)]
    pub fn roll(self, bases: &[Window], starts: Range<usize>) -> impl Iterator<Item = Kmer> + '_ {
        starts.map(
            #[inline(always)]
            move |start| self.canonical(self.read(bases, start)),
        )
    }

    /// Hashes the canonical k-mers from `start` into `hashes`, which holds at most 64.
    ///
    /// They all lie within 128 bases, which are reversed once. What is left is the same few
    /// operations for every k-mer, so the loop is vectorised.
    #[inline(always)]
    pub fn hash_many(self, bases: &[Window], start: usize, hashes: &mut [u64]) {
        let near = Window::at(bases, start);
        let far = if hashes.len() + self.k > 65 {
            Window::at(bases, start + 64)
        } else {
            Window::default()
        };
        let flip = |near: u64, far: u64| {
            let flipped =
                (!(u128::from(far) << 64 | u128::from(near))).reverse_bits() >> (65 - self.k);
            (flipped as u64, (flipped >> 64) as u64)
        };
        let (twin_hi, twin_lo, mask) = (
            flip(near.hi, far.hi),
            flip(near.lo, far.lo),
            low_bits(self.k),
        );
        let cut = |(low, high): (u64, u64), at: usize| (low >> at | high << 1 << (63 - at)) & mask;
        for (i, hash) in (0..64).zip(hashes) {
            let kmer = Kmer {
                hi: cut((near.hi, far.hi), i),
                lo: cut((near.lo, far.lo), i),
            };
            let twin = Kmer {
                hi: cut(twin_hi, 63 - i),
                lo: cut(twin_lo, 63 - i),
            };
            *hash = self.hash_pair(kmer, twin);
        }
    }

    /// The hashes of the first k-mers of `starts`: at least one, and at most 64.
    #[inline(always)]
    pub fn hash_some<'a>(
        self,
        bases: &[Window],
        starts: Range<usize>,
        buffer: &'a mut [u64; 64],
    ) -> &'a [u64] {
        // Whole vectors cost less than a short loop, if one window holds their bases.
        if starts.len() <= 16 && 16 + self.k <= 65 {
            self.hash_many(bases, starts.start, &mut buffer[..16]);
            return &buffer[..starts.len()];
        }
        if starts.len() <= 32 && 32 + self.k <= 65 {
            self.hash_many(bases, starts.start, &mut buffer[..32]);
            return &buffer[..starts.len()];
        }
        let hashes = &mut buffer[..starts.len().min(64)];
        self.hash_many(bases, starts.start, hashes);
        hashes
    }

    /// The hash of the k-mer at `start`.
    #[inline(always)]
    pub fn hash_at(self, bases: &[Window], start: usize) -> u64 {
        let kmer = self.read(bases, start);
        self.hash_pair(kmer, self.twin(kmer))
    }

    /// A hash that is the same for a k-mer and its twin.
    #[inline(always)]
    fn hash_pair(self, kmer: Kmer, twin: Kmer) -> u64 {
        let mix = |x: u64, by: u64| (x ^ x >> 32).wrapping_mul(by);
        // Up to 32 bases, this loses nothing. It is signed since AVX2 compares no other way.
        let fold = |kmer: Kmer| (kmer.hi.rotate_left(32) ^ kmer.lo) as i64;
        let twin = if self.stranded { kmer } else { twin };
        let least = fold(kmer).min(fold(twin)) as u64;
        mix(mix(least, 0x9e37_79b9_7f4a_7c15), 0xbf58_476d_1ce4_e5b9)
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;
    use crate::input::Packed;

    fn random_bases() -> Packed {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
        let mut bases = Packed::default();
        (0..300).for_each(|_| bases.push_code(rng.random_range(..4u8)));
        bases
    }

    #[test]
    fn hashing_in_bulk_equals_hashing_one_by_one() {
        let bases = random_bases();
        for (k, stranded) in (1..=MAX_K).flat_map(|k| [(k, false), (k, true)]) {
            let shape = Shape { k, stranded };
            for n in [1, 2, 16, 17, 24, 25, 32, 33, 64] {
                let (start, mut buffer) = (bases.len() + 1 - k - n, [0; 64]);
                let hashes = shape.hash_some(bases.words(), start..start + n, &mut buffer);
                assert_eq!(hashes.len(), n);
                for (i, &hash) in hashes.iter().enumerate() {
                    let kmer = shape.read(bases.words(), start + i);
                    assert_eq!(hash, shape.hash_pair(shape.twin(kmer), kmer));
                }
            }
        }
    }

    #[test]
    fn kmers_sort_as_their_spellings() {
        let bases = random_bases();
        for k in [1, 5, 32, MAX_K] {
            let mut kmers: Vec<_> = Shape { k, stranded: true }
                .roll(bases.words(), 0..200)
                .collect();
            kmers.sort();
            assert!(kmers.iter().map(|kmer| kmer.spell(k)).is_sorted());
        }
    }
}
