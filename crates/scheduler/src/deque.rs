//! A lock-free, growable work-stealing deque of 64-bit words.
//!
//! The algorithm is Chase and Lev's ("Dynamic Circular Work-Stealing Deque", 2005), with orderings
//! after Lê, Pop, Cohen and Zappa Nardelli ("Correct and Efficient Work-Stealing for Weak Memory
//! Models", 2013). One [`Worker`] pushes and pops at the bottom; [`Stealer`]s take from the top.
//!
//! Items are words so that slots can be atomic: a stalled thief may read a slot while the owner
//! overwrites it. Buffers only grow, and outgrown ones live as long as the deque, which costs less
//! than the newest buffer and spares thieves any scheme for reclaiming memory.
//!
//! # Why each ordering is needed
//!
//! - **push-fence** and **steal-bottom** pair up: a thief that sees the new bottom sees the item.
//!   A fence, unlike a release store, also covers the values of bottom that `pop` writes later.
//! - **pop-fence** and the `SeqCst` of **steal-bottom** keep the owner and a thief from both acting
//!   on stale indices. The owner takes any item but the last without a compare-and-swap, so they
//!   would take the same one.
//! - **grow-publish** and **steal-buffer** pair up: a thief that sees a new buffer sees the items
//!   that were copied into it.
//! - The owner's acquiring load of top in `push` pairs with a thief's compare-and-swap: the thief
//!   has read its slot before the owner reuses it.
//! - The compare-and-swaps on top give each index to one taker.
//!
//! The paper has a fence between a thief's two loads. Making the loads `SeqCst` is enough, and on
//! x86 costs nothing. Suppose that a thief sees a top that the owner's `pop` missed, yet misses the
//! bottom that this `pop` lowered. In the single order of `SeqCst` operations, pop-fence then comes
//! before the compare-and-swap that raised top, that before the thief's load of top, that before
//! its load of bottom, and that before pop-fence: a cycle.
//!
//! A thief need not check that its buffer is still the newest. The owner never writes to an
//! outgrown buffer, and the compare-and-swap succeeds only if nobody has taken that index since.
//!
//! ```
//! use isogrove_scheduler::deque::{Steal, Worker};
//!
//! let mut worker = Worker::new();
//! (1..=3).for_each(|item| worker.push(item));
//! assert_eq!(worker.stealer().steal(), Steal::Success(1));
//! assert_eq!(worker.pop(), Some(3));
//! ```

use std::ptr;
use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release, SeqCst};

use crossbeam_utils::CachePadded;

use crate::sync::{Arc, AtomicPtr, AtomicU64, fence};

/// Just short of the wrap, so that every test crosses it.
const FIRST_INDEX: u64 = u64::MAX - 1;

/// The number of items from `top` to `bottom`. It is -1 during a pop from an empty deque.
#[inline]
fn distance(top: u64, bottom: u64) -> i64 {
    bottom.wrapping_sub(top) as i64
}

struct Buffer {
    /// A power of two of them.
    slots: Box<[AtomicU64]>,
    /// The buffer that this one replaced, or null.
    outgrown: AtomicPtr<Buffer>,
}

impl Buffer {
    fn new(capacity: usize, outgrown: *mut Self) -> Box<Self> {
        let slots = (0..capacity).map(|_| AtomicU64::new(0)).collect();
        Box::new(Self { slots, outgrown: AtomicPtr::new(outgrown) })
    }

    #[inline]
    fn slot(&self, index: u64) -> &AtomicU64 {
        &self.slots[index as usize & (self.slots.len() - 1)]
    }
}

struct Inner {
    /// The oldest item. Only ever raised, by compare-and-swap.
    top: CachePadded<AtomicU64>,
    /// One past the newest item. Written by the owner only.
    bottom: CachePadded<AtomicU64>,
    /// Written by the owner only.
    buffer: AtomicPtr<Buffer>,
}

impl Inner {
    /// `order` must be `Acquire` on any thread but the owner's.
    #[inline]
    #[allow(unsafe_code)]
    fn buffer(&self, order: Ordering) -> &Buffer {
        // SAFETY: the pointer came from `Box::into_raw`, and no buffer is freed before `self`.
        // The owner made the buffer itself, and a thief's acquire pairs with grow-publish.
        unsafe { &*self.buffer.load(order) }
    }

    /// Tries to take the item at `top`.
    #[inline]
    fn claim(&self, top: u64) -> bool {
        self.top.compare_exchange(top, top.wrapping_add(1), SeqCst, Relaxed).is_ok()
    }
}

