//! Takes cells through one group's encoder to its scorer. `auto` has an encoder of its own, since it
//! also reads the cells as they are.

use isogrove_scheduler::Pool;
use ndarray::{Array2, ArrayView2, CowArray, Ix2};

use crate::detectors::FittedAuto;
use crate::encoder::{Encode, Encoder, is_numeric};
use crate::profile::{ColumnProfile, LevelNames};
use crate::survey::survey;
use crate::vocabulary::Vocabulary;
use crate::{Error, FittedGroup, Model, get_or_try_init};

impl Model {
    /// What is learnt of each column of some training `cells`, and the encoder that follows from it.
    pub(crate) fn learn_columns(
        &self,
        cells: ArrayView2<f64>,
        names: &Vocabulary,
        pool: &Pool,
    ) -> Result<(Vec<ColumnProfile>, Encoder), Error> {
        let surveys = survey(cells, &self.schema, pool)?;
        let profiles =
            pool.map("profile", &surveys, |own| ColumnProfile::of(own, &|id| names.get(id)))?;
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
        let learn = || {
            self.learn_columns(group.sample().ok_or(Error::NoSample)?, &Vocabulary::default(), pool)
        };
        get_or_try_init(&group.columns, learn).map(|(profiles, encoder)| (&profiles[..], encoder))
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
    pub(crate) fn encoded_sample(
        &self,
        group: &FittedGroup,
        pool: &Pool,
    ) -> Result<Array2<f64>, Error> {
        let sample = group.sample().ok_or(Error::NoSample)?;
        self.columns(group, pool)?.1.encode_for_training(sample, self.missing(), pool)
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
