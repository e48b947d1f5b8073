//! Starting points for matrices: the words and spaced dyads that most favour class A.

use rayon::prelude::*;

use super::contrast::Contrast;
use super::{BREAK, reverse_complement};
use crate::Result;

const MAX_SPACER: usize = 20;
const WORDS_PER_SHAPE: usize = 16;
const MAX_SEEDS: usize = 6;
/// A weak motif's words rank among chance ones, so more are tried while they are within
/// [`CLOSE_NATS`] of the best in log evidence.
const MAX_CLOSE_SEEDS: usize = 18;
const CLOSE_NATS: f64 = 10.0;
/// Samples longer than this hold many 8-mers by chance, so longer words are counted too.
const LONG_SAMPLE: usize = 500;

pub struct Seed {
    /// Bases, with [`BREAK`] for each position of a spacer.
    word: Vec<u8>,
    log_evidence: f64,
    /// For each position and base, the excess of A over B for the word with that base put in.
    pub columns: Vec<[f64; 4]>,
}

/// The leaders of groups of similar words, best first.
pub fn seeds(contrast: &Contrast) -> Result<Vec<Seed>> {
    let bases: usize = contrast.samples.iter().map(|sample| sample.len()).sum();
    let long = bases > LONG_SAMPLE * contrast.samples.len();
    let exact = (6..=if long { 10 } else { 8 }).map(|bases| Shape { bases, spacer: 0 });
    let dyads = (1..=MAX_SPACER).map(|spacer| Shape { bases: 6, spacer });
    let shapes: Vec<Shape> = exact.chain(dyads).collect();
    let by_shape: Vec<Vec<Seed>> = (shapes.par_iter())
        .map(|&shape| Ok(Table::count(shape, contrast)?.best(contrast)))
        .collect::<Result<_>>()?;
    let mut words: Vec<Seed> = by_shape.into_iter().flatten().collect();
    words.sort_by(|x, y| y.log_evidence.total_cmp(&x.log_evidence));

    let best = words.first().map_or(0.0, |seed| seed.log_evidence);
    let mut leaders: Vec<Seed> = Vec::new();
    for seed in words {
        let is_like = |word: &[u8]| leaders.iter().any(|leader| similar(&leader.word, word));
        let grouped =
            is_like(&seed.word) || !contrast.stranded && is_like(&reverse_complement(&seed.word));
        let close = seed.log_evidence + CLOSE_NATS >= best;
        if !grouped && leaders.len() < if close { MAX_CLOSE_SEEDS } else { MAX_SEEDS } {
            leaders.push(seed);
        }
    }
    Ok(leaders)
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

/// Words of this many bases, with a spacer in the middle.
#[derive(Clone, Copy, Debug)]
struct Shape {
    bases: usize,
    spacer: usize,
}

/// How many samples of A and B have each word of one shape.
struct Table {
    shape: Shape,
    /// For each word, the one it is counted under: itself or its reverse complement.
    canonical: Vec<u32>,
    cells: Vec<[u32; 2]>,
}

impl Table {
    fn count(shape: Shape, contrast: &Contrast) -> Result<Self> {
        let words = 1u32 << (2 * shape.bases);
        let flip = |word: u32| (0..shape.bases).fold(0, |rc, i| rc << 2 | !(word >> (2 * i)) & 3);
        let canonical: Vec<u32> = match contrast.stranded {
            true => (0..words).collect(),
            false => (0..words).map(|word| word.min(flip(word))).collect(),
        };
        let right = (1u64 << (2 * (shape.bases / 2))) - 1;
        let left = u64::from(words - 1) & !right;
        let lead_in = shape.bases + shape.spacer - 1;

        let mut cells = vec![[0; 2]; words as usize];
        let mut last_row = vec![u32::MAX; words as usize];
        for (row, sample) in (0..).zip(&contrast.samples) {
            contrast.job.check()?;
            let class = usize::from(!sample.in_a);
            for (head, tail) in sample.stretches().flat_map(|s| s.split_at_checked(lead_in)) {
                let mut window = head.iter().fold(0, |window, &b| window << 2 | u64::from(b));
                for &base in tail {
                    window = window << 2 | u64::from(base);
                    let word = window >> (2 * shape.spacer) & left | window & right;
                    let word = canonical[word as usize] as usize;
                    cells[word][class] += u32::from(last_row[word] != row);
                    last_row[word] = row;
                }
            }
        }
        Ok(Self {
            shape,
            canonical,
            cells,
        })
    }

    fn best(&self, contrast: &Contrast) -> Vec<Seed> {
        let mut words: Vec<(f64, usize)> = (self.cells.iter().enumerate())
            .filter_map(|(word, &cell)| Some((contrast.log_evidence(cell)?, word)))
            .collect();
        if words.len() > WORDS_PER_SHAPE {
            words.select_nth_unstable_by(WORDS_PER_SHAPE, |x, y| y.0.total_cmp(&x.0));
            words.truncate(WORDS_PER_SHAPE);
        }
        let ratio = f64::from(contrast.totals[0]) / f64::from(contrast.totals[1]);
        (words.into_iter())
            .map(|(log_evidence, word)| self.seed(word, log_evidence, ratio))
            .collect()
    }

    /// Matches of the word itself cannot show which changes a site tolerates; its neighbours do.
    fn seed(&self, code: usize, log_evidence: f64, ratio: f64) -> Seed {
        let excess = |neighbour: usize| {
            let [a, b] = self.cells[self.canonical[neighbour] as usize].map(f64::from);
            let noise = (a + ratio * ratio * b).sqrt() * f64::from(neighbour != code);
            (a - ratio * b - noise).max(0.0)
        };
        let (mut word, mut columns): (Vec<_>, Vec<_>) = (0..self.shape.bases)
            .rev()
            .map(|place| {
                let others = code & !(3 << (2 * place));
                let column = [0, 1, 2, 3].map(|base| excess(others | base << (2 * place)));
                ((code >> (2 * place) & 3) as u8, column)
            })
            .unzip();
        let middle = self.shape.bases.div_ceil(2);
        word.splice(middle..middle, vec![BREAK; self.shape.spacer]);
        columns.splice(middle..middle, vec![[0.0; 4]; self.shape.spacer]);
        Seed {
            word,
            log_evidence,
            columns,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;
    use crate::Job;
    use crate::motif::sample::Sample;
    use crate::motif::{is_break, seeded};

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn counts_equal_a_plain_count(
            sequences in prop::collection::vec(
                prop::collection::vec(prop_oneof![30 => 0..2u8, 9 => 2..4u8, 1 => Just(4)], 0..60),
                2..8,
            ),
            shape in prop_oneof![
                (4..7usize).prop_map(|bases| Shape { bases, spacer: 0 }),
                (1..=MAX_SPACER).prop_map(|spacer| Shape { bases: 6, spacer }),
            ],
            stranded: bool,
        ) {
            let code = |window: &[u8]| {
                let half = shape.bases / 2;
                let bases = window[..half].iter().chain(&window[half + shape.spacer..]);
                bases.fold(0, |code, &base| code * 4 + base as usize)
            };
            let mut plain = vec![[0; 2]; 1 << (2 * shape.bases)];
            for (row, sequence) in sequences.iter().enumerate() {
                let words: BTreeSet<usize> = (sequence.windows(shape.bases + shape.spacer))
                    .filter(|window| !window.iter().any(is_break))
                    .map(|w| if stranded { code(w) } else { code(w).min(code(&reverse_complement(w))) })
                    .collect();
                words.into_iter().for_each(|word| plain[word][row % 2] += 1);
            }

            let samples: Vec<_> = (sequences.into_iter().enumerate())
                .map(|(row, bases)| Sample::new(bases, row % 2 == 0))
                .collect();
            let job = Job::default();
            let contrast = Contrast::new(samples.iter().collect(), stranded, &job).unwrap();
            prop_assert!(Table::count(shape, &contrast).unwrap().cells == plain);
        }
    }

    #[test]
    fn shifted_and_changed_words_are_similar() {
        let word = [1, 0, 1, 2, 3, 2];
        assert!(similar(&word, &[1, 2, 3, 2, 2, 1]));
        assert!(similar(&word, &[1, 0, 1, 0, 3, 2]));
        assert!(similar(&word, &[1, 1, 0, BREAK, 2, 3, 2]));
        assert!(!similar(&word, &[3, 3, 3, 0, 0, 0]));
    }
}
