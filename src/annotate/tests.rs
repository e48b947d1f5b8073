use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Rng;

use super::*;

fn dna(rng: &mut Rng, length: usize) -> Vec<u8> {
    (0..length).map(|_| rng.random_range(0..4)).collect()
}

fn indexed(contigs: &[Vec<u8>]) -> Reference {
    Reference::new(contigs, &Job::default()).unwrap()
}

/// Tries every window of every contig on both strands.
fn plain(contigs: &[Vec<u8>], feature: &[u8], limit: usize) -> Option<Place> {
    let backward = turned(feature);
    let mut found = Vec::new();
    for (contig, codes) in contigs.iter().enumerate() {
        for (start, window) in codes.windows(feature.len()).enumerate() {
            for (word, reverse) in [(feature, false), (&backward[..], true)] {
                let changes = word.iter().zip(window).filter(|(a, b)| a != b).count();
                if changes <= limit && !(reverse && backward == feature) {
                    found.push((changes, contig, start, reverse));
                }
            }
        }
    }
    let &(fewest, contig, start, reverse) = found.iter().min()?;
    Some(Place {
        contig,
        start,
        end: start + feature.len(),
        reverse,
        count: found.iter().filter(|other| other.0 == fewest).count(),
        score: feature.len() as i64 - CHANGE * fewest as i64,
    })
}

fn span(reference: &Reference, feature: &[u8]) -> Option<(usize, usize, bool, usize)> {
    place(reference, feature).map(|at| (at.start, at.end, at.reverse, at.count))
}

#[test]
fn exact_words_of_any_length_agree_with_a_plain_search() {
    let rng = &mut Rng::seed_from_u64(1);
    let mut contigs = vec![dna(rng, 900), vec![], dna(rng, 7), dna(rng, 400)];
    contigs[0][300..310].fill(4);
    contigs.push([vec![0; 50], [0, 3].repeat(40), turned(&contigs[3][..200])].concat());
    let reference = indexed(&contigs);
    for codes in &contigs {
        for length in [1, 2, 6, 9, 10, 11, 20, 31, 64] {
            let ends = codes.windows(length).rev().step_by(13);
            for word in codes.windows(length).step_by(17).chain(ends) {
                if !word.contains(&4) {
                    assert_eq!(place(&reference, word), plain(&contigs, word, 0));
                }
            }
        }
    }
}

#[test]
fn changed_words_agree_with_a_plain_search() {
    let rng = &mut Rng::seed_from_u64(2);
    let mut contigs = vec![dna(rng, 3000)];
    contigs.push(turned(&contigs[0][500..1500]));
    let reference = indexed(&contigs);
    for (length, most) in [(21, 1), (31, 4), (61, 6), (300, 10)] {
        for _ in 0..150 {
            let start = rng.random_range(0..=3000 - length);
            let mut word = contigs[0][start..start + length].to_vec();
            for _ in 0..rng.random_range(1..=most) {
                word[rng.random_range(0..length)] ^= rng.random_range(1..4);
            }
            assert_eq!(place(&reference, &word), plain(&contigs, &word, most));
        }
    }
}

#[test]
fn insertions_and_deletions_are_spanned() {
    let rng = &mut Rng::seed_from_u64(3);
    let genome = dna(rng, 400_000);
    let reference = indexed(std::slice::from_ref(&genome));
    for (flank, deleted, inserted) in [(15, 1, 0), (30, 0, 1), (30, 12, 0), (150_000, 700, 90)] {
        let (cut, end) = (1000 + flank, 1000 + 2 * flank + deleted);
        let word = [
            &genome[1000..cut],
            &dna(rng, inserted),
            &genome[cut + deleted..end],
        ]
        .concat();
        assert_eq!(span(&reference, &word), Some((1000, end, false, 1)));
        assert_eq!(span(&reference, &turned(&word)), Some((1000, end, true, 1)));
    }
}

#[test]
fn a_match_stops_at_the_end_of_its_contig() {
    let rng = &mut Rng::seed_from_u64(4);
    let contigs = [dna(rng, 500), dna(rng, 500)];
    let word = [&contigs[0][460..], &[0], &contigs[1][..20]].concat();
    assert_eq!(span(&indexed(&contigs), &word), Some((460, 500, false, 1)));
}

