//! Counting a read set against the index's text, in one pass and on any idle threads.
//!
//! Most of a read matches the text, where a depth is one addition for a whole interval. Most of the
//! rest is errors that occur once, which a sieve tells without storing them. Only what is left, the
//! sample's new k-mers and the errors that happened twice, is counted in a table.

use std::ops::Range;
use std::path::Path;
use std::sync::Mutex;

use rayon::prelude::*;

use super::reads::ReadSet;
use super::spill::lock;
use crate::index::depth::{Depths, valley};
use crate::index::sieve::{self, Kmers};
use crate::index::text::Matcher;
use crate::index::{Dictionary, Interval, interval, trace};
use crate::input::{Packed, Window};
use crate::{Job, Result};

/// An unmatched base that waits: itself, its piece, and its share of the sieve.
const BYTES_PER_WAITING: usize = 1 + sieve::BYTES_PER_KMER;

pub struct Matched<'a> {
    matcher: Matcher<'a>,
    most_waiting: usize,
    tally: Mutex<Tally<'a>>,
}

struct Tally<'a> {
    /// Of the k-mers that the text has.
    depths: Depths,
    /// Those that it lacks.
    others: ReadSet<'a>,
    /// Unmatched bases, until they are too many. From then on each is looked up at once.
    waiting: Option<Vec<Packed>>,
    n_waiting: usize,
}

/// What a read set holds besides the k-mers that were given to `keep`.
#[derive(Default)]
pub struct Solid {
    pub found: Vec<Interval>,
    pub min_depth: u32,
}

impl<'a> Matched<'a> {
    /// Whether reads can be matched against `dictionary`, with room in `bytes` for its depths.
    pub fn can_use(dictionary: &Dictionary, bytes: usize) -> bool {
        let per_position = size_of::<u32>() + sieve::BYTES_PER_KMER;
        dictionary.is_full() && dictionary.text.len() * per_position <= bytes / 4
    }

    pub fn new(matcher: Matcher<'a>, folder: &'a Path, bytes: usize, job: &Job) -> Result<Self> {
        let tally = Tally {
            depths: Depths::new(matcher.text.len() * 64),
            others: ReadSet::new(matcher.shape, folder, bytes / 2, job)?,
            waiting: Some(Vec::new()),
            n_waiting: 0,
        };
        Ok(Self {
            matcher,
            most_waiting: bytes / 4 / BYTES_PER_WAITING,
            tally: Mutex::new(tally),
        })
    }

    /// May be called on several threads.
    pub fn add(&self, reads: &Packed, job: &Job) -> Result<()> {
        let mut found = Vec::new();
        let rest = trace::trace(self.matcher, reads, 0..reads.len(), &mut found, job)?;
        let mut tally = lock(&self.tally);
        tally.depths.add(&found, 1);
        tally.n_waiting += rest.len();
        let mut waiting = tally.waiting.take().unwrap_or_default();
        waiting.push(rest);
        if tally.n_waiting <= self.most_waiting {
            tally.waiting = Some(waiting);
            return Ok(());
        }
        drop(tally);
        let count = |rest: &Packed| self.count((rest.words(), &self.pieces(rest)), job);
        waiting.iter().try_for_each(count)
    }

    fn pieces(&self, bases: &Packed) -> Vec<Range<usize>> {
        let pieces = bases.kmer_starts(0..bases.len(), self.matcher.shape.k);
        pieces.collect()
    }

    fn count(&self, (bases, pieces): Kmers, job: &Job) -> Result<()> {
        let mut found = Vec::new();
        let absent = trace::search(self.matcher, bases, pieces, &mut found);
        let mut tally = lock(&self.tally);
        tally.depths.add(&found, 1);
        tally.others.add(&absent, job)
    }

    /// Counts the waiting k-mers that may be repeated. Returns the others, whose depth is 1.
    fn sift(&self, waiting: &[Packed], job: &Job) -> Result<Vec<Vec<Range<usize>>>> {
        let pieces: Vec<_> = waiting.par_iter().map(|rest| self.pieces(rest)).collect();
        let asked = waiting.iter().zip(&pieces);
        let asked: Vec<Kmers> = asked
            .map(|(rest, pieces)| (rest.words(), &pieces[..]))
            .collect();
        let matched = lock(&self.tally).depths.solid(1);
        let matched = sieve::tasks(matched.into_iter());
        let others = matched
            .iter()
            .map(|pieces| (self.matcher.text, &pieces[..]));
        let others: Vec<Kmers> = others.collect();
        let repeated = sieve::repeated(self.matcher.shape, &asked, &others, job)?;
        let count = |(&(bases, pieces), repeated): (&Kmers, Vec<_>)| {
            self.count((bases, &repeated), job)?;
            Ok(without(pieces, &repeated))
        };
        asked.par_iter().zip(repeated).map(count).collect()
    }

    /// Gives `keep` the k-mers that are deep enough and not in the text, and whether that is all of
    /// them at once.
    pub fn finish(
        &self,
        min_depth: Option<u32>,
        job: &Job,
        keep: impl FnMut(&[Window], Vec<Range<usize>>, bool) -> Result<()>,
    ) -> Result<Solid> {
        let waiting = lock(&self.tally).waiting.take().unwrap_or_default();
        let singles = self.sift(&waiting, job)?;
        let min_depth = match min_depth {
            Some(depth) => depth,
            None => {
                let tally = lock(&self.tally);
                let mut spectrum = tally.others.spectrum(job)?;
                tally.depths.add_to(&mut spectrum);
                spectrum[1] += singles
                    .iter()
                    .flatten()
                    .map(|piece| piece.len() as u64)
                    .sum::<u64>();
                valley(&spectrum)
            }
        };
        if min_depth == 1 {
            let mut singles = waiting.iter().zip(&singles);
            singles.try_for_each(|(rest, pieces)| self.count((rest.words(), pieces), job))?;
        }
        drop((waiting, singles));
        let mut tally = lock(&self.tally);
        tally.others.finish(min_depth, job, keep)?;
        let found = tally.depths.solid(min_depth).into_iter().map(interval);
        Ok(Solid {
            found: found.collect(),
            min_depth,
        })
    }
}

/// What is left of `pieces` without `parts`, each of which lies in one of them. Both are in order.
fn without(pieces: &[Range<usize>], parts: &[Range<usize>]) -> Vec<Range<usize>> {
    let (mut left, mut parts) = (Vec::with_capacity(pieces.len()), parts.iter().peekable());
    for piece in pieces {
        let mut start = piece.start;
        while let Some(part) = parts.next_if(|part| part.start < piece.end) {
            left.push(start..part.start);
            start = part.end;
        }
        left.push(start..piece.end);
    }
    left.retain(|piece| !piece.is_empty());
    left
}
