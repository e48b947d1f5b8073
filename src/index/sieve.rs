//! Telling the k-mers that surely occur once from those that may be repeated, without a table.
//!
//! Hashes are dealt into heaps, so that each heap can go through Bloom filters that fit the cache:
//! every hash into one, and those that it held already into another. That other filter has the
//! answer. It errs only by calling a single k-mer repeated.

use std::ops::Range;

use multiversion::multiversion;
use rayon::prelude::*;

use super::kmer::Shape;
use super::memory::prefetch;
use crate::input::Window;
use crate::{Job, Result};

/// What the sieve holds for each k-mer.
pub const BYTES_PER_KMER: usize = 5;

const HEAPS: usize = 256;
/// Of each filter, for each k-mer.
const FILTER_BITS: usize = 12;
/// Few enough to deal in the second-level cache.
const KMERS_PER_TASK: usize = 1 << 15;

/// The k-mers that start in some pieces of a text. One thread takes them all.
pub type Kmers<'a> = (&'a [Window], &'a [Range<usize>]);

/// Cuts and groups `pieces` into shares that suit a thread.
pub fn tasks(pieces: impl Iterator<Item = Range<usize>>) -> Vec<Vec<Range<usize>>> {
    let (mut tasks, mut open, mut room) = (Vec::new(), Vec::new(), KMERS_PER_TASK);
    for mut piece in pieces {
        while !piece.is_empty() {
            let n = piece.len().min(room);
            open.push(piece.start..piece.start + n);
            (piece.start, room) = (piece.start + n, room - n);
            if room == 0 {
                tasks.push(std::mem::take(&mut open));
                room = KMERS_PER_TASK;
            }
        }
    }
    tasks.push(open);
    tasks
}

/// For each of `asked`, those of its k-mers that may occur a second time, there or in `others`.
pub fn repeated(
    shape: Shape,
    asked: &[Kmers],
    others: &[Kmers],
    job: &Job,
) -> Result<Vec<Vec<Range<usize>>>> {
    let deal_all = |all: &[Kmers]| {
        let dealt = all.par_iter().map_init(Vec::new, |hashes, &kmers| {
            job.check().map(|()| deal(shape, kmers, hashes))
        });
        dealt.collect::<Result<Vec<_>>>()
    };
    let (mut dealt, others) = (deal_all(asked)?, deal_all(others)?);
    let mut heaps: Vec<Vec<&mut [u32]>> = (0..HEAPS).map(|_| Vec::new()).collect();
    for Dealt { marks, starts, .. } in &mut dealt {
        let mut marks = &mut marks[..];
        for (heap, ends) in heaps.iter_mut().zip(starts.windows(2)) {
            heap.extend(marks.split_off_mut(..(ends[1] - ends[0]) as usize));
        }
    }
    (heaps.into_par_iter().enumerate()).try_for_each(|(number, mut heap)| {
        sift(
            &mut heap,
            &others
                .iter()
                .map(|other| other.heap(number))
                .collect::<Vec<_>>(),
        );
        job.check()
    })?;
    let answers = dealt.into_par_iter().zip(asked);
    Ok(answers
        .map(|(dealt, (_, pieces))| dealt.answer(pieces))
        .collect())
}

struct Dealt {
    /// Each k-mer's heap, in the order of the k-mers.
    heaps: Vec<u8>,
    /// More of each hash, heap by heap. [`sift`] replaces it with 1 if it may be repeated, else 0.
    marks: Vec<u32>,
    starts: Box<[u32; HEAPS + 1]>,
}

impl Dealt {
    fn heap(&self, number: usize) -> &[u32] {
        &self.marks[self.starts[number] as usize..self.starts[number + 1] as usize]
    }

    fn answer(mut self, pieces: &[Range<usize>]) -> Vec<Range<usize>> {
        let (mut heaps, mut found) = (self.heaps.iter(), Vec::<Range<usize>>::new());
        // Read in order, they arrive quickly, and then fit the first cache.
        let marks: Vec<bool> = self.marks.iter().map(|&mark| mark == 1).collect();
        for piece in pieces {
            for (start, &heap) in piece.clone().zip(&mut heaps) {
                let next = &mut self.starts[usize::from(heap)];
                *next += 1;
                if marks[*next as usize - 1] {
                    match found.last_mut() {
                        Some(last) if last.end == start && start > piece.start => last.end += 1,
                        _ => found.push(start..start + 1),
                    }
                }
            }
        }
        found
    }
}

