//! The ways of giving tasks to threads.
#![allow(unsafe_code, reason = "a mode vouches to `Slots` that it runs each task once")]

mod bsp;
mod channel;
mod counter;
mod cyclic;
mod grain;
pub(crate) mod rayon;
mod slots;
mod stealing;

use std::sync::Arc;

pub(crate) use self::stealing::Stealing;
use crate::run::{Job, Run};
use crate::threads::Threads;

pub(crate) enum Executor {
    Sequential,
    Channel(Threads),
    Bsp(Threads),
    Counter(Threads),
    Rayon(Arc<::rayon::ThreadPool>),
    Stealing(Stealing),
}

impl Executor {
    /// Returns the outputs in input order. They mean nothing if a task has failed.
    pub(crate) fn execute<J: Job>(
        &mut self,
        run: &Run<'_, J>,
        inputs: Vec<J::Input>,
    ) -> Vec<J::Output> {
        match self {
            Self::Sequential => sequential(run, inputs),
            Self::Channel(threads) => channel::execute(threads, run, inputs),
            Self::Bsp(threads) => bsp::execute(threads, run, inputs),
            Self::Counter(threads) => counter::execute(threads, run, inputs),
            Self::Rayon(pool) => rayon::execute(pool, run, inputs),
            Self::Stealing(Stealing { threads, enabled, .. }) if run.window.is_some() => {
                cyclic::execute(threads, *enabled, run, inputs)
            }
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
