//! Tallies a node's bootstrap draws that have each of some presence features.
//!
//! A node is one mask for each binary digit of its members' tallies. The popcount under a mask is
//! shifted to that digit's place in a [`Tally`]. `MASKS` is their number.

use super::matrix::Bits;
use super::split::Tally;
use crate::index::memory::prefetch;

/// Words per block: one 512-bit vector.
pub const LANES: usize = 8;
/// Masks hold this many binary digits of a member's draws.
pub const DIGITS: usize = 3;
/// Rows lie all over memory, so each is asked for this many candidates before it is needed.
const AHEAD: usize = 8;

/// The masks for two classes, whose totals are no larger than their draws.
pub const CLASS_MASKS: usize = 2 * DIGITS;
/// The masks for a quantity, which leave 10 binary digits for its levels.
pub const QUANTITY_MASKS: usize = CLASS_MASKS + 10;

/// The highest level that so many masks hold.
pub const fn top_level(masks: usize) -> u32 {
    if masks == CLASS_MASKS {
        1
    } else {
        (1 << (masks - CLASS_MASKS)) - 1
    }
}

/// The bit of a [`Tally`] that a mask stands for.
#[inline(always)]
pub const fn place(mask: usize) -> usize {
    if mask < DIGITS {
        mask
    } else {
        32 + mask - DIGITS
    }
}

/// The members of a node among 512 consecutive samples: `[mask][word]`.
pub type Block<const MASKS: usize> = [[u64; LANES]; MASKS];

/// Adds the members in the blocks to the tallies of the candidates that they have.
pub type Popcount<const MASKS: usize> = fn(Bits, &[Block<MASKS>], &[u32], &mut [Tally]);

/// The versions that this CPU can run, fastest first.
pub fn popcounts<const MASKS: usize>() -> Vec<Popcount<MASKS>> {
    let mut versions: Vec<Popcount<MASKS>> = Vec::new();
    #[cfg(target_arch = "x86_64")]
    {
        if is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512vpopcntdq") {
            // SAFETY: the CPU has the features that the function enables.
            versions.push(|bits, blocks, ids, out| unsafe { x86::avx512(bits, blocks, ids, out) });
        }
        if is_x86_feature_detected!("popcnt") {
            // SAFETY: as above.
            versions.push(|bits, blocks, ids, out| unsafe { x86::popcnt(bits, blocks, ids, out) });
        }
    }
    versions.push(plain);
    versions
}

/// Adds `count` of each candidate's row, given as `blocks` whole vectors, to its tally.
#[inline(always)]
fn for_each_row(
    bits: Bits,
    blocks: usize,
    candidates: &[u32],
    tallies: &mut [Tally],
    count: impl Fn(&[[u64; LANES]]) -> u64,
) {
    let start = |feature: u32| &bits.words[feature as usize * bits.width()..];
    let mut padded = Vec::new();
    for (turn, (tally, &feature)) in tallies.iter_mut().zip(candidates).enumerate() {
        if let Some(&later) = candidates.get(turn + AHEAD) {
            // The hardware follows a longer row by itself.
            let row = &start(later)[..bits.width()];
            (0..4).for_each(|line| prefetch(&row[(LANES * line).min(row.len() - 1)]));
        }
        // Whole vectors run on into the next feature's row, where the masks are empty.
        let mut row = start(feature);
        if row.len() < LANES * blocks {
            padded.clear();
            padded.extend_from_slice(row);
            padded.resize(LANES * blocks, 0);
            row = &padded;
        }
        *tally += Tally(count(&row.as_chunks().0[..blocks]));
    }
}

#[inline(always)]
fn plain<const MASKS: usize>(
    bits: Bits,
    blocks: &[Block<MASKS>],
    candidates: &[u32],
    tallies: &mut [Tally],
) {
    for_each_row(
        bits,
        blocks.len(),
        candidates,
        tallies,
        #[inline(always)]
        |row| {
            let mut sum = 0;
            for (words, block) in row.iter().zip(blocks) {
                for (digit, mask) in block.iter().enumerate() {
                    let mut ones = 0;
                    for lane in 0..LANES {
                        ones += (words[lane] & mask[lane]).count_ones();
                    }
                    sum += u64::from(ones) << place(digit);
                }
            }
            sum
        },
    );
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::*;

    #[target_feature(enable = "popcnt")]
    pub fn popcnt<const MASKS: usize>(
        bits: Bits,
        blocks: &[Block<MASKS>],
        candidates: &[u32],
        tallies: &mut [Tally],
    ) {
        plain(bits, blocks, candidates, tallies);
    }

    #[target_feature(enable = "avx512f,avx512vpopcntdq")]
    pub fn avx512<const MASKS: usize>(
        bits: Bits,
        blocks: &[Block<MASKS>],
        candidates: &[u32],
        tallies: &mut [Tally],
    ) {
        // SAFETY: the reference covers the 64 bytes read, and the load needs no alignment.
        let load = |words: &[u64; LANES]| unsafe { _mm512_loadu_si512(words.as_ptr().cast()) };
        for_each_row(bits, blocks.len(), candidates, tallies, |row| {
            let mut sums = _mm512_setzero_si512();
            for index in 0..row.len() {
                let words = load(&row[index]);
                for (digit, mask) in blocks[index].iter().enumerate() {
                    let ones = _mm512_popcnt_epi64(_mm512_and_si512(words, load(mask)));
                    let shift = _mm512_set1_epi64(place(digit) as i64);
                    sums = _mm512_add_epi64(sums, _mm512_sllv_epi64(ones, shift));
                }
            }
            _mm512_reduce_add_epi64(sums) as u64
        });
    }
}
