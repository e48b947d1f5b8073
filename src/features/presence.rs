//! Which samples have which features, as rows of bits.
//!
//! Samples go 64 at a time, so that a feature's answer is one machine word. Words that fix the
//! same offsets share one pass over the text.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::cpu::vectorised;
use super::spelling::{ANY, Feature, Word};
use super::text::{Text, rolling};
use crate::{Job, Result};

/// Up to this many fixed bases index a table; more are hashed.
const DIRECT: usize = 7;

/// A degenerate word is looked up as at most this many plain ones, and then checked if need be.
const VARIANTS: usize = 64;

/// Fewer than 64 samples are held at once when they pass this many letters.
const BATCH_LETTERS: usize = 1 << 22;

const FILTER_BITS: u32 = 20;

/// A word on one strand, and the row that it sets.
struct Probe {
    word: Word,
    row: usize,
}

/// Short words of one shape: (code of the fixed bases, row).
struct Table {
    span: usize,
    offsets: Vec<usize>,
    entries: Vec<(u32, u32)>,
}

/// Words whose first `span` letters fix the bases under `mask`.
struct Hashed {
    span: usize,
    mask: u64,
    probes: FxHashMap<u64, Vec<u32>>,
}

/// Everything to look for. Each distinct word has a row.
#[derive(Default)]
struct Plan<'a> {
    rows: FxHashMap<&'a Word, usize>,
    tables: Vec<Table>,
    hashed: Vec<Hashed>,
    probes: Vec<Probe>,
    /// One bit per hash of a key in `hashed`, to spare most look-ups.
    filter: Vec<u64>,
    /// Each feature's two rows, which are the same unless it is a pair; none if it is anchored.
    sources: Vec<Option<[usize; 2]>>,
    /// No anchored feature reads past this many letters.
    reach: usize,
}

fn filter_bit(key: u64, mask: u64) -> (usize, u64) {
    let hash = (key ^ mask.rotate_left(31)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let hash = hash >> (64 - FILTER_BITS);
    ((hash / 64) as usize, 1 << (hash % 64))
}

/// The offsets to look a word up by, and every code that it allows there.
fn variants(sets: &[u8]) -> (Vec<usize>, Vec<u64>) {
    let (mut offsets, mut codes) = (Vec::new(), vec![0]);
    for (offset, &set) in sets.iter().enumerate() {
        if set != ANY && codes.len() * set.count_ones() as usize <= VARIANTS {
            offsets.push(offset);
            let bases = (0..4).filter(|base| set >> base & 1 == 1);
            let longer = |base| codes.iter().map(move |code| code << 2 | base);
            codes = bases.flat_map(longer).collect();
        }
    }
    (offsets, codes)
}

impl<'a> Plan<'a> {
    fn new(features: &'a [Feature], stranded: bool) -> Self {
        let mut plan = Self::default();
        let mut probes = Vec::new();
        for feature in features {
            let mut row = |word: &'a Word| {
                let row = plan.rows.len();
                *plan.rows.entry(word).or_insert_with(|| {
                    let other = (!stranded).then(|| word.reverse_complement());
                    let strands = other.into_iter().chain([word.clone()]);
                    probes.extend(strands.map(|word| Probe { word, row }));
                    row
                })
            };
            plan.sources.push(match feature {
                Feature::Word(word) => Some([row(word); 2]),
                Feature::Pair(one, other) => Some([row(one), row(other)]),
                Feature::Anchored { word, last, .. } => {
                    plan.reach = plan.reach.max(*last as usize + word.0.len());
                    None
                }
            });
        }
        plan.group(probes);
        plan
    }

    fn group(&mut self, probes: Vec<Probe>) {
        let mut tables: FxHashMap<_, Vec<_>> = FxHashMap::default();
        let mut hashed: FxHashMap<_, FxHashMap<_, Vec<_>>> = FxHashMap::default();
        self.filter = vec![0; 1 << (FILTER_BITS - 6)];
        for probe in probes {
            let sets = &probe.word.0;
            let fixed = sets.iter().filter(|&&set| set != ANY).count();
            if fixed <= DIRECT {
                let (offsets, codes) = variants(sets);
                if offsets.len() == fixed {
                    let entries = codes.iter().map(|&code| (code as u32, probe.row as u32));
                    let table = tables.entry((sets.len(), offsets)).or_default();
                    table.extend(entries);
                    continue;
                }
            }
            let span = sets.len().min(32);
            let (offsets, codes) = variants(&sets[..span]);
            let spread = |code: u64| {
                let places = offsets.iter().rev().enumerate();
                places.fold(0, |key, (i, offset)| {
                    key | (code >> (2 * i) & 3) << (2 * (span - 1 - offset))
                })
            };
            let mask = spread(u64::MAX);
            let group = hashed.entry((span, mask)).or_default();
            for key in codes.into_iter().map(spread) {
                group.entry(key).or_default().push(self.probes.len() as u32);
                let (word, bit) = filter_bit(key, mask);
                self.filter[word] |= bit;
            }
            self.probes.push(probe);
        }
        let table = |((span, offsets), entries)| Table {
            span,
            offsets,
            entries,
        };
        self.tables = tables.into_iter().map(table).collect();
        let group = |((span, mask), probes)| Hashed { span, mask, probes };
        self.hashed = hashed.into_iter().map(group).collect();
    }

    /// For each row, the samples of `text` that have its word.
    fn words(&self, text: &Text, job: &Job) -> Result<Vec<u64>> {
        let mut rows = vec![0; self.rows.len()];
        let mut seen = Vec::new();
        for table in &self.tables {
            job.check()?;
            seen.clear();
            seen.resize(1 << (2 * table.offsets.len()), 0);
            table.mark(text, &mut seen);
            for &(code, row) in &table.entries {
                rows[row as usize] |= seen[code as usize];
            }
        }
        for group in &self.hashed {
            job.check()?;
            for run in &text.runs {
                let (bases, sample) = (text.bases(run), 1 << run.sample);
                for (start, window) in rolling(bases, group.span).enumerate() {
                    let key = window & group.mask;
                    let (word, bit) = filter_bit(key, group.mask);
                    if self.filter[word] & bit == 0 {
                        continue;
                    }
                    for &probe in group.probes.get(&key).into_iter().flatten() {
                        let Probe { word, row } = &self.probes[probe as usize];
                        if rows[*row] & sample == 0 && word.starts(&bases[start..]) {
                            rows[*row] |= sample;
                        }
                    }
                }
            }
        }
        Ok(rows)
    }

    /// For each feature, which of up to 64 samples have it.
    fn column(&self, features: &[Feature], text: &Text, job: &Job) -> Result<Vec<u64>> {
        let rows = self.words(text, job)?;
        let planes = planes(text, self.reach);
        let answer = |(feature, source): (&Feature, &Option<[usize; 2]>)| match feature {
            Feature::Anchored { word, first, last } => {
                let windows = planes.windows(word.0.len()).take(*last as usize);
                let windows = windows.skip(*first as usize - 1);
                windows.fold(0, |found, window| found | matching(word, window))
            }
            _ => source.map_or(0, |[one, other]| rows[one] & rows[other]),
        };
        Ok(features.iter().zip(&self.sources).map(answer).collect())
    }
}

