//! Counts of all words of one shape, and how likely each is to matter before any class is seen.

use super::contrast::Contrast;
use super::folds::FOLDS;
use crate::Result;

/// Longer words are mostly absent, and get an entry only once they are seen.
const MAX_DENSE_BASES: usize = 6;
/// A word in fewer samples than this is no seed.
const MIN_SAMPLES: u32 = 3;

/// Words of this many bases, with a spacer in the middle.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub bases: usize,
    pub spacer: usize,
}

/// How many samples of A and B have each word of one shape, in each fold.
pub struct Table {
    pub shape: Shape,
    stranded: bool,
    /// A word is counted under the lesser of itself and its reverse complement, unless stranded.
    entries: Vec<Entry>,
    /// For long words, each one's entry. The first entry is no word's.
    slots: Vec<u32>,
}

#[derive(Clone, Copy, Default)]
pub struct Entry {
    pub word: u32,
    /// The last sample that had the word, counting from 1.
    sample: u32,
    cells: [[u32; 2]; FOLDS],
}

impl Entry {
    #[inline]
    fn add(&mut self, (sample, place): Seen) {
        self.cells.as_flattened_mut()[place % (2 * FOLDS)] += u32::from(self.sample != sample);
        self.sample = sample;
    }

    /// The counts in all samples, or in all but one fold.
    pub fn cell(&self, without: Option<usize>) -> [u32; 2] {
        let held = without.map_or([0; 2], |fold| self.cells[fold]);
        [0, 1].map(|class| self.cells.iter().map(|cell| cell[class]).sum::<u32>() - held[class])
    }
}

impl Table {
    pub fn count(shape: Shape, contrast: &Contrast) -> Result<Self> {
        let (words, blank) = (1 << (2 * shape.bases), |word| Entry {
            word,
            ..Entry::default()
        });
        let (mut entries, mut slots): (Vec<Entry>, Vec<u32>) = (vec![blank(0)], Vec::new());
        if shape.bases <= MAX_DENSE_BASES {
            entries = (0..words).map(blank).collect();
            let entries = &mut entries[..];
            each_word(shape, contrast, |word, seen| entries[word].add(seen))?;
        } else {
            slots = vec![0; words as usize];
            each_word(shape, contrast, |word, seen| {
                if slots[word] == 0 {
                    slots[word] = entries.len() as u32;
                    entries.push(blank(word as u32));
                }
                entries[slots[word] as usize].add(seen);
            })?;
        }
        Ok(Self {
            shape,
            stranded: contrast.stranded,
            entries,
            slots,
        })
    }

    pub fn entry(&self, word: usize) -> &Entry {
        let word = word.min(self.twin(word));
        &self.entries[self.slots.get(word).map_or(word, |&slot| slot as usize)]
    }

    /// The word that is counted with this one.
    fn twin(&self, word: usize) -> usize {
        if self.stranded {
            return word;
        }
        let mirrored = (!word as u32).reverse_bits() >> (32 - 2 * self.shape.bases);
        ((mirrored & 0x5555_5555) << 1 | mirrored >> 1 & 0x5555_5555) as usize
    }

    /// Words by how much commoner they are, in both classes together, than their halves predict.
    pub fn ranked(&self) -> Vec<Entry> {
        let shift = 2 * (self.shape.bases / 2);
        let halves = |word: usize| (word >> shift, word & ((1 << shift) - 1));
        let mut lefts = vec![0.0; 1 << (2 * self.shape.bases - shift)];
        let mut rights = vec![0.0; 1 << shift];
        let mut words = Vec::new();
        for entry in &self.entries {
            let (word, count) = (entry.word as usize, entry.cell(None).iter().sum::<u32>());
            for (left, right) in [word, self.twin(word)].map(halves) {
                lefts[left] += f64::from(count);
                rights[right] += f64::from(count);
            }
            if count >= MIN_SAMPLES {
                words.push((count as f32, entry));
            }
        }
        let total: f64 = lefts.iter().sum();
        for (count, entry) in &mut words {
            let word = entry.word as usize;
            let (left, right) = halves(word);
            // A palindrome has one strand's chances, where other words have two.
            let strands = if self.twin(word) == word { 0.5 } else { 1.0 };
            let expected = strands * lefts[left] * rights[right] / total;
            // Square roots give Poisson counts one variance.
            *count = expected.sqrt() as f32 - count.sqrt();
        }
        radsort::sort_by_key(&mut words, |&(shortfall, entry)| (shortfall, entry.word));
        words.into_iter().map(|(_, entry)| *entry).collect()
    }
}

