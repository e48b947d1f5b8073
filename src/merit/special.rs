//! Special functions, each less its leading terms, so that large counts do not cancel.

use std::f64::consts::TAU;

/// Both asymptotic series reach full precision from here up.
const ASYMPTOTIC: f64 = 15.0;

fn polynomial(x: f64, coefficients: &[f64]) -> f64 {
    coefficients.iter().rev().fold(0.0, |sum, c| sum * x + c)
}

/// ψ(x) − ln x, for x > 0.
pub fn digamma_rest(x: f64) -> f64 {
    const SERIES: [f64; 6] = [
        1.0 / 12.0,
        -1.0 / 120.0,
        1.0 / 252.0,
        -1.0 / 240.0,
        1.0 / 132.0,
        -691.0 / 32760.0,
    ];
    let (mut shifted, mut steps) = (x, 0.0);
    while shifted < ASYMPTOTIC {
        steps += 1.0 / shifted;
        shifted += 1.0;
    }
    let z = 1.0 / (shifted * shifted);
    ((shifted / x).ln() - steps) - 0.5 / shifted - z * polynomial(z, &SERIES)
}

/// ln Γ(x) less Stirling's formula, (x − ½) ln x − x + ½ ln 2π, for x > 0.
pub fn gamma_rest(x: f64) -> f64 {
    const SERIES: [f64; 6] = [
        1.0 / 12.0,
        -1.0 / 360.0,
        1.0 / 1260.0,
        -1.0 / 1680.0,
        1.0 / 1188.0,
        -691.0 / 360360.0,
    ];
    if x < ASYMPTOTIC {
        return libm::lgamma(x) - (x - 0.5) * x.ln() + x - 0.5 * TAU.ln();
    }
    polynomial(1.0 / (x * x), &SERIES) / x
}

/// ln B(x, y) − x ln(x / (x + y)) − y ln(y / (x + y)). Symmetric bit for bit.
pub fn beta_rest(x: f64, y: f64) -> f64 {
    0.5 * (TAU * (x + y) / (x * y)).ln() + (gamma_rest(x) + gamma_rest(y)) - gamma_rest(x + y)
}

/// ln B(x, y).
pub fn ln_beta(x: f64, y: f64) -> f64 {
    beta_rest(x, y) + x * ln_share(x, y) + y * ln_share(y, x)
}

/// ln(x / (x + y)), accurate also when y is tiny beside x.
pub fn ln_share(x: f64, y: f64) -> f64 {
    -(y / x).ln_1p()
}

/// x ln(x / e) − (x − e), with an error in proportion to x − e and not to x.
pub fn deviance(x: f64, expected: f64) -> f64 {
    if x == 0.0 {
        return expected;
    }
    let excess = x - expected;
    let ln_ratio = if excess.abs() < 0.25 * expected {
        (excess / expected).ln_1p()
    } else {
        (x / expected).ln()
    };
    x * ln_ratio - excess
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digamma_gives_harmonic_numbers() {
        let mut expected = -0.577_215_664_901_532_9;
        for n in 1..40 {
            let x = f64::from(n);
            assert!((digamma_rest(x) + x.ln() - expected).abs() < 1e-14, "{n}");
            expected += 1.0 / x;
        }
    }

    #[test]
    fn beta_matches_log_gamma() {
        for (x, y) in [(0.01, 3.0), (1.0, 1.0), (14.9, 15.1), (200.0, 7.5)] {
            let plain = libm::lgamma(x) + libm::lgamma(y) - libm::lgamma(x + y);
            assert!((ln_beta(x, y) - plain).abs() < 1e-12, "{x} {y}");
        }
    }
}
