//! Building an index, a batch of samples at a time.
//!
//! Threads match a batch against the frozen text; then what they could not find is added in sample
//! order. Batches depend on the samples alone, so the index is the same at any thread count.

use std::ops::Range;

use rayon::prelude::*;

use super::blocks::{self, Edges};
use super::dictionary::{Dictionary, Interval};
use super::kmer::Shape;
use super::trace::trace;
use super::{Index, SampleFacts, text};
use crate::input::{Packed, Sample};
use crate::{Job, Result};

/// Bounds the unmatched sequence that waits in memory.
const BASES_PER_BATCH: usize = 1 << 27;

/// One sample, part way into the index.
pub struct Traced {
    pub found: Vec<Interval>,
    pub rest: Packed,
    pub letters: usize,
    pub min_depth: u32,
}

impl Traced {
    pub fn new(
        dictionary: &Dictionary,
        sample: &Sample,
        min_depth: u32,
        job: &Job,
    ) -> Result<Self> {
        let mut found = Vec::with_capacity(sample.range.len() / 128);
        let rest = trace(dictionary.matcher(), sample, &mut found, job)?;
        Ok(Self {
            found,
            rest,
            letters: sample.letters,
            min_depth,
        })
    }
}

/// Where a builder gets its samples.
pub trait Feed: Sync {
    /// Loads sample `row` and matches it against the frozen text. Called on several threads.
    fn trace(&self, dictionary: &Dictionary, row: usize, job: &Job) -> Result<Traced>;

    /// Asked before each batch: how many bases it may hold. None stops the builder.
    fn bases_per_batch(&self, dictionary: &Dictionary) -> Option<usize>;
}

pub struct Builder {
    pub dictionary: Dictionary,
    pub names: Vec<String>,
    pub facts: Vec<SampleFacts>,
    pub edges: Vec<Edges>,
}

impl Builder {
    pub fn new(shape: Shape, job: &Job) -> Result<Self> {
        let dictionary = Dictionary::new(shape, text::empty(), job)?;
        Ok(Self {
            dictionary,
            names: Vec::new(),
            facts: Vec::new(),
            edges: Vec::new(),
        })
    }

    /// Goes on from a finished index.
    pub fn resume(index: &Index, job: &Job) -> Result<Self> {
        let len = index
            .blocks()
            .last()
            .map_or(text::MARGIN, |last| last.range().end + index.shape.k - 1);
        Ok(Self {
            dictionary: Dictionary::new(
                index.shape,
                Packed::from_words(index.text.to_vec(), len),
                job,
            )?,
            names: index.names.clone(),
            facts: index.facts.clone(),
            edges: blocks::edges(index.blocks(), &index.patterns, job)?,
        })
    }

    /// Adds the samples `rows`, less their names, until the feed stops it.
    /// Returns the first row that was not added.
    pub fn feed(&mut self, rows: Range<usize>, feed: &impl Feed, job: &Job) -> Result<usize> {
        let (mut done, mut bases, mut previous) = (0, 0, Vec::new());
        while done < rows.len() {
            let Some(allowed) = feed.bases_per_batch(&self.dictionary) else {
                break;
            };
            // Early samples bring the most new k-mers, so early batches are small.
            let fitting = allowed.min(BASES_PER_BATCH) * done / (bases + 1);
            let size = (done / 2)
                .min(fitting)
                .max(if done == 0 { 1 } else { 2 })
                .min(rows.len() - done);
            let batch = (rows.start + done..rows.start + done + size)
                .into_par_iter()
                .with_max_len(size / 256 + 1);
            let traced: Vec<_> = batch
                .map(|row| feed.trace(&self.dictionary, row, job))
                .collect();
            // Of several bad files, the first is reported.
            let mut traced = traced.into_iter().collect::<Result<Vec<_>>>()?;
            // Adding is one thread's work. The others tidy the batch before meanwhile.
            let (added, tidied) = rayon::join(
                || absorb(&mut self.dictionary, &mut traced, done, rows.len(), job),
                || tidy(std::mem::take(&mut previous)),
            );
            added?;
            self.record(tidied);
            bases += traced.iter().map(|sample| sample.letters).sum::<usize>();
            (done, previous) = (done + size, traced);
        }
        self.record(tidy(previous));
        Ok(rows.start + done)
    }

    fn record(&mut self, (edges, facts): (Vec<Edges>, Vec<SampleFacts>)) {
        self.edges.extend(edges);
        self.facts.extend(facts);
    }
}

/// Adds the new k-mers of a batch that starts at sample `first` of `total`.
fn absorb(
    dictionary: &mut Dictionary,
    batch: &mut [Traced],
    first: usize,
    total: usize,
    job: &Job,
) -> Result<()> {
    dictionary.parallel = true;
    for (row, sample) in (first..).zip(batch) {
        let (before, rest) = (dictionary.n_kmers, std::mem::take(&mut sample.rest));
        dictionary.expected = dictionary
            .expected
            .max(before + 2 * rest.len().min(1 << 22));
        dictionary.absorb(&rest, &mut sample.found, job)?;
        // Later samples may bring as much as this one, unless it is the first.
        let following = if row == 0 { 1 } else { total - row };
        dictionary.expected = dictionary.n_kmers + (dictionary.n_kmers - before) * following;
    }
    Ok(())
}

fn tidy(batch: Vec<Traced>) -> (Vec<Edges>, Vec<SampleFacts>) {
    let tidy_one = |Traced {
                        found,
                        letters,
                        min_depth,
                        ..
                    }| {
        let edges = blocks::union(found);
        let kmers = edges
            .chunks(2)
            .map(|pair| u64::from(pair[1] - pair[0]))
            .sum();
        (
            edges,
            SampleFacts {
                letters: letters as u64,
                kmers,
                min_depth: u64::from(min_depth),
            },
        )
    };
    batch.into_par_iter().map(tidy_one).unzip()
}
