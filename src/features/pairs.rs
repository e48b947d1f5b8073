//! Two different words of one length, both present anywhere in a sample.
//!
//! A pair is no commoner than either word, so words are sorted by the best score open to them and
//! each meets only those before it. A hopeless word is skipped with all its pairs.

use std::ops::Range;

use rayon::prelude::*;

use super::best::{Best, Flow, Ranking, Visitor};
use super::cpu::vectorised;
use super::space::{Classes, Space, check_extent};
use super::spelling::{Feature, Word};
use super::tally::Tally;
use super::text::{reverse_complement, rolling};
use crate::merit::Cell;
use crate::{Result, refuse};

/// Without a budget, the most work that a search may need if nothing is pruned.
const MAX_STEPS: f64 = 1e12;

/// The most memory for rows of bits, in 64-bit words.
const MAX_ROW_WORDS: f64 = (1 << 27) as f64;

/// Pairs of words of each of these lengths.
#[derive(Clone, Debug)]
pub struct Pairs {
    /// Rising.
    pub lengths: Vec<usize>,
}

fn word_count(length: usize, stranded: bool) -> u128 {
    let all = 1 << (2 * length);
    match (stranded, length % 2) {
        (true, _) => all,
        (false, 0) => (all + (1 << length)) / 2,
        (false, _) => all / 2,
    }
}

/// Roughly the steps that counting every pair takes: (from lists, from rows of bits).
fn steps(classes: &Classes, length: usize) -> (f64, f64) {
    let words = (word_count(length, classes.stranded) as f64).min(classes.text.size() as f64);
    let samples = classes.text.samples();
    let width = (samples.len() / 64 + 2) as f64;
    let lists = samples.map(|sample| words.min(sample.len() as f64).powi(2));
    let rows = if words * width > MAX_ROW_WORDS {
        f64::INFINITY
    } else {
        words * words * (2.0 + width / 16.0)
    };
    (lists.sum(), rows)
}

/// A word that occurs, and where its samples are in [`Words::sightings`].
struct Entry {
    code: u64,
    cell: Cell,
    sightings: Range<usize>,
}

/// How to count a word's partners: the cheaper for the input.
enum Partners {
    /// Each sample's words, by rank. Suits short samples.
    Lists(Vec<Vec<u32>>),
    /// Each word's samples, as `width` machine words, of which `split` hold class A.
    Rows {
        bits: Vec<u64>,
        width: usize,
        split: usize,
    },
}

struct Words {
    length: usize,
    total_a: u32,
    /// Distinct (code, sample), sorted.
    sightings: Vec<(u64, u32)>,
    /// Most promising first.
    entries: Vec<Entry>,
}

impl Words {
    fn new(classes: &Classes, length: usize, best: &Best) -> Self {
        let (text, total_a) = (&classes.text, classes.totals[0]);
        let samples = text.runs.par_chunk_by(|x, y| x.sample == y.sample);
        let distinct = samples.flat_map_iter(|runs| {
            let windows = runs.iter().flat_map(|run| rolling(text.bases(run), length));
            let mut codes: Vec<u64> = windows.collect();
            if !classes.stranded {
                codes
                    .iter_mut()
                    .for_each(|x| *x = reverse_complement(*x, length).min(*x));
            }
            codes.sort_unstable();
            codes.dedup();
            codes.into_iter().map(|code| (code, runs[0].sample))
        });
        let mut sightings: Vec<_> = distinct.collect();
        sightings.par_sort_unstable();
        let mut end = 0;
        let entries = sightings.chunk_by(|x, y| x.0 == y.0).map(|same| {
            let n_a = same.partition_point(|&(_, sample)| sample < total_a);
            end += same.len();
            Entry {
                code: same[0].0,
                cell: [n_a as u32, (same.len() - n_a) as u32],
                sightings: end - same.len()..end,
            }
        });
        let mut entries: Vec<_> = entries.collect();
        // The bits of positive floats sort as the floats do.
        entries.sort_by_cached_key(|entry| !best.promise(length, entry.cell).to_bits());
        Self {
            length,
            total_a,
            sightings,
            entries,
        }
    }

    fn samples(&self, rank: usize) -> impl Iterator<Item = usize> {
        let sightings = &self.sightings[self.entries[rank].sightings.clone()];
        sightings.iter().map(|&(_, sample)| sample as usize)
    }

