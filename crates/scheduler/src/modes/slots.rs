//! Lets any worker run a task knowing only its number.
//!
//! A worker moves each input out of the caller's vector and writes the output into its final
//! place, so the caller makes no pass over the tasks before or after a run.

use std::sync::Mutex;

use crate::run::{Job, WorkerRun};
use crate::sync::{lock, unwrap_mutex};

/// Dropped without [`into_outputs`](Self::into_outputs), it leaks what it holds.
pub(super) struct Slots<J: Job> {
    /// Both have length zero, and only own the memory behind the two pointers.
    _inputs: Vec<J::Input>,
    outputs: Vec<J::Output>,
    first_input: *const J::Input,
    first_output: *mut J::Output,
    total: usize,
    /// The tasks that failed or were skipped, and so wrote no output.
    missing: Mutex<Vec<usize>>,
}

// SAFETY: each input and output belongs to one thread at a time, and both types are `Send`.
unsafe impl<J: Job> Sync for Slots<J> {}

impl<J: Job> Slots<J> {
    pub(super) fn new(mut inputs: Vec<J::Input>) -> Self {
        let total = inputs.len();
        let mut outputs = Vec::with_capacity(total);
        // SAFETY: shortening is always sound; `perform` now owns the items.
        unsafe { inputs.set_len(0) };
        let (first_input, first_output) = (inputs.as_ptr(), outputs.as_mut_ptr());
        Self {
            _inputs: inputs,
            outputs,
            first_input,
            first_output,
            total,
            missing: Mutex::default(),
        }
    }

    /// # Safety
    ///
    /// `index` is below the number of inputs, and no other call has the same.
    #[inline]
    pub(super) unsafe fn perform(&self, part: &mut WorkerRun<'_, J>, index: usize, stolen: bool) {
        debug_assert!(index < self.total);
        // SAFETY: this input is in bounds and has not been moved out.
        let input = unsafe { self.first_input.add(index).read() };
        match part.perform(index, input, stolen) {
            // SAFETY: there is room for `total` outputs, and no other call writes this one.
            Some(output) => unsafe { self.first_output.add(index).write(output) },
            None => lock(&self.missing).push(index),
        }
    }

    /// All outputs, or none if any is missing.
    ///
    /// # Safety
    ///
    /// Every task has been through [`perform`](Self::perform).
    pub(super) unsafe fn into_outputs(mut self) -> Vec<J::Output> {
        let mut missing = unwrap_mutex(self.missing);
        if missing.is_empty() {
            // SAFETY: every task wrote its output.
            unsafe { self.outputs.set_len(self.total) };
        } else {
            missing.sort_unstable();
            for index in (0..self.total).filter(|index| missing.binary_search(index).is_err()) {
                // SAFETY: this task wrote its output, and the empty vector will not drop it again.
                unsafe { self.first_output.add(index).drop_in_place() };
            }
        }
        self.outputs
    }
}
