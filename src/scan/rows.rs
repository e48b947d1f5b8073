//! Spelling the best rows of a ranking, and no more than those.
//!
//! Patterns come with a level: their place in the ranking, equal for ties. Rows are ordered by
//! level, then by spelling.

use rayon::prelude::*;

use super::counts::Grouper;
use crate::index::{Index, Kmer};
use crate::input::Records;
use crate::{Job, Result};

const UNWANTED: u32 = u32::MAX;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Row<Feature = Vec<u8>> {
    level: u32,
    pub feature: Feature,
    /// Where its pattern stands among those that were asked for.
    pub choice: u32,
}

/// The first `top` rows of the patterns `ids`. With a `mask`, k-mers whose patterns are equal
/// within it collapse into runs; such patterns must have one level.
pub fn spell(
    index: &Index,
    ids: &[u32],
    levels: &[u32],
    mask: Option<&[u64]>,
    top: usize,
    job: &Job,
) -> Result<Vec<Row>> {
    let mut order: Vec<u32> = (0..ids.len() as u32).collect();
    radsort::sort_by_key(&mut order, |&choice| levels[choice as usize]);
    let ties = order.chunk_by(|&a, &b| levels[a as usize] == levels[b as usize]);
    match mask {
        Some(mask) => collapsed(index, ids, levels, ties, mask, top, job),
        None => separate(index, ids, levels, ties, None, top, job),
    }
}

impl Index {
    /// The first `top` of all the k-mers that come after `last` in the alphabet.
    pub fn kmers_after(&self, last: Option<&str>, top: usize, job: &Job) -> Result<Vec<Row>> {
        let ids: Vec<u32> = (0..self.patterns.len() as u32).collect();
        let mut records = Records::default();
        records.push("", last.unwrap_or_default())?;
        let last = last.map(|_| self.shape.read(records.bases.words(), 0));
        let ties = std::iter::once(&ids[..]);
        separate(self, &ids, &vec![0; ids.len()], ties, last, top, job)
    }
}

fn collapsed<'a>(
    index: &Index,
    ids: &[u32],
    levels: &[u32],
    ties: impl Iterator<Item = &'a [u32]>,
    mask: &[u64],
    top: usize,
    job: &Job,
) -> Result<Vec<Row>> {
    let mut grouper = Grouper::new(&index.patterns, mask);
    let mut group_of = vec![UNWANTED; index.patterns.len()];
    let mut groups = Vec::new();
    for tied in ties {
        // Every group gives at least one row.
        if grouper.n_groups() >= top {
            break;
        }
        for &choice in tied {
            job.check()?;
            let id = ids[choice as usize];
            group_of[id as usize] = grouper.number(id);
            groups.resize(grouper.n_groups(), (choice, Vec::new()));
        }
    }
    for block in index.blocks() {
        if let Some((_, pieces)) = groups.get_mut(group_of[block.pattern as usize] as usize) {
            pieces.push(block.range());
        }
    }
    let rows = groups.into_par_iter().map(|(choice, pieces)| {
        let runs = index.runs(&pieces, job)?.into_iter();
        Ok(runs
            .map(|feature| Row {
                level: levels[choice as usize],
                feature,
                choice,
            })
            .collect::<Vec<_>>())
    });
    let mut rows: Vec<Row> = rows
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .flatten()
        .collect();
    rows.par_sort_unstable();
    rows.truncate(top);
    Ok(rows)
}

fn separate<'a>(
    index: &Index,
    ids: &[u32],
    levels: &[u32],
    ties: impl Iterator<Item = &'a [u32]>,
    after: Option<Kmer>,
    top: usize,
    job: &Job,
) -> Result<Vec<Row>> {
    let (kmers, mut wanted) = (index.pattern_kmers(), 0);
    let mut choice_of = vec![UNWANTED; index.patterns.len()];
    for tied in ties {
        if wanted >= top {
            break;
        }
        for &choice in tied {
            let id = ids[choice as usize] as usize;
            (choice_of[id], wanted) = (choice, wanted + kmers[id] as usize);
        }
    }
    let blocks = index
        .blocks()
        .par_iter()
        .filter(|block| choice_of[block.pattern as usize] != UNWANTED);
    let best = blocks.try_fold(
        || Best::new(top),
        |mut best, block| {
            let choice = choice_of[block.pattern as usize];
            let kmers = index.kmers(block.range());
            kmers
                .filter(|&kmer| Some(kmer) > after)
                .for_each(|feature| {
                    best.offer(Row {
                        level: levels[choice as usize],
                        feature,
                        choice,
                    })
                });
            job.check().map(|()| best)
        },
    );
    let mut rows: Vec<Row<Kmer>> = best
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .flat_map(|best| best.rows)
        .collect();
    rows.par_sort_unstable();
    let spelled = |Row {
                       level,
                       feature,
                       choice,
                   }: Row<Kmer>| Row {
        level,
        feature: feature.spell(index.shape.k),
        choice,
    };
    Ok(rows.into_par_iter().take(top).map(spelled).collect())
}

/// Holds the first `top` rows offered, and at most as many others.
struct Best {
    top: usize,
    rows: Vec<Row<Kmer>>,
    /// No row after this one can be among the first.
    cutoff: Option<Row<Kmer>>,
}

impl Best {
    fn new(top: usize) -> Self {
        Self {
            top,
            rows: Vec::new(),
            cutoff: None,
        }
    }

    #[inline]
    fn offer(&mut self, row: Row<Kmer>) {
        if self.cutoff.as_ref().is_some_and(|cutoff| row > *cutoff) {
            return;
        }
        self.rows.push(row);
        if self.rows.len() / 2 > self.top {
            self.rows.select_nth_unstable(self.top);
            self.cutoff = self.rows.drain(self.top..).next();
        }
    }
}
