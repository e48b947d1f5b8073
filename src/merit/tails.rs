//! Tails of the normal and t distributions, in logarithms so that they never underflow.

use std::f64::consts::{SQRT_2, TAU};

/// ln Φ(z).
pub fn log_normal_cdf(z: f64) -> f64 {
    if z > -35.0 {
        return (0.5 * libm::erfc(-z / SQRT_2)).ln();
    }
    let u = 1.0 / (z * z);
    let series = -u * (1.0 - 3.0 * u * (1.0 - 5.0 * u * (1.0 - 7.0 * u)));
    series.ln_1p() - 0.5 * z * z - (-z).ln() - 0.5 * TAU.ln()
}

/// The two-sided t test of a correlation.
pub struct Student {
    half_freedom: f64,
    log_beta: f64,
}

impl Student {
    pub fn new(freedom: f64) -> Self {
        let a = freedom / 2.0;
        Self {
            half_freedom: a,
            log_beta: libm::lgamma(a) + libm::lgamma(0.5) - libm::lgamma(a + 0.5),
        }
    }

    /// ln p, where the share r² of the variance is `explained`: p = I(1 − r²; freedom / 2, ½).
    pub fn log_p(&self, explained: f64) -> f64 {
        let (a, x) = (self.half_freedom, 1.0 - explained);
        let log_front = a * (-explained).ln_1p() + 0.5 * explained.ln() - self.log_beta;
        if x < (a + 1.0) / (a + 2.5) {
            log_front + (beta_fraction(a, 0.5, x) / a).ln()
        } else {
            (-2.0 * log_front.exp() * beta_fraction(0.5, a, explained)).ln_1p()
        }
    }
}

/// The continued fraction of the incomplete beta function (DLMF 8.17.22), by Lentz's method.
fn beta_fraction(a: f64, b: f64, x: f64) -> f64 {
    let (mut numerators, mut denominators) = (1.0, 1.0 / (1.0 - (a + b) * x / (a + 1.0)));
    let mut value = denominators;
    for m in (1..100_000).map(f64::from) {
        let (even, before) = (a + 2.0 * m, value);
        for term in [
            m * (b - m) * x / ((even - 1.0) * even),
            -(a + m) * (a + b + m) * x / (even * (even + 1.0)),
        ] {
            denominators = 1.0 / (1.0 + term * denominators);
            numerators = 1.0 + term / numerators;
            value *= denominators * numerators;
        }
        if (value - before).abs() <= 1e-13 * value.abs() {
            break;
        }
    }
    value
}
