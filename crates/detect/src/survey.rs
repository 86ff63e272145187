//! Sorts and counts each column of the training rows, for all that is learnt about it alone.

use isogrove_data::{Kind, Schema, Strata, is_invalid, median};
use isogrove_scheduler::Pool;
use ndarray::{ArrayView1, ArrayView2};
use rustc_hash::FxHashMap;

use crate::Error;

/// Of more numbers, an even sample is sorted.
pub(crate) const SORTED_VALUES: usize = 8192;

#[derive(Debug)]
pub(crate) struct ColumnSurvey {
    pub(crate) kind: Kind,
    pub(crate) rows: usize,
    /// The cells that are empty.
    pub(crate) gaps: usize,
    /// The cells that hold something of another kind, or an infinity.
    pub(crate) invalid: usize,
    pub(crate) median: f64,
    pub(crate) highest: f64,
    /// Whether no value is below the one before.
    pub(crate) is_ascending: bool,
    /// The values, ascending. None for a category.
    pub(crate) sorted: Vec<f64>,
    /// Each of those once, or each level of a category, ascending and with its count.
    pub(crate) distinct: Vec<(f64, usize)>,
}

pub(crate) fn survey(
    rows: ArrayView2<f64>,
    schema: &Schema,
    pool: &Pool,
) -> Result<Vec<ColumnSurvey>, Error> {
    let columns = rows.columns().into_iter().zip(&schema.features);
    Ok(pool.map("survey", columns, |(cells, column)| ColumnSurvey::of(cells, column.kind))?)
}

impl ColumnSurvey {
    pub(crate) fn of(cells: ArrayView1<f64>, kind: Kind) -> Self {
        let (mut values, mut gaps) = (Vec::with_capacity(cells.len()), 0);
        for &cell in cells {
            if cell.is_finite() {
                // Adding zero makes -0 the same value as 0.
                values.push(cell + 0.0);
            } else {
                gaps += usize::from(cell.is_nan() && !is_invalid(cell));
            }
        }
        let (mut sorted, mut distinct) = (Vec::new(), Vec::new());
        if kind == Kind::Category {
            let mut counts = FxHashMap::<u64, usize>::default();
            values.iter().for_each(|&level| *counts.entry(level as u64).or_default() += 1);
            distinct.extend(counts.into_iter().map(|(level, count)| (level as f64, count)));
            distinct.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        } else {
            let strata = Strata::new(values.len(), SORTED_VALUES, 0);
            sorted = sort((0..strata.count()).map(|stratum| values[strata.member(stratum)]));
            distinct.extend(sorted.chunk_by(|a, b| a == b).map(|run| (run[0], run.len())));
        }
        Self {
            kind,
            rows: cells.len(),
            gaps,
            invalid: cells.len() - values.len() - gaps,
            is_ascending: values.is_sorted(),
            highest: values.iter().fold(f64::MIN, |a, &b| if b > a { b } else { a }),
            median: if sorted.is_empty() { 0.0 } else { median(&mut values) },
            sorted,
            distinct,
        }
    }

    /// How many values [`distinct`](Self::distinct) counts.
    pub(crate) fn counted(&self) -> usize {
        self.distinct.iter().map(|&(_, count)| count).sum()
    }

    pub(crate) fn quantile(&self, share: f64) -> f64 {
        quantile(&self.sorted, share)
    }

    /// The least step between two values, or zero if there is only one.
    pub(crate) fn grain(&self) -> f64 {
        let steps = self.distinct.windows(2).map(|pair| pair[1].0 - pair[0].0);
        steps.reduce(f64::min).unwrap_or(0.0).min(f64::MAX)
    }
}

/// In ascending order. Integers with the same order sort in half the time.
pub(crate) fn sort(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let flip = |bits: i64| bits ^ (((bits >> 63) as u64) >> 1) as i64;
    let mut keys = Vec::from_iter(values.map(|value| flip(value.to_bits() as i64)));
    keys.sort_unstable();
    keys.into_iter().map(|key| f64::from_bits(flip(key) as u64)).collect()
}

/// The nearest of `sorted`, or zero if there are none.
pub(crate) fn quantile(sorted: &[f64], share: f64) -> f64 {
    let place = (sorted.len().saturating_sub(1) as f64 * share).round() as usize;
    sorted.get(place).copied().unwrap_or(0.0)
}
