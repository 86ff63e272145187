//! Python's rows as a dataset.

use isogrove_detect::data::{Block, Column, Schema, TextColumn};
use numpy::PyReadonlyArray2;
use pyo3::prelude::*;

/// A borrowed array, which keeps its buffer alive.
enum Array<'py> {
    Double(PyReadonlyArray2<'py, f64>),
    Single(PyReadonlyArray2<'py, f32>),
}

/// An array of features, alone or in a pair with the category of each row.
pub struct Rows<'py> {
    array: Array<'py>,
    categories: Option<TextColumn>,
}

// Deriving this would build an error message for each type that does not match.
impl<'py> FromPyObject<'_, 'py> for Rows<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let array = object.extract().map(Array::Double);
        if let Ok(array) = array.or_else(|_| object.extract().map(Array::Single)) {
            return Ok(Self { array, categories: None });
        }
        let (rows, names): (Self, Vec<String>) = object.extract()?;
        Ok(Self { categories: Some(names.into_iter().collect()), ..rows })
    }
}

impl Rows<'_> {
    pub fn block(&self) -> Block<'_> {
        let block = match &self.array {
            Array::Double(array) => Block::new(array.as_array()),
            Array::Single(array) => Block::new(array.as_array()),
        };
        block.with_categories(self.categories.as_ref())
    }

    /// `names` are those of all columns, among which that of the categories is at `category`.
    pub fn schema(&self, names: Option<Vec<String>>, category: Option<usize>) -> Schema {
        let name = |position: usize| names.as_ref()?.get(position).cloned();
        let column = |position| Column::new(position, name(position));
        let positions = (0..).filter(|&position| Some(position) != category);
        Schema::new(
            positions.take(self.block().dim().1).map(column).collect(),
            category.map(column),
        )
    }
}
