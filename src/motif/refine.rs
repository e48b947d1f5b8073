//! From seeds to the matrix that best separates the classes.
//!
//! A step aligns the best site of each sample of A that passes the matrix's threshold, keeps the
//! informative columns of that alignment and its flanks, and makes a new matrix of them.

use super::contrast::{Contrast, Cut};
use super::matrix::{MAX_WIDTH, Matrix};
use super::sample::{Site, composition};
use super::seed::Seed;
use crate::Result;

/// Every candidate takes this many steps...
const FIRST_STEPS: usize = 3;
/// ...and the best third of them up to this many more.
const FINAL_STEPS: usize = 20;
/// A candidate is finished after this many steps in a row each raise its log evidence by
/// less than the share [`MIN_GAIN`].
const PATIENCE: usize = 2;
const MIN_GAIN: f64 = 0.005;
const FLANK: usize = 14;
const MIN_WIDTH: usize = 4;

/// A column earns its place by this many nats for each site, so that many sites do not make
/// every faint bias a column...
const NATS_PER_SITE: f64 = 0.04;
/// ...and by this many in all.
const NATS_PER_COLUMN: f64 = 2.0 * CHANCE_NATS;
/// The mean information in a random column: half of a χ² with three degrees of freedom.
const CHANCE_NATS: f64 = 1.5;

/// What an edge pays for each site whose sequence ends before it: the matrix would lose it.
const NATS_PER_LOST_SITE: f64 = 0.7;

/// A fragment of a strong motif separates the classes as well as the whole, so a refined matrix
/// replaces its seed's unless its log evidence is lower by more than this.
const SEED_NATS: f64 = 2.0;
/// A word that is cut short gains chance matches, so a wider matrix is allowed this much more.
const WIDER_NATS: f64 = 4.0;
/// Refining fits noise too. In a race, 70% of what it gains is ignored, up to this much.
const MOST_OVERFIT_NATS: f64 = 10.0;

/// Refines all `seeds` a little, and the best of them fully. `None` if no matrix favours A.
pub fn race(contrast: &Contrast, seeds: &[Seed]) -> Result<Option<Candidate>> {
    let mut candidates = Vec::new();
    for seed in seeds {
        let background = composition(contrast.bases, contrast.stranded);
        let matrix = log_odds(&seed.columns, background, contrast.stranded);
        if let Some(mut candidate) = Candidate::new(seed, matrix, contrast)? {
            candidate.log_evidence = candidate.log_evidence.min(seed.log_evidence) - SEED_NATS;
            candidates.push(candidate);
        }
    }
    let all = candidates.len();
    for (entrants, steps) in [(all, FIRST_STEPS), (all.div_ceil(3), FINAL_STEPS)] {
        candidates.truncate(entrants);
        for candidate in &mut candidates {
            candidate.refine(contrast, steps)?;
        }
        candidates.sort_by(|x, y| y.promise().total_cmp(&x.promise()));
    }
    Ok(candidates.into_iter().next())
}

pub struct Candidate {
    pub seed: Seed,
    /// The best matrix so far, its threshold and its log evidence.
    pub matrix: Matrix,
    pub threshold: u16,
    pub log_evidence: f64,
    /// The latest step, which need not be the best.
    cut: Cut,
    patience: usize,
}

impl Candidate {
    fn new(seed: &Seed, matrix: Matrix, contrast: &Contrast) -> Result<Option<Self>> {
        Ok(contrast.cut(&matrix)?.map(|cut| Self {
            seed: seed.clone(),
            threshold: cut.threshold,
            log_evidence: cut.log_evidence,
            matrix,
            cut,
            patience: PATIENCE,
        }))
    }

    /// The same matrix, with the threshold that suits other samples.
    pub fn moved_to(self, contrast: &Contrast) -> Result<Option<Self>> {
        Self::new(&self.seed, self.matrix, contrast)
    }

    pub fn finish(&mut self, contrast: &Contrast) -> Result<()> {
        self.refine(contrast, FINAL_STEPS)
    }

    fn promise(&self) -> f64 {
        let gain = self.log_evidence - self.seed.log_evidence;
        self.seed.log_prior + self.log_evidence - (0.7 * gain.max(0.0)).min(MOST_OVERFIT_NATS)
    }

