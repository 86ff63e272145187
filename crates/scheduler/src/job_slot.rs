//! Lends a reference to another thread for as long as that thread cares to use it.
//!
//! ```text
//!            offer              take
//!   empty ----------> offered --------> taken
//!     ^ <--withdraw--                     |
//!     +---------------leave---------------+
//! ```
//!
//! `withdraw` and `take` race by compare-and-swap, so exactly one of them wins an offer. The lender
//! never has to wait for a thread that is still asleep.

use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::sync::AtomicPtr;

const EMPTY: *mut () = ptr::null_mut();
/// No offer has this address.
const TAKEN: *mut () = ptr::without_provenance_mut(usize::MAX);

pub(crate) struct JobSlot(AtomicPtr<()>);

impl JobSlot {
    pub(crate) fn new() -> Self {
        Self(AtomicPtr::new(EMPTY))
    }

    /// For the lender, on an empty slot. The release publishes what `loan` points to.
    pub(crate) fn offer(&self, loan: NonNull<()>) {
        self.0.store(loan.as_ptr(), Release); // ordering: offer
    }

    /// For the lender: empties the slot unless the offer was taken.
    pub(crate) fn withdraw(&self, loan: NonNull<()>) {
        let _ = self.0.compare_exchange(loan.as_ptr(), EMPTY, Relaxed, Relaxed);
    }

    /// For the lender: if true, every use of the loan has happened before.
    pub(crate) fn is_empty(&self) -> bool {
        self.0.load(Acquire) == EMPTY // ordering: see-left
    }

    /// For the borrower, while it holds no loan.
    pub(crate) fn has_offer(&self) -> bool {
        self.0.load(Relaxed) != EMPTY
    }

    /// For the borrower, while it holds no loan. What it gets is valid until it leaves.
    pub(crate) fn take(&self) -> Option<NonNull<()>> {
        let if_offered = |state| (state != EMPTY).then_some(TAKEN);
        let taken = self.0.fetch_update(Acquire, Relaxed, if_offered); // ordering: take
        NonNull::new(taken.ok()?)
    }

    /// For the borrower: ends the loan.
    pub(crate) fn leave(&self) {
        self.0.store(EMPTY, Release); // ordering: leave
    }
}
