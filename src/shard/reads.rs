//! Counting a read set's k-mers as it streams by: in memory while they fit, else bin by bin.
//!
//! In the bins, a run's label is how often it was read.

use std::ops::Range;
use std::path::Path;

use super::slice::Slice;
use super::spill::{Bin, Spill};
use crate::index::depth::{SPECTRUM_LEN, valley};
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
    /// For each position of the text, its depth less that of the position before.
    steps: Vec<u32>,
    found: Vec<Interval>,
}

impl Counter {
    fn new(shape: Shape, job: &Job) -> Result<Self> {
        Ok(Self {
            dictionary: Dictionary::new(shape, text::empty(), job)?,
            steps: Vec::new(),
            found: Vec::new(),
        })
    }

    /// Returns whether it still fits in `bytes`.
    fn add(&mut self, bases: &Packed, times: u32, bytes: usize, job: &Job) -> Result<bool> {
        let dictionary = &mut self.dictionary;
        dictionary.most = bytes / BYTES_PER_KMER;
        dictionary.expected = 4 * dictionary.n_kmers + bases.len();
        dictionary.absorb(bases, &mut self.found, job)?;
        self.steps.resize(dictionary.text.len(), 0);
        for interval in self.found.drain(..) {
            for (position, step) in interval.into_iter().zip([times, times.wrapping_neg()]) {
                self.steps[position as usize] = self.steps[position as usize].wrapping_add(step);
            }
        }
        let held = dictionary.n_kmers * BYTES_PER_KMER + self.steps.len() * BYTES_PER_POSITION;
        Ok(held <= bytes && self.steps.len() < text::MAX_LEN / 2)
    }

    fn finish(self) -> Depths {
        Depths {
            text: self.dictionary.into_text(),
            steps: self.steps,
        }
    }
}

struct Depths {
    text: Packed,
    steps: Vec<u32>,
}

impl Depths {
    /// Stretches of k-mers in order, each with its depth.
    fn stretches(&self) -> impl Iterator<Item = (Range<usize>, u32)> {
        let changes = self
            .steps
            .iter()
            .enumerate()
            .filter(|(_, step)| **step != 0);
        let stretches = changes.scan((0, 0u32), |(start, depth), (end, &step)| {
            let stretch = (*start..end, *depth);
            (*start, *depth) = (end, depth.wrapping_add(step));
            Some(stretch)
        });
        stretches.filter(|&(_, depth)| depth > 0)
    }

    fn add_to(&self, spectrum: &mut [u64]) {
        for (stretch, depth) in self.stretches() {
            spectrum[(depth as usize).min(SPECTRUM_LEN - 1)] += stretch.len() as u64;
        }
    }

    fn solid(&self, min_depth: u32) -> Vec<Range<usize>> {
        let mut pieces: Vec<Range<usize>> = Vec::new();
        for (stretch, _) in self.stretches().filter(|&(_, depth)| depth >= min_depth) {
            match pieces.last_mut() {
                Some(last) if last.end == stretch.start => last.end = stretch.end,
                _ => pieces.push(stretch),
            }
        }
        pieces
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
        let depths = counter.finish();
        let spill = Spill::new(self.folder, self.shape, Slice::ALL, BINS, self.bytes / 4);
        for (stretch, depth) in depths.stretches() {
            spill.add(&[depth.into()], depths.text.words(), [stretch], job)?;
        }
        self.spill = Some(spill);
        Ok(())
    }

    pub fn fits(&self) -> bool {
        self.spill.is_none()
    }

    /// Gives `keep` the k-mers that are deep enough, at once if it [`fits`](Self::fits). Returns
    /// the minimum depth.
    pub fn finish(
        mut self,
        min_depth: Option<u32>,
        job: &Job,
        mut keep: impl FnMut(&[Window], Vec<Range<usize>>) -> Result<()>,
    ) -> Result<u32> {
        let counted = self.counter.take().map(Counter::finish);
        let bins = self.spill.as_ref().map_or(Ok(Vec::new()), Spill::bins)?;
        let visit = |each: &mut dyn FnMut(&Depths) -> Result<()>| {
            counted.iter().try_for_each(&mut *each)?;
            let mut count = |bin: &Bin| {
                let mut counter = Counter::new(self.shape, job)?;
                let fits =
                    bin.read(|times, reads| counter.add(reads, times[0] as u32, self.bytes, job))?;
                if fits {
                    each(&counter.finish())?;
                }
                Ok(fits)
            };
            (bins.iter()).try_for_each(|bin| bin.divide(self.shape, self.bytes, job, &mut count))
        };
        let min_depth = match min_depth {
            Some(depth) => depth,
            None => {
                let mut spectrum = vec![0; SPECTRUM_LEN];
                visit(&mut |depths| {
                    depths.add_to(&mut spectrum);
                    Ok(())
                })?;
                valley(&spectrum)
            }
        };
        visit(&mut |depths| keep(depths.text.words(), depths.solid(min_depth)))?;
        Ok(min_depth)
    }
}
