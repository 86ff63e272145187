//! A task channel and a result channel.

use crossbeam_channel::bounded;

use crate::run::{Job, Run};
use crate::threads::{Joining, Threads};

pub(super) fn execute<J: Job>(
    threads: &mut Threads,
    run: &Run<'_, J>,
    inputs: Vec<J::Input>,
) -> Vec<J::Output> {
    const ROOM: &str = "the channel is open and has room for every task";

    let total = inputs.len();
    let (task_sender, tasks) = bounded(total);
    let (result_sender, results) = bounded(total);
    for task in inputs.into_iter().enumerate() {
        task_sender.try_send(task).expect(ROOM);
    }

    threads.run(threads.workers_for(total), Joining::Optional, &|worker| {
        let mut part = run.on_worker(worker);
        for (index, input) in tasks.try_iter() {
            if let Some(output) = part.perform(index, input, false) {
                result_sender.try_send((index, output)).expect(ROOM);
            }
        }
    });

    let mut outputs: Vec<_> = (0..total).map(|_| None).collect();
    for (index, output) in results.try_iter() {
        outputs[index] = Some(output);
    }
    outputs.into_iter().map_while(|output| output).collect()
}
