//! Words with gaps. There are few enough to count them all: one pass and one table per shape.

use std::collections::BTreeSet;

use super::best::{Best, Flow, Ranking, Visitor};
use super::cpu::vectorised;
use super::space::{Classes, Space, check_extent};
use super::spelling::{ANY, Feature, Word};
use super::tally::Tally;
use super::text::LANES;
use crate::{Result, refuse};

const MAX_BASES: usize = 10;
const MAX_SHAPES: usize = 20_000;

/// `bases` bases within `span` letters, and two words of `half` bases up to `spacer` apart.
#[derive(Clone, Debug)]
pub struct Gapped {
    pub bases: usize,
    pub span: usize,
    pub half: usize,
    pub spacer: usize,
}

/// Where a word's bases are. Its first and last letters are bases.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Shape {
    span: usize,
    offsets: Vec<usize>,
}

impl Shape {
    fn new(offsets: Vec<usize>) -> Self {
        let span = offsets[offsets.len() - 1] + 1;
        Self { span, offsets }
    }

    /// Where the other strand's bases lie, in its own reading order.
    fn opposite(&self) -> Vec<usize> {
        self.offsets.iter().map(|i| self.span - 1 - i).collect()
    }

    fn mirrored(&self) -> Self {
        Self::new(self.opposite().into_iter().rev().collect())
    }

    /// How many features it adds. Unless `stranded`, that includes its mirror image's.
    fn size(&self, stranded: bool) -> u128 {
        let bases = self.offsets.len();
        if stranded || *self != self.mirrored() {
            return 1 << (2 * bases);
        }
        let palindromes = if bases.is_multiple_of(2) {
            1 << bases
        } else {
            0
        };
        ((1 << (2 * bases)) + palindromes) / 2
    }

    #[inline(always)]
    fn count(&self, classes: &Classes, tally: &mut Tally) {
        let (text, opposite) = (&classes.text, self.opposite());
        let (symmetric, complement) = (*self == self.mirrored(), (1 << (2 * opposite.len())) - 1);
        text.windows(
            self.span,
            #[inline(always)]
            |sample, start, count| {
                let mut codes = text.gather(start, &self.offsets);
                if !classes.stranded {
                    let mut others = text.gather(start, &opposite);
                    for code in &mut others {
                        *code ^= complement;
                    }
                    if symmetric {
                        for lane in 0..LANES {
                            codes[lane] = codes[lane].min(others[lane]);
                        }
                    } else {
                        tally.add(sample, &others[..count]);
                    }
                }
                tally.add(sample, &codes[..count]);
            },
        );
    }

    fn explore(&self, classes: &Classes, visitor: &mut Visitor) -> Flow {
        let bases = self.offsets.len();
        let mut tally = Tally::new(1 << (2 * bases), classes.totals[0], visitor.values());
        vectorised(
            #[inline(always)]
            || self.count(classes, &mut tally),
        );
        tally.drain().try_for_each(|(code, cell, sum)| {
            visitor.visit_summed(self.span, cell, sum, || {
                let mut sets = vec![ANY; self.span];
                for (&offset, set) in
                    (self.offsets.iter()).zip(Word::from_code(code.into(), bases).0)
                {
                    sets[offset] = set;
                }
                Feature::Word(Word(sets).canonical(classes.stranded))
            })
        })
    }
}

impl Gapped {
    /// Shortest first. Unless `stranded`, one of each two mirror images.
    fn shapes(&self, stranded: bool) -> Result<Vec<Shape>> {
        check_extent("gapped_bases", self.bases, 1, MAX_BASES)?;
        check_extent("gapped_span", self.span, self.bases, 32)?;
        check_extent("half_length", self.half, 1, MAX_BASES / 2)?;
        check_extent("max_spacer", self.spacer, 0, 200)?;
        let count = (1..self.bases).fold(1, |ways, i| ways * (self.span - i) / i);
        if count > MAX_SHAPES {
            refuse!(
                "{} bases within {} letters can be placed in {count} ways, and the limit is \
                 {MAX_SHAPES}. Lower gapped_span or gapped_bases.",
                self.bases,
                self.span
            );
        }
        let mut layouts = vec![vec![0]];
        for placed in 1..self.bases {
            let longer = |layout: Vec<usize>| {
                let next = layout[placed - 1] + 1..=self.span - (self.bases - placed);
                next.map(move |offset| [&layout[..], &[offset]].concat())
            };
            layouts = layouts.into_iter().flat_map(longer).collect();
        }
        let half = self.half;
        layouts.extend(
            (0..=self.spacer).map(|gap| (0..half).chain(half + gap..2 * half + gap).collect()),
        );
        let shapes: BTreeSet<_> = layouts.into_iter().map(Shape::new).collect();
        let shapes = shapes.into_iter();
        Ok(shapes
            .filter(|shape| stranded || *shape <= shape.mirrored())
            .collect())
    }
}

impl Space for Gapped {
    fn sizes(&self, classes: &Classes, _: &Ranking) -> Result<Vec<(usize, u128)>> {
        let shapes = self.shapes(classes.stranded)?;
        let size = |same: &[Shape]| same.iter().map(|shape| shape.size(classes.stranded)).sum();
        let spans = shapes.chunk_by(|x, y| x.span == y.span);
        Ok(spans.map(|same| (same[0].span, size(same))).collect())
    }

    fn explore(&self, classes: &Classes, best: &mut Best) -> Result<()> {
        let shapes = self.shapes(classes.stranded)?;
        best.run(&shapes, |shape, visitor| shape.explore(classes, visitor))
    }
}
