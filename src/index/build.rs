//! Building an index, a batch of samples at a time.
//!
//! Threads match a batch against the frozen tiles and text; then what they could not find is added
//! in sample order. Batches depend on the samples alone, so the index is the same at any thread
//! count.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::blocks::{self, Cover, Holding};
use super::dictionary::{Dictionary, Interval};
use super::kmer::Shape;
use super::tiles::{Tiled, Tiles};
use super::trace::follow;
use super::{Index, SampleFacts, text};
use crate::input::{Packed, Records};
use crate::{Job, Result};

/// Bounds the unmatched sequence that waits in memory.
const BASES_PER_BATCH: usize = 1 << 27;

/// So many k-mers are cheap to hold in a full table, even if no later sample has them.
const FULL_TABLE: usize = 1 << 23;
/// A shorter sample says too little about those to come.
const STRANGER: usize = 1 << 16;

/// New tiles that a thread matches at a time.
const TILES_PER_TASK: usize = 256;

/// One sample, part way into the index. Its k-mers are those of `found`, `rest` and `tiled`.
#[derive(Default)]
pub struct Traced {
    pub found: Vec<Interval>,
    pub rest: Packed,
    pub tiled: Tiled,
    pub facts: SampleFacts,
}

/// Where a builder gets its samples.
pub trait Feed: Sync {
    /// Loads sample `row` by way of `buffer`, and matches it. Called on several threads.
    fn trace(
        &self,
        builder: &Builder,
        row: usize,
        buffer: &mut Records,
        job: &Job,
    ) -> Result<Traced>;

    /// Asked before each batch: how many bases it may hold. None stops the builder.
    fn bases_per_batch(&self, builder: &Builder) -> Option<usize>;
}

pub struct Builder {
    pub dictionary: Dictionary,
    pub tiles: Tiles,
    /// Where the text has the tiles' k-mers.
    pub covers: Vec<Cover>,
    pub holdings: Vec<Holding>,
    /// Their numbers of k-mers are left to be counted from the blocks.
    pub facts: Vec<SampleFacts>,
    holding_bytes: usize,
}

impl Builder {
    pub fn new(shape: Shape, job: &Job) -> Result<Self> {
        Self::of_text(shape, text::empty(), job)
    }

    fn of_text(shape: Shape, text: Packed, job: &Job) -> Result<Self> {
        Ok(Self {
            dictionary: Dictionary::new(shape, text, job)?,
            tiles: Tiles::new()?,
            covers: Vec::new(),
            holdings: Vec::new(),
            facts: Vec::new(),
            holding_bytes: 0,
        })
    }

    /// Goes on from a finished index.
    pub fn resume(index: &Index, job: &Job) -> Result<Self> {
        let len = index
            .blocks()
            .last()
            .map_or(text::MARGIN, |last| last.range().end + index.shape.k - 1);
        let text = Packed::from_words(index.text.to_vec(), len);
        let mut builder = Self::of_text(index.shape, text, job)?;
        builder.facts.clone_from(&index.facts);
        builder.hold(blocks::holdings(index.blocks(), &index.patterns, job)?);
        Ok(builder)
    }

    /// What it takes to say which samples have which k-mers, now and while blocks are cut.
    pub fn bytes(&self) -> usize {
        self.holding_bytes + self.tiles.bytes() + 2 * size_of_val(&self.covers[..])
    }

    /// Whether the tiles and covers of another batch can be numbered in 32 bits.
    pub fn can_tile(&self) -> bool {
        self.covers.len().max(self.tiles.bytes() / 16) < 1 << 30
    }

    /// Adds the samples `rows`, less their names, until the feed stops it.
    /// Returns the first row that was not added.
    pub fn feed(&mut self, rows: Range<usize>, feed: &impl Feed, job: &Job) -> Result<usize> {
        let mut buffers = vec![Records::default(); rayon::current_num_threads()];
        let (mut done, mut bases) = (0, 0);
        self.dictionary.parallel = true;
        while done < rows.len() {
            let Some(allowed) = feed.bases_per_batch(self) else {
                break;
            };
            // Early samples bring the most new k-mers, so early batches are small.
            let fitting = allowed.min(BASES_PER_BATCH) * done / (bases + 1);
            let size = (done / 2).min(fitting).max(if done == 0 { 1 } else { 2 });
            let first = rows.start + done;
            let batch = first
                ..rows
                    .end
                    .min(first + size.next_multiple_of(done.clamp(1, 2)));
            let mut traced = self.trace(batch, feed, &mut buffers, job)?;
            self.absorb(&mut traced, done, rows.len(), job)?;
            done += traced.len();
            bases += traced
                .iter()
                .map(|s| s.facts.letters as usize)
                .sum::<usize>();
            self.record(traced, job)?;
        }
        Ok(rows.start + done)
    }