/// `hashes` is scratch space.
#[multiversion(targets(
    "x86_64+avx512f+avx512dq+avx512bw+avx512vl+bmi1+bmi2+lzcnt",
    "x86_64+avx2+bmi1+bmi2+lzcnt"
))]
fn deal(shape: Shape, kmers: Kmers, hashes: &mut Vec<u64>) -> Dealt {
    let ((text, pieces), mut buffer) = (kmers, [0; 64]);
    hashes.clear();
    for piece in pieces {
        if piece.len() == 1 {
            hashes.push(shape.hash_at(text, piece.start));
            continue;
        }
        for start in piece.clone().step_by(64) {
            hashes.extend_from_slice(shape.hash_some(text, start..piece.end, &mut buffer));
        }
    }
    let heaps: Vec<u8> = hashes.iter().map(|hash| (hash >> 56) as u8).collect();
    let mut starts = Box::new([0; HEAPS + 1]);
    heaps
        .iter()
        .for_each(|&heap| starts[usize::from(heap) + 1] += 1);
    (0..HEAPS).for_each(|heap| starts[heap + 1] += starts[heap]);
    let (mut marks, mut next) = (vec![0; hashes.len()], *starts);
    for hash in hashes.iter() {
        let next = &mut next[(hash >> 56) as usize];
        marks[*next as usize] = (hash >> 24) as u32;
        *next += 1;
    }
    Dealt {
        heaps,
        marks,
        starts,
    }
}

#[multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt"))]
fn sift(asked: &mut [&mut [u32]], others: &[&[u32]]) {
    let lengths = asked.iter().map(|marks| marks.len());
    let n: usize = lengths.chain(others.iter().map(|marks| marks.len())).sum();
    // A word of each filter. All the bits for one mark lie in it.
    let mut words = vec![[0u64; 2]; FILTER_BITS * n / 64 + 1];
    let len = words.len() as u64;
    let word = |mark: u32| ((u64::from(mark) * len) >> 32) as usize;
    let bits = |mark: u32| 1u64 << (mark & 63) | 1 << (mark >> 6 & 63) | 1 << (mark >> 12 & 63);
    for &marks in others {
        marks
            .iter()
            .for_each(|&mark| words[word(mark)][0] |= bits(mark));
    }
    for (i, marks) in asked.iter().enumerate() {
        let later = asked.get(i + 2).map_or(&[][..], |later| later);
        later.iter().step_by(16).for_each(|mark| prefetch(mark));
        for &mark in marks.iter() {
            let ([seen, again], bits) = (&mut words[word(mark)], bits(mark));
            *again |= std::hint::select_unpredictable(bits & !*seen == 0, bits, 0);
            *seen |= bits;
        }
    }
    for marks in asked {
        for mark in marks.iter_mut() {
            *mark = u32::from(bits(*mark) & !words[word(*mark)][1] == 0);
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;
    use crate::input::Packed;

    #[test]
    fn every_repeat_is_found_and_little_else() {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        let mut bases = Packed::default();
        (0..100_000).for_each(|_| bases.push_code(rng.random_range(..4)));
        let words = bases.words().to_vec();
        bases.push_reverse_complement(&words, 100..200);
        bases.push_range(&words, 50_000..50_100, |window| window);
        let [asked, others] = [0..100_070, 100_100..100_170].map(|all| tasks([all].into_iter()));
        let [asked, others] = [&asked, &others].map(|tasks| {
            let kmers = tasks.iter().map(|pieces| (bases.words(), &pieces[..]));
            kmers.collect::<Vec<_>>()
        });
        let found = repeated(
            Shape::new(31, false).unwrap(),
            &asked,
            &others,
            &Job::default(),
        );
        let found: Vec<usize> = found.unwrap().into_iter().flatten().flatten().collect();
        let mut planted = (100..170).chain(50_000..50_070).chain(100_000..100_070);
        assert!(planted.all(|start| found.contains(&start)));
        assert!(found.len() < 1_000);
    }
}
