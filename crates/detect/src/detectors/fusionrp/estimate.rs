//! The alpha of greatest likelihood.
//!
//! Write D(a) for the sum over entities of ψ(x + a) − ψ(a), which falls as a grows. The gradient is
//! zero where each column's D(αⱼ) equals the totals' D(A), with A = Σαⱼ. So a guess at A fixes
//! every αⱼ, and the right guess is their sum. Both searches are for a bracketed root, which needs
//! no starting point and cannot step to a negative alpha.

use argmin::core::{CostFunction, Executor, State, TerminationReason};
use argmin::solver::brent::BrentRoot;
use isogrove_scheduler::Pool;
use libm::{exp, log};
use special::Gamma;

use super::census::Margin;
use crate::Error;

/// Past these, the sum of alpha makes no difference that the arithmetic could show.
pub(super) const CONCENTRATIONS: [f64; 2] = [1e-6, 1e6];
/// Stands for the zero of a column without events.
pub(super) const LEAST_ALPHA: f64 = 1e-30;

const TOLERANCE: f64 = 1e-12;
const MOST_STEPS: u64 = 200;

impl Margin {
    fn slope(&self, alpha: f64) -> f64 {
        let at_zero = alpha.digamma();
        let (mut last, mut rise, mut sum) = (0.0, 0.0, 0.0);
        for &(x, entities) in &self.0 {
            // ψ(x + 1) = ψ(x) + 1 / x, and most values follow the one before.
            rise = if x - last == 1.0 {
                rise + (last + alpha).recip()
            } else {
                (x + alpha).digamma() - at_zero
            };
            (last, sum) = (x, sum + entities * rise);
        }
        sum
    }

    fn alpha_with_slope(&self, slope: f64) -> Result<f64, Error> {
        if self.0.is_empty() {
            return Ok(LEAST_ALPHA);
        }
        // Each entity's term lies between 1 / alpha and x / alpha.
        let bracket = [0.5 * self.entities(), 2.0 * self.events()].map(|sum| sum / slope);
        root(bracket, |alpha| Ok(log(self.slope(alpha) / slope)))
    }
}

/// Alpha, and whether its sum stopped at one of [`CONCENTRATIONS`].
pub(super) fn alpha(
    columns: &[Margin],
    totals: &Margin,
    pool: &Pool,
) -> Result<(Vec<f64>, bool), Error> {
    let alpha_for = |concentration| {
        let slope = totals.slope(concentration);
        pool.try_map("estimate", columns, |column| column.alpha_with_slope(slope))
    };
    // The factor keeps it from fading as the concentration grows.
    let surplus = |concentration: f64| {
        let sum: f64 = alpha_for(concentration)?.iter().sum();
        Ok::<_, Error>(log(sum / concentration) * (1.0 + concentration))
    };
    let [least, most] = CONCENTRATIONS;
    Ok(if surplus(least)? <= 0.0 {
        (alpha_for(least)?, true)
    } else if surplus(most)? >= 0.0 {
        (alpha_for(most)?, true)
    } else {
        (alpha_for(root(CONCENTRATIONS, surplus)?)?, false)
    })
}

/// Where `function` changes sign between two positive numbers, searched by their logarithms.
fn root(bracket: [f64; 2], function: impl Fn(f64) -> Result<f64, Error>) -> Result<f64, Error> {
    struct OfLogarithm<F>(F);

    impl<F: Fn(f64) -> Result<f64, Error>> CostFunction for OfLogarithm<F> {
        type Param = f64;
        type Output = f64;

        fn cost(&self, logarithm: &f64) -> Result<f64, argmin::core::Error> {
            Ok(self.0(exp(*logarithm))?)
        }
    }

    let unsettled = || Error::NoConvergence("FusionRP");
    let solver = BrentRoot::new(log(bracket[0]), log(bracket[1]), TOLERANCE);
    let search =
        Executor::new(OfLogarithm(function), solver).configure(|state| state.max_iters(MOST_STEPS));
    let state =
        search.run().map_err(|error| error.downcast().unwrap_or_else(|_| unsettled()))?.state;
    let has_settled = state.get_termination_reason() == Some(&TerminationReason::SolverConverged);
    state.param.filter(|found| has_settled && found.is_finite()).map(exp).ok_or_else(unsettled)
}
