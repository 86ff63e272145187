//! A forest as serde sees it, and the checks that a loaded one must pass.

use serde::{Deserialize, Serialize};

use crate::grow::depth_limit;
use crate::path::LEAF_UNITS_BOUND;
use crate::tree::Ending;
use crate::{Forest, MAX_SAMPLE, MAX_TREES, Node, Tree};

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredForest {
    sample: usize,
    features: usize,
    trees: Vec<StoredTree>,
}

/// The splits in the order in which they were made: split *i* turns a leaf into the parent of nodes
/// 2*i* + 1 and 2*i* + 2.
#[derive(Serialize, Deserialize)]
struct StoredTree {
    /// Node, feature and threshold.
    splits: Vec<(u32, u32, f64)>,
    /// Rows and units, in order of node.
    leaves: Vec<(u32, u32)>,
}

impl From<Forest> for StoredForest {
    fn from(forest: Forest) -> Self {
        Self {
            sample: forest.sample,
            features: forest.features,
            trees: forest.trees.iter().map(StoredTree::of).collect(),
        }
    }
}

impl TryFrom<StoredForest> for Forest {
    type Error = &'static str;

    fn try_from(stored: StoredForest) -> Result<Self, Self::Error> {
        let StoredForest { sample, features, trees } = stored;
        if !(1..=MAX_SAMPLE).contains(&sample)
            || !(1..=MAX_TREES).contains(&trees.len())
            || features == 0
        {
            return Err("a forest's size is out of range");
        }
        let trees: Option<_> = trees.iter().map(|tree| tree.replay(sample, features)).collect();
        Ok(Self::new(trees.ok_or("a tree is malformed")?, sample, features))
    }
}

impl StoredTree {
    fn of(tree: &Tree) -> Self {
        let mut splits = vec![(0, 0, 0.0); tree.splits()];
        let mut leaves = Vec::new();
        for (index, node) in (0..).zip(tree.nodes()) {
            match node {
                Node::Split { feature, threshold, left } => {
                    splits[left / 2] = (index, feature as u32, threshold)
                }
                Node::Leaf { rows, units } => leaves.push((rows as u32, units)),
            }
        }
        Self { splits, leaves }
    }

    /// Makes the splits again, which can only give a tree.
    fn replay(&self, sample: usize, features: usize) -> Option<Tree> {
        let mut tree = Tree::default();
        tree.push_leaf();
        // None for a node that is no longer a leaf.
        let mut depths = vec![Some(0)];
        for &(node, feature, threshold) in &self.splits {
            let depth = depths.get_mut(node as usize)?.take()?;
            if depth >= depth_limit(sample)
                || feature as usize >= features
                || !threshold.is_finite()
            {
                return None;
            }
            tree.split(node, feature, threshold);
            depths.extend([Some(depth + 1); 2]);
        }
        let mut leaves = self.leaves.iter();
        for (ending, _) in tree.endings.iter_mut().zip(depths).filter(|(_, depth)| depth.is_some())
        {
            let &(rows, units) =
                leaves.next().filter(|leaf| leaf.0 > 0 && leaf.1 < LEAF_UNITS_BOUND)?;
            *ending = Ending { rows, units };
        }
        leaves.next().is_none().then_some(tree)
    }
}
