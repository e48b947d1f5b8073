//! Counting a read set's k-mers as it streams by: in memory while they fit, else bin by bin.
//!
//! In the bins, a run's label is how often it was read.

use std::ops::Range;
use std::path::Path;

use super::slice::Slice;
use super::spill::{Bin, Spill};
use crate::index::depth::{Depths, SPECTRUM_LEN};
use crate::index::{Dictionary, Interval, Shape, text};
use crate::input::{Packed, Window};
use crate::{Job, Result};

const BINS: u64 = 256;

/// The table, or later the one that joins the k-mers into runs.
const BYTES_PER_KMER: usize = 18;
const BYTES_PER_POSITION: usize = 5;

/// Distinct k-mers with their depths.
struct Counter {
    dictionary: Dictionary,
    depths: Depths,
    found: Vec<Interval>,
}

impl Counter {
    fn new(shape: Shape, job: &Job) -> Result<Self> {
        Ok(Self {
            dictionary: Dictionary::new(shape, text::empty(), job)?,
            depths: Depths::default(),
            found: Vec::new(),
        })
    }

    /// Returns whether it still fits in `bytes`.
    fn add(&mut self, bases: &Packed, times: u32, bytes: usize, job: &Job) -> Result<bool> {
        let dictionary = &mut self.dictionary;
        dictionary.most = bytes / BYTES_PER_KMER;
        dictionary.expected = 4 * dictionary.n_kmers + bases.len();
        dictionary.absorb(bases, &mut self.found, job)?;
        let positions = dictionary.text.len();
        self.depths.grow(positions);
        self.depths.add(&self.found, times);
        self.found.clear();
        let held = dictionary.n_kmers * BYTES_PER_KMER + positions * BYTES_PER_POSITION;
        Ok(held <= bytes && positions < text::MAX_LEN / 2)
    }

    fn finish(self) -> (Packed, Depths) {
        (self.dictionary.into_text(), self.depths)
    }
}

/// One read set, part way through.
pub struct ReadSet<'a> {
    shape: Shape,
    folder: &'a Path,
    bytes: usize,
    /// Until it outgrows `bytes`; from then on, the reads go to `spill`.
    counter: Option<Counter>,
    spill: Option<Spill>,
}

impl<'a> ReadSet<'a> {
    pub fn new(shape: Shape, folder: &'a Path, bytes: usize, job: &Job) -> Result<Self> {
        Ok(Self {
            shape,
            folder,
            bytes,
            counter: Some(Counter::new(shape, job)?),
            spill: None,
        })
    }

    pub fn add(&mut self, reads: &Packed, job: &Job) -> Result<()> {
        if let Some(spill) = &self.spill {
            return spill.add_all(&[1], reads, 0..reads.len(), job);
        }
        let mut counter = self.counter.take().expect("there is a counter or a spill");
        if counter.add(reads, 1, self.bytes, job)? {
            self.counter = Some(counter);
            return Ok(());
        }
        let (text, depths) = counter.finish();
        let spill = Spill::new(self.folder, self.shape, Slice::ALL, BINS, self.bytes / 4);
        for (stretch, depth) in depths.stretches() {
            spill.add(&[depth.into()], text.words(), [stretch], job)?;
        }
        self.spill = Some(spill);
        Ok(())
    }

    /// Gives `each` the k-mers that went to the spill, a bin at a time.
    fn count_bins(
        &self,
        job: &Job,
        mut each: impl FnMut(Packed, Depths) -> Result<()>,
    ) -> Result<()> {
        let mut count = |bin: &Bin| {
            let mut counter = Counter::new(self.shape, job)?;
            let fits =
                bin.read(|times, reads| counter.add(reads, times[0] as u32, self.bytes, job))?;
            if fits {
                let (text, depths) = counter.finish();
                each(text, depths)?;
            }
            Ok(fits)
        };
        let bins = self.spill.as_ref().map_or(Ok(Vec::new()), Spill::bins)?;
        (bins.iter()).try_for_each(|bin| bin.divide(self.shape, self.bytes, job, &mut count))
    }

    /// How many k-mers have each depth.
    pub fn spectrum(&self, job: &Job) -> Result<Vec<u64>> {
        let mut spectrum = vec![0; SPECTRUM_LEN];
        if let Some(counter) = &self.counter {
            counter.depths.add_to(&mut spectrum);
        }
        self.count_bins(job, |_, depths| {
            depths.add_to(&mut spectrum);
            Ok(())
        })?;
        Ok(spectrum)
    }

    /// Gives `keep` the k-mers that are deep enough, and whether that is all of them at once.
    pub fn finish(
        &mut self,
        min_depth: u32,
        job: &Job,
        mut keep: impl FnMut(&[Window], Vec<Range<usize>>, bool) -> Result<()>,
    ) -> Result<()> {
        if let Some((text, depths)) = self.counter.take().map(Counter::finish) {
            return keep(text.words(), depths.solid(min_depth), true);
        }
        self.count_bins(job, |text, depths| {
            keep(text.words(), depths.solid(min_depth), false)
        })
    }
}
