//! Plans a scaling study, times it in every scheduling mode, and reports what the samples support.
//!
//! ```
//! # #[cfg(feature = "report")] {
//! use std::ops::ControlFlow;
//!
//! use isogrove_detect::{IsolationForest, Settings};
//! use isogrove_harness::{Folder, Plan, RankingJob, Recorder, Report};
//!
//! let plan = Plan {
//!     generate: vec!["2000x4".into()],
//!     workloads: vec!["file-to-file".into()],
//!     seconds: Some(0.0),
//!     ..Plan::default()
//! };
//! let settings = Settings::new(IsolationForest::new().trees(10));
//! let job = RankingJob { options: Default::default(), settings };
//!
//! let place = tempfile::tempdir()?;
//! let folder = Folder::create(place.path(), Vec::new())?;
//! let mut recorder = Recorder::new(&folder, false, |_, _| ControlFlow::Continue(()))?;
//! for part in plan.parts()? {
//!     recorder.part(&part, &job, &plan.grid(2)?, plan.method()?)?;
//! }
//! let page = Report::new(&[recorder.finish()?], &[]).write(&folder)?;
//! assert!(std::fs::read_to_string(page)?.contains("Findings"));
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Any other work can be timed: implement [`Workload`], and give it to [`Recorder::study`] or
//! [`measure`]. [`Analysis`] has a study's figures. The feature `report`, on by default, adds the
//! tables and graphs.

mod analysis;
mod bound;
mod case;
mod combine;
mod config;
mod error;
mod folder;
mod job;
mod machine;
mod measure;
mod part;
mod plan;
mod recorder;
#[cfg(feature = "report")]
mod report;
mod results;
mod stats;
mod synthetic;
mod system;
mod topology;
mod trace;
mod warning;
mod workload;

pub use analysis::{Analysis, Phase, Row, Verdict};
pub use bound::{Bound, Cause, Step};
pub use case::{Case, Kind};
pub use combine::{Change, Direction, compare, merge};
pub use config::{Config, Control, Grid, worker_ladder};
pub use error::Error;
pub use folder::Folder;
pub use job::{Job, RankingJob};
pub use machine::{Machine, Program};
pub use measure::measure;
pub use part::{Part, Source, Variant};
pub use plan::Plan;
pub use recorder::Recorder;
#[cfg(feature = "report")]
pub use report::Report;
pub use results::{Ending, Method, Results, Series, Study};
pub use stats::{Estimate, LEAST_RUNS};
pub use synthetic::{Arithmetic, MixedTrees};
pub use trace::{Batch, Task, TimeSplit, Trace, WorkerCounts};
pub use warning::Warning;
pub use workload::{Build, Data, Failure, Outcome, Workload};