    fn refine(&mut self, contrast: &Contrast, steps: usize) -> Result<()> {
        for _ in 0..steps {
            if self.patience == 0 {
                break;
            }
            let matrix = self.realigned(contrast);
            let Some(cut) = contrast.cut(&matrix)? else {
                break;
            };
            self.patience -= 1;
            if cut.log_evidence - self.log_evidence > MIN_GAIN * cut.log_evidence.abs() {
                self.patience = PATIENCE;
            }
            let widens =
                self.matrix.width() == self.seed.columns.len() && cut.width > self.matrix.width();
            if cut.log_evidence >= self.log_evidence - if widens { WIDER_NATS } else { 0.0 } {
                (self.matrix, self.threshold) = (matrix, cut.threshold);
                self.log_evidence = cut.log_evidence;
            }
            if cut
                .sites
                .iter()
                .map(place)
                .eq(self.cut.sites.iter().map(place))
                && self.cut.width == cut.width
            {
                self.patience = 0; // The next step would be this one again.
            }
            self.cut = cut;
        }
        Ok(())
    }

    fn realigned(&self, contrast: &Contrast) -> Matrix {
        let mut counts = vec![[0; 4]; self.cut.width + 2 * FLANK];
        // The background is class A outside the sites. Against B, a mere bias in A would pass for
        // a motif; against all of A, so would the plain flanks of a motif that fills short reads.
        let mut outside = contrast.bases;
        for &(row, site) in &self.cut.sites {
            contrast.samples[row].tally(site, self.cut.width, &mut counts);
            contrast.samples[row].take_bases(site, self.cut.width, &mut outside);
        }
        let background = composition(outside, contrast.stranded);
        let columns: Vec<[f64; 4]> = counts.iter().map(|n| n.map(f64::from)).collect();
        let columns = informative(&columns, self.cut.sites.len() as f64, background);
        // With one of each count taken off, no site is scored by its own bases. Otherwise a chance
        // match that is once let in would keep itself in.
        let without_own = |column: &[f64; 4]| column.map(|count| (count - 1.0).max(0.0));
        let columns: Vec<[f64; 4]> = columns.iter().map(without_own).collect();
        log_odds(&columns, background, contrast.stranded)
    }
}

fn place(&(row, site): &(usize, Site)) -> (usize, u32, bool) {
    (row, site.start, site.reverse)
}

/// The run of columns with the most information beyond their cost. It can span a spacer.
fn informative(columns: &[[f64; 4]], sites: f64, background: [f64; 4]) -> &[[f64; 4]] {
    let mut gain_before = vec![0.0];
    for (at, column) in columns.iter().enumerate() {
        let cost = sites * NATS_PER_SITE + NATS_PER_COLUMN;
        gain_before.push(gain_before[at] + information(column, background) - cost);
    }
    let lost = |at: usize| NATS_PER_LOST_SITE * (sites - columns[at].iter().sum::<f64>());
    let gain = |&(start, end): &(usize, usize)| {
        gain_before[end] - gain_before[start] - lost(start) - lost(end - 1)
    };
    let (start, end) = (0..columns.len())
        .flat_map(|start| (MIN_WIDTH..=MAX_WIDTH).map(move |width| (start, start + width)))
        .filter(|&(_, end)| end <= columns.len())
        .max_by(|x, y| gain(x).total_cmp(&gain(y)))
        .expect("the flanks alone are wider than MIN_WIDTH");
    &columns[start..end]
}

/// The log likelihood ratio of a column's counts against the background.
fn information(column: &[f64; 4], background: [f64; 4]) -> f64 {
    let sites: f64 = column.iter().sum();
    (column.iter().zip(background))
        .filter(|&(&count, _)| count > 0.0)
        .map(|(count, share)| count * libm::log(count / (sites * share)))
        .sum()
}

/// Each column shrinks to the background by the share of its information that chance explains,
/// so a spacer weighs nothing, and by at least a hundredth, so no base is ruled out.
fn log_odds(columns: &[[f64; 4]], background: [f64; 4], stranded: bool) -> Matrix {
    let weigh = |column: &[f64; 4]| {
        let sites = column.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let shrink = (CHANCE_NATS / information(column, background).max(CHANCE_NATS)).max(0.01);
        [0, 1, 2, 3].map(|b| libm::log(shrink + (1.0 - shrink) * column[b] / sites / background[b]))
    };
    Matrix::new(&columns.iter().map(weigh).collect::<Vec<_>>(), stranded)
}
