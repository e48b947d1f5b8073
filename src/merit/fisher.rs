//! Fisher's exact test, two-sided, in logarithms.
//!
//! Cells with one sum share a hypergeometric distribution, and neighbours share their tail sums.
//! Those are anchored at fixed blocks, so a cell's value never depends on which others are asked.

use std::f64::consts::{LN_10, TAU};
use std::sync::LazyLock;

use rayon::prelude::*;

use super::special::{deviance, gamma_rest};
use crate::{Job, Result, refuse};

const BLOCK: usize = 32;

/// Up to here, differences of log factorials are good to 1e-10.
const TABULATED: usize = 8192;

static LN_FACTORIAL: LazyLock<Vec<f64>> = LazyLock::new(|| {
    let values = (0..=TABULATED).map(|n| libm::lgamma(n as f64 + 1.0));
    values.collect()
});

/// ln n! − (n ln n − n).
fn factorial_rest(n: f64) -> f64 {
    if n == 0.0 {
        return 0.0;
    }
    0.5 * (TAU * n).ln() + gamma_rest(n)
}

/// The distribution of the first class's count, given the totals and the sum of both counts.
struct Margin {
    totals: [i64; 2],
    sum: i64,
    mode: i64,
    /// The part of the log probability that the count leaves alone.
    offset: f64,
    factorials: Option<&'static [f64]>,
    /// The last block of tail ratios used below the mode, and above it.
    blocks: [(i64, [f64; BLOCK]); 2],
    /// How far past the mode the last opposite tail began.
    hint: i64,
}

impl Margin {
    /// Needs `sum` to be at most half of all samples.
    fn new(totals: [i64; 2], sum: i64) -> Self {
        let all = totals[0] + totals[1];
        let factorials = (all as usize <= TABULATED).then(|| &LN_FACTORIAL[..]);
        let term = |n: i64| factorials.map_or_else(|| factorial_rest(n as f64), |f| f[n as usize]);
        let mode = i128::from(sum + 1) * i128::from(totals[0] + 1) / i128::from(all + 2);
        Self {
            totals,
            sum,
            mode: mode as i64,
            offset: term(totals[0]) + term(totals[1]) + term(sum) + term(all - sum) - term(all),
            factorials,
            blocks: [(-1, [0.0; BLOCK]); 2],
            hint: 1,
        }
    }

    fn table(&self, n: i64) -> [i64; 4] {
        let m = self.sum - n;
        [n, self.totals[0] - n, m, self.totals[1] - m]
    }

    fn ln_probability(&self, n: i64) -> f64 {
        let table = self.table(n);
        if let Some(factorials) = self.factorials {
            return self.offset - table.iter().map(|&x| factorials[x as usize]).sum::<f64>();
        }
        let all = self.totals[0] + self.totals[1];
        let rates = [self.sum, all - self.sum].map(|x| x as f64 / all as f64);
        let term = |i: usize| {
            let x = table[i] as f64;
            deviance(x, self.totals[i / 2] as f64 * rates[i % 2]) + factorial_rest(x)
        };
        self.offset - (0..4).map(term).sum::<f64>()
    }

    /// How many counts are possible past the mode in `direction`, which is 1 or −1.
    fn reach(&self, direction: i64) -> i64 {
        let [a, not_a, b, not_b] = self.table(self.mode);
        if direction > 0 {
            not_a.min(b)
        } else {
            a.min(not_b)
        }
    }

    /// P(this far from the mode or further) / P(this far).
    fn tail_ratio(&mut self, direction: i64, distance: i64) -> f64 {
        let side = usize::from(direction > 0);
        let first = distance - distance % BLOCK as i64;
        if self.blocks[side].0 != first {
            let [a, not_a, b, not_b] = self.table(self.mode).map(|x| x as f64);
            let [u, v, x, y] = [[a, not_b, not_a, b], [not_a, b, a, not_b]][side];
            // P(d + 1) / P(d); it is zero at the end of the range.
            let step = |d: f64| (u - d) * (v - d) / ((x + d + 1.0) * (y + d + 1.0));
            let last = self.reach(direction).min(first + BLOCK as i64 - 1);
            let (mut ratio, mut term, mut d) = (1.0, 1.0, last as f64);
            while term > 1e-17 {
                term *= step(d);
                ratio += term;
                d += 1.0;
            }
            let (start, ratios) = &mut self.blocks[side];
            *start = first;
            for d in (first..=last).rev() {
                ratios[(d - first) as usize] = ratio;
                ratio = 1.0 + step(d as f64 - 1.0) * ratio;
            }
        }
        self.blocks[side].1[(distance - first) as usize]
    }

