//! Runs work without the interpreter's lock, on a pool that outlives the call.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;
use std::{mem, panic, process, thread};

use isogrove_detect::Error;
use isogrove_scheduler::{Mode, Pool, available_cpus};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::failure::exception;

/// How soon a long call notices Ctrl-C.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(25);

/// The last call's pool, and the process whose threads it has. It is locked only by a thread that
/// holds the interpreter's lock, so a fork never finds it locked.
static IDLE: Mutex<Option<(u32, Pool)>> = Mutex::new(None);

/// `(mode, n_jobs)`, as an estimator has them.
#[derive(Clone, Copy)]
pub struct Threads {
    mode: Mode,
    workers: usize,
}

impl<'py> FromPyObject<'_, 'py> for Threads {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        static CPUS: OnceLock<usize> = OnceLock::new();
        let (mode, jobs): (Bound<'py, pyo3::types::PyString>, isize) = object.extract()?;
        let mode =
            mode.to_str()?.parse().map_err(|error| PyValueError::new_err(format!("{error}")))?;
        let workers = match jobs {
            0 => return Err(PyValueError::new_err("n_jobs must not be 0")),
            1.. => jobs.unsigned_abs(),
            // As in joblib, -1 is every CPU and -2 all but one.
            _ => CPUS.get_or_init(available_cpus).saturating_add_signed(jobs + 1).max(1),
        };
        Ok(if mode == Mode::Sequential || workers == 1 {
            Self::ONE
        } else {
            Self { mode, workers }
        })
    }
}

impl Threads {
    pub const ONE: Self = Self { mode: Mode::Sequential, workers: 1 };

    /// Work that `is_long` can be stopped by Ctrl-C, at the price of starting a thread.
    pub fn run<T: Send>(
        self,
        py: Python,
        is_long: bool,
        work: impl FnOnce(&Pool) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        let pool = self.pool()?;
        let outcome = py.detach(|| if is_long { watch(&pool, work) } else { Ok(work(&pool)) });
        if self.workers > 1 {
            pool.cancel_handle().reset();
            swap_idle(Some(pool));
        }
        outcome?.map_err(exception)
    }

    fn pool(self) -> PyResult<Pool> {
        let idle = if self.workers > 1 { swap_idle(None) } else { None };
        match idle.filter(|pool| (pool.mode(), pool.workers()) == (self.mode, self.workers)) {
            Some(pool) => Ok(pool),
            None => (Pool::builder(self.mode).workers(self.workers).statistics(false).build())
                .map_err(|error| PyValueError::new_err(format!("n_jobs: {error}"))),
        }
    }
}

fn swap_idle(pool: Option<Pool>) -> Option<Pool> {
    let mut idle = IDLE.lock().expect("nothing panics under this lock");
    let (owner, pool) = mem::replace(&mut *idle, pool.map(|pool| (process::id(), pool)))?;
    if owner == process::id() {
        return Some(pool);
    }
    // Its threads did not survive the fork, and dropping it would wait for them.
    mem::forget(pool);
    None
}

/// Does `work` on another thread, since only the calling one can run Python's signal handlers.
fn watch<T: Send>(pool: &Pool, work: impl FnOnce(&Pool) -> T + Send) -> PyResult<T> {
    thread::scope(|scope| {
        let (working, done) = mpsc::channel::<()>();
        let worker = thread::Builder::new().spawn_scoped(scope, move || {
            let _until_done = working;
            work(pool)
        })?;
        while done.recv_timeout(SIGNAL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            Python::attach(|py| py.check_signals())
                .inspect_err(|_| pool.cancel_handle().cancel())?;
        }
        Ok(worker.join().unwrap_or_else(|payload| panic::resume_unwind(payload)))
    })
}
