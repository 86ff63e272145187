//! Consecutive rows of a dataset.

use std::borrow::Cow;
use std::fmt::Debug;
use std::ops::Range;
use std::sync::OnceLock;

use isogrove_scheduler::{Cancelled, Pool};
use ndarray::{Array2, ArrayViewMut2, Axis, CowArray, Ix2, ShapeBuilder};

use crate::levels::LevelIndex;
use crate::matrix::copy_rows;
use crate::{TextColumn, Values, incomplete_rows_on};

/// Marks a cell that holds something, but nothing of its column's [`Kind`](crate::Kind): text among
/// numbers, for instance. It is a NaN, so it is a gap to whatever does not ask [`is_invalid`].
pub const INVALID: f64 = f64::from_bits(0x7ff8_0000_0000_7e47);

/// Whether `value` is [`INVALID`], rather than a plain gap.
#[inline]
pub fn is_invalid(value: f64) -> bool {
    value.to_bits() == INVALID.to_bits()
}

/// A source that knows how its cells were spelled.
pub trait CellText: Debug + Sync {
    /// A feature's cell as it was typed, where its value alone does not tell.
    fn cell_text(&self, row: usize, feature: usize) -> Option<Cow<'_, str>>;
}

/// Consecutive rows of a [`Dataset`](crate::Dataset).
#[derive(Clone, Debug)]
pub struct Block<'a> {
    values: Values<'a>,
    incomplete: Option<&'a [usize]>,
    levels: &'a [TextColumn],
    index: OnceLock<LevelIndex>,
    categories: Option<&'a TextColumn>,
    text: Option<&'a dyn CellText>,
}

impl<'a> Block<'a> {
    /// Rows that have only these values.
    pub fn new(values: impl Into<Values<'a>>) -> Self {
        Self {
            values: values.into(),
            incomplete: None,
            levels: &[],
            index: OnceLock::new(),
            categories: None,
            text: None,
        }
    }

    /// Spares a search for gaps: `rows` are all those with a value that is not finite, ascending.
    #[must_use]
    pub fn with_incomplete(self, rows: &'a [usize]) -> Self {
        Self { incomplete: Some(rows), ..self }
    }

    /// Gives each feature its [`levels`](Self::levels).
    #[must_use]
    pub fn with_levels(self, levels: &'a [TextColumn]) -> Self {
        Self { levels, index: OnceLock::new(), ..self }
    }

    /// Gives each row its cell of [`Schema::category`](crate::Schema::category).
    #[must_use]
    pub fn with_categories(self, categories: Option<&'a TextColumn>) -> Self {
        Self { categories, ..self }
    }

    /// Lets messages quote cells as they were typed.
    #[must_use]
    pub fn with_text(self, text: &'a dyn CellText) -> Self {
        Self { text: Some(text), ..self }
    }

    /// Only the first `count` rows, of a block without categories.
    #[must_use]
    pub fn first_rows(mut self, count: usize) -> Self {
        let rows = (..count.min(self.dim().0)).into();
        match &mut self.values {
            Values::Double(values) => values.slice_axis_inplace(Axis(0), rows),
            Values::Single(values) => values.slice_axis_inplace(Axis(0), rows),
            Values::Sparse(values) => values.truncate(count),
        }
        self.incomplete =
            self.incomplete.map(|all| &all[..all.partition_point(|&row| row < count)]);
        self
    }

