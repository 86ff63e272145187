//! Turns cells as they come into the finite numbers that a detector takes.

use isogrove_data::random::{below, stream};
use isogrove_data::{Kind, Schema, Sparse, gather, incomplete_rows, is_invalid};
use isogrove_scheduler::Pool;
use ndarray::{
    Array2, ArrayView1, ArrayView2, ArrayViewMut1, ArrayViewMut2, Axis, CowArray, Ix2, ShapeBuilder,
};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::calendar::Part;
use crate::profile::ColumnProfile;
use crate::rows::{ensure_room, fill_columns, task_rows};
use crate::{Error, Missing, Scorer, light_task_rows};

/// One column of the matrix that a detector gets.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Encoding {
    /// The cells that it is made from.
    pub(crate) feature: usize,
    pub(crate) form: Form,
    /// Stands for an ordinary cell, such as a gap where there are often gaps.
    pub(crate) typical: f64,
    /// Stands for a cell that its column should not have, such as text among numbers.
    pub(crate) odd: f64,
    pub(crate) gaps_are_typical: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Form {
    Number,
    /// A date, which is typical if it is later than this.
    Until(f64),
    Part(Part),
    /// The ids of the common levels, and the number for each and then for any other.
    Levels(Vec<f64>, Vec<f64>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Encoder {
    pub(crate) columns: Vec<Encoding>,
}

impl Encoder {
    /// Without `whole_dates`, a date counts only by its weekday and hour.
    pub(crate) fn new(schema: &Schema, profiles: &[ColumnProfile], whole_dates: bool) -> Self {
        let mut columns = Vec::new();
        for (feature, (column, profile)) in schema.features.iter().zip(profiles).enumerate() {
            let gaps_are_typical = profile.often_has_gaps();
            let mut add = |form, typical, [low, high]: [f64; 2]| {
                let beyond = if low < high { high / 2.0 - low / 2.0 } else { high.abs().max(1.0) };
                let odd = (high + beyond).min(f64::MAX);
                columns.push(Encoding { feature, form, typical, odd, gaps_are_typical });
            };
            match column.kind {
                Kind::Category => {
                    for codes in level_codes(profile, feature) {
                        let (typical, highest) =
                            (codes[0], codes.iter().copied().fold(0.0, f64::max));
                        let ids = profile.levels.iter().map(|level| level.id).collect();
                        add(Form::Levels(ids, codes), typical, [0.0, highest]);
                    }
                }
                Kind::Date => {
                    if whole_dates {
                        add(Form::Until(profile.range[1]), profile.median, profile.range);
                    }
                    for (part, last) in [(Part::Weekday, 6.0), (Part::Hour, 23.0)] {
                        if profile.parts.contains(&part) {
                            add(Form::Part(part), part.of(profile.median), [0.0, last]);
                        }
                    }
                }
                _ => add(Form::Number, profile.median, profile.range),
            }
        }
        if columns.is_empty() {
            let (form, gaps_are_typical) = (Form::Until(f64::MIN), true);
            columns.push(Encoding { feature: 0, form, typical: 0.0, odd: 0.0, gaps_are_typical });
        }
        Self { columns }
    }

    /// An infinity would stretch its column's range without end, so here it is a cell of no kind.
    pub(crate) fn encode_for_training(
        &self,
        cells: ArrayView2<f64>,
        missing: Missing,
        pool: &Pool,
    ) -> Result<Array2<f64>, Error> {
        ensure_room(cells.nrows(), self.columns.len(), "to train on")?;
        let (mut matrix, rows) =
            (Array2::zeros((cells.nrows(), self.columns.len())), task_rows(self.columns.len()));
        let tasks =
            cells.axis_chunks_iter(Axis(0), rows).zip(matrix.axis_chunks_iter_mut(Axis(0), rows));
        pool.map("encode", tasks, |(cells, places)| self.fill(cells, places, missing, false))?;
        Ok(matrix)
    }

    /// An infinity counts as the farthest number. A row that is to be skipped keeps a NaN.
    pub(crate) fn encode(&self, cells: ArrayView2<f64>, missing: Missing) -> Array2<f64> {
        let mut matrix = Array2::zeros((cells.nrows(), self.columns.len()).f());
        self.fill(cells, matrix.view_mut(), missing, true);
        if missing == Missing::Skip {
            incomplete_rows(cells).for_each(|row| matrix[[row, 0]] = f64::NAN);
        }
        matrix
    }

    /// Encodes sparse rows in place. Every column must be a plain number.
    pub(crate) fn encode_entries(&self, rows: &mut Sparse, missing: Missing, is_scoring: bool) {
        rows.change_entries(|column, cell| {
            encoded(cell, self.columns[column].stand_ins(missing), is_scoring, |value| value)
        });
    }

    fn fill(
        &self,
        cells: ArrayView2<f64>,
        mut matrix: ArrayViewMut2<f64>,
        missing: Missing,
        is_scoring: bool,
    ) {
        for (column, places) in self.columns.iter().zip(matrix.columns_mut()) {
            column.fill(cells, places, missing, is_scoring);
        }
    }

    pub(crate) fn is_sound(&self, features: usize) -> bool {
        self.columns.iter().all(|column| {
            let has_codes = match &column.form {
                Form::Levels(ids, codes) => codes.len() == ids.len() + 1,
                _ => true,
            };
            has_codes
                && column.feature < features
                && column.typical.is_finite()
                && column.odd.is_finite()
        })
    }
}

impl Encoding {
    /// What stands for a gap, and for a cell of another kind.
    pub(crate) fn stand_ins(&self, missing: Missing) -> (f64, f64) {
        let odd = if missing == Missing::Median { self.typical } else { self.odd };
        (if self.gaps_are_typical { self.typical } else { odd }, odd)
    }

    fn fill(
        &self,
        cells: ArrayView2<f64>,
        places: ArrayViewMut1<f64>,
        missing: Missing,
        is_scoring: bool,
    ) {
        let job = (cells.column(self.feature), places, missing, is_scoring);
        match &self.form {
            Form::Number => self.fill_by(job, |value| value),
            Form::Until(latest) => {
                self.fill_by(job, |date| if date > *latest { self.typical } else { date })
            }
            Form::Part(part) => self.fill_by(job, |date| part.of(date)),
            Form::Levels(ids, codes) => {
                let by_id = FxHashMap::from_iter(ids.iter().map(|&id| id as u64).zip(codes));
                self.fill_by(job, |id| **by_id.get(&(id as u64)).unwrap_or(&&codes[ids.len()]));
            }
        }
    }

    #[inline(always)]
    fn fill_by(
        &self,
        (cells, mut places, missing, is_scoring): (
            ArrayView1<f64>,
            ArrayViewMut1<f64>,
            Missing,
            bool,
        ),
        of_value: impl Fn(f64) -> f64,
    ) {
        let stand_ins = self.stand_ins(missing);
        places.zip_mut_with(&cells, |place, &cell| {
            *place = encoded(cell, stand_ins, is_scoring, &of_value)
        });
    }
}

#[inline(always)]
fn encoded(
    cell: f64,
    (gap, odd): (f64, f64),
    is_scoring: bool,
    of_value: impl Fn(f64) -> f64,
) -> f64 {
    match cell {
        _ if cell.is_finite() => of_value(cell),
        _ if is_invalid(cell) => odd,
        _ if cell.is_nan() => gap,
        _ if is_scoring => of_value(cell.clamp(f64::MIN, f64::MAX)),
        _ => odd,
    }
}

/// For each column that a category becomes, the number of each common level and then of any other.
fn level_codes(profile: &ColumnProfile, feature: usize) -> Vec<Vec<f64>> {
    let count = profile.levels.len();
    let rarity = |rows: u64| libm::log(profile.counts[0].max(1) as f64 / rows.max(1) as f64);
    let mut by_frequency = Vec::from_iter(profile.counts[..count].iter().map(|&rows| rarity(rows)));
    by_frequency.push(if count == 0 { 0.0 } else { rarity(2) });
    if count == 2 {
        by_frequency[1] = by_frequency[1].max(by_frequency[2] / 8.0);
    }
    if count <= 2 {
        return vec![by_frequency];
    }
    // By frequency alone, levels that are equally common could not be told apart.
    let (mut shuffled, rng) =
        (Vec::from_iter((0..=count).map(|code| code as f64)), &mut stream(feature as u64, 0));
    (1..count).rev().for_each(|place| shuffled.swap(place, below(place + 1, rng)));
    vec![by_frequency, shuffled]
}

/// Whether a detector takes complete rows of `schema` as they are.
pub(crate) fn is_numeric(schema: &Schema) -> bool {
    schema.features.iter().all(|column| matches!(column.kind, Kind::Number | Kind::Boolean))
}

/// Encodes rows for one scorer, and asks for the encoder only if they need it.
pub(crate) struct Encode<'a, 'b> {
    pub(crate) is_numeric: bool,
    pub(crate) missing: Missing,
    pub(crate) encoder: &'a (dyn Fn() -> Result<&'b Encoder, Error> + Sync),
}

impl Encode<'_, '_> {
    pub(crate) fn rows<'a>(
        &self,
        cells: ArrayView2<'a, f64>,
    ) -> Result<CowArray<'a, f64, Ix2>, Error> {
        if self.is_numeric
            && (self.missing == Missing::Skip || incomplete_rows(cells).next().is_none())
        {
            return Ok(cells.into());
        }
        Ok((self.encoder)()?.encode(cells, self.missing).into())
    }

    /// Numbers are scored as they are, and then again where they have gaps. So complete rows cost no
    /// extra pass.
    pub(crate) fn score(
        &self,
        scorer: &dyn Scorer,
        cells: ArrayView2<f64>,
        pool: &Pool,
    ) -> Result<Vec<f64>, Error> {
        if !self.is_numeric {
            return self.score_copies(scorer, cells, pool);
        }
        let mut scores = scorer.score(cells, pool)?;
        // Without an early exit, this vectorises.
        let has_gap = |part: &[f64]| part.iter().fold(false, |any, score| any | score.is_nan());
        let parts = scores.chunks(light_task_rows(scores.len(), pool));
        if self.missing != Missing::Skip && pool.map("find gaps", parts, has_gap)?.contains(&true) {
            let unscored = Vec::from_iter((0..scores.len()).filter(|&row| scores[row].is_nan()));
            for part in unscored.chunks(task_rows(cells.ncols()) * 8 * pool.workers()) {
                let again = self.score_copies(scorer, gather(cells, part).view(), pool)?;
                part.iter().zip(again).for_each(|(&row, score)| scores[row] = score);
            }
        }
        Ok(scores)
    }

    fn score_copies(
        &self,
        scorer: &dyn Scorer,
        cells: ArrayView2<f64>,
        pool: &Pool,
    ) -> Result<Vec<f64>, Error> {
        let encoder = (self.encoder)()?;
        let task_rows = task_rows(encoder.columns.len());
        let mut columns = fill_columns("score", cells.nrows(), 1, task_rows, pool, |part| {
            let rows = encoder.encode(cells.slice_axis(Axis(0), part.into()), self.missing);
            Ok(vec![scorer.score(rows.view(), &Pool::sequential())?])
        })?;
        Ok(columns.remove(0))
    }
}
