//! Starting points for matrices: the words and spaced dyads that most favour class A.

use std::f64::consts::PI;

use rayon::prelude::*;

use super::contrast::Contrast;
use super::words::{Entry, Shape, Table};
use super::{BREAK, reverse_complement};
use crate::Result;

const LENGTHS: [usize; 5] = [6, 7, 8, 9, 10];
const MAX_SPACER: usize = 20;
/// The share of the prior that the dyads have together.
const DYAD_SHARE: f64 = 0.25;
const WORDS_PER_SHAPE: usize = 16;
const MAX_SEEDS: usize = 6;
/// A weak motif's words rank among chance ones, so more are tried while they are within
/// [`CLOSE_NATS`] of the best.
const MAX_CLOSE_SEEDS: usize = 12;
const CLOSE_NATS: f64 = 6.0;

#[derive(Clone)]
pub struct Seed {
    /// Bases, with [`BREAK`] for each position of a spacer.
    word: Vec<u8>,
    pub cell: [u32; 2],
    pub log_evidence: f64,
    /// Blind to the classes. Over all words of all shapes, the priors sum to at most 1.
    pub log_prior: f64,
    /// For each position and base, the excess of A over B for the word with that base put in.
    pub columns: Vec<[f64; 4]>,
}

impl Seed {
    fn promise(&self) -> f64 {
        self.log_evidence + self.log_prior
    }

    pub fn is_like(&self, other: &Self, stranded: bool) -> bool {
        similar(&self.word, &other.word)
            || !stranded && similar(&self.word, &reverse_complement(&other.word))
    }
}

/// The seeds of `all`, then those of each of `trainings`: `all` without fold 0, 1 and so on.
pub fn seeds(all: &Contrast, trainings: &[Contrast]) -> Result<Vec<Vec<Seed>>> {
    let exact_share = (1.0 - DYAD_SHARE) / LENGTHS.len() as f64;
    let exact = LENGTHS.map(|bases| (Shape { bases, spacer: 0 }, exact_share));
    let dyads =
        (1..=MAX_SPACER).map(|spacer| (Shape { bases: 6, spacer }, DYAD_SHARE / MAX_SPACER as f64));
    let shapes: Vec<(Shape, f64)> = exact.into_iter().chain(dyads).collect();
    let of_shape = |&(shape, share): &(Shape, f64)| {
        let table = Table::count(shape, all)?;
        let ranked = table.ranked();
        let folds = (0..).map(Some).zip(trainings);
        let lists = [(None, all)].into_iter().chain(folds);
        Ok(lists
            .map(|(without, contrast)| best(&table, &ranked, share, without, contrast))
            .collect())
    };
    let by_shape: Vec<Vec<Vec<Seed>>> = shapes.par_iter().map(of_shape).collect::<Result<_>>()?;
    let of_list = |list: usize| by_shape.iter().flat_map(|lists| &lists[list]).collect();
    Ok((0..=trainings.len())
        .map(|list| leaders(of_list(list), all.stranded))
        .collect())
}

/// The best word of each group of similar ones, best first.
fn leaders(mut words: Vec<&Seed>, stranded: bool) -> Vec<Seed> {
    words.sort_by(|x, y| y.promise().total_cmp(&x.promise()));
    let best = words.first().map_or(0.0, |seed| seed.promise());
    let mut leaders: Vec<Seed> = Vec::new();
    for seed in words {
        let close = seed.promise() + CLOSE_NATS >= best;
        if leaders.len() < if close { MAX_CLOSE_SEEDS } else { MAX_SEEDS }
            && !leaders.iter().any(|leader| leader.is_like(seed, stranded))
        {
            leaders.push(seed.clone());
        }
    }
    leaders
}

