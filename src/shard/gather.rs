//! Reading the samples once, into memory as far as they fit.
//!
//! Related samples are cheapest to match against a text, so that goes on even past the budget.
//! When the text is full, only what fails to match is spilled. When the samples' intervals are too
//! many, the text is spilled with its patterns, and a new one is begun.

use std::borrow::Borrow;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::load::Loader;
use super::parts::scan_bytes;
use super::plan::Plan;
use super::sets;
use super::spill::{Bin, Spill, lock};
use crate::index::blocks::{self, Edges};
use crate::index::{
    Block, Builder, Dictionary, Feed, Index, Interval, Patterns, SampleFacts, Traced, text,
};
use crate::input::{Packed, Records, Samples, Window};
use crate::{Job, Result, refuse};

const BINS: u64 = 512;

/// Samples are numbered in 32 bits, and the spill reserves the last number.
const MAX_SAMPLES: usize = u32::MAX as usize - 1;

/// What a builder holds for a sample besides its intervals.
const BYTES_PER_SAMPLE: usize = 256;

pub enum Gathered {
    Whole(Index),
    Spilled {
        bins: Vec<Bin>,
        /// The samples, without any k-mer.
        blank: Index,
        /// If the plan must spill, a hash of each new sample's base composition; else 0. It tells
        /// shards of different inputs apart.
        digest: u64,
    },
}

/// Reads `samples`, which follow those of `base`: the parts of an index, if any.
pub fn gather<B: Borrow<Index>>(
    samples: &Samples,
    base: impl ExactSizeIterator<Item = Result<B>>,
    plan: &Plan,
    job: &Job,
) -> Result<Gathered> {
    let threads = rayon::current_num_threads();
    let spill = Spill::new(
        &plan.folder,
        plan.shape,
        plan.slice,
        BINS,
        plan.bytes / 12 / threads,
    );
    let (mut names, mut facts) = (Vec::new(), Vec::new());
    let (mut builder, mut held) = (Builder::new(plan.shape, job)?, 0);
    let is_whole = base.len() == 1;
    for part in base {
        let part = part?;
        let part = part.borrow();
        (names, facts) = (part.names.clone(), part.facts.clone());
        match is_whole.then(|| resumed_bytes(part, plan)).flatten() {
            Some(bytes) => (builder, held) = (Builder::resume(part, job)?, bytes),
            None => spill_blocks(&spill, part.text(), part.blocks(), &part.patterns, 0, job)?,
        }
    }
    if names.len() + samples.len() > MAX_SAMPLES {
        refuse!("an index holds at most {MAX_SAMPLES} samples.");
    }
    let (first, mut done) = (names.len(), 0);
    names.extend(samples.names());
    let digest = AtomicU64::new(0);
    loop {
        let feed = Bounded {
            loader: Loader {
                samples,
                plan,
                spill: &spill,
                bytes: plan.bytes / 3 / threads,
                digest: &digest,
            },
            buffers: (0..threads).map(|_| Mutex::default()).collect(),
            first,
            spare: AtomicUsize::new(0),
            held: AtomicUsize::new(std::mem::take(&mut held)),
        };
        let resumed = builder.facts.len();
        builder.dictionary.most = plan.most_kmers();
        done = builder.feed(done..samples.len(), &feed, job)?;
        drop(feed);
        facts.extend(&builder.facts[resumed..]);
        let (text, edges) = (builder.dictionary.into_text(), builder.edges);
        let mut cut = blocks::cut(&edges, text.len(), plan.bytes / 4, job)?;
        if !plan.must_spill && edges.len() == names.len() && spill.is_unused() {
            let fits = |(blocks, patterns): &mut (Vec<Block>, Patterns)| {
                scan_bytes(text.words(), blocks, patterns) <= plan.bytes / 4 * 3
            };
            if let Some((blocks, patterns)) = cut.take_if(fits) {
                let index = Index::new(
                    plan.shape,
                    names,
                    facts,
                    text.into_words(),
                    blocks,
                    patterns,
                );
                return Ok(Gathered::Whole(index));
            }
        }
        spill_edges(
            &spill,
            &text,
            &edges,
            cut,
            facts.len() - edges.len(),
            plan,
            job,
        )?;
        if done == samples.len() {
            break;
        }
        builder = Builder::new(plan.shape, job)?;
    }
    let facts = facts
        .into_iter()
        .map(|facts| SampleFacts { kmers: 0, ..facts })
        .collect();
    let (text, patterns) = (text::empty().into_words(), Patterns::new(names.len()));
    let blank = Index::new(plan.shape, names, facts, text, Vec::new(), patterns);
    Ok(Gathered::Spilled {
        bins: spill.keep()?,
        blank,
        digest: digest.into_inner(),
    })
}

