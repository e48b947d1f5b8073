//! What a node holds, and the criterion that picks its split: the fall in squared error.
//!
//! A node rounds its labels to whole levels, so that sums are exact in any order. Two classes are
//! the levels 0 and 1, whose squared error is half their Gini impurity.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Sub};

/// Bootstrap draws in the low half, and the sum of their levels in the high half.
///
/// Both stay below 2³², so one integer sum adds both without a carry between them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally(pub u64);

impl Tally {
    #[inline]
    pub fn new(draws: u32, level: u32) -> Self {
        Self(u64::from(draws) | u64::from(draws * level) << 32)
    }

    #[inline]
    pub fn draws(self) -> u32 {
        self.0 as u32
    }

    #[inline]
    pub fn total(self) -> u32 {
        (self.0 >> 32) as u32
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
    pub label: f32,
    pub tally: Tally,
}

/// Spreads the members' labels over the levels from 0 to `top`.
///
/// Returns the distance between two levels, or `None` if the labels are all equal. Each node does
/// this anew, so an outlier coarsens the levels only until a split sets it apart.
pub fn set_levels(members: &mut [Member], top: u32) -> Option<f64> {
    let labels = || members.iter().map(|member| member.label);
    let low = f64::from(labels().fold(f32::INFINITY, f32::min));
    let step = (f64::from(labels().fold(0.0, f32::max)) - low) / f64::from(top);
    (step > 0.0).then(|| {
        for member in members {
            let level = (f64::from(member.label) - low) / step + 0.5;
            member.tally = Tally::new(member.tally.draws(), level as u32);
        }
        step
    })
}

/// Samples whose `feature` exceeds `threshold` go right.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Split {
    pub feature: u32,
    pub threshold: f32,
    /// Twice the fall in the node's sum of squares: for classes, in Gini impurity times draws.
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
        // With parts of l and r draws, the gain is 2·l·r/n × (difference of their means)².
        let (n, l) = (i64::from(self.node.draws()), i64::from(side.draws()));
        let excess = i64::from(side.total()) * n - i64::from(self.node.total()) * l;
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
        Tally::new(negatives, 0) + Tally::new(positives, 1)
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
    fn gain_of_a_quantity_is_twice_the_fall_in_squared_error() {
        let labels = [0.31f32, 0.5, 0.2, 0.77, 0.9, 0.62];
        let member = |i: usize| Member {
            sample: i as u32,
            label: labels[i],
            tally: Tally::new(1, 0),
        };
        let mut members: Vec<Member> = (0..6).map(member).collect();
        let step = set_levels(&mut members, 1023).unwrap();
        let sum = |part: &[Member]| part.iter().map(|member| member.tally).sum();
        let mut contest = Contest {
            node: sum(&members),
            best: None,
        };
        contest.enter(0, sum(&members[..3]), || 0.5);
        let error = |part: &[f32]| {
            let mean = part.iter().sum::<f32>() / part.len() as f32;
            f64::from(part.iter().map(|y| (y - mean).powi(2)).sum::<f32>())
        };
        let fall = error(&labels) - error(&labels[..3]) - error(&labels[3..]);
        assert!((contest.best.unwrap().gain * step * step / (2.0 * fall) - 1.0).abs() < 2e-3);
        assert_eq!(set_levels(&mut members[..1], 1023), None);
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
