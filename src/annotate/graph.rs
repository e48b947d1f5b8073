//! An index as a graph: k-mers that overlap by all but one base, each with its samples.

use crate::index::text::Matcher;
use crate::index::{Index, Kmer};
use crate::input::{Window, low_bits};
use crate::{Job, Result};

/// A set of samples, as a row of bits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Set(pub Vec<u64>);

impl Set {
    pub(super) fn none(&self) -> Self {
        Self(vec![0; self.0.len()])
    }

    pub(super) fn count(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.iter().all(|&word| word == 0)
    }

    pub(super) fn shared(&self, other: &Self) -> usize {
        let both = self.0.iter().zip(&other.0).map(|(a, b)| a & b);
        both.map(|word| word.count_ones() as usize).sum()
    }

    pub(super) fn and(&self, other: &Self) -> Self {
        Self(self.0.iter().zip(&other.0).map(|(a, b)| a & b).collect())
    }

    pub(super) fn without(&self, other: &Self) -> Self {
        Self(self.0.iter().zip(&other.0).map(|(a, b)| a & !b).collect())
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(a, b)| *a |= b);
    }
}

/// A k-mer of the index, as it is being read.
#[derive(Clone, Copy)]
pub(super) struct Node {
    pub kmer: Kmer,
    pub pattern: u32,
    position: usize,
    block: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Left,
    Right,
}

pub struct Graph<'a> {
    index: &'a Index,
    matcher: Matcher<'a>,
    pub(super) k: usize,
    /// The only samples that any set holds.
    pub(super) analysed: Set,
}

impl<'a> Graph<'a> {
    pub fn new(index: &'a Index, analysed: Set, job: &Job) -> Result<Self> {
        if analysed.0.len() != index.patterns.row_len() {
            crate::refuse!("the chosen samples are not those of the index.");
        }
        Ok(Self {
            index,
            matcher: index.matcher(job)?,
            k: index.shape.k,
            analysed,
        })
    }

    /// `kmer` moved one base to a side.
    pub(super) fn moved(&self, kmer: Kmer, base: u8, side: Side) -> Kmer {
        let shift = |plane: u64, bit: u8| match side {
            Side::Right => plane >> 1 | u64::from(bit) << (self.k - 1),
            Side::Left => (plane << 1 | u64::from(bit)) & low_bits(self.k),
        };
        Kmer {
            hi: shift(kmer.hi, base >> 1 & 1),
            lo: shift(kmer.lo, base & 1),
        }
    }

    /// Looks first beside `near`, where the index's text usually has the next k-mer.
    pub(super) fn find(&self, kmer: Kmer, near: Option<&Node>) -> Option<Node> {
        let (Matcher { shape, text, table }, blocks) = (self.matcher, self.index.blocks());
        let twin = shape.twin(kmer);
        let is_at = |position| {
            let found = shape.read(text, position);
            found == kmer || found == twin
        };
        let node = |position: usize, block: usize| {
            let own = blocks.get(block)?;
            (own.range().contains(&position) && is_at(position)).then_some(Node {
                kmer,
                pattern: own.pattern,
                position,
                block,
            })
        };
        if let Some(near) = near {
            for step in [1, -1] {
                let position = near.position.wrapping_add_signed(step);
                let has_left = !blocks[near.block].range().contains(&position);
                let block = near.block.wrapping_add_signed(step * isize::from(has_left));
                if let Some(found) = node(position, block) {
                    return Some(found);
                }
            }
        }
        let (hi, lo, ok) = (kmer.hi, kmer.lo, !0);
        let hash = shape.hash_at(&[Window { hi, lo, ok }, Window::default()], 0);
        let position = table.find(hash, |position| is_at(position).then_some(position))?;
        node(
            position,
            blocks.partition_point(|own| own.range().end <= position),
        )
    }

    pub(super) fn step(&self, node: &Node, base: u8, side: Side) -> Option<Node> {
        self.find(self.moved(node.kmer, base, side), Some(node))
    }

    /// Each k-mer of some bases in turn, if the index has it.
    pub(super) fn trace(
        &self,
        bases: impl IntoIterator<Item = u8>,
    ) -> impl Iterator<Item = Option<Node>> {
        let (mut kmer, mut plain, mut last) = (Kmer::default(), 0, None);
        let nodes = bases.into_iter().map(move |base| {
            kmer = self.moved(kmer, base, Side::Right);
            plain = if base < 4 { plain + 1 } else { 0 };
            last = (plain >= self.k)
                .then(|| self.find(kmer, last.as_ref()))
                .flatten();
            last
        });
        nodes.skip(self.k - 1)
    }

    pub(super) fn samples(&self, pattern: u32) -> Set {
        self.among(pattern, &self.analysed)
    }

    /// Those of `some` that have a pattern.
    pub(super) fn among(&self, pattern: u32, some: &Set) -> Set {
        let mut set = self.analysed.none();
        self.index.patterns.write_row(pattern, &mut set.0);
        set.0.iter_mut().zip(&some.0).for_each(|(a, b)| *a &= b);
        set
    }

    /// The samples of each stretch of k-mers with one pattern. An absent k-mer has none.
    fn sets(&self, bases: impl IntoIterator<Item = u8>) -> impl Iterator<Item = Set> {
        let mut last = None;
        let patterns = self.trace(bases).map(|node| node.map(|node| node.pattern));
        let changed = patterns.filter(move |&pattern| last.replace(pattern) != Some(pattern));
        changed.map(|pattern| pattern.map_or_else(|| self.analysed.none(), |id| self.samples(id)))
    }

    /// The samples that have every k-mer of some bases.
    pub(super) fn carriers(&self, bases: &[u8]) -> Set {
        let all = self.sets(bases.iter().copied()).reduce(|a, b| a.and(&b));
        all.unwrap_or_else(|| self.analysed.none())
    }

    /// The samples that have any k-mer of some bases.
    pub(super) fn touching(&self, bases: impl IntoIterator<Item = u8>) -> Set {
        let mut any = self.analysed.none();
        self.sets(bases).for_each(|set| any.add(&set));
        any
    }
}
