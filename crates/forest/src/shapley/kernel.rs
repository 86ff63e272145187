//! Takes a block of rows down each tree and back up, one row to a vector lane.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use ndarray::{ArrayView2, ArrayViewMut2, Axis};

use super::compile::{Children, ShapleyTables, Split, Term};

/// A number for each row of a block.
type Lanes<S, const N: usize> = [<S as Simd>::f64s; N];

/// Writes the Shapley values of the features in use, and leaves the others as they are.
#[inline(always)]
pub(super) fn explain<S: Simd>(
    simd: S,
    tables: &ShapleyTables,
    rows: ArrayView2<f64>,
    values: ArrayViewMut2<f64>,
) {
    if rows.nrows() <= 2 * S::f64s::LEN {
        explain_blocks::<S, 1>(simd, tables, rows, values);
    } else {
        explain_blocks::<S, 8>(simd, tables, rows, values);
    }
}

#[simd]
fn explain_blocks<S: Simd, const N: usize>(
    simd: S,
    tables: &ShapleyTables,
    rows: ArrayView2<f64>,
    mut values: ArrayViewMut2<f64>,
) {
    let (features, lanes) = (tables.used.features(), S::f64s::LEN);
    let [zero, one] = [[S::f64s::splat(simd, 0.0); N], [S::f64s::splat(simd, 1.0); N]];
    let (mut columns, mut sums) = (vec![zero; features.len()], vec![zero; features.len()]);
    let room = tables.trees.iter().map(|tree| 2 * tables.depth * tree.points).max();
    let mut stack = vec![zero; room.unwrap_or(0)];

    let blocks = rows.axis_chunks_iter(Axis(0), N * lanes);
    for (rows, mut values) in blocks.zip(values.axis_chunks_iter_mut(Axis(0), N * lanes)) {
        for (column, &feature) in columns.iter_mut().zip(features) {
            for (row, &value) in rows.column(feature as usize).iter().enumerate() {
                column[row / lanes][row % lanes] = value;
            }
        }
        sums.fill(zero);
        for tree in &tables.trees {
            let (root, below) = stack.split_at_mut(tree.points);
            root.fill(one);
            let (splits, terms) = (&tree.splits[..], &tree.terms[..]);
            Traversal { splits, terms, columns: &columns, sums: &mut sums }
                .visit(simd, root, below);
        }
        for (sums, &feature) in sums.iter().zip(features) {
            for (row, value) in values.column_mut(feature as usize).iter_mut().enumerate() {
                *value = sums[row / lanes][row % lanes];
            }
        }
    }
}

/// One block on its way through one tree.
struct Traversal<'a, S: Simd, const N: usize> {
    /// Those that are yet to be visited.
    splits: &'a [Split],
    terms: &'a [Term],
    /// The rows' values and their Shapley values so far, by feature.
    columns: &'a [Lanes<S, N>],
    sums: &'a mut [Lanes<S, N>],
}

impl<S: Simd, const N: usize> Traversal<'_, S, N> {
    /// Visits the next split and all below it. For each point of quadrature, `node` comes with the
    /// chance of reaching the split, and leaves with the expected path length of a row that does.
    #[simd]
    fn visit(&mut self, simd: S, node: &mut [Lanes<S, N>], stack: &mut [Lanes<S, N>]) {
        let split = self.splits.split_off_first().expect("every split was compiled");
        let points = node.len();
        let terms = &self.terms[split.terms as usize..][..points];
        let zero = S::f64s::splat(simd, 0.0);

        // A row outside the bounds can have come this far only with the feature unknown.
        let [low, threshold, high] = split.bounds;
        let mut shifts = self.columns[split.column as usize];
        for shift in &mut shifts {
            let value = *shift;
            let within = value.simd_gt(low) & value.simd_le(high);
            let [left, right] = [zero + split.shifts[0], zero + split.shifts[1]];
            *shift = within.select(value.simd_le(threshold).select(left, right), zero);
        }

        let mut slopes = [zero; N];
        // Runs `$body` for each point and vector, with the chance of going on to the first child.
        macro_rules! each {
            (|$point:ident, $vector:ident, $chance:ident| $body:expr) => {
                for $point in 0..points {
                    let known = terms[$point].known;
                    for $vector in 0..N {
                        let $chance = shifts[$vector] * known + split.share;
                        $body;
                    }
                }
            };
        }
        // Weighs the expected path lengths of the two children.
        macro_rules! ascend {
            (|$point:ident, $vector:ident| $first:expr, $second:expr) => {
                each!(|$point, $vector, chance| {
                    let gap = $first - $second;
                    slopes[$vector] += node[$point][$vector] * (gap * terms[$point].weight);
                    node[$point][$vector] = chance * gap + $second;
                })
            };
        }
        match split.children {
            Children::Leaves(first, second) => ascend!(|point, vector| first, second),
            Children::SplitAndLeaf(second) => {
                let (first, stack) = stack.split_at_mut(points);
                each!(|point, vector, chance| first[point][vector] = node[point][vector] * chance);
                self.visit(simd, first, stack);
                ascend!(|point, vector| first[point][vector], second);
            }
            Children::Splits => {
                let (first, stack) = stack.split_at_mut(points);
                let (second, stack) = stack.split_at_mut(points);
                each!(|point, vector, chance| {
                    first[point][vector] = node[point][vector] * chance;
                    second[point][vector] = node[point][vector] - first[point][vector];
                });
                self.visit(simd, first, stack);
                self.visit(simd, second, stack);
                ascend!(|point, vector| first[point][vector], second[point][vector]);
            }
        }
        let sums = &mut self.sums[split.column as usize];
        for vector in 0..N {
            sums[vector] += shifts[vector] * slopes[vector];
        }
    }
}
