//! Growing one tree.

mod matrix;

use std::hint::select_unpredictable;
use std::ops::Range;
use std::sync::OnceLock;

use isogrove_data::random::{self, Pcg64, Sampler};
use isogrove_data::{EMPTY_RANGE, Members, cover};

pub(crate) use self::matrix::TrainingMatrix;
use crate::features::{EntryFilter, Features};
use crate::path::LeafValues;
use crate::tree::Ending;
use crate::{Error, Params, Tree};

/// ceil(log2(sample)), about the mean depth of a leaf. Rows that go deeper are not anomalies.
pub(crate) fn depth_limit(sample: usize) -> u32 {
    sample.next_power_of_two().ilog2()
}

/// What all the trees of a forest share.
pub(crate) struct Plan<'a, M> {
    matrix: M,
    members: Members<'a>,
    params: Params,
    depth_limit: u32,
    leaf_values: LeafValues,
    /// The features that vary in the whole matrix, once a tree has asked.
    varying: OnceLock<Features>,
}

impl<'a, M: TrainingMatrix> Plan<'a, M> {
    /// The sample of `params` is no larger than the number of members.
    pub(crate) fn new(matrix: M, members: Members<'a>, params: Params) -> Self {
        Self {
            matrix,
            members,
            params,
            depth_limit: depth_limit(params.sample),
            leaf_values: LeafValues::new(params.sample),
            varying: OnceLock::new(),
        }
    }

    /// Those of `features` that vary in `rows`.
    fn varying(&self, rows: &[usize], features: &Features) -> Features {
        let (table_rows, Params { trees, sample, .. }) = (self.matrix.shape().0, self.params);
        // Where the samples overlap, one look at each row saves every tree from finding the same
        // constant columns. The trees come out the same either way.
        let is_shared =
            M::IS_DENSE && 2 * rows.len() > sample && table_rows < trees.saturating_mul(sample);
        let in_table = || self.matrix.varying(&Vec::from_iter(0..table_rows), features);
        match features {
            Features::All(_) if is_shared => {
                self.matrix.varying(rows, self.varying.get_or_init(in_table))
            }
            _ => self.matrix.varying(rows, features),
        }
    }
}

/// A tree with up to this many features lists those that vary before it draws any.
pub(crate) const MOST_LISTED_AT_ONCE: usize = 64;

/// How many of `candidates` features a node draws and finds constant before it lists those that
/// vary. Listing reads them all, so the more there are, the longer it pays to go on drawing.
fn blind_draws(candidates: usize) -> usize {
    (candidates / 16).clamp(4, 64)
}

/// A leaf that is yet to be split.
#[derive(Clone, Copy)]
struct OpenNode {
    node: u32,
    depth: u32,
    /// Its part of [`Grower::rows`].
    start: usize,
    end: usize,
    /// Its list in [`Grower::candidates`].
    candidates: u32,
    /// Its first draw from those.
    feature: u32,
}

/// A worker's buffers, reused from tree to tree.
#[derive(Default)]
pub(crate) struct Grower {
    sampler: Sampler,
    /// The sample, partitioned by node. A split moves its rows to the other array, so a node's are
    /// in the first at an even depth and in the second at an odd one.
    rows: [Vec<usize>; 2],
    /// The current node's values of the feature on trial.
    values: Vec<f64>,
    /// Lists of features. A node's list has every feature that varies in it, and is its parent's
    /// unless that had too many others.
    candidates: Vec<Features>,
    /// Of a sparse matrix, the entries in the sample.
    entries: Option<EntryFilter>,
    /// Every node that has been opened, in the order in which they are split.
    queue: Vec<OpenNode>,
    tree: Tree,
}

