//! Timing the modes against one another: `--benchmark`, `bench` and `report`.

mod job;
mod output;
pub mod report;
pub mod sweep;

pub use output::explained;
pub use sweep::compare_modes;
