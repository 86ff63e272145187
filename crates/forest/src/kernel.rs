//! The ways of scoring, and the rule that picks one.

use std::fmt;
use std::sync::atomic::Ordering::Relaxed;

use fearless_simd::Level;

use crate::Forest;
use crate::grow::depth_limit;
use crate::sliced::BLOCK_ROWS;

/// Vector instructions that this CPU has.
#[derive(Clone, Copy, Debug)]
pub struct InstructionSet(pub(crate) Level);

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
    fn lanes<S: fearless_simd::Simd>(_: S) -> usize {
        <S::f32s as fearless_simd::SimdBase<S>>::LEN
    }

    fn bits(self) -> usize {
        32 * fearless_simd::dispatch!(self.0, simd => Self::lanes(simd))
    }
}

impl PartialEq for InstructionSet {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

/// A way of scoring. All give the same bits, and [`Forest::score`] picks the quickest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kernel {
    /// Walks several paths at once, without branches. It needs no preparation, so it suits a few
    /// rows, and its cost grows only with the depth, so it suits huge trees.
    Walk,
    /// Evaluates every split for a block of rows, at one bit a row.
    BitSliced(InstructionSet),
}

impl Kernel {
    /// Every kernel that can run on this CPU.
    pub fn available() -> Vec<Self> {
        let sliced = InstructionSet::available().into_iter().map(Self::BitSliced);
        sliced.chain([Self::Walk]).collect()
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Walk => f.write_str("walk"),
            Self::BitSliced(set) => write!(f, "bit-sliced {}", set.name()),
        }
    }
}

// Costs in nanoseconds, from this crate's `kernels` benchmark. Only their ratios matter.
const WALK_STEP: f64 = 0.9;
const COMPILE_SPLIT: f64 = 60.0;
/// For as many rows as a vector has bits.
const SLICED_SPLIT: f64 = 3.0;

impl Forest {
    /// The kernel that is expected to score `rows` rows soonest. Many small batches count together
    /// towards the cost of compiling the trees.
    pub fn kernel_for(&self, rows: usize) -> Kernel {
        let compile = self.groves.get().map_or(COMPILE_SPLIT, |_| 0.0) * self.splits as f64;
        if self.saving(rows) > (compile - self.regret.load(Relaxed) as f64).max(0.0) {
            Kernel::BitSliced(InstructionSet::best())
        } else {
            Kernel::Walk
        }
    }

    /// Like [`kernel_for`](Self::kernel_for), for rows that are about to be scored.
    pub(crate) fn choose_kernel(&self, rows: usize) -> Kernel {
        let (kernel, saving) = (self.kernel_for(rows), self.saving(rows));
        if kernel == Kernel::Walk && saving > 0.0 {
            self.regret.fetch_add(saving as u64, Relaxed);
        }
        kernel
    }

    /// How much sooner compiled trees score `rows` rows than a walk does.
    fn saving(&self, rows: usize) -> f64 {
        let vectors = rows.next_multiple_of(BLOCK_ROWS) / InstructionSet::best().bits();
        let steps = self.trees.len() as f64 * f64::from(depth_limit(self.sample));
        let sliced = (self.splits * vectors) as f64 * SLICED_SPLIT;
        if self.sliceable { rows as f64 * steps * WALK_STEP - sliced } else { 0.0 }
    }
}
