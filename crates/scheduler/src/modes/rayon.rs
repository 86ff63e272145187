//! A parallel iterator on a rayon pool.

use std::io;
use std::sync::Mutex;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::run::{Job, Run, WorkerRun};
use crate::worker::{become_worker, current_worker, thread_name};

pub(super) fn start(workers: usize) -> io::Result<ThreadPool> {
    let builder = ThreadPoolBuilder::new().num_threads(workers);
    let builder = builder.thread_name(thread_name).start_handler(become_worker);
    builder.build().map_err(io::Error::other)
}

pub(super) fn execute<J: Job>(
    pool: &ThreadPool,
    run: &Run<'_, J>,
    inputs: Vec<J::Input>,
) -> Vec<J::Output> {
    let parts: Vec<Mutex<Option<WorkerRun<'_, J>>>> =
        (0..pool.current_num_threads()).map(|_| Mutex::new(None)).collect();

    let perform = |(index, input)| {
        let worker = current_worker().expect("the pool's threads are numbered at their start");
        // A task that itself waits on rayon can be handed another of ours in the meantime.
        let Ok(mut part) = parts[worker].try_lock() else {
            return run.on_worker(worker).perform(index, input, false);
        };
        let part = part.get_or_insert_with(|| run.on_worker(worker));
        let output = part.perform(index, input, false);
        if pool.current_thread_has_pending_tasks() == Some(false) {
            part.rest();
        }
        output
    };

    // Left alone, rayon makes a few long pieces that cannot be shared once begun.
    let tasks = inputs.into_par_iter().enumerate().with_max_len(1);
    let outputs: Vec<_> = pool.install(|| tasks.map(perform).collect());
    outputs.into_iter().map_while(|output| output).collect()
}
