//! Equations 19 and 21 to 23 of Press (2005), for any Beta prior and fractional counts.
//!
//! Every sum pairs "present" with "absent", then class A with class B. Floating-point addition
//! commutes, so cells that tie by either symmetry tie bit for bit.

use rayon::prelude::*;

use super::special::{beta_rest, deviance, digamma_rest, ln_share};
use crate::{Result, refuse};

/// What is believed before any counts are seen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Priors {
    /// P(A), which weighs the two classes in the merit.
    pub class: f64,
    /// Q0, the probability that a feature's rate differs between the classes.
    pub causal: f64,
    /// (α, β) of the Beta prior on a rate. The paper's is (1, 1).
    pub shape: (f64, f64),
}

impl Priors {
    /// The paper's priors: uniform on each rate.
    pub fn uniform(class: f64, causal: f64) -> Self {
        let shape = (1.0, 1.0);
        Self {
            class,
            causal,
            shape,
        }
    }

    pub fn check(&self) -> Result<()> {
        if !(0.0..=1.0).contains(&self.class) {
            refuse!("class_prior must be from 0 to 1, got {}.", self.class);
        }
        if !(self.causal > 0.0 && self.causal <= 1.0) {
            refuse!(
                "causal_prior must be above 0 and at most 1, got {}.",
                self.causal
            );
        }
        let (alpha, beta) = self.shape;
        if ![alpha, beta].iter().all(|x| (1e-12..=1e12).contains(x)) {
            refuse!("The prior's shape must be from 1e-12 to 1e12, got ({alpha}, {beta}).");
        }
        Ok(())
    }
}

/// Q0 for a feature that is one of `screened`: as `given`, or else from the number `sought`.
pub fn causal_prior(given: Option<f64>, sought: f64, screened: f64) -> f64 {
    given.unwrap_or((sought / screened.max(1.0)).min(0.5))
}

/// The log odds of a probability.
pub fn log_odds(probability: f64) -> f64 {
    probability.ln() - (-probability).ln_1p()
}

/// Equation 23.
pub(super) fn p_causal(log_evidence: f64, prior_log_odds: f64) -> f64 {
    1.0 / (1.0 + (-log_evidence - prior_log_odds).exp())
}

/// The ranking's Bayesian columns for one cell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Statistics {
    pub score: f64,
    pub merit: f64,
    pub log_evidence: f64,
    pub p_causal: f64,
    pub log_odds_present: f64,
    pub log_odds_absent: f64,
}

/// The Beta posterior of a rate p. Each pair is (present, absent).
#[derive(Clone, Copy, Debug)]
struct Posterior {
    mass: [f64; 2],
    /// E ln p and E ln(1 − p).
    mean_log: [f64; 2],
    beta_rest: f64,
}

impl Posterior {
    fn new(count: f64, total: f64, (alpha, beta): (f64, f64)) -> Self {
        let (x, y) = (count + alpha, (total - count) + beta);
        let whole = digamma_rest(x + y);
        Self {
            mass: [x, y],
            mean_log: [(x, y), (y, x)].map(|(x, y)| ln_share(x, y) + (digamma_rest(x) - whole)),
            beta_rest: beta_rest(x, y),
        }
    }

    fn size(&self) -> f64 {
        self.mass[0] + self.mass[1]
    }

    /// The expected Kullback-Leibler divergence of `other` from this rate.
    fn divergence(&self, other: &Self) -> f64 {
        let term = |i: usize| self.mass[i] * (self.mean_log[i] - other.mean_log[i]);
        (term(0) + term(1) + 1.0) / self.size()
    }
}

/// Both classes under one rate: what the evidence needs of the denominator of equation 22.
#[derive(Clone, Copy, Debug)]
struct Pooled {
    rate: [f64; 2],
    offset: f64,
}

impl Pooled {
    fn new(present: f64, absent: f64, (alpha, beta): (f64, f64)) -> Self {
        let (x, y) = (present + alpha, absent + beta);
        let surplus = alpha * (ln_share(x, y) - ln_share(alpha, beta))
            + beta * (ln_share(y, x) - ln_share(beta, alpha));
        Self {
            rate: [x / (x + y), y / (x + y)],
            offset: surplus - beta_rest(x, y) - beta_rest(alpha, beta),
        }
    }
}

/// Scores the cells of one pair of class totals.
#[derive(Clone, Debug)]
pub struct Scorer {
    totals: [f64; 2],
    priors: Priors,
    prior_log_odds: f64,
    /// Indexed by whole count. They only save time, and may be empty.
    posteriors: [Vec<Posterior>; 2],
    pooled: Vec<Pooled>,
}

