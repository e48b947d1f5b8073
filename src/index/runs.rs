//! Collapsing a set of k-mers into maximal runs.
//!
//! Call a (k−1)-mer a node. Two k-mers join at a node when no third k-mer of the set touches it.
//! The result depends on the set alone, not on how the text happens to be cut:
//!
//! 1. Cut the pieces at every node that occurs more than once.
//! 2. Link the ends that meet at a node and may join there.
//! 3. Follow the links.

use std::ops::Range;

use multiversion::multiversion;

use super::kmer::{Kmer, Shape};
use super::memory::{prefetch, slot};
use super::text;
use crate::input::Window;
use crate::{Job, Result};

/// Segment s has the ends 2s, on its left, and 2s + 1.
type End = usize;

/// The runs of the k-mers that start in `pieces`, which are in order, as they are spelled.
pub fn join(
    text: &[Window],
    shape: Shape,
    pieces: &[Range<usize>],
    job: &Job,
) -> Result<Vec<Vec<u8>>> {
    if shape.k == 1 {
        let letters = pieces
            .iter()
            .flat_map(|piece| shape.roll(text, piece.clone()));
        return Ok(letters.map(|letter| letter.spell(1)).collect());
    }
    let node = Shape {
        k: shape.k - 1,
        ..shape
    };
    let segments = split(pieces, repeated_nodes(text, node, pieces, job)?);
    let links = link(text, node, &segments);

    let mut runs = Vec::new();
    let mut visited = vec![false; segments.len()];
    let lefts = (0..links.len()).step_by(2);
    let loose =
        (0..links.len()).filter(|&end| links[end].is_none() && (end % 2 == 0 || !shape.stranded));
    // Whatever is left once every loose end has been followed lies on a cycle.
    for first in loose.chain(lefts) {
        if visited[first / 2] {
            continue;
        }
        job.check()?;
        let (mut run, mut next) = (Vec::new(), Some(first));
        while let Some(end) = next.filter(|end| !visited[end / 2]) {
            visited[end / 2] = true;
            let (segment, from) = (&segments[end / 2], run.len().saturating_sub(node.k));
            run.truncate(from);
            text::spell(text, segment.start..segment.end + node.k, &mut run);
            if end % 2 == 1 {
                reverse_complement(&mut run[from..]);
            }
            next = links[end ^ 1];
        }
        runs.push(if next.is_some() {
            open_cycle(run, shape)
        } else {
            canonical(run, shape)
        });
    }
    Ok(runs)
}

/// A Bloom filter whose bits for one hash share a word.
struct Filter(Vec<u64>);

impl Filter {
    fn new(bits: usize) -> Self {
        Self(vec![0; bits / 64 + 1])
    }

    #[inline(always)]
    fn word(&mut self, hash: u64) -> &mut u64 {
        let at = slot(hash, self.0.len());
        &mut self.0[at]
    }

    #[inline(always)]
    fn bits(hash: u64) -> u64 {
        [6, 12, 18, 24]
            .iter()
            .fold(0, |bits, shift| bits | 1 << (hash >> shift & 63))
    }

    #[inline(always)]
    fn may_hold(&mut self, hash: u64) -> bool {
        Self::bits(hash) & !*self.word(hash) == 0
    }

    #[inline(always)]
    fn insert(&mut self, hash: u64) {
        *self.word(hash) |= Self::bits(hash);
    }
}

/// In order, the positions of nodes that occur more than once, and of a harmless few others.
#[multiversion(targets(
    "x86_64+avx512f+avx512dq+avx512bw+avx512vl+bmi1+bmi2+lzcnt",
    "x86_64+avx2+bmi1+bmi2+lzcnt"
))]
fn repeated_nodes(
    text: &[Window],
    node: Shape,
    pieces: &[Range<usize>],
    job: &Job,
) -> Result<Vec<usize>> {
    let batches = pieces.iter().flat_map(|piece| {
        (piece.start..piece.end + 1)
            .step_by(64)
            .map(|start| (start, (piece.end + 1 - start).min(64)))
    });
    let mut seen = Filter::new(16 * pieces.iter().map(|piece| piece.len() + 1).sum::<usize>());
    let (mut again, mut hashes) = (Vec::new(), [0; 64]);
    for (start, n) in batches.clone() {
        job.check()?;
        node.hash_many(text, start, &mut hashes[..n]);
        hashes[..n]
            .iter()
            .for_each(|&hash| prefetch(seen.word(hash)));
        for &hash in &hashes[..n] {
            if seen.may_hold(hash) {
                again.push(hash);
            }
            seen.insert(hash);
        }
    }
    let mut suspects = Filter::new(128 * again.len());
    again.into_iter().for_each(|hash| suspects.insert(hash));
    let mut repeated = Vec::new();
    for (start, n) in batches {
        job.check()?;
        node.hash_many(text, start, &mut hashes[..n]);
        for (position, &hash) in (start..).zip(&hashes[..n]) {
            if suspects.may_hold(hash) {
                repeated.push(position);
            }
        }
    }
    Ok(repeated)
}

