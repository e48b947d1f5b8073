//! Position weight matrices, scanned four columns and both strands per table look-up.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::sample::{Sample, Site};

pub const MAX_WIDTH: usize = 30;
/// The best possible score, before each column is rounded, in whole units.
const FULL_SCORE: f64 = (u16::MAX as usize - MAX_WIDTH) as f64;

/// Windows scored before any is compared, which keeps branches out of the inner loop.
const BLOCK: usize = 128;

/// On the forward and on the reverse strand.
type Scores = [u16; 2];

/// Weights are shifted and scaled to whole units, so that any site scores within a `u16`.
#[derive(Clone)]
pub struct Matrix {
    width: usize,
    /// One table per four columns. It maps a quad to its score on the forward strand (low half)
    /// and on the reverse strand (high half).
    tables: Vec<[u32; 256]>,
    units_per_nat: f64,
    lowest_nats: f64,
}

impl Matrix {
    /// `weights` are natural log odds for A, C, G and T, in 1 to [`MAX_WIDTH`] columns.
    pub fn new(weights: &[[f64; 4]], stranded: bool) -> Self {
        let width = weights.len();
        assert!((1..=MAX_WIDTH).contains(&width));
        let lowest = |column: &[f64; 4]| column.iter().copied().fold(f64::MAX, f64::min);
        let highest = |column: &[f64; 4]| column.iter().copied().fold(f64::MIN, f64::max);
        let range: f64 = weights.iter().map(|w| highest(w) - lowest(w)).sum();
        let units_per_nat = FULL_SCORE / range.max(1.0);
        let units: Vec<[u32; 4]> = (weights.iter())
            .map(|column| column.map(|w| ((w - lowest(column)) * units_per_nat).round() as u32))
            .collect();

        let mut tables = vec![[0; 256]; width.div_ceil(4)];
        for column in 0..width {
            for (quad, entry) in tables[column / 4].iter_mut().enumerate() {
                let base = quad >> (6 - 2 * (column % 4)) & 3;
                *entry += units[column][base];
                if !stranded {
                    *entry += units[width - 1 - column][3 - base] << 16;
                }
            }
        }
        Self {
            width,
            tables,
            units_per_nat,
            lowest_nats: weights.iter().map(lowest).sum(),
        }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// A score on the scale of the weights.
    pub fn nats(&self, score: u16) -> f64 {
        self.lowest_nats + f64::from(score) / self.units_per_nat
    }

    /// The best site; the leftmost on a tie. `None` if the matrix fits between no two breaks.
    pub fn best(&self, sample: &Sample) -> Option<Site> {
        let mut best: Option<Site> = None;
        self.scan(sample, |first, block| {
            let scores = block.as_flattened();
            let most = scores.iter().fold(0, |most, &score| score.max(most));
            if best.is_none_or(|site| most > site.score) {
                let at = scores.iter().position(|&score| score == most);
                best = at.map(|at| site(first + at / 2, block[at / 2]));
            }
        });
        best
    }

    /// The sites that reach `threshold` and overlap no better one, best first.
    pub fn sites(&self, sample: &Sample, threshold: u16) -> Vec<Site> {
        let mut sites = Vec::new();
        self.scan(sample, |first, block| {
            let windows = (first..).zip(block).map(|(at, &scores)| site(at, scores));
            sites.extend(windows.filter(|site| site.score >= threshold));
        });
        sites.sort_by_key(|site| Reverse(site.score));
        let (mut taken, reach) = (BTreeSet::new(), self.width as u32 - 1);
        sites.retain(|site| {
            let near = site.start.saturating_sub(reach)..=site.start + reach;
            taken.range(near).next().is_none() && taken.insert(site.start)
        });
        sites
    }

    /// Visits the windows without a break, in blocks: the first start, and each window's scores.
    fn scan(&self, sample: &Sample, visit: impl FnMut(usize, &[Scores])) {
        match self.tables.len() {
            1 => self.scan_unrolled::<1>(sample, visit),
            2 => self.scan_unrolled::<2>(sample, visit),
            3 => self.scan_unrolled::<3>(sample, visit),
            4 => self.scan_unrolled::<4>(sample, visit),
            5 => self.scan_unrolled::<5>(sample, visit),
            6 => self.scan_unrolled::<6>(sample, visit),
            7 => self.scan_unrolled::<7>(sample, visit),
            _ => self.scan_unrolled::<8>(sample, visit),
        }
    }

    fn scan_unrolled<const TABLES: usize>(
        &self,
        sample: &Sample,
        mut visit: impl FnMut(usize, &[Scores]),
    ) {
        let tables = &self.tables[..TABLES];
        let mut block = [[0; 2]; BLOCK];
        for (first, quads) in sample.quads() {
            let windows = (quads.len() + 1).saturating_sub(self.width);
            for done in (0..windows).step_by(BLOCK) {
                let block = &mut block[..BLOCK.min(windows - done)];
                let mut columns = [&quads[..0]; TABLES];
                for (t, column) in columns.iter_mut().enumerate() {
                    *column = &quads[done + 4 * t..][..block.len()];
                }
                for at in 0..block.len() {
                    let mut both = 0;
                    for t in 0..TABLES {
                        both += tables[t][columns[t][at] as usize];
                    }
                    block[at] = [both as u16, (both >> 16) as u16];
                }
                visit(first + done, block);
            }
        }
    }
}

/// A window on its better strand; the forward one on a tie.
fn site(start: usize, [forward, reverse]: Scores) -> Site {
    Site {
        start: start as u32,
        reverse: reverse > forward,
        score: forward.max(reverse),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::motif::{is_break, reverse_complement, seeded};

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn scan_equals_a_plain_sum(
            weights in prop::collection::vec(prop::array::uniform4(-5.0..2.0), 1..=MAX_WIDTH),
            bases in prop::collection::vec(prop_oneof![100 => 0..4u8, 1 => Just(4)], 0..400),
            stranded: bool,
        ) {
            let sum = |site: &[u8]| -> f64 {
                site.iter().zip(&weights).map(|(&base, column)| column[base as usize]).sum()
            };
            let plain: Vec<_> = (bases.windows(weights.len()).enumerate())
                .filter(|(_, window)| !window.iter().any(is_break))
                .map(|(start, window)| (start, [sum(window), sum(&reverse_complement(window))]))
                .collect();

            let (matrix, sample) = (Matrix::new(&weights, stranded), Sample::new(bases, true));
            let mut fast = Vec::new();
            matrix.scan(&sample, |first, block| {
                fast.extend((first..).zip(block).map(|(at, &scores)| site(at, scores)));
            });

            prop_assert_eq!(fast.len(), plain.len());
            for (site, (start, strands)) in fast.iter().zip(plain) {
                let best = if stranded { strands[0] } else { strands[0].max(strands[1]) };
                prop_assert_eq!(site.start as usize, start);
                prop_assert!((matrix.nats(site.score) - best).abs() < 0.05);
                prop_assert!((strands[usize::from(site.reverse)] - best).abs() < 0.1);
            }
            let first_best = fast.iter().min_by_key(|site| Reverse(site.score)).copied();
            prop_assert_eq!(matrix.best(&sample), first_best);
            prop_assert_eq!(matrix.sites(&sample, 0).first().copied(), first_best);
        }
    }

    #[test]
    fn sites_do_not_overlap() {
        let three_a = Matrix::new(&[[1.0, 0.0, 0.0, 0.0]; 3], true);
        let sites = three_a.sites(&Sample::new(vec![1, 0, 0, 0, 0, 0, 0, 0], true), 60_000);
        assert!(sites.iter().map(|site| site.start).eq([1, 4]));
    }
}
