//! Points laid out one to a vector lane, and their projection on a normal.

use fearless_simd::prelude::*;
use isogrove_data::simd::{Aligned, MAX_LANES};

use crate::sliced::keys::transpose;

/// The vectors of a full strip: enough that the additions of a projection need not wait for each
/// other, and few enough that their sums stay in registers.
pub(super) const STRIP: usize = 8;

/// Points, one after another.
#[derive(Clone, Copy)]
pub(super) struct Points<'a> {
    /// With a spare vector at the end.
    pub(super) coordinates: &'a [f32],
    pub(super) axes: usize,
}

impl Points<'_> {
    /// Puts point number `point(lane)` in each lane. The vector of each axis is written to `out`,
    /// `stride` after that of the axis before. Up to a vector's worth of arbitrary axes follow.
    #[inline(always)]
    pub(super) fn to_lanes<S: Simd>(
        self,
        simd: S,
        point: impl Fn(usize) -> usize,
        out: &mut [f32],
        stride: usize,
    ) {
        let lanes = S::f32s::LEN;
        for first in (0..self.axes).step_by(lanes) {
            let mut tile = [S::f32s::splat(simd, 0.0); MAX_LANES];
            for (lane, vector) in tile[..lanes].iter_mut().enumerate() {
                let start = point(lane) * self.axes + first;
                *vector = S::f32s::from_slice(simd, &self.coordinates[start..start + lanes]);
            }
            let tile = transpose::<S>(tile);
            // Whole tiles are written, so that the vectors never leave their registers.
            let out = &mut out[first * stride..][..(lanes - 1) * stride + lanes];
            for (axis, vector) in tile[..lanes].iter().enumerate() {
                vector.store_slice(&mut out[axis * stride..][..lanes]);
            }
        }
    }

    /// Lays out the points `point(0..count)` in strips of `N` vectors. A strip has its points' first
    /// coordinates, then their second ones, and so on. Past the last point it is arbitrary.
    #[inline(always)]
    pub(super) fn to_strips<'s, S: Simd, const N: usize>(
        self,
        simd: S,
        count: usize,
        point: impl Fn(usize) -> usize,
        buffer: &'s mut Aligned,
    ) -> std::slice::ChunksExact<'s, f32> {
        let (lanes, width) = (S::f32s::LEN, N * S::f32s::LEN);
        let numbers = count.next_multiple_of(width) * self.axes;
        let strips = buffer.resized(numbers + lanes * width);
        for first in (0..count).step_by(lanes) {
            let out = &mut strips[first / width * width * self.axes + first % width..];
            self.to_lanes(simd, |lane| point((first + lane).min(count - 1)), out, width);
        }
        strips[..numbers].chunks_exact(width * self.axes)
    }
}

/// A hyperplane's direction: a weight for each of some axes.
#[derive(Clone, Copy)]
pub(super) struct Normal<'a> {
    pub(super) axes: &'a [u32],
    pub(super) weights: &'a [f32],
}

/// The dot product of each point of `strip` with `normal`. Growing and scoring both call this, so a
/// training row is scored in the leaf that it was put in.
#[inline(always)]
pub(super) fn project<S: Simd, const N: usize>(
    simd: S,
    strip: &[f32],
    normal: Normal,
) -> [S::f32s; N] {
    let (lanes, width) = (S::f32s::LEN, N * S::f32s::LEN);
    let mut sums = [S::f32s::splat(simd, 0.0); N];
    for (&axis, &weight) in normal.axes.iter().zip(normal.weights) {
        let start = axis as usize * width;
        let column = &strip[start..start + width];
        for (vector, sum) in sums.iter_mut().enumerate() {
            let coordinates = S::f32s::from_slice(simd, &column[vector * lanes..][..lanes]);
            *sum += coordinates * weight;
        }
    }
    sums
}
