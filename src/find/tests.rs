use std::collections::HashSet;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;

use super::*;
use crate::Job;
use crate::index::Shape;
use crate::input::Samples;

fn dna(random: &mut Random, length: usize) -> String {
    (0..length)
        .map(|_| ['A', 'C', 'G', 'T'][random.random_range(0..4)])
        .collect()
}

fn reverse_complement(sequence: &str) -> String {
    let complement = |base| {
        "ACGT"
            .find(base)
            .map_or('N', |code| char::from(b"TGCA"[code]))
    };
    sequence.chars().rev().map(complement).collect()
}

fn kmers(sequence: &str, k: usize, stranded: bool) -> Vec<String> {
    let spell = |kmer: &str| match stranded {
        true => kmer.to_owned(),
        false => reverse_complement(kmer).min(kmer.to_owned()),
    };
    (k..=sequence.len())
        .map(|end| spell(&sequence[end - k..end]))
        .collect()
}

fn present(finder: &Finder, sequences: &[String]) -> Vec<bool> {
    let samples = Samples::from_strings(&vec![""; sequences.len()], sequences).unwrap();
    find(&[finder], &samples, Default::default(), &Job::default()).unwrap()
}

#[test]
fn agrees_with_sets_of_strings() {
    let random = &mut Random::seed_from_u64(1);
    for k in [1, 4, 8, 15, 16, 17, 31, 32, 33, 62, 63] {
        for stranded in [false, true] {
            let (mut runs, mut known) = (Vec::new(), HashSet::new());
            for _ in 0..40 {
                let extra = [0, 1, 5, 63, 64, 150][random.random_range(0..6)];
                let run = dna(random, k + extra);
                let own: HashSet<_> = kmers(&run, k, stranded).into_iter().collect();
                if own.len() == extra + 1 && own.is_disjoint(&known) {
                    known.extend(own);
                    runs.push(run);
                }
            }
            let features: Vec<u32> = (0..runs.len() as u32).map(|run| run * 2 / 3).collect();
            let n = *features.last().unwrap() as usize + 1;
            let mut sequences = vec![String::new(), runs[0][..k].to_owned()];
            for _ in 0..30 {
                let mut sequence = String::new();
                for _ in 0..20 {
                    let run = &runs[random.random_range(0..runs.len())];
                    let cut = (run.len() - k) / 2 + 1;
                    let (from, to) = (random.random_range(0..cut), random.random_range(0..cut));
                    let piece = &run[from..run.len() - to];
                    sequence += &match random.random_range(0..5) {
                        0 => dna(random, 20 + from),
                        1 => format!("{piece}N"),
                        2 => reverse_complement(piece),
                        _ => piece.to_owned(),
                    };
                }
                sequences.push(sequence);
            }
            let mut expected = Vec::new();
            for sequence in &sequences {
                let has: HashSet<_> = kmers(sequence, k, stranded).into_iter().collect();
                let (mut found, mut sizes) = (vec![0; n], vec![0; n]);
                for (run, &feature) in runs.iter().zip(&features) {
                    for kmer in kmers(run, k, stranded) {
                        sizes[feature as usize] += 1;
                        found[feature as usize] += usize::from(has.contains(&kmer));
                    }
                }
                expected.extend(
                    found
                        .iter()
                        .zip(sizes)
                        .map(|(found, size)| 2 * found >= size),
                );
            }
            let text = runs.join("\n");
            let finder = Finder::new(
                text.as_bytes(),
                &features,
                n,
                Shape::new(k, stranded).unwrap(),
                &Job::default(),
            );
            assert_eq!(present(&finder.unwrap(), &sequences), expected, "k = {k}");
        }
    }
}

#[test]
fn half_is_enough_and_repeats_count_once() {
    let finder = Finder::new(
        b"AACCAGT",
        &[0],
        1,
        Shape::new(4, true).unwrap(),
        &Job::default(),
    )
    .unwrap();
    let sequences = ["AACC", "AACCTAACCTAACC", "AACCA", "AACCTCAGT"].map(String::from);
    assert_eq!(present(&finder, &sequences), [false, false, true, true]);
}

#[test]
fn refuses_runs_that_do_not_fit() {
    let job = &Job::default();
    assert!(Finder::new(b"ACG", &[0], 1, Shape::new(4, false).unwrap(), job).is_err());
    assert!(Finder::new(b"ACGT", &[1], 1, Shape::new(4, false).unwrap(), job).is_err());
    assert!(Finder::new(b"ACGT\nAAAA", &[0], 1, Shape::new(4, false).unwrap(), job).is_err());
    assert!(Finder::new(b"", &[], 0, Shape::new(4, false).unwrap(), job).is_ok());
}

#[test]
fn patterns_vote_by_their_kmers() {
    let rows = [0b0011, 0b1111, 0b0101, 0b1001];
    assert_eq!(
        vote(&rows, 1, &[3, 9, 2, 1], &[1, 0, 1, 1], 2),
        [0b1111, 0b0011]
    );
    assert_eq!(
        vote(&rows, 1, &[2, 9, 2, 1], &[1, 0, 1, 1], 2),
        [0b1111, 0b0001]
    );
}
