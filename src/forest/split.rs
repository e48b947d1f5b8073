//! What a node holds, and the Gini criterion that picks its split.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Sub};

/// Bootstrap draws of each class: class 0 in the low half, class 1 in the high half.
///
/// A tree has fewer than 2³¹ draws, so one integer sum adds both without a carry between them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally(pub u64);

impl Tally {
    #[inline]
    pub fn new(draws: u32, label: bool) -> Self {
        Self(u64::from(draws) << (32 * u32::from(label)))
    }

    #[inline]
    pub fn positives(self) -> u32 {
        (self.0 >> 32) as u32
    }

    #[inline]
    pub fn draws(self) -> u32 {
        self.0 as u32 + self.positives()
    }

    #[inline]
    pub fn is_pure(self) -> bool {
        self.positives() == 0 || self.positives() == self.draws()
    }
}

impl Add for Tally {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl AddAssign for Tally {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.0 += other.0;
    }
}

impl Sub for Tally {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0)
    }
}

impl Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        tallies.fold(Self::default(), Add::add)
    }
}

/// A sample in a node. A node lists its members in rising order of `sample`.
#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub sample: u32,
    pub tally: Tally,
}

/// Samples whose `feature` exceeds `threshold` go right.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Split {
    pub feature: u32,
    pub threshold: f32,
    /// The fall in Gini impurity, times the node's draws.
    pub gain: f64,
}

/// The best split of one node so far.
///
/// The first of equals wins. Candidates come in the order drawn, so ties favour no column.
pub struct Contest {
    pub node: Tally,
    pub best: Option<Split>,
}

impl Contest {
    /// Enters the split that parts `side` from the rest of the node, unless either part is empty.
    #[inline]
    pub fn enter(&mut self, feature: u32, side: Tally, threshold: impl FnOnce() -> f32) {
        if side == Tally::default() || side == self.node {
            return;
        }
        // With parts of l and r draws, the gain is 2·l·r/n × (difference of their class rates)².
        let (n, l) = (i64::from(self.node.draws()), i64::from(side.draws()));
        let excess = i64::from(side.positives()) * n - i64::from(self.node.positives()) * l;
        let gain = 2.0 * (excess as f64).powi(2) / ((l * (n - l)) as f64 * n as f64);
        if self.best.is_none_or(|best| gain > best.gain) {
            self.best = Some(Split {
                feature,
                threshold: threshold(),
                gain,
            });
        }
    }
}

/// A way to try every split of a node on some features. Each tree has its own, for its buffers.
pub trait Search {
    fn search(&mut self, members: &[Member], candidates: &[u32], contest: &mut Contest);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tally(negatives: u32, positives: u32) -> Tally {
        Tally::new(negatives, false) + Tally::new(positives, true)
    }

    #[test]
    fn gain_is_the_fall_in_gini_impurity() {
        let impurity = |a: f64, b: f64| (a + b) * (1.0 - (a * a + b * b) / (a + b).powi(2));
        let mut contest = Contest {
            node: tally(11, 7),
            best: None,
        };
        contest.enter(0, tally(2, 6), || 0.5);
        let expected = impurity(11.0, 7.0) - impurity(2.0, 6.0) - impurity(9.0, 1.0);
        assert!((contest.best.unwrap().gain - expected).abs() < 1e-12);
    }

    #[test]
    fn empty_parts_lose_and_the_first_of_equals_wins() {
        let mut contest = Contest {
            node: tally(11, 7),
            best: None,
        };
        contest.enter(0, tally(0, 0), || 0.5);
        contest.enter(1, tally(11, 7), || 0.5);
        assert_eq!(contest.best, None);
        contest.enter(2, tally(2, 6), || 0.5);
        contest.enter(3, tally(9, 1), || 0.5);
        assert_eq!(contest.best.unwrap().feature, 2);
    }
}
