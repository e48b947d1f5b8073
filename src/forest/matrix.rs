//! Borrowed feature matrices, stored feature by feature.
//!
//! Sets of samples are words of bits: sample `i` is bit `i % 64` of word `i / 64`.

use crate::{Result, refuse};

/// The most samples or features that a matrix may have.
const MAX_EXTENT: usize = i32::MAX as usize;

/// Presence and absence. Bits past the last sample are ignored.
#[derive(Clone, Copy)]
pub struct Bits<'a> {
    pub(super) words: &'a [u64],
    pub(super) features: usize,
    pub(super) samples: usize,
}

/// Numbers, all stored.
pub struct Dense<'a> {
    values: &'a [f32],
    features: usize,
    samples: usize,
}

/// Numbers in compressed sparse columns.
pub struct Sparse<'a> {
    starts: &'a [u64],
    holders: &'a [u32],
    values: &'a [f32],
    samples: usize,
}

pub enum Matrix<'a> {
    Bits(Bits<'a>),
    Dense(Dense<'a>),
    Sparse(Sparse<'a>),
}

fn check_extent(features: usize, samples: usize) -> Result<()> {
    if features.max(samples) > MAX_EXTENT {
        refuse!("A forest takes at most {MAX_EXTENT} samples and as many features.");
    }
    Ok(())
}

fn check_finite(values: &[f32]) -> Result<()> {
    if !values.iter().fold(true, |all, x| all & x.is_finite()) {
        refuse!("X has a value that is missing or beyond ±3.4e38. Impute or rescale it.");
    }
    Ok(())
}

/// The positions of the set bits, lowest first.
#[inline]
pub(super) fn ones(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let position = (word != 0).then(|| word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        position
    })
}

impl<'a> Bits<'a> {
    pub fn new(words: &'a [u64], features: usize, samples: usize) -> Result<Self> {
        check_extent(features, samples)?;
        let width = samples.div_ceil(64);
        if words.len() != features * width {
            refuse!("Bit-packed rows of {samples} samples must have {width} words each.");
        }
        Ok(Self {
            words,
            features,
            samples,
        })
    }

    /// The number of words in each feature's row.
    #[inline]
    pub(super) fn width(&self) -> usize {
        self.samples.div_ceil(64)
    }

    #[inline]
    pub(super) fn word(&self, feature: usize, word: usize) -> u64 {
        self.words[feature * self.width() + word]
    }

    #[inline]
    pub(super) fn has(&self, feature: usize, sample: usize) -> bool {
        self.word(feature, sample / 64) >> (sample % 64) & 1 == 1
    }
}

impl<'a> Dense<'a> {
    pub fn new(values: &'a [f32], features: usize, samples: usize) -> Result<Self> {
        check_extent(features, samples)?;
        if values.len() != features * samples {
            refuse!(
                "{} values are not {features} features of {samples} samples.",
                values.len()
            );
        }
        check_finite(values)?;
        Ok(Self {
            values,
            features,
            samples,
        })
    }

    #[inline]
    pub(super) fn column(&self, feature: usize) -> &[f32] {
        &self.values[feature * self.samples..][..self.samples]
    }
}

impl<'a> Sparse<'a> {
    /// Feature `j` has the entries `starts[j]..starts[j + 1]`, in rising order of `holders`.
    pub fn new(
        starts: &'a [u64],
        holders: &'a [u32],
        values: &'a [f32],
        samples: usize,
    ) -> Result<Self> {
        check_extent(starts.len().saturating_sub(1), samples)?;
        check_finite(values)?;
        let is_column = |ends: &[u64]| {
            holders
                .get(ends[0] as usize..ends[1] as usize)
                .is_some_and(|column| {
                    column.is_sorted_by(|a, b| a < b)
                        && column.last().is_none_or(|&last| (last as usize) < samples)
                })
        };
        if starts.is_empty() || holders.len() != values.len() || !starts.windows(2).all(is_column) {
            refuse!("The sparse matrix has indices out of order or out of range.");
        }
        Ok(Self {
            starts,
            holders,
            values,
            samples,
        })
    }

    /// The samples that have an entry, and their values.
    #[inline]
    pub(super) fn column(&self, feature: usize) -> (&[u32], &[f32]) {
        let entries = self.starts[feature] as usize..self.starts[feature + 1] as usize;
        (&self.holders[entries.clone()], &self.values[entries])
    }

    fn value(&self, feature: usize, sample: usize) -> f32 {
        let (holders, values) = self.column(feature);
        holders
            .binary_search(&(sample as u32))
            .map_or(0.0, |entry| values[entry])
    }
}

impl Matrix<'_> {
    pub fn features(&self) -> usize {
        match self {
            Self::Bits(bits) => bits.features,
            Self::Dense(dense) => dense.features,
            Self::Sparse(sparse) => sparse.starts.len() - 1,
        }
    }

    pub fn samples(&self) -> usize {
        match self {
            Self::Bits(bits) => bits.samples,
            Self::Dense(dense) => dense.samples,
            Self::Sparse(sparse) => sparse.samples,
        }
    }

    #[inline]
    pub(super) fn value(&self, feature: usize, sample: usize) -> f32 {
        match self {
            Self::Bits(bits) => f32::from(bits.has(feature, sample)),
            Self::Dense(dense) => dense.column(feature)[sample],
            Self::Sparse(sparse) => sparse.value(feature, sample),
        }
    }

    /// Of the samples `among` in one word, those whose value exceeds `threshold`.
    #[inline]
    pub(super) fn above(&self, feature: usize, threshold: f32, word: usize, among: u64) -> u64 {
        match self {
            Self::Bits(bits) if (0.0..1.0).contains(&threshold) => among & bits.word(feature, word),
            _ => ones(among)
                .map(|bit| u64::from(self.value(feature, 64 * word + bit) > threshold) << bit)
                .sum(),
        }
    }

    /// Packs a list of this matrix's samples into a set.
    pub(super) fn sample_set(&self, samples: &[u32]) -> Result<Vec<u64>> {
        let mut set = vec![0; self.samples().div_ceil(64)];
        for &sample in samples {
            if sample as usize >= self.samples() {
                refuse!(
                    "There is no sample {sample}: the matrix has {}.",
                    self.samples()
                );
            }
            set[sample as usize / 64] |= 1 << (sample % 64);
        }
        Ok(set)
    }
}
