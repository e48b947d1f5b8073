//! Which samples are held out together, and which are no evidence of their own.

use std::borrow::Cow;
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::reverse_complement;

pub const FOLDS: usize = 4;

/// What is known of the samples besides their bases. Each slice has an entry per row.
pub struct Design<'a> {
    pub in_a: &'a [bool],
    /// The row that a sample is a shuffle of, or else its own.
    pub sources: &'a [usize],
    /// A row that the sample must share a fold with.
    pub units: &'a [usize],
    /// Whether the sample overlaps another that counts in its place.
    pub redundant: &'a [bool],
}

/// The rows that count, each with its fold, in a random order that follows from their bases.
///
/// Further copies of a sequence in a class, and their shuffles, do not count.
pub fn deal(
    sequences: &[Vec<u8>],
    design: &Design,
    stranded: bool,
    seed: u64,
) -> Vec<(usize, usize)> {
    let origins: Vec<Cow<[u8]>> = (design.sources.iter())
        .map(|&source| match Cow::from(&sequences[source]) {
            forward if stranded => forward,
            forward => forward.min(reverse_complement(&sequences[source]).into()),
        })
        .collect();
    let mut rows = Vec::from_iter(0..sequences.len());
    let lots: Vec<u64> = (origins.iter())
        .map(|origin| FxBuildHasher.hash_one((seed, origin, seed)))
        .collect();
    rows.sort_by_key(|&row| (lots[row], &sequences[row]));

    let mut groups = Groups(Vec::from_iter(0..sequences.len()));
    let (mut first_copy, mut seen) = (FxHashMap::default(), FxHashSet::default());
    rows.retain(|&row| {
        let copy = *first_copy.entry(&origins[row]).or_insert(row);
        groups.join(row, copy);
        groups.join(row, design.units[row]);
        !design.redundant[row] && seen.insert((copy, design.in_a[row]))
    });

    // Groups with the same classes take the folds in turn.
    let mut classes = vec![0; sequences.len()];
    for &row in &rows {
        classes[groups.leader(row)] |= 1 << usize::from(design.in_a[row]);
    }
    let (mut turns, mut folds) = ([0; 4], vec![None; sequences.len()]);
    (turns[1], turns[2]) = [classes.iter().filter(|&&both| both == 3).count(); 2].into();
    let fold_of = |row| {
        let leader = groups.leader(row);
        let fold = folds[leader].get_or_insert_with(|| {
            turns[classes[leader]] += 1;
            (turns[classes[leader]] - 1) % FOLDS
        });
        (row, *fold)
    };
    rows.into_iter().map(fold_of).collect()
}

/// Each row points towards the leader of its group.
struct Groups(Vec<usize>);

impl Groups {
    fn leader(&mut self, mut row: usize) -> usize {
        while self.0[row] != row {
            self.0[row] = self.0[self.0[row]];
            row = self.0[row];
        }
        row
    }

    fn join(&mut self, one: usize, other: usize) {
        let leader = self.leader(one);
        self.0[leader] = self.leader(other);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Distinct sequences of A and C, so that none is the reverse complement of another.
    fn distinct(count: usize) -> Vec<Vec<u8>> {
        let bits = |n: usize| (0..8).map(|bit| (n >> bit & 1) as u8).collect();
        (0..count).map(bits).collect()
    }

    fn folds(
        sequences: &[Vec<u8>],
        in_a: &[bool],
        [sources, units]: [&[usize]; 2],
        stranded: bool,
    ) -> Vec<Option<usize>> {
        let redundant = &vec![false; in_a.len()];
        let design = Design {
            in_a,
            sources,
            units,
            redundant,
        };
        let mut folds = vec![None; in_a.len()];
        for (row, fold) in deal(sequences, &design, stranded, 3) {
            folds[row] = Some(fold);
        }
        folds
    }

    #[test]
    fn each_fold_has_a_quarter_of_each_class() {
        let in_a: Vec<bool> = (0..100).map(|row| row % 5 == 0).collect();
        let folds = folds(&distinct(100), &in_a, [&Vec::from_iter(0..100); 2], false);
        for fold in (0..FOLDS).map(Some) {
            let held = |class| {
                (0..100)
                    .filter(|&r| in_a[r] == class && folds[r] == fold)
                    .count()
            };
            assert_eq!((held(true), held(false)), (5, 20));
        }
    }

    #[test]
    fn shuffles_and_units_share_a_fold() {
        let in_a: Vec<bool> = (0..80).map(|row| row < 40).collect();
        let (own, pairs) = (
            Vec::from_iter(0..80),
            Vec::from_iter((0..80).map(|row| row % 40)),
        );
        for links in [[&pairs[..], &own], [&own, &pairs]] {
            let folds = folds(&distinct(80), &in_a, links, false);
            assert_eq!(folds[..40], folds[40..]);
        }
    }

    #[test]
    fn a_copy_on_the_other_strand_counts_only_if_stranded() {
        let sequences = [vec![0, 0, 1], vec![2, 3, 3]];
        let counted = |stranded| {
            let folds = folds(&sequences, &[true; 2], [&[0, 1]; 2], stranded);
            folds.iter().flatten().count()
        };
        assert_eq!((counted(false), counted(true)), (1, 2));
    }
}
