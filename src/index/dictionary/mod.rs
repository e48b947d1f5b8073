//! The growing set of k-mers seen so far: a text that holds each once, and its table.

mod sparse;

use std::ops::Range;

use multiversion::multiversion;

use super::kmer::Shape;
use super::table::{BULK, Table};
use super::text::{self, Matcher};
use crate::input::{Packed, Window};
use crate::{Job, Result, refuse};
use sparse::Mode;

/// Consecutive k-mers of the text, as start and end.
pub type Interval = [u32; 2];

/// The starts of consecutive k-mers of a sample, after a number that means something to the caller.
pub type Labelled = (u32, Range<usize>);

#[inline(always)]
pub fn interval(place: Range<usize>) -> Interval {
    [place.start as u32, place.end as u32]
}

/// Pieces whose first look-ups are begun together.
const IN_FLIGHT: usize = 8;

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
    mode: Mode,
    /// K-mers that only a landmark leads to.
    n_untabled: usize,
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
            mode: Mode::default(),
            n_untabled: 0,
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
        let pieces = pieces(bases, self.shape).map(|starts| (0, starts));
        self.absorb_pieces(bases.words(), pieces, |_, place| found.push(place), job)
    }

    /// As [`absorb`](Self::absorb), for some of the k-mers. `found` gets their labels too.
    pub fn absorb_pieces(
        &mut self,
        bases: &[Window],
        mut pieces: impl Iterator<Item = Labelled>,
        mut found: impl FnMut(u32, Interval),
        job: &Job,
    ) -> Result<()> {
        let mut families = Vec::new();
        while !self.is_full()
            && let Some((label, mut starts)) = pieces.next()
        {
            while !self.is_full() && !starts.is_empty() {
                let found = &mut |place| found(label, place);
                starts.start =
                    self.absorb_stride(bases, starts.clone(), &mut families, found, job)?;
            }
            let mut rest = (!starts.is_empty()).then_some((label, starts)).into_iter();
            absorb_all(self, bases, &mut rest, &mut found, job)?;
        }
        absorb_all(self, bases, &mut pieces, &mut found, job)
    }

    /// Whether the text ends in all but the last base of the k-mer at `start`.
    #[inline(always)]
    fn leads_to(&self, bases: &[Window], start: usize) -> bool {
        let node = Shape {
            k: self.shape.k - 1,
            ..self.shape
        };
        self.n_kmers > 0
            && node.read(self.text.words(), self.text.len() - node.k) == node.read(bases, start)
    }

    /// Adds the k-mer at `start`, which is new, and as many of the next as plainly are.
    /// `hashes` are theirs. Returns where they now lie.
    #[inline(always)]
    fn append(&mut self, bases: &[Window], start: usize, hashes: &[u64]) -> Range<usize> {
        let (k, mut from) = (self.shape.k, start + self.shape.k - 1);
        if !self.leads_to(bases, start) {
            self.text.push_break();
            from = start;
        }
        let position = self.text.len() - (from - start);
        self.table.insert(hashes[0], position);
        let n = 1 + self.table.insert_while_new(&hashes[1..], position + 1);
        self.text
            .push_range(bases, from..start + n + k - 1, |window| window);
        self.n_kmers += n;
        position..position + n
    }

    /// Makes sure that the text can take `more` k-mers, each in a piece of its own.
    #[inline(always)]
    fn check_length(&self, more: usize) -> Result<()> {
        if self.text.len() + 64 * more > text::MAX_LEN {
            refuse!(
                "the samples hold too many distinct k-mers for one part of an index. Set a lower --memory, or use more shards."
            );
        }
        Ok(())
    }

    /// Makes sure that 64 more k-mers fit.
    #[inline(always)]
    fn make_room(&mut self, job: &Job) -> Result<()> {
        self.check_length(64)?;
        if self.n_kmers - self.n_untabled + 64 > self.table.capacity() {
            self.grow(job)
        } else {
            Ok(())
        }
    }

    /// Adds [`BULK`] k-mers that go on from the text's last, if they fit and all are new.
    fn extend_if_new(&mut self, bases: &[Window], start: usize) -> Option<Range<usize>> {
        let (len, k) = (self.text.len(), self.shape.k);
        if len + 2 * BULK > text::MAX_LEN || self.n_kmers + BULK > self.table.capacity() {
            return None;
        }
        self.text
            .push_range(bases, start + k - 1..start + k - 1 + BULK, |window| window);
        let place = len + 1 - k..len + 1 - k + BULK;
        let added = (self.table).insert_if_new(self.text.words(), self.shape, place.clone());
        if added {
            self.n_kmers += BULK;
        } else {
            self.text.truncate(len);
        }
        added.then_some(place)
    }

    #[cold]
    fn grow(&mut self, job: &Job) -> Result<()> {
        if !self.is_full() {
            let (capacity, text) = (2 * self.table.capacity() + 1024, self.text.words());
            let hash = |position| self.shape.hash_at(text, position);
            self.table = self.table.regrown(capacity, text, hash)?;
            return Ok(());
        }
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
        self.table = Table::empty(0)?;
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
fn absorb_all(
    dictionary: &mut Dictionary,
    bases: &[Window],
    pieces: &mut dyn Iterator<Item = Labelled>,
    found: &mut dyn FnMut(u32, Interval),
    job: &Job,
) -> Result<()> {
    let (mut waiting, mut buffers) = (Vec::with_capacity(IN_FLIGHT), [[0; 64]; IN_FLIGHT]);
    loop {
        waiting.extend(pieces.take(IN_FLIGHT));
        if waiting.is_empty() {
            return Ok(());
        }
        for ((_, starts), buffer) in waiting.iter().zip(&mut buffers) {
            begin(dictionary, bases, starts.clone(), buffer);
        }
        for ((label, starts), buffer) in waiting.drain(..).zip(&mut buffers) {
            absorb_run(
                dictionary,
                bases,
                starts,
                buffer,
                |place| found(label, place),
                job,
            )?;
        }
    }
}

/// Hashes the first k-mers of `starts`, and begins to look them up.
#[inline(always)]
fn begin(dictionary: &Dictionary, bases: &[Window], starts: Range<usize>, buffer: &mut [u64; 64]) {
    for &hash in dictionary.shape.hash_some(bases, starts, buffer) {
        dictionary.table.prefetch(hash);
    }
}

/// `buffer` is as [`begin`] left it.
#[inline(always)]
fn absorb_run(
    dictionary: &mut Dictionary,
    bases: &[Window],
    starts: Range<usize>,
    buffer: &mut [u64; 64],
    mut found: impl FnMut(Interval),
    job: &Job,
) -> Result<()> {
    let (mut start, mut bulk_from) = (starts.start, starts.start + STREAK);
    // The last interval is held back, since the next may go on from it.
    let mut open = 0..0;
    let mut note = |place: Range<usize>| {
        if open.end == place.start {
            open.end = place.end;
        } else if let done = std::mem::replace(&mut open, place)
            && !done.is_empty()
        {
            found(interval(done));
        }
    };
    loop {
        job.check()?;
        dictionary.make_room(job)?;
        let (first, hashes) = (start, &buffer[..(starts.end - start).min(64)]);
        while let Some(hashes @ [hash, ..]) = hashes.get(start - first..) {
            let known = dictionary.matcher().locate(bases, start..starts.end, *hash);
            if let Some(place) = &known {
                bulk_from = bulk_from.max(start + place.len() + STREAK);
            }
            let place = match known {
                Some(place) => place,
                None => dictionary.append(bases, start, hashes),
            };
            start += place.len();
            note(place);
        }
        // After a long streak of new k-mers, more are likely, and threads can share them.
        while dictionary.parallel && start >= bulk_from && start + BULK <= starts.end {
            job.check()?;
            match dictionary.extend_if_new(bases, start) {
                Some(place) => {
                    start += BULK;
                    note(place);
                }
                None => bulk_from = start + BULK,
            }
        }
        if start == starts.end {
            found(interval(open));
            return Ok(());
        }
        begin(dictionary, bases, start..starts.end, buffer);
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
