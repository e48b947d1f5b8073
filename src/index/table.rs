//! A hash table from k-mer to its position in the text. It holds no keys: the text has them.
//!
//! A look-up reads one cache line, which can be prefetched, and a slot costs 5⅓ bytes.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use multiversion::multiversion;
use rayon::prelude::*;

use super::kmer::Shape;
use super::memory::{Pages, prefetch, slot};
use super::patterns::ones;
use crate::input::Window;
use crate::{Job, Result};

const SLOTS: usize = 12;
/// The mean number of slots that may be used. A full bucket overflows into the next.
const FILL: usize = 9;

/// K-mers that are worth sharing among threads.
pub const BULK: usize = 1 << 15;
/// Each thread hashes all of them, which more threads than this would not repay.
const MOST_REGIONS: usize = 8;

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

    #[inline(always)]
    fn push(&mut self, tag: u8, position: u32) {
        let free = self.len();
        (self.tags[free], self.positions[free]) = (tag, position);
        self.tags[15] += 1;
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
    pub fn empty(capacity: usize) -> Result<Self> {
        Pages::zeroed(capacity / FILL + 1).map(|buckets| Self { buckets })
    }

    /// A table with room for `capacity` k-mers, holding those that start in `pieces` of `text`.
    /// Only if `parallel` does it use the pool's other threads.
    pub fn build(
        text: &[Window],
        shape: Shape,
        pieces: impl Iterator<Item = Range<usize>>,
        capacity: usize,
        parallel: bool,
        job: &Job,
    ) -> Result<Self> {
        let mut table = Self::empty(capacity)?;
        for piece in pieces {
            for start in piece.clone().step_by(BULK) {
                job.check()?;
                let starts = start..piece.end.min(start + BULK);
                if !(parallel
                    && starts.len() == BULK
                    && table.insert_if_new(text, shape, starts.clone()))
                {
                    insert_all(&mut table, text, shape, starts);
                }
            }
        }
        Ok(table)
    }

    /// The same positions of `text`, in a table of another size.
    pub fn regrown(
        &self,
        capacity: usize,
        text: &[Window],
        hash: impl Fn(usize) -> u64,
    ) -> Result<Self> {
        let mut table = Self::empty(capacity)?;
        for (at, bucket) in self.buckets.iter().enumerate() {
            for &position in self
                .buckets
                .get(at + 4)
                .map_or(&[][..], |later| &later.positions)
            {
                prefetch(text.as_ptr().wrapping_add(position as usize / 64));
            }
            for &position in &bucket.positions[..bucket.len()] {
                table.insert(hash(position as usize), position as usize);
            }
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
        buckets[at].push(tag(hash), position as u32);
    }

    /// Adds k-mers at consecutive positions for as long as their tags alone show them to be new.
    /// Returns how many that was.
    #[inline(always)]
    pub fn insert_while_new(&mut self, hashes: &[u64], position: usize) -> usize {
        let buckets = &mut *self.buckets;
        for (n, &hash) in hashes.iter().enumerate() {
            let bucket = &mut buckets[slot(hash, buckets.len())];
            if bucket.len() >= SLOTS || bucket.matching(tag(hash)) != 0 {
                return n;
            }
            bucket.push(tag(hash), (position + n) as u32);
        }
        hashes.len()
    }

    /// Adds the k-mers of the text at `starts` on several threads, if all of them are new and
    /// distinct. Otherwise it changes nothing, and returns false.
    pub fn insert_if_new(&mut self, text: &[Window], shape: Shape, starts: Range<usize>) -> bool {
        let total = self.buckets.len();
        let share = total.div_ceil(rayon::current_num_threads().min(MOST_REGIONS));
        let insert = |(number, buckets)| {
            insert_in_region(
                Region {
                    buckets,
                    first: number * share,
                    total,
                },
                text,
                shape,
                starts.clone(),
            )
        };
        let outcomes: Vec<_> = self
            .buckets
            .par_chunks_mut(share)
            .enumerate()
            .map(insert)
            .collect();
        let all_new = outcomes.iter().all(|(all_new, _)| *all_new);
        if !all_new {
            for at in outcomes.into_iter().flat_map(|(_, grown)| grown) {
                self.buckets[at as usize].tags[15] -= 1;
            }
        }
        all_new
    }
}

#[multiversion(targets(
    "x86_64+avx512f+avx512dq+avx512bw+avx512vl+bmi1+bmi2+lzcnt",
    "x86_64+avx2+bmi1+bmi2+lzcnt"
))]
fn insert_all(table: &mut Table, text: &[Window], shape: Shape, starts: Range<usize>) {
    let mut hashes = [0; 64];
    for start in starts.clone().step_by(64) {
        let hashes = &mut hashes[..(starts.end - start).min(64)];
        shape.hash_many(text, start, hashes);
        hashes.iter().for_each(|&hash| table.prefetch(hash));
        for (position, &hash) in (start..).zip(&*hashes) {
            table.insert(hash, position);
        }
    }
}

