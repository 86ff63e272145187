//! The correction: a leaf counts for more rows the nearer a point is to one of them.

use std::f32::consts::LN_2;

use fearless_simd::{f32x16, prelude::*};

use super::Shape;
use super::lanes::{LANES, Line};
use super::route::Leaf;
use super::stored::Tree;
use crate::path::units_per_step;

/// With up to this many axes, each tree has a copy of its points, one to a lane. With more, the
/// axes fill the lanes and the trees share the points.
pub(super) const MOST_TILED_AXES: usize = 32;

/// Added to every relative distance, so that a leaf counts for at most 20 times its rows.
const LEAST_DISTANCE: f32 = 0.05;

/// A tree's points in tiles of [`LANES`], a line for each axis. No tile spans two leaves, and
/// spare lanes are infinitely far away.
#[derive(Clone, Debug, Default)]
pub(super) struct Tiles {
    lines: Vec<Line>,
    /// The first line of each leaf, and then the end.
    starts: Vec<usize>,
}

impl Tiles {
    pub(super) fn new(tree: &Tree, leaves: &[Leaf], shape: &Shape, points: &[f32]) -> Self {
        let axes = shape.space.axes();
        if !shape.keeps_rows || axes > MOST_TILED_AXES {
            return Self::default();
        }
        let mut starts = vec![0; leaves.len() + 1];
        for (index, leaf) in leaves.iter().enumerate() {
            starts[index + 1] = starts[index] + leaf.members().len().div_ceil(LANES) * axes;
        }
        let mut lines = vec![Line([f32::INFINITY; _]); starts[leaves.len()]];
        let groups = (leaves.iter()).flat_map(|leaf| tree.members[leaf.members()].chunks(LANES));
        for (tile, members) in lines.chunks_exact_mut(axes).zip(groups) {
            for (lane, &member) in members.iter().enumerate() {
                for (line, &coordinate) in tile.iter_mut().zip(&points[member as usize * axes..]) {
                    line.0[lane] = coordinate;
                }
            }
        }
        Self { lines, starts }
    }

    #[inline(always)]
    pub(super) fn search<S: Simd>(&self, simd: S, leaf: usize, point: &[f32]) -> Nearest {
        let mut rest = &self.lines[self.starts[leaf]..self.starts[leaf + 1]];
        let far = f32x16::splat(simd, f32::INFINITY);
        let (mut least, mut equal) = (far, 0);
        while let Some((tile, later)) = rest.split_at_checked(point.len()) {
            let mut squares = f32x16::splat(simd, 0.0);
            for (line, &coordinate) in tile.iter().zip(point) {
                let difference = line.load(simd) - coordinate;
                squares += difference * difference;
            }
            let is_equal = squares.simd_eq(0.0);
            equal += is_equal.to_bitmask().count_ones();
            least = least.min(is_equal.select(far, squares));
            rest = later;
        }
        Nearest {
            square: least.reduce_min(),
            equal,
        }
    }
}

/// What a search of one leaf found.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Nearest {
    /// The least squared distance that is not zero.
    pub(super) square: f32,
    /// The rows at distance zero.
    pub(super) equal: u32,
}

/// What the trees share for the correction.
#[derive(Clone, Debug)]
pub(super) struct Neighbours {
    /// Every point, padded with zeros to whole lines. Empty if the trees have tiles.
    points: Vec<Line>,
    /// One over the distance between the rows of a sample that is spread evenly.
    per_spacing: f32,
    units_per_step: f32,
}

impl Neighbours {
    pub(super) fn new(shape: &Shape, points: &[f32]) -> Self {
        let axes = shape.space.axes();
        let mut padded = Vec::new();
        if axes > MOST_TILED_AXES {
            let lines = axes.div_ceil(LANES);
            padded.resize(points.len() / axes * lines, Line::default());
            for (lines, point) in padded.chunks_mut(lines).zip(points.chunks(axes)) {
                bytemuck::cast_slice_mut(lines)[..axes].copy_from_slice(point);
            }
        }
        Self {
            points: padded,
            // Without scaling, a narrow enough feature would make this infinite.
            per_spacing: (1.0 / spacing(&shape.space.spans, shape.sample)).min(1e30) as f32,
            units_per_step: units_per_step(shape.sample) as f32,
        }
    }

