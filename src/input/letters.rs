//! The hot loop of reading: 64 letters at a time into bit planes, line ends squeezed out.
//!
//! It knows only A, C, G, T, U, N, CR and LF, and stops at any other byte. Among those, bit 6
//! marks letters, bit 3 marks what is no base, and bits 1 and 2 tell the bases apart.

use super::packed::{Packed, Window, low_bits};

/// For each low nibble, the known byte that ends in it. If none does, a byte that ends otherwise.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
const UPPER: [u8; 16] = *b"\xffA\xffCTU\xffG\xff\xff\n\xff\xff\rN\0";
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
const LOWER: [u8; 16] = *b"\xffa\xffctu\xffg\xff\xff\n\xff\xff\rn\0";

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
const USUAL: [u8; 16] = *b"\xffA\xffCT\xff\xffG\xff\xff\n\xff\xff\xff\xff\0";

/// One bit per byte of a 64-byte block.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Masks {
    /// Whether all are capital A, C, G, T or LF, which a shorter loop can take.
    usual: bool,
    known: u64,
    bit1: u64,
    bit2: u64,
    bit3: u64,
    bit6: u64,
}

/// Packs the leading known bytes of `text`. Returns how many there were, and how many were LF.
pub fn pack(text: &[u8], out: &mut Packed) -> (usize, u64) {
    #[cfg(target_arch = "x86_64")]
    if let Some(done) = x86::pack_avx512(text, out).or_else(|| x86::pack_avx2(text, out)) {
        return done;
    }
    #[cfg(target_arch = "aarch64")]
    if let Some(done) = arm::pack_neon(text, out) {
        return done;
    }
    pack_with(text, out, masks_plain, squeeze_plain)
}

#[inline(always)]
fn pack_with(
    text: &[u8],
    out: &mut Packed,
    masks: impl Fn(&[u8; 64]) -> Masks,
    squeeze: impl Fn(u64, u64) -> u64,
) -> (usize, u64) {
    let mut lines = 0;
    let mut convert = |block: Masks, taken: u64| {
        lines += u64::from((taken & !block.bit6 & block.bit1).count_ones());
        let (letters, ok) = (taken & block.bit6, !block.bit3);
        let window = Window {
            hi: block.bit2 & ok,
            lo: (block.bit1 ^ block.bit2) & ok,
            ok,
        };
        (
            window.map(|bits| squeeze(bits, letters)),
            letters.count_ones() as usize,
        )
    };
    let (blocks, tail) = text.as_chunks::<64>();
    let (mut whole, before) = (0, out.len());
    out.push_bases(
        blocks,
        #[inline(always)]
        |block| {
            let Masks {
                bit1,
                bit2,
                bit3,
                usual,
                ..
            } = masks(block);
            whole += usize::from(usual);
            if !usual {
                return None;
            }
            let (hi, lo) = (squeeze(bit2, !bit3), squeeze(bit1 ^ bit2, !bit3));
            Some(([hi, lo], bit3.count_zeros() as usize))
        },
    );
    let usual_lines = (64 * whole - (out.len() - before)) as u64;
    out.push_many(
        blocks.len() - whole,
        #[inline(always)]
        || {
            let block = masks(&blocks[whole]);
            if block.known != u64::MAX {
                return None;
            }
            whole += 1;
            Some(convert(block, u64::MAX))
        },
    );
    let last = masks(&blocks.get(whole).copied().unwrap_or_else(|| {
        let mut padded = [0; 64];
        padded[..tail.len()].copy_from_slice(tail);
        padded
    }));
    let used = last.known.trailing_ones() as usize;
    let (window, n) = convert(last, low_bits(used));
    out.push(window, n);
    (whole * 64 + used, lines + usual_lines)
}

