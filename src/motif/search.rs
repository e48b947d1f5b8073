//! Finds motifs one at a time: fit on the training samples, test on the rest, erase, repeat.

use rayon::prelude::*;

use super::contrast::{Contrast, count_classes, favours_a};
use super::holdout::{HELD_OUT_EVERY, Role, split};
use super::matrix::Matrix;
use super::refine::best_matrix;
use super::sample::{Sample, Site, composition};
use crate::merit::{Priors, Scorer, fisher};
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
    /// Fisher's two-sided test of `held_out_cell`; 0 unless it favours A.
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
    pub held_out: [u32; 2],
    pub repeats: [u32; 2],
    /// The base frequencies of class B.
    pub background: [f64; 4],
}

/// `sources[row]` is the row that a sample is a shuffle of, or else its own.
/// `job` advances by one for each motif found.
pub fn find_motifs(
    sequences: Vec<Vec<u8>>,
    in_a: &[bool],
    sources: &[usize],
    options: &Options,
    job: &Job,
) -> Result<Findings> {
    let roles = split(&sequences, in_a, sources, options.stranded, options.seed);
    let samples = (sequences.into_par_iter().zip(in_a))
        .map(|(bases, &in_a)| Sample::new(bases, in_a))
        .collect();
    let mut study = Study {
        samples,
        roles,
        stranded: options.stranded,
    };
    let mut findings = Findings {
        motifs: Vec::new(),
        tried: 0,
        held_out: count_classes(study.with_role(Role::HeldOut)),
        repeats: count_classes(study.with_role(Role::Repeat)),
        background: composition(study.samples.iter().filter(|s| !s.in_a), options.stranded),
    };
    let training = count_classes(study.with_role(Role::Train));
    let [distinct_a, distinct_b] = [0, 1].map(|class| training[class] + findings.held_out[class]);
    if distinct_a.min(distinct_b) < HELD_OUT_EVERY as u32 {
        refuse!(
            "Class A has {distinct_a} distinct sequences and class B has {distinct_b}. Each needs \
             at least {HELD_OUT_EVERY}, so that some can be held out to test a motif. \
             Give more sequences, or rank words with `kmerit scan`."
        );
    }

    let mut misses = 0;
    while findings.motifs.len() < options.top && misses < MAX_MISSES {
        let training = study.with_role(Role::Train).collect();
        let training = Contrast::new(training, options.stranded, job)?;
        let Some((matrix, threshold)) = best_matrix(&training)? else {
            break;
        };
        let sites: Vec<Vec<Site>> = (study.samples.par_iter())
            .map(|sample| job.check().map(|()| matrix.sites(sample, threshold)))
            .collect::<Result<_>>()?;
        let motif = study.describe(&matrix, &sites, job)?;
        findings.tried += 1;
        misses += 1;
        if motif.log10_p <= options.max_p.log10() {
            findings.motifs.push(motif);
            job.advance(1);
            misses = 0;
        }
        for (sample, sites) in study.samples.iter_mut().zip(&sites) {
            sample.erase(sites, matrix.width());
        }
    }
    Ok(findings)
}

struct Study {
    samples: Vec<Sample>,
    roles: Vec<Role>,
    stranded: bool,
}

impl Study {
    fn with_role(&self, role: Role) -> impl Iterator<Item = &Sample> {
        (self.samples.iter().zip(&self.roles))
            .filter_map(move |(sample, &its)| (its == role).then_some(sample))
    }

    /// `sites` holds each sample's sites, best first.
    fn describe(&self, matrix: &Matrix, sites: &[Vec<Site>], job: &Job) -> Result<Motif> {
        let rows = || (0..sites.len()).filter(|&row| !sites[row].is_empty());
        let held_out_rows = rows().filter(|&row| self.roles[row] == Role::HeldOut);
        let cell = count_classes(rows().map(|row| &self.samples[row]));
        let totals = count_classes(self.samples.iter());
        let held_out_cell = count_classes(held_out_rows.map(|row| &self.samples[row]));
        let held_out = count_classes(self.with_role(Role::HeldOut));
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
            log10_p: match favours_a(held_out_cell, held_out) {
                true => fisher(held_out_cell[0], held_out_cell[1], held_out[0], held_out[1]),
                false => 0.0,
            },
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
