//! One run in full: when each task ran, and where. Times are nanoseconds from the run's start.

use std::time::Duration;

use isogrove_scheduler::{RunSpan, Stats};
use serde::{Deserialize, Serialize};

use crate::Config;

pub(crate) fn nanoseconds(time: Duration) -> u64 {
    time.as_nanos() as u64
}

/// A run with every task timed. It is not one of the samples.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trace {
    /// How it was run.
    #[serde(flatten)]
    pub config: Config,
    /// Its wall time.
    pub elapsed: u64,
    /// The part of that in which no task was running.
    pub outside_tasks: u64,
    /// For each worker.
    pub counts: Vec<WorkerCounts>,
    /// In order.
    pub batches: Vec<Batch>,
}

/// What one worker did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorkerCounts {
    /// All that it ran.
    pub tasks: u64,
    /// Those that reached it by a steal.
    pub stolen_tasks: u64,
    /// One steal can bring several tasks.
    pub steals: u64,
}

/// Tasks that were given to the pool together.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Batch {
    /// What they do.
    pub name: String,
    /// When the pool began to hand them out.
    pub start: u64,
    /// When it had gathered their results.
    pub end: u64,
    /// In input order.
    pub tasks: Vec<Task>,
    /// If their results are consumed in order: the start and length of that for each task.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ordered: Vec<[u64; 2]>,
}

/// One task. There are many, so it is stored as an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "PackedTask", into = "PackedTask")]
pub struct Task {
    /// Who ran it.
    pub worker: usize,
    /// When it began.
    pub start: u64,
    /// How long it took.
    pub length: u64,
    /// Whether it reached that worker by a steal.
    pub stolen: bool,
}

type PackedTask = (usize, u64, u64, bool);

impl From<PackedTask> for Task {
    fn from((worker, start, length, stolen): PackedTask) -> Self {
        Self { worker, start, length, stolen }
    }
}

impl From<Task> for PackedTask {
    fn from(task: Task) -> Self {
        (task.worker, task.start, task.length, task.stolen)
    }
}

impl Task {
    /// When it returned.
    pub fn end(&self) -> u64 {
        self.start.saturating_add(self.length)
    }
}

impl Batch {
    fn new(run: &RunSpan) -> Self {
        let tasks = run.tasks.iter().map(|task| Task {
            worker: task.worker,
            start: nanoseconds(task.start),
            length: nanoseconds(task.end - task.start),
            stolen: task.stolen,
        });
        Self {
            name: run.name.to_owned(),
            start: nanoseconds(run.start),
            end: nanoseconds(run.end),
            tasks: tasks.collect(),
            ordered: run
                .ordered
                .iter()
                .map(|span| [span.start, span.end - span.start].map(nanoseconds))
                .collect(),
        }
    }

    /// Whether task `index` was stolen, and did not just follow its predecessor in the same haul.
    pub fn starts_a_steal(&self, index: usize) -> bool {
        let task = self.tasks[index];
        let leads_to_it = |before: &Task| {
            before.stolen && before.worker == task.worker && before.start <= task.start
        };
        task.stolen
            && !(self.ordered.is_empty() && self.tasks[..index].last().is_some_and(leads_to_it))
    }
}

/// How the average worker spent a run, in nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TimeSplit {
    /// Inside tasks.
    pub work: f64,
    /// The rest of each batch: waking, fetching tasks, at a barrier, or finished early.
    pub waiting: f64,
    /// Between batches, and in batches of one task.
    pub serial: f64,
}

impl Trace {
    /// Where its time went.
    pub fn split(&self) -> TimeSplit {
        let shared = || self.batches.iter().filter(|batch| batch.tasks.len() > 1);
        let wall: f64 = shared().map(|batch| batch.end.saturating_sub(batch.start) as f64).sum();
        let tasks: f64 =
            shared().flat_map(|batch| &batch.tasks).map(|task| task.length as f64).sum();
        let work = tasks / self.config.workers as f64;
        TimeSplit {
            work,
            waiting: (wall - work).max(0.0),
            serial: (self.elapsed as f64 - wall).max(0.0),
        }
    }

    pub(crate) fn new(config: Config, stats: &Stats) -> Self {
        let counts = stats.worker_totals().into_iter().map(|worker| WorkerCounts {
            tasks: worker.tasks,
            stolen_tasks: worker.stolen_tasks,
            steals: worker.steals,
        });
        Self {
            config,
            elapsed: nanoseconds(stats.elapsed),
            outside_tasks: nanoseconds(stats.outside_tasks().unwrap_or(stats.elapsed)),
            counts: counts.collect(),
            batches: stats.timeline.iter().map(Batch::new).collect(),
        }
    }

    /// The share of the run in which no task was running.
    pub fn serial_share(&self) -> f64 {
        self.outside_tasks as f64 / self.elapsed as f64
    }
}
