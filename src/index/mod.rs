//! Every distinct k-mer of some samples, with the set of samples that have it. No labels.
//!
//! The k-mers lie in one text, each once, and a k-mer's position there is its identity. Blocks cut
//! the text into stretches of one pattern, and each distinct pattern is stored once.

pub mod blocks;
mod build;
mod coverage;
pub mod depth;
mod dictionary;
mod file;
mod kmer;
mod landmarks;
pub(crate) mod memory;
mod parts;
mod patterns;
mod query;
mod repeats;
pub mod runs;
pub mod sieve;
mod store;
mod table;
pub mod text;
mod tiles;
pub mod trace;
mod words;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytemuck::{Pod, Zeroable};

pub use build::{Builder, Feed, Traced};
pub use depth::{Loader, ReadFilter};
pub use dictionary::{Dictionary, Interval, interval};
pub use file::MAGIC;
pub use kmer::{Kmer, MAX_K, Shape};
pub use patterns::{Distinct, Pattern, Patterns, ones};
pub use tiles::Tiled;
pub use words::{MAX_TABLE_K, WordCounts, count_words, spell_word};

use crate::input::Window;
use crate::{Job, Result};
use store::Store;

/// Consecutive k-mers of the text that have one pattern.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Block {
    pub start: u32,
    pub end: u32,
    pub pattern: u32,
}

impl Block {
    pub fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// What an index records about one sample.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct SampleFacts {
    /// Its letters, and its distinct k-mers.
    pub letters: u64,
    pub kmers: u64,
    /// For a read set, how often a k-mer had to occur in it; otherwise 0.
    pub min_depth: u64,
}

pub struct Index {
    pub shape: Shape,
    pub names: Vec<String>,
    pub facts: Vec<SampleFacts>,
    pub patterns: Arc<Patterns>,
    text: Store<Window>,
    /// In order of position; together they cover every k-mer.
    blocks: Store<Block>,
    /// Built by the first query.
    table: OnceLock<table::Table>,
}

impl Index {
    pub fn new(
        shape: Shape,
        names: Vec<String>,
        facts: Vec<SampleFacts>,
        text: Vec<Window>,
        blocks: Vec<Block>,
        patterns: Patterns,
    ) -> Self {
        let (text, blocks, patterns) = (text.into(), blocks.into(), Arc::new(patterns));
        Self {
            shape,
            names,
            facts,
            patterns,
            text,
            blocks,
            table: OnceLock::new(),
        }
    }

    pub fn text(&self) -> &[Window] {
        &self.text
    }

    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    /// For each pattern, how many k-mers have it.
    pub fn pattern_kmers(&self) -> Vec<u64> {
        let mut kmers = vec![0; self.patterns.len()];
        for block in self.blocks() {
            kmers[block.pattern as usize] += block.range().len() as u64;
        }
        kmers
    }

    /// The k-mers that start in `range`, as they are spelled.
    pub fn kmers(&self, range: Range<usize>) -> impl Iterator<Item = Kmer> + '_ {
        self.shape.roll(&self.text, range)
    }

    /// Collapses the k-mers that start in `pieces`, which are in order, into maximal runs.
    pub fn runs(&self, pieces: &[Range<usize>], job: &Job) -> Result<Vec<Vec<u8>>> {
        runs::join(&self.text, self.shape, pieces, job)
    }
}
