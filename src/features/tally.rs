//! Counts the samples of each class that have each of a range of codes, and sums their values.

use crate::merit::Cell;

pub struct Tally<'a> {
    /// Per sample; empty unless there is a quantity.
    values: &'a [f64],
    sums: Vec<f64>,
    total_a: u32,
    /// Per code, one more than the last sample seen with it; zero if none.
    last: Vec<u32>,
    counts: [Vec<u32>; 2],
    /// The codes seen, in order of first sight.
    touched: Vec<u32>,
}

impl<'a> Tally<'a> {
    /// Samples below `total_a` are of class A.
    pub fn new(codes: usize, total_a: u32, values: &'a [f64]) -> Self {
        Self {
            values,
            sums: vec![0.0; if values.is_empty() { 0 } else { codes }],
            total_a,
            last: vec![0; codes],
            counts: [vec![0; codes], vec![0; codes]],
            touched: Vec::new(),
        }
    }

    /// A sample may repeat a code, but must not come back after another sample.
    #[inline(always)]
    pub fn add(&mut self, sample: u32, codes: &[u32]) {
        let last = &mut self.last[..];
        let counts = &mut self.counts[usize::from(sample >= self.total_a)][..last.len()];
        let value = self.values.get(sample as usize).copied();
        for &code in codes {
            let before = std::mem::replace(&mut last[code as usize], sample + 1);
            if let Some(value) = value {
                self.sums[code as usize] += value * f64::from(before != sample + 1);
            }
            counts[code as usize] += u32::from(before != sample + 1);
            if before == 0 {
                self.touched.push(code);
            }
        }
    }

    /// Each code seen, with its counts and its sum. Reading them all empties the tally.
    pub fn drain(&mut self) -> impl Iterator<Item = (u32, Cell, f64)> {
        self.touched.drain(..).map(|code| {
            self.last[code as usize] = 0;
            let counts = self.counts.each_mut();
            let cell = counts.map(|n| std::mem::take(&mut n[code as usize]));
            (
                code,
                cell,
                self.sums.get_mut(code as usize).map_or(0.0, std::mem::take),
            )
        })
    }
}
