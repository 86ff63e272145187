//! What a saved forest holds, and the checks on loading it.

use serde::{Deserialize, Serialize, Serializer};

use super::route::Routes;
use super::space::{Column, Space};
use super::tree::{Shape, Tree, all_moderate};
use super::{ExtendedForest, Params};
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
        let shape = Shape::new(space, stored.sample, params.extension_level, params.nearest);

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
