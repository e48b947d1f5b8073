//! Upper bounds on the score, for pruning a search.
//!
//! Under any Beta prior, the merit and the log evidence are each convex in either count (see
//! docs/methods/screening.md), so over a box of cells each peaks at a corner. The score rises with
//! both, which bounds it by its value at the two peaks. Halving a box tightens that as needed.

use super::formulas::{Priors, Scorer, p_causal};
use super::special::ln_beta;
use crate::Result;

/// (n_a, n_b).
pub type Cell = [u32; 2];

/// Scores and bounds for one pair of totals. Each call names the log odds of Q0, so that one set
/// of tables serves every feature length.
#[derive(Debug)]
pub struct Bound {
    totals: Cell,
    scorer: Scorer,
    /// The logs of equation 22's beta functions, by count: class A, class B, both.
    ln_betas: [Vec<f64>; 3],
    /// The prior's normalisation, plus more than the rounding error of those tables.
    offset: f64,
}

impl Bound {
    pub fn new(totals: Cell, class_prior: f64, shape: (f64, f64)) -> Result<Self> {
        let priors = Priors {
            class: class_prior,
            causal: 0.5,
            shape,
        };
        let scorer = Scorer::new(totals[0].into(), totals[1].into(), priors)?.tabulated();
        let ((alpha, beta), all) = (shape, totals[0] + totals[1]);
        let table = |total: u32| {
            let entry = |n: u32| ln_beta(f64::from(n) + alpha, f64::from(total - n) + beta);
            (0..=total).map(entry).collect()
        };
        Ok(Self {
            totals,
            scorer,
            ln_betas: [totals[0], totals[1], all].map(table),
            offset: 1e-9 + 1e-13 * (f64::from(all) + alpha + beta) - ln_beta(alpha, beta),
        })
    }

    /// The ranking's score, bit for bit.
    pub fn score(&self, [n_a, n_b]: Cell, prior_log_odds: f64) -> f64 {
        let cell = self.scorer.statistics(n_a.into(), n_b.into());
        p_causal(cell.log_evidence, prior_log_odds) * cell.merit
    }

    /// (merit, log evidence), each rounded up.
    fn estimate(&self, cell: Cell) -> (f64, f64) {
        let ([i, j], [a, b, both]) = (cell.map(|n| n as usize), &self.ln_betas);
        let merit = self.scorer.tabulated_merit(i, j) * (1.0 + 1e-9) + 1e-13;
        (merit, a[i] + b[j] - both[i + j] + self.offset)
    }

    /// Barely above [`Bound::score`], and several times cheaper.
    pub fn ceiling(&self, cell: Cell, prior_log_odds: f64) -> f64 {
        let (merit, log_evidence) = self.estimate(cell);
        p_causal(log_evidence, prior_log_odds) * merit
    }

    /// False only if every cell from `low` to `high`, inclusive, scores below `floor`.
    fn reaches(&self, low: Cell, high: Cell, prior_log_odds: f64, floor: f64) -> bool {
        let passes = |(merit, evidence)| p_causal(evidence, prior_log_odds) * merit >= floor;
        let corners = [low, [low[0], high[1]], [high[0], low[1]], high].map(|c| self.estimate(c));
        let peaks = (corners.iter()).fold(corners[0], |x, y| (x.0.max(y.0), x.1.max(y.1)));
        if !passes(peaks) {
            return false;
        }
        if corners.into_iter().any(passes) {
            return true;
        }
        let axis = usize::from(high[1] - low[1] > high[0] - low[0]);
        let (mut first_end, mut second_start) = (high, low);
        first_end[axis] = low[axis].midpoint(high[axis]);
        second_start[axis] = first_end[axis] + 1;
        self.reaches(low, first_end, prior_log_odds, floor)
            || self.reaches(second_start, high, prior_log_odds, floor)
    }

    /// Counts such that a cell below both scores below `floor`.
    pub fn needed(&self, prior_log_odds: f64, floor: f64) -> Cell {
        let mut corner = [0, 0];
        if self.reaches(corner, corner, prior_log_odds, floor) {
            return corner;
        }
        for axis in 0..2 {
            let mut too_far = self.totals[axis] + 1;
            while too_far - corner[axis] > 1 {
                let mut probe = corner;
                probe[axis] = corner[axis].midpoint(too_far);
                if self.reaches([0, 0], probe, prior_log_odds, floor) {
                    too_far = probe[axis];
                } else {
                    corner = probe;
                }
            }
        }
        corner.map(|count| count + 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SHAPES: [(f64, f64); 6] = [
        (1.0, 1.0),
        (0.01, 0.01),
        (0.05, 20.0),
        (8.0, 0.3),
        (3.0, 400.0),
        (1e4, 1e4),
    ];

    fn cells([a, b]: Cell) -> impl Iterator<Item = Cell> {
        (0..a).flat_map(move |i| (0..b).map(move |j| [i, j]))
    }

    fn bounds() -> impl Iterator<Item = Bound> {
        let totals = [[1, 1], [25, 25], [4, 90], [70, 11]];
        SHAPES.into_iter().flat_map(move |shape| {
            let under = move |class| totals.map(|totals| Bound::new(totals, class, shape).unwrap());
            [0.0, 0.5, 0.9].into_iter().flat_map(under)
        })
    }

    #[test]
    fn merit_and_evidence_are_convex_in_each_count() {
        for bound in bounds() {
            for axis in 0..2 {
                let mut starts = bound.totals.map(|total| total + 1);
                starts[axis] -= 2;
                for start in cells(starts) {
                    let [x, y, z] = [0, 1, 2].map(|step| {
                        let mut cell = start;
                        cell[axis] += step;
                        bound.estimate(cell)
                    });
                    assert!(x.0 + z.0 > 2.0 * y.0 && x.1 + z.1 > 2.0 * y.1, "{start:?}");
                }
            }
        }
    }

    #[test]
    fn nothing_pruned_could_pass_and_the_box_is_maximal() {
        for (bound, odds) in bounds().zip([-30.0, -5.0, 0.0, 7.0, f64::INFINITY].iter().cycle()) {
            let score = |cell| bound.score(cell, *odds);
            let ends = bound.totals.map(|total| total + 1);
            assert!(cells(ends).all(|cell| bound.ceiling(cell, *odds) >= score(cell)));
            for floor in cells(ends).step_by(13).map(score) {
                let needed = bound.needed(*odds, floor);
                assert!(cells(needed).all(|cell| score(cell) < floor));
                for axis in (0..2).filter(|&axis| needed[axis] < ends[axis]) {
                    let mut wider = needed.map(|count| count.max(1));
                    wider[axis] = needed[axis] + 1;
                    assert!(cells(wider).any(|cell| score(cell) > floor * (1.0 - 1e-6)));
                }
            }
        }
    }
}
