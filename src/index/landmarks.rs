//! A table of minimizers, for sequence that is nearly all new.
//!
//! A k-mer's minimizer is the least of its 19-mers by some order, and about seven neighbours share
//! it. If the text has no k-mer with that minimizer, all seven are new: one look-up shows it, and
//! one entry, a landmark, records where they went.

use std::ops::Range;

use multiversion::multiversion;

use super::kmer::{Kmer, Shape};
use super::patterns::ones;
use super::table::Table;
use crate::Result;
use crate::input::{Window, low_bits};

/// Its length is odd, so that no minimizer is its own reverse complement.
pub const MINIMIZER: Shape = Shape {
    k: 19,
    stranded: false,
};

/// With a shorter k, too few k-mers share a minimizer.
pub const LEAST_K: usize = 25;

/// K-mers handled at once.
pub const STRIDE: usize = 1024;
const WORDS: usize = STRIDE + 192;

/// Consecutive k-mers, all different, that share a minimizer.
pub struct Family {
    pub starts: Range<usize>,
    /// Where the minimizer starts.
    pub place: usize,
    pub hash: u64,
}

/// For each minimizer of the text's k-mers, the first place that had it.
pub struct Landmarks {
    table: Table,
    len: usize,
    ranks: Box<[[i64; WORDS]; 2]>,
}

impl Landmarks {
    pub fn new() -> Result<Self> {
        Ok(Self {
            table: Table::empty(0)?,
            len: 0,
            ranks: Box::new([[0; WORDS]; 2]),
        })
    }

    /// Makes room for the families of a stride. If it must grow, then for `expected` k-mers in all.
    pub fn make_room(&mut self, text: &[Window], k: usize, expected: usize) -> Result<()> {
        if self.len + STRIDE > self.table.capacity() {
            let likely = expected * 2 / (k - MINIMIZER.k + 2);
            let least = 2 * (self.len + STRIDE);
            let capacity = (likely + likely / 8).clamp(least, (16 * least).max(1 << 22));
            let hash = |place| hash_of(rank_at(text, place));
            self.table = self.table.regrown(capacity, text, hash)?;
        }
        Ok(())
    }

    /// Replaces `families` with those of at most [`STRIDE`] k-mers.
    pub fn split(
        &mut self,
        bases: &[Window],
        starts: Range<usize>,
        k: usize,
        families: &mut Vec<Family>,
    ) {
        families.clear();
        split(bases, starts, k, &mut self.ranks, families);
    }

    #[inline(always)]
    pub fn prefetch(&self, family: &Family) {
        self.table.prefetch(family.hash);
    }

    /// The landmark of a family of `bases`.
    #[inline(always)]
    pub fn find(&self, text: &[Window], bases: &[Window], family: &Family) -> Option<usize> {
        self.table.find(
            family.hash,
            #[inline(always)]
            |place| (rank_at(text, place) == rank_at(bases, family.place)).then_some(place),
        )
    }

    #[inline(always)]
    pub fn insert(&mut self, family: &Family, place: usize) {
        self.table.insert(family.hash, place);
        self.len += 1;
    }
}

/// A rank leaves this many low bits zero.
const FREE_BITS: usize = 64 - 2 * MINIMIZER.k;

/// Equal only for a word and its reverse complement.
#[inline(always)]
fn rank(word: Kmer, twin: Kmer) -> i64 {
    let code = |word: Kmer| (word.hi << MINIMIZER.k | word.lo) as i64;
    code(word)
        .min(code(twin))
        .wrapping_mul(0x9e_3779_b97f << FREE_BITS)
}

#[inline(always)]
fn rank_at(bases: &[Window], place: usize) -> i64 {
    let word = MINIMIZER.read(bases, place);
    rank(word, MINIMIZER.twin(word))
}

#[inline(always)]
fn hash_of(rank: i64) -> u64 {
    let x = (rank as u64 >> FREE_BITS).wrapping_mul(0xd6e8_feb8_6659_fd93);
    (x ^ x >> 32).wrapping_mul(0xbf58_476d_1ce4_e5b9)
}

#[multiversion(targets(
    "x86_64+avx512f+avx512dq+avx512bw+avx512vl+bmi1+bmi2+lzcnt",
    "x86_64+avx2+bmi1+bmi2+lzcnt"
))]
fn split(
    bases: &[Window],
    starts: Range<usize>,
    k: usize,
    ranks: &mut [[i64; WORDS]; 2],
    families: &mut Vec<Family>,
) {
    let (first, n, span) = (starts.start, starts.len(), k - MINIMIZER.k + 1);
    let ([mut now, mut next], n_words) = (ranks.each_mut(), n + span - 1);
    for (at, ranks) in (0..n_words).step_by(32).zip(now.as_chunks_mut::<32>().0) {
        let window = Window::at(bases, first + at);
        let turned = window.map(|bits| !bits.reverse_bits());
        let word = |window: Window, shift: usize| Kmer {
            hi: window.hi >> shift & low_bits(MINIMIZER.k),
            lo: window.lo >> shift & low_bits(MINIMIZER.k),
        };
        for (i, slot) in ranks.iter_mut().enumerate() {
            *slot = rank(word(window, i), word(turned, 64 - MINIMIZER.k - i)) | (at + i) as i64;
        }
    }
    // A family could hold a k-mer twice only around a hairpin, at whose tip two neighbours are equal.
    let pairs = now[..n_words - 1].iter().zip(&now[1..]);
    let has_hairpin = pairs.fold(false, |any, (a, b)| {
        any | ((a ^ b) as u64 >> FREE_BITS == 0)
    });
    let mut alone = [0; STRIDE / 64];
    if has_hairpin {
        let tips = (0..n_words - 1).filter(|&i| (now[i] ^ now[i + 1]) as u64 >> FREE_BITS == 0);
        for kmer in tips.flat_map(|tip| tip.saturating_sub(span)..n.min(tip + 1)) {
            alone[kmer / 64] |= 1 << (kmer % 64);
        }
    }
    // The least of a span is the lesser of those of two shorter spans that cover it.
    let mut covered = 1;
    while covered < span {
        let step = covered.min(span - covered);
        covered += step;
        let len = (n_words + 1 - covered).next_multiple_of(16);
        for ((least, a), b) in next[..len].iter_mut().zip(&now[..len]).zip(&now[step..]) {
            *least = *a.min(b);
        }
        std::mem::swap(&mut now, &mut next);
    }
    let mut from = 0;
    for at in (0..n).step_by(64) {
        let near = &now[at..at + 65];
        let changes = (0..64).fold(0, |bits, i| bits | u64::from(near[i] != near[i + 1]) << i);
        let left = n - at;
        let ends = (changes | alone[at / 64] | u64::from(left <= 64) << ((left - 1) % 64))
            & low_bits(left.min(64));
        ones([ends]).for_each(|last| {
            families.push(Family {
                starts: first + from..first + at + last + 1,
                place: first + (now[from] as u64 & low_bits(FREE_BITS)) as usize,
                hash: hash_of(now[from]),
            });
            from = at + last + 1;
        });
    }
}
