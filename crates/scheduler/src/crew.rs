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

use crate::seat::Seat;
use crate::sync::lock;
use crate::worker::{Patience, available_cpus, become_worker, thread_name};

/// Each worker wakes this many others, which spreads the system calls over the crew.
const WAKE_FAN_OUT: usize = 4;

/// Whether a run needs every worker that it calls.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Attendance {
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
    seats: Box<[CachePadded<Seat>]>,
    unparkers: Box<[Unparker]>,
    /// Tasks catch their own panics, so this can only come from a destructor.
    panic: CachePadded<Mutex<Option<Box<dyn Any + Send>>>>,
    dismissed: AtomicBool,
    cpus: usize,
}

pub(crate) struct Crew {
    shared: Arc<Shared>,
    caller: Parker,
    threads: Vec<JoinHandle<()>>,
}

impl Crew {
    pub(crate) fn start(workers: usize) -> io::Result<Self> {
        let caller = Parker::new();
        let helpers: Vec<_> = (1..workers).map(|_| Parker::new()).collect();
        let parkers = [&caller].into_iter().chain(&helpers);
        let shared = Arc::new(Shared {
            seats: (0..workers).map(|_| Seat::new().into()).collect(),
            unparkers: parkers.map(|parker| parker.unparker().clone()).collect(),
            panic: CachePadded::default(),
            dismissed: AtomicBool::new(false),
            cpus: available_cpus(),
        });
        // If a spawn fails, dropping the crew ends the threads that did start.
        let mut crew = Self { shared, caller, threads: Vec::new() };
        for (worker, parker) in (1..).zip(helpers) {
            let shared = Arc::clone(&crew.shared);
            let builder = thread::Builder::new().name(thread_name(worker));
            crew.threads.push(builder.spawn(move || shared.serve(worker, &parker))?);
        }
        Ok(crew)
    }

    /// How many workers a run of `tasks` tasks can use.
    pub(crate) fn workers_for(&self, tasks: usize) -> usize {
        tasks.clamp(1, self.shared.seats.len())
    }

    pub(crate) fn cpus(&self) -> usize {
        self.shared.cpus
    }

    /// Calls `body` with each number below `workers`: with 0 here, and with the rest on the crew's
    /// threads. Returns when no call is running.
    pub(crate) fn run(
        &mut self,
        workers: usize,
        attendance: Attendance,
        body: &(dyn Fn(usize) + Sync),
    ) {
        let shared = &*self.shared;
        let call = Call { body, workers };
        let loan = NonNull::from(&call).cast();
        let seats = &shared.seats[1..workers];

        // Nothing from here to the end of the waiting may unwind. Offers go out from the last
        // worker to the first, so that whoever is woken by another already has one.
        seats.iter().rev().for_each(|seat| seat.offer(loan));
        shared.answer(0, &call);
        if attendance == Attendance::Optional {
            seats.iter().for_each(|seat| seat.withdraw(loan));
        }
        for seat in seats {
            shared.wait_until(0, &self.caller, || seat.is_empty());
        }

        let panic = lock(&shared.panic).take();
        if let Some(payload) = panic {
            panic::resume_unwind(payload);
        }
    }
}

impl Shared {
    fn serve(&self, worker: usize, parker: &Parker) {
        become_worker(worker);
        let seat = &self.seats[worker];
        while !self.dismissed.load(Relaxed) {
            if let Some(loan) = seat.take() {
                // SAFETY: only `Crew::run` makes offers, each of a `Call`, which is `Sync`. It
                // neither returns nor unwinds until this seat is empty, which is after `leave`.
                #[allow(unsafe_code)]
                self.answer(worker, unsafe { loan.cast::<Call<'_>>().as_ref() });
                seat.leave();
                self.unparkers[0].unpark();
            }
            self.wait_until(worker, parker, || seat.has_offer() || self.dismissed.load(Relaxed));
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
        while !Patience::of(worker, self.cpus).poll(&ready) {
            parker.park();
        }
    }
}

impl Drop for Crew {
    fn drop(&mut self) {
        self.shared.dismissed.store(true, Relaxed);
        self.shared.unparkers.iter().for_each(Unparker::unpark);
        for thread in self.threads.drain(..) {
            // `serve` lets no panic out.
            let _ = thread.join();
        }
    }
}
