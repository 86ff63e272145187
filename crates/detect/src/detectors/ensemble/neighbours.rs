//! An ensemble of nearest-neighbour detectors, each of which knows only a few rows.
//!
//! A small sample seldom holds an anomaly, so the distance to its nearest row is a noisy but useful
//! score, and the mean over many samples is a good one. Fitting makes two such ensembles. The rough
//! first one sets the most distant rows aside, so that they neither vouch for each other in the
//! second nor stretch its units.

use isogrove_data::simd::InstructionSet;
use isogrove_data::{
    Population, column_ranges, draw_members, gather, gather_on, incomplete_rows, order_statistic,
};
use isogrove_scheduler::Pool;
use ndarray::{Array2, ArrayView2, Axis};
use serde::{Deserialize, Serialize};

use super::column::{Column, Spread};
use super::samples::{ReferenceSamples, Round};
use crate::{Columns, Error};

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

/// Distances to the nearest row of many small samples. The recipe is fixed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ensemble {
    pub(super) seed: u64,
}

impl Ensemble {
    setters! {
        /// Decides every random choice; 42 by default.
        seed(seed: u64) => seed = seed;
    }
}

impl Default for Ensemble {
    fn default() -> Self {
        Self { seed: 42 }
    }
}

/// A fitted ensemble. Deserialising one checks it, and gives the same scores.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Stored")]
pub struct NeighbourEnsemble {
    #[serde(rename = "panel")]
    samples: ReferenceSamples,
    /// The distance that scores one half.
    typical: f64,
}

#[derive(Deserialize)]
struct Stored {
    #[serde(rename = "panel")]
    samples: ReferenceSamples,
    typical: f64,
}

impl TryFrom<Stored> for NeighbourEnsemble {
    type Error = &'static str;

    fn try_from(Stored { samples, typical }: Stored) -> Result<Self, Self::Error> {
        if samples.is_valid() && typical.is_finite() && typical > 0.0 {
            Ok(Self { samples, typical })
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
        Ensemble { seed }: Ensemble,
        pool: &Pool,
    ) -> Result<Self, Error> {
        let survey = survey(population, seed, pool)?;
        let (survey, best) = (survey.view(), InstructionSet::best());
        let ranges = column_ranges(survey);
        let spreads =
            pool.map("measure", survey.axis_iter(Axis(1)).zip(&ranges), |(values, &range)| {
                Spread::of(values, range)
            })?;
        let fit_round = |round, rows: &[usize], ranges: &[[f64; 2]]| {
            let columns =
                spreads.iter().zip(ranges).map(|(spread, &range)| Column::new(spread, range));
            ReferenceSamples::draw(columns.collect(), survey, rows, round, seed)
        };

        let mut rows = Vec::from_iter(0..survey.nrows());
        let rough =
            fit_round(FIRST_ROUND, &rows, &ranges).measure(survey, best, pool, |far| far)?;
        rows.sort_by(|&a, &b| rough[a].total_cmp(&rough[b]));
        rows.truncate(rows.len() - rows.len() * SET_ASIDE_PERCENT / 100);
        let samples = fit_round(SECOND_ROUND, &rows, &column_ranges(gather(survey, &rows).view()));

        let some = draw_members(TYPICAL_ROWS, survey.nrows(), seed, FOR_TYPICAL);
        let some = gather(survey, &some);
        let mut distances = samples.measure(some.view(), best, pool, |far| far)?;
        distances.retain(|&distance| distance > 0.0);
        let middle = distances.len().checked_sub(1).map(|last| last / 2);
        let typical = middle.map_or(1.0, |middle| order_statistic(&mut distances, middle));
        Ok(Self { samples, typical })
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
        self.samples.measure(rows, instructions, pool, score)
    }

    /// A column for each feature: its part of each row's distance, in typical distances.
    pub fn distance_by_feature(
        &self,
        rows: ArrayView2<f64>,
        pool: &Pool,
    ) -> Result<Columns, Error> {
        self.samples.measure_by_feature(rows, self.typical, pool)
    }

    /// How many columns a row must have.
    pub fn features(&self) -> usize {
        self.samples.features()
    }

    /// How many samples there are.
    pub fn samples(&self) -> usize {
        self.samples.samples().len()
    }

    /// How many rows each sample has.
    pub fn sample(&self) -> usize {
        self.samples.sample()
    }

    /// The mean distance, in ranges summed over the features, that scores one half.
    pub fn typical_distance(&self) -> f64 {
        self.typical
    }
}

/// A copy of the rows that fitting looks at.
fn survey(population: Population, seed: u64, pool: &Pool) -> Result<Array2<f64>, Error> {
    if population.is_empty() {
        return Err(Error::NoRows);
    }
    if population.matrix().ncols() == 0 {
        return Err(isogrove_forest::Error::NoFeatures.into());
    }
    let members = draw_members(SURVEY_ROWS, population.len(), seed, FOR_SURVEY);
    let rows = Vec::from_iter(members.into_iter().map(|member| population.row(member)));
    let survey = gather_on(population.matrix(), &rows, pool)?;
    let Some(place) = incomplete_rows(survey.view()).next() else {
        return Ok(survey);
    };
    let column = survey.row(place).iter().take_while(|value| value.is_finite()).count();
    Err(isogrove_forest::Error::NotFinite { row: rows[place], column }.into())
}
