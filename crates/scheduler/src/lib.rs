//! Runs a batch of tasks that borrow the caller's data, and returns their results in order.
//!
//! A [`Pool`] has one of five [`Mode`]s. The mode decides which thread runs which task and nothing
//! else: results, errors and panics are those of a plain loop. It suits batches that are known in
//! advance, of tasks that take a microsecond or more.
//!
//! ```
//! use isogrove_scheduler::{Mode, Pool};
//!
//! let text = String::from("one fish\ntwo fish and a crab\nred");
//! let pool = Pool::new(Mode::WorkStealing, 2)?;
//!
//! let words = pool.map("count", text.lines(), |line| line.split(' ').count())?;
//! assert_eq!(words, [2, 5, 1]);
//!
//! // Inputs move into their tasks, so each task can write to its own part of one buffer.
//! let mut bytes = text.into_bytes();
//! pool.map("shout", bytes.chunks_mut(8), |chunk| chunk.make_ascii_uppercase())?;
//! assert!(bytes.starts_with(b"ONE FISH\nTWO"));
//!
//! let stats = pool.take_stats();
//! assert_eq!((stats.runs[0].name, stats.runs[0].tasks()), ("count", 3));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod cancel;
pub mod deque;
mod fill;
mod job_slot;
mod modes;
mod options;
mod pipeline;
mod pool;
mod progress;
mod recorder;
mod run;
mod stats;
mod sync;
mod threads;
mod window;
mod worker;

pub use cancel::{CancelHandle, Cancelled};
pub use options::{Mode, Placement, UnknownName};
pub use pipeline::Pipeline;
pub use pool::{MAX_WORKERS, Pool, PoolBuilder, PoolError};
pub use progress::{Progress, ProgressHandle};
pub use stats::{RunSpan, RunStats, Stats, TaskSpan, WorkerStats};
pub use worker::{available_cpus, current_worker};