/// The bytes that the samples of `index` take in a builder, if it can go on from there.
fn resumed_bytes(index: &Index, plan: &Plan) -> Option<usize> {
    let [mut row, mut before] = [0; 2].map(|_| vec![0; index.patterns.row_len()]);
    let (mut n_edges, mut n_kmers) = (0, 0);
    for piece in index.blocks().chunk_by(|a, b| a.end == b.start) {
        for block in piece {
            index.patterns.write_row(block.pattern, &mut row);
            let entering = row
                .iter()
                .zip(&before)
                .map(|(now, before)| (now & !before).count_ones());
            n_edges += 2 * entering.sum::<u32>() as usize;
            n_kmers += block.range().len();
            std::mem::swap(&mut row, &mut before);
        }
        before.fill(0);
    }
    let bytes = n_edges * size_of::<u32>() + index.names.len() * BYTES_PER_SAMPLE;
    let fits = bytes < plan.most_interval_bytes()
        && n_kmers <= plan.most_kmers()
        && index.text().len() * 64 <= plan.most_positions();
    fits.then_some(bytes)
}

/// Spills the k-mers of the samples from `first` on. Where their patterns were too large to `cut`,
/// it takes half of the samples at a time.
fn spill_edges(
    spill: &Spill,
    text: &Packed,
    edges: &[Edges],
    cut: Option<(Vec<Block>, Patterns)>,
    first: usize,
    plan: &Plan,
    job: &Job,
) -> Result<()> {
    if let Some((blocks, patterns)) = cut {
        return spill_blocks(spill, text.words(), &blocks, &patterns, first, job);
    }
    if let [edges] = edges {
        let pieces = edges
            .chunks(2)
            .map(|pair| pair[0] as usize..pair[1] as usize);
        return spill.add(&sets::single(first), text.words(), pieces, job);
    }
    let (early, late) = edges.split_at(edges.len() / 2);
    for (edges, first) in [(early, first), (late, first + early.len())] {
        let cut = blocks::cut(edges, text.len(), plan.bytes / 4, job)?;
        spill_edges(spill, text, edges, cut, first, plan, job)?;
    }
    Ok(())
}

/// Spills blocks whose patterns count samples from `first`.
fn spill_blocks(
    spill: &Spill,
    text: &[Window],
    blocks: &[Block],
    patterns: &Patterns,
    first: usize,
    job: &Job,
) -> Result<()> {
    blocks.par_chunks(1 << 16).try_for_each(|blocks| {
        // Together, the blocks of a pattern need one label in a bin.
        let mut blocks = blocks.to_vec();
        blocks.sort_unstable_by_key(|block| (block.pattern, block.start));
        let (mut row, mut set) = (Vec::new(), Vec::new());
        blocks
            .chunk_by(|a, b| a.pattern == b.pattern)
            .try_for_each(|alike| {
                sets::encode(patterns, alike[0].pattern, first, &mut row, &mut set);
                spill.add(&set, text, alike.iter().map(Block::range), job)
            })
    })
}

/// Feeds a builder what it has room for, and spills the rest.
struct Bounded<'a> {
    loader: Loader<'a>,
    buffers: Vec<Mutex<Records>>,
    /// The cohort's number for the loader's first sample.
    first: usize,
    /// Unmatched bases that the text can still take from this batch.
    spare: AtomicUsize,
    /// Bytes of intervals so far.
    held: AtomicUsize,
}

impl Feed for Bounded<'_> {
    fn trace(&self, dictionary: &Dictionary, row: usize, job: &Job) -> Result<Traced> {
        let Loader { plan, spill, .. } = self.loader;
        let set = sets::single(self.first + row);
        let mut buffer = lock(&self.buffers[rayon::current_thread_index().unwrap_or(0)]);
        let (sample, min_depth) = self.loader.load(row, &set, &mut buffer, job)?;
        let mut traced = Traced::new(dictionary, &sample, min_depth, job)?;

        let unmatched = traced.rest.len();
        if (self
            .spare
            .fetch_update(Relaxed, Relaxed, |spare| spare.checked_sub(unmatched)))
        .is_err()
        {
            spill.add_all(&set, &std::mem::take(&mut traced.rest), 0..unmatched, job)?;
        }
        let intervals = traced.found.len() + traced.rest.len() / plan.bases_per_interval();
        let bytes = intervals * size_of::<Interval>() + BYTES_PER_SAMPLE;
        // The batch was sized by earlier samples, which may have been far smaller.
        if self.held.fetch_add(bytes, Relaxed) > plan.most_interval_bytes() / 3 * 4 {
            spill.add_all(&set, sample.bases, sample.range, job)?;
            (traced.found, traced.rest) = Default::default();
        }
        job.advance(1);
        Ok(traced)
    }

    fn bases_per_batch(&self, dictionary: &Dictionary) -> Option<usize> {
        let plan = self.loader.plan;
        let kmers = plan.most_kmers().saturating_sub(dictionary.n_kmers);
        let positions = plan.most_positions().saturating_sub(dictionary.text.len());
        self.spare.store(kmers.min(positions), Relaxed);
        let bases =
            plan.most_interval_bytes() / 3 / size_of::<Interval>() * plan.bases_per_interval();
        (self.held.load(Relaxed) < plan.most_interval_bytes()).then_some(bases)
    }
}
