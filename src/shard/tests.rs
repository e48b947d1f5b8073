//! Whatever the budget, the parts hold the k-mers and patterns that a plain count finds.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Rng;

use super::*;
use crate::Job;
use crate::index::{Index, ReadFilter, Shape, ones};
use crate::input::Samples;

type Table = BTreeMap<Vec<u8>, BTreeSet<usize>>;

fn dna(rng: &mut Rng, len: usize) -> Vec<u8> {
    (0..len)
        .map(|_| b"ACGT"[rng.random_range(..4usize)])
        .collect()
}

fn mutated(rng: &mut Rng, bases: &[u8], changes: usize) -> Vec<u8> {
    let mut bases = bases.to_vec();
    for _ in 0..changes {
        let at = rng.random_range(..bases.len());
        bases[at] = b"ACGTN"[rng.random_range(..5usize)];
    }
    bases
}

/// Two lineages, every sample with some sequence of its own.
fn cohort(n: usize) -> Vec<Vec<u8>> {
    let rng = &mut Rng::seed_from_u64(3);
    let root = dna(rng, 400);
    let lineages = [mutated(rng, &root, 6), root];
    let sample = |_| {
        let (lineage, own) = (rng.random_range(..2usize), rng.random_range(..100usize));
        [mutated(rng, &lineages[lineage], 2), dna(rng, own)].concat()
    };
    (0..n).map(sample).collect()
}

fn kmers(bases: &[u8], shape: Shape) -> impl Iterator<Item = Vec<u8>> {
    let windows = bases.windows(shape.k).filter(|kmer| !kmer.contains(&b'N'));
    windows.map(move |kmer| {
        let complement = |base| b"TGCA"[b"ACGT".iter().position(|other| other == base).unwrap()];
        let twin: Vec<u8> = kmer.iter().rev().map(complement).collect();
        if shape.stranded {
            kmer.to_vec()
        } else {
            twin.min(kmer.to_vec())
        }
    })
}

fn plain(samples: &[Vec<u8>], shape: Shape, min_depth: usize) -> Table {
    let mut table = Table::new();
    for (sample, bases) in samples.iter().enumerate() {
        let mut all: Vec<_> = kmers(bases, shape).collect();
        all.sort_unstable();
        for same in all
            .chunk_by(|a, b| a == b)
            .filter(|same| same.len() >= min_depth)
        {
            table.entry(same[0].clone()).or_default().insert(sample);
        }
    }
    table
}

fn table(parts: &[Index]) -> Table {
    let mut table = Table::new();
    for part in parts {
        let (mut row, mut counts) = (vec![0; part.patterns.row_len()], vec![0; part.names.len()]);
        for block in part.blocks() {
            part.patterns.write_row(block.pattern, &mut row);
            for kmer in part.kmers(block.range()) {
                ones(row.clone()).for_each(|sample| counts[sample] += 1);
                let earlier = table.insert(kmer.spell(part.shape.k), ones(row.clone()).collect());
                assert_eq!(earlier, None, "a k-mer is stored twice");
            }
        }
        assert!(part.facts.iter().map(|facts| facts.kmers).eq(counts));
    }
    table
}

fn held(samples: &[Vec<u8>]) -> Samples {
    let strings: Vec<_> = samples
        .iter()
        .map(|bases| String::from_utf8_lossy(bases))
        .collect();
    Samples::from_strings(&vec!["sample"; samples.len()], &strings).unwrap()
}

fn plan(shape: Shape, bytes: usize, folder: &Path) -> Plan {
    Plan {
        shape,
        filter: ReadFilter::default(),
        slice: Slice::ALL,
        bytes,
        folder: folder.join("spill"),
        must_spill: false,
    }
}

/// The parts, and the digest.
fn build(samples: &Samples, base: &[Index], plan: &Plan, threads: usize) -> (Vec<Index>, u64) {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()
        .unwrap();
    let job = &Job::default();
    pool.install(
        || match gather(samples, base.iter().map(Ok), plan, job).unwrap() {
            Gathered::Whole(index) => (vec![index], 0),
            Gathered::Spilled {
                bins,
                blank,
                digest,
            } => {
                let stem = plan.folder.join("part");
                // Enough for a minimizer that every sample has.
                let bytes = plan.bytes.max(blank.names.len() * 2_000);
                let (written, _) = write_parts(&blank, &bins, &stem, bytes, 1 << 20, job).unwrap();
                let parts = written
                    .iter()
                    .map(|part| Index::open(&part.path).unwrap())
                    .collect();
                std::fs::remove_dir_all(&plan.folder).unwrap();
                (parts, digest)
            }
        },
    )
}

