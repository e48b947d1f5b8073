//! Bases as bit planes, 64 to a word, first base lowest.
//!
//! A base is the pair (`hi`, `lo`): A=00, C=01, G=10, T=11, so complementing is a NOT. With planes
//! one movemask packs a vector of letters, and any k-mer up to 63 is just two words.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

/// The lowest `n` bits, for `n` up to 64.
#[inline(always)]
pub fn low_bits(n: usize) -> u64 {
    ((1u128 << n) - 1) as u64
}

/// 64 positions. `ok` marks those that hold A, C, G or T.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Window {
    pub hi: u64,
    pub lo: u64,
    pub ok: u64,
}

impl Window {
    #[inline(always)]
    pub fn map(self, change: impl Fn(u64) -> u64) -> Self {
        Self {
            hi: change(self.hi),
            lo: change(self.lo),
            ok: change(self.ok),
        }
    }

    #[inline(always)]
    pub fn zip(self, other: Self, join: impl Fn(u64, u64) -> u64) -> Self {
        Self {
            hi: join(self.hi, other.hi),
            lo: join(self.lo, other.lo),
            ok: join(self.ok, other.ok),
        }
    }

    /// The 64 positions of `words` from `start`. The word after `start`'s must exist.
    #[inline(always)]
    pub fn at(words: &[Window], start: usize) -> Self {
        let (next, this) = (words[start / 64 + 1], words[start / 64]);
        this.zip(next, |low, high| {
            ((u128::from(high) << 64 | u128::from(low)) >> (start % 64)) as u64
        })
    }

    /// The first position as 0 to 3, or 4 where it is not `ok`.
    #[inline(always)]
    pub fn first_code(self) -> u8 {
        if self.ok & 1 == 0 {
            4
        } else {
            ((self.hi & 1) << 1 | self.lo & 1) as u8
        }
    }
}

/// A growing sequence. It always ends in zeros up to one spare word, so windows need no edge case.
#[derive(Clone, Debug)]
pub struct Packed {
    words: Vec<Window>,
    len: usize,
}

impl Default for Packed {
    fn default() -> Self {
        Self {
            words: vec![Window::default(); 2],
            len: 0,
        }
    }
}

impl Packed {
    /// Takes over `words`, which hold `len` positions and then zeros.
    pub fn from_words(mut words: Vec<Window>, len: usize) -> Self {
        words.resize(len / 64 + 2, Window::default());
        Self { words, len }
    }

