//! Growing one tree.

use std::collections::VecDeque;
use std::hint::select_unpredictable;
use std::ops::Range;

use isogrove_data::random::{self, Pcg64, Sampler};
use isogrove_data::simd::{prefetch, prefetch_row};
use isogrove_data::{EMPTY_RANGE, Value, cover};
use ndarray::ArrayView2;

use crate::path::LeafValues;
use crate::tree::Ending;
use crate::{Error, Params, Population, Tree};

/// ceil(log2(sample)), about the mean depth of a leaf. Rows that go deeper are not anomalies.
pub(crate) fn depth_limit(sample: usize) -> u32 {
    sample.next_power_of_two().ilog2()
}

/// What all the trees of a forest share.
pub(crate) struct Plan<'a, T> {
    population: Population<'a, T>,
    params: Params,
    depth_limit: u32,
    leaf_values: LeafValues,
    /// Ascending. Every feature that varies is here.
    features: Vec<u32>,
}

impl<'a, T: Value> Plan<'a, T> {
    /// The sample of `params` is no larger than the population.
    pub(crate) fn new(population: Population<'a, T>, params: Params) -> Self {
        let Params { trees, sample, .. } = params;
        let mut features = Vec::from_iter(0..population.matrix().ncols() as u32);
        // Where the samples overlap, one look at each row saves every tree from finding the same
        // constant columns. The trees come out the same either way.
        if population.len() < trees * sample {
            let rows = (0..population.len()).map(|member| population.row(member));
            features = varying(population.matrix(), rows, &features);
        }
        Self {
            population,
            params,
            depth_limit: depth_limit(sample),
            leaf_values: LeafValues::new(sample),
            features,
        }
    }

    /// Whether a tree reads too little of each row to make it worth fetching whole.
    fn is_wide(&self) -> bool {
        self.population.matrix().ncols() > 32
    }
}

/// Those of `features` that are not the same in all `rows`, in order. It reads along rows and
/// drops each feature at its first change, so most tables are done after two rows.
fn varying<T: Value>(
    matrix: ArrayView2<T>,
    mut rows: impl Iterator<Item = usize>,
    features: &[u32],
) -> Vec<u32> {
    let Some(first) = rows.next().map(|row| matrix.row(row)) else {
        return Vec::new();
    };
    let mut constant = features.to_vec();
    while !constant.is_empty()
        && let Some(row) = rows.next().map(|row| matrix.row(row))
    {
        constant.retain(|&feature| row[feature as usize] == first[feature as usize]);
    }
    let mut constant = constant.iter().peekable();
    let mut varying = features.to_vec();
    varying.retain(|feature| constant.next_if_eq(&feature).is_none());
    varying
}

/// Features that are drawn and found constant before a node works out which ones vary in it.
const BLIND_DRAWS: usize = 4;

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
    candidates: Vec<Vec<u32>>,
    queue: VecDeque<OpenNode>,
    tree: Tree,
}

impl Grower {
    /// Grows the forest's tree number `index`.
    ///
    /// On a large table the time goes to cache misses. So the tree grows breadth first, and a
    /// node's values are fetched while it waits its turn.
    pub(crate) fn grow<T: Value>(&mut self, plan: &Plan<T>, index: usize) -> Result<Tree, Error> {
        let (population, params) = (plan.population, plan.params);
        let rng = &mut random::stream(params.seed, index);
        let [rows, spare] = &mut self.rows;
        let fetch = |member| {
            let row = population.row(member);
            if !plan.is_wide() {
                prefetch_row(population.matrix(), row);
            }
            row
        };
        rows.clear();
        if params.bootstrap {
            rows.extend((0..params.sample).map(|_| fetch(random::below(population.len(), rng))));
        } else if params.sample == population.len() {
            rows.extend((0..params.sample).map(|member| population.row(member)));
        } else {
            rows.extend(self.sampler.draw(params.sample, population.len(), rng).map(fetch));
        }
        spare.resize(params.sample, 0);
        self.values.resize(params.sample, 0.0);

        let mut features = varying(population.matrix(), rows.iter().copied(), &plan.features);
        let width = population.matrix().ncols();
        if let Some(most) = params.max_features.filter(|&most| most < width) {
            let mut is_drawn = vec![false; width];
            self.sampler.draw(most, width, rng).for_each(|feature| is_drawn[feature] = true);
            features.retain(|&feature| is_drawn[feature as usize]);
        }
        self.candidates = vec![features];

        self.tree.clear();
        self.queue.clear();
        let root = self.tree.push_leaf();
        self.add(root, 0, 0..params.sample, 0, plan, rng);
        while let Some(mut open) = self.queue.pop_front() {
            if let Some((low, high)) = self.choose(population.matrix(), &mut open, rng)? {
                self.split(&open, threshold(low, high, rng), plan, rng);
            }
        }
        Ok(self.tree.clone())
    }

    fn rows_of(&self, open: &OpenNode) -> &[usize] {
        &self.rows[open.depth as usize % 2][open.start..open.end]
    }

    fn draw_feature(&self, candidates: u32, rng: &mut Pcg64) -> Option<u32> {
        let candidates = &self.candidates[candidates as usize];
        candidates.get(random::below(candidates.len(), rng)).copied()
    }

    /// Values a new leaf, and queues it if it is worth splitting.
    #[inline(always)]
    fn add<T: Value>(
        &mut self,
        node: u32,
        depth: u32,
        rows: Range<usize>,
        candidates: u32,
        plan: &Plan<T>,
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
            if plan.is_wide() {
                let matrix = plan.population.matrix();
                let column = matrix.column(feature as usize);
                self.rows_of(&open).iter().for_each(|&row| prefetch(&column[row]));
            }
            self.queue.push_back(open);
        }
    }

    /// Draws features for `open` until one varies, which is a uniform choice among those that do.
    /// Returns its range, and leaves its values in `self.values`.
    fn choose<T: Value>(
        &mut self,
        matrix: ArrayView2<T>,
        open: &mut OpenNode,
        rng: &mut Pcg64,
    ) -> Result<Option<(f64, f64)>, Error> {
        for draw in 1.. {
            let (low, high) = self.gather(matrix, open)?;
            if low < high {
                return Ok(Some((low, high)));
            }
            if draw == BLIND_DRAWS {
                let rows = self.rows_of(open).iter().copied();
                self.candidates.push(varying(
                    matrix,
                    rows,
                    &self.candidates[open.candidates as usize],
                ));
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
    fn gather<T: Value>(
        &mut self,
        matrix: ArrayView2<T>,
        open: &OpenNode,
    ) -> Result<(f64, f64), Error> {
        let rows = &self.rows[open.depth as usize % 2][open.start..open.end];
        let column = matrix.column(open.feature as usize);
        let ([mut low, mut high], mut has_nan) = (EMPTY_RANGE, 0u64);
        for (value, &row) in self.values.iter_mut().zip(rows) {
            *value = column[row].into();
            [low, high] = cover([*value; 2], [low, high]);
            has_nan |= u64::from(value.is_nan());
        }
        if (has_nan != 0 || !(low.is_finite() && high.is_finite()))
            && let Some(&row) = rows.iter().find(|&&row| !column[row].into().is_finite())
        {
            let column = open.feature as usize;
            return Err(Error::NotFinite { row, column });
        }
        Ok((low, high))
    }

    fn split<T: Value>(
        &mut self,
        open: &OpenNode,
        threshold: f64,
        plan: &Plan<T>,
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
