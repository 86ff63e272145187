//! `isogrove._native`: hands arrays and frames to `isogrove-detect`. The conventions of scikit-learn are
//! all on the Python side, and settings and findings cross as JSON.

mod engine;
mod failure;
mod frame;
mod rows;
mod sparse;
mod threads;
mod trees;

#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: isogrove_detect::data::memory::HugePages =
    isogrove_detect::data::memory::HugePages;

// The idle pool survives a fork only because the interpreter's lock guards it.
#[pyo3::pymodule(gil_used = true)]
mod _native {
    #[pymodule_export]
    use crate::engine::Engine;
    #[pymodule_export]
    use crate::trees::{repeated_rows, total_weight, tree_rows};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
