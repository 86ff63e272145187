//! The extended isolation forest: splits are hyperplanes, and a leaf measures how far a row is from
//! the training rows in it.
//!
//! ```
//! use isogrove_forest::Population;
//! use isogrove_forest::extended::{ExtendedForest, Params};
//! use isogrove_scheduler::Pool;
//! use ndarray::{Array2, array};
//!
//! let ring = Array2::from_shape_fn((500, 2), |(row, column)| {
//!     if column == 0 { (row as f64).cos() } else { (row as f64).sin() }
//! });
//! let pool = Pool::sequential();
//! let forest = ExtendedForest::grow(Population::all(ring.view()), Params::default(), &pool)?;
//! let scores = forest.score(array![[0.0, 0.0], [0.6, 0.8]].view(), &pool)?;
//!
//! assert!(scores[0] > scores[1] + 0.1);
//! # Ok::<(), isogrove_forest::Error>(())
//! ```
//!
//! The splits at one depth of a tree share their normal. A row meets one split at each depth, so the
//! normals on its path are as independent as if every split had its own, and its path length has the
//! same distribution. But the products no longer depend on the path, so a vector of rows takes them
//! together, and only the intercepts are looked up.
//!
//! Every floating-point operation is one that IEEE 754 defines exactly, in an order that the forest
//! alone decides. So a score has the same bits in every batch, mode and instruction set. None is a
//! fused multiply-add, which CPUs that lack it would have to imitate at several times the cost.

mod grow;
pub(crate) mod lanes;
mod nearest;
mod probe;
#[cfg(test)]
mod reference;
mod reservoir;
mod route;
mod score;
mod space;
mod stored;
mod tree;

use isogrove_scheduler::Pool;
use serde::{Deserialize, Serialize};

use self::grow::{Grower, Plan};
use self::lanes::Points;
use self::nearest::Correction;
use self::reservoir::Reservoir;
use self::route::Routes;
pub use self::score::Scoring;
use self::space::Space;
use self::stored::Stored;
use self::tree::Shape;
use crate::path::LeafValues;
use crate::{Error, Population};

/// How to grow an [`ExtendedForest`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Params {
    /// The number of trees; 100 by default.
    pub trees: usize,
    /// The rows drawn for each tree, or all of them if there are fewer; 256 by default.
    pub sample: usize,
    /// Decides every random choice; 42 by default.
    pub seed: u64,
    /// A split combines at most this many features and one more, so 0 is parallel to the axes. By
    /// default it combines them all.
    pub extension_level: Option<usize>,
    /// Whether each feature is measured in units of its own range; true by default.
    pub auto_scale: bool,
    /// Whether a leaf counts for less the farther a row is from its nearest training row there;
    /// true by default.
    pub nearest: bool,
}

impl Default for Params {
    fn default() -> Self {
        crate::Params::default().into()
    }
}

impl From<crate::Params> for Params {
    fn from(plain: crate::Params) -> Self {
        Self {
            trees: plain.trees,
            sample: plain.sample,
            seed: plain.seed,
            extension_level: None,
            auto_scale: true,
            nearest: true,
        }
    }
}

impl Params {
    /// Says what is wrong with these settings, if anything. [`ExtendedForest::grow`] does so too.
    pub fn check(&self) -> Result<(), Error> {
        let plain =
            crate::Params { trees: self.trees, sample: self.sample, ..crate::Params::default() };
        plain.check()
    }

    /// The most rows that growing looks at. Ranges come from as many as a default forest has,
    /// however small this one is.
    pub fn rows_to_draw(&self) -> usize {
        self.trees.saturating_mul(self.sample).clamp(25_600, u32::MAX as usize)
    }
}

/// A grown extended isolation forest. Deserialising one checks it, and gives the same scores.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Stored")]
pub struct ExtendedForest {
    stored: Stored,
    shape: Shape,
    /// One for each tree.
    routes: Vec<Routes>,
    /// Absent if there is none to make.
    correction: Option<Correction>,
}

impl ExtendedForest {
    /// Grows the trees, one task each. They depend only on the usable rows and `params`, and the
    /// time does not depend on the number of rows.
    pub fn grow(population: Population, params: Params, pool: &Pool) -> Result<Self, Error> {
        params.check()?;
        let sample = params.sample.min(population.len());
        if sample == 0 {
            return Err(Error::NoRows);
        }
        if population.matrix().ncols() == 0 {
            return Err(Error::NoFeatures);
        }
        let reservoir = Reservoir::draw(population, &params);
        let columns = reservoir.columns(pool)?;
        let space = Space::new(&columns, params.auto_scale);
        let shape = Shape::new(space, sample, params.extension_level, params.nearest);
        let mut points = reservoir.points(&shape.space, pool)?;

        let plan = Plan {
            shape: &shape,
            points: Points { coordinates: &points, axes: shape.space.axes() },
            count: reservoir.wanted,
            params,
        };
        let values = LeafValues::new(sample);
        let grown =
            pool.try_map_with("grow", 0..params.trees, Grower::default, |grower, index| {
                let tree = grower.grow(&plan, index);
                let routes = Routes::new(&tree, &shape, &values).expect("a grown tree is whole");
                Ok::<_, Error>((tree, routes))
            })?;
        let (trees, routes) = grown.into_iter().unzip();
        points.truncate(reservoir.wanted * shape.space.axes());
        let stored = Stored {
            params,
            sample,
            columns,
            points: if shape.keeps_rows { points } else { Vec::new() },
            trees,
        };
        Ok(Self::assemble(stored, shape, routes))
    }

    fn assemble(stored: Stored, shape: Shape, routes: Vec<Routes>) -> Self {
        Self {
            correction: (shape.keeps_rows).then(|| Correction::new(&shape)),
            stored,
            shape,
            routes,
        }
    }

    /// The settings that it was grown with.
    pub fn params(&self) -> Params {
        self.stored.params
    }

    /// How many rows each tree was grown on.
    pub fn sample(&self) -> usize {
        self.stored.sample
    }

    /// How many columns a row must have.
    pub fn features(&self) -> usize {
        self.stored.columns.len()
    }

    /// One less than the number of features that each split combines.
    pub fn extension_level(&self) -> usize {
        self.shape.terms.saturating_sub(1)
    }
}
