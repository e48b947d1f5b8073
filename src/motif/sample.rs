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
    bases: Vec<u8>,
    /// The four bases from each position on, first base highest. Breaks and the end read as A.
    quads: Vec<u8>,
    /// The maximal ranges that hold no break.
    stretches: Vec<Range<usize>>,
}

impl Sample {
    pub fn new(bases: Vec<u8>, in_a: bool) -> Self {
        let mut quads = vec![0; bases.len()];
        let mut quad = 0;
        for (slot, base) in quads.iter_mut().zip(&bases).rev() {
            quad = (base & 3) << 6 | quad >> 2;
            *slot = quad;
        }
        Self {
            in_a,
            stretches: stretches(&bases),
            bases,
            quads,
        }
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

    /// Turns the bases of `sites` into breaks.
    pub fn erase(&mut self, sites: &[Site], width: usize) {
        if sites.is_empty() {
            return;
        }
        for site in sites {
            self.bases[site.start as usize..][..width].fill(BREAK);
        }
        self.stretches = stretches(&self.bases);
    }
}

/// The frequencies of the bases, over both strands unless `stranded`. None is zero.
pub fn composition<'a>(samples: impl Iterator<Item = &'a Sample>, stranded: bool) -> [f64; 4] {
    let mut counts = [1u64; 4];
    for &base in samples.flat_map(Sample::stretches).flatten() {
        counts[base as usize] += 1;
    }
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
