//! Timing the modes against one another: `--benchmark`, `bench` and `report`.

mod charts;
mod document;
mod folder;
mod part;
mod plan;
mod quick;
mod recorder;
pub mod report;
mod sections;
mod sheets;
pub mod sweep;
mod words;

pub use quick::compare_modes;
