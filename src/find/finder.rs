//! Looks for a fixed set of k-mers in whole samples.
//!
//! Consecutive k-mers share a shorter word, the seed. One probe of a filter of seeds therefore
//! rules out a stride of them. A k-mer that is found is extended along its run, 64 bases a step.

use std::ops::Range;

use hashbrown::HashTable;
use rayon::prelude::*;

use super::is_present;
use crate::index::{Kmer, Loader, ReadFilter, Shape};
use crate::input::{Packed, Sample, Samples, Window, low_bits};
use crate::{Job, Result, refuse};

const SEED: usize = 16;
/// The filter has this many bits per seed while it fits in the cache, and the fewer beyond.
const FILTER_BITS: Range<usize> = 8..256;
const CACHE_BITS: usize = 1 << 23;

#[inline(always)]
fn hash(Kmer { hi, lo }: Kmer) -> u64 {
    let product = u128::from(hi ^ 0x9e37_79b9_7f4a_7c15) * u128::from(lo ^ 0xd1b5_4a32_d192_ed03);
    ((product >> 64) as u64 ^ product as u64).wrapping_mul(0x2545_f491_4f6c_dd1d)
}

#[derive(Debug)]
struct Run {
    end: u32,
    feature: u32,
}

/// Features, each given as runs of k-mers. No k-mer may occur twice.
#[derive(Debug)]
pub struct Finder {
    shape: Shape,
    /// The runs, with breaks between them, and then the reverse complement of all that.
    text: Packed,
    runs: Vec<Run>,
    /// Per 64 positions of the text's first half, the first run that reaches them.
    first_runs: Vec<u32>,
    /// The k-mers of each feature.
    sizes: Vec<u64>,
    /// Where each k-mer starts in the text, on the strand that is looked up.
    places: HashTable<u32>,
    filter: Vec<u64>,
}

/// The k-mers of one sample: a bit per position of the text's first half, and a count per feature.
struct Tally {
    seen: Vec<u64>,
    found: Vec<u32>,
}

impl Finder {
    /// `runs` has a line of bases for each entry of `features`.
    pub fn new(
        runs: &[u8],
        features: &[u32],
        n_features: usize,
        shape: Shape,
        job: &Job,
    ) -> Result<Self> {
        if runs.len() >= 1 << 31 {
            refuse!("A model's features can hold at most 2^31 bases. Use --select.");
        }
        let k = shape.k;
        let mut finder = Self {
            shape,
            text: Packed::default(),
            runs: Vec::new(),
            first_runs: Vec::new(),
            sizes: vec![0; n_features],
            places: HashTable::new(),
            filter: Vec::new(),
        };
        let code = |base: &u8| b"ACGT".iter().position(|b| b == base).unwrap_or(4) as u8;
        runs.iter()
            .for_each(|base| finder.text.push_code(code(base)));
        let lines: Vec<_> = finder.text.runs(0..runs.len()).collect();
        if lines.len() != features.len()
            || lines.iter().any(|line| line.len() < k)
            || features
                .iter()
                .any(|&feature| feature as usize >= n_features)
        {
            refuse!("The sequences do not match their features.");
        }
        finder.text.push_break();
        for base in runs.iter().rev() {
            finder.text.push_code(code(base) ^ 3);
        }
        for (line, &feature) in lines.iter().zip(features) {
            finder.sizes[feature as usize] += (line.len() + 1 - k) as u64;
            finder
                .first_runs
                .resize(line.end.div_ceil(64), finder.runs.len() as u32);
            finder.runs.push(Run {
                end: line.end as u32,
                feature,
            });
        }
        finder.enter(&lines, job)?;
        Ok(finder)
    }

    pub fn n_features(&self) -> usize {
        self.sizes.len()
    }

    fn seed(&self) -> usize {
        self.shape.k.min(SEED)
    }

    /// Fills the table of k-mers and the filter of seeds.
    fn enter(&mut self, lines: &[Range<usize>], job: &Job) -> Result<()> {
        let (k, seed, seeds) = (self.shape.k, self.seed(), self.text.len());
        let bits = CACHE_BITS.clamp(seeds * FILTER_BITS.start, seeds * FILTER_BITS.end);
        self.filter = vec![0; bits.next_power_of_two().div_ceil(64).max(2)];
        let mut places = HashTable::with_capacity(self.sizes.iter().sum::<u64>() as usize);
        for line in lines {
            job.check()?;
            for start in line.start..=line.end - k {
                let (kmer, flipped) = self.canonical(&self.text, start);
                let place = if flipped {
                    self.mirror(start, k)
                } else {
                    start
                };
                let rehash = |&place: &u32| hash(self.kmer(place));
                places.insert_unique(hash(kmer), place as u32, rehash);
            }
            for start in line.start..=line.end - seed {
                for place in [start, self.mirror(start, seed)] {
                    let slot = self.slot(self.text.window(place));
                    self.filter[slot / 64] |= 1 << (slot % 64);
                }
            }
        }
        self.places = places;
        Ok(())
    }

    /// Where the reverse complement of `length` bases of the text starts.
    #[inline(always)]
    fn mirror(&self, start: usize, length: usize) -> usize {
        self.text.len() - start - length
    }

    #[inline(always)]
    fn kmer(&self, place: u32) -> Kmer {
        self.shape.read(self.text.words(), place as usize)
    }

    /// The k-mer at `start` as it is looked up, and whether that is its reverse complement.
    #[inline(always)]
    fn canonical(&self, bases: &Packed, start: usize) -> (Kmer, bool) {
        let written = self.shape.read(bases.words(), start);
        let canonical = self.shape.canonical(written);
        (canonical, canonical != written)
    }

