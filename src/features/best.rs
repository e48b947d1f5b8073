//! The best features so far, and the schedule that makes a parallel search repeatable.
//!
//! A family splits its work into tasks, which run in rounds of fixed sizes. Every task of a round
//! starts from the same floor (the K-th best score so far) and results merge in task order. So the
//! nodes visited, and where a budget ends, do not depend on threads or timing.

use std::cmp::Ordering;
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::spelling::Feature;
use crate::merit::{Bound, Cell, Priors, Quantity, causal_prior, log_odds};
use crate::{Job, Result, refuse};

/// The most rows that one search returns.
const MAX_ROWS: usize = 10_000_000;

/// Rounds double from one task up to this many.
const MAX_ROUND: usize = 64;

/// Which features to keep.
#[derive(Clone, Copy, Debug)]
pub struct Ranking {
    /// Zero keeps all that occur.
    pub top: usize,
    pub class_prior: f64,
    pub sought: f64,
    /// Overrides `sought`.
    pub causal_prior: Option<f64>,
    pub shape: (f64, f64),
    /// The fewest samples, of both classes together, that must have a feature and that must lack it.
    pub min_count: u32,
    /// The most features to visit.
    pub budget: Option<u64>,
}

/// The kept features of one length, best first.
#[derive(Clone, Debug, PartialEq)]
pub struct Found {
    pub length: usize,
    /// The family's size at this length.
    pub screened: u128,
    pub causal_prior: f64,
    /// Features that were counted and occur.
    pub visited: u64,
    /// False if the budget ended the search.
    pub proven: bool,
    pub features: Vec<String>,
    pub cells: Vec<Cell>,
    /// Of the quantity, if there is one.
    pub sums: Vec<f64>,
}

struct Row {
    score: f64,
    spelling: String,
    cell: Cell,
    sum: f64,
    length: u32,
}

impl Row {
    fn rank(&self, other: &Self) -> Ordering {
        let by_score = other.score.total_cmp(&self.score);
        by_score.then_with(|| self.spelling.cmp(&other.spelling))
    }
}

/// Keeps the best `top` rows, and returns the worst score among them if there are that many.
fn keep_top(rows: &mut Vec<Row>, top: usize) -> Option<f64> {
    if rows.len() < top {
        return None;
    }
    let floor = rows.select_nth_unstable_by(top - 1, Row::rank).1.score;
    rows.truncate(top);
    Some(floor)
}

/// The budget ran out, too many rows were kept, or the job was cancelled.
pub struct Stop;

pub type Flow = std::result::Result<(), Stop>;

/// A search in progress.
pub struct Best<'a> {
    job: &'a Job,
    bound: Bound,
    /// Replaces the classes in the score. Nothing is then pruned.
    quantity: Option<&'a Quantity>,
    top: usize,
    /// How many samples a kept feature may occur in.
    occurrences: RangeInclusive<u32>,
    lengths: Vec<Found>,
    /// Of Q0, by length.
    prior_log_odds: Vec<f64>,
    rows: Vec<Row>,
    floor: f64,
    /// [`Bound::needed`] at that floor, by length.
    needed: Vec<Cell>,
    budget: u64,
    exhausted: bool,
    round: usize,
}

impl<'a> Best<'a> {
    /// `sizes` lists the family's (length, size), shortest first.
    pub fn new(
        totals: Cell,
        sizes: &[(usize, u128)],
        ranking: &Ranking,
        quantity: Option<&'a Quantity>,
        job: &'a Job,
    ) -> Result<Self> {
        let mut prior_log_odds = vec![0.0; sizes.last().map_or(0, |size| size.0 + 1)];
        let mut lengths = Vec::new();
        for &(length, screened) in sizes {
            let causal_prior = causal_prior(ranking.causal_prior, ranking.sought, screened as f64);
            Priors::uniform(ranking.class_prior, causal_prior).check()?;
            prior_log_odds[length] = log_odds(causal_prior);
            lengths.push(Found {
                length,
                screened,
                causal_prior,
                visited: 0,
                proven: true,
                features: Vec::new(),
                cells: Vec::new(),
                sums: Vec::new(),
            });
        }
        Ok(Self {
            job,
            quantity,
            bound: Bound::new(totals, ranking.class_prior, ranking.shape)?,
            top: Some(ranking.top)
                .filter(|&top| top > 0)
                .unwrap_or(usize::MAX),
            occurrences: ranking.min_count.max(1)
                ..=(totals[0] + totals[1]).saturating_sub(ranking.min_count),
            lengths,
            needed: vec![[0, 0]; prior_log_odds.len()],
            prior_log_odds,
            rows: Vec::new(),
            floor: f64::NEG_INFINITY,
            budget: ranking.budget.unwrap_or(u64::MAX),
            exhausted: false,
            round: 1,
        })
    }

