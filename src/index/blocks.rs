//! From each sample's intervals to blocks of one pattern, and back.
//!
//! A sweep along the text keeps the set of samples that cover the current position. It changes at
//! the edges of a sample's own intervals, and at those of a tile, for all the tile's samples at
//! once. The work is in edges, not in k-mers.

use std::ops::Range;

use multiversion::multiversion;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::Block;
use super::coverage::{Coverage, Members};
use super::dictionary::Interval;
use super::memory::prefetch;
use super::patterns::{Distinct, Patterns, ones};
use crate::{Job, Result};

/// Where a sample's k-mers start and stop in the text, alternately and in increasing order.
pub type Edges = Box<[u32]>;

/// The k-mers of one sample: those between its edges, and those of its tiles.
pub struct Holding {
    pub edges: Edges,
    pub tiles: Box<[u32]>,
}

impl Holding {
    /// With its share of the tiles' lists of members.
    pub fn bytes(&self) -> usize {
        size_of_val(&*self.edges) + 3 * size_of_val(&*self.tiles)
    }

    /// Where its k-mers start in the text, some of them more than once.
    pub fn pieces<'a>(&'a self, covers: &'a [Cover]) -> impl Iterator<Item = Range<usize>> + 'a {
        let tiles: FxHashSet<u32> = self.tiles.iter().copied().collect();
        let shared = covers
            .iter()
            .filter(move |cover| tiles.contains(&cover.tile));
        let own = self.edges.as_chunks().0.iter();
        (own.chain(shared.map(|cover| &cover.interval)))
            .map(|&[start, end]| start as usize..end as usize)
    }
}

/// K-mers of the text that a tile has.
#[derive(Clone, Copy)]
pub struct Cover {
    pub interval: Interval,
    pub tile: u32,
}

/// A position within a stretch, doubled and with 1 added if samples enter there; and who does: a
/// sample, or a tile's number after those of the samples.
type Edge = [u32; 2];

/// The samples that have each tile.
struct Membership {
    members: Vec<Members>,
    /// Where each tile's start, and the last one's end.
    starts: Vec<usize>,
}

impl Membership {
    fn new(holdings: &[Holding], n_tiles: usize) -> Self {
        let (mut bits, mut starts) = (vec![0u64; n_tiles], vec![0; n_tiles + 2]);
        let (mut found, mut met) = (Vec::new(), Vec::new());
        for (word, holdings) in (0..).zip(holdings.chunks(64)) {
            for (bit, holding) in holdings.iter().enumerate() {
                for &tile in &holding.tiles {
                    if bits[tile as usize] == 0 {
                        met.push(tile);
                    }
                    bits[tile as usize] |= 1 << bit;
                }
            }
            for tile in met.drain(..) {
                found.push((tile, word, std::mem::take(&mut bits[tile as usize])));
                starts[tile as usize + 2] += 1;
            }
        }
        (1..starts.len()).for_each(|tile| starts[tile] += starts[tile - 1]);
        let mut members = vec![Members { word: 0, bits: 0 }; found.len()];
        for (tile, word, bits) in found {
            members[starts[tile as usize + 1]] = Members { word, bits };
            starts[tile as usize + 1] += 1;
        }
        Self { members, starts }
    }

