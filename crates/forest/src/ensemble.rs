//! An ensemble of nearest-neighbour detectors, each of which knows only a few rows.
//!
//! ```
//! use isogrove_forest::Population;
//! use isogrove_forest::ensemble::{NeighbourEnsemble, Params};
//! use isogrove_scheduler::Pool;
//! use ndarray::{Array2, array};
//!
//! let diagonal = Array2::from_shape_fn((500, 2), |(row, _)| row as f64);
//! let pool = Pool::sequential();
//! let ensemble = NeighbourEnsemble::fit(Population::all(diagonal.view()), Params::default(), &pool)?;
//! let scores = ensemble.score(array![[200.5, 200.5], [200.0, 300.0]].view(), &pool)?;
//!
//! assert!(scores[0] < 0.6 && scores[1] > 0.8);
//! # Ok::<(), isogrove_forest::Error>(())
//! ```
//!
//! A small sample seldom holds an anomaly, so the distance to its nearest row is a noisy but useful
//! score, and the mean over many samples is a good one. Fitting makes two such ensembles. The rough
//! first one sets the most distant rows aside, so that they neither vouch for each other in the
//! second nor stretch its units.

mod column;
mod panel;

use isogrove_scheduler::Pool;
use ndarray::{Array2, ArrayView2, Axis, ShapeBuilder};
use serde::{Deserialize, Serialize};

use self::column::{Column, Spread};
use self::panel::{Panel, Round};
use crate::{Error, InstructionSet, Population, draw_members, unusable_rows};

/// Fitting looks at no more rows than this.
pub const SURVEY_ROWS: usize = 4096;
/// The share of them that the first round sets aside.
const SET_ASIDE_PERCENT: usize = 15;
/// The typical distance is the median over this many of them.
const TYPICAL_ROWS: usize = 256;

/// Samples so small that even a tight cluster of anomalies is missing from most.
const FIRST_ROUND: Round = Round { samples: 64, sample: 8, first_stream: 0 };
const SECOND_ROUND: Round = Round { samples: 64, sample: 32, first_stream: FIRST_ROUND.samples };

// What rows are drawn for.
const FOR_SURVEY: u64 = 0xe0;
const FOR_TYPICAL: u64 = 0xe1;

/// How to fit a [`NeighbourEnsemble`]. The recipe is fixed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Params {
    /// Decides every random choice; 42 by default.
    pub seed: u64,
}

impl Default for Params {
    fn default() -> Self {
        let seed = crate::Params::default().seed;
        Self { seed }
    }
}

/// A fitted ensemble. Deserialising one checks it, and gives the same scores.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Stored")]
pub struct NeighbourEnsemble {
    panel: Panel,
    /// The distance that scores one half.
    typical: f64,
}

#[derive(Deserialize)]
struct Stored {
    panel: Panel,
    typical: f64,
}

impl TryFrom<Stored> for NeighbourEnsemble {
    type Error = &'static str;

    fn try_from(Stored { panel, typical }: Stored) -> Result<Self, Self::Error> {
        if panel.is_valid() && typical.is_finite() && typical > 0.0 {
            Ok(Self { panel, typical })
        } else {
            Err("the ensemble's samples are not valid")
        }
    }
}

impl NeighbourEnsemble {
    /// The result depends only on the usable rows and the seed, and the time does not depend on the
    /// number of rows.
    pub fn fit(
        population: Population,
        Params { seed }: Params,
        pool: &Pool,
    ) -> Result<Self, Error> {
        let survey = survey(population, seed, pool)?;
        let (survey, best) = (survey.view(), InstructionSet::best());
        let spreads = pool.map("measure", survey.axis_iter(Axis(1)), Spread::of)?;
        let fit_round = |round, rows: &[usize]| {
            let columns =
                pool.map("measure", spreads.iter().zip(survey.columns()), |(spread, values)| {
                    Column::new(spread, rows.iter().map(|&row| values[row]))
                })?;
            Ok::<_, Error>(Panel::draw(columns, survey, rows, round, seed))
        };

        let mut rows = Vec::from_iter(0..survey.nrows());
        let rough = fit_round(FIRST_ROUND, &rows)?.measure(survey, best, pool, |far| far)?;
        rows.sort_by(|&a, &b| rough[a].total_cmp(&rough[b]));
        rows.truncate(rows.len() - rows.len() * SET_ASIDE_PERCENT / 100);
        let panel = fit_round(SECOND_ROUND, &rows)?;

        let some = draw_members(TYPICAL_ROWS, survey.nrows(), seed, FOR_TYPICAL);
        let some = survey.select(Axis(0), &some);
        let mut distances = panel.measure(some.view(), best, pool, |far| far)?;
        distances.retain(|&distance| distance > 0.0);
        distances.sort_unstable_by(f64::total_cmp);
        let middle = distances.len().saturating_sub(1) / 2;
        let typical = distances.get(middle).copied().unwrap_or(1.0);
        Ok(Self { panel, typical })
    }

    /// The score of each row, from 0 to 1, and one half for a typical row. A row with a value that
    /// is not finite gets NaN.
    pub fn score(&self, rows: ArrayView2<f64>, pool: &Pool) -> Result<Vec<f64>, Error> {
        self.score_with(rows, InstructionSet::best(), pool)
    }

    /// Like [`score`](Self::score), on the caller's choice of instructions. All give the same bits.
    pub fn score_with(
        &self,
        rows: ArrayView2<f64>,
        instructions: InstructionSet,
        pool: &Pool,
    ) -> Result<Vec<f64>, Error> {
        let score = |distance| distance / (distance + self.typical);
        self.panel.measure(rows, instructions, pool, score)
    }

    /// How many columns a row must have.
    pub fn features(&self) -> usize {
        self.panel.features()
    }

    /// How many samples there are.
    pub fn samples(&self) -> usize {
        self.panel.samples().len()
    }

    /// How many rows each sample has.
    pub fn sample(&self) -> usize {
        self.panel.sample()
    }

    /// The mean distance, in ranges summed over the features, that scores one half.
    pub fn typical_distance(&self) -> f64 {
        self.typical
    }
}

/// A copy of the rows that fitting looks at, column after column.
fn survey(population: Population, seed: u64, pool: &Pool) -> Result<Array2<f64>, Error> {
    if population.len() == 0 {
        return Err(Error::NoRows);
    }
    if population.matrix.ncols() == 0 {
        return Err(Error::NoFeatures);
    }
    let members = draw_members(SURVEY_ROWS, population.len(), seed, FOR_SURVEY);
    let rows = Vec::from_iter(members.into_iter().map(|member| population.row(member)));
    let mut survey = Array2::zeros((rows.len(), population.matrix.ncols()).f());
    // A cache line's worth of columns at a time.
    let bands = population.matrix.axis_chunks_iter(Axis(1), 8);
    pool.map("survey", bands.zip(survey.axis_chunks_iter_mut(Axis(1), 8)), |(all, mut copy)| {
        for (&row, mut place) in rows.iter().zip(copy.rows_mut()) {
            place.assign(&all.row(row));
        }
    })?;
    let Some(place) = unusable_rows(survey.view()).next() else {
        return Ok(survey);
    };
    let column = survey.row(place).iter().take_while(|value| value.is_finite()).count();
    Err(Error::NotFinite { row: rows[place], column })
}
