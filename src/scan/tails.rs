//! The tails of the adjusted tests' scores, for patterns whose normal approximation is in doubt.
//!
//! Each function takes `ids` with a standardised score for each, and gives two numbers for each.
//! A pattern that has several scores is prepared once, if they stand together.

use multiversion::multiversion;
use rayon::prelude::*;

use super::saddlepoint::{Cumulants, Term, deviates, pooled};
use super::sides::Side;
use crate::index::Patterns;
use crate::{Job, Result};

/// From a pattern and its scores to the two numbers of each.
type Tails<'a> = &'a (dyn Fn(Side, &[f64]) -> Vec<[f64; 2]> + Sync);

fn by_pattern(
    patterns: &Patterns,
    (ids, z): (&[u32], &[f64]),
    job: &Job,
    tails: Tails,
) -> Result<Vec<f64>> {
    let (mut runs, mut start) = (Vec::new(), 0);
    for run in ids.chunk_by(|a, b| a == b) {
        runs.push((run[0], &z[start..start + run.len()]));
        start += run.len();
    }
    let mut found = vec![Vec::new(); runs.len()];
    (found.par_iter_mut().zip(runs)).try_for_each(|(found, (id, z))| {
        *found = tails(Side::of(patterns, id), z);
        job.check()
    })?;
    Ok(found.concat().into_flattened())
}

