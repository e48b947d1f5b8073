//! One sequence, laid out for scanning, from which sites can be erased.

use std::ops::Range;

use super::{BREAK, is_break};

/// Where a matrix lies on a sample, and how well it fits there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Site {
    /// The leftmost position, from 0, whichever the strand.
    pub start: u32,
    pub reverse: bool,
    /// In the whole units of the matrix that found it.
    pub score: u16,
}

pub struct Sample {
    pub in_a: bool,
    pub fold: usize,
    bases: Vec<u8>,
    /// How many of each base are left.
    counts: [u32; 4],
    quads: Vec<u8>,
    /// The maximal ranges that hold no break.
    stretches: Vec<Range<usize>>,
}

impl Sample {
    pub fn new(bases: Vec<u8>, in_a: bool) -> Self {
        Self {
            in_a,
            fold: 0,
            counts: [0, 1, 2, 3].map(|base| bases.iter().filter(|&&b| b == base).count() as u32),
            stretches: stretches(&bases),
            quads: quads(&bases),
            bases,
        }
    }

    /// Adds its count of each base to `sum`.
    pub fn add_bases(&self, sum: [u64; 4]) -> [u64; 4] {
        [0, 1, 2, 3].map(|base| sum[base] + u64::from(self.counts[base]))
    }

    pub fn len(&self) -> usize {
        self.bases.len()
    }

    /// The bases of each stretch between breaks.
    pub fn stretches(&self) -> impl Iterator<Item = &[u8]> {
        self.stretches.iter().map(|at| &self.bases[at.clone()])
    }

    /// The start and the quads of each stretch between breaks.
    pub fn quads(&self) -> impl Iterator<Item = (usize, &[u8])> {
        (self.stretches.iter()).map(|at| (at.start, &self.quads[at.clone()]))
    }

    /// Counts the bases of a site `width` wide into the middle of `columns`, and its flanks
    /// around them, as read on the site's strand.
    pub fn tally(&self, site: Site, width: usize, columns: &mut [[u32; 4]]) {
        let (count, flank) = (columns.len(), (columns.len() - width) / 2);
        for offset in 0..count {
            let at = (site.start as usize + offset).wrapping_sub(flank);
            match self.bases.get(at) {
                None | Some(&BREAK) => {}
                Some(&base) if site.reverse => columns[count - 1 - offset][3 - base as usize] += 1,
                Some(&base) => columns[offset][base as usize] += 1,
            }
        }
    }

    /// Takes the bases of a site, as the forward strand has them, from `counts`.
    pub fn take_bases(&self, site: Site, width: usize, counts: &mut [u64; 4]) {
        for &base in &self.bases[site.start as usize..][..width] {
            counts[usize::from(base)] -= 1;
        }
    }

    /// Turns the bases of `sites` into breaks.
    pub fn erase(&mut self, sites: &[Site], width: usize) {
        if sites.is_empty() {
            return;
        }
        for site in sites {
            for base in &mut self.bases[site.start as usize..][..width] {
                self.counts[usize::from(*base)] -= 1;
                *base = BREAK;
            }
        }
        self.stretches = stretches(&self.bases);
    }
}

/// The four bases from each position on, first base highest. Breaks and the end read as A.
pub fn quads(bases: &[u8]) -> Vec<u8> {
    let mut quads = vec![0; bases.len()];
    let mut quad = 0;
    for (slot, base) in quads.iter_mut().zip(bases).rev() {
        quad = (base & 3) << 6 | quad >> 2;
        *slot = quad;
    }
    quads
}

/// Counts of the bases as frequencies, over both strands unless `stranded`. None is zero.
pub fn composition(counts: [u64; 4], stranded: bool) -> [f64; 4] {
    let mut counts = counts.map(|count| count + 1);
    if !stranded {
        counts = [0, 1, 2, 3].map(|base| counts[base] + counts[3 - base]);
    }
    let total: u64 = counts.iter().sum();
    counts.map(|count| count as f64 / total as f64)
}

fn stretches(bases: &[u8]) -> Vec<Range<usize>> {
    let mut start = 0;
    let ranges = bases.split(is_break).map(|stretch| {
        let range = start..start + stretch.len();
        start = range.end + 1;
        range
    });
    ranges.filter(|range| !range.is_empty()).collect()
}
