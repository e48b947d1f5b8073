//! Words at a position, or starting within a short range. All are counted, one start at a time.

use super::best::{Best, Flow, Ranking, Visitor};
use super::space::{Classes, Space, check_extent};
use super::spelling::{Feature, Word};
use super::tally::Tally;
use crate::{Result, refuse};

const MAX_WORD: usize = 10;
const MAX_RANGE: usize = 100;
const MAX_SAMPLE: usize = 100_000;

/// Words of 1 to `length` bases, within ranges of each of these numbers of starts.
#[derive(Clone, Debug)]
pub struct Anchored {
    pub length: usize,
    /// Distinct.
    pub ranges: Vec<usize>,
}

impl Anchored {
    /// Visits every word that starts at one of `width` places from `start` on.
    fn explore_range(
        &self,
        classes: &Classes,
        (start, width): (usize, usize),
        length: usize,
        visitor: &mut Visitor,
    ) -> Flow {
        // A leading 1 bit tells the lengths apart.
        let mut tally = Tally::new(2 << (2 * length), classes.totals[0], visitor.values());
        let mut codes = vec![0; width * length];
        for (sample, letters) in classes.text.samples().enumerate() {
            let mut count = 0;
            for first in start..letters.len().min(start + width) {
                let mut code = 1;
                for &base in letters[first..].iter().take(length).take_while(|&&x| x < 4) {
                    code = code << 2 | u32::from(base);
                    codes[count] = code;
                    count += 1;
                }
            }
            tally.add(sample as u32, &codes[..count]);
        }
        tally.drain().try_for_each(|(code, cell, sum)| {
            let length = code.ilog2() as usize / 2;
            visitor.visit_summed(length, cell, sum, || Feature::Anchored {
                word: Word::from_code(code.into(), length),
                first: start as u32 + 1,
                last: (start + width) as u32,
            })
        })
    }
}

impl Space for Anchored {
    fn sizes(&self, classes: &Classes, _: &Ranking) -> Result<Vec<(usize, u128)>> {
        check_extent("anchored_length", self.length, 1, MAX_WORD)?;
        for &width in &self.ranges {
            check_extent("Each of anchored_ranges", width, 1, MAX_RANGE)?;
        }
        let longest = classes.text.longest();
        if longest > MAX_SAMPLE {
            refuse!(
                "Anchored features are for aligned sequences of at most {MAX_SAMPLE} letters, \
                 but a sample has {longest}. Use another family."
            );
        }
        let size = |length: usize| {
            let starts = |width: &usize| (longest + 2).saturating_sub(length + width) as u128;
            self.ranges.iter().map(starts).sum::<u128>() << (2 * length)
        };
        let sizes = (1..=self.length).map(|length| (length, size(length)));
        Ok(sizes.filter(|&(_, size)| size > 0).collect())
    }

    fn explore(&self, classes: &Classes, best: &mut Best) -> Result<()> {
        let longest = classes.text.longest();
        let starts =
            |&width: &usize| (0..(longest + 1).saturating_sub(width)).map(move |s| (s, width));
        let ranges: Vec<_> = self.ranges.iter().flat_map(starts).collect();
        best.run(&ranges, |&(start, width), visitor| {
            // From the last start of its range, a word still fits in the longest sample.
            let length = self.length.min(longest + 1 - start - width);
            self.explore_range(classes, (start, width), length, visitor)
        })
    }
}
