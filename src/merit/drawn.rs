//! How far from its mean the sum of m values can fall, when they are drawn from N without
//! replacement. That is a feature's sum under permuted labels.
//!
//! Each value is taken with probability logistic(s + t·value), and the count is held at m. This is
//! Skovgaard's (1987) double saddlepoint approximation, with the tail written as Φ(−r*).

use rayon::prelude::*;

use super::tails::log_normal_cdf;

/// Values are pooled into this many bins of equal width.
const BINS: f64 = 128.0;

/// Sizes of the draw are tabulated at this ratio, once it exceeds a step of 1.
const SIZE_RATIO: f64 = 1.1;

/// A pooled value, centred, and how many samples have it.
type Atom = (f64, f64);

/// One tail for one size: rising distances in standard deviations, each with its ln p.
struct Tail {
    points: Vec<(f64, f64)>,
    /// The distance of the most extreme draw.
    reach: f64,
}

impl Tail {
    /// `atoms` are in falling order.
    fn new(atoms: &[Atom], size: f64) -> Self {
        let total: f64 = atoms.iter().map(|atom| atom.1).sum();
        let share = size / total;
        let squares: f64 = atoms.iter().map(|(v, count)| count * v * v).sum();
        let deviation = (squares * share * (total - size) / (total - 1.0)).sqrt();
        let (largest, least_log_p) = most_extreme(atoms, size, total);
        let range = atoms[0].0 - atoms[atoms.len() - 1].0;

        let mut points = vec![(0.0, 0.5f64.ln())];
        let (mut s, mut t, mut w) = ((share / (1.0 - share)).ln(), 0.0, 0.0);
        let (mut curvature, mut centre) = (deviation * deviation, 0.0);
        loop {
            let step = f64::min((0.25 + 0.04 * w) / curvature.sqrt(), 0.7 / range + 0.2 * t);
            (s, t) = (s - step * centre, t + step);
            let tilted = Tilted::solve(atoms, size, &mut s, t);
            (curvature, centre) = (tilted.curvature(), tilted.weighted[1] / tilted.weighted[0]);
            w = (2.0 * tilted.divergence(atoms, share, s, t)).sqrt();
            let u = t * (curvature * tilted.weighted[0] / (size * (1.0 - share))).sqrt();
            let log_p = log_normal_cdf(-(w + (u / w).ln() / w)).max(least_log_p);
            let (distance, last) = (tilted.sum / deviation, points[points.len() - 1]);
            // Close to the most extreme draw the approximation turns back, and the tail ends.
            let has_ended = tilted.sum > 0.999 * largest || log_p == least_log_p;
            if log_p < last.1 && distance > last.0 {
                points.push((distance, log_p));
            }
            if has_ended || !(curvature > 0.0 && t * range < 1e6) {
                let reach = largest / deviation;
                return Self { points, reach };
            }
        }
    }

    fn log_p(&self, distance: f64) -> f64 {
        let after = self.points.partition_point(|point| point.0 <= distance);
        let (x0, y0) = self.points[after - 1];
        match self.points.get(after) {
            // The root of −ln p is nearly straight.
            Some(&(x1, y1)) => {
                let (r0, r1) = ((-y0).sqrt(), (-y1).sqrt());
                -(r0 + (r1 - r0) * (distance - x0) / (x1 - x0)).powi(2)
            }
            None => y0,
        }
    }
}

/// The largest sum of `size` values, and the log of its probability.
fn most_extreme(atoms: &[Atom], size: f64, total: f64) -> (f64, f64) {
    let log_ways =
        |n: f64, k: f64| libm::lgamma(n + 1.0) - libm::lgamma(k + 1.0) - libm::lgamma(n - k + 1.0);
    let (mut left, mut sum, mut log_p) = (size, 0.0, -log_ways(total, size));
    for &(value, count) in atoms {
        let taken = count.min(left);
        (left, sum) = (left - taken, sum + taken * value);
        log_p += log_ways(count, taken);
    }
    (sum, log_p)
}

/// The draw at one (s, t).
struct Tilted {
    sum: f64,
    /// Σ π(1 − π) vʲ for j = 0, 1 and 2, where π is a value's probability of being taken.
    weighted: [f64; 3],
}

