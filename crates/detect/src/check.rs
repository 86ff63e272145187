//! A verdict on a whole batch of rows.

mod column;
mod counts;
mod limits;

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use isogrove_data::Block;
use isogrove_scheduler::Pool;
use ndarray::Axis;
use serde::Serialize;

pub use self::column::ColumnFinding;
use self::column::Comparison;
use self::counts::Counts;
use self::limits::percent;
pub use self::limits::{Limits, Verdict};
use crate::profile::ColumnProfile;
use crate::rows::task_rows;
use crate::score::Part;
use crate::{Cutoff, Error, FittedGroup, Model, Scored, SummaryBuilder, Threshold};

/// The sentence names no more than this many changed columns.
const NAMED_COLUMNS: usize = 5;

/// What a [`Check`] comes to.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The worst of the columns' verdicts and that of `fraction`.
    pub verdict: Verdict,
    /// The share of the batch that is flagged or cannot be scored; 0 of an empty one.
    pub fraction: f64,
    /// What that was held against.
    pub limits: Limits,
    /// The same, for a person.
    pub sentence: String,
    /// One for each feature.
    pub columns: Vec<ColumnFinding>,
}

/// Judges a batch, which may arrive in parts: by its share of unusual rows, and by comparing each
/// column with training. A row is unusual if the model flags it, and it is also above the cutoff that
/// about 1% of clean rows exceed.
#[derive(Debug)]
pub struct Check<'a> {
    model: &'a Model,
    limits: Limits,
    compares_gaps: bool,
    /// For each group.
    cutoffs: Vec<Cutoff>,
    profiles: Vec<&'a [ColumnProfile]>,
    /// The groups in which no row can be unusual, ascending.
    blind: Vec<usize>,
    /// For each group that has had rows, each feature's.
    columns: Mutex<BTreeMap<usize, Vec<Counts>>>,
    counts: SummaryBuilder,
}

impl<'a> Check<'a> {
    /// Refuses a model by which no row could be unusual.
    pub fn new(model: &'a Model, limits: Limits, pool: &Pool) -> Result<Self, Error> {
        let cutoffs = model.groups.iter().zip(model.quantiles(pool)?).map(|(group, quantiles)| {
            let (clean, own) = (quantiles.cutoff(Threshold::Auto), model.cutoff(quantiles));
            match group.scorer.as_batch_scorer().map(|batch| batch.calibration()) {
                Some(batch) => (
                    batch.share,
                    Cutoff { score: batch.cutoff, expected_share: batch.share, ..own },
                ),
                None => (clean.expected_share, if own.score > clean.score { own } else { clean }),
            }
        });
        let (clean_shares, cutoffs): (Vec<_>, _) = cutoffs.unzip();
        let blind =
            Vec::from_iter((0..clean_shares.len()).filter(|&group| clean_shares[group] == 0.0));
        if blind.len() == clean_shares.len() {
            return Err(Error::CannotCheck);
        }
        let profiles = model.groups.iter().map(|group| Ok(model.columns(group, pool)?.0));
        let (profiles, limits) = (profiles.collect::<Result<_, Error>>()?, limits.check()?);
        let (columns, counts) = Default::default();
        Ok(Self { model, limits, compares_gaps: true, cutoffs, blind, profiles, columns, counts })
    }

    setters! {
        /// On by default. Off, a column may have more gaps than in training, or fewer.
        compare_gaps(on: bool) => compares_gaps = on;
    }

    /// Counts the rows of a block whose features are in the model's order, and returns the scores
    /// that they were judged by.
    pub fn add(&mut self, block: &Block, pool: &Pool) -> Result<Scored, Error> {
        let mut scored = self.model.assign_groups(block, None, pool)?;
        let has_weights = self.model.groups[0].scorer.as_batch_scorer().is_some();
        let mut columns =
            self.model.by_group(block, &scored, 1 + usize::from(has_weights), pool, |part| {
                let group = &self.model.groups[part.group];
                if let Some(own) = group.scorer.as_batch_scorer() {
                    return own.scores_and_weights(
                        self.model.encode(group, part.rows, part.pool)?.view(),
                        part.pool,
                    );
                }
                self.count_columns(block, &part)?;
                Ok(vec![self.model.score_cells(
                    group,
                    part.rows,
                    &|id| block.level_text(id),
                    part.pool,
                )?])
            })?;
        (scored.scores, scored.cutoffs) = (columns.swap_remove(0), self.cutoffs.clone());
        match columns.first() {
            None => self.counts.add(&scored, pool)?,
            Some(weights) => {
                let weight = |row: usize| if weights[row].is_nan() { 1.0 } else { weights[row] };
                let total: f64 = (0..weights.len()).map(weight).sum();
                self.counts.add_weighted(&scored, total as usize, weight, pool)?;
            }
        }
        Ok(scored)
    }

