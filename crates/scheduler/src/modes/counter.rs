//! One atomic counter hands out the tasks, as in OpenMP's dynamic schedule.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crossbeam_utils::CachePadded;

use super::slots::Slots;
use crate::run::{Job, Run};
use crate::threads::{Joining, Threads};

pub(super) fn execute<J: Job>(
    threads: &mut Threads,
    run: &Run<'_, J>,
    inputs: Vec<J::Input>,
) -> Vec<J::Output> {
    let (total, slots) = (inputs.len(), Slots::new(inputs));
    let next = CachePadded::new(AtomicUsize::new(0));
    threads.run(threads.workers_for(total), Joining::Optional, &|worker| {
        let mut part = run.on_worker(worker);
        while let Some(index) = Some(next.fetch_add(1, Relaxed)).filter(|&index| index < total) {
            // SAFETY: the counter gives each number once.
            unsafe { slots.perform(&mut part, index, false) };
        }
    });
    // SAFETY: worker 0 saw the counter pass the last task, and every worker has returned.
    unsafe { slots.into_outputs() }
}
