//! The bit-sliced kernel. It evaluates every split of every tree for a block of rows, at one bit a
//! row, and never branches on the data.
//!
//! 1. [`keys`] turns the block's rows into columns of `f32` keys.
//! 2. [`search`] ranks each key among its feature's thresholds. The outcomes of a binary search
//!    are the bits of the rank, so they arrive already sliced.
//! 3. [`digits`] expands those bits into small tables, in which any split is three masks.
//! 4. [`circuit`] sends masks down the trees and adds up the leaves that they reach. [`compile`]
//!    and [`assemble`] write that program, once for a forest.
//! 5. [`unslice`] turns the bits of the sums back into one number a row.

mod assemble;
mod circuit;
mod compile;
mod digits;
pub(crate) mod keys;
pub(crate) mod lookup;
mod mask;
mod search;
mod unslice;

use fearless_simd::Simd;
use isogrove_scheduler::{Cancelled, Pool};
use ndarray::ArrayView2;

use self::circuit::{Circuit, SUM_BITS};
use self::digits::Digits;
use self::keys::Keys;
pub(crate) use self::mask::BLOCK_ROWS;
use self::mask::Mask;
use self::search::Thresholds;
use crate::Forest;
use crate::path::LEAF_UNITS_BOUND;

/// The most splits in a group. A split needs at most four slots for its tables and one for a leaf,
/// and slots are numbered in 16 bits.
pub(crate) const MAX_COMPILED_SPLITS: usize = 12_000;

/// A group's sums fit 32 bits.
const MAX_COMPILED_TREES: usize = (u32::MAX / LEAF_UNITS_BOUND) as usize;

/// A feature that some split of a group compares.
#[derive(Clone, Debug)]
struct Column {
    feature: usize,
    thresholds: Thresholds,
    digits: Digits,
}

/// Consecutive trees, compiled to be scored together.
#[derive(Clone, Debug)]
pub(crate) struct CompiledTrees {
    /// In order of feature.
    columns: Vec<Column>,
    circuit: Circuit,
}

/// A worker's buffers, reused from block to block.
#[derive(Default)]
pub(crate) struct Workspace {
    keys: Keys,
    slots: Vec<Mask>,
    /// Of ranks, and later of sums.
    bits: [Mask; SUM_BITS],
}

impl CompiledTrees {
    /// As few groups as will do, but at least `least` if there are that many trees. No tree may
    /// have more than [`MAX_COMPILED_SPLITS`] splits.
    pub(crate) fn compile_all(
        forest: &Forest,
        least: usize,
        pool: &Pool,
    ) -> Result<Vec<Self>, Cancelled> {
        let most_trees = MAX_COMPILED_TREES.min(forest.trees().len().div_ceil(least));
        let mut rest = forest.trees();
        let groups = std::iter::from_fn(|| {
            let mut splits = 0;
            let fitting = rest.iter().take(most_trees).take_while(|tree| {
                splits += tree.splits();
                splits <= MAX_COMPILED_SPLITS
            });
            rest.split_off(..fitting.count().max(1))
        });
        compile::compile(&Vec::from_iter(groups), forest.features(), pool)
    }

    /// Adds the units of this group's trees to the sum of each of at most [`BLOCK_ROWS`] rows,
    /// and fetches `upcoming` into the cache meanwhile.
    #[inline(always)]
    pub(crate) fn add_units<S: Simd>(
        &self,
        simd: S,
        rows: ArrayView2<f64>,
        upcoming: &[f64],
        sums: &mut [f64],
        workspace: &mut Workspace,
    ) {
        let Workspace { keys, slots, bits } = workspace;
        self.circuit.prepare(slots);
        let mut rest = &self.columns[..];
        while !rest.is_empty() {
            let (tile, later) = rest.split_at(keys.load(simd, rows, rest));
            for column in tile {
                let values = rows.column(column.feature);
                let keys = keys.of(column.feature - tile[0].feature);
                let rank_bits = column.thresholds.rank(simd, keys, values, bits);
                column.digits.fill(simd, rank_bits, slots);
            }
            rest = later;
        }
        self.circuit.run(simd, slots, bits, upcoming);
        unslice::add(simd, bits, sums);
    }
}
