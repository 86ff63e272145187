//! Scoring rows, each by the expert of its category.

use isogrove_scheduler::Pool;
use ndarray::ArrayView2;

use crate::rows::gather;
use crate::{Categories, Detail, Error, Expert, Judge};

/// The most values that are copied together for one category's expert.
const TASK_VALUES: usize = 1 << 16;

/// Stands for the group of a row that has no expert.
const NO_GROUP: u32 = u32::MAX;

/// A judge's verdict on a batch of rows.
#[derive(Clone, Debug)]
pub struct Scored {
    /// Higher is more anomalous. NaN for a row that is not finite, or whose category has no expert.
    pub scores: Vec<f64>,
    /// The values of each of [`Judge::details`].
    pub details: Vec<Vec<f64>>,
    /// What those columns are.
    pub(crate) kinds: &'static [Detail],
    /// The categories that have no expert, in order of name, with the number of their rows.
    pub strangers: Vec<(Vec<u8>, usize)>,
    /// Each row's place among the judge's groups, if it has categories.
    groups: Option<Vec<u32>>,
    /// For each group, the cutoff and the share of unchanged rows that are expected above that.
    pub(crate) cutoffs: Vec<(f64, f64)>,
}

impl Scored {
    pub(crate) fn new(
        judge: &Judge,
        scores: Vec<f64>,
        details: Vec<Vec<f64>>,
        categories: Option<&Categories>,
    ) -> Self {
        let mut cutoffs = vec![(f64::NAN, 0.0); judge.groups.len()];
        for (group, expert) in judge.experts() {
            let (scale, threshold) = (&expert.scale, judge.settings.threshold());
            cutoffs[group] = (scale.cutoff(threshold), scale.expected_share(threshold));
        }
        if let Some(share) = judge.clean_share() {
            cutoffs.iter_mut().for_each(|cutoff| cutoff.1 = share);
        }
        let mut strangers = Vec::new();
        let groups = categories.map(|categories| {
            let mut groups = vec![NO_GROUP; scores.len()];
            for (name, rows) in &categories.members {
                match judge.expert_for(name) {
                    Some((group, _)) => rows.iter().for_each(|&row| groups[row] = group as u32),
                    None => strangers.push((name.clone(), rows.len())),
                }
            }
            groups
        });
        Self { scores, details, kinds: judge.details(), strangers, groups, cutoffs }
    }

    /// The place among [`Judge::groups`] of the one that scored `row`.
    #[inline]
    pub fn group(&self, row: usize) -> Option<usize> {
        let group = self.groups.as_ref().map_or(0, |groups| groups[row]);
        (group != NO_GROUP).then_some(group as usize)
    }

    /// The score that a row of `group` must exceed to be flagged.
    pub fn cutoff(&self, group: usize) -> f64 {
        self.cutoffs[group].0
    }

    /// Whether `row` scores above the threshold.
    #[inline]
    pub fn is_flagged(&self, row: usize) -> bool {
        self.group(row).is_some_and(|group| self.scores[row] > self.cutoff(group))
    }
}

impl Judge {
    /// Scores `rows`. A judge that was fitted by category needs their `categories`.
    pub fn score(
        &self,
        rows: ArrayView2<f64>,
        categories: Option<&Categories>,
        pool: &Pool,
    ) -> Result<Scored, Error> {
        let width = self.details().len() + 1;
        let mut columns = self.by_expert(rows, categories, width, pool, |_, expert, rows| {
            let scores = expert.fitted.score(rows, pool)?;
            let mut columns = expert.fitted.scorer().detail_values(rows, &scores, pool)?;
            columns.push(scores);
            Ok(columns)
        })?;
        let scores = columns.pop().expect("the scores come last");
        Ok(Scored::new(self, scores, columns, categories))
    }

    /// The expert of the category `name`, with its place among [`groups`](Self::groups). Without
    /// categories, the only name is the empty one.
    pub fn expert_for(&self, name: &[u8]) -> Option<(usize, &Expert)> {
        let group = self.find(name).ok()?;
        Some((group, self.groups[group].expert.as_ref()?))
    }

    /// Has `work` fill `width` columns for the rows of each group, and puts those together in the
    /// order of `rows`, with NaN for rows that have no expert.
    pub(crate) fn by_expert(
        &self,
        rows: ArrayView2<f64>,
        categories: Option<&Categories>,
        width: usize,
        pool: &Pool,
        work: impl Fn(usize, &Expert, ArrayView2<f64>) -> Result<Vec<Vec<f64>>, Error> + Sync,
    ) -> Result<Vec<Vec<f64>>, Error> {
        Error::check_width(self.features(), rows.ncols())?;
        Categories::check(categories, self.has_categories(), rows.nrows())?;
        let Some(categories) = categories else {
            let expert = self.first_expert();
            return work(0, expert, expert.filled(rows).view());
        };
        let task_rows = (TASK_VALUES / rows.ncols()).next_power_of_two().max(1024);
        let known = categories
            .named()
            .filter_map(|(name, members)| Some((self.expert_for(name)?, members)));
        let tasks = known.flat_map(|(expert, members)| {
            members.chunks(task_rows).map(move |part| (expert, part))
        });
        let parts = pool.try_map("score", tasks, |((group, expert), members)| {
            let own = gather(rows, members.iter().copied());
            Ok::<_, Error>((members, work(group, expert, expert.filled(own.view()).view())?))
        })?;
        Ok(pool.map("merge", 0..width, |column| {
            let mut merged = vec![f64::NAN; rows.nrows()];
            for (members, columns) in &parts {
                members.iter().zip(&columns[column]).for_each(|(&row, &value)| merged[row] = value);
            }
            merged
        })?)
    }
}