impl Grower {
    /// Grows the forest's tree number `index`.
    ///
    /// On a large table the time goes to cache misses. So the tree grows breadth first, and a
    /// node's values are fetched while it waits its turn.
    #[inline(never)]
    pub(crate) fn grow(
        &mut self,
        plan: &Plan<impl TrainingMatrix>,
        index: usize,
    ) -> Result<Tree, Error> {
        let rng = &mut random::stream(plan.params.seed, index);
        self.draw_rows(plan, index, rng);
        let features = self.draw_features(plan, rng);
        self.candidates = vec![features];
        self.entries = plan.matrix.entries(&self.rows[0]);

        self.tree.clear();
        self.queue.clear();
        let root = self.tree.push_leaf();
        self.add(root, 0, 0..self.rows[0].len(), 0, plan, rng);
        let mut next = 0;
        while let Some(mut open) = self.queue.get(next).copied() {
            next += 1;
            if let Some((low, high)) = self.choose(plan, &mut open, rng)? {
                self.split(&open, threshold(low, high, rng), plan, rng);
            }
        }
        Ok(self.tree.clone())
    }

    fn draw_rows(&mut self, plan: &Plan<impl TrainingMatrix>, index: usize, rng: &mut Pcg64) {
        let Params { sample, seed, .. } = plan.params;
        let (members, [rows, spare]) = (plan.members.rounded_for(seed, index), &mut self.rows);
        draw_sample(members.len(), plan.params, &mut self.sampler, rng, rows);
        for row in rows {
            *row = members.row(*row);
            plan.matrix.prefetch_row(*row);
        }
        spare.resize(sample, 0);
        self.values.resize(sample, 0.0);
    }

    /// The root's candidates.
    fn draw_features(&mut self, plan: &Plan<impl TrainingMatrix>, rng: &mut Pcg64) -> Features {
        let (_, width) = plan.matrix.shape();
        let mut features = Features::All(width);
        if let Some(most) = plan.params.max_features.filter(|&most| most < width) {
            let mut drawn = Vec::from_iter(self.sampler.draw(most, width, rng).map(|at| at as u32));
            drawn.sort_unstable();
            features = Features::Listed(drawn);
        }
        if features.len() <= MOST_LISTED_AT_ONCE {
            plan.varying(&self.rows[0], &features)
        } else {
            features
        }
    }

    #[inline(always)]
    fn rows_of(&self, open: &OpenNode) -> &[usize] {
        &self.rows[open.depth as usize % 2][open.start..open.end]
    }

    #[inline(always)]
    fn draw_feature(&self, candidates: u32, rng: &mut Pcg64) -> Option<u32> {
        let candidates = &self.candidates[candidates as usize];
        candidates.get(random::below(candidates.len(), rng))
    }

    /// Values a new leaf, and queues it if it is worth splitting.
    #[inline(always)]
    fn add(
        &mut self,
        node: u32,
        depth: u32,
        rows: Range<usize>,
        candidates: u32,
        plan: &Plan<impl TrainingMatrix>,
        rng: &mut Pcg64,
    ) {
        self.tree.endings[node as usize] =
            Ending { rows: rows.len() as u32, units: plan.leaf_values.units(depth, rows.len()) };
        // Two rows need no split. Wherever it fell it would add 1 to the path, as c(2) does.
        if rows.len() > 2
            && depth < plan.depth_limit
            && let Some(feature) = self.draw_feature(candidates, rng)
        {
            let Range { start, end } = rows;
            let open = OpenNode { node, depth, start, end, candidates, feature };
            plan.matrix.prefetch_feature(feature, self.rows_of(&open));
            self.queue.push(open);
        }
    }

