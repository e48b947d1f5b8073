//! Counts the samples of each class that have each of a range of codes.

use crate::merit::Cell;

pub struct Tally {
    total_a: u32,
    /// Per code, one more than the last sample seen with it; zero if none.
    last: Vec<u32>,
    counts: [Vec<u32>; 2],
    /// The codes seen, in order of first sight.
    touched: Vec<u32>,
}

impl Tally {
    /// Samples below `total_a` are of class A.
    pub fn new(codes: usize, total_a: u32) -> Self {
        Self {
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
        for &code in codes {
            let before = std::mem::replace(&mut last[code as usize], sample + 1);
            counts[code as usize] += u32::from(before != sample + 1);
            if before == 0 {
                self.touched.push(code);
            }
        }
    }

    /// Each code seen, with its counts. Reading them all empties the tally.
    pub fn drain(&mut self) -> impl Iterator<Item = (u32, Cell)> {
        self.touched.drain(..).map(|code| {
            self.last[code as usize] = 0;
            let counts = self.counts.each_mut();
            (code, counts.map(|n| std::mem::take(&mut n[code as usize])))
        })
    }
}
