//! Scoring rows, each by the detector of its category.

use isogrove_data::{Block, Dataset, InMemory};
use isogrove_scheduler::Pool;
use ndarray::{Array2, ArrayView2};

use crate::grouping::by_name;
use crate::rows::{ensure_room, fill_columns};
use crate::scored::NO_GROUP;
use crate::{Columns, Cutoff, Error, Model, ScoreQuantiles, Scored, default_pool};

/// The values that a task copies and scores: they stay in the second-level cache.
const TASK_VALUES: usize = 1 << 15;
/// The kernels work through this many rows at a time.
const KERNEL_ROWS: usize = 512;

/// Some rows of one group: their values, and their scores if they have any yet.
pub(crate) struct Part<'a> {
    pub(crate) group: usize,
    pub(crate) rows: ArrayView2<'a, f64>,
    pub(crate) scores: &'a [f64],
    pub(crate) pool: &'a Pool,
}

impl Model {
    /// [`score_on`](Self::score_on) every CPU.
    pub fn score(&self, data: &(impl Dataset + ?Sized)) -> Result<Vec<f64>, Error> {
        self.score_on(data, default_pool())
    }

    /// The score of each row; higher is more anomalous. Where both have names, `data` must
    /// have the model's features in their order, as [`Files::for_model`](crate::Files::for_model) reads them.
    pub fn score_on(&self, data: &(impl Dataset + ?Sized), pool: &Pool) -> Result<Vec<f64>, Error> {
        let mut all = Vec::new();
        self.check_schema(&data.schema())?;
        data.for_each_block(pool, &mut |block| {
            match self.score_rows(block, None, pool)?.scores {
                scores if all.is_empty() => all = scores,
                scores => {
                    ensure_room(all.len() + scores.len(), 1, "for the scores")?;
                    all.extend(scores);
                }
            }
            Ok(())
        })?;
        Ok(all)
    }

    /// Scores rows in memory on every CPU, and says which are above the threshold.
    pub fn flag(&self, data: &impl InMemory) -> Result<Scored, Error> {
        self.check_schema(&data.columns())?;
        self.assess(&data.block(), None, default_pool())
    }

    /// Scores and flags a block whose features are in the model's order: those of its rows that are
    /// `picked`, in ascending order, or else all.
    pub fn assess(
        &self,
        block: &Block,
        picked: Option<&[u32]>,
        pool: &Pool,
    ) -> Result<Scored, Error> {
        let mut scored = self.score_rows(block, picked, pool)?;
        scored.details = self.detail_values(block, &scored, pool)?;
        scored.cutoffs = self.cutoffs(pool)?;
        Ok(scored)
    }

    /// What the threshold comes to in each of [`groups`](Self::groups).
    pub fn cutoffs(&self, pool: &Pool) -> Result<Vec<Cutoff>, Error> {
        Ok(self.quantiles(pool)?.into_iter().map(|own| self.cutoff(own)).collect())
    }

    pub(crate) fn cutoff(&self, quantiles: &ScoreQuantiles) -> Cutoff {
        let own = quantiles.cutoff(self.threshold());
        Cutoff { expected_share: self.clean_share().unwrap_or(own.expected_share), ..own }
    }

    /// Without details or cutoffs.
    pub(crate) fn score_rows(
        &self,
        block: &Block,
        picked: Option<&[u32]>,
        pool: &Pool,
    ) -> Result<Scored, Error> {
        let mut scored = self.assign_groups(block, picked, pool)?;
        let mut columns = self.by_group(block, &scored, 1, pool, |part| {
            Ok(vec![self.groups[part.group].score(part.rows, self.missing(), part.pool)?])
        })?;
        scored.scores = columns.remove(0);
        Ok(scored)
    }

    pub(crate) fn detail_values(
        &self,
        block: &Block,
        scored: &Scored,
        pool: &Pool,
    ) -> Result<Columns, Error> {
        self.by_group(block, scored, self.details().len(), pool, |part| {
            let group = &self.groups[part.group];
            let details = group.scorer.as_details().expect("every group has the same details");
            let rows = group.encode(part.rows, self.missing(), part.pool)?;
            details.values(rows.view(), part.scores, part.pool)
        })
    }

    /// Without scores.
    pub(crate) fn assign_groups(
        &self,
        block: &Block,
        picked: Option<&[u32]>,
        pool: &Pool,
    ) -> Result<Scored, Error> {
        self.check_block(block)?;
        let (picked, headings) = (picked.map(<[u32]>::to_vec), self.details());
        let mut scored = Scored { picked, headings, ..Scored::default() };
        if let Some(names) = block.categories() {
            let groups = scored.groups.insert(vec![NO_GROUP; names.len()]);
            for (name, rows) in by_name(names, scored.picked.as_deref(), pool)? {
                match self.find_group(name) {
                    Some(group) => rows.iter().for_each(|&row| groups[row] = group as u32),
                    None => scored.unknown_categories.push((name.to_vec(), rows.len())),
                }
            }
        }
        Ok(scored)
    }

    /// Has `work` fill `width` columns for the rows that `scored` picks and assigns to each group,
    /// and puts those together in the order of the block, with NaN for the other rows.
    pub(crate) fn by_group(
        &self,
        block: &Block,
        scored: &Scored,
        width: usize,
        pool: &Pool,
        work: impl Fn(Part) -> Result<Columns, Error> + Sync,
    ) -> Result<Columns, Error> {
        let (count, features) = block.dim();
        if width == 0 {
            return Ok(Vec::new());
        }
        ensure_room(count, width, "for the results")?;
        let work = |part: Part| {
            let group = &self.groups[part.group];
            work(part).map_err(|error| self.locate(error, group))
        };
        let task_rows = TASK_VALUES.div_ceil(features).next_multiple_of(KERNEL_ROWS);
        if scored.groups.is_none() && scored.picked.is_none() {
            let scores = &scored.scores[..];
            if block.is_in_place() || count <= task_rows {
                return work(Part { group: 0, rows: block.rows(0..count).view(), scores, pool });
            }
            return fill_columns("score", count, width, task_rows, pool, |rows| {
                let scores = scores.get(rows.clone()).unwrap_or_default();
                // Told of several workers, a detector would cut these rows finer than it scores best.
                work(Part {
                    group: 0,
                    rows: block.rows(rows).view(),
                    scores,
                    pool: &Pool::sequential(),
                })
            });
        }

        let mut members = vec![Vec::new(); self.groups.len()];
        let mut add = |row| scored.group(row).into_iter().for_each(|own| members[own].push(row));
        match &scored.picked {
            Some(picked) => picked.iter().for_each(|&row| add(row as usize)),
            None => (0..count).for_each(add),
        }
        let tasks = members
            .iter()
            .enumerate()
            .flat_map(|(group, members)| members.chunks(task_rows).map(move |part| (group, part)));
        ensure_room(2 * count, width, "for the results")?;
        let parts = pool.try_map("score", tasks, |(group, members)| {
            let mut rows = Array2::zeros((members.len(), features));
            block.copy_rows(members, rows.view_mut());
            let scores =
                Vec::from_iter(members.iter().flat_map(|&row| scored.scores.get(row).copied()));
            let part =
                Part { group, rows: rows.view(), scores: &scores, pool: &Pool::sequential() };
            Ok::<_, Error>((members, work(part)?))
        })?;
        Ok(pool.map("merge", 0..width, |column| {
            let mut merged = vec![f64::NAN; count];
            for (members, columns) in &parts {
                members.iter().zip(&columns[column]).for_each(|(&row, &value)| merged[row] = value);
            }
            merged
        })?)
    }
}
