//! A parallel iterator on a rayon pool.

use std::io;
use std::sync::{Mutex, MutexGuard};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::slots::Slots;
use crate::run::{Job, Run, WorkerRun};
use crate::worker::{WorkerScope, become_worker, current_worker, thread_name};

/// Left alone, rayon makes two pieces for each thread, which cannot be shared once begun. That
/// loses on uneven tasks, and single tasks lose on short ones.
const LEAST_PIECES_PER_THREAD: usize = 32;

pub(crate) fn start(workers: usize, on_start: fn(usize)) -> io::Result<ThreadPool> {
    let builder = ThreadPoolBuilder::new().num_threads(workers).thread_name(thread_name);
    let builder = builder.start_handler(move |worker| become_worker(worker, on_start));
    builder.build().map_err(io::Error::other)
}

/// A worker's part in the run, held for one piece of the iterator.
enum Piece<'a, 'run, J: Job> {
    Own(MutexGuard<'a, Option<WorkerRun<'run, J>>>),
    /// A task that itself waits on rayon can be handed another of ours in the meantime.
    Extra(Box<WorkerRun<'run, J>>),
}

impl<J: Job> Drop for Piece<'_, '_, J> {
    fn drop(&mut self) {
        if let Self::Own(part) = self {
            part.iter_mut().for_each(WorkerRun::rest);
        }
    }
}

pub(super) fn execute<J: Job>(
    pool: &ThreadPool,
    run: &Run<'_, J>,
    inputs: Vec<J::Input>,
) -> Vec<J::Output> {
    let (total, slots, threads) = (inputs.len(), Slots::new(inputs), pool.current_num_threads());
    let parts = Vec::from_iter((0..threads).map(|_| Mutex::new(None)));
    let worker = || current_worker().expect("the pool's threads are numbered");
    let begin = || match parts[worker()].try_lock() {
        Ok(part) => Piece::Own(part),
        Err(_) => Piece::Extra(run.on_worker(worker()).into()),
    };
    pool.install(|| {
        let _worker = WorkerScope::enter(pool.current_thread_index());
        // SAFETY: both iterators give each number below `total` once.
        let perform = |piece: &mut _, index| unsafe {
            let part = match piece {
                Piece::Own(part) => part.get_or_insert_with(|| run.on_worker(worker())),
                Piece::Extra(part) => &mut **part,
            };
            slots.perform(part, index, false);
        };
        if run.window.is_some() {
            (0..total).par_bridge().for_each_init(begin, perform);
        } else {
            let longest = total.div_ceil(LEAST_PIECES_PER_THREAD * threads).max(1);
            (0..total).into_par_iter().with_max_len(longest).for_each_init(begin, perform);
        }
    });
    // SAFETY: the iterator has ended.
    unsafe { slots.into_outputs() }
}
