//! Tiles: pieces of samples, cut at places that the sequence itself picks.
//!
//! Relatives are cut at the same places, so most of their tiles are equal. Each distinct tile is
//! matched against the text once. A later sample that has it pays one look-up for hundreds of
//! k-mers, however many variants lie among them.

use std::ops::Range;

use multiversion::multiversion;
use wide::u64x2;

use super::memory::prefetch;
use super::patterns::ones;
use super::table::Table;
use crate::Result;
use crate::input::{Packed, Sample, Window, low_bits};

/// Bounds on the k-mers of a tile, for sequence in which the mark is very common or absent.
const SHORTEST: usize = 64;
const LONGEST: usize = 1 << 13;
/// So many look-ups are begun before the first is waited for.
const IN_FLIGHT: usize = 32;

/// Tiles end to end. Each is a head, which holds its hash and then its number and length, and then
/// the two planes of its bases.
#[derive(Default)]
pub struct TileList(Vec<[u64; 2]>);

#[derive(Clone, Copy)]
struct Tile<'a>(&'a [[u64; 2]]);

impl Tile<'_> {
    fn hash(self) -> u64 {
        self.0[0][0]
    }

    fn number(self) -> u32 {
        (self.0[0][1] >> 32) as u32
    }

    fn len(self) -> usize {
        self.0[0][1] as u32 as usize
    }
}

impl TileList {
    /// At least its number of bases.
    pub fn bases(&self) -> usize {
        64 * self.0.len()
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.0[..])
    }

    #[inline(always)]
    fn at(&self, place: usize) -> Tile<'_> {
        let rest = &self.0[place..];
        Tile(&rest[..1 + Tile(rest).len().div_ceil(64)])
    }

    #[inline(always)]
    fn iter(&self) -> impl Iterator<Item = Tile<'_>> {
        let mut place = 0;
        std::iter::from_fn(move || {
            let tile = (place < self.0.len()).then(|| self.at(place))?;
            place += tile.0.len();
            Some(tile)
        })
    }

    /// Appends `range` of `bases`, and returns its hash.
    #[inline(always)]
    fn push(&mut self, bases: &[Window], range: Range<usize>) -> u64 {
        let (head, n, shift) = (self.0.len(), range.len().div_ceil(64), range.start % 64);
        self.0.push([0; 2]);
        let planes = |window: Window| u64x2::new([window.hi, window.lo]);
        let (down, up) = (shift as u32, 63 - shift as u32);
        let join = |pair: &[Window]| planes(pair[0]) >> down | planes(pair[1]) << 1u32 << up;
        let pairs = bases[range.start / 64..][..n + 1].windows(2);
        self.0.extend(pairs.map(|pair| join(pair).to_array()));
        let ([hi, lo], kept) = (self.0[head + n], low_bits(range.len() + 64 - 64 * n));
        self.0[head + n] = [hi & kept, lo & kept];
        let mix = |hash: u64, &[hi, lo]: &[u64; 2]| {
            let product =
                u128::from(hi ^ 0x9e37_79b9_7f4a_7c15) * u128::from(lo ^ 0xd6e8_feb8_6659_fd93);
            (hash.rotate_left(23)).wrapping_add(product as u64 ^ (product >> 64) as u64)
        };
        let hash = self.0[head + 1..].iter().fold(range.len() as u64, mix);
        self.0[head] = [hash.wrapping_mul(0xbf58_476d_1ce4_e5b9), range.len() as u64];
        self.0[head][0]
    }
}

/// A sample as tiles.
#[derive(Default)]
pub struct Tiled {
    pub known: Vec<u32>,
    pub unknown: TileList,
}

/// The distinct tiles so far, numbered as they came.
pub struct Tiles {
    list: TileList,
    /// Where each is in `list`.
    places: Vec<u32>,
    table: Table,
}

impl Tiles {
    pub fn new() -> Result<Self> {
        Ok(Self {
            list: TileList::default(),
            places: Vec::new(),
            table: Table::empty(0)?,
        })
    }

    pub(super) fn len(&self) -> usize {
        self.places.len()
    }

    pub fn bytes(&self) -> usize {
        self.list.bytes() + 24 * self.len()
    }

    #[inline(always)]
    fn find(&self, tile: Tile) -> Option<u32> {
        self.table.find(tile.hash(), |place| {
            let held = self.list.at(place);
            (held.len() == tile.len() && held.0[1..] == tile.0[1..]).then(|| held.number())
        })
    }

    /// Cuts `sample` into tiles that hold each of its k-mers once, and looks them up.
    pub fn look_up(&self, sample: &Sample, k: usize) -> Tiled {
        let mut ranges = Vec::new();
        for starts in sample.kmer_starts(k) {
            cut(sample.bases.words(), starts, k, &mut ranges);
        }
        look_up_ranges(self, sample.bases.words(), &ranges)
    }

    /// The numbers of all a sample's tiles. The new ones get the next numbers.
    pub fn add(&mut self, Tiled { mut known, unknown }: Tiled) -> Result<Box<[u32]>> {
        (unknown.iter()).for_each(|tile| self.table.prefetch(tile.hash()));
        for tile in unknown.iter() {
            known.push(self.find(tile).map_or_else(|| self.insert(tile), Ok)?);
        }
        Ok(known.into())
    }

