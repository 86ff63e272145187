//! Fitting and updating: the one way from a dataset to a model.

mod external_sort;
mod training;

use std::collections::BTreeSet;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use isogrove_data::{Dataset, InMemory, Kind, memory};
use isogrove_scheduler::Pool;

use self::external_sort::ExternalSort;
use self::training::{TrainingSet, collect};
use crate::built_in::with_built_in;
use crate::encoder::is_numeric;
use crate::grouping::share_out;
use crate::rows::Source;
use crate::vocabulary::Vocabulary;
use crate::{
    Error, FittedGroup, Group, Model, Rows, ScoreQuantiles, Scored, Settings, default_pool, rank,
};

/// The scores that all groups together hold in memory while they are sorted.
const SORTED_SCORES: usize = 1 << 21;
/// Rows with categories or dates are copied and grow wider, so no more than this many are fitted on.
const ENCODED_ROWS: usize = 1 << 16;

/// A model, and its verdict on its own training rows.
#[derive(Debug)]
#[non_exhaustive]
pub struct Detection {
    /// What was fitted.
    pub model: Model,
    /// The scores, in the order of the rows.
    pub scored: Scored,
    /// The rows in order of score, as [`rank`] gives them.
    pub ranking: Vec<u32>,
    /// The wall time of fitting.
    pub fit_time: Duration,
    /// The wall time of scoring. The rest of the call was spent on ranking.
    pub score_time: Duration,
}

impl Settings {
    /// [`fit_on`](Self::fit_on) every CPU.
    pub fn fit(&self, data: &dyn Dataset) -> Result<Model, Error> {
        self.fit_on(data, default_pool())
    }

    /// Learns what is normal from `data`, apart for each category if it has any. Of a long dataset,
    /// only the rows that the detector needs are held. The model is the same on every pool.
    pub fn fit_on(&self, data: &dyn Dataset, pool: &Pool) -> Result<Model, Error> {
        let mut model = self.train(data, pool)?;
        model.groups.iter_mut().for_each(FittedGroup::turn_to_new_rows);
        Ok(model)
    }

    /// Fits on `data`, and scores, flags and ranks those same rows. Their scores set the threshold, so
    /// that [`Threshold::Auto`](crate::Threshold::Auto) is their 99th percentile.
    pub fn detect(&self, data: &dyn InMemory, pool: &Pool) -> Result<Detection, Error> {
        let start = Instant::now();
        let (schema, block) = (data.columns(), data.block());
        let mut model = self.train(&(&*schema, block.reborrow()), pool)?;
        let fit_time = start.elapsed();
        let mut scored = model.score_rows(&block, None, pool)?;
        let score_time = start.elapsed() - fit_time;
        scored.details = model.detail_values(&block, &scored, pool)?;
        let ranking = rank(&scored.scores, pool)?;

        let mut by_group = vec![Vec::new(); model.groups.len()];
        for &row in ranking.iter().take_while(|_| model.has_categories()) {
            scored.group(row as usize).into_iter().for_each(|group| by_group[group].push(row));
        }
        let groups = model.groups.iter().zip(&by_group);
        let size = |job: &(_, &Vec<u32>)| job.1.len().max(1);
        scored.cutoffs = share_out("threshold", groups, size, pool, |(group, own)| {
            let ranking = if model.has_categories() { own } else { &ranking };
            let (ceiling, threshold) = (group.scorer.ceiling(pool)?, model.threshold());
            let quantiles = ScoreQuantiles::of_ranked(&scored.scores, ranking, ceiling, threshold)?;
            Ok(model.cutoff(&quantiles))
        })?;
        model.groups.iter_mut().for_each(FittedGroup::turn_to_new_rows);
        Ok(Detection { model, scored, ranking, fit_time, score_time })
    }

    fn train(&self, data: &dyn Dataset, pool: &Pool) -> Result<Model, Error> {
        let schema = data.schema().into_owned();
        let (settings, mut policy) = (self.clone(), self.policy(schema.features.len())?);
        if let Some(other) =
            schema.features.iter().position(|own| policy.numbers_only && own.kind != Kind::Number)
        {
            let why = format_args!(
                "{} takes only numbers, and this is a {}",
                self.detector.name(),
                schema.features[other].kind
            );
            return Err(Error::in_feature(other, why).located(&schema.features, &[]));
        } else if !is_numeric(&schema) {
            policy.sample_limit = policy.sample_limit.min(ENCODED_ROWS.max(4 * policy.trees.1));
        }
        let mut model = Model { settings, policy, schema, groups: vec![], small_groups: vec![] };
        let (fitted, small) = model.fit_groups(data, pool)?;
        let training: Vec<_>;
        ((model.groups, training), model.small_groups) = (fitted.into_iter().unzip(), small);
        if model.groups.is_empty() {
            return Err(Error::CategoriesTooSmall(Group::LEAST_ROWS));
        } else if self.exact_thresholds && data.weights().is_none() {
            model.take_exact_quantiles(data, &training, pool)?;
        }
        Ok(model)
    }
}

/// The groups that were large enough, each with the rows that it was fitted on, and the others.
type Groups<'a> = (Vec<(FittedGroup, Rows<'a>)>, Vec<Group>);

impl Model {
    /// [`update_on`](Self::update_on) every CPU.
    pub fn update(&mut self, data: &dyn Dataset) -> Result<(), Error> {
        self.update_on(data, default_pool())
    }