    /// The least distance from the mode whose log probability is at most `level`, which the
    /// mode's exceeds. Gallops from the last answer, then bisects.
    fn crossing(&mut self, direction: i64, level: f64) -> Option<i64> {
        let reach = self.reach(direction);
        let (mut above, mut below) = (0, reach + 1);
        let (mut probe, mut stride) = (self.hint.min(reach).max(1), 1);
        while below - above > 1 {
            if probe <= above || probe >= below {
                probe = above.midpoint(below);
            }
            if self.ln_probability(self.mode + direction * probe) > level {
                (above, probe) = (probe, probe + stride);
            } else {
                (below, probe) = (probe, probe - stride);
            }
            stride = (stride * 2).min(reach);
        }
        self.hint = below;
        (below <= reach).then_some(below)
    }

    fn log10_p(&mut self, n: i64) -> f64 {
        if n == self.mode {
            return 0.0;
        }
        let own = self.ln_probability(n);
        // Tables as likely as this one count too, whatever rounding made of them.
        let level = own + 1e-9 - 1e-14 * own;
        let (direction, distance) = ((n - self.mode).signum(), (n - self.mode).abs());
        if distance == 1 && self.ln_probability(self.mode) <= level {
            return 0.0;
        }
        let mut ratio = self.tail_ratio(direction, distance);
        if let Some(far) = self.crossing(-direction, level) {
            let other = self.ln_probability(self.mode - direction * far);
            ratio += (other - own).exp() * self.tail_ratio(-direction, far);
        }
        ((own + ratio.ln()) / LN_10).min(0.0)
    }
}

/// (sum, first count) of the one table that stands for all those equal to it by symmetry.
/// The smaller class comes first.
fn standard(mut counts: [u32; 2], mut totals: [u32; 2]) -> (u32, u32) {
    if totals[0] > totals[1] {
        counts.reverse();
        totals.reverse();
    }
    let key = |[a, b]: [u32; 2]| {
        let first = if totals[0] == totals[1] { a.min(b) } else { a };
        (u64::from(a) + u64::from(b), first)
    };
    let (sum, first) = key(counts).min(key([totals[0] - counts[0], totals[1] - counts[1]]));
    (sum as u32, first)
}

fn ordered(total_a: u32, total_b: u32) -> [i64; 2] {
    [total_a.min(total_b).into(), total_a.max(total_b).into()]
}

/// log10 p of one cell. The counts must not exceed their totals.
pub fn fisher(n_a: u32, n_b: u32, total_a: u32, total_b: u32) -> f64 {
    let (sum, first) = standard([n_a, n_b], [total_a, total_b]);
    Margin::new(ordered(total_a, total_b), sum.into()).log10_p(first.into())
}

/// [`fisher`] for many cells, in the current rayon pool.
pub fn fisher_cells(
    n_a: &[u32],
    n_b: &[u32],
    total_a: u32,
    total_b: u32,
    job: &Job,
) -> Result<Vec<f64>> {
    if n_a.len() != n_b.len() {
        refuse!("n_a has {} counts and n_b has {}.", n_a.len(), n_b.len());
    }
    let mut cells = Vec::with_capacity(n_a.len());
    for (row, (&a, &b)) in n_a.iter().zip(n_b).enumerate() {
        if a > total_a || b > total_b {
            refuse!("The counts {a} and {b} exceed the totals {total_a} and {total_b}.");
        }
        let (sum, first) = standard([a, b], [total_a, total_b]);
        cells.push((u64::from(sum) << 32 | u64::from(first), row));
    }
    cells.par_sort_unstable_by_key(|&(key, _)| key);
    let margins = cells.par_chunk_by(|x, y| x.0 >> 32 == y.0 >> 32);
    let values = margins.map(|cells| {
        job.check()?;
        let mut margin = Margin::new(ordered(total_a, total_b), (cells[0].0 >> 32) as i64);
        let firsts = cells.iter().map(|&(key, _)| i64::from(key as u32));
        Ok(firsts.map(|first| margin.log10_p(first)).collect())
    });
    let values: Vec<Vec<f64>> = values.collect::<Result<_>>()?;
    let mut log10_p = vec![0.0; cells.len()];
    for (&(_, row), &value) in cells.iter().zip(values.iter().flatten()) {
        log10_p[row] = value;
    }
    Ok(log10_p)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_changes_no_bit() {
        for (total_a, total_b, step) in [(90, 150, 1), (7, 7, 1), (0, 3, 1), (9000, 7000, 250)] {
            let counts = |total| (0..=total).step_by(step);
            let (n_a, n_b): (Vec<u32>, Vec<u32>) = counts(total_a)
                .flat_map(|a| counts(total_b).map(move |b| (a, b)))
                .unzip();
            let batch = fisher_cells(&n_a, &n_b, total_a, total_b, &Job::default()).unwrap();
            for ((&a, &b), value) in n_a.iter().zip(&n_b).zip(batch) {
                assert_eq!(value, fisher(a, b, total_a, total_b));
            }
        }
    }
}