fn masks_plain(block: &[u8; 64]) -> Masks {
    // The multiplication gathers the lowest bit of eight bytes into the top byte.
    let gather = |bytes: &[u8; 64], bit: u32| {
        bytes
            .as_chunks::<8>()
            .0
            .iter()
            .rev()
            .fold(0, |mask, eight| {
                let spread = u64::from_le_bytes(*eight) >> bit & 0x0101_0101_0101_0101;
                mask << 8 | spread.wrapping_mul(0x0102_0408_1020_4080) >> 56
            })
    };
    let known = block.map(|byte| {
        let letter = b"acgtun"
            .iter()
            .fold(false, |any, &letter| any | (byte | 0x20 == letter));
        u8::from(letter | (byte == b'\n') | (byte == b'\r'))
    });
    Masks {
        usual: false,
        known: gather(&known, 0),
        bit1: gather(block, 1),
        bit2: gather(block, 2),
        bit3: gather(block, 3),
        bit6: gather(block, 6),
    }
}

/// The bits of `bits` that `keep` selects, moved together at the low end.
fn squeeze_plain(bits: u64, keep: u64) -> u64 {
    let mut bits = bits & keep;
    let mut dropped = !keep & low_bits(64 - keep.leading_zeros() as usize);
    while dropped != 0 {
        let below = low_bits(dropped.ilog2() as usize);
        bits = bits & below | bits >> 1 & !below;
        dropped &= below;
    }
    bits
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::{LOWER, Masks, Packed, UPPER, USUAL, pack_with};

    fn has_bit_instructions() -> bool {
        is_x86_feature_detected!("bmi2") && is_x86_feature_detected!("popcnt")
    }

    pub fn pack_avx512(text: &[u8], out: &mut Packed) -> Option<(usize, u64)> {
        (is_x86_feature_detected!("avx512bw") && has_bit_instructions())
            // SAFETY: this CPU has just been found to have the features that the function enables.
            .then(|| unsafe { avx512(text, out) })
    }

    pub fn pack_avx2(text: &[u8], out: &mut Packed) -> Option<(usize, u64)> {
        (is_x86_feature_detected!("avx2") && has_bit_instructions())
            // SAFETY: this CPU has just been found to have the features that the function enables.
            .then(|| unsafe { avx2(text, out) })
    }

    #[target_feature(enable = "avx512bw,bmi2,popcnt")]
    fn avx512(text: &[u8], out: &mut Packed) -> (usize, u64) {
        let masks = |block: &[u8; 64]| {
            let bytes: __m512i = cast(*block);
            let is =
                |table| _mm512_cmpeq_epi8_mask(_mm512_shuffle_epi8(cast([table; 4]), bytes), bytes);
            let bit = |value| _mm512_test_epi8_mask(bytes, _mm512_set1_epi8(value));
            Masks {
                usual: is(USUAL) == u64::MAX,
                known: is(UPPER) | is(LOWER),
                bit1: bit(2),
                bit2: bit(4),
                bit3: bit(8),
                bit6: bit(64),
            }
        };
        pack_with(text, out, masks, |bits, keep| _pext_u64(bits, keep))
    }

    #[target_feature(enable = "avx2,bmi2,popcnt")]
    fn avx2(text: &[u8], out: &mut Packed) -> (usize, u64) {
        let masks = |block: &[u8; 64]| {
            let [low, high]: [__m256i; 2] = cast(*block);
            let top = |half| u64::from(_mm256_movemask_epi8(half) as u32);
            let is =
                |table, half| _mm256_cmpeq_epi8(_mm256_shuffle_epi8(cast([table; 2]), half), half);
            let known = |half| top(_mm256_or_si256(is(UPPER, half), is(LOWER, half)));
            let bit = |bit: i32| {
                let shift = _mm_cvtsi32_si128(7 - bit);
                top(_mm256_sll_epi16(low, shift)) | top(_mm256_sll_epi16(high, shift)) << 32
            };
            Masks {
                usual: top(_mm256_and_si256(is(USUAL, low), is(USUAL, high)))
                    == u64::from(u32::MAX),
                known: known(low) | known(high) << 32,
                bit1: bit(1),
                bit2: bit(2),
                bit3: bit(3),
                bit6: bit(6),
            }
        };
        pack_with(text, out, masks, |bits, keep| _pext_u64(bits, keep))
    }
}

#[cfg(target_arch = "aarch64")]
mod arm {
    use std::arch::aarch64::*;
    use std::arch::is_aarch64_feature_detected;

