//! Matching a sample against a frozen text, which threads can share.
//!
//! Each look-up needs the match before it, and waits for memory twice: for the table, then for the
//! text. So a sample is followed at several places at once, and each step is taken for all of them
//! before any result is used.

use std::ops::Range;

use multiversion::multiversion;

use super::dictionary::Interval;
use super::memory::prefetch;
use super::text::Matcher;
use crate::input::{Packed, Sample, Window};
use crate::{Job, Result};

const LANES: usize = 16;
/// K-mers that a lane takes at a time.
const STRETCH: usize = 1 << 14;
/// At most this many k-mers are left untried after a miss.
const LONGEST_LEAP: usize = 1024;

#[derive(Clone)]
struct Lane {
    starts: Range<usize>,
    hash: u64,
    leap: usize,
}

/// Finds most of a sample's known k-mers. Returns the rest of it, which holds every new one.
pub fn trace(
    matcher: Matcher,
    sample: &Sample,
    found: &mut Vec<Interval>,
    job: &Job,
) -> Result<Packed> {
    let (k, bases) = (matcher.shape.k, sample.bases.words());
    let cut = |run: Range<usize>| {
        run.clone()
            .step_by(STRETCH)
            .map(move |start| start..run.end.min(start + STRETCH))
    };
    let mut missed = follow(
        matcher,
        bases,
        &mut sample.kmer_starts(k).flat_map(cut),
        found,
        job,
    )?;
    missed.sort_unstable_by_key(|starts| starts.start);
    let mut rest = Packed::default();
    for joined in missed.chunk_by(|a, b| a.end == b.start) {
        rest.push_range(
            bases,
            joined[0].start..joined[joined.len() - 1].end + k - 1,
            |window| window,
        );
        rest.push_break();
    }
    Ok(rest)
}

/// Returns the starts of the k-mers that were not found, or not tried.
#[multiversion(targets("x86_64+avx2+gfni+bmi1+bmi2+lzcnt", "x86_64+avx2+bmi1+bmi2+lzcnt"))]
fn follow(
    matcher: Matcher,
    bases: &[Window],
    stretches: &mut dyn Iterator<Item = Range<usize>>,
    found: &mut Vec<Interval>,
    job: &Job,
) -> Result<Vec<Range<usize>>> {
    let shape = matcher.shape;
    // One changed base spoils k k-mers, so the first leap after a miss is k.
    let mut waiting = stretches
        .map(|starts| Lane {
            starts,
            hash: 0,
            leap: shape.k,
        })
        .fuse();
    let (mut lanes, mut missed) = (Vec::with_capacity(LANES), Vec::new());
    loop {
        job.check()?;
        lanes.retain(|lane: &Lane| !lane.starts.is_empty());
        lanes.extend(waiting.by_ref().take(LANES - lanes.len()));
        if lanes.is_empty() {
            return Ok(missed);
        }
        for lane in &mut lanes {
            lane.hash = shape.hash_at(bases, lane.starts.start);
            matcher.table.prefetch(lane.hash);
        }
        for lane in &lanes {
            matcher.prefetch_text(lane.hash);
            prefetch(bases.as_ptr().wrapping_add(lane.starts.start / 64 + 5));
        }
        for Lane { starts, hash, leap } in &mut lanes {
            if let Some(place) = matcher.locate(bases, starts.clone(), *hash) {
                found.push([place.start as u32, place.end as u32]);
                (starts.start, *leap) = (starts.start + place.len(), shape.k);
            } else {
                let end = starts.end.min(starts.start + *leap);
                missed.push(starts.start..end);
                (starts.start, *leap) = (end, LONGEST_LEAP.min(2 * *leap));
            }
        }
    }
}
