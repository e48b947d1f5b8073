//! Finds splits on numeric features, by sorting a node's values and sweeping over them.

use super::matrix::{Dense, Sparse};
use super::split::{Contest, Member, Search, Tally};

/// A matrix that can list a node's values of a feature.
pub trait Numeric {
    /// Calls `visit` with values and the positions of their members. It may skip zeros.
    fn gather(&self, feature: usize, members: &[Member], visit: impl FnMut(f32, usize));
}

impl Numeric for Dense<'_> {
    fn gather(&self, feature: usize, members: &[Member], mut visit: impl FnMut(f32, usize)) {
        let column = self.column(feature);
        for (position, member) in members.iter().enumerate() {
            visit(column[member.sample as usize], position);
        }
    }
}

impl Numeric for Sparse<'_> {
    fn gather(&self, feature: usize, members: &[Member], mut visit: impl FnMut(f32, usize)) {
        // Both lists are sorted: walk the shorter and search the longer.
        let (holders, values) = self.column(feature);
        if holders.len() < members.len() {
            for (holder, &value) in holders.iter().zip(values) {
                if let Ok(position) = members.binary_search_by_key(holder, |m| m.sample) {
                    visit(value, position);
                }
            }
        } else {
            for (position, member) in members.iter().enumerate() {
                if let Ok(entry) = holders.binary_search(&member.sample) {
                    visit(values[entry], position);
                }
            }
        }
    }
}

/// A value and a member's position in one integer, which sorts faster than a pair.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Entry(i64);

impl Entry {
    /// Turns a float's bits into an integer of the same order, and back.
    fn flip(bits: i32) -> i32 {
        bits ^ (bits >> 31 & i32::MAX)
    }

    fn new(value: f32, position: usize) -> Self {
        Self(i64::from(Self::flip(value.to_bits() as i32)) << 32 | position as i64)
    }

    fn value(self) -> f32 {
        f32::from_bits(Self::flip((self.0 >> 32) as i32) as u32)
    }

    fn position(self) -> usize {
        self.0 as u32 as usize
    }
}

/// A threshold `t` with `low <= t < high`, halfway where a float lies between them.
fn between(low: f32, high: f32) -> f32 {
    Some(low.midpoint(high))
        .filter(|&middle| middle < high)
        .unwrap_or(low)
}

pub struct SortedSearch<'a, M> {
    matrix: &'a M,
    entries: Vec<Entry>,
}

impl<'a, M> SortedSearch<'a, M> {
    pub fn new(matrix: &'a M) -> Self {
        Self {
            matrix,
            entries: Vec::new(),
        }
    }
}

impl<M: Numeric> Search for SortedSearch<'_, M> {
    fn search(&mut self, members: &[Member], candidates: &[u32], contest: &mut Contest) {
        for &feature in candidates {
            // The zeros, often most of a node, are sorted as one entry past the last position.
            let mut zeros = contest.node;
            self.entries.clear();
            self.matrix
                .gather(feature as usize, members, |value, position| {
                    if value != 0.0 {
                        zeros = zeros - members[position].tally;
                        self.entries.push(Entry::new(value, position));
                    }
                });
            if zeros != Tally::default() {
                self.entries.push(Entry::new(0.0, members.len()));
            }
            self.entries.sort_unstable();

            let mut left = Tally::default();
            for pair in self.entries.windows(2) {
                left += members
                    .get(pair[0].position())
                    .map_or(zeros, |member| member.tally);
                let (low, high) = (pair[0].value(), pair[1].value());
                if low < high {
                    contest.enter(feature, left, || between(low, high));
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thresholds_part_neighbouring_and_extreme_floats() {
        let odd = 1f32.next_up();
        for (low, high) in [(odd, odd.next_up()), (f32::MIN, f32::MAX), (3e38, f32::MAX)] {
            assert!((low..high).contains(&between(low, high)));
        }
    }
}