fn split(pieces: &[Range<usize>], cuts: Vec<usize>) -> Vec<Range<usize>> {
    let mut cuts = cuts.into_iter().peekable();
    let mut segments = Vec::new();
    for piece in pieces {
        let mut start = piece.start;
        while let Some(cut) = cuts.next_if(|&cut| cut < piece.end) {
            if cut > start {
                segments.push(start..cut);
                start = cut;
            }
        }
        segments.push(start..piece.end);
    }
    segments
}

/// A k-mer at the end of a segment, touching a node.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Touch {
    node: Kmer,
    kmer_position: usize,
    /// Whether the k-mer follows the node as that is spelled. A palindrome has no sides.
    follows: Option<bool>,
    end: End,
}

/// For each end, the end that it joins.
fn link(text: &[Window], node: Shape, segments: &[Range<usize>]) -> Vec<Option<End>> {
    let touch = |end: End| {
        let (segment, is_left) = (&segments[end / 2], end.is_multiple_of(2));
        let written = node.read(text, if is_left { segment.start } else { segment.end });
        let spelled = node.canonical(written);
        Touch {
            node: spelled,
            kmer_position: if is_left {
                segment.start
            } else {
                segment.end - 1
            },
            follows: (node.stranded || written != node.twin(written))
                .then_some(is_left == (written == spelled)),
            end,
        }
    };
    let mut touches: Vec<Touch> = (0..2 * segments.len()).map(touch).collect();
    touches.sort_unstable();
    let mut links = vec![None; touches.len()];
    for meeting in touches.chunk_by(|a, b| a.node == b.node) {
        // A k-mer such as AAAA touches its node twice, and still counts as one.
        let mut kmers = meeting.chunk_by(|a, b| a.kmer_position == b.kmer_position);
        let (Some(ones), Some(others), None) = (kmers.next(), kmers.next(), kmers.next()) else {
            continue;
        };
        let mut pairs = ones
            .iter()
            .flat_map(|one| others.iter().map(move |other| (one, other)));
        if let Some((one, other)) =
            pairs.find(|(one, other)| one.follows.is_none() || one.follows != other.follows)
        {
            (links[one.end], links[other.end]) = (Some(other.end), Some(one.end));
        }
    }
    links
}

fn complement(letter: u8) -> u8 {
    letter
        ^ if letter & 2 == 0 {
            b'A' ^ b'T'
        } else {
            b'C' ^ b'G'
        }
}

fn reverse_complement(letters: &mut [u8]) {
    letters.reverse();
    letters
        .iter_mut()
        .for_each(|letter| *letter = complement(*letter));
}

fn canonical(mut run: Vec<u8>, shape: Shape) -> Vec<u8> {
    if !shape.stranded
        && run
            .iter()
            .rev()
            .map(|&letter| complement(letter))
            .lt(run.iter().copied())
    {
        reverse_complement(&mut run);
    }
    run
}

/// Spells a cycle from its smallest k-mer.
fn open_cycle(run: Vec<u8>, shape: Shape) -> Vec<u8> {
    let period = run.len() + 1 - shape.k;
    let mut strands = vec![run.clone(), run];
    reverse_complement(&mut strands[1]);
    strands.truncate(if shape.stranded { 1 } else { 2 });
    let starts = strands
        .iter()
        .flat_map(|strand| (0..period).map(move |start| (strand, start)));
    let (strand, start) = starts
        .min_by_key(|&(strand, start)| &strand[start..start + shape.k])
        .expect("a run has a k-mer");
    strand[..period]
        .iter()
        .cycle()
        .skip(start)
        .take(strand.len())
        .copied()
        .collect()
}