    /// The k-mers of `words` that start in `pieces`, with a break after each piece.
    #[inline(always)]
    pub fn of_kmers(
        words: &[Window],
        pieces: impl IntoIterator<Item = Range<usize>>,
        k: usize,
    ) -> Self {
        let mut bases = Self::default();
        for piece in pieces {
            bases.push_range(words, piece.start..piece.end + k - 1, |window| window);
            bases.push_break();
        }
        bases
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    pub fn words(&self) -> &[Window] {
        &self.words
    }

    pub fn into_words(self) -> Vec<Window> {
        self.words
    }

    pub fn clear(&mut self) {
        self.words.clear();
        self.words.resize(2, Window::default());
        self.len = 0;
    }

    #[inline(always)]
    pub fn window(&self, start: usize) -> Window {
        Window::at(&self.words, start)
    }

    /// Appends `n` positions, at most 64. Higher bits of `window` must be zero.
    #[inline(always)]
    pub fn push(&mut self, window: Window, n: usize) {
        let (word, shift) = (self.len / 64, self.len % 64);
        self.words[word + 1] = window.map(|bits| bits >> 1 >> (63 - shift));
        self.words[word] = self.words[word].zip(window, |old, new| old | new << shift);
        self.len += n;
        if shift + n >= 64 {
            self.words.push(Window::default());
        }
    }

    /// Appends what `next` yields, as [`push`](Self::push) would, at most `limit` times.
    ///
    /// The open word stays in registers and nothing branches on `n`.
    #[inline(always)]
    pub fn push_many(&mut self, limit: usize, mut next: impl FnMut() -> Option<(Window, usize)>) {
        let mut len = self.len;
        let mut open = self.words[len / 64];
        self.words.truncate(len / 64);
        self.words.reserve(limit + 2);
        let (first, spare) = (len / 64, self.words.spare_capacity_mut());
        for _ in 0..limit {
            let Some((window, n)) = next() else { break };
            let shift = len % 64;
            let joined = open.zip(window, |old, new| old | new << shift);
            spare[len / 64 - first].write(joined);
            let (carried, full) = (
                window.map(|bits| bits >> 1 >> (63 - shift)),
                shift + n >= 64,
            );
            open = carried.zip(joined, |new, old| {
                std::hint::select_unpredictable(full, new, old)
            });
            len += n.min(64);
        }
        // SAFETY: `len` grows by at most 64 a step, and each step writes the word it starts in,
        // so every word before `len / 64` is initialised.
        unsafe { self.words.set_len(len / 64) };
        self.words.extend([open, Window::default()]);
        self.len = len;
    }

    /// As [`push_many`](Self::push_many), for the two planes of positions that are all bases.
    #[inline(always)]
    pub fn push_bases<T>(
        &mut self,
        items: &[T],
        mut convert: impl FnMut(&T) -> Option<([u64; 2], usize)>,
    ) {
        let (first, mut shift) = (self.len / 64, self.len % 64);
        let Window { mut hi, mut lo, ok } = self.words[first];
        self.words.truncate(first);
        self.words.reserve(items.len() + 2);
        let (spare, mut filled) = (self.words.spare_capacity_mut(), 0);
        for item in items {
            let Some((planes, n)) = convert(item) else {
                break;
            };
            let [new_hi, new_lo] = planes;
            (hi, lo) = (hi | new_hi << shift, lo | new_lo << shift);
            spare[filled].write(Window {
                hi,
                lo,
                ok: u64::MAX,
            });
            let full = shift + n >= 64;
            hi = std::hint::select_unpredictable(full, new_hi >> 1 >> (63 - shift), hi);
            lo = std::hint::select_unpredictable(full, new_lo >> 1 >> (63 - shift), lo);
            (filled, shift) = (filled + usize::from(full), (shift + n) % 64);
        }
        // SAFETY: each step writes the word at `filled` before it adds at most one to that.
        unsafe { self.words.set_len(first + filled) };
        self.words.extend([
            Window {
                hi,
                lo,
                ok: low_bits(shift),
            },
            Window::default(),
        ]);
        self.words[first].ok &= ok | !low_bits(self.len % 64);
        self.len = (first + filled) * 64 + shift;
    }

    /// Appends a position that is no base, such as an N or the end of a record.
    pub fn push_break(&mut self) {
        self.push(Window::default(), 1);
    }

    /// Appends 0 to 3 as A, C, G or T, and anything else as a break.
    pub fn push_code(&mut self, code: u8) {
        let (code, ok) = (u64::from(code), u64::from(code < 4));
        self.push(
            Window {
                hi: code >> 1 & ok,
                lo: code & ok,
                ok,
            },
            1,
        );
    }

    /// Appends `range` of `words`, passing each window through `change`.
    #[inline]
    pub fn push_range(
        &mut self,
        words: &[Window],
        range: Range<usize>,
        change: impl Fn(Window) -> Window,
    ) {
        for start in range.clone().step_by(64) {
            let n = (range.end - start).min(64);
            self.push(
                change(Window::at(words, start)).map(|bits| bits & low_bits(n)),
                n,
            );
        }
    }

    /// Appends the other strand of `range` of `words`, which holds only bases.
    #[inline]
    pub fn push_reverse_complement(&mut self, words: &[Window], range: Range<usize>) {
        for start in range.clone().step_by(64).rev() {
            let (n, window) = ((range.end - start).min(64), Window::at(words, start));
            let flip = |plane: u64| (!plane).reverse_bits() >> (64 - n);
            let (hi, lo, ok) = (flip(window.hi), flip(window.lo), low_bits(n));
            self.push(Window { hi, lo, ok }, n);
        }
    }

    pub fn truncate(&mut self, len: usize) {
        self.words.truncate(len / 64 + 1);
        self.words[len / 64] = self.words[len / 64].map(|bits| bits & low_bits(len % 64));
        self.words.push(Window::default());
        self.len = len;
    }

    /// The maximal stretches of `ok` positions within `range`.
    pub fn runs(&self, range: Range<usize>) -> impl Iterator<Item = Range<usize>> + '_ {
        let mut from = range.start;
        std::iter::from_fn(move || {
            let start = self.seek(from, range.end, 0);
            from = self.seek(start, range.end, u64::MAX);
            (start < from).then_some(start..from)
        })
    }

    /// The stretches of positions within `range` where a k-mer starts.
    pub fn kmer_starts(
        &self,
        range: Range<usize>,
        k: usize,
    ) -> impl Iterator<Item = Range<usize>> + '_ {
        let runs = self.runs(range).filter(move |run| run.len() >= k);
        runs.map(move |run| run.start..run.end + 1 - k)
    }

    /// The first position in `from..end` whose `ok` bit differs from `skipped`, else `end`.
    #[inline]
    fn seek(&self, from: usize, end: usize, skipped: u64) -> usize {
        let mut word = from / 64;
        let mut found = (self.words[word].ok ^ skipped) & !low_bits(from % 64);
        // Contigs are long, so eight words are tried at a time.
        while found == 0
            && word + 8 <= end / 64
            && (self.words[word + 1..word + 9].iter()).fold(0, |any, next| any | next.ok ^ skipped)
                == 0
        {
            word += 8;
        }
        while found == 0 && word < end / 64 {
            word += 1;
            found = self.words[word].ok ^ skipped;
        }
        (word * 64 + found.trailing_zeros() as usize).min(end)
    }

    /// `range` as 0 to 3 for bases and 4 for breaks.
    pub fn codes(&self, range: Range<usize>) -> Vec<u8> {
        let mut codes = Vec::with_capacity(range.len());
        for start in range.clone().step_by(64) {
            let window = self.window(start);
            let n = (range.end - start).min(64);
            codes.extend((0..n).map(|i| window.map(|bits| bits >> i).first_code()));
        }
        codes
    }
}
