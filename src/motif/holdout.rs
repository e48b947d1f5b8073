//! Which samples shape the motifs, and which are kept back to test them.

use std::borrow::Cow;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_xoshiro::Xoshiro256PlusPlus;
use rustc_hash::FxHashMap;

use super::reverse_complement;

/// One sample in this many is held out.
pub const HELD_OUT_EVERY: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Train,
    HeldOut,
    /// A copy of an earlier sample of its class, or a shuffle of one: not independent evidence.
    Repeat,
}

/// Splits each class at random. Copies of a sequence, and their shuffles, stay on one side.
///
/// `sources[row]` is the row that a sample is a shuffle of, or else its own.
pub fn split(
    sequences: &[Vec<u8>],
    in_a: &[bool],
    sources: &[usize],
    stranded: bool,
    seed: u64,
) -> Vec<Role> {
    // A unit is a distinct source sequence. It lists its first row in A and its first in B.
    let mut units: Vec<[Option<usize>; 2]> = Vec::new();
    let mut known = FxHashMap::default();
    for (row, &source) in sources.iter().enumerate() {
        let mut key = Cow::from(&sequences[source]);
        if !stranded {
            key = key.min(reverse_complement(&sequences[source]).into());
        }
        let unit = *known.entry(key).or_insert_with(|| {
            units.push([None; 2]);
            units.len() - 1
        });
        units[unit][usize::from(!in_a[row])].get_or_insert(row);
    }
    units.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(seed));
    // In this order (B alone, both, A alone) the units of each class are consecutive.
    units.sort_by_key(|[a, b]| (a.is_some(), b.is_none()));

    let mut roles = vec![Role::Repeat; sequences.len()];
    for (rank, unit) in units.into_iter().enumerate() {
        for row in unit.into_iter().flatten() {
            roles[row] = match rank % HELD_OUT_EVERY {
                0 => Role::HeldOut,
                _ => Role::Train,
            };
        }
    }
    roles
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Distinct sequences of A and C, so that none is the reverse complement of another.
    fn distinct(count: usize) -> Vec<Vec<u8>> {
        let bits = |n: usize| (0..8).map(|bit| (n >> bit & 1) as u8).collect();
        (0..count).map(bits).collect()
    }

    #[test]
    fn a_quarter_of_each_class_is_held_out() {
        let in_a: Vec<bool> = (0..100).map(|row| row % 5 == 0).collect();
        let roles = split(&distinct(100), &in_a, &Vec::from_iter(0..100), false, 3);
        let held = |class| {
            (0..100)
                .filter(|&r| in_a[r] == class && roles[r] == Role::HeldOut)
                .count()
        };
        assert_eq!((held(true), held(false)), (5, 20));
    }

    #[test]
    fn shuffles_follow_their_sources() {
        let in_a: Vec<bool> = (0..80).map(|row| row < 40).collect();
        let sources: Vec<usize> = (0..80).map(|row| row % 40).collect();
        let roles = split(&distinct(80), &in_a, &sources, false, 0);
        assert_eq!(roles[..40], roles[40..]);
    }

    #[test]
    fn a_copy_on_the_other_strand_is_a_repeat_unless_stranded() {
        let sequences = [vec![0, 0, 1], vec![2, 3, 3]];
        let second = |stranded| split(&sequences, &[true; 2], &[0, 1], stranded, 0)[1];
        assert_eq!(second(false), Role::Repeat);
        assert_ne!(second(true), Role::Repeat);
    }
}
