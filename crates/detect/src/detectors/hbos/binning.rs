//! Finding the bin of each value, a block of rows at a time.
//!
//! A block is one flat run of values, and each column's constants are repeated to match it, so the
//! loops vectorise whatever the number of columns.

use fearless_simd::{Level, dispatch};
use ndarray::ArrayView2;

/// Few enough that a block's constants stay in the first cache.
const BLOCK_VALUES: usize = 256;

/// Adding this rounds a small number to a whole one, and leaves that in the low bits.
const ROUNDER: f64 = (1u64 << 52) as f64;

fn block_values(features: usize) -> usize {
    let rows = (BLOCK_VALUES / features).max(1);
    features * if rows < 8 { rows } else { rows / 8 * 8 }
}

/// The least and the greatest value of a column.
pub(super) type Range = [f64; 2];

/// One instruction, unlike `f64::min`. NaN in `a` gives `b`.
#[inline(always)]
fn least(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

#[inline(always)]
fn greatest(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

/// Gives each value a slot. A column has one for each bin, one for values beyond its range, and one
/// for values that are not finite, and its slots follow those of the column before.
#[derive(Clone, Debug)]
pub(super) struct Binning {
    features: usize,
    bins: usize,
    /// A power of two that keeps the arithmetic on a vast or tiny range from overflowing. The other
    /// constants are multiplied by it.
    units: Vec<f64>,
    lows: Vec<f64>,
    highs: Vec<f64>,
    widths: Vec<f64>,
    bins_per_unit: Vec<f64>,
    first_slots: Vec<f64>,
}

impl Binning {
    pub(super) fn slots_per_column(bins: usize) -> usize {
        bins + 2
    }

    pub(super) fn new(ranges: &[Range], bins: usize) -> Self {
        let features = ranges.len();
        let unit = |column: usize| match ranges[column][1] - ranges[column][0] {
            1e300.. => 0.25,
            span if span > 0.0 && span < 1e-290 => ROUNDER * ROUNDER,
            _ => 1.0,
        };
        let end = |column: usize, end: usize| ranges[column][end] * unit(column);
        let width = |column| (end(column, 1) - end(column, 0)) / bins as f64;
        let repeated = |constant: &dyn Fn(usize) -> f64| {
            Vec::from_iter((0..block_values(features)).map(|at| constant(at % features)))
        };
        Self {
            features,
            bins,
            units: repeated(&unit),
            lows: repeated(&|column| end(column, 0)),
            highs: repeated(&|column| end(column, 1)),
            widths: repeated(&width),
            bins_per_unit: repeated(&|column| width(column).recip()),
            first_slots: repeated(&|column| (column * Self::slots_per_column(bins)) as f64),
        }
    }

    /// Hands `visit` the slots of `rows`, in order, some whole rows at a time.
    pub(super) fn for_each_block(&self, rows: ArrayView2<f64>, mut visit: impl FnMut(&[u32])) {
        let rows = rows.as_standard_layout();
        let values = rows.as_slice().expect("the layout is standard");
        let block = block_values(self.features);
        let mut slots = vec![0; block.min(values.len())];
        let level = Level::new();
        for values in values.chunks(block) {
            let slots = &mut slots[..values.len()];
            dispatch!(level, _ => self.fill(values, slots));
            visit(slots);
        }
    }

    #[inline(always)]
    fn fill(&self, values: &[f64], slots: &mut [u32]) {
        let (count, bins) = (values.len(), self.bins as f64);
        let (units, lows, highs) =
            (&self.units[..count], &self.lows[..count], &self.highs[..count]);
        let (widths, bins_per_unit) = (&self.widths[..count], &self.bins_per_unit[..count]);
        let (first_slots, slots) = (&self.first_slots[..count], &mut slots[..count]);
        for at in 0..count {
            let (value, low) = (values[at] * units[at], lows[at]);
            // Division can misplace a value at an edge, so it only picks the edge to compare with.
            let position = least(greatest((value - low) * bins_per_unit[at], 0.0), bins);
            let edge = position + ROUNDER - ROUNDER;
            let is_below = value < edge * widths[at] + low;
            let bin = least(if is_below { edge - 1.0 } else { edge }, bins - 1.0);
            let beyond = if values[at].is_finite() { bins } else { bins + 1.0 };
            let slot = if (value >= low) & (value <= highs[at]) { bin } else { beyond };
            slots[at] = (slot + first_slots[at] + ROUNDER).to_bits() as u32;
        }
    }
}
