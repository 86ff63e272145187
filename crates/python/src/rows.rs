//! Python's rows as a dataset.

use isogrove_detect::data::{Block, Column, Kind, Schema, TextColumn};
use isogrove_detect::table::{Features, ReadOptions};
use isogrove_detect::{Dataset, Error, Model, Pool};
use numpy::PyReadonlyArray2;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use serde::Deserialize;

use crate::frame::Frame;
use crate::sparse::{OpenSparse, SparseArrays};

/// Borrowed arrays keep their buffers alive.
pub enum Rows<'py> {
    Double(PyReadonlyArray2<'py, f64>),
    Single(PyReadonlyArray2<'py, f32>),
    /// An array, and the category of each row.
    Grouped(Box<Self>, TextColumn),
    Frame(Frame),
    Sparse(SparseArrays<'py>),
}

// Deriving this would build an error message for each type that does not match.
impl<'py> FromPyObject<'_, 'py> for Rows<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if let Ok(array) =
            object.extract().map(Self::Double).or_else(|_| object.extract().map(Self::Single))
        {
            Ok(array)
        } else if let Ok(capsule) = object.cast() {
            Frame::from_capsule(&capsule).map(Self::Frame)
        } else if let Ok(text) = object.cast::<PyBytes>() {
            Ok(Self::Frame(Frame::Csv(text.as_bytes().into())))
        } else if object.len()? > 2 {
            object.extract().map(Self::Sparse)
        } else {
            let (rows, names): (Self, Vec<String>) = object.extract()?;
            Ok(Self::Grouped(rows.into(), names.into_iter().collect()))
        }
    }
}

impl Rows<'_> {
    /// What can be read without the interpreter's lock.
    pub fn detached(&self) -> Input<'_> {
        match self {
            Self::Double(array) => Input::Array(Block::new(array.as_array())),
            Self::Single(array) => Input::Array(Block::new(array.as_array())),
            Self::Frame(frame) => Input::Frame(frame),
            Self::Sparse(arrays) => {
                let (entries, open) = arrays.detached();
                Input::Sparse(entries, open)
            }
            Self::Grouped(rows, names) => match rows.detached() {
                Input::Array(block) => Input::Array(block.with_categories(Some(names))),
                other => other,
            },
        }
    }
}

/// What Python says of the columns that it fits on.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Columns {
    /// Of an array.
    names: Option<Vec<String>>,
    /// The positions in it of booleans, ascending.
    booleans: Vec<usize>,
    /// A position, or for a frame also a name.
    category: Option<String>,
    features: Vec<String>,
    ignore: Vec<String>,
    missing_values: Vec<String>,
    date_order: Option<String>,
}

pub enum Input<'a> {
    Array(Block<'a>),
    Frame(&'a Frame),
    /// With its number of entries.
    Sparse(usize, OpenSparse<'a>),
}

impl Input<'_> {
    /// How many values it has, as far as that is known.
    pub fn size(&self) -> usize {
        match self {
            Self::Array(block) => block.dim().0.saturating_mul(block.dim().1),
            Self::Frame(_) => usize::MAX,
            Self::Sparse(entries, _) => *entries,
        }
    }

    /// Hands `work` the rows to fit on, and the columns that were left out, each with the reason.
    pub fn for_fitting<T>(
        self,
        columns: Columns,
        pool: &Pool,
        work: impl FnOnce(&dyn Dataset, Vec<String>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let Columns { names, booleans, category, features, ignore, missing_values, date_order } =
            columns;
        let block = match self {
            Self::Array(block) => block,
            Self::Sparse(_, open) => Block::new(open()?),
            Self::Frame(frame) => {
                let features = if features.is_empty() {
                    Features::Detected
                } else {
                    Features::Listed(features)
                };
                let date_order = date_order.and_then(|order| order.parse().ok());
                let options = ReadOptions {
                    features,
                    category,
                    ignore,
                    missing_values,
                    date_order,
                    ..Default::default()
                };
                let data = frame.open(options, pool)?;
                return work(&data, data.layout.left_out.iter().map(ToString::to_string).collect());
            }
        };
        let category = category.and_then(|position| position.parse().ok());
        let column = |position: usize| {
            let kind = booleans.binary_search(&position).map_or(Kind::Number, |_| Kind::Boolean);
            Column::new(position, names.as_ref().and_then(|all| all.get(position).cloned()))
                .of_kind(kind)
        };
        let positions = (0..).filter(|&position| Some(position) != category).take(block.dim().1);
        work(
            &(&Schema::new(positions.map(column).collect(), category.map(column)), block),
            Vec::new(),
        )
    }

    /// Hands `work` the rows with the columns of `model`, which a frame has by name.
    pub fn for_model<T>(
        self,
        model: &Model,
        pool: &Pool,
        work: impl FnOnce(&dyn Dataset) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let text = model.schema().features.iter().find(|column| column.kind == Kind::Category);
        match (self, text) {
            (Self::Frame(frame), _) => {
                work(&frame.open(model.read_options(ReadOptions::default()), pool)?)
            }
            (Self::Array(block), None) => work(&(model.schema(), block)),
            (Self::Sparse(_, open), None) => work(&(model.schema(), Block::new(open()?))),
            (_, Some(column)) => Err(Error::Other(
                format!("{} holds text, so X must be a data frame", column.described()).into(),
            )),
        }
    }
}
