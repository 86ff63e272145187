//! Growing one tree, a level at a time.

use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;
use isogrove_data::random::{self, Pcg64, Sampler};
use isogrove_data::simd::{Aligned, store};

use super::Params;
use super::lanes::{Normal, Points, STRIP, project};
use super::tree::{LEAST_TO_SPLIT, Shape, Tree};

/// While at least this share of the depth remains, intercepts are scattered, which marks out the
/// space around the data. Deeper ones halve their rows.
const SCATTER_SHARE: f64 = 0.45;

/// What all the trees of a forest are grown from.
pub(super) struct Plan<'a> {
    pub(super) shape: &'a Shape,
    /// In random order.
    pub(super) points: Points<'a>,
    /// Of `points`.
    pub(super) count: usize,
    pub(super) params: Params,
}

/// A worker's buffers, reused from tree to tree.
#[derive(Default)]
pub(super) struct Grower {
    sampler: Sampler,
    /// The numbers of the tree's points.
    members: Vec<u32>,
    strips: Aligned,
    /// Of each member, on this level's normal.
    projections: Vec<f32>,
    /// Places in `members`, kept partitioned by node.
    order: Vec<u32>,
    partitioned: Vec<u32>,
    /// The parts of `order` that this level splits, and those that the next will.
    nodes: Vec<Range<usize>>,
    children: Vec<Range<usize>>,
}

impl Grower {
    /// Grows the forest's tree number `index`.
    pub(super) fn grow(&mut self, plan: &Plan, index: usize) -> Tree {
        if plan.shape.levels == 0 {
            return Tree::default();
        }
        dispatch!(Level::new(), simd => self.grow_levels(simd, plan, index))
    }

    #[simd]
    fn grow_levels<S: Simd>(&mut self, simd: S, plan: &Plan, index: usize) -> Tree {
        let (shape, mut tree) = (plan.shape, Tree::default());
        let (axes, sample, width) = (shape.space.axes(), shape.sample, STRIP * S::f32s::LEN);
        let rng = &mut random::stream(plan.params.seed, index);
        self.draw_members(plan, index, rng);
        let member = |place: usize| self.members[place] as usize;
        let strips = (plan.points).to_strips::<S, STRIP>(simd, sample, member, &mut self.strips);

        self.projections.resize(sample.next_multiple_of(width), 0.0);
        self.partitioned.resize(sample, 0);
        self.order.clear();
        self.order.extend(0..sample as u32);
        self.nodes.clear();
        self.nodes.push(0..sample);
        for level in 0..shape.levels {
            if !shape.is_dense() {
                let chosen = self.sampler.draw(shape.terms, axes, rng);
                tree.axes.extend(chosen.map(|axis| axis as u32));
            }
            let weights = std::iter::repeat_with(|| gaussians(rng)).flatten();
            (tree.weights).extend(weights.take(shape.terms).map(|weight| weight as f32));
            let normal = tree.normal(level, shape);
            let projections = &mut self.projections[..];
            for (strip, out) in strips.clone().zip(projections.chunks_exact_mut(width)) {
                store(project::<S, STRIP>(simd, strip, normal), out);
            }

            let scatter = scatter(normal, level, shape);
            for node in self.nodes.drain(..) {
                let order = &mut self.order[node.clone()];
                let cut = intercept(order, projections, scatter, tree.cuts.len(), rng);
                let left = partition(order, projections, cut, &mut self.partitioned);
                tree.cuts.push(cut);
                tree.left.push(left as u32);
                let sides = [node.start..node.start + left, node.start + left..node.end];
                let sides = sides.into_iter();
                (self.children).extend(sides.filter(|side| side.len() >= LEAST_TO_SPLIT));
            }
            std::mem::swap(&mut self.nodes, &mut self.children);
        }
        if shape.keeps_rows {
            let order = self.order.iter();
            tree.members = order.map(|&place| self.members[place as usize]).collect();
        }
        tree
    }

    fn draw_members(&mut self, plan: &Plan, index: usize, rng: &mut Pcg64) {
        let (sample, points) = (plan.shape.sample, plan.count);
        self.members.clear();
        if points == plan.params.trees * sample {
            // There are enough for each tree to have its own.
            (self.members).extend((index * sample..).take(sample).map(|member| member as u32));
        } else {
            let drawn = self.sampler.draw(sample, points, rng);
            self.members.extend(drawn.map(|member| member as u32));
        }
    }
}

/// The deviation of a scattered intercept along `normal`, if this level's are scattered. Moving a
/// point by an independent Gaussian on every axis moves its projection by one Gaussian.
fn scatter(normal: Normal, level: usize, shape: &Shape) -> Option<f64> {
    let remaining = 1.0 - level as f64 / (shape.levels + 1) as f64;
    (remaining >= SCATTER_SHARE).then(|| {
        let terms = normal.axes.iter().zip(normal.weights);
        let terms = terms.map(|(&axis, &w)| shape.space.spans[axis as usize] * f64::from(w));
        remaining / 2.0 * terms.map(|term| term * term).sum::<f64>().sqrt()
    })
}

/// Where the tree's split number `split` cuts the projections of the rows in `order`.
fn intercept(
    order: &[u32],
    projections: &[f32],
    scatter: Option<f64>,
    split: usize,
    rng: &mut Pcg64,
) -> f32 {
    let projection = |&place: &u32| f64::from(projections[place as usize]);
    if let Some(deviation) = scatter {
        let anchor = projection(&order[random::below(order.len(), rng)]);
        return (anchor + deviation * gaussians(rng)[0]) as f32;
    }
    let half = order[split % 2..].iter().step_by(2);
    let count = half.len() as f64;
    (half.map(projection).sum::<f64>() / count) as f32
}

/// Moves the rows below `cut` to the front, and counts them.
fn partition(order: &mut [u32], projections: &[f32], cut: f32, spare: &mut [u32]) -> usize {
    let spare = &mut spare[..order.len()];
    // Each row is written at both ends and kept at one: a branch here would be a coin toss.
    let (mut front, mut back) = (0, order.len());
    for &place in &*order {
        let is_left = projections[place as usize] < cut;
        spare[front] = place;
        spare[back - 1] = place;
        front += usize::from(is_left);
        back -= usize::from(!is_left);
    }
    order.copy_from_slice(spare);
    front
}

/// Two independent standard Gaussians, by Marsaglia's polar method. `rand_distr` does not promise
/// the same numbers on every platform or in its next release.
fn gaussians(rng: &mut Pcg64) -> [f64; 2] {
    loop {
        let [x, y] = [(); 2].map(|()| 2.0 * random::fraction(rng) - 1.0);
        let square = x * x + y * y;
        if square > 0.0 && square < 1.0 {
            let factor = (-2.0 * libm::log(square) / square).sqrt();
            return [x * factor, y * factor];
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gaussians_have_the_moments_of_independent_standard_ones() {
        let rng = &mut random::stream(1, 0);
        let pairs = Vec::from_iter((0..100_000).map(|_| gaussians(rng)));
        let mean = |f: fn(&[f64; 2]) -> f64| pairs.iter().map(f).sum::<f64>() / 1e5;
        assert!(mean(|[x, _]| *x).abs() < 0.015);
        assert!(mean(|[x, y]| x * y).abs() < 0.015);
        assert!((mean(|[_, y]| y * y) - 1.0).abs() < 0.02);
        assert!((mean(|[x, _]| x.powi(4)) - 3.0).abs() < 0.15);
    }
}
