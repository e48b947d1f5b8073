//! Skeletons, and the lists of sites where they occur.
//!
//! Bases are held as two planes of bits, the high and the low bit of each code, first base lowest.

use crate::features::spelling::{ANY, Word};
use crate::features::text::Text;
use crate::merit::Cell;

/// Skeletons of this length are the roots of tasks.
pub const ROOT: usize = 3;

/// A word of bases and blanks. The planes are zero under a blank.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Skeleton {
    blank: u32,
    high: u32,
    low: u32,
    length: u32,
}

impl Skeleton {
    /// The skeletons of a spelling and of its reverse complement.
    pub fn strands(spelling: &str) -> [Self; 2] {
        let letters = spelling
            .chars()
            .map(|letter| "ACGT".find(letter).unwrap_or(4));
        let forward = letters.fold(Self::default(), Self::extended);
        [forward, forward.reverse_complement()]
    }

    /// Appends a base, or a blank for 4.
    pub fn extended(self, letter: usize) -> Self {
        let bit = |i: usize| (letter as u32 >> i & 1) << self.length;
        Self {
            blank: self.blank | bit(2),
            high: self.high | bit(1),
            low: self.low | bit(0),
            length: self.length + 1,
        }
    }

    pub fn length(&self) -> usize {
        self.length as usize
    }

    pub fn blanks(&self) -> usize {
        self.blank.count_ones() as usize
    }

    pub fn blank_places(&self) -> impl Iterator<Item = usize> {
        let mut rest = self.blank;
        std::iter::from_fn(move || {
            let place = (rest != 0).then(|| rest.trailing_zeros() as usize);
            rest &= rest.wrapping_sub(1);
            place
        })
    }

    pub fn reverse_complement(&self) -> Self {
        let reversed = |plane: u32| plane.reverse_bits() >> (32 - self.length);
        Self {
            blank: reversed(self.blank),
            high: reversed(!(self.high | self.blank)),
            low: reversed(!(self.low | self.blank)),
            length: self.length,
        }
    }

    /// Whether the two have the same base wherever both have one.
    pub fn agrees(&self, other: &Self) -> bool {
        let differ = (self.high ^ other.high) | (self.low ^ other.low);
        differ & !(self.blank | other.blank) & ((1 << self.length.min(other.length)) - 1) == 0
    }

    /// The word with `letters` in the blanks.
    pub fn filled(&self, letters: &[u8]) -> Word {
        let mut letters = letters.iter();
        let set = |i: u32| match self.blank >> i & 1 {
            0 => 1 << (2 * (self.high >> i & 1) + (self.low >> i & 1)),
            _ => *letters.next().unwrap_or(&ANY),
        };
        Word((0..self.length).map(set).collect())
    }
}

/// A place on one strand, with the bases from there on. Lists of sites are in order of sample.
#[derive(Clone, Copy, Debug, Default)]
pub struct Site {
    high: u32,
    low: u32,
    pub sample: u32,
    /// How many bases there are before the run ends.
    pub room: u32,
}

impl Site {
    pub fn base(&self, depth: usize) -> usize {
        (2 * (self.high >> depth & 1) + (self.low >> depth & 1)) as usize
    }

    /// The base at `depth`, or 4 past the end of the run.
    fn letter(&self, depth: usize) -> usize {
        if depth < self.room as usize {
            self.base(depth)
        } else {
            4
        }
    }
}

/// Per letter at `depth`, the number of sites and of samples.
pub fn census(sites: &[Site], depth: usize, total_a: u32) -> ([usize; 5], [Cell; 5]) {
    let (a, b) = sites.split_at(sites.partition_point(|site| site.sample < total_a));
    let (mut sizes, mut cells, mut last) = ([0; 5], [[0; 2]; 5], [u32::MAX; 5]);
    for (class, sites) in [a, b].into_iter().enumerate() {
        for site in sites {
            let letter = site.letter(depth);
            sizes[letter] += 1;
            cells[letter][class] += u32::from(last[letter] != site.sample);
            last[letter] = site.sample;
        }
    }
    (sizes, cells)
}

/// The sites with each base at `depth`, given the sizes from [`census`].
pub fn split<'a>(
    sites: &[Site],
    depth: usize,
    sizes: [usize; 5],
    sorted: &'a mut Vec<Site>,
) -> [&'a [Site]; 4] {
    if sorted.len() < sites.len() {
        sorted.resize(sites.len(), Site::default());
    }
    let mut ends = [0; 5];
    for letter in 1..5 {
        ends[letter] = ends[letter - 1] + sizes[letter - 1];
    }
    for site in sites {
        let end = &mut ends[site.letter(depth)];
        sorted[*end] = *site;
        *end += 1;
    }
    [0, 1, 2, 3].map(|base| &sorted[ends[base] - sizes[base]..ends[base]])
}

/// 32 sites in a row, with 32 more bases to read on into.
struct Stretch {
    high: u64,
    low: u64,
    sample: u32,
    room: u32,
}

/// Every site, on one strand or both.
pub struct Strands(Vec<Stretch>);

impl Strands {
    pub fn new(text: &Text, stranded: bool) -> Self {
        let mut stretches = Vec::new();
        let mut add = |bases: &[u8], sample: u32| {
            for start in (0..bases.len()).step_by(32) {
                let ahead = &bases[start..bases.len().min(start + 64)];
                let plane = |bit: u8| {
                    (ahead.iter().rev())
                        .fold(0, |plane, base| plane << 1 | u64::from(base >> bit & 1))
                };
                stretches.push(Stretch {
                    high: plane(1),
                    low: plane(0),
                    sample,
                    room: ahead.len() as u32,
                });
            }
        };
        for run in &text.runs {
            add(text.bases(run), run.sample);
            if !stranded {
                let other: Vec<u8> = text.bases(run).iter().rev().map(|base| 3 - base).collect();
                add(&other, run.sample);
            }
        }
        Self(stretches)
    }

    /// The sites of a skeleton of at most [`ROOT`] letters.
    pub fn sites(&self, skeleton: Skeleton) -> impl Iterator<Item = Site> {
        let fixed = !skeleton.blank & ((1 << skeleton.length) - 1);
        let letters: [[u64; 3]; ROOT] = std::array::from_fn(|i| {
            [fixed, skeleton.high, skeleton.low].map(|bits| u64::from(bits >> i & 1).wrapping_neg())
        });
        self.0.iter().flat_map(move |stretch| {
            let starts = (stretch.room + 1).saturating_sub(skeleton.length).min(32);
            let mut found: u64 = (1 << starts) - 1;
            for (i, [fixed, high, low]) in letters.iter().enumerate() {
                found &= !(fixed & ((stretch.high ^ high) | (stretch.low ^ low))) >> i;
            }
            std::iter::from_fn(move || {
                let start = (found != 0).then(|| found.trailing_zeros())?;
                found &= found - 1;
                Some(Site {
                    high: (stretch.high >> start) as u32,
                    low: (stretch.low >> start) as u32,
                    sample: stretch.sample,
                    room: stretch.room - start,
                })
            })
        })
    }
}
