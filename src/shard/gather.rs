//! Reading the samples once, into memory as far as they fit.
//!
//! Related samples are cheapest to match against a text, so that goes on even past the budget.
//! When the text is full, only what fails to match is spilled. When the samples' intervals are too
//! many, the text is spilled with its patterns, and a new one is begun.

use std::borrow::Borrow;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::load::Loader;
use super::parts::scan_bytes;
use super::plan::Plan;
use super::sets;
use super::spill::{Bin, Spill};
use crate::index::blocks::{self, Cover, Holding};
use crate::index::{
    Block, Builder, Feed, Index, Interval, Patterns, SampleFacts, Tiled, Traced, text, trace,
};
use crate::input::{Packed, Records, Sample, Samples, Window};
use crate::{Job, Result, refuse};

const BINS: u64 = 512;

/// Samples are numbered in 32 bits, and the spill reserves the last number.
const MAX_SAMPLES: usize = u32::MAX as usize - 1;

/// A shorter sample has few tiles besides those at its ends, which others seldom share.
const LEAST_TILED: usize = 1 << 12;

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
    let mut builder = Builder::new(plan.shape, job)?;
    let is_whole = base.len() == 1;
    for part in base {
        let part = part?;
        let part = part.borrow();
        (names, facts) = (part.names.clone(), part.facts.clone());
        if is_whole && can_resume(part, plan) {
            builder = Builder::resume(part, job)?;
        } else {
            spill_blocks(&spill, part.text(), part.blocks(), &part.patterns, 0, job)?;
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
            first,
            spare: AtomicUsize::new(0),
            held: AtomicUsize::new(0),
            spare_for_tiles: AtomicUsize::new(0),
        };
        let resumed = builder.facts.len();
        builder.dictionary.most = plan.most_kmers();
        done = builder.feed(done..samples.len(), &feed, job)?;
        facts.extend(&builder.facts[resumed..]);
        drop(builder.tiles);
        let (holdings, covers) = (builder.holdings, builder.covers);
        let text = builder.dictionary.into_text();
        let mut cut = blocks::cut(&holdings, &covers, text.len(), plan.bytes / 4, job)?;
        if !plan.must_spill && holdings.len() == names.len() && spill.is_unused() {
            let fits = |(blocks, patterns): &mut (Vec<Block>, Patterns)| {
                scan_bytes(text.words(), blocks, patterns) <= plan.bytes / 4 * 3
            };
            if let Some((blocks, patterns)) = cut.take_if(fits) {
                let mut index = Index::new(
                    plan.shape,
                    names,
                    facts,
                    text.into_words(),
                    blocks,
                    patterns,
                );
                index.recount();
                return Ok(Gathered::Whole(index));
            }
        }
        spill_edges(
            &spill,
            &text,
            (&holdings, &covers),
            cut,
            facts.len() - holdings.len(),
            plan,
            job,
        )?;
        if done == samples.len() {
            break;
        }
        builder = Builder::new(plan.shape, job)?;
    }
    facts.iter_mut().for_each(|facts| facts.kmers = 0);
    let (text, patterns) = (text::empty().into_words(), Patterns::new(names.len()));
    let blank = Index::new(plan.shape, names, facts, text, Vec::new(), patterns);
    Ok(Gathered::Spilled {
        bins: spill.keep()?,
        blank,
        digest: digest.into_inner(),
    })
}

/// Whether a builder has room to go on from `index`.
fn can_resume(index: &Index, plan: &Plan) -> bool {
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
    bytes < plan.most_interval_bytes()
        && n_kmers <= plan.most_kmers()
        && index.text().len() * 64 <= plan.most_positions()
}

