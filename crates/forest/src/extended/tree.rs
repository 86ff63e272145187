//! A tree of hyperplanes, as it is grown and stored.

use serde::{Deserialize, Serialize};

use super::lanes::Normal;
use super::space::Space;
use crate::grow::depth_limit;

/// A node with fewer rows is a leaf.
pub(super) const LEAST_TO_SPLIT: usize = 3;

/// What all the trees of a forest have in common.
#[derive(Clone, Debug)]
pub(super) struct Shape {
    pub(super) space: Space,
    /// The rows of each tree.
    pub(super) sample: usize,
    /// The depth of the deepest leaves.
    pub(super) levels: usize,
    /// The axes that a normal combines.
    pub(super) terms: usize,
    /// The numbers of all the axes, for normals that leave none out.
    pub(super) every_axis: Vec<u32>,
    /// Whether the trees keep their rows, for the correction.
    pub(super) keeps_rows: bool,
}

impl Shape {
    pub(super) fn new(
        space: Space,
        sample: usize,
        extension_level: Option<usize>,
        nearest: bool,
    ) -> Self {
        let axes = space.axes();
        let splits = axes > 0 && sample >= LEAST_TO_SPLIT;
        let most_terms = extension_level.unwrap_or(axes).saturating_add(1);
        Self {
            space,
            sample,
            levels: usize::from(splits) * depth_limit(sample) as usize,
            terms: most_terms.min(axes),
            every_axis: (0..axes as u32).collect(),
            keeps_rows: nearest && splits,
        }
    }

    pub(super) fn is_dense(&self) -> bool {
        self.terms == self.space.axes()
    }
}

/// Splits are listed level by level, from left to right. The root has the whole sample, and a node
/// is split if it has enough rows and a level remains, so `left` gives the tree its form.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Tree {
    /// The axes of each level's normal. Empty if normals have them all.
    pub(super) axes: Vec<u32>,
    /// The weights of each level's normal.
    pub(super) weights: Vec<f32>,
    /// A point goes left at a split if its projection is below this.
    pub(super) cuts: Vec<f32>,
    /// How many training rows went left at each split.
    pub(super) left: Vec<u32>,
    /// The numbers of the tree's points, from the leftmost leaf's to the rightmost's.
    pub(super) members: Vec<u32>,
}

impl Tree {
    #[inline(always)]
    pub(super) fn normal<'a>(&'a self, level: usize, shape: &'a Shape) -> Normal<'a> {
        let terms = level * shape.terms..(level + 1) * shape.terms;
        Normal {
            axes: self.axes.get(terms.clone()).unwrap_or(&shape.every_axis),
            weights: &self.weights[terms],
        }
    }

    /// Whether the lists have the right lengths and name only what exists.
    pub(super) fn fits(&self, shape: &Shape, points: usize) -> bool {
        let terms = shape.levels * shape.terms;
        self.axes.len() == if shape.is_dense() { 0 } else { terms }
            && self.weights.len() == terms
            && self.cuts.len() == self.left.len()
            && self.members.len() == if shape.keeps_rows { shape.sample } else { 0 }
            && (self.axes.iter()).all(|&axis| (axis as usize) < shape.space.axes())
            && (self.members.iter()).all(|&member| (member as usize) < points)
            && all_moderate(&self.weights)
            && all_moderate(&self.cuts)
    }
}

/// Whether the numbers are far from overflowing in any product that scoring takes.
pub(super) fn all_moderate(numbers: &[f32]) -> bool {
    numbers.iter().all(|number| number.abs() < 1e9)
}
