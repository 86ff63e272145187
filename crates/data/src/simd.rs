//! What vector kernels share: the choice of instructions, aligned buffers and prefetching.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{Level, dispatch, prelude::*};
use ndarray::ArrayView2;

/// The `f32` lanes of the widest instruction set.
pub const MAX_LANES: usize = 16;

/// Vector instructions that this CPU has.
#[derive(Clone, Copy, Debug)]
pub struct InstructionSet(pub Level);

impl InstructionSet {
    /// The widest that this CPU offers.
    pub fn best() -> Self {
        Self(Level::new())
    }

    /// All that can run here, the best first.
    pub fn available() -> Vec<Self> {
        let best = Level::new();
        let mut levels = vec![best];
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        levels.extend(
            (best.as_avx2().map(Level::Avx2).into_iter())
                .chain(best.as_sse4_2().map(Level::Sse4_2)),
        );
        levels.push(Level::baseline());
        let mut sets: Vec<_> = levels.into_iter().map(Self).collect();
        sets.dedup();
        sets
    }

    /// A short name, such as `avx2`.
    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Avx512(_) => "avx512",
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Avx2(_) => "avx2",
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Level::Sse4_2(_) => "sse4.2",
            #[cfg(target_arch = "aarch64")]
            Level::Neon(_) => "neon",
            _ => "baseline",
        }
    }

    #[inline(always)]
    fn lanes<S: Simd>(_: S) -> usize {
        <S::f32s as SimdBase<S>>::LEN
    }

    /// The width of a vector.
    pub fn bits(self) -> usize {
        32 * dispatch!(self.0, simd => Self::lanes(simd))
    }
}

impl PartialEq for InstructionSet {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([f32; MAX_LANES]);

/// A buffer of numbers in which no vector straddles two cache lines.
#[derive(Default)]
pub struct Aligned(Vec<Line>);

impl Aligned {
    /// Room for `count` finite numbers and a spare vector, so that a load may start at any of them.
    #[inline]
    pub fn resized(&mut self, count: usize) -> &mut [f32] {
        self.0.resize(count.div_ceil(MAX_LANES) + 1, Line::default());
        bytemuck::cast_slice_mut(&mut self.0)
    }
}

/// Writes `vectors` to the start of `out`.
#[inline(always)]
pub fn store<S: Simd, V: SimdBase<S>, const N: usize>(vectors: [V; N], out: &mut [V::Element]) {
    for (out, vector) in out[..N * V::LEN].chunks_exact_mut(V::LEN).zip(&vectors) {
        vector.store_slice(out);
    }
}

/// Starts loading the cache line at `address`, valid or not, where stable Rust can ask for that.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
#[allow(clippy::not_unsafe_ptr_arg_deref, reason = "nothing is read")]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    #[allow(unsafe_code)]
    // SAFETY: every x86-64 CPU has this instruction, and it faults on no address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
}

/// Starts loading a row, unless it is scattered, or so long that most of it would go unread.
#[inline(always)]
pub fn prefetch_row<T>(matrix: ArrayView2<T>, row: usize) {
    if let Some(values) = matrix.row(row).as_slice().filter(|values| values.len() <= 128) {
        values.iter().step_by(8).chain(values.last()).for_each(|value| prefetch(value));
    }
}
