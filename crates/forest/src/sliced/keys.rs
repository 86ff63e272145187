//! Turns rows of `f64` values into columns of `f32` keys.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use isogrove_data::simd::MAX_LANES;
use ndarray::{ArrayView2, Axis};

use super::Column;
use super::mask::BLOCK_ROWS;

/// Both steps round monotonically, so of two keys that differ, the larger is the larger value's.
/// Measuring from the middle of the thresholds keeps the keys of large, close values apart.
pub(super) fn key(value: f64, centre: f64) -> f32 {
    (value - centre) as f32
}

/// A block's keys for one feature.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct KeyColumn {
    keys: [f32; BLOCK_ROWS],
    /// Spreads the columns, which are written side by side, over the sets of the cache.
    _stagger: [f32; MAX_LANES],
}

/// The keys of a run of adjacent features.
#[derive(Default)]
pub(super) struct Keys(Vec<KeyColumn>);

impl Keys {
    /// The keys of the feature that lies `offset` after the first one loaded.
    pub(super) fn of(&self, offset: usize) -> &[f32; BLOCK_ROWS] {
        &self.0[offset].keys
    }

    /// Loads as many of the first `columns` as one vector spans, and returns how many those are.
    /// Past the last row, the keys are arbitrary.
    #[simd]
    pub(super) fn load<S: Simd>(
        &mut self,
        simd: S,
        rows: ArrayView2<f64>,
        columns: &[Column],
    ) -> usize {
        let lanes = S::f32s::LEN;
        let blank = KeyColumn { keys: [0.0; _], _stagger: [0.0; _] };
        self.0.resize(lanes, blank);
        let out = &mut self.0[..lanes];

        let first = columns[0].feature;
        let spanned = columns.iter().take_while(|c| c.feature < first + lanes);
        let columns = &columns[..spanned.count()];
        let mut centres = [0.0; MAX_LANES];
        for column in columns {
            centres[column.feature - first] = column.thresholds.centre();
        }

        // A tile may reach past the end of its rows into the next ones, but not out of the block.
        let width = rows.ncols();
        let values = rows.as_slice().unwrap_or_default();
        let mut done = 0;
        while done + lanes <= BLOCK_ROWS
            && let Some(values) =
                values.get(done * width + first..(done + lanes - 1) * width + first + lanes)
        {
            let tile = transposed(simd, values, width, &centres);
            for (column, keys) in out.iter_mut().zip(tile) {
                keys.store_slice(&mut column.keys[done..][..lanes]);
            }
            done += lanes;
        }
        for column in columns {
            let offset = column.feature - first;
            let (keys, centre) = (&mut out[offset].keys[done..], centres[offset]);
            let (_, values) = rows.column(column.feature).split_at(Axis(0), done);
            // The column of a column-major matrix is a slice, over which the loop vectorises.
            match values.as_slice() {
                Some(values) => fill(keys, values, centre),
                None => fill(keys, values, centre),
            }
        }
        columns.len()
    }
}

#[inline(always)]
fn fill<'a>(keys: &mut [f32], values: impl IntoIterator<Item = &'a f64>, centre: f64) {
    for (place, &value) in keys.iter_mut().zip(values) {
        *place = key(value, centre);
    }
}

/// The keys of a square of values whose rows start `width` apart, one column to a vector.
#[inline(always)]
fn transposed<S: Simd>(
    simd: S,
    values: &[f64],
    width: usize,
    centres: &[f64; MAX_LANES],
) -> [S::f32s; MAX_LANES] {
    let (lanes, half) = (S::f32s::LEN, S::f64s::LEN);
    let mut tile = [S::f32s::splat(simd, 0.0); MAX_LANES];
    for (row, keys) in tile[..lanes].iter_mut().enumerate() {
        let values = &values[row * width..][..lanes];
        let low = S::f64s::from_slice(simd, &values[..half])
            - S::f64s::from_slice(simd, &centres[..half]);
        let high = S::f64s::from_slice(simd, &values[half..])
            - S::f64s::from_slice(simd, &centres[half..lanes]);
        *keys = low.narrow(high);
    }
    transpose::<S>(tile)
}

/// Transposes the square that the first vectors of `tile` make.
#[inline(always)]
pub(crate) fn transpose<S: Simd>(mut tile: [S::f32s; MAX_LANES]) -> [S::f32s; MAX_LANES] {
    let (lanes, half) = (S::f32s::LEN, S::f64s::LEN);
    // Each perfect shuffle moves one bit of the position from the column to the row.
    for _ in 0..lanes.ilog2() {
        let before = tile;
        for pair in 0..half {
            (tile[2 * pair], tile[2 * pair + 1]) = before[pair].interleave(before[pair + half]);
        }
    }
    tile
}