#[test]
fn any_budget_gives_the_plain_table() {
    let (folder, samples) = (tempfile::tempdir().unwrap(), cohort(300));
    for (k, stranded) in [(5, false), (12, true), (31, false), (63, false)] {
        let shape = Shape { k, stranded };
        let expected = plain(&samples, shape, 1);
        for (bytes, threads) in [(4_000, 1), (100_000, 3), (700_000, 2), (1 << 30, 2)] {
            let plan = plan(shape, bytes, folder.path());
            let (parts, _) = build(&held(&samples), &[], &plan, threads);
            assert!(table(&parts) == expected, "k = {k}, {bytes} bytes");
            assert!(bytes > 4_000 || parts.len() > 1);
        }
    }
}

#[test]
fn long_relatives_with_repeats_on_either_strand_give_the_plain_table() {
    let (folder, rng) = (tempfile::tempdir().unwrap(), &mut Rng::seed_from_u64(9));
    let mut root = dna(rng, 5_000);
    root.extend_from_within(1_000..2_500);
    root.extend(b"AACACCCAC".repeat(20));
    let mut samples: Vec<Vec<u8>> = vec![root];
    for n in 1..70usize {
        let parent = samples[rng.random_range(..n)].clone();
        let mut child = mutated(rng, &parent, n % 4);
        child.rotate_left(n % 3 * 700);
        if n % 5 == 0 {
            let complement = |base| b"TGCAN"[b"ACGTN".iter().position(|b| b == base).unwrap()];
            child = child.iter().rev().map(complement).collect();
        }
        samples.push(child);
    }
    for (k, stranded) in [(19, true), (63, false)] {
        let shape = Shape { k, stranded };
        let expected = plain(&samples, shape, 1);
        for (bytes, threads) in [(1_500_000, 2), (1 << 30, 3)] {
            let plan = plan(shape, bytes, folder.path());
            let (parts, _) = build(&held(&samples), &[], &plan, threads);
            assert!(table(&parts) == expected, "k = {k}, {bytes} bytes");
        }
    }
}

#[test]
fn reads_that_match_the_text_are_counted_as_plainly() {
    let (folder, rng) = (tempfile::tempdir().unwrap(), &mut Rng::seed_from_u64(11));
    let (shape, root) = (Shape::new(25, false).unwrap(), dna(rng, 2_000));
    let (mut files, mut joined) = (Vec::new(), Vec::new());
    // The last is too thin to have a valley.
    for (number, n_reads) in [600, 600, 600, 20].into_iter().enumerate() {
        let genome = mutated(rng, &root, 10);
        let mut read = |n: usize| {
            let start = rng.random_range(..genome.len() - 80);
            String::from_utf8(mutated(rng, &genome[start..start + 80], n % 3)).unwrap()
        };
        let reads: Vec<String> = (0..n_reads).map(&mut read).collect();
        let record = |read| format!("@r\n{read}\n+\n{}\n", "I".repeat(80));
        let path = folder.path().join(number.to_string());
        std::fs::write(&path, reads.iter().map(record).collect::<String>()).unwrap();
        files.push(vec![path]);
        joined.push(reads.join("N").into_bytes());
    }
    let samples = Samples::from_files(vec![String::new(); 4], &files, &Job::default()).unwrap();
    let (mut expected, mut depths) = (Table::new(), Vec::new());
    for (sample, bases) in joined.iter().enumerate() {
        let (mut counts, mut spectrum) = (BTreeMap::new(), [0; 200]);
        kmers(bases, shape).for_each(|kmer| *counts.entry(kmer).or_insert(0) += 1);
        counts.values().for_each(|&count| spectrum[count] += 1);
        let depth = crate::index::depth::valley(&spectrum);
        for (kmer, _) in counts.into_iter().filter(|&(_, n)| n >= depth as usize) {
            expected.entry(kmer).or_default().insert(sample);
        }
        depths.push(u64::from(depth));
    }
    assert!(depths[2] > 1 && depths[3] == 1);
    for (bytes, threads) in [(1 << 30, 3), (2_000_000, 1), (200_000, 2)] {
        let (parts, _) = build(&samples, &[], &plan(shape, bytes, folder.path()), threads);
        assert!(
            parts[0]
                .facts
                .iter()
                .map(|facts| facts.min_depth)
                .eq(depths.clone())
        );
        assert!(table(&parts) == expected, "{bytes} bytes");
    }
}

#[test]
fn what_fits_touches_no_disk() {
    let plan = plan(
        Shape {
            k: 31,
            stranded: false,
        },
        1 << 26,
        Path::new("/no/such/folder"),
    );
    assert_eq!(build(&held(&cohort(50)), &[], &plan, 2).0.len(), 1);
}

