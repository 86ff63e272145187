//! Bulk-synchronous supersteps: one task a worker, then a barrier.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::{Condvar, Mutex};

use crossbeam_utils::CachePadded;

use super::slots::Slots;
use crate::run::{Job, Run};
use crate::sync::lock;
use crate::threads::{Joining, Threads};
use crate::worker::SpinBudget;

pub(super) fn execute<J: Job>(
    threads: &mut Threads,
    run: &Run<'_, J>,
    inputs: Vec<J::Input>,
) -> Vec<J::Output> {
    let total = inputs.len();
    let (workers, cpus) = (threads.workers_for(total), threads.cpus());
    let slots = Slots::new(inputs);
    let barrier = CachePadded::new(Barrier::new(workers));

    threads.run(workers, Joining::Required, &|worker| {
        let mut part = run.on_worker(worker);
        let mut failed = false;
        for first in (0..total).step_by(workers) {
            if first > 0 && !failed {
                barrier.wait(SpinBudget::of(worker, cpus), || part.rest());
                // All workers give up the barrier at the same step: it has shown them every
                // failure of the earlier steps, and a failure in this one is not before `first`.
                failed = run.job.failed_before(first);
            }
            if first + worker < total {
                // SAFETY: no other step or worker has this number.
                unsafe { slots.perform(&mut part, first + worker, false) };
            }
        }
    });
    // SAFETY: every worker has been through every step.
    unsafe { slots.into_outputs() }
}

/// A condition-variable barrier. Unlike the standard one it polls before it sleeps, as the other
/// modes do, and tells a worker when it has to wait.
struct Barrier {
    parties: usize,
    arrived: AtomicUsize,
    step: AtomicUsize,
    sleepers: Mutex<usize>,
    released: Condvar,
}

impl Barrier {
    fn new(parties: usize) -> Self {
        Self {
            parties,
            arrived: AtomicUsize::new(0),
            step: AtomicUsize::new(0),
            sleepers: Mutex::new(0),
            released: Condvar::new(),
        }
    }

    fn wait(&self, budget: SpinBudget, before_waiting: impl FnOnce()) {
        let step = self.step.load(Relaxed);
        if self.arrived.fetch_add(1, AcqRel) + 1 == self.parties {
            self.arrived.store(0, Relaxed);
            self.step.store(step + 1, Release);
            // Whoever takes the lock after this sees the new step and does not sleep.
            if *lock(&self.sleepers) > 0 {
                self.released.notify_all();
            }
            return;
        }

        before_waiting();
        let passed = || self.step.load(Acquire) != step;
        if !budget.poll(passed) {
            let mut sleepers = lock(&self.sleepers);
            *sleepers += 1;
            let woken = self.released.wait_while(sleepers, |_| !passed());
            *woken.expect("nothing panics under this lock") -= 1;
        }
    }
}