/// What turns a pattern x into the weights of the residuals in its score.
#[derive(Clone, Copy)]
pub enum Whitening<'a> {
    /// Centred x, less its product with each of these rows times that row.
    Basis(&'a [f32]),
    /// The sum of its samples' rows.
    Root(&'a [f32]),
}

#[multiversion(targets("x86_64+avx2+popcnt+bmi1"))]
fn weights(side: Side, whitening: Whitening, n: usize) -> Vec<f32> {
    let (mut members, mut weights) = (Vec::new(), vec![0.0; n]);
    side.for_each(|sample| members.push(sample));
    match whitening {
        Whitening::Root(root) => {
            for &member in &members {
                for (weight, value) in weights.iter_mut().zip(&root[member * n..][..n]) {
                    *weight += value;
                }
            }
        }
        Whitening::Basis(basis) => {
            weights.fill(-(members.len() as f32) / n as f32);
            members.iter().for_each(|&member| weights[member] += 1.0);
            for row in basis.chunks(n) {
                let product: f64 = members.iter().map(|&member| f64::from(row[member])).sum();
                for (weight, value) in weights.iter_mut().zip(row) {
                    *weight -= product as f32 * value;
                }
            }
        }
    }
    weights
}

/// The saddlepoint deviates of a linear or mixed model's score.
pub fn linear_tails(
    patterns: &Patterns,
    scores: (&[u32], &[f64]),
    whitening: Whitening,
    cumulants: Cumulants,
    job: &Job,
) -> Result<Vec<f64>> {
    by_pattern(patterns, scores, job, &|side, z| {
        let terms = pooled(&weights(side, whitening, patterns.n_samples()), cumulants);
        z.iter().map(|&z| deviates(&terms, z)).collect()
    })
}

/// How many samples of each stratum `visit` reaches.
fn by_stratum(strata: &[u32], visit: impl FnOnce(&mut dyn FnMut(usize))) -> Vec<usize> {
    let mut counts = vec![0; strata.iter().max().map_or(0, |&last| last as usize + 1)];
    visit(&mut |sample| counts[strata[sample] as usize] += 1);
    counts
}

/// The saddlepoint deviates of a sum of residuals that are exchangeable within `strata`.
pub fn stratified_tails(
    patterns: &Patterns,
    scores: (&[u32], &[f64]),
    strata: &[u32],
    cumulants: &[Cumulants],
    job: &Job,
) -> Result<Vec<f64>> {
    let sizes = by_stratum(strata, |count| (0..strata.len()).for_each(count));
    by_pattern(patterns, scores, job, &|side, z| {
        let (counts, mut terms) = (by_stratum(strata, |count| side.for_each(count)), Vec::new());
        for ((&count, &size), &cumulants) in counts.iter().zip(&sizes).zip(cumulants) {
            if 0 < count && count < size {
                let share = count as f64 / size as f64;
                let sides = [(1.0 - share, count), (-share, size - count)];
                terms.extend(sides.map(|(weight, draws)| Term {
                    cumulants,
                    weight,
                    draws: draws as f64,
                }));
            }
        }
        z.iter().map(|&z| deviates(&terms, z)).collect()
    })
}

/// The probabilities of the counts from `first` on.
struct Distribution {
    first: usize,
    chances: Vec<f64>,
}

impl Distribution {
    /// Drops what is below `least` at either end.
    fn trimmed(first: usize, mut chances: Vec<f64>, least: f64) -> Self {
        let matters = |chance: &f64| *chance >= least;
        chances.truncate(chances.iter().rposition(matters).map_or(1, |last| last + 1));
        let skipped = chances.iter().position(matters).unwrap_or(0);
        chances.drain(..skipped);
        let first = first + skipped;
        Self { first, chances }
    }

    /// Of the cases among `drawn` samples, by the ratios of neighbouring terms from the mode out.
    fn hypergeometric(size: usize, cases: usize, drawn: usize, least: f64) -> Self {
        let (first, last) = ((drawn + cases).saturating_sub(size), drawn.min(cases));
        let mode = ((drawn + 1) * (cases + 1) / (size + 2)).clamp(first, last);
        let rise = |k: usize| {
            ((cases - k) * (drawn - k)) as f64 / ((k + 1) * (size + k + 1 - cases - drawn)) as f64
        };
        let onward = |chance: &mut f64, ratio: f64| {
            *chance *= ratio;
            (*chance >= least).then_some(*chance)
        };
        let falls = (first..mode).rev().map(|k| rise(k).recip());
        let mut chances: Vec<f64> = falls.scan(1.0, onward).collect();
        let first = mode - chances.len();
        chances.reverse();
        chances.push(1.0);
        chances.extend((mode..last).map(rise).scan(1.0, onward));
        let total: f64 = chances.iter().sum();
        chances.iter_mut().for_each(|chance| *chance /= total);
        Self { first, chances }
    }

    fn plus(&self, other: &Self, least: f64) -> Self {
        let mut sums = vec![0.0; self.chances.len() + other.chances.len() - 1];
        for (shift, factor) in other.chances.iter().enumerate() {
            for (sum, chance) in sums[shift..].iter_mut().zip(&self.chances) {
                *sum += factor * chance;
            }
        }
        Self::trimmed(self.first + other.first, sums, least)
    }
}

/// For the count of cases, given every stratum's margins: the exact probabilities that it lies
/// further from its mean than z standard deviations, and just that far.
///
/// They lose what is far below the normal tail at z, or below 1e-300.
pub fn exact_tails(
    patterns: &Patterns,
    scores: (&[u32], &[f64]),
    strata: &[u32],
    cases: &[u32],
    job: &Job,
) -> Result<Vec<f64>> {
    let sizes = by_stratum(strata, |count| (0..strata.len()).for_each(count));
    by_pattern(patterns, scores, job, &|side, z| {
        let counts = by_stratum(strata, |count| side.for_each(count));
        let (mut mean, mut variance) = (0.0, 0.0);
        let mut margins = Vec::new();
        for ((&drawn, &size), &cases) in counts.iter().zip(&sizes).zip(cases) {
            if 0 < drawn && drawn < size {
                let (m, n, share) = (drawn as f64, size as f64, f64::from(cases) / size as f64);
                mean += m * share;
                variance += m * (n - m) / (n - 1.0) * share * (1.0 - share);
                margins.push((size, cases as usize, drawn));
            }
        }
        // Each score has its own cut, so that it does not depend on the others.
        let tails = |&z: &f64| {
            let least = (-z * z / 2.0 - 25.0).exp().max(1e-300);
            let none = Distribution::trimmed(0, vec![1.0], least);
            let whole = margins.iter().fold(none, |sum, &(size, cases, drawn)| {
                let own = Distribution::hypergeometric(size, cases, drawn, least);
                sum.plus(&own, least)
            });
            let mut tails = [0.0; 2];
            for (count, chance) in (whole.first..).zip(whole.chances) {
                let beyond = (count as f64 - mean).abs() - z.abs() * f64::sqrt(variance);
                if beyond > -1e-6 {
                    tails[usize::from(beyond < 1e-6)] += chance;
                }
            }
            tails
        };
        z.iter().map(tails).collect()
    })
}