    fn needed_for(&self, floor: f64) -> Vec<Cell> {
        let mut needed = self.needed.clone();
        for &Found { length, .. } in self.lengths.iter().filter(|_| self.quantity.is_none()) {
            needed[length] = self.bound.needed(self.prior_log_odds[length], floor);
        }
        needed
    }

    /// About the best score open to a feature of `length` whose counts are at most `cell`'s.
    pub fn promise(&self, length: usize, [n_a, n_b]: Cell) -> f64 {
        let ceiling = |cell| self.bound.ceiling(cell, self.prior_log_odds[length]);
        ceiling([n_a, 0]).max(ceiling([0, n_b]))
    }

    /// The spellings kept so far, best first.
    pub fn leaders(&mut self) -> impl Iterator<Item = &str> {
        self.rows.par_sort_unstable_by(Row::rank);
        self.rows.iter().map(|row| row.spelling.as_str())
    }

    /// Explores `tasks` in order, until the budget is spent.
    pub fn run<T: Sync>(
        &mut self,
        mut tasks: &[T],
        explore: impl Fn(&T, &mut Visitor) -> Flow + Sync,
    ) -> Result<()> {
        while !tasks.is_empty() && !self.exhausted {
            let round;
            (round, tasks) = tasks.split_at(self.round.min(tasks.len()));
            self.round = MAX_ROUND.min(2 * self.round);
            let held = AtomicUsize::new(self.rows.len());
            let attempt = |task: &T, budget: u64| {
                let mut visitor = Visitor::new(self, budget, &held);
                let flow = visitor.check().and_then(|()| explore(task, &mut visitor));
                visitor.finish(flow)
            };
            let attempts = round.par_iter().with_max_len(1);
            let attempts: Vec<_> = attempts.map(|task| attempt(task, self.budget)).collect();
            self.job.check()?;
            if held.load(Relaxed) > MAX_ROWS {
                refuse!(
                    "More than {MAX_ROWS} features would be kept. Ask for fewer with top, \
                     raise min_frequency, or narrow the family."
                );
            }
            let (mut budget, mut outcomes) = (self.budget, Vec::new());
            for (task, mut outcome) in round.iter().zip(attempts) {
                if outcome.spent() > budget {
                    // The tasks before it left less than it took.
                    held.store(0, Relaxed);
                    outcome = attempt(task, budget);
                }
                budget -= outcome.spent();
                let stopped = outcome.stopped;
                outcomes.push(outcome);
                if stopped {
                    break;
                }
            }
            self.budget = budget;
            self.merge(outcomes);
        }
        self.job.check()
    }

    fn merge(&mut self, outcomes: Vec<Outcome>) {
        for outcome in outcomes {
            self.exhausted |= outcome.stopped;
            self.rows.extend(outcome.rows);
            for found in &mut self.lengths {
                found.visited += outcome.visited[found.length];
            }
        }
        if let Some(floor) = keep_top(&mut self.rows, self.top).filter(|&new| new > self.floor) {
            (self.floor, self.needed) = (floor, self.needed_for(floor));
        }
    }

    pub fn finish(mut self) -> Vec<Found> {
        self.rows.par_sort_unstable_by(Row::rank);
        for row in self.rows {
            let place = (self.lengths).partition_point(|found| found.length < row.length as usize);
            self.lengths[place].features.push(row.spelling);
            self.lengths[place].cells.push(row.cell);
            self.lengths[place].sums.push(row.sum);
        }
        for found in &mut self.lengths {
            found.proven = !self.exhausted;
        }
        self.lengths
    }
}

