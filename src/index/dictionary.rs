//! The growing set of k-mers seen so far: a text that holds each once, and its table.

use std::ops::Range;

use multiversion::multiversion;

use super::kmer::Shape;
use super::table::{BULK, Table};
use super::text::{self, Matcher};
use crate::input::{Packed, Window};
use crate::{Job, Result, refuse};

/// Consecutive k-mers of the text, as start and end.
pub type Interval = [u32; 2];

/// New k-mers in a row before a whole [`BULK`] of them is tried.
const STREAK: usize = 1024;

pub struct Dictionary {
    pub shape: Shape,
    pub text: Packed,
    pub n_kmers: usize,
    /// A guess at the final number of k-mers, which saves rebuilding the table on the way there.
    pub expected: usize,
    /// The most k-mers that the table should make room for ahead of need.
    pub most: usize,
    /// Whether it may use the pool's other threads. Not while this one holds a lock: waiting for
    /// them, it takes up other tasks.
    pub parallel: bool,
    table: Table,
}

impl Dictionary {
    /// Takes over a text whose k-mers are distinct.
    pub fn new(shape: Shape, text: Packed, job: &Job) -> Result<Self> {
        let n_kmers = pieces(&text, shape).map(|piece| piece.len()).sum();
        let table = Table::build(
            text.words(),
            shape,
            pieces(&text, shape),
            n_kmers + n_kmers / 4,
            false,
            job,
        )?;
        Ok(Self {
            shape,
            text,
            n_kmers,
            expected: 0,
            most: usize::MAX,
            parallel: false,
            table,
        })
    }

    /// Frees the table.
    pub fn into_text(self) -> Packed {
        self.text
    }

    #[inline(always)]
    pub fn matcher(&self) -> Matcher<'_> {
        Matcher {
            shape: self.shape,
            text: self.text.words(),
            table: &self.table,
        }
    }

    /// Finds every k-mer of `bases`, first adding it if it is new.
    pub fn absorb(&mut self, bases: &Packed, found: &mut Vec<Interval>, job: &Job) -> Result<()> {
        for starts in pieces(bases, self.shape) {
            absorb_run(self, bases.words(), starts, found, job)?;
        }
        Ok(())
    }

    /// Makes sure that 64 more k-mers fit, each in a piece of its own.
    #[inline(always)]
    fn make_room(&mut self, job: &Job) -> Result<()> {
        if self.text.len() + 64 * 64 > text::MAX_LEN {
            refuse!(
                "the samples hold too many distinct k-mers for one part of an index. Set a lower --memory, or use more shards."
            );
        }
        if self.n_kmers + 64 > self.table.capacity() {
            self.grow(job)
        } else {
            Ok(())
        }
    }

    /// Adds [`BULK`] k-mers that go on from the text's last, if they fit and all are new.
    fn extend_if_new(&mut self, bases: &[Window], start: usize) -> bool {
        let (len, k) = (self.text.len(), self.shape.k);
        if len + 2 * BULK > text::MAX_LEN || self.n_kmers + BULK > self.table.capacity() {
            return false;
        }
        self.text
            .push_range(bases, start + k - 1..start + k - 1 + BULK, |window| window);
        let added = self.table.insert_if_new(
            self.text.words(),
            self.shape,
            len + 1 - k..len + 1 - k + BULK,
        );
        if added {
            self.n_kmers += BULK;
        } else {
            self.text.truncate(len);
        }
        added
    }

    #[cold]
    fn grow(&mut self, job: &Job) -> Result<()> {
        let now = self.n_kmers.max(1024);
        let capacity = self.expected.max(2 * now);
        // The guess may be wild, so it is approached in steps of eight, the last of them whole.
        let steps = std::iter::successors(Some(capacity), |capacity| Some(capacity / 8));
        let capacity = steps
            .take_while(|&step| step >= 2 * now)
            .last()
            .unwrap_or(capacity)
            .max(capacity.min(1 << 23));
        let capacity = capacity.min(self.most.max(now + now / 4));
        // The old table goes first, so that the two are never held at once.
        self.table = Table::build(&[], self.shape, std::iter::empty(), 0, false, job)?;
        self.table = Table::build(
            self.text.words(),
            self.shape,
            pieces(&self.text, self.shape),
            capacity,
            self.parallel,
            job,
        )?;
        Ok(())
    }
}