    #[inline(always)]
    pub(super) fn search<S: Simd>(&self, simd: S, members: &[u32], point: &[Line]) -> Nearest {
        let (mut least, mut equal) = (f32::INFINITY, 0);
        for &member in members {
            let other = &self.points[member as usize * point.len()..][..point.len()];
            let mut squares = f32x16::splat(simd, 0.0);
            for (theirs, ours) in other.iter().zip(point) {
                let difference = theirs.load(simd) - ours.load(simd);
                squares += difference * difference;
            }
            let square = sum_by_halves(squares);
            if square == 0.0 {
                equal += 1;
            } else {
                least = if square < least { square } else { least };
            }
        }
        Nearest {
            square: least,
            equal,
        }
    }

    /// The corrected path length of a point in a leaf of `rows` rows at `depth`.
    ///
    /// One row that equals the point is left out, for it may be the point itself. Otherwise
    /// training rows would score lower than fresh ones, and so would their percentiles.
    #[inline(always)]
    pub(super) fn units(&self, depth: f32, rows: f32, nearest: Nearest) -> f32 {
        let others = if nearest.equal > 0 { rows - 1.0 } else { rows };
        let square = if nearest.equal > 1 {
            0.0
        } else {
            nearest.square
        };
        let distance = square.sqrt() * self.per_spacing + LEAST_DISTANCE;
        (depth + smooth_path_length(others / distance)) * self.units_per_step
    }
}

/// The lanes' sum, in an order that no instruction set changes.
#[inline(always)]
fn sum_by_halves<S: Simd>(lanes: f32x16<S>) -> f32 {
    let (low, high) = lanes.split();
    let (low, high) = (low + high).split();
    let four = low + high;
    (four[0] + four[2]) + (four[1] + four[3])
}

/// About the distance between neighbours among `sample` rows spread evenly over a box.
fn spacing(spans: &[f64], sample: usize) -> f64 {
    let axes = spans.len() as f64;
    let log_volume: f64 = spans.iter().map(|&span| libm::log(span)).sum();
    let cell = libm::exp((log_volume - libm::log(sample as f64)) / axes);
    (2.0 * axes / 3.0 + 5.0 / (12.0 * axes) - 1.0 / 12.0).sqrt() * cell
}

/// c(n) between the whole numbers too: 2 ln((2n + 1) / 3), and 0 up to one row.
#[inline(always)]
fn smooth_path_length(rows: f32) -> f32 {
    let ratio = rows * (2.0 / 3.0) + 1.0 / 3.0;
    let bits = if ratio > 1.0 { ratio } else { 1.0 }.to_bits();
    // A library's logarithm would not vectorise. This is the series of 2 artanh.
    let exponent = (bits >> 23) as i32 - 127;
    let mantissa = f32::from_bits(bits & 0x007f_ffff | 1f32.to_bits());
    let z = (mantissa - 1.0) / (mantissa + 1.0);
    let terms = [2.0, 2.0 / 3.0, 2.0 / 5.0, 2.0 / 7.0, 2.0 / 9.0];
    let series = terms.iter().rfold(0.0, |sum, term| sum * (z * z) + term);
    2.0 * (exponent as f32 * LN_2 + z * series)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_smooth_path_length_follows_the_harmonic_numbers() {
        let mut harmonic = 0.0;
        for rows in 1..6000 {
            harmonic += 1.0 / f64::from(rows);
            let smooth = f64::from(smooth_path_length(rows as f32));
            assert!((smooth - 2.0 * (harmonic - 1.0)).abs() < 0.035, "{rows}");
        }
    }

    #[test]
    fn the_smooth_path_length_has_no_steps() {
        for step in 0..100_000 {
            let rows = step as f32 / 1000.0;
            let exact = 2.0 * ((2.0 * f64::from(rows) + 1.0) / 3.0).ln().max(0.0);
            assert!((f64::from(smooth_path_length(rows)) - exact).abs() < 1e-5);
        }
    }

    #[test]
    fn spacing_matches_ceif() {
        // Its two blobs, whose wider range is 24.55.
        assert!((24.55 * spacing(&[1.0, 1.0], 256) - 1.852_934).abs() < 1e-6);
    }
}
