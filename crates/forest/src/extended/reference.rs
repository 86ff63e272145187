//! Holds the vector code to a plain walk of the stored trees.

use isogrove_scheduler::Pool;
use ndarray::{Array2, ArrayView1, s};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::nearest::{MOST_TILED_AXES, Nearest};
use super::stored::Tree;
use super::{ExtendedForest, LEAST_TO_SPLIT, Params, Scoring};
use crate::path::{LeafValues, sums_to_scores};
use crate::{InstructionSet, Population, sample};

fn score(forest: &ExtendedForest, row: ArrayView1<f64>, nearest: bool) -> f64 {
    let space = &forest.shape.space;
    if !row.iter().all(|value| value.is_finite()) {
        return f64::NAN;
    }
    if space.is_outside(row) {
        return 1.0;
    }
    let mut point = vec![0.0; space.axes()];
    space.place(row, &mut point);
    let values = LeafValues::new(forest.sample());
    let mut sum = [0.0];
    for tree in &forest.stored.trees {
        let (depth, first, rows) = walk(forest, tree, &point);
        sum[0] += match forest.neighbours.as_ref().filter(|_| nearest) {
            None => f64::from(values.units(depth, rows)),
            Some(neighbours) => {
                let found = search(forest, &tree.members[first..][..rows], &point);
                f64::from(neighbours.units(depth as f32, rows as f32, found))
            }
        };
    }
    sums_to_scores(&mut sum, forest.stored.trees.len());
    sum[0]
}

/// The depth, first member and size of the leaf of `point`.
fn walk(forest: &ExtendedForest, tree: &Tree, point: &[f32]) -> (u32, usize, usize) {
    // Breadth first, so that the nodes that split come in the order of the splits.
    let mut nodes = vec![(0, 0, forest.sample())];
    let (mut here, mut split) = (0, 0);
    for node in 0.. {
        let (depth, first, rows) = nodes[node];
        if rows < LEAST_TO_SPLIT || depth as usize == forest.shape.levels {
            if node == here {
                break;
            }
            continue;
        }
        if node == here {
            let normal = tree.normal(depth as usize, &forest.shape);
            let terms = normal.axes.iter().zip(normal.weights);
            let projection = terms.fold(0.0, |sum, (&axis, w)| sum + point[axis as usize] * w);
            here = nodes.len() + usize::from(projection >= tree.cuts[split]);
        }
        let left = tree.left[split] as usize;
        nodes.extend([
            (depth + 1, first, left),
            (depth + 1, first + left, rows - left),
        ]);
        split += 1;
    }
    nodes[here]
}

fn search(forest: &ExtendedForest, members: &[u32], point: &[f32]) -> Nearest {
    let mut sums = vec![0.0f32; if point.len() > MOST_TILED_AXES { 16 } else { 1 }];
    let squares = Vec::from_iter(members.iter().map(|&member| {
        let other = &forest.stored.points[member as usize * point.len()..];
        let mut count = sums.len();
        sums.fill(0.0);
        for (axis, (ours, theirs)) in point.iter().zip(other).enumerate() {
            sums[axis % count] += (theirs - ours) * (theirs - ours);
        }
        while count > 1 {
            count /= 2;
            (0..count).for_each(|lane| sums[lane] += sums[lane + count]);
        }
        sums[0]
    }));
    let (zeros, others): (Vec<f32>, Vec<f32>) = squares.iter().partition(|&&square| square == 0.0);
    Nearest {
        square: others.into_iter().fold(f32::INFINITY, f32::min),
        equal: zeros.len() as u32,
    }
}

/// Columns that are even, heavy-tailed, binary and constant, in turn from `kind`.
fn table(rows: usize, columns: usize, kind: usize, seed: u64) -> Array2<f64> {
    let rng = &mut sample::stream(seed, 0);
    Array2::from_shape_fn((rows, columns), |(_, column)| {
        let draw = sample::fraction(rng);
        [draw, draw.powi(-3), draw.round(), 7.0, -draw][(kind + column) % 5]
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 96,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_instruction_set_gives_the_bits_of_a_plain_walk(
        sample in prop_oneof![2..40usize, 200..300usize, 2000..5000usize],
        columns in prop_oneof![1..6usize, 6..70usize],
        batch in prop_oneof![1..20usize, 20..200usize],
        extension_level in prop::option::of(0..4usize),
        (kind, seed, auto_scale) in (0..5usize, any::<u64>(), any::<bool>()),
    ) {
        let pool = Pool::sequential();
        let mut rows = table(sample + batch, columns, kind, seed);
        let params = Params { trees: 3, sample, seed, extension_level, auto_scale, nearest: true };
        let training = Population::all(rows.slice(s![batch / 2.., ..]));
        let forest = ExtendedForest::grow(training, params, &pool).unwrap();
        for (row, value) in [f64::MAX, f64::NAN, -1e300, f64::INFINITY].into_iter().enumerate() {
            if let Some(cell) = rows.get_mut([3 * row + 1, row % columns]) {
                *cell = value;
            }
        }
        let rows = rows.slice(s![..batch, ..]);
        for nearest in [false, true] {
            let walked = rows.rows().into_iter().map(|row| score(&forest, row, nearest).to_bits());
            let walked = Vec::from_iter(walked);
            for instructions in InstructionSet::available() {
                let mut scores = vec![0.0; batch];
                let scoring = Scoring { nearest, instructions };
                forest.score_into(rows, &mut scores, scoring, &pool).unwrap();
                let bits = Vec::from_iter(scores.into_iter().map(f64::to_bits));
                prop_assert_eq!(&bits, &walked, "{:?}", scoring);
            }
        }
    }
}
