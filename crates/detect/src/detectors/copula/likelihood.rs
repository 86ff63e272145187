//! The pseudo-likelihood of each family, and the search for its maximum.

use argmin::core::{CostFunction, Executor, State, TerminationReason};
use argmin::solver::brent::BrentOpt;
use fearless_simd::{Level, dispatch};
use isogrove_data::math::{exp, exp_m1, ln, ln_1p};
use isogrove_scheduler::Pool;
use serde::{Deserialize, Serialize};

use super::TASK_ROWS;
use super::family::{Family, Law, normal_quantile};
use super::margin::Ranked;
use crate::Error;

/// The copula of one family that explains the training rows best.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FamilyFit {
    /// The family and its parameter.
    pub law: Law,
    /// The sum of the log densities of the rows' ranks. Independence has 0.
    pub log_likelihood: f64,
}

impl Law {
    /// The sum of the log densities at the pairs of `us` and `vs`, which must be equally long.
    pub fn log_likelihood(self, us: &[f64], vs: &[f64]) -> f64 {
        let blocks = us.chunks(TASK_ROWS).zip(vs.chunks(TASK_ROWS));
        let blocks = blocks.map(|(us, vs)| Block::new(us, vs, normal_quantile));
        blocks.map(|block| block.log_likelihood(self)).sum()
    }
}

/// A task's pairs, with all that does not depend on θ worked out.
struct Block<'a> {
    us: &'a [f64],
    vs: &'a [f64],
    /// The lesser and the greater of −ln u and −ln v, and the logarithm of their ratio.
    least: Vec<f64>,
    most: Vec<f64>,
    ln_ratio: Vec<f64>,
    /// The sums of (a + b)² and (a − b)² over the normal scores, which are all that the Gaussian
    /// family needs.
    squares: [f64; 2],
}

impl<'a> Block<'a> {
    fn new(us: &'a [f64], vs: &'a [f64], normal_score: impl Fn(f64) -> f64) -> Self {
        let mut squares = [0.0; 2];
        for (&u, &v) in us.iter().zip(vs) {
            let (a, b) = (normal_score(u), normal_score(v));
            squares[0] += (a + b) * (a + b);
            squares[1] += (a - b) * (a - b);
        }
        let [least, most, ln_ratio] = [(); 3].map(|()| vec![0.0; us.len()]);
        let mut block = Self { us, vs, least, most, ln_ratio, squares };
        dispatch!(Level::new(), _ => block.take_logarithms());
        block
    }

    #[inline(always)]
    fn take_logarithms(&mut self) {
        let logarithms = (self.least.iter_mut().zip(&mut self.most)).zip(&mut self.ln_ratio);
        for (((least, most), ln_ratio), (u, v)) in logarithms.zip(self.us.iter().zip(self.vs)) {
            (*least, *most) = (-ln(u.max(*v)), -ln(u.min(*v)));
            *ln_ratio = ln(*most / *least);
        }
    }

    fn log_likelihood(&self, law: Law) -> f64 {
        let Law(family, theta) = law;
        if law.is_independence() {
            0.0
        } else if family == Family::Gaussian {
            let [along, across] = self.squares;
            let spread = ln((1.0 - theta) * (1.0 + theta)) * self.us.len() as f64;
            theta / 4.0 * (along / (1.0 + theta) - across / (1.0 - theta)) - spread / 2.0
        } else {
            dispatch!(Level::new(), _ => self.archimedean(law))
        }
    }

    #[inline(always)]
    fn archimedean(&self, law: Law) -> f64 {
        let (theta, mut terms) = (law.theta().abs(), [0.0; TASK_ROWS]);
        let logarithms = self.least.iter().zip(&self.most);
        if law.family() == Family::Frank {
            let scale = ln(-theta * exp_m1(-theta));
            for (term, (&u, &v)) in terms.iter_mut().zip(self.us.iter().zip(self.vs)) {
                let u = law.reflected(u);
                let (high, gap) = (u.max(v), theta * (u - v).abs());
                let root = -exp_m1(-theta * high) - exp(-gap) * exp_m1(-theta * (1.0 - high));
                *term = scale - gap - 2.0 * ln(root);
            }
        } else if law.family() == Family::Clayton {
            let (scale, power) = (ln_1p(theta), 2.0 + 1.0 / theta);
            for (term, (least, most)) in terms.iter_mut().zip(logarithms) {
                let gap = theta * (most - least);
                *term = scale + least - gap - power * ln_1p(-exp(-gap) * exp_m1(-theta * least));
            }
        } else {
            // Two short loops keep more of the processor busy than one long chain.
            let inverse = 1.0 / theta;
            for (s, ln_ratio) in terms.iter_mut().zip(&self.ln_ratio) {
                *s = ln_1p(exp(-theta * ln_ratio)) * inverse;
            }
            let rows = logarithms.zip(&self.ln_ratio);
            for (term, ((least, most), ln_ratio)) in terms.iter_mut().zip(rows) {
                let (s, growth) = (*term, exp_m1(*term));
                *term = least - most * growth - (theta - 1.0) * ln_ratio
                    + (1.0 - 2.0 * theta) * s
                    + ln_1p(growth + (theta - 1.0) / most);
            }
        }
        // A fixed number of partial sums, whatever the width of a vector.
        let mut sums = [0.0; 16];
        for group in terms[..self.us.len().next_multiple_of(16)].as_chunks::<16>().0 {
            for (sum, term) in sums.iter_mut().zip(group) {
                *sum += term;
            }
        }
        sums.iter().sum()
    }
}