/// What one task found.
struct Outcome {
    rows: Vec<Row>,
    visited: Vec<u64>,
    stopped: bool,
}

impl Outcome {
    fn spent(&self) -> u64 {
        self.visited.iter().sum()
    }
}

/// One task's view of the search. Its floor rises with its own finds.
pub struct Visitor<'a> {
    best: &'a Best<'a>,
    rows: Vec<Row>,
    floor: f64,
    needed: Vec<Cell>,
    visited: Vec<u64>,
    budget: u64,
    /// Rows kept by all tasks, counted only when `top` does not limit them enough.
    held: &'a AtomicUsize,
}

impl<'a> Visitor<'a> {
    fn new(best: &'a Best<'a>, budget: u64, held: &'a AtomicUsize) -> Self {
        Self {
            best,
            rows: Vec::new(),
            floor: best.floor,
            needed: best.needed.clone(),
            visited: vec![0; best.needed.len()],
            budget,
            held,
        }
    }

    /// Stops a cancelled job.
    pub fn check(&self) -> Flow {
        self.best.job.check().map_err(|_| Stop)
    }

    /// True if no feature of `length` with at most these counts can be kept. It is then true of
    /// any length whose Q0 is no larger.
    #[inline]
    pub fn hopeless(&self, length: usize, [n_a, n_b]: Cell) -> bool {
        let needed = self.needed[length];
        n_a < needed[0] && n_b < needed[1] || n_a + n_b < *self.best.occurrences.start()
    }

    /// Offers a feature, which must be canonical and never offered again.
    #[inline]
    pub fn visit(&mut self, length: usize, cell: Cell, feature: impl FnOnce() -> Feature) -> Flow {
        self.visit_summed(length, cell, 0.0, feature)
    }

    /// Each sample's value of the quantity; empty if there is none.
    pub fn values(&self) -> &'a [f64] {
        self.best.quantity.map_or(&[], |quantity| &quantity.values)
    }

    /// As [`Self::visit`], with the `sum` of [`Self::values`] over the feature's samples.
    #[inline]
    pub fn visit_summed(
        &mut self,
        length: usize,
        cell: Cell,
        sum: f64,
        feature: impl FnOnce() -> Feature,
    ) -> Flow {
        if cell == [0, 0] {
            return Ok(());
        }
        self.budget = self.budget.checked_sub(1).ok_or(Stop)?;
        self.visited[length] += 1;
        let (bound, odds) = (&self.best.bound, self.best.prior_log_odds[length]);
        let n = cell[0] + cell[1];
        if self.hopeless(length, cell) || !self.best.occurrences.contains(&n) {
            return Ok(());
        }
        let score = match self.best.quantity {
            None if bound.ceiling(cell, odds) >= self.floor => bound.score(cell, odds),
            Some(quantity) if quantity.ceiling(n.into(), sum).score(odds) >= self.floor => {
                quantity.gain(n.into(), sum).score(odds)
            }
            _ => return Ok(()),
        };
        self.keep(Row {
            score,
            spelling: feature().to_string(),
            cell,
            sum,
            length: length as u32,
        })
    }

    fn keep(&mut self, row: Row) -> Flow {
        self.rows.push(row);
        let top = self.best.top;
        if top > MAX_ROWS {
            if self.held.fetch_add(1, Relaxed) >= MAX_ROWS {
                return Err(Stop);
            }
        } else if self.rows.len() >= 2 * top + 1024
            && let Some(floor) = keep_top(&mut self.rows, top).filter(|&new| new > self.floor)
        {
            (self.floor, self.needed) = (floor, self.best.needed_for(floor));
        }
        Ok(())
    }

    fn finish(mut self, flow: Flow) -> Outcome {
        keep_top(&mut self.rows, self.best.top);
        Outcome {
            rows: self.rows,
            visited: self.visited,
            stopped: flow.is_err(),
        }
    }
}
