//! Takes cells through one group's encoder to its scorer. `auto` has an encoder of its own, since it
//! also reads the cells as they are.

use isogrove_data::{Kind, Sparse, Values};
use isogrove_forest::Forest;
use isogrove_scheduler::Pool;
use ndarray::{Array1, ArrayView2, CowArray, Ix2};

use crate::detectors::FittedAuto;
use crate::encoder::{Encode, Encoder, is_numeric};
use crate::profile::{ColumnProfile, LevelNames};
use crate::survey::{ColumnSurvey, survey};
use crate::vocabulary::Vocabulary;
use crate::{Error, FittedGroup, Missing, Model, get_or_try_init};

impl Model {
    /// What is learnt of each column of some training `cells`, and the encoder that follows from it.
    pub(crate) fn learn_columns(
        &self,
        cells: &Values,
        names: &Vocabulary,
        pool: &Pool,
    ) -> Result<(Vec<ColumnProfile>, Encoder), Error> {
        let profiles = match cells {
            Values::Sparse(rows) if is_numeric(&self.schema) => sparse_profiles(rows, pool)?,
            _ => {
                let surveys = survey(cells.dense()?.view(), &self.schema, pool)?;
                pool.map("profile", &surveys, |own| ColumnProfile::of(own, &|id| names.get(id)))?
            }
        };
        let encoder = Encoder::new(&self.schema, &profiles, true);
        Ok((profiles, encoder))
    }

    pub(crate) fn columns<'a>(
        &self,
        group: &'a FittedGroup,
        pool: &Pool,
    ) -> Result<(&'a [ColumnProfile], &'a Encoder), Error> {
        if let Some(auto) = group.scorer_as::<FittedAuto>() {
            return Ok((auto.profiles(), &auto.encoder));
        }
        // Only complete numbers leave this until now, so there are no levels to name.
        let learn = || self.learn_columns(&group.kept()?, &Vocabulary::default(), pool);
        get_or_try_init(&group.columns, learn).map(|(profiles, encoder)| (&profiles[..], encoder))
    }

    /// What stands for a gap in each column that the scorer of `group` takes.
    pub fn imputed_values(&self, group: &FittedGroup, pool: &Pool) -> Result<Vec<f64>, Error> {
        let columns = &self.columns(group, pool)?.1.columns;
        Ok(columns.iter().map(|column| column.stand_ins(self.missing()).0).collect())
    }

    fn with_encode<T>(
        &self,
        group: &FittedGroup,
        pool: &Pool,
        work: impl FnOnce(Encode) -> T,
    ) -> T {
        let encoder = &|| Ok(self.columns(group, pool)?.1);
        work(Encode { is_numeric: is_numeric(&self.schema), missing: self.missing(), encoder })
    }

    /// `cells` as the group's forest or other scorer takes them.
    pub(crate) fn encode<'a>(
        &self,
        group: &FittedGroup,
        cells: ArrayView2<'a, f64>,
        pool: &Pool,
    ) -> Result<CowArray<'a, f64, Ix2>, Error> {
        self.with_encode(group, pool, |encode| encode.rows(cells))
    }

    /// The group's sample, as its scorer was fitted on it.
    pub(crate) fn encoded_sample<'a>(
        &self,
        group: &FittedGroup,
        pool: &Pool,
    ) -> Result<Values<'a>, Error> {
        self.encode_for_training(self.columns(group, pool)?.1, &group.kept()?, pool)
    }

    /// Sparse numbers stay sparse, since a zero is encoded as itself.
    pub(crate) fn encode_for_training<'a>(
        &self,
        encoder: &Encoder,
        cells: &Values,
        pool: &Pool,
    ) -> Result<Values<'a>, Error> {
        Ok(match cells {
            Values::Sparse(rows) if is_numeric(&self.schema) => {
                let mut copy = rows.select(&Vec::from_iter(0..rows.nrows()))?;
                encoder.encode_entries(&mut copy, self.missing(), false);
                Values::Sparse(copy)
            }
            _ => encoder.encode_for_training(cells.dense()?.view(), self.missing(), pool)?.into(),
        })
    }

    /// `None` unless the rows are sparse, and the group's scorer takes them so.
    pub(crate) fn score_sparse(
        &self,
        group: &FittedGroup,
        cells: &Values,
        pool: &Pool,
    ) -> Result<Option<Vec<f64>>, Error> {
        let (Values::Sparse(rows), Some(forest)) = (cells, group.scorer_as::<Forest>()) else {
            return Ok(None);
        };
        if !is_numeric(&self.schema) {
            return Ok(None);
        }
        let mut scores = forest.score_sparse(rows, pool)?;
        let unscored = Vec::from_iter((0..scores.len()).filter(|&row| scores[row].is_nan()));
        if self.missing() != Missing::Skip && !unscored.is_empty() {
            let mut copy = rows.select(&unscored)?;
            self.columns(group, pool)?.1.encode_entries(&mut copy, self.missing(), true);
            let again = forest.score_sparse(&copy, pool)?;
            unscored.into_iter().zip(again).for_each(|(row, score)| scores[row] = score);
        }
        Ok(Some(scores))
    }

    pub(crate) fn score_cells(
        &self,
        group: &FittedGroup,
        cells: ArrayView2<f64>,
        names: &LevelNames,
        pool: &Pool,
    ) -> Result<Vec<f64>, Error> {
        match group.scorer_as::<FittedAuto>() {
            Some(auto) => auto.score_cells(cells, names, self.missing(), pool),
            None => {
                self.with_encode(group, pool, |encode| encode.score(group.scorer(), cells, pool))
            }
        }
    }
}

/// The profiles of the dense matrix, of which a task holds one column at a time.
fn sparse_profiles(rows: &Sparse, pool: &Pool) -> Result<Vec<ColumnProfile>, Error> {
    const TASK_COLUMNS: usize = 256;
    let profile = |(places, values): (&[u32], &[f64])| {
        let mut cells = Array1::zeros(rows.nrows());
        places.iter().zip(values).for_each(|(&row, &value)| cells[row as usize] = value);
        ColumnProfile::of(&ColumnSurvey::of(cells.view(), Kind::Number), &|_| None)
    };
    let (columns, of_zeros) = (rows.transposed()?, profile((&[], &[])));
    let parts = pool.map("profile", (0..rows.ncols()).step_by(TASK_COLUMNS), |first| {
        let own = (first..rows.ncols().min(first + TASK_COLUMNS)).map(|column| columns.row(column));
        Vec::from_iter(
            own.map(|own| if own.0.is_empty() { of_zeros.clone() } else { profile(own) }),
        )
    })?;
    Ok(parts.into_iter().flatten().collect())
}
