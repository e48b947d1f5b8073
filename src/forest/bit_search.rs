//! Finds splits on presence features, which need only a tally of the draws that have each.
//!
//! A large node is a set of bit masks, and a count is an AND and a popcount along the feature's
//! row. A small node would leave those masks nearly empty. It looks its members up in a transposed
//! copy instead, where their few rows stay in cache for the whole subtree.

use rayon::prelude::*;

use super::matrix::Bits;
use super::popcount::{Block, DIGITS, LANES, Popcount, place, popcounts};
use super::split::{Contest, Member, Search, Tally};

/// A block of six masks costs about as much as looking up this many members.
const MEMBERS_PER_SIX_MASKS: usize = 4;

/// Transposes 64 × 64 bits, by swapping off-diagonal squares of side 32, 16, … 1.
fn transpose(tile: &mut [u64; 64]) {
    for side in [32, 16, 8, 4, 2, 1] {
        let low_halves = u64::MAX / ((1 << side) + 1);
        for rows in tile.chunks_exact_mut(2 * side) {
            let (upper, lower) = rows.split_at_mut(side);
            for (a, b) in upper.iter_mut().zip(lower) {
                let changed = (*a >> side ^ *b) & low_halves;
                *a ^= changed << side;
                *b ^= changed;
            }
        }
    }
}

/// A bit matrix in both layouts.
pub struct TwoWayBits<'a> {
    by_feature: Bits<'a>,
    by_sample: Vec<u64>,
}

impl<'a> TwoWayBits<'a> {
    pub fn new(bits: Bits<'a>) -> Self {
        let width = bits.features.div_ceil(64);
        let mut by_sample = vec![0; 64 * bits.width() * width];
        by_sample
            .par_chunks_mut(64 * width)
            .enumerate()
            .for_each(|(word, rows)| {
                for column in 0..width {
                    let mut tile = [0; 64];
                    for (slot, feature) in tile.iter_mut().zip(64 * column..bits.features) {
                        *slot = bits.word(feature, word);
                    }
                    transpose(&mut tile);
                    for (row, features) in rows.chunks_exact_mut(width).zip(tile) {
                        row[column] = features;
                    }
                }
            });
        Self {
            by_feature: bits,
            by_sample,
        }
    }

    /// Adds `member` to the tallies of the candidates that it has.
    fn look_up(&self, member: Member, candidates: &[u32], tallies: &mut [Tally]) {
        let width = self.by_feature.features.div_ceil(64);
        let row = &self.by_sample[member.sample as usize * width..][..width];
        for (tally, &feature) in tallies.iter_mut().zip(candidates) {
            let has = row[feature as usize / 64] >> (feature % 64) & 1;
            *tally += Tally(has * member.tally.0);
        }
    }
}

pub struct BitSearch<'a, const MASKS: usize> {
    bits: &'a TwoWayBits<'a>,
    popcount: Popcount<MASKS>,
    blocks: Vec<Block<MASKS>>,
    tallies: Vec<Tally>,
}

impl<'a, const MASKS: usize> BitSearch<'a, MASKS> {
    pub fn new(bits: &'a TwoWayBits<'a>) -> Self {
        Self {
            bits,
            popcount: popcounts()[0],
            blocks: vec![[[0; LANES]; MASKS]; bits.by_feature.width().div_ceil(LANES)],
            tallies: Vec::new(),
        }
    }

    /// Sets `tallies` to the draws that have each candidate.
    fn count(&mut self, members: &[Member], candidates: &[u32]) {
        self.tallies.clear();
        self.tallies.resize(candidates.len(), Tally::default());
        if 6 * members.len() <= MEMBERS_PER_SIX_MASKS * MASKS * self.blocks.len() {
            for &member in members {
                self.bits.look_up(member, candidates, &mut self.tallies);
            }
            return;
        }
        self.blocks.fill([[0; LANES]; MASKS]);
        for &member in members {
            let (word, draws) = (member.sample as usize / 64, member.tally.draws());
            if draws >> DIGITS > 0 {
                self.bits.look_up(member, candidates, &mut self.tallies);
                continue;
            }
            for (digit, mask) in self.blocks[word / LANES].iter_mut().enumerate() {
                mask[word % LANES] |= (member.tally.0 >> place(digit) & 1) << (member.sample % 64);
            }
        }
        (self.popcount)(
            self.bits.by_feature,
            &self.blocks,
            candidates,
            &mut self.tallies,
        );
    }
}

impl<const MASKS: usize> Search for BitSearch<'_, MASKS> {
    fn search(&mut self, members: &[Member], candidates: &[u32], contest: &mut Contest) {
        self.count(members, candidates);
        for (&feature, &present) in candidates.iter().zip(&self.tallies) {
            contest.enter(feature, present, || 0.5);
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::super::popcount::{CLASS_MASKS, QUANTITY_MASKS, top_level};
    use super::*;

    #[test]
    fn every_way_of_counting_agrees_with_a_loop_over_members() {
        compare_with_a_loop::<CLASS_MASKS>();
        compare_with_a_loop::<QUANTITY_MASKS>();
    }

    fn compare_with_a_loop<const MASKS: usize>() {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        for samples in [1usize, 63, 64, 65, 511, 512, 513, 1100] {
            let candidates: Vec<u32> = (0..70).rev().collect();
            let words: Vec<u64> = (0..70 * samples.div_ceil(64))
                .map(|_| rng.random())
                .collect();
            let bits = Bits::new(&words, 70, samples).unwrap();
            let two_way = TwoWayBits::new(bits);
            for step in [1, 3, 400] {
                let members: Vec<Member> = (0..samples as u32)
                    .step_by(step)
                    .map(|sample| Member {
                        sample,
                        label: 0.0,
                        tally: Tally::new(
                            rng.random_range(1..10),
                            rng.random_range(0..=top_level(MASKS)),
                        ),
                    })
                    .collect();
                let having = |&feature: &u32| {
                    let has = |m: &&Member| bits.has(feature as usize, m.sample as usize);
                    members.iter().filter(has).map(|member| member.tally).sum()
                };
                let expected: Vec<Tally> = candidates.iter().map(having).collect();
                for popcount in popcounts::<MASKS>() {
                    let mut search = BitSearch {
                        popcount,
                        ..BitSearch::new(&two_way)
                    };
                    search.count(&members, &candidates);
                    assert_eq!(search.tallies, expected, "{samples} samples, step {step}");
                }
            }
        }
    }
}
