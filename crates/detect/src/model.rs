//! A fitted detector for each category, with the columns that they need and a threshold.

use std::sync::{Arc, OnceLock};

use isogrove_data::{Block, Column, Schema};
use isogrove_forest::Forest;
use isogrove_scheduler::Pool;

use crate::calibration::cross_validated;
use crate::grouping::share_out;
use crate::{
    Detail, Detector, Error, FittedGroup, Group, Missing, Policy, Rows, ScoreQuantiles, Settings,
    Threshold, get_or_try_init, rank,
};

/// What fitting gives. It scores, flags, explains and checks rows, and can be saved and updated.
///
/// Whoever can read a saved model can read its [sample](Group::sample) of the training rows.
#[derive(Clone, Debug)]
pub struct Model {
    pub(crate) settings: Settings,
    pub(crate) policy: Policy,
    pub(crate) schema: Schema,
    /// Both in order of name. The first is not empty.
    pub(crate) groups: Vec<FittedGroup>,
    pub(crate) small_groups: Vec<Group>,
}

impl Model {
    /// What was fitted.
    pub fn detector(&self) -> &dyn Detector {
        self.settings.detector()
    }

    /// The columns that it was trained on.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The categories that have a detector, in order of name, or else one group without a name.
    pub fn groups(&self) -> &[FittedGroup] {
        &self.groups
    }

    /// The categories that have too few rows for a detector, until updates bring more.
    pub fn small_groups(&self) -> &[Group] {
        &self.small_groups
    }

    /// The place among [`groups`](Self::groups) of the category `name`.
    pub fn find_group(&self, name: &[u8]) -> Option<usize> {
        self.groups.binary_search_by(|group| group.name().cmp(name)).ok()
    }

    /// Whether it was fitted by category.
    pub fn has_categories(&self) -> bool {
        self.schema.category.is_some()
    }

    /// The columns that the detector adds to the score table.
    pub fn details(&self) -> &'static [Detail] {
        self.groups[0].scorer.as_details().map_or(&[], |details| details.headings())
    }

    /// What is flagged.
    pub fn threshold(&self) -> Threshold {
        self.policy.threshold
    }

    /// The share of clean rows that are flagged, where the detector's theory fixes it.
    pub fn clean_share(&self) -> Option<f64> {
        self.policy.clean_share
    }

    /// See [`Settings::cluster_size`].
    pub fn cluster_size(&self) -> f64 {
        self.settings.cluster_size
    }

    /// What becomes of rows with gaps.
    pub fn missing(&self) -> Missing {
        self.settings.missing
    }

    /// Changes the settings that do not need a new fit: the threshold, the cluster size, and what
    /// becomes of rows with gaps. The detector stays.
    pub fn adjust(&mut self, change: impl FnOnce(Settings) -> Settings) -> Result<(), Error> {
        let detector = self.settings.detector.clone();
        let settings = Settings { detector, ..change(self.settings.clone()) };
        (self.policy, self.settings) = (settings.policy(self.schema.features.len())?, settings);
        self.groups.iter_mut().for_each(|group| group.centres = OnceLock::new());
        Ok(())
    }

    /// Gives the first places in each plain forest to the trees of an `earlier` model.
    pub fn keep_trees_of(&mut self, earlier: &Self) -> Result<(), Error> {
        for group in &mut self.groups {
            let before = earlier.find_group(group.name()).map(|place| &earlier.groups[place]);
            let trees = before.and_then(FittedGroup::scorer_as::<Forest>);
            if let Some((forest, trees)) = group.scorer_as::<Forest>().zip(trees) {
                (group.scorer, group.quantiles) = (Arc::new(forest.after(trees)?), OnceLock::new());
            }
        }
        Ok(())
    }

    /// How the training rows of each of [`groups`](Self::groups) scored. The first call may have to
    /// work that out.
    pub(crate) fn quantiles(&self, pool: &Pool) -> Result<Vec<&ScoreQuantiles>, Error> {
        if let Some(known) = self.groups.iter().map(|group| group.quantiles.get()).collect() {
            return Ok(known);
        }
        let size = |group: &&FittedGroup| group.rows_fitted;
        share_out("calibrate", &self.groups, size, pool, |group| {
            get_or_try_init(&group.quantiles, || {
                let sample = group.sample().ok_or(Error::NoSample)?;
                let scores = group.score(sample, self.missing(), pool)?;
                let (ceiling, ranking) = (group.scorer.ceiling(pool)?, rank(&scores, pool)?);
                let found = ScoreQuantiles::of_ranked(&scores, &ranking, ceiling, self.threshold());
                Ok(found?.calibrated(self.held_out_scores(group, &Rows::all(sample), pool)?))
            })
        })
    }

    /// The scores that `rows`, a uniform sample of the group's, would get had they not been trained
    /// on, unless their training scores are near enough.
    pub(crate) fn held_out_scores(
        &self,
        group: &FittedGroup,
        rows: &Rows,
        pool: &Pool,
    ) -> Result<Option<Vec<f64>>, Error> {
        if let Some(own) = group.scorer.as_held_out() {
            return own.scores(rows, pool);
        } else if group.rows_fitted > self.policy.cross_validate_up_to {
            return Ok(None);
        }
        let scores =
            cross_validated(rows.matrix()?.view(), self.policy.seed, pool, |training, held_out| {
                self.detector().fit_rows(&Rows::all(training), pool)?.score(held_out, pool)
            });
        match scores {
            // A fold can be degenerate though the whole is not.
            Err(Error::Feature { .. } | Error::NoConvergence(_)) => Ok(None),
            scores => scores,
        }
    }

    pub(crate) fn find_any_group(&self, name: &[u8]) -> Option<&Group> {
        let small = self.small_groups.binary_search_by(|group| group.name().cmp(name)).ok();
        let fitted = self.find_group(name).map(|place| &self.groups[place].group);
        fitted.or(small.map(|place| &self.small_groups[place]))
    }

    pub(crate) fn check_schema(&self, given: &Schema) -> Result<(), Error> {
        let name = |column: &Column| column.name.as_deref().map(str::to_lowercase);
        let differ = |(own, given): &(&Column, &Column)| {
            own != given && name(own).zip(name(given)).is_some_and(|(own, given)| own != given)
        };
        let other = self.schema.features.iter().zip(&given.features).find(differ);
        other.map_or(Ok(()), |(own, given)| {
            Err(Error::OtherColumn(own.clone().into(), given.clone().into()))
        })
    }

    pub(crate) fn check_block(&self, block: &Block) -> Result<(), Error> {
        let (rows, features) = block.dim();
        Error::check_width(self.schema.features.len(), features)?;
        let fits = block.categories().map(|all| all.len()) == self.has_categories().then_some(rows);
        fits.then_some(()).ok_or(Error::CategoryMismatch)
    }

    pub(crate) fn locate(&self, error: Error, group: &Group) -> Error {
        error.located(&self.schema.features, &group.name)
    }

    /// An error if the detector cannot do `job`.
    pub(crate) fn allow(&self, job: &'static str) -> Result<(), Error> {
        let refusal = self.policy.unsupported.iter().find(|(name, _)| *name == job);
        let detector = self.detector().name();
        refusal.map_or(Ok(()), |&(_, why)| Err(Error::Unsupported { job, detector, why }))
    }
}
