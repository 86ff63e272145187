//! Long-lived threads that run a borrowing closure together with the caller.
//!
//! The channel, BSP and work-stealing modes all stand on this, so they pay the same to start a run.

use std::any::Any;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use crossbeam_utils::CachePadded;
use crossbeam_utils::sync::{Parker, Unparker};

use crate::job_slot::JobSlot;
use crate::sync::lock;
use crate::worker::{SpinBudget, available_cpus, become_worker, thread_name};

/// Each worker wakes this many others, which spreads the system calls over the threads.
const WAKE_FAN_OUT: usize = 4;

/// Within a job, a worker polls for this many budgets (5 ms), to outlast the serial steps.
const BUDGETS_IN_A_JOB: usize = 25;

/// Whether a run needs every worker that it calls.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Joining {
    Required,
    /// Those that have not arrived when worker 0 is done are left out.
    Optional,
}

struct Call<'a> {
    body: &'a (dyn Fn(usize) + Sync),
    workers: usize,
}

struct Shared {
    /// One for each worker. Nothing is offered on the first, which is the caller's.
    slots: Box<[CachePadded<JobSlot>]>,
    unparkers: Box<[Unparker]>,
    /// Tasks catch their own panics, so this can only come from a destructor.
    panic: CachePadded<Mutex<Option<Box<dyn Any + Send>>>>,
    stopping: AtomicBool,
    cpus: usize,
    /// Whether the caller is inside [`Pool::install`](crate::Pool::install).
    in_job: Arc<AtomicBool>,
}

pub(crate) struct Threads {
    shared: Arc<Shared>,
    caller: Parker,
    threads: Vec<JoinHandle<()>>,
}

impl Threads {
    pub(crate) fn start(
        workers: usize,
        on_start: fn(usize),
        in_job: Arc<AtomicBool>,
    ) -> io::Result<Self> {
        let caller = Parker::new();
        let helpers: Vec<_> = (1..workers).map(|_| Parker::new()).collect();
        let parkers = [&caller].into_iter().chain(&helpers);
        let shared = Arc::new(Shared {
            slots: (0..workers).map(|_| JobSlot::new().into()).collect(),
            unparkers: parkers.map(|parker| parker.unparker().clone()).collect(),
            panic: CachePadded::default(),
            stopping: AtomicBool::new(false),
            cpus: available_cpus(),
            in_job,
        });
        // If a spawn fails, dropping this ends those that did start.
        let mut threads = Self { shared, caller, threads: Vec::new() };
        for (worker, parker) in (1..).zip(helpers) {
            let shared = Arc::clone(&threads.shared);
            let builder = thread::Builder::new().name(thread_name(worker));
            threads.threads.push(builder.spawn(move || {
                become_worker(worker, on_start);
                shared.serve(worker, &parker);
            })?);
        }
        Ok(threads)
    }

    /// How many workers a run of `tasks` tasks can use.
    pub(crate) fn workers_for(&self, tasks: usize) -> usize {
        tasks.clamp(1, self.shared.slots.len())
    }

    pub(crate) fn cpus(&self) -> usize {
        self.shared.cpus
    }

    /// Calls `body` with each number below `workers`: with 0 here, and with the rest on the other
    /// threads. Returns when no call is running.
    pub(crate) fn run(&mut self, workers: usize, joining: Joining, body: &(dyn Fn(usize) + Sync)) {
        let shared = &*self.shared;
        let call = Call { body, workers };
        let loan = NonNull::from(&call).cast();
        let slots = &shared.slots[1..workers];

        // Nothing from here to the end of the waiting may unwind. Offers go out from the last
        // worker to the first, so that whoever is woken by another already has one.
        slots.iter().rev().for_each(|slot| slot.offer(loan));
        shared.answer(0, &call);
        if joining == Joining::Optional {
            slots.iter().for_each(|slot| slot.withdraw(loan));
        }
        for slot in slots {
            shared.wait_until(0, &self.caller, || slot.is_empty());
        }

        let panic = lock(&shared.panic).take();
        if let Some(payload) = panic {
            panic::resume_unwind(payload);
        }
    }
}

impl Shared {
    fn serve(&self, worker: usize, parker: &Parker) {
        let slot = &self.slots[worker];
        while !self.stopping.load(Relaxed) {
            if let Some(loan) = slot.take() {
                // SAFETY: only `Threads::run` makes offers, each of a `Call`, which is `Sync`. It
                // neither returns nor unwinds until this slot is empty, which is after `leave`.
                #[allow(unsafe_code)]
                self.answer(worker, unsafe { loan.cast::<Call<'_>>().as_ref() });
                slot.leave();
                self.unparkers[0].unpark();
            }
            self.wait_until(worker, parker, || slot.has_offer() || self.stopping.load(Relaxed));
        }
    }

    /// Wakes the next workers and does this one's part. Never unwinds.
    fn answer(&self, worker: usize, call: &Call<'_>) {
        let next = self.unparkers[..call.workers].iter().skip(worker * WAKE_FAN_OUT + 1);
        next.take(WAKE_FAN_OUT).for_each(Unparker::unpark);
        if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(|| (call.body)(worker))) {
            let earlier = lock(&self.panic).replace(payload);
            // Dropping a payload could panic in turn.
            std::mem::forget(earlier);
        }
    }

    /// A worker that wakes too late for one run polls again, and so is in time for the next.
    fn wait_until(&self, worker: usize, parker: &Parker, ready: impl Fn() -> bool) {
        let (budget, mut spent) = (SpinBudget::of(worker, self.cpus), 0);
        while !budget.poll(&ready) {
            spent += 1;
            if !(budget.is_some() && spent < BUDGETS_IN_A_JOB && self.in_job.load(Relaxed)) {
                parker.park();
                spent = 0;
            }
        }
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        self.shared.stopping.store(true, Relaxed);
        self.shared.unparkers.iter().for_each(Unparker::unpark);
        for thread in self.threads.drain(..) {
            // `serve` lets no panic out.
            let _ = thread.join();
        }
    }
}