    use super::{LOWER, Masks, Packed, UPPER, USUAL, pack_with, squeeze_plain};

    pub fn pack_neon(text: &[u8], out: &mut Packed) -> Option<(usize, u64)> {
        // SAFETY: this CPU has just been found to have the feature that the function enables.
        is_aarch64_feature_detected!("neon").then(|| unsafe { neon(text, out) })
    }

    #[target_feature(enable = "neon")]
    fn neon(text: &[u8], out: &mut Packed) -> (usize, u64) {
        let [upper, lower, usual]: [uint8x16_t; 3] = bytemuck::cast([UPPER, LOWER, USUAL]);
        let masks = |block: &[u8; 64]| {
            // SAFETY: it reads 64 bytes, at any alignment. Vector i gets every fourth, from byte i.
            let uint8x16x4_t(a, b, c, d) = unsafe { vld4q_u8(block.as_ptr()) };
            // NEON has no movemask. Shifts gather four lanes' top bits, and narrowing joins pairs.
            let top = |[a, b, c, d]: [uint8x16_t; 4]| {
                let four = vsriq_n_u8::<2>(vsriq_n_u8::<1>(d, c), vsriq_n_u8::<1>(b, a));
                let twice = vreinterpretq_u16_u8(vsriq_n_u8::<4>(four, four));
                vget_lane_u64::<0>(vreinterpret_u64_u8(vshrn_n_u16::<4>(twice)))
            };
            let is =
                |table, bytes| vceqq_u8(vqtbl1q_u8(table, vandq_u8(bytes, vdupq_n_u8(15))), bytes);
            let known = |bytes| vorrq_u8(is(upper, bytes), is(lower, bytes));
            let both = |a, b| vandq_u8(is(usual, a), is(usual, b));
            let bit = |value| top([a, b, c, d].map(|bytes| vtstq_u8(bytes, vdupq_n_u8(value))));
            Masks {
                usual: vminvq_u8(vandq_u8(both(a, b), both(c, d))) != 0,
                known: top([a, b, c, d].map(known)),
                bit1: bit(2),
                bit2: bit(4),
                bit3: bit(8),
                bit6: bit(64),
            }
        };
        pack_with(text, out, masks, squeeze_plain)
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    type Packer = fn(&[u8], &mut Packed) -> Option<(usize, u64)>;

    fn pack_bytewise(text: &[u8], out: &mut Packed) -> (usize, u64) {
        let known = text
            .iter()
            .take_while(|byte| b"ACGTUNacgtun\r\n".contains(byte));
        for letter in known.clone().filter(|byte| byte.is_ascii_alphabetic()) {
            let rank = b"ACGTUN"
                .iter()
                .position(|base| base.eq_ignore_ascii_case(letter));
            out.push_code([0, 1, 2, 3, 3, 4][rank.unwrap()]);
        }
        (
            known.clone().count(),
            known.filter(|&&byte| byte == b'\n').count() as u64,
        )
    }

    #[test]
    fn every_packer_agrees_with_a_loop_over_bytes() {
        let packers: &[Packer] = &[
            |text, out| Some(pack_with(text, out, masks_plain, squeeze_plain)),
            #[cfg(target_arch = "x86_64")]
            x86::pack_avx2,
            #[cfg(target_arch = "x86_64")]
            x86::pack_avx512,
            #[cfg(target_arch = "aarch64")]
            arm::pack_neon,
        ];
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        for packer in packers {
            let (mut ours, mut plain) = (Packed::default(), Packed::default());
            for case in 0..2048 {
                let kinds = [5usize, 14][case % 2];
                let mut text: Vec<u8> = (0..case % 260)
                    .map(|_| b"ACGT\nUNacgtun\r"[rng.random_range(..kinds)])
                    .collect();
                if case < 1024 {
                    text.insert(rng.random_range(..=text.len()), (case / 2) as u8);
                }
                let Some(done) = packer(&text, &mut ours) else {
                    break;
                };
                assert_eq!(done, pack_bytewise(&text, &mut plain));
            }
            assert_eq!((ours.len(), ours.words()), (plain.len(), plain.words()));
        }
    }
}