impl Drop for Inner {
    #[allow(unsafe_code)]
    fn drop(&mut self) {
        let mut next = self.buffer.load(Relaxed);
        while !next.is_null() {
            // SAFETY: every buffer came from `Box::into_raw` and is in this chain once. The last
            // handle is gone, so nobody is reading it.
            let buffer = unsafe { Box::from_raw(next) };
            next = buffer.outgrown.load(Relaxed);
        }
    }
}

/// The owner's end of a deque: last in, first out.
pub struct Worker {
    inner: Arc<Inner>,
}

impl Worker {
    /// An empty deque.
    pub fn new() -> Self {
        Self::with_capacity(16)
    }

    /// An empty deque that holds at least `capacity` items before it grows.
    pub fn with_capacity(capacity: usize) -> Self {
        let buffer = Buffer::new(capacity.next_power_of_two(), ptr::null_mut());
        Self {
            inner: Arc::new(Inner {
                top: AtomicU64::new(FIRST_INDEX).into(),
                bottom: AtomicU64::new(FIRST_INDEX).into(),
                buffer: AtomicPtr::new(Box::into_raw(buffer)),
            }),
        }
    }

    /// A handle to the other end.
    pub fn stealer(&self) -> Stealer {
        Stealer { inner: Arc::clone(&self.inner) }
    }

    /// Adds an item at the bottom.
    #[inline]
    pub fn push(&mut self, item: u64) {
        let inner = &*self.inner;
        let bottom = inner.bottom.load(Relaxed);
        let top = inner.top.load(Acquire);
        let mut buffer = inner.buffer(Relaxed);
        if distance(top, bottom) >= buffer.slots.len() as i64 {
            buffer = self.grow(top, bottom);
        }
        buffer.slot(bottom).store(item, Relaxed);
        fence(Release); // ordering: push-fence
        inner.bottom.store(bottom.wrapping_add(1), Relaxed);
    }

    /// Takes the newest item.
    #[inline]
    pub fn pop(&mut self) -> Option<u64> {
        let inner = &*self.inner;
        let bottom = inner.bottom.load(Relaxed);
        // Top never falls, so even a stale value can prove the deque empty without a fence.
        if distance(inner.top.load(Relaxed), bottom) <= 0 {
            return None;
        }

        let newest = bottom.wrapping_sub(1);
        let item = inner.buffer(Relaxed).slot(newest).load(Relaxed);
        inner.bottom.store(newest, Relaxed);
        fence(SeqCst); // ordering: pop-fence
        let top = inner.top.load(Relaxed);
        let older_items = distance(top, newest);
        if older_items > 0 {
            return Some(item);
        }

        // Thieves have taken the last item, or can still race for it.
        let won = older_items == 0 && inner.claim(top);
        inner.bottom.store(bottom, Relaxed);
        won.then_some(item)
    }

    #[cold]
    fn grow(&self, top: u64, bottom: u64) -> &Buffer {
        let inner = &*self.inner;
        let old = inner.buffer(Relaxed);
        let new = Buffer::new(old.slots.len() * 2, inner.buffer.load(Relaxed));
        for index in (0..bottom.wrapping_sub(top)).map(|offset| top.wrapping_add(offset)) {
            new.slot(index).store(old.slot(index).load(Relaxed), Relaxed);
        }
        inner.buffer.store(Box::into_raw(new), Release); // ordering: grow-publish
        inner.buffer(Relaxed)
    }
}

impl Default for Worker {
    fn default() -> Self {
        Self::new()
    }
}

/// The thieves' end of a deque: first in, first out.
#[derive(Clone)]
pub struct Stealer {
    inner: Arc<Inner>,
}

impl Stealer {
    /// Tries once to take the oldest item.
    #[inline]
    pub fn steal(&self) -> Steal {
        let inner = &*self.inner;
        let top = inner.top.load(SeqCst);
        let bottom = inner.bottom.load(SeqCst); // ordering: steal-bottom
        if distance(top, bottom) <= 0 {
            return Steal::Empty;
        }

        let buffer = inner.buffer(Acquire); // ordering: steal-buffer
        // Read first: once top has moved on, the owner may reuse the slot.
        let item = buffer.slot(top).load(Relaxed);
        if inner.claim(top) { Steal::Success(item) } else { Steal::Retry }
    }
}

/// The outcome of [`Stealer::steal`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Steal {
    /// The item now belongs to the thief.
    Success(u64),
    /// There was nothing to take.
    Empty,
    /// Another thread took the item first. There may be more.
    Retry,
}
