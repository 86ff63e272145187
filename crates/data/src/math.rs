//! Exponentials and logarithms without branches or tables, so that loops over them are compiled to
//! vector instructions. Nothing is fused, so every processor gives the same bits.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

/// Adding this leaves a small number's nearest integer in the low bits.
const ROUNDER: f64 = (3_u64 << 51) as f64;
/// ln 2 in two parts. The first has so few bits that its product with any exponent is exact.
const LN_2_HIGH: f64 = f64::from_bits(LN_2.to_bits() & !0xffff_ffff);
const LN_2_LOW: f64 = 4.749_325_039_031_672_6e-7;

/// The series of (eˣ − 1) / x: 1/1!, 1/2!, …
const EXP_SERIES: [f64; 14] = {
    let (mut series, mut term) = ([1.0; 14], 1);
    while term < series.len() {
        series[term] = series[term - 1] / (term + 1) as f64;
        term += 1;
    }
    series
};

/// The series of 2 artanh(s) / s in s²: 2/1, 2/3, …
const LN_SERIES: [f64; 10] = {
    let (mut series, mut term) = ([0.0; 10], 0);
    while term < series.len() {
        series[term] = 2.0 / (2 * term + 1) as f64;
        term += 1;
    }
    series
};

/// Horner's rule on pairs of terms, which halves the chain of dependent operations.
#[inline(always)]
fn polynomial<const N: usize>(series: &[f64; N], x: f64) -> f64 {
    let mut sum = series[N - 2] + series[N - 1] * x;
    for pair in (0..N / 2 - 1).rev() {
        sum = sum * (x * x) + (series[2 * pair] + series[2 * pair + 1] * x);
    }
    sum
}

/// Arguments of [`exp`] and [`exp_m1`] count as no further from zero than this.
pub const EXP_REACH: f64 = 600.0;

/// A power of two and a small `rest`, where eˣ is the power times `1 + rest`.
#[inline(always)]
fn exp_parts(x: f64) -> (f64, f64) {
    let x = x.clamp(-EXP_REACH, EXP_REACH);
    let shifted = x * LOG2_E + ROUNDER;
    let exponent = shifted - ROUNDER;
    let left = x - exponent * LN_2_HIGH - exponent * LN_2_LOW;
    let power = f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52);
    (power, left * polynomial(&EXP_SERIES, left))
}

/// eˣ.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    let (power, rest) = exp_parts(x);
    power + power * rest
}

/// eˣ − 1.
#[inline(always)]
pub fn exp_m1(x: f64) -> f64 {
    let (power, rest) = exp_parts(x);
    (power - 1.0) + power * rest
}

/// ln(x + `lost`), for a positive normal `x` and what was lost in rounding it.
#[inline(always)]
fn ln_of_sum(x: f64, lost: f64) -> f64 {
    let offset = 1.0_f64.to_bits() - FRAC_1_SQRT_2.to_bits();
    let biased = x.to_bits().wrapping_add(offset) >> 52;
    let exponent = f64::from_bits(ROUNDER.to_bits() | biased) - (ROUNDER + 1023.0);
    let inverse_power = f64::from_bits(2046_u64.wrapping_sub(biased) << 52);
    let above_one = (x * inverse_power - 1.0) + lost * inverse_power;
    let s = above_one / (above_one + 2.0);
    exponent * LN_2 + s * polynomial(&LN_SERIES, s * s)
}

/// ln x, for a positive normal `x`.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    ln_of_sum(x, 0.0)
}

/// ln(1 + x).
#[inline(always)]
pub fn ln_1p(x: f64) -> f64 {
    let sum = 1.0 + x;
    ln_of_sum(sum, x - (sum - 1.0))
}

/// ln(1 + eˣ), for any `x`.
#[inline(always)]
pub fn softplus(x: f64) -> f64 {
    x.max(0.0) + ln_1p(exp(-x.abs()))
}

/// 2ˣ for moderate `x`, to 1e-14, and exact at whole numbers, which [`exp`] could not be.
#[inline(always)]
pub fn exp2(x: f64) -> f64 {
    const TAYLOR: [f64; 12] = {
        let mut terms = [1.0; 12];
        let mut power = 1;
        while power < terms.len() {
            terms[power] = terms[power - 1] * LN_2 / power as f64;
            power += 1;
        }
        terms
    };
    let rounded = x + ROUNDER;
    let fraction = x - (rounded - ROUNDER);
    let power = TAYLOR.iter().rfold(0.0, |sum, term| sum * fraction + term);
    power * f64::from_bits((rounded.to_bits() << 52).wrapping_add(1f64.to_bits()))
}

/// The inverse of [`exp2`]. NaN stays NaN.
#[inline(always)]
pub fn log2(x: f64) -> f64 {
    let exponent = (x.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()) as i64) >> 52;
    let near_one = f64::from_bits(x.to_bits().wrapping_sub((exponent << 52) as u64));
    let z = (near_one - 1.0) / (near_one + 1.0);
    let series = (0..8).rfold(0.0, |sum, term| sum * z * z + 1.0 / f64::from(2 * term + 1));
    f64::from(exponent as i32) + 2.0 / LN_2 * z * series + 0.0 * x
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp2_is_accurate_and_exact_at_integers() {
        for step in 0..=40_000 {
            let x = -f64::from(step) / 10_000.0;
            assert!((exp2(x) / x.exp2() - 1.0).abs() < 1e-14, "at {x}");
        }
        assert_eq!([0.0, -1.0, -2.0].map(exp2), [1.0, 0.5, 0.25]);
    }

    #[test]
    fn log2_is_accurate() {
        for step in 1..=40_000 {
            let x = f64::from(step) / 40_000.0;
            assert!((log2(x) - x.log2()).abs() < 1e-13, "at {x}");
        }
        assert!(log2(f64::NAN).is_nan() && log2(-f64::NAN).is_nan());
    }

    #[test]
    fn they_agree_with_the_standard_library_to_a_few_bits() {
        let check = |ours: f64, theirs: f64, x: f64| {
            let error = (ours - theirs).abs();
            assert!(error <= 1e-15 * theirs.abs(), "{x}: {ours} {theirs}");
        };
        for step in -60_000..=60_000 {
            let wide = f64::from(step) / 100.0;
            for x in [wide, wide / 599.0, wide * 1e-12] {
                check(exp(x), x.exp(), x);
                check(exp_m1(x), x.exp_m1(), x);
                check(ln(x.exp()), x.exp().ln(), x);
                check(ln_1p(x.exp()), x.exp().ln_1p(), x);
            }
        }
    }
}
