//! Runs a batch of tasks that borrow the caller's data, and returns their results in order.

/// A run was stopped before all its tasks had finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cancelled;

impl std::fmt::Display for Cancelled {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the run was cancelled")
    }
}

impl std::error::Error for Cancelled {}

/// The workers that run tasks.
#[derive(Debug)]
pub struct Pool(());

impl Pool {
    /// A pool without threads: every task runs on the caller's.
    pub fn sequential() -> Self {
        Self(())
    }

    /// How many tasks can run at once.
    pub fn workers(&self) -> usize {
        1
    }

    /// Runs `task` once for each input. `name` labels the run in statistics.
    pub fn map<I: Send, T: Send>(
        &self,
        name: &'static str,
        inputs: impl IntoIterator<Item = I>,
        task: impl Fn(I) -> T + Sync,
    ) -> Result<Vec<T>, Cancelled> {
        self.try_map_with(name, inputs, || (), |(), input| Ok(task(input)))
    }

    /// Like [`map`](Self::map), for tasks that can fail and share scratch space within a worker.
    pub fn try_map_with<I: Send, S: Send, T: Send, E: From<Cancelled> + Send>(
        &self,
        _name: &'static str,
        inputs: impl IntoIterator<Item = I>,
        new_scratch: impl Fn() -> S + Sync,
        task: impl Fn(&mut S, I) -> Result<T, E> + Sync,
    ) -> Result<Vec<T>, E> {
        let mut scratch = new_scratch();
        let results = inputs.into_iter().map(|input| task(&mut scratch, input));
        results.collect()
    }
}