impl Scorer {
    pub fn new(total_a: f64, total_b: f64, priors: Priors) -> Result<Self> {
        priors.check()?;
        let totals = [total_a, total_b];
        if !totals.iter().all(|total| (0.0..=1e15).contains(total)) {
            refuse!("Class totals must be from 0 to 1e15, got {total_a} and {total_b}.");
        }
        Ok(Self {
            totals,
            priors,
            prior_log_odds: log_odds(priors.causal),
            posteriors: Default::default(),
            pooled: Vec::new(),
        })
    }

    /// Tabulates whole counts, which pays when there are more cells than samples.
    pub fn tabulated(mut self) -> Self {
        if self.totals.iter().any(|total| total.fract() != 0.0) {
            return self;
        }
        let shape = self.priors.shape;
        let counts = |total: f64| (0..=total as usize).map(|count| count as f64);
        self.posteriors = self.totals.map(|total| {
            counts(total)
                .map(|count| Posterior::new(count, total, shape))
                .collect()
        });
        let all = self.totals[0] + self.totals[1];
        self.pooled = counts(all)
            .map(|count| Pooled::new(count, all - count, shape))
            .collect();
        self
    }

    /// The counts must lie between 0 and their totals.
    pub fn statistics(&self, n_a: f64, n_b: f64) -> Statistics {
        let (i, j) = (n_a as usize, n_b as usize);
        let (a, b, pooled) = if !self.pooled.is_empty() && i as f64 == n_a && j as f64 == n_b {
            let [a, b] = &self.posteriors;
            (a[i], b[j], self.pooled[i + j])
        } else {
            let ([total_a, total_b], shape) = (self.totals, self.priors.shape);
            (
                Posterior::new(n_a, total_a, shape),
                Posterior::new(n_b, total_b, shape),
                Pooled::new(n_a + n_b, (total_a - n_a) + (total_b - n_b), shape),
            )
        };
        let merit = self.merit(&a, &b);
        let misfit = |side: &Posterior| {
            let term = |i: usize| deviance(side.mass[i], side.size() * pooled.rate[i]);
            term(0) + term(1) + side.beta_rest
        };
        let log_evidence = misfit(&a) + misfit(&b) + pooled.offset;
        let p_causal = p_causal(log_evidence, self.prior_log_odds);
        Statistics {
            score: p_causal * merit,
            merit,
            log_evidence,
            p_causal,
            log_odds_present: a.mean_log[0] - b.mean_log[0],
            log_odds_absent: a.mean_log[1] - b.mean_log[1],
        }
    }

    fn merit(&self, a: &Posterior, b: &Posterior) -> f64 {
        self.priors.class * a.divergence(b) + (1.0 - self.priors.class) * b.divergence(a)
    }

    /// The merit alone. Needs the tables.
    pub(super) fn tabulated_merit(&self, n_a: usize, n_b: usize) -> f64 {
        self.merit(&self.posteriors[0][n_a], &self.posteriors[1][n_b])
    }

    pub fn score(&self, n_a: u32, n_b: u32) -> f64 {
        self.statistics(n_a.into(), n_b.into()).score
    }
}

/// Scores many cells in the current rayon pool.
pub fn score_cells(
    n_a: &[f64],
    n_b: &[f64],
    total_a: f64,
    total_b: f64,
    priors: Priors,
) -> Result<Vec<Statistics>> {
    let mut scorer = Scorer::new(total_a, total_b, priors)?;
    if n_a.len() != n_b.len() {
        refuse!("n_a has {} counts and n_b has {}.", n_a.len(), n_b.len());
    }
    for (counts, total) in [(n_a, total_a), (n_b, total_b)] {
        // Sums of weights may overshoot their total by rounding.
        let allowed = -1e-9 * total..=total * (1.0 + 1e-9);
        if let Some(count) = counts.iter().find(|count| !allowed.contains(count)) {
            refuse!("A count must be from 0 to its class's total, {total}, got {count}.");
        }
    }
    if n_a.len() as f64 > total_a + total_b {
        scorer = scorer.tabulated();
    }
    let cells = n_a.par_iter().zip(n_b);
    Ok(cells
        .map(|(a, b)| scorer.statistics(a.clamp(0.0, total_a), b.clamp(0.0, total_b)))
        .collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tables_change_no_bit() {
        let mut priors = Priors::uniform(0.3, 1e-4);
        priors.shape = (0.37, 5.1);
        let plain = Scorer::new(23.0, 40.0, priors).unwrap();
        let fast = plain.clone().tabulated();
        for a in (0..=46).map(|half| f64::from(half) / 2.0) {
            for b in (0..=40).map(f64::from) {
                assert_eq!(plain.statistics(a, b), fast.statistics(a, b));
            }
        }
    }
}