    fn insert(&mut self, tile: Tile) -> Result<u32> {
        let (number, place) = (self.len() as u32, self.list.0.len());
        if self.len() == self.table.capacity() {
            self.table = Table::empty(3 * self.len())?;
            for place in self.places.iter().map(|&place| place as usize) {
                self.table.insert(self.list.at(place).hash(), place);
            }
        }
        self.list.0.extend(tile.0);
        self.list.0[place][1] |= u64::from(number) << 32;
        self.places.push(place as u32);
        self.table.insert(tile.hash(), place);
        Ok(number)
    }

    /// The bases of some tiles, with a break after each.
    pub fn bases(&self, numbers: Range<usize>) -> Packed {
        let mut bases = Packed::default();
        for &place in &self.places[numbers] {
            let tile = self.list.at(place as usize);
            for (start, &[hi, lo]) in (0..).step_by(64).zip(&tile.0[1..]) {
                let n = (tile.len() - start).min(64);
                let ok = low_bits(n);
                bases.push(Window { hi, lo, ok }, n);
            }
            bases.push_break();
        }
        bases
    }
}

/// Appends the bases of the tiles of a run of k-mers.
///
/// A tile starts at the mark RRYRYYYRY, where R is A or G and Y is C or T. That is once in about
/// 512 bases whatever the GC content, and the commonest mutations leave it as it is.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt"))]
fn cut(bases: &[Window], starts: Range<usize>, k: usize, ranges: &mut Vec<Range<usize>>) {
    let mut from = starts.start;
    let mut close = |end: usize| {
        while from < end {
            let to = end.min(from + LONGEST);
            ranges.push(from..to + k - 1);
            from = to;
        }
    };
    let (mut ys, mut marks, mut last_mark) = ([0; 65], [0; 64], 0);
    let words = starts.start / 64..starts.end.div_ceil(64);
    for first in words.clone().step_by(64) {
        let n = (words.end - first).min(64);
        for (y, window) in ys.iter_mut().zip(&bases[first..=first + n]) {
            *y = window.lo;
        }
        let mut marked = 0;
        for i in 0..64 {
            let y = |shift: u32| ys[i] >> shift | ys[i + 1] << (64 - shift);
            marks[i] = !(ys[i] | y(1) | y(3) | y(7)) & y(2) & y(4) & y(5) & y(6) & y(8);
            marked |= u64::from(marks[i] != 0) << i;
        }
        ones([marked & low_bits(n)]).for_each(|i| {
            ones([marks[i]]).for_each(|bit| {
                let mark = starts.end.min((first + i) * 64 + bit);
                if mark >= last_mark + SHORTEST {
                    close(mark);
                }
                last_mark = mark;
            });
        });
    }
    close(starts.end);
}

#[multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt"))]
fn look_up_ranges(tiles: &Tiles, bases: &[Window], ranges: &[Range<usize>]) -> Tiled {
    let (mut tiled, mut waiting) = (Tiled::default(), TileList::default());
    tiled.known.reserve_exact(ranges.len());
    for ranges in ranges.chunks(IN_FLIGHT) {
        waiting.0.clear();
        for range in ranges {
            tiles.table.prefetch(waiting.push(bases, range.clone()));
        }
        for tile in waiting.iter() {
            let place = tiles.table.guess(tile.hash());
            for line in [0, 4, 8, 12] {
                prefetch(tiles.list.0.as_ptr().wrapping_add(place + line));
            }
        }
        for tile in waiting.iter() {
            match tiles.find(tile) {
                Some(number) => tiled.known.push(number),
                None => tiled.unknown.0.extend(tile.0),
            }
        }
    }
    tiled
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    fn add(tiles: &mut Tiles, codes: &[u8]) -> Box<[u32]> {
        let mut bases = Packed::default();
        codes.iter().for_each(|&code| bases.push_code(code));
        let sample = Sample {
            bases: &bases,
            range: 0..bases.len(),
            letters: bases.len(),
            is_read_set: false,
        };
        tiles.add(tiles.look_up(&sample, 31)).unwrap()
    }

    #[test]
    fn tiles_hold_each_kmer_once_and_are_found_at_any_offset() {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        let mut codes: Vec<u8> = (0..60_000).map(|_| rng.random_range(..4)).collect();
        codes[20_000..40_000].fill(0);
        let mut tiles = Tiles::new().unwrap();
        let mut kmers = Vec::new();
        for &number in &add(&mut tiles, &codes) {
            let bases = tiles.bases(number as usize..number as usize + 1);
            kmers.extend(bases.codes(0..bases.len() - 1).windows(31).map(Vec::from));
        }
        assert!(kmers.iter().eq(codes.windows(31)));
        for offset in 1..70 {
            let before = tiles.len();
            add(&mut tiles, &codes[offset..]);
            assert!(before > 50 && tiles.len() <= before + 2);
        }
    }
}
