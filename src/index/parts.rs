//! Taking some of an index's k-mers out, and joining indexes that share none.

use super::patterns::{Distinct, Pattern, Patterns};
use super::{Block, Index, SampleFacts, text};
use crate::input::Packed;
use crate::{Result, refuse};

const DROPPED: u32 = u32::MAX;

/// A text and its blocks, copied from others.
struct Copy {
    text: Packed,
    blocks: Vec<Block>,
}

impl Copy {
    fn new() -> Self {
        Self {
            text: text::empty(),
            blocks: Vec::new(),
        }
    }

    /// Adds the blocks of `index` whose pattern has a new number in `ids`.
    fn add(&mut self, index: &Index, ids: &[u32]) -> Result<()> {
        let id = |block: &Block| ids[block.pattern as usize];
        let pieces = index
            .blocks()
            .chunk_by(|a, b| a.end == b.start && id(a) != DROPPED && id(b) != DROPPED);
        for piece in pieces.filter(|piece| id(&piece[0]) != DROPPED) {
            let bases =
                piece[0].range().start..piece[piece.len() - 1].range().end + index.shape.k - 1;
            if self.text.len() + bases.len() > text::MAX_LEN {
                refuse!("too many k-mers are wanted at once. Ask for fewer rows with --top.");
            }
            self.text.push_break();
            let moved = |position: u32| position - piece[0].start + self.text.len() as u32;
            self.blocks.extend(piece.iter().map(|block| Block {
                start: moved(block.start),
                end: moved(block.end),
                pattern: id(block),
            }));
            self.text.push_range(&index.text, bases, |window| window);
        }
        Ok(())
    }

    fn finish(self, like: &Index, facts: Vec<SampleFacts>, patterns: Patterns) -> Index {
        let (names, text) = (like.names.clone(), self.text.into_words());
        Index::new(like.shape, names, facts, text, self.blocks, patterns)
    }
}

impl Index {
    /// Only the k-mers of the patterns `ids`, which are distinct. `ids[i]` becomes pattern i.
    pub fn subset(&self, ids: &[u32]) -> Result<Self> {
        let mut renumbered = vec![DROPPED; self.patterns.len()];
        let mut patterns = Patterns::new(self.names.len());
        for (new, &old) in (0..).zip(ids) {
            renumbered[old as usize] = new;
            patterns.push(self.patterns.get(old));
        }
        let mut copy = Copy::new();
        copy.add(self, &renumbered)?;
        let mut subset = copy.finish(self, self.facts.clone(), patterns);
        subset.recount();
        Ok(subset)
    }

    /// Sets each sample's number of k-mers from the blocks, and returns the number of all.
    pub fn recount(&mut self) -> u64 {
        let weights = self.pattern_kmers();
        let (mut own, mut everyone) = (vec![0u64; self.names.len()], 0);
        // For each four samples, the k-mers of each of their 16 combinations.
        let mut by_four = Vec::new();
        for (pattern, &weight) in self.patterns.iter().zip(&weights) {
            let mut add = |sample: usize, n: u64| own[sample] = own[sample].wrapping_add(n);
            match pattern {
                Pattern::Only(members) => members
                    .iter()
                    .for_each(|&sample| add(sample as usize, weight)),
                Pattern::Row(row) => {
                    by_four.resize(row.len(), [[0u32; 16]; 16]);
                    for (tables, word) in by_four.iter_mut().zip(row) {
                        for (i, table) in tables.iter_mut().enumerate() {
                            table[(word >> (4 * i) & 15) as usize] += weight as u32;
                        }
                    }
                }
                Pattern::AllBut(missing) => {
                    everyone += weight;
                    missing
                        .iter()
                        .for_each(|&sample| add(sample as usize, weight.wrapping_neg()));
                }
            }
        }
        for (own, table) in own.chunks_mut(4).zip(by_four.as_flattened()) {
            for (i, own) in own.iter_mut().enumerate() {
                let with = (0..16).filter(|combination| combination >> i & 1 == 1);
                *own =
                    own.wrapping_add(with.map(|combination| u64::from(table[combination])).sum());
            }
        }
        for (facts, own) in self.facts.iter_mut().zip(own) {
            facts.kmers = own.wrapping_add(everyone);
        }
        weights.iter().sum()
    }

    /// Joins indexes of the same samples that share no k-mer. Equal patterns become one.
    pub fn concat(parts: &[&Self]) -> Result<Self> {
        let Some(first) = parts.first() else {
            refuse!("there are no parts to join.")
        };
        let (mut copy, mut distinct) = (Copy::new(), Distinct::new(first.names.len()));
        let mut facts = vec![SampleFacts::default(); first.names.len()];
        for part in parts {
            if (part.shape, &part.names) != (first.shape, &first.names) {
                refuse!("the parts differ in k, strands or samples, so they cannot be joined.");
            }
            let ids: Vec<u32> = part
                .patterns
                .iter()
                .map(|pattern| distinct.insert(pattern))
                .collect();
            copy.add(part, &ids)?;
            for (sum, more) in facts.iter_mut().zip(&part.facts) {
                *sum = SampleFacts {
                    kmers: sum.kmers + more.kmers,
                    ..*more
                };
            }
        }
        Ok(copy.finish(first, facts, distinct.into_patterns()))
    }
}
