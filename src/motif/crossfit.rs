//! One motif, and its test by cross-fitting: each fold is tested with a matrix built without it.
//!
//! The folds' counts are not independent, since each fold helps to build the others' matrices. So
//! Fisher's test of their sum is never reported as smaller than a p-value that is valid outright.

use std::f64::consts::{LN_10, LOG10_2};

use super::contrast::{Contrast, count_classes, log10_p};
use super::folds::FOLDS;
use super::matrix::Matrix;
use super::refine::{Candidate, race};
use super::seed::{Seed, seeds};
use crate::Result;

/// A large study is first searched in this many bases of each class, and then in more...
const PILOT_BASES: [usize; 2] = [60_000, 400_000];
/// ...until the winner has this much log evidence.
const DECISIVE_NATS: f64 = 50.0;
/// No chance word has this much log evidence.
const CERTAIN_NATS: f64 = 25.0;
/// Past this the valid p-value has settled the matter, and no longer limits the one reported.
const SETTLED_LOG10_P: f64 = -10.0;

pub struct Tested {
    /// Fitted to all samples.
    pub matrix: Matrix,
    pub threshold: u16,
    /// Samples of A and B with a site of the matrix that was built without their fold.
    pub held_out_cell: [u32; 2],
    pub log10_p: f64,
}

/// `None` if no word favours A.
pub fn fit_and_test(all: &Contrast) -> Result<Option<Tested>> {
    for bases in PILOT_BASES {
        if let Some(pilot) = all.thinned(bases)?
            && let Some(search) = Search::of(&pilot)?
            && search.winner.log_evidence >= DECISIVE_NATS
        {
            return search.test(all);
        }
    }
    Search::of(all)?.map_or(Ok(None), |search| search.test(all))
}

struct Search<'a> {
    /// The samples searched, in A and B.
    totals: [u32; 2],
    winner: Candidate,
    /// For each fold, the other samples and their seeds.
    trainings: Vec<(Contrast<'a>, Vec<Seed>)>,
}

impl<'a> Search<'a> {
    fn of(searched: &Contrast<'a>) -> Result<Option<Self>> {
        let trainings = (0..FOLDS).map(|fold| searched.without_fold(fold));
        let trainings: Vec<Contrast> = trainings.collect::<Result<_>>()?;
        let mut seeds = seeds(searched, &trainings)?;
        Ok(race(searched, &seeds.remove(0))?.map(|winner| Self {
            totals: searched.totals,
            winner,
            trainings: trainings.into_iter().zip(seeds).collect(),
        }))
    }

    fn test(self, all: &Contrast) -> Result<Option<Tested>> {
        let (seed, was_pilot) = (&self.winner.seed, self.totals != all.totals);
        let (mut held_out_cell, mut best_fold) = ([0; 2], 0f64);
        for (fold, (training, seeds)) in self.trainings.iter().enumerate() {
            // Where several motifs are beyond doubt, every fold must test the same one.
            let same = |s: &Seed| s.log_evidence >= CERTAIN_NATS && s.is_like(seed, all.stranded);
            let seeds = seeds
                .iter()
                .position(same)
                .map_or(&seeds[..], |at| &seeds[at..=at]);
            let mut fitted = race(training, seeds)?;
            if was_pilot && let Some(candidate) = fitted {
                fitted = candidate.moved_to(&all.without_fold(fold)?)?;
            }
            let Some(Candidate {
                matrix, threshold, ..
            }) = fitted
            else {
                continue;
            };
            let holders = (all.in_fold(fold)).filter(|sample| {
                matrix
                    .best(sample)
                    .is_some_and(|site| site.score >= threshold)
            });
            let cell = count_classes(holders);
            held_out_cell = [0, 1].map(|class| held_out_cell[class] + cell[class]);
            best_fold = best_fold.min(log10_p(cell, count_classes(all.in_fold(fold))));
        }
        // Two of Bonferroni's bounds, at half the level each: over the folds, and over all words.
        let by_fold = best_fold + libm::log10(FOLDS as f64);
        let by_word = log10_p(seed.cell, self.totals) - seed.log_prior / LN_10;
        let valid = (by_fold.min(by_word) + LOG10_2).min(0.0);
        let pooled = log10_p(held_out_cell, all.totals);

        let mut winner = self.winner;
        if was_pilot {
            let Some(moved) = winner.moved_to(all)? else {
                return Ok(None);
            };
            winner = moved;
            winner.finish(all)?;
        }
        Ok(Some(Tested {
            matrix: winner.matrix,
            threshold: winner.threshold,
            held_out_cell,
            log10_p: if valid < SETTLED_LOG10_P {
                pooled
            } else {
                pooled.max(valid)
            },
        }))
    }
}
