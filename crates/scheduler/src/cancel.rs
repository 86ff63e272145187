//! Stopping runs from another thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crossbeam_utils::CachePadded;

/// A run was stopped before all its tasks had finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the run was cancelled")]
pub struct Cancelled;

/// Cancels a pool's runs from any thread. Made by [`Pool::cancel_handle`](crate::Pool::cancel_handle).
#[derive(Clone, Debug)]
pub struct CancelHandle(Arc<CachePadded<AtomicBool>>);

impl CancelHandle {
    pub(crate) fn new() -> Self {
        Self(Arc::default())
    }

    /// Lets running tasks finish and starts no more. Later runs fail too, until
    /// [`reset`](Self::reset), so a request that falls between two runs is not lost.
    pub fn cancel(&self) {
        self.0.store(true, Relaxed);
    }

    /// Makes the pool usable again.
    pub fn reset(&self) {
        self.0.store(false, Relaxed);
    }

    /// Whether a request is in force. A long task can poll this to stop early.
    #[inline]
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Relaxed)
    }
}
