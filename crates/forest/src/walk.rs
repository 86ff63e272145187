//! The kernel for small batches and huge trees.

use ndarray::ArrayView2;

use crate::Tree;

/// Paths walked at once. Each step waits on two dependent loads, and the other paths fill the wait.
pub(crate) const LANES: usize = 8;

/// Adds each row's units, over all `trees`, to its sum. No tree may be deeper than `depth`.
pub(crate) fn add_units(trees: &[Tree], depth: u32, rows: ArrayView2<f64>, sums: &mut [f64]) {
    let width = rows.ncols();
    let rows = rows.as_standard_layout();
    let values = rows.as_slice().expect("the layout is standard");
    let row = |index: usize| &values[index * width..][..width];

    // Many rows down one tree, which stays in the cache...
    let (groups, rest) = sums.as_chunks_mut::<LANES>();
    for tree in trees {
        for (group, sums) in groups.iter_mut().enumerate() {
            let units = walk(depth, |lane| (tree, row(group * LANES + lane)));
            for (sum, units) in sums.iter_mut().zip(units) {
                *sum += f64::from(units);
            }
        }
    }
    // ...and each remaining row down many trees.
    for (index, sum) in (groups.len() * LANES..).zip(rest) {
        for trees in trees.chunks(LANES) {
            let units = walk(depth, |lane| (&trees[lane.min(trees.len() - 1)], row(index)));
            *sum += f64::from(units[..trees.len()].iter().sum::<u32>());
        }
    }
}

/// The units at the end of each lane's path: that of its row in its tree.
#[inline(always)]
pub(crate) fn walk<'a>(depth: u32, lane: impl Fn(usize) -> (&'a Tree, &'a [f64])) -> [u32; LANES] {
    let lanes: [_; LANES] = std::array::from_fn(lane);
    let mut nodes = [0; LANES];
    for _ in 0..depth {
        for (node, (tree, row)) in nodes.iter_mut().zip(lanes) {
            let step = tree.steps[*node];
            *node = step.left as usize + usize::from(row[step.feature as usize] > step.threshold);
        }
    }
    std::array::from_fn(|lane| lanes[lane].0.endings[nodes[lane]].units)
}
