//! From each sample's intervals to blocks of one pattern, and back.
//!
//! A sweep along the text keeps the set of samples that cover the current position, and flips a
//! sample's bit at each of its edges. The work is in edges, not in k-mers.

use std::ops::Range;

use rayon::prelude::*;

use super::Block;
use super::dictionary::Interval;
use super::patterns::{Distinct, Patterns, ones};
use crate::{Job, Result};

/// Where a sample's k-mers start and stop in the text, alternately and in increasing order.
pub type Edges = Box<[u32]>;

/// Few enough to sort in the second-level cache.
const EDGES_PER_STRETCH: usize = 1 << 16;

/// The edges of the union of `intervals`.
pub fn union(mut intervals: Vec<Interval>) -> Edges {
    if intervals.len() < 256 {
        intervals.sort_unstable();
    } else {
        radsort::sort_by_key(&mut intervals, |interval| interval[0]);
    }
    let mut last = 0;
    for next in 1..intervals.len() {
        let [start, end] = intervals[next];
        if start <= intervals[last][1] {
            intervals[last][1] = intervals[last][1].max(end);
        } else {
            last += 1;
            intervals[last] = [start, end];
        }
    }
    intervals.truncate(last + 1);
    intervals.as_flattened().into()
}

/// Cuts a text of `len` positions into blocks. Patterns are numbered as they first appear.
///
/// Gives up, with None, once the two take more than `most_bytes`.
pub fn cut(
    edges: &[Edges],
    len: usize,
    most_bytes: usize,
    job: &Job,
) -> Result<Option<(Vec<Block>, Patterns)>> {
    let total: usize = edges.iter().map(|edges| edges.len()).sum();
    // Every stretch visits every sample, so with many samples they must be long.
    let span = len.div_ceil(total / EDGES_PER_STRETCH.max(32 * edges.len()) + 1);
    let n_stretches = len.div_ceil(span);
    // For each sample and stretch, how many of its edges come before. Searching for that stretch
    // by stretch would miss the cache at every step.
    let mut skipped = vec![0u32; edges.len() * (n_stretches + 1)];
    skipped
        .par_chunks_mut(n_stretches + 1)
        .zip(edges)
        .for_each(|(skipped, edges)| {
            let mut n = 0;
            for (stretch, skipped) in skipped.iter_mut().enumerate() {
                n += edges[n..]
                    .iter()
                    .take_while(|&&edge| (edge as usize) < stretch * span)
                    .count();
                *skipped = n as u32;
            }
        });
    let sweep_stretch = |stretch: usize| {
        let own = skipped
            .chunks(n_stretches + 1)
            .map(|skipped| skipped[stretch] as usize..skipped[stretch + 1] as usize);
        sweep(
            edges,
            own,
            (stretch * span) as u32,
            len.min((stretch + 1) * span) as u32,
            job,
        )
    };
    let (mut blocks, mut distinct) = (Vec::<Block>::new(), Distinct::new(edges.len()));
    let wave = if most_bytes < 1 << 28 { 2 } else { 16 } * rayon::current_num_threads();
    for first in (0..n_stretches).step_by(wave) {
        let swept = (first..n_stretches.min(first + wave))
            .into_par_iter()
            .with_max_len(1)
            .map(sweep_stretch);
        for (local_blocks, local) in swept.collect::<Result<Vec<_>>>()? {
            let ids: Vec<u32> = local
                .iter()
                .map(|pattern| distinct.insert(pattern))
                .collect();
            for block in local_blocks {
                let pattern = ids[block.pattern as usize];
                match blocks.last_mut() {
                    Some(last) if (last.end, last.pattern) == (block.start, pattern) => {
                        last.end = block.end
                    }
                    _ => blocks.push(Block { pattern, ..block }),
                }
            }
            if size_of_val(&blocks[..]) + distinct.patterns().bytes() > most_bytes {
                return Ok(None);
            }
        }
    }
    Ok(Some((blocks, distinct.into_patterns())))
}

