//! Synchronisation primitives. `tests/loom.rs` compiles the lock-free modules against its own
//! version of this one, so that loom checks the code that ships.

pub(crate) use std::sync::Arc;
pub(crate) use std::sync::atomic::{AtomicPtr, AtomicU64, fence};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks without regard to poison: a task's panic leaves none of this crate's state half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The value in a mutex, without regard to poison.
pub(crate) fn unwrap_mutex<T>(mutex: Mutex<T>) -> T {
    mutex.into_inner().unwrap_or_else(PoisonError::into_inner)
}
