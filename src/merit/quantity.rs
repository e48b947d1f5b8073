//! Press's merit and evidence for a quantity. A cell is a count of samples and the sum of their
//! values. `docs/methods/quantities.md` derives the formulas.

use std::f64::consts::{FRAC_PI_2, LN_2, LN_10};

use super::drawn::Drawn;
use super::tails::Student;
use crate::{Result, refuse};

/// The prior variance of the difference in means, in units of the variance within a group.
const EFFECT_VARIANCE: f64 = 2.0;

/// A perfect fit would have infinite evidence.
const MOST_EXPLAINED: f64 = 1.0 - 1e-12;

/// Nearer the mean than this many standard deviations, the t test needs no check.
const CENTRAL: f64 = 2.0;

/// ln 10⁻⁸. Beyond it a p-value has passed any threshold, so more error is let stand.
const LOG_DECIDED: f64 = -8.0 * LN_10;

#[derive(Clone, Copy, Debug, Default)]
pub struct Gain {
    pub merit: f64,
    pub log_evidence: f64,
    pub log10_p: f64,
}

impl Gain {
    pub fn score(&self, prior_log_odds: f64) -> f64 {
        self.merit / (1.0 + (-self.log_evidence - prior_log_odds).exp())
    }
}

/// The values of the analysed samples, ready to score any cell.
pub struct Quantity {
    pub values: Vec<f64>,
    sum: f64,
    squares: f64,
    student: Student,
    drawn: Drawn,
}

impl Quantity {
    /// A feature and its complement tie bit for bit if all sums of `values` are exact.
    pub fn new(values: Vec<f64>) -> Result<Self> {
        let mut sorted = values.clone();
        sorted.sort_by(f64::total_cmp);
        let (total, sum) = (sorted.len() as f64, sorted.iter().sum::<f64>());
        let squares: f64 = sorted.iter().map(|v| (v - sum / total).powi(2)).sum();
        if total < 4.0 || sorted.first() == sorted.last() || !squares.is_finite() {
            refuse!("A quantity needs four or more samples, and they must not all be equal.");
        }
        Ok(Self {
            values,
            sum,
            squares,
            student: Student::new(total - 2.0),
            drawn: Drawn::new(&sorted),
        })
    }

    /// The size of the smaller group, and r²: the share of the variance that the split explains.
    fn split(&self, n: f64, sum: f64) -> (f64, f64) {
        let total = self.values.len() as f64;
        let (rest, minor) = (total - n, n.min(total - n));
        let excess = sum * rest - (self.sum - sum) * n;
        let explained = excess * excess / (n * rest * total * self.squares);
        let explained = if minor > 0.0 { explained } else { 0.0 };
        (minor, explained.min(MOST_EXPLAINED))
    }

    /// The merit and evidence if values are normal. Both rise with `explained`.
    fn normal(&self, minor: f64, explained: f64) -> Gain {
        let total = self.values.len() as f64;
        let share = minor / total;
        let information = EFFECT_VARIANCE * minor * (1.0 - share);
        let shrunk = explained * information / (1.0 + information);
        let log_evidence = -0.5 * (information.ln_1p() + (total - 1.0) * (-shrunk).ln_1p());

        // What follows is in units of the posterior mean of the variance within a group.
        let effect_variance = EFFECT_VARIANCE / (1.0 + information);
        let effect_squared = effect_variance * shrunk * (total - 3.0) / (1.0 - shrunk);
        let chance = (minor + 1.0) / (total + 2.0);
        let [rare, common] = [1.0 - share, share].map(|x| 1.0 / total + x * x * effect_variance);
        let pooled = chance * rare + (1.0 - chance) * (common + chance * effect_squared);
        let apart = chance * rare.ln_1p() + (1.0 - chance) * common.ln_1p();
        Gain {
            merit: 0.5 * (pooled.ln_1p() - apart),
            log_evidence,
            log10_p: 0.0,
        }
    }

    /// No less than the merit and evidence of [`Self::gain`], and quicker.
    pub fn ceiling(&self, n: f64, sum: f64) -> Gain {
        let (minor, explained) = self.split(n, sum);
        self.normal(minor, explained)
    }

    /// Where permuting the labels shows the t test to be too bold, its p is replaced, and the
    /// evidence is that of a normal quantity with the same p.
    pub fn gain(&self, n: f64, sum: f64) -> Gain {
        let (minor, explained) = self.split(n, sum);
        let mut gain = self.normal(minor, explained);
        let bold = self.student.log_p(explained);
        let mut log_p = bold;
        let distance = (explained * (self.values.len() - 1) as f64).sqrt();
        if distance > CENTRAL {
            let permuted = self.drawn.log_p(minor, distance).min(0.0);
            let (gap, tolerance) = (
                permuted - bold,
                LN_2 + 0.5 * (LOG_DECIDED - permuted).max(0.0),
            );
            if gap > tolerance {
                log_p += gap.min(1.5 * (gap - tolerance));
                let left = chi_square(log_p) / chi_square(bold) * (-explained).ln_1p();
                gain.log_evidence = self.normal(minor, -left.exp_m1()).log_evidence;
            }
        }
        gain.log10_p = log_p / LN_10;
        gain
    }
}

/// About the chi-square, of one degree of freedom, whose tail is `log_p`.
fn chi_square(log_p: f64) -> f64 {
    let twice = (-2.0 * log_p).max(1.0);
    twice - (FRAC_PI_2 * twice).ln()
}
