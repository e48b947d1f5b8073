//! Draws a node's candidate features by weight, without replacement.
//!
//! Each draw picks among the features not yet taken, in proportion to their weights. An alias
//! table does that in constant time if repeats are rejected. When a few features hold nearly all
//! the weight, rejection stalls, and a race of exponential clocks finishes the job with the same
//! distribution.

use rand::{Rng, RngExt};

use crate::{Result, refuse};

/// One column of Walker's alias table.
#[derive(Clone, Copy)]
struct Slot {
    /// `features[0]` is drawn with probability `keep / 2³²`, else `features[1]`.
    keep: u32,
    features: [u32; 2],
}

pub struct Lottery<'a> {
    weights: &'a [f64],
    /// One slot per feature of positive weight.
    slots: Vec<Slot>,
}

impl<'a> Lottery<'a> {
    pub fn new(weights: &'a [f64]) -> Result<Self> {
        let total: f64 = weights.iter().sum();
        if !(total.is_finite() && total > 0.0) || weights.iter().any(|&weight| weight < 0.0) {
            refuse!("Feature weights must be finite and not negative, with at least one above 0.");
        }
        let mut slots: Vec<Slot> = (0..weights.len() as u32)
            .filter(|&feature| weights[feature as usize] > 0.0)
            .map(|feature| Slot {
                keep: u32::MAX,
                features: [feature; 2],
            })
            .collect();

        // Vose's method: top up each slot that is short of 1 from a slot that has too much.
        let share = |slot: &Slot| weights[slot.features[0] as usize] / total * slots.len() as f64;
        let mut shares: Vec<f64> = slots.iter().map(share).collect();
        let (mut short, mut tall): (Vec<_>, Vec<_>) =
            (0..slots.len()).partition(|&slot| shares[slot] < 1.0);
        while let (Some(taker), Some(&giver)) = (short.pop(), tall.last()) {
            slots[taker].keep = (shares[taker] * 2f64.powi(32)) as u32;
            slots[taker].features[1] = slots[giver].features[0];
            shares[giver] -= 1.0 - shares[taker];
            if shares[giver] < 1.0 {
                short.extend(tall.pop());
            }
        }
        Ok(Self { weights, slots })
    }

    /// One feature, with replacement.
    #[inline]
    fn pick(&self, rng: &mut impl Rng) -> u32 {
        // The whole part of a uniform number times the length is the slot; the rest is the coin.
        let scaled = u128::from(rng.next_u64()) * self.slots.len() as u128;
        let slot = &self.slots[(scaled >> 64) as usize];
        slot.features[usize::from((scaled >> 32) as u32 >= slot.keep)]
    }
}

/// One tree's buffers for drawing from a [`Lottery`].
pub struct Candidates<'a> {
    lottery: &'a Lottery<'a>,
    count: usize,
    drawn: Vec<u32>,
    is_drawn: Vec<bool>,
}

impl<'a> Candidates<'a> {
    /// Each draw has `count` features, or all those of positive weight if they are fewer.
    pub fn new(lottery: &'a Lottery<'a>, count: usize) -> Self {
        Self {
            lottery,
            count: count.min(lottery.slots.len()),
            drawn: Vec::new(),
            is_drawn: vec![false; lottery.weights.len()],
        }
    }

    /// Distinct features, in the order drawn.
    pub fn draw(&mut self, rng: &mut impl Rng) -> &[u32] {
        for feature in self.drawn.drain(..) {
            self.is_drawn[feature as usize] = false;
        }
        // Rejection gets about as long as the race would take.
        for _ in 0..2 * self.lottery.slots.len() {
            let feature = self.lottery.pick(rng);
            if !std::mem::replace(&mut self.is_drawn[feature as usize], true) {
                self.drawn.push(feature);
                if self.drawn.len() == self.count {
                    return &self.drawn;
                }
            }
        }
        self.race(rng);
        &self.drawn
    }

    /// Fills the draw with the remaining features whose Exp(1) / weight is smallest.
    fn race(&mut self, rng: &mut impl Rng) {
        let mut clocks: Vec<(u64, u32)> = (self.lottery.slots.iter())
            .map(|slot| slot.features[0])
            .filter(|&feature| !self.is_drawn[feature as usize])
            .map(|feature| {
                let exponential = libm::log(1.0 - rng.random::<f64>()).abs();
                // Floats without a sign sort as their bits do.
                (
                    (exponential / self.lottery.weights[feature as usize]).to_bits(),
                    feature,
                )
            })
            .collect();
        let wanted = self.count - self.drawn.len();
        clocks.select_nth_unstable(wanted - 1);
        clocks[..wanted].sort_unstable();
        self.drawn
            .extend(clocks[..wanted].iter().map(|&(_, feature)| feature));
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    /// Compares how often each ordered pair is drawn with w_a/W × w_b/(W − w_a).
    fn assert_pairs_follow(weights: &[f64]) {
        const DRAWS: f64 = 100_000.0;
        let lottery = Lottery::new(weights).unwrap();
        let mut candidates = Candidates::new(&lottery, 2);
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
        let mut seen = vec![vec![0.0; weights.len()]; weights.len()];
        for _ in 0..DRAWS as usize {
            let &[a, b] = candidates.draw(&mut rng) else {
                panic!("not a pair")
            };
            seen[a as usize][b as usize] += 1.0;
        }
        let total: f64 = weights.iter().sum();
        for (a, row) in seen.iter().enumerate() {
            for (b, &count) in row.iter().enumerate() {
                let second = if a == b {
                    0.0
                } else {
                    weights[b] / (total - weights[a])
                };
                let expected = DRAWS * weights[a] / total * second;
                assert!(
                    (count - expected).abs() <= 4.5 * expected.sqrt(),
                    "{a}, {b}: {count}"
                );
            }
        }
    }

    #[test]
    fn mild_weights_are_followed() {
        assert_pairs_follow(&[1.0, 0.0, 2.0, 3.0, 0.5, 7.0]);
    }

    #[test]
    fn weights_that_stall_rejection_are_followed() {
        assert_pairs_follow(&[1.0, 1e9, 0.0, 2.0, 5.0]);
    }

    #[test]
    fn a_draw_is_no_larger_than_the_features_of_positive_weight() {
        let lottery = Lottery::new(&[0.0, 1e-300, 0.0, 1.0]).unwrap();
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
        assert_eq!(Candidates::new(&lottery, 3).draw(&mut rng), [3, 1]);
    }

    #[test]
    fn unusable_weights_are_refused() {
        for weights in [
            &[][..],
            &[0.0],
            &[2.0, -1.0],
            &[1.0, f64::NAN],
            &[f64::INFINITY],
        ] {
            assert!(Lottery::new(weights).is_err());
        }
    }
}