#[test]
fn unrelated_words_are_rarely_placed() {
    let rng = &mut Rng::seed_from_u64(5);
    let reference = indexed(&[dna(rng, 1_000_000)]);
    for length in [21, 31, 61, 500] {
        let placed = (0..1000).filter(|_| place(&reference, &dna(rng, length)).is_some());
        assert!(placed.count() <= 4, "length {length}");
    }
}

#[test]
fn only_plain_spellings_are_placed() {
    let reference = indexed(&[encode("TTGATTACAGG").unwrap()]);
    let features = ["GATTACA", "gauuaca", "GATNACA", "GAT@3", "GAT&ACA", ""];
    let places = place_all(&reference, &features, &Job::default()).unwrap();
    let starts: Vec<_> = places.iter().map(|at| at.map(|at| at.start)).collect();
    assert_eq!(starts, [Some(2), Some(2), None, None, None, None]);
}

fn applied(old: &[u8], edits: &[edits::Edit]) -> Vec<u8> {
    let mut new = old.to_vec();
    for edit in edits.iter().rev() {
        new.splice(
            edit.span.start as usize..edit.span.end as usize,
            edit.bases.clone(),
        );
    }
    new
}

/// Changes, inserts or deletes a few bases at each of `sites`, which are in order.
fn edited(rng: &mut Rng, codes: &[u8], sites: &[usize]) -> Vec<u8> {
    let mut new = codes.to_vec();
    for &at in sites.iter().rev() {
        let (lost, gained) =
            [(1, 1), (2, 2), (0, 1), (0, 4), (1, 0), (3, 0)][rng.random_range(0..6)];
        new.splice(at..at + lost, dna(rng, gained));
    }
    new
}

/// The least cost of aligning two texts, trying every length of gap at every cell.
fn plain_cost(old: &[u8], new: &[u8]) -> usize {
    let mut costs = vec![vec![0; new.len() + 1]; old.len() + 1];
    for i in 0..=old.len() {
        for j in usize::from(i == 0)..=new.len() {
            let lost = (1..=i).map(|n| costs[i - n][j] + 6 + n);
            let gained = (1..=j).map(|n| costs[i][j - n] + 6 + n);
            let paired = (i > 0 && j > 0)
                .then(|| costs[i - 1][j - 1] + 4 * usize::from(old[i - 1] != new[j - 1]));
            costs[i][j] = lost.chain(gained).chain(paired).min().unwrap();
        }
    }
    costs[old.len()][new.len()]
}

#[test]
fn differences_are_the_cheapest_edits() {
    let mut rng = Rng::seed_from_u64(11);
    for _ in 0..300 {
        let old = dna(&mut rng, 24);
        let new = edited(&mut rng, &old, &[0, 7, 12, 21]);
        let mut found = Vec::new();
        edits::differences(&old, &new, 0, &mut found);
        assert_eq!(applied(&old, &found), new);
        let cost = |edit: &edits::Edit| match edit.growth() {
            0 => 4,
            growth => 6 + growth.unsigned_abs() as usize,
        };
        assert_eq!(
            found.iter().map(cost).sum::<usize>(),
            plain_cost(&old, &new)
        );
    }
}

#[test]
fn an_alignment_rebuilds_its_sequence_on_either_strand() {
    let mut rng = Rng::seed_from_u64(12);
    let contig = dna(&mut rng, 2000);
    let reference = indexed(std::slice::from_ref(&contig));
    for round in 0..300 {
        let mut sites: Vec<usize> = (0..4).map(|_| 830 + 5 * rng.random_range(0..28)).collect();
        sites.sort_unstable();
        sites.dedup();
        let mutant = edited(&mut rng, &contig, &sites);
        let mut feature = mutant[800..mutant.len() - 1000].to_vec();
        if round % 2 == 1 {
            feature = turned(&feature);
        }
        let at = place(&reference, &feature).unwrap();
        let aligned = follow::align(&reference, &feature, 0..feature.len(), &at).unwrap();
        assert_eq!(applied(&contig, &aligned.edits), mutant, "{sites:?}");
        assert_eq!(aligned.span, 800..1000);
    }
}
