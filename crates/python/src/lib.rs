//! `isogrove._native`: hands NumPy arrays to `isogrove-detect`. The conventions of scikit-learn are
//! all on the Python side, and settings and findings cross as JSON.

mod engine;
mod failure;
mod matrix;
mod threads;

#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: isogrove_detect::HugePages = isogrove_detect::HugePages;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::engine::Engine;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
