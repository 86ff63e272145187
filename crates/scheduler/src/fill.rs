//! A vector whose parts are made by tasks.

use crate::cancel::Cancelled;
use crate::pool::Pool;

impl Pool {
    /// Makes a vector of consecutive parts, with a task for each of their `lengths`. A task gets the
    /// part's number and the part, full of default values. The caller of `vec!` would clear all of
    /// it alone. Otherwise it is like [`try_map_with`](Self::try_map_with).
    #[allow(unsafe_code)]
    pub fn try_fill_with<S: Send, T: Copy + Default + Send, E: From<Cancelled> + Send>(
        &self,
        name: &'static str,
        lengths: impl IntoIterator<Item = usize>,
        new_scratch: impl Fn() -> S + Sync,
        task: impl Fn(&mut S, usize, &mut [T]) -> Result<(), E> + Sync,
    ) -> Result<Vec<T>, E> {
        let lengths = Vec::from_iter(lengths);
        let total = lengths.iter().fold(0, |total: usize, &length| total.saturating_add(length));
        let mut values = Vec::with_capacity(total);
        let mut rest = values.spare_capacity_mut();
        let parts = lengths
            .iter()
            .map(|&length| rest.split_off_mut(..length).expect("there is room for all"));
        self.try_map_with(name, parts.enumerate(), new_scratch, |scratch, (index, part)| {
            part.iter_mut().for_each(|value| _ = value.write(T::default()));
            // SAFETY: every value has just been written, and `MaybeUninit<T>` is laid out as `T`.
            task(scratch, index, unsafe { &mut *(std::ptr::from_mut(part) as *mut [T]) })
        })?;
        // SAFETY: every task has run, and their parts are the first `total` values.
        unsafe { values.set_len(total) };
        Ok(values)
    }
}
