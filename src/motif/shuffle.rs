//! Uniform shuffles that keep every dinucleotide count (Altschul and Erickson 1985).
//!
//! A sequence is an Eulerian path through the four bases, with one edge per dinucleotide. Such a
//! path is fixed by the order in which it leaves each base, and an order is walkable exactly when
//! the last exits form a tree that leads to the final base.

use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::is_break;
use crate::{Job, Result};

/// Shuffles each stretch of bases in place. Other letters and record breaks stay where they are.
pub fn shuffle_all(sequences: &mut [Vec<u8>], seed: u64, job: &Job) -> Result<()> {
    // Scrambled first, so that seeds 0 and 1 do not share streams between neighbouring samples.
    let base = Xoshiro256PlusPlus::seed_from_u64(seed).next_u64();
    // A stream follows from the bases, not from the row. Each further copy gets the next one.
    let mut copies = FxHashMap::<u32, u64>::default();
    let streams: Vec<u64> = (sequences.iter().map(|sequence| crc32fast::hash(sequence)))
        .map(|sum| u64::from(sum) << 32 | *copies.entry(sum).and_modify(|n| *n += 1).or_default())
        .collect();
    sequences.par_iter_mut().zip(streams).try_for_each_init(
        Default::default,
        |exits, (sequence, stream)| {
            let mut rng = Xoshiro256PlusPlus::seed_from_u64(base.wrapping_add(stream));
            for stretch in sequence.split_mut(is_break) {
                shuffle(stretch, exits, &mut rng);
            }
            job.check()
        },
    )
}

/// `exits` is scratch space: for each base, the bases that follow it.
fn shuffle(bases: &mut [u8], exits: &mut [Vec<u8>; 4], rng: &mut impl Rng) {
    let Some(&last) = bases.last() else { return };
    exits.iter_mut().for_each(Vec::clear);
    for pair in bases.windows(2) {
        exits[pair[0] as usize].push(pair[1]);
    }
    let tree = last_exits(exits, last, rng);
    for (exits, last_exit) in exits.iter_mut().zip(tree) {
        // The walk pops from the back, so the last exit goes in front.
        if let Some(at) = exits.iter().position(|&next| Some(next) == last_exit) {
            exits.swap(0, at);
        }
        exits[usize::from(last_exit.is_some())..].shuffle(rng);
    }
    for at in 1..bases.len() {
        bases[at] = exits[bases[at - 1] as usize]
            .pop()
            .expect("the walk ends only at the last base");
    }
}

/// Draws a uniform tree of edges that leads to `root`, by Wilson's loop-erased random walk.
fn last_exits(exits: &[Vec<u8>; 4], root: u8, rng: &mut impl Rng) -> [Option<u8>; 4] {
    let mut tree = [None; 4];
    let mut joined = [false; 4];
    joined[root as usize] = true;
    for start in 0..4 {
        let mut base = start;
        while !joined[base] {
            let Some(&next) = exits[base].choose(rng) else {
                break; // The sequence lacks this base.
            };
            tree[base] = Some(next);
            base = next as usize;
        }
        base = start;
        while let (false, Some(next)) = (joined[base], tree[base]) {
            joined[base] = true;
            base = next as usize;
        }
    }
    tree
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use proptest::prelude::*;

    use super::*;

    fn dinucleotides(sequence: &[u8]) -> Vec<&[u8]> {
        let mut pairs: Vec<_> = sequence.windows(2).collect();
        pairs.sort();
        pairs
    }

    proptest! {
        #![proptest_config(crate::motif::seeded())]

        #[test]
        fn keeps_dinucleotides_and_breaks(before in prop::collection::vec(0..5u8, 0..80), seed: u64) {
            let mut after = [before.clone()];
            shuffle_all(&mut after, seed, &Job::default()).unwrap();
            prop_assert_eq!(dinucleotides(&before), dinucleotides(&after[0]));
            prop_assert!(before.iter().map(is_break).eq(after[0].iter().map(is_break)));
        }
    }

    #[test]
    fn draws_every_arrangement_equally_often() {
        let original = vec![0, 1, 0, 0, 2, 1, 0, 2, 2, 1];
        let arrangements = (0..3u32.pow(10))
            .map(|code| (0..10).map(|i| (code / 3u32.pow(i) % 3) as u8).collect())
            .filter(|s: &Vec<u8>| s[0] == 0 && dinucleotides(s) == dinucleotides(&original))
            .count();
        let mut draws = vec![original; 1000 * arrangements];
        shuffle_all(&mut draws, 0, &Job::default()).unwrap();
        let mut seen = HashMap::<_, u32>::new();
        for draw in draws {
            *seen.entry(draw).or_default() += 1;
        }
        assert_eq!(seen.len(), arrangements);
        assert!(seen.values().all(|n| n.abs_diff(1000) < 130), "{seen:?}");
    }
}