    /// Draws features for `open` until one varies, which is a uniform choice among those that do.
    /// Returns its range, and leaves its values in `self.values`.
    fn choose(
        &mut self,
        plan: &Plan<impl TrainingMatrix>,
        open: &mut OpenNode,
        rng: &mut Pcg64,
    ) -> Result<Option<(f64, f64)>, Error> {
        for draw in 1.. {
            let mask = self.entries.as_ref().map_or(u64::MAX, |entries| entries.rows(open.feature));
            if mask != 0 {
                let (low, high) = self.gather(plan.matrix.feature(open.feature, mask), open)?;
                if low < high {
                    return Ok(Some((low, high)));
                }
            }
            let candidates = &self.candidates[open.candidates as usize];
            if draw == blind_draws(candidates.len()) {
                self.candidates.push(plan.varying(self.rows_of(open), candidates));
                open.candidates = self.candidates.len() as u32 - 1;
            }
            match self.draw_feature(open.candidates, rng) {
                Some(feature) => open.feature = feature,
                None => break,
            }
        }
        Ok(None)
    }

    /// Reads `open`'s feature into `self.values`, and returns the least and the greatest.
    fn gather(
        &mut self,
        column: impl Fn(usize) -> f64,
        open: &OpenNode,
    ) -> Result<(f64, f64), Error> {
        let rows = &self.rows[open.depth as usize % 2][open.start..open.end];
        let ([mut low, mut high], mut sum) = (EMPTY_RANGE, 0f64);
        for (value, &row) in self.values.iter_mut().zip(rows) {
            *value = column(row);
            [low, high] = cover([*value; 2], [low, high]);
            sum += *value;
        }
        // The sum is the cheapest sign of a value that is not finite.
        if !sum.is_finite()
            && let Some(&row) = rows.iter().find(|&&row| !column(row).is_finite())
        {
            let column = open.feature as usize;
            return Err(Error::NotFinite { row, column });
        }
        Ok((low, high))
    }

    fn split(
        &mut self,
        open: &OpenNode,
        threshold: f64,
        plan: &Plan<impl TrainingMatrix>,
        rng: &mut Pcg64,
    ) {
        let depth = open.depth + 1;
        let values = &self.values[..open.end - open.start];
        let lefts = if depth == plan.depth_limit {
            values.iter().filter(|&&value| value <= threshold).count()
        } else {
            let [even, odd] = self.rows.each_mut().map(|rows| &mut rows[open.start..open.end]);
            let (from, to) = if depth % 2 == 1 { (even, odd) } else { (odd, even) };
            partition(from, values, threshold, to)
        };
        let left = self.tree.split(open.node, open.feature, threshold);
        let middle = open.start + lefts;
        self.add(left, depth, open.start..middle, open.candidates, plan, rng);
        self.add(left + 1, depth, middle..open.end, open.candidates, plan, rng);
    }
}

/// Puts in `drawn` which of `members` members a tree is grown on. This is the first use of its `rng`.
pub(crate) fn draw_sample(
    members: usize,
    params: Params,
    sampler: &mut Sampler,
    rng: &mut Pcg64,
    drawn: &mut Vec<usize>,
) {
    drawn.clear();
    if params.bootstrap {
        drawn.extend((0..params.sample).map(|_| random::below(members, rng)));
        drawn.sort_unstable();
        drawn.dedup();
    } else if params.sample == members {
        drawn.extend(0..members);
    } else {
        drawn.extend(sampler.draw(params.sample, members, rng));
    }
}

/// Copies the `rows` whose value is at most `threshold` to the front of `to`, and the others to its
/// back. Returns how many are in front.
fn partition(rows: &[usize], values: &[f64], threshold: f64, to: &mut [usize]) -> usize {
    let mut lefts = 0;
    for ((&row, &value), later) in rows.iter().zip(values).zip((0..rows.len()).rev()) {
        let goes_left = value <= threshold;
        to[lefts + select_unpredictable(goes_left, 0, later)] = row;
        lefts += usize::from(goes_left);
    }
    lefts
}

/// A uniform draw from `low..high`, so that neither side of the split is empty.
fn threshold(low: f64, high: f64, rng: &mut Pcg64) -> f64 {
    let fraction = random::fraction(rng);
    // `high - low` could overflow.
    let drawn = low * (1.0 - fraction) + high * fraction;
    if (low..high).contains(&drawn) { drawn } else { low }
}
