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
use super::memory::{Pages, prefetch, slot};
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

/// The positions of nodes that occur more than once, and a harmless few that only hash alike.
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
    let n_slots = pieces.iter().map(|piece| piece.len() + 1).sum::<usize>() * 2;
    let (mut few, mut many);
    // A slot holds part of a node's hash and its position, which is never 0.
    let slots: &mut [[u32; 2]] = if n_slots < 1 << 17 {
        few = vec![[0; 2]; n_slots];
        &mut few
    } else {
        many = Pages::zeroed(n_slots)?;
        &mut many
    };
    let (mut repeated, mut hashes) = (Vec::new(), [0; 64]);
    for piece in pieces {
        for start in (piece.start..=piece.end).step_by(64) {
            job.check()?;
            let hashes = &mut hashes[..(piece.end + 1 - start).min(64)];
            node.hash_many(text, start, hashes);
            hashes
                .iter()
                .for_each(|&hash| prefetch(&slots[slot(hash, n_slots)]));
            for (position, &hash) in (start..).zip(&*hashes) {
                let (mut at, tag) = (slot(hash, n_slots), (hash >> 8) as u32);
                while slots[at][1] != 0 && slots[at][0] != tag {
                    at = if at + 1 == n_slots { 0 } else { at + 1 };
                }
                match slots[at][1] {
                    0 => slots[at] = [tag, position as u32],
                    earlier => repeated.extend([earlier as usize, position]),
                }
            }
        }
    }
    Ok(repeated)
}

fn split(pieces: &[Range<usize>], mut cuts: Vec<usize>) -> Vec<Range<usize>> {
    cuts.sort_unstable();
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
