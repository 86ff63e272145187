#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};

const HUGE_PAGE: usize = 2 << 20;

/// The system's allocator with huge pages for large blocks, for use as a `#[global_allocator]`.
///
/// Most distributions grant them only on request, and faulting in a column of a million scores
/// through small pages takes as long as scoring 80,000 rows. mimalloc asks for them too, but holds
/// on to tens of megabytes for each thread.
pub struct HugePages;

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