    /// The filter's bit for the seed at the start of `window`.
    #[inline(always)]
    fn slot(&self, window: Window) -> usize {
        let mask = (1 << self.seed()) - 1;
        let seed = (window.hi & mask) << SEED | window.lo & mask;
        (seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (58 - self.filter.len().trailing_zeros()))
            as usize
    }

    #[inline(always)]
    fn may_have(&self, window: Window) -> bool {
        let slot = self.slot(window);
        self.filter[slot / 64] >> (slot % 64) & 1 != 0
    }

    /// The first stride of `starts` that the filter does not rule out, or an empty one at the end.
    fn next_stride(&self, bases: &Packed, starts: Range<usize>) -> Range<usize> {
        let stride = self.shape.k + 1 - self.seed();
        if stride < SEED {
            let strides = starts.clone().step_by(stride);
            return strides
                .map(|start| start..(start + stride).min(starts.end))
                .find(|stride| self.may_have(bases.window(stride.end - 1)))
                .unwrap_or(starts.end..starts.end);
        }
        // Such long k-mers each hold a seed that is a whole quarter of a word.
        let mut place = starts.start.next_multiple_of(SEED);
        for word in &bases.words()[place / 64..=(starts.end + SEED) / 64] {
            let mut hits = 0u32;
            for quarter in 0..4 {
                hits |=
                    u32::from(self.may_have(word.map(|bits| bits >> (SEED * quarter)))) << quarter;
            }
            hits >>= place % 64 / SEED;
            if hits != 0 {
                place += SEED * hits.trailing_zeros() as usize;
                let first = (place + 1).saturating_sub(SEED);
                return first.clamp(starts.start, starts.end)..(place + 1).min(starts.end);
            }
            place += 64 - place % 64;
        }
        starts.end..starts.end
    }

    /// Where the text has the k-mer at `start`, on the same strand.
    #[inline(always)]
    fn locate(&self, bases: &Packed, start: usize) -> Option<usize> {
        let (kmer, flipped) = self.canonical(bases, start);
        let is_same = |&place: &u32| self.kmer(place) == kmer;
        let place = *self.places.find(hash(kmer), is_same)? as usize;
        Some(if flipped {
            self.mirror(place, self.shape.k)
        } else {
            place
        })
    }

    /// For how many bases the sample from `start` equals the text from `place`.
    fn extend(&self, bases: &Packed, start: usize, place: usize) -> usize {
        let mut length = 0;
        loop {
            let (ours, theirs) = (
                self.text.window(place + length),
                bases.window(start + length),
            );
            let Window { hi, lo, .. } = ours.zip(theirs, |a, b| a ^ b);
            let same = (ours.ok & theirs.ok & !hi & !lo).trailing_ones() as usize;
            length += same;
            if same < 64 {
                return length;
            }
        }
    }

    /// Counts the `n` k-mers from `place`, which lie in one run, unless they are counted already.
    fn mark(&self, place: usize, n: usize, tally: &mut Tally) {
        let mut from = place.min(self.mirror(place, n + self.shape.k - 1));
        let runs = &self.runs[self.first_runs[from / 64] as usize..];
        let Some(run) = runs.iter().find(|run| run.end as usize > from) else {
            return;
        };
        let end = from + n;
        while from < end {
            let step = (64 - from % 64).min(end - from);
            let new = low_bits(step) << (from % 64) & !tally.seen[from / 64];
            tally.seen[from / 64] |= new;
            tally.found[run.feature as usize] += new.count_ones();
            from += step;
        }
    }

    /// Looks at the k-mers of `bases` that start in `starts`.
    fn scan(&self, bases: &Packed, starts: Range<usize>, tally: &mut Tally) {
        let mut next = starts.start;
        while next < starts.end {
            let Range { start, end } = self.next_stride(bases, next..starts.end);
            next = start;
            while next < end {
                let Some(place) = self.locate(bases, next) else {
                    next += 1;
                    continue;
                };
                let n = (self.extend(bases, next, place) + 1 - self.shape.k).min(starts.end - next);
                self.mark(place, n, tally);
                next += n;
            }
        }
    }

    /// Writes whether `sample` has each feature.
    fn presence(&self, sample: &Sample, present: &mut [bool]) {
        let mut tally = Tally {
            seen: vec![0; self.first_runs.len()],
            found: vec![0; self.n_features()],
        };
        for starts in sample.kmer_starts(self.shape.k) {
            self.scan(sample.bases, starts, &mut tally);
        }
        for ((present, found), &size) in present.iter_mut().zip(tally.found).zip(&self.sizes) {
            *present = is_present(found.into(), size);
        }
    }
}

/// Reads each sample once. Its row holds the features of all `finders`, which share a shape.
pub fn find(
    finders: &[&Finder],
    samples: &Samples,
    filter: ReadFilter,
    job: &Job,
) -> Result<Vec<bool>> {
    let width: usize = finders.iter().map(|finder| finder.n_features()).sum();
    let mut present = vec![false; samples.len() * width];
    // A bridge keeps one loader, and so one buffer, per thread.
    let rows = present.chunks_mut(width.max(1)).enumerate().par_bridge();
    let Some(first) = finders.first() else {
        return Ok(Vec::new());
    };
    let loader = || Loader::new(samples, first.shape, filter);
    rows.try_for_each_init(loader, |loader, (row, mut present)| {
        job.check()?;
        let (sample, _) = loader.load(row, job)?;
        for finder in finders {
            let (own, rest) = present.split_at_mut(finder.n_features());
            finder.presence(&sample, own);
            present = rest;
        }
        Ok(())
    })?;
    Ok(present)
}
