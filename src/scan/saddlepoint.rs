//! The tails of a weighted sum of independent draws, by the saddlepoint approximation.
//!
//! Each draw is one of the residuals, at random (Bi et al. 2020). A tail is given as the normal
//! deviate that has the same tail: Barndorff-Nielsen's r*.

use std::f64::consts::TAU;

/// Of a draw: rows of u, in increasing order, its cumulant generating function K(u), and K′(u).
pub type Cumulants<'a> = &'a [[f64; 3]];

/// So many `draws`, each multiplied by `weight`.
pub struct Term<'a> {
    pub cumulants: Cumulants<'a>,
    pub weight: f64,
    pub draws: f64,
}

/// K, K′ and K″, by cubic Hermite interpolation. Past its ends K is a straight line.
#[inline]
fn interpolate(table: Cumulants, u: f64) -> [f64; 3] {
    let after = table.partition_point(|node| node[0] <= u);
    if after == 0 || after == table.len() {
        let [end, value, slope] = table[after.saturating_sub(1)];
        return [value + slope * (u - end), slope, 0.0];
    }
    let ([start, value, slope], [end, last, last_slope]) = (table[after - 1], table[after]);
    let (reach, x) = (1.0 / (end - start), u - start);
    let chord = (last - value) * reach;
    let square = (3.0 * chord - 2.0 * slope - last_slope) * reach;
    let cube = (slope + last_slope - 2.0 * chord) * reach * reach;
    [
        value + x * (slope + x * (square + x * cube)),
        slope + x * (2.0 * square + 3.0 * x * cube),
        2.0 * square + 6.0 * x * cube,
    ]
}

/// K, K′ and K″ of the sum times `sign`.
fn cumulants(terms: &[Term], sign: f64, t: f64) -> [f64; 3] {
    terms.iter().fold([0.0; 3], |[value, slope, bend], term| {
        let weight = sign * term.weight;
        let own = interpolate(term.cumulants, weight * t);
        [
            value + term.draws * own[0],
            slope + term.draws * weight * own[1],
            bend + term.draws * weight * weight * own[2],
        ]
    })
}

/// The deviates of the two tails that lie `z` standard deviations from the sum's mean of 0.
pub fn deviates(terms: &[Term], z: f64) -> [f64; 2] {
    let spread = cumulants(terms, 1.0, 0.0)[2].sqrt();
    [1.0, -1.0].map(|sign| {
        // The largest possible sum has no saddlepoint, so it is approached.
        let sum = (z.abs() * spread).min(0.9999 * cumulants(terms, sign, 1e100)[1]);
        let (mut low, mut high, mut t) = (0.0, f64::INFINITY, sum / (spread * spread));
        let mut at = cumulants(terms, sign, t);
        for _ in 0..100 {
            let step = (sum - at[1]) / at[2].max(1e-300);
            if step.abs() < 1e-4 * t {
                break;
            }
            *(if step > 0.0 { &mut low } else { &mut high }) = t;
            let next = t + step.min(3.0 * t);
            t = if low < next && next < high {
                next
            } else {
                (low + high) / 2.0
            };
            at = cumulants(terms, sign, t);
        }
        let r = (2.0 * (t * sum - at[0])).max(1e-12).sqrt();
        // The floor makes the tail Chernoff's bound, where r* would exceed that.
        let v = (t * at[2].max(0.0).sqrt()).max(TAU.sqrt().recip());
        (r + (v / r).ln() / r).max(0.0)
    })
}

/// Each bin spans a quarter of a doubling. Weights further below the largest share the last.
const BINS: usize = 48;

/// Pools weights of one sign and nearly one size, keeping their sum and their sum of squares.
pub fn pooled<'a>(weights: &[f32], cumulants: Cumulants<'a>) -> Vec<Term<'a>> {
    let size = |weight: &f32| (weight.abs().to_bits() >> 21) as usize;
    let largest = weights.iter().map(size).max().unwrap_or(0);
    let mut bins = [[0.0f64; 2]; 2 * BINS];
    for weight in weights {
        let bin = 2 * (largest - size(weight)).min(BINS - 1) + usize::from(*weight < 0.0);
        let weight = f64::from(*weight);
        bins[bin] = [bins[bin][0] + weight, bins[bin][1] + weight * weight];
    }
    let term = |&[sum, squares]: &[f64; 2]| Term {
        cumulants,
        weight: squares / sum,
        draws: sum * sum / squares,
    };
    bins.iter().filter(|bin| bin[1] > 0.0).map(term).collect()
}
