//! An upper bound on speedup, from a job's work and span (Graham 1969; Blumofe and Leiserson 1999).
//!
//! The job is cut as for so many workers, and its tasks are timed on one thread. They are then
//! given, in order, to whichever worker is free first. Time between batches stays serial, and so
//! does the consuming of ordered results. Scheduling, waking and memory bandwidth cost nothing here,
//! so the bound is the same for every mode.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use serde::{Deserialize, Serialize};

use crate::stats::median;
use crate::{Batch, Trace};

/// The most that some workers could gain. Times are in nanoseconds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bound {
    /// How many, each with a core of its own.
    pub workers: usize,
    /// The job's time when cut for one worker, timed in the same way.
    pub sequential: u64,
    /// In order of first appearance.
    pub steps: Vec<Step>,
}

/// All batches of one name, or all gaps before them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    /// Of the batches. It is empty for the gap after the last.
    pub name: String,
    /// What keeps it from scaling.
    pub cause: Cause,
    /// Its time on one thread.
    pub work: u64,
    /// Its time on the bound's workers.
    pub time: u64,
}

/// What keeps a [`Step`] from scaling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    /// It is the work outside tasks that comes before the named batches.
    Serial,
    /// Its results are consumed in order.
    Ordered,
    /// Its tasks are too few or too uneven to end together.
    Tasks,
}

impl Bound {
    /// From sequential traces of the job as it is cut for `workers`. Each step takes its median.
    pub fn new(workers: usize, sequential: u64, traces: &[Trace]) -> Self {
        let workers = workers.max(1);
        let runs = Vec::from_iter(traces.iter().map(|trace| steps(trace, workers)));
        let typical = |step: &Step| {
            let same = runs.iter().flatten().filter(|other| other.is_same_as(step));
            let (work, time) = same.map(|step| (step.work, step.time)).unzip();
            Step { work: median(work) as u64, time: median(time) as u64, ..step.clone() }
        };
        Self {
            workers,
            sequential,
            steps: runs.first().into_iter().flatten().map(typical).collect(),
        }
    }

    /// The least time that the job could take.
    pub fn time(&self) -> f64 {
        self.steps.iter().map(|step| step.time as f64).sum::<f64>().max(1.0)
    }

    /// Never above the workers: that could only be noise between the timings.
    pub fn speedup(&self) -> f64 {
        (self.sequential as f64 / self.time()).min(self.workers as f64)
    }

    /// The step that takes most beyond an equal share of its work, and that excess as a share of
    /// the whole time.
    pub fn limit(&self) -> Option<(&Step, f64)> {
        let excess =
            |step: &Step| (step.time as f64 - step.work as f64 / self.workers as f64) / self.time();
        self.steps.iter().map(|step| (step, excess(step))).max_by(|a, b| a.1.total_cmp(&b.1))
    }
}

impl Step {
    fn is_same_as(&self, other: &Self) -> bool {
        self.name == other.name && self.cause == other.cause
    }
}

fn steps(trace: &Trace, workers: usize) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    let mut add = |name: &str, cause, work, time| {
        let new = Step { name: name.into(), cause, work, time };
        match steps.iter_mut().find(|step| step.is_same_as(&new)) {
            Some(step) => (step.work, step.time) = (step.work + work, step.time + time),
            None => steps.push(new),
        }
    };
    let mut reached = 0;
    for batch in &trace.batches {
        let gap = batch.start.saturating_sub(reached);
        add(&batch.name, Cause::Serial, gap, gap);
        let cause = if batch.ordered.is_empty() { Cause::Tasks } else { Cause::Ordered };
        add(
            &batch.name,
            cause,
            batch.tasks.iter().map(|task| task.length).sum(),
            makespan(batch, workers),
        );
        reached = batch.end;
    }
    let gap = trace.elapsed.saturating_sub(reached);
    add("", Cause::Serial, gap, gap);
    steps
}

fn makespan(batch: &Batch, workers: usize) -> u64 {
    let mut free_at = BinaryHeap::from(vec![Reverse(0); workers]);
    let (mut consumed_at, mut end) = (0, 0);
    for (index, task) in batch.tasks.iter().enumerate() {
        let Some(mut worker) = free_at.peek_mut() else { break };
        // Its worker does not wait for its turn: whoever has the turn consumes the result.
        if let Some(&[start, length]) = batch.ordered.get(index) {
            consumed_at = length + (worker.0 + start.saturating_sub(task.start)).max(consumed_at);
            end = end.max(consumed_at + task.end().saturating_sub(start + length));
        }
        worker.0 += task.length;
        end = end.max(worker.0);
    }
    end
}