    /// Adds training rows, and fits again, on its sample, each group that gained any. Every row so
    /// far is equally likely to be in that sample. After an error, the model is as it was.
    pub fn update_on(&mut self, data: &dyn Dataset, pool: &Pool) -> Result<(), Error> {
        self.allow("update")?;
        self.groups[0].kept()?;
        self.check_schema(&data.schema())?;
        let (fitted, small) = self.fit_groups(data, pool)?;
        let names =
            fitted.iter().map(|(group, _)| group.name()).chain(small.iter().map(Group::name));
        let masked = BTreeSet::from_iter(names.map(Group::masked));
        // The sorts are stable, so of two groups with one name the new one stays.
        self.groups.splice(..0, fitted.into_iter().map(|(group, _)| group));
        self.groups.sort_by(|a, b| a.name.cmp(&b.name));
        self.groups.dedup_by(|a, b| a.name == b.name);
        let mut small = [small, std::mem::take(&mut self.small_groups)].concat();
        small.sort_by(|a, b| a.name.cmp(&b.name));
        small.dedup_by(|a, b| a.name == b.name);
        small.retain(|group| {
            self.find_group(&group.name).is_none() && !masked.contains(&group.name)
        });
        self.small_groups = small;
        Ok(())
    }

    fn fit_groups<'a>(&self, data: &'a dyn Dataset, pool: &Pool) -> Result<Groups<'a>, Error> {
        let mut names = Vocabulary::default();
        for group in self.groups.iter().filter(|_| !is_numeric(&self.schema)) {
            names.add_common(self.columns(group, pool)?.0);
        }
        let sets = collect(self, data, &mut names, pool)?;
        let is_enough = |set: &TrainingSet| {
            set.group.name.is_empty() || set.group.rows_seen >= Group::LEAST_ROWS
        };
        let (sets, small): (Vec<_>, Vec<_>) = sets.into_iter().partition(is_enough);

        let (trees, sample, row_bytes) = self.policy.trees;
        let drawn: usize = sets.iter().map(|set| set.rows.dim().0.min(sample)).sum();
        let (all_trees, each) = (trees * sets.len(), drawn / sets.len().max(1));
        let what = format_args!("{all_trees} trees on {each} rows each");
        memory::ensure((drawn as u64).saturating_mul((trees * row_bytes) as u64), what)?;

        let size = |set: &TrainingSet| set.rows.dim().0;
        let fitted = share_out("fit", sets, size, pool, |mut set| {
            let mut columns = OnceLock::new();
            if !self.policy.takes_cells && (set.has_gaps || !is_numeric(&self.schema)) {
                let cells = set.rows.compact()?;
                let (profiles, encoder) = self.learn_columns(&cells, &names, pool)?;
                set.rows = Rows::all(self.encode_for_training(&encoder, &cells, pool)?);
                columns = (profiles, encoder).into();
            }
            let (schema, rows_seen) = (&self.schema, set.group.rows_seen);
            let source = Source { schema, names: &names, missing: self.missing(), rows_seen };
            let scorer = self.detector().fit_rows(&set.rows.from(source), pool);
            let scorer = scorer.map_err(|error| self.locate(error, &set.group))?;
            let group = FittedGroup::new(set.group, scorer.into(), set.rows.dim().0);
            Ok((FittedGroup { columns, ..group }, set.rows))
        })?;
        Ok((fitted, small.into_iter().map(|set| set.group).collect()))
    }

    /// Scores all of `data`, on whose `training` rows each group was fitted.
    fn take_exact_quantiles(
        &self,
        data: &dyn Dataset,
        training: &[Rows],
        pool: &Pool,
    ) -> Result<(), Error> {
        let in_memory = (SORTED_SCORES / self.groups.len()).max(1 << 14);
        let mut sorts = Vec::from_iter(training.iter().map(|_| ExternalSort::new(in_memory)));
        data.for_each_block(pool, &mut |block| {
            let scored = self.score_rows(block, None, pool)?;
            for (row, &score) in scored.scores.iter().enumerate() {
                scored.group(row).map_or(Ok(()), |group| sorts[group].push(score, pool))?;
            }
            Ok(())
        })?;
        let jobs = self.groups.iter().zip(training).zip(sorts);
        let size = |job: &(_, ExternalSort)| job.1.len();
        share_out("calibrate", jobs, size, pool, |((group, rows), sort)| {
            let (count, ceiling) = (sort.len(), group.scorer.ceiling(pool)?);
            let select = |places: &[u64]| sort.select(places, pool);
            let quantiles = ScoreQuantiles::new(count, select, ceiling, self.threshold())?;
            let held_out = self.held_out_scores(group, rows, pool)?;
            group.quantiles.get_or_init(|| quantiles.calibrated(held_out));
            Ok(())
        })?;
        Ok(())
    }
}

macro_rules! shortcuts {
    ($($name:literal => $detector:ident, $scorer:ty;)*) => {$(
        impl crate::detectors::$detector {
            /// With its default settings.
            pub fn new() -> Self {
                Self::default()
            }

            /// [`Settings::fit`], with the default settings.
            pub fn fit(self, data: &dyn Dataset) -> Result<Model, Error> {
                Settings::new(self).fit(data)
            }

            /// [`Settings::fit_on`], with the default settings.
            pub fn fit_on(self, data: &dyn Dataset, pool: &Pool) -> Result<Model, Error> {
                Settings::new(self).fit_on(data, pool)
            }
        }
    )*};
}

with_built_in!(shortcuts);
