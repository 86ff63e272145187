/// One node of a [`Tree`], as it is shown to readers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Node {
    /// Rows whose `feature` is at most `threshold` go on to `left`, and the others to `left + 1`.
    Split {
        /// The column that is compared.
        feature: usize,
        /// The largest value that goes left.
        threshold: f64,
        /// The index of the left child, which is greater than this node's.
        left: usize,
    },
    /// The end of a path.
    Leaf {
        /// The training rows that ended here.
        rows: usize,
        /// Depth + c(rows), in 2⁻²⁰ths of c(sample).
        units: u32,
    },
}

/// A node as it is walked. A leaf leads back to itself, so a walk needs no branch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Step {
    pub(crate) threshold: f64,
    pub(crate) feature: u32,
    pub(crate) left: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Ending {
    pub(crate) rows: u32,
    pub(crate) units: u32,
}

/// An isolation tree: a flat array of nodes, the root first and siblings side by side.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tree {
    pub(crate) steps: Vec<Step>,
    /// Parallel to `steps`, and meaningful at leaves.
    pub(crate) endings: Vec<Ending>,
}

impl Tree {
    /// The nodes in order of index.
    pub fn nodes(&self) -> impl ExactSizeIterator<Item = Node> {
        (0..self.steps.len()).map(|index| self.node(index))
    }

    #[inline]
    pub(crate) fn node(&self, index: usize) -> Node {
        let step = self.steps[index];
        if step.left as usize == index {
            let Ending { rows, units } = self.endings[index];
            let rows = rows as usize;
            Node::Leaf { rows, units }
        } else {
            Node::Split {
                feature: step.feature as usize,
                threshold: step.threshold,
                left: step.left as usize,
            }
        }
    }

    /// How many nodes are splits.
    pub fn splits(&self) -> usize {
        self.steps.len() / 2
    }

    /// How many training rows reached each node.
    pub fn node_rows(&self) -> Vec<usize> {
        let mut counts = vec![0; self.steps.len()];
        for index in (0..counts.len()).rev() {
            counts[index] = match self.node(index) {
                Node::Split { left, .. } => counts[left] + counts[left + 1],
                Node::Leaf { rows, .. } => rows,
            };
        }
        counts
    }

    /// How many splits lie above each node.
    pub fn node_depths(&self) -> Vec<u32> {
        let mut depths = vec![0; self.steps.len()];
        for (index, node) in self.nodes().enumerate() {
            if let Node::Split { left, .. } = node {
                (depths[left], depths[left + 1]) = (depths[index] + 1, depths[index] + 1);
            }
        }
        depths
    }

    pub(crate) fn clear(&mut self) {
        self.steps.clear();
        self.endings.clear();
    }

    /// Adds a leaf of no value, and returns its index.
    #[inline(always)]
    pub(crate) fn push_leaf(&mut self) -> u32 {
        let index = self.steps.len() as u32;
        self.steps.push(Step { threshold: f64::INFINITY, feature: 0, left: index });
        self.endings.push(Ending::default());
        index
    }

    /// Turns the leaf `node` into a split with two new leaves, and returns the left one's index.
    #[inline(always)]
    pub(crate) fn split(&mut self, node: u32, feature: u32, threshold: f64) -> u32 {
        let left = self.push_leaf();
        self.push_leaf();
        self.steps[node as usize] = Step { threshold, feature, left };
        self.endings[node as usize] = Ending::default();
        left
    }
}
