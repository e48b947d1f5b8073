//! Matching a sample against a frozen text, which threads can share.
//!
//! Each look-up needs the match before it, and waits for memory twice: for the table, then for the
//! text. So a sample is followed at several places at once, and each step is taken for all of them
//! before any result is used.

use std::ops::Range;

use multiversion::multiversion;

use super::dictionary::{Interval, Labelled, interval};
use super::memory::prefetch;
use super::text::Matcher;
use crate::input::{Packed, Sample, Window};
use crate::{Job, Result};

const LANES: usize = 16;
/// K-mers that a lane takes at a time.
const STRETCH: usize = 1 << 14;
/// At most this many k-mers are left untried after a miss.
const LONGEST_LEAP: usize = 1024;
/// K-mers that are tried to learn whether a sample is like the text.
const PROBES: usize = 64;

#[derive(Clone)]
struct Lane {
    label: u32,
    starts: Range<usize>,
    hash: u64,
    /// How many k-mers before `starts` have been passed over.
    skipped: usize,
}

/// Whether the text has a good share of a sample's k-mers, by a few of them.
pub fn is_related(matcher: Matcher, sample: &Sample) -> bool {
    let (shape, bases) = (matcher.shape, sample.bases.words());
    let starts = sample
        .range
        .clone()
        .step_by(sample.range.len() / PROBES + 1);
    let is_known = |&start: &usize| {
        (matcher.locate(bases, start..start + 1, shape.hash_at(bases, start))).is_some()
    };
    starts.filter(is_known).nth(PROBES / 8).is_some()
}

/// Finds most of the known k-mers in `range`. Returns the rest, which holds every new one.
pub fn trace(
    matcher: Matcher,
    bases: &Packed,
    range: Range<usize>,
    found: &mut Vec<Interval>,
    job: &Job,
) -> Result<Packed> {
    let k = matcher.shape.k;
    let cut = |run: Range<usize>| {
        let starts = run.clone().step_by(STRETCH);
        starts.map(move |start| (0, start..run.end.min(start + STRETCH)))
    };
    let stretches = &mut bases.kmer_starts(range, k).flat_map(cut);
    let missed = follow(
        matcher,
        bases.words(),
        stretches,
        |_, interval| found.push(interval),
        job,
    )?;
    let joined = missed.chunk_by(|(_, a), (_, b)| a.end == b.start);
    let pieces = joined.map(|joined| joined[0].1.start..joined[joined.len() - 1].1.end);
    Ok(Packed::of_kmers(bases.words(), pieces, k))
}

/// Gives `found` the matches of `pieces`, with their labels. Returns, in order, the k-mers that
/// were not found, or not tried.
#[multiversion(targets("x86_64+avx2+gfni+bmi1+bmi2+lzcnt", "x86_64+avx2+bmi1+bmi2+lzcnt"))]
pub fn follow<F: FnMut(u32, Interval)>(
    matcher: Matcher,
    bases: &[Window],
    pieces: &mut dyn Iterator<Item = Labelled>,
    mut found: F,
    job: &Job,
) -> Result<Vec<Labelled>> {
    let shape = matcher.shape;
    let lane = |(label, starts)| Lane {
        label,
        starts,
        hash: 0,
        skipped: 0,
    };
    let mut waiting = pieces.map(lane).fuse();
    let mut lanes: Vec<Lane> = waiting.by_ref().take(LANES).collect();
    let mut missed = Vec::new();
    while !lanes.is_empty() {
        job.check()?;
        for lane in &mut lanes {
            lane.hash = shape.hash_at(bases, lane.starts.start);
            matcher.table.prefetch(lane.hash);
        }
        for lane in &lanes {
            matcher.prefetch_text(lane.hash);
            prefetch(bases.as_ptr().wrapping_add(lane.starts.start / 64 + 5));
        }
        for lane in &mut lanes {
            let Lane {
                label,
                starts,
                hash,
                skipped,
            } = lane;
            let (start, passed) = (starts.start, *skipped);
            if let Some((place, earlier)) =
                matcher.locate_around(bases, starts.clone(), passed, *hash)
            {
                if earlier < passed {
                    missed.push((*label, start - passed..start - earlier));
                }
                (starts.start, *skipped) = (start + place.len() - earlier, 0);
                found(*label, interval(place));
            } else {
                // One changed base spoils k k-mers, so the first leap after a miss is k.
                let leap = passed.clamp(shape.k, LONGEST_LEAP).min(starts.len());
                (starts.start, *skipped) = (start + leap, passed + leap);
            }
            if starts.start == starts.end {
                if *skipped > 0 {
                    missed.push((*label, starts.end - *skipped..starts.end));
                }
                if let Some(next) = waiting.next() {
                    *lane = next;
                }
            }
        }
        lanes.retain(|lane| !lane.starts.is_empty());
    }
    radsort::sort_by_key(&mut missed, |(_, starts)| starts.start);
    Ok(missed)
}

/// Looks up every k-mer of `pieces`. Returns those that the text lacks.
#[multiversion(targets(
    "x86_64+avx512f+avx512dq+avx512bw+avx512vl+gfni+bmi1+bmi2+lzcnt",
    "x86_64+avx2+bmi1+bmi2+lzcnt"
))]
pub fn search(
    matcher: Matcher,
    bases: &[Window],
    pieces: &[Range<usize>],
    found: &mut Vec<Interval>,
) -> Packed {
    let (shape, mut buffer) = (matcher.shape, [0; 64]);
    if matcher.text.iter().all(|window| window.ok == 0) {
        return Packed::of_kmers(bases, pieces.iter().cloned(), shape.k);
    }
    let mut absent: Vec<Range<usize>> = Vec::new();
    for (i, piece) in pieces.iter().enumerate() {
        if let Some(later) = pieces.get(i + 4) {
            matcher.table.prefetch(shape.hash_at(bases, later.start));
        }
        let mut start = piece.start;
        while start < piece.end {
            let (first, hashes) = (start, shape.hash_some(bases, start..piece.end, &mut buffer));
            hashes.iter().for_each(|&hash| matcher.table.prefetch(hash));
            while let Some(&hash) = hashes.get(start - first) {
                if let Some(place) = matcher.locate(bases, start..piece.end, hash) {
                    start += place.len();
                    found.push(interval(place));
                    continue;
                }
                match absent.last_mut() {
                    Some(last) if last.end == start => last.end += 1,
                    _ => absent.push(start..start + 1),
                }
                start += 1;
            }
        }
    }
    Packed::of_kmers(bases, absent, shape.k)
}
