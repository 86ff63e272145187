//! The four families: their conditional distributions and conditional quantiles.
//!
//! The formulas are arranged so that nothing overflows or cancels at any allowed parameter.

use std::f64::consts::{LN_2, PI, SQRT_2};
use std::ops::RangeInclusive;

use fearless_simd::{Level, dispatch};
use isogrove_data::math::{EXP_REACH, exp, exp_m1, ln, ln_1p, softplus};
use serde::{Deserialize, Serialize};
use special::Error as _;

use crate::Error;

/// A family of copulas with one parameter, θ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Family {
    /// The dependence of a bivariate normal, whose correlation is θ.
    Gaussian,
    /// Symmetric, and weak at both ends.
    Frank,
    /// Positive, and strongest among low values.
    Clayton,
    /// Positive, and strongest among high values.
    Gumbel,
}

impl Family {
    /// Every family.
    pub const ALL: [Self; 4] = [Self::Gaussian, Self::Frank, Self::Clayton, Self::Gumbel];

    /// The name that the command line knows it by.
    pub fn name(self) -> &'static str {
        ["gaussian", "frank", "clayton", "gumbel"][self as usize]
    }

    /// The values of θ. Perfect dependence would drive it without end, so each range stops where
    /// Kendall's tau is about 0.99.
    pub fn range(self) -> RangeInclusive<f64> {
        match self {
            Self::Gaussian => -0.9999..=0.9999,
            Self::Frank => -400.0..=400.0,
            Self::Clayton => 0.0..=200.0,
            Self::Gumbel => 1.0..=100.0,
        }
    }

    fn independence(self) -> f64 {
        f64::from(self == Self::Gumbel)
    }
}

/// One copula: the joint distribution of two ranks, `u` and `v`, each strictly between 0 and 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "(Family, f64)")]
pub struct Law(pub(super) Family, pub(super) f64);

impl TryFrom<(Family, f64)> for Law {
    type Error = Error;

    fn try_from((family, theta): (Family, f64)) -> Result<Self, Error> {
        let range = family.range();
        let rule = format!("from {} to {}", range.start(), range.end());
        Error::check_setting(range.contains(&theta), "theta", rule, theta)?;
        Ok(Self(family, theta))
    }
}

/// The nearer end of a conditional distribution, and the chance of lying further towards it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tail {
    pub is_low: bool,
    ln_chance: f64,
}

impl Tail {
    /// From the chance of lying lower.
    pub fn of(below: f64) -> Self {
        let (is_low, ln_chance) = (below < 0.5, ln(below.min(1.0 - below)));
        Self { is_low, ln_chance }
    }

    fn of_normal(z: f64) -> Self {
        let (is_low, z) = (z < 0.0, z.abs());
        let ln_chance = if z < 35.0 {
            ln(normal_below(-z))
        } else {
            // The chance itself would soon underflow; this is the start of Mills' ratio.
            let w = 1.0 / (z * z);
            ln_1p(w * (-1.0 + w * (3.0 - 15.0 * w))) - 0.5 * (z * z + ln(2.0 * PI * z * z))
        };
        Self { is_low, ln_chance }
    }

    /// The chance of lying lower is e^(−`depth`). As `t` falls, `depth` tends to `slope` × eᵗ.
    fn of_depth(depth: f64, slope: f64, t: f64) -> Self {
        let is_low = depth > LN_2;
        let ln_chance = match is_low {
            true => -depth,
            false if t < -EXP_REACH => ln(slope) + t,
            false => ln(-exp_m1(-depth)),
        };
        Self { is_low, ln_chance }
    }

    /// The chance of lying lower.
    pub fn below(self) -> f64 {
        let chance = exp(self.ln_chance);
        if self.is_low { chance } else { 1.0 - chance }
    }

    /// Minus the logarithm of the two-sided chance: 0 at the median.
    pub(crate) fn surprise(self) -> f64 {
        (0.0 - (self.ln_chance + LN_2)).max(0.0)
    }
}

fn normal_below(z: f64) -> f64 {
    0.5 * (-z / SQRT_2).compl_error()
}

pub(super) fn normal_quantile(p: f64) -> f64 {
    SQRT_2 * (2.0 * p - 1.0).inv_error()
}

impl Law {
    /// Its family.
    pub fn family(self) -> Family {
        self.0
    }

    /// Its parameter.
    pub fn theta(self) -> f64 {
        self.1
    }

