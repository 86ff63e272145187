//! Growing one tree.

use std::ops::Range;

use ndarray::ArrayView2;
use rand_pcg::Pcg64;

use crate::path::LeafValues;
use crate::prefetch::prefetch_short;
use crate::sample::{self, Sampler};
use crate::tree::Ending;
use crate::{Error, Population, Tree};

/// ceil(log2(sample)), about the mean depth of a leaf. Rows that go deeper are not anomalies.
pub(crate) fn depth_limit(sample: usize) -> u32 {
    sample.next_power_of_two().ilog2()
}

/// What all the trees of a forest share.
pub(crate) struct Plan<'a> {
    population: Population<'a>,
    sample: usize,
    seed: u64,
    leaf_values: LeafValues,
    /// Ascending. Every feature that varies is here.
    features: Vec<u32>,
}

impl<'a> Plan<'a> {
    pub(crate) fn new(population: Population<'a>, trees: usize, sample: usize, seed: u64) -> Self {
        let mut features = Vec::from_iter(0..population.matrix.ncols() as u32);
        // Where the samples overlap, one look at each row saves every tree from finding the same
        // constant columns. The trees come out the same either way.
        if population.len() < trees * sample {
            let rows = (0..population.len()).map(|member| population.row(member));
            features = varying(population.matrix, rows, &features);
        }
        Self {
            population,
            sample,
            seed,
            leaf_values: LeafValues::new(sample),
            features,
        }
    }
}

/// Those of `features` that are not the same in all `rows`, in order. It reads along rows and
/// drops each feature at its first change, so most tables are done after two rows.
fn varying(
    matrix: ArrayView2<f64>,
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

/// A leaf that may yet be split.
struct Bud {
    node: u32,
    depth: u32,
    /// Its part of [`Grower::rows`].
    rows: Range<usize>,
    /// How many leading entries of [`Grower::features`] are known not to vary here.
    constant: usize,
}

/// A worker's buffers, reused from tree to tree.
#[derive(Default)]
pub(crate) struct Grower {
    sampler: Sampler,
    /// The sample, kept partitioned by node.
    rows: Vec<usize>,
    /// Where a node's rows are written as they are partitioned.
    partitioned: Vec<usize>,
    /// The current node's values of the feature on trial.
    values: Vec<f64>,
    features: Vec<u32>,
    buds: Vec<Bud>,
    tree: Tree,
}

impl Grower {
    /// Grows the forest's tree number `index`.
    pub(crate) fn grow(&mut self, plan: &Plan, index: usize) -> Result<Tree, Error> {
        let population = plan.population;
        let rng = &mut sample::stream(plan.seed, index);
        let members = self.sampler.draw(plan.sample, population.len(), rng);
        self.rows.clear();
        self.rows.extend(members.map(|member| {
            // Deep nodes read too few rows at once to overlap their own cache misses.
            let row = population.row(member);
            prefetch_short(population.matrix.row(row).as_slice().unwrap_or_default());
            row
        }));
        self.partitioned.resize(plan.sample, 0);
        self.values.resize(plan.sample, 0.0);
        self.features = varying(population.matrix, self.rows.iter().copied(), &plan.features);

        self.tree.clear();
        self.buds.clear();
        self.buds.push(Bud {
            node: self.tree.push_leaf(),
            depth: 0,
            rows: 0..plan.sample,
            constant: 0,
        });
        let depth_limit = depth_limit(plan.sample);
        // Depth first: a bud's constant features stay in place only while its descendants grow.
        while let Some(mut bud) = self.buds.pop() {
            // Two rows need no split. Wherever it fell it would add 1 to the path, as c(2) does.
            if bud.rows.len() > 2
                && bud.depth < depth_limit
                && let Some((feature, low, high)) = self.choose(population.matrix, &mut bud, rng)?
            {
                self.split(&bud, feature, threshold(low, high, rng));
            } else {
                self.tree.endings[bud.node as usize] = Ending {
                    rows: bud.rows.len() as u32,
                    units: plan.leaf_values.units(bud.depth, bud.rows.len()),
                };
            }
        }
        Ok(self.tree.clone())
    }

    /// Picks uniformly among the features that vary in `bud`, and returns it with its range there.
    /// Its values are left in `self.values`.
    fn choose(
        &mut self,
        matrix: ArrayView2<f64>,
        bud: &mut Bud,
        rng: &mut Pcg64,
    ) -> Result<Option<(u32, f64, f64)>, Error> {
        let rows = &self.rows[bud.rows.clone()];
        while bud.constant < self.features.len() {
            let pick = bud.constant + sample::below(self.features.len() - bud.constant, rng);
            let feature = self.features[pick];
            let column = matrix.column(feature as usize);
            let (mut low, mut high) = (f64::INFINITY, f64::NEG_INFINITY);
            for (value, &row) in self.values.iter_mut().zip(rows) {
                *value = column[row];
                if !value.is_finite() {
                    let column = feature as usize;
                    return Err(Error::NotFinite { row, column });
                }
                low = if *value < low { *value } else { low };
                high = if *value > high { *value } else { high };
            }
            if low < high {
                return Ok(Some((feature, low, high)));
            }
            self.features.swap(bud.constant, pick);
            bud.constant += 1;
        }
        Ok(None)
    }

    fn split(&mut self, bud: &Bud, feature: u32, threshold: f64) {
        let rows = &mut self.rows[bud.rows.clone()];
        let partitioned = &mut self.partitioned[..rows.len()];
        // Each row is written at both ends and kept at one: a branch here would be a coin toss.
        let (mut front, mut back) = (0, rows.len());
        for (&row, &value) in rows.iter().zip(&self.values) {
            partitioned[front] = row;
            partitioned[back - 1] = row;
            front += usize::from(value <= threshold);
            back -= usize::from(value > threshold);
        }
        rows.copy_from_slice(partitioned);

        let left = self.tree.split(bud.node, feature, threshold);
        let middle = bud.rows.start + front;
        let children = [
            (left + 1, middle..bud.rows.end),
            (left, bud.rows.start..middle),
        ];
        self.buds.extend(children.map(|(node, rows)| Bud {
            node,
            depth: bud.depth + 1,
            rows,
            constant: bud.constant,
        }));
    }
}

/// A uniform draw from `low..high`, so that neither side of the split is empty.
fn threshold(low: f64, high: f64, rng: &mut Pcg64) -> f64 {
    let fraction = sample::fraction(rng);
    // `high - low` could overflow.
    let drawn = low * (1.0 - fraction) + high * fraction;
    if (low..high).contains(&drawn) {
        drawn
    } else {
        low
    }
}
