//! A hash table from k-mer to its position in the text. It holds no keys: the text has them.
//!
//! A look-up reads one cache line, which can be prefetched, and a slot costs 5⅓ bytes.

use bytemuck::{Pod, Zeroable};
use multiversion::multiversion;

use super::kmer::Shape;
use super::memory::{Pages, prefetch, slot};
use crate::input::Window;
use crate::{Job, Result};

const SLOTS: usize = 12;
/// The mean number of slots that may be used. A full bucket overflows into the next.
const FILL: usize = 9;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Bucket {
    /// A byte of each slot's hash; the last of the 16 counts the slots in use.
    tags: [u8; 16],
    positions: [u32; SLOTS],
}

impl Bucket {
    #[inline(always)]
    fn len(&self) -> usize {
        usize::from(self.tags[15])
    }

    /// A bit for each slot in use whose tag is `tag`.
    #[inline(always)]
    fn matching(&self, tag: u8) -> u32 {
        let equal = wide::u8x16::new(self.tags).simd_eq(wide::u8x16::splat(tag));
        equal.to_bitmask() & ((1 << self.len()) - 1)
    }
}

#[inline(always)]
fn tag(hash: u64) -> u8 {
    (hash >> 24) as u8
}

pub struct Table {
    buckets: Pages<Bucket>,
}

impl Table {
    /// A table with room for `capacity` k-mers, holding those that start in `pieces` of `text`.
    pub fn build(
        text: &[Window],
        shape: Shape,
        pieces: impl Iterator<Item = std::ops::Range<usize>>,
        capacity: usize,
        job: &Job,
    ) -> Result<Self> {
        let mut table = Self {
            buckets: Pages::zeroed(capacity / FILL + 1)?,
        };
        for piece in pieces {
            insert_all(&mut table, text, shape, piece, job)?;
        }
        Ok(table)
    }

    pub fn capacity(&self) -> usize {
        self.buckets.len() * FILL
    }

    #[inline(always)]
    pub fn prefetch(&self, hash: u64) {
        prefetch(&self.buckets[slot(hash, self.buckets.len())]);
    }

    /// The first position that [`find`](Self::find) would offer; anything if there is none.
    #[inline(always)]
    pub fn guess(&self, hash: u64) -> usize {
        let bucket = &self.buckets[slot(hash, self.buckets.len())];
        bucket.positions[(bucket.matching(tag(hash)) | 1 << (SLOTS - 1)).trailing_zeros() as usize]
            as usize
    }

    /// Offers `verify` each position that may hold the k-mer with this hash.
    #[inline(always)]
    pub fn find<T>(&self, hash: u64, verify: impl Fn(usize) -> Option<T>) -> Option<T> {
        let buckets = &*self.buckets;
        let mut at = slot(hash, buckets.len());
        loop {
            let bucket = &buckets[at];
            let mut candidates = bucket.matching(tag(hash));
            while candidates != 0 {
                if let Some(found) =
                    verify(bucket.positions[candidates.trailing_zeros() as usize] as usize)
                {
                    return Some(found);
                }
                candidates &= candidates - 1;
            }
            if bucket.len() < SLOTS {
                return None;
            }
            at = if at + 1 == buckets.len() { 0 } else { at + 1 };
        }
    }

    /// Adds a k-mer that is not in the table, which must be below its capacity.
    #[inline(always)]
    pub fn insert(&mut self, hash: u64, position: usize) {
        let buckets = &mut *self.buckets;
        let mut at = slot(hash, buckets.len());
        while buckets[at].len() >= SLOTS {
            at = if at + 1 == buckets.len() { 0 } else { at + 1 };
        }
        let bucket = &mut buckets[at];
        let free = bucket.len();
        (bucket.tags[free], bucket.positions[free]) = (tag(hash), position as u32);
        bucket.tags[15] += 1;
    }
}

#[multiversion(targets(
    "x86_64+avx512f+avx512dq+avx512bw+avx512vl+bmi1+bmi2+lzcnt",
    "x86_64+avx2+bmi1+bmi2+lzcnt"
))]
fn insert_all(
    table: &mut Table,
    text: &[Window],
    shape: Shape,
    piece: std::ops::Range<usize>,
    job: &Job,
) -> Result<()> {
    let mut hashes = [0; 64];
    for start in piece.clone().step_by(64) {
        job.check()?;
        let hashes = &mut hashes[..(piece.end - start).min(64)];
        shape.hash_many(text, start, hashes);
        hashes.iter().for_each(|&hash| table.prefetch(hash));
        for (position, &hash) in (start..).zip(&*hashes) {
            table.insert(hash, position);
        }
    }
    Ok(())
}