    /// Whether `u` says nothing about `v`.
    pub(crate) fn is_independence(self) -> bool {
        (self.1 - self.0.independence()).abs() < 1e-12
    }

    /// Whether the dependence is as strong as [`Family::range`] allows.
    pub fn is_at_limit(self) -> bool {
        self.1.abs() == *self.0.range().end()
    }

    /// P(V ≤ `v` | U = `u`).
    pub fn conditional(self, u: f64, v: f64) -> f64 {
        self.tail(u, v).below()
    }

    /// Frank's copula for −θ is that for θ with `u` reversed.
    #[inline(always)]
    pub(super) fn reflected(self, u: f64) -> f64 {
        if self.1 < 0.0 { 1.0 - u } else { u }
    }

    pub(super) fn tail(self, u: f64, v: f64) -> Tail {
        let Self(family, theta) = self;
        match family {
            _ if self.is_independence() => Tail::of(v),
            Family::Gaussian => {
                let off = normal_quantile(v) - theta * normal_quantile(u);
                Tail::of_normal(off / (1.0 - theta * theta).sqrt())
            }
            Family::Frank => {
                let (u, theta) = (self.reflected(u), theta.abs());
                let ends = exp_m1(-theta * (1.0 - v)) / exp_m1(-theta * v);
                let ln_odds_above = theta * (u - v) + ln(ends);
                Tail { is_low: ln_odds_above > 0.0, ln_chance: -softplus(ln_odds_above.abs()) }
            }
            Family::Clayton => {
                let (a, b, slope) = (-ln(u), -ln(v), 1.0 + 1.0 / theta);
                let t = theta * (b - a) + ln(-exp_m1(-theta * b));
                Tail::of_depth(slope * softplus(t), slope, t)
            }
            Family::Gumbel => {
                let (a, t) = (-ln(u), theta * ln(ln(v) / ln(u)));
                let s = softplus(t) / theta;
                let depth = a * exp_m1(s) + (theta - 1.0) * s;
                Tail::of_depth(depth, (a + theta - 1.0) / theta, t)
            }
        }
    }

    /// For each of `levels`, that quantile of V given each of `us`.
    pub fn quantiles<const N: usize>(self, levels: [f64; N], us: &[f64]) -> [Vec<f64>; N] {
        let Self(family, theta) = self;
        let mut given = us.to_vec();
        if family == Family::Gaussian {
            given.iter_mut().for_each(|u| *u = normal_quantile(*u));
        }
        levels.map(|p| {
            let mut values = given.clone();
            if self.is_independence() {
                values.fill(p);
            } else if family == Family::Gaussian {
                let shift = (1.0 - theta * theta).sqrt() * normal_quantile(p);
                (values.iter_mut()).for_each(|a| *a = normal_below(theta * *a + shift));
            } else {
                dispatch!(Level::new(), _ => self.archimedean_quantiles(p, &mut values));
            }
            values
        })
    }

    /// Replaces each `u` by the quantile `p` of V given it.
    #[inline(always)]
    fn archimedean_quantiles(self, p: f64, us: &mut [f64]) {
        let (theta, depth) = (self.1.abs(), -ln(p));
        if self.0 == Family::Frank {
            let (above, floor) = (-p * exp_m1(-theta), p * exp(-theta));
            for u in us {
                let below = (1.0 - p) * exp(-theta * self.reflected(*u)) + floor;
                *u = ln_1p(above / below) / theta;
            }
        } else if self.0 == Family::Clayton {
            let shift = ln(exp_m1(depth * theta / (1.0 + theta)));
            for u in us {
                *u = exp(-softplus(shift - theta * ln(*u)) / theta);
            }
        } else {
            // The depth of `tail` is convex in s, so Newton's steps fall to it from above. A fixed
            // number of them keeps the rows in step.
            let a = Vec::from_iter(us.iter().map(|&u| -ln(u)));
            for (s, a) in us.iter_mut().zip(&a) {
                *s = ln_1p(depth / a).min(depth / (theta - 1.0));
            }
            for _ in 0..6 {
                for (s, a) in us.iter_mut().zip(&a) {
                    let rise = a * exp_m1(*s);
                    *s -= (rise + (theta - 1.0) * *s - depth) / (rise + a + (theta - 1.0));
                }
            }
            for (s, a) in us.iter_mut().zip(&a) {
                *s = exp(-a * exp(ln(exp_m1(theta * *s)) / theta));
            }
        }
    }
}
