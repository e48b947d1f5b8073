//! Building an index, a batch of samples at a time.
//!
//! Threads match a batch against the frozen text; then what they could not find is added in sample
//! order. Batches depend on the samples alone, so the index is the same at any thread count.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::blocks::{self, Edges};
use super::depth::{Loader, ReadFilter};
use super::dictionary::{Dictionary, Interval};
use super::kmer::Shape;
use super::{Index, SampleFacts, text};
use crate::input::{Packed, Sample, Samples};
use crate::{Job, Result, refuse};

/// Bounds the unmatched sequence that waits in memory.
const BASES_PER_BATCH: usize = 1 << 27;

/// Samples are numbered in 32 bits.
const MAX_SAMPLES: usize = u32::MAX as usize;

/// One sample, part way into the index.
struct Traced {
    found: Vec<Interval>,
    rest: Packed,
    letters: usize,
    min_depth: u32,
}

pub struct Builder {
    dictionary: Dictionary,
    names: Vec<String>,
    facts: Vec<SampleFacts>,
    edges: Vec<Edges>,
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

    pub fn add(&mut self, samples: &Samples, filter: ReadFilter, job: &Job) -> Result<()> {
        if self.names.len() + samples.len() > MAX_SAMPLES {
            refuse!("an index holds at most {MAX_SAMPLES} samples.");
        }
        let (mut done, mut bases) = (0, 0);
        while done < samples.len() {
            // Early samples bring the most new k-mers, so early batches are small.
            let fitting = BASES_PER_BATCH * done / (bases + 1);
            let size = (done / 2).min(fitting).max(if done == 0 { 1 } else { 2 });
            let batch = done..samples.len().min(done + size);
            let mut traced = self.trace(samples, batch.clone(), filter, job)?;
            for (sample, row) in traced.iter_mut().zip(batch.clone()) {
                self.absorb(
                    sample,
                    if row == 0 { 0 } else { samples.len() - row - 1 },
                    job,
                )?;
                bases += sample.letters;
            }
            self.record(traced);
            done = batch.end;
        }
        self.names.extend(samples.names());
        Ok(())
    }

    fn trace(
        &self,
        samples: &Samples,
        batch: Range<usize>,
        filter: ReadFilter,
        job: &Job,
    ) -> Result<Vec<Traced>> {
        let trace = |(sample, min_depth): (Sample, u32)| {
            let mut found = Vec::with_capacity(sample.range.len() / 128);
            let rest = self.dictionary.trace(&sample, &mut found, job)?;
            job.advance(1);
            Ok(Traced {
                found,
                rest,
                letters: sample.letters,
                min_depth,
            })
        };
        let loader = || Loader::new(samples, self.dictionary.shape, filter);
        let traced: Vec<_> = batch
            .into_par_iter()
            .map_init(loader, |loader, row| trace(loader.load(row, job)?))
            .collect();
        // Of several bad files, the first is reported.
        traced.into_iter().collect()
    }

    /// Adds the sample's new k-mers, and expects as many from each of the `following` samples.
    fn absorb(&mut self, sample: &mut Traced, following: usize, job: &Job) -> Result<()> {
        let dictionary = &mut self.dictionary;
        let before = dictionary.n_kmers;
        dictionary.expected = dictionary
            .expected
            .max(before + 2 * sample.rest.len().min(1 << 22));
        dictionary.absorb(&std::mem::take(&mut sample.rest), &mut sample.found, job)?;
        dictionary.expected = dictionary.n_kmers + (dictionary.n_kmers - before) * (following + 1);
        Ok(())
    }

    fn record(&mut self, traced: Vec<Traced>) {
        let (edges, facts): (Vec<_>, Vec<_>) = (traced.into_par_iter())
            .map(|sample| {
                let edges = blocks::union(sample.found);
                let kmers = edges
                    .chunks(2)
                    .map(|pair| u64::from(pair[1] - pair[0]))
                    .sum();
                (
                    edges,
                    SampleFacts {
                        letters: sample.letters as u64,
                        kmers,
                        min_depth: sample.min_depth.into(),
                    },
                )
            })
            .unzip();
        self.edges.extend(edges);
        self.facts.extend(facts);
    }

    pub fn finish(self, job: &Job) -> Result<Index> {
        let Self {
            dictionary,
            names,
            facts,
            edges,
        } = self;
        let (shape, text) = (dictionary.shape, dictionary.into_text());
        let (blocks, patterns) = blocks::cut(&edges, text.len(), job)?;
        let (text, blocks, patterns) =
            (text.into_words().into(), blocks.into(), Arc::new(patterns));
        Ok(Index {
            shape,
            names,
            facts,
            patterns,
            text,
            blocks,
            table: Default::default(),
        })
    }
}