/// Whether, at some shift, the shorter word agrees with the other in all but two bases.
/// A base that conflicts counts twice, and one that overhangs once.
fn similar(x: &[u8], y: &[u8]) -> bool {
    let bases = |word: &[u8]| word.iter().filter(|&&base| base != BREAK).count() as i32;
    let agreement = |x: &[u8], y: &[u8]| -> i32 {
        (x.iter().zip(y))
            .filter(|&(&p, &q)| p != BREAK && q != BREAK)
            .map(|(p, q)| if p == q { 1 } else { -1 })
            .sum()
    };
    let needed = (bases(x).min(bases(y)) - 2).max(3);
    (0..x.len()).any(|shift| agreement(&x[shift..], y) >= needed)
        || (0..y.len()).any(|shift| agreement(x, &y[shift..]) >= needed)
}

/// The words of one shape, which has `share` of the prior, that are best without a fold.
fn best(
    table: &Table,
    ranked: &[Entry],
    share: f64,
    without: Option<usize>,
    contrast: &Contrast,
) -> Vec<Seed> {
    // Half of the share goes to the word of rank r in proportion to 1 / r, and half to 1 / r².
    let sums = [1.0 + libm::log(ranked.len() as f64), PI * PI / 6.0];
    let prior = |rank: f64| share / 2.0 * (1.0 / (sums[0] * rank) + 1.0 / (sums[1] * rank * rank));
    // Promise, log evidence and word, best first. Priors only fall, so most words need no log.
    let mut kept: Vec<(f64, f64, usize)> = Vec::new();
    let mut log_prior = 0.0;
    for (rank, entry) in (1u32..).zip(ranked) {
        let least = kept
            .get(WORDS_PER_SHAPE - 1)
            .map_or(f64::MIN, |last| last.0);
        if let Some(evidence) = contrast.log_evidence(entry.cell(without))
            && evidence + log_prior > least
        {
            log_prior = libm::log(prior(rank.into()));
            let promise = evidence + log_prior;
            let place = kept.partition_point(|other| other.0 >= promise);
            kept.insert(place, (promise, evidence, entry.word as usize));
            kept.truncate(WORDS_PER_SHAPE);
        }
    }
    let ratio = f64::from(contrast.totals[0]) / f64::from(contrast.totals[1]);
    (kept.into_iter())
        .map(|(promise, log_evidence, code)| {
            let (word, columns) = spell(table, without, code, ratio);
            Seed {
                word,
                cell: table.entry(code).cell(without),
                log_evidence,
                log_prior: promise - log_evidence,
                columns,
            }
        })
        .collect()
}

/// Matches of the word itself cannot show which changes a site tolerates; its neighbours do.
fn spell(
    table: &Table,
    without: Option<usize>,
    code: usize,
    ratio: f64,
) -> (Vec<u8>, Vec<[f64; 4]>) {
    let Shape { bases, spacer } = table.shape;
    let excess = |neighbour: usize| {
        let [a, b] = table.entry(neighbour).cell(without).map(f64::from);
        let noise = 1.5 * (a + ratio * ratio * b).sqrt() * f64::from(neighbour != code);
        (a - ratio * b - noise).max(0.0)
    };
    let (mut word, mut columns): (Vec<_>, Vec<_>) = (0..bases)
        .rev()
        .map(|place| {
            let others = code & !(3 << (2 * place));
            let column = [0, 1, 2, 3].map(|base| excess(others | base << (2 * place)));
            ((code >> (2 * place) & 3) as u8, column)
        })
        .unzip();
    let middle = bases.div_ceil(2);
    word.splice(middle..middle, vec![BREAK; spacer]);
    columns.splice(middle..middle, vec![[0.0; 4]; spacer]);
    (word, columns)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shifted_and_changed_words_are_similar() {
        let word = [1, 0, 1, 2, 3, 2];
        assert!(similar(&word, &[1, 2, 3, 2, 2, 1]));
        assert!(similar(&word, &[1, 0, 1, 0, 3, 2]));
        assert!(similar(&word, &[1, 1, 0, BREAK, 2, 3, 2]));
        assert!(!similar(&word, &[3, 3, 3, 0, 0, 0]));
    }
}
