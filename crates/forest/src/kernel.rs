//! The ways of scoring, and the rule that picks one.

use std::fmt;
use std::sync::atomic::Ordering::Relaxed;

use isogrove_data::simd::InstructionSet;

use crate::Forest;
use crate::grow::depth_limit;
use crate::sliced::BLOCK_ROWS;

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
        let compile = self.compiled.get().map_or(COMPILE_SPLIT, |_| 0.0) * self.splits as f64;
        if self.saving(rows) > (compile - self.missed_saving.load(Relaxed) as f64).max(0.0) {
            Kernel::BitSliced(InstructionSet::best())
        } else {
            Kernel::Walk
        }
    }

    /// Like [`kernel_for`](Self::kernel_for), for rows that are about to be scored.
    pub(crate) fn choose_kernel(&self, rows: usize) -> Kernel {
        let (kernel, saving) = (self.kernel_for(rows), self.saving(rows));
        if kernel == Kernel::Walk && saving > 0.0 {
            self.missed_saving.fetch_add(saving as u64, Relaxed);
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
