//! The constants of each split, in the order in which the kernel meets them.

use isogrove_data::memory::{self, OutOfMemory};

use super::quadrature;
use crate::features::UsedFeatures;
use crate::{Node, Tree};

/// A forest, prepared for explaining rows.
#[derive(Clone, Debug)]
pub(crate) struct ShapleyTables {
    pub(super) used: UsedFeatures,
    /// Those that have a split.
    pub(super) trees: Vec<TreeTables>,
    /// No leaf is deeper.
    pub(super) depth: usize,
}

#[derive(Clone, Debug)]
pub(super) struct TreeTables {
    /// Depth first.
    pub(super) splits: Vec<Split>,
    /// How many points of quadrature make this tree's integrals exact.
    pub(super) points: usize,
    /// Runs of one for each point.
    pub(super) terms: Vec<Term>,
}

/// A split, whose first child is the left one unless only the right one is split in turn.
#[derive(Clone, Copy, Debug)]
pub(super) struct Split {
    /// The feature's place among those in use.
    pub(super) column: u32,
    /// Where its run starts in [`TreeTables::terms`].
    pub(super) terms: u32,
    /// The range of the feature that the splits above leave, around the threshold.
    pub(super) bounds: [f64; 3],
    /// The share of the training rows that went to the first child.
    pub(super) share: f64,
    /// What knowing the feature adds to that share, for a row to the left and one to the right.
    pub(super) shifts: [f64; 2],
    pub(super) children: Children,
}

/// With what each leaf among them adds to the mean path length.
#[derive(Clone, Copy, Debug)]
pub(super) enum Children {
    Leaves(f64, f64),
    SplitAndLeaf(f64),
    Splits,
}

/// A split's constants at one point of quadrature.
#[derive(Clone, Copy, Debug)]
pub(super) struct Term {
    /// The chance that the feature is known, given that a row within the bounds has come this far.
    pub(super) known: f64,
    /// The derivative of that chance, times the point's weight.
    pub(super) weight: f64,
}

impl ShapleyTables {
    /// One of a leaf's units is a path of `unit_length`, and none is deeper than `depth`.
    pub(super) fn new(trees: &[Tree], unit_length: f64, depth: usize) -> Result<Self, OutOfMemory> {
        let splits: usize = trees.iter().map(Tree::splits).sum();
        let bytes = size_of::<Split>() + depth.div_ceil(2) * size_of::<Term>();
        let what = format_args!("the tables that explain {} trees", trees.len());
        memory::ensure(splits as u64 * bytes as u64, what)?;

        let (used, mut rules) = (UsedFeatures::of(trees), Vec::new());
        let tables = trees.iter().filter(|tree| tree.splits() > 0).map(|tree| {
            let mut compiler = Compiler {
                tree,
                rows: tree.node_rows(),
                used: &used,
                unit: unit_length / trees.len() as f64,
                path: Vec::with_capacity(depth),
                splits: Vec::with_capacity(tree.splits()),
                passing: vec![1.0],
                most_features: 0,
            };
            compiler.visit(0, 0);
            // The integrand has one degree less than a path has features.
            let points = compiler.most_features.div_ceil(2);
            rules.extend((rules.len()..=points).map(quadrature::points));
            compiler.finish(&rules[points])
        });
        let trees = tables.collect();
        Ok(Self { used, trees, depth })
    }
}

/// What the splits down to some node ask of one feature.
#[derive(Clone, Copy)]
struct Condition {
    feature: usize,
    low: f64,
    high: f64,
    /// The product of the shares of the training rows that passed those splits.
    passing: f64,
}

struct Compiler<'a> {
    tree: &'a Tree,
    rows: Vec<usize>,
    used: &'a UsedFeatures,
    unit: f64,
    /// One for each split above the current node.
    path: Vec<Condition>,
    splits: Vec<Split>,
    /// One for each run of terms. Splits that are their feature's first on a path share the first.
    passing: Vec<f64>,
    /// On any one path.
    most_features: usize,
}

impl Compiler<'_> {
    /// Compiles the splits from `node` down. The path to it has `features` distinct features.
    fn visit(&mut self, node: usize, features: usize) {
        let Node::Split { feature, threshold, left } = self.tree.node(node) else {
            return self.most_features = self.most_features.max(features);
        };
        let earlier = self.path.iter().rfind(|condition| condition.feature == feature).copied();
        let unbounded =
            Condition { feature, low: -f64::INFINITY, high: f64::INFINITY, passing: 1.0 };
        let Condition { low, high, passing, .. } = earlier.unwrap_or(unbounded);
        self.passing.extend(earlier.map(|_| passing));

        let value = |node| match self.tree.node(node) {
            Node::Leaf { units, .. } => Some(f64::from(units) * self.unit),
            Node::Split { .. } => None,
        };
        let (first, children) = match (value(left), value(left + 1)) {
            (Some(left), Some(right)) => (0, Children::Leaves(left, right)),
            (None, Some(right)) => (0, Children::SplitAndLeaf(right)),
            (Some(left), None) => (1, Children::SplitAndLeaf(left)),
            (None, None) => (0, Children::Splits),
        };
        let shares = [left, left + 1].map(|child| self.rows[child] as f64 / self.rows[node] as f64);
        self.splits.push(Split {
            column: self.used.place(feature).expect("the feature is in use"),
            terms: earlier.map_or(0, |_| self.passing.len() as u32 - 1),
            bounds: [low, threshold, high],
            share: shares[first],
            shifts: [0, 1].map(|side| f64::from(side == first) - shares[first]),
            children,
        });

        let sides = [(low, threshold.min(high)), (threshold.max(low), high)];
        for (side, (low, high)) in sides.into_iter().enumerate() {
            self.path.push(Condition { feature, low, high, passing: passing * shares[side] });
            self.visit(left + side, features + usize::from(earlier.is_none()));
            self.path.pop();
        }
    }

    fn finish(mut self, points: &[(f64, f64)]) -> TreeTables {
        self.splits.iter_mut().for_each(|split| split.terms *= points.len() as u32);
        let mut terms = Vec::with_capacity(self.passing.len() * points.len());
        for passing in self.passing {
            terms.extend(points.iter().map(|&(chance, weight)| {
                let inverse = 1.0 / (chance + (1.0 - chance) * passing);
                Term { known: chance * inverse, weight: weight * passing * inverse * inverse }
            }));
        }
        TreeTables { splits: self.splits, points: points.len(), terms }
    }
}
