//! The gravest consequence of every run of an index, without walking through it.

use rayon::prelude::*;

use super::follow::align;
use super::{Consequence, Genome, encode, place};
use crate::{Job, Result};

/// How far from a change genes are sought.
const NEAR: i64 = 200;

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
            let place = place(&self.reference, &codes)?;
            let span = place.span(&self.reference);
            if place.score == codes.len() as i64 {
                return Some((span, Vec::new()));
            }
            let edits = align(&self.reference, &codes, 0..codes.len(), &place)?.edits;
            let around = edits.first()?.span.start - NEAR..edits.last()?.span.end + NEAR;
            let genes = self.overlapping(place.contig, around).into_iter();
            let changes = genes.flat_map(|gene| self.changes_to(gene, &edits));
            let changes = changes.map(|change| (change.span.start, change.consequence));
            let outside = edits
                .iter()
                .map(|edit| (edit.span.start, Consequence::Intergenic));
            Some((span, changes.chain(outside).collect::<Vec<_>>()))
        };
        let surveyed = runs.par_iter().map(|run| job.check().map(|()| survey(run)));
        let surveyed: Vec<_> = surveyed.collect::<Result<_>>()?;

        let mut sites = Vec::new();
        for (run, &count) in surveyed.iter().zip(carriers) {
            let changes = run.iter().flat_map(|(_, changes)| changes);
            sites.extend(changes.map(|&(at, consequence)| (at, u64::MAX - count, consequence)));
        }
        sites.par_sort_unstable();
        let verdicts = surveyed.par_iter().map(|run| {
            let Some((span, changes)) = run else {
                return Verdict::Unplaced;
            };
            let own = changes.iter().map(|&(_, consequence)| consequence).min();
            let consequence = own.or_else(|| {
                let later = &sites[sites.partition_point(|site| site.0 < span.start)..];
                let within = later.iter().take_while(|site| site.0 < span.end);
                Some(
                    within
                        .map(|&(_, rarity, consequence)| (rarity, consequence))
                        .min()?
                        .1,
                )
            });
            consequence.map_or(Verdict::Unchanged, Verdict::Changed)
        });
        Ok(verdicts.collect())
    }
}
