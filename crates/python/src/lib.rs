//! `isogrove._native`: hands NumPy arrays to `isogrove-detect`. The conventions of scikit-learn are
//! all on the Python side, and settings and findings cross as JSON.

mod engine;
mod failure;
mod matrix;
mod threads;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::engine::Engine;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