/// The blocks from `start` to `end`, with patterns of their own. `own` says, for each sample,
/// which of its edges lie there.
fn sweep(
    edges: &[Edges],
    own: impl Iterator<Item = Range<usize>> + Clone,
    start: u32,
    end: u32,
    job: &Job,
) -> Result<(Vec<Block>, Patterns)> {
    let mut covering = SampleSet::new(edges.len());
    let mut flips: Vec<[u32; 2]> = Vec::with_capacity(own.clone().map(|own| own.len()).sum());
    for ((sample, edges), own) in (0..).zip(edges).zip(own) {
        if own.start % 2 == 1 {
            covering.flip(sample);
        }
        flips.extend(edges[own].iter().map(|&edge| [edge - start, sample]));
    }
    radsort::sort_by_key(&mut flips, |flip| flip[0]);

    let (mut blocks, mut distinct) = (Vec::new(), Distinct::new(edges.len()));
    let (mut from, mut list) = (start, Vec::new());
    let mut close = |covering: &mut SampleSet, to: u32| {
        if covering.count > 0 && from < to {
            let pattern = if distinct.lists_members(covering.count) {
                covering.list(&mut list);
                distinct.insert_members(&list)
            } else {
                distinct.insert_row(&covering.row, covering.count, &mut list)
            };
            blocks.push(Block {
                start: from,
                end: to,
                pattern,
            });
        }
        from = to;
    };
    for together in flips.chunk_by(|a, b| a[0] == b[0]) {
        job.check()?;
        close(&mut covering, start + together[0][0]);
        together
            .iter()
            .for_each(|&[_, sample]| covering.flip(sample));
    }
    close(&mut covering, end);
    Ok((blocks, distinct.into_patterns()))
}

/// A row of bits whose few members can be listed quickly among millions of samples.
struct SampleSet {
    row: Vec<u64>,
    /// A bit for each word of `row` that may be non-zero.
    touched: Vec<u64>,
    count: usize,
}

impl SampleSet {
    fn new(n_samples: usize) -> Self {
        Self {
            row: vec![0; n_samples.div_ceil(64)],
            touched: vec![0; n_samples.div_ceil(64 * 64)],
            count: 0,
        }
    }

    #[inline(always)]
    fn flip(&mut self, sample: u32) {
        let (word, bit) = (sample as usize / 64, sample % 64);
        self.row[word] ^= 1 << bit;
        self.count = self.count + 2 * (self.row[word] >> bit & 1) as usize - 1;
        self.touched[word / 64] |= 1 << (word % 64);
    }

    fn list(&mut self, members: &mut Vec<u32>) {
        members.clear();
        for (group, touched) in self.touched.iter_mut().enumerate() {
            for offset in ones([*touched]) {
                let word = group * 64 + offset;
                members.extend(ones([self.row[word]]).map(|bit| (word * 64 + bit) as u32));
                *touched ^= u64::from(self.row[word] == 0) << offset;
            }
        }
    }
}

/// Undoes [`cut`].
pub fn edges(blocks: &[Block], patterns: &Patterns, job: &Job) -> Result<Vec<Edges>> {
    let mut edges = vec![Vec::new(); patterns.n_samples()];
    let nobody = vec![0; patterns.row_len()];
    let (mut previous, mut row) = (nobody.clone(), nobody.clone());
    let mut change = |row: &[u64], position: u32| {
        ones(previous.iter().zip(row).map(|(old, new)| old ^ new))
            .for_each(|sample| edges[sample].push(position));
        previous.copy_from_slice(row);
    };
    for piece in blocks.chunk_by(|a, b| a.end == b.start) {
        job.check()?;
        for block in piece {
            patterns.write_row(block.pattern, &mut row);
            change(&row, block.start);
        }
        change(&nobody, piece[piece.len() - 1].end);
    }
    Ok(edges.into_iter().map(Vec::into_boxed_slice).collect())
}
