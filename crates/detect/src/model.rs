//! A fitted detector for each category, with the columns that they need and a threshold.

use std::sync::{Arc, OnceLock};

use isogrove_data::{Block, Column, Kind, Schema};
use isogrove_forest::Forest;

use crate::{Detail, Detector, Error, FittedGroup, Group, Missing, Policy, Settings, Threshold};

/// What fitting gives. It scores, flags, explains and checks rows, and can be saved and updated.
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

    /// Whether its score table has reasons without being asked.
    pub fn gives_reasons(&self) -> bool {
        self.policy.takes_cells
    }

    /// Whether it can say why a row is flagged.
    pub fn can_give_reasons(&self) -> bool {
        self.allow("explain").is_ok()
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
        match self.settings.missing {
            Missing::Score if self.policy.numbers_only => Missing::Skip,
            given => given,
        }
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

    /// The category `name` among [`small_groups`](Self::small_groups).
    pub fn find_small_group(&self, name: &[u8]) -> Option<&Group> {
        let find =
            |name: &[u8]| self.small_groups.binary_search_by(|own| own.name().cmp(name)).ok();
        find(name).or_else(|| find(&Group::masked(name))).map(|place| &self.small_groups[place])
    }

    pub(crate) fn find_any_group(&self, name: &[u8]) -> Option<&Group> {
        let fitted = self.find_group(name).map(|place| &self.groups[place].group);
        fitted.or_else(|| self.find_small_group(name))
    }

    /// Whether its file holds training rows: because it is [updatable](Settings::updatable), or
    /// because its detector scores with them.
    pub fn saves_rows(&self) -> bool {
        self.settings.updatable || self.policy.holds_rows
    }

    pub(crate) fn check_schema(&self, given: &Schema) -> Result<(), Error> {
        let name = |column: &Column| column.name.as_deref().map(str::to_lowercase);
        let differ = |(own, given): &(&Column, &Column)| {
            let is_text = |column: &Column| column.kind == Kind::Category;
            is_text(own) != is_text(given)
                || own != given
                    && name(own).zip(name(given)).is_some_and(|(own, given)| own != given)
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
