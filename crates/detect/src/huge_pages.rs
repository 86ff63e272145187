//! The system's allocator, with huge pages for large blocks.
//!
//! Most distributions grant them only on request, and faulting in a column of a million scores
//! through small pages takes as long as scoring 80,000 rows. mimalloc asks for them too, but holds
//! on to tens of megabytes for each thread.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};

const HUGE_PAGE: usize = 2 << 20;

struct HugePages;

#[global_allocator]
static ALLOCATOR: HugePages = HugePages;

fn advised(block: *mut u8, size: usize) -> *mut u8 {
    if size >= HUGE_PAGE && !block.is_null() {
        // Whole pages, so that the block stays one mapping and can still be grown in place.
        let before = block.addr() % 4096;
        // SAFETY: this advice changes no content, and no harm is done if it is refused.
        unsafe {
            libc::madvise(block.wrapping_sub(before).cast(), size + before, libc::MADV_HUGEPAGE)
        };
    }
    block
}

// SAFETY: each method hands its arguments to `System`, and returns what that returns.
unsafe impl GlobalAlloc for HugePages {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are the ones that `System` asks for.
        advised(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        advised(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        advised(unsafe { System.realloc(block, layout, size) }, size)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}

/// glibc reserves 64 MB of addresses for each thread, which would use up a `ulimit -v` that the work
/// itself fits in. Under such a limit the threads share one arena. Call this before any starts.
#[cfg(target_env = "gnu")]
pub fn spare_address_space() {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: `limit` is valid for writing, and no other thread is allocating yet.
    unsafe {
        libc::getrlimit(libc::RLIMIT_AS, &mut limit);
        if limit.rlim_cur != libc::RLIM_INFINITY {
            libc::mallopt(libc::M_ARENA_MAX, 1);
        }
    }
}
