//! A block's cells as the columns that the checks between features work on.

use fearless_simd::{Level, dispatch};
use isogrove_data::math::ln;
use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};

/// A feature's values, or their logarithms, in which products and ratios are sums.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Variable {
    pub(super) feature: usize,
    pub(super) is_log: bool,
}

impl Variable {
    pub(super) fn plain(feature: usize) -> Self {
        Self { feature, is_log: false }
    }

    fn place(self) -> usize {
        2 * self.feature + usize::from(self.is_log)
    }
}

#[derive(Debug)]
pub(super) struct Inputs {
    pub(super) rows: usize,
    /// For each variable that was asked for. NaN where it has no value.
    numbers: Vec<Vec<f64>>,
    /// The class of each row, for each key.
    pub(super) classes: Vec<Vec<u16>>,
}

impl Inputs {
    pub(super) fn new(
        cells: ArrayView2<f64>,
        variables: impl IntoIterator<Item = Variable>,
        classes: Vec<Vec<u16>>,
    ) -> Self {
        let mut numbers = vec![Vec::new(); 2 * cells.ncols()];
        for variable in variables {
            let values = &mut numbers[variable.place()];
            if !values.is_empty() {
                continue;
            }
            values.extend(cells.column(variable.feature));
            dispatch!(Level::new(), _ => if variable.is_log {
                for value in values.iter_mut() {
                    let is_positive = (*value >= f64::MIN_POSITIVE) & (*value <= f64::MAX);
                    *value = if is_positive { ln(*value) } else { f64::NAN };
                }
            });
        }
        Self { rows: cells.nrows(), numbers, classes }
    }

    pub(super) fn values(&self, variable: Variable) -> &[f64] {
        &self.numbers[variable.place()]
    }
}
