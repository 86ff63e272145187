//! Gauss–Legendre quadrature from 0 to 1.

use std::f64::consts::PI;

/// `count` points, each with its weight, that integrate any polynomial of degree below 2 × `count`.
pub(super) fn points(count: usize) -> Vec<(f64, f64)> {
    let point = |index: usize| {
        // Newton's method, from a guess that is already right to two digits.
        let mut root = libm::cos(PI * (index as f64 + 0.75) / (count as f64 + 0.5));
        for _ in 0..5 {
            let (value, slope) = legendre(count, root);
            root -= value / slope;
        }
        let (_, slope) = legendre(count, root);
        ((1.0 - root) / 2.0, 1.0 / ((1.0 - root * root) * slope * slope))
    };
    (0..count).map(point).collect()
}

/// The value and the slope at `x` of the Legendre polynomial of `degree`.
fn legendre(degree: usize, x: f64) -> (f64, f64) {
    let (mut before, mut value) = (0.0, 1.0);
    for n in (1..=degree).map(|n| n as f64) {
        (before, value) = (value, ((2.0 * n - 1.0) * x * value - (n - 1.0) * before) / n);
    }
    (value, degree as f64 * (x * value - before) / (x * x - 1.0))
}

#[cfg(test)]
mod tests {
    #[test]
    fn powers_are_integrated_exactly_for_the_deepest_trees() {
        for count in 1..=14 {
            for power in 0..2 * count as i32 {
                let sum: f64 = super::points(count).iter().map(|(t, w)| w * t.powi(power)).sum();
                assert!((sum - 1.0 / f64::from(power + 1)).abs() < 1e-14, "{count} {power}");
            }
        }
    }
}