impl Table {
    /// Sets each sample's bit under every code that it has.
    fn mark(&self, text: &Text, seen: &mut [u64]) {
        vectorised(
            #[inline(always)]
            || {
                text.windows(
                    self.span,
                    #[inline(always)]
                    |sample, start, count| {
                        for &code in &text.gather(start, &self.offsets)[..count] {
                            seen[code as usize] |= 1 << sample;
                        }
                    },
                );
            },
        );
    }
}

/// For each of the first `reach` positions and each set of bases, the samples with one there.
fn planes(text: &Text, reach: usize) -> Vec<[u64; 16]> {
    let mut planes = vec![[0; 16]; reach.min(text.longest())];
    for (sample, codes) in text.samples().enumerate() {
        for (plane, &code) in planes.iter_mut().zip(codes) {
            // Other letters land under the empty set, which no word has.
            plane[(1 << code) % 16] |= 1 << sample;
        }
    }
    for plane in &mut planes {
        for set in (1..16_usize).filter(|set| !set.is_power_of_two()) {
            let rest = set & (set - 1);
            plane[set] = plane[rest] | plane[set - rest];
        }
    }
    planes
}

fn matching(word: &Word, window: &[[u64; 16]]) -> u64 {
    let letters = word.0.iter().zip(window);
    letters.fold(!0, |all, (&set, plane)| all & plane[usize::from(set)])
}

/// One row of ⌈`samples` / 64⌉ words per feature; sample i is bit i % 64 of word i / 64.
///
/// `load` gives one sample's codes, so that genomes need not all be in memory.
pub fn presence<S: AsRef<[u8]>>(
    samples: usize,
    load: impl Fn(usize) -> Result<S> + Sync,
    features: &[Feature],
    stranded: bool,
    job: &Job,
) -> Result<Vec<u64>> {
    let (plan, width) = (Plan::new(features, stranded), samples.div_ceil(64));
    let column = |block: usize| {
        let (mut column, mut text) = (vec![0; features.len()], Text::default());
        let end = samples.min(64 * block + 64);
        for sample in 64 * block..end {
            text.push(load(sample)?.as_ref());
            if sample + 1 == end || text.size() > BATCH_LETTERS {
                let shift = (sample + 1 - text.samples().len()) % 64;
                for (all, bits) in column.iter_mut().zip(plan.column(features, &text, job)?) {
                    *all |= bits << shift;
                }
                text = Text::default();
            }
        }
        Ok(column)
    };
    let mut rows = vec![0; features.len() * width];
    let step = 16 * rayon::current_num_threads();
    for first in (0..width).step_by(step) {
        let blocks = (first..width.min(first + step)).into_par_iter();
        let columns: Vec<Vec<u64>> = blocks.map(column).collect::<Result<_>>()?;
        for (feature, row) in rows.chunks_mut(width).enumerate() {
            for (word, column) in row[first..].iter_mut().zip(&columns) {
                *word = column[feature];
            }
        }
    }
    Ok(rows)
}
