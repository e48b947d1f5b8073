//! From seeds to the matrix that best separates the classes.
//!
//! A step aligns the best site of each sample of A that passes the matrix's threshold, keeps the
//! informative columns of that alignment and its flanks, and makes a new matrix of them.

use super::contrast::{Contrast, Cut};
use super::matrix::{MAX_WIDTH, Matrix};
use super::sample::composition;
use super::seed::seeds;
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

/// A large study is first searched in about this many bases of each class...
const PILOT_BASES: usize = 400_000;
/// ...and is searched whole unless the winner there has this much log evidence.
const DECISIVE_NATS: f64 = 100.0;

/// The best matrix found and its threshold. `None` if no word favours A.
pub fn best_matrix(contrast: &Contrast) -> Result<Option<(Matrix, u16)>> {
    // Against the base frequencies of B, a mere bias in A would pass for a motif.
    let class_a = contrast.samples.iter().copied().filter(|s| s.in_a);
    let background = composition(class_a, contrast.stranded);
    if let Some(pilot) = contrast.thinned(PILOT_BASES)?
        && let Some(winner) = race(&pilot, background)?
        && winner.log_evidence >= DECISIVE_NATS
        && let Some((matrix, _)) = winner.best
        && let Some(cut) = contrast.cut(&matrix)?
    {
        let mut candidate = Candidate::new(matrix.width(), cut);
        candidate.refine(contrast, background, FINAL_STEPS)?;
        return Ok(candidate.best);
    }
    Ok(race(contrast, background)?.and_then(|winner| winner.best))
}

fn race(contrast: &Contrast, background: [f64; 4]) -> Result<Option<Candidate>> {
    let mut candidates = Vec::new();
    for seed in seeds(contrast)? {
        let matrix = log_odds(&seed.columns, background, contrast.stranded);
        candidates.extend(
            contrast
                .cut(&matrix)?
                .map(|cut| Candidate::new(matrix.width(), cut)),
        );
    }
    let all = candidates.len();
    for (entrants, steps) in [(all, FIRST_STEPS), (all.div_ceil(3), FINAL_STEPS)] {
        candidates.truncate(entrants);
        for candidate in &mut candidates {
            candidate.refine(contrast, background, steps)?;
        }
        candidates.sort_by(|x, y| y.log_evidence.total_cmp(&x.log_evidence));
    }
    Ok(candidates.into_iter().next())
}

struct Candidate {
    /// The best matrix, its threshold and its log evidence. The seed's own does not compete: a
    /// fragment of a strong motif separates the classes as well as the whole.
    best: Option<(Matrix, u16)>,
    log_evidence: f64,
    /// The latest step, which need not be the best.
    width: usize,
    cut: Cut,
    idle_steps: usize,
}

impl Candidate {
    fn new(width: usize, cut: Cut) -> Self {
        Self {
            best: None,
            log_evidence: f64::NEG_INFINITY,
            width,
            cut,
            idle_steps: 0,
        }
    }

    fn refine(&mut self, contrast: &Contrast, background: [f64; 4], steps: usize) -> Result<()> {
        for _ in 0..steps {
            if self.idle_steps >= PATIENCE {
                break;
            }
            let mut counts = vec![[0; 4]; self.width + 2 * FLANK];
            for &(row, site) in &self.cut.sites {
                contrast.samples[row].tally(site, self.width, &mut counts);
            }
            let columns: Vec<[f64; 4]> = counts.iter().map(|n| n.map(f64::from)).collect();
            let columns = informative(&columns, background);
            let matrix = log_odds(columns, background, contrast.stranded);
            let Some(cut) = contrast.cut(&matrix)? else {
                break;
            };
            self.width = matrix.width();
            self.idle_steps += 1;
            if cut.log_evidence - self.log_evidence > MIN_GAIN * cut.log_evidence.abs() {
                self.idle_steps = 0;
            }
            if cut.log_evidence >= self.log_evidence {
                self.log_evidence = cut.log_evidence;
                self.best = Some((matrix, cut.threshold));
            }
            self.cut = cut;
        }
        Ok(())
    }
}

/// The run of columns with the most information beyond their cost. It can span a spacer.
fn informative(columns: &[[f64; 4]], background: [f64; 4]) -> &[[f64; 4]] {
    let mut gain_before = vec![0.0];
    for (at, column) in columns.iter().enumerate() {
        let sites: f64 = column.iter().sum();
        let gain = information(column, background) - sites * NATS_PER_SITE - NATS_PER_COLUMN;
        gain_before.push(gain_before[at] + gain);
    }
    let gain = |&(start, end): &(usize, usize)| gain_before[end] - gain_before[start];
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
