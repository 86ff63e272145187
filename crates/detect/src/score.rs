//! Scoring rows, each by the detector of its category.

use isogrove_data::{Block, Dataset, InMemory, Values};
use isogrove_forest::Forest;
use isogrove_scheduler::Pool;
use ndarray::{Array2, ArrayView2};

use crate::detectors::{FittedAuto, PATH_LENGTH, path_lengths};
use crate::grouping::by_name;
use crate::rows::{block_task_rows, ensure_room, fill_columns};
use crate::scored::NO_GROUP;
use crate::{Columns, Error, Model, Scored, default_pool};

/// Some rows of one group: their values, and their scores if they have any yet.
pub(crate) struct Part<'a> {
    pub(crate) group: usize,
    pub(crate) rows: ArrayView2<'a, f64>,
    pub(crate) scores: &'a [f64],
    pub(crate) pool: &'a Pool,
}

impl Model {
    /// [`score_on`](Self::score_on) every CPU.
    pub fn score(&self, data: &dyn Dataset) -> Result<Vec<f64>, Error> {
        self.score_on(data, default_pool())
    }

    /// The score of each row; higher is more anomalous. Where both have names, `data` must
    /// have the model's features in their order, as [`Files::for_model`](crate::Files::for_model) reads them.
    pub fn score_on(&self, data: &dyn Dataset, pool: &Pool) -> Result<Vec<f64>, Error> {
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
    pub fn flag(&self, data: &dyn InMemory) -> Result<Scored, Error> {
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

    /// Without details or cutoffs.
    pub(crate) fn score_rows(
        &self,
        block: &Block,
        picked: Option<&[u32]>,
        pool: &Pool,
    ) -> Result<Scored, Error> {
        let mut scored = self.assign_groups(block, picked, pool)?;
        if scored.is_of_all_rows()
            && let Some(scores) = self.score_sparse(&self.groups[0], block.values(), pool)?
        {
            return Ok(Scored { scores, ..scored });
        }
        let mut columns = self.by_group(block, &scored, 1, pool, |part| {
            Ok(vec![self.score_cells(
                &self.groups[part.group],
                part.rows,
                &|id| block.level_text(id),
                part.pool,
            )?])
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
        if let Some(forest) = self.groups[0].scorer_as::<Forest>()
            && matches!(block.values(), Values::Sparse(_))
            && scored.is_of_all_rows()
        {
            return path_lengths(&scored.scores, forest.sample(), pool);
        }
        self.by_group(block, scored, self.details().len(), pool, |part| {
            let group = &self.groups[part.group];
            if let Some(auto) = group.scorer_as::<FittedAuto>() {
                return auto.path_lengths(part.rows, part.scores, self.missing(), part.pool);
            }
            let details = group.scorer.as_details().expect("every group has the same details");
            // A forest's path lengths follow from its scores.
            let rows = if details.headings() == PATH_LENGTH {
                part.rows.into()
            } else {
                self.encode(group, part.rows, part.pool)?
            };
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
        let task_rows = block_task_rows(block);
        if scored.is_of_all_rows() {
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
