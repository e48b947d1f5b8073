//! A reference's contigs as one text, with every position filed under the seed that starts there.

use std::ops::Range;

use super::strand::turned;
use crate::{Job, Result, refuse};

pub(super) const OTHER: u8 = 4;
/// Follows each contig in the text.
const SEPARATOR: u8 = 5;

/// Seeds with more positions than this say too little about where an inexact match lies.
pub(super) const MAX_REPEATS: usize = 2000;

/// Bases that one unaligned load of the packed text is sure to hold.
pub(super) const WORD: usize = 28;

/// Two bits per base, first base lowest. Other letters stand in as some base.
pub(super) fn pack(codes: &[u8]) -> u64 {
    codes
        .iter()
        .rev()
        .fold(0, |word, &code| word << 2 | u64::from(code & 3))
}

/// A little over 5 bytes per base.
pub struct Reference {
    pub(super) text: Vec<u8>,
    /// The text at four bases a byte, which for a bacterium stays in the cache.
    packed: Vec<u8>,
    /// The runs of other letters and separators.
    breaks: Vec<Range<usize>>,
    /// Bases per seed.
    pub(super) seed: usize,
    /// Where each contig starts in `text`, then the length of `text`.
    starts: Vec<usize>,
    /// The positions of seed `s` are `positions[buckets[s]..buckets[s + 1]]`.
    buckets: Vec<u32>,
    positions: Vec<u32>,
}

impl Reference {
    pub fn new(contigs: &[Vec<u8>], job: &Job) -> Result<Self> {
        let size: usize = contigs.iter().map(|contig| contig.len() + 1).sum();
        if size > u32::MAX as usize {
            refuse!(
                "The reference has over {} bases, which is the limit. Give fewer sequences.",
                u32::MAX
            );
        }
        let mut text = Vec::with_capacity(size);
        let mut starts = vec![0];
        for contig in contigs {
            text.extend_from_slice(contig);
            text.push(SEPARATOR);
            starts.push(text.len());
        }
        let packed = text
            .chunks(4)
            .map(|four| pack(four) as u8)
            .chain([0; 8])
            .collect();
        let mut breaks: Vec<Range<usize>> = Vec::new();
        for at in memchr::memchr2_iter(OTHER, SEPARATOR, &text) {
            match breaks.last_mut() {
                Some(run) if run.end == at => run.end += 1,
                _ => breaks.push(at..at + 1),
            }
        }
        // At most 16 positions per seed on average, and a 31-mer of a bacterium holds three seeds.
        let seed = (10..14).find(|s| size <= 16 << (2 * s)).unwrap_or(14);

        // A counting sort. Filling from the back turns each bucket's end into its start.
        let mut buckets = vec![0u32; (1 << (2 * seed)) + 1];
        each_seed(&text, seed, job, |_, key| buckets[key] += 1)?;
        let mut total = 0;
        for bucket in &mut buckets {
            total += *bucket;
            *bucket = total;
        }
        let mut positions = vec![0; total as usize];
        each_seed(&text, seed, job, |position, key| {
            buckets[key] -= 1;
            positions[buckets[key] as usize] = position as u32;
        })?;
        Ok(Self {
            text,
            packed,
            breaks,
            seed,
            starts,
            buckets,
            positions,
        })
    }

    /// The bucket of the seed that `word` starts with. A short word is padded with A.
    pub(super) fn key(&self, word: &[u8]) -> usize {
        let word = &word[..word.len().min(self.seed)];
        let key = word.iter().fold(0, |key, &code| key << 2 | code as usize);
        key << (2 * (self.seed - word.len()))
    }

    pub(super) fn bucket(&self, key: usize) -> &[u32] {
        &self.positions[self.buckets[key] as usize..self.buckets[key + 1] as usize]
    }

    /// Every position of `word`, among others that the caller must rule out.
    pub(super) fn candidates(&self, word: &[u8]) -> &[u32] {
        let first = self.key(word);
        let last = first + (1 << (2 * self.seed.saturating_sub(word.len())));
        &self.positions[self.buckets[first] as usize..self.buckets[last] as usize]
    }

    /// How many of the first `length` bases of a packed word differ from the text at `at`.
    /// It can be too few unless the text there [is plain](Self::is_plain).
    pub(super) fn differences(&self, word: u64, at: usize, length: usize) -> usize {
        let bytes = self.packed[at / 4..]
            .first_chunk()
            .expect("the text is padded");
        let bits = (u64::from_le_bytes(*bytes) >> (2 * (at % 4)) ^ word) << (64 - 2 * length);
        ((bits | bits >> 1) & 0x5555_5555_5555_5555).count_ones() as usize
    }

    /// Whether a span of the text is ACGT alone, and so within one contig.
    pub(super) fn is_plain(&self, span: Range<usize>) -> bool {
        let next = self.breaks.partition_point(|run| run.end <= span.start);
        self.breaks
            .get(next)
            .is_none_or(|run| span.end <= run.start)
    }

    /// How often `word` occurs, on both strands.
    pub(super) fn copies(&self, word: &[u8]) -> usize {
        let count = |word: &[u8]| {
            let is_copy = |&&at: &&u32| self.text[at as usize..].starts_with(word);
            self.candidates(word).iter().filter(is_copy).count()
        };
        count(word) + count(&turned(word))
    }

    pub fn contigs(&self) -> usize {
        self.starts.len() - 1
    }

    /// Where a contig lies in the text.
    pub fn span(&self, contig: usize) -> Range<usize> {
        self.starts[contig]..self.starts[contig + 1] - 1
    }

    /// The contig that holds a position of the text, and its span there.
    pub(super) fn contig_at(&self, position: usize) -> (usize, Range<usize>) {
        let contig = self.starts.partition_point(|&start| start <= position) - 1;
        (contig, self.span(contig))
    }
}

/// Visits each ACGT position, last first. Other letters within its seed stand in as some base.
fn each_seed(
    text: &[u8],
    seed: usize,
    job: &Job,
    mut visit: impl FnMut(usize, usize),
) -> Result<()> {
    const CHUNK: usize = 1 << 20;
    let mut key = 0;
    for (number, chunk) in text.chunks(CHUNK).enumerate().rev() {
        job.check()?;
        for (offset, &code) in chunk.iter().enumerate().rev() {
            key = key >> 2 | (code as usize & 3) << (2 * (seed - 1));
            if code < OTHER {
                visit(number * CHUNK + offset, key);
            }
        }
    }
    Ok(())
}
