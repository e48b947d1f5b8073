//! How a memory budget is shared out while samples are read.

use std::path::PathBuf;

use super::slice::Slice;
use crate::index::{Interval, ReadFilter, Shape, text};

/// What to index, and in how much memory.
///
/// Of `bytes`, a third is for the text and its table, a third for the samples being loaded, a
/// sixth for intervals, and the rest for a batch's unmatched bases and the spill's buffers.
pub struct Plan {
    pub shape: Shape,
    pub filter: ReadFilter,
    pub slice: Slice,
    pub bytes: usize,
    /// Made only if something is spilled.
    pub folder: PathBuf,
    /// Spill even what would fit. Set it unless the slice is all of k-mer space.
    pub must_spill: bool,
}

impl Plan {
    /// Short k-mers match by chance, each in an interval of its own.
    pub(super) fn bases_per_interval(&self) -> usize {
        if self.shape.k < 19 { 1 } else { 16 }
    }

    /// What a sample costs while it is matched: its bases, and intervals with room to sort them.
    pub(super) fn bytes_per_base(&self) -> usize {
        1 + 2 * size_of::<Interval>() / self.bases_per_interval()
    }

    pub(super) fn most_kmers(&self) -> usize {
        self.bytes / 3 / 10
    }

    pub(super) fn most_positions(&self) -> usize {
        (self.bytes / 6).min(text::MAX_LEN / 2)
    }

    pub(super) fn most_interval_bytes(&self) -> usize {
        self.bytes / 8
    }
}
