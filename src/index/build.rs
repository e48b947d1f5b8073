//! Building an index, a batch of samples at a time.
//!
//! Threads match a batch against the frozen text; then what they could not find is added in sample
//! order. Batches depend on the samples alone, so the index is the same at any thread count.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;

use super::blocks::{self, Edges};
use super::depth::{Loader, ReadFilter};
use super::dictionary::{Dictionary, Interval};
use super::kmer::Shape;
use super::trace::trace;
use super::{Index, SampleFacts, text};
use crate::input::{Packed, Samples};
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
        let loader = || Mutex::new(Loader::new(samples, self.dictionary.shape, filter));
        let loaders: Vec<_> = std::iter::repeat_with(loader)
            .take(rayon::current_num_threads())
            .collect();
        let (mut done, mut bases, mut previous) = (0, 0, Vec::new());
        while done < samples.len() {
            // Early samples bring the most new k-mers, so early batches are small.
            let fitting = BASES_PER_BATCH * done / (bases + 1);
            let size = (done / 2).min(fitting).max(if done == 0 { 1 } else { 2 });
            let batch = done..samples.len().min(done + size);
            let mut traced = self.trace(&loaders, batch.clone(), job)?;
            // Adding is one thread's work. The others tidy the batch before meanwhile.
            let (added, tidied) = rayon::join(
                || absorb(&mut self.dictionary, &mut traced, done, samples.len(), job),
                || tidy(std::mem::take(&mut previous)),
            );
            added?;
            self.record(tidied);
            bases += traced.iter().map(|sample| sample.letters).sum::<usize>();
            (done, previous) = (batch.end, traced);
        }
        self.record(tidy(previous));
        self.names.extend(samples.names());
        Ok(())
    }

    fn trace(
        &self,
        loaders: &[Mutex<Loader>],
        batch: Range<usize>,
        job: &Job,
    ) -> Result<Vec<Traced>> {
        let trace_row = |row| {
            let loader = &loaders[rayon::current_thread_index().unwrap_or(0)];
            let mut loader = loader.lock().unwrap_or_else(PoisonError::into_inner);
            let (sample, min_depth) = loader.load(row, job)?;
            let mut found = Vec::with_capacity(sample.range.len() / 128);
            let rest = trace(self.dictionary.matcher(), &sample, &mut found, job)?;
            job.advance(1);
            Ok(Traced {
                found,
                rest,
                letters: sample.letters,
                min_depth,
            })
        };
        let rows_per_task = batch.len() / 256 + 1;
        let traced: Vec<_> = batch
            .into_par_iter()
            .with_max_len(rows_per_task)
            .map(trace_row)
            .collect();
        // Of several bad files, the first is reported.
        traced.into_iter().collect()
    }

    fn record(&mut self, (edges, facts): (Vec<Edges>, Vec<SampleFacts>)) {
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

/// Adds the new k-mers of a batch that starts at sample `first` of `total`.
fn absorb(
    dictionary: &mut Dictionary,
    batch: &mut [Traced],
    first: usize,
    total: usize,
    job: &Job,
) -> Result<()> {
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