/// The best of each family, in the order of [`Family::ALL`].
pub(super) fn fit_all(x: &Ranked, y: &Ranked, pool: &Pool) -> Result<[FamilyFit; 4], Error> {
    let normal_score = normal_scores(x.ranks.len(), pool)?;
    let parts = x.ranks.chunks(TASK_ROWS).zip(y.ranks.chunks(TASK_ROWS));
    let blocks = &pool.map("prepare", parts, |(us, vs)| Block::new(us, vs, &normal_score))?;
    let fit = |family| Search { family, blocks, pool }.run();
    let [gaussian, frank, clayton, gumbel] = Family::ALL;
    Ok([fit(gaussian)?, fit(frank)?, fit(clayton)?, fit(gumbel)?])
}

/// [`normal_quantile`] for the ranks of `rows` rows. Both columns and both halves share a table.
fn normal_scores(rows: usize, pool: &Pool) -> Result<impl Fn(f64) -> f64 + Sync + use<>, Error> {
    let (steps, mut lower_half) = (rows as f64 + 1.0, vec![0.0; rows.div_ceil(2) + 1]);
    let parts = (lower_half.chunks_mut(TASK_ROWS)).zip((0..).step_by(TASK_ROWS));
    pool.map("prepare", parts, |(scores, first): (_, usize)| {
        for (score, rank) in scores.iter_mut().zip(first..) {
            *score = normal_quantile(rank as f64 / steps);
        }
    })?;
    Ok(move |u: f64| {
        let halves = (2.0 * steps * u.min(1.0 - u) + 0.5) as usize;
        match halves % 2 {
            0 => lower_half[halves / 2].copysign(u - 0.5),
            _ => normal_quantile(u),
        }
    })
}

/// Looks for θ on a scale, z, where the likelihood is nearly a parabola and independence is at 0.
#[derive(Clone, Copy)]
struct Search<'a> {
    family: Family,
    blocks: &'a [Block<'a>],
    pool: &'a Pool,
}

impl Search<'_> {
    /// The steps of the first, coarse pass from independence to the strongest dependence.
    const STEPS: i32 = 5;
    const TOLERANCE: f64 = 1e-7;
    const MOST_ITERATIONS: u64 = 200;

    /// z is 1 at the end of the family's range.
    fn law(&self, z: f64) -> Law {
        let end = *self.family.range().end();
        let theta = match self.family {
            _ if z.abs() >= 1.0 => end.copysign(z),
            Family::Gaussian => libm::tanh(z * libm::atanh(end)),
            Family::Frank => libm::sinh(z * libm::asinh(end)),
            Family::Clayton => exp_m1(z * ln_1p(end)),
            Family::Gumbel => exp(z * ln(end)),
        };
        Law(self.family, theta.clamp(-end, end))
    }

    fn height(&self, z: f64) -> Result<f64, Error> {
        let law = self.law(z);
        let of_block = |block: &Block| block.log_likelihood(law);
        Ok(if self.family == Family::Gaussian {
            self.blocks.iter().map(of_block).sum()
        } else {
            self.pool.map("fit", self.blocks, of_block)?.iter().sum()
        })
    }

    /// A coarse pass over the whole range, and then Brent's method around its best point.
    fn run(self) -> Result<FamilyFit, Error> {
        let lowest = -i32::from(*self.family.range().start() < 0.0);
        let spacing = 1.0 / f64::from(Self::STEPS);
        let mut best = (0.0, 0.0);
        for step in lowest * Self::STEPS..=Self::STEPS {
            let z = f64::from(step) / f64::from(Self::STEPS);
            let height = self.height(z)?;
            if height > best.1 {
                best = (z, height);
            }
        }
        let from = (best.0 - spacing).max(lowest.into());
        let to = (best.0 + spacing).min(1.0);
        // Brent's method would only creep towards a maximum at the end of the range.
        let just_inside = best.0 + 10.0 * Self::TOLERANCE.copysign(from + to - 2.0 * best.0);
        if (from < best.0 && best.0 < to) || self.height(just_inside)? > best.1 {
            let refined = self.refine(from, to)?;
            if refined.1 > best.1 {
                best = refined;
            }
        }
        Ok(FamilyFit { law: self.law(best.0), log_likelihood: best.1 })
    }

    fn refine(self, from: f64, to: f64) -> Result<(f64, f64), Error> {
        let failed = || Error::NoConvergence(self.family.name());
        let solver = BrentOpt::new(from, to).set_tolerance(0.0, Self::TOLERANCE);
        let search = Executor::new(self, solver);
        let found = (search.configure(|state| state.max_iters(Self::MOST_ITERATIONS)))
            .run()
            .map_err(|error| error.downcast().unwrap_or_else(|_| failed()))?;
        let state = found.state();
        match (state.get_termination_reason(), state.get_best_param()) {
            (Some(TerminationReason::SolverConverged), Some(&z)) => Ok((z, -state.get_best_cost())),
            _ => Err(failed()),
        }
    }
}

impl CostFunction for Search<'_> {
    type Param = f64;
    type Output = f64;

    fn cost(&self, &z: &f64) -> Result<f64, argmin::core::Error> {
        Ok(-self.height(z)?)
    }
}
