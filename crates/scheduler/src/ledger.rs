//! Keeps statistics until they are taken.
//!
//! Each worker adds to a page of its own, so a run moves no figures between cores.

use std::mem;
use std::sync::Mutex;
use std::time::Instant;

use crossbeam_utils::CachePadded;

use crate::stats::{RunSpan, RunStats, Stats, TaskSpan, WorkerStats};
use crate::sync::lock;

pub(crate) struct Ledger {
    book: CachePadded<Mutex<Book>>,
    pages: Box<[CachePadded<Mutex<Page>>]>,
    timeline: bool,
}

struct Book {
    origin: Instant,
    stats: Stats,
}

#[derive(Default)]
struct Page {
    /// Indexed like [`Stats::runs`].
    totals: Vec<WorkerStats>,
    /// Of the run under way.
    spans: Vec<TaskSpan>,
}

impl Ledger {
    pub(crate) fn new(workers: usize, timeline: bool) -> Self {
        let book = Book { origin: Instant::now(), stats: Stats::default() };
        Self {
            book: Mutex::new(book).into(),
            pages: (0..workers).map(|_| CachePadded::default()).collect(),
            timeline,
        }
    }

    /// Records a run that lasts until the entry is dropped.
    pub(crate) fn open(&self, name: &'static str) -> Entry<'_> {
        let mut book = lock(&self.book);
        let runs = &mut book.stats.runs;
        let row = runs.iter().position(|run| run.name == name).unwrap_or_else(|| {
            runs.push(RunStats { name, ..RunStats::default() });
            runs.len() - 1
        });
        Entry {
            ledger: self,
            row,
            timeline_origin: self.timeline.then_some(book.origin),
            start: Instant::now(),
        }
    }

    /// No entry may be open.
    pub(crate) fn take(&self) -> Stats {
        let mut book = lock(&self.book);
        let mut stats = mem::take(&mut book.stats);
        stats.elapsed = book.origin.elapsed();
        for page in &self.pages {
            let mut totals = mem::take(&mut lock(page).totals).into_iter();
            for run in &mut stats.runs {
                let mut worker = totals.next().unwrap_or_default();
                worker.waiting = run.wall.saturating_sub(worker.busy);
                run.workers.push(worker);
            }
        }
        book.origin = Instant::now();
        stats
    }
}

pub(crate) struct Entry<'a> {
    ledger: &'a Ledger,
    row: usize,
    start: Instant,
    pub(crate) timeline_origin: Option<Instant>,
}

impl Entry<'_> {
    pub(crate) fn add(&self, worker: usize, stats: WorkerStats, spans: &mut Vec<TaskSpan>) {
        let mut page = lock(&self.ledger.pages[worker]);
        if page.totals.len() <= self.row {
            page.totals.resize(self.row + 1, WorkerStats::default());
        }
        page.totals[self.row] += stats;
        page.spans.append(spans);
    }
}

impl Drop for Entry<'_> {
    fn drop(&mut self) {
        let end = Instant::now();
        let stats = &mut lock(&self.ledger.book).stats;
        let run = &mut stats.runs[self.row];
        run.runs += 1;
        run.wall += end - self.start;
        if let Some(origin) = self.timeline_origin {
            let mut tasks = Vec::new();
            for page in &self.ledger.pages {
                tasks.append(&mut lock(page).spans);
            }
            tasks.sort_by_key(|task| task.index);
            stats.timeline.push(RunSpan {
                name: run.name,
                start: self.start - origin,
                end: end - origin,
                tasks,
            });
        }
    }
}
