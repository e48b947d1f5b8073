//! Adding unrelated sequence with [`Landmarks`], which spare the table most of its k-mers.
//!
//! Every k-mer of the text has a landmark for its minimizer, and either lies across that landmark
//! or is in the table. So once those across it are put into the table too, the table is complete for
//! that minimizer.

use std::ops::Range;

use super::{Dictionary, Interval, absorb_all, interval, pieces};
use crate::index::landmarks::{Family, LEAST_K, Landmarks, MINIMIZER, STRIDE};
use crate::input::{Window, low_bits};
use crate::{Job, Result};

/// So many look-ups are begun before the first is waited for.
const AHEAD: usize = 16;

/// A minimizer that was seen before costs about as much as this many new k-mers.
const COST_OF_A_MEETING: usize = 32;

#[derive(Default)]
pub(super) enum Mode {
    #[default]
    Full,
    Sparse {
        landmarks: Landmarks,
        /// Grows with all that is found again, for which a full table is better.
        regret: usize,
    },
    /// Landmarks were tried, and did not pay.
    FullForGood,
}

impl Dictionary {
    /// Whether its [`matcher`](Self::matcher) finds every k-mer of the text.
    pub fn is_full(&self) -> bool {
        !matches!(self.mode, Mode::Sparse { .. })
    }

    /// Says that what follows is likely to be new. No result depends on it.
    pub fn expect_strangers(&mut self, job: &Job) -> Result<()> {
        let (k, text) = (self.shape.k, self.text.words());
        if k < LEAST_K || !matches!(self.mode, Mode::Full) {
            return Ok(());
        }
        let (mut landmarks, mut families) = (Landmarks::new()?, Vec::new());
        for piece in pieces(&self.text, self.shape) {
            for start in piece.clone().step_by(STRIDE) {
                job.check()?;
                landmarks.make_room(text, k, self.expected)?;
                landmarks.split(text, start..piece.end.min(start + STRIDE), k, &mut families);
                families
                    .iter()
                    .for_each(|family| landmarks.prefetch(family));
                for family in &families {
                    if landmarks.find(text, text, family).is_none() {
                        landmarks.insert(family, family.place);
                    }
                }
            }
        }
        self.mode = Mode::Sparse {
            landmarks,
            regret: 0,
        };
        Ok(())
    }

    /// Absorbs the first k-mers of `starts`, and returns where it stopped. The mode is sparse.
    pub(super) fn absorb_stride(
        &mut self,
        bases: &[Window],
        starts: Range<usize>,
        families: &mut Vec<Family>,
        found: &mut dyn FnMut(Interval),
        job: &Job,
    ) -> Result<usize> {
        job.check()?;
        self.check_length(STRIDE)?;
        let (k, mut start) = (self.shape.k, starts.start);
        let (expected, stride) = (
            self.expected.min(self.most),
            start..starts.end.min(start + STRIDE),
        );
        if let Mode::Sparse { landmarks, .. } = &mut self.mode {
            landmarks.make_room(self.text.words(), k, expected)?;
            landmarks.split(bases, stride, k, families);
            families
                .iter()
                .take(AHEAD)
                .for_each(|family| landmarks.prefetch(family));
        }
        let mut open = 0..0;
        for (i, family) in families.iter().enumerate() {
            let Mode::Sparse { landmarks, regret } = &mut self.mode else {
                break;
            };
            if let Some(later) = families.get(i + AHEAD) {
                landmarks.prefetch(later);
            }
            if start >= family.starts.end {
                continue;
            }
            let Some(landmark) = landmarks.find(self.text.words(), bases, family) else {
                let goes_on = !open.is_empty();
                if !goes_on {
                    self.text.push_break();
                    open = self.text.len()..self.text.len();
                }
                let (from, n) = (
                    start + if goes_on { k - 1 } else { 0 },
                    family.starts.end - start,
                );
                (self.text).push_range(bases, from..start + n + k - 1, |window| window);
                landmarks.insert(family, open.end + family.place - start);
                (self.n_kmers, self.n_untabled) = (self.n_kmers + n, self.n_untabled + n);
                (open.end, start) = (open.end + n, start + n);
                continue;
            };
            if !open.is_empty() {
                found(interval(std::mem::take(&mut open)));
            }
            *regret += COST_OF_A_MEETING;
            self.table_around(landmark, job)?;
            start = self.absorb_met(bases, start..family.starts.end, starts.end, found, job)?;
        }
        if !open.is_empty() {
            found(interval(open));
        }
        Ok(start)
    }

