//! Asking for memory before it is needed.

/// The values in a cache line.
const LINE: usize = 8;

/// Starts loading the cache line of `value`, on CPUs where stable Rust can ask for that.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub(crate) fn prefetch<T>(value: &T) {
    #[cfg(target_arch = "x86_64")]
    #[allow(unsafe_code)]
    // SAFETY: every x86-64 CPU has SSE, and a prefetch changes nothing that a program can see.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(value).cast());
    }
}

/// Starts loading all of `values`, unless they are so many that most would go unread.
#[inline(always)]
pub(crate) fn prefetch_short<T>(values: &[T]) {
    if values.len() <= 16 * LINE {
        values.iter().step_by(LINE).chain(values.last()).for_each(prefetch);
    }
}

/// Prefetches a slice a little at a time, so that memory works while the core computes.
pub(crate) struct Trickle<'a> {
    lines: &'a [[f64; LINE]],
    per_step: usize,
}

impl<'a> Trickle<'a> {
    /// Spreads `values` over `steps` calls of [`step`](Self::step).
    pub(crate) fn new(values: &'a [f64], steps: usize) -> Self {
        /// Any more would be evicted again before it is used.
        const MOST_LINES: usize = 8192;
        let (lines, _) = values.as_chunks();
        let lines = &lines[..lines.len().min(MOST_LINES)];
        let per_step = lines.len().div_ceil(steps.max(1));
        Self { lines, per_step }
    }

    #[inline(always)]
    pub(crate) fn step(&mut self) {
        if let Some((now, later)) = self.lines.split_at_checked(self.per_step) {
            now.iter().for_each(|line| prefetch(&line[0]));
            self.lines = later;
        }
    }
}
