//! From seeds to the matrix that best separates the classes.
//!
//! A step aligns the best site of each sample of A that passes the matrix's threshold, keeps the
//! informative columns of that alignment and its flanks, and makes a new matrix of them.

use super::contrast::{Contrast, Cut};
use super::matrix::{MAX_WIDTH, Matrix};
use super::sample::composition;
use super::seed::seeds;
use crate::Result;

/// Rounds of a race: how many candidates take part, and the most steps that each may take.
const ROUNDS: [(usize, usize); 2] = [(6, 3), (2, 20)];
/// A candidate is finished after this many steps in a row bring no gain.
const PATIENCE: usize = 2;
const FLANK: usize = 14;
const MIN_WIDTH: usize = 4;

/// A column earns its place by this many nats for each site, so that many sites do not make
/// every faint bias a column...
const NATS_PER_SITE: f64 = 0.04;
/// ...and by this many in all, twice what a random column has.
const NATS_PER_COLUMN: f64 = 3.0;
/// The log evidence that a wider matrix must gain for each column.
const WIDTH_PENALTY: f64 = 1.0;

/// The best matrix found and its threshold. `None` if no word favours A.
pub fn best_matrix(contrast: &Contrast) -> Result<Option<(Matrix, u16)>> {
    // Against the base frequencies of B, a mere bias in A would pass for a motif.
    let class_a = contrast.samples.iter().copied().filter(|s| s.in_a);
    let background = composition(class_a, contrast.stranded);
    let mut candidates = Vec::new();
    for seed in seeds(contrast, ROUNDS[0].0)? {
        let matrix = log_odds(&seed.columns, background, contrast.stranded);
        candidates.extend(
            contrast
                .cut(&matrix)?
                .map(|cut| Candidate::new(matrix, cut)),
        );
    }
    for (entrants, steps) in ROUNDS {
        candidates.truncate(entrants);
        for candidate in &mut candidates {
            candidate.refine(contrast, background, steps)?;
        }
        candidates.sort_by(|x, y| y.quality.total_cmp(&x.quality));
    }
    Ok(candidates.into_iter().next().map(|winner| winner.best))
}

struct Candidate {
    best: (Matrix, u16),
    quality: f64,
    /// The latest step, which need not be the best.
    width: usize,
    cut: Cut,
    idle_steps: usize,
}

impl Candidate {
    fn new(matrix: Matrix, cut: Cut) -> Self {
        Self {
            quality: cut.log_evidence - WIDTH_PENALTY * matrix.width() as f64,
            width: matrix.width(),
            best: (matrix, cut.threshold),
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
            let next = Self::new(matrix, cut);
            if next.quality > self.quality {
                *self = next;
            } else {
                (self.width, self.cut) = (next.width, next.cut);
                self.idle_steps += 1;
            }
        }
        Ok(())
    }
}

/// The run of columns with the most information beyond their cost. It can span a spacer.
fn informative(columns: &[[f64; 4]], background: [f64; 4]) -> &[[f64; 4]] {
    let mut gain_before = vec![0.0];
    for (at, column) in columns.iter().enumerate() {
        let sites: f64 = column.iter().sum();
        let information: f64 = (column.iter().zip(background))
            .filter(|&(&count, _)| count > 0.0)
            .map(|(count, share)| count * libm::log(count / (sites * share)))
            .sum();
        gain_before.push(gain_before[at] + information - sites * NATS_PER_SITE - NATS_PER_COLUMN);
    }
    let gain = |&(start, end): &(usize, usize)| gain_before[end] - gain_before[start];
    let (start, end) = (0..columns.len())
        .flat_map(|start| (MIN_WIDTH..=MAX_WIDTH).map(move |width| (start, start + width)))
        .filter(|&(_, end)| end <= columns.len())
        .max_by(|x, y| gain(x).total_cmp(&gain(y)))
        .expect("the flanks alone are wider than MIN_WIDTH");
    &columns[start..end]
}

/// One site and a hundredth of the rest are added as background, so no base is ruled out.
fn log_odds(columns: &[[f64; 4]], background: [f64; 4], stranded: bool) -> Matrix {
    let weigh = |column: &[f64; 4]| {
        let sites: f64 = column.iter().sum();
        let added = 1.0 + 0.01 * sites;
        [0, 1, 2, 3].map(|b| libm::log((column[b] / background[b] + added) / (sites + added)))
    };
    Matrix::new(&columns.iter().map(weigh).collect::<Vec<_>>(), stranded)
}
