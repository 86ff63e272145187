//! Rows whose second column lies far from what their first leads one to expect.
//!
//! Each column is replaced by its ranks, and a copula is fitted to the pairs by pseudo-likelihood
//! (Genest, Ghoudi and Rivest, 1995). `docs/copula.md` gives the score and the flags.

mod correlation;
mod family;
mod likelihood;
mod margin;
mod report;

use isogrove_scheduler::Pool;
use ndarray::{ArrayView2, Axis};
use serde::{Deserialize, Serialize};

pub use self::correlation::Correlations;
use self::family::Tail;
pub use self::family::{Family, Law};
pub use self::likelihood::FamilyFit;
pub use self::margin::Margin;
use self::margin::Ranked;
use crate::rows::{ensure_room, fill_columns};
use crate::{
    Columns, Description, Detail, Details, Detector, Error, Policy, Rows, Scorer, Threshold,
};

/// The rows in a task that evaluates a few special functions for each.
const TASK_ROWS: usize = 4096;
/// The numbers that fitting holds for each row: the values, ranks and sorting of both columns.
const WORKING_COLUMNS: usize = 14;

/// The settings of the copula detector, which takes exactly two features.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Copula {
    family: Option<Family>,
    level: f64,
    seed: u64,
}

impl Copula {
    setters! {
        /// By default, the family with the highest likelihood is taken.
        family(family: Family) => family = Some(family);
        /// The band runs from this conditional quantile to one minus it. 0.05 by default.
        level(level: f64) => level = level;
        /// Decides which rows a model keeps, if it cannot keep them all.
        seed(seed: u64) => seed = seed;
    }
}

impl Default for Copula {
    fn default() -> Self {
        Self { family: None, level: 0.05, seed: 42 }
    }
}

fn check_level(level: f64) -> Result<(), Error> {
    let holds = (1e-9..0.5).contains(&level);
    Error::check_setting(holds, "level", "at least 1e-9 and below 0.5", level)
}

/// The score of a row on the edge of the band.
fn edge_score(level: f64) -> f64 {
    Tail::of(level).surprise()
}

impl Detector for Copula {
    built_in!("copula");

    fn policy(&self, features: usize) -> Result<Policy, Error> {
        check_level(self.level)?;
        Ok(Policy {
            threshold: Threshold::Raw(edge_score(self.level)),
            // Each half of the first column's ranks can leave the band on one side.
            clean_share: Some(self.level),
            seed: self.seed,
            // Ranks are among all the rows.
            sample_limit: usize::MAX,
            rows_to_keep: 1 << 20,
            numbers_only: true,
            holds_rows: true,
            ..Policy::new(features)
        })
    }

    fn fit_rows(&self, rows: &Rows, pool: &Pool) -> Result<Box<dyn Scorer>, Error> {
        let (count, features) = rows.dim();
        if features != 2 {
            return Err(Error::NotAPair(features));
        }
        ensure_room(count, WORKING_COLUMNS, "to fit a copula")?;
        let rows = rows.matrix()?;
        let columns = pool.try_map("rank", 0..2, |feature| {
            Ranked::new(rows.column(feature).to_vec(), feature, pool)
        })?;
        let [x, y] = <[Ranked; 2]>::try_from(columns).expect("there are two columns");
        let correlations = Correlations::of(&x, &y, pool)?;
        let fits = likelihood::fit_all(&x, &y, pool)?;
        // Of equals, the first family is taken.
        let candidates = fits.iter().rev();
        let best = candidates.max_by(|a, b| a.log_likelihood.total_cmp(&b.log_likelihood));
        let best = best.expect("there are four families").law.family();
        Ok(Box::new(FittedCopula {
            margins: [x.margin, y.margin],
            correlations,
            fits,
            family: self.family.unwrap_or(best),
            level: self.level,
        }))
    }
}

/// A fitted [`Copula`]: the training values of both columns, and how their ranks depend.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FittedCopula {
    margins: [Margin; 2],
    correlations: Correlations,
    fits: [FamilyFit; 4],
    family: Family,
    #[serde(deserialize_with = "checked_level")]
    level: f64,
}

fn checked_level<'de, D: serde::Deserializer<'de>>(from: D) -> Result<f64, D::Error> {
    let level = f64::deserialize(from)?;
    check_level(level).map_err(serde::de::Error::custom)?;
    Ok(level)
}

impl FittedCopula {
    pub(crate) fn features(&self) -> usize {
        self.margins.len()
    }

    /// The training values of each column.
    pub fn margins(&self) -> &[Margin; 2] {
        &self.margins
    }

    /// Those of the training rows.
    pub fn correlations(&self) -> Correlations {
        self.correlations
    }

    /// The best of each family, in the order of [`Family::ALL`].
    pub fn fits(&self) -> &[FamilyFit; 4] {
        &self.fits
    }