    /// The features, with each level as its place among the block's [`levels`](Self::levels).
    pub fn values(&self) -> &Values<'a> {
        &self.values
    }

    /// The same, for good.
    pub fn into_values(self) -> Values<'a> {
        self.values
    }

    /// The same rows, for a shorter time.
    pub fn reborrow(&self) -> Block<'_> {
        let Self { incomplete, levels, categories, text, .. } = *self;
        Block {
            values: self.values.reborrow(),
            index: OnceLock::new(),
            incomplete,
            levels,
            categories,
            text: text.map(|text| text as _),
        }
    }

    /// Whether [`rows`](Self::rows) copies nothing.
    pub fn is_in_place(&self) -> bool {
        matches!(self.values, Values::Double(_)) && self.index().is_empty()
    }

    /// The features of consecutive rows, with each level as its [`level_id`](crate::level_id).
    pub fn rows(&self, rows: Range<usize>) -> CowArray<'_, f64, Ix2> {
        let mut rows: CowArray<_, _> = match &self.values {
            Values::Double(values) => values.slice_axis(Axis(0), rows.into()).into(),
            Values::Single(values) => {
                let rows = values.slice_axis(Axis(0), rows.into());
                let by_column = rows.stride_of(Axis(0)).abs() < rows.stride_of(Axis(1)).abs();
                let mut wide = Array2::zeros(rows.dim().set_f(by_column));
                wide.zip_mut_with(&rows, |wide, &narrow| *wide = narrow.into());
                wide.into()
            }
            Values::Sparse(values) => {
                let mut dense = Array2::zeros((rows.len(), values.ncols()));
                values.scatter(rows, dense.view_mut());
                dense.into()
            }
        };
        if !self.index().is_empty() {
            self.index().identify(rows.view_mut());
        }
        rows
    }

    /// The same of any `rows`, copied into `places`, which must be row-major.
    pub fn copy_rows(&self, rows: &[usize], mut places: ArrayViewMut2<f64>) {
        match &self.values {
            Values::Double(values) => copy_rows(values.view(), rows, places.view_mut()),
            Values::Single(values) => copy_rows(values.view(), rows, places.view_mut()),
            Values::Sparse(values) => {
                places.fill(0.0);
                values.scatter(rows.iter().copied(), places.view_mut());
            }
        }
        self.index().identify(places);
    }

    /// The text of the level with this [`level_id`](crate::level_id), if the block has it.
    pub fn level_text(&self, id: f64) -> Option<&[u8]> {
        let (feature, place) = self.index().find(id)?;
        Some(self.levels[feature].bytes(place))
    }

    /// The place among its [`levels`](Self::levels) of one cell of a category, unless it is a gap.
    pub fn level_place(&self, row: usize, feature: usize) -> Option<usize> {
        let place = match &self.values {
            Values::Double(values) => values[[row, feature]],
            Values::Single(values) => values[[row, feature]].into(),
            Values::Sparse(values) => values.get(row, feature),
        };
        (0.0..self.levels(feature)?.len() as f64).contains(&place).then_some(place as usize)
    }

    fn index(&self) -> &LevelIndex {
        self.index.get_or_init(|| LevelIndex::new(self.levels))
    }

    /// The number of rows, and of features.
    pub fn dim(&self) -> (usize, usize) {
        self.values.dim()
    }

    /// The distinct texts that the values of a category feature stand for. Another block may have
    /// others, or the same in another order.
    pub fn levels(&self, feature: usize) -> Option<&'a TextColumn> {
        self.levels.get(feature)
    }

    /// The group of each row, by name.
    pub fn categories(&self) -> Option<&'a TextColumn> {
        self.categories
    }

    /// A feature's cell as it was typed, where its value alone does not tell.
    pub fn cell_text(&self, row: usize, feature: usize) -> Option<Cow<'a, str>> {
        self.text?.cell_text(row, feature)
    }

    /// The rows with a value that is not finite, ascending.
    pub fn incomplete(&self, pool: &Pool) -> Result<Cow<'a, [usize]>, Cancelled> {
        Ok(match (self.incomplete, &self.values) {
            (Some(known), _) => known.into(),
            (None, Values::Double(values)) => incomplete_rows_on(values.view(), pool)?.into(),
            (None, Values::Single(values)) => incomplete_rows_on(values.view(), pool)?.into(),
            (None, Values::Sparse(values)) => values.incomplete_rows().into(),
        })
    }
}
