//! Scoring: cuts the rows into tasks and runs a kernel on each.

use std::borrow::Cow;
use std::sync::atomic::Ordering::Relaxed;

use fearless_simd::dispatch;
use isogrove_data::incomplete_rows;
use isogrove_scheduler::Pool;
use ndarray::{ArrayView2, Axis, s};

use crate::grow::depth_limit;
use crate::path::sums_to_scores;
use crate::sliced::{BLOCK_ROWS, CompiledTrees, Workspace};
use crate::{Error, Forest, Kernel, walk};

/// Each further group ranks the rows again, which soon costs more than sharing out the compiling saves.
const MOST_PARTS: usize = 4;

impl Forest {
    /// The score of each row, from 0 to 1; higher is more anomalous. A row with a value that is not
    /// finite gets NaN.
    pub fn score(&self, rows: ArrayView2<f64>, pool: &Pool) -> Result<Vec<f64>, Error> {
        Error::check_width(self.features, rows.ncols())?;
        let (kernel, compiled) =
            self.prepare(rows.nrows(), self.choose_kernel(rows.nrows()), pool)?;
        let task_rows = task_rows(rows.nrows(), kernel, pool.workers());
        let lengths = rows.axis_chunks_iter(Axis(0), task_rows).map(|part| part.nrows());
        pool.try_fill_with("score", lengths, Workspace::default, |workspace, task, scores| {
            let rows = rows.slice(s![task * task_rows.., ..]);
            self.score_task(rows, scores, kernel, &compiled, workspace);
            Ok(())
        })
    }

    /// Like [`score`](Self::score), into the caller's buffer and on the caller's choice of kernel.
    /// Trees too large to be bit-sliced are always walked.
    pub fn score_into(
        &self,
        rows: ArrayView2<f64>,
        scores: &mut [f64],
        kernel: Kernel,
        pool: &Pool,
    ) -> Result<(), Error> {
        check_batch(self.features, rows, scores)?;
        let (kernel, compiled) = self.prepare(rows.nrows(), kernel, pool)?;
        let task_rows = task_rows(rows.nrows(), kernel, pool.workers());
        let tasks = scores.chunks_mut(task_rows).enumerate();
        pool.try_map_with("score", tasks, Workspace::default, |workspace, (task, scores)| {
            let rows = rows.slice(s![task * task_rows.., ..]);
            self.score_task(rows, scores, kernel, &compiled, workspace);
            Ok::<_, Error>(())
        })?;
        Ok(())
    }

    fn prepare(
        &self,
        rows: usize,
        kernel: Kernel,
        pool: &Pool,
    ) -> Result<(Kernel, Cow<'_, [CompiledTrees]>), Error> {
        match kernel {
            Kernel::BitSliced(_) if self.sliceable => Ok((kernel, self.compiled(rows, pool)?)),
            _ => Ok((Kernel::Walk, Cow::default())),
        }
    }

    /// One group scores fastest, but only two workers can compile it. So a first batch that is small
    /// gets a group from each pair of workers, and those are not kept.
    fn compiled(&self, rows: usize, pool: &Pool) -> Result<Cow<'_, [CompiledTrees]>, Error> {
        if let Some(compiled) = self.compiled.get() {
            return Ok(compiled.into());
        }
        let is_small = pool.workers() >= 4 && rows <= 2 * BLOCK_ROWS * pool.workers();
        if is_small && self.missed_saving.fetch_add(1, Relaxed) == 0 {
            let groups = (pool.workers() / 2).min(MOST_PARTS);
            return Ok(CompiledTrees::compile_all(self, groups, pool)?.into());
        }
        let compiled = CompiledTrees::compile_all(self, 1, pool)?;
        Ok(self.compiled.get_or_init(|| compiled).into())
    }

    /// Scores as many of the first `rows` as there are `scores`. The next are fetched into the cache.
    fn score_task(
        &self,
        rows: ArrayView2<f64>,
        scores: &mut [f64],
        kernel: Kernel,
        compiled: &[CompiledTrees],
        workspace: &mut Workspace,
    ) {
        let own = rows.slice(s![..scores.len(), ..]);
        let blocks = own.axis_chunks_iter(Axis(0), BLOCK_ROWS);
        let mut later = rows.as_slice().unwrap_or_default();
        for (block, sums) in blocks.zip(scores.chunks_mut(BLOCK_ROWS)) {
            later = later.get(block.len()..).unwrap_or_default();
            let mut upcoming = &later[..block.len().min(later.len())];
            match kernel {
                Kernel::Walk => {
                    start_sums(block, sums);
                    walk::add_units(&self.trees, depth_limit(self.sample), block, sums);
                    sums_to_scores(sums, self.trees.len());
                }
                Kernel::BitSliced(set) => dispatch!(set.0, simd => {
                    start_sums(block, sums);
                    for group in compiled {
                        group.add_units(simd, block, std::mem::take(&mut upcoming), sums, workspace);
                    }
                    sums_to_scores(sums, self.trees.len());
                }),
            }
        }
    }
}

/// Says why a forest of `features` features cannot score `rows` into `scores`, if it cannot.
pub(crate) fn check_batch(
    features: usize,
    rows: ArrayView2<f64>,
    scores: &[f64],
) -> Result<(), Error> {
    Error::check_width(features, rows.ncols())?;
    if rows.nrows() != scores.len() {
        let (rows, scores) = (rows.nrows(), scores.len());
        return Err(Error::Length { rows, scores });
    }
    Ok(())
}

/// Enough tasks to balance the workers, and none so small that scheduling it would show.
fn task_rows(rows: usize, kernel: Kernel, workers: usize) -> usize {
    const TASKS_PER_WORKER: usize = 64;
    let least = match kernel {
        Kernel::Walk => 32,
        Kernel::BitSliced(_) => BLOCK_ROWS,
    };
    (rows / (workers * TASKS_PER_WORKER)).next_multiple_of(least).clamp(least, 8 * BLOCK_ROWS)
}

/// Starts each row's sum at zero, or at NaN, which no addition undoes, if it cannot be scored.
#[inline(always)]
fn start_sums(rows: ArrayView2<f64>, sums: &mut [f64]) {
    sums.fill(0.0);
    for row in incomplete_rows(rows) {
        sums[row] = f64::NAN;
    }
}