    /// No more samples are loaded at once than there are `buffers`, even if their threads share
    /// out the work on each.
    fn trace(
        &self,
        rows: Range<usize>,
        feed: &impl Feed,
        buffers: &mut [Records],
        job: &Job,
    ) -> Result<Vec<Traced>> {
        let (next, step) = (AtomicUsize::new(rows.start), rows.len() / 256 + 1);
        let work = |buffer: &mut Records| {
            let mut done = Vec::new();
            loop {
                let first = next.fetch_add(step, Relaxed);
                if first >= rows.end {
                    return done;
                }
                let own = first..rows.end.min(first + step);
                let traced = own.map(|row| feed.trace(self, row, buffer, job));
                done.push((first, traced.collect::<Vec<_>>()));
            }
        };
        let workers = buffers.par_iter_mut().take(rows.len()).with_max_len(1);
        let mut done: Vec<_> = workers.flat_map_iter(work).collect();
        // Of several bad files, the first is reported.
        done.sort_unstable_by_key(|&(first, _)| first);
        done.into_iter().flat_map(|(_, traced)| traced).collect()
    }

    /// Adds the unmatched k-mers of a batch that starts at sample `first` of `total`.
    fn absorb(
        &mut self,
        batch: &mut [Traced],
        first: usize,
        total: usize,
        job: &Job,
    ) -> Result<()> {
        let dictionary = &mut self.dictionary;
        for (row, sample) in (first..).zip(batch) {
            let (before, rest) = (dictionary.n_kmers, std::mem::take(&mut sample.rest));
            dictionary.expected = dictionary
                .expected
                .max(before + rest.len() + rest.len().min(1 << 22));
            let is_stranger = rest.len() > (sample.facts.letters as usize / 10 * 9).max(STRANGER);
            // One stranger among many relatives is no reason to change course.
            if is_stranger && (before..before + rest.len()).contains(&FULL_TABLE) {
                dictionary.expect_strangers(job)?;
            }
            dictionary.absorb(&rest, &mut sample.found, job)?;
            // Later samples may bring as much as this one, unless it is the first.
            let following = if row == 0 { 1 } else { total - row };
            dictionary.expected = dictionary.n_kmers + (dictionary.n_kmers - before) * following;
        }
        Ok(())
    }

    /// Numbers the tiles of a batch, and keeps what each sample holds.
    fn record(&mut self, batch: Vec<Traced>, job: &Job) -> Result<()> {
        let (first_new, mut parts) = (self.tiles.len(), Vec::with_capacity(batch.len()));
        for sample in batch {
            self.facts.push(sample.facts);
            parts.push((sample.found, self.tiles.add(sample.tiled)?));
        }
        self.cover(first_new..self.tiles.len(), job)?;
        let holding = |(found, tiles)| Holding {
            edges: blocks::union(found),
            tiles,
        };
        self.hold(parts.into_par_iter().map(holding).collect());
        Ok(())
    }

    fn hold(&mut self, holdings: Vec<Holding>) {
        self.holding_bytes += holdings.iter().map(Holding::bytes).sum::<usize>();
        self.holdings.extend(holdings);
    }

    /// Finds the k-mers of new tiles in the text, first adding those that are new too.
    fn cover(&mut self, tiles: Range<usize>, job: &Job) -> Result<()> {
        let matcher = self.dictionary.matcher();
        let trace = |first: usize| {
            let bases = self
                .tiles
                .bases(first..tiles.end.min(first + TILES_PER_TASK));
            let mut covers = Vec::new();
            let missed = {
                let mut runs =
                    (first as u32..).zip(bases.kmer_starts(0..bases.len(), matcher.shape.k));
                let found = |tile, interval| covers.push(Cover { interval, tile });
                follow(matcher, bases.words(), &mut runs, found, job)?
            };
            Ok((bases, covers, missed))
        };
        let tasks = tiles.clone().into_par_iter().step_by(TILES_PER_TASK);
        for (bases, covers, missed) in tasks.map(trace).collect::<Result<Vec<_>>>()? {
            self.covers.extend(covers);
            let found = |tile, interval| self.covers.push(Cover { interval, tile });
            (self.dictionary).absorb_pieces(bases.words(), missed.into_iter(), found, job)?;
        }
        Ok(())
    }
}
