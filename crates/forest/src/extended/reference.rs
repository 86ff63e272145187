//! Holds the vector code to a plain walk of the stored trees.

use isogrove_data::random;
use isogrove_scheduler::{Mode, Pool};
use ndarray::{Array2, ArrayView1, s};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::route::Leaf;
use super::tree::{LEAST_TO_SPLIT, Tree};
use super::{ExtendedForest, Params, Scoring};
use crate::path::{LeafValues, sums_to_scores};
use crate::{InstructionSet, Population};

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
        sum[0] += match forest.correction.filter(|_| nearest) {
            None => f64::from(values.units(depth, rows)),
            Some(correction) => {
                let [least, second] = search(forest, &tree.members[first..][..rows], &point);
                let leaf = Leaf { depth, first: first as u32, rows: rows as u32 };
                f64::from(correction.units(leaf, least, second))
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
        nodes.extend([(depth + 1, first, left), (depth + 1, first + left, rows - left)]);
        split += 1;
    }
    nodes[here]
}

/// The two least squared distances from `point` to `members`.
fn search(forest: &ExtendedForest, members: &[u32], point: &[f32]) -> [f32; 2] {
    let mut squares = vec![f32::INFINITY; 2];
    for &member in members {
        let other = &forest.stored.points[member as usize * point.len()..];
        squares.push(point.iter().zip(other).fold(0.0, |sum, (a, b)| sum + (a - b) * (a - b)));
    }
    squares.sort_by(f32::total_cmp);
    [squares[0], squares[1]]
}

/// Columns that are even, heavy-tailed, binary and constant, in turn from `kind`.
fn table(rows: usize, columns: usize, kind: usize, seed: u64) -> Array2<f64> {
    let rng = &mut random::stream(seed, 0);
    Array2::from_shape_fn((rows, columns), |(_, column)| {
        let draw = random::fraction(rng);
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

#[test]
fn probes_score_as_whole_rows_do_in_any_batch_on_any_pool_and_instruction_set() {
    let (pool, threads) = (Pool::sequential(), Pool::new(Mode::Rayon, 3).unwrap());
    for (columns, extension_level, nearest) in
        [(1, None, true), (7, None, true), (7, Some(1), false), (23, Some(4), true)]
    {
        let mut rows = table(150, columns, 0, 5);
        let params = Params { trees: 10, extension_level, ..Params::default() };
        let forest =
            ExtendedForest::grow(Population::all(rows.slice(s![..120, ..])), params, &pool)
                .unwrap();
        (rows[[130, 0]], rows[[131, 0]], rows[[132, 3 % columns]]) = (f64::MAX, f64::NAN, 8.0);
        // Some are centres themselves, and so equal a training row.
        let (centres, rows) = (rows.slice(s![100..105, ..]), rows.slice(s![100.., ..]));
        let scoring = Scoring { nearest, ..Scoring::default() };
        let found = forest.probe(centres, rows, scoring, &pool).unwrap();
        for ((row, feature), &found) in found.indexed_iter() {
            let (mut probes, mut scores) = (centres.to_owned(), [0.0; 5]);
            probes.column_mut(feature).fill(rows[[row, feature]]);
            forest.score_into(probes.view(), &mut scores, scoring, &pool).unwrap();
            let lowest = scores.into_iter().fold(f64::NAN, f64::min);
            assert!(
                (found - lowest).abs() < 1e-6 || (found.is_nan() && lowest.is_nan()),
                "{found} {lowest}"
            );
        }
        for instructions in InstructionSet::available() {
            for batch in [s![.., ..], s![2..3, ..], s![20..41, ..]] {
                let scoring = Scoring { nearest, instructions };
                let again = forest.probe(centres, rows.slice(batch), scoring, &threads).unwrap();
                assert_eq!(again.mapv(f64::to_bits), found.slice(batch).mapv(f64::to_bits));
            }
        }
    }
}
