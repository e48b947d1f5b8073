//! One strand of one contig, so that code which reads forwards serves both directions.
//!
//! On the forward strand a position is that of the reference's text. On the reverse strand, the
//! base at `p` has position `-p - 1`. Positions therefore grow in the direction of reading.

use std::ops::Range;

use super::reference::{MAX_REPEATS, OTHER, Reference};

#[derive(Clone, Copy)]
pub(super) struct Strand<'a> {
    reference: &'a Reference,
    pub reverse: bool,
    first: i64,
    end: i64,
}

/// The same bases, in the positions of the other strand.
pub(super) fn mirrored(span: &Range<i64>) -> Range<i64> {
    -span.end..-span.start
}

pub(super) fn complement(code: u8) -> u8 {
    if code < OTHER { 3 - code } else { OTHER }
}

pub(super) fn turned(codes: &[u8]) -> Vec<u8> {
    codes.iter().rev().copied().map(complement).collect()
}

pub(super) fn letters(codes: &[u8]) -> String {
    let letter = |&code: &u8| char::from(b"ACGTN"[usize::from(code.min(OTHER))]);
    codes.iter().map(letter).collect()
}

impl<'a> Strand<'a> {
    pub fn forward(reference: &'a Reference, contig: usize) -> Self {
        let span = reference.span(contig);
        Self {
            reference,
            reverse: false,
            first: span.start as i64,
            end: span.end as i64,
        }
    }

    pub fn opposite(self) -> Self {
        Self {
            reverse: !self.reverse,
            first: -self.end,
            end: -self.first,
            ..self
        }
    }

    /// The opposite strand if `turn`, and else this one.
    pub fn opposite_if(self, turn: bool) -> Self {
        if turn { self.opposite() } else { self }
    }

    pub fn span(&self) -> Range<i64> {
        self.first..self.end
    }

    /// Turns a span of the forward strand into one of this strand, or back.
    pub fn orient(&self, span: Range<i64>) -> Range<i64> {
        if self.reverse { mirrored(&span) } else { span }
    }

    /// Beyond the contig, every base is [`OTHER`].
    #[inline]
    pub fn base(&self, at: i64) -> u8 {
        if !self.span().contains(&at) {
            OTHER
        } else if self.reverse {
            complement(self.reference.text[(-at - 1) as usize])
        } else {
            self.reference.text[at as usize]
        }
    }

    pub fn bases(&self, span: Range<i64>) -> Vec<u8> {
        span.map(|at| self.base(at)).collect()
    }

    /// Where the copy of `word` starts that is nearest to `near`, of those that start `within`.
    pub fn find(&self, word: &[u8], within: Range<i64>, near: i64) -> Option<i64> {
        let word = if self.reverse { &turned(word) } else { word };
        let found = self.reference.candidates(word);
        if found.len() > MAX_REPEATS {
            return None;
        }
        let length = word.len() as i64;
        let copies = found.iter().filter_map(|&at| {
            let start = self.orient(i64::from(at)..i64::from(at) + length).start;
            let is_near = within.contains(&start) && self.span().contains(&start);
            (is_near && self.reference.text[at as usize..].starts_with(word)).then_some(start)
        });
        copies.min_by_key(|&start| (start.abs_diff(near), start))
    }
}
