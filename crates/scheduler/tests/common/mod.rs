//! Pools of every kind, and waiting that fails where it would hang.
#![allow(dead_code, reason = "each test file uses a part")]

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};
use std::{io::Write, process, thread};

use isogrove_scheduler::{Mode, Placement, Pool};

const DEADLINE: Duration = Duration::from_secs(120);

/// Ends the test program unless it is dropped in time: a stuck pool cannot be unwound.
pub fn deadline() -> Sender<()> {
    let (guard, dropped) = mpsc::channel();
    let test = thread::current();
    thread::spawn(move || {
        if dropped.recv_timeout(DEADLINE) == Err(RecvTimeoutError::Timeout) {
            let _ = writeln!(std::io::stderr(), "{:?} is stuck", test.name());
            process::abort();
        }
    });
    guard
}

#[track_caller]
pub fn wait_until(holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < DEADLINE / 2, "waited in vain");
        thread::sleep(Duration::from_micros(50));
    }
}

/// Returns once `parties` threads have called it with this counter.
#[track_caller]
pub fn meet(arrived: &AtomicUsize, parties: usize) {
    arrived.fetch_add(1, SeqCst);
    wait_until(|| arrived.load(SeqCst) >= parties);
}

/// The loop over them has a [`deadline`].
pub fn pools() -> impl Iterator<Item = Pool> {
    let even = Pool::builder(Mode::WorkStealing).placement(Placement::Even);
    let controls = [even, even.stealing(false), even.shared_counter(true)];
    let guard = deadline();
    Mode::ALL.map(Pool::builder).into_iter().chain(controls).flat_map(move |builder| {
        let _held = &guard;
        [1, 2, 3, 16].map(|workers| builder.workers(workers).build().unwrap())
    })
}
