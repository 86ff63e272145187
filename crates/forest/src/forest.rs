use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};

use isogrove_data::random::{Sampler, stream};
use isogrove_data::{Members, Sparse, Value};
use isogrove_scheduler::Pool;
use serde::{Deserialize, Serialize};

use crate::grow::{Grower, MOST_LISTED_AT_ONCE, Plan, TrainingMatrix, draw_sample};
use crate::path::units_per_step;
use crate::shapley::ShapleyTables;
use crate::sliced::{CompiledTrees, MAX_COMPILED_SPLITS};
use crate::sparse::ZeroPaths;
use crate::stored::StoredForest;
use crate::{Error, Population, Tree};

/// The most trees that a forest may have.
pub const MAX_TREES: usize = 1_000_000;

/// The most rows that one tree may be grown on.
pub const MAX_SAMPLE: usize = 100_000_000;

/// How to grow a [`Forest`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Params {
    /// The number of trees; 100 by default.
    pub trees: usize,
    /// The rows drawn for each tree, or all of them if there are fewer; 256 by default.
    pub sample: usize,
    /// Decides every random choice; 42 by default.
    pub seed: u64,
    /// Whether rows are drawn with replacement; false by default. As in scikit-learn, a row that is
    /// drawn again still counts once.
    pub bootstrap: bool,
    /// How many features are drawn for each tree to split on; all by default.
    pub max_features: Option<usize>,
}

impl Default for Params {
    fn default() -> Self {
        Self { trees: 100, sample: 256, seed: 42, bootstrap: false, max_features: None }
    }
}

impl Params {
    /// Says what is wrong with these settings, if anything. [`Forest::grow`] does so too.
    pub fn check(&self) -> Result<(), Error> {
        if !(1..=MAX_TREES).contains(&self.trees) {
            return Err(Error::Trees(self.trees));
        }
        if !(2..=MAX_SAMPLE).contains(&self.sample) {
            return Err(Error::Sample(self.sample));
        }
        if self.max_features == Some(0) {
            return Err(Error::NoFeatures);
        }
        Ok(())
    }

    /// The rows that tree number `tree` is grown on.
    pub fn rows_of_tree(&self, members: Members, tree: usize) -> Vec<usize> {
        let (params, mut drawn) =
            (Self { sample: self.sample.min(members.len()), ..*self }, vec![]);
        let (members, rng) = (members.rounded_for(self.seed, tree), &mut stream(self.seed, tree));
        draw_sample(members.len(), params, &mut Sampler::default(), rng, &mut drawn);
        drawn.into_iter().map(|member| members.row(member)).collect()
    }
}

/// A grown isolation forest.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "StoredForest", try_from = "StoredForest")]
pub struct Forest {
    pub(crate) trees: Vec<Tree>,
    pub(crate) sample: usize,
    pub(crate) features: usize,
    /// The sum of [`Tree::splits`].
    pub(crate) splits: usize,
    /// Whether every tree is small enough for the bit-sliced kernel.
    pub(crate) sliceable: bool,
    /// The trees compiled for the bit-sliced kernel, once that is worth it.
    pub(crate) compiled: OnceLock<Vec<CompiledTrees>>,
    /// The nanoseconds that compiled trees would have saved so far.
    pub(crate) missed_saving: Arc<AtomicU64>,
    /// Made for the first explanation.
    pub(crate) shapley: OnceLock<ShapleyTables>,
    /// Made for the first sparse rows.
    pub(crate) zero_paths: OnceLock<ZeroPaths>,
}

impl Forest {
    /// Grows the trees, one task each. Tree *i* depends only on the rows, the sample size, the seed
    /// and *i*, and the time does not depend on the number of rows.
    pub fn grow<T: Value>(
        population: Population<T>,
        params: Params,
        pool: &Pool,
    ) -> Result<Self, Error> {
        /// A scan reads about this many values in the time that a tree spends on one sparse row.
        const SCANNED_PER_DRAW: usize = 256;
        // Among many features that are mostly zero, most draws find a constant one, at a cache miss
        // for each row. Listing the entries first is quicker, and gives the same trees.
        let (matrix, draws) = (population.matrix(), params.trees.saturating_mul(params.sample));
        let is_worth_listing = matrix.ncols() > MOST_LISTED_AT_ONCE
            && matrix.len() / SCANNED_PER_DRAW <= draws.min(1 << 16);
        match is_worth_listing.then(|| Sparse::from_dense(matrix, 0.02)).flatten() {
            Some(sparse) => Self::grow_on(&sparse, *population, params, pool),
            None => Self::grow_on(matrix, *population, params, pool),
        }
    }

    /// The trees that [`grow`](Self::grow) gives for the dense matrix, in time and memory that
    /// follow the number of entries.
    pub fn grow_sparse<T: Value>(
        matrix: &Sparse<T>,
        members: Members,
        params: Params,
        pool: &Pool,
    ) -> Result<Self, Error> {
        Self::grow_on(matrix, members, params, pool)
    }

    fn grow_on(
        matrix: impl TrainingMatrix,
        members: Members,
        params: Params,
        pool: &Pool,
    ) -> Result<Self, Error> {
        params.check()?;
        let ((rows, features), sample) = (matrix.shape(), params.sample.min(members.len()));
        if members.table_rows() != rows {
            return Err(Error::Members { expected: members.table_rows(), found: rows });
        }
        if sample == 0 {
            return Err(Error::NoRows);
        }
        if features == 0 {
            return Err(Error::NoFeatures);
        }
        let plan = Plan::new(matrix, members, Params { sample, ..params });
        let trees =
            pool.try_map_with("grow", 0..params.trees, Grower::default, |grower, tree| {
                grower.grow(&plan, tree)
            })?;
        Ok(Self::new(trees, sample, features))
    }

    /// The trees of `earlier`, followed by those of this forest that have higher numbers.
    pub fn after(&self, earlier: &Self) -> Result<Self, Error> {
        Error::check_width(earlier.features, self.features)?;
        let later = self.trees.get(earlier.trees.len()..).unwrap_or_default();
        let sample = self.sample.max(earlier.sample);
        Ok(Self::new([&earlier.trees, later].concat(), sample, self.features))
    }

    pub(crate) fn new(trees: Vec<Tree>, sample: usize, features: usize) -> Self {
        Self {
            splits: trees.iter().map(Tree::splits).sum(),
            sliceable: trees.iter().all(|tree| tree.splits() <= MAX_COMPILED_SPLITS),
            trees,
            sample,
            features,
            compiled: OnceLock::new(),
            missed_saving: Arc::default(),
            shapley: OnceLock::new(),
            zero_paths: OnceLock::new(),
        }
    }

    /// The trees, in order.
    pub fn trees(&self) -> &[Tree] {
        &self.trees
    }

    /// How many rows each tree was grown on.
    pub fn sample(&self) -> usize {
        self.sample
    }

    /// The path length that one of a [leaf](crate::Node::Leaf)'s units stands for.
    pub fn unit_length(&self) -> f64 {
        units_per_step(self.sample).recip()
    }

    /// How many columns a row must have.
    pub fn features(&self) -> usize {
        self.features
    }
}