impl Tilted {
    /// Moves `s` until `size` values are taken on average.
    fn solve(atoms: &[Atom], size: f64, s: &mut f64, t: f64) -> Self {
        let (mut low, mut high) = (f64::NEG_INFINITY, f64::INFINITY);
        let mut tries = 0;
        loop {
            let (mut taken, mut sum, mut weighted) = (0.0, 0.0, [0.0; 3]);
            for &(value, count) in atoms {
                let chance = 1.0 / (1.0 + (-*s - t * value).exp());
                let weight = count * chance * (1.0 - chance);
                (taken, sum) = (taken + count * chance, sum + count * chance * value);
                weighted[0] += weight;
                weighted[1] += weight * value;
                weighted[2] += weight * value * value;
            }
            tries += 1;
            if (taken - size).abs() < 1e-7 * size || tries == 100 {
                return Self { sum, weighted };
            }
            *(if taken < size { &mut low } else { &mut high }) = *s;
            let reach = 2.0 + 0.1 * s.abs();
            *s += ((size - taken) / weighted[0]).clamp(-reach, reach);
            if *s <= low || *s >= high {
                *s = 0.5 * (low + high);
            }
        }
    }

    /// The variance of the sum, given the count.
    fn curvature(&self) -> f64 {
        let [w0, w1, w2] = self.weighted;
        w2 - w1 * w1 / w0
    }

    /// The Kullback-Leibler divergence from taking each value with probability `share`.
    fn divergence(&self, atoms: &[Atom], share: f64, s: f64, t: f64) -> f64 {
        let softplus = |x: f64| x.max(0.0) + (-x.abs()).exp().ln_1p();
        let null = (share / (1.0 - share)).ln();
        let each = |&(value, count): &Atom| {
            count * (share * (s - null) + softplus(null) - softplus(s + t * value))
        };
        (t * self.sum + atoms.iter().map(each).sum::<f64>()).max(0.0)
    }
}

/// Both tails, for every size of draw.
pub struct Drawn {
    sizes: Vec<f64>,
    tails: Vec<[Tail; 2]>,
}

impl Drawn {
    /// `sorted` rises, and holds at least two different values.
    pub fn new(sorted: &[f64]) -> Self {
        let (least, total) = (sorted[0], sorted.len() as f64);
        let width = (sorted[sorted.len() - 1] - least) / BINS;
        let mean = sorted.iter().sum::<f64>() / total;
        let bin = |value: &f64| ((value - least) / width) as usize;
        let pool = |same: &[f64]| {
            let count = same.len() as f64;
            (same.iter().sum::<f64>() / count - mean, count)
        };
        let atoms: Vec<Atom> = sorted.chunk_by(|x, y| bin(x) == bin(y)).map(pool).collect();
        let upper: Vec<Atom> = atoms.iter().rev().copied().collect();
        let lower: Vec<Atom> = atoms.iter().map(|&(v, count)| (-v, count)).collect();

        let half = (total / 2.0).floor();
        let next = |&size: &f64| {
            (size < half).then(|| (size * SIZE_RATIO).floor().clamp(size + 1.0, half))
        };
        let sizes: Vec<f64> = std::iter::successors(Some(1.0), next).collect();
        let both = |&size: &f64| [Tail::new(&upper, size), Tail::new(&lower, size)];
        let tails = sizes.par_iter().map(both).collect();
        Self { sizes, tails }
    }

    /// ln of the probability that the sum of `size` values, at most half of them, lies `distance`
    /// standard deviations or more from its mean, on either side.
    pub fn log_p(&self, size: f64, distance: f64) -> f64 {
        let at = |place: usize| {
            let [a, b] = &self.tails[place];
            let (far, near) = if a.reach >= b.reach { (a, b) } else { (b, a) };
            let p = far.log_p(distance);
            if distance > 1.02 * near.reach {
                return p;
            }
            let q = near.log_p(distance);
            p.max(q) + (-(p - q).abs()).exp().ln_1p()
        };
        let above = self.sizes.partition_point(|&tabulated| tabulated < size);
        if self.sizes[above] == size {
            return at(above);
        }
        let (low, high) = (self.sizes[above - 1], self.sizes[above]);
        let weight = (size - low) / (high - low);
        (1.0 - weight) * at(above - 1) + weight * at(above)
    }
}
