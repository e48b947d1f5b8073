//! Counts every way to fill a skeleton's blanks with degenerate letters.
//!
//! The skeleton's samples are renumbered from 0, and each choice of plain bases for the blanks gets
//! a set of them, as bits. A degenerate letter is a union of such sets. Blanks are filled one at a
//! time with N in the rest, which bounds all that follow.

use super::sites::{Site, Skeleton};
use crate::features::best::{Flow, Visitor};
use crate::features::cpu::vectorised;
use crate::features::space::Classes;
use crate::features::spelling::{ANY, Feature};
use crate::merit::Cell;

const DEGENERATE: [u8; 11] = [3, 5, 6, 9, 10, 12, 7, 11, 13, 14, ANY];

pub struct Filler {
    total_a: u32,
    stranded: bool,
    /// By blanks left to fill: per 64 samples, one machine word for each choice of their bases.
    tables: [Vec<u64>; 5],
    /// The letters chosen so far.
    letters: Vec<u8>,
}

/// The skeleton being filled.
struct Subject {
    skeleton: Skeleton,
    /// It is its own reverse complement, so each filling has a twin.
    twinned: bool,
    /// Groups of 64 samples that hold class A.
    groups_a: usize,
}

#[inline(always)]
fn union(letter: u8, sets: [u64; 4]) -> u64 {
    let part = |base: usize| sets[base] & u64::from(letter >> base & 1).wrapping_neg();
    part(0) | part(1) | part(2) | part(3)
}

/// Samples per degenerate letter in the first blank. `rest` is 4 to the power of the other blanks.
#[inline(always)]
fn count(table: &[u64], rest: usize) -> [u32; 11] {
    let mut counts = [0; 11];
    for group in table.chunks_exact(4 * rest) {
        let mut sets = [0; 4];
        for (set, words) in sets.iter_mut().zip(group.chunks_exact(rest)) {
            words.iter().for_each(|word| *set |= word);
        }
        for (count, letter) in counts.iter_mut().zip(DEGENERATE) {
            *count += union(letter, sets).count_ones();
        }
    }
    counts
}

impl Filler {
    pub fn new(classes: &Classes) -> Self {
        Self {
            total_a: classes.totals[0],
            stranded: classes.stranded,
            tables: Default::default(),
            letters: Vec::new(),
        }
    }

    /// Visits the fillings, unless the other strand's skeleton stands for them. `sites` lie in at
    /// most `most` samples, and may include some too near the end of a run.
    pub fn visit(
        &mut self,
        skeleton: Skeleton,
        sites: impl Iterator<Item = Site>,
        most: Cell,
        visitor: &mut Visitor,
    ) -> Flow {
        let other = skeleton.reverse_complement();
        if !self.stranded && other < skeleton {
            return Ok(());
        }
        let (blanks, [groups_a, groups_b]) =
            (skeleton.blanks(), most.map(|n| n.div_ceil(64) as usize));
        let mut places = [0; 4];
        (places.iter_mut().zip(skeleton.blank_places())).for_each(|(place, i)| *place = i);
        let table = &mut self.tables[blanks];
        table.clear();
        table.resize((groups_a + groups_b) << (2 * blanks), 0);
        let (mut counts, mut last) = ([0; 2], u32::MAX);
        let fitting = sites.filter(|site| site.room as usize >= skeleton.length());
        fitting.for_each(|site| {
            let class = usize::from(site.sample >= self.total_a);
            counts[class] += u32::from(site.sample != last);
            last = site.sample;
            let bit = 64 * groups_a * class + counts[class] as usize - 1;
            let word = (places[..blanks].iter()).fold(bit / 64, |word, &i| 4 * word + site.base(i));
            table[word] |= 1 << (bit % 64);
        });
        let subject = Subject {
            skeleton,
            twinned: !self.stranded && other == skeleton,
            groups_a,
        };
        self.letters.clear();
        match blanks {
            0 => self.offer(&subject, counts, visitor),
            _ => self.fill(&subject, &places[..blanks], visitor),
        }
    }

    fn fill(&mut self, subject: &Subject, places: &[usize], visitor: &mut Visitor) -> Flow {
        let (blanks, length) = (places.len(), subject.skeleton.length());
        let rest = 1 << (2 * (blanks - 1));
        let (a, b) = self.tables[blanks].split_at(subject.groups_a * 4 * rest);
        let (n_a, n_b) = vectorised(
            #[inline(always)]
            || match rest {
                1 => (count(a, 1), count(b, 1)),
                4 => (count(a, 4), count(b, 4)),
                _ => (count(a, rest), count(b, rest)),
            },
        );
        let at_end = places[0] == 0 || places[0] == length - 1;
        for (i, &letter) in DEGENERATE[..if at_end { 10 } else { 11 }]
            .iter()
            .enumerate()
        {
            let cell = [n_a[i], n_b[i]];
            if visitor.hopeless(length, cell) {
                continue;
            }
            self.letters.push(letter);
            if blanks == 1 {
                self.offer(subject, cell, visitor)?;
            } else {
                let (fewer, these) = self.tables.split_at_mut(blanks);
                let narrowed = &mut fewer[blanks - 1];
                narrowed.clear();
                for group in these[0].chunks_exact(4 * rest) {
                    let sets = |i: usize| [0, 1, 2, 3].map(|base| group[base * rest + i]);
                    narrowed.extend((0..rest).map(|i| union(letter, sets(i))));
                }
                self.fill(subject, &places[1..], visitor)?;
            }
            self.letters.pop();
        }
        Ok(())
    }

    fn offer(&self, subject: &Subject, cell: Cell, visitor: &mut Visitor) -> Flow {
        let twin = self.letters.iter().rev().map(|set| set.reverse_bits() >> 4);
        if subject.twinned && twin.lt(self.letters.iter().copied()) {
            return Ok(());
        }
        visitor.visit(subject.skeleton.length(), cell, || {
            Feature::Word(
                subject
                    .skeleton
                    .filled(&self.letters)
                    .canonical(self.stranded),
            )
        })
    }
}
