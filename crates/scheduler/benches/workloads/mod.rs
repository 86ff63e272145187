//! What the criterion benches and the `targets` example both time.

use std::hint::black_box;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use isogrove_scheduler::deque;

/// A chain of dependent multiplications, which neither touches memory nor vectorises.
#[inline(never)]
pub fn work(steps: u64) -> u64 {
    (0..steps).fold(black_box(1), |x: u64, _| x.wrapping_mul(x).rotate_left(7) ^ steps)
}

/// How many steps of [`work`] take a microsecond on this CPU.
pub static STEPS_PER_MICROSECOND: LazyLock<u64> = LazyLock::new(|| {
    const STEPS: u64 = 100_000;
    let times = (0..50).map(|_| time(|| work(STEPS)));
    STEPS * 1000 / times.min().unwrap().as_nanos() as u64
});

pub fn time<T>(action: impl FnOnce() -> T) -> Duration {
    let start = Instant::now();
    black_box(action());
    start.elapsed()
}

/// The operations that our deque and crossbeam's share.
pub trait Deque {
    fn empty() -> Self;
    fn put(&mut self, item: u64);
    fn take(&mut self) -> Option<u64>;
    /// Steals until it succeeds or finds the deque empty.
    fn thief(&self) -> impl Fn() -> Option<u64> + Sync + use<Self>;
}

macro_rules! impl_deque {
    ($library:ident, $worker:ty, $new:ident) => {
        impl Deque for $worker {
            fn empty() -> Self {
                Self::$new()
            }
            fn put(&mut self, item: u64) {
                self.push(item);
            }
            fn take(&mut self) -> Option<u64> {
                self.pop()
            }
            fn thief(&self) -> impl Fn() -> Option<u64> + Sync + use<> {
                let stealer = self.stealer();
                move || loop {
                    match stealer.steal() {
                        $library::Steal::Success(item) => return Some(item),
                        $library::Steal::Empty => return None,
                        $library::Steal::Retry => {}
                    }
                }
            }
        }
    };
}

pub type Ours = deque::Worker;
pub type Crossbeam = crossbeam_deque::Worker<u64>;
impl_deque!(deque, Ours, new);
impl_deque!(crossbeam_deque, Crossbeam, new_lifo);

/// Few enough that crossbeam's deque never grows or shrinks, which would count against it.
const BURST: u64 = 64;
/// Items that one call of a scenario moves.
pub const ITEMS: u64 = 1024 * BURST;

/// Moves [`ITEMS`] items, and returns the time of the part under test.
pub type Scenario = fn() -> Duration;

pub fn scenarios<D: Deque>() -> [(&'static str, Scenario); 5] {
    [
        ("push", || bursts(&mut D::empty(), |deque| drain(|| deque.take())).0),
        ("pop", || bursts(&mut D::empty(), |deque| drain(|| deque.take())).1),
        ("steal", || {
            let mut deque = D::empty();
            let thief = deque.thief();
            bursts(&mut deque, |_| drain(&thief)).1
        }),
        ("push and pop beside a thief", beside_a_thief::<D>),
        ("steal beside another thief", two_thieves::<D>),
    ]
}

fn drain(mut next: impl FnMut() -> Option<u64>) {
    while let Some(item) = next() {
        black_box(item);
    }
}

/// The time spent filling deques and the time spent emptying them.
fn bursts<D: Deque>(deque: &mut D, empty: impl Fn(&mut D)) -> (Duration, Duration) {
    let (mut filling, mut emptying) = (Duration::ZERO, Duration::ZERO);
    for _ in 0..ITEMS / BURST {
        filling += time(|| (0..BURST).for_each(|item| deque.put(item)));
        emptying += time(|| empty(deque));
    }
    (filling, emptying)
}

fn beside_a_thief<D: Deque>() -> Duration {
    let mut deque = D::empty();
    let thief = deque.thief();
    let finished = AtomicBool::new(false);
    let rival = || {
        while !finished.load(Relaxed) {
            black_box(thief());
        }
    };
    alongside(rival, || {
        let (filling, emptying) = bursts(&mut deque, |deque| drain(|| deque.take()));
        finished.store(true, Relaxed);
        filling + emptying
    })
}

fn two_thieves<D: Deque>() -> Duration {
    let mut deque = D::empty();
    (0..ITEMS).for_each(|item| deque.put(item));
    let thief = deque.thief();
    alongside(|| drain(&thief), || time(|| drain(&thief)))
}

/// Starts `rival` on another thread and `timed` on this one, together.
fn alongside(rival: impl FnOnce() + Send, timed: impl FnOnce() -> Duration) -> Duration {
    let ready = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            ready.store(true, Relaxed);
            rival();
        });
        while !ready.load(Relaxed) {
            std::hint::spin_loop();
        }
        timed()
    })
}