    /// The one that scores.
    pub fn chosen(&self) -> FamilyFit {
        self.fits[self.family as usize]
    }

    /// The conditional quantiles that make the band: its lower edge, the median, its upper edge.
    pub fn levels(&self) -> [f64; 3] {
        [self.level, 0.5, 1.0 - self.level]
    }

    /// Whether the columns move in opposite directions, so that the flags change corners.
    pub(crate) fn is_mirrored(&self) -> bool {
        let law = self.chosen().law;
        if law.is_independence() {
            self.correlations.kendall_tau_b < 0.0
        } else {
            law.theta() < 0.0
        }
    }

    /// Turns a pair of ranks into its tail and its score.
    fn judge(&self) -> impl Fn(f64, f64) -> (Tail, f64) + Sync {
        let (law, is_mirrored) = (self.chosen().law, self.is_mirrored());
        let edge = edge_score(self.level);
        move |u, v| {
            let tail = law.tail(u, v);
            let is_against_the_trend = u != 0.5 && ((u > 0.5) == tail.is_low) != is_mirrored;
            if is_against_the_trend {
                (tail, tail.surprise())
            } else {
                // Keeps the order of such rows, but below all that are flagged.
                (tail, edge * libm::tanh(tail.surprise() / edge))
            }
        }
    }

    /// The ranks of both columns, with NaN in both for a row that is not finite.
    fn ranks(&self, rows: ArrayView2<f64>) -> [Vec<f64>; 2] {
        let [mut us, mut vs] = [0, 1].map(|at| self.margins[at].ranks(rows.column(at)));
        for (row, (u, v)) in rows.outer_iter().zip(us.iter_mut().zip(&mut vs)) {
            if !(row[0].is_finite() && row[1].is_finite()) {
                (*u, *v) = (f64::NAN, f64::NAN);
            }
        }
        [us, vs]
    }
}

const DETAILS: &[Detail] = &[
    Detail::Number("U", 6),
    Detail::Number("V", 6),
    Detail::Number("LowerV", 6),
    Detail::Number("MedianV", 6),
    Detail::Number("UpperV", 6),
    Detail::Number("Conditional", 6),
    Detail::Word("Direction", &["low", "high"]),
];

impl Scorer for FittedCopula {
    fn score(&self, rows: ArrayView2<f64>, pool: &Pool) -> Result<Vec<f64>, Error> {
        let (mut scores, judge) = (vec![f64::NAN; rows.nrows()], self.judge());
        let parts = rows.axis_chunks_iter(Axis(0), TASK_ROWS);
        let parts = parts.zip(scores.chunks_mut(TASK_ROWS));
        pool.map("score", parts, |(rows, scores)| {
            let [us, vs] = self.ranks(rows);
            for (score, (u, v)) in scores.iter_mut().zip(us.into_iter().zip(vs)) {
                if !u.is_nan() {
                    *score = judge(u, v).1;
                }
            }
        })?;
        Ok(scores)
    }

    /// The highest score among the corners beyond the training values.
    fn ceiling(&self, pool: &Pool) -> Result<f64, Error> {
        let (low, high) = (f64::MIN, f64::MAX);
        let corners = ndarray::array![[low, low], [low, high], [high, low], [high, high]];
        let scores = self.score(corners.view(), pool)?;
        Ok(scores.into_iter().fold(0.0, f64::max))
    }

    fn describe(&self, _: usize) -> Description {
        report::describe(self)
    }

    fn as_details(&self) -> Option<&dyn Details> {
        Some(self)
    }
}

impl Details for FittedCopula {
    fn headings(&self) -> &'static [Detail] {
        DETAILS
    }

    fn values(&self, rows: ArrayView2<f64>, _: &[f64], pool: &Pool) -> Result<Columns, Error> {
        let (judge, edge) = (self.judge(), edge_score(self.level));
        fill_columns("describe", rows.nrows(), DETAILS.len(), TASK_ROWS, pool, |part| {
            let [us, vs] = self.ranks(rows.slice_axis(Axis(0), part.into()));
            let [mut lower, mut median, mut upper] =
                self.chosen().law.quantiles(self.levels(), &us);
            let [mut below, mut words] = [(); 2].map(|()| vec![f64::NAN; us.len()]);
            for (row, (&u, &v)) in us.iter().zip(&vs).enumerate() {
                if u.is_nan() {
                    [lower[row], median[row], upper[row]] = [f64::NAN; 3];
                    continue;
                }
                let (tail, score) = judge(u, v);
                below[row] = tail.below();
                words[row] = if score > edge { f64::from(!tail.is_low) } else { f64::NAN };
            }
            Ok(vec![us, vs, lower, median, upper, below, words])
        })
    }
}
