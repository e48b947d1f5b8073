//! The changes that a placed feature stands for: its own, or those of the samples that lack it.

use std::cmp::Reverse;
use std::ops::Range;

use rayon::prelude::*;

use super::detours::{Detour, detours, run_up};
use super::extend::{nearly_all, shared_flank};
use super::follow::align;
use super::graph::{Graph, Set, Side};
use super::strand::Strand;
use super::{Change, Genome, Place, encode};
use crate::{Job, Result};

/// The carriers' bases on each side of a feature that complete its codons and show its gaps.
const CONTEXT: usize = 30;
/// A change is listed if one in so many of the samples without the feature has it.
const LISTED: usize = 20;
/// The anchors that one thread searches at a time.
const STRETCH: i64 = 256;

#[derive(Debug, Default)]
pub struct Finding {
    pub changes: Vec<Change>,
    /// The changes are those of the samples that lack the feature.
    pub in_others: bool,
}

/// What is to be read from the index about the samples that lack a feature.
struct Question {
    others: Set,
    gene: usize,
    span: Range<i64>,
    anchors: Range<i64>,
}

/// Gathers the samples of equal changes, which keep the order in which they were met.
pub(super) fn tally(tallies: &mut Vec<(Change, Set)>, change: Change, samples: &Set) {
    let is_same = |known: &Change| known.gene == change.gene && known.name == change.name;
    match tallies.iter_mut().find(|(known, _)| is_same(known)) {
        Some((_, known)) => known.add(samples),
        None => tallies.push((change, samples.clone())),
    }
}

impl Genome {
    /// Each hit is a feature, its place, and the gene by which its changes are to be named.
    pub fn find_changes<S: AsRef<str> + Sync>(
        &self,
        hits: &[(S, Place, usize)],
        graph: Option<&Graph>,
        job: &Job,
    ) -> Result<Vec<Finding>> {
        let own = |(feature, place, gene): &(S, Place, usize)| {
            job.check()?;
            let codes = encode(feature.as_ref());
            let found = codes.and_then(|codes| self.own_changes(&codes, place, *gene, graph));
            Ok(found.unwrap_or_default())
        };
        let rows: Vec<_> = hits.par_iter().map(own).collect::<Result<_>>()?;
        let questions = rows.iter().filter_map(|(_, question)| question.as_ref());
        let found = match graph {
            Some(graph) => self.detours_for(questions, graph, job)?,
            None => Vec::new(),
        };
        let answer = |(changes, question): (Vec<Change>, Option<Question>)| {
            let theirs = question.and_then(|asked| self.others_changes(&asked, &changes, &found));
            Finding {
                in_others: theirs.is_some(),
                changes: theirs.unwrap_or(changes),
            }
        };
        Ok(rows.into_par_iter().map(answer).collect())
    }

    fn own_changes(
        &self,
        codes: &[u8],
        place: &Place,
        gene: usize,
        graph: Option<&Graph>,
    ) -> Option<(Vec<Change>, Option<Question>)> {
        let strand = Strand::forward(&self.reference, place.contig);
        let graph = graph.filter(|graph| codes.len() >= graph.k);
        let graph = graph.map(|graph| (graph, graph.carriers(codes)));
        let (mut changes, mut span) = (Vec::new(), place.span(&self.reference));
        if place.score < codes.len() as i64 {
            let [left, right] = [Side::Left, Side::Right].map(|side| match &graph {
                Some((graph, carriers)) => {
                    shared_flank(graph, codes, carriers, side, |_, added| {
                        added.len() < CONTEXT
                    })
                }
                None => Vec::new(),
            });
            let whole: Vec<u8> = left
                .iter()
                .rev()
                .chain(codes)
                .chain(&right)
                .copied()
                .collect();
            let core = left.len()..left.len() + codes.len();
            let aligned = align(&self.reference, &whole, core, place)?;
            (changes, span) = (self.changes_near(gene, &aligned.edits), aligned.span);
            changes.retain(|change| change.touches(&span));
            if changes.is_empty() {
                return None;
            }
        }
        let question = graph.and_then(|(graph, carriers)| {
            let (others, k) = (graph.analysed.without(&carriers), graph.k as i64);
            // A change that the others have too is the reference's own, and explains nothing.
            let may_be_shared = |change: &Change| {
                let around = change.span.start + 1 - k..change.span.start + k;
                let unchanged = graph.touching(around.map(|at| strand.base(at)));
                nearly_all(others.without(&unchanged).count(), others.count())
            };
            (!others.is_empty() && changes.iter().all(may_be_shared)).then(|| Question {
                anchors: run_up(graph, &strand, span.start, &others, others.count() / LISTED)
                    ..span.end + 1 - k,
                others,
                gene,
                span,
            })
        });
        Some((changes, question))
    }

