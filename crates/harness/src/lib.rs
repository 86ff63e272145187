//! Times a [`Workload`] in every scheduling mode, keeps the samples, and says what they support.
//! A [`Plan`] lists the [`Part`]s of a sweep, a [`Recorder`] runs them, and a `Report` shows them.
//!
//! ```
//! use std::ops::ControlFlow;
//!
//! use isogrove_harness::{Analysis, Arithmetic, Grid, Method, Study, measure};
//! use isogrove_scheduler::Mode;
//!
//! let grid = Grid { modes: vec![Mode::Bsp], controls: vec![], workers: vec![2] };
//! let workload = Arithmetic::with_slow_worker(2);
//! let method = Method { seconds: 0.0, ..Method::default() };
//! let mut study = Study::new(workload.case(), &grid, method);
//! measure(&mut study, &workload, 2, |_, _| ControlFlow::Continue(()))?;
//!
//! let analysis = Analysis::of(&study, 2);
//! assert_eq!(analysis.rows[1].config.mode, Mode::Bsp);
//! assert!(analysis.rows[1].speedup.interval.is_some());
//! # Ok::<(), isogrove_harness::Error>(())
//! ```

mod analysis;
mod case;
mod combine;
mod config;
mod error;
mod folder;
mod machine;
mod measure;
mod part;
mod plan;
mod projection;
mod recorder;
#[cfg(feature = "report")]
mod report;
mod results;
mod stats;
mod synthetic;
mod trace;
mod warning;
mod workload;

pub use analysis::{Analysis, Row, Verdict};
pub use case::{Case, Kind};
pub use combine::{Change, Direction, compare, merge};
pub use config::{Config, Control, Grid, worker_ladder};
pub use error::Error;
pub use folder::Folder;
pub use machine::{Machine, Program};
pub use measure::measure;
pub use part::{Job, Part, Source, Variant};
pub use plan::Plan;
pub use projection::project;
pub use recorder::Recorder;
#[cfg(feature = "report")]
pub use report::Report;
pub use results::{Ending, Method, Results, Series, Study};
pub use stats::{Estimate, LEAST_RUNS};
pub use synthetic::{Arithmetic, MixedTrees};
pub use trace::{Batch, Task, Trace, WorkerCounts};
pub use warning::Warning;
pub use workload::{Data, Failure, Outcome, Workload};
