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
use super::{Detail, Form, Method, Needs, Report, Scorer};
use crate::calibration::cross_validated;
use crate::{Error, Rows, Threshold};

/// The rows in a task that evaluates a few special functions for each.
const TASK_ROWS: usize = 4096;

/// The settings of the copula detector, which takes exactly two features.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Copula {
    /// `None`, the default, takes the family with the highest likelihood.
    pub family: Option<Family>,
    /// The band runs from this conditional quantile to one minus it. 0.05 by default.
    pub level: f64,
    /// Decides which rows a model keeps, if it cannot keep them all.
    pub seed: u64,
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

impl Method for Copula {
    type Scorer = FittedCopula;

    fn check(&self) -> Result<(), Error> {
        check_level(self.level)
    }

    fn default_threshold(&self) -> Threshold {
        Threshold::Raw(edge_score(self.level))
    }

    fn seed(&self) -> u64 {
        self.seed
    }

    fn rows_to_keep(&self) -> usize {
        1 << 20
    }

    /// Ranks are among all the rows.
    fn needs(&self, _: usize) -> Needs {
        Needs::Reads(usize::MAX)
    }

    /// Among few rows, the chosen family and its parameter follow the very rows that they score.
    fn held_out_scores(
        &self,
        _: &FittedCopula,
        rows: &Rows,
        pool: &Pool,
    ) -> Result<Option<Vec<f64>>, Error> {
        match cross_validated(self, rows, 2000, pool) {
            // A fold can be degenerate though the whole is not.
            Err(Error::Constant { .. } | Error::NoConvergence(_)) => Ok(None),
            scores => scores,
        }
    }

    fn fit(&self, rows: &Rows, pool: &Pool) -> Result<FittedCopula, Error> {
        let (matrix, population) = (rows.matrix(), rows.population()?);
        if matrix.ncols() != 2 {
            return Err(Error::NotAPair(matrix.ncols()));
        }
        let columns = pool.try_map("rank", 0..2, |feature| {
            let members = 0..population.len();
            let values = members.map(|member| matrix[[population.row(member), feature]]);
            Ranked::new(values.collect(), feature, pool)
        })?;
        let [x, y] = <[Ranked; 2]>::try_from(columns).expect("there are two columns");
        let correlations = Correlations::of(&x, &y, pool)?;
        let fits = likelihood::fit_all(&x, &y, pool)?;
        // Of equals, the first family is taken.
        let candidates = fits.iter().rev();
        let best = candidates.max_by(|a, b| a.log_likelihood.total_cmp(&b.log_likelihood));
        let best = best.expect("there are four families").law.family();
        Ok(FittedCopula {
            margins: [x.margin, y.margin],
            correlations,
            fits,
            family: self.family.unwrap_or(best),
            level: self.level,
        })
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

const fn share(name: &'static str) -> Detail {
    let form = Form::Decimals(6);
    Detail { name, form }
}

const DETAILS: &[Detail] = &[
    share("U"),
    share("V"),
    share("LowerV"),
    share("MedianV"),
    share("UpperV"),
    share("Conditional"),
    Detail { name: "Direction", form: Form::Words(&["low", "high"]) },
];

impl Scorer for FittedCopula {
    fn features(&self) -> usize {
        2
    }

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

    fn parameters(&self) -> serde_json::Value {
        report::parameters(self)
    }

    fn report(&self) -> Report {
        report::report(self)
    }

    /// Each half of the first column's ranks can leave the band on one side.
    fn clean_share(&self) -> Option<f64> {
        Some(self.level)
    }

    fn details(&self) -> &'static [Detail] {
        DETAILS
    }

    fn detail_values(
        &self,
        rows: ArrayView2<f64>,
        _: &[f64],
        pool: &Pool,
    ) -> Result<Vec<Vec<f64>>, Error> {
        let (judge, edge) = (self.judge(), edge_score(self.level));
        let mut columns: [_; DETAILS.len()] = std::array::from_fn(|_| vec![0.0; rows.nrows()]);
        let mut pieces = columns.each_mut().map(|all| all.chunks_mut(TASK_ROWS));
        let parts = rows.axis_chunks_iter(Axis(0), TASK_ROWS).map(|rows| {
            let next = pieces.each_mut().map(|pieces| pieces.next());
            (rows, next.map(|piece| piece.expect("there is a value a row")))
        });
        pool.map("describe", parts, |(rows, mut columns)| {
            let [us, vs] = self.ranks(rows);
            let bands = self.chosen().law.quantiles(self.levels(), &us);
            for (row, (u, v)) in us.into_iter().zip(vs).enumerate() {
                let mut values = [f64::NAN; DETAILS.len()];
                if !u.is_nan() {
                    let (tail, score) = judge(u, v);
                    let [lower, median, upper] = bands.each_ref().map(|band| band[row]);
                    let word = (score > edge).then_some(f64::from(!tail.is_low));
                    let word = word.unwrap_or(f64::NAN);
                    values = [u, v, lower, median, upper, tail.below(), word];
                }
                for (column, value) in columns.iter_mut().zip(values) {
                    column[row] = value;
                }
            }
        })?;
        Ok(columns.into())
    }

    fn kernel(&self, _: usize) -> String {
        format!("{} copula on ranks", self.family.name())
    }
}
