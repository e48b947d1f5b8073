//! Match and extend: look up one k-mer, then follow the text for as long as the sample does.
//!
//! The text is pieces of sequence with a break after each. It opens with [`MARGIN`] breaks, so
//! that a window which ends at a base can always be read.

use std::ops::Range;

use super::kmer::Shape;
use super::memory::prefetch;
use super::table::Table;
use crate::input::{Packed, Window};

pub const MARGIN: usize = 64;

/// Positions are 32-bit.
pub const MAX_LEN: usize = u32::MAX as usize - 1024;

pub fn empty() -> Packed {
    Packed::from_words(Vec::new(), MARGIN)
}

/// A text with the table that finds its k-mers.
#[derive(Clone, Copy)]
pub struct Matcher<'a> {
    pub shape: Shape,
    pub text: &'a [Window],
    pub table: &'a Table,
}

impl Matcher<'_> {
    /// Where the text has the first k-mer of `starts`, and as many as follow it in both.
    #[inline(always)]
    pub fn locate(self, bases: &[Window], starts: Range<usize>, hash: u64) -> Option<Range<usize>> {
        Some(self.locate_around(bases, starts, 0, hash)?.0)
    }

    /// As [`locate`](Self::locate), but the match may also take in some of the `before` k-mers that
    /// precede `starts`. Returns how many it did.
    #[inline(always)]
    pub fn locate_around(
        self,
        bases: &[Window],
        starts: Range<usize>,
        before: usize,
        hash: u64,
    ) -> Option<(Range<usize>, usize)> {
        let Self { shape, text, table } = self;
        let (ours, next) = (shape.read(bases, starts.start), starts.start + shape.k);
        let (position, is_same) = table.find(
            hash,
            #[inline(always)]
            |position| {
                let theirs = shape.read(text, position);
                (theirs == ours || theirs == shape.twin(ours)).then_some((position, theirs == ours))
            },
        )?;
        let (most, before) = (starts.len() - 1, before.min(64));
        let behind = || Window::at(bases, starts.start - before).map(|bits| bits << (64 - before));
        Some(if is_same {
            let later = forward(bases, next, text, position + shape.k, most);
            let stops = || differences(behind(), Window::at(text, position - 64));
            let earlier = if before == 0 {
                0
            } else {
                before.min(stops().leading_zeros() as usize)
            };
            (position - earlier..position + 1 + later, earlier)
        } else {
            let later = backward(bases, next, text, position, most);
            let stops = || differences(turned(behind()), Window::at(text, position + shape.k));
            let earlier = if before == 0 {
                0
            } else {
                before.min(stops().trailing_zeros() as usize)
            };
            (position - later..position + 1 + earlier, earlier)
        })
    }

    /// Starts loading the text that [`locate`](Self::locate) is likely to compare.
    #[inline(always)]
    pub fn prefetch_text(self, hash: u64) {
        let word = self.table.guess(hash) / 64;
        for near in [
            word.wrapping_sub(3),
            word.wrapping_sub(1),
            word + 1,
            word + 3,
        ] {
            prefetch(self.text.as_ptr().wrapping_add(near));
        }
    }
}

/// The positions where the text has another base than ours, or none.
#[inline(always)]
fn differences(ours: Window, text: Window) -> u64 {
    (ours.hi ^ text.hi) | (ours.lo ^ text.lo) | !text.ok
}

/// The reverse complement of 64 bases.
#[inline(always)]
fn turned(window: Window) -> Window {
    window.map(|bits| !bits.reverse_bits())
}

/// How many bases from `start`, up to `most`, equal those of the text from `position`.
#[inline(always)]
fn forward(bases: &[Window], start: usize, text: &[Window], position: usize, most: usize) -> usize {
    let mut n = 0;
    loop {
        let (ours, theirs) = (Window::at(bases, start + n), Window::at(text, position + n));
        let stops = differences(ours, theirs);
        if stops != 0 || n + 64 >= most {
            return most.min(n + stops.trailing_zeros() as usize);
        }
        n += 64;
    }
}

/// As [`forward`], for complements of the text read back from `position`.
#[inline(always)]
fn backward(
    bases: &[Window],
    start: usize,
    text: &[Window],
    position: usize,
    most: usize,
) -> usize {
    let mut n = 0;
    loop {
        let (ours, theirs) = (
            Window::at(bases, start + n),
            Window::at(text, position - n - 64),
        );
        let stops = differences(turned(ours), theirs);
        if stops != 0 || n + 64 >= most {
            return most.min(n + stops.leading_zeros() as usize);
        }
        n += 64;
    }
}

/// The bases in `range` as letters.
pub fn spell(text: &[Window], range: Range<usize>, out: &mut Vec<u8>) {
    // Spreads eight bits over eight bytes, first bit first.
    let spread = |bits: u64| {
        ((bits & 0xff).wrapping_mul(0x8040_2010_0804_0201) >> 7 & 0x0101_0101_0101_0101)
            .swap_bytes()
    };
    let end = out.len() + range.len();
    out.reserve(range.len() + 64);
    for start in range.step_by(64) {
        let window = Window::at(text, start);
        for shift in (0..64).step_by(8) {
            let (hi, lo) = (spread(window.hi >> shift), spread(window.lo >> shift));
            // A, C, G and T lie 0, 2, 6 and 19 letters into the alphabet.
            out.extend(
                (u64::from_le_bytes([b'A'; 8]) + 2 * lo + 6 * hi + 11 * (hi & lo)).to_le_bytes(),
            );
        }
    }
    out.truncate(end);
}