#[test]
fn slices_share_the_kmers_out_and_agree_on_the_digest() {
    let (folder, samples) = (tempfile::tempdir().unwrap(), cohort(70));
    let shape = Shape {
        k: 21,
        stranded: false,
    };
    let shard = |samples: &[Vec<u8>], i, bytes| {
        let plan = Plan {
            slice: Slice::ALL.nth(i, 3),
            must_spill: true,
            ..plan(shape, bytes, folder.path())
        };
        build(&held(samples), &[], &plan, 2)
    };
    let (parts, digests): (Vec<_>, BTreeSet<_>) = [(0, 5_000), (1, 200_000), (2, 1 << 30)]
        .map(|(i, bytes)| shard(&samples, i, bytes))
        .into_iter()
        .unzip();
    assert!(table(&parts.into_iter().flatten().collect::<Vec<_>>()) == plain(&samples, shape, 1));
    assert_eq!(digests.len(), 1);
    let mut other = samples.clone();
    other[5][9] = if other[5][9] == b'A' { b'C' } else { b'A' };
    assert!(!digests.contains(&shard(&other, 0, 1 << 30).1));
}

#[test]
fn appending_works_from_and_to_any_form() {
    let (folder, samples) = (tempfile::tempdir().unwrap(), cohort(150));
    let shape = Shape {
        k: 25,
        stranded: false,
    };
    let expected = plain(&samples, shape, 1);
    for (before, after) in [
        (1 << 30, 1 << 30),
        (1 << 30, 50_000),
        (1 << 30, 400_000),
        (50_000, 1 << 30),
    ] {
        let (base, _) = build(
            &held(&samples[..70]),
            &[],
            &plan(shape, before, folder.path()),
            2,
        );
        let (parts, _) = build(
            &held(&samples[70..]),
            &base,
            &plan(shape, after, folder.path()),
            2,
        );
        assert!(table(&parts) == expected, "{before} bytes, then {after}");
    }
}

#[test]
fn files_too_large_to_hold_are_streamed() {
    let (folder, rng) = (tempfile::tempdir().unwrap(), &mut Rng::seed_from_u64(5));
    let shape = Shape {
        k: 21,
        stranded: false,
    };
    let (long, genome) = (dna(rng, 300_000), dna(rng, 6_000));
    let mut read = |_| {
        let (start, errors) = (
            rng.random_range(..genome.len() - 100),
            rng.random_range(..2usize),
        );
        String::from_utf8(mutated(rng, &genome[start..start + 100], errors)).unwrap()
    };
    let reads: Vec<String> = (0..3000).map(&mut read).collect();
    let fastq: String = reads
        .iter()
        .map(|read| format!("@r\n{read}\n+\n{}\n", "I".repeat(100)))
        .collect();
    let paths = ["long.fa", "reads.fq"].map(|name| folder.path().join(name));
    std::fs::write(&paths[0], [b">long\n", &long[..]].concat()).unwrap();
    std::fs::write(&paths[1], fastq).unwrap();
    let files = [
        vec![paths[0].clone()],
        vec![paths[1].clone()],
        vec![paths[0].clone(); 2],
    ];
    let samples = Samples::from_files(vec![String::new(); 3], &files, &Job::default()).unwrap();

    let mut seen = BTreeSet::new();
    for bytes in [1 << 30, 1_500_000] {
        let plan = Plan {
            must_spill: true,
            ..plan(shape, bytes, folder.path())
        };
        let (parts, digest) = build(&samples, &[], &plan, 2);
        let facts = parts[0]
            .facts
            .iter()
            .map(|facts| (facts.letters, facts.min_depth));
        let depth = parts[0].facts[1].min_depth;
        assert!(depth > 1 && facts.eq([(300_000, 0), (300_000, depth), (600_000, 0)]));
        let mut expected = plain(&[long.clone(), vec![], long.clone()], shape, 1);
        expected.extend(plain(
            &[vec![], reads.join("N").into()],
            shape,
            depth as usize,
        ));
        assert!(table(&parts) == expected, "{bytes} bytes");
        seen.insert((depth, digest));
    }
    assert_eq!(seen.len(), 1);
}

#[test]
fn bins_that_are_too_large_are_split() {
    let (folder, shape) = (tempfile::tempdir().unwrap(), Shape::new(31, false).unwrap());
    let samples = [dna(&mut Rng::seed_from_u64(7), 100_000)];
    // A bin holds 195 k-mers on average, and this leaves room for 125.
    let (parts, _) = build(&held(&samples), &[], &plan(shape, 4_000, folder.path()), 1);
    assert!(parts.iter().all(|part| part.facts[0].kmers < 400));
    assert!(table(&parts) == plain(&samples, shape, 1));
}
