//! The rows that a detector is fitted on.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use isogrove_data::{Block, Members, Population, Schema, Values, Weights};
use isogrove_scheduler::Pool;
use ndarray::{CowArray, Ix2};

use crate::vocabulary::Vocabulary;
use crate::{Error, Missing};

/// The values that a task copies and scores: they stay in the second-level cache.
const TASK_VALUES: usize = 1 << 15;
/// The kernels work through this many rows at a time.
const KERNEL_ROWS: usize = 512;

/// What cells stand for, for a detector that takes them as they are.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Source<'a> {
    pub(crate) schema: &'a Schema,
    pub(crate) names: &'a Vocabulary,
    pub(crate) missing: Missing,
    /// The rows that they are a sample of.
    pub(crate) rows_seen: u64,
}

/// The training rows of one detector. There is at least one, and every value is finite.
#[derive(Clone, Debug)]
pub struct Rows<'a> {
    pub(crate) values: Values<'a>,
    /// The rows of `values` that take no part, ascending.
    pub(crate) left_out: Cow<'a, [usize]>,
    /// How often each row of `values` counts. Those that are left out have none.
    pub(crate) weights: Option<Arc<Weights>>,
    /// The most rows that take part, and the seed that picks them.
    pub(crate) limit: (usize, u64),
    pub(crate) source: Option<Source<'a>>,
}

impl<'a> Rows<'a> {
    pub(crate) fn all(values: impl Into<Values<'a>>) -> Self {
        Self {
            values: values.into(),
            left_out: Cow::default(),
            weights: None,
            limit: (usize::MAX, 0),
            source: None,
        }
    }

    /// The same rows, told what they stand for.
    pub(crate) fn from<'b>(&'b self, source: Source<'b>) -> Rows<'b> {
        Rows {
            values: self.values.reborrow(),
            left_out: self.left_out[..].into(),
            weights: self.weights.clone(),
            limit: self.limit,
            source: Some(source),
        }
    }

    /// The number of rows, and of features.
    pub fn dim(&self) -> (usize, usize) {
        (self.members().len(), self.values.dim().1)
    }

    /// The rows, which are copied only if they are not already one matrix of `f64`.
    pub fn matrix(&self) -> Result<CowArray<'_, f64, Ix2>, Error> {
        if self.are_all() {
            return Ok(self.values.dense()?);
        }
        let (count, features) = self.dim();
        ensure_room(count, features, "to train on")?;
        Ok(self.values.gather(&self.members().rows())?.into())
    }

    /// The same, but sparse rows stay sparse.
    pub(crate) fn compact(&self) -> Result<Values<'_>, Error> {
        match &self.values {
            Values::Sparse(_) if self.are_all() => Ok(self.values.reborrow()),
            Values::Sparse(_) => {
                ensure_room(self.dim().0, 2, "to train on")?;
                Ok(self.values.select(&self.members().rows())?)
            }
            _ => self.matrix().map(Values::Double),
        }
    }

    /// For a detector that draws rows of `f64`, and so needs no copy of all of them.
    pub(crate) fn with_doubles<T>(&self, work: impl FnOnce(Population) -> T) -> Result<T, Error> {
        Ok(match &self.values {
            Values::Double(values) => work(Population::of(values.view(), self.members())),
            _ => work(Population::all(self.matrix()?.view())),
        })
    }

    pub(crate) fn members(&self) -> Members<'_> {
        let all = || Members::without(self.values.dim().0, &self.left_out);
        self.weights
            .as_deref()
            .map_or_else(all, Members::weighted)
            .at_most(self.limit.0, self.limit.1)
    }

    /// Whether they are the rows of `values`, once each.
    fn are_all(&self) -> bool {
        self.weights.is_none() && self.dim() == self.values.dim()
    }
}

/// The rows in a task that copies and scores rows of `features` values.
pub(crate) fn task_rows(features: usize) -> usize {
    TASK_VALUES.div_ceil(features.max(1)).next_multiple_of(KERNEL_ROWS)
}

/// The same, or fewer where sparse rows would be vast once they are dense.
pub(crate) fn block_task_rows(block: &Block) -> usize {
    let features = block.dim().1.max(1);
    match block.values() {
        Values::Sparse(_) => task_rows(features).min((64 * TASK_VALUES).div_ceil(features)),
        _ => task_rows(features),
    }
}

/// An error unless memory has room for `rows` more rows of `columns` numbers.
pub(crate) fn ensure_room(rows: usize, columns: usize, purpose: &str) -> Result<(), Error> {
    let bytes = (rows as u64).saturating_mul(8 * columns as u64);
    let what = format_args!("{rows} rows of {columns} numbers {purpose}");
    Ok(isogrove_data::memory::ensure(bytes, what)?)
}

/// Makes `width` columns of `count` values, of which each task's `work` gives a range.
pub(crate) fn fill_columns(
    name: &'static str,
    count: usize,
    width: usize,
    task_rows: usize,
    pool: &Pool,
    work: impl Fn(Range<usize>) -> Result<Vec<Vec<f64>>, Error> + Sync,
) -> Result<Vec<Vec<f64>>, Error> {
    let mut columns = Vec::from_iter((0..width).map(|_| vec![0.0; count]));
    let mut pieces = Vec::from_iter(columns.iter_mut().map(|all| all.chunks_mut(task_rows)));
    let tasks = (0..count)
        .step_by(task_rows)
        .map(|first| (first, Vec::from_iter(pieces.iter_mut().flat_map(Iterator::next))));
    pool.try_map(name, tasks, |(first, pieces)| {
        let values = work(first..count.min(first + task_rows))?;
        pieces.into_iter().zip(values).for_each(|(piece, values)| piece.copy_from_slice(&values));
        Ok::<_, Error>(())
    })?;
    Ok(columns)
}
