//! Finds motifs one at a time: fit, test by cross-fitting, erase, repeat.

use rayon::prelude::*;

use super::contrast::{Contrast, count_classes};
use super::crossfit::{Tested, fit_and_test};
use super::folds::{Design, FOLDS, deal};
use super::matrix::Matrix;
use super::sample::{Sample, Site, composition};
use crate::merit::{Priors, Scorer};
use crate::{Job, Result, refuse};

/// The search ends once this many motifs in a row fail their test.
const MAX_MISSES: usize = 2;
/// HOMER raises smaller probabilities to this.
const HOMER_FLOOR: f64 = 0.001;

pub struct Options {
    pub top: usize,
    pub max_p: f64,
    pub stranded: bool,
    pub seed: u64,
}

/// Pairs of counts are for classes A and B.
pub struct Motif {
    /// The bases in each column, over the best site of each sample of A that has one.
    pub counts: Vec<[u32; 4]>,
    pub cell: [u32; 2],
    pub held_out_cell: [u32; 2],
    /// The merit of `cell`, times the probability from `held_out_cell` that the motif is real.
    pub score: f64,
    pub log10_p: f64,
    /// The sum of ln(p / 0.25) over the columns of `counts` that best separates the classes.
    pub homer_threshold: f64,
    /// In both classes, by row and start.
    pub sites: Vec<Occurrence>,
}

pub struct Occurrence {
    pub row: usize,
    pub start: u32,
    pub reverse: bool,
    pub log_odds: f64,
}

pub struct Findings {
    pub motifs: Vec<Motif>,
    /// Matrices tested, those that failed included.
    pub tried: usize,
    /// For each row, whether it fits and tests motifs. Repeats do not.
    pub counted: Vec<bool>,
    /// The base frequencies of class B.
    pub background: [f64; 4],
}

/// `job` advances by one for each motif found.
pub fn find_motifs(
    sequences: Vec<Vec<u8>>,
    design: &Design,
    options: &Options,
    job: &Job,
) -> Result<Findings> {
    let dealt = deal(&sequences, design, options.stranded, options.seed);
    let mut study = Study {
        samples: (sequences.into_par_iter().zip(design.in_a))
            .map(|(bases, &in_a)| Sample::new(bases, in_a))
            .collect(),
        counted: dealt.iter().map(|&(row, _)| row).collect(),
        stranded: options.stranded,
    };
    let class_b = study.samples.iter().filter(|sample| !sample.in_a);
    let mut findings = Findings {
        motifs: Vec::new(),
        tried: 0,
        counted: vec![false; study.samples.len()],
        background: composition(
            class_b.fold([0; 4], |sum, s| s.add_bases(sum)),
            options.stranded,
        ),
    };
    for (row, fold) in dealt {
        (study.samples[row].fold, findings.counted[row]) = (fold, true);
    }
    let [distinct_a, distinct_b] = count_classes(study.counted());
    let trains = |fold| !count_classes(study.counted().filter(|s| s.fold != fold)).contains(&0);
    if distinct_a.min(distinct_b) < FOLDS as u32 || !(0..FOLDS).all(trains) {
        refuse!(
            "Class A has {distinct_a} distinct sequences and class B has {distinct_b}. Each needs \
             at least {FOLDS} that do not overlap, so that some can be held out to test a motif. \
             Give more sequences, or rank words with `kmerit scan`."
        );
    }

    let mut misses = 0;
    while findings.motifs.len() < options.top && misses < MAX_MISSES {
        let all = Contrast::new(study.counted().collect(), options.stranded, job)?;
        let Some(tested) = fit_and_test(&all)? else {
            break;
        };
        let sites: Vec<Vec<Site>> = (study.samples.par_iter())
            .map(|sample| {
                job.check()
                    .map(|()| tested.matrix.sites(sample, tested.threshold))
            })
            .collect::<Result<_>>()?;
        findings.tried += 1;
        misses += 1;
        if tested.log10_p <= options.max_p.log10() {
            findings.motifs.push(study.describe(&tested, &sites, job)?);
            job.advance(1);
            misses = 0;
        }
        for (sample, sites) in study.samples.iter_mut().zip(&sites) {
            sample.erase(sites, tested.matrix.width());
        }
    }
    Ok(findings)
}

struct Study {
    samples: Vec<Sample>,
    /// The rows that fit and test motifs, in an order that does not depend on the input's.
    counted: Vec<usize>,
    stranded: bool,
}

impl Study {
    fn counted(&self) -> impl Iterator<Item = &Sample> {
        self.counted.iter().map(|&row| &self.samples[row])
    }

    /// `sites` holds each sample's sites, best first.
    fn describe(&self, tested: &Tested, sites: &[Vec<Site>], job: &Job) -> Result<Motif> {
        let (matrix, held_out_cell) = (&tested.matrix, tested.held_out_cell);
        let rows = || (0..sites.len()).filter(|&row| !sites[row].is_empty());
        let cell = count_classes(rows().map(|row| &self.samples[row]));
        let totals = count_classes(self.samples.iter());
        let held_out = count_classes(self.counted());
        let statistics = |cell: [u32; 2], totals: [u32; 2]| -> Result<_> {
            let scorer = Scorer::new(
                totals[0].into(),
                totals[1].into(),
                Priors::uniform(0.5, 0.5),
            )?;
            Ok(scorer.statistics(cell[0].into(), cell[1].into()))
        };

        let mut counts = vec![[0; 4]; matrix.width()];
        for row in rows().filter(|&row| self.samples[row].in_a) {
            self.samples[row].tally(sites[row][0], matrix.width(), &mut counts);
        }
        let mut occurrences: Vec<Occurrence> = rows()
            .flat_map(|row| sites[row].iter().map(move |site| (row, site)))
            .map(|(row, site)| Occurrence {
                row,
                start: site.start,
                reverse: site.reverse,
                log_odds: matrix.nats(site.score),
            })
            .collect();
        occurrences.sort_by_key(|site| (site.row, site.start));

        Ok(Motif {
            homer_threshold: self.homer_threshold(&counts, job)?,
            counts,
            cell,
            held_out_cell,
            score: statistics(cell, totals)?.merit * statistics(held_out_cell, held_out)?.p_causal,
            log10_p: tested.log10_p,
            sites: occurrences,
        })
    }

    fn homer_threshold(&self, counts: &[[u32; 4]], job: &Job) -> Result<f64> {
        let weigh = |column: &[u32; 4]| {
            let sites = f64::from(column.iter().sum::<u32>());
            column.map(|count| libm::log((f64::from(count) / sites).max(HOMER_FLOOR) / 0.25))
        };
        let matrix = Matrix::new(&counts.iter().map(weigh).collect::<Vec<_>>(), self.stranded);
        let cut = Contrast::new(self.samples.iter().collect(), self.stranded, job)?.cut(&matrix)?;
        // Where nothing separates the classes, a site is what beats a uniform background.
        Ok(cut.map_or(0.0, |cut| matrix.nats(cut.threshold)))
    }
}
