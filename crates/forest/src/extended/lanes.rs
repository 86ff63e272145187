//! Points laid out for vector instructions, and their projection on a normal.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{f32x16, prelude::*};

pub(super) const LANES: usize = 16;

/// The points of a full strip: enough that the additions of a projection need not wait for each
/// other, and few enough that their sums stay in registers.
pub(super) const STRIP: usize = 64;

/// A cache line of numbers.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(64))]
pub(super) struct Line(pub(super) [f32; LANES]);

impl Line {
    #[inline(always)]
    pub(super) fn load<S: Simd>(&self, simd: S) -> f32x16<S> {
        f32x16::load_array_ref(simd, &self.0)
    }
}

/// A hyperplane's direction: a weight for each of some axes.
#[derive(Clone, Copy)]
pub(super) struct Normal<'a> {
    pub(super) axes: &'a [u32],
    pub(super) weights: &'a [f32],
}

/// Lays `points` out in strips of `N`. A strip has its points' first coordinates, then their second
/// ones, and so on. Past the last point it is arbitrary.
#[inline(always)]
pub(super) fn to_strips<'a, 'p, const N: usize>(
    points: impl ExactSizeIterator<Item = &'p [f32]>,
    axes: usize,
    buffer: &'a mut Vec<Line>,
) -> &'a [[f32; N]] {
    let lines = points.len().next_multiple_of(N) / LANES * axes;
    buffer.resize(lines, Line::default());
    let (strips, _) = bytemuck::cast_slice_mut::<_, f32>(buffer).as_chunks_mut::<N>();
    for (index, point) in points.enumerate() {
        for (column, &coordinate) in strips[index / N * axes..][..axes].iter_mut().zip(point) {
            column[index % N] = coordinate;
        }
    }
    strips
}

/// Room for a strip's values in the narrowest vectors. Wider ones use only the first few.
pub(super) type Vectors<V> = [V; STRIP / 4];

/// The dot product of each point of `strip` with `normal`. Growing and scoring both call this, so a
/// training row is scored in the leaf that it was put in.
#[inline(always)]
pub(super) fn project<S: Simd, const N: usize>(
    simd: S,
    strip: &[[f32; N]],
    normal: Normal,
) -> Vectors<S::f32s> {
    let lanes = S::f32s::LEN;
    let mut sums = [S::f32s::splat(simd, 0.0); _];
    for (&axis, &weight) in normal.axes.iter().zip(normal.weights) {
        let column = &strip[axis as usize];
        for vector in 0..N / lanes {
            sums[vector] += S::f32s::from_slice(simd, &column[vector * lanes..][..lanes]) * weight;
        }
    }
    sums
}
