//! The five ways of giving tasks to threads.

mod bsp;
mod channel;
mod rayon;
mod slots;
mod stealing;

use std::io;

use crate::options::{Mode, Placement};
use crate::run::{Job, Run};
use crate::threads::Threads;

pub(crate) enum Executor {
    Sequential,
    Channel(Threads),
    Bsp(Threads),
    Rayon(::rayon::ThreadPool),
    Stealing(stealing::Stealing),
}

impl Executor {
    pub(crate) fn start(
        mode: Mode,
        workers: usize,
        placement: Placement,
        stealing: bool,
    ) -> io::Result<Self> {
        Ok(match mode {
            Mode::Sequential => Self::Sequential,
            Mode::Parallel => Self::Channel(Threads::start(workers)?),
            Mode::Bsp => Self::Bsp(Threads::start(workers)?),
            Mode::Rayon => Self::Rayon(rayon::start(workers)?),
            Mode::WorkStealing => {
                Self::Stealing(stealing::Stealing::start(workers, placement, stealing)?)
            }
        })
    }

    /// Returns the outputs of the tasks that succeeded, in input order.
    pub(crate) fn execute<J: Job>(
        &mut self,
        run: &Run<'_, J>,
        inputs: Vec<J::Input>,
    ) -> Vec<J::Output> {
        match self {
            Self::Sequential => sequential(run, inputs),
            Self::Channel(threads) => channel::execute(threads, run, inputs),
            Self::Bsp(threads) => bsp::execute(threads, run, inputs),
            Self::Rayon(pool) => rayon::execute(pool, run, inputs),
            Self::Stealing(stealing) => stealing.execute(run, inputs),
        }
    }
}

fn sequential<J: Job>(run: &Run<'_, J>, inputs: Vec<J::Input>) -> Vec<J::Output> {
    let mut part = run.on_worker(0);
    let mut outputs = Vec::with_capacity(inputs.len());
    let tasks = inputs.into_iter().enumerate();
    outputs.extend(tasks.map_while(|(index, input)| part.perform(index, input, false)));
    outputs
}
