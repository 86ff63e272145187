//! Keeps statistics until they are taken.
//!
//! Each worker adds to figures of its own, so a run moves no figures between cores.

use std::mem;
use std::sync::Mutex;
use std::time::Instant;

use crossbeam_utils::CachePadded;

use crate::stats::{RunSpan, RunStats, Stats, TaskSpan, WorkerStats};
use crate::sync::lock;
use crate::window::Window;

pub(crate) struct StatsRecorder {
    totals: CachePadded<Mutex<Totals>>,
    workers: Box<[CachePadded<Mutex<PerWorker>>]>,
    pub(crate) timeline: bool,
}

struct Totals {
    origin: Instant,
    stats: Stats,
}

#[derive(Default)]
struct PerWorker {
    /// Indexed like [`Stats::runs`].
    totals: Vec<WorkerStats>,
    /// Of the run under way.
    spans: Vec<TaskSpan>,
}

impl StatsRecorder {
    pub(crate) fn new(workers: usize, timeline: bool) -> Self {
        let totals = Totals { origin: Instant::now(), stats: Stats::default() };
        Self {
            totals: Mutex::new(totals).into(),
            workers: (0..workers).map(|_| CachePadded::default()).collect(),
            timeline,
        }
    }

    /// Records a run that lasts until the entry is dropped.
    pub(crate) fn open<'a>(&'a self, name: &'static str, window: Option<&'a Window>) -> Entry<'a> {
        let mut totals = lock(&self.totals);
        let runs = &mut totals.stats.runs;
        let row = runs.iter().position(|run| run.name == name).unwrap_or_else(|| {
            runs.push(RunStats { name, ..RunStats::default() });
            runs.len() - 1
        });
        Entry {
            recorder: self,
            row,
            window,
            timeline_origin: self.timeline.then_some(totals.origin),
            start: Instant::now(),
        }
    }

    /// No entry may be open.
    pub(crate) fn take(&self) -> Stats {
        let mut totals = lock(&self.totals);
        let mut stats = mem::take(&mut totals.stats);
        stats.elapsed = totals.origin.elapsed();
        for own in &self.workers {
            let mut totals = mem::take(&mut lock(own).totals).into_iter();
            for run in &mut stats.runs {
                let mut worker = totals.next().unwrap_or_default();
                worker.waiting = run.wall.saturating_sub(worker.busy);
                run.workers.push(worker);
            }
        }
        totals.origin = Instant::now();
        stats
    }
}

pub(crate) struct Entry<'a> {
    recorder: &'a StatsRecorder,
    row: usize,
    window: Option<&'a Window>,
    start: Instant,
    pub(crate) timeline_origin: Option<Instant>,
}

impl Entry<'_> {
    pub(crate) fn add(&self, worker: usize, stats: WorkerStats, spans: &mut Vec<TaskSpan>) {
        let mut own = lock(&self.recorder.workers[worker]);
        if own.totals.len() <= self.row {
            own.totals.resize(self.row + 1, WorkerStats::default());
        }
        own.totals[self.row] += stats;
        own.spans.append(spans);
    }
}

impl Drop for Entry<'_> {
    fn drop(&mut self) {
        let end = Instant::now();
        let stats = &mut lock(&self.recorder.totals).stats;
        let run = &mut stats.runs[self.row];
        run.runs += 1;
        run.wall += end - self.start;
        if let Some(origin) = self.timeline_origin {
            let mut tasks = Vec::new();
            for own in &self.recorder.workers {
                tasks.append(&mut lock(own).spans);
            }
            tasks.sort_by_key(|task| task.index);
            let ordered = self.window.and_then(|window| window.spans.as_ref());
            let ordered = ordered.map(|spans| mem::take(&mut *lock(spans))).unwrap_or_default();
            stats.timeline.push(RunSpan {
                name: run.name,
                start: self.start - origin,
                end: origin.elapsed(),
                tasks,
                ordered: ordered
                    .iter()
                    .map(|span| span.start - origin..span.end - origin)
                    .collect(),
            });
        }
    }
}
