//! Sites of many known motifs at once.
//!
//! Each strand of each motif is a lane of a vector. One look-up per four bases adds, for all
//! lanes, how far those bases fall short of the best ones, in a byte that saturates where a site
//! becomes impossible. The bytes round down, so they miss no site; the few lanes that do not
//! saturate are then scored exactly.

use std::ops::Range;

use multiversion::multiversion;
use rayon::prelude::*;

use super::sample::quads;
use super::{BREAK, is_break};
use crate::input::{Records, Samples};
use crate::{Job, Result};

const LANES: usize = 64;
/// Bases scanned with one group's tables before the next group's are brought into the cache.
const CHUNK: usize = 1 << 16;
const SAMPLES_PER_TASK: usize = 512;

/// A motif as whole-number weights for A, C, G and T, and the least score of a site.
#[derive(Clone, Debug)]
pub struct Known {
    pub weights: Vec<[u32; 4]>,
    pub threshold: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hit {
    pub motif: u32,
    pub row: u32,
    /// The leftmost position, from 0, whichever the strand.
    pub start: u64,
    pub reverse: bool,
    pub score: u32,
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Shortfalls([u8; LANES]);

type Table = [Shortfalls; 256];

struct Lane {
    motif: u32,
    reverse: bool,
    /// As they apply to the forward strand.
    known: Known,
}

struct Group {
    lanes: Vec<Lane>,
    /// One per four columns of the widest lane.
    tables: Vec<Table>,
}

pub struct Library {
    groups: Vec<Group>,
    widest: usize,
}

/// Part of a sample. Sites start in `starts`, and may reach past it.
struct Piece {
    row: usize,
    starts: Range<usize>,
    /// Where it begins in the text that is scanned.
    at: usize,
}

impl Library {
    pub fn new(motifs: &[Known], stranded: bool) -> Self {
        let mut lanes = Vec::new();
        for (motif, known) in (0..).zip(motifs) {
            for reverse in [false, true].into_iter().take(2 - usize::from(stranded)) {
                let mut known = known.clone();
                if reverse {
                    known.weights.as_flattened_mut().reverse();
                }
                lanes.push(Lane {
                    motif,
                    reverse,
                    known,
                });
            }
        }
        lanes.retain(|lane| lane.slack().is_some());
        lanes.sort_by_key(|lane| lane.known.weights.len());
        let widest = lanes.last().map_or(1, |lane| lane.known.weights.len());
        let mut groups = Vec::new();
        while !lanes.is_empty() {
            groups.push(Group::new(
                lanes.split_off(lanes.len().saturating_sub(LANES)),
            ));
        }
        Self { groups, widest }
    }

    /// Every site, by motif, sample and position. `job` advances by the bases scanned.
    pub fn scan(&self, samples: &Samples, job: &Job) -> Result<Vec<Hit>> {
        let rows = Vec::from_iter(0..samples.len());
        let of_rows = |rows: &[usize]| {
            let (mut hits, mut buffer) = (Vec::new(), Records::default());
            let (mut text, mut pieces) = (Vec::new(), Vec::new());
            for &row in rows {
                let sample = samples.load(row, 0, &mut buffer, job)?;
                let (first, length) = (sample.range.start, sample.range.len());
                let codes = |starts: &Range<usize>| {
                    let end = length.min(starts.end + self.widest - 1);
                    sample.bases.codes(first + starts.start..first + end)
                };
                if length <= CHUNK {
                    pieces.push(Piece {
                        row,
                        starts: 0..length,
                        at: text.len(),
                    });
                    text.extend(codes(&(0..length)).into_iter().chain([BREAK]));
                    continue;
                }
                let of_chunk = |chunk: usize| {
                    let starts = chunk * CHUNK..length.min((chunk + 1) * CHUNK);
                    self.scan_text(codes(&starts), &[Piece { row, starts, at: 0 }], job)
                };
                let chunks = (0..length.div_ceil(CHUNK)).into_par_iter().map(of_chunk);
                hits.extend(chunks.collect::<Result<Vec<_>>>()?.into_iter().flatten());
            }
            hits.extend(self.scan_text(text, &pieces, job)?);
            Ok(hits)
        };
        let found = rows.par_chunks(SAMPLES_PER_TASK).map(of_rows);
        let mut hits = found.collect::<Result<Vec<_>>>()?.concat();
        hits.par_sort_unstable();
        Ok(hits)
    }

    /// The bases of each of `hits`, on its own strand. `widths` holds each motif's.
    pub fn spell(
        hits: &[Hit],
        widths: &[usize],
        samples: &Samples,
        job: &Job,
    ) -> Result<Vec<String>> {
        let mut order = Vec::from_iter(0..hits.len());
        radsort::sort_by_cached_key(&mut order, |&at| hits[at].row);
        let (mut words, mut buffer) = (vec![String::new(); hits.len()], Records::default());
        for own in order.chunk_by(|&x, &y| hits[x].row == hits[y].row) {
            job.check()?;
            let sample = samples.load(hits[own[0]].row as usize, 0, &mut buffer, job)?;
            for &at in own {
                let Hit {
                    motif,
                    start,
                    reverse,
                    ..
                } = hits[at];
                let first = sample.range.start + start as usize;
                let mut codes = sample.bases.codes(first..first + widths[motif as usize]);
                if reverse {
                    codes.reverse();
                }
                let letters = if reverse { b"TGCA" } else { b"ACGT" };
                words[at] = codes
                    .iter()
                    .map(|&c| char::from(letters[c as usize]))
                    .collect();
            }
        }
        Ok(words)
    }

    fn scan_text(&self, mut text: Vec<u8>, pieces: &[Piece], job: &Job) -> Result<Vec<Hit>> {
        let starts = text.len();
        text.resize(starts + self.widest + 4, BREAK);
        let quads = quads(&text);
        let (mut hits, mut open) = (Vec::new(), Vec::new());
        for group in &self.groups {
            job.check()?;
            open.clear();
            unsaturated(&group.tables, &quads, &text[..starts], &mut open);
            for &(at, lane) in &open {
                let Lane {
                    motif,
                    reverse,
                    known,
                } = &group.lanes[lane];
                let bases = &text[at..][..known.weights.len()];
                let weights = bases.iter().zip(&known.weights);
                let score = weights
                    .map(|(&base, column)| column[base as usize & 3])
                    .sum();
                if score >= known.threshold && !bases.iter().any(is_break) {
                    let piece = &pieces[pieces.partition_point(|piece| piece.at <= at) - 1];
                    let start = piece.starts.start + at - piece.at;
                    if start < piece.starts.end {
                        let (motif, row, reverse) = (*motif, piece.row as u32, *reverse);
                        hits.push(Hit {
                            motif,
                            row,
                            start: start as u64,
                            reverse,
                            score,
                        });
                    }
                }
            }
        }
        job.advance(pieces.iter().map(|piece| piece.starts.len() as u64).sum());
        Ok(hits)
    }
}

impl Lane {
    /// How far a site may fall short of the best score. `None` if even that is too low.
    fn slack(&self) -> Option<u32> {
        let best: u32 = self.known.weights.iter().flat_map(|c| c.iter().max()).sum();
        best.checked_sub(self.known.threshold)
    }
}

impl Group {
    fn new(lanes: Vec<Lane>) -> Self {
        let widest = lanes.iter().map(|lane| lane.known.weights.len()).max();
        let mut unused = Shortfalls([u8::MAX; LANES]);
        unused.0[..lanes.len()].fill(0);
        let mut tables = vec![[unused; 256]; widest.unwrap_or(0).div_ceil(4)];
        for (number, lane) in lanes.iter().enumerate() {
            let slack = u64::from(lane.slack().unwrap_or(0).max(1));
            for (table, columns) in tables.iter_mut().zip(lane.known.weights.chunks(4)) {
                for (quad, entry) in table.iter_mut().enumerate() {
                    let short = |(at, column): (usize, &[u32; 4])| {
                        column.iter().fold(0, |most, &w| w.max(most))
                            - column[quad >> (6 - 2 * at) & 3]
                    };
                    let shortfall: u32 = columns.iter().enumerate().map(short).sum();
                    entry.0[number] = (u64::from(shortfall) * 254 / slack).min(255) as u8;
                }
            }
        }
        Self { lanes, tables }
    }
}

/// Lists each position of `text`, and lane, whose shortfalls sum to less than 255.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl", "x86_64+avx2"))]
fn unsaturated(tables: &[Table], quads: &[u8], text: &[u8], open: &mut Vec<(usize, usize)>) {
    for (at, window) in quads.windows(4 * tables.len()).take(text.len()).enumerate() {
        let mut sums = [0u8; LANES];
        for (number, table) in tables.iter().enumerate() {
            let shortfalls = &table[usize::from(window[4 * number])].0;
            for lane in 0..LANES {
                sums[lane] = sums[lane].saturating_add(shortfalls[lane]);
            }
        }
        if sums.iter().fold(false, |any, &sum| any | (sum != u8::MAX)) && text[at] != BREAK {
            list_open(sums, at, open);
        }
    }
}

#[cold]
#[inline(never)]
fn list_open(sums: [u8; LANES], at: usize, open: &mut Vec<(usize, usize)>) {
    open.extend(
        (0..LANES)
            .filter(|&lane| sums[lane] != u8::MAX)
            .map(|lane| (at, lane)),
    );
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::motif::{reverse_complement, seeded};

    fn known() -> impl Strategy<Value = Known> {
        let weights = prop::collection::vec(prop::array::uniform4(0..1000u32), 1..20);
        (weights, 0.5..1.05).prop_map(|(weights, share): (Vec<[u32; 4]>, f64)| {
            let best: u32 = weights.iter().flat_map(|column| column.iter().max()).sum();
            Known {
                weights,
                threshold: (f64::from(best) * share) as u32,
            }
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 24, ..seeded() })]

        #[test]
        fn sites_equal_those_of_a_plain_sum(
            motifs in prop::collection::vec(known(), 1..80),
            sequences in prop::collection::vec(
                prop::collection::vec(prop_oneof![60 => 0..4u8, 1 => Just(4)], 0..90), 1..4),
            stranded: bool,
        ) {
            let mut plain = Vec::new();
            for (motif, known) in (0..).zip(&motifs) {
                for (row, bases) in (0..).zip(&sequences) {
                    for (start, window) in (0..).zip(bases.windows(known.weights.len())) {
                        for (reverse, site) in [(false, window), (true, &reverse_complement(window))] {
                            let weights = site.iter().zip(&known.weights);
                            let score = weights.map(|(&b, column)| column[b as usize & 3]).sum();
                            if score >= known.threshold && !site.contains(&BREAK) && !(reverse && stranded) {
                                plain.push(Hit { motif, row, start, reverse, score });
                            }
                        }
                    }
                }
            }
            let samples = Samples::from_codes(vec![String::new(); sequences.len()], &sequences);
            prop_assert_eq!(Library::new(&motifs, stranded).scan(&samples, &Job::default()).unwrap(), plain);
        }
    }
}
