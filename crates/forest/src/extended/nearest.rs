//! The correction: a leaf counts for more rows the nearer a point is to one of them.
//!
//! Points queue at their leaf until they fill a vector. Then each of the leaf's rows is measured
//! against all of them at once.

use std::f32::consts::LN_2;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use isogrove_data::simd::{Aligned, MAX_LANES};

use super::lanes::Points;
use super::route::Leaf;
use super::tree::Shape;
use crate::path::units_per_step;

/// Added to every relative distance, so that a leaf counts for at most 20 times its rows.
const LEAST_DISTANCE: f32 = 0.05;

/// How many rows fewer a leaf holds for a point that may be one of them. A whole row is too much,
/// for the splits that halve their rows have already made room for it. With this share, fresh rows
/// pass the training rows' percentiles about as often as they should, from 2 to 50 dimensions.
const OWN_SHARE: f32 = 0.6;

/// The constants of a forest's correction.
#[derive(Clone, Copy, Debug)]
pub(super) struct Correction {
    /// One over the distance between the rows of a sample that is spread evenly.
    per_spacing: f32,
    units_per_step: f32,
}

impl Correction {
    pub(super) fn new(shape: &Shape) -> Self {
        Self {
            // Without scaling, a narrow enough feature would make this infinite.
            per_spacing: (1.0 / spacing(&shape.space.spans, shape.sample)).min(1e30) as f32,
            units_per_step: units_per_step(shape.sample) as f32,
        }
    }

    /// The path length of a point in `leaf`, from its two least squared distances to the rows there.
    ///
    /// One row that equals the point is left out, for it may be the point itself. Otherwise
    /// training rows would score lower than fresh ones, and so would their percentiles.
    #[inline(always)]
    pub(super) fn units(self, leaf: Leaf, least: f32, second: f32) -> f32 {
        let (own, square) = if least == 0.0 { (OWN_SHARE, second) } else { (0.0, least) };
        let distance = square.sqrt() * self.per_spacing + LEAST_DISTANCE;
        let below = smooth_path_length((leaf.rows as f32 - own) / distance);
        (leaf.depth as f32 + below) * self.units_per_step
    }
}

/// The points that wait at one leaf.
#[derive(Clone, Copy, Default)]
struct Queue {
    points: [u16; MAX_LANES],
    length: u32,
}

/// A worker's buffers for the correction.
#[derive(Default)]
pub(super) struct Queues {
    /// One for each leaf, all empty between trees.
    queues: Vec<Queue>,
    /// A queue's points, one to a lane.
    lanes: Aligned,
}

/// One tree's training rows, and the points that are measured against them.
pub(super) struct Search<'a> {
    pub(super) correction: Correction,
    pub(super) leaves: &'a [Leaf],
    pub(super) members: &'a [u32],
    /// The coordinates of the forest's training rows.
    pub(super) rows: &'a [f32],
    pub(super) points: Points<'a>,
}

impl Search<'_> {
    /// Adds each point's corrected path length to its sum, given the leaf where it `ends`.
    #[simd]
    pub(super) fn add_units<S: Simd>(
        &self,
        simd: S,
        ends: &[u32],
        sums: &mut [f64],
        buffers: &mut Queues,
    ) {
        let lanes = S::f32s::LEN;
        let scratch = buffers.lanes.resized((self.points.axes + lanes) * lanes);
        buffers.queues.resize(self.leaves.len(), Queue::default());
        let queues = &mut buffers.queues[..];
        for (point, &leaf) in ends.iter().enumerate() {
            let queue = &mut queues[leaf as usize];
            queue.points[queue.length as usize % MAX_LANES] = point as u16;
            queue.length += 1;
            if queue.length as usize == lanes {
                self.serve(simd, self.leaves[leaf as usize], queue, scratch, sums);
            }
        }
        for (queue, &leaf) in queues.iter_mut().zip(self.leaves) {
            if queue.length > 0 {
                self.serve(simd, leaf, queue, scratch, sums);
            }
        }
    }

    #[inline(always)]
    fn serve<S: Simd>(
        &self,
        simd: S,
        leaf: Leaf,
        queue: &mut Queue,
        scratch: &mut [f32],
        sums: &mut [f64],
    ) {
        let lanes = S::f32s::LEN;
        let mut nearest = [S::f32s::splat(simd, f32::INFINITY); 2];
        if leaf.rows > 0 {
            (self.points).to_lanes(simd, |lane| queue.points[lane].into(), scratch, lanes);
        }
        // Rows are measured together, so that their additions need not wait for each other.
        let (eights, rest) = self.members[leaf.members()].as_chunks::<8>();
        let (fours, rest) = rest.as_chunks::<4>();
        let (twos, rest) = rest.as_chunks::<2>();
        self.measure(simd, eights, scratch, &mut nearest);
        self.measure(simd, fours, scratch, &mut nearest);
        self.measure(simd, twos, scratch, &mut nearest);
        self.measure(simd, rest.as_chunks::<1>().0, scratch, &mut nearest);
        let mut units = [0.0; MAX_LANES];
        for (lane, units) in units[..lanes].iter_mut().enumerate() {
            *units = self.correction.units(leaf, nearest[0][lane], nearest[1][lane]);
        }
        for (&point, units) in queue.points[..queue.length as usize].iter().zip(&units) {
            sums[usize::from(point)] += f64::from(*units);
        }
        *queue = Queue::default();
    }

    /// Keeps the two least squared distances from each of `points`, now counting `groups` too.
    #[inline(always)]
    fn measure<S: Simd, const N: usize>(
        &self,
        simd: S,
        groups: &[[u32; N]],
        points: &[f32],
        [least, second]: &mut [S::f32s; 2],
    ) {
        let (axes, lanes) = (self.points.axes, S::f32s::LEN);
        for members in groups {
            let mut rows = [self.rows; N];
            for (row, &member) in rows.iter_mut().zip(members) {
                *row = &row[member as usize * axes..][..axes];
            }
            let mut squares = [S::f32s::splat(simd, 0.0); N];
            for (axis, coordinates) in (0..axes).zip(points.chunks_exact(lanes)) {
                let coordinates = S::f32s::from_slice(simd, coordinates);
                for (square, row) in squares.iter_mut().zip(&rows) {
                    let difference = coordinates - row[axis];
                    *square += difference * difference;
                }
            }
            for &square in &squares {
                *second = second.min(least.max(square));
                *least = least.min(square);
            }
        }
    }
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
