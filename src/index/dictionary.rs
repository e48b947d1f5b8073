//! The growing set of k-mers seen so far: a text that holds each once, and its table.

use std::ops::Range;

use multiversion::multiversion;

use super::kmer::Shape;
use super::table::Table;
use super::text::{self, Matcher};
use crate::input::{Packed, Window};
use crate::{Job, Result, refuse};

/// Consecutive k-mers of the text, as start and end.
pub type Interval = [u32; 2];

pub struct Dictionary {
    pub shape: Shape,
    pub text: Packed,
    pub n_kmers: usize,
    /// A guess at the final number of k-mers, which saves rebuilding the table on the way there.
    pub expected: usize,
    /// The most k-mers that the table should make room for ahead of need.
    pub most: usize,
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
            job,
        )?;
        Ok(Self {
            shape,
            text,
            n_kmers,
            expected: 0,
            most: usize::MAX,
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

    #[cold]
    fn grow(&mut self, job: &Job) -> Result<()> {
        let now = self.n_kmers.max(1024);
        let capacity = self.expected.clamp(2 * now, (8 * now).max(1 << 23));
        let capacity = capacity.min(self.most.max(now + now / 4));
        // The old table goes first, so that the two are never held at once.
        self.table = Table::build(&[], self.shape, std::iter::empty(), 0, job)?;
        self.table = Table::build(
            self.text.words(),
            self.shape,
            pieces(&self.text, self.shape),
            capacity,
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
    while start < starts.end {
        job.check()?;
        dictionary.make_room(job)?;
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
            if let Some([_, end]) = found.last_mut() {
                *end += 1;
            }
            (start, growing) = (start + 1, true);
        }
    }
    Ok(())
}
