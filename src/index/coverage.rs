//! The samples that cover one position of the text, as a sweep passes along it.

use super::patterns::ones;

/// Those of the samples `64 * word..` that have a bit in `bits`.
#[derive(Clone, Copy)]
pub struct Members {
    pub word: u32,
    pub bits: u64,
}

/// A sample with a repeat covers a position more than once, so it is counted in and out.
pub struct Coverage {
    pub row: Vec<u64>,
    pub count: usize,
    /// A bit for each word of `row` that may be non-zero, to list few members among millions.
    touched: Vec<u64>,
    /// The samples that are in more than once.
    repeated: Vec<u64>,
    /// How much more often, in binary: one word for each digit of 64 samples.
    surplus: Vec<[u64; 32]>,
}

impl Coverage {
    pub fn new(n_samples: usize) -> Self {
        let words = n_samples.div_ceil(64);
        Self {
            row: vec![0; words],
            count: 0,
            touched: vec![0; words.div_ceil(64)],
            repeated: vec![0; words],
            surplus: vec![[0; 32]; words],
        }
    }

    #[inline(always)]
    pub fn enter(&mut self, Members { word, bits }: Members) {
        let word = word as usize;
        let mut carry = self.row[word] & bits;
        self.row[word] |= bits;
        self.count += (bits ^ carry).count_ones() as usize;
        self.touched[word / 64] |= 1 << (word % 64);
        if carry != 0 {
            self.repeated[word] |= carry;
            for digit in &mut self.surplus[word] {
                (*digit, carry) = (*digit ^ carry, *digit & carry);
                if carry == 0 {
                    break;
                }
            }
        }
    }

    #[inline(always)]
    pub fn leave(&mut self, Members { word, bits }: Members) {
        let word = word as usize;
        let mut borrow = self.repeated[word] & bits;
        self.row[word] ^= bits ^ borrow;
        self.count -= (bits ^ borrow).count_ones() as usize;
        if borrow != 0 {
            let surplus = &mut self.surplus[word];
            for digit in surplus.iter_mut() {
                (*digit, borrow) = (*digit ^ borrow, !*digit & borrow);
                if borrow == 0 {
                    break;
                }
            }
            self.repeated[word] = surplus.iter().fold(0, |any, digit| any | digit);
        }
    }

    #[inline(always)]
    pub fn list(&mut self, members: &mut Vec<u32>) {
        members.clear();
        for (group, touched) in self.touched.iter_mut().enumerate() {
            for offset in ones([*touched]) {
                let word = group * 64 + offset;
                ones([self.row[word]]).for_each(|bit| members.push((word * 64 + bit) as u32));
                *touched ^= u64::from(self.row[word] == 0) << offset;
            }
        }
    }
}
