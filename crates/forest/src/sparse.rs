//! Scores sparse rows by how they depart from a row of zeros.
//!
//! A row ends in the same leaf as a row of zeros unless one of its entries turns it off that path.
//! So each entry is looked up among the splits on those paths, and only the trees that it turns in
//! are walked.

use isogrove_data::{Sparse, Value, memory};
use isogrove_scheduler::Pool;

use crate::features::{EntryFilter, UsedFeatures};
use crate::grow::depth_limit;
use crate::path::sums_to_scores;
use crate::walk::{LANES, walk};
use crate::{Error, Forest, Node, Tree};

impl Forest {
    /// The scores that [`score`](Self::score) gives the dense matrix, in time that follows the
    /// number of entries.
    pub fn score_sparse<T: Value>(&self, rows: &Sparse<T>, pool: &Pool) -> Result<Vec<f64>, Error> {
        Error::check_width(self.features, rows.ncols())?;
        let paths = match self.zero_paths.get() {
            Some(paths) => paths,
            None => {
                let what =
                    format_args!("the tables that score sparse rows in {} trees", self.trees.len());
                memory::ensure(80 * self.splits as u64, what)?;
                self.zero_paths.get_or_init(|| ZeroPaths::new(self))
            }
        };
        let mut scores = vec![0.0; rows.nrows()];
        let task_rows = (rows.nrows() / (16 * pool.workers())).clamp(64, 4096);
        let tasks = (0..).step_by(task_rows).zip(scores.chunks_mut(task_rows));
        let score = |buffers: &mut Buffers, (first, sums): (usize, &mut [f64])| {
            for (row, sum) in (first..).zip(&mut *sums) {
                let (indices, values) = rows.row(row);
                *sum = paths.units(indices, values, buffers);
            }
            sums_to_scores(sums, self.trees.len());
            Ok::<_, Error>(())
        };
        pool.try_map_with("score", tasks, || Buffers::new(paths), score)?;
        Ok(scores)
    }
}

/// The path that a row of zeros takes in each tree.
#[derive(Clone, Debug)]
pub(crate) struct ZeroPaths {
    used: UsedFeatures,
    /// Spares most entries a look-up in `used`.
    filter: EntryFilter,
    /// With each feature replaced by its place among those in use.
    trees: Vec<Tree>,
    depth: u32,
    /// For each feature in use, the tree and the threshold of its splits on the paths.
    splits: Vec<Vec<(u32, f64)>>,
    /// The units at the end of each path, and their sum.
    units: Vec<u32>,
    sum: i64,
}

/// A worker's buffers. Between rows they are all empty, zero or false.
struct Buffers {
    /// The value of each feature in use, and which of them have been set.
    row: Vec<f64>,
    set: Vec<u32>,
    /// Whether the row leaves the path in each tree, and the trees in which it does.
    has_turned: Vec<bool>,
    turned: Vec<u32>,
}

impl Buffers {
    fn new(paths: &ZeroPaths) -> Self {
        Self {
            row: vec![0.0; paths.splits.len()],
            set: Vec::new(),
            has_turned: vec![false; paths.trees.len()],
            turned: vec![0; paths.trees.len() + 1],
        }
    }
}

impl ZeroPaths {
    fn new(forest: &Forest) -> Self {
        let used = UsedFeatures::of(&forest.trees);
        let buckets = forest.features.min(64 * used.features().len()).min(1 << 16);
        let filter = EntryFilter::new(buckets, [(0, used.features())].into_iter());
        let mut trees = forest.trees.clone();
        for step in trees.iter_mut().flat_map(|tree| &mut tree.steps) {
            step.feature = used.place(step.feature as usize).unwrap_or(0);
        }
        let mut splits = vec![Vec::new(); used.features().len()];
        let follow = |(number, tree): (u32, &Tree)| {
            let mut node = 0;
            loop {
                match tree.node(node) {
                    Node::Split { feature, threshold, left } => {
                        splits[feature].push((number, threshold));
                        node = left + usize::from(0.0 > threshold);
                    }
                    Node::Leaf { units, .. } => return units,
                }
            }
        };
        let units = Vec::from_iter((0..).zip(&trees).map(follow));
        let (sum, depth) = (units.iter().copied().map(i64::from).sum(), depth_limit(forest.sample));
        Self { used, filter, trees, depth, splits, units, sum }
    }

    /// The sum of a row's units over the trees, or NaN if it is not finite.
    fn units<T: Value>(&self, indices: &[u32], values: &[T], buffers: &mut Buffers) -> f64 {
        if !values.iter().fold(true, |all, &value| all & value.into().is_finite()) {
            return f64::NAN;
        }
        let Buffers { row, set, has_turned, turned } = buffers;
        let mut count = 0;
        for (&feature, &value) in indices.iter().zip(values) {
            if self.filter.rows(feature) != 0
                && let Some(place) = self.used.place(feature as usize)
            {
                let value = value.into();
                row[place as usize] = value;
                set.push(place);
                for &(tree, threshold) in &self.splits[place as usize] {
                    let turns = (value > threshold) != (0.0 > threshold);
                    turned[count] = tree;
                    count += usize::from(turns & !has_turned[tree as usize]);
                    has_turned[tree as usize] |= turns;
                }
            }
        }
        let mut sum = self.sum;
        for trees in turned[..count].chunks(LANES) {
            let tree = |lane: usize| &self.trees[trees[lane.min(trees.len() - 1)] as usize];
            for (&tree, units) in trees.iter().zip(walk(self.depth, |lane| (tree(lane), row))) {
                sum += i64::from(units) - i64::from(self.units[tree as usize]);
                has_turned[tree as usize] = false;
            }
        }
        set.drain(..).for_each(|place| row[place as usize] = 0.0);
        sum as f64
    }
}