    /// Absorbs k-mers for which the table is complete, or a match that runs on, up to `end`.
    /// Returns where it stopped.
    fn absorb_met(
        &mut self,
        bases: &[Window],
        starts: Range<usize>,
        end: usize,
        found: &mut dyn FnMut(Interval),
        job: &Job,
    ) -> Result<usize> {
        let hash = self.shape.hash_at(bases, starts.start);
        let known = self.matcher().locate(bases, starts.start..end, hash);
        let matched = known.as_ref().map_or(0, |place| place.len());
        known.into_iter().for_each(|place| found(interval(place)));
        let rest = (0, starts.start + matched..starts.end);
        let mut rest = (!rest.1.is_empty()).then_some(rest).into_iter();
        absorb_all(self, bases, &mut rest, &mut |_, place| found(place), job)?;
        if let Mode::Sparse { regret, .. } = &mut self.mode {
            *regret += matched;
            if *regret > self.n_kmers / 2 + (1 << 16) {
                (self.mode, self.n_untabled) = (Mode::FullForGood, 0);
                self.grow(job)?;
            }
        }
        Ok(starts.end.max(starts.start + matched))
    }

    /// Puts the k-mers that lie across a landmark into the table.
    fn table_around(&mut self, landmark: usize, job: &Job) -> Result<()> {
        self.make_room(job)?;
        let (shape, text) = (self.shape, self.text.words());
        for start in landmark + MINIMIZER.k - shape.k..=landmark {
            let hash = shape.hash_at(text, start);
            let is_kmer = !Window::at(text, start).ok & low_bits(shape.k) == 0;
            if is_kmer
                && self
                    .table
                    .find(hash, |held| (held == start).then_some(()))
                    .is_none()
            {
                self.table.insert(hash, start);
                self.n_untabled -= 1;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;
    use crate::index::{Shape, text};
    use crate::input::Packed;

    #[test]
    fn landmarks_find_what_a_full_table_does() {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        let mut bases = Packed::default();
        // New sequence, hairpins, tandem repeats and copies from far back.
        for step in 0..300 {
            (0..rng.random_range(70..900)).for_each(|_| bases.push_code(rng.random_range(..4)));
            let (words, len, n) = (bases.words().to_vec(), bases.len(), rng.random_range(1..70));
            match step % 4 {
                0 => bases.push_reverse_complement(&words, len - n..len),
                1 => (0..9).for_each(|_| bases.push_range(&words, len - n % 12..len, |w| w)),
                2 => bases.push_range(&words, len / 2..len / 2 + n, |window| window),
                _ => bases.push_reverse_complement(&words, len / 3..len / 3 + n),
            }
        }
        for (k, stranded) in [(25, false), (31, true), (32, false), (63, false)] {
            let (shape, job) = (Shape { k, stranded }, Job::default());
            let [full, sparse] = [false, true].map(|is_sparse| {
                let mut dictionary = Dictionary::new(shape, text::empty(), &job).unwrap();
                let mut kmers = Vec::new();
                for (round, end) in [5_000, bases.len(), bases.len()].into_iter().enumerate() {
                    let (part, mut found) = (
                        Packed::of_kmers(bases.words(), Some(0..end + 1 - k), k),
                        Vec::new(),
                    );
                    dictionary.absorb(&part, &mut found, &job).unwrap();
                    assert_eq!(dictionary.is_full(), !is_sparse || round != 1);
                    let places = found
                        .iter()
                        .map(|&[start, end]| start as usize..end as usize);
                    kmers.extend(
                        places.flat_map(|place| shape.roll(dictionary.text.words(), place)),
                    );
                    if is_sparse {
                        dictionary.expect_strangers(&job).unwrap();
                    }
                }
                kmers.sort_unstable();
                (dictionary.n_kmers, kmers)
            });
            assert!(full == sparse, "k = {k}");
        }
    }
}
