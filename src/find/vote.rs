//! Joins the patterns of an index into features.

use super::is_present;

/// A row of bits for each of `n_features`. Row `i` of `rows`, of `width` words, holds the samples
/// that have `sizes[i]` of the k-mers of feature `features[i]`.
pub fn vote(
    rows: &[u64],
    width: usize,
    sizes: &[u64],
    features: &[u32],
    n_features: usize,
) -> Vec<u64> {
    let mut order: Vec<usize> = (0..features.len()).collect();
    order.sort_by_key(|&row| features[row]);
    let mut voted = vec![0; n_features * width];
    for members in order.chunk_by(|&a, &b| features[a] == features[b]) {
        let size = members.iter().map(|&row| sizes[row]).sum();
        let first = features[members[0]] as usize * width;
        for (word, out) in voted[first..first + width].iter_mut().enumerate() {
            let bits = |row: usize| rows[row * width + word];
            *out = members.iter().fold(u64::MAX, |all, &row| all & bits(row));
            let mut disputed = members.iter().fold(0, |any, &row| any | bits(row)) & !*out;
            while disputed != 0 {
                let bit = disputed.trailing_zeros();
                let found = members
                    .iter()
                    .map(|&row| (bits(row) >> bit & 1) * sizes[row]);
                *out |= u64::from(is_present(found.sum(), size)) << bit;
                disputed &= disputed - 1;
            }
        }
    }
    voted
}