/// One thread's share of the buckets.
struct Region<'a> {
    buckets: &'a mut [Bucket],
    /// Its first bucket's number, and the number of all.
    first: usize,
    total: usize,
}

/// Inserts the k-mers whose bucket lies in `region`, up to one that would overflow it. Returns
/// whether all went in and were new, and the buckets that grew.
#[multiversion(targets(
    "x86_64+avx512f+avx512dq+avx512bw+avx512vl+bmi1+bmi2+lzcnt",
    "x86_64+avx2+bmi1+bmi2+lzcnt"
))]
fn insert_in_region(
    region: Region,
    text: &[Window],
    shape: Shape,
    starts: Range<usize>,
) -> (bool, Vec<u32>) {
    const AHEAD: usize = 64;
    let Region {
        buckets,
        first,
        total,
    } = region;
    let (mut ours, mut n, mut hashes) = (vec![(0u32, 0u32, 0u8); starts.len() + 1], 0, [0; 64]);
    for start in starts.clone().step_by(64) {
        let hashes = &mut hashes[..(starts.end - start).min(64)];
        shape.hash_many(text, start, hashes);
        for (position, &hash) in (start..).zip(&*hashes) {
            let at = slot(hash, total).wrapping_sub(first);
            ours[n] = (at as u32, position as u32, tag(hash));
            n += usize::from(at < buckets.len());
        }
    }
    let mut grown = Vec::with_capacity(n);
    // Pairs with equal tags are compared last, so that their waits for the text overlap.
    let mut alike = Vec::new();
    for (i, &(home, position, tag)) in ours[..n].iter().enumerate() {
        prefetch(
            buckets
                .as_ptr()
                .wrapping_add(ours[n.min(i + AHEAD)].0 as usize),
        );
        // By now a nearer bucket has arrived, and shows whether the next is needed too.
        let soon = ours[n.min(i + AHEAD / 2)].0 as usize;
        let is_full = buckets
            .get(soon)
            .is_some_and(|bucket| bucket.len() == SLOTS);
        prefetch(buckets.as_ptr().wrapping_add(soon + usize::from(is_full)));
        for at in home.. {
            let Some(bucket) = buckets.get_mut(at as usize) else {
                return (false, grown);
            };
            let candidates = bucket.matching(tag);
            if candidates != 0 {
                let slots = ones([candidates.into()]);
                alike.extend(slots.map(|slot| (bucket.positions[slot], position)));
            }
            if bucket.len() < SLOTS {
                bucket.push(tag, position);
                grown.push(first as u32 + at);
                break;
            }
        }
    }
    let word = |position: u32| shape.canonical(shape.read(text, position as usize));
    let all_new = alike.iter().enumerate().all(|(i, &(old, new))| {
        if let Some(&(later, _)) = alike.get(i + AHEAD) {
            prefetch(&text[later as usize / 64]);
        }
        word(old) != word(new)
    });
    (all_new, grown)
}
