//! Consecutive rows of a dataset.

use std::borrow::Cow;
use std::fmt::Debug;

use ndarray::{Array2, ArrayView2, CowArray, Ix2};

use crate::TextColumn;

/// Marks a cell that holds something, but nothing of its column's [`Kind`](crate::Kind): text among
/// numbers, for instance. It is a NaN, so it is a gap to whatever does not ask [`is_invalid`].
pub const INVALID: f64 = f64::from_bits(0x7ff8_0000_0000_7e47);

/// Whether `value` is [`INVALID`], rather than a plain gap.
#[inline]
pub fn is_invalid(value: f64) -> bool {
    value.to_bits() == INVALID.to_bits()
}

/// A block's features: a row for each row, and NaN for a gap.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Values<'a> {
    /// Read in place, whatever its strides.
    Double(CowArray<'a, f64, Ix2>),
    /// Widened a few rows at a time.
    Single(ArrayView2<'a, f32>),
}

impl<'a> From<ArrayView2<'a, f64>> for Values<'a> {
    fn from(values: ArrayView2<'a, f64>) -> Self {
        Self::Double(values.into())
    }
}

impl From<Array2<f64>> for Values<'_> {
    fn from(values: Array2<f64>) -> Self {
        Self::Double(values.into())
    }
}

impl<'a> From<ArrayView2<'a, f32>> for Values<'a> {
    fn from(values: ArrayView2<'a, f32>) -> Self {
        Self::Single(values)
    }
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
    categories: Option<&'a TextColumn>,
    text: Option<&'a dyn CellText>,
}

impl<'a> Block<'a> {
    /// Rows that have only these values.
    pub fn new(values: impl Into<Values<'a>>) -> Self {
        Self { values: values.into(), incomplete: None, levels: &[], categories: None, text: None }
    }

    /// Spares a search for gaps: `rows` are all those with a value that is not finite, ascending.
    #[must_use]
    pub fn with_incomplete(self, rows: &'a [usize]) -> Self {
        Self { incomplete: Some(rows), ..self }
    }

    /// Gives each feature its [`levels`](Self::levels).
    #[must_use]
    pub fn with_levels(self, levels: &'a [TextColumn]) -> Self {
        Self { levels, ..self }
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

    /// The features.
    pub fn values(&self) -> &Values<'a> {
        &self.values
    }

    /// The number of rows, and of features.
    pub fn dim(&self) -> (usize, usize) {
        match &self.values {
            Values::Double(values) => values.dim(),
            Values::Single(values) => values.dim(),
        }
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

    /// The rows with a value that is not finite, if the source knows them.
    pub fn known_incomplete(&self) -> Option<&'a [usize]> {
        self.incomplete
    }
}