    /// Every detour that any question needs, each found once, in order.
    fn detours_for<'a>(
        &self,
        questions: impl Iterator<Item = &'a Question>,
        graph: &Graph,
        job: &Job,
    ) -> Result<Vec<Detour>> {
        let mut wanted: Vec<_> = questions
            .map(|asked| (asked.anchors.clone(), asked.gene))
            .collect();
        wanted.sort_by_key(|(anchors, _)| anchors.start);
        let (mut stretches, mut done) = (Vec::new(), 0);
        for (anchors, gene) in wanted {
            let strand = Strand::forward(&self.reference, self.genes[gene].contig);
            let starts = (anchors.start.max(done)..anchors.end).step_by(STRETCH as usize);
            stretches.extend(starts.map(|start| (strand, start..anchors.end.min(start + STRETCH))));
            done = done.max(anchors.end);
        }
        let search = |(strand, anchors)| {
            job.check()?;
            Ok(detours(graph, &self.reference, strand, anchors))
        };
        let found: Vec<_> = stretches
            .into_par_iter()
            .map(search)
            .collect::<Result<_>>()?;
        Ok(found.into_iter().flatten().collect())
    }

    /// Commonest first. None if they do not account for half of those samples, or if `own`, the
    /// feature's changes, already tell its carriers from them.
    fn others_changes(
        &self,
        asked: &Question,
        own: &[Change],
        found: &[Detour],
    ) -> Option<Vec<Change>> {
        let [first, end] = [asked.anchors.start, asked.anchors.end]
            .map(|at| found.partition_point(|detour| detour.anchor < at));
        let mut tallies = Vec::new();
        for detour in found.get(first..end)? {
            let samples = detour.samples.and(&asked.others);
            // Edits further off than these share neither a codon nor a frame with the span's.
            let near = asked.span.start - 100..asked.span.end + 100;
            let first = detour
                .edits
                .partition_point(|edit| edit.span.end < near.start);
            let end = detour
                .edits
                .partition_point(|edit| edit.span.start < near.end);
            if !samples.is_empty() && first < end {
                let changes = self.changes_near(asked.gene, &detour.edits[first..end]);
                let within = changes
                    .into_iter()
                    .filter(|change| change.touches(&asked.span));
                within.for_each(|change| tally(&mut tallies, change, &samples));
            }
        }
        let total = asked.others.count();
        for change in own {
            let shared = tallies
                .iter()
                .position(|(theirs, _)| theirs.name == change.name)?;
            nearly_all(tallies.remove(shared).1.count(), total).then_some(())?;
        }
        let mut explained = asked.others.none();
        tallies
            .iter()
            .for_each(|(_, samples)| explained.add(samples));
        let strand = self.genes[asked.gene].strand(&self.reference);
        tallies.sort_by_cached_key(|(change, samples)| {
            let along = strand.orient(change.span.clone()).start;
            (Reverse(samples.count()), along, change.name.clone())
        });
        let least = total.div_ceil(LISTED).min(tallies.first()?.1.count());
        let listed = tallies
            .into_iter()
            .filter(|(_, samples)| samples.count() >= least);
        (2 * explained.count() >= total).then(|| listed.map(|(change, _)| change).collect())
    }
}
