//! Samples laid end to end, with the stretches of bases that a word may lie in.

use std::ops::Range;

/// Windows whose codes are computed together.
pub const LANES: usize = 32;

/// A maximal stretch of ACGT.
#[derive(Clone, Debug)]
pub struct Run {
    pub sample: u32,
    pub place: Range<usize>,
}

#[derive(Debug, Default)]
pub struct Text {
    /// Ends in padding, so that a whole set of lanes can always be read.
    letters: Vec<u8>,
    samples: Vec<Range<usize>>,
    /// In order of sample.
    pub runs: Vec<Run>,
}

impl Text {
    pub fn push(&mut self, sequence: &[u8]) {
        let sample = self.samples.len() as u32;
        let mut start = self.size();
        self.letters.truncate(start);
        self.letters.extend_from_slice(sequence);
        self.letters.extend([0; LANES]);
        self.samples.push(start..start + sequence.len());
        for end in memchr::memchr_iter(4, sequence).chain([sequence.len()]) {
            let end = self.samples[sample as usize].start + end;
            if end > start {
                let place = start..end;
                self.runs.push(Run { sample, place });
            }
            start = end + 1;
        }
    }

    /// Letters in all.
    pub fn size(&self) -> usize {
        self.samples.last().map_or(0, |place| place.end)
    }

    pub fn longest(&self) -> usize {
        self.samples().map(<[u8]>::len).max().unwrap_or(0)
    }

    pub fn samples(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        let places = self.samples.iter();
        places.map(|place| &self.letters[place.clone()])
    }

    pub fn bases(&self, run: &Run) -> &[u8] {
        &self.letters[run.place.clone()]
    }

    /// Calls `each` with a sample and the start and number of its next windows of `span` bases.
    #[inline(always)]
    pub fn windows(&self, span: usize, mut each: impl FnMut(u32, usize, usize)) {
        for run in &self.runs {
            let end = (run.place.end + 1).saturating_sub(span);
            for start in (run.place.start..end).step_by(LANES) {
                each(run.sample, start, LANES.min(end - start));
            }
        }
    }

    /// For the windows from `start` on, the two-bit code of the bases at up to 16 `offsets`.
    #[inline(always)]
    pub fn gather(&self, start: usize, offsets: &[usize]) -> [u32; LANES] {
        let mut codes = [0; LANES];
        // Four bases fill a byte, so most of the work fits in one register.
        for group in offsets.rchunks(4).rev() {
            let mut bytes = [0_u8; LANES];
            for offset in group {
                let bases = &self.letters[start + offset..][..LANES];
                for lane in 0..LANES {
                    bytes[lane] = bytes[lane] << 2 | bases[lane];
                }
            }
            for lane in 0..LANES {
                codes[lane] = codes[lane] << 8 | u32::from(bytes[lane]);
            }
        }
        codes
    }
}

/// The two-bit code of each window of 1 to 32 bases, first base highest.
pub fn rolling(bases: &[u8], length: usize) -> impl Iterator<Item = u64> {
    let mask = u64::MAX >> (64 - 2 * length);
    let (head, rest) = bases.split_at(bases.len().min(length - 1));
    let push = |code: u64, base: &u8| code << 2 | u64::from(*base);
    let mut code = head.iter().fold(0, push);
    rest.iter().map(move |base| {
        code = push(code, base);
        code & mask
    })
}

/// The code of the other strand.
pub fn reverse_complement(code: u64, length: usize) -> u64 {
    const LOW: u64 = 0x5555_5555_5555_5555;
    let bits = (!code).reverse_bits();
    ((bits & LOW) << 1 | bits >> 1 & LOW) >> (64 - 2 * length)
}

#[cfg(test)]
mod tests {
    use super::super::cpu::vectorised;
    use super::*;

    #[inline(always)]
    fn gathered(text: &Text) -> Vec<u64> {
        let mut codes = Vec::new();
        text.windows(
            5,
            #[inline(always)]
            |_, start, count| {
                let lanes = text.gather(start, &[0, 1, 2, 3, 4]);
                codes.extend(lanes[..count].iter().map(|&code| u64::from(code)));
            },
        );
        codes
    }

    #[test]
    fn lanes_equal_a_rolling_code_on_any_cpu() {
        let (mut text, mut expected) = (Text::default(), Vec::new());
        for length in 0..80_u32 {
            let bases: Vec<u8> = (0..length).map(|i| (i * i / 7 % 4) as u8).collect();
            text.push(&[&bases[..], &[4], &bases].concat());
            expected.extend(rolling(&bases, 5).chain(rolling(&bases, 5)));
        }
        assert_eq!(gathered(&text), expected);
        assert_eq!(
            vectorised(
                #[inline(always)]
                || gathered(&text)
            ),
            expected
        );
    }
}
