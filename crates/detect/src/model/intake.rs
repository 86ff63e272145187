//! The passes over a [`Source`] that fitting and updating make.

use std::collections::BTreeMap;

use isogrove_data::Strata;
use isogrove_scheduler::Pool;
use ndarray::{Array2, ArrayView2, Axis, concatenate};

use crate::medians::fill_from_own;
use crate::source::{Collector, Share, each_share};
use crate::spool::Spool;
use crate::{
    Categories, Error, Group, Judge, Rows, Scale, Settings, Source, reservoir, rows::gather,
};

/// The scores that all groups together hold in memory while they are sorted.
const SPOOL_SCORES: usize = 1 << 21;

/// What was taken in for one group.
pub(super) struct Sample {
    pub(super) name: Vec<u8>,
    /// Earlier rows included.
    pub(super) seen: u64,
    /// Its new reservoir.
    pub(super) kept: Array2<f64>,
    /// The rows that the detector would use if it had them all. None, unless they were asked for.
    pub(super) training: Array2<f64>,
}

pub(super) struct Intake<'a, S> {
    pub(super) source: &'a mut S,
    pub(super) settings: &'a Settings,
    pub(super) features: usize,
    /// `None` until the first batch shows it.
    pub(super) has_categories: Option<bool>,
}

impl<'a, S: Source> Intake<'a, S> {
    /// For rows like those that `judge` was fitted on.
    pub(super) fn for_judge(judge: &'a Judge, source: &'a mut S) -> Self {
        Self {
            source,
            settings: &judge.settings,
            features: judge.features(),
            has_categories: Some(judge.has_categories()),
        }
    }

    fn pass(
        &mut self,
        mut visit: impl FnMut(&Rows, Share) -> Result<(), Error>,
    ) -> Result<(), S::Error> {
        self.source.pass(&mut |rows, categories| {
            let (count, width) = rows.matrix().dim();
            Error::check_width(self.features, width)?;
            Categories::check(
                categories,
                *self.has_categories.get_or_insert(categories.is_some()),
                count,
            )?;
            let rows = self.settings.usable(rows);
            each_share(&rows, categories, |share| visit(&rows, share))
        })
    }

    /// Counts each group's rows, and then copies those that are drawn. `before` gives the rows that
    /// a group has kept so far, and how many it has seen. The samples are in order of name.
    pub(super) fn samples<'b>(
        &mut self,
        before: impl Fn(&[u8]) -> Option<(ArrayView2<'b, f64>, u64)>,
        wants_training_rows: bool,
    ) -> Result<Vec<Sample>, S::Error> {
        let mut counts = BTreeMap::<Vec<u8>, usize>::new();
        self.pass(|_, share| {
            *counts.entry(share.name.to_vec()).or_default() += share.len;
            Ok(())
        })?;
        if counts.is_empty() || self.features == 0 {
            return Err(Error::NoRows.into());
        }

        let (detector, features) = (&self.settings.detector, self.features);
        let nothing = Array2::zeros((0, features));
        let mut groups = BTreeMap::new();
        for (name, added) in counts {
            let (kept, seen) =
                before(&name).map_or((nothing.view(), 0), |(kept, seen)| (kept.reborrow(), seen));
            let (earlier, later) = reservoir::draw(kept.nrows(), seen, added, detector, features)?;
            let strata = Strata::new(added, detector.needs(features).rows(), detector.seed());
            let training = (0..if wants_training_rows { strata.count() } else { 0 })
                .map(move |stratum| strata.member(stratum));
            let collectors =
                [Collector::new(later.into_iter(), features)?, Collector::new(training, features)?];
            groups.insert(name, (gather(kept, earlier.into_iter()), seen, added, collectors));
        }
        self.pass(|rows, share| {
            let (.., collectors) = groups.get_mut(share.name).ok_or(Error::SourceChanged)?;
            collectors.iter_mut().for_each(|collector| collector.take(rows, &share));
            Ok(())
        })?;

        let samples =
            groups.into_iter().map(|(name, (earlier, seen, added, [later, training]))| {
                let mut kept = concatenate![Axis(0), earlier, later.finish(added)?];
                if self.settings.fill_missing {
                    kept = fill_from_own(kept)?;
                }
                Ok(Sample {
                    name,
                    seen: seen + added as u64,
                    kept,
                    training: training.finish(added)?,
                })
            });
        Ok(samples.collect::<Result<_, Error>>()?)
    }

    /// Gives `groups`, which were fitted on part of their rows, the scale of all of them.
    pub(super) fn rescale(&mut self, groups: Vec<&mut Group>, pool: &Pool) -> Result<(), S::Error> {
        let Some(run_scores) = SPOOL_SCORES.checked_div(groups.len()) else {
            return Ok(());
        };
        let experts =
            groups.into_iter().filter_map(|group| Some((&group.name[..], group.expert.as_mut()?)));
        let mut spools = BTreeMap::from_iter(
            experts.map(|(name, expert)| (name, (expert, Spool::new(run_scores.max(1 << 14))))),
        );
        self.pass(|rows, share| {
            let Some((expert, spool)) = spools.get_mut(share.name) else {
                return Ok(());
            };
            let own = (!share.name.is_empty())
                .then(|| gather(rows.matrix(), (0..share.len).map(share.row)));
            spool.add(
                &expert.score(own.as_ref().map_or(rows.matrix(), |own| own.view()), pool)?,
                pool,
            )
        })?;
        for (expert, spool) in spools.into_values() {
            let ceiling = expert.fitted.scorer().ceiling(pool)?;
            let count = spool.len();
            expert.scale = Scale::new(
                count,
                |places| spool.select(places, pool),
                ceiling,
                self.settings.threshold(),
            )?;
        }
        Ok(())
    }
}
