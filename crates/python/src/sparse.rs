//! SciPy's sparse matrices.

use isogrove_detect::Error;
use isogrove_detect::data::Sparse;
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

/// Whether it is compressed by rows, its shape, and its `indptr`, `indices` and `data`.
type Parts<'py, I> = (
    bool,
    (usize, usize),
    PyReadonlyArray1<'py, I>,
    PyReadonlyArray1<'py, I>,
    PyReadonlyArray1<'py, f64>,
);

#[derive(FromPyObject)]
pub enum SparseArrays<'py> {
    Narrow(Parts<'py, i32>),
    Wide(Parts<'py, i64>),
}

/// Checks the arrays, and for columns converts them. It needs no interpreter's lock.
pub type OpenSparse<'a> = Box<dyn FnOnce() -> Result<Sparse<'a>, Error> + Send + 'a>;

impl SparseArrays<'_> {
    /// How many entries there are, and the matrix.
    pub fn detached(&self) -> (usize, OpenSparse<'_>) {
        macro_rules! detach {
            ($parts:expr) => {{
                let (by_rows, shape, offsets, indices, values) = $parts;
                // Arrays that are not contiguous are refused as too short.
                let (offsets, indices) =
                    (offsets.as_slice().unwrap_or(&[]), indices.as_slice().unwrap_or(&[]));
                let values = values.as_slice().unwrap_or(&[]);
                let open = if *by_rows { Sparse::from_csr } else { Sparse::from_csc };
                (values.len(), Box::new(move || Ok(open(*shape, offsets, indices, values)?)))
            }};
        }
        match self {
            Self::Narrow(parts) => detach!(parts),
            Self::Wide(parts) => detach!(parts),
        }
    }
}
