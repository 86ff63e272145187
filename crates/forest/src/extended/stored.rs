//! What a saved forest holds, and the checks on loading it.

use serde::{Deserialize, Serialize, Serializer};

use super::lanes::Normal;
use super::route::Routes;
use super::space::{Column, Space};
use super::{ExtendedForest, Params, Shape};
use crate::path::LeafValues;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Stored {
    pub(super) params: Params,
    /// The rows of each tree.
    pub(super) sample: usize,
    pub(super) columns: Vec<Column>,
    /// The coordinates of the trees' rows, point after point. Only the correction needs them.
    pub(super) points: Vec<f32>,
    pub(super) trees: Vec<Tree>,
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
    fn fits(&self, shape: &Shape, points: usize) -> bool {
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
fn all_moderate(numbers: &[f32]) -> bool {
    numbers.iter().all(|number| number.abs() < 1e9)
}

impl Serialize for ExtendedForest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.stored.serialize(serializer)
    }
}

/// The part of a saved forest that no growing could have made.
#[derive(Debug, thiserror::Error)]
#[error("the extended forest's {0} are not valid")]
pub(super) struct Invalid(&'static str);

impl TryFrom<Stored> for ExtendedForest {
    type Error = Invalid;

    /// Allocates only in proportion to the lists that were read, never to a number in them.
    fn try_from(stored: Stored) -> Result<Self, Invalid> {
        let require = |holds: bool, part| if holds { Ok(()) } else { Err(Invalid(part)) };
        let (params, columns, points) = (&stored.params, &stored.columns, &stored.points);
        let sample_fits = (1..=params.sample).contains(&stored.sample);
        require(params.check().is_ok() && sample_fits, "settings")?;
        let columns_fit = !columns.is_empty() && columns.iter().all(Column::is_valid);
        require(columns_fit, "columns")?;
        let space = Space::new(columns, params.auto_scale);
        let shape = Shape::new(space, stored.sample, params);

        let count = points.len().checked_div(shape.space.axes()).unwrap_or(0);
        let points_fit = points.len() == count * shape.space.axes() && all_moderate(points);
        require(points_fit, "points")?;
        let trees_fit = stored.trees.iter().all(|tree| tree.fits(&shape, count));
        require(stored.trees.len() == params.trees && trees_fit, "trees")?;

        let values = LeafValues::new(stored.sample);
        let compile = |tree| Routes::new(tree, &shape, &values);
        let routes: Option<_> = stored.trees.iter().map(compile).collect();
        let routes = routes.ok_or(Invalid("splits"))?;
        Ok(Self::assemble(stored, shape, routes))
    }
}