    fn lists(&self, samples: usize) -> Partners {
        let mut lists = vec![Vec::new(); samples];
        for rank in 0..self.entries.len() {
            self.samples(rank)
                .for_each(|sample| lists[sample].push(rank as u32));
        }
        Partners::Lists(lists)
    }

    fn rows(&self, totals: Cell) -> Partners {
        let [total_a, total_b] = totals.map(|total| total as usize);
        let split = total_a.div_ceil(64);
        let width = split + total_b.div_ceil(64);
        let mut bits = vec![0; self.entries.len() * width];
        for rank in 0..self.entries.len() {
            for sample in self.samples(rank) {
                let bit = sample
                    .checked_sub(total_a)
                    .map_or(sample, |b| 64 * split + b);
                bits[rank * width + bit / 64] |= 1 << (bit % 64);
            }
        }
        Partners::Rows { bits, width, split }
    }

    fn visit(&self, ranks: [usize; 2], cell: Cell, visitor: &mut Visitor) -> Flow {
        let word = |rank: usize| Word::from_code(self.entries[rank].code, self.length);
        visitor.visit(self.length, cell, || {
            Feature::pair(word(ranks[0]), word(ranks[1]))
        })
    }

    /// Visits the pairs of each word in `ranks` with every word before it.
    fn explore(&self, partners: &Partners, ranks: Range<usize>, visitor: &mut Visitor) -> Flow {
        let is_open = |&rank: &usize| !visitor.hopeless(self.length, self.entries[rank].cell);
        let open: Vec<usize> = ranks.filter(is_open).collect();
        let Some(&last) = open.last() else {
            return Ok(());
        };
        match partners {
            Partners::Lists(lists) => {
                let mut tally = Tally::new(last, self.total_a, &[]);
                for rank in open {
                    visitor.check()?;
                    for sample in self.samples(rank) {
                        let before = lists[sample].partition_point(|&x| (x as usize) < rank);
                        tally.add(sample as u32, &lists[sample][..before]);
                    }
                    for (other, cell, _) in tally.drain() {
                        self.visit([rank, other as usize], cell, visitor)?;
                    }
                }
            }
            Partners::Rows { bits, width, split } => {
                // The open words' rows stay in cache while the others pass by once.
                let row = |rank: usize| bits[rank * width..][..*width].split_at(*split);
                for other in 0..last {
                    visitor.check()?;
                    for &rank in open.iter().filter(|&&rank| rank > other) {
                        let (x, y) = (row(rank), row(other));
                        let cell = vectorised(
                            #[inline(always)]
                            || [shared(x.0, y.0), shared(x.1, y.1)],
                        );
                        self.visit([rank, other], cell, visitor)?;
                    }
                }
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn shared(one: &[u64], other: &[u64]) -> u32 {
    let mut count = 0;
    let other = &other[..one.len()];
    for i in 0..one.len() {
        count += u64::from((one[i] & other[i]).count_ones());
    }
    count as u32
}

impl Space for Pairs {
    fn sizes(&self, classes: &Classes, ranking: &Ranking) -> Result<Vec<(usize, u128)>> {
        let size = |&length: &usize| {
            check_extent("For pairs, k", length, 1, 31)?;
            let (lists, rows) = steps(classes, length);
            if ranking.budget.is_none() && lists.min(rows) > MAX_STEPS {
                refuse!(
                    "These samples hold too many pairs of {length}-base words: counting them may \
                     take {:.0e} steps, and the limit is {MAX_STEPS:.0e}. Lower k, or set a budget.",
                    lists.min(rows)
                );
            }
            let words = word_count(length, classes.stranded);
            Ok((length, words * (words - 1) / 2))
        };
        self.lengths.iter().map(size).collect()
    }

    fn explore(&self, classes: &Classes, best: &mut Best) -> Result<()> {
        for &length in &self.lengths {
            let words = Words::new(classes, length, best);
            let partners = match steps(classes, length) {
                (lists, rows) if lists < rows => words.lists(classes.text.samples().len()),
                _ => words.rows(classes.totals),
            };
            let count = words.entries.len();
            let step = (count / 512).max(16);
            let tasks: Vec<_> = (0..count).step_by(step).collect();
            best.run(&tasks, |&first, visitor| {
                words.explore(&partners, first..count.min(first + step), visitor)
            })?;
        }
        Ok(())
    }
}