/// A sample's number, from 1, and its place among an entry's counts.
type Seen = (u32, usize);

fn each_word(shape: Shape, contrast: &Contrast, mut visit: impl FnMut(usize, Seen)) -> Result<()> {
    let Shape { bases, spacer } = shape;
    let right = (1u64 << (2 * (bases / 2))) - 1;
    let left = ((1 << (2 * bases)) - 1) & !right;
    let word = |window: u64| (window >> (2 * spacer) & left | window & right) as usize;
    let lead_in = bases + spacer - 1;
    let complements = [3, 2, 1, 0].map(|base: u64| base << (2 * lead_in));
    let never = if contrast.stranded { usize::MAX } else { 0 };
    for (number, sample) in (1..).zip(&contrast.samples) {
        contrast.job.check()?;
        let seen = (number, 2 * sample.fold + usize::from(!sample.in_a));
        for (head, tail) in sample.stretches().flat_map(|s| s.split_at_checked(lead_in)) {
            let (mut forward, mut reverse) = (0, 0);
            let mut next = |base: u8| {
                forward = forward << 2 | u64::from(base);
                reverse = reverse >> 2 | complements[usize::from(base & 3)];
                word(forward).min(word(reverse) | never)
            };
            head.iter().for_each(|&base| _ = next(base));
            tail.iter().for_each(|&base| visit(next(base), seen));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;
    use crate::Job;
    use crate::motif::sample::Sample;
    use crate::motif::{is_break, reverse_complement, seeded};

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn counts_equal_a_plain_count(
            sequences in prop::collection::vec(
                prop::collection::vec(prop_oneof![30 => 0..2u8, 9 => 2..4u8, 1 => Just(4)], 0..60),
                2..8,
            ),
            shape in prop_oneof![
                (4..8usize).prop_map(|bases| Shape { bases, spacer: 0 }),
                (1..=20usize).prop_map(|spacer| Shape { bases: 6, spacer }),
            ],
            stranded: bool,
        ) {
            let code = |window: &[u8]| {
                let half = shape.bases / 2;
                let bases = window[..half].iter().chain(&window[half + shape.spacer..]);
                bases.fold(0, |code, &base| code * 4 + base as usize)
            };
            let mut plain = vec![[0; 2]; 1 << (2 * shape.bases)];
            for (row, sequence) in sequences.iter().enumerate().skip(1) {
                let words: BTreeSet<usize> = (sequence.windows(shape.bases + shape.spacer))
                    .filter(|window| !window.iter().any(is_break))
                    .flat_map(|w| [code(w), if stranded { code(w) } else { code(&reverse_complement(w)) }])
                    .collect();
                words.into_iter().for_each(|word| plain[word][row % 2] += 1);
            }

            let mut samples: Vec<_> = (sequences.into_iter().enumerate())
                .map(|(row, bases)| Sample::new(bases, row % 2 == 0))
                .collect();
            samples[0].fold = 1;
            let job = Job::default();
            let contrast = Contrast::new(samples.iter().collect(), stranded, &job).unwrap();
            let table = Table::count(shape, &contrast).unwrap();
            prop_assert!((0..plain.len()).all(|word| table.entry(word).cell(Some(1)) == plain[word]));
        }
    }
}
