//! Two classes of samples, and how strongly a word or a matrix tells them apart.

use rayon::prelude::*;

use super::matrix::Matrix;
use super::sample::{Sample, Site};
use crate::merit::{Priors, Scorer, fisher};
use crate::{Job, Result};

/// Thinning keeps this many samples of a class, however long they are.
const MIN_THINNED: usize = 200;

pub struct Contrast<'a> {
    pub samples: Vec<&'a Sample>,
    /// Samples in A and in B.
    pub totals: [u32; 2],
    pub stranded: bool,
    pub job: &'a Job,
    /// The bases of class A.
    pub bases: [u64; 4],
    scorer: Scorer,
}

/// The threshold at which a matrix best separates the classes.
pub struct Cut {
    pub width: usize,
    pub threshold: u16,
    pub log_evidence: f64,
    /// The best site of each sample of A that reaches the threshold, with the sample's row.
    pub sites: Vec<(usize, Site)>,
}

impl<'a> Contrast<'a> {
    pub fn new(samples: Vec<&'a Sample>, stranded: bool, job: &'a Job) -> Result<Self> {
        let totals = count_classes(samples.iter().copied());
        // Jeffreys's prior on the rates asks as much of a rare word as of a common one.
        let priors = Priors {
            shape: (0.5, 0.5),
            ..Priors::uniform(0.5, 0.5)
        };
        Ok(Self {
            scorer: Scorer::new(totals[0].into(), totals[1].into(), priors)?.tabulated(),
            bases: samples
                .iter()
                .filter(|s| s.in_a)
                .fold([0; 4], |sum, s| s.add_bases(sum)),
            samples,
            totals,
            stranded,
            job,
        })
    }

    /// The first samples of each class, up to `bases`. `None` unless that leaves out at least half.
    pub fn thinned(&self, bases: usize) -> Result<Option<Self>> {
        let size = |samples: &[&Sample]| samples.iter().map(|s| s.len()).sum::<usize>();
        let (mut kept, mut taken) = (self.samples.clone(), [(0, 0); 2]);
        kept.retain(|sample| {
            let (count, length) = &mut taken[usize::from(sample.in_a)];
            (*count, *length) = (*count + 1, *length + sample.len());
            *count <= MIN_THINNED || *length <= bases
        });
        (2 * size(&kept) <= size(&self.samples))
            .then(|| Self::new(kept, self.stranded, self.job))
            .transpose()
    }

    pub fn in_fold(&self, fold: usize) -> impl Iterator<Item = &'a Sample> {
        self.samples.iter().copied().filter(move |s| s.fold == fold)
    }

    pub fn without_fold(&self, fold: usize) -> Result<Self> {
        let rest = self.samples.iter().copied().filter(|s| s.fold != fold);
        Self::new(rest.collect(), self.stranded, self.job)
    }

    /// The log evidence for a feature, if it is commoner in A.
    pub fn log_evidence(&self, cell: [u32; 2]) -> Option<f64> {
        let statistics = || self.scorer.statistics(cell[0].into(), cell[1].into());
        favours_a(cell, self.totals).then(|| statistics().log_evidence)
    }

    /// Tries every threshold. `None` if the matrix favours A at none of them.
    pub fn cut(&self, matrix: &Matrix) -> Result<Option<Cut>> {
        let best: Vec<Option<Site>> = (self.samples.par_iter())
            .map(|sample| self.job.check().ok().and_then(|()| matrix.best(sample)))
            .collect();
        self.job.check()?;
        let mut ranked: Vec<u32> = (best.iter().zip(&self.samples))
            .filter_map(|(site, sample)| Some(u32::from((*site)?.score) << 1 | sample.in_a as u32))
            .collect();
        ranked.sort_unstable();

        let mut cell = [0, 0];
        let mut chosen: Option<(f64, u16)> = None;
        while let Some(entry) = ranked.pop() {
            cell[usize::from(entry & 1 == 0)] += 1;
            let (score, next) = (entry >> 1, ranked.last().map(|next| next >> 1));
            if next != Some(score)
                && let Some(evidence) = self.log_evidence(cell)
                && chosen.is_none_or(|(most, _)| evidence > most)
            {
                // Halfway down to the next score leaves room for sites like the weakest one.
                let threshold = (score + next.unwrap_or(score)).div_ceil(2);
                chosen = Some((evidence, threshold as u16));
            }
        }
        Ok(chosen.map(|(log_evidence, threshold)| Cut {
            width: matrix.width(),
            threshold,
            log_evidence,
            sites: (best.into_iter().enumerate())
                .filter_map(|(row, site)| Some((row, site?)))
                .filter(|&(row, site)| self.samples[row].in_a && site.score >= threshold)
                .collect(),
        }))
    }
}

/// How many of `samples` are in A and in B.
pub fn count_classes<'a>(samples: impl Iterator<Item = &'a Sample>) -> [u32; 2] {
    samples.fold([0, 0], |mut counts, sample| {
        counts[usize::from(!sample.in_a)] += 1;
        counts
    })
}

/// Fisher's two-sided test, as a logarithm to base 10. 0 unless the cell favours A.
pub fn log10_p(cell: [u32; 2], totals: [u32; 2]) -> f64 {
    match favours_a(cell, totals) {
        true => fisher(cell[0], cell[1], totals[0], totals[1]),
        false => 0.0,
    }
}

fn favours_a([n_a, n_b]: [u32; 2], [total_a, total_b]: [u32; 2]) -> bool {
    u64::from(n_a) * u64::from(total_b) > u64::from(n_b) * u64::from(total_a)
}