    #[inline(always)]
    fn of(&self, tile: u32) -> &[Members] {
        &self.members[self.starts[tile as usize]..self.starts[tile as usize + 1]]
    }
}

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
    holdings: &[Holding],
    covers: &[Cover],
    len: usize,
    most_bytes: usize,
    job: &Job,
) -> Result<Option<(Vec<Block>, Patterns)>> {
    let edges: &[&[u32]] = &holdings
        .iter()
        .map(|holding| &*holding.edges)
        .collect::<Vec<_>>();
    let total = edges.iter().map(|edges| edges.len()).sum::<usize>() + 2 * covers.len();
    // Every stretch visits every sample, so with many samples they must be long.
    let span = len
        .div_ceil(total / EDGES_PER_STRETCH.max(32 * edges.len()) + 1)
        .min(1 << 30);
    let n_stretches = len.div_ceil(span);
    let n_tiles = covers.iter().map(|cover| cover.tile as usize + 1).max();
    let membership = Membership::new(holdings, n_tiles.unwrap_or(0));
    let dealt = deal(covers, span, n_stretches);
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
        let (start, end) = (
            (stretch * span) as u32,
            len.min((stretch + 1) * span) as u32,
        );
        let n_own: usize = own.clone().map(|own| own.len()).sum();
        let mut all = Vec::with_capacity(n_own + 2 * dealt[stretch].len());
        for (i, &number) in dealt[stretch].iter().enumerate() {
            if let Some(&later) = dealt[stretch].get(i + 32) {
                prefetch(&covers[later as usize]);
            }
            let Cover {
                interval: [from, to],
                tile,
            } = covers[number as usize];
            let who = match membership.of(tile) {
                [] => continue,
                // Most tiles are one sample's, and the sweep need not look those up.
                [only] if only.bits.is_power_of_two() => only.word * 64 + only.bits.ilog2(),
                _ => edges.len() as u32 + tile,
            };
            all.push([from.saturating_sub(start) << 1 | 1, who]);
            all.extend((to < end).then(|| [(to - start) << 1, who]));
        }
        for ((sample, edges), mut own) in (0..).zip(edges).zip(own) {
            // It may be within an interval here, unless that ends just now.
            if own.start % 2 == 1 && edges[own.start] == start {
                own.start += 1;
            } else if own.start % 2 == 1 {
                all.push([1, sample]);
            }
            all.extend(own.map(|i| [(edges[i] - start) << 1 | !i as u32 & 1, sample]));
        }
        radsort::sort_by_key(&mut all, |edge| edge[0]);
        sweep(&all, edges.len(), &membership, start..end, job)
    };
    let (mut blocks, mut distinct) = (Vec::<Block>::new(), Distinct::new(edges.len()));
    let wave = if most_bytes < 1 << 28 { 2 } else { 4 } * rayon::current_num_threads();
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

/// The numbers of the covers that reach into each stretch.
fn deal(covers: &[Cover], span: usize, n_stretches: usize) -> Vec<Vec<u32>> {
    let (mut dealt, span) = (vec![Vec::new(); n_stretches], span as u32);
    for (
        number,
        &Cover {
            interval: [start, end],
            ..
        },
    ) in (0..).zip(covers)
    {
        for stretch in start / span..(end - 1) / span + 1 {
            dealt[stretch as usize].push(number);
        }
    }
    dealt
}

/// The blocks of a stretch, with patterns of their own. `edges` are in order.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
fn sweep(
    edges: &[Edge],
    n_samples: usize,
    membership: &Membership,
    stretch: Range<u32>,
    job: &Job,
) -> Result<(Vec<Block>, Patterns)> {
    let mut covering = Coverage::new(n_samples);
    let (mut blocks, mut distinct) = (Vec::new(), Distinct::new(n_samples));
    let mut list = Vec::new();
    for (i, &[place, who]) in edges.iter().enumerate() {
        let tile_at = |i: usize| edges.get(i)?[1].checked_sub(n_samples as u32);
        if let Some(tile) = tile_at(i + 16) {
            prefetch(&membership.starts[tile as usize]);
        }
        if let Some(tile) = tile_at(i + 8) {
            prefetch(membership.of(tile).as_ptr());
        }
        let alone = [Members {
            word: who / 64,
            bits: 1 << (who % 64),
        }];
        let tile = who.checked_sub(n_samples as u32);
        for &members in tile.map_or(&alone[..], |tile| membership.of(tile)) {
            if place & 1 == 1 {
                covering.enter(members);
            } else {
                covering.leave(members);
            }
        }
        let start = stretch.start + (place >> 1);
        let end = (edges.get(i + 1)).map_or(stretch.end, |next| stretch.start + (next[0] >> 1));
        if covering.count > 0 && start < end {
            job.check()?;
            let pattern = if distinct.lists_members(covering.count) {
                covering.list(&mut list);
                distinct.insert_members(&list)
            } else {
                distinct.insert_row(&covering.row, covering.count, &mut list)
            };
            blocks.push(Block {
                start,
                end,
                pattern,
            });
        }
    }
    Ok((blocks, distinct.into_patterns()))
}

/// Undoes [`cut`].
pub fn holdings(blocks: &[Block], patterns: &Patterns, job: &Job) -> Result<Vec<Holding>> {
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
    let holding = |edges: Vec<u32>| Holding {
        edges: edges.into(),
        tiles: Box::default(),
    };
    Ok(edges.into_iter().map(holding).collect())
}