/// Spills the k-mers of the samples from `first` on. Where their patterns were too large to `cut`,
/// it takes half of the samples at a time.
fn spill_edges(
    spill: &Spill,
    text: &Packed,
    (holdings, covers): (&[Holding], &[Cover]),
    cut: Option<(Vec<Block>, Patterns)>,
    first: usize,
    plan: &Plan,
    job: &Job,
) -> Result<()> {
    if let Some((blocks, patterns)) = cut {
        return spill_blocks(spill, text.words(), &blocks, &patterns, first, job);
    }
    if let [holding] = holdings {
        return spill.add(
            &sets::single(first),
            text.words(),
            holding.pieces(covers),
            job,
        );
    }
    let (early, late) = holdings.split_at(holdings.len() / 2);
    for (holdings, first) in [(early, first), (late, first + early.len())] {
        let cut = blocks::cut(holdings, covers, text.len(), plan.bytes / 4, job)?;
        spill_edges(spill, text, (holdings, covers), cut, first, plan, job)?;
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
    /// The cohort's number for the loader's first sample.
    first: usize,
    /// Unmatched bases that the text can still take from this batch.
    spare: AtomicUsize,
    /// The part of that which may go to tiles, whose bases all count as unmatched.
    spare_for_tiles: AtomicUsize,
    /// Bytes of intervals and tiles so far.
    held: AtomicUsize,
}

/// Takes `n` from what is `spare`, if there is that much.
fn take(spare: &AtomicUsize, n: usize) -> bool {
    (spare.fetch_update(Relaxed, Relaxed, |spare| spare.checked_sub(n))).is_ok()
}

impl Bounded<'_> {
    /// Tiles pay for a long sample with relatives, while there is plenty of room.
    fn tiled(&self, builder: &Builder, sample: &Sample) -> Option<Tiled> {
        let plan = self.loader.plan;
        let may_pay = sample.range.len() >= LEAST_TILED
            && plan.bases_per_interval() > 1
            && builder.can_tile()
            && self.spare_for_tiles.load(Relaxed) > 0
            && trace::is_related(builder.dictionary.matcher(), sample);
        let tiled = may_pay.then(|| builder.tiles.look_up(sample, plan.shape.k))?;
        let new = tiled.unknown.bases();
        (take(&self.spare_for_tiles, new) && take(&self.spare, new)).then_some(tiled)
    }
}

impl Feed for Bounded<'_> {
    fn trace(
        &self,
        builder: &Builder,
        row: usize,
        buffer: &mut Records,
        job: &Job,
    ) -> Result<Traced> {
        let Loader { plan, spill, .. } = self.loader;
        let (set, matcher) = (sets::single(self.first + row), builder.dictionary.matcher());
        let (sample, solid) = (self.loader).load(row, &set, &builder.dictionary, buffer, job)?;
        let facts = SampleFacts {
            letters: sample.letters as u64,
            kmers: 0,
            min_depth: solid.min_depth.into(),
        };
        let mut traced = Traced {
            found: solid.found,
            facts,
            ..Traced::default()
        };
        let n_matched = traced.found.len();
        if let Some(tiled) = self.tiled(builder, &sample) {
            traced.tiled = tiled;
        } else {
            let range = sample.range.clone();
            traced.rest = trace::trace(matcher, sample.bases, range, &mut traced.found, job)?;
        }

        let unmatched = traced.rest.len();
        if !take(&self.spare, unmatched) {
            spill.add_all(&set, &std::mem::take(&mut traced.rest), 0..unmatched, job)?;
        }
        let Tiled { known, unknown } = &traced.tiled;
        let new = (traced.rest.len() + unknown.bases()) / plan.bases_per_interval();
        let bytes =
            (traced.found.len() + known.len() + new) * size_of::<Interval>() + BYTES_PER_SAMPLE;
        // The batch was sized by earlier samples, which may have been far smaller.
        if self.held.fetch_add(bytes, Relaxed) > plan.most_interval_bytes() / 3 * 4 {
            let matched = traced.found[..n_matched].iter();
            let matched = matched.map(|&[start, end]| start as usize..end as usize);
            spill.add(&set, matcher.text, matched, job)?;
            spill.add_all(&set, sample.bases, sample.range, job)?;
            traced = Traced {
                facts,
                ..Traced::default()
            };
        }
        job.advance(1);
        Ok(traced)
    }

    fn bases_per_batch(&self, builder: &Builder) -> Option<usize> {
        let (plan, dictionary) = (self.loader.plan, &builder.dictionary);
        let kmers = plan.most_kmers().saturating_sub(dictionary.n_kmers);
        let positions = plan.most_positions().saturating_sub(dictionary.text.len());
        self.spare.store(kmers.min(positions), Relaxed);
        self.spare_for_tiles
            .store(kmers.min(positions) / 2, Relaxed);
        let held = builder.bytes() + builder.holdings.len() * BYTES_PER_SAMPLE;
        self.held.store(held, Relaxed);
        let bases =
            plan.most_interval_bytes() / 3 / size_of::<Interval>() * plan.bases_per_interval();
        (held < plan.most_interval_bytes()).then_some(bases)
    }
}
