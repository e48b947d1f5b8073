//! Read sets: keeping only the k-mers that occur too often to be sequencing errors.

use std::ops::Range;

use super::dictionary::{Dictionary, Interval};
use super::kmer::Shape;
use super::memory::prefetch;
use super::{runs, text};
use crate::input::{Records, Sample, Samples};
use crate::{Job, Result};

/// Deeper k-mers share the spectrum's last bin.
pub const SPECTRUM_LEN: usize = 1 << 12;

/// In a short sequence, this many k-mers can share a depth by chance.
const NOISE: u64 = 20;

#[derive(Clone, Copy, Debug, Default)]
pub struct ReadFilter {
    pub min_quality: u8,
    /// None takes it from each read set's spectrum.
    pub min_depth: Option<u32>,
}

/// Loads samples one after another into the same buffer.
pub struct Loader<'a> {
    samples: &'a Samples,
    shape: Shape,
    filter: ReadFilter,
    read: Records,
    solid: Records,
}

impl<'a> Loader<'a> {
    pub fn new(samples: &'a Samples, shape: Shape, filter: ReadFilter) -> Self {
        Self {
            samples,
            shape,
            filter,
            read: Records::default(),
            solid: Records::default(),
        }
    }

    /// Sample `row`, free of errors if it is a read set, and the minimum depth used, else 0.
    #[inline]
    pub fn load(&mut self, row: usize, job: &Job) -> Result<(Sample<'_>, u32)> {
        let sample = self
            .samples
            .load(row, self.filter.min_quality, &mut self.read, job)?;
        if !sample.is_read_set || self.filter.min_depth == Some(1) {
            let min_depth = sample.is_read_set.into();
            return Ok((sample, min_depth));
        }
        let min_depth = keep_solid(
            &sample,
            self.shape,
            self.filter.min_depth,
            &mut self.solid,
            job,
        )?;
        let bases = &self.solid.bases;
        Ok((
            Sample {
                bases,
                range: 0..bases.len(),
                letters: sample.letters,
                is_read_set: false,
            },
            min_depth,
        ))
    }
}

/// Puts the deep k-mers of `reads` into `solid`, joined into runs as long as an assembler's, so
/// that they match the index's text as quickly. Returns the minimum depth.
fn keep_solid(
    reads: &Sample,
    shape: Shape,
    min_depth: Option<u32>,
    solid: &mut Records,
    job: &Job,
) -> Result<u32> {
    let (mut dictionary, mut found) = (Dictionary::new(shape, text::empty(), job)?, Vec::new());
    dictionary.expected = reads.range.len() / 3;
    dictionary.absorb(reads.bases, &mut found, job)?;
    let text = dictionary.into_text();
    let mut depths = Depths::new(text.len());
    depths.add(&found, 1);
    let min_depth = min_depth.unwrap_or_else(|| {
        let mut spectrum = vec![0; SPECTRUM_LEN];
        depths.add_to(&mut spectrum);
        valley(&spectrum)
    });
    solid.clear();
    for run in runs::join(text.words(), shape, &depths.solid(min_depth), job)? {
        solid.push("", &String::from_utf8_lossy(&run))?;
    }
    Ok(min_depth)
}

/// How often each k-mer of a text was read.
#[derive(Default)]
pub struct Depths {
    /// For each position, its depth less that of the position before.
    steps: Vec<u32>,
}

impl Depths {
    pub fn new(positions: usize) -> Self {
        Self {
            steps: vec![0; positions + 1],
        }
    }

    /// Follows a text that has grown to `positions`.
    pub fn grow(&mut self, positions: usize) {
        self.steps.resize(positions + 1, 0);
    }

    /// Counts each interval `times`.
    pub fn add(&mut self, found: &[Interval], times: u32) {
        for (i, &interval) in found.iter().enumerate() {
            for &later in found.get(i + 16).into_iter().flatten() {
                prefetch(self.steps.as_ptr().wrapping_add(later as usize));
            }
            for (position, step) in interval.into_iter().zip([times, times.wrapping_neg()]) {
                self.steps[position as usize] = self.steps[position as usize].wrapping_add(step);
            }
        }
    }

    /// Stretches of k-mers in order, each with its depth.
    pub fn stretches(&self) -> impl Iterator<Item = (Range<usize>, u32)> {
        let changes = (self.steps.iter().enumerate()).filter(|(_, step)| **step != 0);
        let stretches = changes.scan((0, 0u32), |(start, depth), (end, &step)| {
            let stretch = (*start..end, *depth);
            (*start, *depth) = (end, depth.wrapping_add(step));
            Some(stretch)
        });
        stretches.filter(|&(_, depth)| depth > 0)
    }

    pub fn add_to(&self, spectrum: &mut [u64]) {
        for (stretch, depth) in self.stretches() {
            spectrum[(depth as usize).min(SPECTRUM_LEN - 1)] += stretch.len() as u64;
        }
    }

    pub fn solid(&self, min_depth: u32) -> Vec<Range<usize>> {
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

/// The depth where the falling count of error k-mers meets the rising count of true ones.
///
/// It is 1, which keeps everything, unless a clear peak and a fifth of all k-mers read lie beyond:
/// contigs and thin coverage have no second peak.
pub fn valley(spectrum: &[u64]) -> u32 {
    let depth = (1..spectrum.len() - 1)
        .find(|&depth| spectrum[depth] <= spectrum[depth + 1])
        .unwrap_or(1);
    let read_from = |least: usize| {
        (least..spectrum.len())
            .map(|depth| depth as u64 * spectrum[depth])
            .sum::<u64>()
    };
    let rises = spectrum[depth..]
        .iter()
        .any(|&count| count > 2 * spectrum[depth] + NOISE);
    if rises && read_from(depth) * 5 > read_from(1) {
        depth as u32
    } else {
        1
    }
}

#[cfg(test)]
mod tests {
    use super::valley;

    #[test]
    fn the_valley_parts_errors_from_the_genome() {
        assert_eq!(
            valley(&[0, 9000, 300, 10, 4, 20, 200, 900, 1200, 800, 100]),
            4
        );
    }

    #[test]
    fn spectra_without_two_peaks_keep_everything() {
        let contigs = [0, 100_000, 300, 10, 500, 0, 0];
        assert_eq!(
            valley(&[0, 30, 28, 29, 14, 5, 2]),
            1,
            "a short contig at a small k"
        );
        let clean_reads = [0, 2, 10, 90, 400, 300, 50];
        assert_eq!(
            [valley(&contigs), valley(&clean_reads), valley(&[0; 5])],
            [1, 1, 1]
        );
    }
}
