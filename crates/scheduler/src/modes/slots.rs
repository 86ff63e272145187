//! Lets any worker run a task knowing only its number.

use std::mem;
use std::sync::Mutex;

use crate::run::{Job, WorkerRun};
use crate::sync::{lock, unwrap_mutex};

enum Slot<I, T> {
    Input(I),
    Output(T),
    Empty,
}

/// Each task's input, replaced by its output once it has run. The locks are never contended; they
/// keep memory safety independent of the scheduling.
pub(super) struct Slots<J: Job>(Vec<Mutex<Slot<J::Input, J::Output>>>);

impl<J: Job> Slots<J> {
    pub(super) fn new(inputs: Vec<J::Input>) -> Self {
        Self(inputs.into_iter().map(Slot::Input).map(Mutex::new).collect())
    }

    #[inline]
    pub(super) fn perform(&self, part: &mut WorkerRun<'_, J>, index: usize, stolen: bool) {
        let mut slot = lock(&self.0[index]);
        let Slot::Input(input) = mem::replace(&mut *slot, Slot::Empty) else {
            unreachable!("task {index} was scheduled twice");
        };
        if let Some(output) = part.perform(index, input, stolen) {
            *slot = Slot::Output(output);
        }
    }

    pub(super) fn into_outputs(self) -> Vec<J::Output> {
        let output = |slot| match unwrap_mutex(slot) {
            Slot::Output(output) => Some(output),
            Slot::Input(_) | Slot::Empty => None,
        };
        self.0.into_iter().map_while(output).collect()
    }
}