    fn count_columns(&self, block: &Block, part: &Part) -> Result<(), Error> {
        let tasks = part.rows.axis_chunks_iter(Axis(0), task_rows(part.rows.ncols()));
        part.pool.map("count", tasks, |rows| {
            let columns = rows
                .columns()
                .into_iter()
                .zip(&self.model.schema.features)
                .zip(self.profiles[part.group]);
            let counts = columns.map(|((cells, column), own)| {
                Counts::of(cells, column.kind, own, &|id| block.level_text(id))
            });
            let counts = Vec::from_iter(counts);
            let mut all = self.columns.lock().unwrap_or_else(PoisonError::into_inner);
            match all.get_mut(&part.group) {
                Some(sums) => sums.iter_mut().zip(counts).for_each(|(sum, own)| sum.add(own)),
                None => _ = all.insert(part.group, counts),
            }
        })?;
        Ok(())
    }

    fn column_findings(&self) -> Vec<ColumnFinding> {
        let all = self.columns.lock().unwrap_or_else(PoisonError::into_inner);
        let finding = |(feature, column): (usize, _)| {
            let groups = all
                .iter()
                .map(|(&group, counts)| (&self.profiles[group][feature], &counts[feature]));
            Comparison { column, groups: groups.collect() }.finding(self.limits, self.compares_gaps)
        };
        self.model.schema.features.iter().enumerate().map(finding).collect()
    }

    /// A feature in the group that has most of the batch's rows: that group, what it knows of training,
    /// and the batch's counts of the same cells and bins.
    #[cfg(feature = "report")]
    pub(crate) fn beside_training(
        &self,
        feature: usize,
    ) -> Option<(usize, &ColumnProfile, [u64; 3], Vec<u64>)> {
        let all = self.columns.lock().unwrap_or_else(PoisonError::into_inner);
        let (&group, counts) = all.iter().max_by_key(|(_, counts)| counts[feature].cells[0])?;
        let Counts { cells, bins, .. } = counts[feature].clone();
        Some((group, &self.profiles[group][feature], cells, bins))
    }

    /// The counts so far.
    pub fn counts(&self) -> &SummaryBuilder {
        &self.counts
    }

    /// The categories in the batch that had so few training rows that clean ones often get the
    /// highest score there is. None of their rows is unusual.
    pub fn blind_groups(&self) -> impl Iterator<Item = &'a FittedGroup> {
        let groups = self.counts.by_group().map(|(group, _)| group);
        let blind = groups.filter(|&group| self.blind.binary_search(&group).is_ok());
        blind.map(|group| &self.model.groups[group])
    }

    /// The verdict so far.
    pub fn finding(&self) -> Finding {
        let (figures, limits) = (self.counts.summary(), self.limits);
        let (rows, flagged, unscored) = (figures.rows, figures.flagged, figures.unscored);
        let fraction = match (rows, self.counts.examined()) {
            (0, 0) => 0.0,
            (0, _) => 1.0,
            _ => flagged.saturating_add(unscored) as f64 / rows as f64,
        };
        let verdict = limits.verdict(fraction);

        let own = self.model.groups[0].scorer.as_batch_scorer();
        let units = own.map_or("rows", |own| own.units());
        let found = match unscored {
            0 => format!("{flagged} of {rows} {units} are unusual"),
            _ => format!("{flagged} of {rows} {units} are unusual and {unscored} cannot be scored"),
        };
        let against = match verdict {
            Verdict::Pass => format!("below the {}% that warns", percent(limits.warn)),
            Verdict::Warn => format!("at or above the {}% that warns", percent(limits.warn)),
            Verdict::Fail => format!("at or above the {}% that fails", percent(limits.fail)),
        };
        let (share, expected) = (percent(fraction), figures.expected_flagged);
        let sentence = match rows {
            0 if fraction > 0.0 => {
                format!("The batch has rows, but no {units} that can be scored.")
            }
            0 => format!("The batch has no {units}."),
            _ => format!(
                "{found}, which is {share}% and {against}; unchanged data would give about {expected:.0}."
            ),
        };

        let columns = self.column_findings();
        let mut changed = Vec::from_iter(columns.iter().filter(|own| own.verdict != Verdict::Pass));
        changed.sort_by_key(|own| std::cmp::Reverse(own.verdict));
        let counted = |own: &&ColumnFinding| {
            if self.model.policy.defines_verdict { own.without_shifts } else { own.verdict }
        };
        let verdict = changed.iter().map(counted).fold(verdict, Verdict::max);
        let names = isogrove_data::listed(
            &Vec::from_iter(changed.iter().map(|own| &own.name)),
            NAMED_COLUMNS,
        );
        let sentence = match changed.len() {
            0 => sentence,
            1 => format!("Column {names} has changed. {sentence}"),
            _ => format!("Columns {names} have changed. {sentence}"),
        };
        Finding { verdict, fraction, limits, sentence, columns }
    }
}
