//! How memory is asked for on Linux.

use isogrove_detect::data::memory::HugePages;

#[global_allocator]
static ALLOCATOR: HugePages = HugePages;

/// glibc reserves 64 MB of addresses for each thread, which would use up a `ulimit -v` that the work
/// itself fits in. Under such a limit the threads share one arena. Call this before any starts.
#[cfg(target_env = "gnu")]
#[allow(unsafe_code)]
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
