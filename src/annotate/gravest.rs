//! The gravest consequence of every run of an index, without walking through it.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::follow::align;
use super::reference::pack;
use super::strand::turned;
use super::{CHANGE, Consequence, Genome, Place, Reference, encode};
use crate::{Job, Result};

/// How far from a change genes are sought.
const NEAR: i64 = 200;

/// The bases of a word that is sought, the most words of a run, and the most copies of each.
const WORD: usize = 15;
const MAX_WORDS: usize = 12;
const MAX_COPIES: usize = 8;
/// So many matches in a row place a run that does not match in step, as after a gap.
const SURE: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Changed(Consequence),
    Unchanged,
    Unplaced,
}

impl Genome {
    /// `carriers` has the number of samples with each run. A run that equals the reference gets
    /// the consequence of the commonest change that another run shows within it.
    pub fn gravest<S: AsRef<str> + Sync>(
        &self,
        runs: &[S],
        carriers: &[u64],
        job: &Job,
    ) -> Result<Vec<Verdict>> {
        let survey = |run: &S| {
            let codes = encode(run.as_ref())?;
            let place = rough_place(&self.reference, &codes)?;
            let span = place.span(&self.reference);
            if place.score == codes.len() as i64 {
                return Some((span, Vec::new()));
            }
            let edits = align(&self.reference, &codes, 0..codes.len(), &place)?.edits;
            let around = edits.first()?.span.start - NEAR..edits.last()?.span.end + NEAR;
            let genes = self.overlapping(place.contig, around).into_iter();
            let changes = genes.flat_map(|gene| self.changes_to(gene, &edits));
            let mut changes: Vec<_> = changes
                .map(|change| (change.span, change.consequence))
                .collect();
            if changes.is_empty() {
                changes.extend(
                    edits
                        .into_iter()
                        .map(|edit| (edit.span, Consequence::Intergenic)),
                );
            }
            Some((span, changes))
        };
        let surveyed = runs.par_iter().map(|run| job.check().map(|()| survey(run)));
        let surveyed: Vec<_> = surveyed.collect::<Result<_>>()?;

        let mut sites = Vec::new();
        for (run, &count) in surveyed.iter().zip(carriers) {
            let changes = run.iter().flat_map(|(_, changes)| changes);
            sites.extend(
                changes.map(|(at, consequence)| (at.start, at.end, Reverse(count), *consequence)),
            );
        }
        sites.par_sort_unstable();
        let verdicts = surveyed.par_iter().map(|run| {
            let Some((span, changes)) = run else {
                return Verdict::Unplaced;
            };
            let own = changes.iter().map(|(_, consequence)| *consequence).min();
            let consequence = own.or_else(|| {
                let later = &sites[sites.partition_point(|site| site.0 < span.start)..];
                let within = later.iter().take_while(|site| site.0 < span.end);
                // A gap in a repeat spares the runs that end within the repeat.
                let within = within.filter(|site| site.1 <= span.end && site.1 > span.start);
                let commonest = within.min_by_key(|site| (site.2, site.3))?;
                Some(commonest.3)
            });
            consequence.map_or(Verdict::Unchanged, Verdict::Changed)
        });
        Ok(verdicts.collect())
    }
}

/// A place from a few exact words. It is many times quicker to find than the best place, and is
/// that one unless the run has many changes or many copies.
fn rough_place(reference: &Reference, forward: &[u8]) -> Option<Place> {
    let (length, backward) = (forward.len(), turned(forward));
    let last = length.checked_sub(WORD)?;
    let offsets = (0..last).step_by((last / MAX_WORDS).max(WORD / 2));
    let mut best: Option<Place> = None;
    for offset in [last].into_iter().chain(offsets) {
        for (codes, reverse) in [(forward, false), (&backward[..], true)] {
            let word = &codes[offset..offset + WORD];
            let packed = pack(word);
            let found = reference.candidates(word).iter().map(|&at| at as usize);
            let copies = found.filter(|&at| reference.differences(packed, at, WORD) == 0);
            for at in copies.take(MAX_COPIES) {
                let (contig, span) = reference.contig_at(at);
                let start = at.checked_sub(offset + span.start);
                let Some(start) = start.filter(|start| start + length <= span.len()) else {
                    continue;
                };
                let (mut changes, mut matched, mut longest) = (0, 0, 0);
                for (ours, theirs) in codes.iter().zip(&reference.text[at - offset..]) {
                    changes += usize::from(ours != theirs);
                    matched = if ours == theirs { matched + 1 } else { 0 };
                    longest = longest.max(matched);
                }
                let score = length as i64 - CHANGE * changes as i64;
                if (8 * changes <= length || longest >= SURE)
                    && best.is_none_or(|best| score > best.score)
                {
                    let end = start + length;
                    best = Some(Place {
                        contig,
                        start,
                        end,
                        reverse,
                        count: 1,
                        score,
                    });
                }
            }
        }
        if best.is_some_and(|best| best.score >= length as i64 - CHANGE) {
            break;
        }
    }
    best
}
