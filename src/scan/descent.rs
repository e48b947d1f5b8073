//! Patterns as their gains and losses along a tree of the samples, and kinship products from those.
//!
//! Relatives differ in few patterns, so this has far fewer terms than the patterns themselves.
//! Node 0 is a root that has no pattern. Node `i + 1` is the `i`th sample of the tree, and
//! `parents[i]` is an earlier node. Sums are of integers, so any tree gives the same product.

use std::array::from_fn;

use multiversion::multiversion;
use rayon::prelude::*;

use super::sides::Side;
use crate::index::Patterns;
use crate::{Job, Result};

const TILE: usize = 256;

/// For each of `ids`: its numbers of gains and of losses, then the nodes of each.
pub fn changes(
    patterns: &Patterns,
    ids: &[u32],
    (samples, parents): (&[u32], &[u32]),
    job: &Job,
) -> Result<Vec<u32>> {
    // A sample outside the tree goes to a node past its end.
    let mut nodes = vec![samples.len() + 1; patterns.n_samples()];
    for (place, &sample) in samples.iter().enumerate() {
        nodes[sample as usize] = place + 1;
    }
    let tiles = ids.par_chunks(TILE).map(|ids| {
        let (mut has, mut stream) = (vec![false; samples.len() + 2], Vec::new());
        for &id in ids {
            let side = Side::of(patterns, id);
            has[1..].fill(side.is_lacking);
            side.for_each(|sample| has[nodes[sample]] = !side.is_lacking);
            let mut lists = [Vec::new(), Vec::new()];
            for ((node, &own), &parent) in (1..).zip(&has[1..]).zip(parents) {
                if own != has[parent as usize] {
                    lists[usize::from(!own)].push(node);
                }
            }
            stream.extend(lists.iter().map(|list| list.len() as u32));
            stream.extend(lists.iter().flatten());
        }
        job.check().map(|()| stream)
    });
    Ok(tiles.collect::<Result<Vec<_>>>()?.concat())
}

/// A pattern, as the nodes that gain it and that lose it.
struct History<'a> {
    gains: &'a [u32],
    losses: &'a [u32],
    weight: i64,
}

/// X W Xᵀ `values`, with each pattern's sum rounded to units of `coarser`. `stream` is from
/// [`changes`], and `values` has a row of `width` whole numbers for each sample of the tree.
pub fn product(
    (mut stream, weights): (&[u32], &[u64]),
    parents: &[u32],
    (values, width): (&[f64], usize),
    coarser: f64,
    job: &Job,
) -> Result<Vec<f64>> {
    let mut histories = Vec::with_capacity(weights.len());
    for &weight in weights {
        let (gains, rest) = stream[2..].split_at(stream[0] as usize);
        let (losses, rest) = rest.split_at(stream[1] as usize);
        let weight = weight as i64;
        histories.push(History {
            gains,
            losses,
            weight,
        });
        stream = rest;
    }
    let (mut product, mut first) = (vec![0.0; values.len()], 0);
    while first < width {
        let panel = match width - first {
            ..=4 => panel::<4>,
            _ => panel::<8>,
        };
        let matrices = (values, product.as_mut_slice());
        first += panel(&histories, parents, matrices, (width, first), coarser, job)?;
    }
    Ok(product)
}

/// A few columns of one node.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Lanes<const W: usize>([i64; W]);

impl<const W: usize> Lanes<W> {
    const ZERO: Self = Self([0; W]);

    /// A sum may wrap on its way, since its end fits.
    #[inline(always)]
    fn add(&mut self, other: Self) {
        self.0 = from_fn(|lane| self.0[lane].wrapping_add(other.0[lane]));
    }

    #[inline(always)]
    fn negated(self) -> Self {
        Self(self.0.map(i64::wrapping_neg))
    }
}

/// Returns how many columns it took.
fn panel<const W: usize>(
    histories: &[History],
    parents: &[u32],
    (values, product): (&[f64], &mut [f64]),
    (width, first): (usize, usize),
    coarser: f64,
    job: &Job,
) -> Result<usize> {
    let cut = |row: &[f64]| Lanes(from_fn(|i| row.get(first + i).map_or(0, |&x| x as i64)));
    let mut clades = vec![Lanes::<W>::ZERO];
    clades.extend(values.chunks(width).map(cut));
    for (place, &parent) in parents.iter().enumerate().rev() {
        let own = clades[place + 1];
        clades[parent as usize].add(own);
    }
    // Tiles are dealt out in turn, since an index's first patterns tend to change most.
    let threads = rayon::current_num_threads();
    let shares = (0..threads).into_par_iter().map(|share| {
        let mut steps = vec![Lanes::ZERO; clades.len()];
        for tile in histories.chunks(TILE).skip(share).step_by(threads) {
            add_steps(tile, &clades, coarser, &mut steps);
            job.check()?;
        }
        Ok(steps)
    });
    let (shares, totals) = (shares.collect::<Result<Vec<_>>>()?, &mut clades);
    totals[0] = Lanes::ZERO;
    for ((node, &parent), row) in (1..).zip(parents).zip(product.chunks_mut(width)) {
        let mut total = totals[parent as usize];
        shares.iter().for_each(|steps| total.add(steps[node]));
        totals[node] = total;
        for (cell, lane) in row[first..].iter_mut().zip(total.0) {
            *cell = lane as f64;
        }
    }
    Ok(W)
}

/// Adds each pattern's term to the nodes that gain it, and takes it from those that lose it.
#[multiversion(targets("x86_64+avx2"))]
fn add_steps<const W: usize>(
    histories: &[History],
    clades: &[Lanes<W>],
    coarser: f64,
    steps: &mut [Lanes<W>],
) {
    for history in histories {
        let mut sum = Lanes::ZERO;
        for nodes in [history.losses, history.gains] {
            sum = sum.negated();
            for &node in nodes {
                sum.add(clades[node as usize]);
            }
        }
        let rounded = |sum: i64| (sum as f64 / coarser).round_ties_even() as i64;
        let mut term = Lanes(sum.0.map(|sum| rounded(sum) * history.weight));
        for nodes in [history.gains, history.losses] {
            for &node in nodes {
                steps[node as usize].add(term);
            }
            term = term.negated();
        }
    }
}
