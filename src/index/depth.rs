//! Read sets: keeping only the k-mers that occur too often to be sequencing errors.

use std::ops::Range;

use super::dictionary::{Dictionary, Interval};
use super::kmer::Shape;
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
    let stretches = depths(found);
    let min_depth = min_depth.unwrap_or_else(|| {
        let mut spectrum = vec![0; SPECTRUM_LEN];
        for (stretch, depth) in stretches.clone() {
            spectrum[(depth as usize).min(SPECTRUM_LEN - 1)] += stretch.len() as u64;
        }
        valley(&spectrum)
    });
    let mut pieces: Vec<Range<usize>> = Vec::new();
    for (stretch, _) in stretches.filter(|&(_, depth)| depth >= min_depth.max(1)) {
        match pieces.last_mut() {
            Some(last) if last.end == stretch.start => last.end = stretch.end,
            _ => pieces.push(stretch),
        }
    }
    solid.clear();
    for run in runs::join(text.words(), shape, &pieces, job)? {
        solid.push("", &String::from_utf8_lossy(&run))?;
    }
    Ok(min_depth)
}

/// Stretches of the text in order, each with the number of intervals that cover it.
fn depths(intervals: Vec<Interval>) -> impl Iterator<Item = (Range<usize>, u32)> + Clone {
    let mut steps: Vec<(u32, i32)> = intervals
        .into_iter()
        .flat_map(|[start, end]| [(start, 1), (end, -1)])
        .collect();
    radsort::sort_by_key(&mut steps, |step| step.0);
    let steps = std::rc::Rc::new(steps);
    (1..steps.len())
        .scan(0, move |depth, next| {
            *depth += steps[next - 1].1;
            Some((
                steps[next - 1].0 as usize..steps[next].0 as usize,
                *depth as u32,
            ))
        })
        .filter(|(stretch, _)| !stretch.is_empty())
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