fn pieces(bases: &Packed, shape: Shape) -> impl Iterator<Item = Range<usize>> + '_ {
    bases.kmer_starts(0..bases.len(), shape.k)
}

#[multiversion(targets(
    "x86_64+avx512f+avx512dq+avx512bw+avx512vl+gfni+bmi1+bmi2+lzcnt",
    "x86_64+avx2+bmi1+bmi2+lzcnt"
))]
fn absorb_run(
    dictionary: &mut Dictionary,
    bases: &[Window],
    starts: Range<usize>,
    found: &mut Vec<Interval>,
    job: &Job,
) -> Result<()> {
    let (shape, mut start) = (dictionary.shape, starts.start);
    let mut hashes = [0; 64];
    // Whether the text ends in the k-mer before `start`, so that one more base adds the next.
    let mut growing = false;
    let mut bulk_from = start + STREAK;
    while start < starts.end {
        job.check()?;
        dictionary.make_room(job)?;
        // After a long streak of new k-mers, more are likely, and threads can share them.
        if dictionary.parallel && growing && start >= bulk_from && start + BULK <= starts.end {
            if dictionary.extend_if_new(bases, start) {
                lengthen_last(found, BULK);
                start += BULK;
                continue;
            }
            bulk_from = start + BULK;
        }
        let first = start;
        let hashes = &mut hashes[..(starts.end - first).min(64)];
        shape.hash_many(bases, first, hashes);
        hashes
            .iter()
            .for_each(|&hash| dictionary.table.prefetch(hash));
        while let Some(&hash) = hashes.get(start - first) {
            if let Some(place) = dictionary.matcher().locate(bases, start..starts.end, hash) {
                found.push([place.start as u32, place.end as u32]);
                (start, growing) = (start + place.len(), false);
                bulk_from = bulk_from.max(start + STREAK);
                continue;
            }
            let text = &mut dictionary.text;
            if growing {
                let last = start + shape.k - 1;
                text.push(bases[last / 64].map(|bits| bits >> (last % 64) & 1), 1);
            } else {
                text.push_break();
                found.push([text.len() as u32; 2]);
                text.push_range(bases, start..start + shape.k, |window| window);
            }
            dictionary.table.insert(hash, text.len() - shape.k);
            dictionary.n_kmers += 1;
            lengthen_last(found, 1);
            (start, growing) = (start + 1, true);
        }
    }
    Ok(())
}

#[inline(always)]
fn lengthen_last(intervals: &mut [Interval], by: usize) {
    if let Some([_, end]) = intervals.last_mut() {
        *end += by as u32;
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    #[test]
    fn adding_in_bulk_gives_the_same_text_and_intervals() {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        let mut codes: Vec<u8> = (0..40 * BULK).map(|_| rng.random_range(..4)).collect();
        // Repeats within one bulk and across two, which must both be rolled back.
        codes.copy_within(5 * BULK..5 * BULK + 31, 5 * BULK + 100);
        codes.copy_within(7 * BULK..7 * BULK + 500, 20 * BULK);
        let mut bases = Packed::default();
        codes.into_iter().for_each(|code| bases.push_code(code));
        let [serial, bulk] = [false, true].map(|parallel| {
            let (job, mut found) = (Job::default(), Vec::new());
            let mut dictionary =
                Dictionary::new(Shape::new(31, false).unwrap(), text::empty(), &job).unwrap();
            dictionary.parallel = parallel;
            for _ in 0..2 {
                dictionary.absorb(&bases, &mut found, &job).unwrap();
            }
            (
                dictionary.n_kmers,
                found,
                dictionary.into_text().into_words(),
            )
        });
        assert!(serial.0 <= 40 * BULK - 30 - 471);
        assert!(serial == bulk);
    }
}
