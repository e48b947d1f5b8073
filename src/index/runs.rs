//! Collapsing a set of k-mers into maximal runs.
//!
//! Call a (k−1)-mer a node. Two k-mers join at a node when no third k-mer of the set touches it.
//! The result depends on the set alone, not on how the text happens to be cut:
//!
//! 1. Cut the pieces at every node that occurs more than once.
//! 2. Link the ends that meet at a node and may join there.
//! 3. Follow the links.

use std::ops::Range;

use super::kmer::{Kmer, Shape};
use super::memory::prefetch;
use super::{repeats, text};
use crate::input::{Packed, Window};
use crate::{Job, Result};

/// Segment s has the ends 2s, on its left, and 2s + 1.
type End = usize;

/// In place of a link: the end joins no other, or its segment is in a run already.
const LOOSE: End = End::MAX;
const FOLLOWED: End = End::MAX - 1;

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
    let segments = split(pieces, repeats::inner(text, node, pieces, job)?);
    let mut links = link(text, node, &segments);

    let (mut runs, mut bases) = (Vec::new(), Packed::default());
    let is_loose = |end: &End| links[*end] == LOOSE && (end.is_multiple_of(2) || !shape.stranded);
    let loose: Vec<End> = (0..links.len()).filter(is_loose).collect();
    // Whatever is left once every loose end has been followed lies on a cycle.
    for first in loose.into_iter().chain((0..links.len()).step_by(2)) {
        if links[first] == FOLLOWED {
            continue;
        }
        job.check()?;
        let (mut end, mut path) = (first, Vec::new());
        while end != LOOSE && links[end] != FOLLOWED {
            path.push(end);
            prefetch(&segments[end / 2]);
            links[end] = FOLLOWED;
            end = std::mem::replace(&mut links[end ^ 1], FOLLOWED);
        }
        bases.clear();
        for (step, &end) in path.iter().enumerate() {
            if let Some(later) = path.get(step + 8) {
                prefetch(&text[segments[later / 2].start / 64]);
            }
            let Range { start, end: last } = segments[end / 2];
            let shared = if step == 0 { 0 } else { node.k };
            if end % 2 == 0 {
                bases.push_range(text, start + shared..last + node.k, |window| window);
            } else {
                bases.push_reverse_complement(text, start..last + node.k - shared);
            }
        }
        let mut run = Vec::new();
        text::spell(bases.words(), 0..bases.len(), &mut run);
        runs.push(if end == LOOSE {
            canonical(run, shape)
        } else {
            open_cycle(run, shape)
        });
    }
    Ok(runs)
}

fn split(pieces: &[Range<usize>], cuts: Vec<usize>) -> Vec<Range<usize>> {
    let mut segments = Vec::with_capacity(pieces.len() + cuts.len());
    let mut cuts = cuts.into_iter().peekable();
    for piece in pieces {
        let mut start = piece.start;
        while let Some(cut) = cuts.next_if(|&cut| cut < piece.end) {
            segments.push(start..cut);
            start = cut;
        }
        segments.push(start..piece.end);
    }
    segments
}

/// A k-mer at the end of a segment, touching a node.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Touch {
    node: Kmer,
    kmer_position: u32,
    /// Whether the k-mer follows the node as that is spelled. A palindrome has no sides.
    follows: Option<bool>,
    end: End,
}

/// For each end, the end that it joins.
fn link(text: &[Window], node: Shape, segments: &[Range<usize>]) -> Vec<End> {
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
            } as u32,
            follows: (node.stranded || written != node.twin(written))
                .then_some(is_left == (written == spelled)),
            end,
        }
    };
    let mut touches: Vec<Touch> = (0..2 * segments.len()).map(touch).collect();
    // Any order that brings equal nodes together will do, so most of it is by one cheap word.
    let word = |touch: &Touch| touch.node.hi.rotate_left(32) ^ touch.node.lo;
    touches.sort_unstable_by_key(word);
    for alike in touches.chunk_by_mut(|a, b| word(a) == word(b)) {
        if alike.len() > 2 {
            alike.sort_unstable();
        }
    }
    let mut links = vec![LOOSE; touches.len()];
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
            (links[one.end], links[other.end]) = (other.end, one.end);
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
